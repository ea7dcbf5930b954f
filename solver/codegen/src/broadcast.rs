//! Shrinks a pooled constant that repeats one lane to that lane, where every instruction that reads it can broadcast.
//!
//! A target says that an instruction can by having `NAME.broadcast`, which takes the lane's address in the constant's
//! place and is otherwise the same.

use std::hash::BuildHasher;

use lanelaw_model::instruction::{Effect, Input, Instruction, InstructionId};
use lanelaw_model::program::{Address, Function, Located, Op, Operand};
use lanelaw_model::target::Target;
use rustc_hash::FxBuildHasher;

use crate::facts::Facts;

const SUFFIX: &str = ".broadcast";

/// The sizes of the lanes that are looked for, in bytes.
pub(crate) const LANES: [usize; 2] = [4, 8];

pub(crate) fn shrink_pool(mut function: Function, facts: &Facts) -> Function {
    if function.pool.is_empty() || facts.broadcasts().is_empty() {
        return function;
    }
    let repeats = |bytes: &[u8], lane: usize| {
        lane < bytes.len() && bytes.len().is_multiple_of(lane) && bytes[lane..] == bytes[..bytes.len() - lane]
    };
    // For each entry, whether it may still shrink to each of the lanes. It is `None` until the entry is read.
    let mut fits: Vec<Option<[bool; LANES.len()]>> = vec![None; function.pool.len()];
    let mut readers = Vec::new();
    for block in &mut function.blocks {
        for op in &mut block.code {
            match op {
                Op::Run { instruction, inputs, .. } | Op::Branch { instruction, inputs, .. } => {
                    let literal = inputs.iter().enumerate().find_map(|(place, input)| match input {
                        Operand::Address(Address::Literal(literal)) => Some((literal.index(), place)),
                        _ => None,
                    });
                    let Some((literal, place)) = literal else { continue };
                    let fit =
                        fits[literal].get_or_insert_with(|| LANES.map(|lane| repeats(&function.pool[literal], lane)));
                    if fit.contains(&true) {
                        let twins = facts.twins(*instruction, place);
                        fit.iter_mut().zip(twins).for_each(|(fit, twin)| *fit &= twin.is_some());
                        readers.push((instruction, literal, twins));
                    }
                }
                Op::Locate(Located::Literal(literal), _) => fits[literal.index()] = Some([false; LANES.len()]),
                _ => {}
            }
        }
    }

    let chosen = |literal: usize| fits[literal]?.iter().position(|&fit| fit);
    for (reader, literal, twins) in readers {
        if let Some(lane) = chosen(literal) {
            *reader = twins[lane].expect("every reader has the form that is chosen");
            function.pool[literal].truncate(LANES[lane]);
        }
    }
    function
}

/// The instructions that broadcast, each after the hash of the name that its plain form has.
pub(crate) fn all(target: &Target) -> Vec<(u64, InstructionId)> {
    let stem = |id: InstructionId| Some((FxBuildHasher.hash_one(target[id].name.strip_suffix(SUFFIX)?), id));
    (0..target.instructions.len()).map(InstructionId::new).filter_map(stem).collect()
}

/// Among those, the form of an instruction that broadcasts `bytes` bytes to its input at `place`.
pub(crate) fn twin(
    target: &Target,
    all: &[(u64, InstructionId)],
    instruction: &Instruction,
    place: usize,
    bytes: usize,
) -> Option<InstructionId> {
    let hash = FxBuildHasher.hash_one(&instruction.name);
    let mut inputs = instruction.inputs.clone();
    inputs[place] = Input::Address;
    all.iter().filter(|it| it.0 == hash).map(|it| it.1).find(|&id| {
        let twin = &target[id];
        twin.name.strip_suffix(SUFFIX) == Some(&instruction.name)
            && (&twin.inputs, twin.output) == (&inputs, instruction.output)
            && matches!(twin.effect, Effect::Loads(access) if access.bytes as usize == bytes)
    })
}

/// Whether one instruction loads so many bytes into every lane.
pub(crate) fn is_loaded(target: &Target, bytes: u32) -> bool {
    let fits = |it: &Instruction| matches!(it.effect, Effect::Loads(access) if access.bytes == bytes);
    target.instructions.iter().any(|it| it.inputs == [Input::Address] && fits(it) && it.name.ends_with(SUFFIX))
}
