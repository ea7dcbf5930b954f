//! The dependences among statements that no call parts.

use std::ops::Range;

use super::memory::History;
use super::replacements;
use super::state::States;
use crate::context::Context;
use crate::facts::Form;
use crate::ssa::{Exit, Function, Operand, Statement, Value};

/// Nodes and locals go by their indices. A node comes after all those that it depends on.
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub locals: Vec<Local>,
    before: Vec<usize>,
    reads: Vec<usize>,
    pub readers: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Node {
    /// `None` for a node that only gathers dependences.
    pub statement: Option<usize>,
    before: Range<usize>,
    reads: Range<usize>,
    pub output: Option<usize>,
    /// The locals of which the node overwrites one, unless it is given a copy. There is a second only after a first.
    pub overwrites: [Option<usize>; 2],
    /// The loop parameter whose register the output would best take.
    pub replaces: Option<usize>,
    /// The configuration that the node reads, by a number that equal setters share.
    pub configuration: Option<usize>,
    pub loads: bool,
    pub stores: bool,
    /// How many registers the node would take to compute if nothing were shared.
    need: u32,
}

/// A value that the statements read or write, other than a constant or implicit state.
pub(super) struct Local {
    value: Value,
    pub bank: u8,
    pub span: u8,
    pub maker: Option<usize>,
    /// In [`Graph::readers`].
    pub readers: Range<usize>,
    latest_reader: Option<usize>,
    /// Whether it is still needed after the last node.
    pub outlives: bool,
}

impl Graph {
    /// The nodes that must come first, in the order in which they are best done.
    #[inline]
    pub fn before(&self, node: &Node) -> &[usize] {
        &self.before[node.before.clone()]
    }

    /// Each local once.
    #[inline]
    pub fn reads(&self, node: &Node) -> &[usize] {
        &self.reads[node.reads.clone()]
    }

    /// Lists the makers of the reads from `first` on, and gives the need of the node that has those.
    #[inline(always)]
    fn follow_makers(&mut self, first: usize) -> u32 {
        let (nodes, before) = (&self.nodes[..], &mut self.before);
        let earlier = before.len();
        // Sethi and Ullman's order, with loads last so that they can be folded.
        let rank = |id: usize| 2 * nodes[id].need + u32::from(!nodes[id].loads);
        for &read in &self.reads[first..] {
            let Some(maker) = self.locals[read].maker else { continue };
            let mut place = before.len();
            before.push(maker);
            while place > earlier && rank(before[place - 1]) < rank(maker) {
                before.swap(place - 1, place);
                place -= 1;
            }
        }
        let computed = before[earlier..].iter().map(|&maker| &nodes[maker]).filter(|maker| !maker.loads);
        computed.fold((1, 0), |(most, held), maker| (u32::max(most, maker.need + held), held + 1)).0
    }

    /// Until now each local's range of readers has only had the right length.
    fn list_readers(&mut self) {
        let mut start = 0;
        for local in &mut self.locals {
            start += std::mem::replace(&mut local.readers, start..start).end;
        }
        self.readers.resize(start, 0);
        let (locals, all) = (&mut self.locals[..], &mut self.readers[..]);
        for (id, node) in self.nodes.iter().enumerate() {
            for &read in &self.reads[node.reads.clone()] {
                let readers = &mut locals[read].readers;
                all[readers.end] = id;
                readers.end += 1;
            }
        }
    }
}

/// Builds the graph of each region of a function in turn.
pub(super) struct Builder<'a> {
    context: &'a Context<'a>,
    graph: Graph,
    history: History,
    replaces: Vec<Option<Value>>,
    values: Vec<Known>,
    block: usize,
    /// Regions are numbered through the function. A call counts with the one after it, and an exit as one of its own.
    region: u32,
    exit: u32,
}

struct Known {
    is_constant: bool,
    /// In [`Graph::locals`], counted from one.
    local: u32,
    /// The last region that reads the value, unless that is the first of its block or is in a later block.
    read_until: u32,
}

