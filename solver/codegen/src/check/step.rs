//! Checks one step against its statement and the state, and notes what it changes.

use lanelaw_model::instruction::{Constraint, Input, Instruction, InstructionId};
use lanelaw_model::register::{ClassId, ClassKind, Register};
use smallvec::SmallVec;

use super::classes::Shape;
use super::state::{Fact, List};
use super::{Run, Verdict, ensure};
use crate::allocated::{Anchor, Place, Step};
use crate::ssa::{Base, Call, Callee, Constant, Operand, Value};
use crate::units::{Units, members};

impl Run<'_> {
    /// A step that the allocator put in.
    pub(super) fn inserted(&mut self, step: &Step) -> Verdict {
        let moves = |class| self.target.frame.moves(class);
        let register = |register, class| self.cells(register, self.shape(class));
        let spill = |spill, class| self.spill_cells(spill, self.shape(class).bits, self.shape(class));
        let (class, from, to, instruction) = match *step {
            Step::Copy { class, from, to } => (class, register(from, class), register(to, class), moves(class).copy),
            Step::Spill { class, from, to } => (class, register(from, class), spill(to, class)?, moves(class).store),
            Step::Reload { class, from, to } => (class, spill(from, class)?, register(to, class), moves(class).load),
            Step::Make { constant, maker, to } => {
                ensure(self.function.constant_of(constant).is_some(), "it is no constant")?;
                ensure(self.shape_of(constant).may_move_to(to), "the register is reserved")?;
                maker.instruction().into_iter().for_each(|id| self.clobber(&self.target[id]));
                self.define(constant, to, self.shape_of(constant).span);
                return Ok(());
            }
            Step::Run { .. } | Step::Call { .. } => return Err("it stands for a statement"),
        };
        let shape = self.shape(class);
        if let Step::Copy { to, .. } | Step::Reload { to, .. } = *step {
            ensure(shape.may_move_to(to), "the register is reserved")?;
        }
        ensure(shape.kind == ClassKind::Data, "implicit state cannot be moved")?;
        let mut contents = SmallVec::<[List; 8]>::new();
        for unit in 0..from.span {
            let (list, cut) = (self.state.get(from, unit), |it: Fact| [Fact { bits: it.bits.min(shape.bits), ..it }]);
            let is_whole = self.lists.facts(list).all(|fact| fact.bits <= shape.bits);
            contents.push(if is_whole { list } else { self.lists.map(list, |_, fact| cut(fact)) });
        }
        instruction.into_iter().for_each(|id| self.clobber(&self.target[id]));
        contents.iter().zip(0..).for_each(|(&list, unit)| self.state.set(to, unit, list));
        Ok(())
    }

    #[inline]
    fn clobber(&mut self, instruction: &Instruction) {
        for &register in &instruction.clobbers {
            self.state.units[self.units.number(register)].forget();
        }
    }

    #[inline]
    pub(super) fn run(
        &mut self,
        id: InstructionId,
        operands: &[Operand],
        value: Option<Value>,
        places: &[Place],
        register: Option<Register>,
    ) -> Verdict {
        let instruction = &self.target[id];
        let count = instruction.inputs.len();
        ensure(operands.len() == count && places.len() == count, "the inputs are miscounted")?;
        if let Err(fault) = self.inputs(instruction, operands, places) {
            self.commuted_inputs(instruction, operands, places).ok_or(fault)?;
        }

        self.clobber(instruction);
        let (value, register, output) = match (value, register, instruction.output) {
            (Some(value), Some(register), Some(output)) => (value, register, output),
            (None, None, None) => return Ok(()),
            _ => return Err("the output is missing"),
        };
        let shape = self.shape(output.class);
        let overlaps = |index: usize| {
            self.read(instruction.inputs[index], places[index]) & self.cells(register, shape).units() != 0
        };
        match output.constraint {
            Constraint::Fixed(fixed) => ensure(register == fixed, "the output is not in its fixed register")?,
            Constraint::Tied(input) => {
                let is_tied = matches!(places[input], Place::Register(own) if own == register);
                ensure(is_tied, "the output is not in its tied register")?;
                let is_apart = !instruction.apart || !(0..count).filter(|&other| other != input).any(overlaps);
                ensure(is_apart, "the tied output overlaps another input")?;
            }
            Constraint::Free | Constraint::EarlyClobber => {
                self.may_choose(instruction, register, shape)?;
                let is_apart = matches!(output.constraint, Constraint::Free) || !(0..count).any(overlaps);
                ensure(is_apart, "the early output overlaps an input")?;
            }
        }
        self.define(value, register, shape.span);
        Ok(())
    }

    /// The register units that an input reads.
    fn read(&self, input: Input, place: Place) -> Units {
        let units = |register, class| self.cells(register, self.shape(class)).units();
        let word = |register| units(register, self.target.frame.word);
        match (input, place) {
            (Input::Register { class, .. }, Place::Register(register)) => units(register, class),
            (_, Place::Address { base, index, .. }) => {
                index.map_or(0, |index| word(index.0)) | if let Anchor::Register(base) = base { word(base) } else { 0 }
            }
            _ => 0,
        }
    }

    #[inline(never)]
    fn commuted_inputs(&self, instruction: &Instruction, operands: &[Operand], places: &[Place]) -> Option<()> {
        let ((a, b), mut swapped) = (instruction.commutes?, SmallVec::<[Operand; 4]>::from_slice(operands));
        swapped.swap(a, b);
        self.inputs(instruction, &swapped, places).ok()
    }

    #[inline(always)]
    fn inputs(&self, instruction: &Instruction, operands: &[Operand], places: &[Place]) -> Verdict {
        let mut in_memory = 0;
        for index in 0..instruction.inputs.len() {
            match (&instruction.inputs[index], &operands[index], &places[index]) {
                (&Input::Register { class, fixed, .. }, &Operand::Register(value), &Place::Register(register)) => {
                    self.in_register(instruction, value, register, class, fixed)?;
                }
                (Input::Immediate { .. }, Operand::Immediate(a), Place::Immediate(b)) if a == b => {}
                (Input::Register { memory: Some(access), .. }, &Operand::Register(value), &Place::Memory(named)) => {
                    in_memory += 1;
                    match self.function.constant_of(named) {
                        Some(Constant::Bytes(bytes)) if named == value && access.bytes as usize <= bytes.len() => {}
                        _ => {
                            let spill = self.allocated.spill_of(named).ok_or("the operand has no spill")?;
                            let cells = self.spill_cells(spill, access.bytes * 8, self.shape_of(value))?;
                            self.holds(cells, value, access.bytes * 8)?;
                        }
                    }
                }
                (
                    Input::Address | Input::Register { memory: Some(_), .. },
                    Operand::Address(address),
                    &Place::Address { base, index, offset },
                ) if offset == address.offset && index.map(|index| index.1) == address.index.map(|index| index.1) => {
                    in_memory += 1;
                    let word = self.target.frame.word;
                    match (address.base, base) {
                        (Base::Register(value), Anchor::Register(register)) => {
                            self.in_register(instruction, value, register, word, None)?
                        }
                        (Base::Slot(a), Anchor::Slot(b)) if a == b => {}
                        (Base::Incoming, Anchor::Incoming) | (Base::Outgoing, Anchor::Outgoing) => {}
                        _ => return Err("the address has another base"),
                    }
                    if let Some(((value, _), (register, _))) = address.index.zip(index) {
                        self.in_register(instruction, value, register, word, None)?;
                    }
                }
                _ => return Err("a place cannot stand for its operand"),
            }
        }
        ensure(in_memory <= 1, "two operands are in memory")
    }

    #[inline(always)]
    fn in_register(
        &self,
        instruction: &Instruction,
        value: Value,
        register: Register,
        class: ClassId,
        fixed: Option<Register>,
    ) -> Verdict {
        let shape = self.shape(class);
        match fixed {
            Some(fixed) => ensure(fixed == register, "an input is not in its fixed register")?,
            None => self.may_choose(instruction, register, shape)?,
        }
        let first = self.units.number(register);
        if shape.span == 1 {
            return self.has(&self.state.units[first], value, 0, shape.bits);
        }
        // What takes a part out of a larger register reads only that part.
        let part =
            instruction.projects.zip(instruction.output).map(|(unit, it)| unit..unit + self.shape(it.class).span);
        for unit in part.filter(|part| part.end <= shape.span).unwrap_or(0..shape.span) {
            self.has(&self.state.units[first + usize::from(unit)], value, unit, shape.bits)?;
        }
        Ok(())
    }

    /// A register that the allocator was free to choose is of its class, and is not clobbered.
    #[inline(always)]
    fn may_choose(&self, instruction: &Instruction, register: Register, shape: &Shape) -> Verdict {
        ensure(shape.allocates(register), "a register is not of its class")?;
        for clobber in &instruction.clobbers {
            let is_within = clobber.bank == register.bank && clobber.unit.wrapping_sub(register.unit) < shape.span;
            ensure(!is_within || shape.kind == ClassKind::State, "an operand is in a clobbered register")?;
        }
        Ok(())
    }

    pub(super) fn call(&mut self, call: &Call, pointer: Option<Register>) -> Verdict {
        self.all_in_place(&call.arguments)?;
        match (&call.callee, pointer) {
            (Callee::Direct(_), None) => {}
            (Callee::Indirect(value), Some(register)) => self.all_in_place(&[(*value, register)])?,
            _ => return Err("it calls something else"),
        }
        let changed = self.units.all() & !self.units.set(&call.preserved);
        members(changed).for_each(|unit| self.state.units[unit].forget());
        call.results.iter().for_each(|&(value, register)| self.define(value, register, self.shape_of(value).span));
        Ok(())
    }
}
