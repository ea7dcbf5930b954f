//! The registers of x86-64 and the layouts that they offer.

use lanelaw_spec::types::Count;

use super::Level;
use crate::layout::Shape;
use crate::register::{Bank, BankId, Class, ClassId, ClassKind};

pub(crate) const GENERAL: BankId = BankId::new(0);
pub(crate) const VECTOR: BankId = BankId::new(1);
pub(crate) const STATUS: BankId = BankId::new(2);

pub(crate) const GPR: ClassId = ClassId::new(0);
pub(crate) const FLAGS: ClassId = ClassId::new(1);
pub(crate) const ADDRESS: ClassId = ClassId::new(2);
pub(crate) const XMM: ClassId = ClassId::new(3);
/// Only from [`Level::Avx2`].
pub(crate) const YMM: ClassId = ClassId::new(4);

/// In encoding order.
const GENERAL_NAMES: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];

/// From bit 0: carry, parity, zero, sign, overflow.
const FLAG_BITS: u32 = 5;

pub(super) fn banks(level: Level) -> Vec<Bank> {
    let bank = |name, units, bits| Bank { name, units, unit_bits: Count::fixed(bits) };
    let vector_bits = if level >= Level::Avx2 { 256 } else { 128 };
    vec![bank("general", 16, 64), bank("vector", 16, vector_bits), bank("status", 1, FLAG_BITS)]
}

pub(super) fn classes(level: Level) -> Vec<Class> {
    let class = |name, kind, bank, bits, allocatable, names| Class {
        name,
        kind,
        bank,
        bits: Count::fixed(bits),
        span: 1,
        allocatable,
        names,
    };
    let vector = |name, bits| {
        class(name, ClassKind::Data, VECTOR, bits, (0..16).collect(), (0..16).map(|n| format!("{name}{n}")).collect())
    };
    // Those that a callee need not preserve come first.
    let general = vec![0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 12, 13, 14, 15, 5];
    let mut classes = vec![
        class("gpr", ClassKind::Data, GENERAL, 64, general, GENERAL_NAMES.map(String::from).into()),
        class("flags", ClassKind::State, STATUS, FLAG_BITS, vec![0], vec!["flags".into()]),
        class("address", ClassKind::Address, GENERAL, 64, Vec::new(), Vec::new()),
        vector("xmm", 128),
    ];
    classes.extend((level >= Level::Avx2).then(|| vector("ymm", 256)));
    classes
}

pub(super) fn shapes(level: Level) -> Vec<Shape> {
    let shape = |name, class, lanes: Option<u32>, lane_bits: &[u32]| Shape {
        name,
        class,
        lanes: lanes.map(Count::fixed),
        lane_bits: lane_bits.into(),
    };
    let mut shapes = vec![
        shape("gpr", GPR, Some(1), &[32, 64]),
        shape("address", ADDRESS, Some(1), &[64]),
        // A mask as the bits of an integer register.
        shape("bits32", GPR, Some(32), &[1]),
        shape("bits64", GPR, Some(64), &[1]),
        // A scalar at the bottom of a vector register, as `addss` and `addsd` have it.
        shape("low", XMM, Some(1), &[32, 64]),
        shape("xmm", XMM, None, &[8, 16, 32, 64]),
    ];
    shapes.extend((level >= Level::Avx2).then(|| shape("ymm", YMM, None, &[8, 16, 32, 64])));
    shapes
}
