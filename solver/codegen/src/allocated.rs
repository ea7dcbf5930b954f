//! A function after register allocation, and before its frame is laid out.
//!
//! It is read beside the [`crate::ssa::Function`] that it was made from, whose blocks and statements it has in order.

use std::ops::Range;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::register::{ClassId, Register};
use lanelaw_spec::index_type;

use crate::constants::Maker;
use crate::ssa::{Address, Base, SlotId, Value};

index_type!(
    /// A place in the frame for a spilled value, in [`Allocated::spills`].
    pub(crate) SpillId
);

#[derive(Clone, Debug)]
pub(crate) struct Allocated {
    /// The steps of each block. That of a branch is the last.
    pub blocks: Vec<Vec<Step>>,
    /// Of the inputs of all the steps.
    pub places: Vec<Place>,
    /// The class whose size each spill has. No two share a byte.
    pub spills: Vec<ClassId>,
    /// Where each value is kept while it is in no register. It may be cut short.
    pub spill_of: Vec<Option<SpillId>>,
    /// The block parameters that have a register, in the order of their numbers.
    pub arrivals: Vec<(Value, Register)>,
    /// What the registers hold when a block starts, and each block's part of that.
    pub residents: Vec<(Value, Register)>,
    pub entries: Vec<Range<usize>>,
    /// Whether some loop has no register to spare.
    pub is_crowded: bool,
}

impl Allocated {
    pub fn spill_of(&self, value: Value) -> Option<SpillId> {
        self.spill_of.get(value.index()).copied().flatten()
    }

    pub fn arrival(&self, parameter: Value) -> Option<Register> {
        Some(self.arrivals[self.arrivals.binary_search_by_key(&parameter, |arrival| arrival.0).ok()?].1)
    }

    pub fn entering(&self, block: usize) -> &[(Value, Register)] {
        &self.residents[self.entries[block].clone()]
    }
}

/// A part of [`Allocated::places`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Places {
    start: u32,
    end: u32,
}

impl Places {
    #[inline]
    pub fn new(range: Range<usize>) -> Places {
        Places { start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug)]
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
        inputs: Places,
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

impl Place {
    /// An address, if each of its values has a register.
    #[inline(always)]
    pub fn at(address: Address, mut register_of: impl FnMut(Value) -> Option<Register>) -> Option<Place> {
        let base = match address.base {
            Base::Register(value) => Anchor::Register(register_of(value)?),
            Base::Slot(slot) => Anchor::Slot(slot),
            Base::Incoming => Anchor::Incoming,
            Base::Outgoing => Anchor::Outgoing,
        };
        let index = if let Some((value, scale)) = address.index { Some((register_of(value)?, scale)) } else { None };
        Some(Place::Address { base, index, offset: address.offset })
    }
}

/// A [`crate::ssa::Base`] with its register allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Register(Register),
    Slot(SlotId),
    Incoming,
    Outgoing,
}
