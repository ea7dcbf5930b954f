//! Selected instructions as LLVM IR, for llc to schedule and allocate.

mod body;
mod calls;
mod signature;

pub use body::{Legal, Setting, legalize};
pub use signature::{Coerced, Side, coerce};
