//! Places the operands of one instruction, call or return, moving whatever has to move.

use lanelaw_model::register::{ClassId, Register};
use smallvec::SmallVec;

use super::{Allocator, Move, Operands};
use crate::Error;
use crate::code::Statement;
use crate::facts::{Form, Outlet};
use crate::ssa::{Call, Callee, Value};
use crate::units::{Unit, Units};

/// The placing of one instruction's operands, as it goes along.
#[derive(Default)]
struct Placing {
    /// Those of [`Allocator::placed`].
    read: Units,
    /// No value outlasts the instruction in these.
    written: Units,
    /// Only a fixed input may be in these.
    barred: Units,
}

/// A register that an instruction needs and leaves the choice of to the allocator.
#[derive(Clone, Copy)]
enum Need {
    Tied {
        input: Value,
        output: Value,
    },
    Input(Value),
    /// An input that may not be where another has the same value.
    Copy(Value),
    EarlyOutput(Value),
}

impl Allocator<'_> {
    /// Notes the places of the inputs, and gives the register of the output, if there is one.
    #[inline(never)]
    pub(super) fn run_with_moves(&mut self, form: &Form, operands: Operands) -> Result<Option<Unit>, Error> {
        let (context, Operands { inputs, first, folded, output }) = (self.context, operands);
        self.projection = form.projects.and_then(|unit| Some((output?, *inputs.first()?, unit)));
        let (mut result, mut copy) = (form.output.and_then(|outlet| outlet.fixed), None);
        let mut placing = Placing { read: 0, written: form.spoils, barred: form.clobbers };
        let (mut needs, doubled) = (SmallVec::<[(u32, ClassId, Need); 6]>::new(), form.doubled(inputs));
        for (index, (port, &value)) in form.ports.iter().zip(inputs).enumerate() {
            match (port.fixed, output) {
                _ if folded == Some(index) => {}
                (Some(register), _) => self.place_fixed(&mut placing, value, register),
                (None, Some(output)) if form.tied() == Some(index) => {
                    needs.push((0, port.class, Need::Tied { input: value, output }));
                }
                _ if doubled == Some(index) => needs.push((0, port.class, Need::Copy(value))),
                _ => needs.push((0, port.class, Need::Input(value))),
            }
        }
        self.clear(&placing);
        if let Some((value, Outlet { class, fixed: None, is_early: true, .. })) = output.zip(form.output) {
            needs.push((0, class, Need::EarlyOutput(value)));
        }
        // The hardest to place go first. One that loses its register to an earlier one is given another in its turn.
        if needs.len() > 1 {
            for (ease, class, need) in &mut needs {
                let rank = match *need {
                    Need::Tied { .. } => 0,
                    Need::Input(value) => 1 + u8::from(self.of(value).home.is_none()),
                    Need::Copy(_) | Need::EarlyOutput(_) => 3,
                };
                let registers = context.registers(*class);
                *ease = u32::from_be_bytes([0, !registers.span, registers.order.len() as u8, rank]);
            }
            needs.sort_by_key(|&(ease, ..)| ease);
        }
        for &(_, class, need) in &needs {
            match need {
                Need::Tied { input, output } => {
                    let register = self.place_tied(&mut placing, class, input, output)?;
                    placing.barred |= if form.lone().is_some() { self.units(input, register) } else { 0 };
                    result = Some(register);
                }
                Need::Input(value) => self.place_input(&mut placing, class, value)?,
                Need::Copy(value) => {
                    let register = *copy.insert(self.take(class, value, placing.read | placing.written)?);
                    self.add_input(&mut placing, value, register);
                    placing.barred |= self.units(value, register);
                }
                Need::EarlyOutput(value) => {
                    let register = self.take(class, value, placing.read | placing.written)?;
                    placing.written |= self.units(value, register);
                    placing.barred |= self.units(value, register);
                    result = Some(register);
                }
            }
        }

        for (index, (port, &value)) in form.ports.iter().zip(inputs).enumerate().filter(|it| folded != Some(it.0)) {
            let forced = port.fixed.or(result.filter(|_| form.tied() == Some(index)));
            let forced = forced.or(copy.filter(|_| doubled == Some(index)));
            let register = forced.or_else(|| self.lookup(&placing, port.class, value));
            self.places[first + index] = Some(register.expect("every input has been placed"));
        }

        self.inputs_are_placed = true;
        inputs.iter().for_each(|&value| self.release_if_dead(value));
        if let Some((value, outlet)) = output.zip(form.output).filter(|_| result.is_none()) {
            let register = self.take(outlet.class, value, placing.written)?;
            placing.written |= self.units(value, register);
            result = Some(register);
        }
        self.commit(&placing);
        Ok(result)
    }

    pub(super) fn call(&mut self, statement: &Statement, call: &Call) -> Result<(), Error> {
        self.now += 2;
        let units = &self.context.units;
        let written =
            call.results.iter().fold(units.all() & !units.set(&call.preserved), |written, &(value, register)| {
                written | self.units(value, units.unit(register))
            });
        let mut placing = Placing { written, ..Placing::default() };
        call.arguments
            .iter()
            .for_each(|&(value, register)| self.place_fixed(&mut placing, value, units.unit(register)));
        if let Callee::Indirect(value) = call.callee {
            let word = self.context.target.frame.word;
            let register = match self.origin(value).filter(|&register| self.units(value, register) & placing.read == 0)
            {
                Some(register) => register,
                None => self.take(word, value, placing.read)?,
            };
            self.add_input(&mut placing, value, register);
            self.places[statement.reads.range().end - 1] = Some(register);
        }
        self.clear(&placing);
        (0..self.placed.len()).for_each(|index| self.release_if_dead(self.placed[index].0));
        self.commit(&placing);
        call.results.iter().for_each(|&(value, register)| self.define(value, units.unit(register)));
        Ok(())
    }

    pub(super) fn hand_over(&mut self, results: &[(Value, Register)]) {
        let units = &self.context.units;
        let mut placing = Placing { written: units.all(), ..Placing::default() };
        results.iter().for_each(|&(value, register)| self.place_fixed(&mut placing, value, units.unit(register)));
        self.vacate(self.occupied);
        self.commit(&placing);
    }

    fn place_fixed(&mut self, placing: &mut Placing, value: Value, register: Unit) {
        let home = self.of(value).home;
        if home != Some(register) {
            let units = self.units(value, register);
            self.vacate(units);
            let later = self.survey.claims.on(register, self.now + 1).next();
            let is_needed_here_next = later.is_some_and(|claim| claim.by == Some(value));
            if units & placing.written == 0 && (home.is_none() || is_needed_here_next) {
                self.displace(value);
                self.settle(value, register);
            }
        }
        self.add_input(placing, value, register);
    }

    /// Takes their registers from the values that the instruction would spoil.
    #[inline]
    fn clear(&mut self, placing: &Placing) {
        if placing.written & self.occupied == 0 {
            return;
        }
        self.vacate(placing.barred);
        let mut spoiled = placing.written & self.occupied;
        while let Some(resident) = self.next_holder(&mut spoiled) {
            if self.lives(resident.value, self.now + 1) {
                self.displace(resident.value);
            }
        }
    }

    fn place_input(&mut self, placing: &mut Placing, class: ClassId, value: Value) -> Result<(), Error> {
        if self.lookup(placing, class, value).is_some() {
            return Ok(());
        }
        let register = match self.of(value).home.filter(|&home| self.context.allows(class, home)) {
            Some(home) => home,
            None => {
                let register = self.take(class, value, placing.read | placing.written)?;
                self.displace(value);
                self.settle(value, register);
                register
            }
        };
        self.add_input(placing, value, register);
        Ok(())
    }

    /// Puts `value` into the register that `output` will have.
    fn place_tied(
        &mut self,
        placing: &mut Placing,
        class: ClassId,
        value: Value,
        output: Value,
    ) -> Result<Unit, Error> {
        let avoid = placing.read | placing.written;
        let gives_way = |&home: &Unit| !self.lives(value, self.now + 1) || self.goal(output) == Some(home);
        let usable = |&home: &Unit| self.context.allows(class, home) && self.units(value, home) & avoid == 0;
        let register = match self.of(value).home.filter(gives_way).filter(usable) {
            Some(home) => home,
            None => self.choose(class, output, avoid)?,
        };
        self.vacate(self.units(value, register));
        self.add_input(placing, value, register);
        placing.written |= self.units(value, register);
        Ok(register)
    }

    #[inline]
    fn add_input(&mut self, placing: &mut Placing, value: Value, register: Unit) {
        self.placed.push((value, register));
        placing.read |= self.units(value, register);
    }

    #[inline]
    fn lookup(&self, placing: &Placing, class: ClassId, value: Value) -> Option<Unit> {
        let is_barred = |register| placing.barred != 0 && self.units(value, register) & placing.barred != 0;
        let serves = |register| self.context.allows(class, register) && !is_barred(register);
        self.placed.iter().find(|&&(placed, register)| placed == value && serves(register)).map(|it| it.1)
    }

    /// Chooses a register for `value` and empties it.
    fn take(&mut self, class: ClassId, value: Value, avoid: Units) -> Result<Unit, Error> {
        let register = self.choose(class, value, avoid)?;
        self.vacate(self.units(value, register));
        Ok(register)
    }

    #[inline]
    fn vacate(&mut self, units: Units) {
        let mut held = units & self.occupied;
        while let Some(resident) = self.next_holder(&mut held) {
            self.displace(resident.value);
        }
    }

    #[inline]
    fn release_if_dead(&mut self, value: Value) {
        if !self.lives(value, self.now + 1) {
            self.displace(value);
        }
    }

    /// Takes a value from its home. [`Self::commit`] makes the code for wherever it ends up.
    fn displace(&mut self, value: Value) {
        let holding = &mut self.values[value.index()];
        if holding.origin.is_none() {
            holding.origin = Some(holding.home);
            self.moved.push(value);
        }
        self.release(value);
    }

    /// Where a value was before this instruction.
    #[inline]
    fn origin(&self, value: Value) -> Option<Unit> {
        self.of(value).origin.unwrap_or(self.of(value).home)
    }

    /// Finds new homes for the values that lost theirs, or spills them, and moves everything into place.
    fn commit(&mut self, placing: &Placing) {
        if self.moved.iter().any(|&value| self.lost_home(value).is_some()) {
            self.rehome(placing);
        }
        let first = self.moves.len();
        let mut note = |value: Value, register: Unit| {
            let holding = &self.values[value.index()];
            let (from, to) = (holding.origin.unwrap_or(holding.home), Some(register));
            if from != to && self.moves[first..].iter().all(|other| other.to != to) {
                self.moves.push(Move { value, from, becomes: value, to, stored: false });
            }
        };
        self.placed.iter().for_each(|&(value, register)| note(value, register));
        for &value in &self.moved {
            self.values[value.index()].home.into_iter().for_each(|register| note(value, register));
        }
        for &value in &self.moved {
            let holding = &mut self.values[value.index()];
            holding.stored |= holding.origin.take() == Some(None);
        }
        self.placed.clear();
        self.moved.clear();
        (self.inputs_are_placed, self.projection) = (false, None);
        self.used |= placing.read;
        if self.moves.len() > first {
            self.draft_moves(first, self.occupied | placing.read);
        }
    }

    /// The register that a value had, if it has none now and is still needed.
    #[inline]
    fn lost_home(&self, value: Value) -> Option<Unit> {
        self.origin(value).filter(|_| self.of(value).home.is_none() && self.lives(value, self.now + 1))
    }

    fn rehome(&mut self, placing: &Placing) {
        let mut homeless = SmallVec::<[(Value, Unit); 4]>::new();
        for &value in &self.moved {
            self.lost_home(value).into_iter().for_each(|origin| homeless.push((value, origin)));
        }
        homeless.sort_by_cached_key(|&(value, _)| self.dispensability(value));
        for &(value, origin) in &homeless {
            let is_safe = self.of(value).is_constant || self.of(value).stored;
            // Loading a value when it is needed costs no more than copying it now.
            if is_safe && !self.of(value).is_pinned {
                continue;
            }
            match self.choose_free(self.code.class_of(value), value, placing.read | placing.written) {
                Some(register) => self.settle(value, register),
                None if is_safe => {}
                None => self.evict(value, origin),
            }
        }
    }
}
