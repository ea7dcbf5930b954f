//! Forms of a formula in which costly operations are unknown functions.
//!
//! A rule seldom depends on how a product or a rounding works, only on both sides doing the same one. Each such step
//! becomes a new variable, with the assumption that equal operands give equal results. The true operation is one of
//! the functions that this allows, so an unsatisfiable query proves the formula.

use std::sync::Arc;

use lanelaw_spec::term::{BinaryOp, FloatOp, Formula, Node, Term};

use super::{Form, Lemma, bitvector, lemma, sample};

/// How much is left unknown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    /// Every comparison, so that only logic is left.
    Comparisons,
    /// Arithmetic, conversions and roundings.
    Conversions,
    /// Products, quotients, float arithmetic, and conversions to and from integers.
    Arithmetic,
}

/// The forms that differ from the exact one and from each other, the coarsest first.
pub(super) fn forms(formula: &Formula) -> impl Iterator<Item = Form> {
    let mut previous = formula.clone();
    [Depth::Comparisons, Depth::Conversions, Depth::Arithmetic].into_iter().filter_map(move |depth| {
        let (coarse, lemmas) = abstracted(formula, depth)?;
        let repeated = std::mem::replace(&mut previous, coarse.clone()) == coarse;
        let hopeful = !repeated && sample::counterexample(&coarse, 0).is_none();
        hopeful.then(|| Form { query: Arc::new(bitvector::query(&coarse)), lemmas })
    })
}

impl Depth {
    fn hides(self, width: u32, node: Node) -> bool {
        use BinaryOp::*;
        match node {
            Node::Binary(Eq | Ult | Slt, ..) | Node::Float(FloatOp::Less(_) | FloatOp::Equal(_), _) => {
                self == Depth::Comparisons
            }
            Node::Extract(..) | Node::Float(..) if self == Depth::Comparisons => width == 1,
            _ if self == Depth::Comparisons => false,
            Node::Binary(Mul | UDiv | URem | SDiv | SRem, ..) => true,
            Node::Float(FloatOp::ToInt { .. } | FloatOp::FromInt { .. }, _) => true,
            Node::Float(op, _) => self == Depth::Conversions || lemma::is_arithmetic(op),
            _ => false,
        }
    }
}

struct Abstraction {
    depth: Depth,
    calls: Vec<(Node, Term)>,
    assumptions: Term,
    lemmas: Vec<Lemma>,
}

fn abstracted(formula: &Formula, depth: Depth) -> Option<(Formula, Vec<Lemma>)> {
    let mut state = Abstraction { depth, calls: Vec::new(), assumptions: Term::TRUE, lemmas: Vec::new() };
    let widened = if depth == Depth::Comparisons { Vec::new() } else { lemma::widened_in(formula) };
    let variables: Vec<Term> = formula.parameters().map(Term::variable).collect();
    let divides_unsigned =
        formula.steps().iter().any(|step| matches!(step.1, Node::Binary(BinaryOp::UDiv | BinaryOp::URem, ..)));
    let claim = formula.rewrite(&variables, |width, node| match node {
        Node::Float(op, operands) if widened.iter().any(|tied| tied.0 == op) => {
            state.lemmas.extend(widened.iter().filter(|tied| tied.0 == op).map(|tied| tied.1));
            lemma::widened(op, &operands[..op.arity()], |op, operands| state.step(Term::float(op, operands)))
        }
        // This is how SMT-LIB defines signed division.
        Node::Binary(BinaryOp::SDiv, a, b) if divides_unsigned => {
            let size = state.step(a.abs().udiv(b.abs()));
            (a.sign() ^ b.sign()).select(-size, size)
        }
        Node::Binary(BinaryOp::SRem, a, b) if divides_unsigned => {
            let size = state.step(a.abs().urem(b.abs()));
            a.sign().select(-size, size)
        }
        _ => state.step(Term::from_node(width, node)),
    });
    (!state.calls.is_empty()).then(|| (Formula::of(state.assumptions.implies(claim)).0, state.lemmas))
}

impl Abstraction {
    /// `term`, or what stands for it if its outermost step is hidden.
    fn step(&mut self, term: Term) -> Term {
        let node = term.node();
        if !self.depth.hides(term.width(), node) {
            return term;
        }
        if let Some(&(_, result)) =
            self.calls.iter().find(|(other, result)| *other == node && result.width() == term.width())
        {
            return result;
        }
        let mut result = Term::variable(term.width());
        if self.depth != Depth::Comparisons {
            if let Node::Float(op, operands) = node {
                result = self.with_nans(op, operands, result);
            }
            for &(other, earlier) in self.calls.iter().filter(|(_, earlier)| earlier.width() == term.width()) {
                self.assumptions = self.assumptions & agree(node, other).implies(result.equals(earlier));
            }
        }
        self.calls.push((node, result));
        result
    }

    /// An unknown result that is right about NaNs: there is only one, and it comes out if one goes in.
    fn with_nans(&mut self, op: FloatOp, operands: [Term; 3], result: Term) -> Term {
        let Some(to) = op.result_format() else { return result };
        let mut nan = result.is_nan(to);
        if let Some(from) = op.operand_format() {
            self.lemmas.push(Lemma::KeepsNan(op));
            nan = nan | Term::any(operands.map(|operand| operand.is_nan(from)));
        }
        nan.select(result.like(to.quiet_nan()), result)
    }
}

/// Whether two steps are one operation on the same operands. No float primitive can tell two NaNs apart.
fn agree(one: Node, other: Node) -> Term {
    let (commutes, format, xs, ys) = match (one, other) {
        (Node::Binary(op, a, b), Node::Binary(same, c, d)) if op == same => {
            (op == BinaryOp::Mul, None, [a, b, a], [c, d, c])
        }
        (Node::Float(op, xs), Node::Float(same, ys)) if op == same && xs[0].width() == ys[0].width() => {
            (op.commutes(), op.operand_format(), xs, ys)
        }
        _ => return Term::FALSE,
    };
    let same =
        |x: Term, y: Term| x.equals(y) | format.map_or(Term::FALSE, |format| x.is_nan(format) & y.is_nan(format));
    let crossed = Term::from(commutes) & same(xs[0], ys[1]) & same(xs[1], ys[0]);
    let third = if matches!(one, Node::Float(op, _) if op.arity() == 3) { same(xs[2], ys[2]) } else { Term::TRUE };
    (same(xs[0], ys[0]) & same(xs[1], ys[1]) | crossed) & third
}
