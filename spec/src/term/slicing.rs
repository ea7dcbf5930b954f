//! The constructors that only move bits. Taking a term apart and putting it together again gives the same term, so
//! pure data movement leaves no trace. In a [`Node::Concat`], the high part is never one itself.

use super::arena::{self, intern};
use super::{BinaryOp, Node, Term};

impl Term {
    /// The `width` bits from bit `low` up.
    #[inline]
    pub fn extract(self, low: u32, width: u32) -> Term {
        match self.value() {
            Some(value) if low + width <= self.width => Term::constant(width, value >> low),
            _ => self.symbolic_extract(low, width),
        }
    }

    fn symbolic_extract(self, low: u32, width: u32) -> Term {
        assert!(low + width <= self.width, "bits {low}..{} of a {}-bit term", low + width, self.width);
        if width == self.width {
            return self;
        }
        let part = |term: Term| term.extract(low, width);
        let once = |take: &dyn Fn() -> Term| arena::slice(self, low, width, take);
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
            Node::Select(condition, a, b) => once(&|| condition.select(part(a), part(b))),
            Node::Binary(op, a, b) if op.is_bitwise() => once(&|| part(a).binary(op, part(b))),
            Node::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) if low == 0 => {
                once(&|| part(a).binary(op, part(b)))
            }
            _ => intern(width, Node::Extract(self, low)),
        }
    }

    /// This term above `below`.
    pub fn concat(self, below: Term) -> Term {
        if let Some((high, low)) = self.value().zip(below.value()) {
            return Term::constant(self.width + below.width, high << below.width | low);
        }
        if let Some(joined) = self.joined(below) {
            return joined;
        }
        let joined_to_top = match (self.node(), below.node()) {
            (Node::Concat(top, middle), _) => return top.concat(middle.concat(below)),
            (_, Node::Concat(middle, bottom)) => self.joined(middle).map(|top| (top, bottom)),
            _ => None,
        };
        match joined_to_top.map(|(top, bottom)| (top, top.node(), bottom)) {
            None | Some((_, Node::Concat(..), _)) => intern(self.width + below.width, Node::Concat(self, below)),
            Some((top, _, bottom)) => top.concat(bottom),
        }
    }

    /// This term above `below`, if they are pieces of one thing.
    fn joined(self, below: Term) -> Option<Term> {
        let width = self.width + below.width;
        match (self.node(), below.node()) {
            (Node::Constant(high), Node::Constant(low)) => Some(Term::constant(width, high << below.width | low)),
            (Node::Extract(whole, start), _) if start >= below.width && below.is_slice(whole, start - below.width) => {
                Some(whole.extract(start - below.width, width))
            }
            (Node::SignExtend(sign), _) if sign.width == 1 && sign == below.sign() => Some(below.sext(width)),
            _ => None,
        }
    }

    fn is_slice(self, whole: Term, low: u32) -> bool {
        // Only the lowest bits of arithmetic are ever rewritten.
        if low == 0 { self == whole.trunc(self.width) } else { self.node() == Node::Extract(whole, low) }
    }

    /// Sign-extends to `width` bits.
    pub fn sext(self, width: u32) -> Term {
        assert!(width >= self.width, "sext cannot narrow");
        match (self.signed_value(), self.node()) {
            _ if width == self.width => self,
            (Some(value), _) => Term::constant(width, value as u128),
            (_, Node::SignExtend(short)) => short.sext(width),
            (_, Node::Concat(high, low)) if !high.symbolic => high.sext(width - low.width).concat(low),
            _ => intern(width, Node::SignExtend(self)),
        }
    }
}
