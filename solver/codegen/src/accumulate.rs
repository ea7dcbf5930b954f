//! Has a multiply-add overwrite a factor in place of its addend, where that saves a copy or a load.
//!
//! The other instruction is found by running both definitions on the same unknowns.

use lanelaw_model::instruction::{Effect, Input, Instruction, InstructionId};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term, scope};
use rustc_hash::FxHashMap;

use crate::facts::Facts;
use crate::lengths;
use crate::operands::tied_input;
use crate::probe::Probe;
use crate::ssa::{Function, Operand, Statement, Value};

/// Where a block has a value from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Parameter,
    /// An instruction that takes no register of the value's class, such as a load or a splat.
    Fresh(InstructionId),
    Computed,
}

/// Whether it overwrites its first input, and these two may change places.
#[inline]
fn has_factors(instruction: &Instruction, factors: (usize, usize)) -> bool {
    instruction.commutes == Some(factors) && tied_input(instruction) == Some(0)
}

/// The instruction that does the same with the addend after the factors. A `setter` makes the last input.
pub(crate) fn over_factor(target: &Target, id: InstructionId, setter: Option<InstructionId>) -> Option<InstructionId> {
    let own = &target[id];
    let classes = |it: &Instruction| (Vec::from_iter(it.inputs.iter().map(|input| input.class())), it.output);
    scope(|| {
        let any = |&input: &Input| Bits::filled(target.input_bits(input).at(target.vscales[0]), Term::variable);
        let mut inputs = Vec::from_iter(own.inputs.iter().map(any));
        if let Some(setter) = setter {
            *inputs.last_mut()? = lengths::longest(target, setter).into();
        }
        let mut probe = Probe::new(target.vscales[0], Bits::default()).repeating();
        let expected = (own.meaning)(&mut probe, &inputs);
        inputs[..3].rotate_left(1);
        (0..target.instructions.len()).map(InstructionId::new).find(|&other| {
            let other = &target[other];
            let is_alike = has_factors(other, (0, 1)) && other.effect == Effect::None && classes(other) == classes(own);
            is_alike && {
                let mut probe = probe.clone();
                (other.meaning)(&mut probe, &inputs).pieces() == expected.pieces() && !probe.disturbed
            }
        })
    })
}

/// `reads` says how many operands read each value.
pub(crate) fn choose(function: &mut Function, reads: &[u32], facts: &Facts) {
    let (target, values) = (facts.target, &function.values);
    let accumulates =
        |it: &Statement| matches!(*it, Statement::Run { instruction, .. } if has_factors(&target[instruction], (1, 2)));
    for block in function.blocks.iter_mut().filter(|block| block.statements.iter().any(accumulates)) {
        let mut origins = FxHashMap::from_iter(block.parameters.iter().map(|&value| (value, Origin::Parameter)));
        for statement in &mut block.statements {
            let is_candidate = accumulates(statement);
            let Statement::Run { instruction, inputs, output: Some(output), .. } = statement else { continue };
            let is_alike = |value: Value| values[value.index()].class == values[output.index()].class;
            let is_fresh = !inputs.iter().any(|input| matches!(*input, Operand::Register(value) if is_alike(value)));
            origins.insert(*output, if is_fresh { Origin::Fresh(*instruction) } else { Origin::Computed });
            if is_candidate && let Some(factor) = better_factor(target, inputs, &origins, reads) {
                let setter = match inputs.get(3).and_then(|state| origins.get(&state.value()?)) {
                    Some(&Origin::Fresh(setter)) => Some(setter),
                    _ => None,
                };
                if let Some(other) = facts.over_factor(*instruction, setter) {
                    inputs.swap(1, factor);
                    inputs[..3].rotate_left(1);
                    *instruction = other;
                }
            }
        }
    }
}

/// The factor that is better overwritten than the addend, if one is.
fn better_factor(
    target: &Target,
    inputs: &[Operand],
    origins: &FxHashMap<Value, Origin>,
    reads: &[u32],
) -> Option<usize> {
    let origin = |input: usize| origins.get(&inputs[input].value()?).copied();
    let ending = |input: usize| origin(input).filter(|_| inputs[input].values().all(|value| reads[value.index()] == 1));
    let is_loaded =
        |input: usize| matches!(ending(input), Some(Origin::Fresh(id)) if target[id].effect != Effect::None);
    let factor = |origin: Origin| [1, 2].into_iter().find(|&factor| ending(factor) == Some(origin));
    match origin(0) {
        None => factor(Origin::Parameter).or_else(|| [1, 2].into_iter().find(|&factor| ending(factor).is_some())),
        // Only one load can be an operand in memory.
        Some(Origin::Fresh(_)) => factor(Origin::Parameter)
            .or_else(|| factor(Origin::Computed).filter(|_| is_loaded(0) && !is_loaded(1) && !is_loaded(2))),
        Some(Origin::Parameter | Origin::Computed) => None,
    }
}
