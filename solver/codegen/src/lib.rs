//! Proved vector lowering from tables, with no e-graph and no solver, and everything from there to assembly.
//!
//! A [`Compiler`] takes a function of [`lanelaw_spec::ir`], which is read from text or is built and then passed to
//! [`lanelaw_spec::validate_for`]. It gives the layouts that it chose, machine instructions, or assembly:
//!
//! ```
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! [`Compiler::program`] takes a whole module, and [`print()`] spells what it gives:
//!
//! ```
#![doc = include_str!("../examples/built.rs")]
//! ```
//!
//! A [`Finisher`] allocates registers for instructions that were selected elsewhere. Machine code names instructions
//! by their numbers in one target, and means nothing with any other.

mod accumulate;
#[doc(hidden)]
pub mod agreement;
mod allocate;
mod allocated;
mod asking;
mod broadcast;
#[doc(hidden)]
pub mod build;
#[doc(hidden)]
pub mod calls;
mod check;
mod code;
mod constants;
mod context;
mod dead;
mod emit;
mod error;
mod expand;
mod facts;
mod far;
#[doc(hidden)]
pub mod fast;
mod finish;
mod fold;
mod immediates;
mod layout;
#[doc(hidden)]
pub mod legal;
mod lengths;
mod listing;
mod liveness;
mod loops;
mod marks;
mod memo;
mod operands;
mod packet;
mod plans;
mod print;
mod probe;
mod schedule;
#[doc(hidden)]
pub mod select;
#[doc(hidden)]
pub mod shuffle;
pub mod ssa;
#[cfg(test)]
mod tests;
mod touch;
mod units;
mod unwind;
mod usage;

pub use error::Error;
pub use fast::Compiler;
pub use finish::{Finisher, finish, finish_module};
pub use listing::Listing;
#[doc(hidden)]
pub use marks::Marks;
#[doc(hidden)]
pub use memo::Memo;
#[doc(hidden)]
pub use plans::Plans;
#[doc(hidden)]
pub use print::AssemblyFile;
pub use print::{print, print_together};
pub use select::data::define;
pub use select::explain::{ExplainedConversion, ExplainedLayout, ExplainedValue, Explanation, Made};
pub use select::{Policy, Symbols};
