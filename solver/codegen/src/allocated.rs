//! A function after register allocation, and before its frame is laid out.
//!
//! It is read beside the [`crate::code::Code`] that it was made from. It says where that has its operands, and what
//! comes between its statements, and so cannot drop a statement or change an immediate or an offset.

use std::ops::Range;

use lanelaw_model::register::ClassId;
use lanelaw_spec::index_type;

use crate::code::Point;
use crate::constants::Maker;
use crate::ssa::Value;
use crate::units::Unit;

index_type!(
    /// A place in the frame for a spilled value, in [`Allocated::spills`].
    pub(crate) SpillId
);

#[derive(Clone, Debug)]
pub(crate) struct Allocated {
    /// For each of the code's reads by an instruction, and for each indirect callee.
    pub places: Vec<Place>,
    /// For each statement.
    pub outcomes: Vec<Outcome>,
    /// In order. Each comes before the first statement that reads at its point or later.
    pub steps: Vec<(Point, Step)>,
    /// The class whose size each spill has. No two share a byte.
    pub spills: Vec<ClassId>,
    /// Where each value is kept while it is in no register. It may be cut short.
    pub spill_of: Vec<Option<SpillId>>,
    /// For each value, a point after which it is not needed. It may be cut short too.
    pub ends: Vec<Point>,
    /// What the registers hold when a block starts is its part of these.
    pub residents: Vec<Resident>,
    pub entries: Vec<Range<usize>>,
    /// Whether some loop has no register to spare.
    pub is_crowded: bool,
}

impl Allocated {
    pub fn spill_of(&self, value: Value) -> Option<SpillId> {
        self.spill_of.get(value.index()).copied().flatten()
    }

    pub fn is_over(&self, value: Value, at: Point) -> bool {
        self.ends.get(value.index()).is_some_and(|&end| end < at)
    }

    pub fn entering(&self, block: usize) -> &[Resident] {
        &self.residents[self.entries[block].clone()]
    }

    pub fn steps_within(&self, points: Range<Point>) -> Steps<'_> {
        let steps = &self.steps[self.steps.partition_point(|step| step.0 < points.start)..];
        Steps(&steps[..steps.partition_point(|step| step.0 < points.end)])
    }
}

/// A register, or else the pool entry of a constant or the spill of a value.
pub(crate) type Place = Option<Unit>;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcome {
    pub output: Option<Unit>,
    /// Whether the inputs that commute have changed places. The [`Place`]s are in their new order.
    pub is_swapped: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Resident {
    pub value: Value,
    pub register: Unit,
    pub span: u8,
    /// Whether it is in its spill as well.
    pub stored: bool,
}

/// An instruction that the allocator puts in.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Copy { class: ClassId, from: Unit, to: Unit },
    Spill { class: ClassId, from: Unit, to: SpillId },
    Reload { class: ClassId, from: SpillId, to: Unit },
    Make { constant: Value, maker: Maker, to: Unit },
}

/// Those of one block that have not been taken.
pub(crate) struct Steps<'a>(&'a [(Point, Step)]);

impl<'a> Steps<'a> {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Takes the next, if it comes before the statement that reads at a point.
    #[inline(always)]
    pub fn next_before(&mut self, at: Point) -> Option<&'a Step> {
        let ((_, step), rest) = self.0.split_first().filter(|(first, _)| first.0 <= at)?;
        self.0 = rest;
        Some(step)
    }
}
