//! A function after register allocation, and before its frame is laid out.
//!
//! It is read beside the [`crate::ssa::Function`] that it was made from, whose blocks and statements it has in order.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::register::{ClassId, Register};
use lanelaw_spec::index_type;

use crate::constants::Maker;
use crate::ssa::{SlotId, Value};
use crate::units::Units;

index_type!(
    /// A place in the frame for a spilled value, in [`Allocated::spills`].
    pub(crate) SpillId
);

#[derive(Clone, Debug)]
pub(crate) struct Allocated {
    /// The steps of each block. That of a branch is the last.
    pub blocks: Vec<Vec<Step>>,
    /// The class whose size each spill has. No two share a byte.
    pub spills: Vec<ClassId>,
    /// Where each value is kept while it is in no register.
    pub spill_of: Vec<Option<SpillId>>,
    /// The register of each block parameter that has one, by value.
    pub arrivals: Vec<Option<Register>>,
    /// The units that hold anything when each block starts.
    pub entered: Vec<Units>,
    /// Whether some loop has no register to spare.
    pub is_crowded: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Copy {
        class: ClassId,
        from: Register,
        to: Register,
    },
    Spill {
        class: ClassId,
        from: Register,
        to: SpillId,
    },
    Reload {
        class: ClassId,
        from: SpillId,
        to: Register,
    },
    Make {
        constant: Value,
        maker: Maker,
        to: Register,
    },
    /// The block's next statement, or its branch. Inputs that commute may have changed places.
    Run {
        instruction: InstructionId,
        inputs: Vec<Place>,
        output: Option<Register>,
    },
    /// The block's next statement, with the register that holds the address of an indirect callee.
    Call {
        pointer: Option<Register>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Register(Register),
    Immediate(u64),
    Address {
        base: Anchor,
        index: Option<(Register, u8)>,
        offset: i64,
    },
    /// The pool entry of a constant, or else the spill of a value.
    Memory(Value),
}

/// A [`crate::ssa::Base`] with its register allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Register(Register),
    Slot(SlotId),
    Incoming,
    Outgoing,
}
