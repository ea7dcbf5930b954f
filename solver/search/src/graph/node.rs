//! The language of the e-graph.
//!
//! A class is one of three things: an IR value; a type, whose nodes are the [`Form`]s that it can take; or "a register
//! content that represents this value in this layout", whose nodes are the ways to make it.

use std::sync::Arc;

use egg::{Id, Language};
use lanelaw_codegen::ssa::{Base, Memory, Symbol};
use lanelaw_model::layout::Layout;
use lanelaw_model::rule::Across;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::types::Count;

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

/// A type cut into parts of `lanes` lanes of `lane_bits` each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Form {
    pub lanes: Count,
    pub lane_bits: u32,
}

impl From<Layout> for Form {
    fn from(layout: Layout) -> Form {
        Form { lanes: layout.lanes, lane_bits: layout.lane_bits }
    }
}

/// The lanes of a constant; just one if all are the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lanes(Arc<[u64]>);

impl Lanes {
    pub fn new(lanes: &[u64]) -> Lanes {
        Lanes(if lanes.iter().all(|&lane| lane == lanes[0]) { &lanes[..1] } else { lanes }.into())
    }

    pub fn splat(&self) -> Option<u64> {
        (self.0.len() == 1).then(|| self.0[0])
    }

    /// Padding lanes repeat the value.
    pub fn get(&self, lane: u32) -> u64 {
        self.0[lane as usize % self.0.len()]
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
    Frame(Base, i64),
    /// A parameter or a call's result, numbered, which the ABI puts in this layout.
    Given(u32, Layout),
    /// In [`super::Facts::phis`].
    Phi(u32),
    Apply(TypedOp),
    Bitcast,
    /// Also extracts and inserts lanes, since its operands and result may have any lane counts. Every operand is
    /// used, and none is constant.
    Shuffle(Arc<[Pick]>),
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

    /// One form of the node's type.
    Form(Form),
    /// The register content that represents the operand; for an effect, the effect itself.
    Held(Option<Layout>),
    /// One way to make such a content from others, in [`super::Facts::methods`].
    Way(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    /// Equal operations in different blocks stay apart, so that every class has one place.
    pub block: usize,
    pub children: Vec<Id>,
}

/// What rewrites look nodes up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Head {
    Apply(TypedOp),
    Reduce,
    Branch,
    Form,
    /// The other values and effects, which no pattern spells.
    Plain,
    Other,
}

impl Language for Node {
    type Discriminant = Head;

    fn discriminant(&self) -> Head {
        match self.kind {
            Kind::Apply(op) => Head::Apply(op),
            Kind::Reduce(_) => Head::Reduce,
            Kind::Branch => Head::Branch,
            Kind::Form(_) => Head::Form,
            Kind::Constant(_) | Kind::Held(_) | Kind::Way(_) => Head::Other,
            _ => Head::Plain,
        }
    }

    fn matches(&self, other: &Node) -> bool {
        (&self.kind, self.ty, self.block) == (&other.kind, other.ty, other.block)
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}
