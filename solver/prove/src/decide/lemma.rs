//! The facts that a form of a query may take for granted. Each is settled on its own before a proof leans on it.

use std::fmt;

use lanelaw_spec::semantics::FloatPredicate;
use lanelaw_spec::term::{FloatOp, Formula, Node, Rounding, Term, WHOLE_BITS};
use lanelaw_spec::types::Format;

use super::query::{Logic, Script};
use super::{Query, bitvector, integer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lemma {
    /// The linear bounds on a quotient and a remainder.
    Division,
    /// The operation gives a NaN if an operand is one.
    KeepsNan(FloatOp),
    /// Doing this operation on halves or bfloats in float, and rounding again, changes nothing.
    ThroughFloat(FloatOp),
    /// `fma` is the exact product plus the addend, rounded to odd in a wider format and then to its own.
    ///
    /// It is assumed, on the theorems of S. Boldo and G. Melquiond, "Emulation of FMA and correctly rounded sums: proved
    /// algorithms using rounding to odd", IEEE Transactions on Computers 57(4), 2008, and on Knuth's exact sum.
    OddSum(Format),
    /// A product with a reciprocal that is only a little too great has the quotient as its whole part.
    Reciprocal,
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

/// A format that holds every product of two numbers of this one.
fn holding_products(format: Format) -> Option<Format> {
    match format {
        Format::Half => Some(Format::Float),
        Format::BFloat | Format::Float => Some(Format::Double),
        Format::Double => None,
    }
}

/// The operations that a formula does both narrowly and in a wider format, each with the lemma that ties the two.
pub(super) fn widened_in(formula: &Formula) -> Vec<(FloatOp, Lemma)> {
    let float = |(_, node): &(u32, Node<usize>)| if let Node::Float(op, _) = node { Some(*op) } else { None };
    let ops: Vec<FloatOp> = formula.steps().iter().filter_map(float).collect();
    let tied = |&op: &FloatOp| {
        let (wide, lemma) = match op {
            FloatOp::Fma(format) => (FloatOp::Mul(holding_products(format)?), Lemma::OddSum(format)),
            _ => (in_float(op)?, Lemma::ThroughFloat(op)),
        };
        ops.contains(&wide).then_some((op, lemma))
    };
    ops.iter().filter_map(tied).collect()
}

/// What [`Lemma::ThroughFloat`] or [`Lemma::OddSum`] says that `op` equals, with each step made by `step`.
pub(crate) fn widened(op: FloatOp, operands: &[Term], mut step: impl FnMut(FloatOp, &[Term]) -> Term) -> Term {
    let narrow = op.operand_format().expect("the operation takes floats");
    let wide = holding_products(narrow).filter(|_| op.arity() == 3).unwrap_or(Format::Float);
    let extended: Vec<Term> =
        operands.iter().map(|&a| step(FloatOp::Convert { from: narrow, to: wide }, &[a])).collect();
    let result = if let [a, b, addend] = extended[..] {
        let product = step(FloatOp::Mul(wide), &[a, b]);
        let mut add = |a: Term, b: Term| step(FloatOp::Add(wide), &[a, b]);
        let sum = add(product, addend);
        let taken = add(sum, product.fneg());
        let kept = add(sum, taken.fneg());
        let lost = [add(product, kept.fneg()), add(addend, taken.fneg())];
        let error = add(lost[0], lost[1]);
        let is_inexact = FloatPredicate::One.holds(wide, error, error.like(0));
        is_inexact.select((sum - (sum ^ error).sign().zext(wide.bits())) | 1, sum)
    } else {
        step(in_float(op).expect("the operation may be done in float"), &extended)
    };
    op.result_format().map_or(result, |to| step(FloatOp::Convert { from: wide, to }, &[result]))
}

/// With `x = q d + r`, and a numerator `m` for which `m d` exceeds the denominator `p` by `e`. The second claim is for
/// the magnitude of a negative dividend. What holds of real numbers holds of integers.
fn reciprocal_queries() -> Vec<Query> {
    let claims = [
        "(=> (and (<= 0 e) (< (* e x) p)) (and (<= (* q p) (* m x)) (< (* m x) (* (+ q 1) p))))",
        "(=> (and (< 0 e) (< 0 x) (<= (* e x) p)) (and (< (* q p) (* m x)) (<= (* m x) (* (+ q 1) p))))",
    ];
    let query = |claim| {
        let mut script = Script::default();
        ["x", "d", "q", "r", "m", "p", "e"].iter().for_each(|name| script.declare(name, "", "Real"));
        script.assert("(<= 0 x) (< 0 p) (<= 0 r) (<= (+ r 1) d) (= x (+ (* q d) r)) (= (* m d) (+ p e))");
        script.against(claim, Logic::Reals, Vec::new())
    };
    claims.map(query).into()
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
        let odd_sums = Format::ALL.into_iter().filter(|&format| holding_products(format).is_some()).map(Lemma::OddSum);
        [Lemma::Division, Lemma::Reciprocal]
            .into_iter()
            .chain(ops.map(Lemma::KeepsNan))
            .chain(through_float)
            .chain(odd_sums)
    }

    /// Whether z3 cannot finish the lemma, so that it is checked on every input instead.
    pub fn is_exhaustive(self) -> bool {
        matches!(self, Lemma::ThroughFloat(op) if op.arity() == 2)
    }

    pub fn is_assumed(self) -> bool {
        matches!(self, Lemma::OddSum(_))
    }

    /// Queries that are all unsatisfiable if the lemma is true. They lean on no other lemma.
    pub(super) fn queries(self) -> Vec<Query> {
        let op = match self {
            Lemma::Division => return vec![integer::division_lemma()],
            Lemma::Reciprocal => return reciprocal_queries(),
            Lemma::OddSum(format) => FloatOp::Fma(format),
            Lemma::KeepsNan(op) | Lemma::ThroughFloat(op) => op,
        };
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
            vec![Term::float(op, &operands).equals(widened(op, &operands, Term::float))]
        };
        claims.into_iter().map(|claim| bitvector::query(&Formula::of(claim).0)).collect()
    }
}

impl fmt::Display for Lemma {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (family, op) = match *self {
            Lemma::Division => return f.write_str("division-bounds"),
            Lemma::Reciprocal => return f.write_str("reciprocal-bounds"),
            Lemma::OddSum(format) => ("odd-sum", FloatOp::Fma(format)),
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
