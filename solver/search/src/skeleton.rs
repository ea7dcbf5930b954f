//! What the e-graph is not free to change: the blocks of a function, and the order of its effects.

use egg::Id;
use lanelaw_codegen::ssa::{Slot, Symbol};
use lanelaw_model::register::Register;
use lanelaw_spec::types::Type;

/// Values that the ABI puts in registers: each a given or passed class, with a register for each of its parts.
pub type Bound = Vec<(Id, Vec<Register>)>;

#[derive(Default)]
pub struct Skeleton {
    /// In reverse postorder, with a block on every edge that leaves a branch.
    pub blocks: Vec<Block>,
    pub parameters: Bound,
    pub preserved: Vec<Register>,
    pub red_zone: u64,
    pub slots: Vec<Slot>,
    /// The classes that must be made: stores, volatile loads, branches, and what calls and returns hand over.
    pub roots: Vec<Id>,
    /// The source's values, with a name for each member of an aggregate.
    pub names: Vec<(String, Type, Id)>,
}

pub struct Block {
    pub name: String,
    pub weight: u64,
    pub dominator: Option<usize>,
    pub phis: Vec<Id>,
    pub calls: Vec<Call>,
    pub exit: Exit,
}

pub struct Call {
    /// As in [`crate::graph::Place`].
    pub order: u32,
    pub callee: Callee,
    pub arguments: Bound,
    pub results: Bound,
    pub stack_bytes: u64,
    pub stack_alignment: u64,
    pub preserved: Vec<Register>,
}

pub enum Callee {
    Direct(Symbol),
    Indirect(Id),
}

pub enum Exit {
    Jump(usize),
    Branch { then: usize, otherwise: usize },
    Return(Bound),
    Unreachable,
}
