//! Division by any constant as a product with its reciprocal (Granlund and Montgomery, 1994).
//!
//! The prover shows [`Method::quotient`] right for every reciprocal that [`Method::is_exact`] admits, and the compiler
//! uses no other.

use lanelaw_spec::semantics::Algebra;
use lanelaw_spec::semantics::Op::*;
use lanelaw_spec::term::{Term, low_bits};

#[derive(Clone, Copy, Debug)]
pub struct Method {
    /// At most 64.
    pub bits: u32,
    pub signed: bool,
    /// Whether the reciprocal has one bit more than a product takes, which adds the dividend once. Every divisor has
    /// such a one.
    pub is_long: bool,
}

/// The number that [`Method::whole`] gives, over 2 to the power of the width and `shift`.
#[derive(Clone, Copy, Debug)]
pub struct Reciprocal {
    pub factor: Term,
    pub shift: u32,
}

impl Method {
    /// Every shift that a reciprocal may have.
    pub fn shifts(self) -> std::ops::Range<u32> {
        0..self.bits + u32::from(self.is_long && !self.signed)
    }

    /// For a divisor that is not zero.
    pub fn reciprocal(self, divisor: u64) -> Option<Reciprocal> {
        let divisor = Term::constant(self.bits, divisor.into());
        let size = self.size(divisor).value()?;
        // One more than this is the least factor that is great enough.
        let below = |exponent: u32| low_bits(exponent) / size + u128::from(self.signed && size.is_power_of_two());
        let at = |shift| Reciprocal { factor: divisor.like(below(self.bits + shift).wrapping_add(1)), shift };
        self.shifts().map(at).find(|&reciprocal| self.is_exact(reciprocal, divisor) == Term::TRUE)
    }

    pub fn size(self, divisor: Term) -> Term {
        if self.signed { divisor.abs() } else { divisor }
    }

    /// The low word of the product of a number and the reciprocal's numerator, and in two bits more, the rest.
    pub fn whole(self, factor: Term, number: Term, signed: bool) -> [Term; 2] {
        let extend = |term: Term, signed: bool, bits| if signed { term.sext(bits) } else { term.zext(bits) };
        let (both, room) = (2 * self.bits, self.bits + 2);
        let product = extend(number, signed, both) * extend(factor, signed, both);
        // Read without its sign, a negative factor is greater by just what is to be added.
        let adds = Term::from(self.is_long) & !(Term::from(self.signed && !signed) & factor.sign());
        let more = adds.select(extend(number, signed, room), Term::constant(room, 0));
        [product.trunc(self.bits), extend(product.high(self.bits), signed, room) + more]
    }

    /// Whether the reciprocal is too great by so little that no quotient shows it.
    pub fn is_exact(self, Reciprocal { factor, shift }: Reciprocal, divisor: Term) -> Term {
        let [excess, above] = self.whole(factor, self.size(divisor), false);
        let is_small = excess.zext(above.width()).ule(above.like(1 << (shift + u32::from(self.signed))));
        // The dividend plus a product of its own sign may overflow, which only a shift would show.
        let fits = if self.is_long { factor.sign() | Term::from(shift == 0) } else { !factor.sign() };
        let suits_negatives = !excess.is(0) & fits;
        above.is(1 << shift) & is_small & Term::from(self.signed).implies(suits_negatives)
    }

    /// What [`Method::quotient`] takes for one lane.
    pub fn numbers(self, Reciprocal { factor, shift }: Reciprocal) -> [Term; 3] {
        let first = if self.is_long && !self.signed { shift.min(1) } else { 0 };
        [factor, factor.like(first.into()), factor.like((shift - first).into())]
    }

    /// `negative` is all ones where the divisor is negative, and `None` if it is so nowhere.
    pub fn quotient<A: Algebra>(
        self,
        x: &mut A,
        a: A::Value,
        [factor, first, second]: [A::Value; 3],
        negative: Option<A::Value>,
    ) -> A::Value {
        let mut scaled = x.int(if self.signed { SMulH } else { UMulH }, [a, factor]);
        if self.is_long {
            // The unsigned sum could overflow, so it is halved on the way.
            let rest = (!self.signed).then(|| x.int(Sub, [a, scaled]));
            let more = rest.map_or(a, |rest| x.int(LShr, [rest, first]));
            scaled = x.int(Add, [more, scaled]);
        }
        if !self.signed {
            return x.int(LShr, [scaled, second]);
        }
        let parts = [x.int(AShr, [scaled, second]), x.with(LShr, a, (self.bits - 1).into())];
        let quotient = x.int(Add, parts);
        negative.map_or(quotient, |negative| {
            let flipped = x.int(Xor, [quotient, negative]);
            x.int(Sub, [flipped, negative])
        })
    }
}

pub fn remainder<A: Algebra>(x: &mut A, [a, divisor, quotient]: [A::Value; 3]) -> A::Value {
    let taken = x.int(Mul, [quotient, divisor]);
    x.int(Sub, [a, taken])
}
