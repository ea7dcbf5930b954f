//! The facts that a form of a query may take for granted. Each is settled on its own before a proof leans on it.

use std::fmt;

use lanelaw_spec::term::{FloatOp, Formula, Node, Rounding, Term, WHOLE_BITS};
use lanelaw_spec::types::Format;

use super::{Query, bitvector, integer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lemma {
    /// The linear bounds on a quotient and a remainder.
    Division,
    /// The operation gives a NaN if an operand is one.
    KeepsNan(FloatOp),
    /// Doing this operation on halves or bfloats in float, and rounding again, changes nothing.
    ThroughFloat(FloatOp),
}

pub(super) fn is_arithmetic(op: FloatOp) -> bool {
    matches!(op, FloatOp::Add(_) | FloatOp::Mul(_) | FloatOp::Div(_) | FloatOp::Sqrt(_) | FloatOp::Fma(_))
}

/// The operation in float, if it is one that may be done there.
fn in_float(op: FloatOp) -> Option<FloatOp> {
    use Format::{BFloat, Float, Half};
    match op {
        FloatOp::Add(Half | BFloat) => Some(FloatOp::Add(Float)),
        FloatOp::Mul(Half | BFloat) => Some(FloatOp::Mul(Float)),
        FloatOp::Div(Half | BFloat) => Some(FloatOp::Div(Float)),
        FloatOp::Sqrt(Half | BFloat) => Some(FloatOp::Sqrt(Float)),
        FloatOp::ToInt { from: Half | BFloat, signed, width } => Some(FloatOp::ToInt { from: Float, signed, width }),
        _ => None,
    }
}

/// The operations that a formula does both narrowly and in float.
pub(super) fn through_float_in(formula: &Formula) -> Vec<FloatOp> {
    let float = |(_, node): &(u32, Node<usize>)| if let Node::Float(op, _) = node { Some(*op) } else { None };
    let ops: Vec<FloatOp> = formula.steps().iter().filter_map(float).collect();
    ops.iter().copied().filter(|&op| in_float(op).is_some_and(|wide| ops.contains(&wide))).collect()
}

/// What [`Lemma::ThroughFloat`] says that `op` equals, with each step made by `step`.
pub(crate) fn through_float(op: FloatOp, operands: &[Term], mut step: impl FnMut(FloatOp, &[Term]) -> Term) -> Term {
    let (narrow, wide) = op.operand_format().zip(in_float(op)).expect("the operation may be done in float");
    let extended: Vec<Term> =
        operands.iter().map(|&a| step(FloatOp::Convert { from: narrow, to: Format::Float }, &[a])).collect();
    let result = step(wide, &extended);
    op.result_format().map_or(result, |to| step(FloatOp::Convert { from: Format::Float, to }, &[result]))
}

impl Lemma {
    pub fn all() -> impl Iterator<Item = Lemma> {
        use Rounding::*;
        let in_format = |format| {
            let arithmetic =
                [FloatOp::Add, FloatOp::Mul, FloatOp::Div, FloatOp::Sqrt, FloatOp::Fma].map(|op| op(format));
            let roundings = [NearestEven, NearestAway, Down, Up, TowardZero].map(|mode| FloatOp::Round(format, mode));
            arithmetic.into_iter().chain(roundings).chain(Format::ALL.map(|to| FloatOp::Convert { from: format, to }))
        };
        let ops = Format::ALL.into_iter().flat_map(in_format);
        let to_int = Format::ALL.map(|from| FloatOp::ToInt { from, signed: true, width: WHOLE_BITS });
        let through_float = ops.clone().chain(to_int).filter(|&op| in_float(op).is_some()).map(Lemma::ThroughFloat);
        [Lemma::Division].into_iter().chain(ops.map(Lemma::KeepsNan)).chain(through_float)
    }

    /// Whether z3 cannot finish the lemma, so that it is checked on every input instead.
    pub fn is_exhaustive(self) -> bool {
        matches!(self, Lemma::ThroughFloat(op) if op.arity() == 2)
    }

    /// Queries that are all unsatisfiable if the lemma is true. They lean on no other lemma.
    pub(super) fn queries(self) -> Vec<Query> {
        let (Lemma::KeepsNan(op) | Lemma::ThroughFloat(op)) = self else { return vec![integer::division_lemma()] };
        let from = op.operand_format().expect("the operation takes floats");
        let operands: Vec<Term> = (0..op.arity()).map(|_| Term::variable(from.bits())).collect();
        let claims = if let (Lemma::KeepsNan(_), Some(to)) = (self, op.result_format()) {
            // SMT-LIB has one NaN, so this one stands for all.
            let with_nan = |index: usize| {
                let mut operands = operands.clone();
                operands[index] = operands[index].like(from.quiet_nan());
                Term::float(op, &operands).is(to.quiet_nan())
            };
            (0..op.arity()).map(with_nan).collect()
        } else {
            vec![Term::float(op, &operands).equals(through_float(op, &operands, Term::float))]
        };
        claims.into_iter().map(|claim| bitvector::query(&Formula::of(claim).0)).collect()
    }
}

impl fmt::Display for Lemma {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (family, op) = match *self {
            Lemma::Division => return f.write_str("division-bounds"),
            Lemma::KeepsNan(op) => ("keeps-nan", op),
            Lemma::ThroughFloat(op) => ("through-float", op),
        };
        let name = match op {
            FloatOp::Add(_) => "fadd".into(),
            FloatOp::Mul(_) => "fmul".into(),
            FloatOp::Div(_) => "fdiv".into(),
            FloatOp::Sqrt(_) => "sqrt".into(),
            FloatOp::Fma(_) => "fma".into(),
            FloatOp::Round(_, rounding) => lanelaw_spec::semantics::Op::Round(rounding).to_string(),
            _ => format!("to-{}", op.result_format().map_or("integer", Format::name)),
        };
        write!(f, "{family}.{name}.{}", op.operand_format().map_or("integer", Format::name))
    }
}
