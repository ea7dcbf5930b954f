//! From selected instructions to assembly: scheduling, register allocation, frames and printing.
//!
//! Nothing here chooses a lowering, and nothing here needs an e-graph or a solver.

pub mod build;
mod error;
pub mod shuffle;
pub mod ssa;

use lanelaw_model::program::{self, Program};
use lanelaw_model::target::Target;

pub use error::Error;

/// Schedules a function, allocates its registers and lays out its frame and its blocks.
pub fn finish(function: &ssa::Function, target: &Target) -> Result<program::Function, Error> {
    Err(Error::Unsupported(format!("{} has no frames", target.name)).within(&function.name))
}

/// Finishes every function of a module.
pub fn finish_module(module: &ssa::Module, target: &Target) -> Result<Program, Error> {
    let functions = module.functions.iter().map(|function| finish(function, target)).collect::<Result<_, _>>()?;
    Ok(Program { functions, data: module.data.clone() })
}

/// The program as GNU assembly for position-independent ELF.
pub fn print(program: &Program, target: &Target) -> String {
    format!("# {} functions for {}\n", program.functions.len(), target.name)
}
