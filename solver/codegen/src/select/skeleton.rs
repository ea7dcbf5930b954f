//! What selection is not free to change: the blocks of a function, and the order of its effects.

use std::sync::Arc;

use crate::select::Id;
use crate::ssa::{Slot, Symbol};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_spec::ir::Signature;
use smallvec::SmallVec;

use super::import::Members;

/// Values that the ABI puts in registers.
pub type Bound = Vec<Binding>;

pub struct Binding {
    /// A given or a passed one.
    pub node: Id,
    pub class: ClassId,
    /// One for each of its parts.
    pub registers: Registers,
}

pub type Registers = SmallVec<[Register; 2]>;

#[derive(Default)]
pub struct Skeleton {
    /// In reverse postorder, with a block on every edge that leaves a branch.
    pub blocks: Vec<Block>,
    pub parameters: Bound,
    pub preserved: Vec<Register>,
    pub red_zone: u64,
    pub slots: Vec<Slot>,
    /// The nodes that must be made: stores, volatile loads, branches, and what calls and returns hand over.
    pub roots: Vec<Id>,
    /// The members of each of the source's values.
    pub values: Vec<Members>,
    /// Values that the second of each pair could stand in for, in order.
    pub equal: Vec<(Id, Id)>,
}

impl Skeleton {
    /// Those that could stand in for a value.
    #[inline]
    pub fn equals(&self, value: Id) -> impl Iterator<Item = Id> {
        let pairs = &self.equal[self.equal.partition_point(|pair| pair.0 < value)..];
        pairs.iter().take_while(move |pair| pair.0 == value).map(|pair| pair.1)
    }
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
    /// As in [`crate::select::Place`].
    pub order: u32,
    pub callee: Callee,
    pub arguments: Bound,
    pub results: Bound,
    pub terms: Arc<Terms>,
}

/// What the calls of one signature have in common, under one plan.
pub struct Terms {
    pub signature: Signature,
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
