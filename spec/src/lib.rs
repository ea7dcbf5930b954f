//! What vector IR means, and where its values go at a call.
//!
//! This crate knows nothing of instructions or layouts. Each operation is defined once, over [`term::Term`], and that
//! definition is what both the interpreter and the prover read.

pub mod abi;
pub mod diagnostic;
mod index;
pub mod interpret;
pub mod ir;
pub mod limits;
pub mod semantics;
pub mod term;
pub mod text;
pub mod types;
mod validate;

pub use validate::{validate, validate_for};
