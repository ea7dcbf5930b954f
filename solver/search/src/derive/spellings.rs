//! Every spelling of a pattern, by saturating its e-graph with the equalities that only reorder operands.
//!
//! The tables list each spelling, so the fast path never has to apply those equalities.

use std::sync::Arc;

use egg::Id;
use lanelaw_codegen::select::{Equation, Head, Kind, Ty, Values, bitwise};
use lanelaw_model::rule::Pattern;
use rustc_hash::FxHashMap;

use crate::graph::{self, View};
use crate::rewrite::{self, Rewrite};
use crate::rules::Rules;

/// A pattern that has more spellings than this keeps the first ones.
const MOST: usize = 64;

pub struct Speller {
    rules: Arc<Rules>,
    reorderings: FxHashMap<Head, Vec<Rewrite>>,
}

pub fn reorders(equation: &Equation) -> bool {
    let is_flat = |pattern: &Pattern| matches!(pattern, Pattern::Apply(_, operands) if matches!(operands[..], [Pattern::Operand(a), Pattern::Operand(b)] if a != b));
    equation.wanted == [true; 2] && is_flat(&equation.matcher.pattern) && is_flat(&equation.right)
}

impl Speller {
    pub fn new<'e>(rules: &Arc<Rules>, equations: impl Iterator<Item = (Head, &'e Equation)>) -> Speller {
        let mut reorderings = FxHashMap::<Head, Vec<Rewrite>>::default();
        for (head, equation) in equations.filter(|(_, equation)| reorders(equation)) {
            reorderings.entry(head).or_default().push(rewrite::equality(head, equation.clone()));
        }
        Speller { rules: rules.clone(), reorderings }
    }

    /// The pattern itself comes first.
    pub fn spellings(&self, pattern: &Pattern) -> Vec<Pattern> {
        let (mut graph, mut leaves) = (graph::empty(&self.rules), Vec::new());
        let root = add(&mut View(&mut graph), pattern, 1, &mut leaves);
        loop {
            let heads = graph.classes().flat_map(|class| class.iter()).filter_map(|node| node.maker()?.kind.head());
            let rewrites = Vec::from_iter(heads.filter_map(|head| self.reorderings.get(&head)).flatten());
            if !rewrite::round(&mut graph, rewrites) {
                break;
            }
        }
        let others = read(&View(&mut graph), root, &leaves).into_iter().filter(|other| other != pattern);
        [pattern.clone()].into_iter().chain(others).collect()
    }
}

/// A leaf becomes a phi, of which no rule knows anything.
fn add<'p>(graph: &mut View, pattern: &'p Pattern, bits: u32, leaves: &mut Vec<&'p Pattern>) -> Id {
    if let Pattern::Apply(op, patterns) = pattern {
        let add = |(index, pattern)| add(graph, pattern, op.operand(index).bits(), leaves);
        let operands = Vec::from_iter(patterns.iter().enumerate().map(add));
        return graph.node(Kind::Apply(bitwise(*op)), Ty::scalar(op.to.bits()), &operands);
    }
    leaves.push(pattern);
    let number = leaves.iter().position(|&leaf| leaf == pattern).unwrap_or(0);
    graph.node(Kind::Phi(number as u32), Ty::scalar(bits), &[])
}

fn read(graph: &View, class: Id, leaves: &[&Pattern]) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    for node in graph.makers(class) {
        match *node.kind {
            Kind::Phi(number) => patterns.push(leaves[number as usize].clone()),
            Kind::Apply(op) => {
                let lists = node.children.iter().fold(vec![Vec::new()], |lists: Vec<Vec<Pattern>>, &child| {
                    let each = read(graph, child, leaves);
                    let longer = lists
                        .iter()
                        .flat_map(|list| each.iter().map(move |last| [list, std::slice::from_ref(last)].concat()));
                    longer.take(MOST).collect()
                });
                patterns.extend(lists.into_iter().map(|operands| Pattern::Apply(op, operands)));
            }
            _ => unreachable!("a pattern has only leaves and operations"),
        }
    }
    patterns
}
