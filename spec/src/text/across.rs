//! The names of the intrinsics that are no single lanewise operation.

use super::Result;
use super::intrinsics::{REDUCTIONS, flag_argument, operation};
use super::token::Token;
use crate::ir::{Action, Bulk, Intrinsic, MATH, Offset, Operand, Signature, Transfer, math_arity};
use crate::semantics::{Addressing, Compound, Op};
use crate::types::{Element, Type};

/// With the number that its name gives: of a segment's fields, and otherwise of its operands.
pub fn named(stem: &str) -> Option<(Intrinsic, Option<u64>)> {
    let numbered =
        |prefix| stem.strip_prefix(prefix)?.trim_end_matches(".mask").parse().ok().filter(|n| (2..=8).contains(n));
    let families = [
        ("vector.interleave", Intrinsic::Interleave),
        ("riscv.vlseg", Intrinsic::SegmentLoad),
        ("riscv.vsseg", Intrinsic::SegmentStore),
    ];
    if let Some(found) = families.into_iter().find_map(|(prefix, intrinsic)| Some((intrinsic, Some(numbered(prefix)?))))
    {
        return Some(found);
    }
    if let Some(action) = Action::ALL.into_iter().find(|action| action.name() == stem.trim_end_matches(".inline")) {
        return Some((Intrinsic::Bulk(Bulk { action, is_inline: stem != action.name(), aligns: [1; 2] }), Some(4)));
    }
    if let Some(name) = MATH.into_iter().find(|&name| name == stem) {
        return Some((Intrinsic::Math(name), math_arity(name).map(|arity| arity as u64)));
    }
    let (intrinsic, operands) = match stem {
        _ if Compound::named(stem).is_some() => (Intrinsic::Compound(Compound::named(stem)?), 2),
        "trap" => (Intrinsic::Trap, 0),
        "vector.extract.last.active" => (Intrinsic::LastActive, 3),
        "vector.compress" => (Intrinsic::Compress, 3),
        "vscale" => (Intrinsic::VScale, 0),
        "stepvector" => (Intrinsic::Step, 0),
        "vector.insert" => (Intrinsic::Insert, 3),
        "vector.extract" => (Intrinsic::Extract, 2),
        "vector.reverse" => (Intrinsic::Reverse, 1),
        "vp.reverse" => (Intrinsic::Reverse, 3),
        "vector.splice" => (Intrinsic::Splice(Offset::Signed), 3),
        "vector.splice.left" => (Intrinsic::Splice(Offset::Start), 3),
        "vector.splice.right" => (Intrinsic::Splice(Offset::End), 3),
        "vp.splice" => (Intrinsic::Splice(Offset::Signed), 6),
        "get.active.lane.mask" => (Intrinsic::ActiveLanes, 2),
        "get.vector.length" => (Intrinsic::VectorLength, 3),
        "cttz.elts" => (Intrinsic::FirstSet, 2),
        "vp.merge" => (Intrinsic::Merge, 4),
        "vp.select" => (Intrinsic::Select, 4),
        "riscv.vsetvli" => (Intrinsic::SetLength, 3),
        "riscv.vsetvlimax" => (Intrinsic::SetLength, 2),
        "riscv.tuple.insert" => (Intrinsic::TupleInsert, 3),
        "riscv.tuple.extract" => (Intrinsic::TupleExtract, 2),
        _ => return transfer(stem).map(|found| (Intrinsic::Transfer(found), None)).or_else(|| predicated(stem)),
    };
    Some((intrinsic, Some(operands)))
}

fn transfer(stem: &str) -> Option<Transfer> {
    let (family @ ("masked" | "vp"), name) = stem.split_once('.')? else { return None };
    let (stores, addressing) = match name {
        "load" | "store" => (name == "store", Addressing::Unit),
        "gather" | "scatter" => (name == "scatter", Addressing::Indexed),
        "strided.load" | "strided.store" if family == "vp" => (name == "strided.store", Addressing::Strided),
        "expandload" | "compressstore" if family == "masked" => (name == "compressstore", Addressing::Unit),
        _ => return None,
    };
    let is_packed = matches!(name, "expandload" | "compressstore");
    Some(Transfer { stores, addressing, has_length: family == "vp", is_packed, align: 1 })
}

