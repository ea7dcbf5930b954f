//! Runs the formula of a compound operation on each lane.

use super::across::Call;
use super::instructions::element;
use super::{Freedom, Halt, Interpreter, Lane, Value};
use crate::semantics::{Algebra, Compound, Flags, Op, TypedOp};
use crate::term::low_bits;
use crate::types::Element;

/// Lanes with their widths. After a halt every result is poison.
struct Run<'i, 'm> {
    interpreter: &'i mut Interpreter<'m>,
    halt: Option<Halt>,
}

impl Algebra for Run<'_, '_> {
    type Value = (Lane, u32);

    fn bits(&self, value: (Lane, u32)) -> u32 {
        value.1
    }

    fn number(&mut self, bits: u32, number: u128) -> (Lane, u32) {
        (Lane::exactly(number & low_bits(bits)), bits)
    }

    fn apply(&mut self, op: TypedOp, operands: &[(Lane, u32)]) -> (Lane, u32) {
        let lanes = Vec::from_iter(operands.iter().map(|operand| operand.0));
        let result = self.interpreter.spend(1).and_then(|()| self.interpreter.apply(op, Flags::NONE, &lanes));
        (result.map_err(|halt| _ = self.halt.get_or_insert(halt)).unwrap_or(Lane::POISON), op.to.bits())
    }
}

impl Interpreter<'_> {
    pub(super) fn compound(&mut self, operation: Compound, flags: Flags, call: Call) -> Result<Value, Halt> {
        let (from, to) = (element(call.types[0]), element(call.result.member(0).unwrap_or(call.result)));
        let mut results = [Value::new(), Value::new()];
        for index in 0..call.values[0].len() {
            let operands =
                call.values[..operation.arity()].iter().map(|value| self.promised(flags, from, value[index]));
            let operands = Vec::from_iter(operands.map(|lane| (lane, from.bits())));
            let has = |freedom| operands.iter().any(|operand| operand.0.freedom == freedom);
            let mut run = Run { interpreter: self, halt: None };
            let lanes = operation.apply(&mut run, from, to.bits(), &operands);
            run.halt.map_or(Ok(()), Err)?;
            for (result, (lane, _)) in results.iter_mut().zip(lanes) {
                result.push(match operation {
                    _ if has(Freedom::Poison) => Lane::POISON,
                    // Only one kind of NaN is asked for, and it may be of either.
                    Compound::Class(classes) if has(Freedom::AnyNan) && (classes & 3).count_ones() == 1 => {
                        Lane::new(lane.bits, Freedom::Open(1))
                    }
                    _ => self.promised(flags, to, lane),
                });
            }
        }
        Ok(results.concat())
    }

    /// Poison, if the lane breaks `nnan` or `ninf`.
    fn promised(&mut self, flags: Flags, element: Element, lane: Lane) -> Lane {
        if flags == Flags::NONE {
            return lane;
        }
        self.apply(TypedOp::on(Op::Select, element), flags, &[Lane::exactly(1), lane, lane]).unwrap_or(lane)
    }
}
