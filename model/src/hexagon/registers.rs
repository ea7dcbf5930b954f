//! The registers of Hexagon and HVX, and the layouts that they offer.

use lanelaw_spec::types::Count;

use crate::layout::{Order, Shape};
use crate::register::{Bank, BankId, Class, ClassId, ClassKind, Register};

pub(crate) const GENERAL: BankId = BankId::new(0);
pub(crate) const PREDICATE: BankId = BankId::new(1);
pub(crate) const VECTOR: BankId = BankId::new(2);
pub(crate) const VECTOR_PREDICATE: BankId = BankId::new(3);

pub(crate) const R: ClassId = ClassId::new(0);
pub(crate) const RR: ClassId = ClassId::new(1);
pub(crate) const P: ClassId = ClassId::new(2);
pub(crate) const V: ClassId = ClassId::new(3);
pub(crate) const VV: ClassId = ClassId::new(4);
pub(crate) const Q: ClassId = ClassId::new(5);
/// r0 to r7, which are all that some vector instructions can name.
pub(crate) const R8: ClassId = ClassId::new(6);
pub(crate) const ADDRESS: ClassId = ClassId::new(7);

/// Neither is ever allocated.
pub(crate) const SCRATCH: Register = Register { bank: GENERAL, unit: 28 };
pub(crate) const SCRATCH_VECTOR: Register = Register { bank: VECTOR, unit: 31 };

pub(crate) const VECTOR_BYTES: u32 = 128;
pub(crate) const VECTOR_BITS: u32 = 8 * VECTOR_BYTES;

pub(super) fn banks() -> Vec<Bank> {
    let bank = |name, units, bits| Bank { name, units, unit_bits: Count::fixed(bits) };
    // A vector predicate has a bit for each byte of a vector.
    vec![bank("r", 32, 32), bank("p", 4, 8), bank("v", 32, VECTOR_BITS), bank("q", 4, VECTOR_BYTES)]
}

pub(super) fn classes() -> Vec<Class> {
    let banks = banks();
    let class = |name, bank: BankId, span: u8, allocatable: u8| {
        let Bank { name: letter, units, unit_bits } = banks[bank.index()];
        let spelling = |unit: u8| match (span, unit % 2) {
            (1, _) => format!("{letter}{unit}"),
            (_, 0) => format!("{letter}{}:{unit}", unit + 1),
            _ => String::new(),
        };
        Class {
            name,
            kind: ClassKind::Data,
            bank,
            bits: Count::fixed(unit_bits.min * u32::from(span)),
            span,
            allocatable: (0..=allocatable.saturating_sub(span)).step_by(span.into()).collect(),
            names: (0..units).map(spelling).collect(),
        }
    };
    vec![
        class("r", GENERAL, 1, SCRATCH.unit),
        class("rr", GENERAL, 2, SCRATCH.unit),
        class("p", PREDICATE, 1, 4),
        class("v", VECTOR, 1, SCRATCH_VECTOR.unit),
        class("vv", VECTOR, 2, SCRATCH_VECTOR.unit),
        class("q", VECTOR_PREDICATE, 1, 4),
        class("r8", GENERAL, 1, 8),
        Class {
            kind: ClassKind::Address,
            allocatable: Vec::new(),
            names: Vec::new(),
            ..class("address", GENERAL, 1, 0)
        },
    ]
}

pub(super) fn shapes() -> Vec<Shape> {
    let full =
        |name, class, bits: &[u32]| Shape { name, class, lanes: None, lane_bits: bits.into(), order: Order::InOrder };
    let one = |name, class, bits| Shape { lanes: Some(Count::ONE), ..full(name, class, &[bits]) };
    let apart = |name, class, bits| Shape { order: Order::Apart, ..full(name, class, bits) };
    vec![
        one("r", R, 32),
        one("rr", RR, 64),
        one("address", ADDRESS, 32),
        one("p", P, 8),
        // A mask as the bits of an integer.
        full("bits32", R, &[1]),
        full("bits64", RR, &[1]),
        // Short vectors in a word and in a double word, and the masks of the latter.
        full("w", R, &[8, 16]),
        full("d", RR, &[8, 16, 32]),
        full("pd", P, &[1, 2, 4]),
        full("v", V, &[8, 16, 32]),
        full("vv", VV, &[8, 16, 32]),
        // The masks of bytes, of halfwords and of words.
        full("q", Q, &[1, 2, 4]),
        // What widening leaves, and narrowing takes, without moving a byte out of its word.
        apart("eo", V, &[16, 32]),
        apart("qeo", Q, &[2, 4]),
    ]
}
