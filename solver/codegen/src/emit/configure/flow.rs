//! What is known of the configuration at each point, on every path that leads there.

use std::collections::BTreeSet;
use std::ops::Range;

use lanelaw_model::frame::Configuration;
use lanelaw_model::instruction::{Effect, InstructionId};
use lanelaw_model::program::{Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

use super::Line;
use crate::layout::{Leave, Piece};

/// From the most that can be known to the least.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Known {
    /// It is what this setter would make it, with the registers as they are now.
    Set(Op),
    Valid,
    Nothing,
}

impl Known {
    fn meet(&self, other: &Known) -> Known {
        match (self, other) {
            (Known::Nothing, _) | (_, Known::Nothing) => Known::Nothing,
            _ if self == other => self.clone(),
            _ => Known::Valid,
        }
    }
}

pub(super) struct Flow<'a> {
    pub target: &'a Target,
    pub configuration: &'a Configuration,
    pub pieces: &'a [Piece],
}

impl Flow<'_> {
    fn is_state(&self, register: Register) -> bool {
        register.bank == self.target[self.configuration.class].bank
    }

    pub fn sets(&self, op: &Op) -> bool {
        matches!(op, Op::Run { output: Some(output), .. } if self.is_state(*output))
    }

    pub fn needs_any(&self, op: &Op) -> bool {
        matches!(op, Op::Run { instruction, .. } if self.configuration.needed_by.contains(instruction))
    }

    /// Whether a setter may run between any two steps, with a result that only its data registers decide.
    pub fn is_movable(&self, setter: &Op) -> bool {
        let Op::Run { instruction, inputs, .. } = setter else { return false };
        let is_scratch = |register: Register| Some(register) == self.target.frame.scratch;
        let is_plain = |input: &Operand| match *input {
            Operand::Immediate(_) => true,
            Operand::Register(register) => !self.is_state(register) && !is_scratch(register),
            Operand::Address(_) => false,
        };
        let instruction = &self.target[*instruction];
        instruction.effect == Effect::None
            && instruction.clobbers.iter().copied().all(is_scratch)
            && inputs.iter().all(is_plain)
    }

    pub fn step(&self, known: &mut Known, op: &Op) {
        match op {
            _ if self.sets(op) => *known = if self.is_movable(op) { Known::Set(op.clone()) } else { Known::Valid },
            Op::Run { instruction, output, .. } => {
                // Such an instruction has a setter before it, or is about to be given one.
                if *known == Known::Nothing && self.needs_any(op) {
                    *known = Known::Valid;
                }
                self.clobber(known, *instruction);
                if let Some((register, output)) = output.zip(self.target[*instruction].output) {
                    self.write(known, register, self.target[output.class].span);
                }
            }
            Op::Branch { instruction, .. } => self.clobber(known, *instruction),
            Op::Locate(_, register) | Op::Pop(register) => self.write(known, *register, 1),
            Op::Call(_) | Op::Narrow(_) => *known = Known::Nothing,
            Op::Jump(_) | Op::Return | Op::Trap | Op::Push(_) | Op::Join => {}
        }
    }

    fn clobber(&self, known: &mut Known, instruction: InstructionId) {
        self.target[instruction].clobbers.iter().for_each(|&register| self.write(known, register, 1));
    }

    fn write(&self, known: &mut Known, first: Register, span: u8) {
        if self.is_state(first) {
            *known = Known::Nothing;
        } else if let Known::Set(Op::Run { instruction, inputs, .. }) = known {
            let is_changed = inputs.iter().zip(&self.target[*instruction].inputs).any(|(operand, input)| {
                let (Operand::Register(read), Some(class)) = (operand, input.class()) else { return false };
                read.bank == first.bank
                    && read.unit < first.unit + span
                    && first.unit < read.unit + self.target[class].span
            });
            if is_changed {
                *known = Known::Valid;
            }
        }
    }

    /// What is known on entry to each of `blocks`, which are entered only at the first, where `start` is known.
    pub fn entries(&self, code: &[Vec<Line>], blocks: Range<usize>, start: Known) -> Vec<Option<Known>> {
        let mut entries = vec![None; blocks.len()];
        entries[0] = Some(start);
        let mut work = BTreeSet::from([blocks.start]);
        while let Some(block) = work.pop_first() {
            let mut known = entries[block - blocks.start].clone().expect("only a block that is reached is queued");
            code[block].iter().for_each(|line| self.step(&mut known, &line.op));
            let leave = &self.pieces[block].leave;
            if let Leave::Branch { instruction, .. } = leave {
                self.clobber(&mut known, *instruction);
            }
            for &to in leave.targets().iter().filter(|to| blocks.contains(to)) {
                let entry = &mut entries[to - blocks.start];
                let met = Some(entry.as_ref().map_or_else(|| known.clone(), |old| old.meet(&known)));
                if *entry != met {
                    *entry = met;
                    work.insert(to);
                }
            }
        }
        entries
    }
}
