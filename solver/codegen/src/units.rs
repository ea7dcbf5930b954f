//! Sets of register units, across all banks, as the bits of one word.

use lanelaw_model::register::{BankId, ClassId, Register};
use lanelaw_model::target::Target;

pub(crate) type Units = u128;

/// No target has so many.
pub(crate) const UNITS: usize = Units::BITS as usize;

/// No target has more.
pub(crate) const BANKS: usize = 4;
/// No bank has more.
pub(crate) const BANK_UNITS: usize = u64::BITS as usize;
const WIDEST: usize = 8;

/// By span and first unit. To shift so wide a word takes longer than to look it up.
static SPANS: [[Units; UNITS]; WIDEST + 1] = {
    let (mut spans, mut index) = ([[0; UNITS]; WIDEST + 1], 0);
    while index < UNITS * (WIDEST + 1) {
        spans[index / UNITS][index % UNITS] = ((1 << (index / UNITS)) - 1) << (index % UNITS);
        index += 1;
    }
    spans
};

/// A unit by its number, and so a register by its first unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unit(u8);

impl Unit {
    #[inline(always)]
    pub fn new(number: usize) -> Unit {
        Unit(number as u8)
    }

    /// The remainder changes nothing, and spares a table of all units its bounds check.
    #[inline(always)]
    pub fn index(self) -> usize {
        usize::from(self.0) % UNITS
    }

    #[inline(always)]
    pub fn plus(self, units: u8) -> Unit {
        Unit(self.0 + units)
    }

    /// So many units, from this one on.
    #[inline(always)]
    pub fn span(self, span: u8) -> Units {
        SPANS[usize::from(span)][self.index()]
    }

    /// Visits them. There is one at least.
    #[inline(always)]
    pub fn each(self, span: u8, mut visit: impl FnMut(Unit)) {
        let (mut unit, last) = (self, self.plus(span - 1));
        visit(unit);
        while unit != last {
            unit = unit.plus(1);
            visit(unit);
        }
    }

    #[inline(always)]
    pub fn is_in(self, units: Units) -> bool {
        units & self.span(1) != 0
    }
}

/// Numbers the units of a target's banks one after another.
#[derive(Clone, Copy)]
pub(crate) struct Numbering<'a> {
    target: &'a Target,
    /// Of each bank, and then the count of all.
    firsts: [u8; BANKS + 1],
}

impl<'a> Numbering<'a> {
    pub fn new(target: &'a Target) -> Numbering<'a> {
        assert!(target.banks.len() <= BANKS, "a target has {BANKS} banks at most");
        let mut firsts = [u8::MAX; BANKS + 1];
        firsts[0] = 0;
        target.banks.iter().enumerate().for_each(|(index, bank)| firsts[index + 1] = firsts[index] + bank.units);
        assert!(u32::from(firsts[target.banks.len()]) < Units::BITS, "a target has fewer than 128 register units");
        assert!(
            target.banks.iter().all(|bank| usize::from(bank.units) <= BANK_UNITS),
            "a bank has {BANK_UNITS} units at most"
        );
        Numbering { target, firsts }
    }

    pub fn count(&self) -> usize {
        self.firsts[self.target.banks.len()].into()
    }

    pub fn all(&self) -> Units {
        (1 << self.count()) - 1
    }

    #[inline(always)]
    pub fn unit(&self, register: Register) -> Unit {
        Unit::new(self.number(register))
    }

    #[inline(always)]
    pub fn number(&self, register: Register) -> usize {
        usize::from(self.firsts[register.bank.index()] + register.unit)
    }

    pub fn register(&self, number: usize) -> Register {
        let bank = self.firsts.partition_point(|&first| usize::from(first) <= number) - 1;
        Register { bank: BankId::new(bank), unit: number as u8 - self.firsts[bank] }
    }

    /// The units that a register of this class takes.
    #[inline(always)]
    pub fn of(&self, register: Register, class: ClassId) -> Units {
        self.unit(register).span(self.target[class].span)
    }

    /// Single units.
    #[inline(always)]
    pub fn set(&self, registers: &[Register]) -> Units {
        registers.iter().fold(0, |set, &register| set | self.unit(register).span(1))
    }
}

/// The numbers of the units in a set, lowest first.
#[inline(always)]
pub(crate) fn members(mut units: Units) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (units != 0).then(|| units.trailing_zeros() as usize)?;
        units &= units - 1;
        Some(lowest)
    })
}
