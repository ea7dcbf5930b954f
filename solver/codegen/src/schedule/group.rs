//! Changes an order so that the nodes that want one configuration stand together, and fewer setters are needed.
//!
//! Before the configuration changes, later nodes that want the present one are brought forward, with whatever they
//! depend on, as long as that needs no other configuration and leaves registers to spare.

use lanelaw_model::target::Target;

use super::graph::Graph;

/// How many nodes ahead are considered at each change.
const WINDOW: usize = 256;

/// Takes and gives an order of all the graph's nodes.
pub(super) fn by_configuration(graph: &Graph, target: &Target, order: &[usize]) -> Vec<usize> {
    let mut grouper = Grouper {
        graph,
        // A quarter of each bank is left for constants, for values that pass through, and for gaps between groups.
        room: target.banks.iter().map(|bank| i32::from(bank.units) * 3 / 4).collect(),
        unread: graph.locals.iter().map(|local| local.readers.len()).collect(),
        done: vec![false; graph.nodes.len()],
        order: Vec::with_capacity(order.len()),
    };
    for local in graph.locals.iter().filter(|local| local.maker.is_none()) {
        grouper.room[local.bank.index()] -= i32::from(local.span);
    }
    let mut present = None;
    for (position, &id) in order.iter().enumerate() {
        if grouper.done[id] {
            continue;
        }
        if let Some(wanted) = graph.nodes[id].configuration
            && let Some(old) = present.replace(wanted).filter(|&old| old != wanted)
        {
            for &later in order[position..].iter().take(WINDOW) {
                if graph.nodes[later].configuration == Some(old) {
                    grouper.bring_forward(later, old);
                }
            }
        }
        grouper.place(id);
    }
    grouper.order
}

struct Grouper<'a> {
    graph: &'a Graph,
    /// How many more units of each bank may be taken.
    room: Vec<i32>,
    /// For each local, how many of its readers are not done.
    unread: Vec<usize>,
    done: Vec<bool>,
    order: Vec<usize>,
}

/// The most nodes that are brought forward for the sake of one.
const MOST_NEEDED: usize = 16;

impl Grouper<'_> {
    fn bring_forward(&mut self, id: usize, configuration: usize) {
        let (mut nodes, mut budget) = (Vec::new(), MOST_NEEDED);
        if self.gather(id, configuration, &mut nodes, &mut budget).is_some() && self.fits(&nodes) {
            nodes.into_iter().for_each(|id| self.place(id));
        }
    }

    /// Adds a node after all that it still waits for, unless one of them wants another configuration.
    fn gather(&self, id: usize, configuration: usize, nodes: &mut Vec<usize>, budget: &mut usize) -> Option<()> {
        if !self.done[id] && !nodes.contains(&id) {
            let node = &self.graph.nodes[id];
            *budget = budget.checked_sub(1).filter(|_| node.configuration.is_none_or(|own| own == configuration))?;
            node.before.iter().try_for_each(|&before| self.gather(before, configuration, nodes, budget))?;
            nodes.push(id);
        }
        Some(())
    }

    fn fits(&self, nodes: &[usize]) -> bool {
        let (graph, mut room) = (self.graph, self.room.clone());
        let mut reads: Vec<usize> = nodes.iter().flat_map(|&id| graph.nodes[id].reads.iter().copied()).collect();
        reads.sort_unstable();
        for same in reads.chunk_by(|a, b| a == b).filter(|same| same.len() == self.unread[same[0]]) {
            let local = &graph.locals[same[0]];
            room[local.bank.index()] += if local.outlives { 0 } else { i32::from(local.span) };
        }
        for local in nodes.iter().filter_map(|&id| Some(&graph.locals[graph.nodes[id].output?])) {
            room[local.bank.index()] -= i32::from(local.span);
        }
        room.iter().zip(&self.room).all(|(&after, &before)| after >= before.min(0))
    }

    fn place(&mut self, id: usize) {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        self.done[id] = true;
        self.order.push(id);
        for &read in &node.reads {
            self.unread[read] -= 1;
            let local = &graph.locals[read];
            if self.unread[read] == 0 && !local.outlives {
                self.room[local.bank.index()] += i32::from(local.span);
            }
        }
        if let Some(local) = node.output.map(|output| &graph.locals[output]) {
            self.room[local.bank.index()] -= i32::from(local.span);
        }
    }
}
