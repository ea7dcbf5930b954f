//! What the search chose for a function, and what else it could have.

use lanelaw_model::instruction::SIMPLE;
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape::Reshape;
use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::types::{Count, Type};

use crate::decision::Decision;
use crate::extract;
use crate::graph::Ty;
use crate::import::ENTRY_WEIGHT;
use crate::rewrite::forms::derivation;

/// How many other layouts are shown for a value.
const RUNNERS_UP: usize = 2;

/// Costs count simple instructions, each weighted by how often its block is expected to run in one call.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub cost: f64,
    /// No choice is cheaper than this. It equals `cost` unless the extractor ran out of budget.
    pub lower_bound: f64,
    /// The cost under the other policy's node-by-node choice, if that can lower the function at all.
    pub node_by_node_cost: Option<f64>,
    /// The source's values, in order.
    pub values: Vec<ExplainedValue>,
    /// Each place where a vector is worked on one lane at a time.
    pub scalarized: Vec<(Position, String)>,
}

#[derive(Clone, Debug)]
pub struct ExplainedValue {
    pub name: String,
    pub ty: Type,
    /// `None` for a value that is never made on its own: it is constant, unused or folded into its users.
    pub made: Option<Made>,
}

#[derive(Clone, Debug)]
pub struct Made {
    pub layout: ExplainedLayout,
    pub rule: String,
    pub cost: f64,
    pub conversions: Vec<ExplainedConversion>,
    /// The next best layouts, each with what it would add to the function's cost.
    pub runners_up: Vec<(ExplainedLayout, f64)>,
}

#[derive(Clone, Debug)]
pub struct ExplainedLayout {
    /// As rules spell it.
    pub name: String,
    pub registers: usize,
    pub derivation: Vec<Reshape>,
}

#[derive(Clone, Debug)]
pub struct ExplainedConversion {
    pub to: ExplainedLayout,
    /// A block's name, or two with ` -> ` between for an edge.
    pub block: String,
    pub cost: f64,
}

fn instructions(cost: u64) -> f64 {
    cost as f64 / (ENTRY_WEIGHT * u64::from(SIMPLE)) as f64
}

pub fn explain(decision: &Decision, node_by_node: Option<&Decision>) -> Explanation {
    let explained = |(name, ty, class): &(String, Type, egg::Id)| {
        let made = decision.position(*class).and_then(|index| made(decision, index));
        ExplainedValue { name: name.clone(), ty: ty.clone(), made }
    };
    Explanation {
        cost: instructions(decision.solution.cost),
        lower_bound: instructions(decision.solution.lower_bound),
        node_by_node_cost: node_by_node.map(|other| instructions(other.solution.cost)),
        values: decision.skeleton.names.iter().map(explained).collect(),
        scalarized: scalarized(decision),
    }
}

fn describe(decision: &Decision, ty: Ty, layout: Layout) -> ExplainedLayout {
    let name = decision.graph.analysis.catalog.target.describe(layout, ty.bits);
    ExplainedLayout { name, registers: layout.parts(ty.lanes), derivation: derivation(ty, layout) }
}

fn made(decision: &Decision, index: usize) -> Option<Made> {
    let (value, way, solution) = (&decision.choices.values[index], decision.way(index)?, &decision.solution);
    let layout = |index: usize| describe(decision, value.ty, value.conversions.layouts[index]);
    let asked = &decision.question.problem.values[index].ways[solution.ways[index]?];

    // A step that takes no instruction only weakens what is known of the spare bits, and is left out.
    let conversions = solution.conversions.iter().filter(|step| step.value == index).filter_map(|step| {
        let block = &decision.skeleton.blocks[step.site];
        let cost = u64::from(value.conversions.steps[&(step.from, step.to)].0) * block.weight;
        (cost > 0).then(|| ExplainedConversion {
            to: layout(step.to),
            block: block.name.clone(),
            cost: instructions(cost),
        })
    });
    let mut others = extract::alternatives(&decision.question.problem, solution, index);
    others.sort_by_key(|&(layout, cost)| (cost, layout));
    let runner_up = |(other, cost): (usize, u64)| (layout(other), instructions(cost.saturating_sub(solution.cost)));
    Some(Made {
        layout: layout(asked.makes?),
        rule: way.method.name().into(),
        cost: instructions(asked.cost),
        conversions: conversions.collect(),
        runners_up: others.into_iter().take(RUNNERS_UP).map(runner_up).collect(),
    })
}

fn scalarized(decision: &Decision) -> Vec<(Position, String)> {
    let mut found = Vec::new();
    for (index, value) in decision.choices.values.iter().enumerate().filter(|(_, value)| !value.ty.is_scalar()) {
        let Some(way) = decision.way(index) else { continue };
        let layout = way.result.or(way.operands.first().map(|held| held.layout));
        if layout.is_some_and(|layout| layout.lanes == Count::ONE) {
            found.push((
                value.place.position,
                format!("{} lanes are done one at a time, by {}", value.ty.lanes, way.method.name()),
            ));
        }
    }
    found.sort_by_key(|warning| warning.0);
    found.dedup_by_key(|warning| warning.0);
    found
}
