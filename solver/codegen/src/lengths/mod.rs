//! Has an instruction that works on all lanes work on only as many as its readers take.
//!
//! A loop with an explicit length loads and stores that many lanes, and computes on whole vectors. With one length
//! for both, it changes the configuration less often, and does no work on the rest.

pub(crate) mod fills;
mod sight;

use lanelaw_model::instruction::InstructionId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::Facts;
use crate::ssa::{Function, Operand, Statement, Value};
pub(crate) use sight::{Sight, Taken, longest};

/// The lanes below the length that a setter gives.
#[derive(Clone, Copy, PartialEq)]
struct Extent {
    asked: Value,
    /// See [`Sight::most`].
    most: u32,
}

/// What some of the operands that read a value take of it, if it is the same extent for all of those.
#[derive(Clone, Copy)]
struct Need {
    extent: Extent,
    lanes: Taken,
    operands: u32,
}

/// Goes backward through one block.
struct Walk<'a> {
    facts: &'a Facts<'a>,
    reads: &'a [u32],
    /// For each state, its setter and the length that this asks for, unless it gives all lanes.
    setters: FxHashMap<Value, (InstructionId, Option<Value>)>,
    needs: FxHashMap<Value, Need>,
    /// The values that are made later than the present statement.
    later: FxHashSet<Value>,
}

/// `reads` says how many operands read each value. Says whether anything changed, and then some setters may be needless.
pub(crate) fn limit(function: &mut Function, reads: &[u32], facts: &Facts) -> bool {
    let Some(configuration) = &facts.target.frame.configuration else { return false };
    let mut has_changed = false;
    for block in 0..function.blocks.len() {
        let setters = || {
            function.blocks[block].statements.iter().filter_map(|statement| {
                let Statement::Run { instruction, inputs, output: Some(state), .. } = statement else { return None };
                let asked = match inputs[..] {
                    [] => None,
                    [Operand::Register(asked)] => Some(asked),
                    _ => return None,
                };
                (function.class_of(*state) == configuration.class).then_some((*state, (*instruction, asked)))
            })
        };
        if !setters().any(|(_, (_, asked))| asked.is_none()) {
            continue;
        }
        let (setters, needs, later) = (setters().collect(), FxHashMap::default(), FxHashSet::default());
        let (mut walk, mut statements) = (Walk { facts, reads, setters, needs, later }, Vec::new());
        for mut statement in std::mem::take(&mut function.blocks[block].statements).into_iter().rev() {
            let setter = walk.step(&statement).map(|(instruction, asked)| {
                let (state, mut last) = (function.fresh(configuration.class, None), None);
                statement.each_read(|value| last = Some(value));
                statement.each_read_mut(|value| *value = if Some(*value) == last { state } else { *value });
                Statement::Run {
                    instruction,
                    inputs: vec![Operand::Register(asked)],
                    output: Some(state),
                    memory: None,
                }
            });
            has_changed |= setter.is_some();
            statements.extend([statement].into_iter().chain(setter));
        }
        statements.reverse();
        function.blocks[block].statements = statements;
    }
    has_changed
}

impl Walk<'_> {
    /// Notes what a statement takes of its inputs. Gives the setter that it is to have instead, with the length to ask for.
    fn step(&mut self, statement: &Statement) -> Option<(InstructionId, Value)> {
        statement.each_write(|value| _ = self.later.insert(value));
        let Statement::Run { instruction, inputs, output, .. } = statement else { return None };
        let need =
            output.and_then(|it| self.needs.get(&it).copied().filter(|need| need.operands == self.reads[it.index()]));
        let Some(&(setter, asked)) = inputs.last().and_then(|state| self.setters.get(&state.value()?)) else {
            let need = need?;
            let passed = sight::passed_on(self.facts.target, *instruction, need.lanes)?;
            passed.into_iter().for_each(|(input, lanes)| self.note(inputs[input], need.extent, lanes));
            return None;
        };
        let sight = self.facts.sight(*instruction, setter)?;
        let (asked, instead) = match asked {
            Some(asked) => (asked, None),
            None => {
                let Need { extent: Extent { asked, most }, lanes, .. } = need?;
                let is_enough =
                    Some(most) == sight.most && lanes.field_bits.is_none() && lanes.bits <= sight.made_bits?;
                (is_enough && !self.later.contains(&asked)).then_some(())?;
                (asked, Some((sight.with_length?, asked)))
            }
        };
        for &(input, lanes) in &sight.taken {
            self.note(inputs[input], Extent { asked, most: sight.most? }, lanes);
        }
        instead
    }

    /// An operand that takes another extent than the first that was noted is not counted, so the value is made whole.
    fn note(&mut self, input: Operand, extent: Extent, lanes: Taken) {
        let Operand::Register(value) = input else { return };
        let need = self.needs.entry(value).or_insert(Need { extent, lanes, operands: 0 });
        if need.extent == extent && need.lanes.field_bits == lanes.field_bits {
            need.lanes.bits = need.lanes.bits.max(lanes.bits);
            need.operands += 1;
        }
    }
}
