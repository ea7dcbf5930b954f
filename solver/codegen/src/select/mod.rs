//! What both modes share: reading a function into values, the ways to make them, and building the ways chosen.
//!
//! It is public for `lanelaw-search` alone, and may change in any release.

mod assemble;
mod catalog;
mod dag;
pub(crate) mod data;
pub(crate) mod explain;
mod forms;
mod import;
mod method;
mod node;
mod offers;
mod pattern;
mod plan;
mod recognizer;
mod reduction;
mod row;
mod runs;
mod skeleton;
mod stored;
mod values;

pub use catalog::{Catalog, LaneRules, Machine, Moves, Name, Named, too_wide};
pub use dag::Dag;
pub use explain::instructions;
pub use forms::{Form, Forms, Policy, WIDEST_LANE, derivation};
pub use import::{Symbols, add_widths, import};
pub use method::{Held, Job, Method, Planner, Purpose, are_neighbours, moved, needed_alignment, repeated};
pub use node::{Head, Id, Kind, Lanes, Node, Pick, Place, Ty};
pub use offers::{Offer, Widths, has_mask_words, offers, same_bits};
pub use pattern::{Matcher, Proviso, build, promoted};
pub use plan::{MethodId, Origin, Plan, Source, Step, StepId};
pub use recognizer::{Match, Recognizer, Used};
pub use reduction::{reduce, reducers, reducers_of_equals};
pub use row::{Equation, Reach, Row};
pub use runs::{append, within};
pub use skeleton::Skeleton;
pub use stored::{BUILT_IN, Bytes, Root, Shelf, Stored, encode};
pub use values::{Maker, Values, bitwise};

use lanelaw_model::target::Target;
use lanelaw_spec::diagnostic::Diagnostic;

/// Why a value cannot be made. If it has ways, none of them gives a layout that converts to the one needed.
pub fn refusal(target: &Target, kind: &Kind, ty: Ty, place: Place, has_ways: bool) -> Diagnostic {
    let what = if has_ways { format!("bring this {ty} into the layout that its use needs") } else { kind.task(ty) };
    Diagnostic::unsupported(place.position, format!("{} has no proved rule to {what}", target.name))
}
