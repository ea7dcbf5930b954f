//! Shortest paths between the layouts of one type.
//!
//! The paths from one layout form a tree, so two of them share a prefix and never meet again. Of two equally cheap
//! paths the one with fewer steps wins, then the one through lower-numbered layouts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

/// The cheapest conversions between the layouts of one type.
#[derive(Clone, Debug)]
pub struct Routes {
    /// For each layout, how its tree reaches each other one.
    trees: Arc<[Vec<Option<Arrival>>]>,
}

#[derive(Clone, Copy, Debug)]
struct Arrival {
    total: u64,
    step: Step,
}

/// One direct conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    /// How many steps from the root of the tree it ends. Sorting by it puts each step after the one that feeds it.
    depth: usize,
    pub to: usize,
    pub from: usize,
    pub cost: u64,
}

impl Routes {
    /// Chains direct conversions, each `(from, to, cost)`. Zero costs and cycles are allowed.
    pub fn new(layouts: usize, steps: &[(usize, usize, u64)]) -> Routes {
        let mut leaving = vec![Vec::new(); layouts];
        for &(from, to, cost) in steps {
            leaving[from].push((to, cost));
        }
        Routes { trees: (0..layouts).map(|root| tree(root, &leaving)).collect() }
    }

    /// The cost of the cheapest path, if there is a path.
    pub fn cost(&self, from: usize, to: usize) -> Option<u64> {
        self.trees[from][to].map(|arrival| arrival.total)
    }

    /// The layouts after `from` on the cheapest path, ending in `to`.
    pub fn path(&self, from: usize, to: usize) -> Option<Vec<usize>> {
        let mut layouts: Vec<usize> = self.steps_back(from, to)?.map(|step| step.to).collect();
        layouts.reverse();
        Some(layouts)
    }

    /// The steps of the cheapest path, last first.
    pub(super) fn steps_back(&self, from: usize, to: usize) -> Option<impl Iterator<Item = Step>> {
        let tree = &self.trees[from];
        let steps = std::iter::successors(Some(tree[to]?.step), |step| Some(tree[step.from]?.step));
        Some(steps.take_while(|step| step.depth > 0))
    }

    /// No path yet from a layout.
    pub(super) fn start(&self, from: usize) -> Reached<'_> {
        Reached { tree: &self.trees[from], layouts: smallvec![0; self.trees.len().div_ceil(64)] }
    }

    /// About the work of following one route and sorting its steps. Routes are longer among more layouts.
    pub(super) fn effort(&self) -> usize {
        4 * (1 + self.trees.len() / 16)
    }
}

/// The union of some paths from one layout.
pub(super) struct Reached<'a> {
    tree: &'a [Option<Arrival>],
    /// A bit for each.
    layouts: SmallVec<[u64; 4]>,
}

impl Reached<'_> {
    /// Adds the path to a layout, if there is one, and gives the cost of the steps that are new.
    pub fn extend(&mut self, to: usize) -> Option<u64> {
        let (mut arrival, layouts) = (self.tree[to].as_ref()?, &mut self.layouts[..]);
        let total = arrival.total;
        while arrival.total > 0 && layouts[arrival.step.to / 64] >> (arrival.step.to % 64) & 1 == 0 {
            layouts[arrival.step.to / 64] |= 1 << (arrival.step.to % 64);
            arrival = self.tree[arrival.step.from].as_ref()?;
        }
        Some(total - arrival.total)
    }
}

/// Dijkstra's algorithm.
fn tree(root: usize, leaving: &[Vec<(usize, u64)>]) -> Vec<Option<Arrival>> {
    let mut arrivals = vec![None; leaving.len()];
    let mut frontier = BinaryHeap::from([Reverse((0u64, Step { depth: 0, to: root, from: root, cost: 0 }))]);
    while let Some(Reverse((total, step))) = frontier.pop() {
        if arrivals[step.to].is_some() {
            continue;
        }
        arrivals[step.to] = Some(Arrival { total, step });
        for &(to, cost) in leaving[step.to].iter().filter(|&&(to, _)| arrivals[to].is_none()) {
            let next = Step { depth: step.depth + 1, to, from: step.to, cost };
            frontier.push(Reverse((total.saturating_add(cost), next)));
        }
    }
    arrivals
}
