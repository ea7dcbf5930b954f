//! Runs the compiler's formulas on unknowns.

use lanelaw_model::layout::Fill;
use lanelaw_model::wide::{Halves, WORD};
use lanelaw_spec::semantics::{Algebra, Flags, Lane, TypedOp};
use lanelaw_spec::term::Term;

use crate::sheet::{HeldLane, Sheet, hex};

/// Every operation means what the semantics says, wide ones too. So a claim is about one step of rewriting.
pub(super) struct Symbolic<'s> {
    pub sheet: &'s mut Sheet,
    operands: Vec<HeldLane>,
    undefined: Term,
}

impl Algebra for Symbolic<'_> {
    type Value = Lane;

    fn bits(&self, value: Lane) -> u32 {
        value.bits.width()
    }

    fn number(&mut self, bits: u32, number: u128) -> Lane {
        Lane::exactly(Term::constant(bits, number))
    }

    fn apply(&mut self, op: TypedOp, operands: &[Lane]) -> Lane {
        let choice = op.choice_width().map_or(Term::FALSE, |width| self.sheet.unknown(width));
        self.undefined = self.undefined | op.is_undefined(operands);
        op.apply(Flags::NONE, operands, choice)
    }
}

impl Halves for Symbolic<'_> {
    fn split(&mut self, Lane { bits, poison, .. }: Lane) -> [Lane; 2] {
        [bits.trunc(WORD), bits.high(bits.width() - WORD)].map(|half| Lane::exactly(half).poisoned_if(poison))
    }

    fn join(&mut self, [low, high]: [Lane; 2]) -> Lane {
        Lane::exactly(high.bits.concat(low.bits)).poisoned_if(low.poison | high.poison)
    }
}

impl<'s> Symbolic<'s> {
    pub fn new(sheet: &'s mut Sheet) -> Symbolic<'s> {
        Symbolic { sheet, operands: Vec::new(), undefined: Term::FALSE }
    }

    /// Any value, or poison.
    pub fn operand(&mut self, bits: u32) -> Lane {
        self.operands.push(self.sheet.operand(["a", "b", "c"][self.operands.len()], bits, (bits, Fill::Any)));
        self.operands[self.operands.len() - 1].value()
    }

    pub fn operands(&mut self, op: TypedOp) -> Vec<Lane> {
        (0..op.op.arity()).map(|index| self.operand(op.operand(index).bits())).collect()
    }

    /// Claims that the operation allows `got`, and is undefined wherever the formula is.
    pub fn refines(self, op: TypedOp, operands: &[Lane], got: Lane) {
        let expected = op.apply(Flags::NONE, operands, got.bits);
        self.sheet.show("expected", || hex(expected.bits));
        self.sheet.show("got", || hex(got.bits));
        let (is_free, is_defined) = (op.is_undefined(operands), !self.undefined);
        for holds in [!got.poison, !got.any_nan & expected.bits.equals(got.bits)] {
            let holds = is_free | is_defined & (expected.poison | holds);
            self.sheet.claim(&self.operands, holds, "the formula gives another result");
        }
    }
}
