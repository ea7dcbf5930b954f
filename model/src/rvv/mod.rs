//! RV64GCV at every vector length from 128 bits: all of its registers, and a core of its instructions.
//!
//! `vscale` is VLEN / 64.

mod frame;
mod instructions;
pub(crate) mod processor;
pub(crate) mod registers;
pub(crate) mod syntax;

use lanelaw_spec::abi::Convention;

use crate::frame::Catalog;
use crate::rule::library;
use crate::target::Target;

pub(crate) fn target() -> Target {
    let instructions = instructions::all();
    Target {
        name: "rvv",
        features: vec!["v"],
        pointer_bits: 64,
        convention: Convention::RiscV,
        vscales: (7..=16).map(|log_vlen| (1 << log_vlen) / registers::BITS_PER_VSCALE).collect(),
        banks: registers::banks(),
        classes: registers::classes(),
        shapes: registers::shapes(),
        frame: frame::frame(Catalog(&instructions)),
        instructions,
        rules: library!("rvv/rules": "scalar", "scalar-integer", "scalar-divide", "scalar-condition", "scalar-float", "scalar-half", "vector"),
        permutes: Vec::new(),
        networks: None,
    }
}
