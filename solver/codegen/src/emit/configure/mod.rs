//! Places the setters of a target's configuration, such as `vsetvli`, by data flow over finished code.
//!
//! It is given code in which each block sets the configuration before it reads it, so a setter at the end of a block
//! does no harm. It adds setters before loops, and before copies that would find no valid configuration. Then it drops
//! each setter whose result already holds on every path. [`verify`] goes over the outcome by another method.

mod flow;
#[cfg(test)]
mod tests;
mod verify;

use std::ops::Range;

use lanelaw_model::frame::Configuration;
use lanelaw_model::instruction::Input;
use lanelaw_model::program::{Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

use crate::Error;
use crate::layout::{Leave, Piece};
use crate::loops::Loops;
use flow::{Flow, Known};

/// An instruction, with what placing has done to it.
#[derive(Clone)]
struct Line {
    op: Op,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept,
    Added,
    Dropped,
}

pub(super) fn place(target: &Target, loops: &Loops, pieces: &mut [Piece]) -> Result<(), Error> {
    let Some(configuration) = &target.frame.configuration else { return Ok(()) };
    let kept = |op| Line { op, fate: Fate::Kept };
    let code = pieces.iter_mut().map(|piece| piece.code.drain(..).map(kept).collect()).collect();
    let mut placer = Placer { flow: Flow { target, configuration, pieces }, loops, code };
    // What is set before a loop serves the copies in it, and what is added for a copy may leave its loop in turn.
    placer.hoist();
    placer.guard_copies();
    placer.hoist();
    placer.drop_redundant();
    let code = placer.code;
    verify::verify(target, configuration, loops, pieces, &code)?;
    for (piece, lines) in pieces.iter_mut().zip(code) {
        piece.code = lines.into_iter().filter(|line| line.fate != Fate::Dropped).map(|line| line.op).collect();
    }
    Ok(())
}

struct Placer<'a> {
    flow: Flow<'a>,
    loops: &'a Loops,
    code: Vec<Vec<Line>>,
}

impl Placer<'_> {
    /// Repeats a loop's first setter before the loop, if it is then redundant within. Inner loops go first.
    fn hoist(&mut self) {
        for header in (0..self.code.len()).rev() {
            let Some(body) = self.loops.around(header).filter(|body| body.start == header) else { continue };
            let Some(setter) = self.invariant_setter(body.clone()) else { continue };
            for &before in self.loops.predecessors(header).iter().filter(|before| !body.contains(before)) {
                if matches!(self.flow.pieces[before].leave, Leave::Jump(_)) {
                    self.code[before].push(Line { op: setter.clone(), fate: Fate::Added });
                }
            }
        }
    }

    fn invariant_setter(&self, body: Range<usize>) -> Option<Op> {
        let first_in = |block: usize| Some((block, self.code[block].iter().position(|line| self.flow.sets(&line.op))?));
        let (block, index) = body.clone().find_map(first_in)?;
        let setter = Some(&self.code[block][index].op).filter(|setter| self.flow.is_movable(setter))?;
        let wanted = Known::Set(setter.clone());
        let mut known = self.flow.entries(&self.code, body.clone(), wanted.clone()).swap_remove(block - body.start)?;
        self.code[block][..index].iter().for_each(|line| self.flow.step(&mut known, &line.op));
        (known == wanted).then(|| setter.clone())
    }

    fn entries(&self) -> impl Iterator<Item = Known> + use<> {
        let entries = self.flow.entries(&self.code, 0..self.code.len(), Known::Nothing);
        entries.into_iter().map(|known| known.unwrap_or(Known::Nothing))
    }

    fn guard_copies(&mut self) {
        for (block, mut known) in self.entries().enumerate() {
            let mut index = 0;
            while let Some(line) = self.code[block].get(index) {
                if known == Known::Nothing && self.flow.needs_any(&line.op) {
                    let op = self.next_setter(block, index).unwrap_or_else(|| plain_setter(&self.flow));
                    self.code[block].insert(index, Line { op, fate: Fate::Added });
                }
                self.flow.step(&mut known, &self.code[block][index].op);
                index += 1;
            }
        }
    }

    /// Any setter serves a copy. The one that is likely to come next may then be redundant.
    fn next_setter(&self, block: usize, index: usize) -> Option<Op> {
        let likeliest = |&from: &usize| {
            let onward = self.flow.pieces[from].leave.targets().iter().copied().filter(|&to| to > from);
            onward.max_by_key(|&to| self.flow.pieces[to].weight)
        };
        let ahead = std::iter::successors(Some(block), likeliest).flat_map(|block| &self.code[block]).skip(index);
        let mut ahead = ahead.map(|line| &line.op).take_while(|op| !matches!(op, Op::Call(_)));
        ahead.find(|op| self.flow.sets(op)).filter(|setter| self.flow.is_movable(setter)).cloned()
    }

    fn drop_redundant(&mut self) {
        for (block, mut known) in self.entries().enumerate() {
            for line in &mut self.code[block] {
                if matches!(&known, Known::Set(setter) if *setter == line.op) {
                    line.fate = Fate::Dropped;
                }
                self.flow.step(&mut known, &line.op);
            }
        }
    }
}

fn plain_setter(&Flow { target, configuration: &Configuration { class, setter, .. }, .. }: &Flow) -> Op {
    let immediates = target[setter].inputs.iter().filter(|input| matches!(input, Input::Immediate { .. }));
    let inputs = immediates.map(|_| Operand::Immediate(0)).collect();
    Op::Run { instruction: setter, inputs, output: Some(Register { bank: target[class].bank, unit: 0 }) }
}
