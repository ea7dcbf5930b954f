//! Reads a function into an e-graph of values and a skeleton of blocks and effects.

mod access;
mod calls;
mod flow;
mod instructions;
mod intrinsics;
mod memory;
mod objects;
mod operands;
mod packing;
mod passing;
mod scalable;
mod segments;

use std::sync::Arc;

use egg::Id;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Plan;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{self, Body, Function, Linkage, Module, Terminator};
use lanelaw_spec::semantics::{IntPredicate, Op};
use lanelaw_spec::types::Type;
use rustc_hash::FxHashMap;

pub use flow::ENTRY_WEIGHT;
pub use operands::distinct_members;

use crate::Options;
use crate::catalog::Catalog;
use crate::graph::{self, Graph, Kind, Ty, Values};
use crate::skeleton::{Block, Call, Exit, Skeleton};
use flow::Role;
use objects::Objects;

type Outcome<T> = Result<T, Diagnostic>;

/// The functions and variables of a module, each with whether a use of it is sure to bind within the module.
pub struct Symbols<'m>(FxHashMap<&'m str, bool>);

impl Symbols<'_> {
    pub fn new(module: &Module) -> Symbols<'_> {
        let functions = module.functions.iter().map(|function| (&*function.name, function.linkage));
        let all = functions.chain(module.globals.iter().map(|global| (&*global.name, global.linkage)));
        Symbols(all.map(|(name, linkage)| (name, linkage == Linkage::Internal)).collect())
    }
}

struct Importer<'a> {
    target: &'static Target,
    options: Options,
    symbols: &'a Symbols<'a>,
    body: &'a Body,
    objects: Objects,
    origins: Vec<segments::Origin<'a>>,
    graph: Graph,
    skeleton: Skeleton,
    /// The members of each of the source's values.
    values: Vec<Vec<Id>>,
    /// Values that are the same, and become one class once all is read.
    equal: Vec<(Id, Id)>,
    /// How many writes and calls have gone before.
    state: u32,
    frame_bytes: u64,
    /// Where a result in memory goes.
    result_address: Option<Id>,
    /// Of the block being read.
    phis: Vec<Id>,
    calls: Vec<Call>,
}

pub fn import(
    catalog: &Arc<Catalog>,
    options: Options,
    symbols: &Symbols,
    function: &Function,
    body: &Body,
) -> Outcome<(Graph, Skeleton)> {
    let mut importer = Importer {
        target: catalog.target,
        options,
        symbols,
        body,
        objects: Objects::new(&function.signature, body),
        origins: segments::origins(body),
        graph: graph::new(catalog.clone()),
        skeleton: Skeleton::default(),
        values: vec![Vec::new(); body.values.len()],
        equal: Vec::new(),
        state: 0,
        frame_bytes: 0,
        result_address: None,
        phis: Vec::new(),
        calls: Vec::new(),
    };
    importer.graph.analysis.place.position = function.position;
    let (plan, flow) = (importer.enter(function)?, flow::flow(body));
    for (index, node) in flow.iter().enumerate() {
        importer.block(index, node, &plan)?;
    }
    importer.close_phis(&flow)?;
    importer.name_values();
    for &(one, other) in &importer.equal {
        importer.graph.union(one, other);
    }
    Ok((importer.graph, importer.skeleton))
}

impl Values for Importer<'_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.graph
    }
}

