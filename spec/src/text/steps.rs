//! Writes a formula out as instructions, in the place of a call.

use super::parser::Parser;
use crate::ir::{Constant, Kind, Operand};
use crate::semantics::{Algebra, Flags, TypedOp};
use crate::term::low_bits;
use crate::types::{Element, Type};

#[derive(Clone, Copy)]
pub enum Value {
    /// It is written as whatever type its user takes.
    Number { bits: u32, number: u128 },
    /// In [`Steps::operands`].
    Operand(usize),
}

/// Adds instructions on values that have the lanes of one type.
pub struct Steps<'p, 'a> {
    pub parser: &'p mut Parser<'a>,
    pub ty: &'p Type,
    operands: Vec<(Operand, Element)>,
}

impl Algebra for Steps<'_, '_> {
    type Value = Value;

    fn bits(&self, value: Value) -> u32 {
        match value {
            Value::Number { bits, .. } => bits,
            Value::Operand(index) => self.operands[index].1.bits(),
        }
    }

    fn number(&mut self, bits: u32, number: u128) -> Value {
        Value::Number { bits, number: number & low_bits(bits) }
    }

    fn apply(&mut self, op: TypedOp, values: &[Value]) -> Value {
        let operands = values.iter().enumerate().map(|(index, &value)| self.read(value, op.operand(index))).collect();
        self.add(Kind::Lanewise { op: op.op, flags: Flags::NONE, operands }, op.to)
    }
}

impl<'p, 'a> Steps<'p, 'a> {
    pub fn new(parser: &'p mut Parser<'a>, ty: &'p Type) -> Steps<'p, 'a> {
        Steps { parser, ty, operands: Vec::new() }
    }

    pub fn keep(&mut self, operand: Operand, element: Element) -> Value {
        self.operands.push((operand, element));
        Value::Operand(self.operands.len() - 1)
    }

    pub fn add(&mut self, kind: Kind, element: Element) -> Value {
        let operand = self.parser.step(kind, &self.ty.with_element(element));
        self.keep(operand, element)
    }

    pub fn read(&mut self, value: Value, element: Element) -> Operand {
        let ty = self.ty.with_element(element);
        match value {
            Value::Number { number, .. } if matches!(ty, Type::Scalar(_)) => {
                Operand::Constant(ty, Constant::Bits(number))
            }
            Value::Number { number, .. } => Operand::Constant(ty, Constant::Splat(Constant::Bits(number).into())),
            Value::Operand(index) => match self.operands[index].clone() {
                (operand, own) if own == element => operand,
                (operand, _) => self.parser.step(Kind::Bitcast(operand), &ty),
            },
        }
    }

    /// The instruction that stands for the call.
    pub fn last(mut self, value: Value, element: Element) -> Kind {
        Kind::Bitcast(self.read(value, element))
    }
}
