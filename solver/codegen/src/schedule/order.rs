//! Chooses an order of a dependence graph, depth first, so that a wide computation is finished a part at a time.
//!
//! Two kinds of detour are taken on the way, each within a small budget. Before a node overwrites a value, or takes
//! over a loop parameter's register, the other readers of that value go first, which saves a copy. After a node, the
//! remaining readers of a live value are finished if that leaves no more registers in use.

use std::ops::Range;

use super::graph::{Graph, Node};
use crate::units::BANKS;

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

/// The mark of a node that has its place. Any other is the number of the latest detour that met the node.
const DONE: usize = usize::MAX;

/// Orders one graph after another.
pub(super) struct Walk {
    eager: bool,
    marks: Vec<usize>,
    progress: Vec<Progress>,
    /// The nodes that wait for those that they depend on, each with how many of those it has looked at.
    stack: Vec<(usize, usize)>,
    /// Locals that were just read or written.
    at_hand: Vec<usize>,
    /// The locals written so far, in order.
    made: Vec<usize>,
    order: Vec<usize>,
    /// The nodes of the detours that are being taken, the innermost last.
    detours: Vec<usize>,
    /// The number of the latest detour, and how many more nodes it may have.
    serial: usize,
    budget: usize,
}

/// How far the readers of a local have come.
struct Progress {
    /// How many are not done.
    unread: usize,
    /// In [`Graph::readers`], from the first that is not done.
    readers: Range<usize>,
    dies: bool,
    /// How many nodes were done when finishing them was last considered. It takes another to change the answer.
    considered_at: usize,
    /// The latest detour that reads the local, and how many readers that leaves.
    left_by: (usize, usize),
}

impl Progress {
    #[inline]
    fn is_worth_a_detour(&self) -> bool {
        (1..=FEW_READERS).contains(&self.unread) && self.dies && self.readers.len() <= DETOUR * DETOUR
    }
}

impl Walk {
    /// With room for graphs of about so many nodes.
    pub fn new(room: usize) -> Walk {
        let [marks, at_hand, order, detours] = [room, DETOUR, room, DETOUR].map(Vec::with_capacity);
        let (progress, stack) = (Vec::with_capacity(room + 24), Vec::with_capacity(room));
        Walk { eager: false, marks, progress, stack, at_hand, made: Vec::new(), order, detours, serial: 0, budget: 0 }
    }

    /// The graph's nodes, in their new order.
    pub fn order(&mut self, graph: &Graph, strategy: Strategy) -> &[usize] {
        self.eager = strategy != Strategy::Given;
        self.marks.clear();
        self.marks.resize(graph.nodes.len(), 0);
        self.progress.clear();
        self.progress.extend(graph.locals.iter().map(|local| Progress {
            unread: local.readers.len(),
            readers: local.readers.clone(),
            dies: !local.outlives,
            considered_at: 0,
            left_by: (0, 0),
        }));
        self.order.clear();
        // A loop's counter is read all through the block, and so is best stepped at its end.
        let is_counter = |node: &Node| node.replaces.is_some_and(|old| graph.locals[old].readers.len() > FEW_READERS);
        let is_last = |node: &Node| {
            node.statement.is_some() && node.output.is_none_or(|output| graph.locals[output].readers.is_empty())
        };
        if strategy == Strategy::Given {
            self.reach_each(graph, strategy, |node| !node.loads && !is_counter(node));
        } else {
            self.reach_each(graph, strategy, |node| node.stores);
            self.reach_each(graph, strategy, |node| is_last(node) && !is_counter(node));
            self.reach_each(graph, strategy, is_last);
        }
        self.reach_each(graph, strategy, |_| true);
        &self.order
    }

    fn reach_each(&mut self, graph: &Graph, strategy: Strategy, is_root: impl Fn(&Node) -> bool) {
        if self.order.len() == graph.nodes.len() {
            return;
        }
        for (id, node) in graph.nodes.iter().enumerate() {
            if is_root(node) && self.marks[id] != DONE {
                let mut next = Some(id);
                while let Some(root) = next {
                    let done = self.order.len();
                    self.reach(graph, root);
                    next = (strategy == Strategy::Forward).then(|| self.reader_of_newest(graph, done)).flatten();
                }
            }
        }
    }

    /// Does a node, and first all that it depends on.
    fn reach(&mut self, graph: &Graph, root: usize) {
        let (mut id, mut seen) = (root, 0);
        loop {
            if self.marks[id] != DONE {
                let before = &graph.before(&graph.nodes[id])[seen..];
                if let Some(next) = before.iter().position(|&before| self.marks[before] != DONE) {
                    self.stack.push((id, seen + next + 1));
                    (id, seen) = (before[next], 0);
                    continue;
                }
                self.place(graph, id, NESTING);
                self.finish_at_hand(graph);
            }
            let Some(waiting) = self.stack.pop() else { return };
            (id, seen) = waiting;
        }
    }

    #[inline]
    fn finish_at_hand(&mut self, graph: &Graph) {
        while let Some(local) = self.at_hand.pop() {
            let (progress, done) = (&mut self.progress[local], self.order.len());
            if progress.is_worth_a_detour()
                && std::mem::replace(&mut progress.considered_at, done) != done
                && let Some(detour) = self.detour(graph, local, None)
            {
                if self.frees_as_much_as_it_takes(graph, detour.clone()) {
                    self.take(graph, detour, NESTING);
                }
                self.detours.clear();
            }
        }
    }

