//! Shortest paths between the layouts of one type.
//!
//! The paths from one layout form a tree, so two of them share a prefix and never meet again. Of two equally cheap
//! paths the one with fewer steps wins, then the one through lower-numbered layouts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU32;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

/// The cheapest conversions between the layouts of one type.
#[derive(Clone, Debug)]
pub struct Routes {
    layouts: usize,
    /// For each layout in turn, how its tree reaches each other one.
    trees: Arc<[Option<Arrival>]>,
}

/// The end of a path. Of two, the lesser is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Arrival {
    total: u64,
    /// How many layouts the path has, with both its ends.
    length: NonZeroU32,
    /// The layout before the last.
    from: u32,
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
        Routes { layouts, trees: (0..layouts).flat_map(|root| tree(root, &leaving)).collect() }
    }

    fn tree(&self, root: usize) -> &[Option<Arrival>] {
        &self.trees[root * self.layouts..][..self.layouts]
    }

    /// The cost of the cheapest path, if there is a path.
    pub fn cost(&self, from: usize, to: usize) -> Option<u64> {
        self.tree(from)[to].map(|arrival| arrival.total)
    }

    /// The layouts after `from` on the cheapest path, ending in `to`.
    pub fn path(&self, from: usize, to: usize) -> Option<Vec<usize>> {
        let mut layouts: Vec<usize> = self.steps_back(from, to)?.map(|step| step.to).collect();
        layouts.reverse();
        Some(layouts)
    }

    /// The steps of the cheapest path, last first.
    pub(super) fn steps_back(&self, from: usize, to: usize) -> Option<impl Iterator<Item = Step>> {
        let tree = self.tree(from);
        let step = |to: usize| {
            let Arrival { total, length, from } = tree[to]?;
            let from = from as usize;
            Some(Step { depth: length.get() as usize - 1, to, from, cost: total - tree[from]?.total })
        };
        let steps = std::iter::successors(Some(step(to)?), move |last| step(last.from));
        Some(steps.take_while(|step| step.depth > 0))
    }

    /// No path yet from a layout.
    pub(super) fn start(&self, from: usize) -> Reached<'_> {
        Reached { tree: self.tree(from), layouts: smallvec![0; self.layouts.div_ceil(64)] }
    }

    /// About the work of following one route and sorting its steps. Routes are longer among more layouts.
    pub(super) fn effort(&self) -> usize {
        4 * (1 + self.layouts / 16)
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
    pub fn extend(&mut self, mut to: usize) -> Option<u64> {
        let (mut arrival, layouts) = (self.tree[to]?, &mut self.layouts[..]);
        let total = arrival.total;
        while arrival.total > 0 && layouts[to / 64] >> (to % 64) & 1 == 0 {
            layouts[to / 64] |= 1 << (to % 64);
            to = arrival.from as usize;
            arrival = self.tree[to]?;
        }
        Some(total - arrival.total)
    }
}

/// Dijkstra's algorithm.
fn tree(root: usize, leaving: &[Vec<(usize, u64)>]) -> Vec<Option<Arrival>> {
    let (mut arrivals, start) =
        (vec![None; leaving.len()], Arrival { total: 0, length: NonZeroU32::MIN, from: root as u32 });
    arrivals[root] = Some(start);
    let mut frontier = BinaryHeap::from([Reverse((start, root))]);
    while let Some(Reverse((arrival, at))) = frontier.pop() {
        if arrivals[at] != Some(arrival) {
            continue;
        }
        for &(to, cost) in &leaving[at] {
            let (total, length) = (arrival.total.saturating_add(cost), arrival.length.saturating_add(1));
            let next = Arrival { total, length, from: at as u32 };
            if arrivals[to].is_none_or(|best| next < best) {
                arrivals[to] = Some(next);
                frontier.push(Reverse((next, to)));
            }
        }
    }
    arrivals
}
