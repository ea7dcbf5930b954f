//! Operations that read or make floats, given operands that are not poison.
//!
//! Arithmetic that gives a NaN may give any NaN. `fneg`, `fabs` and `copysign` keep every bit but the sign.

use super::{Flag, Flags, FloatPredicate, Lane, Op, TypedOp};
use crate::term::{FloatOp, Term};
use crate::types::{Element, Format};

pub(super) fn apply(op: TypedOp, flags: Flags, operands: &[Term], choice: Term) -> Lane {
    let result = match (op.from.format(), op.to.format()) {
        (Some(from), Some(to)) => to_float(op.op, from, to, operands, choice),
        (Some(from), None) => to_int(op, from, operands),
        (None, Some(to)) => {
            let from_int = operands[0].to_float(op.op == Op::SIToFP, to);
            Lane::exactly(from_int).poisoned_if(Term::from(flags.has(Flag::Nneg)) & operands[0].sign())
        }
        (None, None) => unreachable!("{} has no float", op.op),
    };
    let by_operands = Term::any(operands.iter().map(|&operand| breaks(flags, op.from, operand)));
    result.poisoned_if(by_operands | breaks(flags, op.to, result.bits))
}

/// Whether `bits` is a NaN under `nnan` or an infinity under `ninf`.
pub(super) fn breaks(flags: Flags, element: Element, bits: Term) -> Term {
    let Some(format) = element.format() else { return Term::FALSE };
    let given = |flag| Term::from(flags.has(flag));
    given(Flag::Nnan) & bits.is_nan(format) | given(Flag::Ninf) & bits.is_infinite(format)
}

fn to_float(op: Op, from: Format, to: Format, operands: &[Term], choice: Term) -> Lane {
    let [a, b, c] = [0, 1, 2].map(|i| *operands.get(i).unwrap_or(&operands[0]));
    let bits = match op {
        Op::FNeg => return Lane::exactly(a.fneg()),
        Op::FAbs => return Lane::exactly(a.fabs()),
        Op::CopySign => return Lane::exactly(a.fabs() | b & Term::sign_bit(to.bits())),
        Op::FAdd => Term::float(FloatOp::Add(to), &[a, b]),
        Op::FSub => Term::float(FloatOp::Add(to), &[a, b.fneg()]),
        Op::FMul => Term::float(FloatOp::Mul(to), &[a, b]),
        Op::FDiv => Term::float(FloatOp::Div(to), &[a, b]),
        Op::Sqrt => Term::float(FloatOp::Sqrt(to), &[a]),
        Op::Fma => Term::float(FloatOp::Fma(to), &[a, b, c]),
        Op::FMulAdd => {
            let apart = Term::float(FloatOp::Add(to), &[Term::float(FloatOp::Mul(to), &[a, b]), c]);
            choice.select(Term::float(FloatOp::Fma(to), &[a, b, c]), apart)
        }
        Op::Round(rounding) => Term::float(FloatOp::Round(to, rounding), &[a]),
        Op::FPTrunc | Op::FPExt => Term::float(FloatOp::Convert { from, to }, &[a]),
        Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum => extreme(op, to, a, b, choice),
        other => unreachable!("{other} does not map floats to floats"),
    };
    Lane { bits, poison: Term::FALSE, any_nan: bits.is_nan(to) }
}

/// `minnum` and `maxnum` pass over a NaN and may give either zero. Their twins keep a NaN and order the zeros.
fn extreme(op: Op, format: Format, a: Term, b: Term, choice: Term) -> Term {
    let (least, nan) = (matches!(op, Op::MinNum | Op::Minimum), a.like(format.quiet_nan()));
    let (a_wins, b_wins) =
        if least { (a.less(format, b), b.less(format, a)) } else { (b.less(format, a), a.less(format, b)) };
    let pick = |tie: Term| a_wins.select(a, b_wins.select(b, tie));
    if matches!(op, Op::MinNum | Op::MaxNum) {
        a.is_nan(format).select(b.is_nan(format).select(nan, b), b.is_nan(format).select(a, pick(choice.select(a, b))))
    } else {
        (a.is_nan(format) | b.is_nan(format)).select(nan, pick(if least { a | b } else { a & b }))
    }
}

fn to_int(op: TypedOp, from: Format, operands: &[Term]) -> Lane {
    if let Op::FCmp(predicate) = op.op {
        return Lane::exactly(predicate.holds(from, operands[0], operands[1]));
    }
    let (signed, width) = (matches!(op.op, Op::FPToSI | Op::FPToSISat), op.to.bits());
    let (clamped, fits) = operands[0].to_int(from, signed, width);
    Lane::exactly(clamped).poisoned_if(Term::from(matches!(op.op, Op::FPToSI | Op::FPToUI)) & !fits)
}

impl FloatPredicate {
    pub fn holds(self, format: Format, a: Term, b: Term) -> Term {
        let unordered = a.is_nan(format) | b.is_nan(format);
        let outcomes = [a.float_equals(format, b), b.less(format, a), a.less(format, b), unordered];
        Term::any(
            outcomes.into_iter().enumerate().filter(|(bit, _)| self as u8 >> bit & 1 == 1).map(|(_, holds)| holds),
        )
    }
}
