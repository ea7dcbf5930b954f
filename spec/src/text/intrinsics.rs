//! How LLVM spells each operation: as an instruction, or as a call of an intrinsic.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::expansions::{self, Expansion};
use super::instructions::FAST_MATH;
use super::parser::{Parser, among};
use super::steps::Steps;
use super::token::Token;
use super::{Result, across};
use crate::ir::{self, Constant, Kind, Operand, Signature};
use crate::semantics::{Flag, Flags, Op};
use crate::term::Rounding;
use crate::types::{Element, Type};

static BY_NAME: LazyLock<FxHashMap<String, Op>> =
    LazyLock::new(|| Op::all().filter(|op| op.is_in_llvm()).map(|op| (op.to_string(), op)).collect());

/// The last part of the name of each `llvm.vector.reduce.*`.
pub const REDUCTIONS: [(&str, Op); 15] = [
    ("add", Op::Add),
    ("mul", Op::Mul),
    ("and", Op::And),
    ("or", Op::Or),
    ("xor", Op::Xor),
    ("smin", Op::SMin),
    ("smax", Op::SMax),
    ("umin", Op::UMin),
    ("umax", Op::UMax),
    ("fadd", Op::FAdd),
    ("fmul", Op::FMul),
    ("fmin", Op::MinNum),
    ("fmax", Op::MaxNum),
    ("fminimum", Op::Minimum),
    ("fmaximum", Op::Maximum),
];

pub fn is_instruction(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr | ICmp(_) | FCmp(_))
        || matches!(op, FAdd | FSub | FMul | FDiv | FNeg | Select | Freeze)
        || op.is_cast() && !matches!(op, FPToSISat | FPToUISat)
}

pub fn operation(name: &str) -> Option<Op> {
    BY_NAME.get(name).copied()
}

/// The operation that an instruction's keyword stands for.
#[inline]
pub fn instruction(keyword: &str) -> Option<Op> {
    // With one address space, a pointer is just its address.
    let rare = || if keyword == "ptrtoaddr" { Some(Op::PtrToInt) } else { operation(keyword) };
    Op::plainly_named(keyword).or_else(rare).filter(|&op| is_instruction(op))
}

/// The flag that an intrinsic takes as its last argument.
pub fn flag_argument(op: Op) -> Option<Flag> {
    match op {
        Op::Ctlz | Op::Cttz => Some(Flag::ZeroPoison),
        Op::Abs => Some(Flag::MinPoison),
        _ => None,
    }
}

/// The name of an intrinsic without `llvm.`, `experimental.` and the types at its end; `None` for any other name.
pub fn stem(name: &str) -> Option<&str> {
    let mut stem = name.strip_prefix("llvm.")?.split(".triscv.").next()?;
    let is_type = |part: &str| {
        let digits = ["nxv", "v", "i", "bf", "f", "p"].iter().find_map(|prefix| part.strip_prefix(prefix));
        digits.is_some_and(|digits| digits.starts_with(|first: char| first.is_ascii_digit()))
    };
    while let Some((rest, _)) = stem.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        stem = rest;
    }
    Some(stem.strip_prefix("experimental.").unwrap_or(stem))
}

/// Whether code that leaves the call out is still right.
pub fn has_no_effect(stem: &str) -> bool {
    stem.starts_with("dbg.")
        || matches!(stem, "lifetime.start" | "lifetime.end" | "invariant.end" | "assume" | "noalias.scope.decl")
        || matches!(stem, "donothing" | "sideeffect" | "prefetch" | "fake.use")
}

