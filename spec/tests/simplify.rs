//! Simplifying keeps the value: a program run on variables, and then given inputs, agrees with one run on the inputs.

use lanelaw_spec::term::{BinaryOp, FloatOp, Formula, MAX_WIDTH, Term, low_bits, scope};
use lanelaw_spec::types::Format;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const BINARY: [BinaryOp; 16] = {
    use BinaryOp::*;
    [And, Or, Xor, Add, Sub, Mul, UDiv, URem, SDiv, SRem, Shl, LShr, AShr, Eq, Ult, Slt]
};

/// One step of a program. Its operands count back from the newest term, so that steps build on each other.
#[derive(Clone, Debug)]
struct Step {
    kind: usize,
    operands: [usize; 3],
    sizes: [u32; 2],
    number: u128,
}

/// Zeros, ones, single bits and bit fields, which the simplifier looks for, and anything else.
fn number() -> impl Strategy<Value = u128> {
    prop_oneof![
        0..3u128,
        Just(u128::MAX),
        (0..16u32, 0..16u32).prop_map(|(ones, low)| low_bits(ones) << low),
        any::<u128>()
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let fields =
        (0..2 * BINARY.len() + 16, prop::array::uniform3(0..5usize), prop::array::uniform2(0..24u32), number());
    fields.prop_map(|(kind, operands, sizes, number)| Step { kind, operands, sizes, number })
}

impl Step {
    fn run(&self, terms: &[Term]) -> Term {
        let [a, b, c] = self.operands.map(|back| terms[terms.len() - 1 - back % terms.len()]);
        let (width, [first, second]) = (a.width(), self.sizes);
        let (low, wider) = (first % width, (width + first).min(MAX_WIDTH));
        let (op, b_alike) = (BINARY[self.kind % BINARY.len()], b.resize(width));
        match self.kind.checked_sub(2 * BINARY.len()) {
            None if self.kind < BINARY.len() => a.binary(op, b_alike),
            None => a.binary(op, a.like(self.number)),
            Some(0) => !a,
            Some(1) => c.sign().select(a, b_alike),
            Some(2) => c.sign().select(a.like(u128::MAX), a.like(self.number & 1)),
            Some(3) => a.extract(low, 1 + second % (width - low)),
            Some(4) => a.trunc(low + 1),
            Some(5) => a.sext(wider),
            Some(6) => a.zext(wider),
            Some(7) if width + b.width() <= MAX_WIDTH => a.concat(b),
            Some(8) if low > 0 => a.high(width - low).concat(a.trunc(low)),
            Some(9) if low > 0 => a.high(width - low).concat(b.resize(low)),
            Some(10) if wider > width => a.sign().sext(wider - width).concat(a),
            Some(11) => Term::float(FloatOp::FromInt { signed: second % 2 == 0, to: Format::Half }, &[a]),
            Some(12) => Term::float(FloatOp::Fma(Format::Half), &[a, b, c].map(|x| x.resize(16))),
            Some(13) => (a + self.number).binary(BINARY[second as usize % 5], a),
            Some(14) => a.binary(BINARY[second as usize % 3], !a),
            _ => a.sext(wider).binary(BINARY[second as usize % BINARY.len()], b_alike.sext(wider)),
        }
    }
}

fn run(inputs: &[Term], steps: &[Step]) -> Vec<Term> {
    steps.iter().fold(inputs.to_vec(), |mut terms, step| {
        terms.push(step.run(&terms));
        terms
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn simplifying_keeps_the_value(
        inputs in prop::collection::vec((prop::sample::select(&[1, 3, 8, 16, 64, 128][..]), number()), 1..4),
        steps in prop::collection::vec(step(), 1..16),
    ) {
        let constants: Vec<Term> = inputs.iter().map(|&(width, value)| Term::constant(width, value)).collect();
        let evaluated = scope(|| {
            let variables: Vec<Term> = constants.iter().map(|constant| Term::variable(constant.width())).collect();
            let value = |variable| constants[variables.iter().position(|&other| other == variable).unwrap()];
            let evaluate = |term| {
                let (formula, mentioned) = Formula::of(term);
                formula.apply(&mentioned.into_iter().map(value).collect::<Vec<_>>())
            };
            run(&variables, &steps).into_iter().map(evaluate).collect::<Vec<_>>()
        });
        prop_assert_eq!(evaluated, run(&constants, &steps));
    }
}

#[test]
fn moving_bits_apart_and_back_leaves_no_trace() {
    let [a, b] = [32, 32].map(Term::variable);
    for whole in [a, a + b, a * b, a.udiv(b)] {
        assert_eq!(whole.reverse(8).reverse(8), whole);
        assert_eq!(whole << 20 >> 20 | whole >> 12 << 12, whole);
    }
}

#[test]
fn slicing_shared_operands_takes_each_once() {
    let (a, b) = (0..200).fold((Term::variable(64), Term::variable(64)), |(a, b), _| (a ^ b, a & b));
    assert!(Formula::of((a | b).extract(8, 8)).0.steps().len() < 500);
}

#[test]
fn counting_ones_agrees_with_the_processor() {
    for width in 1..=MAX_WIDTH {
        for value in [u128::MAX, 0x0123_4567_89ab_cdef_fedc_ba98_7654_3219] {
            let ones = (value & low_bits(width)).count_ones();
            assert_eq!(Term::constant(width, value).count_ones().value(), Some(ones.into()));
        }
    }
}
