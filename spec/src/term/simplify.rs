//! The constructors of integer arithmetic and logic. Each folds constants, and keeps the term's meaning.

use super::arena::intern;
use super::{BinaryOp, Node, Term, low_bits};

/// A mask that changes between 0 and 1 at most this often is read as a choice of bit fields.
const MASK_EDGES: u32 = 4;

impl BinaryOp {
    fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(self, And | Or | Xor | Add | Mul | Eq)
    }

    pub(super) fn is_bitwise(self) -> bool {
        matches!(self, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
    }

    #[inline]
    fn result_width(self, operands: u32) -> u32 {
        if matches!(self, BinaryOp::Eq | BinaryOp::Ult | BinaryOp::Slt) { 1 } else { operands }
    }

    #[inline(always)]
    fn fold(self, a: Term, b: Term) -> Option<u128> {
        let (x, y, sx, sy) = (a.value()?, b.value()?, a.signed_value()?, b.signed_value()?);
        let in_range = y < u128::from(a.width);
        Some(match self {
            BinaryOp::And => x & y,
            BinaryOp::Or => x | y,
            BinaryOp::Xor => x ^ y,
            BinaryOp::Add => x.wrapping_add(y),
            BinaryOp::Sub => x.wrapping_sub(y),
            BinaryOp::Mul => x.wrapping_mul(y),
            BinaryOp::UDiv => x.checked_div(y).unwrap_or(u128::MAX),
            BinaryOp::URem => x.checked_rem(y).unwrap_or(x),
            BinaryOp::SDiv if y == 0 && sx < 0 => 1,
            BinaryOp::SDiv if y == 0 => u128::MAX,
            BinaryOp::SDiv => sx.wrapping_div(sy) as u128,
            BinaryOp::SRem if y == 0 => x,
            BinaryOp::SRem => sx.wrapping_rem(sy) as u128,
            BinaryOp::Shl if in_range => x << y,
            BinaryOp::LShr if in_range => x >> y,
            BinaryOp::Shl | BinaryOp::LShr => 0,
            BinaryOp::AShr => (sx >> y.min(127)) as u128,
            BinaryOp::Eq => (x == y).into(),
            BinaryOp::Ult => (x < y).into(),
            BinaryOp::Slt => (sx < sy).into(),
        })
    }
}

impl Term {
    /// It is inlined so that arithmetic on constants costs what plain arithmetic does.
    #[inline(always)]
    pub fn binary(self, op: BinaryOp, other: Term) -> Term {
        assert!(self.width == other.width, "the operands of an operator have one width");
        let width = op.result_width(self.width);
        op.fold(self, other)
            .map_or_else(|| self.symbolic_binary(op, other, width), |value| Term::constant(width, value))
    }

    fn symbolic_binary(self, op: BinaryOp, other: Term, width: u32) -> Term {
        let rank = |term: Term| (!term.symbolic, term.payload);
        let (a, b) = if op.commutes() && rank(other) < rank(self) { (other, self) } else { (self, other) };
        let simpler = match b.value() {
            Some(value) => a.with_constant(op, value),
            None if a == b => a.with_itself(op),
            None => None,
        };
        simpler.or_else(|| a.with_related(op, b)).unwrap_or_else(|| intern(width, Node::Binary(op, a, b)))
    }

    fn with_constant(self, op: BinaryOp, value: u128) -> Option<Term> {
        use BinaryOp::*;
        let (width, ones) = (self.width, low_bits(self.width));
        let distance = value.min(width.into()) as u32;
        Some(match op {
            Or | Xor | Add | Sub | Shl | LShr | AShr if value == 0 => self,
            And | Mul if value == 0 => self.like(0),
            And if value == ones => self,
            Or if value == ones => self.like(ones),
            Xor if value == ones => !self,
            And if (value ^ value >> 1).count_ones() <= MASK_EDGES => {
                let run = if value & 1 == 1 { value.trailing_ones() } else { value.trailing_zeros() };
                self.piecewise(op, self.like(value), run)
            }
            Sub => self + value.wrapping_neg(),
            Mul if value.is_power_of_two() => self << u128::from(value.ilog2()),
            UDiv if value.is_power_of_two() => self >> u128::from(value.ilog2()),
            URem if value.is_power_of_two() => self & (value - 1),
            Eq if width == 1 && value == 1 => self,
            Eq if width == 1 => !self,
            Ult if value == 0 => Term::FALSE,
            Shl | LShr if distance == width => self.like(0),
            Shl => self.trunc(width - distance).concat(Term::constant(distance, 0)),
            LShr => self.extract(distance, width - distance).zext(width),
            AShr => self.extract(distance.min(width - 1), (width - distance).max(1)).sext(width),
            _ => return None,
        })
    }

