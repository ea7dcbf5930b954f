//! Leaves the parts of a pair or of a tuple where they are, if taking them out is the last that is done with it.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::register::Register;

use super::{Allocator, Draft};
use crate::allocated::{Place, Step};
use crate::liveness::Point;
use crate::ssa::{Operand, Statement, Value};
use crate::units::Units;

impl Allocator<'_> {
    /// Does the first statements if they are such, and says how many they were.
    pub(super) fn take_apart(&mut self, statements: &[Statement]) -> usize {
        let Some((_, whole, ..)) = statements.first().and_then(|first| self.part(first)) else { return 0 };
        let (mut parts, mut taken) = (Vec::new(), 0 as Units);
        for (id, _, part, register) in statements.iter().map_while(|it| self.part(it).filter(|it| it.1 == whole)) {
            if taken & self.units(part, register) != 0 {
                break;
            }
            taken |= self.units(part, register);
            parts.push((id, part, register));
        }
        let is_last = parts.len() > 1 && !self.lives(whole, self.now + 2 * parts.len() as Point + 1);
        let Some(home) = self.homes[whole.index()].filter(|_| is_last) else { return 0 };
        self.set_home(whole, None);
        for &(instruction, part, register) in &parts {
            self.now += 2;
            self.draft(Draft::Step(Step::Run {
                instruction,
                inputs: vec![Place::Register(home)],
                output: Some(register),
            }));
            self.define(part, register);
        }
        parts.len()
    }

    /// If a statement takes a part out of a value that is in a register: its instruction, both values, and where the part is.
    fn part(&self, statement: &Statement) -> Option<(InstructionId, Value, Value, Register)> {
        let Statement::Run { instruction: id, inputs, output: Some(part), .. } = statement else { return None };
        let (target, instruction) = (self.context.target, &self.context.target[*id]);
        let (unit, &[Operand::Register(whole)]) = (instruction.projects?, &inputs[..]) else { return None };
        let (home, from, to) = (self.homes[whole.index()]?, instruction.inputs[0].class()?, instruction.output?.class);
        let register = Register { unit: home.unit + unit, ..home };
        let fits =
            target[to].span < target[from].span && self.context.allows(from, home) && self.context.allows(to, register);
        (fits && !self.is_constant(whole)).then_some((*id, whole, *part, register))
    }
}
