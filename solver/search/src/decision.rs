//! The extractor's answer for one function, tied back to the e-graph.

use lanelaw_codegen::select::{self, Skeleton};
use lanelaw_spec::diagnostic::Diagnostic;

use crate::choices::{Choices, Way};
use crate::extract::{self, Solution};
use crate::graph::Graph;
use crate::policy::{self, Policy, Question};

pub struct Decision<'a> {
    pub graph: &'a Graph,
    pub skeleton: &'a Skeleton,
    pub choices: &'a Choices<'a>,
    pub question: Question,
    pub solution: Solution,
}

impl<'a> Decision<'a> {
    pub fn new(
        graph: &'a Graph,
        skeleton: &'a Skeleton,
        choices: &'a Choices<'a>,
        policy: Policy,
        budget: u64,
    ) -> Result<Decision<'a>, Diagnostic> {
        let question = policy::question(graph.analysis.rules.catalog.target, skeleton, choices, policy);
        let solution = extract::solve_undominated(&question.problem, budget)
            .map_err(|stuck| refusal(graph, choices, stuck.value))?;
        Ok(Decision { graph, skeleton, choices, question, solution })
    }

    /// Where an imported node is among the choices.
    pub fn position(&self, node: select::Id) -> Option<usize> {
        self.choices.position(self.graph.find(self.graph.analysis.imported[node.index()]))
    }

    /// The way that makes a value, unless nothing needs it.
    pub fn way(&self, index: usize) -> Option<&'a Way<'a>> {
        Some(&self.choices.values[index].ways[self.question.ways[index][self.solution.ways[index]?]])
    }
}

fn refusal(graph: &Graph, choices: &Choices, index: usize) -> Diagnostic {
    let value = &choices.values[index];
    let node = graph[value.class].nodes[0].maker().expect("a choice is of a value");
    select::refusal(graph.analysis.rules.catalog.target, node.kind, value.ty, value.place, !value.ways.is_empty())
}