    fn with_itself(self, op: BinaryOp) -> Option<Term> {
        match op {
            BinaryOp::And | BinaryOp::Or => Some(self),
            BinaryOp::Xor | BinaryOp::Sub => Some(self.like(0)),
            BinaryOp::Eq => Some(Term::TRUE),
            BinaryOp::Ult | BinaryOp::Slt => Some(Term::FALSE),
            _ => None,
        }
    }

    /// Simplifies by what the operands are made of.
    fn with_related(self, op: BinaryOp, other: Term) -> Option<Term> {
        use BinaryOp::*;
        use Node::{Binary, Concat, Constant, Not, SignExtend};
        Some(match (op, self.node(), other.node()) {
            (And, _, Not(a)) if a == self => self.like(0),
            (Or | Xor, _, Not(a)) if a == self => self.like(u128::MAX),
            (Add, Binary(Add, a, offset), Constant(more)) if !offset.symbolic => a + (offset + more),
            (Sub, Binary(Add, a, offset), _) if a == other => offset,
            (And | Or | Xor, SignExtend(a), SignExtend(b)) if a.width == b.width => a.binary(op, b).sext(self.width),
            (And | Or | Xor, Concat(_, low), _) if self.has_constant_piece() => self.piecewise(op, other, low.width),
            (And | Or | Xor, _, Concat(_, low)) if other.has_constant_piece() => self.piecewise(op, other, low.width),
            (Eq, SignExtend(a), SignExtend(b)) if a.width == b.width => a.equals(b),
            (Eq, Concat(high, low), Constant(_)) => {
                high.equals(other.high(high.width)) & low.equals(other.trunc(low.width))
            }
            (Eq, Concat(a, b), Concat(c, d)) if a.width == c.width => a.equals(c) & b.equals(d),
            _ => return None,
        })
    }

    fn has_constant_piece(self) -> bool {
        match self.node() {
            Node::Concat(high, low) => !high.symbolic || low.has_constant_piece(),
            _ => !self.symbolic,
        }
    }

    /// A bitwise operation on the bits below `cut`, and on the rest.
    fn piecewise(self, op: BinaryOp, other: Term, cut: u32) -> Term {
        let above = self.width - cut;
        self.high(above).binary(op, other.high(above)).concat(self.trunc(cut).binary(op, other.trunc(cut)))
    }

    /// `a` where this condition holds, and `b` where it does not.
    #[inline(always)]
    pub fn select(self, a: Term, b: Term) -> Term {
        assert!(self.width == 1 && a.width == b.width, "select takes a condition and two terms of one width");
        self.value().map_or_else(|| self.symbolic_select(a, b), |holds| if holds == 1 { a } else { b })
    }

    fn symbolic_select(self, a: Term, b: Term) -> Term {
        match self.node() {
            _ if a == b => a,
            Node::Not(opposite) => opposite.select(b, a),
            _ if a.width == 1 => self & a | !self & b,
            _ if a == a.like(u128::MAX) && b == b.like(0) => self.sext(a.width),
            _ => intern(a.width, Node::Select(self, a, b)),
        }
    }
}

impl std::ops::Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        match self.node() {
            Node::Constant(value) => self.like(!value),
            Node::Not(a) => a,
            Node::SignExtend(short) => (!short).sext(self.width),
            _ => intern(self.width, Node::Not(self)),
        }
    }
}
