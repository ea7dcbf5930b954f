//! Shrinks a pooled constant that repeats one lane to that lane, where every instruction that reads it can broadcast.
//!
//! A target says that an instruction can by having `NAME.broadcast`, which takes the lane's address in the constant's
//! place and is otherwise the same.

use lanelaw_model::instruction::{Effect, Input, Instruction, InstructionId};
use lanelaw_model::program::{Address, Function, Located, Op, Operand};
use lanelaw_model::target::Target;

use crate::facts::Facts;

/// The sizes of the lanes that are looked for, in bytes.
const LANES: [usize; 2] = [4, 8];

pub(crate) fn shrink_pool(mut function: Function, facts: &Facts) -> Function {
    if function.pool.is_empty() {
        return function;
    }
    let mut readers: Vec<Vec<(&mut InstructionId, usize)>> = function.pool.iter().map(|_| Vec::new()).collect();
    let mut is_located = vec![false; function.pool.len()];
    for op in function.blocks.iter_mut().flat_map(|block| &mut block.code) {
        match op {
            Op::Run { instruction, inputs, .. } | Op::Branch { instruction, inputs, .. } => {
                let literal = inputs.iter().enumerate().find_map(|(place, input)| match input {
                    Operand::Address(Address::Literal(literal)) => Some((literal.index(), place)),
                    _ => None,
                });
                if let Some((literal, place)) = literal {
                    readers[literal].push((instruction, place));
                }
            }
            Op::Locate(Located::Literal(literal), _) => is_located[literal.index()] = true,
            _ => {}
        }
    }

    for ((bytes, readers), is_located) in function.pool.iter_mut().zip(readers).zip(is_located) {
        let repeats = |&lane: &usize| lane < bytes.len() && bytes.chunks(lane).all(|other| *other == bytes[..lane]);
        let found = LANES.into_iter().filter(repeats).find_map(|lane| {
            let twins = readers.iter().map(|(id, place)| facts.twin(**id, *place, lane));
            Some((lane, twins.collect::<Option<Vec<_>>>()?))
        });
        if let Some((lane, twins)) = found.filter(|_| !is_located && !readers.is_empty()) {
            bytes.truncate(lane);
            readers.into_iter().zip(twins).for_each(|((reader, _), twin)| *reader = twin);
        }
    }
    function
}

/// The form of an instruction that broadcasts `bytes` bytes to its input at `place`.
pub(crate) fn twin(target: &Target, instruction: &Instruction, place: usize, bytes: usize) -> Option<InstructionId> {
    let mut inputs = instruction.inputs.clone();
    inputs[place] = Input::Address;
    let name = format!("{}.broadcast", instruction.name);
    target.instructions_named(&name).find(|&id| {
        let twin = &target[id];
        (&twin.inputs, twin.output) == (&inputs, instruction.output)
            && matches!(twin.effect, Effect::Loads(access) if access.bytes as usize == bytes)
    })
}

/// Whether one instruction loads so many bytes into every lane.
pub(crate) fn is_loaded(target: &Target, bytes: u32) -> bool {
    let fits = |it: &Instruction| matches!(it.effect, Effect::Loads(access) if access.bytes == bytes);
    target.instructions.iter().any(|it| it.inputs == [Input::Address] && fits(it) && it.name.ends_with(".broadcast"))
}
