//! What an expression of the rule language stands for.

use std::borrow::Cow;
use std::fmt;

use lanelaw_spec::term::BinaryOp;
use lanelaw_spec::types::{Element, Format};

use super::Pattern;
use crate::register::ClassId;
use crate::sequence::{Number, Source};

/// The widest integer that a rule can speak of.
pub(super) const MAX_BITS: u32 = Number::WIDTH;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value<'a> {
    Number(Number),
    Type(Element),
    /// A name that stands for itself: a shape, a fill, a feature, an operation or an instruction.
    Word(Cow<'a, str>),
    List(Vec<Value<'a>>),
    /// A value of the IR.
    Pattern(Pattern, Element),
    /// A register or an address, and the class that it is read at.
    Register(Source, ClassId),
    /// Lanes that repeat to fill whichever register they are given to.
    Constant {
        lane_bits: u32,
        lanes: Vec<Number>,
    },
    /// A step that makes no register: a store or a branch.
    Effect,
}

impl<'a> Value<'a> {
    pub(super) fn literal(value: impl Into<u64>) -> Value<'a> {
        Value::Number(Number::Literal(value.into()))
    }

    /// Appends the value itself, or for a list whatever is in it at any depth.
    pub(super) fn flatten_into(self, leaves: &mut Vec<Value<'a>>) {
        match self {
            Value::List(items) => items.into_iter().for_each(|item| item.flatten_into(leaves)),
            leaf => leaves.push(leaf),
        }
    }

    /// How many nodes a copy of the value takes.
    pub(super) fn size(&self) -> usize {
        match self {
            Value::Number(number) | Value::Register(Source::Address { offset: number, .. }, _) => number_size(number),
            Value::List(items) => 1 + items.iter().map(Value::size).sum::<usize>(),
            Value::Pattern(pattern, _) => pattern_size(pattern),
            Value::Constant { lanes, .. } => lanes.iter().map(number_size).sum(),
            Value::Type(_) | Value::Word(_) | Value::Register(..) | Value::Effect => 1,
        }
    }
}

fn number_size(number: &Number) -> usize {
    match number {
        Number::Binary(_, pair) => 1 + pair.iter().map(number_size).sum::<usize>(),
        _ => 1,
    }
}

fn pattern_size(pattern: &Pattern) -> usize {
    match pattern {
        Pattern::Operand(_) => 1,
        Pattern::Number(number, _) => number_size(number),
        Pattern::Apply(_, operands) => 1 + operands.iter().map(pattern_size).sum::<usize>(),
    }
}

/// `a op b`, worked out now if both are known.
pub(super) fn binary(op: BinaryOp, a: Number, b: Number) -> Number {
    let known = matches!((&a, &b), (Number::Literal(_), Number::Literal(_)));
    let number = Number::Binary(op, Box::new([a, b]));
    if known { Number::Literal(number.eval(&[]).value().expect("constants fold") as u64) } else { number }
}

/// 1 where `number` is zero, and 0 elsewhere.
pub(super) fn is_zero(number: Number) -> Number {
    binary(BinaryOp::Eq, number, Number::Literal(0))
}

pub(super) fn type_named(name: &str) -> Option<Element> {
    match name.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
        Some(bits @ 1..=MAX_BITS) => Some(Element::Int(bits)),
        _ => Format::ALL.into_iter().find(|format| format.name() == name).map(Element::Float),
    }
}

/// As a binding or an error message shows the value.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Number(Number::Literal(value)) => (*value as i64).fmt(f),
            Value::Number(_) => f.write_str("a matched constant"),
            Value::Type(element) => element.fmt(f),
            Value::Word(word) => f.write_str(word),
            Value::List(items) => write!(f, "[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(" ")),
            Value::Pattern(_, element) => write!(f, "a value of type {element}"),
            Value::Register(..) => f.write_str("a register"),
            Value::Constant { .. } => f.write_str("a constant"),
            Value::Effect => f.write_str("a step with no result"),
        }
    }
}
