//! The obligations of what the search does on every target, apart from applying rules.

mod bitcast;
mod bound;
mod divide;
mod formula;
mod function;
mod lane_test;
mod lanes;
mod memory;
mod multiple;
mod operations;
mod reduction;
mod undo;
mod wide;

use lanelaw_model::reshape;
use lanelaw_spec::semantics::TypedOp;
use lanelaw_spec::term::Term;

use crate::obligation::Obligation;

/// The integer widths that obligations about each width cover, which are those that rules do.
pub const WIDTHS: std::ops::RangeInclusive<u32> = 1..=64;

/// Those at which division by a constant is proved, and so those at which `verify` may count on it.
pub const DIVISION_WIDTHS: [u32; 4] = [8, 16, 32, 64];

/// What the generic rewrites compute with. The tests put mistakes in its place.
#[derive(Clone, Copy)]
struct Arithmetic {
    parts: fn([Term; 2]) -> Term,
    part_of: fn([Term; 2]) -> Term,
    index_in_part: fn([Term; 2]) -> Term,
    live_lanes: fn([Term; 3]) -> Term,
    readable_bytes: fn([Term; 2]) -> Term,
    alignment_at: fn([Term; 2]) -> Term,
    /// What the padding lanes of a reduction are set to, if anything.
    padding: fn(TypedOp) -> Option<Term>,
}

/// The functions that the search runs.
const SEARCH: Arithmetic = Arithmetic {
    parts: reshape::parts,
    part_of: reshape::part_of,
    index_in_part: reshape::index_in_part,
    live_lanes: reshape::live_lanes,
    readable_bytes: reshape::readable_bytes,
    alignment_at: reshape::alignment_at,
    padding: TypedOp::identity,
};

/// Widen, split, scalarize and promote, for any lane count, and the other steps that need no rule.
pub fn generic_obligations() -> Vec<Obligation<'static>> {
    obligations(SEARCH)
}

fn obligations(arithmetic: Arithmetic) -> Vec<Obligation<'static>> {
    let mut all = lanes::obligations(arithmetic);
    all.extend(memory::obligations(arithmetic));
    all.extend(reduction::obligations(arithmetic));
    all.push(bitcast::obligation(arithmetic));
    all.extend(operations::obligations());
    all.extend(wide::obligations());
    all.extend(divide::obligations());
    all.extend([bound::obligation(), multiple::obligation(), undo::obligation(), lane_test::obligation()]);
    all.sort_by(|a, b| a.name().cmp(b.name()));
    all
}

fn number(value: u32) -> Term {
    Term::constant(reshape::WIDTH, value.into())
}

#[cfg(test)]
mod tests;
