//! The contracts of the run-time helpers that compilers call for one operation. They are trusted, and named where they are.

use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::Rounding;
use lanelaw_spec::types::{Element, Format};

/// What a function of libm or compiler-rt computes. It touches no memory that a program can name.
pub fn contract(name: &str) -> Option<TypedOp> {
    use Format::*;
    let convert = |op, from, to| Some(TypedOp { op, from: Element::Float(from), to: Element::Float(to) });
    let on_words = |op| Some(TypedOp::on(op, Element::Int(32)));
    let (stem, format) = name.strip_suffix('f').map_or((name, Double), |stem| (stem, Float));
    let op = match stem {
        "__extendhfsf2" | "__gnu_h2f_ieee" => return convert(Op::FPExt, Half, Float),
        "__truncsfhf2" | "__gnu_f2h_ieee" => return convert(Op::FPTrunc, Float, Half),
        "__truncdfhf2" => return convert(Op::FPTrunc, Double, Half),
        "__truncsfbf2" => return convert(Op::FPTrunc, Float, BFloat),
        "__truncdfbf2" => return convert(Op::FPTrunc, Double, BFloat),
        "__hexagon_divsf3" => return convert(Op::FDiv, Float, Float),
        "__hexagon_divdf3" => return convert(Op::FDiv, Double, Double),
        "__hexagon_muldf3" => return convert(Op::FMul, Double, Double),
        "__hexagon_udivsi3" => return on_words(Op::UDiv),
        "__hexagon_divsi3" => return on_words(Op::SDiv),
        "__hexagon_umodsi3" => return on_words(Op::URem),
        "__hexagon_modsi3" => return on_words(Op::SRem),
        "sqrt" | "__hexagon_sqrt" => Op::Sqrt,
        "fma" => Op::Fma,
        "floor" => Op::Round(Rounding::Down),
        "ceil" => Op::Round(Rounding::Up),
        "trunc" => Op::Round(Rounding::TowardZero),
        "round" => Op::Round(Rounding::NearestAway),
        "rint" | "nearbyint" | "roundeven" => Op::Round(Rounding::NearestEven),
        _ => return None,
    };
    convert(op, format, format)
}
