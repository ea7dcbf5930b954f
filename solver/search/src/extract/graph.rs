//! The problem as a factor graph: a node for each group of values, and a star for each value's conversions.
//!
//! Choosing one row of each node costs `constant`, plus the rows' beliefs, plus what each star is worth. Everything
//! done to a graph keeps three facts true:
//!
//! - no belief and no relaxed star is negative, so `constant` is a lower bound;
//! - a choice that remains costs what it always did;
//! - an optimal choice remains, and so does the *incumbent*, the best one known.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::conversions::{Demand, Tariff};
use super::cost::{Cost, IMPOSSIBLE, Work, scaled};
use super::star::{Port, Stance, Star};
use super::{Routes, Site, Value, Way};

/// How many classes room is made for in advance.
const LIKELY_CLASSES: usize = 100;

/// What a row stands for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    /// A row of the graph that the search began with.
    Row { node: usize, row: usize },
    /// Two earlier origins together.
    Pair(usize, usize),
}

/// One choice of ways for a node's values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub belief: Cost,
    /// No solution with this row costs less.
    pub bound: Cost,
    /// An index into the search's origins.
    pub origin: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// Empty once the node is merged into another.
    pub rows: Vec<Row>,
    /// The stars it has a port on, sorted.
    pub stars: Vec<usize>,
    /// The incumbent's row.
    pub best: usize,
}

#[derive(Clone, Default)]
pub(super) struct Graph<'p> {
    pub constant: Cost,
    /// Operands before their users, as far as loops and merges allow.
    pub nodes: Vec<Node>,
    /// A star without ports is spent, and worth nothing.
    pub stars: Vec<Star<'p>>,
}

