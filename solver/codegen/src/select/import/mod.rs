//! Reads a function into a graph of values and a skeleton of blocks and effects.

mod access;
mod adjacent;
mod calls;
mod division;
mod factors;
mod flags;
mod flow;
mod formulas;
mod frame;
mod indexed;
mod instructions;
mod intrinsics;
mod library;
mod lookups;
mod masked;
mod memory;
mod objects;
mod operands;
mod packed;
mod packing;
mod parts;
mod passing;
mod repeated;
mod scalable;
mod scattered;
mod segments;
mod shortcuts;
mod symbols;
mod wide;

use std::sync::Arc;

use crate::select::Id;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::{Abi, Plan};
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{self, Body, Function, Terminator};
use lanelaw_spec::semantics::{Algebra, IntPredicate, Op};
use lanelaw_spec::types::{Count, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use flow::ENTRY_WEIGHT;
pub use operands::add_widths;
pub use symbols::Symbols;

use crate::select::skeleton::{Block, Call, Exit, Skeleton, Terms};
use crate::select::{Catalog, Dag, Kind, Lanes, Maker, Ty, Values};
use crate::ssa::SlotId;
use flow::{Junction, Role};
use objects::Objects;

/// A refusal is rare, and boxed so that it does not make every result large.
type Outcome<T> = Result<T, Box<Diagnostic>>;

/// The scalars and vectors that stand for one of the source's values.
pub type Members = SmallVec<[Id; 2]>;

/// The members of a scalar or a vector.
#[inline]
fn only(value: Id) -> Members {
    Members::from_buf_and_len([value; 2], 1)
}

struct Importer<'a> {
    target: &'static Target,
    catalog: &'a Catalog,
    abi: Abi,
    symbols: &'a Symbols<'a>,
    name: &'a str,
    body: &'a Body,
    objects: Objects,
    origins: Vec<segments::Origin<'a>>,
    dag: Dag,
    skeleton: Skeleton,
    /// How many writes and calls have gone before.
    state: u32,
    frame_bytes: u64,
    /// Where a result in memory goes.
    result_address: Option<Id>,
    /// The planes of each carrier that was made from some, by its elements' width.
    packed: FxHashMap<(Id, u32), formulas::Planes>,
    /// The slot that disabled lanes are sent to.
    spare: Option<SlotId>,
    temporaries: frame::Temporaries,
    tables: indexed::Tables,
    pieces: Option<adjacent::Pieces>,
    /// Those of the latest call under each plan.
    terms: FxHashMap<*const Plan, Arc<Terms>>,
    /// Made when an `alloca` is met that may be in a loop.
    pointers: Option<repeated::Pointers<'a>>,
    /// Of the block being read.
    may_repeat: bool,
    phis: Vec<Id>,
    calls: Vec<Call>,
}

pub fn import(
    catalog: &Catalog,
    abi: Abi,
    symbols: &Symbols,
    function: &Function,
) -> Result<(Dag, Skeleton), Diagnostic> {
    let declared = || Diagnostic::invalid(function.position, format!("@{} has no body", function.name));
    let body = function.body.as_ref().ok_or_else(declared)?.as_ref().map_err(Clone::clone)?;
    let mut importer = Importer {
        target: catalog.target,
        catalog,
        abi,
        symbols,
        name: &function.name,
        body,
        objects: Objects::new(&function.signature, body),
        origins: segments::origins(body),
        dag: Dag::new(catalog.target, 2 * body.values.len() + 32),
        skeleton: Skeleton {
            values: Vec::from_iter(body.values.iter().map(|_| Members::new())),
            roots: Vec::with_capacity(8),
            ..Skeleton::default()
        },
        state: 0,
        frame_bytes: 0,
        result_address: None,
        packed: FxHashMap::default(),
        spare: None,
        temporaries: frame::Temporaries::default(),
        tables: indexed::Tables::default(),
        pieces: None,
        terms: FxHashMap::default(),
        pointers: None,
        may_repeat: false,
        phis: Vec::new(),
        calls: Vec::new(),
    };
    importer.function(function).map_err(|refusal| *refusal)?;
    importer.keep_tables();
    Ok((importer.dag, importer.skeleton))
}

