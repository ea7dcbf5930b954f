//! Formulas over the lanewise operations, written once for the interpreter, the prover and the compiler.

use super::{IntPredicate, Op, TypedOp};
use crate::types::Element;

/// Values that the lanewise operations apply to. All have the same lanes, and a float is just its bits.
pub trait Algebra {
    type Value: Copy;

    fn bits(&self, value: Self::Value) -> u32;

    /// The low `bits` bits of a number, in every lane.
    fn number(&mut self, bits: u32, number: u128) -> Self::Value;

    fn apply(&mut self, op: TypedOp, operands: &[Self::Value]) -> Self::Value;

    /// An integer operation that is not a cast.
    fn int<const N: usize>(&mut self, op: Op, operands: [Self::Value; N]) -> Self::Value {
        self.apply(TypedOp::on(op, Element::Int(self.bits(operands[N - 1]))), &operands)
    }

    /// An integer operation whose second operand is a number.
    fn with(&mut self, op: Op, a: Self::Value, number: u128) -> Self::Value {
        let b = self.number(self.bits(a), number);
        self.int(op, [a, b])
    }

    fn test(&mut self, predicate: IntPredicate, a: Self::Value, number: u128) -> Self::Value {
        self.with(Op::ICmp(predicate), a, number)
    }

    /// A number where the condition holds, and `otherwise` elsewhere.
    fn number_if(&mut self, condition: Self::Value, number: u128, otherwise: Self::Value) -> Self::Value {
        let number = self.number(self.bits(otherwise), number);
        self.int(Op::Select, [condition, number, otherwise])
    }

    /// Truncates to `bits`, or extends by `extend`.
    fn resized(&mut self, a: Self::Value, bits: u32, extend: Op) -> Self::Value {
        let from = self.bits(a);
        let op = if bits < from { Op::Trunc } else { extend };
        if bits == from {
            a
        } else {
            self.apply(TypedOp { op, from: Element::Int(from), to: Element::Int(bits) }, &[a])
        }
    }
}
