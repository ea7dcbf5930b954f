//! Other ways to the result of a product or a quotient, which z3 could not find by itself.

use lanelaw_model::divide::{self, Method};
use lanelaw_model::multiple::{self, Inverse};
use lanelaw_spec::semantics::IntPredicate::{Eq, Ne};
use lanelaw_spec::semantics::{Algebra, Flag, Flags, Op, TypedOp};
use lanelaw_spec::term::{BinaryOp, Node, Term};

use super::Lane;
use super::operations::{Formulas, exact};
use crate::generic::DIVISION_WIDTHS;
use crate::verify::Walk;
use crate::verify::claims::Need;
use crate::verify::names::{is_plain, stripped};

impl Walk<'_> {
    /// A quotient or a remainder by a constant, if the machine has it by way of a reciprocal.
    pub(super) fn by_reciprocal(&mut self, TypedOp { op, to, .. }: TypedOp, operands: &[Term]) -> Option<Term> {
        let (bits, signed) = (to.bits(), matches!(op, Op::SDiv | Op::SRem));
        let &[a, divisor] = operands else { return None };
        let number = divisor
            .value()
            .filter(|number| op.can_trap() && DIVISION_WIDTHS.contains(&bits) && number.count_ones() > 1)?;
        // One lane that needs the long method gives it to all, and z3 is slow to find that the other agrees.
        let long = Method { bits, signed, is_long: true }.reciprocal(number as u64)?;
        let product =
            Formulas(self, None).int(if signed { Op::SMulH } else { Op::UMulH }, [a, long.factor].map(Lane::exactly));
        let is_long = is_plain(product.bits);
        let found = [is_long, !is_long].into_iter().find_map(|is_long| {
            let (method, mut x) = (Method { bits, signed, is_long }, Formulas(self, None));
            let numbers = method.numbers(method.reciprocal(number as u64)?).map(Lane::exactly);
            let negative = (signed && divisor.sign() == Term::TRUE).then(|| Lane::exactly(a.like(u128::MAX)));
            let mut result = method.quotient(&mut x, Lane::exactly(a), numbers, negative);
            if matches!(op, Op::URem | Op::SRem) {
                result = divide::remainder(&mut x, [Lane::exactly(a), Lane::exactly(divisor), result]);
            }
            (x.1.is_none() && is_plain(result.bits)).then_some(result.bits)
        })?;
        self.trust("the obligations `divide.quotient` and `divide.remainder`, which `lanelaw prove` proves".into());
        Some(found)
    }

    /// An exact quotient by a constant, or a remainder's comparison with zero, if the machine has it by way of an inverse.
    pub(super) fn by_inverse(&mut self, op: Op, flags: Flags, operands: &[Term]) -> Option<Term> {
        let &[first, second] = operands else { return None };
        let (a, divisor, signed) = match (op, first.node()) {
            (Op::UDiv | Op::SDiv, _) if flags.has(Flag::Exact) => (first, second, op == Op::SDiv),
            (Op::ICmp(Eq | Ne), Node::Binary(rest @ (BinaryOp::URem | BinaryOp::SRem), a, divisor))
                if second.value() == Some(0) =>
            {
                (a, divisor, rest == BinaryOp::SRem)
            }
            _ => return None,
        };
        let inverse = Inverse::of(divisor, signed).filter(|_| DIVISION_WIDTHS.contains(&a.width()))?;
        let (mut x, a, numbers) = (Formulas(self, None), Lane::exactly(a), inverse.numbers().map(Lane::exactly));
        let found = match op {
            Op::ICmp(predicate) => {
                let (rank, _) = stripped(multiple::rank(&mut x, a, numbers).bits);
                is_plain(rank).then(|| multiple::test(&mut x, predicate, a, numbers))
            }
            _ => Some(multiple::quotient(&mut x, signed, a, numbers)).filter(|quotient| is_plain(quotient.bits)),
        };
        let found = found.filter(|_| x.1.is_none())?;
        self.trust("the obligation `divide.multiple`, which `lanelaw prove` proves".into());
        Some(found.bits)
    }

    /// The high half of a signed product, if the machine has that of the unsigned one.
    pub(super) fn by_unsigned_product(&mut self, op: TypedOp, operands: &[Term]) -> Option<Term> {
        let (Op::SMulH, &[a, b]) = (op.op, operands) else { return None };
        let unsigned = TypedOp { op: Op::UMulH, ..op };
        let high = self.computed(unsigned, Flags::NONE, &exact(operands))?;
        let corrected =
            |high: Term, [a, b]: [Term; 2]| high - a.sign().select(b, b.like(0)) - b.sign().select(a, a.like(0));
        // z3 is far quicker with each pair of signs on its own.
        let holds = |signs: [bool; 2]| {
            let any = signs.map(|sign| Term::from(sign).concat(Term::variable(a.width() - 1)));
            let [own, other] = [op, unsigned].map(|op| op.apply(Flags::NONE, &exact(&any), Term::FALSE).bits);
            self.world.task.judge.decide(own.equals(corrected(other, any)), Need::Obligation).0 == Some(true)
        };
        let is_proved = [[false, false], [false, true], [true, false], [true, true]].into_iter().all(holds);
        is_proved.then(|| self.same_as(corrected(high, [a, b])))
    }

    /// A product of two extended numbers, in terms of the machine's own extensions.
    pub(super) fn long_product(&mut self, op: TypedOp, operands: &[Term]) -> Option<Term> {
        (op.op == Op::Mul && op.to.bits() == 64).then_some(())?;
        let own = |&a: &Term| {
            if a.value().is_some() { a } else { self.adopt(a, Term::FALSE, |lane| lane.equals(a)).unwrap_or(a) }
        };
        let theirs = Vec::from_iter(operands.iter().map(own));
        (theirs != operands).then(|| self.computed(op, Flags::NONE, &exact(&theirs)))?
    }

    /// A product with a constant, if the machine has the one with that constant's opposite.
    pub(super) fn negated_product(&mut self, op: TypedOp, operands: &[Term]) -> Option<Term> {
        let &[a, factor] = operands else { return None };
        let format = op.to.format().filter(|_| op.op == Op::FMul && factor.value().is_some())?;
        let opposite = self.computed(op, Flags::NONE, &exact(&[a, factor.fneg()]))?;
        let any = Term::variable(a.width());
        let [own, other] =
            [factor, factor.fneg()].map(|factor| op.apply(Flags::NONE, &exact(&[any, factor]), Term::FALSE));
        let claim = other.any_nan.select(own.any_nan & other.bits.is_nan(format), own.allows(op.to, other.bits.fneg()));
        (self.world.task.judge.decide(claim, Need::Obligation).0 == Some(true)).then(|| opposite.fneg())
    }
}
