//! The extractor's answer for one function, tied back to the e-graph.

use egg::Id;
use lanelaw_spec::diagnostic::Diagnostic;

use crate::choices::{Choices, Way};
use crate::extract::{self, Solution};
use crate::graph::{Graph, Kind};
use crate::policy::{self, Policy, Question};
use crate::skeleton::Skeleton;

pub struct Decision<'a> {
    pub graph: &'a Graph,
    pub skeleton: &'a Skeleton,
    pub choices: &'a Choices,
    pub question: Question,
    pub solution: Solution,
}

impl<'a> Decision<'a> {
    pub fn new(
        graph: &'a Graph,
        skeleton: &'a Skeleton,
        choices: &'a Choices,
        policy: Policy,
        budget: u64,
    ) -> Result<Decision<'a>, Diagnostic> {
        let question = policy::question(graph.analysis.catalog.target, skeleton, choices, policy);
        let solution =
            extract::solve(&question.problem, budget).map_err(|stuck| refusal(graph, choices, stuck.value))?;
        Ok(Decision { graph, skeleton, choices, question, solution })
    }

    pub fn position(&self, class: Id) -> Option<usize> {
        self.choices.position(self.graph.find(class))
    }

    /// The way that makes a value, unless nothing needs it.
    pub fn way(&self, index: usize) -> Option<&'a Way> {
        Some(&self.choices.values[index].ways[self.question.ways[index][self.solution.ways[index]?]])
    }
}

fn refusal(graph: &Graph, choices: &Choices, index: usize) -> Diagnostic {
    let value = &choices.values[index];
    let ty = value.ty;
    let what = match &graph[value.class].nodes[0].kind {
        _ if !value.ways.is_empty() => format!("bring this {ty} into the layout that its use needs"),
        Kind::Apply(op) if op.op.is_cast() => {
            format!("do `{}` from {} to {} on {} lanes", op.op, op.from, op.to, ty.lanes)
        }
        Kind::Apply(op) => format!("do `{}` on {} lanes of {}", op.op, ty.lanes, op.from),
        Kind::Load { .. } => format!("load {ty}"),
        Kind::Store { .. } => format!("store {ty}"),
        Kind::Shuffle(_) => format!("move the lanes of {ty}"),
        Kind::Across(..) | Kind::Piece { .. } | Kind::Join(_) => "work across the lanes of a scalable vector".into(),
        Kind::Branch => "branch".into(),
        _ => format!("make this {ty}"),
    };
    let target = graph.analysis.catalog.target.name;
    Diagnostic::unsupported(value.place.position, format!("{target} has no proved rule to {what}"))
}
