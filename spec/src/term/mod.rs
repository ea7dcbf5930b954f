//! The bit-vector and float primitives in which every operation and instruction is defined.
//!
//! A [`Term`] is a constant or a node of a hash-consed graph. Operators fold constants as they build, so running a
//! definition on constants *interprets* it, and running it on variables gives the formula that z3 is asked about.
//! Conditions are terms one bit wide.

mod arena;
mod bits;
mod derived;
mod float;
mod formula;
mod simplify;
mod slicing;

use std::marker::PhantomData;

pub use arena::scope;
pub use bits::Bits;
pub use float::{FloatOp, Rounding, WHOLE_BITS};
pub use formula::Formula;

/// The widest term. Registers and memory, which are wider, are [`Bits`].
pub const MAX_WIDTH: u32 = 128;

/// A bit-vector of 1 to 128 bits. One that is not constant belongs to the thread and [`scope`] that made it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term {
    /// The value of a constant, or the index of a node.
    payload: u128,
    width: u32,
    symbolic: bool,
    thread_bound: PhantomData<*const ()>,
}

/// An operator on two terms of one width, with SMT-LIB's meaning, division by zero and long shifts included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum BinaryOp {
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    Shl,
    LShr,
    AShr,
    Eq,
    Ult,
    Slt,
}

/// The outermost step of a term, over operands of type `T`. Its width is the term's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node<T = Term> {
    Constant(u128),
    /// An unknown, numbered in order of creation within its scope.
    Variable(u32),
    Not(T),
    Binary(BinaryOp, T, T),
    Select(T, T, T),
    /// The bits from the given one up.
    Extract(T, u32),
    /// The high part, then the low part.
    Concat(T, T),
    SignExtend(T),
    /// Operands past the operator's arity repeat the first.
    Float(FloatOp, [T; 3]),
}

impl<T> Node<T> {
    /// The same step over other operands, which `map` is given in order.
    pub fn map<U>(self, mut map: impl FnMut(T) -> U) -> Node<U> {
        match self {
            Node::Constant(value) => Node::Constant(value),
            Node::Variable(number) => Node::Variable(number),
            Node::Not(a) => Node::Not(map(a)),
            Node::Binary(op, a, b) => Node::Binary(op, map(a), map(b)),
            Node::Select(condition, a, b) => Node::Select(map(condition), map(a), map(b)),
            Node::Extract(a, low) => Node::Extract(map(a), low),
            Node::Concat(high, low) => Node::Concat(map(high), map(low)),
            Node::SignExtend(a) => Node::SignExtend(map(a)),
            Node::Float(op, operands) => Node::Float(op, operands.map(map)),
        }
    }
}

/// The value with the low `width` bits set.
#[inline]
pub const fn low_bits(width: u32) -> u128 {
    if width == 0 { 0 } else { u128::MAX >> (MAX_WIDTH - width) }
}

impl Term {
    pub const FALSE: Term = Term::constant(1, 0);
    pub const TRUE: Term = Term::constant(1, 1);

    /// The low `width` bits of `value`.
    #[inline]
    pub const fn constant(width: u32, value: u128) -> Term {
        assert!(width >= 1 && width <= MAX_WIDTH, "a term has 1 to 128 bits");
        Term { payload: value & low_bits(width), width, symbolic: false, thread_bound: PhantomData }
    }

    /// A new unknown.
    pub fn variable(width: u32) -> Term {
        arena::variable(width)
    }

    #[inline]
    pub const fn width(self) -> u32 {
        self.width
    }

    /// The unsigned value, if the term is constant.
    #[inline]
    pub const fn value(self) -> Option<u128> {
        if self.symbolic { None } else { Some(self.payload) }
    }

    /// The signed value, if the term is constant.
    #[inline]
    pub fn signed_value(self) -> Option<i128> {
        let spare = MAX_WIDTH - self.width;
        self.value().map(|value| (value << spare) as i128 >> spare)
    }

    pub fn node(self) -> Node {
        self.value().map_or_else(|| arena::node(self), Node::Constant)
    }

    /// The term of `width` bits that `node` computes, simplified.
    pub fn from_node(width: u32, node: Node) -> Term {
        match node {
            Node::Constant(value) => Term::constant(width, value),
            Node::Variable(_) => arena::intern(width, node),
            Node::Not(a) => !a,
            Node::Binary(op, a, b) => a.binary(op, b),
            Node::Select(condition, a, b) => condition.select(a, b),
            Node::Extract(a, low) => a.extract(low, width),
            Node::Concat(high, low) => high.concat(low),
            Node::SignExtend(a) => a.sext(width),
            Node::Float(op, operands) => Term::float(op, &operands[..op.arity()]),
        }
    }

    /// The same step over other operands, simplified again.
    pub fn map_operands(self, map: impl FnMut(Term) -> Term) -> Term {
        Term::from_node(self.width, self.node().map(map))
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Term {
        Term::constant(1, value.into())
    }
}

impl std::fmt::Debug for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.node() {
            Node::Constant(value) => write!(f, "{value:#x}:{}", self.width),
            node => write!(f, "{node:?}:{}", self.width),
        }
    }
}
