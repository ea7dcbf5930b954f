//! x86-64, at the levels v1 (SSE2), v2 (SSE4.2), v3 (AVX2) and v4 (AVX-512).

mod frame;
mod instructions;
mod llvm;
mod permutes;
pub(crate) mod processor;
pub(crate) mod registers;
pub(crate) mod syntax;

use lanelaw_spec::abi::{Abi, Convention, Features};
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::types::{Element, Format};

use crate::frame::Catalog;
use crate::rule::{Library, library};
use crate::target::Target;

const RULES: Library = library!(
    "x86/rules": "scalar", "condition", "memory", "convert", "lane", "lookup",
    "integer", "shift", "mask", "narrow", "float", "cast", "half",
    "avx512-mask", "avx512-masked", "avx512-integer", "avx512-float", "avx512-move",
);

/// Each level has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Sse2,
    /// With SSSE3 and `popcnt`.
    Sse4,
    /// With F16C, FMA, BMI1, BMI2 and `lzcnt`.
    Avx2,
    /// F, BW, CD, DQ and VL.
    Avx512,
}

pub(crate) fn target(level: Level) -> Target {
    let (name, features, vector_bytes) = match level {
        Level::Sse2 => ("x86-sse2", vec!["sse2"], 16),
        Level::Sse4 => ("x86-sse4", vec!["sse2", "sse4"], 16),
        Level::Avx2 => ("x86-avx2", vec!["sse2", "sse4", "avx2"], 32),
        Level::Avx512 => ("x86-avx512", vec!["sse2", "sse4", "avx2", "avx512"], 64),
    };
    let instructions = instructions::all(level);
    Target {
        name,
        features,
        pointer_bits: 64,
        abi: Abi::new(
            Convention::SystemV,
            Features { vector_bytes, has_masks: level >= Level::Avx512, ..Features::default() },
        ),
        vscales: vec![1],
        banks: registers::banks(level),
        classes: registers::classes(level),
        shapes: registers::shapes(level),
        frame: frame::frame(level, Catalog(&instructions)),
        permutes: permutes::all(level, &instructions),
        instructions,
        llvm: llvm::dialect(level),
        foreign: instructions::foreign,
        networks: None,
        rules: RULES,
        fused: if level >= Level::Avx2 { &[Format::Float, Format::Double] } else { &[] },
        extremes: &[],
        helpers: Vec::from_iter(
            (level < Level::Avx2).then_some((TypedOp::on(Op::Fma, Element::Float(Format::Double)), "fma")),
        ),
    }
}
