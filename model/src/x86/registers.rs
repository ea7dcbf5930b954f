//! The registers of x86-64 and the layouts that they offer.

use lanelaw_spec::types::Count;

use super::Level;
use crate::layout::Shape;
use crate::register::{Bank, BankId, Class, ClassId, ClassKind};

pub(crate) const GENERAL: BankId = BankId::new(0);
pub(crate) const VECTOR: BankId = BankId::new(1);
pub(crate) const STATUS: BankId = BankId::new(2);
/// Only from [`Level::Avx512`].
pub(crate) const MASK: BankId = BankId::new(3);

pub(crate) const GPR: ClassId = ClassId::new(0);
pub(crate) const FLAGS: ClassId = ClassId::new(1);
pub(crate) const ADDRESS: ClassId = ClassId::new(2);
pub(crate) const XMM: ClassId = ClassId::new(3);
/// Only from [`Level::Avx2`].
pub(crate) const YMM: ClassId = ClassId::new(4);
/// This and the rest only from [`Level::Avx512`].
pub(crate) const ZMM: ClassId = ClassId::new(5);
pub(crate) const K: ClassId = ClassId::new(6);
/// The first sixteen registers, which are all that an instruction with no EVEX form can name.
pub(crate) const VEX_XMM: ClassId = ClassId::new(7);
pub(crate) const VEX_YMM: ClassId = ClassId::new(8);
pub(crate) const VEX_ZMM: ClassId = ClassId::new(9);

/// In encoding order.
const GENERAL_NAMES: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];

/// From bit 0: carry, parity, zero, sign, overflow.
const FLAG_BITS: u32 = 5;

pub(super) fn banks(level: Level) -> Vec<Bank> {
    let bank = |name, units, bits| Bank { name, units, unit_bits: Count::fixed(bits) };
    let (count, bits) = vector_file(level);
    let mut banks = vec![bank("general", 16, 64), bank("vector", count, bits), bank("status", 1, FLAG_BITS)];
    banks.extend((level >= Level::Avx512).then(|| bank("mask", 8, 64)));
    banks
}

/// How many vector registers there are, and how wide.
fn vector_file(level: Level) -> (u8, u32) {
    match level {
        Level::Sse2 | Level::Sse4 => (16, 128),
        Level::Avx2 => (16, 256),
        Level::Avx512 => (32, 512),
    }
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
    let numbered = |name: &str, count: u8| (0..count).map(|n| format!("{name}{n}")).collect();
    let (count, _) = vector_file(level);
    let vector = |name, bits| class(name, ClassKind::Data, VECTOR, bits, (0..count).collect(), numbered(name, count));
    // Those that a callee need not preserve come first.
    let general = vec![0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 12, 13, 14, 15, 5];
    let mut classes = vec![
        class("gpr", ClassKind::Data, GENERAL, 64, general, GENERAL_NAMES.map(String::from).into()),
        class("flags", ClassKind::State, STATUS, FLAG_BITS, vec![0], vec!["flags".into()]),
        class("address", ClassKind::Address, GENERAL, 64, Vec::new(), Vec::new()),
        vector("xmm", 128),
    ];
    classes.extend((level >= Level::Avx2).then(|| vector("ymm", 256)));
    if level >= Level::Avx512 {
        let vex = |name, all| Class { name, allocatable: (0..16).collect(), ..all };
        classes.extend([
            vector("zmm", 512),
            // As a write mask, the number of `k0` means that there is none.
            class("k", ClassKind::Data, MASK, 64, (1..8).collect(), numbered("k", 8)),
            vex("vex-xmm", vector("xmm", 128)),
            vex("vex-ymm", vector("ymm", 256)),
            vex("vex-zmm", vector("zmm", 512)),
        ]);
    }
    classes
}

pub(super) fn shapes(level: Level) -> Vec<Shape> {
    let shape = |name, class, lanes: Option<u32>, lane_bits: &[u32]| Shape {
        name,
        class,
        lanes: lanes.map(Count::fixed),
        lane_bits: lane_bits.into(),
        order: crate::layout::Order::InOrder,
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
    if level >= Level::Avx512 {
        shapes.push(shape("zmm", ZMM, None, &[8, 16, 32, 64]));
        // A mask has as many lanes a register as the vectors that it comes from or selects.
        let masks = [("k2", 2), ("k4", 4), ("k8", 8), ("k16", 16), ("k32", 32), ("k64", 64)];
        shapes.extend(masks.map(|(name, lanes)| shape(name, K, Some(lanes), &[1])));
        // The integer that a mask is cast to, which `kortest` tests where it is.
        shapes.push(shape("k", K, Some(1), &[64]));
    }
    shapes
}
