//! Folds loads into the register-or-memory operands of their users.
//!
//! A load is folded only if it has one user, in its own block, which reads no byte that the load did not, needs no
//! more alignment than is known, and comes before any call or store that may change those bytes. Afterwards an
//! [`Operand::Address`] may stand for a register input.

use lanelaw_model::instruction::{Input, Instruction};

use crate::facts::Facts;
use crate::operands::{Touch, partner, tied_input};
use crate::ssa::{Function, Operand, Statement, Value};

/// The most loads that wait for their user at once. Each store is compared with all of them.
const WINDOW: usize = 32;

struct Load {
    statement: usize,
    value: Value,
    touch: Touch,
    plain_bytes: u32,
}

pub(crate) fn loads(function: &mut Function, facts: &Facts) {
    let (target, reads) = (facts.target, function.read_counts());
    for block in &mut function.blocks {
        let mut waiting: Vec<Load> = Vec::new();
        let mut folded = vec![false; block.statements.len()];
        for (index, statement) in block.statements.iter_mut().enumerate() {
            let touch = statement.touch(target);
            let Statement::Run { instruction, inputs, output, .. } = statement else {
                waiting.clear();
                continue;
            };
            match (touch, *output) {
                (Some(store), _) if store.stores => {
                    waiting.retain(|load| !load.touch.may_overlap(&store, target.pointer_bits));
                }
                (Some(touch), Some(value)) if !touch.memory.volatile && reads[value.index()] == 1 => {
                    let plain_bytes = facts.plain_bytes(*instruction);
                    if waiting.len() == WINDOW {
                        waiting.remove(0);
                    }
                    waiting.push(Load { statement: index, value, touch, plain_bytes });
                }
                (Some(_), _) => {}
                (None, _) => {
                    if let Some(load) = fold_one(&target[*instruction], inputs, &waiting) {
                        folded[waiting.remove(load).statement] = true;
                    }
                }
            }
        }
        let mut folded = folded.into_iter();
        block.statements.retain(|_| folded.next() == Some(false));
    }
}

/// Replaces one of `inputs` by the address of a waiting load, and says which load that was.
fn fold_one(instruction: &Instruction, inputs: &mut [Operand], waiting: &[Load]) -> Option<usize> {
    if waiting.is_empty() || instruction.inputs.contains(&Input::Address) {
        return None;
    }
    for (index, input) in instruction.inputs.iter().enumerate() {
        let Input::Register { memory: Some(access), .. } = input else { continue };
        if tied_input(instruction) == Some(index) {
            continue;
        }
        for source in [Some(index), partner(instruction, inputs, index)].into_iter().flatten() {
            let fits = |load: &Load| {
                inputs[source] == Operand::Register(load.value)
                    && access.bytes <= load.plain_bytes
                    && access.align <= load.touch.memory.align
            };
            if let Some(load) = waiting.iter().position(fits) {
                inputs[source] = inputs[index];
                inputs[index] = Operand::Address(waiting[load].touch.address?);
                return Some(load);
            }
        }
    }
    None
}
