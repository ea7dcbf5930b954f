//! The loop that closes the gap: bound, decode, prune, split, merge.

use super::cost::{Cost, IMPOSSIBLE, UNIT, Work};
use super::graph::{Graph, Origin};
use super::passes::Direction;
use super::{Infeasible, Routes, Site, Value, viable};

/// The most rows that a merge may leave, at first and at last. The second bounds the memory, whatever the budget.
const FIRST_LIMIT: usize = 16;
const LAST_LIMIT: usize = 1 << 18;

/// The best choice of ways that was found. It may make values that nothing needs, and may leave a need unmet.
pub(super) struct Found {
    pub ways: Vec<Option<usize>>,
    pub cost: Cost,
    /// A lower bound on the cost of every choice.
    pub bound: Cost,
}

/// Searches until the work runs out. One pass and one decoding are done even if there is none to begin with.
pub(super) fn search(
    sites: &[Site],
    routes: &[Routes],
    values: &[Value],
    work: &mut Work,
) -> Result<Found, Infeasible> {
    let choices = viable::choices(routes, values)?;
    let mut search = Search { origins: Vec::new(), ways: vec![None; values.len()] };
    let mut graph = Graph::new(sites, routes, values, &choices, &mut search.origins, work);
    improve(&mut graph, work);
    let (cost, bound) = search.close(graph, work);
    Ok(Found { ways: search.ways, cost, bound })
}

struct Search {
    origins: Vec<Origin>,
    ways: Vec<Option<usize>>,
}

impl Search {
    /// Records the best choice found for `graph`, and gives its cost and a lower bound.
    fn close(&mut self, mut graph: Graph, work: &mut Work) -> (Cost, Cost) {
        // The gaps of the parts that were split off. The graph's constant holds their costs.
        let mut conceded = 0;
        let mut bound = 0;
        let mut limit = FIRST_LIMIT;
        loop {
            let cost = graph.incumbent_cost(work);
            bound = bound.max(graph.constant - conceded);
            if graph.constant > ceiling(cost) || work.exhausted() || limit > LAST_LIMIT {
                graph.record(&self.origins, &mut self.ways);
                // Costs differ by whole units, so a fraction of one is no gap.
                return (cost, cost - (cost - bound) / UNIT * UNIT);
            }
            let size = graph.size();
            graph.pass(Direction::Backward, work);
            graph.prune(ceiling(cost), work);
            if 4 * graph.size() > 3 * size {
                graph.contract(limit, ceiling(cost), &mut self.origins, work);
                limit *= 2;
            }

            let mut constant = graph.constant;
            let mut size = graph.size() as u128;
            let mut parts = graph.split();
            // Only the smaller parts recurse, which keeps the depth logarithmic.
            graph = parts.pop().unwrap_or_default();
            for mut part in parts {
                let allowed = (u128::from(work.left) * part.size() as u128 / size) as u64;
                size -= part.size() as u128;
                let mut share = Work { left: allowed };
                improve(&mut part, &mut share);
                let (cost, bound) = self.close(part, &mut share);
                work.left -= allowed - share.left;
                constant += cost;
                conceded += cost - bound;
            }
            graph.constant = constant;
            improve(&mut graph, work);
        }
    }
}

/// The highest bound that leaves room to beat `cost` with every need met.
fn ceiling(cost: Cost) -> Cost {
    (cost - UNIT).min(IMPOSSIBLE / 2)
}

/// Raises the bound with a forward pass, and replaces the incumbent if that shows a better one.
fn improve(graph: &mut Graph, work: &mut Work) {
    graph.pass(Direction::Forward, work);
    let rows = graph.decode(work);
    if graph.cost(|node| rows[node], work) < graph.incumbent_cost(work) {
        graph.nodes.iter_mut().zip(rows).for_each(|(node, row)| node.best = row);
    }
}
