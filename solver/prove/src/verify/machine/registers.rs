//! The contents of the registers.

use lanelaw_model::register::{BankId, ClassId, Register};
use lanelaw_spec::term::{Bits, Term};

use crate::verify::Walk;

impl Walk<'_> {
    pub fn unit_bits(&self, bank: BankId) -> u32 {
        self.target().banks[bank.index()].unit_bits.at(self.world.vscale)
    }

    pub fn all_units(&self) -> Vec<Register> {
        let banks = self.target().banks.iter().enumerate();
        banks
            .flat_map(|(index, bank)| (0..bank.units).map(move |unit| Register { bank: BankId::new(index), unit }))
            .collect()
    }

    /// The bits from the start of a register on, into those after it.
    pub fn bits_from(&self, register: Register, width: u32) -> Bits {
        if Some(register) == self.target().frame.zero {
            return Bits::zeros(width);
        }
        let units = self.registers[register.bank.index()][register.unit.into()..].iter();
        units.take(width.div_ceil(self.unit_bits(register.bank)) as usize).cloned().collect::<Bits>().resize(width)
    }

    /// Replaces just so many bits from the start of a register on.
    pub fn set_bits(&mut self, register: Register, bits: &Bits) {
        let (each, width) = (self.unit_bits(register.bank), bits.width());
        for (unit, low) in (register.unit..).zip((0..width).step_by(each as usize)) {
            let (old, new) = (&mut self.registers[register.bank.index()][usize::from(unit)], each.min(width - low));
            *old = bits.slice(low, new).then(old.slice(new, each - new));
            self.cases.remove(&Register { unit, ..register });
        }
    }

    pub fn word(&self, register: Register) -> Term {
        self.bits_from(register, self.target().pointer_bits).term()
    }

    pub fn read(&self, register: Register, class: ClassId) -> Bits {
        let width = self.target()[class].bits.at(self.world.vscale);
        if Some(class) != self.target().frame.boxed {
            return self.bits_from(register, width);
        }
        let whole = self.bits_from(register, self.unit_bits(register.bank)).term();
        let is_boxed = whole.high(whole.width() - width).is(u128::MAX);
        is_boxed.select(whole.trunc(width), Term::variable(width)).into()
    }

    /// A class's bits, and then what a write of them leaves in the rest of their units.
    pub fn padded(&self, class: ClassId, bits: Bits) -> Bits {
        let (frame, own) = (&self.target().frame, &self.target()[class]);
        let rest = u32::from(own.span) * self.unit_bits(own.bank) - bits.width();
        bits.then(Bits::filled(rest, |width| match () {
            _ if frame.clears == Some(own.bank) => Term::constant(width, 0),
            _ if frame.boxed == Some(class) => Term::constant(width, u128::MAX),
            _ => Term::variable(width),
        }))
    }

    /// Fills a unit with new inputs, but for its lowest bits.
    pub fn scramble(&mut self, register: Register, kept: u32) {
        let rest = Bits::filled(self.unit_bits(register.bank) - kept, |width| self.input(width));
        self.set_bits(register, &self.bits_from(register, kept).then(rest));
    }
}
