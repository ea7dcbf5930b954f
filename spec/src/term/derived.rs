//! Operators and short formulas over the integer primitives, so that definitions read like arithmetic.

use std::ops;

use super::{BinaryOp, Term};

/// An operator between terms, and between a term and a number, which takes the term's width.
macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl ops::$name for Term {
            type Output = Term;
            #[inline]
            fn $method(self, other: Term) -> Term {
                self.binary(BinaryOp::$op, other)
            }
        }

        impl ops::$name<u128> for Term {
            type Output = Term;
            #[inline]
            fn $method(self, other: u128) -> Term {
                self.binary(BinaryOp::$op, self.like(other))
            }
        }
    )*};
}

operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Add add Add, Sub sub Sub, Mul mul Mul);
operators!(Shl shl Shl, Shr shr LShr);

macro_rules! methods {
    ($($method:ident $op:ident),*) => {
        impl Term {$(
            #[inline]
            pub fn $method(self, other: Term) -> Term {
                self.binary(BinaryOp::$op, other)
            }
        )*}
    };
}

methods!(udiv UDiv, urem URem, sdiv SDiv, srem SRem, ashr AShr, equals Eq, ult Ult, slt Slt);

impl ops::Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        self.like(0) - self
    }
}

impl Term {
    /// A constant of this term's width.
    pub const fn like(self, value: u128) -> Term {
        Term::constant(self.width, value)
    }

    /// The constant with only the top bit set.
    pub const fn sign_bit(width: u32) -> Term {
        Term::constant(width, 1 << (width - 1))
    }

    pub fn all(conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::TRUE, |all, condition| all & condition)
    }

    pub fn any(conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::FALSE, |any, condition| any | condition)
    }

    pub fn implies(self, other: Term) -> Term {
        !self | other
    }

    pub fn is(self, value: u128) -> Term {
        self.equals(self.like(value))
    }

    pub fn ule(self, other: Term) -> Term {
        !other.ult(self)
    }

    pub fn sle(self, other: Term) -> Term {
        !other.slt(self)
    }

    pub fn bit(self, index: u32) -> Term {
        self.extract(index, 1)
    }

    /// The top bit.
    pub fn sign(self) -> Term {
        self.bit(self.width - 1)
    }

    #[inline]
    pub fn trunc(self, width: u32) -> Term {
        self.extract(0, width)
    }

    /// The top `width` bits.
    pub fn high(self, width: u32) -> Term {
        self.extract(self.width - width, width)
    }

    /// Zero-extends to `width` bits.
    #[inline]
    pub fn zext(self, width: u32) -> Term {
        match self.value() {
            _ if width == self.width => self,
            Some(value) if width > self.width => Term::constant(width, value),
            _ => Term::constant(width - self.width, 0).concat(self),
        }
    }

    /// Zero-extends or truncates to `width` bits.
    #[inline]
    pub fn resize(self, width: u32) -> Term {
        if width < self.width { self.trunc(width) } else { self.zext(width) }
    }

    #[inline(always)]
    pub fn umin(self, other: Term) -> Term {
        self.ult(other).select(self, other)
    }

    pub fn umax(self, other: Term) -> Term {
        self.ult(other).select(other, self)
    }

    pub fn smin(self, other: Term) -> Term {
        self.slt(other).select(self, other)
    }

    pub fn smax(self, other: Term) -> Term {
        self.slt(other).select(other, self)
    }

    /// The magnitude; the least value maps to itself.
    pub fn abs(self) -> Term {
        self.sign().select(-self, self)
    }

    /// Narrows a signed value to the nearest signed one of `width` bits.
    pub fn clamp_signed(self, width: u32) -> Term {
        let least = Term::sign_bit(width);
        self.smax(least.sext(self.width)).smin((!least).zext(self.width)).trunc(width)
    }

    /// Narrows a signed value to the nearest unsigned one of `width` bits.
    pub fn clamp_unsigned(self, width: u32) -> Term {
        self.smax(self.like(0)).smin(self.like(super::low_bits(width))).trunc(width)
    }

    pub fn count_ones(self) -> Term {
        self.ones_in_halves().zext(self.width)
    }

    /// The count in as few bits as hold it. Machine code sums by halves too, and z3 can match the two step by step.
    fn ones_in_halves(self) -> Term {
        if self.width == 1 {
            return self;
        }
        let (half, enough) = (self.width.next_power_of_two() / 2, self.width.ilog2() + 1);
        self.trunc(half).ones_in_halves().zext(enough) + self.high(self.width - half).ones_in_halves().zext(enough)
    }

    pub fn leading_zeros(self) -> Term {
        let width = u128::from(self.width);
        (0..self.width)
            .fold(self.like(width), |count, i| self.bit(i).select(self.like(width - 1 - u128::from(i)), count))
    }

    pub fn trailing_zeros(self) -> Term {
        (0..self.width).rfold(self.like(self.width.into()), |count, i| self.bit(i).select(self.like(i.into()), count))
    }

    /// The same pieces of `piece` bits in the opposite order.
    pub fn reverse(self, piece: u32) -> Term {
        (1..self.width / piece).fold(self.trunc(piece), |above, i| above.concat(self.extract(i * piece, piece)))
    }
}
