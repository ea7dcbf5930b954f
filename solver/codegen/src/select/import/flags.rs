//! Extremes and reductions of floats, which are shorter where the source promises no NaN or leaves the order open.

use lanelaw_model::rule::{Across, Pattern};
use lanelaw_spec::semantics::{Flag, Flags, Move, TypedOp};

use super::{Importer, Outcome};
use crate::select::{self, Id, Kind, Pick, Ty, Values};

/// Fewer lanes than these are taken out one by one, though a rule could fold them.
const FEWEST_FOLDED: u32 = 4;

impl Importer<'_> {
    /// An operation that has a rule, with the use of its flags.
    pub fn flagged(&mut self, op: TypedOp, flags: Flags, operands: &[Id]) -> Id {
        let is_slow = |format| !self.target.extremes.contains(&format);
        if flags.has(Flag::Nnan)
            && op.from.format().is_some_and(is_slow)
            && let Some(pattern) = Pattern::by_comparison(op)
        {
            let lanes = self.ty(operands[0]).lanes;
            return select::build(&mut self.dag, &pattern, operands, &[], lanes);
        }
        self.apply(op, operands)
    }

    /// Of a fixed vector.
    pub fn float_reduction(&mut self, op: TypedOp, flags: Flags, start: Option<Id>, vector: Id) -> Outcome<Id> {
        let (ty, goal) = (self.ty(vector), Across::Fold(op));
        let room = self.holding(ty.lanes);
        let fits = |goal| self.longest_cut(goal, ty.bits).is_some_and(|longest| room.min <= longest.min);
        if ty.lanes.min >= FEWEST_FOLDED && fits(goal) && fits(Across::Move(Move::Resize)) {
            // An extreme has no start, but is not changed by meeting a lane twice.
            let start = start.unwrap_or_else(|| self.lane(vector, 0));
            let operands = [start, self.resized(vector, room)?, self.count(ty.lanes)];
            return Ok(self.node(Kind::Across(goal, None), Ty::scalar(ty.bits), &operands));
        }
        let parts = match op.reduces_in_any_order(flags) {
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
