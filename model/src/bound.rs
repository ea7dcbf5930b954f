//! An extreme of a float and a constant as one comparison and a `select`.
//!
//! The prover shows [`Bound::apply`] right for every constant that [`Bound::admits`], and the compiler uses no other.

use lanelaw_spec::semantics::{Algebra, FloatPredicate, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Format};

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub format: Format,
    pub is_greatest: bool,
    /// As `minimum` and `maximum` do, and `minimumnum` and `maximumnum` do not.
    pub keeps_nan: bool,
    /// Processors' own extremes are strict, but that gets one of the two zeros wrong.
    pub is_strict: bool,
}

impl Bound {
    pub fn admits(self, constant: Term) -> Term {
        let tie_gives_constant = self.is_strict != self.keeps_nan;
        let wrong_zero = u128::from(self.is_greatest == tie_gives_constant) << (self.format.bits() - 1);
        !constant.is_nan(self.format) & !constant.is(wrong_zero)
    }

    pub fn apply<A: Algebra>(self, x: &mut A, a: A::Value, constant: A::Value) -> A::Value {
        let predicate = match (self.is_greatest == self.keeps_nan, self.is_strict) {
            (true, true) => FloatPredicate::Olt,
            (true, false) => FloatPredicate::Ole,
            (false, true) => FloatPredicate::Ogt,
            (false, false) => FloatPredicate::Oge,
        };
        let holds = x.apply(TypedOp::on(Op::FCmp(predicate), Element::Float(self.format)), &[a, constant]);
        x.int(Op::Select, if self.keeps_nan { [holds, constant, a] } else { [holds, a, constant] })
    }
}
