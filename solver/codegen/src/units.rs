//! Sets of register units, across all banks, as the bits of one word.

use lanelaw_model::register::{BankId, ClassId, Register};
use lanelaw_model::target::Target;

pub(crate) type Units = u128;

/// No target has so many.
pub(crate) const BANKS: usize = 8;

/// Numbers the units of a target's banks one after another.
#[derive(Clone, Copy)]
pub(crate) struct Numbering<'a> {
    target: &'a Target,
    /// Of each bank, and then the count of all.
    firsts: [u8; BANKS],
}

impl<'a> Numbering<'a> {
    pub fn new(target: &'a Target) -> Numbering<'a> {
        let mut firsts = [u8::MAX; BANKS];
        firsts[0] = 0;
        target.banks.iter().enumerate().for_each(|(index, bank)| firsts[index + 1] = firsts[index] + bank.units);
        assert!(u32::from(firsts[target.banks.len()]) < Units::BITS, "a target has fewer than 128 register units");
        Numbering { target, firsts }
    }

    pub fn count(&self) -> usize {
        self.firsts[self.target.banks.len()].into()
    }

    pub fn all(&self) -> Units {
        (1 << self.count()) - 1
    }

    pub fn number(&self, register: Register) -> usize {
        usize::from(self.firsts[register.bank.index()] + register.unit)
    }

    pub fn register(&self, number: usize) -> Register {
        let bank = self.firsts.partition_point(|&first| usize::from(first) <= number) - 1;
        Register { bank: BankId::new(bank), unit: number as u8 - self.firsts[bank] }
    }

    /// The units that a register of this class takes.
    pub fn of(&self, register: Register, class: ClassId) -> Units {
        ((1 << self.target[class].span) - 1) << self.number(register)
    }

    /// Single units.
    pub fn set(&self, registers: &[Register]) -> Units {
        registers.iter().fold(0, |set, &register| set | 1 << self.number(register))
    }
}

/// The numbers of the units in a set, lowest first.
pub(crate) fn members(mut units: Units) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (units != 0).then(|| units.trailing_zeros() as usize)?;
        units &= units - 1;
        Some(lowest)
    })
}
