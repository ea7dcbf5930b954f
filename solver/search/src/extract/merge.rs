//! Merges neighbouring nodes into one whose rows are pairs of theirs.
//!
//! This is what makes the search exact. Two users that merge pay for the union of their demands, which the
//! relaxation undercharged; a star whose ports have all merged is paid for in full; and of the rows that differ only
//! there, the cheapest alone stays. It is variable elimination, one pair at a time, with the bound pruning each table.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::cost::{Cost, Work};
use super::graph::{Graph, Node, Origin, Row, classify};
use super::prune::regroup;
use super::star::{Port, Stance};

/// How many ports to either side of its own a node looks for partners on one star, besides the centre.
const PARTNERS: usize = 4;

/// How many times more pairs of rows a merge may try than it may keep.
const PAIRS_PER_ROW: usize = 16;

impl Graph<'_> {
    /// Makes the merges that leave at most `limit` rows, those that shrink the graph most first.
    pub fn contract(&mut self, limit: usize, ceiling: Cost, origins: &mut Vec<Origin>, work: &mut Work) {
        let mut queue = BinaryHeap::new();
        for node in 0..self.nodes.len() {
            self.propose(node, limit, &mut queue, work);
        }
        while let Some(Reverse((promised, a, b))) = queue.pop() {
            if work.exhausted() || self.constant > ceiling {
                return;
            }
            match self.growth(a, b, limit, work) {
                Some(growth) if growth > promised => queue.push(Reverse((growth, a, b))),
                Some(_) => {
                    self.merge(a, b, ceiling, origins, work);
                    self.propose(b, limit, &mut queue, work);
                }
                None => {}
            }
        }
    }

    fn propose(
        &self,
        node: usize,
        limit: usize,
        queue: &mut BinaryHeap<Reverse<(i64, usize, usize)>>,
        work: &mut Work,
    ) {
        let mut partners = Vec::new();
        for star in self.nodes[node].stars.iter().map(|&star| &self.stars[star]) {
            let near = star.ports[star.position(node).saturating_sub(PARTNERS)..].iter().take(2 * PARTNERS + 1);
            partners.extend(near.map(|port| port.node).chain([star.centre]).filter(|&partner| partner != node));
        }
        partners.sort_unstable();
        partners.dedup();
        for (a, b) in partners.into_iter().map(|partner| (partner.min(node), partner.max(node))) {
            queue.extend(self.growth(a, b, limit, work).map(|growth| Reverse((growth, a, b))));
        }
    }

    /// At most how many rows merging two nodes adds, if they are neighbours and the result is within `limit`.
    fn growth(&self, a: usize, b: usize, limit: usize, work: &mut Work) -> Option<i64> {
        let (first, second) = (&self.nodes[a], &self.nodes[b]);
        work.spend(8 * (1 + first.stars.len() + second.stars.len()));
        let mut neighbours = false;
        // How many of a node's rows can be told apart once the stars between the two are closed.
        let mut distinct = |index: usize, node: &Node, other: &Node| {
            let classes = node.stars.iter().map(|star| {
                let shared = other.stars.binary_search(star).is_ok();
                neighbours |= shared;
                let star = &self.stars[*star];
                if shared && star.ports.len() == 2 { 1 } else { star.port(index).stances.len() }
            });
            classes.fold(1, usize::saturating_mul).min(node.rows.len())
        };
        let rows = distinct(a, first, second).saturating_mul(distinct(b, second, first));
        let pairs = first.rows.len().saturating_mul(second.rows.len());
        let affordable = pairs <= limit.saturating_mul(PAIRS_PER_ROW) && pairs as u64 <= work.left;
        (neighbours && rows <= limit && affordable).then(|| rows as i64 - (first.rows.len() + second.rows.len()) as i64)
    }

    /// Merges `a` into `b`.
    fn merge(&mut self, a: usize, b: usize, ceiling: Cost, origins: &mut Vec<Origin>, work: &mut Work) {
        self.visit(a, None, work);
        self.visit(b, None, work);
        let (first, second) = (std::mem::take(&mut self.nodes[a]), std::mem::take(&mut self.nodes[b]));
        let mut merged = Node::default();
        let mut pairs = Vec::new();
        for (i, x) in first.rows.iter().enumerate() {
            for (j, y) in second.rows.iter().enumerate() {
                let belief = x.belief + y.belief;
                let bound = (self.constant + belief).max(x.bound).max(y.bound);
                if (i, j) == (first.best, second.best) {
                    merged.best = pairs.len();
                } else if bound > ceiling {
                    continue;
                }
                // Until the rows are pruned, the origin is the pair's own number.
                merged.rows.push(Row { belief, bound, origin: pairs.len() });
                pairs.push((i, j));
            }
        }
        let mut stars = [first.stars.as_slice(), second.stars.as_slice()].concat();
        stars.sort_unstable();
        stars.dedup();
        work.spend(first.rows.len() * second.rows.len() + 4 * pairs.len() * stars.len());

        let mut shared = Vec::new();
        for &index in &stars {
            let star = &mut self.stars[index];
            let mut take = |at: usize, node: &Node| {
                node.stars.binary_search(&index).is_ok().then(|| star.ports.remove(star.position(at)))
            };
            let port = match (take(a, &first), take(b, &second)) {
                (Some(x), Some(y)) => {
                    shared.push(index);
                    joint_port(&x, &y, &pairs, &mut merged.rows, work)
                }
                (Some(x), None) => x.moved(b, pairs.iter().map(|&(i, _)| i)),
                (None, Some(y)) => y.moved(b, pairs.iter().map(|&(_, j)| j)),
                (None, None) => continue,
            };
            star.ports.insert(star.position(b), port);
            star.renumber(|node| if node == a { b } else { node });
        }
        self.nodes[b] = Node { stars, ..merged };
        for star in shared {
            self.rebuild(star, work);
        }
        self.visit(b, None, work);
        self.prune_node(b, ceiling, work);
        for row in &mut self.nodes[b].rows {
            let (i, j) = pairs[row.origin];
            row.origin = origins.len();
            origins.push(Origin::Pair(first.rows[i].origin, second.rows[j].origin));
        }
        for star in self.nodes[b].stars.clone() {
            self.refresh(star, work);
        }
    }
}

/// One port in the place of `y` that says what `x` and `y` say together.
fn joint_port(x: &Port, y: &Port, pairs: &[(usize, usize)], rows: &mut [Row], work: &mut Work) -> Port {
    let (classes, both) = classify(pairs.iter().map(|&(i, j)| (x.class(i), y.class(j))));
    work.spend(32 * both.len());
    let stances = both.iter().map(|&(i, j)| Stance::union([&x.stances[i], &y.stances[j]].into_iter())).collect();
    let messages = both.iter().map(|&(i, j)| x.messages[i] + y.messages[j]).collect();
    let mut port = Port::new(y.node, classes, stances, messages);
    regroup(&mut port, rows);
    port
}
