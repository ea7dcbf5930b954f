//! Checks one statement or step against the state, and notes what it changes.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::register::ClassKind;
use smallvec::SmallVec;

use super::rule::{Reading, Rule};
use super::state::{Cells, Fact, List};
use super::{Run, Verdict, ensure};
use crate::allocated::{Outcome, Place, Step};
use crate::ssa::{Call, Callee, Constant, Value};
use crate::units::{Unit, members};

impl Run<'_> {
    #[inline(never)]
    pub(super) fn step(&mut self, step: &Step) -> Verdict {
        let moves = |class| self.checker.target.frame.moves(class);
        let register = |register, class| Cells::register(register, self.shape(class).span);
        let spill = |spill, class| self.spill_cells(spill, self.shape(class).bits, self.shape(class));
        let (class, from, to, instruction) = match *step {
            Step::Copy { class, from, to } => (class, register(from, class), register(to, class), moves(class).copy),
            Step::Spill { class, from, to } => (class, register(from, class), spill(to, class)?, moves(class).store),
            Step::Reload { class, from, to } => (class, spill(from, class)?, register(to, class), moves(class).load),
            Step::Make { constant, maker, to } => {
                ensure(self.code.constant_of(constant).is_some(), "it is no constant")?;
                ensure(self.shape_of(constant).may_move_to(to), "the register is reserved")?;
                self.clobber(maker.instruction());
                self.define(constant, to, self.shape_of(constant).span);
                return Ok(());
            }
        };
        let shape = self.shape(class);
        if let Step::Copy { to, .. } | Step::Reload { to, .. } = *step {
            ensure(shape.may_move_to(to), "the register is reserved")?;
        }
        ensure(shape.kind == ClassKind::Data, "implicit state cannot be moved")?;
        let mut moved = |unit| {
            let (list, cut) = (*self.state.get(from, unit), |it: Fact| [Fact { bits: it.bits.min(shape.bits), ..it }]);
            let is_whole = self.lists.facts(list).all(|fact| fact.bits <= shape.bits);
            if is_whole { list } else { self.lists.map(list, |_, fact| cut(fact)) }
        };
        let (first, mut others) = (moved(0), SmallVec::<[List; 7]>::new());
        (1..from.span).for_each(|unit| others.push(moved(unit)));
        self.clobber(instruction);
        self.state.set(to, 0, first);
        others.iter().zip(1..).for_each(|(&list, unit)| self.state.set(to, unit, list));
        Ok(())
    }

    #[inline]
    fn clobber(&mut self, instruction: Option<InstructionId>) {
        for &register in instruction.map_or(&[][..], |id| &self.checker.target[id].clobbers) {
            self.state.unit_mut(self.checker.units.unit(register)).forget();
        }
    }

    #[inline(always)]
    pub(super) fn run(
        &mut self,
        rule: &Rule,
        inputs: &[Value],
        output: Option<Value>,
        places: &[Place],
        outcome: Outcome,
    ) -> Verdict {
        let places = places
            .get(..inputs.len())
            .filter(|_| inputs.len() == rule.reads.len())
            .ok_or("the inputs are miscounted")?;
        if outcome.is_swapped {
            self.commuted_inputs(rule, inputs, places)?;
        } else {
            self.inputs(rule, inputs, places)?;
        }

        let units = |read: usize| places[read].map_or(0, |register| register.span(rule.reads[read].span));
        if let Some(lone) = rule.lone {
            let is_apart = (0..places.len()).all(|read| read == lone || units(read) & units(lone) == 0);
            ensure(is_apart, "two inputs that must be apart overlap")?;
        }

        rule.clobbers.iter().for_each(|&unit| self.state.unit_mut(unit).forget());
        let (value, register, writing) = match (output, outcome.output, &rule.output) {
            (Some(value), Some(register), Some(writing)) => (value, register, writing),
            (None, None, None) => return Ok(()),
            _ => return Err("the output is missing"),
        };
        match writing.tied {
            Some(tied) => ensure(places[tied] == Some(register), "the output is not in its tied register")?,
            None => writing.choice.admit(register)?,
        }
        if writing.is_early {
            let is_clear = (0..places.len()).all(|read| units(read) & register.span(writing.span) == 0);
            ensure(is_clear, "the early output overlaps an input")?;
        }
        self.define(value, register, writing.span);
        Ok(())
    }

    #[inline(never)]
    fn commuted_inputs(&self, rule: &Rule, inputs: &[Value], places: &[Place]) -> Verdict {
        let ((a, b), mut swapped) =
            (rule.commutes.ok_or("the inputs do not commute")?, SmallVec::<[Value; 4]>::from_slice(inputs));
        swapped.swap(a, b);
        self.inputs(rule, &swapped, places)
    }

    #[inline(always)]
    fn inputs(&self, rule: &Rule, inputs: &[Value], places: &[Place]) -> Verdict {
        let mut has_memory = rule.has_address;
        for ((reading, &value), place) in rule.reads.iter().zip(inputs).zip(places) {
            if let Some(register) = *place {
                self.in_register(reading, value, register)?;
            } else {
                ensure(!std::mem::replace(&mut has_memory, true), "two operands are in memory")?;
                self.in_memory(reading, value)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn in_register(&self, reading: &Reading, value: Value, register: Unit) -> Verdict {
        reading.choice.admit(register)?;
        if reading.span == 1 {
            return self.has(self.state.unit(register), value, 0, reading.bits);
        }
        reading
            .part
            .clone()
            .try_for_each(|unit| self.has(self.state.unit(register.plus(unit)), value, unit, reading.bits))
    }

    #[inline(never)]
    fn in_memory(&self, reading: &Reading, value: Value) -> Verdict {
        let size = reading.memory.ok_or("an input cannot be in memory")?.get();
        if matches!(self.code.constant_of(value), Some(Constant::Bytes(bytes)) if size as usize <= bytes.len()) {
            return Ok(());
        }
        let spill = self.allocated.spill_of(value).ok_or("the operand has no spill")?;
        self.holds(self.spill_cells(spill, size * 8, self.shape_of(value))?, value, size * 8)
    }

    /// `places` are those of its reads.
    #[inline(never)]
    pub(super) fn call(&mut self, call: &Call, places: &[Place]) -> Verdict {
        let units = &self.checker.units;
        self.all_in_place(&call.arguments)?;
        if let Callee::Indirect(value) = call.callee {
            let register = places.last().copied().flatten().ok_or("the callee is in no register")?;
            self.holds(Cells::register(register, self.shape_of(value).span), value, u32::MAX)?;
        }
        let changed = units.all() & !units.set(&call.preserved);
        members(changed).for_each(|unit| self.state.unit_mut(Unit::new(unit)).forget());
        call.results.iter().for_each(|&(value, at)| self.define(value, units.unit(at), self.shape_of(value).span));
        Ok(())
    }
}
