//! An instruction that asks for a length is a setter with a register in place of `zero` as its destination. So if that
//! length is set next, one line does both.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::program::{Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

/// The register in which a step leaves a length, if it spoils the configuration.
#[inline]
fn length_from(target: &Target, op: &Op) -> Option<(InstructionId, Register)> {
    let (&Op::Run { instruction, output: Some(output), .. }, Some(configuration)) = (op, &target.frame.configuration)
    else {
        return None;
    };
    let bank = target[configuration.class].bank;
    target[instruction].clobbers.iter().any(|clobbered| clobbered.bank == bank).then_some((instruction, output))
}

/// The syntax, on the operands of the first step, that does what both do.
#[inline]
pub(crate) fn joined(target: &Target, first: &Op, second: &Op) -> Option<String> {
    let (asking, length) = length_from(target, first)?;
    let Op::Run { instruction: setter, inputs, .. } = second else { return None };
    (inputs[..] == [Operand::Register(length)]).then_some(())?;
    let zero = &target[target.frame.word].names[usize::from(target.frame.zero?.unit)];
    let spelled = |setter: InstructionId| target[setter].syntax.replacen(&**zero, "{out}", 1);
    let family = target.frame.configuration.as_ref()?.same_length.iter().find(|family| family.contains(setter))?;
    family.iter().any(|&other| spelled(other) == target[asking].syntax).then(|| spelled(*setter))
}

/// Brings each setter that can be joined up to the step that asks for its length.
pub(crate) fn bring_together(target: &Target, code: &mut [Op]) {
    for at in 0..code.len() {
        let Some((asking, length)) = length_from(target, &code[at]) else { continue };
        // No step reads the configuration before it has been set again.
        let is_passed = |op: &Op| {
            let matters = |output: Register| output == length || target[asking].clobbers.contains(&output);
            matches!(*op, Op::Run { instruction, output, .. }
                if !output.is_some_and(matters) && target[instruction].clobbers.is_empty())
        };
        let next = at + 1 + code[at + 1..].iter().take_while(|op| is_passed(op)).count();
        if code.get(next).is_some_and(|setter| joined(target, &code[at], setter).is_some()) {
            code[at + 1..=next].rotate_right(1);
        }
    }
}
