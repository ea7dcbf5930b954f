//! Folds loads into the register-or-memory operands of their users.
//!
//! A load is folded only if it has one user, in its own block, which reads no byte that the load did not, needs no
//! more alignment than is known, and comes before any call or store that may change those bytes. Afterwards an
//! [`Operand::Address`] may stand for a register input. A lane that is loaded only to be repeated is folded likewise, into
//! its user's [broadcasting form](crate::broadcast).

use lanelaw_model::instruction::{Input, InstructionId};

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
    /// Whether the value has those bytes over and over, in so many bits.
    spread: Option<u32>,
}

pub(crate) fn loads(function: &mut Function, facts: &Facts) {
    let (target, reads) = (facts.target, function.read_counts());
    for block in &mut function.blocks {
        let mut waiting: Vec<Load> = Vec::new();
        let mut folded = vec![false; block.statements.len()];
        for (index, statement) in block.statements.iter_mut().enumerate() {
            let touch = statement.touch(target);
            let Statement::Run { instruction, inputs, output, memory } = statement else {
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
                    waiting.push(Load { statement: index, value, touch, plain_bytes, spread: None });
                }
                (Some(_), _) => {}
                (None, _) => {
                    let Some((load, form)) = fold_one(facts, *instruction, inputs, &waiting) else { continue };
                    let load = waiting.remove(load);
                    (folded[load.statement], *instruction, *memory) =
                        (true, form, load.spread.and(Some(load.touch.memory)));
                    if let Some(value) = output.filter(|value| reads[value.index()] == 1)
                        && let Some(plain_bytes) = facts.spread_bytes(form)
                    {
                        let spread = target[form].output.map(|output| target[output.class].bits.min);
                        waiting.push(Load { statement: index, value, plain_bytes, spread, ..load });
                    }
                }
            }
        }
        let mut folded = folded.into_iter();
        block.statements.retain(|_| folded.next() == Some(false));
    }
}

/// Replaces one of `inputs` by the address of a waiting load. Says which load that was, and what instruction is needed.
fn fold_one(
    facts: &Facts,
    id: InstructionId,
    inputs: &mut [Operand],
    waiting: &[Load],
) -> Option<(usize, InstructionId)> {
    let instruction = &facts.target[id];
    if waiting.is_empty() || instruction.inputs.contains(&Input::Address) {
        return None;
    }
    for (index, input) in instruction.inputs.iter().enumerate() {
        let Input::Register { memory: Some(access), .. } = input else { continue };
        if tied_input(instruction) == Some(index) {
            continue;
        }
        for source in [Some(index), partner(instruction, inputs, index)].into_iter().flatten() {
            let Some(number) = waiting.iter().position(|load| inputs[source] == Operand::Register(load.value)) else {
                continue;
            };
            let Load { touch, plain_bytes, spread, .. } = waiting[number];
            let form = match spread {
                Some(bits) => facts.twin(id, index, plain_bytes as usize).filter(|_| 8 * access.bytes <= bits),
                None => (access.bytes <= plain_bytes && access.align <= touch.memory.align).then_some(id),
            };
            if let Some((form, address)) = form.zip(touch.address) {
                inputs[source] = inputs[index];
                inputs[index] = Operand::Address(address);
                return Some((number, form));
            }
        }
    }
    None
}
