//! What the search chose for a function, and what else it could have.

use lanelaw_codegen::select::instructions;
use lanelaw_codegen::{ExplainedLayout, Explanation};
use lanelaw_spec::ir::Function;

use crate::decision::Decision;
use crate::{extract, plan};

/// How many other layouts are shown for a value.
const RUNNERS_UP: usize = 2;

pub fn explain(function: &Function, decision: &Decision, node_by_node: Option<&Decision>) -> Explanation {
    let (catalog, solution) = (&decision.graph.analysis.rules.catalog, &decision.solution);
    let runners_up = |node| {
        let Some(index) = decision.position(node) else { return Vec::new() };
        let (value, mut others) =
            (&decision.choices.values[index], extract::alternatives(&decision.question.problem, solution, index));
        others.sort_by_key(|&(layout, cost)| (cost, layout));
        let runner_up = |(other, cost): (usize, u64)| {
            let layout = ExplainedLayout::new(catalog.target, value.ty, value.forms.layouts[other]);
            (layout, instructions(cost.saturating_sub(solution.cost)))
        };
        others.into_iter().take(RUNNERS_UP).map(runner_up).collect()
    };
    Explanation {
        lower_bound: Some(instructions(solution.lower_bound)),
        node_by_node_cost: node_by_node.map(|other| instructions(other.solution.cost)),
        ..plan::plan(decision).explain(catalog, function, decision.skeleton, runners_up)
    }
}
