//! The four target-independent ways to derive a layout, and the lane arithmetic that they rest on.
//!
//! The arithmetic is written over terms of [`WIDTH`] bits. The search runs it on constants, and the prover on a
//! symbolic lane count.

use lanelaw_spec::term::Term;

/// The width of every count, index and offset here.
pub const WIDTH: u32 = 32;

/// No target maps memory in smaller pieces.
pub const PAGE_BYTES: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reshape {
    /// Add padding lanes.
    Widen,
    /// Hold fewer lanes in each of more registers.
    Split,
    /// Hold one lane a register.
    Scalarize,
    /// Hold each element in a wider lane. [`crate::rule::Promotion`]s say what each operation then needs.
    Promote,
}

impl Reshape {
    pub const ALL: [Reshape; 4] = [Reshape::Widen, Reshape::Split, Reshape::Scalarize, Reshape::Promote];

    pub const fn name(self) -> &'static str {
        match self {
            Reshape::Widen => "widen",
            Reshape::Split => "split",
            Reshape::Scalarize => "scalarize",
            Reshape::Promote => "promote",
        }
    }
}

/// Runs one of the functions below on numbers.
#[inline]
pub fn run<const N: usize>(function: impl FnOnce([Term; N]) -> Term, numbers: [u32; N]) -> u32 {
    function(numbers.map(|n| Term::constant(WIDTH, n.into()))).value().expect("constants fold") as u32
}

/// How many parts of `per_part` lanes hold `lanes` lanes.
#[inline]
pub fn parts([lanes, per_part]: [Term; 2]) -> Term {
    (lanes + per_part - 1).udiv(per_part)
}

/// The part that holds a lane.
#[inline]
pub fn part_of([lane, per_part]: [Term; 2]) -> Term {
    lane.udiv(per_part)
}

/// Where in its part a lane is.
#[inline]
pub fn index_in_part([lane, per_part]: [Term; 2]) -> Term {
    lane.urem(per_part)
}

/// How many lanes of a part belong to the value; the rest are padding.
#[inline]
pub fn live_lanes([lanes, per_part, part]: [Term; 3]) -> Term {
    (lanes - part * per_part).umin(per_part)
}

/// How many bytes can be read without a fault at an address aligned to `align`, when the first `bytes` can.
#[inline]
pub fn readable_bytes([bytes, align]: [Term; 2]) -> Term {
    let block = align.umin(align.like(PAGE_BYTES.into()));
    (bytes + block - 1) & -block
}

/// The alignment of the address `offset` bytes past one aligned to `align`, a power of two.
#[inline]
pub fn alignment_at([align, offset]: [Term; 2]) -> Term {
    (align | offset) & -(align | offset)
}
