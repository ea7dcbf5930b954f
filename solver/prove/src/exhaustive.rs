//! Checks on every input the float lemmas that z3 cannot finish. This is a test, and is never called a proof.
//!
//! The term primitives would take hours over 2^32 inputs, so each side of a lemma has a quick evaluator here: exact
//! integer arithmetic rounded once, against the processor's `float` rounded again. The tests tie both to the primitives.

use lanelaw_spec::term::{FloatOp, Term};
use lanelaw_spec::types::Format;
use rayon::prelude::*;

use crate::assumed;
use crate::decide::{Lemma, widened};
use crate::report::{Counterexample, Report, Row, Verdict};
use crate::sheet::hex;

/// How many values an operand has.
const VALUES: u32 = 1 << 16;

/// Checks each exhaustive lemma of the report on all its inputs, and each assumed one on over 10^8. `advance` is called
/// at each step, with how many there are.
pub fn check_exhaustively(report: &mut Report, advance: &(dyn Fn(u64) + Sync)) {
    let is_listed = |lemma: &Lemma| report.outcomes.iter().any(|outcome| outcome.name == lemma.to_string());
    let lemmas = Vec::from_iter(Lemma::all().filter(|it| (it.is_exhaustive() || it.is_assumed()) && is_listed(it)));
    for &lemma in &lemmas {
        let steps = (0..VALUES).into_par_iter().inspect(|_| advance(lemmas.len() as u64 * u64::from(VALUES)));
        let (op, each, difference) = match lemma {
            Lemma::ThroughFloat(op) => {
                let evaluator = Evaluator::new(op);
                let differs = |&[a, b]: &[u32; 2]| evaluator.directly(a, b) != evaluator.through_float(a, b);
                (op, VALUES, steps.find_map_first(|a| (0..VALUES).map(|b| [a, b]).find(differs)).map(Vec::from))
            }
            Lemma::OddSum(format) => {
                let difference = steps.find_map_first(|seed| assumed::difference(format, seed));
                (FloatOp::Fma(format), assumed::BATCH, difference.map(Vec::from))
            }
            _ => unreachable!("z3 proves the others"),
        };
        let name = lemma.to_string();
        for outcome in &mut report.outcomes {
            let is_lemma = outcome.source.is_none() && outcome.name == name;
            match &difference {
                None if is_lemma => outcome.inputs_checked = u64::from(VALUES) * u64::from(each),
                Some(operands) if is_lemma => outcome.verdict = replay(op, operands),
                Some(_) if outcome.lemmas.contains(&name) => {
                    outcome.verdict = Verdict::Unknown { case: name.clone(), reason: "the lemma failed its check" };
                }
                _ => {}
            }
        }
    }
}

fn replay(op: FloatOp, operands: &[u32]) -> Verdict {
    let operands = Vec::from_iter(operands.iter().map(|&bits| Term::constant(op.result_width(), bits.into())));
    let (expected, got) = (Term::float(op, &operands), widened(op, &operands, Term::float));
    if expected == got {
        return Verdict::Unknown { case: format!("{operands:?}"), reason: "the quick evaluator is wrong" };
    }
    let row = |(label, value): (&str, Term)| Row { label: label.into(), lanes: vec![hex(value)] };
    let rows =
        ["a", "b", "c"].into_iter().zip(operands).chain([("expected", expected), ("got", got)]).map(row).collect();
    Verdict::Refuted(Counterexample { case: String::new(), fault: "rounding twice changes the result".into(), rows })
}

/// `significand * 2^exponent`. Where it is not exact, the lowest bit is set, and lies well below any that is kept.
#[derive(Clone, Copy)]
struct Number {
    negative: bool,
    significand: u64,
    exponent: i32,
}

/// The fields of a format.
#[derive(Clone, Copy)]
struct Fields {
    fraction: u32,
    sign: u32,
    infinity: u32,
    /// The exponent of the least subnormal.
    least: i32,
}

impl Fields {
    const FLOAT: Fields = Fields::of(Format::Float);

    const fn of(format: Format) -> Fields {
        let (fraction, bias) = (format.fraction_bits(), (1 << (format.exponent_bits() - 1)) - 1);
        Fields {
            fraction,
            sign: 1 << (format.bits() - 1),
            infinity: format.infinity() as u32,
            least: 1 - bias - fraction as i32,
        }
    }

    /// The number that `bits` encode, unless they are an infinity or a NaN.
    #[inline]
    fn unpack(self, bits: u32) -> Option<Number> {
        let size = bits & (self.sign - 1);
        let steps = (size >> self.fraction).saturating_sub(1);
        let significand = u64::from(size - (steps << self.fraction));
        (size < self.infinity).then_some(Number {
            negative: bits != size,
            significand,
            exponent: self.least + steps as i32,
        })
    }

