//! The typing rules of the intrinsics that are no single lanewise operation.

use super::types::{Checked, integer, lanewise, pointer, reduces, require, same, vector};
use crate::ir::{Action, Intrinsic, Offset, Operand, Transfer, configured_lanes, math_arity};
use crate::limits;
use crate::semantics::{Addressing, Compound};
use crate::types::{Count, Element, Type};

const LENGTH: Type = Type::Scalar(Element::Int(32));

fn number(operand: &Operand) -> Result<u128, String> {
    operand.number().ok_or_else(|| "an index, a size or a policy must be a constant here".into())
}

/// A mask for `like`, and any counts of lanes after it.
fn predicate(types: &[&Type], like: &Type) -> Checked {
    vector(like)?;
    let expected = |index| if index == 0 { like.with_element(Element::BOOL) } else { LENGTH };
    types.iter().enumerate().try_for_each(|(index, ty)| same(ty, &expected(index)))
}

pub(super) fn intrinsic(intrinsic: Intrinsic, operands: &[Operand], types: &[&Type], result: &Type) -> Checked {
    let all_are = |types: &[&Type], expected: &Type| types.iter().try_for_each(|ty| same(ty, expected));
    match (intrinsic, types) {
        (Intrinsic::VScale, []) => integer(result),
        (Intrinsic::Step, []) => {
            require!(matches!(vector(result)?.1, Element::Int(8..)), "a step vector has integers of 8 bits or more");
            Ok(())
        }
        (Intrinsic::Insert, [whole, part, _]) => same(result, whole).and(within(whole, part, &operands[2])),
        (Intrinsic::Extract, [whole, _]) => within(whole, result, &operands[1]),
        (Intrinsic::Reverse, [a, rest @ ..]) if matches!(rest.len(), 0 | 2) => same(result, a).and(predicate(rest, a)),
        (Intrinsic::Splice(from), [a, b, offset, rest @ ..]) if matches!(rest.len(), 0 | 3) => {
            if from == Offset::Signed {
                number(&operands[2])?;
            }
            all_are(&[a, b], result).and(same(offset, &LENGTH)).and(predicate(rest, a))
        }
        (Intrinsic::Interleave, [first, ..]) if (2..=8).contains(&types.len()) => {
            let (lanes, element) = vector(first)?;
            let whole = Type::Vector(Count { min: lanes.min * types.len() as u32, ..lanes }, element);
            all_are(types, first).and(same(result, &whole))
        }
        (Intrinsic::ActiveLanes, [first, end]) => {
            integer(first).and(same(end, first)).and(predicate(&[result], result))
        }
        (Intrinsic::VectorLength, [wanted, _, _]) => {
            let limit = limits::LANES;
            require!((1..=limit.into()).contains(&number(&operands[1])?), "it must ask for 1 to {limit} lanes");
            number(&operands[2]).and(integer(wanted)).and(same(result, &LENGTH))
        }
        (Intrinsic::FirstSet, [mask, _]) => number(&operands[1]).and(predicate(&[mask], mask)).and(integer(result)),
        (Intrinsic::Merge | Intrinsic::Select, [mask, a, b, n]) => {
            all_are(&[a, b], result).and(predicate(&[mask, n], a))
        }
        (Intrinsic::Reduce(op), [start, a, rest @ ..]) if rest.len() == 2 => {
            let element = vector(a)?.1;
            require!(reduces(op, element), "`{op}` cannot reduce `{a}`");
            all_are(&[start, result], &Type::Scalar(element)).and(predicate(rest, a))
        }
        (Intrinsic::Lanewise(op), [values @ .., mask, n]) => {
            lanewise(op, values, result).and(predicate(&[mask, n], result))
        }
        (Intrinsic::Compound(operation), [_, _]) => compound(operation, &types[..operation.arity()], result),
        (Intrinsic::LastActive, [a, mask, default]) => {
            all_are(&[default, result], &Type::Scalar(vector(a)?.1)).and(predicate(&[mask], a))
        }
        (Intrinsic::Compress, [a, mask, rest]) => all_are(&[a, rest], result).and(predicate(&[mask], a)),
        (Intrinsic::Bulk(bulk), [to, from, bytes, volatile]) => {
            if bulk.action == Action::Set { same(from, &Type::Scalar(Element::Int(8))) } else { pointer(from) }?;
            number(&operands[3]).and(same(volatile, &Type::Scalar(Element::BOOL)))?;
            pointer(to).and(integer(bytes)).and(same(result, &Type::Void))
        }
        (Intrinsic::Math(name), [_, ..]) if math_arity(name).is_none_or(|arity| arity == types.len()) => {
            require!(result.element().and_then(Element::format).is_some(), "there is no `{name}` of `{result}`");
            all_are(types, result)
        }
        (Intrinsic::Trap, []) => same(result, &Type::Void),
        (Intrinsic::Transfer(transfer), _) => moved(transfer, types, result),
        (Intrinsic::SetLength, [_, _] | [_, _, _]) => {
            require!(configured_lanes(operands).is_some(), "there is no such element width and LMUL");
            integer(result).and(all_are(types, result))
        }
        (Intrinsic::SegmentLoad, [tuple, address, mask @ .., wanted, policy, _]) if mask.len() == 1 => {
            number(&operands[4]).and(integer(policy)).and(same(result, tuple))?;
            segment([tuple, address, wanted], mask, &operands[5])
        }
        (Intrinsic::SegmentLoad, [tuple, address, wanted, _]) => {
            same(result, tuple).and(segment([tuple, address, wanted], &[], &operands[3]))
        }
        (Intrinsic::SegmentStore, [tuple, address, mask @ .., wanted, _]) if mask.len() <= 1 => {
            same(result, &Type::Void).and(segment([tuple, address, wanted], mask, &operands[operands.len() - 1]))
        }
        (Intrinsic::TupleInsert, [tuple, a, _]) => same(result, tuple).and(field(tuple, a, &operands[2])),
        (Intrinsic::TupleExtract, [tuple, _]) => field(tuple, result, &operands[1]),
        _ => Err("the intrinsic is given the wrong number of arguments".into()),
    }
}

