//! From selected instructions to assembly: scheduling, register allocation, frames and printing.
//!
//! Nothing here chooses a lowering, and nothing here needs an e-graph or a solver. [`build`] and [`shuffle`] make an
//! [`ssa::Module`], [`finish_module`] turns that into a program over physical registers, and [`print()`] spells it.

mod allocate;
mod allocated;
mod broadcast;
pub mod build;
mod check;
mod constants;
mod context;
mod dead;
mod emit;
mod error;
mod expand;
mod finish;
mod fold;
mod layout;
mod liveness;
mod loops;
mod operands;
mod packet;
mod print;
mod probe;
mod schedule;
pub mod shuffle;
pub mod ssa;
#[cfg(test)]
mod tests;
mod units;

pub use error::Error;
pub use finish::{finish, finish_module};
pub use print::{print, print_together};
