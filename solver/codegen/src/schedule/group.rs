//! Changes an order so that the nodes that want one configuration stand together, and fewer setters are needed.
//!
//! Before the configuration changes, later nodes that want the present one are brought forward, with whatever they
//! depend on, as long as that needs no other configuration and leaves registers to spare.

use lanelaw_model::target::Target;

use super::graph::Graph;
use crate::liveness::Pressure;

/// How many nodes ahead are considered at each change.
const WINDOW: usize = 256;

/// Takes and gives an order of all the graph's nodes.
pub(super) fn by_configuration(graph: &Graph, target: &Target, order: &[usize]) -> Vec<usize> {
    let mut grouper = Grouper {
        graph,
        // A quarter of each bank is left for constants, for values that pass through, and for gaps between groups.
        room: std::array::from_fn(|bank| target.banks.get(bank).map_or(0, |bank| i32::from(bank.units) * 3 / 4)),
        unread: graph.locals.iter().map(|local| local.readers.len()).collect(),
        done: vec![false; graph.nodes.len()],
        order: Vec::with_capacity(order.len()),
        wanted: Vec::with_capacity(MOST_NEEDED),
    };
    for local in graph.locals.iter().filter(|local| local.maker.is_none()) {
        grouper.room[usize::from(local.bank)] -= i32::from(local.span);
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
                if graph.nodes[later].configuration == Some(old) && !grouper.done[later] {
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
    room: Pressure,
    /// For each local, how many of its readers are not done.
    unread: Vec<usize>,
    done: Vec<bool>,
    order: Vec<usize>,
    /// The nodes that are to be brought forward together.
    wanted: Vec<usize>,
}

/// The most nodes that are brought forward for the sake of one.
const MOST_NEEDED: usize = 16;

impl Grouper<'_> {
    fn bring_forward(&mut self, id: usize, configuration: usize) {
        self.wanted.clear();
        if self.gather(id, configuration, &mut { MOST_NEEDED }).is_some() && self.fits() {
            (0..self.wanted.len()).for_each(|index| self.place(self.wanted[index]));
        }
    }

    /// Adds a node after all that it still waits for, unless one of them wants another configuration.
    fn gather(&mut self, id: usize, configuration: usize, budget: &mut usize) -> Option<()> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        *budget = budget.checked_sub(1).filter(|_| node.configuration.is_none_or(|own| own == configuration))?;
        for &before in graph.before(node) {
            if !self.done[before] && self.wanted.iter().all(|&other| other != before) {
                self.gather(before, configuration, budget)?;
            }
        }
        self.wanted.push(id);
        Some(())
    }

    fn fits(&mut self) -> bool {
        let (graph, before) = (self.graph, self.room);
        (0..self.wanted.len()).for_each(|index| self.count(self.wanted[index]));
        for &id in &self.wanted {
            graph.reads(&graph.nodes[id]).iter().for_each(|&read| self.unread[read] += 1);
        }
        std::mem::replace(&mut self.room, before).iter().zip(before).all(|(&after, before)| after >= before.min(0))
    }

    fn place(&mut self, id: usize) {
        self.done[id] = true;
        self.order.push(id);
        self.count(id);
    }

    /// Books the registers that a node frees and takes.
    fn count(&mut self, id: usize) {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        for &read in graph.reads(node) {
            self.unread[read] -= 1;
            let local = &graph.locals[read];
            if self.unread[read] == 0 && !local.outlives {
                self.room[usize::from(local.bank)] += i32::from(local.span);
            }
        }
        if let Some(local) = node.output.map(|output| &graph.locals[output]) {
            self.room[usize::from(local.bank)] -= i32::from(local.span);
        }
    }
}
