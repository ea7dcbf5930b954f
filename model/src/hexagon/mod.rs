//! Hexagon v66 with 128-byte HVX.

mod frame;
mod instructions;
mod llvm;
mod permutes;
pub(crate) mod processor;
pub(crate) mod registers;
pub(crate) mod syntax;

use lanelaw_spec::abi::{Abi, Convention, Features};

use lanelaw_spec::types::Format;

use crate::frame::Catalog;
use crate::rule::library;
use crate::target::Target;

pub(crate) fn target() -> Target {
    let instructions = instructions::all();
    Target {
        name: "hexagon-v66",
        features: vec!["hvx"],
        pointer_bits: 32,
        abi: Abi::new(Convention::Hexagon, Features { vector_bytes: registers::VECTOR_BYTES, ..Features::default() }),
        vscales: vec![1],
        banks: registers::banks(),
        classes: registers::classes(),
        shapes: registers::shapes(),
        frame: frame::frame(Catalog(&instructions)),
        permutes: permutes::scalar(&instructions),
        helpers: Vec::new(),
        fused: &[Format::Float],
        extremes: &[],
        networks: Some(permutes::networks(&instructions)),
        instructions,
        llvm: llvm::dialect(),
        foreign: instructions::foreign::all,
        rules: library!("hexagon/rules": "memory", "convert", "lane", "integer", "multiply", "apart", "mask", "float", "half"),
    }
}
