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

use crate::facts::Facts;
use crate::layout::{Leave, Piece};
use crate::loops::Loops;
use crate::{Error, asking};
use flow::{Flow, Known, Role};

/// What placing has done to an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept,
    Added,
    Dropped,
}

pub(super) fn place(facts: &Facts, loops: &Loops, pieces: &mut [Piece]) -> Result<(), Error> {
    let Some(configuration) = &facts.target.frame.configuration else { return Ok(()) };
    let mut flow = Flow::new(facts, configuration);
    let roles = pieces.iter().map(|piece| piece.code.iter().map(|op| flow.role(op)).collect()).collect();
    let fates = pieces.iter().map(|piece| vec![Fate::Kept; piece.code.len()]).collect();
    let mut placer = Placer { flow, loops, pieces, roles, fates };
    // What is set before a loop serves the copies in it, and what is added for a copy may leave its loop in turn.
    placer.hoist();
    let has_copies = placer.roles.iter().flatten().any(|role| role.needs_any);
    if has_copies && placer.guard_copies(|| plain_setter(facts.target, configuration)) {
        placer.hoist();
    }
    placer.drop_redundant();
    let fates = placer.fates;
    verify::verify(facts.target, configuration, loops, pieces, &fates)?;
    for (piece, fates) in pieces.iter_mut().zip(&fates).filter(|it| it.1.contains(&Fate::Dropped)) {
        let mut fates = fates.iter();
        piece.code.retain(|_| fates.next() != Some(&Fate::Dropped));
    }
    pieces.iter_mut().for_each(|piece| asking::bring_together(facts.target, &mut piece.code));
    Ok(())
}

struct Placer<'a> {
    flow: Flow<'a>,
    loops: &'a Loops,
    pieces: &'a mut [Piece],
    /// Of each instruction of each piece.
    roles: Vec<Vec<Role>>,
    fates: Vec<Vec<Fate>>,
}

impl Placer<'_> {
    fn add(&mut self, block: usize, index: usize, setter: Op) {
        self.roles[block].insert(index, self.flow.role(&setter));
        self.fates[block].insert(index, Fate::Added);
        self.pieces[block].code.insert(index, setter);
    }

    /// Repeats a loop's first setter before the loop, if it is then redundant within. Inner loops go first.
    fn hoist(&mut self) {
        for header in (0..self.pieces.len()).rev().filter(|&header| self.loops.is_shallow(header)) {
            let Some(body) = self.loops.around(header).filter(|body| body.start == header) else { continue };
            let Some((block, index)) = self.invariant_setter(body.clone()) else { continue };
            for &before in self.loops.predecessors(header).iter().filter(|before| !body.contains(before)) {
                if matches!(self.pieces[before].leave, Leave::Jump(_)) {
                    self.add(before, self.roles[before].len(), self.pieces[block].code[index].clone());
                }
            }
        }
    }

    /// Its block, and its place there.
    fn invariant_setter(&self, body: Range<usize>) -> Option<(usize, usize)> {
        let first_in = |block: usize| Some((block, self.roles[block].iter().position(|role| role.gives.is_some())?));
        let (block, index) = body.clone().find_map(first_in)?;
        let wanted = self.roles[block][index].gives.filter(|given| matches!(given, Known::Set(_)))?;
        let known = self.flow.entries(self.pieces, &self.roles, body.clone(), wanted)[block - body.start]?;
        (self.flow.after_all(known, &self.roles[block][..index]) == wanted).then_some((block, index))
    }

    fn entries(&self) -> impl Iterator<Item = Known> + use<> {
        let entries = self.flow.entries(self.pieces, &self.roles, 0..self.pieces.len(), Known::Nothing);
        entries.into_iter().map(|known| known.unwrap_or(Known::Nothing))
    }

    /// Says whether it added any setter.
    fn guard_copies(&mut self, plain_setter: impl Fn() -> Op) -> bool {
        let mut has_added = false;
        for (block, mut known) in self.entries().enumerate() {
            let mut index = 0;
            while let Some(role) = self.roles[block].get(index) {
                if role.needs_any && known == Known::Nothing {
                    self.add(block, index, self.next_setter(block, index).unwrap_or_else(&plain_setter));
                    has_added = true;
                }
                known = self.flow.after(known, &self.roles[block][index]);
                index += 1;
            }
        }
        has_added
    }

    /// Any setter serves a copy. The one that is likely to come next may then be redundant.
    fn next_setter(&self, block: usize, index: usize) -> Option<Op> {
        let likeliest = |&from: &usize| {
            let onward = self.pieces[from].leave.targets().iter().copied().filter(|&to| to > from);
            onward.max_by_key(|&to| self.pieces[to].weight)
        };
        let lines = |next: usize| self.pieces[next].code.iter().zip(&self.roles[next]);
        let mut ahead = std::iter::successors(Some(block), likeliest).flat_map(lines).skip(index);
        let (setter, role) = ahead.find(|(op, role)| role.gives.is_some() || matches!(op, Op::Call(_)))?;
        matches!(role.gives, Some(Known::Set(_))).then(|| setter.clone())
    }

    fn drop_redundant(&mut self) {
        for (block, mut known) in self.entries().enumerate() {
            for (role, fate) in self.roles[block].iter().zip(&mut self.fates[block]) {
                if role.gives == Some(known) && matches!(known, Known::Set(_)) {
                    *fate = Fate::Dropped;
                }
                known = self.flow.after(known, role);
            }
        }
    }
}

fn plain_setter(target: &Target, &Configuration { class, setter, .. }: &Configuration) -> Op {
    let immediates = target[setter].inputs.iter().filter(|input| matches!(input, Input::Immediate { .. }));
    let inputs = immediates.map(|_| Operand::Immediate(0)).collect();
    Op::Run { instruction: setter, inputs, output: Some(Register { bank: target[class].bank, unit: 0 }) }
}
