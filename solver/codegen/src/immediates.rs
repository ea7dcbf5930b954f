//! Moves a number from an immediate to a register, or back, where the other form of the instruction saves one.
//!
//! Instructions of one name and arity do the same, whether an operand is an immediate or a register. If only the form
//! with a register leaves its inputs alone, as x86's `shlx` does, the immediate becomes a constant, which can leave a loop.
//! And a rule that takes a count in a register may be given a constant that is small enough to need none.

use lanelaw_model::instruction::{Constraint, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use rustc_hash::FxHashMap;

use crate::facts::Facts;
use crate::loops::Loops;
use crate::operands::tied_input;
use crate::ssa::{Constant, Function, Operand, Statement, Value};

/// The form of a tied instruction that takes its immediate in a register of this class, and overwrites no input.
pub(crate) fn untied(target: &Target, id: InstructionId) -> Option<(InstructionId, ClassId)> {
    let tied = &target[id];
    let [first, Input::Immediate { signed: false, .. }] = tied.inputs[..] else { return None };
    target.instructions_named(&tied.name).find_map(|other| match target[other].inputs[..] {
        [own, Input::Register { class, fixed: None, .. }] if own.class() == first.class() => {
            (target[other].output?.constraint == Constraint::Free).then_some((other, class))
        }
        _ => None,
    })
}

/// `reads` says how many operands read each value.
pub(crate) fn untie(function: &mut Function, loops: &Loops, reads: &[u32], facts: &Facts) {
    let target = facts.target;
    let mut constants = FxHashMap::<(ClassId, u64), Value>::default();
    let mut blocks = std::mem::take(&mut function.blocks);
    let repeated = blocks.iter_mut().enumerate().filter(|(index, _)| loops.around(*index).is_some());
    for statement in repeated.flat_map(|(_, block)| &mut block.statements) {
        if let Statement::Run { instruction, inputs, .. } = statement
            && let [Operand::Register(value), Operand::Immediate(number)] = inputs[..]
            && reads[value.index()] > 1
            && tied_input(&target[*instruction]).is_some()
            && let Some((other, class)) = facts.untied(*instruction)
        {
            let bytes = || number.to_le_bytes()[..target[class].bits.min as usize / 8].to_vec();
            let make = || function.fresh(class, Some(Constant::Bytes(bytes())));
            (*instruction, inputs[1]) =
                (other, Operand::Register(*constants.entry((class, number)).or_insert_with(make)));
        }
    }
    function.blocks = blocks;
}

/// The form of an instruction that takes its one word as an immediate, with that operand's place and bits.
pub(crate) fn shortened(target: &Target, id: InstructionId) -> Option<(InstructionId, usize, u32)> {
    let (long, word) = (&target[id], Input::register(target.frame.word));
    let place = long.inputs.iter().position(|&input| input == word)?;
    target.instructions_named(&(target.frame.configuration.as_ref()?.with_immediate)(&long.name)?).find_map(|short| {
        let (mut inputs, output) = (target[short].inputs.clone(), target[short].output);
        let Input::Immediate { bits, signed: false } = std::mem::replace(inputs.get_mut(place)?, word) else {
            return None;
        };
        ((&inputs, output) == (&long.inputs, long.output)).then_some((short, place, bits))
    })
}

pub(crate) fn shorten(function: &mut Function, facts: &Facts) {
    if facts.target.frame.configuration.is_none() {
        return;
    }
    let small = |operand: &Operand| match &function.values[operand.value()?.index()].constant {
        Some(Constant::Bytes(bytes)) if bytes[1..].iter().all(|&byte| byte == 0) => Some(u64::from(bytes[0])),
        _ => None,
    };
    for statement in function.blocks.iter_mut().flat_map(|block| &mut block.statements) {
        if let Statement::Run { instruction, inputs, .. } = statement
            && inputs.iter().any(|input| small(input).is_some())
            && let Some((short, place, bits)) = facts.shortened(*instruction)
            && let Some(number) = small(&inputs[place]).filter(|number| number >> bits == 0)
        {
            (*instruction, inputs[place]) = (short, Operand::Immediate(number));
        }
    }
}
