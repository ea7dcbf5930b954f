//! Registers, and the classes that values are allocated from.

use lanelaw_spec::index_type;
use lanelaw_spec::types::Count;

index_type!(
    /// A register file, in [`crate::target::Target::banks`].
    pub BankId
);
index_type!(
    /// In [`crate::target::Target::classes`].
    pub ClassId
);

/// A file of equal units. Registers of different classes overlap when they share a unit.
#[derive(Clone, Debug)]
pub struct Bank {
    pub name: &'static str,
    pub units: u8,
    pub unit_bits: Count,
}

/// One unit of a bank. A pair or group goes by its first unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register {
    pub bank: BankId,
    pub unit: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    /// Allocated, copied and spilled.
    Data,
    /// Implicit state, such as flags or `vl` and `vtype`. It is set and used within one rule, and never saved.
    State,
    /// No register at all: a sum that a memory operand can spell.
    Address,
}

/// A set of registers of one size.
///
/// A value may be read at another class of its bank with the same span, as an `xmm` is the low half of a `ymm`. Bits
/// beyond the class that it was written at are then unspecified.
#[derive(Clone, Debug)]
pub struct Class {
    pub name: &'static str,
    pub kind: ClassKind,
    pub bank: BankId,
    pub bits: Count,
    /// How many consecutive units one register takes.
    pub span: u8,
    /// The first units of the registers that may be allocated, the best first.
    pub allocatable: Vec<u8>,
    /// The assembly name of the register that starts at each unit of the bank, without any sigil.
    pub names: Vec<String>,
}