impl Values for Importer<'_> {
    type Id = Id;

    fn target(&self) -> &'static Target {
        self.target
    }

    fn ty(&self, value: Id) -> Ty {
        self.dag.ty(value)
    }

    fn known(&self, value: Id) -> Option<&Lanes> {
        self.dag.known(value)
    }

    fn makers(&self, value: Id) -> impl Iterator<Item = Maker<'_, Id>> {
        self.dag.makers(value)
    }

    fn node(&mut self, kind: Kind, ty: Ty, children: &[Id]) -> Id {
        self.dag.node(kind, ty, children)
    }
}

impl<'a> Importer<'a> {
    fn function(&mut self, function: &Function) -> Outcome<()> {
        self.dag.place.position = function.position;
        let plan = self.enter(function)?;
        let mut flow = flow::flow(self.body, |condition| self.halves(condition).map(|it| it.0));
        self.skeleton.blocks.reserve(flow.len());
        // A cycle through a block has an edge from it or a later one to it or an earlier one.
        let mut returns_from = None;
        for (index, node) in flow.iter_mut().enumerate() {
            returns_from = node.predecessors.iter().copied().chain(returns_from).max();
            self.may_repeat = returns_from >= Some(index);
            self.block(index, node, plan)?;
        }
        self.close_phis(&flow)?;
        // An alternative is made where its value is, so it must not wait for a later effect.
        let places = &self.dag.places;
        self.skeleton.equal.retain(|(value, other)| places[other.index()].order <= places[value.index()].order);
        self.skeleton.equal.sort_unstable();
        self.skeleton.equal.dedup();
        Ok(())
    }

