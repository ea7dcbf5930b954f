//! Chooses an order of a dependence graph, depth first, so that a wide computation is finished a part at a time.
//!
//! Two kinds of detour are taken on the way, each within a small budget. Before a node overwrites a value, or takes
//! over a loop parameter's register, the other readers of that value go first, which saves a copy. After a node, the
//! remaining readers of a live value are finished if that leaves no more registers in use.

use std::ops::Range;

use super::graph::{Graph, LocalId, Node, NodeId, Read, ReadId};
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
const FEW_READERS: u32 = 8;
/// The most nodes in one detour.
const DETOUR: u32 = 32;
/// How deep detours may nest.
const NESTING: u32 = 2;

/// The mark of a node that has its place. Any other is the number of the latest detour that met the node.
const DONE: u32 = u32::MAX;

/// Orders one graph after another.
pub(super) struct Walker {
    eager: bool,
    marks: Vec<u32>,
    progress: Vec<Progress>,
    /// The nodes that wait for those that they depend on, each with how many of those it has looked at.
    stack: Vec<(NodeId, u32)>,
    /// Locals that were just read or written.
    at_hand: Vec<LocalId>,
    /// The locals written so far, in order.
    made: Vec<LocalId>,
    order: Vec<NodeId>,
    /// The nodes of the detours that are being taken, the innermost last.
    detours: Vec<NodeId>,
    /// The number of the latest detour, how many more nodes it may have, and the one that it must do without.
    serial: u32,
    budget: u32,
    except: Option<NodeId>,
}

/// How far the readers of a local have come.
struct Progress {
    /// How many are not done.
    unread: u32,
    /// A read before which all are done, and how many there are from that one on.
    first: ReadId,
    ahead: u32,
    /// How many nodes were done when finishing them was last considered. It takes another to change the answer.
    considered_at: u32,
    /// The latest detour that reads the local, and how many readers that leaves.
    left_by: (u32, u32),
    dies: bool,
    bank: u8,
    span: u8,
}

impl Progress {
    #[inline(always)]
    fn is_worth_a_detour(&self) -> bool {
        (1..=FEW_READERS).contains(&self.unread) && self.dies
    }

    /// The first read that is not done. There is one.
    #[inline(always)]
    fn next_read(&mut self, graph: &Graph, marks: &[u32]) -> Read {
        loop {
            let read = graph.reads[self.first as usize];
            if marks[read.node as usize] != DONE {
                return read;
            }
            (self.first, self.ahead) = (read.next, self.ahead - 1);
        }
    }
}

impl Walker {
    /// With room for graphs of about so many nodes.
    pub fn new(room: usize) -> Walker {
        let [marks, at_hand, order, detours] = [room, DETOUR as usize, room, DETOUR as usize].map(Vec::with_capacity);
        let (progress, stack, made) = (Vec::with_capacity(room + 24), Vec::with_capacity(room), Vec::new());
        Walker {
            eager: false,
            marks,
            progress,
            stack,
            at_hand,
            made,
            order,
            detours,
            serial: 0,
            budget: 0,
            except: None,
        }
    }

