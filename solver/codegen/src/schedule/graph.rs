//! The dependences among statements that no call parts.

use std::cmp::Reverse;

use lanelaw_model::instruction::Effect;
use lanelaw_model::register::BankId;
use lanelaw_model::target::Target;
use rustc_hash::FxHashMap;

use super::memory::History;
use super::state::States;
use crate::operands::overwritten;
use crate::ssa::{Function, Statement, Value};

/// Nodes or locals, of which there are seldom many.
pub(super) type Few = smallvec::SmallVec<[usize; 3]>;

/// Nodes and locals go by their indices. A node comes after all those that it depends on.
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub locals: Vec<Local>,
    numbers: FxHashMap<Value, usize>,
}

#[derive(Default)]
pub(super) struct Node {
    /// `None` for a node that only gathers dependences.
    pub statement: Option<usize>,
    /// The nodes that must come first, in the order in which they are best done.
    pub before: Few,
    pub reads: Few,
    pub output: Option<usize>,
    /// The locals of which the node overwrites one, unless it is given a copy.
    pub overwrites: Few,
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
    pub bank: BankId,
    pub span: u8,
    pub maker: Option<usize>,
    pub readers: Few,
    /// Whether it is still needed after the last node.
    pub outlives: bool,
}

impl Graph {
    pub fn new(
        function: &Function,
        target: &Target,
        statements: &[Statement],
        states: &States,
        replaces: &[Option<Value>],
        outlives: impl Fn(Value) -> bool,
    ) -> Graph {
        let local = |graph: &mut Graph, value: Value| {
            let class = &target[function.class_of(value)];
            function.constant_of(value).is_none().then(|| {
                *graph.numbers.entry(value).or_insert_with(|| {
                    let (bank, span, outlives) = (class.bank, class.span, outlives(value));
                    graph.locals.push(Local { bank, span, maker: None, readers: Few::new(), outlives });
                    graph.locals.len() - 1
                })
            })
        };
        let (room, numbers) =
            (statements.len(), FxHashMap::with_capacity_and_hasher(statements.len(), Default::default()));
        let mut graph = Graph { nodes: Vec::with_capacity(room), locals: Vec::with_capacity(room + 8), numbers };
        let mut history = History::default();
        // The last volatile access, and what may trap since.
        let (mut volatile, mut traps, mut data) = (None, Vec::new(), Vec::new());
        for (index, statement) in statements.iter().enumerate() {
            let Statement::Run { instruction, inputs, output, .. } = statement else { continue };
            if output.is_some_and(|output| states.is_state(output)) {
                continue;
            }
            let (instruction, id, touch) = (&target[*instruction], graph.nodes.len(), statement.touch(target));
            let mut before = touch.map_or(Few::new(), |touch| history.conflicts(&touch, target.pointer_bits));
            if touch.is_some_and(|touch| touch.memory.volatile) {
                before.extend(volatile.replace(id).into_iter().chain(traps.drain(..)));
            } else if instruction.effect == Effect::Traps {
                before.extend(volatile);
                traps.push(id);
            }
            statement.each_read(|value| states.data_behind(value, &mut data));
            let (mut reads, mut overwrites) = (Few::new(), Few::new());
            data.drain(..).filter_map(|value| local(&mut graph, value)).for_each(|read| reads.push(read));
            let written = overwritten(instruction, inputs).filter(|&value| !states.is_state(value));
            written.filter_map(|value| local(&mut graph, value)).for_each(|local| overwrites.push(local));
            let node = Node {
                statement: Some(index),
                before,
                reads,
                output: output.and_then(|value| local(&mut graph, value)),
                overwrites,
                replaces: output.and_then(|value| local(&mut graph, replaces[value.index()]?)),
                configuration: inputs.iter().find_map(|input| states.configuration(input.value()?)),
                loads: touch.is_some_and(|touch| !touch.stores),
                stores: touch.is_some_and(|touch| touch.stores),
                need: 0,
            };
            graph.add(node);
            if let Some(touch) = touch {
                history.record(id, touch, |before| graph.add(Node { before, ..Node::default() }));
            }
        }
        graph
    }

    fn add(&mut self, mut node: Node) -> usize {
        let id = self.nodes.len();
        node.reads.retain(|&mut read| {
            let readers = &mut self.locals[read].readers;
            let first = readers.last() != Some(&id);
            if first {
                readers.push(id);
            }
            first
        });
        // Sethi and Ullman's order, with loads last so that they can be folded.
        let earlier = node.before.len();
        node.reads.iter().filter_map(|&read| self.locals[read].maker).for_each(|maker| node.before.push(maker));
        let makers = &mut node.before[earlier..];
        makers.sort_by_key(|&maker| (Reverse(self.nodes[maker].need), self.nodes[maker].loads));
        let computed = makers.iter().map(|&maker| &self.nodes[maker]).filter(|maker| !maker.loads);
        node.need = computed.zip(0..).map(|(maker, held)| maker.need + held).max().unwrap_or(1);
        if let Some(output) = node.output {
            self.locals[output].maker = Some(id);
        }
        self.nodes.push(node);
        id
    }
}
