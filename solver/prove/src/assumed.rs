//! Tests the assumed lemmas about `fma`, with the term primitives on both sides. This is never called a proof.

use fastrand::Rng;
use lanelaw_spec::term::{FloatOp, Term};
use lanelaw_spec::types::Format;

use crate::decide::widened;

/// How many inputs one seed gives. 65,536 seeds give over 10^8.
pub const BATCH: u32 = 1536;

/// The first of a seed's inputs on which the two sides differ.
pub fn difference(format: Format, seed: u32) -> Option<[u32; 3]> {
    let (op, mut random) = (FloatOp::Fma(format), Rng::with_seed(seed.into()));
    let mut inputs = (0..BATCH).map(|_| operands(&mut random, format));
    let found = inputs.find(|operands| Term::float(op, operands) != widened(op, operands, Term::float))?;
    Some(found.map(|operand| operand.value().expect("it is a constant") as u32))
}

/// Edge values, noise, products that are ties, and addends that cancel them.
fn operands(random: &mut Rng, format: Format) -> [Term; 3] {
    let (infinity, fraction) = (format.infinity(), format.fraction_bits());
    let edges =
        [0, 1, (1 << fraction) - 1, 1 << fraction, infinity >> 1 & infinity, infinity - 1, infinity, infinity + 1];
    let [a, b, c] = [(); 3].map(|()| {
        let bits = match random.u8(..8) {
            0 => edges[random.usize(..edges.len())] | random.u128(..2) << (format.bits() - 1),
            1..4 => random.u128(..) << (fraction / 2 + random.u32(..2)),
            _ => random.u128(..),
        };
        Term::constant(format.bits(), bits)
    });
    let cancelling = Term::float(FloatOp::Mul(format), &[a, b]).fneg() + random.u128(..5) - 2;
    [a, b, if random.u8(..4) == 0 { cancelling } else { c }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lemmas_hold_on_inputs_that_show_plain_double_rounding() {
        for (format, wide) in
            [(Format::Half, Format::Float), (Format::BFloat, Format::Double), (Format::Float, Format::Double)]
        {
            assert_eq!((0..40).find_map(|seed| difference(format, seed)), None, "{format:?}");

            let (convert, mut random) =
                (|from, to, a| Term::float(FloatOp::Convert { from, to }, &[a]), Rng::with_seed(0));
            let rounds_twice = |operands: [Term; 3]| {
                let sum = Term::float(FloatOp::Fma(wide), &operands.map(|operand| convert(format, wide, operand)));
                convert(wide, format, sum) != Term::float(FloatOp::Fma(format), &operands)
            };
            assert!((0..40 * BATCH).any(|_| rounds_twice(operands(&mut random, format))), "{format:?}");
        }
    }
}
