//! Chooses an order of a dependence graph, depth first, so that a wide computation is finished a part at a time.
//!
//! Two kinds of detour are taken on the way, each within a small budget. Before a node overwrites a value, or takes
//! over a loop parameter's register, the other readers of that value go first, which saves a copy. After a node, the
//! remaining readers of a live value are finished if that leaves no more registers in use.

use smallvec::{SmallVec, smallvec};

use super::graph::Graph;
use crate::units::BANKS;

type Nodes = SmallVec<[usize; 8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// From each store and each result in turn.
    Backward,
    /// Likewise, but each time going on with whatever reads the newest live value.
    Forward,
    /// In the order given, with each load put off until it is needed.
    Given,
}

/// A value with more readers left than this is not worth a detour.
const FEW_READERS: usize = 8;
/// The most nodes in one detour.
const DETOUR: usize = 32;
/// How deep detours may nest.
const NESTING: u32 = 2;

/// The graph's nodes, in their new order.
pub(super) fn order(graph: &Graph, strategy: Strategy) -> Vec<usize> {
    let mut walk = Walk {
        graph,
        eager: strategy != Strategy::Given,
        done: vec![false; graph.nodes.len()],
        unread: graph.locals.iter().map(|local| local.readers.len()).collect(),
        first_unread: vec![0; graph.locals.len()],
        at_hand: Vec::with_capacity(32),
        made: Vec::with_capacity(graph.nodes.len()),
        order: Vec::with_capacity(graph.nodes.len()),
    };
    let mut roots: Vec<usize> = (0..graph.nodes.len()).collect();
    roots.sort_by_key(|&id| {
        let node = &graph.nodes[id];
        // A loop's counter is read all through the block, and so is best stepped at its end.
        let is_counter = node.replaces.is_some_and(|old| graph.locals[old].readers.len() > FEW_READERS);
        let is_last = node.output.is_none_or(|output| graph.locals[output].readers.is_empty());
        match strategy {
            Strategy::Given => u8::from(node.loads || is_counter),
            _ if node.stores => 0,
            _ if is_last && node.statement.is_some() => 1 + u8::from(is_counter),
            _ => 3,
        }
    });
    for root in roots {
        if walk.done[root] {
            continue;
        }
        walk.reach(root);
        while let Some(next) = (strategy == Strategy::Forward).then(|| walk.reader_of_newest()).flatten() {
            walk.reach(next);
        }
    }
    walk.order
}

struct Walk<'a> {
    graph: &'a Graph,
    eager: bool,
    done: Vec<bool>,
    /// For each local, how many of its readers are not done, and before which of them all are.
    unread: Vec<usize>,
    first_unread: Vec<usize>,
    /// Locals that were just read or written.
    at_hand: Vec<usize>,
    /// The locals written so far, in order.
    made: Vec<usize>,
    order: Vec<usize>,
}

impl Walk<'_> {
    /// Does a node, and first all that it depends on.
    fn reach(&mut self, root: usize) {
        let mut stack: SmallVec<[_; 16]> = smallvec![(root, 0)];
        while let Some((id, next)) = stack.pop() {
            if self.done[id] {
                continue;
            }
            if let Some(&before) = self.graph.nodes[id].before.get(next) {
                stack.push((id, next + 1));
                stack.push((before, 0));
                continue;
            }
            self.place(id, NESTING);
            while let Some(local) = self.at_hand.pop() {
                if let Some(detour) = self.detour(local, None).filter(|detour| self.frees_as_much_as_it_takes(detour)) {
                    detour.into_iter().for_each(|id| self.place(id, NESTING));
                }
            }
        }
    }

    /// Does a node whose dependences are done.
    fn place(&mut self, id: usize, nesting: u32) {
        let graph = self.graph;
        let node = &graph.nodes[id];
        if nesting > 0 && !self.done[id] {
            let overwrites_last_use = node.overwrites.iter().any(|&local| self.unread[local] == 1 && self.dies(local));
            let spare_a_copy = |&local: &usize| {
                let needs_it_too = |&other: &usize| other != id && graph.nodes[other].overwrites[..] == [local];
                self.detour(local, Some(id)).filter(|detour| !detour.iter().any(needs_it_too))
            };
            let for_operand = node.overwrites.iter().filter(|_| !overwrites_last_use).find_map(spare_a_copy);
            let for_parameter = node.replaces.and_then(|old| self.detour(old, Some(id)));
            for other in [for_parameter, for_operand].into_iter().flatten().flatten() {
                self.place(other, nesting - 1);
            }
        }
        if std::mem::replace(&mut self.done[id], true) {
            return;
        }
        self.order.push(id);
        self.made.extend(node.output);
        for &read in &node.reads {
            self.unread[read] -= 1;
            let readers = &graph.locals[read].readers[self.first_unread[read]..];
            self.first_unread[read] += readers.iter().take_while(|&&reader| self.done[reader]).count();
        }
        if self.eager {
            self.at_hand.extend(node.reads.iter().chain(&node.output));
        }
    }

    fn dies(&self, local: usize) -> bool {
        !self.graph.locals[local].outlives
    }

    /// The nodes, in a right order, that finish all readers of `local` but `except`, if they are few and do without it.
    fn detour(&self, local: usize, except: Option<usize>) -> Option<Nodes> {
        let readers = &self.graph.locals[local].readers[self.first_unread[local]..];
        if !(1..=FEW_READERS).contains(&self.unread[local]) || !self.dies(local) || readers.len() > DETOUR * DETOUR {
            return None;
        }
        let (mut nodes, mut budget) = (Nodes::new(), DETOUR);
        for &reader in readers.iter().filter(|&&reader| Some(reader) != except) {
            self.gather(reader, except, &mut nodes, &mut budget)?;
        }
        Some(nodes)
    }

    fn gather(&self, id: usize, except: Option<usize>, nodes: &mut Nodes, budget: &mut usize) -> Option<()> {
        if !self.done[id] && !nodes.contains(&id) {
            *budget = budget.checked_sub(1).filter(|_| Some(id) != except)?;
            self.graph.nodes[id].before.iter().try_for_each(|&before| self.gather(before, except, nodes, budget))?;
            nodes.push(id);
        }
        Some(())
    }

    /// Whether no bank has more units in use after these nodes than before.
    fn frees_as_much_as_it_takes(&self, detour: &[usize]) -> bool {
        let graph = self.graph;
        let (mut growth, mut reads) = ([0i32; BANKS], SmallVec::<[usize; 16]>::new());
        let mut count = |local: usize, sign: i32| {
            growth[graph.locals[local].bank.index()] += sign * i32::from(graph.locals[local].span);
        };
        for node in detour.iter().map(|&id| &graph.nodes[id]) {
            node.output.into_iter().for_each(|output| count(output, 1));
            let may_end = |&&read: &&usize| self.unread[read] <= detour.len() && self.dies(read);
            node.reads.iter().filter(may_end).for_each(|&read| reads.push(read));
        }
        reads.sort_unstable();
        let finished = reads.chunk_by(|a, b| a == b).filter(|same| same.len() == self.unread[same[0]]);
        finished.for_each(|same| count(same[0], -1));
        growth.iter().all(|&units| units <= 0)
    }

    fn reader_of_newest(&mut self) -> Option<usize> {
        while let Some(&local) = self.made.last() {
            match self.graph.locals[local].readers.get(self.first_unread[local]) {
                Some(&reader) => return Some(reader),
                None => self.made.pop(),
            };
        }
        None
    }
}
