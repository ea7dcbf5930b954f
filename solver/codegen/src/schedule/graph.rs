//! The dependences among the statements of one region.

use super::memory::History;
use super::state::States;
use super::{REGION, regions, replacements};
use crate::code::{Action, Code, Run, Span, Statement};
use crate::context::Context;
use crate::ssa::Value;

/// In [`Graph::nodes`], [`Graph::locals`] and [`Graph::reads`].
pub(super) type NodeId = u32;
pub(super) type LocalId = u32;
pub(super) type ReadId = u32;

/// A node comes after all those that it depends on.
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub locals: Vec<Local>,
    pub before: Vec<NodeId>,
    pub reads: Vec<Read>,
}

#[derive(Default)]
pub(super) struct Node {
    /// `None` for a node that only gathers dependences.
    pub statement: Option<u32>,
    /// In [`Graph::before`]: the nodes that must come first, in the order in which they are best done.
    pub before: Span,
    /// In [`Graph::reads`]: each local once.
    pub reads: Span,
    pub output: Option<LocalId>,
    /// The locals of which the node overwrites one, or keeps a part in place, unless it is given a copy. There is a
    /// second only after a first.
    pub overwrites: [Option<LocalId>; 2],
    /// The loop parameter whose register the output would best take.
    pub replaces: Option<LocalId>,
    /// The configuration that the node reads, by a number that equal setters share.
    pub configuration: Option<u32>,
    pub loads: bool,
    pub stores: bool,
}

/// A value that the statements read or write, other than a constant or implicit state.
pub(super) struct Local {
    pub bank: u8,
    pub span: u8,
    /// Whether it is needed no longer after the last node.
    pub dies: bool,
    pub maker: Option<Maker>,
    /// How many nodes read it, and if any do, the first and the last of their reads.
    pub readers: u32,
    pub first: ReadId,
    last: ReadId,
}

#[derive(Clone, Copy)]
pub(super) struct Maker {
    node: NodeId,
    /// How many registers the node would take to compute if nothing were shared, or none if it loads.
    need: u32,
    /// Sethi and Ullman's order, with loads last so that they can be folded. The highest goes first.
    rank: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Read {
    pub local: LocalId,
    pub node: NodeId,
    /// The next of the same local, unless this is its last.
    pub next: ReadId,
}

impl Graph {
    #[inline(always)]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline(always)]
    pub fn local(&self, id: LocalId) -> &Local {
        &self.locals[id as usize]
    }

    #[inline(always)]
    pub fn before(&self, node: &Node) -> &[NodeId] {
        &self.before[node.before.range()]
    }

    #[inline(always)]
    pub fn reads(&self, node: &Node) -> &[Read] {
        &self.reads[node.reads.range()]
    }
}

/// Builds the graph of each region of a function in turn.
pub(super) struct Builder<'a> {
    context: &'a Context<'a>,
    graph: Graph,
    history: History,
    replaces: Vec<Option<Value>>,
    values: Vec<Known>,
    /// Those of the next node's reads, the highest rank first.
    makers: Vec<Maker>,
    block: usize,
    /// Regions are numbered through the function. A call counts with the one after it, and an exit as one of its own.
    region: u32,
    /// Locals are numbered through the function too, from one. This is the number of the region's first.
    first_local: u32,
}

#[derive(Clone, Copy, Default)]
struct Known {
    /// Its latest number as a local.
    local: u32,
    /// The last region that reads the value, unless that is the first of its block or is in a later block.
    read_until: u32,
}

