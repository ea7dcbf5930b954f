//! The registers of RV64GCV, and the layouts that they offer.

use lanelaw_spec::types::Count;

use crate::layout::{Order, Shape};
use crate::register::{Bank, BankId, Class, ClassId, ClassKind, Register};

pub(crate) const GENERAL: BankId = BankId::new(0);
pub(crate) const FLOAT: BankId = BankId::new(1);
pub(crate) const VECTOR: BankId = BankId::new(2);
pub(crate) const CONFIGURATION: BankId = BankId::new(3);

pub(crate) const X: ClassId = ClassId::new(0);
pub(crate) const F: ClassId = ClassId::new(1);
/// `vl` in the low 32 bits, and the low byte of `vtype` above it.
pub(crate) const VCONFIG: ClassId = ClassId::new(2);
pub(crate) const ADDRESS: ClassId = ClassId::new(3);
/// The classes `m1`, `m2`, `m4` and `m8`, each with the number of registers in a group.
pub(crate) const GROUPS: [(ClassId, u32); 4] =
    [(ClassId::new(4), 1), (ClassId::new(5), 2), (ClassId::new(6), 4), (ClassId::new(7), 8)];
/// A `float` in an `f` register. Whatever writes one puts ones above it, without which it would be read as a NaN.
pub(crate) const S: ClassId = ClassId::new(8);
/// The groups without `v0`, for the other operands of an instruction that has its mask there.
pub(crate) const CLEAR_OF_MASK: [ClassId; 4] = [ClassId::new(9), ClassId::new(10), ClassId::new(11), ClassId::new(12)];

pub(crate) const V0: Register = Register { bank: VECTOR, unit: 0 };

/// `t6`, which is never allocated.
pub(crate) const SCRATCH: Register = Register { bank: GENERAL, unit: 31 };

pub(crate) const BITS_PER_VSCALE: u32 = 64;

pub(crate) const VCONFIG_BITS: u32 = 40;

const GENERAL_NAMES: &str =
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
const FLOAT_NAMES: &str = "ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 \
    fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11";

pub(super) fn banks() -> Vec<Bank> {
    vec![
        Bank { name: "x", units: 32, unit_bits: Count::fixed(64) },
        Bank { name: "f", units: 32, unit_bits: Count::fixed(64) },
        Bank { name: "v", units: 32, unit_bits: Count::scalable(BITS_PER_VSCALE) },
        Bank { name: "vconfig", units: 1, unit_bits: Count::fixed(VCONFIG_BITS) },
    ]
}

pub(super) fn classes() -> Vec<Class> {
    let class = |name, kind, bank, bits, allocatable, names: &str| Class {
        name,
        kind,
        bank,
        bits: Count::fixed(bits),
        span: 1,
        allocatable,
        names: names.split_whitespace().map(String::from).collect(),
    };
    // In every bank, those that a callee need not preserve come first.
    let saved = || (18..28).chain([9, 8]);
    let general = (10..18).chain(5..8).chain(28..SCRATCH.unit).chain(saved()).collect();
    let float: Vec<u8> = (10..18).chain(0..8).chain(28..32).chain(saved()).collect();
    let mut classes = vec![
        class("x", ClassKind::Data, GENERAL, 64, general, GENERAL_NAMES),
        class("f", ClassKind::Data, FLOAT, 64, float.clone(), FLOAT_NAMES),
        class("vconfig", ClassKind::State, CONFIGURATION, VCONFIG_BITS, vec![0], "vconfig"),
        class("address", ClassKind::Address, GENERAL, 64, Vec::new(), ""),
    ];
    let groups = |names: [&'static str; 4], lowest: u8| {
        names.into_iter().zip(GROUPS).map(move |(name, (_, span))| Class {
            name,
            kind: ClassKind::Data,
            bank: VECTOR,
            bits: Count::scalable(BITS_PER_VSCALE * span),
            span: span as u8,
            allocatable: (8..32).chain(1..8).chain(lowest..1).filter(|unit| unit % span as u8 == 0).collect(),
            names: (0..32).map(|unit| format!("v{unit}")).collect(),
        })
    };
    classes.extend(groups(["m1", "m2", "m4", "m8"], 0));
    classes.push(class("s", ClassKind::Data, FLOAT, 32, float, FLOAT_NAMES));
    classes.extend(groups(["m1-unmasked", "m2-unmasked", "m4-unmasked", "m8-unmasked"], 1));
    classes
}

/// `nx4` holds `vscale` times 4 lanes. `fx4` takes the same registers, and holds the lanes that they have at the least
/// `vscale`. The width of a lane gives LMUL, and a mask has a bit a lane in one register.
pub(super) fn shapes(least_vscale: u32) -> Vec<Shape> {
    let shape = |name, class, lanes, bits| Shape {
        name,
        class,
        lanes: Some(lanes),
        lane_bits: vec![bits],
        order: Order::InOrder,
    };
    let scalars = [("x", X, 64), ("address", ADDRESS, 64), ("f", F, 64), ("f", S, 32)];
    let mut shapes = Vec::from(scalars.map(|(name, class, bits)| shape(name, class, Count::ONE, bits)));
    let scalable = ["nx1", "nx2", "nx4", "nx8", "nx16", "nx32", "nx64"].map(|name| (name, Count::scalable(1)));
    let fixed = ["fx1", "fx2", "fx4", "fx8", "fx16", "fx32", "fx64"].map(|name| (name, Count::fixed(least_vscale)));
    for (level, (name, unit)) in [scalable, fixed].into_iter().flat_map(|names| (0u32..).zip(names)) {
        for bits in [1, 8, 16, 32, 64] {
            let registers = (bits << level).max(BITS_PER_VSCALE) / BITS_PER_VSCALE;
            let group = GROUPS.into_iter().find(|&(_, span)| span == registers);
            shapes.extend(group.map(|(class, _)| shape(name, class, Count { min: unit.min << level, ..unit }, bits)));
        }
    }
    shapes
}
