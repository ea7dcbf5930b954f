//! The values and effects that instructions are selected for.

use std::sync::Arc;

use crate::ssa::{Base, Memory, Symbol};
use lanelaw_model::layout::Layout;
use lanelaw_model::rule::{Across, Packing};
use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::index_type;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::types::Count;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

index_type!(
    /// A value or an effect of a [`super::Dag`].
    pub Id
);

/// Where in the function a value is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Grows along every path that takes no back edge. A value is made no earlier, so that nothing moves above
    /// an effect.
    pub order: u32,
    pub block: usize,
    pub position: Position,
}

/// A type as layouts see it. A scalar has one lane, and floats and pointers are just their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ty {
    pub lanes: Count,
    pub bits: u32,
}

impl Ty {
    pub const fn scalar(bits: u32) -> Ty {
        Ty { lanes: Count::ONE, bits }
    }

    pub const fn vector(lanes: u32, bits: u32) -> Ty {
        Ty { lanes: Count::fixed(lanes), bits }
    }

    pub const fn with_bits(self, bits: u32) -> Ty {
        Ty { bits, ..self }
    }

    pub fn is_scalar(self) -> bool {
        self.lanes == Count::ONE
    }

    /// The bits of all lanes, for each `vscale` if the type scales.
    pub fn size(self) -> u64 {
        u64::from(self.lanes.min) * u64::from(self.bits)
    }
}

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.is_scalar() { write!(f, "i{}", self.bits) } else { write!(f, "<{} x i{}>", self.lanes, self.bits) }
    }
}

/// The lanes of a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lanes {
    Splat(u64),
    /// Not all the same.
    Each(Arc<[u64]>),
}

impl Lanes {
    pub fn new(lanes: &[u64]) -> Lanes {
        if lanes.iter().all(|&lane| lane == lanes[0]) { Lanes::Splat(lanes[0]) } else { Lanes::Each(lanes.into()) }
    }

    pub fn splat(&self) -> Option<u64> {
        if let Lanes::Splat(lane) = self { Some(*lane) } else { None }
    }

    /// Padding lanes repeat the value.
    pub fn get(&self, lane: u32) -> u64 {
        match self {
            Lanes::Splat(lane) => *lane,
            Lanes::Each(lanes) => lanes[lane as usize % lanes.len()],
        }
    }
}

/// Where one lane of a shuffle comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Pick {
    Poison,
    /// Any value, but a value: the lane keeps its layout's fill.
    Undef,
    Constant(u64),
    Lane {
        operand: u32,
        lane: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// Has no layout of its own: each user makes it in the one that it wants.
    Constant(Lanes),
    /// Its operand, a constant, made like any other value, for users that cannot make it themselves.
    Materialize,
    Symbol(Symbol),
    /// An address in the frame, and a number that keeps equal ones apart.
    Frame(Base, i64, u32),
    /// A parameter or a call's result, numbered, which the ABI puts in this layout.
    Given(u32, Layout),
    /// In [`super::Dag::phis`].
    Phi(u32),
    Apply(TypedOp),
    Bitcast,
    /// Also extracts and inserts lanes, since its operands and result may have any lane counts. Every operand is
    /// used, and none is constant.
    Shuffle(Arc<[Pick]>),
    /// The lanes of its first operand that its second names, or poison where there is no such lane.
    Lookup,
    Pack(Packing),
    Reduce(Op),
    /// Of its operand, an address, after this many writes.
    Load {
        memory: Memory,
        state: u32,
    },
    /// Of its first operand at its second, as this write.
    Store {
        memory: Memory,
        state: u32,
    },
    /// On scalable vectors that each fit a register. An access has its memory, and a state as a load or a store does.
    Across(Across, Option<(Memory, u32)>),
    /// One of the runs of `each` lanes, for each `vscale`, that its operand is cut into.
    Piece {
        each: u32,
        index: u32,
    },
    /// The value whose pieces, of so many lanes, are its operands.
    Join(u32),
    Branch,
    /// Hands its operand over in the layout that the ABI wants, as this one of the function's.
    Pass(u32, Layout),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    pub children: SmallVec<[Id; 4]>,
}

/// What a pattern starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Head {
    Apply(TypedOp),
    Branch,
}

impl Kind {
    pub fn head(&self) -> Option<Head> {
        match *self {
            Kind::Apply(op) => Some(Head::Apply(op)),
            Kind::Branch => Some(Head::Branch),
            _ => None,
        }
    }

    /// What a target that has no way to make such a node cannot do.
    pub fn task(&self, ty: Ty) -> String {
        match self {
            Kind::Apply(op) if op.op.is_cast() => {
                format!("do `{}` from {} to {} on {} lanes", op.op, op.from, op.to, ty.lanes)
            }
            Kind::Apply(op) => format!("do `{}` on {} lanes of {}", op.op, ty.lanes, op.from),
            Kind::Load { .. } => format!("load {ty}"),
            Kind::Store { .. } => format!("store {ty}"),
            Kind::Shuffle(_) | Kind::Lookup | Kind::Pack(_) => format!("move the lanes of {ty}"),
            Kind::Across(..) | Kind::Piece { .. } | Kind::Join(_) => {
                "work across the lanes of a scalable vector".into()
            }
            Kind::Branch => "branch".into(),
            _ => format!("make this {ty}"),
        }
    }
}