impl<'a> Builder<'a> {
    /// No region has more than `longest` statements.
    pub fn new(context: &'a Context<'a>, code: &Code, longest: usize) -> Builder<'a> {
        let (nodes, locals) = (Vec::with_capacity(longest), Vec::with_capacity(longest + 24));
        let (before, reads) = (Vec::with_capacity(3 * longest), Vec::with_capacity(3 * longest));
        Builder {
            context,
            graph: Graph { nodes, locals, before, reads },
            history: History::default(),
            replaces: replacements(context, code),
            values: vec![Known::default(); code.values.len()],
            makers: Vec::new(),
            block: 0,
            region: 0,
            first_local: 1,
        }
    }

    pub fn enter(&mut self, code: &Code, block: usize, statements: &[Statement], exit: &Statement, states: &States) {
        let mut region = self.region + 1;
        if !code.calls.is_empty() || statements.len() > REGION {
            for ((within, call), number) in regions(statements, true).zip(self.region..) {
                region = number + 1;
                for (statement, until) in within.iter().map(|it| (it, number)).chain(call.map(|it| (it, region))) {
                    code.reads(statement).iter().for_each(|value| self.values[value.index()].read_until = until);
                }
            }
        }
        let mut read = |value: Value| self.values[value.index()].read_until = region;
        code.reads(exit).iter().for_each(|&value| states.each_behind(code, value, &mut read));
        self.block = block;
    }

    pub fn next_region(&mut self) {
        self.region += 1;
    }

    /// Statements that set implicit state get no node.
    pub fn build(&mut self, code: &Code, statements: &[Statement], states: &States) -> &Graph {
        let Graph { nodes, locals, before, reads } = &mut self.graph;
        self.first_local += locals.len() as u32;
        locals.clear();
        nodes.clear();
        before.clear();
        reads.clear();
        self.history.clear();
        // The last volatile access, and what may trap since.
        let (mut volatile, mut traps) = (None, Vec::new());
        // What it waits for, and how many of those are not its operands.
        let mut last_store = (Span::default(), 0);
        for (statement, index) in statements.iter().zip(0..) {
            let Action::Run(run) = &statement.action else { continue };
            let (id, first) = (self.graph.nodes.len() as NodeId, self.graph.before.len());
            if run.form.sets_state {
                continue;
            }
            let Some(touch) = code.touch(run) else {
                if run.form.traps {
                    self.graph.before.extend(volatile);
                    traps.push(id);
                }
                let node = self.node(code, states, code.reads(statement), run, first, false);
                self.graph.nodes.push(Node { statement: Some(index), ..node });
                continue;
            };
            self.history.conflicts(&touch, self.context.target.pointer_bits, &mut self.graph.before);
            if touch.memory.volatile {
                self.graph.before.extend(volatile.replace(id).into_iter().chain(traps.drain(..)));
            }
            let conflicts = self.graph.before.len() - first;
            let node = self.node(code, states, code.reads(statement), run, first, !touch.stores);
            if touch.stores {
                last_store = (node.before, conflicts);
            }
            self.graph.nodes.push(Node { statement: Some(index), stores: touch.stores, ..node });
            self.history.record(id, touch, |older| {
                let first = self.graph.before.len();
                self.graph.before.extend(older);
                self.graph.nodes.push(Node { before: Span::new(first..self.graph.before.len()), ..Node::default() });
                id + 1
            });
        }
        // The last store's value draws in the loads that it needs, each when it is needed. Done first, all would be live.
        // An earlier store is better after its loads, as the values of later ones share them.
        self.graph.before[last_store.0.range()].rotate_left(last_store.1);
        &self.graph
    }

    /// The next node, which comes after those that have been listed from `first` on.
    #[inline(always)]
    fn node(&mut self, code: &Code, states: &States, inputs: &[Value], run: &Run, first: usize, loads: bool) -> Node {
        let (id, first_read, mut configuration) = (self.graph.nodes.len() as NodeId, self.graph.reads.len(), None);
        for &value in inputs {
            if let Some(setter) = run.form.reads_state.then(|| states.setter(value)).flatten() {
                configuration = configuration.or(setter.configuration);
                self.read_behind(code, states, &setter.statement, first_read);
            } else {
                self.read(code, value, first_read);
            }
        }
        // Whatever is overwritten has been read, and so is a local by now if it can be.
        let mut overwrites = [None; 2];
        run.form.each_overwritten(inputs, |value| {
            overwrites =
                if overwrites[0].is_none() { [self.number(value), None] } else { [overwrites[0], self.number(value)] }
        });
        if run.form.projects.is_some() {
            overwrites[0] = self.number(inputs[0]);
        }
        let (mut need, mut held) = (1, 0);
        for maker in &self.makers {
            self.graph.before.push(maker.node);
            if maker.need > 0 {
                (need, held) = (need.max(maker.need + held), held + 1);
            }
        }
        self.makers.clear();
        let maker = Maker { node: id, need: if loads { 0 } else { need }, rank: 2 * need + u32::from(!loads) };
        let (mut output, mut replaces) = (None, None);
        if let Some(value) = run.output {
            output = Some(self.add_local(code, value, Some(maker)));
            if let Some(parameter) = self.replaces[value.index()] {
                replaces = self.number(parameter).or_else(|| Some(self.add_local(code, parameter, None)));
            }
        }
        let (before, reads) =
            (Span::new(first..self.graph.before.len()), Span::new(first_read..self.graph.reads.len()));
        Node { statement: None, before, reads, output, overwrites, replaces, configuration, loads, stores: false }
    }

    /// Whoever reads state reads what it is set from.
    #[inline(never)]
    fn read_behind(&mut self, code: &Code, states: &States, setter: &Statement, first_read: usize) {
        for &input in code.reads(setter) {
            states.each_behind(code, input, &mut |value| self.read(code, value, first_read));
        }
    }

    /// Lists a read by the next node, whose reads start at `first_read`.
    #[inline(always)]
    fn read(&mut self, code: &Code, value: Value, first_read: usize) {
        let id = match self.number(value) {
            Some(id) => id,
            None if code.of(value).is_constant() => return,
            None => self.add_local(code, value, None),
        };
        let Graph { nodes, locals, reads, .. } = &mut self.graph;
        let (local, read) = (&mut locals[id as usize], reads.len() as ReadId);
        if local.readers == 0 {
            local.first = read;
        } else if local.last as usize >= first_read {
            return;
        } else {
            reads[local.last as usize].next = read;
        }
        (local.readers, local.last) = (local.readers + 1, read);
        reads.push(Read { local: id, node: nodes.len() as NodeId, next: read });
        if let Some(maker) = local.maker {
            let mut place = self.makers.len();
            self.makers.push(maker);
            while place > 0 && self.makers[place - 1].rank < maker.rank {
                self.makers.swap(place - 1, place);
                place -= 1;
            }
        }
    }

    #[inline(always)]
    fn number(&self, value: Value) -> Option<LocalId> {
        self.values[value.index()].local.checked_sub(self.first_local)
    }

    #[inline(always)]
    fn add_local(&mut self, code: &Code, value: Value, maker: Option<Maker>) -> LocalId {
        let (info, known, id) = (code.of(value), &mut self.values[value.index()], self.graph.locals.len() as LocalId);
        let dies = known.read_until <= self.region && !self.context.reach.leaves(value, self.block);
        known.local = self.first_local + id;
        self.graph.locals.push(Local { bank: info.bank, span: info.span, dies, maker, readers: 0, first: 0, last: 0 });
        id
    }
}
