//! Constant folding and each encoding agree on every primitive, and the short cuts prove nothing that is false.

use lanelaw_spec::term::{BinaryOp, FloatOp, Formula, Rounding, Term, low_bits};
use lanelaw_spec::types::Format;
use rayon::prelude::*;
use z3::{SatResult, Tactic};

use super::query::Answer;
use super::{Decider, Evidence, Failure, Lemma, bitvector, forms_of, integer};

const BINARY: [BinaryOp; 16] = {
    use BinaryOp::*;
    [And, Or, Xor, Add, Sub, Mul, UDiv, URem, SDiv, SRem, Shl, LShr, AShr, Eq, Ult, Slt]
};

type Step = dyn Fn(&[Term]) -> Term;

fn integers(width: u32, random: &mut fastrand::Rng) -> Vec<Term> {
    let top = 1 << (width - 1);
    let edges =
        [0, 1, u128::MAX, top, top - 1, u128::from(width) - 1, width.into(), random.u128(..), random.u128(..) >> 70];
    edges.map(|value| Term::constant(width, value)).into()
}

fn floats(format: Format, random: &mut fastrand::Rng) -> Vec<Term> {
    let (hidden, infinity) = (1 << format.fraction_bits(), format.infinity());
    let real = |x: f64| {
        Term::float(FloatOp::Convert { from: Format::Double, to: format }, &[Term::constant(64, x.to_bits().into())])
    };
    let reals = [0.5, 1.0, 1.5, 2.5, 127.5, 128.0, 255.9, 256.0, 65520.0, 2f64.powi(31), 2f64.powi(63), 2f64.powi(64)]
        .map(real);
    let edges = [0, 1, hidden - 1, hidden, infinity - 1, infinity, infinity + 1, format.quiet_nan(), random.u128(..)];
    let sizes = edges.map(|bits| Term::constant(format.bits(), bits)).into_iter().chain(reals);
    sizes.flat_map(|size| [size, size.fneg()]).chain([real(1.0) + random.u128(..hidden)]).collect()
}

/// Whether `step` is `result` on `operands`, all pinned by assumption so that nothing folds before z3 sees it.
fn pinned(operands: &[Term], result: Term, step: &dyn Fn(&[Term]) -> Term) -> Term {
    let variables: Vec<Term> = operands.iter().map(|operand| Term::variable(operand.width())).collect();
    let pins = Term::all(variables.iter().zip(operands).map(|(variable, &operand)| variable.equals(operand)));
    pins.implies(step(&variables).equals(result))
}

/// Floats become circuits before any constant reaches them, as they do in a proof.
fn circuit_verdict(claim: Term) -> SatResult {
    let solver = Tactic::new("fpa2bv").and_then(&Tactic::new("qffp")).solver();
    solver.from_string(bitvector::query(&Formula::of(claim).0).text());
    solver.check()
}

#[test]
fn integer_primitives_fold_as_z3_computes_them() {
    [1, 7, 64, 128].into_par_iter().for_each(|width| {
        let mut random = fastrand::Rng::with_seed(1);
        let values = integers(width, &mut random);
        let mut steps: Vec<Box<Step>> = vec![
            Box::new(|x| !x[0]),
            Box::new(|x| x[0].sign().select(x[0], x[1])),
            Box::new(move |x| x[0].extract(width / 3, width.div_ceil(2))),
            Box::new(move |x| x[0].high(width.div_ceil(2)).concat(x[1].trunc(width.div_ceil(2)))),
            Box::new(move |x| x[0].trunc(width.min(100)).sext(128)),
        ];
        steps.extend(BINARY.map(|op| Box::new(move |x: &[Term]| x[0].binary(op, x[1])) as Box<Step>));
        for (index, step) in steps.iter().enumerate() {
            // Every value meets a quarter of the others, and each step starts at another.
            for pair in values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).skip(index % 4).step_by(4) {
                let right = step(&pair);
                assert_eq!(circuit_verdict(pinned(&pair, right, step)), SatResult::Unsat, "step {index} on {pair:?}");
                // Integers may leave a step unknown, and must never rule out its true result.
                let denial = Formula::of(pinned(&pair, Term::TRUE, &|x| !step(x).equals(right))).0;
                let solver = z3::Solver::new();
                solver.from_string(integer::encoded(&denial).query.text());
                assert_eq!(solver.check(), SatResult::Sat, "step {index} on {pair:?}, in integers");
            }
        }
    });
}