impl<'a> Builder<'a> {
    /// No block has more than `longest` statements.
    pub fn new(context: &'a Context<'a>, function: &Function, longest: usize) -> Builder<'a> {
        let [before, reads, readers] = [(); 3].map(|()| Vec::with_capacity(3 * longest));
        let (nodes, locals) = (Vec::with_capacity(longest), Vec::with_capacity(longest + 24));
        Builder {
            context,
            graph: Graph { nodes, locals, before, reads, readers },
            history: History::default(),
            replaces: replacements(context, function),
            values: Vec::from_iter(function.values.iter().map(|info| Known {
                is_constant: info.constant.is_some(),
                local: 0,
                read_until: 0,
            })),
            block: 0,
            region: 0,
            exit: 0,
        }
    }

    pub fn enter(&mut self, block: usize, statements: &[Statement]) {
        let mut region = self.region;
        for statement in if self.context.has_calls { statements } else { &[] } {
            region += u32::from(matches!(statement, Statement::Call(_)));
            statement.each_read(|value| self.values[value.index()].read_until = region);
        }
        (self.block, self.exit) = (block, region + 1);
    }

    pub fn note_exit(&mut self, exit: &Exit, states: &States) {
        let mut read = |value: Value| self.values[value.index()].read_until = self.exit;
        exit.each_read(|value| states.each_behind(value, &mut read));
    }

    /// Goes on to the next region.
    pub fn pass_call(&mut self) {
        self.region += 1;
    }

    pub fn build(&mut self, function: &Function, statements: &[Statement], states: &States) -> &Graph {
        let Graph { nodes, locals, before, reads, .. } = &mut self.graph;
        locals.drain(..).for_each(|local| self.values[local.value.index()].local = 0);
        nodes.clear();
        before.clear();
        reads.clear();
        self.history.clear();
        // The last volatile access, and what may trap since.
        let (mut volatile, mut traps) = (None, Vec::new());
        for (index, statement) in statements.iter().enumerate() {
            let Statement::Run { instruction, inputs, output, memory } = statement else { continue };
            let (form, id, first) =
                (self.context.facts.form(*instruction), self.graph.nodes.len(), self.graph.before.len());
            let touch = if memory.is_some() { form.touch(inputs, memory) } else { None };
            if let Some(touch) = &touch {
                self.history.conflicts(touch, self.context.target.pointer_bits, &mut self.graph.before);
                if touch.memory.volatile {
                    self.graph.before.extend(volatile.replace(id).into_iter().chain(traps.drain(..)));
                }
            } else if form.traps {
                self.graph.before.extend(volatile);
                traps.push(id);
            }
            let node = self.add(function, states, form, inputs, *output, first);
            node.statement = Some(index);
            if let Some(touch) = &touch {
                (node.loads, node.stores) = (!touch.stores, touch.stores);
                self.history.record(id, *touch, |older| {
                    let first = self.graph.before.len();
                    self.graph.before.extend(older);
                    self.graph.nodes.push(Node { before: first..self.graph.before.len(), need: 1, ..Node::default() });
                    id + 1
                });
            }
        }
        self.graph.list_readers();
        &self.graph
    }

    /// Adds the node of a statement, which comes after the nodes that have been listed from `first` on.
    #[inline(always)]
    fn add(
        &mut self,
        function: &Function,
        states: &States,
        form: &Form,
        inputs: &[Operand],
        output: Option<Value>,
        first: usize,
    ) -> &mut Node {
        let (first_read, mut configuration) = (self.graph.reads.len(), None);
        for input in inputs {
            let &Operand::Register(value) = input else {
                input.each_value(|value| self.read(function, value));
                continue;
            };
            if let Some(setter) = form.reads_state.then(|| states.setter(value)).flatten() {
                configuration = configuration.or(setter.configuration);
                states.each_behind(value, &mut |value| self.read(function, value));
            } else {
                self.read(function, value);
            }
        }
        // Whatever is overwritten has been read, and so is a local by now if it can be.
        let mut overwrites = [None; 2];
        form.each_overwritten(inputs, |value| overwrites[usize::from(overwrites[0].is_some())] = self.number(value));
        let replaces = output.and_then(|value| self.replaces[value.index()]);
        let (output, id) = (output.and_then(|value| self.local(function, value)), self.graph.nodes.len());
        let replaces = replaces.and_then(|value| self.local(function, value));
        let need = self.graph.follow_makers(first_read);
        output.into_iter().for_each(|output| self.graph.locals[output].maker = Some(id));
        let (before, reads) = (first..self.graph.before.len(), first_read..self.graph.reads.len());
        self.graph.nodes.push(Node {
            before,
            reads,
            output,
            overwrites,
            replaces,
            configuration,
            need,
            ..Node::default()
        });
        &mut self.graph.nodes[id]
    }

    /// Lists a read by the next node.
    #[inline(always)]
    fn read(&mut self, function: &Function, value: Value) {
        let Some(read) = self.local(function, value) else { return };
        let (id, local) = (self.graph.nodes.len(), &mut self.graph.locals[read]);
        if local.latest_reader.replace(id) != Some(id) {
            local.readers.end += 1;
            self.graph.reads.push(read);
        }
    }

    #[inline(always)]
    fn number(&self, value: Value) -> Option<usize> {
        (self.values[value.index()].local as usize).checked_sub(1)
    }

    #[inline(always)]
    fn local(&mut self, function: &Function, value: Value) -> Option<usize> {
        match self.number(value) {
            None if !self.values[value.index()].is_constant => Some(self.add_local(function, value)),
            number => number,
        }
    }

    #[inline]
    fn add_local(&mut self, function: &Function, value: Value) -> usize {
        let (class, known) = (&self.context.target[function.class_of(value)], &mut self.values[value.index()]);
        let (bank, span) = (class.bank.index() as u8, class.span);
        let outlives = known.read_until > self.region || self.context.reach.leaves(value, self.block);
        let number = self.graph.locals.len();
        known.local = number as u32 + 1;
        self.graph.locals.push(Local { value, bank, span, maker: None, readers: 0..0, latest_reader: None, outlives });
        number
    }
}
