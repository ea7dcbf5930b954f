//! Steps that the compiler leaves out or takes in another order, and the prover proves. What stands for a step that does
//! nothing may be less poison.

use lanelaw_spec::semantics::Op::{self, *};
use lanelaw_spec::semantics::{IntPredicate, TypedOp};

const ONES: u64 = u64::MAX;

/// Each entry is an operation, one of its operands, a number whose low bits are there, and the operand that may then
/// stand for the result. The constant halves of wide integers leave many such steps.
pub const SHORTCUTS: &[(Op, usize, u64, usize)] = &[
    (Add, 0, 0, 1),
    (Add, 1, 0, 0),
    (Sub, 1, 0, 0),
    (USubSat, 1, 0, 0),
    (Or, 0, 0, 1),
    (Or, 1, 0, 0),
    (Xor, 0, 0, 1),
    (Xor, 1, 0, 0),
    (And, 0, 0, 0),
    (And, 1, 0, 1),
    (And, 0, ONES, 1),
    (And, 1, ONES, 0),
    (Mul, 0, 0, 0),
    (Mul, 1, 0, 1),
    (Mul, 0, 1, 1),
    (Mul, 1, 1, 0),
    (Shl, 1, 0, 0),
    (LShr, 1, 0, 0),
    (AShr, 1, 0, 0),
    (FShl, 2, 0, 0),
    (FShr, 2, 0, 1),
    (Select, 0, 0, 2),
    (Select, 0, 1, 1),
];

/// Comparisons of a reduction with a constant that can be made of each lane first. Each entry is the reduction, the
/// comparison, the constant's low bits unless any will do, and what combines the lanes' answers.
pub const LANE_TESTS: &[(Op, IntPredicate, Option<u64>, Op)] = {
    use IntPredicate::*;
    &[
        (Or, Eq, Some(0), And),
        (Or, Ne, Some(0), Or),
        (Or, Slt, Some(0), Or),
        (Or, Sgt, Some(ONES), And),
        (And, Eq, Some(ONES), And),
        (And, Ne, Some(ONES), Or),
        (And, Slt, Some(0), And),
        (And, Sgt, Some(ONES), Or),
        (UMax, Eq, Some(0), And),
        (UMax, Ne, Some(0), Or),
        (UMax, Ult, None, And),
        (UMax, Ugt, None, Or),
        (UMin, Eq, Some(0), Or),
        (UMin, Ne, Some(0), And),
        (UMin, Eq, Some(ONES), And),
        (UMin, Ne, Some(ONES), Or),
        (UMin, Ult, None, Or),
        (UMin, Ugt, None, And),
        (SMax, Slt, None, And),
        (SMax, Sgt, None, Or),
        (SMin, Slt, None, Or),
        (SMin, Sgt, None, And),
    ]
};

/// Whether the operand of `inner` may stand for what `outer` makes of its result.
#[inline]
pub fn undoes(outer: TypedOp, inner: TypedOp) -> bool {
    matches!((outer.op, inner.op), (Trunc, ZExt | SExt) | (FNeg, FNeg) | (BSwap, BSwap))
        && (outer.from, outer.to) == (inner.to, inner.from)
}
