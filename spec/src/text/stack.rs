//! Reads away `llvm.stacksave` and `llvm.stackrestore`. Memory that is never given back only lasts longer.

use rustc_hash::FxHashSet;

use super::Result;
use super::parser::Parser;
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, Instruction, Kind, Operand, ValueId};

impl Parser<'_> {
    /// A call stands as a `bitcast`: of null, or of its argument and until the body ends with no result.
    pub fn stack_call(&mut self, operand: Operand) -> Kind {
        self.stack_calls.push((self.blocks.len(), self.instructions.len()));
        Kind::Bitcast(operand)
    }
}

/// The argument of a `stackrestore`.
fn restored(instruction: &Instruction) -> Option<&Operand> {
    if let (Kind::Bitcast(saved), None) = (&instruction.kind, instruction.result) { Some(saved) } else { None }
}

/// Leaves each as a `bitcast` whose result is not used, for the validator to see. `calls` has their blocks and places.
pub fn settle(blocks: &mut [Block], calls: &[(usize, usize)], mut fresh: impl FnMut() -> ValueId) -> Result<()> {
    let saves = FxHashSet::from_iter(calls.iter().filter_map(|&(block, at)| blocks[block].instructions[at].result));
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
    for &(block, at) in calls {
        blocks[block].instructions[at].result.get_or_insert_with(&mut fresh);
    }
    Ok(())
}