    /// If a condition is both or either of two that nothing else joins so: which, and those. A packet has room to join them.
    fn halves(&self, condition: &ir::Operand) -> Option<(Junction, [&'a ir::Operand; 2])> {
        let definition =
            self.definition(condition).filter(|_| self.is_used_once(condition) && self.target.frame.packets.is_none());
        let ir::Kind::Lanewise { op, operands, .. } = &definition?.kind else { return None };
        match (op, &operands[..]) {
            (Op::And, [a, b]) => Some((Junction::Both, [a, b])),
            (Op::Or, [a, b]) => Some((Junction::Either, [a, b])),
            (Op::Select, [a, b, no]) if no.number() == Some(0) => Some((Junction::Both, [a, b])),
            (Op::Select, [a, yes, b]) if yes.number() == Some(1) => Some((Junction::Either, [a, b])),
            _ => None,
        }
    }

    #[cold]
    fn unsupported<T>(&self, what: &str) -> Outcome<T> {
        Err(Diagnostic::unsupported(self.dag.place.position, format!("cannot lower {what}")).into())
    }

    /// Moves on, so that what is added next comes after all that is there. Gives a number that is new each time.
    fn advance(&mut self) -> u32 {
        self.dag.place.order += 1;
        self.dag.place.order
    }

    /// Adds a node that must be made, and after which memory may be different.
    fn effect(&mut self, kind: impl FnOnce(u32) -> Kind, ty: Ty, children: &[Id]) -> Id {
        self.advance();
        self.state += 1;
        let effect = self.node(kind(self.state), ty, children);
        self.skeleton.roots.push(effect);
        self.advance();
        effect
    }

    fn phi(&mut self, ty: Ty) -> Id {
        let number = self.dag.phis.len() as u32;
        self.dag.phis.push(SmallVec::new());
        let phi = self.node(Kind::Phi(number), ty, &[]);
        self.phis.push(phi);
        phi
    }

    fn block(&mut self, index: usize, node: &mut flow::Node, plan: &Plan) -> Outcome<()> {
        let source = &self.body.blocks[node.source.index()];
        self.dag.place.block = index;
        for instruction in source.instructions.iter().filter(|_| node.role == Role::Source) {
            self.advance();
            self.temporaries.release();
            self.dag.place.position = instruction.position;
            let ty = instruction.result.map_or(&Type::Void, |result| &self.body.values[result.index()].ty);
            if self.store_segments(instruction)? {
                continue;
            }
            if let (ir::Kind::Alloca { .. }, Some(alloca), true) =
                (&instruction.kind, instruction.result, self.may_repeat)
            {
                let pointers = self.pointers.get_or_insert_with(|| repeated::Pointers::new(self.body));
                if !pointers.ends_with_its_round(alloca, node.source.index()) {
                    return self
                        .unsupported("an `alloca` that may be in a loop, and whose address may outlast a round");
                }
            }
            let mut members = self.instruction(&instruction.kind, ty)?;
            if let Some(result) = instruction.result {
                match instruction.kind {
                    ir::Kind::InsertElement { .. } | ir::Kind::Shuffle { .. } => {
                        members[0] = self.tidied(members[0], &instruction.kind, result);
                    }
                    ir::Kind::ExtractElement { .. } if !self.is_used_once(&ir::Operand::Value(result)) => {
                        self.tables.share(members[0]);
                    }
                    _ => {}
                }
                self.skeleton.values[result.index()] = members;
                self.origins[result.index()].made_in = (index as u32, self.state);
            }
        }
        self.advance();
        self.dag.place.position = source.terminator_position;
        let exit = match (&source.terminator, &node.successors[..]) {
            (_, &[to]) => Exit::Jump(to),
            (Terminator::Branch { condition, .. }, &[then, otherwise]) => {
                let halves = self.halves(condition).filter(|_| node.is_halved);
                let condition =
                    self.single(halves.map_or(condition, |it| it.1[usize::from(node.role == Role::Second)]))?;
                self.branch(condition, then, otherwise)
            }
            (Terminator::Switch { value, cases, .. }, &[then, otherwise]) => {
                let case = if let Role::Case(case) = node.role { case } else { 0 };
                let value = self.planes(value)?;
                let condition = self.builder(Count::ONE).test(IntPredicate::Eq, value, cases[case].0).low;
                self.branch(condition, then, otherwise)
            }
            (Terminator::Return(result), _) => Exit::Return(self.leave(plan, result.as_ref())?),
            _ => Exit::Unreachable,
        };
        let (phis, calls) = (std::mem::take(&mut self.phis), std::mem::take(&mut self.calls));
        let (name, weight, dominator) = (std::mem::take(&mut node.name), node.weight, node.dominator);
        self.skeleton.blocks.push(Block { name, weight, dominator, phis, calls, exit });
        Ok(())
    }

    fn branch(&mut self, condition: Id, then: usize, otherwise: usize) -> Exit {
        self.effect(|_| Kind::Branch, Ty::scalar(1), &[condition]);
        Exit::Branch { then, otherwise }
    }

    /// Gives each phi its incoming values, now that all are known. Each is handed over at the end of its edge.
    fn close_phis(&mut self, flow: &[flow::Node]) -> Outcome<()> {
        let (mut number, mut by_block) = (0, Vec::<&(ir::Operand, ir::BlockId)>::new());
        for node in flow.iter().filter(|node| node.role == Role::Source) {
            for instruction in &self.body.blocks[node.source.index()].instructions {
                let ir::Kind::Phi(incoming) = &instruction.kind else { break };
                by_block.clear();
                by_block.extend(incoming);
                by_block.sort_unstable_by_key(|entry| entry.1);
                let mut count = 0;
                for &edge in &node.predecessors {
                    let place = &mut self.dag.place;
                    (place.block, place.position) = (edge, instruction.position);
                    let members =
                        self.operand(&by_block[by_block.partition_point(|entry| entry.1 < flow[edge].source)].0)?;
                    for (phi, &member) in self.dag.phis[number..].iter_mut().zip(&members) {
                        phi.push((member, edge));
                    }
                    count = members.len();
                }
                number += count;
            }
        }
        Ok(())
    }
}
