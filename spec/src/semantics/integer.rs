//! Operations on integers and pointers, given operands that are not poison.

use super::{Flag, Flags, IntPredicate, Lane, Op, TypedOp};
use crate::term::Term;

pub(super) fn apply(op: TypedOp, flags: Flags, operands: &[Term]) -> Lane {
    let [a, b, c] = [0, 1, 2].map(|i| *operands.get(i).unwrap_or(&operands[0]));
    let result = value(op, a, b, c);
    let too_far = match op.op {
        Op::Shl | Op::LShr | Op::AShr => b.like((b.width() - 1).into()).ult(b),
        _ => Term::FALSE,
    };
    let given = Flag::ALL.iter().filter(|&&flag| flags.has(flag));
    Lane::exactly(result).poisoned_if(too_far | Term::any(given.map(|&flag| breaks(op.op, flag, a, b, result))))
}

fn value(op: TypedOp, a: Term, b: Term, c: Term) -> Term {
    let (width, to) = (a.width(), op.to.bits());
    let limit_towards = |sign: Term| sign.select(Term::sign_bit(width), !Term::sign_bit(width));
    let funnel = || (c.urem(c.like(width.into())), c.like(width.into()));
    match op.op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::UMulH => (a.zext(2 * width) * b.zext(2 * width)).high(width),
        Op::SMulH => (a.sext(2 * width) * b.sext(2 * width)).high(width),
        Op::UDiv => a.udiv(b),
        Op::SDiv => a.sdiv(b),
        Op::URem => a.urem(b),
        Op::SRem => a.srem(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << b,
        Op::LShr => a >> b,
        Op::AShr => a.ashr(b),
        Op::SMin => a.smin(b),
        Op::SMax => a.smax(b),
        Op::UMin => a.umin(b),
        Op::UMax => a.umax(b),
        Op::Abs => a.abs(),
        Op::SAddSat => add_overflows(a, b).select(limit_towards(a.sign()), a + b),
        Op::SSubSat => sub_overflows(a, b).select(limit_towards(a.sign()), a - b),
        Op::UAddSat => (a + b).ult(a).select(a.like(u128::MAX), a + b),
        Op::USubSat => a.ult(b).select(a.like(0), a - b),
        Op::FShl => {
            let (distance, width) = funnel();
            a << distance | b >> (width - distance)
        }
        Op::FShr => {
            let (distance, width) = funnel();
            a << (width - distance) | b >> distance
        }
        Op::Ctpop => a.count_ones(),
        Op::Ctlz => a.leading_zeros(),
        Op::Cttz => a.trailing_zeros(),
        Op::BSwap => a.reverse(8),
        Op::BitReverse => a.reverse(1),
        Op::ICmp(predicate) => predicate.holds(a, b),
        Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr => a.resize(to),
        Op::SExt => a.sext(to),
        other => unreachable!("{other} is not an integer operation"),
    }
}

/// Whether the promise that `flag` makes is broken.
fn breaks(op: Op, flag: Flag, a: Term, b: Term, result: Term) -> Term {
    let differ = |x: Term, y: Term| !x.equals(y);
    match (op, flag) {
        (Op::Add, Flag::Nsw) => add_overflows(a, b),
        (Op::Add, Flag::Nuw) => result.ult(a),
        (Op::Sub, Flag::Nsw) => sub_overflows(a, b),
        (Op::Sub, Flag::Nuw) => a.ult(b),
        (Op::Mul, Flag::Nsw) => !b.is(0) & differ(result.sdiv(b), a) | b.is(u128::MAX) & is_least(a),
        (Op::Mul, Flag::Nuw) => !b.is(0) & differ(result.udiv(b), a),
        (Op::Shl, Flag::Nsw) => differ(result.ashr(b), a),
        (Op::Shl, Flag::Nuw) => differ(result >> b, a),
        (Op::LShr | Op::AShr, Flag::Exact) => differ(result << b, a),
        (Op::UDiv | Op::SDiv, Flag::Exact) => differ(result * b, a),
        (Op::Or, Flag::Disjoint) => !(a & b).is(0),
        (Op::Trunc, Flag::Nsw) => differ(result.sext(a.width()), a),
        (Op::Trunc, Flag::Nuw) => differ(result.zext(a.width()), a),
        (Op::ZExt, Flag::Nneg) => a.sign(),
        (Op::ICmp(_), Flag::SameSign) => a.sign() ^ b.sign(),
        (Op::Ctlz | Op::Cttz, Flag::ZeroPoison) => a.is(0),
        (Op::Abs, Flag::MinPoison) => is_least(a),
        _ => Term::FALSE,
    }
}

fn is_least(a: Term) -> Term {
    a.equals(Term::sign_bit(a.width()))
}

fn add_overflows(a: Term, b: Term) -> Term {
    (!(a ^ b) & (a ^ (a + b))).sign()
}

fn sub_overflows(a: Term, b: Term) -> Term {
    ((a ^ b) & (a ^ (a - b))).sign()
}

impl IntPredicate {
    pub fn holds(self, a: Term, b: Term) -> Term {
        match self {
            IntPredicate::Eq => a.equals(b),
            IntPredicate::Ne => !a.equals(b),
            IntPredicate::Ugt => b.ult(a),
            IntPredicate::Uge => b.ule(a),
            IntPredicate::Ult => a.ult(b),
            IntPredicate::Ule => a.ule(b),
            IntPredicate::Sgt => b.slt(a),
            IntPredicate::Sge => b.sle(a),
            IntPredicate::Slt => a.slt(b),
            IntPredicate::Sle => a.sle(b),
        }
    }
}
