//! Division by a constant, without dividing.

use lanelaw_model::divide::{self, Method};
use lanelaw_model::multiple::{self, Inverse};
use lanelaw_spec::ir::{self, Operand};
use lanelaw_spec::semantics::{Algebra, IntPredicate, Op};
use lanelaw_spec::term::Term;

use super::Importer;
use super::formulas::{Builder, Planes};
use super::packing::container;
use crate::select::{Id, Values};

/// The operands of a division of an unknown by a constant, extended to a lane's width.
struct Division {
    signed: bool,
    bits: u32,
    a: Planes,
    divisor: Planes,
    /// One for all lanes, or one for each.
    divisors: Vec<u64>,
}

impl Division {
    fn is_negative(&self, divisor: u64) -> bool {
        self.signed && divisor >> (self.bits - 1) == 1
    }

    /// Whether the divisor is a power of two, for which there are rules.
    fn is_shift(&self) -> bool {
        matches!(self.divisors[..], [only] if only.is_power_of_two() && only > self.signed.into() && !self.is_negative(only))
    }
}

impl Builder<'_> {
    fn division(&mut self, op: Op, a: Planes, divisor: Planes) -> Option<Division> {
        self.dag.known(divisor.low).filter(|_| a.high.is_none() && self.dag.known(a.low).is_none())?;
        let (bits, signed) = (container(self.bits(a).into()), matches!(op, Op::SDiv | Op::SRem));
        let [a, divisor] = [a, divisor].map(|it| self.resized(it, bits, if signed { Op::SExt } else { Op::ZExt }));
        // A zero is undefined behaviour, or stands for a lane that is `undef`.
        let divisors = Vec::from_iter(self.numbers_of(divisor.low)?.into_iter().map(|divisor| divisor.max(1)));
        Some(Division { signed, bits, a, divisor, divisors })
    }

    /// A constant for each of the numbers that all lanes have.
    fn columns<const N: usize>(&mut self, lanes: &[[Term; N]]) -> [Planes; N] {
        let numbers = |i: usize| Vec::from_iter(lanes.iter().filter_map(|lane| lane[i].value()));
        std::array::from_fn(|i| self.numbers(lanes[0][i].width(), &numbers(i)))
    }

    /// The numbers of a divisor's inverse. Only whole lanes have them, as the proof covers no other width.
    fn inverse(&mut self, op: Op, a: Planes, divisor: Planes) -> Option<[Planes; 4]> {
        let own = self.bits(a);
        let division = self.division(op, a, divisor).filter(|it| it.bits == own)?;
        // A remainder by a power of two is a mask.
        (matches!(op, Op::UDiv | Op::SDiv) || !division.is_shift()).then_some(())?;
        let numbers = |&divisor: &u64| {
            Some(Inverse::of(Term::constant(division.bits, divisor.into()), division.signed)?.numbers())
        };
        Some(self.columns(&division.divisors.iter().map(numbers).collect::<Option<Vec<_>>>()?))
    }

    /// A quotient that is promised to be exact.
    pub fn by_inverse(&mut self, op: Op, a: Planes, divisor: Planes) -> Option<Planes> {
        let numbers = self.inverse(op, a, divisor)?;
        Some(multiple::quotient(self, op == Op::SDiv, a, numbers))
    }

    /// A quotient or a remainder.
    pub fn by_reciprocal(&mut self, op: Op, a: Planes, divisor: Planes) -> Option<Planes> {
        let (own, division) = (self.bits(a), self.division(op, a, divisor)?);
        let Division { signed, bits, a, divisor, ref divisors } = division;
        if division.is_shift() {
            let result = self.dag.integer(op, &[a.low, divisor.low]);
            return Some(self.resized(result.into(), own, Op::Trunc));
        }

        let (method, numbers) = [false, true].into_iter().find_map(|is_long| {
            let method = Method { bits, signed, is_long };
            let numbers = divisors.iter().map(|&divisor| Some(method.numbers(method.reciprocal(divisor)?)));
            Some((method, numbers.collect::<Option<Vec<[Term; 3]>>>()?))
        })?;
        let numbers = self.columns(&numbers);
        let negative = divisors
            .iter()
            .any(|&it| division.is_negative(it))
            .then(|| self.with(Op::AShr, divisor, (bits - 1).into()));
        let mut result = method.quotient(self, a, numbers, negative);
        if matches!(op, Op::URem | Op::SRem) {
            result = divide::remainder(self, [a, divisor, result]);
        }
        Some(self.resized(result, own, Op::Trunc))
    }
}

impl Importer<'_> {
    /// A remainder that is only compared with zero need not be found.
    #[inline]
    pub fn offer_multiple_test(&mut self, compared: Id, predicate: IntPredicate, operands: &[Operand]) -> Option<()> {
        let ir::Kind::Lanewise { op: op @ (Op::URem | Op::SRem), operands: divided, .. } =
            &self.definition(&operands[0])?.kind
        else {
            return None;
        };
        let other = self.single(&operands[1]).ok()?;
        (self.splat_of(other) == Some(0) && self.is_used_once(&operands[0])).then_some(())?;
        let (a, divisor) = (self.planes(&divided[0]).ok()?, self.planes(&divided[1]).ok()?);
        let mut x = self.builder(self.ty(compared).lanes);
        let numbers = x.inverse(*op, a, divisor)?;
        let tested = multiple::test(&mut x, predicate, a, numbers);
        self.skeleton.equal.push((compared, tested.low));
        Some(())
    }
}