impl<'p> Graph<'p> {
    /// A node for each value, with a row for each of its `choices`. The incumbent is arbitrary.
    pub fn new(
        sites: &'p [Site],
        routes: &'p [Routes],
        values: &[Value],
        choices: &[Vec<Option<usize>>],
        work: &mut Work,
    ) -> Graph<'p> {
        let stars = values.iter().enumerate().map(|(index, value)| Star::new(Tariff::new(sites, routes, value), index));
        let mut graph = Graph { constant: 0, nodes: Vec::new(), stars: stars.collect() };
        let mut hoisted = FxHashMap::default();
        for (value, choices) in choices.iter().enumerate() {
            let ways: Vec<_> = choices.iter().map(|choice| choice.map(|way| &values[value].ways[way])).collect();
            let row = |way: &Option<&Way>| Row { belief: way.map_or(0, |way| scaled(way.cost)), bound: 0, origin: 0 };
            let mut node = Node { rows: ways.iter().map(row).collect(), ..Node::default() };
            node.stars = ways.iter().flatten().flat_map(|way| &way.needs).map(|need| need.value).collect();
            node.stars.push(value);
            node.stars.sort_unstable();
            node.stars.dedup();
            for &operand in &node.stars {
                let star = &mut graph.stars[operand];
                let mut hoist =
                    |site| *hoisted.entry((values[operand].site, site)).or_insert_with(|| star.tariff.hoist(site));
                let stances = ways.iter().map(|way| {
                    let needs = way.iter().flat_map(|way| &way.needs).filter(|need| need.value == operand);
                    let demands = needs.map(|need| Demand { layout: need.layout, site: hoist(need.site) });
                    Stance::new(way.and_then(|way| way.makes).filter(|_| operand == value), demands.collect())
                });
                let (classes, stances) = classify(stances);
                let messages = vec![0; stances.len()];
                star.ports.push(Port::new(value, classes, stances, messages));
            }
            work.spend(8 * node.rows.len() * node.stars.len());
            graph.nodes.push(node);
        }
        for star in 0..graph.stars.len() {
            graph.tidy(star);
            graph.rebuild(star, work);
        }
        graph
    }

    /// What it truly costs to give each node the row that `row_of` names.
    fn cost(&self, row_of: impl Fn(usize) -> usize, work: &mut Work) -> Cost {
        work.spend(self.nodes.len() + self.stars.iter().map(|star| 16 * star.ports.len()).sum::<usize>());
        let rows = self.nodes.iter().enumerate().filter_map(|(index, node)| node.rows.get(row_of(index)));
        let beliefs: Cost = rows.map(|row| row.belief).sum();
        self.constant + beliefs + self.stars.iter().map(|star| star.value(&row_of)).sum::<Cost>()
    }

    pub fn incumbent_cost(&self, work: &mut Work) -> Cost {
        self.cost(|node| self.nodes[node].best, work)
    }

    /// Makes `rows` the incumbent if that is cheaper, and gives the incumbent's cost.
    pub fn offer(&mut self, rows: &[usize], work: &mut Work) -> Cost {
        let (offered, incumbent) = (self.cost(|node| rows[node], work), self.incumbent_cost(work));
        if offered < incumbent {
            self.nodes.iter_mut().zip(rows).for_each(|(node, &row)| node.best = row);
        }
        offered.min(incumbent)
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.nodes.iter().map(|node| node.rows.len()).sum()
    }

    /// Divides the graph into parts that share no star, smallest first. The constant belongs to none of them.
    pub fn split(mut self) -> Vec<Graph<'p>> {
        let mut part_of = vec![None; self.nodes.len()];
        let mut seen = vec![false; self.stars.len()];
        let mut parts: Vec<Graph> = Vec::new();
        let mut renumbered = vec![0; self.nodes.len()];
        for root in 0..self.nodes.len() {
            if self.nodes[root].rows.is_empty() {
                continue;
            }
            let part = part_of[root].unwrap_or(parts.len());
            if part == parts.len() {
                parts.push(Graph::default());
                let mut pending = vec![root];
                while let Some(node) = pending.pop() {
                    if part_of[node].replace(part).is_none() {
                        let stars =
                            self.nodes[node].stars.iter().filter(|&&it| !std::mem::replace(&mut seen[it], true));
                        pending.extend(stars.flat_map(|&star| &self.stars[star].ports).map(|port| port.node));
                    }
                }
            }
            renumbered[root] = parts[part].nodes.len();
            parts[part].nodes.push(Node { stars: Vec::new(), ..std::mem::take(&mut self.nodes[root]) });
        }
        for mut star in self.stars {
            let Some(part) = star.ports.first().and_then(|port| part_of[port.node]) else { continue };
            let part = &mut parts[part];
            star.renumber(|node| renumbered[node]);
            for port in &mut star.ports {
                port.node = renumbered[port.node];
                part.nodes[port.node].stars.push(part.stars.len());
            }
            part.stars.push(star);
        }
        // The rows' bounds counted the constant and the other parts.
        parts.iter_mut().flat_map(|part| &mut part.nodes).flat_map(|node| &mut node.rows).for_each(|row| row.bound = 0);
        parts.sort_by_cached_key(Graph::size);
        parts
    }

    /// Makes each row its own origin.
    pub fn label(&mut self) -> Vec<Origin> {
        let mut origins = Vec::new();
        for (node, Node { rows, .. }) in self.nodes.iter_mut().enumerate() {
            for (row, Row { origin, .. }) in rows.iter_mut().enumerate() {
                *origin = origins.len();
                origins.push(Origin::Row { node, row });
            }
        }
        origins
    }

    /// Raises the bound of each row that stands for one of the labelled rows that `refuted` marks. That is told which of
    /// them some row still stands for.
    pub fn refute(&mut self, origins: &[Origin], refuted: impl Fn(&[bool]) -> Vec<bool>, work: &mut Work) {
        let mut left = vec![false; origins.len()];
        self.nodes.iter().flat_map(|node| &node.rows).for_each(|row| left[row.origin] = true);
        for (index, origin) in origins.iter().enumerate().rev() {
            if let (&Origin::Pair(a, b), true) = (origin, left[index]) {
                (left[a], left[b]) = (true, true);
            }
        }
        let mut refuted = refuted(&left);
        work.spend(origins.len() + 32 * refuted.len());
        for origin in origins {
            if let &Origin::Pair(a, b) = origin {
                refuted.push(refuted[a] || refuted[b]);
            }
        }
        for row in self.nodes.iter_mut().flat_map(|node| &mut node.rows).filter(|row| refuted[row.origin]) {
            row.bound = row.bound.max(IMPOSSIBLE);
        }
    }

    /// Writes the incumbent into `rows`, in terms of the graph as it was when labelled.
    pub fn record(&self, origins: &[Origin], rows: &mut [usize]) {
        let mut pending: Vec<usize> =
            self.nodes.iter().filter_map(|node| Some(node.rows.get(node.best)?.origin)).collect();
        while let Some(origin) = pending.pop() {
            match origins[origin] {
                Origin::Row { node, row } => rows[node] = row,
                Origin::Pair(a, b) => pending.extend([a, b]),
            }
        }
    }
}

/// Numbers the distinct keys in order of first appearance: each key's number, and each number's key.
pub(super) fn classify<K: Clone + Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> (Vec<u32>, Vec<K>) {
    let expected = keys.size_hint().0.min(LIKELY_CLASSES);
    let mut numbers = FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher);
    let mut distinct = Vec::with_capacity(expected);
    let classes = keys.map(|key| {
        *numbers.entry(key).or_insert_with_key(|key| {
            distinct.push(key.clone());
            distinct.len() as u32 - 1
        })
    });
    (classes.collect(), distinct)
}
