//! The constructors of integer terms. Each folds constants and undoes data movement, and keeps the term's meaning.

use super::arena::intern;
use super::{BinaryOp, Node, Term, low_bits};

impl BinaryOp {
    fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(self, And | Or | Xor | Add | Mul | Eq)
    }

    fn is_bitwise(self) -> bool {
        matches!(self, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
    }

    fn result_width(self, operands: u32) -> u32 {
        if matches!(self, BinaryOp::Eq | BinaryOp::Ult | BinaryOp::Slt) { 1 } else { operands }
    }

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
    pub fn binary(self, op: BinaryOp, other: Term) -> Term {
        assert_eq!(self.width, other.width, "the operands of {op:?} have one width");
        let width = op.result_width(self.width);
        if let Some(value) = op.fold(self, other) {
            return Term::constant(width, value);
        }
        let rank = |term: Term| (!term.symbolic, term.payload);
        let (a, b) = if op.commutes() && rank(other) < rank(self) { (other, self) } else { (self, other) };
        let simpler = match b.value() {
            Some(value) => a.with_constant(op, value),
            None if a == b => a.with_itself(op),
            None => None,
        };
        simpler.unwrap_or_else(|| intern(width, Node::Binary(op, a, b)))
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
            Mul if value == 1 => self,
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

    /// `a` where this condition holds, and `b` where it does not.
    pub fn select(self, a: Term, b: Term) -> Term {
        assert!(self.width == 1 && a.width == b.width, "select takes a condition and two terms of one width");
        match self.node() {
            Node::Constant(1) => a,
            Node::Constant(_) => b,
            _ if a == b => a,
            Node::Not(opposite) => opposite.select(b, a),
            _ if a.width == 1 => self & a | !self & b,
            _ => intern(a.width, Node::Select(self, a, b)),
        }
    }

    /// The `width` bits from bit `low` up.
    pub fn extract(self, low: u32, width: u32) -> Term {
        assert!(low + width <= self.width, "bits {low}..{} of a {}-bit term", low + width, self.width);
        if width == self.width {
            return self;
        }
        let part = |term: Term| term.extract(low, width);
        match self.node() {
            Node::Constant(value) => Term::constant(width, value >> low),
            Node::Extract(whole, start) => whole.extract(start + low, width),
            Node::Concat(_, below) if low + width <= below.width => part(below),
            Node::Concat(above, below) if low >= below.width => above.extract(low - below.width, width),
            Node::Concat(above, below) => {
                above.trunc(low + width - below.width).concat(below.extract(low, below.width - low))
            }
            Node::SignExtend(short) => {
                let start = low.min(short.width - 1);
                short.extract(start, width.min(short.width - start)).sext(width)
            }
            Node::Not(a) => !part(a),
            Node::Binary(op, a, b) if op.is_bitwise() => part(a).binary(op, part(b)),
            _ => intern(width, Node::Extract(self, low)),
        }
    }

    /// This term above `below`.
    pub fn concat(self, below: Term) -> Term {
        let width = self.width + below.width;
        match (self.node(), below.node()) {
            (Node::Constant(high), Node::Constant(low)) => Term::constant(width, high << below.width | low),
            (Node::Extract(a, start), Node::Extract(b, low)) if a == b && start == low + below.width => {
                a.extract(low, width)
            }
            _ => intern(width, Node::Concat(self, below)),
        }
    }

    /// Sign-extends to `width` bits.
    pub fn sext(self, width: u32) -> Term {
        assert!(width >= self.width, "sext cannot narrow");
        match (self.signed_value(), self.node()) {
            _ if width == self.width => self,
            (Some(value), _) => Term::constant(width, value as u128),
            (_, Node::SignExtend(short)) => short.sext(width),
            _ => intern(width, Node::SignExtend(self)),
        }
    }
}

impl std::ops::Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        match self.node() {
            Node::Constant(value) => self.like(!value),
            Node::Not(a) => a,
            _ => intern(self.width, Node::Not(self)),
        }
    }
}
