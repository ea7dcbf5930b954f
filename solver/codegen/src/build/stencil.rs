//! A sequence laid flat, with what building it needs to know of its instructions.
//!
//! A rule's steps, their inputs and the model's instructions each lie elsewhere in memory, and following them costs
//! more than building the statement.

use lanelaw_model::instruction::{Effect, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source};
use lanelaw_model::target::Target;
use lanelaw_spec::term::low_bits;
use smallvec::SmallVec;

use crate::probe;

pub struct Stencil {
    pub(super) actions: SmallVec<[Action; 2]>,
    /// The inputs of each action in turn, and then the results.
    pub(super) reads: SmallVec<[Read; 6]>,
    /// As [`Stencil::new`] takes it.
    each: SmallVec<[u16; 8]>,
}

/// A step of the sequence.
pub(super) struct Action {
    pub instruction: InstructionId,
    pub output: Option<ClassId>,
    pub inputs: u8,
    pub touches_memory: bool,
    /// Whether its output is just the address that is its only input.
    pub gives_address: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Read {
    Input(Slot),
    /// An input, as an address.
    Address(Slot),
    Step(u32),
    Immediate(u32),
    /// What the sequence's own source says.
    Other,
}

/// Which register of which operand an input of a sequence is.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub operand: u16,
    pub part: u16,
    /// How many of the operand's registers each run of the sequence takes.
    pub each: u16,
}

impl Stencil {
    /// `each` is how many inputs come from each operand, and empty if all come in one list.
    pub fn new(target: &Target, sequence: &Sequence, each: &[u16]) -> Stencil {
        let slot = |index: usize| slot(each, index);
        let read = |source: &Source, kind: Option<&Input>| match (source, kind) {
            (Source::Input(index), None | Some(Input::Register { .. })) => Read::Input(slot(*index)),
            (Source::Input(index), Some(Input::Address)) => Read::Address(slot(*index)),
            (Source::Step(index), None | Some(Input::Register { .. })) => Read::Step(*index as u32),
            (Source::Immediate(Number::Literal(value)), Some(&Input::Immediate { bits, .. })) => {
                cut(*value, bits).try_into().map_or(Read::Other, Read::Immediate)
            }
            _ => Read::Other,
        };
        let (mut actions, mut reads) = (SmallVec::new(), SmallVec::new());
        for step in &sequence.steps {
            let instruction = &target[step.instruction];
            step.inputs.iter().zip(&instruction.inputs).for_each(|(source, kind)| reads.push(read(source, Some(kind))));
            actions.push(Action {
                instruction: step.instruction,
                output: instruction.output.map(|output| output.class),
                inputs: step.inputs.len() as u8,
                touches_memory: matches!(instruction.effect, Effect::Loads(_) | Effect::Stores(_)),
                gives_address: step.inputs.len() == 1 && probe::gives_address(target, step.instruction),
            });
        }
        sequence.results.iter().for_each(|source| reads.push(read(source, None)));
        Stencil { actions, reads, each: SmallVec::from_slice(each) }
    }

    pub(super) fn slot(&self, input: usize) -> Slot {
        slot(&self.each, input)
    }
}

fn slot(each: &[u16], input: usize) -> Slot {
    let mut part = input as u16;
    for (operand, &each) in (0..).zip(each) {
        if part < each {
            return Slot { operand, part, each };
        }
        part -= each;
    }
    Slot { operand: 0, part, each: 0 }
}

/// An immediate of so many bits.
pub(super) fn cut(value: u64, bits: u32) -> u64 {
    value & low_bits(bits) as u64
}
