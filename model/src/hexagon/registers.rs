//! The registers of Hexagon and HVX, and the layouts that they offer.

use lanelaw_spec::types::Count;

use crate::layout::Shape;
use crate::register::{Bank, BankId, Class, ClassId, ClassKind};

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
pub(crate) const ADDRESS: ClassId = ClassId::new(6);

pub(crate) const VECTOR_BYTES: u32 = 128;
pub(crate) const VECTOR_BITS: u32 = 8 * VECTOR_BYTES;

/// Above these are the scratch register `r28`, the stack and frame pointers and the link register.
const ALLOCATABLE_GENERAL: u8 = 28;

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
            allocatable: (0..allocatable).step_by(span.into()).collect(),
            names: (0..units).map(spelling).collect(),
        }
    };
    vec![
        class("r", GENERAL, 1, ALLOCATABLE_GENERAL),
        class("rr", GENERAL, 2, ALLOCATABLE_GENERAL),
        class("p", PREDICATE, 1, 4),
        class("v", VECTOR, 1, 32),
        class("vv", VECTOR, 2, 32),
        class("q", VECTOR_PREDICATE, 1, 4),
        Class { kind: ClassKind::Address, names: Vec::new(), ..class("address", GENERAL, 1, 0) },
    ]
}

pub(super) fn shapes() -> Vec<Shape> {
    let one = |name, class, bits| Shape { name, class, lanes: Some(Count::ONE), lane_bits: vec![bits] };
    let full = |name, class, lane_bits: [u32; 3]| Shape { name, class, lanes: None, lane_bits: lane_bits.into() };
    vec![
        one("r", R, 32),
        one("rr", RR, 64),
        one("address", ADDRESS, 32),
        one("p", P, 8),
        full("v", V, [8, 16, 32]),
        full("vv", VV, [8, 16, 32]),
        // The masks of bytes, of halfwords and of words.
        full("q", Q, [1, 2, 4]),
    ]
}
