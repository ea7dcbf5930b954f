//! Raises the lower bound by moving cost between nodes and stars, and reads a good solution off the result.
//!
//! This is sequential reweighted message passing (Kolmogorov, 2015). Each node in turn takes all that its stars can
//! give, pays its least belief into the constant, and shares the rest among the stars that lead on to nodes not yet
//! visited. The bound never falls.

use smallvec::SmallVec;

use super::cost::{Cost, IMPOSSIBLE, Work};
use super::graph::Graph;
use super::star::{Port, Star};

/// The most rounds of two passes that follow each other.
const MOST_ROUNDS: usize = 16;

/// A round is worth another if it closes one part in so many of the gap.
const SLOWEST: Cost = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

impl Graph<'_> {
    /// Visits every node once.
    pub fn pass(&mut self, direction: Direction, work: &mut Work) {
        for step in 0..self.nodes.len() {
            let node = if direction == Direction::Forward { step } else { self.nodes.len() - 1 - step };
            self.visit(node, Some(direction), work);
        }
    }

    /// Passes to and fro for as long as that closes the gap to `ceiling` faster than merging would.
    pub fn converge(&mut self, ceiling: Cost, work: &mut Work) {
        for _ in 0..MOST_ROUNDS {
            let before = self.constant;
            if before > ceiling || work.exhausted() {
                return;
            }
            self.pass(Direction::Forward, work);
            self.pass(Direction::Backward, work);
            if (self.constant - before) * SLOWEST < ceiling - before {
                return;
            }
        }
    }

    /// Gathers cost at `node` and bounds its rows. Without a direction, the node keeps all it has gathered.
    pub fn visit(&mut self, node: usize, direction: Option<Direction>, work: &mut Work) {
        let (rows, stars) = {
            let node = &mut self.nodes[node];
            (&mut node.rows, &node.stars)
        };
        work.spend(4 * (rows.len() + 8) * (stars.len() + 1));
        let mut taken = Vec::with_capacity(stars.iter().map(|&star| self.stars[star].port(node).stances.len()).sum());
        for &star in stars {
            let first = taken.len();
            self.stars[star].marginals(node, &mut taken, work);
            let (classes, marginals) = (&self.stars[star].port(node).classes, &taken[first..]);
            rows.iter_mut().zip(classes).for_each(|(row, &class)| row.belief += marginals[class as usize]);
        }
        let least = rows.iter().map(|row| row.belief).min().unwrap_or(0);
        for row in rows.iter_mut() {
            row.bound = row.bound.max(self.constant + row.belief);
            row.belief -= least;
        }
        self.constant += least;

        let leads = |star: &Star, towards| match towards {
            Direction::Forward => star.ports.last().is_some_and(|port| port.node > node),
            Direction::Backward => star.ports.first().is_some_and(|port| port.node < node),
        };
        let count = |towards| stars.iter().filter(|&&star| leads(&self.stars[star], towards)).count();
        let shares = count(Direction::Forward).max(count(Direction::Backward)).max(1) as Cost;
        let gathered: Vec<Cost> = rows.iter().map(|row| row.belief).collect();
        let (mut taken, mut given) = (&mut taken[..], Vec::with_capacity(rows.len()));
        for &star in stars {
            let star = &mut self.stars[star];
            let amounts;
            let port = star.port(node);
            (amounts, taken) = taken.split_at_mut(port.stances.len());
            amounts.iter_mut().for_each(|amount| *amount = -*amount);
            if direction.is_some_and(|direction| leads(star, direction)) {
                share_by_class(port, &gathered, shares, &mut given);
                rows.iter_mut().zip(&port.classes).for_each(|(row, &class)| row.belief -= given[class as usize]);
                amounts.iter_mut().zip(&given).for_each(|(amount, given)| *amount += given);
            }
            star.shift(node, amounts, work);
        }
    }

    /// Gives each node, users first, the row that looks best beside those already given. Best after a forward pass.
    pub fn decode(&mut self, work: &mut Work) -> Vec<usize> {
        let mut chosen = vec![0; self.nodes.len()];
        for node in (0..self.nodes.len()).rev() {
            let scores = self.scores(node, work);
            chosen[node] = (0..scores.len()).min_by_key(|&row| scores[row]).unwrap_or(0);
            self.penalize_others(node, chosen[node], IMPOSSIBLE, work);
        }
        for (node, &row) in chosen.iter().enumerate() {
            self.penalize_others(node, row, -IMPOSSIBLE, work);
        }
        self.make_missing(&mut chosen, work);
        chosen
    }

    fn scores(&mut self, node: usize, work: &mut Work) -> Vec<Cost> {
        let mut scores: Vec<Cost> = self.nodes[node].rows.iter().map(|row| row.belief).collect();
        let mut marginals = Vec::with_capacity(scores.len());
        for &star in &self.nodes[node].stars {
            marginals.clear();
            self.stars[star].marginals(node, &mut marginals, work);
            let classes = &self.stars[star].port(node).classes;
            scores.iter_mut().zip(classes).for_each(|(score, &class)| *score += marginals[class as usize]);
            work.spend(scores.len() + 32);
        }
        scores
    }

    /// Makes `node`'s stars charge `penalty` for each class but that of `row`.
    fn penalize_others(&mut self, node: usize, row: usize, penalty: Cost, work: &mut Work) {
        for &star in &self.nodes[node].stars {
            let port = self.stars[star].port(node);
            let mut amounts = SmallVec::<[Cost; 32]>::from_elem(penalty, port.stances.len());
            amounts[port.class(row)] = 0;
            self.stars[star].shift(node, &amounts, work);
        }
    }

    /// Makes each value that was left unmade and turned out to be needed, as one that a phi needs can.
    fn make_missing(&mut self, chosen: &mut [usize], work: &mut Work) {
        let mut changed = vec![false; self.nodes.len()];
        let mut pending: Vec<usize> = (0..self.stars.len()).collect();
        while let Some(index) = pending.pop() {
            let star = &self.stars[index];
            if star.ports.is_empty() || star.settled.made.is_some() || changed[star.centre] {
                continue;
            }
            let maker = star.centre;
            let makes = |port: &Port, row: usize| port.stances[port.class(row)].made.is_some();
            let demands = |port: &Port| !port.stances[port.class(chosen[port.node])].demands.is_empty();
            let is_wanted = !star.settled.demands.is_empty() || star.ports.iter().any(demands);
            if makes(star.port(maker), chosen[maker]) || !is_wanted {
                continue;
            }
            let (scores, port) = (self.scores(maker, work), self.stars[index].port(maker));
            if let Some(row) = (0..scores.len()).filter(|&row| makes(port, row)).min_by_key(|&row| scores[row]) {
                chosen[maker] = row;
                changed[maker] = true;
                pending.extend(&self.nodes[maker].stars);
            }
        }
    }
}

/// Gives each class of `port` one share of the least of its rows' `costs`; zero if it has lost its rows.
fn share_by_class(port: &Port, costs: &[Cost], shares: Cost, least: &mut Vec<Cost>) {
    least.clear();
    least.resize(port.stances.len(), Cost::MAX);
    for (&class, &cost) in port.classes.iter().zip(costs) {
        least[class as usize] = least[class as usize].min(cost);
    }
    least.iter_mut().for_each(|least| *least = if *least == Cost::MAX { 0 } else { *least / shares });
}
