//! What is shorter where the source's flags make a promise, or leave the order of a reduction open.

use lanelaw_model::rule::{Across, Pattern};
use lanelaw_spec::semantics::{Flag, Flags, Move, Op, TypedOp};
use lanelaw_spec::types::Element;

use super::shortcuts::shortcut;
use super::{Importer, Outcome};
use crate::select::{self, Id, Kind, Pick, Ty, Values};

/// A rule that folds lanes pays only in the place of so many operations.
const FEWEST_FOLDED: u32 = 3;

impl Importer<'_> {
    /// An operation that has a rule, with the use of its flags, unless it does nothing.
    pub fn flagged(&mut self, op: TypedOp, flags: Flags, operands: &[Id]) -> Id {
        if let Some(value) = shortcut(&self.dag, op, operands) {
            return value;
        }
        if flags != Flags::NONE
            && self.gains_by_flags(op, self.ty(operands[0]))
            && let Some((flag, pattern)) = Pattern::assuming(op)
            && flags.has(flag)
        {
            let lanes = self.ty(operands[0]).lanes;
            return select::build(&mut self.dag, &pattern, operands, &[], lanes);
        }
        let other = match (op.op, operands) {
            (Op::Mul, &[a, b]) => self.widening_product(op, [a, b]),
            (Op::Minimum | Op::Maximum, &[a, b]) => self.builder(self.ty(a).lanes).bounded(op, true, [a, b]),
            _ => None,
        };
        let value = other.unwrap_or_else(|| self.apply(op, operands));
        if matches!(op.op, Op::ICmp(_)) {
            self.offer_lane_test(value);
        }
        value
    }

    /// Lanes that have to be extended are cheaper without a sign, and so are those that are compared in halves.
    fn gains_by_flags(&self, op: TypedOp, operand: Ty) -> bool {
        match op.op {
            Op::MinNum | Op::MaxNum => op.from.format().is_some_and(|format| !self.target.extremes.contains(&format)),
            Op::UIToFP => matches!(operand.bits, 32 | 64),
            Op::ICmp(_) => matches!(op.from, Element::Int(8 | 16 | 32)) && !operand.is_scalar(),
            _ => false,
        }
    }

    /// Of a fixed vector.
    pub fn float_reduction(&mut self, op: TypedOp, flags: Flags, start: Option<Id>, vector: Id) -> Outcome<Id> {
        let (ty, goal) = (self.ty(vector), Across::Fold(op));
        let room = self.holding(ty.lanes);
        let fits = |goal| self.longest_cut(goal, ty.bits).is_some_and(|longest| room.min <= longest.min);
        // An extreme with a start is a `vp.reduce`, which `verify` follows only in lane order.
        let is_halved = op.reduces_in_any_order(flags) && (start.is_none() || flags.has(Flag::Reassoc));
        let steps = if is_halved { ty.lanes.min.ilog2() } else { ty.lanes.min - 1 };
        if steps >= FEWEST_FOLDED && fits(goal) && fits(Across::Move(Move::Resize)) {
            // An extreme has no start, but is not changed by meeting a lane twice.
            let start = start.unwrap_or_else(|| self.lane(vector, 0));
            let operands = [start, self.resized(vector, room)?, self.count(ty.lanes)];
            return Ok(self.node(Kind::Across(goal, None), Ty::scalar(ty.bits), &operands));
        }
        let parts = match is_halved {
            true => vec![self.by_halves(op, flags, vector)],
            false => (0..ty.lanes.min).map(|lane| self.lane(vector, lane)).collect(),
        };
        let sum = start.into_iter().chain(parts).reduce(|sum, part| self.flagged(op, flags, &[sum, part]));
        Ok(sum.expect("a vector has a lane"))
    }

    /// The lanes past a power of two are reduced on their own.
    fn by_halves(&mut self, op: TypedOp, flags: Flags, vector: Id) -> Id {
        let lanes = self.ty(vector).lanes.min;
        if lanes == 1 {
            return vector;
        }
        let half = lanes.next_power_of_two() / 2;
        let parts =
            [(0, half), (half, lanes - half)].map(|(from, count)| self.slice(vector, from, count, Pick::Poison));
        if lanes.is_power_of_two() {
            let combined = self.flagged(op, flags, &parts);
            return self.by_halves(op, flags, combined);
        }
        let parts = parts.map(|part| self.by_halves(op, flags, part));
        self.flagged(op, flags, &parts)
    }
}