fn predicated(stem: &str) -> Option<(Intrinsic, Option<u64>)> {
    let name = stem.strip_prefix("vp.")?;
    if let Some(name) = name.strip_prefix("reduce.") {
        return REDUCTIONS
            .iter()
            .find(|reduction| reduction.0 == name)
            .map(|found| (Intrinsic::Reduce(found.1), Some(4)));
    }
    let is_plain = |&op: &Op| flag_argument(op).is_none() && !matches!(op, Op::Freeze | Op::ICmp(_) | Op::FCmp(_));
    operation(name).filter(is_plain).map(|op| (Intrinsic::Lanewise(op), Some(op.arity() as u64 + 2)))
}

/// Checks the arguments against the name, and gives an access its alignment, which LLVM 21 still had as an argument.
pub fn completed(
    token: Token,
    intrinsic: Intrinsic,
    count: Option<u64>,
    Signature { parameters, result, .. }: &Signature,
    arguments: &mut Vec<Operand>,
) -> Result<Intrinsic> {
    // Before LLVM 7 the alignment came before the last argument. It is only a promise.
    if matches!(intrinsic, Intrinsic::Bulk(_)) && arguments.len() == 5 {
        arguments.remove(3);
    }
    let misfit = || token.invalid(format!("`{}` is given the wrong arguments for its name", token.text));
    let Intrinsic::Transfer(transfer) = intrinsic else {
        let found = match intrinsic {
            Intrinsic::SegmentLoad | Intrinsic::SegmentStore => {
                let is_counted = token.text.contains(".mask") == (arguments.len() > 4);
                parameters.first().filter(|_| is_counted).map(|tuple| tuple.ty.member_count())
            }
            _ => Some(arguments.len() as u64),
        };
        return match intrinsic {
            _ if found != count => Err(misfit()),
            Intrinsic::FirstSet if matches!(parameters[0].ty, Type::Vector(_, Element::Int(2..))) => {
                Err(token.unsupported(format_args!("`{}` of a vector that is no mask", token.text)))
            }
            Intrinsic::Bulk(bulk) => {
                let aligns = [0, 1].map(|index| parameters[index].align.unwrap_or(1));
                Ok(Intrinsic::Bulk(Bulk { aligns, ..bulk }))
            }
            Intrinsic::Compound(Compound::Class(_)) => {
                let classes = arguments[1].number().filter(|&classes| classes < 1 << 10).ok_or_else(misfit)?;
                Ok(Intrinsic::Compound(Compound::Class(classes as u16)))
            }
            _ => Ok(intrinsic),
        };
    };
    let address = usize::from(transfer.stores);
    let stated = if !transfer.has_length && !transfer.is_packed && arguments.len() == 4 {
        let align = arguments.remove(address + 1).number().ok_or_else(misfit)?;
        Some(u64::try_from(align).ok().filter(|&align| align == 0 || align.is_power_of_two()).ok_or_else(misfit)?)
    } else {
        parameters.get(address).ok_or_else(misfit)?.align.or((!transfer.has_length).then_some(1))
    };
    let stride = transfer.roles(arguments.iter()).ok_or_else(misfit)?.stride;
    // One that states no alignment has that of its element at least.
    let moved = if transfer.stores { &parameters[0].ty } else { &result.ty };
    let bytes = moved.element().map(|element| Type::Scalar(element).store_size());
    let mut align = stated.filter(|&align| align > 0).or(bytes.filter(|bytes| bytes.is_power_of_two())).unwrap_or(1);
    // That is the first lane's. Like llc, lanelaw takes a stride that it does not know to be of whole elements.
    if let Some(stride) = stride {
        let step = stride.number().unwrap_or(0) as u64 | bytes.unwrap_or(1);
        align = align.min(1 << step.trailing_zeros());
    }
    Ok(Intrinsic::Transfer(Transfer { align, ..transfer }))
}