fn float_primitives(format: Format) -> Vec<FloatOp> {
    use FloatOp::*;
    use Rounding::*;
    let mut ops = Vec::from([Add, Mul, Div, Sqrt, Less, Equal].map(|op| op(format)));
    ops.extend([NearestEven, NearestAway, Down, Up, TowardZero].map(|mode| Round(format, mode)));
    ops.extend(Format::ALL.into_iter().filter(|&to| to != format).map(|to| Convert { from: format, to }));
    for signed in [false, true] {
        ops.push(FromInt { signed, to: format });
        ops.extend([1, 32, 66].map(|width| ToInt { from: format, signed, width }));
    }
    ops
}

#[test]
fn float_primitives_fold_as_z3_computes_them() {
    Format::ALL.into_par_iter().flat_map(float_primitives).for_each(|op| {
        let mut random = fastrand::Rng::with_seed(2);
        let values = match op.operand_format() {
            Some(format) => floats(format, &mut random),
            None => [1, 2, 12, 25, 32, 64].into_iter().flat_map(|width| integers(width, &mut random)).collect(),
        };
        for &first in &values {
            let others = std::iter::repeat_with(|| values[random.usize(..values.len())]);
            let operands: Vec<Term> = [first].into_iter().chain(others).take(op.arity()).collect();
            let claim = pinned(&operands, Term::float(op, &operands), &|x| Term::float(op, x));
            assert_eq!(circuit_verdict(claim), SatResult::Unsat, "{op:?} on {operands:?}");
        }
    });
}

#[test]
fn no_false_result_of_an_fma_is_proved() {
    let operands = [0x42f8_0000, 0x3fff_fffe, 0x42f7_fffe].map(|bits| Term::constant(32, bits));
    let fma = |x: &[Term]| Term::float(FloatOp::Fma(Format::Float), x);
    assert_eq!(fma(&operands).value(), Some(0x43b9_ffff));
    assert_eq!(circuit_verdict(pinned(&operands, Term::constant(32, 0x43b9_fffe), &fma)), SatResult::Sat);
}

/// A term of `width` bits over `leaves`.
fn random_term(random: &mut fastrand::Rng, leaves: &[Term], depth: u32, width: u32) -> Term {
    let (kind, other, op) = (random.u8(..10), random.u32(1..=12), BINARY[random.usize(..BINARY.len())]);
    if depth == 0 {
        let leaf = leaves[random.usize(..leaves.len())];
        return if kind < 2 { Term::constant(width, random.u128(..)) } else { leaf.resize(width) };
    }
    let mut next = |width| random_term(random, leaves, depth - 1, width);
    match kind {
        0 => !next(width),
        1 => next(1).select(next(width), next(width)),
        2 => next(width + other).extract(other.div_ceil(2), width),
        3 if other < width => next(other).concat(next(width - other)),
        4 if other < width => next(other).sext(width),
        _ => next(width).binary(op, next(width)).resize(width),
    }
}

/// Each claim is false on exactly the input that it was built around, which sampling is unlikely to try.
#[test]
fn no_form_proves_a_false_claim() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let leaves = [8, 12].map(Term::variable);
        let (formula, variables) = Formula::of(random_term(&mut random, &leaves, 3, 12));
        let inputs: Vec<Term> =
            variables.iter().map(|v| v.like(random.u128(..) & low_bits(random.u32(..13)))).collect();
        let claim = Formula::of(pinned(&inputs, Term::TRUE, &|x| !formula.apply(x).equals(formula.apply(&inputs)))).0;
        for form in forms_of(&claim) {
            assert!(!matches!(form.query.solve(1_000_000).0, Answer::Unsatisfiable), "{}", form.query.text());
        }
    }
}

#[test]
fn a_fault_that_sampling_misses_is_found() {
    let [a, b] = [64, 64].map(Term::variable);
    let (formula, variables) = Formula::of(
        !((a + b).is(0x1234_5678_9abc_def1) & (a ^ b.reverse(8)).is(0x0f0f_0f0f_0f0f_0f0f)
            | (a - b).is(77) & (a + b).is(1001)),
    );
    let Err(Failure::Falsified(values)) = Decider::new(None).decide_at(&formula, &variables, &mut Evidence::default())
    else {
        panic!("the claim is false");
    };
    assert_eq!(formula.apply(&[a.like(values[0]), b.like(values[1])]), Term::FALSE);
}

#[test]
fn every_lemma_has_its_own_name() {
    let names: std::collections::BTreeSet<String> = Lemma::all().map(|lemma| lemma.to_string()).collect();
    assert_eq!(names.len(), Lemma::all().count());
}

#[test]
fn a_claim_that_fails_only_when_every_lane_is_off_needs_no_solver() {
    let (formula, lanes) = Formula::of(Term::any((0..64).map(|_| Term::variable(1))));
    let answer = Decider::within(None, &[], 0).hopeful(&formula, &lanes, &mut Evidence::default());
    assert!(matches!(answer, Err(Failure::Falsified(_))), "{answer:?}");
}
