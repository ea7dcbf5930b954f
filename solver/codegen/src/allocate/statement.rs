//! Places the operands of one instruction, call or return.

use std::cmp::Reverse;

use lanelaw_model::instruction::{Constraint, Instruction, InstructionId, Output};
use lanelaw_model::register::{ClassId, Register};
use smallvec::SmallVec;

use super::{Allocator, Draft, Move};
use crate::Error;
use crate::allocated::{Anchor, Place, Step};
use crate::build::Parts;
use crate::operands::tied_input;
use crate::ssa::{Address, Base, Call, Callee, Operand, Value};
use crate::units::{Units, members};

/// The placing of one instruction's operands, as it goes along.
#[derive(Default)]
struct Placing {
    /// What the instruction finds where. A register here need not be the value's home.
    inputs: SmallVec<[(Value, Register); 6]>,
    read: Units,
    /// No value outlasts the instruction in these.
    written: Units,
    /// Only a fixed input may be in these.
    barred: Units,
}

/// A register that an instruction needs and leaves the choice of to the allocator.
#[derive(Clone, Copy)]
enum Need {
    Tied(Value),
    Input(Value),
    EarlyOutput,
}

impl Allocator<'_> {
    pub(super) fn run(&mut self, id: InstructionId, inputs: &[Operand], output: Option<Value>) -> Result<(), Error> {
        let (context, instruction) = (self.context, &self.context.target[id]);
        let output = match (output, instruction.output) {
            (Some(value), Some(declared)) => Some((value, declared)),
            (None, None) => None,
            _ => return Err(Error::Internal(format!("`{}` and its statement differ in output", instruction.name))),
        };
        let commuted = self.commuted(instruction, inputs, output.map(|(value, _)| value));
        let inputs = commuted.as_deref().unwrap_or(inputs);
        let (tied, folded) = (tied_input(instruction), self.folded(instruction, inputs));

        let mut result = output.and_then(|(_, Output { class, constraint })| match constraint {
            Constraint::Fixed(register) => Some(register),
            Constraint::Tied(input) => context.fixed(instruction.inputs[input]),
            Constraint::Free | Constraint::EarlyClobber => context.only_register(class),
        });
        let barred = context.units.set(&instruction.clobbers);
        let fixed_output = result.zip(output).map_or(0, |(register, (value, _))| self.units(value, register));
        let mut placing = Placing { barred, written: barred | fixed_output, ..Placing::default() };

        let mut needs = SmallVec::<[_; 6]>::new();
        for (index, (operand, &input)) in inputs.iter().zip(&instruction.inputs).enumerate() {
            match (*operand, input.class(), context.fixed(input)) {
                (Operand::Register(_), ..) if folded == Some(index) => {}
                (Operand::Register(value), _, Some(register)) => self.place_fixed(&mut placing, value, register),
                (Operand::Register(value), Some(class), None) => {
                    needs.push((class, if tied == Some(index) { Need::Tied(value) } else { Need::Input(value) }));
                }
                _ => operand.values().for_each(|value| needs.push((context.target.frame.word, Need::Input(value)))),
            }
        }
        self.clear(&placing);
        if let Some((_, Output { class, constraint: Constraint::EarlyClobber })) = output.filter(|_| result.is_none()) {
            needs.push((class, Need::EarlyOutput));
        }
        // The hardest to place go first. One that loses its register to an earlier one is given another in its turn.
        needs.sort_by_key(|&(class, need)| {
            let rank = match need {
                Need::Tied(_) => 0,
                Need::Input(value) => 1 + u8::from(self.homes[value.index()].is_none()),
                Need::EarlyOutput => 3,
            };
            (Reverse(context.target[class].span), context.registers(class).len(), rank)
        });
        for &(class, need) in &needs {
            match (need, output) {
                (Need::Tied(value), Some((output, _))) => {
                    let register = self.place_tied(&mut placing, class, value, output)?;
                    placing.barred |= if instruction.apart { self.units(value, register) } else { 0 };
                    result = Some(register);
                }
                (Need::Tied(value) | Need::Input(value), _) => self.place_input(&mut placing, class, value)?,
                (Need::EarlyOutput, _) => {
                    let (value, _) = output.expect("only an instruction with an output has this need");
                    let register = self.take(class, value, placing.read | placing.written)?;
                    placing.written |= self.units(value, register);
                    placing.barred |= self.units(value, register);
                    result = Some(register);
                }
            }
        }

        let place = |(index, operand): (usize, &Operand)| match *operand {
            Operand::Register(value) if folded == Some(index) => Place::Memory(value),
            Operand::Register(value) => {
                let input = instruction.inputs[index];
                let forced = context.fixed(input).or(result.filter(|_| tied == Some(index)));
                Place::Register(forced.unwrap_or_else(|| self.found(&placing, input.class(), value)))
            }
            Operand::Immediate(value) => Place::Immediate(value),
            Operand::Address(address) => self.address(&placing, address),
        };
        let places = inputs.iter().enumerate().map(place).collect();

        self.inputs_are_placed = true;
        inputs.iter().flat_map(|input| input.values()).for_each(|value| self.release_if_dead(value));
        if let Some((value, Output { class, .. })) = output.filter(|_| result.is_none()) {
            let register = self.take(class, value, placing.written)?;
            placing.written |= self.units(value, register);
            result = Some(register);
        }
        self.commit(&placing);
        self.draft(Draft::Step(Step::Run { instruction: id, inputs: places, output: result }));
        if let Some(((value, _), register)) = output.zip(result) {
            self.define(value, register);
        }
        Ok(())
    }

    pub(super) fn call(&mut self, call: &Call) -> Result<(), Error> {
        let units = &self.context.units;
        let written =
            call.results.iter().fold(units.all() & !units.set(&call.preserved), |written, &(value, register)| {
                written | self.units(value, register)
            });
        let mut placing = Placing { written, ..Placing::default() };
        call.arguments.iter().for_each(|&(value, register)| self.place_fixed(&mut placing, value, register));
        let mut pointer = None;
        if let Callee::Indirect(value) = call.callee {
            let word = self.context.target.frame.word;
            let register = match self.origin(value).filter(|&register| self.units(value, register) & placing.read == 0)
            {
                Some(register) => register,
                None => self.take(word, value, placing.read)?,
            };
            self.add_input(&mut placing, value, register);
            pointer = Some(register);
        }
        self.clear(&placing);
        placing.inputs.iter().for_each(|&(value, _)| self.release_if_dead(value));
        self.commit(&placing);
        self.draft(Draft::Step(Step::Call { pointer }));
        call.results.iter().for_each(|&(value, register)| self.define(value, register));
        Ok(())
    }

    pub(super) fn hand_over(&mut self, results: &[(Value, Register)]) {
        let mut placing = Placing { written: self.context.units.all(), ..Placing::default() };
        results.iter().for_each(|&(value, register)| self.place_fixed(&mut placing, value, register));
        self.holders_of(self.occupied).into_iter().for_each(|value| self.relocate(value, None));
        self.commit(&placing);
    }

    /// The inputs in another order, if that takes fewer copies and loads.
    fn commuted(&self, instruction: &Instruction, inputs: &[Operand], output: Option<Value>) -> Option<Parts> {
        let (a, b) = instruction.commutes.filter(|&(a, b)| inputs[a].value().and(inputs[b].value()).is_some())?;
        let mut swapped = Parts::from_slice(inputs);
        swapped.swap(a, b);
        let goal = output.and_then(|output| self.goal(output));
        let cost = |inputs: &[Operand]| -> u32 {
            let of = |index: usize| {
                let value = inputs[index].value()?;
                let (home, lives) = (self.homes[value.index()], self.lives(value, self.now + 1));
                Some(if let Some(register) = self.context.fixed(instruction.inputs[index]) {
                    4 * u32::from(home != Some(register))
                } else if tied_input(instruction) == Some(index) {
                    let is_copied = home.is_none() || lives;
                    let goal_is_free = goal.is_some_and(|goal| self.units(value, goal) & self.occupied == 0);
                    let ends_at_goal = (home.is_some() && home == goal) || (is_copied && goal_is_free);
                    4 * u32::from(is_copied) + 3 * u32::from(goal.is_some() && !ends_at_goal)
                } else {
                    4 * u32::from(home.is_none() && self.folded(instruction, inputs) != Some(index))
                })
            };
            [a, b].into_iter().filter_map(of).sum()
        };
        (cost(&swapped) < cost(inputs)).then_some(swapped)
    }

    /// The input, if any, that is in no register and is best read where it lies.
    fn folded(&self, instruction: &Instruction, inputs: &[Operand]) -> Option<usize> {
        let folds = |&index: &usize| {
            inputs[index].value().is_some_and(|value| {
                self.homes[value.index()].is_none()
                    && self.context.reads_from_memory(self.function, instruction, index, value)
                    && inputs.iter().filter(|&other| *other == inputs[index]).count() == 1
            })
        };
        (0..inputs.len()).find(folds).filter(|_| !inputs.iter().any(|input| matches!(input, Operand::Address(_))))
    }

    fn place_fixed(&mut self, placing: &mut Placing, value: Value, register: Register) {
        let units = self.units(value, register);
        let home = self.homes[value.index()];
        if home != Some(register) {
            self.vacate(units);
            let later = self.survey.claims_from(self.context.units.number(register), self.now + 1).first();
            let is_needed_here_next = later.is_some_and(|&(_, by)| by == Some(value));
            if units & placing.written == 0 && (home.is_none() || is_needed_here_next) {
                self.relocate(value, Some(register));
            }
        }
        self.add_input(placing, value, register);
    }

    /// Takes their registers from the values that the instruction would spoil.
    fn clear(&mut self, placing: &Placing) {
        if placing.written & self.occupied == 0 {
            return;
        }
        self.vacate(placing.barred);
        for value in self.holders_of(placing.written) {
            if self.lives(value, self.now + 1) {
                self.relocate(value, None);
            }
        }
    }

    fn place_input(&mut self, placing: &mut Placing, class: ClassId, value: Value) -> Result<(), Error> {
        if self.lookup(placing, Some(class), value).is_some() {
            return Ok(());
        }
        let register = match self.homes[value.index()].filter(|&home| self.context.allows(class, home)) {
            Some(home) => home,
            None => {
                let register = self.take(class, value, placing.read | placing.written)?;
                self.relocate(value, Some(register));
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
    ) -> Result<Register, Error> {
        let avoid = placing.read | placing.written;
        let usable = |&home: &Register| self.context.allows(class, home) && self.units(value, home) & avoid == 0;
        let gives_way = |&home: &Register| !self.lives(value, self.now + 1) || self.goal(output) == Some(home);
        let register = match self.homes[value.index()].filter(usable).filter(gives_way) {
            Some(home) => home,
            None => self.choose(class, output, avoid)?,
        };
        self.vacate(self.units(value, register));
        self.add_input(placing, value, register);
        placing.written |= self.units(value, register);
        Ok(register)
    }

    fn add_input(&self, placing: &mut Placing, value: Value, register: Register) {
        placing.inputs.push((value, register));
        placing.read |= self.units(value, register);
    }

    fn lookup(&self, placing: &Placing, class: Option<ClassId>, value: Value) -> Option<Register> {
        let class = class.unwrap_or(self.context.target.frame.word);
        let serves =
            |register| self.context.allows(class, register) && self.units(value, register) & placing.barred == 0;
        placing
            .inputs
            .iter()
            .find(|&&(placed, register)| placed == value && serves(register))
            .map(|&(_, register)| register)
    }

    fn found(&self, placing: &Placing, class: Option<ClassId>, value: Value) -> Register {
        self.lookup(placing, class, value).expect("every input has been placed")
    }

    fn address(&self, placing: &Placing, Address { base, index, offset }: Address) -> Place {
        let base = match base {
            Base::Register(value) => Anchor::Register(self.found(placing, None, value)),
            Base::Slot(slot) => Anchor::Slot(slot),
            Base::Incoming => Anchor::Incoming,
            Base::Outgoing => Anchor::Outgoing,
        };
        Place::Address { base, index: index.map(|(value, scale)| (self.found(placing, None, value), scale)), offset }
    }

    /// Chooses a register for `value` and empties it.
    fn take(&mut self, class: ClassId, value: Value, avoid: Units) -> Result<Register, Error> {
        let register = self.choose(class, value, avoid)?;
        self.vacate(self.units(value, register));
        Ok(register)
    }

    fn vacate(&mut self, units: Units) {
        while let Some(value) = members(units & self.occupied).next().and_then(|unit| self.holders[unit]) {
            self.relocate(value, None);
        }
    }

    fn release_if_dead(&mut self, value: Value) {
        if !self.lives(value, self.now + 1) {
            self.relocate(value, None);
        }
    }

    /// Changes a value's home. [`Self::commit`] makes the code for it.
    fn relocate(&mut self, value: Value, home: Option<Register>) {
        if self.origins.iter().all(|&(moved, _)| moved != value) {
            self.origins.push((value, self.homes[value.index()]));
        }
        self.set_home(value, home);
    }

    /// Where a value was before this instruction.
    fn origin(&self, value: Value) -> Option<Register> {
        self.origins.iter().find(|&&(moved, _)| moved == value).map_or(self.homes[value.index()], |&(_, origin)| origin)
    }

    /// Finds new homes for the values that lost theirs, or spills them, and moves everything into place.
    fn commit(&mut self, placing: &Placing) {
        let mut homeless = SmallVec::<[(Value, Register); 4]>::new();
        for &(value, origin) in &self.origins {
            if let Some(origin) =
                origin.filter(|_| self.homes[value.index()].is_none() && self.lives(value, self.now + 1))
            {
                homeless.push((value, origin));
            }
        }
        homeless.sort_by_key(|&(value, _)| self.dispensability(value));
        for &(value, origin) in &homeless {
            let is_safe = self.is_constant(value) || self.stored[value.index()];
            // Loading a value when it is needed costs no more than copying it now.
            let is_worth_a_copy = !is_safe || self.pinned.contains(&value);
            let class = self.function.class_of(value);
            match self.choose_free(class, value, placing.read | placing.written).filter(|_| is_worth_a_copy) {
                Some(register) => self.set_home(value, Some(register)),
                None if is_safe => {}
                None => self.draft(Draft::Evicted(value, origin)),
            }
        }

        let rehomed = self.origins.iter().filter_map(|&(value, _)| Some((value, self.homes[value.index()]?)));
        let mut moves: Vec<Move> = Vec::new();
        for (value, register) in placing.inputs.iter().copied().chain(rehomed) {
            let (from, to) = (self.origin(value), Some(register));
            if from != to && moves.iter().all(|other| other.to != to) {
                moves.push(Move { value, from, becomes: value, to, stored: false });
            }
        }
        for (value, origin) in self.origins.drain(..) {
            self.stored[value.index()] |= origin.is_none();
        }
        self.inputs_are_placed = false;
        self.used |= placing.read;
        if !moves.is_empty() {
            self.draft(Draft::Moves { moves, live: self.occupied | placing.read });
        }
    }
}
