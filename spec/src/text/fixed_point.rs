//! Reads `smul.fix`, `udiv.fix.sat` and their like as arithmetic at twice the width. They round down, as under llc.

use super::steps::{Steps, Value};
use crate::semantics::Algebra;
use crate::semantics::IntPredicate::{Ne, Slt};
use crate::semantics::Op::*;
use crate::term::low_bits;

#[derive(Clone, Copy)]
pub struct FixedPoint {
    signed: bool,
    divides: bool,
    saturates: bool,
}

impl FixedPoint {
    pub fn named(stem: &str) -> Option<FixedPoint> {
        let (name, end @ ("" | ".sat")) = stem.strip_prefix(['s', 'u'])?.split_once(".fix")? else { return None };
        let known = FixedPoint { signed: stem.starts_with('s'), divides: name == "div", saturates: end == ".sat" };
        matches!(name, "mul" | "div").then_some(known)
    }

    /// `None` if the operands cannot have so many bits after the point.
    pub fn apply(self, x: &mut Steps, operands: [Value; 2], scale: u128) -> Option<Value> {
        let bits = x.bits(operands[0]);
        let digits = Some(bits - u32::from(self.signed)).filter(|&digits| scale <= digits.into())?;
        let (extend, shift, least) = if self.signed { (SExt, AShr, SMin) } else { (ZExt, LShr, UMin) };
        let [a, b] = operands.map(|operand| x.resized(operand, 2 * bits, extend));
        let mut exact = if self.divides {
            let dividend = x.with(Shl, a, scale);
            if self.signed { floored(x, dividend, b) } else { x.int(UDiv, [dividend, b]) }
        } else {
            let product = x.int(Mul, [a, b]);
            x.with(shift, product, scale)
        };
        if self.saturates {
            exact = if self.signed { x.with(SMax, exact, !low_bits(digits)) } else { exact };
            exact = x.with(least, exact, low_bits(digits));
        }
        Some(x.resized(exact, bits, extend))
    }
}

fn floored(x: &mut Steps, dividend: Value, divisor: Value) -> Value {
    // Each is read several times, and an `undef` could differ at each.
    let [a, b] = [dividend, divisor].map(|operand| x.int(Freeze, [operand]));
    let (quotient, signs) = (x.int(SDiv, [a, b]), x.int(Xor, [a, b]));
    let product = x.int(Mul, [quotient, b]);
    let tests = [x.int(ICmp(Ne), [product, a]), x.test(Slt, signs, 0)];
    let went_up = x.int(And, tests);
    let less = x.resized(went_up, x.bits(a), SExt);
    x.int(Add, [quotient, less])
}
