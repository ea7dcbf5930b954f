//! What each operation means on one lane. The interpreter and the prover both read these definitions, and no other.

mod across;
mod algebra;
mod compound;
mod float;
mod integer;
mod op;

pub use across::{Access, Addressing, INDEX_BITS, Move, Origin, granted};
pub use algebra::Algebra;
pub use compound::Compound;
pub use op::{Flag, Flags, FloatPredicate, IntPredicate, Op, TypedOp};

use smallvec::SmallVec;

use crate::term::Term;
use crate::types::Element;

/// One lane of a value, as the set of bit patterns that may stand for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    pub bits: Term,
    /// When this holds, any bits may stand for the lane.
    pub poison: Term,
    /// When this holds, `bits` is a NaN that arithmetic made, and any NaN may stand for it.
    pub any_nan: Term,
}

impl Lane {
    pub fn exactly(bits: Term) -> Lane {
        Lane { bits, poison: Term::FALSE, any_nan: Term::FALSE }
    }

    pub fn poison(width: u32) -> Lane {
        Lane::exactly(Term::constant(width, 0)).poisoned_if(Term::TRUE)
    }

    pub fn poisoned_if(self, condition: Term) -> Lane {
        Lane { poison: self.poison | condition, ..self }
    }

    /// Whether `bits` may stand for this lane of type `element`.
    pub fn allows(self, element: Element, bits: Term) -> Term {
        let other_nan = element.format().map_or(Term::FALSE, |format| self.any_nan & bits.is_nan(format));
        self.poison | bits.equals(self.bits) | other_nan
    }
}

impl TypedOp {
    /// The width of the choice that [`TypedOp::apply`] takes. Every value of it gives an allowed result.
    pub fn choice_width(self) -> Option<u32> {
        match self.op {
            Op::Freeze => Some(self.to.bits()),
            Op::FMulAdd | Op::MinNum | Op::MaxNum => Some(1),
            _ => None,
        }
    }

    /// Whether an operation that takes this one's result can tell which of its allowed results it was.
    pub fn shows_choice_to(self, user: TypedOp) -> bool {
        let ignores_payload = user.op.reads_floats() && !matches!(user.op, Op::FNeg | Op::FAbs | Op::CopySign);
        self.op.is_open() && (self.choice_width().is_some() || !ignores_payload || user.from != self.to)
    }

    /// The result on one lane. `choice` is only read by the operations that have a [`TypedOp::choice_width`].
    ///
    /// The fast-math flags other than `nnan` and `ninf` allow more results than this gives; the strict one is
    /// always among them.
    pub fn apply(self, flags: Flags, operands: &[Lane], choice: Term) -> Lane {
        let mut bits = SmallVec::<[Term; 3]>::new();
        operands.iter().for_each(|lane| bits.push(lane.bits));
        let result = match (self.op, operands) {
            (Op::Freeze, &[a]) => {
                return Lane { any_nan: a.any_nan & !a.poison, ..Lane::exactly(a.poison.select(choice, a.bits)) };
            }
            (Op::Select, &[condition, a, b]) => {
                let pick = |field: fn(Lane) -> Term| condition.bits.select(field(a), field(b));
                let lane = Lane { bits: pick(|x| x.bits), poison: pick(|x| x.poison), any_nan: pick(|x| x.any_nan) };
                return lane.poisoned_if(condition.poison | float::breaks(flags, self.to, lane.bits));
            }
            _ if self.from.format().is_some() || self.to.format().is_some() => float::apply(self, flags, &bits, choice),
            _ => integer::apply(self, flags, &bits),
        };
        result.poisoned_if(Term::any(operands.iter().map(|lane| lane.poison)))
    }

    /// Whether the behaviour is undefined on these operands.
    pub fn is_undefined(self, operands: &[Lane]) -> Term {
        match (self.op, operands) {
            (Op::UDiv | Op::URem, [_, b]) => b.poison | b.bits.is(0),
            (Op::SDiv | Op::SRem, [a, b]) => {
                let least = a.poison | a.bits.equals(Term::sign_bit(a.bits.width()));
                b.poison | b.bits.is(0) | least & b.bits.is(u128::MAX)
            }
            _ => Term::FALSE,
        }
    }

    /// Whether a reduction by it may combine its lanes in any order and grouping.
    pub fn reduces_in_any_order(self, flags: Flags) -> bool {
        flags.has(Flag::Reassoc) || !matches!(self.op, Op::FAdd | Op::FMul)
    }

    /// For an integer operation that reduces in any order, the operand that changes nothing.
    pub fn identity(self) -> Option<Term> {
        let width = self.to.bits();
        match self.op {
            Op::Add | Op::Or | Op::Xor | Op::UMax => Some(Term::constant(width, 0)),
            Op::Mul => Some(Term::constant(width, 1)),
            Op::And | Op::UMin => Some(Term::constant(width, u128::MAX)),
            Op::SMax => Some(Term::sign_bit(width)),
            Op::SMin => Some(!Term::sign_bit(width)),
            _ => None,
        }
    }
}