    /// The nearest value of the format, ties to even.
    #[inline]
    fn round(self, Number { negative, significand, exponent }: Number) -> u32 {
        let sign = if negative { self.sign } else { 0 };
        let Some(top) = significand.checked_ilog2() else { return sign };
        let last_place = (exponent + top as i32 - self.fraction as i32).max(self.least);
        let units = match last_place - exponent {
            dropped @ ..=0 => significand << -dropped,
            dropped @ 1..=62 => (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped,
            _ => 0,
        };
        // The hidden bit, and any carry out of the fraction, go into the exponent field.
        sign | ((((last_place - self.least) as u32) << self.fraction) + units as u32).min(self.infinity)
    }
}

/// Both sides of [`Lemma::ThroughFloat`] for an operation on two operands of 16 bits.
struct Evaluator {
    op: FloatOp,
    format: Format,
    fields: Fields,
    /// Each operand as a float.
    extended: Vec<f32>,
}

impl Evaluator {
    /// How far a significand of 11 bits is shifted up to make room for the bits below it.
    const ROOM: i32 = 40;

    fn new(op: FloatOp) -> Evaluator {
        let format = op.operand_format().expect("the operation takes floats");
        let extend = |a| f32::from_bits(primitive(FloatOp::Convert { from: format, to: Format::Float }, &[a]));
        Evaluator { op, format, fields: Fields::of(format), extended: (0..VALUES).map(extend).collect() }
    }

    fn directly(&self, a: u32, b: u32) -> u32 {
        match (self.fields.unpack(a), self.fields.unpack(b)) {
            (Some(x), Some(y)) if x.significand != 0 && y.significand != 0 => self.fields.round(self.exactly(x, y)),
            _ => primitive(self.op, &[a, b]),
        }
    }

    #[inline]
    fn exactly(&self, x: Number, y: Number) -> Number {
        let negative = x.negative != y.negative;
        match self.op {
            FloatOp::Mul(_) => {
                Number { negative, significand: x.significand * y.significand, exponent: x.exponent + y.exponent }
            }
            FloatOp::Div(_) => {
                let dividend = x.significand << Evaluator::ROOM;
                let significand = (dividend / y.significand) | u64::from(!dividend.is_multiple_of(y.significand));
                Number { negative, significand, exponent: x.exponent - y.exponent - Evaluator::ROOM }
            }
            _ => {
                let (x, y) = if x.exponent < y.exponent { (y, x) } else { (x, y) };
                // An addend that is further down than this can only tip the rounding, which it still does from here.
                let gap = (x.exponent - y.exponent).min(Evaluator::ROOM);
                let signed = |n: Number| if n.negative { -(n.significand as i64) } else { n.significand as i64 };
                let sum = (signed(x) << gap) + signed(y);
                Number { negative: sum < 0, significand: sum.unsigned_abs(), exponent: x.exponent - gap }
            }
        }
    }

    fn through_float(&self, a: u32, b: u32) -> u32 {
        let (x, y) = (self.extended[a as usize], self.extended[b as usize]);
        let wide = match self.op {
            FloatOp::Mul(_) => x * y,
            FloatOp::Div(_) => x / y,
            _ => x + y,
        };
        match Fields::FLOAT.unpack(wide.to_bits()) {
            Some(number) => self.fields.round(number),
            None if wide.is_nan() => self.format.quiet_nan() as u32,
            None => self.fields.infinity | if wide < 0.0 { self.fields.sign } else { 0 },
        }
    }
}

fn primitive<const N: usize>(op: FloatOp, operands: &[u32; N]) -> u32 {
    Term::float(op, &operands.map(|bits| Term::constant(16, bits.into()))).value().expect("constants fold") as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_evaluators_agree_with_the_primitives() {
        let mut random = fastrand::Rng::with_seed(1);
        for lemma in Lemma::all().filter(|lemma| lemma.is_exhaustive()) {
            let Lemma::ThroughFloat(op) = lemma else { panic!("{lemma} has no quick evaluator") };
            let evaluator = Evaluator::new(op);
            for a in 0..VALUES {
                // Near `a` and its negation lie the cancellations and the ties.
                for b in [random.u32(..VALUES), a ^ random.u32(..1 << 12) ^ random.u32(..2) << 15, random.u32(..4)] {
                    let operands = [a, b].map(|bits| Term::constant(16, bits.into()));
                    let twice = widened(op, &operands, Term::float).value().map(|bits| bits as u32);
                    assert_eq!(evaluator.directly(a, b), primitive(op, &[a, b]), "{lemma} on {a:#x} and {b:#x}");
                    assert_eq!(Some(evaluator.through_float(a, b)), twice, "{lemma} on {a:#x} and {b:#x}");
                }
            }
        }
    }
}
