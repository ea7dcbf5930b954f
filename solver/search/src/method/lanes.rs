//! Moves single lanes between vectors and scalars, which is how a value is scalarized and put together again.

use lanelaw_codegen::build::{Arguments, Builder};
use lanelaw_codegen::ssa::Operand;
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape;
use lanelaw_model::rule::Goal;

use super::{Held, Parts, Planner, anything};
use crate::catalog::Machine;

/// The shortest of `rules` that extracts or inserts this lane of a value. With `fresh`, the other lanes of its
/// register do not matter.
pub fn lane_rule(rules: &[Machine], vector: Layout, lane: u32, fresh: bool) -> Option<&Machine> {
    let index = reshape::run(reshape::index_in_part, [lane, vector.lanes.min]);
    let does_it = |rule: &&Machine| match rule.statement.goal {
        Goal::Extract(at) => at == index,
        Goal::Insert(at) => at == index && (fresh || rule.statement.operands.len() == 2),
        _ => false,
    };
    rules.iter().filter(does_it).min_by_key(|rule| (rule.statement.operands.len(), rule.statement.sequence.steps.len()))
}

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
        let lane = |lane| Some(extract(builder, lane_rule(rules, from.layout, lane, false)?, parts, lane));
        (0..from.ty.lanes.min).map(lane).collect()
    }

    pub(super) fn collect(&self, builder: &mut Builder, from: &Held, to: Layout, scalars: &[Operand]) -> Option<Parts> {
        let rules = self.catalog.moves(from.ty.bits).inserts.get(&(to, from.layout))?;
        let mut parts = vec![anything(builder, to); to.parts(from.ty.lanes)];
        for (lane, &scalar) in (0u32..).zip(scalars) {
            insert(builder, lane_rule(rules, to, lane, lane.is_multiple_of(to.lanes.min))?, &mut parts, lane, scalar);
        }
        Some(parts)
    }
}
