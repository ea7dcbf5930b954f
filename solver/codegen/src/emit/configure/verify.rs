//! Checks the placing of setters by walking backward along every path, and uses nothing of [`super::flow`].
//!
//! - Before a dropped setter comes an equal one, and nothing between writes the configuration or the setter's inputs.
//! - Before an instruction that needs any valid configuration comes a setter, and nothing between spoils it.
//! - No added setter comes between a given one and its reader, or changes any other register than the scratch.

use lanelaw_model::frame::Configuration;
use lanelaw_model::instruction::{Effect, InstructionId};
use lanelaw_model::program::{Op, Operand};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Fate;
use crate::Error;
use crate::layout::{Leave, Piece};
use crate::loops::Loops;

pub(super) fn verify(
    target: &Target,
    configuration: &Configuration,
    loops: &Loops,
    pieces: &[Piece],
    fates: &[Vec<Fate>],
) -> Result<(), Error> {
    let state = Register { bank: target[configuration.class].bank, unit: 0 };
    let paths = Paths { target, loops, pieces, state };
    // Nearly every instruction is told from these by its number alone.
    let mut needed_by = configuration.needed_by.clone();
    needed_by.sort_unstable();
    let hull = needed_by.first().zip(needed_by.last()).map(|(&first, &last)| first..=last);
    let is_near = |id: &InstructionId| hull.as_ref().is_some_and(|hull| hull.contains(id));
    let needs_any = |op: &Op| match op {
        Op::Run { instruction, .. } => is_near(instruction) && needed_by.binary_search(instruction).is_ok(),
        _ => false,
    };
    // The blocks that were walked already: for a valid state, and for each setter.
    let (mut valid, mut walked) = (FxHashSet::default(), FxHashMap::default());
    for (block, fates) in fates.iter().enumerate() {
        let fault = |what: &str| Err(Error::Internal(format!("bad configuration in `{}`: {what}", pieces[block].name)));
        let mut is_as_given = false;
        for (index, (op, fate)) in pieces[block].code.iter().zip(fates).enumerate() {
            let Op::Run { instruction, inputs, output } = op else { continue };
            if !is_as_given && inputs.contains(&Operand::Register(state)) {
                return fault("a reader is parted from its setter");
            }
            if *output == Some(state) {
                is_as_given = *fate != Fate::Added;
            }
            if *fate != Fate::Kept && (*output != Some(state) || !paths.is_harmless(*instruction, inputs)) {
                return fault("an instruction that does more than set it was moved");
            }
            let read = || paths.read(*instruction, inputs);
            if *fate == Fate::Dropped
                && !paths.all_meet(
                    (block, index),
                    walked.entry((instruction, inputs)).or_default(),
                    &read(),
                    |earlier| earlier == op,
                )
            {
                return fault("a setter that is needed was dropped");
            }
            let is_valid_after = |earlier: &Op| {
                needs_any(earlier) || matches!(earlier, Op::Run { output, .. } if *output == Some(state))
            };
            if needs_any(op) && !paths.all_meet((block, index), &mut valid, &[], is_valid_after) {
                return fault("it may be invalid at a copy");
            }
        }
        let branch_reads =
            matches!(&pieces[block].leave, Leave::Branch { inputs, .. } if inputs.contains(&Operand::Register(state)));
        if branch_reads && !is_as_given {
            return fault("a branch is parted from its setter");
        }
    }
    Ok(())
}

struct Paths<'a> {
    target: &'a Target,
    loops: &'a Loops,
    pieces: &'a [Piece],
    state: Register,
}

impl Paths<'_> {
    fn units(&self, first: Register, class: ClassId) -> impl Iterator<Item = Register> + use<> {
        (0..self.target[class].span).map(move |i| Register { unit: first.unit + i, ..first })
    }

    fn is_harmless(&self, id: InstructionId, inputs: &[Operand]) -> bool {
        let scratch = self.target.frame.scratch;
        self.target[id].effect == Effect::None
            && self.target[id].clobbers.iter().all(|&register| Some(register) == scratch)
            && !inputs.iter().any(|input| matches!(input, Operand::Address(_)))
            && self.read(id, inputs).into_iter().all(|unit| unit != self.state && Some(unit) != scratch)
    }

    fn read(&self, id: InstructionId, inputs: &[Operand]) -> SmallVec<[Register; 2]> {
        let mut read = SmallVec::new();
        for (operand, input) in inputs.iter().zip(&self.target[id].inputs) {
            if let (&Operand::Register(first), Some(class)) = (operand, input.class()) {
                read.extend(self.units(first, class));
            }
        }
        read
    }

    /// Whether every path to a line has one that is `sought`, with no write of the state or of `watched` since.
    /// That is taken to hold at the end of each block in `seen`, to which it adds.
    fn all_meet(
        &self,
        line: (usize, usize),
        seen: &mut FxHashSet<usize>,
        watched: &[Register],
        sought: impl Fn(&Op) -> bool,
    ) -> bool {
        let matters = |unit: Register| unit == self.state || watched.contains(&unit);
        let clobbers = |id: InstructionId| self.target[id].clobbers.iter().copied().any(matters);
        let spoils = |op: &Op| match op {
            Op::Run { instruction, output, .. } => {
                let output = output.zip(self.target[*instruction].output);
                clobbers(*instruction) || output.is_some_and(|(first, out)| self.units(first, out.class).any(matters))
            }
            Op::Locate(_, register) | Op::Pop(register) => matters(*register),
            Op::Push(_) | Op::Join => false,
            _ => true,
        };
        let mut work: SmallVec<[_; 8]> = smallvec![line];
        while let Some((block, end)) = work.pop() {
            match self.pieces[block].code[..end].iter().rev().find(|op| sought(op) || spoils(op)) {
                Some(op) if sought(op) => continue,
                None if block != 0 => {}
                _ => return false,
            }
            for &from in self.loops.predecessors(block).iter().filter(|&&from| seen.insert(from)) {
                if matches!(self.pieces[from].leave, Leave::Branch { instruction, .. } if clobbers(instruction)) {
                    return false;
                }
                work.push((from, self.pieces[from].code.len()));
            }
        }
        true
    }
}