    fn take(&mut self, graph: &Graph, detour: Range<usize>, nesting: u32) {
        for index in detour {
            self.place(graph, self.detours[index], nesting);
        }
    }

    /// Does a node whose dependences are done.
    #[inline(always)]
    fn place(&mut self, graph: &Graph, id: usize, nesting: u32) {
        let node = &graph.nodes[id];
        let is_last_use = |local: usize| self.progress[local].unread == 1 && self.progress[local].dies;
        let may_copy =
            node.overwrites[0].is_some_and(|first| !is_last_use(first) && !node.overwrites[1].is_some_and(is_last_use));
        if (may_copy || node.replaces.is_some()) && nesting > 0 && self.marks[id] != DONE {
            self.make_way(graph, id, may_copy, nesting);
        }
        if std::mem::replace(&mut self.marks[id], DONE) == DONE {
            return;
        }
        self.order.push(id);
        for &read in graph.reads(node) {
            let progress = &mut self.progress[read];
            progress.unread -= 1;
            if progress.unread > 0 {
                while self.marks[graph.readers[progress.readers.start]] == DONE {
                    progress.readers.start += 1;
                }
                if self.eager && progress.dies {
                    self.at_hand.push(read);
                }
            }
        }
        if let Some(output) = node.output.filter(|&output| self.eager && self.progress[output].dies) {
            self.at_hand.push(output);
        }
    }

    /// Does the other readers of what a node overwrites or takes the place of.
    #[inline(never)]
    fn make_way(&mut self, graph: &Graph, id: usize, may_copy: bool, nesting: u32) {
        let (node, outer) = (&graph.nodes[id], self.detours.len());
        let mut for_operand = None;
        if may_copy {
            for_operand = node.overwrites.iter().flatten().find_map(|&local| {
                let needs_it_too = |&other: &usize| other != id && graph.nodes[other].overwrites == [Some(local), None];
                self.detour(graph, local, Some(id)).filter(|it| !self.detours[it.clone()].iter().any(needs_it_too))
            });
        }
        let for_parameter = node.replaces.and_then(|old| self.detour(graph, old, Some(id)));
        self.take(graph, for_parameter.unwrap_or(0..0), nesting - 1);
        self.take(graph, for_operand.unwrap_or(0..0), nesting - 1);
        self.detours.truncate(outer);
    }

    /// The nodes, in a right order, that finish all readers of `local` but `except`, if they are few and do without it.
    #[inline(always)]
    fn detour(&mut self, graph: &Graph, local: usize, except: Option<usize>) -> Option<Range<usize>> {
        let (progress, start) = (&self.progress[local], self.detours.len());
        if !progress.is_worth_a_detour() {
            return None;
        }
        (self.serial, self.budget) = (self.serial + 1, DETOUR);
        for &reader in &graph.readers[progress.readers.clone()] {
            if self.marks[reader] < self.serial && Some(reader) != except && !self.gather(graph, reader, except) {
                self.detours.truncate(start);
                return None;
            }
        }
        Some(start..self.detours.len())
    }

    /// Adds a node that is neither done nor in the detour. Says whether it could.
    fn gather(&mut self, graph: &Graph, id: usize, except: Option<usize>) -> bool {
        if self.budget == 0 || Some(id) == except {
            return false;
        }
        (self.budget, self.marks[id]) = (self.budget - 1, self.serial);
        for &before in graph.before(&graph.nodes[id]) {
            if self.marks[before] < self.serial && !self.gather(graph, before, except) {
                return false;
            }
        }
        self.detours.push(id);
        true
    }

    /// Whether no bank has more units in use after the latest detour than before.
    fn frees_as_much_as_it_takes(&mut self, graph: &Graph, detour: Range<usize>) -> bool {
        let mut growth = [0i32; BANKS];
        let (progress, locals, serial) = (&mut self.progress[..], &graph.locals[..], self.serial);
        let mut count = |local: usize, sign: i32| {
            growth[usize::from(locals[local].bank) % BANKS] += sign * i32::from(locals[local].span);
        };
        for node in self.detours[detour].iter().map(|&id| &graph.nodes[id]) {
            node.output.into_iter().for_each(|output| count(output, 1));
            for &read in graph.reads(node) {
                let Progress { unread, dies, left_by, .. } = &mut progress[read];
                *left_by = (serial, if left_by.0 == serial { left_by.1 } else { *unread } - 1);
                if left_by.1 == 0 && *dies {
                    count(read, -1);
                }
            }
        }
        growth.iter().fold(true, |fits, &units| fits & (units <= 0))
    }

    /// The nodes from `done` on in the order are new since this was last asked.
    fn reader_of_newest(&mut self, graph: &Graph, done: usize) -> Option<usize> {
        self.made.extend(self.order[done..].iter().filter_map(|&id| graph.nodes[id].output));
        while let Some(progress) = self.made.last().map(|&local| &self.progress[local]) {
            if progress.unread > 0 {
                return Some(graph.readers[progress.readers.start]);
            }
            self.made.pop();
        }
        None
    }
}
