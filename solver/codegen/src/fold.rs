//! Folds loads into the register-or-memory operands of their users.
//!
//! A load is folded only if it has one user, in its own block, which reads no byte that the load did not, needs no
//! more alignment than is known, and comes before any call or store that may change those bytes. Afterwards an
//! [`Operand::Address`] may stand for a register input. A lane that is loaded only to be repeated is folded likewise, into
//! its user's [broadcasting form](crate::broadcast).

use lanelaw_model::instruction::{Input, InstructionId};

use crate::facts::{Facts, Form};
use crate::operands::Touch;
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

/// `reads` says how many operands read each value, at most. Says whether any load was folded.
pub(crate) fn loads(function: &mut Function, reads: &[u32], facts: &Facts) -> bool {
    let (target, mut waiting, mut folded, mut has_folded) = (facts.target, Vec::<Load>::new(), Vec::new(), false);
    let is_read_once = |value: Value| reads.get(value.index()) == Some(&1);
    for block in &mut function.blocks {
        waiting.clear();
        for (index, statement) in block.statements.iter_mut().enumerate() {
            let Statement::Run { instruction, inputs, output, memory } = statement else {
                waiting.clear();
                continue;
            };
            if memory.is_none() && waiting.is_empty() {
                continue;
            }
            let user = facts.form(*instruction);
            let touch = user.touch(inputs, memory);
            match (touch, *output) {
                (Some(store), _) if store.stores => {
                    waiting.retain(|load| !load.touch.may_overlap(&store, target.pointer_bits));
                }
                (Some(touch), Some(value)) if !touch.memory.volatile && is_read_once(value) => {
                    let plain_bytes = facts.plain_bytes(*instruction);
                    if waiting.len() == WINDOW {
                        waiting.remove(0);
                    }
                    waiting.push(Load { statement: index, value, touch, plain_bytes, spread: None });
                }
                (None, _) if user.folds => {
                    let Some((load, form)) = fold_one(facts, user, inputs, &waiting) else { continue };
                    let load = waiting.remove(load);
                    folded.push(load.statement);
                    (*instruction, *memory) = (form, load.spread.and(Some(load.touch.memory)));
                    if let Some(value) = output.filter(|&value| is_read_once(value))
                        && let Some(plain_bytes) = facts.spread_bytes(form)
                    {
                        let spread = target[form].output.map(|output| target[output.class].bits.min);
                        waiting.push(Load { statement: index, value, plain_bytes, spread, ..load });
                    }
                }
                _ => {}
            }
        }
        if !folded.is_empty() {
            folded.sort_unstable();
            let (mut folded, mut indices) = (folded.drain(..).peekable(), 0..);
            block.statements.retain(|_| indices.next().is_some_and(|index| folded.next_if_eq(&index).is_none()));
            has_folded = true;
        }
    }
    has_folded
}

/// Replaces one of `inputs` by the address of a waiting load. Says which load that was, and what instruction is needed.
fn fold_one(facts: &Facts, user: &Form, inputs: &mut [Operand], waiting: &[Load]) -> Option<(usize, InstructionId)> {
    let (id, waits) = (user.id, |input: Operand| waiting.iter().position(|load| input.value() == Some(load.value)));
    if !inputs.iter().any(|&input| waits(input).is_some()) || facts.target[id].inputs.contains(&Input::Address) {
        return None;
    }
    for (index, port) in user.inputs.iter().enumerate() {
        let Some(access) = port.memory else { continue };
        for source in [Some(index), user.partner(inputs, index).map(|it| it.0)].into_iter().flatten() {
            let Some(number) = waits(inputs[source]) else { continue };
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
