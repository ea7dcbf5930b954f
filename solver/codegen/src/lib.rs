//! From selected instructions to assembly: scheduling, register allocation, frames and printing.
//!
//! Nothing here chooses a lowering, and nothing here needs an e-graph or a solver.

pub mod shuffle;
pub mod ssa;
