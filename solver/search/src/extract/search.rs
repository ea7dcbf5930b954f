//! The loop that closes the gap: bound, decode, prune, split, merge, and branch when tables grow too large.

use super::cost::{Cost, IMPOSSIBLE, UNIT, Work};
use super::graph::{Graph, Origin};
use super::passes::Direction;
use super::viable::{self, Choices};
use super::{Infeasible, Routes, Site, Value};

/// The most rows that a merge may leave, at first and at last.
const FIRST_LIMIT: usize = 16;
const LAST_LIMIT: usize = 1024;

/// How many rows of each node a probe keeps, besides the incumbent's.
const PROBE_ROWS: usize = 3;

/// How deep branches nest. Each level holds a copy of its graph, so this bounds the memory whatever the budget.
const MAX_DEPTH: usize = 32;

/// The best choice of ways that was found. It may make values that nothing needs, and may leave a need unmet.
pub(super) struct Found {
    pub ways: Vec<Option<usize>>,
    pub outcome: Outcome,
}

#[derive(Clone, Copy)]
pub(super) struct Outcome {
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
    let graph = Graph::new(sites, routes, values, &choices, work);
    let (rows, outcome) = Search::run(graph, Role::Prove { depth: 0 }, Some((values, &choices)), IMPOSSIBLE / 2, work);
    Ok(Found { ways: choices.iter().zip(rows).map(|(choices, row)| choices[row]).collect(), outcome })
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Role {
    /// After the optimum, under this many branches.
    Prove { depth: usize },
    /// After a good incumbent for another search.
    Probe,
}

struct Search<'p> {
    role: Role,
    /// What the rows of the first graph are, unless this search is within another.
    meaning: Option<(&'p [Value], &'p Choices)>,
    origins: Vec<Origin>,
    /// The row chosen for each node of the graph that the search began with.
    rows: Vec<usize>,
}

impl<'p> Search<'p> {
    /// The best row found for each node. Choices that cost more than `interest` need not be told apart.
    fn run(
        mut graph: Graph,
        role: Role,
        meaning: Option<(&'p [Value], &'p Choices)>,
        interest: Cost,
        work: &mut Work,
    ) -> (Vec<usize>, Outcome) {
        let mut search = Search { role, meaning, origins: graph.label(), rows: vec![0; graph.nodes.len()] };
        let outcome = search.close(graph, interest, work);
        (search.rows, outcome)
    }

    fn close(&mut self, mut graph: Graph, interest: Cost, work: &mut Work) -> Outcome {
        // The gaps of the parts that were split off. The graph's constant holds their costs.
        let mut conceded = 0;
        let mut bound = 0;
        let mut limit = FIRST_LIMIT;
        let cost = loop {
            graph.pass(Direction::Forward, work);
            let rows = graph.decode(work);
            let mut cost = graph.offer(&rows, work);
            let ceiling = |cost: Cost| (cost - UNIT).min(interest + conceded);
            bound = bound.max(graph.constant - conceded);
            if graph.constant > ceiling(cost) || work.exhausted() {
                break cost;
            }
            if limit > LAST_LIMIT {
                if let Role::Prove { depth: depth @ ..MAX_DEPTH } = self.role {
                    bound = bound.max(branch(&mut graph, depth, ceiling(cost), work) - conceded);
                }
                break graph.incumbent_cost(work);
            }

            let size = graph.size();
            graph.pass(Direction::Backward, work);
            graph.prune(ceiling(cost), work);
            let stalled = |graph: &Graph| 4 * graph.size() > 3 * size && graph.constant <= ceiling(cost);
            let is_crowded = |graph: &Graph| graph.size() > 2 * PROBE_ROWS * graph.nodes.len();
            if stalled(&graph) && is_crowded(&graph) && self.role != Role::Probe {
                graph.converge(ceiling(cost), work);
                graph.prune(ceiling(cost), work);
            }
            if let Some((values, choices)) = self.meaning.filter(|_| stalled(&graph) && limit > FIRST_LIMIT) {
                graph.refute(&self.origins, |left| viable::refuted(values, choices, left), work);
                graph.prune(ceiling(cost), work);
            }
            if stalled(&graph) {
                if self.role == (Role::Prove { depth: 0 }) && is_crowded(&graph) {
                    cost = probe(&mut graph, work);
                    graph.prune(ceiling(cost), work);
                }
                if 4 * graph.size() > 3 * size {
                    graph.contract(limit, ceiling(cost), &mut self.origins, work);
                    limit *= 2;
                }
            }
            if graph.constant > ceiling(cost) {
                bound = bound.max(graph.constant - conceded);
                break graph.incumbent_cost(work);
            }

            let (mut constant, mut size) = (graph.constant, graph.size());
            let mut parts = graph.split();
            // Only the smaller parts recurse, which keeps the depth logarithmic.
            graph = parts.pop().unwrap_or_default();
            for part in parts {
                let share = part.size();
                let interest = interest + conceded - constant;
                let outcome = work.share(share, size, |work| self.close(part, interest, work));
                size -= share;
                constant += outcome.cost;
                conceded += outcome.cost - outcome.bound;
            }
            graph.constant = constant;
        };
        graph.record(&self.origins, &mut self.rows);
        // Nothing is known of what was pruned for lack of interest, except that it costs more.
        let bound = bound.min(interest + 1).min(cost);
        // Costs differ by whole units, so a fraction of one is no gap.
        Outcome { cost, bound: cost - (cost - bound) / UNIT * UNIT }
    }
}

