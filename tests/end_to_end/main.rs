//! The `lanelaw` binary as its users meet it: its output is assembled, linked and run.

mod abi;
mod book;
mod calls;
mod cases;
mod check;
mod command;
mod conform;
mod explain;
mod fast;
mod front_ends;
mod harness;
mod hexagon;
mod idioms;
mod imports;
mod kernels;
mod legalize;
mod library;
mod mutants;
mod overlap;
mod pages;
mod proofs;
mod rvv;
mod scalable_state;
mod splats;
mod verify;
mod widths;
