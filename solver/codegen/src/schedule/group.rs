//! Changes an order so that the nodes that want one configuration stand together, and fewer setters are needed.
//!
//! Before the configuration changes, later nodes that want the present one are brought forward, with whatever they
//! depend on, as long as that needs no other configuration and leaves registers to spare for all that they pass.

use std::ops::Range;

use lanelaw_model::target::Target;

use super::graph::{Graph, NodeId};
use crate::liveness::Pressure;

/// How many nodes ahead are considered at each change.
const WINDOW: usize = 256;

/// The most nodes that are brought forward for the sake of one.
const MOST_NEEDED: usize = 16;

/// Regroups one order after another.
#[derive(Default)]
pub(super) struct Grouper {
    /// How many more units of each bank may be taken.
    room: Pressure,
    /// What that will be after each node of the given order, with those that have been brought forward.
    ahead: Vec<Pressure>,
    /// For each local, how many of its readers are not done.
    unread: Vec<u32>,
    done: Vec<bool>,
    order: Vec<NodeId>,
    /// The nodes that are to be brought forward together.
    wanted: Vec<NodeId>,
}

impl Grouper {
    /// Takes and gives an order of all the graph's nodes.
    pub fn by_configuration<'a>(&'a mut self, graph: &Graph, target: &Target, order: &'a [NodeId]) -> &'a [NodeId] {
        let mut configurations = graph.nodes.iter().filter_map(|node| node.configuration);
        if configurations.next().is_none_or(|first| configurations.all(|other| other == first)) {
            return order;
        }
        self.start(graph, target);
        self.look_ahead(graph, order);
        let mut present = None;
        for (position, &id) in order.iter().enumerate() {
            if self.done[id as usize] {
                continue;
            }
            if let Some(wanted) = graph.node(id).configuration
                && let Some(old) = present.replace(wanted).filter(|&old| old != wanted)
            {
                for (&later, end) in order[position..].iter().take(WINDOW).zip(position..) {
                    if graph.node(later).configuration == Some(old) && !self.done[later as usize] {
                        self.bring_forward(graph, later, old, position..end);
                    }
                }
            }
            self.place(graph, id);
        }
        &self.order
    }

    fn start(&mut self, graph: &Graph, target: &Target) {
        // A quarter of each bank is left for constants, for values that pass through, and for gaps between groups.
        self.room = std::array::from_fn(|bank| target.banks.get(bank).map_or(0, |bank| i32::from(bank.units) * 3 / 4));
        for local in graph.locals.iter().filter(|local| local.maker.is_none()) {
            self.room[usize::from(local.bank)] -= i32::from(local.span);
        }
        self.unread.clear();
        self.unread.extend(graph.locals.iter().map(|local| local.readers));
        self.done.clear();
        self.done.resize(graph.nodes.len(), false);
        self.order.clear();
        self.order.reserve(graph.nodes.len());
    }

    fn look_ahead(&mut self, graph: &Graph, order: &[NodeId]) {
        let room = self.room;
        self.ahead.clear();
        for &id in order {
            self.count(graph, id);
            self.ahead.push(self.room);
        }
        self.room = room;
        self.unread.iter_mut().zip(&graph.locals).for_each(|(unread, local)| *unread = local.readers);
    }

    /// `passed` is the part of the given order that it would go before.
    fn bring_forward(&mut self, graph: &Graph, id: NodeId, configuration: u32, passed: Range<usize>) {
        self.wanted.clear();
        if self.gather(graph, id, configuration, &mut { MOST_NEEDED }).is_some() && self.fits(graph, passed) {
            (0..self.wanted.len()).for_each(|index| self.place(graph, self.wanted[index]));
        }
    }

    /// Adds a node after all that it still waits for, unless one of them wants another configuration.
    fn gather(&mut self, graph: &Graph, id: NodeId, configuration: u32, budget: &mut usize) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        for &before in graph.before(graph.node(id)) {
            if !self.done[before as usize] && self.wanted.iter().all(|&other| other != before) {
                graph.node(before).configuration.is_none_or(|own| own == configuration).then_some(())?;
                self.gather(graph, before, configuration, budget)?;
            }
        }
        self.wanted.push(id);
        Some(())
    }

    /// Whether there is room for the wanted nodes all the way. If so, it is booked there.
    fn fits(&mut self, graph: &Graph, passed: Range<usize>) -> bool {
        let before = self.room;
        (0..self.wanted.len()).for_each(|index| self.count(graph, self.wanted[index]));
        for &id in &self.wanted {
            graph.reads(graph.node(id)).iter().for_each(|read| self.unread[read.local as usize] += 1);
        }
        let after = std::mem::replace(&mut self.room, before);
        let taken: Pressure = std::array::from_fn(|bank| before[bank] - after[bank]);
        let spares = |room: &Pressure| taken.iter().zip(room).all(|(&taken, &room)| taken <= room.max(0));
        let passed = &mut self.ahead[passed];
        let fits = spares(&before) && passed.iter().all(spares);
        if fits {
            passed.iter_mut().for_each(|room| room.iter_mut().zip(taken).for_each(|(room, taken)| *room -= taken));
        }
        fits
    }

    #[inline(always)]
    fn place(&mut self, graph: &Graph, id: NodeId) {
        self.done[id as usize] = true;
        self.order.push(id);
        self.count(graph, id);
    }

    /// Books the registers that a node frees and takes.
    #[inline(always)]
    fn count(&mut self, graph: &Graph, id: NodeId) {
        let node = graph.node(id);
        for read in graph.reads(node) {
            let (local, unread) = (graph.local(read.local), &mut self.unread[read.local as usize]);
            *unread -= 1;
            if *unread == 0 && local.dies {
                self.room[usize::from(local.bank)] += i32::from(local.span);
            }
        }
        if let Some(local) = node.output.map(|output| graph.local(output)) {
            self.room[usize::from(local.bank)] -= i32::from(local.span);
        }
    }
}