fn compound(operation: Compound, types: &[&Type], result: &Type) -> Checked {
    let (source, mask) = (types[0], types[0].with_element(Element::BOOL));
    let is_taken = match source.element() {
        Some(Element::Float(_)) => operation.reads_floats(),
        Some(Element::Int(_)) => !operation.reads_floats(),
        _ => false,
    };
    require!(is_taken, "this operation cannot take `{source}`");
    types.iter().try_for_each(|ty| same(ty, source))?;
    match (operation, result.element()) {
        (Compound::Overflow { .. }, _) => {
            same(result, &Type::Struct { fields: vec![source.clone(), mask], packed: false })
        }
        (Compound::Order { .. }, Some(element @ Element::Int(2..))) => same(result, &source.with_element(element)),
        (Compound::Order { .. }, _) => Err(format!("`{result}` cannot hold -1, 0 and 1")),
        (Compound::Class(_), _) => same(result, &mask),
        _ => same(result, source),
    }
}

fn within(whole: &Type, part: &Type, index: &Operand) -> Checked {
    let ((all, element), (some, own), index) = (vector(whole)?, vector(part)?, number(index)?);
    require!(own == element && (all.scalable || !some.scalable), "`{part}` cannot be part of `{whole}`");
    let fits =
        if all.scalable == some.scalable { index + u128::from(some.min) <= all.min.into() } else { index < 1 << 30 };
    require!(index.is_multiple_of(some.min.into()) && fits, "`{whole}` has no `{part}` at lane {index}");
    Ok(())
}

fn moved(transfer: Transfer, types: &[&Type], result: &Type) -> Checked {
    let roles = transfer.roles(types.iter().copied()).ok_or("the intrinsic is given the wrong number of arguments")?;
    let is_plain = transfer.addressing == Addressing::Unit && !transfer.has_length;
    require!(is_plain || !transfer.is_packed, "only a masked access of neighbouring lanes can be packed");
    let value = roles.stored.unwrap_or(result);
    same(result, if transfer.stores { &Type::Void } else { value })?;
    predicate(&Vec::from_iter([roles.mask].into_iter().chain(roles.length)), value)?;
    roles.stride.map_or(Ok(()), integer).and(roles.passed.map_or(Ok(()), |passed| same(passed, value)))?;
    if transfer.addressing != Addressing::Indexed {
        return pointer(roles.address);
    }
    let element = vector(roles.address)?.1;
    pointer(&Type::Scalar(element)).and(same(roles.address, &value.with_element(element)))
}

fn field_bytes(tuple: &Type) -> Result<u32, String> {
    let Type::Tuple(.., bytes) = tuple else { return Err(format!("expected a tuple, found `{tuple}`")) };
    Ok(*bytes)
}

fn segment([tuple, address, wanted]: [&Type; 3], mask: &[&Type], log_bits: &Operand) -> Checked {
    let (bytes, log_bits) = (field_bytes(tuple)?, number(log_bits)?);
    require!((3..=6).contains(&log_bits) && bytes >> (log_bits - 3) > 0, "`{tuple}` has no such elements");
    let like = Type::Vector(Count::scalable(bytes >> (log_bits - 3)), Element::BOOL);
    pointer(address).and(integer(wanted)).and(predicate(mask, &like))
}

fn field(tuple: &Type, value: &Type, index: &Operand) -> Checked {
    let ((lanes, element), bytes) = (vector(value)?, field_bytes(tuple)?);
    let fits = lanes.scalable && matches!(element.bits(), 8 | 16 | 32 | 64) && value.store_size() == bytes.into();
    require!(fits && number(index)? < tuple.member_count().into(), "`{tuple}` has no such field of type `{value}`");
    Ok(())
}
