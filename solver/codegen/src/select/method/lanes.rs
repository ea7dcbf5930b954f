//! Moves single lanes between vectors and scalars, which is how a value is scalarized and put together again.

use crate::build::{Arguments, Builder};
use crate::ssa::Operand;
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape;

use super::{Held, Parts, Planner, anything};
use crate::select::catalog::Machine;

fn part_of(lane: u32, vector: Layout) -> usize {
    reshape::run(reshape::part_of, [lane, vector.lanes.min]) as usize
}

pub fn extract(builder: &mut Builder, rule: &Machine, parts: &[Operand], lane: u32) -> Operand {
    let inputs = &[parts[part_of(lane, rule.statement.operands[0].layout)]];
    builder.apply(&rule.statement.sequence, Arguments { inputs, ..Arguments::default() })[0]
}

pub fn insert(builder: &mut Builder, rule: &Machine, parts: &mut [Operand], lane: u32, scalar: Operand) {
    let vector = rule.statement.result.as_ref().expect("an insert has a result").layout;
    let part = &mut parts[part_of(lane, vector)];
    let inputs = &[*part, scalar][2 - rule.statement.operands.len()..];
    *part = builder.apply(&rule.statement.sequence, Arguments { inputs, ..Arguments::default() })[0];
}

impl Planner<'_> {
    pub(super) fn scatter(&self, builder: &mut Builder, from: &Held, to: Layout, parts: &[Operand]) -> Option<Parts> {
        let rules = self.catalog.moves(from.ty.bits).extracts.get(&(from.layout, to))?;
        let lane = |lane| Some(extract(builder, rules.get(from.layout, lane, false)?, parts, lane));
        (0..from.ty.lanes.min).map(lane).collect()
    }

    pub(super) fn collect(&self, builder: &mut Builder, from: &Held, to: Layout, scalars: &[Operand]) -> Option<Parts> {
        let rules = self.catalog.moves(from.ty.bits).inserts.get(&(to, from.layout))?;
        let mut parts: Parts = smallvec::smallvec![anything(builder, to); to.parts(from.ty.lanes)];
        for (lane, &scalar) in (0u32..).zip(scalars) {
            insert(builder, rules.get(to, lane, lane.is_multiple_of(to.lanes.min))?, &mut parts, lane, scalar);
        }
        Some(parts)
    }
}