    /// The graph's nodes, in their new order.
    pub fn order(&mut self, graph: &Graph, strategy: Strategy) -> &[NodeId] {
        (self.eager, self.serial) = (strategy != Strategy::Given, 0);
        self.marks.clear();
        self.marks.resize(graph.nodes.len(), 0);
        self.progress.clear();
        self.progress.extend(graph.locals.iter().map(|local| Progress {
            unread: local.readers,
            first: local.first,
            ahead: local.readers,
            considered_at: 0,
            left_by: (0, 0),
            dies: local.dies,
            bank: local.bank,
            span: local.span,
        }));
        self.order.clear();
        // A loop's counter is read all through the block, and so is best stepped at its end.
        let is_counter = |node: &Node| node.replaces.is_some_and(|old| graph.local(old).readers > FEW_READERS);
        let is_last =
            |node: &Node| node.output.is_none_or(|output| graph.local(output).readers == 0) && node.statement.is_some();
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

    #[inline(always)]
    fn is_done(&self, id: NodeId) -> bool {
        self.marks[id as usize] == DONE
    }

    fn reach_each(&mut self, graph: &Graph, strategy: Strategy, is_root: impl Fn(&Node) -> bool) {
        if self.order.len() == graph.nodes.len() {
            return;
        }
        for (node, id) in graph.nodes.iter().zip(0..) {
            if is_root(node) && !self.is_done(id) {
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
    #[inline(never)]
    fn reach(&mut self, graph: &Graph, root: NodeId) {
        let (mut id, mut seen) = (root, 0);
        loop {
            if !self.is_done(id) {
                let before = &graph.before(graph.node(id))[seen as usize..];
                if let Some(next) = before.iter().position(|&before| !self.is_done(before)) {
                    self.stack.push((id, seen + next as u32 + 1));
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

    #[inline(always)]
    fn finish_at_hand(&mut self, graph: &Graph) {
        while let Some(local) = self.at_hand.pop() {
            let (progress, done) = (&mut self.progress[local as usize], self.order.len() as u32);
            if progress.is_worth_a_detour()
                && std::mem::replace(&mut progress.considered_at, done) != done
                && let Some(detour) = self.detour(graph, local, None)
            {
                if self.frees_as_much_as_it_takes(graph) {
                    detour.for_each(|index| self.place(graph, self.detours[index], NESTING));
                }
                self.detours.clear();
            }
        }
    }

    /// Does a node whose dependences are done.
    #[inline(always)]
    fn place(&mut self, graph: &Graph, id: NodeId, nesting: u32) {
        let node = graph.node(id);
        let is_last_use =
            |local: LocalId| matches!(self.progress[local as usize], Progress { unread: 1, dies: true, .. });
        let may_copy =
            node.overwrites[0].is_some_and(|first| !is_last_use(first) && !node.overwrites[1].is_some_and(is_last_use));
        if (may_copy || node.replaces.is_some()) && nesting > 0 && !self.is_done(id) {
            self.make_way(graph, id, may_copy, nesting);
        }
        if std::mem::replace(&mut self.marks[id as usize], DONE) == DONE {
            return;
        }
        self.order.push(id);
        for read in graph.reads(node) {
            let progress = &mut self.progress[read.local as usize];
            progress.unread -= 1;
            if progress.unread > 0 && progress.dies && self.eager {
                self.at_hand.push(read.local);
            }
        }
        if let Some(output) = node.output.filter(|_| self.eager) {
            self.at_hand.push(output);
        }
    }

    /// Does the other readers of what a node overwrites or takes the place of.
    #[inline(never)]
    fn make_way(&mut self, graph: &Graph, id: NodeId, may_copy: bool, nesting: u32) {
        let (node, outer) = (graph.node(id), self.detours.len());
        let mut for_operand = None;
        if may_copy {
            for_operand = node.overwrites.iter().flatten().find_map(|&local| {
                let needs_it_too = |&other: &NodeId| other != id && graph.node(other).overwrites == [Some(local), None];
                self.detour(graph, local, Some(id)).filter(|it| !self.detours[it.clone()].iter().any(needs_it_too))
            });
        }
        let for_parameter = node.replaces.and_then(|old| self.detour(graph, old, Some(id)));
        for index in for_parameter.unwrap_or(0..0).chain(for_operand.unwrap_or(0..0)) {
            self.place(graph, self.detours[index], nesting - 1);
        }
        self.detours.truncate(outer);
    }

    /// The nodes, in a right order, that finish all readers of `local` but `except`, if they are few and do without it.
    #[inline(always)]
    fn detour(&mut self, graph: &Graph, local: LocalId, except: Option<NodeId>) -> Option<Range<usize>> {
        let (progress, start) = (&mut self.progress[local as usize], self.detours.len());
        if !progress.is_worth_a_detour() {
            return None;
        }
        let (mut read, mut ahead) = (progress.next_read(graph, &self.marks), progress.ahead);
        if ahead > DETOUR * DETOUR {
            return None;
        }
        (self.serial, self.budget, self.except) = (self.serial + 1, DETOUR, except);
        loop {
            let reader = read.node;
            if self.marks[reader as usize] < self.serial && Some(reader) != except && !self.gather(graph, reader) {
                self.detours.truncate(start);
                return None;
            }
            if ahead == 1 {
                return Some(start..self.detours.len());
            }
            (read, ahead) = (graph.reads[read.next as usize], ahead - 1);
        }
    }

    /// Adds a node that is neither done nor in the detour. Says whether it could.
    #[inline(always)]
    fn gather(&mut self, graph: &Graph, id: NodeId) -> bool {
        if self.budget == 0 || Some(id) == self.except {
            return false;
        }
        (self.budget, self.marks[id as usize]) = (self.budget - 1, self.serial);
        for &before in graph.before(graph.node(id)) {
            if self.marks[before as usize] < self.serial && !self.gather_earlier(graph, before) {
                return false;
            }
        }
        self.detours.push(id);
        true
    }

    /// Most readers wait for nothing, and so take no call.
    #[inline(never)]
    fn gather_earlier(&mut self, graph: &Graph, id: NodeId) -> bool {
        self.gather(graph, id)
    }

    /// Whether no bank has more units in use after the one detour that is open than before.
    #[inline(always)]
    fn frees_as_much_as_it_takes(&mut self, graph: &Graph) -> bool {
        let (mut growth, progress, serial) = ([0i32; BANKS], &mut self.progress[..], self.serial);
        for node in self.detours.iter().map(|&id| graph.node(id)) {
            if let Some(output) = node.output.map(|output| &progress[output as usize]) {
                growth[usize::from(output.bank) % BANKS] += i32::from(output.span);
            }
            for read in graph.reads(node) {
                let Progress { unread, dies, left_by, bank, span, .. } = &mut progress[read.local as usize];
                *left_by = (serial, if left_by.0 == serial { left_by.1 } else { *unread } - 1);
                if left_by.1 == 0 && *dies {
                    growth[usize::from(*bank) % BANKS] -= i32::from(*span);
                }
            }
        }
        growth.iter().fold(true, |fits, &units| fits & (units <= 0))
    }

    /// The nodes from `done` on in the order are new since this was last asked.
    fn reader_of_newest(&mut self, graph: &Graph, done: usize) -> Option<NodeId> {
        self.made.extend(self.order[done..].iter().filter_map(|&id| graph.node(id).output));
        while let Some(progress) = self.made.last().map(|&local| &mut self.progress[local as usize]) {
            if progress.unread > 0 {
                return Some(progress.next_read(graph, &self.marks).node);
            }
            self.made.pop();
        }
        None
    }
}
