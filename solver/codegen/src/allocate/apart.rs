//! Leaves the parts of a pair or of a tuple where they are, if taking them out is the last that is done with it.

use super::Allocator;
use crate::allocated::Outcome;
use crate::code::{Action, Point, Run, Statement};
use crate::facts::Given;
use crate::ssa::Value;
use crate::units::{Unit, Units};

impl Allocator<'_> {
    /// Does the first statements if they are such, and says how many they were.
    pub(super) fn take_apart(&mut self, statements: &[Statement]) -> Option<usize> {
        let (whole, ..) = self.part(statements.first()?)?;
        let (mut parts, mut taken) = (smallvec::SmallVec::<[_; 8]>::new(), 0 as Units);
        for (_, part, register) in statements.iter().map_while(|it| self.part(it).filter(|it| it.0 == whole)) {
            if taken & self.units(part, register) != 0 {
                break;
            }
            taken |= self.units(part, register);
            parts.push((part, register));
        }
        let is_last = parts.len() > 1 && !self.lives(whole, self.now + 2 * parts.len() as Point + 1);
        let home = self.of(whole).home.filter(|_| is_last)?;
        self.release(whole);
        for (&(part, register), statement) in parts.iter().zip(statements) {
            self.now += 2;
            self.places[statement.reads.range().start] = Some(home);
            self.outcomes.push(Outcome { output: Some(register), is_swapped: false });
            self.define(part, register);
        }
        Some(parts.len())
    }

    /// If a statement takes a part out of a value that is in a register: both values, and where the part is.
    fn part(&self, statement: &Statement) -> Option<(Value, Value, Unit)> {
        let Action::Run(Run { form, output: Some(part), .. }) = statement.action else { return None };
        let (unit, &[whole], [port]) = (form.projects?, self.code.reads(statement), &form.ports[..]) else {
            return None;
        };
        let (home, outlet) = (self.of(whole).home?, form.output.as_ref()?);
        let (context, register) = (self.context, home.plus(unit));
        let fits = outlet.span < context.target[port.class].span
            && context.allows(port.class, home)
            && context.allows(outlet.class, register);
        (fits && matches!(form.operands[..], [Given::Register(_)]) && !self.of(whole).is_constant)
            .then_some((whole, part, register))
    }
}
