//! The multiples of a constant, by the inverse of its odd part modulo 2 to the power of the width (Granlund and
//! Montgomery, 1994, section 9). A product with that inverse takes each multiple to its quotient, shifted.
//!
//! The prover shows both formulas right for every inverse that [`Inverse::suits`] a divisor, and the compiler uses no other.

use lanelaw_spec::semantics::Op::*;
use lanelaw_spec::semantics::{Algebra, IntPredicate};
use lanelaw_spec::term::Term;

/// Each shift is proved on its own, and few divisors end in more zeros.
pub const SHIFTS: std::ops::Range<u32> = 0..12;

#[derive(Clone, Copy, Debug)]
pub struct Inverse {
    pub signed: bool,
    pub factor: Term,
    /// The zeros that the divisor ends in.
    pub shift: u32,
    /// The quotients of the least and the greatest dividend.
    pub quotients: [Term; 2],
}

impl Inverse {
    /// For a positive divisor.
    pub fn of(divisor: Term, signed: bool) -> Option<Inverse> {
        let shift = Some(divisor.value()?.trailing_zeros()).filter(|shift| SHIFTS.contains(shift))?;
        let odd = divisor >> u128::from(shift);
        // An odd number is its own inverse in three bits, and each of Newton's steps doubles those that are right.
        let factor = (0..5).fold(odd, |factor, _| factor * (odd.like(2) - odd * factor));
        let inverse = Inverse { signed, factor, shift, quotients: Inverse::quotients(divisor, signed) };
        (inverse.suits(divisor) == Term::TRUE).then_some(inverse)
    }

    pub fn quotients(divisor: Term, signed: bool) -> [Term; 2] {
        let least = Term::sign_bit(divisor.width());
        if signed {
            [least, !least].map(|end| end.sdiv(divisor))
        } else {
            [least.like(0), least.like(u128::MAX).udiv(divisor)]
        }
    }

    pub fn suits(self, divisor: Term) -> Term {
        let (shift, own) = (u128::from(self.shift), Inverse::quotients(divisor, self.signed));
        let odd = divisor >> shift;
        let is_bounded = self.quotients[0].equals(own[0]) & self.quotients[1].equals(own[1]) & self.has_room();
        is_positive(self.signed, divisor) & (odd << shift).equals(divisor) & (odd * self.factor).is(1) & is_bounded
    }

    /// Whether the shift loses no bit of a quotient.
    pub fn has_room(self) -> Term {
        Term::all(self.quotients.map(|quotient| {
            let shift = quotient.like(self.shift.into());
            quotient.equals(if self.signed { (quotient << shift).ashr(shift) } else { quotient << shift >> shift })
        }))
    }

    /// What the formulas take for one lane.
    pub fn numbers(self) -> [Term; 4] {
        let ([least, greatest], shift) = (self.quotients, u128::from(self.shift));
        [self.factor, self.factor.like(shift), -least << shift, greatest - least]
    }
}

pub fn is_positive(signed: bool, number: Term) -> Term {
    !number.is(0) & !(Term::from(signed) & number.sign())
}

/// The quotient of a dividend that is a multiple.
pub fn quotient<A: Algebra>(x: &mut A, signed: bool, a: A::Value, [factor, shift, ..]: [A::Value; 4]) -> A::Value {
    let scaled = x.int(Mul, [a, factor]);
    x.int(if signed { AShr } else { LShr }, [scaled, shift])
}

/// A number that is least for the multiples. They take up all the lowest, so that no other dividend can have one.
pub fn rank<A: Algebra>(x: &mut A, a: A::Value, [factor, shift, bias, _]: [A::Value; 4]) -> A::Value {
    let scaled = x.int(Mul, [a, factor]);
    let raised = x.int(Add, [scaled, bias]);
    x.int(FShr, [raised, raised, shift])
}

/// Compares the remainder with zero, by `Eq` or `Ne`.
pub fn test<A: Algebra>(x: &mut A, predicate: IntPredicate, a: A::Value, numbers: [A::Value; 4]) -> A::Value {
    let (rank, last) = (rank(x, a, numbers), numbers[3]);
    x.int(ICmp(if predicate == IntPredicate::Eq { IntPredicate::Ule } else { IntPredicate::Ugt }), [rank, last])
}
