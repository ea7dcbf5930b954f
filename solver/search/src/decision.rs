//! The extractor's answer for one function, tied back to the e-graph.

use lanelaw_codegen::select::{self, Policy, Skeleton};
use lanelaw_spec::diagnostic::Diagnostic;

use crate::choices::{Choices, Way};
use crate::extract::{self, Solution};
use crate::graph::Graph;
use crate::policy::{self, Question};

/// One part in so many of the budget may go to a first search, in which some prices are only bounds.
const TRIAL_SHARE: u64 = 8;

pub struct Decision<'a> {
    pub graph: &'a Graph,
    pub skeleton: &'a Skeleton,
    pub choices: &'a Choices<'a>,
    policy: Policy,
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
        let decide = |budget| {
            let question = policy::question(graph.analysis.rules.catalog.target, skeleton, choices, policy);
            let solution = extract::solve_undominated(&question.problem, budget)
                .map_err(|stuck| refusal(graph, choices, stuck.value))?;
            Ok(Decision { graph, skeleton, choices, policy, question, solution })
        };
        if choices.values.iter().flat_map(|value| &value.ways).any(Way::is_bounded) {
            // True prices could only make the ways that were not chosen dearer still.
            if let Some(decision) = decide(budget / TRIAL_SHARE).ok().filter(Decision::is_final) {
                return Ok(decision);
            }
            choices.price_all(graph, skeleton);
        }
        decide(budget)
    }

    /// Whether the solution is the cheapest, and all its prices are true.
    fn is_final(&self) -> bool {
        self.solution.lower_bound == self.solution.cost
            && !(0..self.choices.values.len()).filter_map(|index| self.way(index)).any(Way::is_bounded)
    }

    /// The same choice, with the true prices of the ways that were not chosen too.
    pub fn priced(mut self) -> Decision<'a> {
        self.choices.price_all(self.graph, self.skeleton);
        let target = self.graph.analysis.rules.catalog.target;
        let question = policy::question(target, self.skeleton, self.choices, self.policy);
        for ((chosen, old), new) in self.solution.ways.iter_mut().zip(&self.question.ways).zip(&question.ways) {
            *chosen = chosen.and_then(|way| new.iter().position(|&other| other == old[way]));
        }
        Decision { question, ..self }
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
