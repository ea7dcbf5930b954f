//! Leaves the parts of a pair or of a tuple where they are, if taking them out is the last that is done with it.

use lanelaw_model::instruction::InstructionId;

use super::Allocator;
use crate::allocated::{Place, Places, Step};
use crate::liveness::Point;
use crate::ssa::{Operand, Statement, Value};
use crate::units::{Unit, Units};

impl Allocator<'_> {
    /// Does the first statements if they are such, and says how many they were.
    pub(super) fn take_apart(&mut self, statements: &[Statement]) -> Option<usize> {
        let (_, whole, ..) = self.part(statements.first()?)?;
        let (mut parts, mut taken) = (smallvec::SmallVec::<[_; 8]>::new(), 0 as Units);
        for (id, _, part, register) in statements.iter().map_while(|it| self.part(it).filter(|it| it.1 == whole)) {
            if taken & self.units(part, register) != 0 {
                break;
            }
            taken |= self.units(part, register);
            parts.push((id, part, register));
        }
        let is_last = parts.len() > 1 && !self.lives(whole, self.now + 2 * parts.len() as Point + 1);
        let home = self.of(whole).home.filter(|_| is_last)?;
        self.release(whole);
        for &(instruction, part, register) in &parts {
            self.now += 2;
            let (inputs, output) =
                (Places::new(self.places.len()..self.places.len() + 1), Some(self.register(register)));
            self.places.push(Place::Register(self.register(home)));
            self.steps.push(Step::Run { instruction, inputs, output });
            self.define(part, register);
        }
        Some(parts.len())
    }

    /// If a statement takes a part out of a value that is in a register: its instruction, both values, and where the part is.
    fn part(&self, statement: &Statement) -> Option<(InstructionId, Value, Value, Unit)> {
        let Statement::Run { instruction: id, inputs, output: Some(part), .. } = statement else { return None };
        let (target, instruction) = (self.context.target, &self.context.target[*id]);
        let (unit, &[Operand::Register(whole)]) = (instruction.projects?, &inputs[..]) else { return None };
        let (home, from, to) = (self.of(whole).home?, instruction.inputs[0].class()?, instruction.output?.class);
        let register = home.plus(unit);
        let fits =
            target[to].span < target[from].span && self.context.allows(from, home) && self.context.allows(to, register);
        (fits && !self.of(whole).is_constant).then_some((*id, whole, *part, register))
    }
}
