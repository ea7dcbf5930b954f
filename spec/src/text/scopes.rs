//! Reads away `llvm.stacksave` and `llvm.stackrestore`, which LLVM's inliner puts round an `alloca` that it cannot move.
//!
//! Memory that is never given back only lasts longer. An `alloca` whose memory is given back before it runs again
//! goes to the entry block, and has the same memory each time.

use rustc_hash::FxHashSet;

use super::Result;
use super::parser::Parser;
use super::token::Token;
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, Constant, Instruction, Kind, Operand, Signature, ValueId};
use crate::types::Type;

/// How many blocks are followed in all. The `alloca`s that are left then stay where they are.
const MOST_VISITS: usize = 1 << 20;

/// A call of either, which stands in its block as a `bitcast`: of null with a result, or of its argument with none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    block: usize,
    place: usize,
}

impl Parser<'_> {
    pub fn stack_mark(&mut self, restores: bool, token: Token, call: &Signature, given: Vec<Operand>) -> Result<Kind> {
        let pointer = self.pointer();
        let operand = match (restores, &given[..]) {
            (false, []) if call.result.ty == pointer => Operand::Constant(pointer, Constant::Zero),
            (true, [saved]) if call.result.ty == Type::Void && call.parameters[0].ty == pointer => saved.clone(),
            _ => return Err(token.invalid(format!("`{}` takes other arguments, or has another result", token.text))),
        };
        self.marks.push(Mark { block: self.blocks.len(), place: self.instructions.len() });
        Ok(Kind::Bitcast(operand))
    }
}

/// What a mark gives back, if it is a `stackrestore`.
fn restored(instruction: &Instruction) -> Option<&Operand> {
    if let (Kind::Bitcast(saved), None) = (&instruction.kind, instruction.result) { Some(saved) } else { None }
}

pub fn remove(blocks: &mut [Block], marks: &[Mark]) -> Result<()> {
    let at = |mark: &Mark| &blocks[mark.block].instructions[mark.place];
    let saves = FxHashSet::from_iter(marks.iter().filter_map(|mark| at(mark).result));
    let is_saved = |operand: &Operand| matches!(operand, Operand::Value(value) if saves.contains(value));
    let is_stray =
        |it: &&Instruction| restored(it).map_or(it.kind.operands().into_iter().any(is_saved), |saved| !is_saved(saved));
    for block in &*blocks {
        let leaves = block.terminator.operand().is_some_and(is_saved).then_some(block.terminator_position);
        if let Some(position) = block.instructions.iter().find(is_stray).map(|it| it.position).or(leaves) {
            let what = "a saved stack pointer that does not go straight to `llvm.stackrestore`";
            return Err(Diagnostic::unsupported(position, format!("{what} is not supported")));
        }
    }

    let restores = marks.iter().filter_map(|mark| match restored(at(mark))? {
        &Operand::Value(saved) => Some((mark.block, saved)),
        _ => None,
    });
    let (restores, mut visits, mut moved) = (FxHashSet::from_iter(restores), 0, FxHashSet::<ValueId>::default());
    for (index, mark) in marks.iter().enumerate() {
        let Some(saved) = at(mark).result else { continue };
        let next = marks.get(index + 1).filter(|next| next.block == mark.block);
        let own = &blocks[mark.block].instructions;
        let allocas = own[mark.place..next.map_or(own.len(), |next| next.place)].iter();
        let mut allocas = allocas.filter(|it| matches!(it.kind, Kind::Alloca { .. })).peekable();
        let is_end = |block| restores.contains(&(block, saved));
        if allocas.peek().is_some() && !comes_round(blocks, mark.block, is_end, &mut visits) {
            moved.extend(allocas.filter_map(|alloca| alloca.result));
        }
    }

    let mut allocas = Vec::new();
    for block in &mut *blocks {
        block.instructions.retain(|instruction| restored(instruction).is_none());
        allocas.extend(block.instructions.extract_if(.., |it| it.result.is_some_and(|value| moved.contains(&value))));
    }
    blocks[0].instructions.splice(..0, allocas);
    Ok(())
}

/// Whether a block may be reached again by way of no block that is an end, nor is one itself.
fn comes_round(blocks: &[Block], start: usize, is_end: impl Fn(usize) -> bool, visits: &mut usize) -> bool {
    let (mut seen, mut work) = (FxHashSet::default(), vec![start]);
    while let Some(block) = work.pop() {
        for next in blocks[block].terminator.successors().into_iter().filter(|_| !is_end(block)) {
            *visits += 1;
            if next.index() == start || *visits > MOST_VISITS {
                return true;
            }
            work.extend(seen.insert(next.index()).then_some(next.index()));
        }
    }
    false
}