/// Searches among each node's most promising rows for a better incumbent, and gives the incumbent's cost.
fn probe(graph: &mut Graph, work: &mut Work) -> Cost {
    let kept = graph.nodes.iter().map(|node| {
        let mut rows: Vec<usize> = (0..node.rows.len()).filter(|&row| row != node.best).collect();
        rows.sort_by_key(|&row| node.rows[row].bound);
        rows.truncate(PROBE_ROWS);
        rows.insert(0, node.best);
        rows
    });
    let kept: Vec<Vec<usize>> = kept.collect();
    let (rows, _) = work.share(1, 2, |work| within(graph, &kept, Role::Probe, IMPOSSIBLE / 2, work));
    graph.offer(&rows, work)
}

/// Searches each class of the largest node's most varied port in turn. Gives a lower bound, which counts choices
/// above `ceiling` as just above it.
fn branch(graph: &mut Graph, depth: usize, mut ceiling: Cost, work: &mut Work) -> Cost {
    let ports = graph.stars.iter().flat_map(|star| &star.ports);
    let Some(port) = ports.max_by_key(|port| (graph.nodes[port.node].rows.len(), port.stances.len())) else {
        return graph.constant;
    };
    let node = port.node;
    let mut classes = vec![(Cost::MAX, Vec::new()); port.stances.len()];
    for (index, row) in graph.nodes[node].rows.iter().enumerate() {
        let (bound, rows) = &mut classes[port.class(index)];
        *bound = row.bound.min(*bound);
        rows.push(index);
    }
    classes.sort();

    let mut kept: Vec<Vec<usize>> = graph.nodes.iter().map(|node| (0..node.rows.len()).collect()).collect();
    let mut least = Cost::MAX;
    for (mut bound, rows) in classes {
        if bound <= ceiling && !work.exhausted() {
            kept[node] = rows;
            let (rows, outcome) = within(graph, &kept, Role::Prove { depth: depth + 1 }, ceiling, work);
            ceiling = ceiling.min(graph.offer(&rows, work) - UNIT);
            bound = bound.max(outcome.bound);
        }
        least = least.min(bound);
    }
    least
}

/// Searches a copy of `graph` that has only the `kept` rows of each node.
fn within(graph: &Graph, kept: &[Vec<usize>], role: Role, interest: Cost, work: &mut Work) -> (Vec<usize>, Outcome) {
    let (rows, outcome) = Search::run(graph.restricted(kept, work), role, None, interest, work);
    (kept.iter().zip(rows).map(|(kept, row)| kept[row]).collect(), outcome)
}

/// The least cost found for `graph` when `node` takes one of `rows`.
pub(super) fn least_within(graph: &Graph, node: usize, rows: Vec<usize>, work: &mut Work) -> Cost {
    let mut kept: Vec<Vec<usize>> = graph.nodes.iter().map(|node| (0..node.rows.len()).collect()).collect();
    kept[node] = rows;
    within(graph, &kept, Role::Probe, IMPOSSIBLE / 2, work).1.cost
}
