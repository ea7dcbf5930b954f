//! RV64GCV at every vector length from 128 bits, and its extensions for longer vectors and for `half`.
//!
//! `vscale` is VLEN / 64.

mod constants;
pub(crate) mod extensions;
mod frame;
mod instructions;
mod llvm;
pub(crate) mod processor;
pub(crate) mod registers;
pub(crate) mod syntax;

use lanelaw_spec::abi::{Abi, Convention, Features};

use lanelaw_spec::types::Format;

use crate::frame::Catalog;
use crate::rule::library;
use crate::target::Target;
use extensions::{Extensions, Half};
pub(crate) use frame::frame_top;

pub(crate) fn target(extensions: Extensions) -> Target {
    let (instructions, least) = (instructions::all(extensions), extensions.least_vscale());
    Target {
        name: "rvv",
        features: extensions.features(),
        pointer_bits: 64,
        abi: Abi::new(
            Convention::Lp64d,
            Features {
                vector_bytes: 8 * least,
                has_half_vectors: extensions.half != Half::None,
                ..Features::default()
            },
        ),
        vscales: (7..=16)
            .map(|log_vlen| (1 << log_vlen) / registers::BITS_PER_VSCALE)
            .filter(|&vscale| vscale >= least)
            .collect(),
        banks: registers::banks(),
        classes: registers::classes(),
        shapes: registers::shapes(least),
        frame: frame::frame(Catalog(&instructions), extensions.half),
        instructions,
        llvm: llvm::dialect(extensions),
        foreign: instructions::foreign::all,
        rules: library!("rvv/rules": "scalar", "scalar-integer", "scalar-condition", "scalar-float", "scalar-half",
            "vector-moves", "vector-integer", "vector-masks", "vector-masked", "vector-float", "vector-half", "scalable"),
        permutes: Vec::new(),
        networks: None,
        helpers: Vec::new(),
        fused: &[Format::Float, Format::Double],
        extremes: match extensions.half {
            Half::Computes => &[Format::Half, Format::Float, Format::Double],
            Half::None | Half::Converts => &[Format::Float, Format::Double],
        },
    }
}