#[derive(Clone, Copy)]
pub enum Intrinsic {
    Lanewise(Op),
    Reduce(Op),
    /// The first version of a float reduction, in LLVM 5 to 8, which under `fast` ignores its start.
    EarlyReduce(Op),
    Deinterleave,
    /// With how many operands or fields its name calls for.
    Across(ir::Intrinsic, Option<u64>),
    /// Gives its first argument, and a hint.
    Expect,
    Expanded(Expansion),
    /// A `vp` operation that is read as the one of this stem, and a `vp.select` of that or poison.
    Predicated(&'static str),
    /// `vp.icmp` or `vp.fcmp`, whose predicate is an argument.
    Comparison(&'static str),
}

pub fn named(stem: &str, token: Token) -> Result<Intrinsic> {
    let intrinsic = if let Some(name) = stem.strip_prefix("vector.reduce.") {
        let is_early = token.text.contains("experimental") && among(name, "fadd fmul");
        let reduction = REDUCTIONS.iter().find(|reduction| reduction.0 == name.trim_start_matches("v2."));
        reduction.map(|&(_, op)| if is_early { Intrinsic::EarlyReduce(op) } else { Intrinsic::Reduce(op) })
    } else if let Some(factor) = stem.strip_prefix("vector.deinterleave") {
        matches!(factor.parse(), Ok(2..=8)).then_some(Intrinsic::Deinterleave)
    } else if let Some((intrinsic, count)) = across::named(stem) {
        Some(Intrinsic::Across(intrinsic, count))
    } else {
        match stem {
            "expect" | "expect.with.probability" | "arithmetic.fence" => Some(Intrinsic::Expect),
            "launder.invariant.group" | "strip.invariant.group" => Some(Intrinsic::Expect),
            "vp.roundtozero" => Some(Intrinsic::Predicated("trunc")),
            "vp.rint" | "vp.nearbyint" => Some(Intrinsic::Predicated("rint")),
            "vp.lrint" | "vp.llrint" => Some(Intrinsic::Predicated("lrint")),
            "vp.abs" => Some(Intrinsic::Predicated("abs")),
            "vp.ctlz" => Some(Intrinsic::Predicated("ctlz")),
            "vp.cttz" => Some(Intrinsic::Predicated("cttz")),
            "vp.icmp" => Some(Intrinsic::Comparison("icmp")),
            "vp.fcmp" => Some(Intrinsic::Comparison("fcmp")),
            "trunc" => Some(Intrinsic::Lanewise(Op::Round(Rounding::TowardZero))),
            // They differ from `roundeven` only under `strictfp`.
            "rint" | "nearbyint" => Some(Intrinsic::Lanewise(Op::Round(Rounding::NearestEven))),
            "ftrunc" => None,
            _ => (Expansion::named(stem).map(Intrinsic::Expanded))
                .or_else(|| operation(stem).filter(|&op| !is_instruction(op)).map(Intrinsic::Lanewise)),
        }
    };
    intrinsic.ok_or_else(|| token.unsupported(format_args!("the intrinsic `{}`", token.text)))
}

impl Intrinsic {
    /// The instruction that a call stands for, or the last of several. Its types are left to the validator.
    pub fn apply(
        self,
        parser: &mut Parser,
        token: Token,
        mut flags: Flags,
        signature: &Signature,
        mut arguments: Vec<Operand>,
    ) -> Result<Kind> {
        let miscounted = || token.invalid(format!("`{}` is given the wrong number of arguments", token.text));
        match self {
            Intrinsic::Lanewise(op) => {
                if let (Some(flag), [_, last]) = (flag_argument(op), &arguments[..]) {
                    match last {
                        Operand::Constant(Type::Scalar(Element::BOOL), Constant::Bits(1)) => flags = flags.with(flag),
                        Operand::Constant(Type::Scalar(Element::BOOL), Constant::Bits(0) | Constant::Zero) => {}
                        _ => return Err(token.invalid("the last argument must be `i1 true` or `i1 false`")),
                    }
                    arguments.pop();
                }
                let counted = arguments.len() == op.arity();
                counted.then_some(Kind::Lanewise { op, flags, operands: arguments }).ok_or_else(miscounted)
            }
            Intrinsic::Reduce(op) => {
                let (vector, start) = (arguments.pop().ok_or_else(miscounted)?, arguments.pop());
                let counted = arguments.is_empty() && start.is_some() == matches!(op, Op::FAdd | Op::FMul);
                counted.then_some(Kind::Reduce { op, flags, start, vector }).ok_or_else(miscounted)
            }
            Intrinsic::EarlyReduce(op) => {
                let is_fast = FAST_MATH.iter().all(|&flag| flags.has(flag));
                match &mut arguments[..] {
                    [start, _] if is_fast => {
                        let format = signature.result.ty.element().and_then(Element::format).ok_or_else(miscounted)?;
                        let one = format.one();
                        let neutral = if op == Op::FMul { one } else { 1 << (format.bits() - 1) };
                        *start = Operand::Constant(signature.result.ty.clone(), Constant::Bits(neutral));
                    }
                    // LLVM's reference and its code disagreed on these.
                    _ if flags != Flags::NONE => {
                        return Err(token.unsupported(format_args!("`{}` with only some fast-math flags", token.text)));
                    }
                    _ => {}
                }
                Intrinsic::Reduce(op).apply(parser, token, flags, signature, arguments)
            }
            Intrinsic::Deinterleave => {
                arguments.pop().filter(|_| arguments.is_empty()).map(Kind::Deinterleave).ok_or_else(miscounted)
            }
            Intrinsic::Across(intrinsic, count) => {
                let intrinsic = across::completed(token, intrinsic, count, signature, &mut arguments)?;
                let ty = &signature.result.ty;
                let is_short = |_: &Steps| {
                    ty.element().is_some_and(|it| it.bits() < 32) && signature.parameters.iter().all(|it| it.ty == *ty)
                };
                if let ir::Intrinsic::Math(name) = intrinsic
                    && let Some(steps) = Steps::on_floats(parser, ty).filter(is_short)
                {
                    return Ok(steps.call_library(name, arguments));
                }
                Ok(Kind::Intrinsic { intrinsic, name: token.name()?, flags, operands: arguments })
            }
            Intrinsic::Predicated(stem) => {
                let count = arguments.len().checked_sub(2).ok_or_else(miscounted)?;
                let ([mask, length], ty) = ([0, 1].map(|_| arguments.remove(count)), &signature.result.ty);
                if !matches!(ty, Type::Vector(..)) {
                    return Err(token.invalid(format!("`{}` gives a vector", token.text)));
                }
                let plain = named(stem, token)?.apply(parser, token, flags, signature, arguments)?;
                let operands =
                    vec![mask, parser.step(plain, ty), Operand::Constant(ty.clone(), Constant::Poison), length];
                Ok(expansions::intrinsic(ir::Intrinsic::Select, "vp.select", &[ty], operands))
            }
            Intrinsic::Expect => arguments.into_iter().next().map(Kind::Bitcast).ok_or_else(miscounted),
            Intrinsic::Comparison(_) => Err(token.invalid(format!("`{}` needs a predicate", token.text))),
            Intrinsic::Expanded(expansion) => parser.expand(expansion, token, signature, &arguments),
        }
    }
}
