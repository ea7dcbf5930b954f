//! Moves lanes into half or twice as many scalable registers: fixed ones by a shuffle, and scalable ones by the rules that
//! resize, slide and splice.

use crate::build::{Arguments, Builder};
use crate::ssa::Operand;
use lanelaw_model::layout::Layout;
use lanelaw_model::rule::{Across, MachineRule};
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::Move;
use lanelaw_spec::types::Count;

use super::{Held, Parts, Planner};
use crate::select::Pick;

/// Whether a value can be regrouped from one layout to the other. Lanes move whole, so they keep their fill.
pub fn are_neighbours(target: &Target, from: Layout, to: Layout) -> bool {
    let (short, long) = (from.lanes.min(to.lanes), from.lanes.max(to.lanes));
    let is_grouped = |layout: Layout| target[layout.class].bits.scalable && layout.lane_bits > 1;
    (from.lane_bits, from.fill) == (to.lane_bits, to.fill)
        && is_grouped(from)
        && is_grouped(to)
        && long.min == 2 * short.min
}

impl Planner<'_> {
    pub(super) fn regroup(&self, builder: &mut Builder, held: &Held, to: Layout, parts: &[Operand]) -> Option<Parts> {
        let (from, long) = (held.layout, held.layout.lanes.max(to.lanes));
        if !long.scalable {
            let picks = Vec::from_iter((0..held.ty.lanes.min).map(|lane| Pick::Lane { operand: 0, lane }));
            return self.shuffle(builder, held.ty, to, &picks, from, &[parts]);
        }
        let rule = |goal, bits, taken: Option<Count>, made: Count| {
            let fits = |rule: &&MachineRule| {
                rule.operands.first().map(|held| held.lanes) == taken
                    && rule.result.as_ref().is_some_and(|held| held.lanes == made)
            };
            self.catalog.across(goal, bits).iter().map(|rule| &rule.statement).find(fits)
        };
        let count = |lanes| rule(Across::Count(lanes), u64::BITS, None, Count::ONE);
        let resize = rule(Across::Move(Move::Resize), to.lane_bits, Some(from.lanes), to.lanes)?;
        let splice = rule(Across::Move(Move::Splice), to.lane_bits, Some(long), long)?;
        let down = rule(Across::Move(Move::Down), to.lane_bits, Some(long), long)?;
        let zero = Operand::Register(builder.bytes(splice.operands[2].layout.class, &[]));

        let mut apply = |rule: &MachineRule, inputs: &[Operand]| {
            builder.apply(&rule.sequence, Arguments { inputs, ..Arguments::default() })[0]
        };
        let half = apply(count(long.min / 2)?, &[]);
        let part = |index: usize| {
            if from.lanes == long {
                let whole = parts[index / 2];
                let lowered = if index.is_multiple_of(2) { whole } else { apply(down, &[whole, half]) };
                return apply(resize, &[lowered]);
            }
            let low = apply(resize, &[parts[2 * index]]);
            let Some(&high) = parts.get(2 * index + 1) else { return low };
            let high = apply(resize, &[high]);
            apply(splice, &[low, high, zero, half])
        };
        Some((0..to.parts(held.ty.lanes)).map(part).collect())
    }
}
