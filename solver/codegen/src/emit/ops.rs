//! Writes moves, constants and additions with the instructions that a target's frame names.

use lanelaw_model::frame::Scalable;
use lanelaw_model::instruction::{Input, InstructionId};
use lanelaw_model::program::{Address, Located, Op, Operand};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::term::low_bits;

use super::pool::Pool;
use super::scalable::refusal;
use crate::Error;
use crate::constants::{Maker, idioms};
use crate::facts::Facts;
use crate::operands::tied_input;
use crate::ssa::{Constant, Value};

/// An address that an instruction may or may not be able to encode.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub base: Register,
    pub index: Option<(Register, u8)>,
    pub offset: i64,
    /// A further offset, in units of the scalable bank.
    pub units: i64,
}

impl Sum {
    pub fn at(base: Register, offset: i64) -> Sum {
        Sum { base, index: None, offset, units: 0 }
    }
}

pub(super) struct Writer<'a> {
    pub target: &'a Target,
    pub code: Vec<Op>,
    facts: &'a Facts<'a>,
    pub pool: Pool,
}

impl<'a> Writer<'a> {
    pub fn new(facts: &'a Facts) -> Writer<'a> {
        Writer { target: facts.target, code: Vec::new(), facts, pool: Pool::default() }
    }

    fn run(&mut self, instruction: InstructionId, inputs: Vec<Operand>, output: Option<Register>) {
        self.code.push(Op::Run { instruction, inputs, output });
    }

    fn cannot(&self, what: &str, class: ClassId) -> Error {
        Error::Unsupported(format!("{} cannot {what} a `{}` register", self.target.name, self.target[class].name))
    }

    pub fn copy(&mut self, class: ClassId, from: Register, to: Register) -> Result<(), Error> {
        let copy = self.target.frame.moves(class).copy.ok_or_else(|| self.cannot("copy", class))?;
        self.run(copy, vec![Operand::Register(from)], Some(to));
        Ok(())
    }

    pub fn store(&mut self, class: ClassId, from: Register, to: Sum) -> Result<(), Error> {
        let store = self.target.frame.moves(class).store.ok_or_else(|| self.cannot("spill", class))?;
        let address = self.reach(store, to)?;
        let operand = |&input: &Input| if input == Input::Address { address } else { Operand::Register(from) };
        self.run(store, self.target[store].inputs.iter().map(operand).collect(), None);
        Ok(())
    }

    pub fn load(&mut self, class: ClassId, from: Sum, to: Register) -> Result<(), Error> {
        let load = self.target.frame.moves(class).load.ok_or_else(|| self.cannot("spill", class))?;
        let address = self.reach(load, from)?;
        self.run(load, vec![address], Some(to));
        Ok(())
    }

    /// Makes the constant that a value is.
    pub fn make(&mut self, maker: Maker, value: Value, constant: &Constant, to: Register) {
        match (maker, constant) {
            (_, Constant::Address(symbol)) => self.code.push(Op::Locate(Located::Symbol(symbol.clone()), to)),
            (_, Constant::Pooled(bytes)) => {
                self.code.push(Op::Locate(Located::Literal(self.pool.entry(value, bytes)), to))
            }
            (Maker::Run(instruction, immediate), _) => self.idiom(instruction, immediate, to),
            (Maker::Load(load), Constant::Bytes(bytes)) => {
                let address = self.literal(value, bytes);
                self.run(load, vec![address], Some(to));
            }
            (Maker::Locate, Constant::Bytes(_)) => unreachable!("the linker makes only addresses"),
        }
    }

    fn idiom(&mut self, instruction: InstructionId, immediate: u64, to: Register) {
        self.run(instruction, vec![Operand::Immediate(immediate); self.target[instruction].inputs.len()], Some(to));
    }

    /// The address in the pool of the bytes that a value has.
    #[inline]
    pub fn literal(&mut self, value: Value, bytes: &[u8]) -> Operand {
        let literal = self.pool.entry(value, bytes);
        Operand::Address(match self.target.frame.scratch.filter(|_| !self.target.frame.reaches_pool) {
            Some(scratch) => {
                self.code.push(Op::Locate(Located::Literal(literal), scratch));
                Address::at(scratch, 0)
            }
            None => Address::Literal(literal),
        })
    }

    /// The address in a form that `user` can encode, by way of the scratch register if need be.
    pub fn reach(&mut self, user: InstructionId, sum: Sum) -> Result<Operand, Error> {
        let Sum { mut base, index, offset, units } = sum;
        if units != 0 {
            let (_, scratch) = self.scalable()?;
            self.add_units(scratch, base, units)?;
            base = scratch;
        }
        let (frame, user) = (&self.target.frame, &self.target[user]);
        let encodes = |offset| (frame.encodes)(user, index.map(|(_, scale)| scale), offset);
        if encodes(offset) {
            return Ok(Operand::Address(Address::Sum { base, index, offset }));
        }
        let scratch = frame.scratch.filter(|_| encodes(0));
        let scratch =
            scratch.ok_or_else(|| Error::Unsupported(format!("`{}` cannot reach offset {offset}", user.name)))?;
        self.add(scratch, base, offset)?;
        Ok(Operand::Address(Address::Sum { base: scratch, index, offset: 0 }))
    }

    /// `to = from + amount`. It may clobber implicit state only where the target has no scratch register.
    pub fn add(&mut self, to: Register, from: Register, amount: i64) -> Result<(), Error> {
        let frame = &self.target.frame;
        if amount == 0 {
            return if to == from { Ok(()) } else { self.copy(frame.word, from, to) };
        }
        if let Some(immediate) = self.immediate(frame.add_immediate, amount) {
            return self.operate(frame.add_immediate, to, from, immediate);
        }
        let spare = frame.scalable.map(|scalable| scalable.spare);
        let holder = if frame.scratch == Some(from) { spare } else { frame.scratch };
        let holder = holder
            .ok_or_else(|| Error::Unsupported(format!("{} cannot add {amount} to an address", self.target.name)))?;
        self.number(holder, amount)?;
        self.operate(frame.add, to, from, Operand::Register(holder))
    }

    fn number(&mut self, to: Register, number: i64) -> Result<(), Error> {
        let bytes = number.to_le_bytes()[..self.target.pointer_bits as usize / 8].to_vec();
        let Some(Maker::Run(instruction, immediate)) = idioms(self.facts, self.target.frame.word, &bytes).next() else {
            return Err(Error::Unsupported(format!("{} cannot make the offset {number}", self.target.name)));
        };
        self.idiom(instruction, immediate, to);
        Ok(())
    }

    /// With the scratch register.
    fn scalable(&self) -> Result<(Scalable, Register), Error> {
        self.target.frame.scalable.zip(self.target.frame.scratch).ok_or_else(|| refusal(self.target))
    }

    /// `to = from +` so many units of the scalable bank. It changes the scratch and the spare register.
    pub fn add_units(&mut self, to: Register, from: Register, units: i64) -> Result<(), Error> {
        if units == 0 {
            return self.add(to, from, 0);
        }
        let ((scalable, scratch), count) = (self.scalable()?, units.unsigned_abs());
        self.run(scalable.unit_bytes, Vec::new(), Some(scratch));
        if !count.is_power_of_two() {
            self.number(scalable.spare, count as i64)?;
            self.operate(scalable.multiply, scratch, scratch, Operand::Register(scalable.spare))?;
        } else if count > 1 {
            self.operate(scalable.shift_left, scratch, scratch, Operand::Immediate(count.ilog2().into()))?;
        }
        let operation = if units < 0 { scalable.subtract } else { self.target.frame.add };
        self.operate(operation, to, from, Operand::Register(scratch))
    }

    pub fn align_down(&mut self, register: Register, alignment: u64) -> Result<(), Error> {
        let and = self.target.frame.and_immediate;
        let mask = self.immediate(and, -(alignment as i64)).ok_or_else(|| {
            Error::Unsupported(format!("{} cannot align the stack to {alignment} bytes", self.target.name))
        })?;
        self.operate(and, register, register, mask)
    }

    /// `value` as the last input of an instruction, if it fits there.
    fn immediate(&self, instruction: InstructionId, value: i64) -> Option<Operand> {
        let &Input::Immediate { bits, .. } = self.target[instruction].inputs.last()? else { return None };
        matches!(value >> (bits - 1), -1 | 0).then(|| Operand::Immediate(value as u64 & low_bits(bits) as u64))
    }

    fn operate(
        &mut self,
        instruction: InstructionId,
        to: Register,
        mut from: Register,
        other: Operand,
    ) -> Result<(), Error> {
        if tied_input(&self.target[instruction]).is_some() && to != from {
            self.copy(self.target.frame.word, std::mem::replace(&mut from, to), to)?;
        }
        self.run(instruction, vec![Operand::Register(from), other], Some(to));
        Ok(())
    }
}