impl Importer<'_> {
    fn unsupported<T>(&self, what: &str) -> Outcome<T> {
        Err(Diagnostic::unsupported(self.graph.analysis.place.position, format!("cannot lower {what}")))
    }

    /// Moves on, so that what is added next comes after all that is there. Gives a number that is new each time.
    fn advance(&mut self) -> u32 {
        self.graph.analysis.place.order += 1;
        self.graph.analysis.place.order
    }

    /// Adds a node that must be made, and after which memory may be different.
    fn effect(&mut self, kind: impl FnOnce(u32) -> Kind, ty: Ty, children: Vec<Id>) -> Id {
        self.advance();
        self.state += 1;
        let effect = self.node(kind(self.state), ty, children);
        self.skeleton.roots.push(effect);
        self.advance();
        effect
    }

    fn phi(&mut self, ty: Ty) -> Id {
        let number = self.graph.analysis.phis.len() as u32;
        self.graph.analysis.phis.push(Vec::new());
        let phi = self.node(Kind::Phi(number), ty, Vec::new());
        self.phis.push(phi);
        phi
    }

    fn block(&mut self, index: usize, node: &flow::Node, plan: &Plan) -> Outcome<()> {
        let source = &self.body.blocks[node.source.index()];
        self.graph.analysis.place.block = index;
        for instruction in source.instructions.iter().filter(|_| node.role == Role::Source) {
            self.advance();
            self.graph.analysis.place.position = instruction.position;
            let ty = instruction.result.map_or(&Type::Void, |result| &self.body.values[result.index()].ty);
            if self.store_segments(instruction)? {
                continue;
            }
            let members = self.instruction(instruction, ty)?;
            if let Some(result) = instruction.result {
                self.values[result.index()] = members;
                self.origins[result.index()].made_in = (index, self.state);
            }
        }
        self.advance();
        self.graph.analysis.place.position = source.terminator_position;
        let exit = match (&source.terminator, &node.successors[..]) {
            (_, &[to]) => Exit::Jump(to),
            (Terminator::Branch { condition, .. }, &[then, otherwise]) => {
                let condition = self.single(condition)?;
                self.branch(condition, then, otherwise)
            }
            (Terminator::Switch { value, cases, .. }, &[then, otherwise]) => {
                let case = if let Role::Case(case) = node.role { case } else { 0 };
                let value = self.single(value)?;
                let condition = self.with_number(Op::ICmp(IntPredicate::Eq), value, cases[case].0 as u64);
                self.branch(condition, then, otherwise)
            }
            (Terminator::Return(result), _) => Exit::Return(self.leave(plan, result.as_ref())?),
            _ => Exit::Unreachable,
        };
        let (phis, calls) = (std::mem::take(&mut self.phis), std::mem::take(&mut self.calls));
        let (name, weight, dominator) = (node.name.clone(), node.weight, node.dominator);
        self.skeleton.blocks.push(Block { name, weight, dominator, phis, calls, exit });
        Ok(())
    }

    fn branch(&mut self, condition: Id, then: usize, otherwise: usize) -> Exit {
        self.effect(|_| Kind::Branch, Ty::scalar(1), vec![condition]);
        Exit::Branch { then, otherwise }
    }

    /// Gives each phi its incoming values, now that all are known. Each is handed over at the end of its edge.
    fn close_phis(&mut self, flow: &[flow::Node]) -> Outcome<()> {
        let mut number = 0;
        for node in flow.iter().filter(|node| node.role == Role::Source) {
            for instruction in &self.body.blocks[node.source.index()].instructions {
                let ir::Kind::Phi(incoming) = &instruction.kind else { break };
                let by_block: FxHashMap<_, _> = incoming.iter().map(|(operand, block)| (*block, operand)).collect();
                let mut count = 0;
                for &edge in &node.predecessors {
                    let place = &mut self.graph.analysis.place;
                    (place.block, place.position) = (edge, instruction.position);
                    let members = self.operand(by_block[&flow[edge].source])?;
                    for (phi, &member) in self.graph.analysis.phis[number..].iter_mut().zip(&members) {
                        phi.push((member, edge));
                    }
                    count = members.len();
                }
                number += count;
            }
        }
        Ok(())
    }

    fn name_values(&mut self) {
        for (value, members) in self.body.values.iter().zip(&self.values).filter(|(_, members)| !members.is_empty()) {
            for (index, ((_, ty), &member)) in operands::flatten(&value.ty).into_iter().zip(members).enumerate() {
                let name = if *ty == value.ty { value.name.clone() } else { format!("{}#{index}", value.name) };
                self.skeleton.names.push((name, ty.clone(), member));
            }
        }
    }
}
