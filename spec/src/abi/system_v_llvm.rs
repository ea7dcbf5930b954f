//! What llc 22 does with raw IR types on x86-64 System V: it flattens aggregates, splits vectors, and places each part
//! alone. Types whose lanes it spreads out or widens are refused.

use super::system_v::{Class, Part, Registers, SystemV};
use super::{Piece, Place};
use crate::types::{Count, Element, Type};

/// The parts of the scalar or vector at `offset`, and the size of each on the stack.
fn parts(offset: u64, ty: &Type, vector_bytes: u64) -> Result<(Vec<Part>, u64), &'static str> {
    let (Some(lanes), Some(element)) = (ty.lanes(), ty.element()) else { return Ok((Vec::new(), 0)) };
    let is_vector = matches!(ty, Type::Vector(..));
    let (class, slot) = match element.bits() {
        1 if is_vector => return Err("llc widens the lanes of a mask"),
        bits if is_vector && !matches!(bits, 8 | 16 | 32 | 64) => return Err("llc resizes its lanes"),
        65..128 => return Err("llc extends it to two registers"),
        _ if lanes == Count::ONE => (if element.format().is_some() { Class::Sse } else { Class::Integer }, 8),
        _ if lanes.min.is_power_of_two() || (16..=vector_bytes).contains(&ty.alloc_size()) => {
            (Class::Sse, ty.alloc_size().clamp(16, vector_bytes))
        }
        _ => return Err("llc takes its lanes apart"),
    };
    let part = |start: u64| Part { class, offset: offset + start, bytes: (ty.store_size() - start).min(slot) };
    Ok(((0..ty.store_size()).step_by(slot as usize).map(part).collect(), slot))
}

pub(super) fn argument(state: &mut SystemV, ty: &Type) -> Result<Vec<Piece>, &'static str> {
    let mut pieces = Vec::new();
    for (offset, leaf) in ty.leaves() {
        let (parts, slot) = parts(offset, leaf, state.vector_bytes)?;
        if *leaf == Type::Scalar(Element::Int(128)) {
            if ty != leaf {
                return Err("llc may split an `i128` in an aggregate between a register and the stack");
            }
            return Ok(state
                .free
                .take(&parts)
                .unwrap_or_else(|| vec![Place::Stack(state.stack.slot(16, 16)).holding(0, 16)]));
        }
        for part in parts {
            // In a variadic signature even the named vectors of 32 and 64 bytes go on the stack.
            let registers = if state.variadic && slot > 16 { None } else { state.free.take(&[part]) };
            let on_stack = || vec![Place::Stack(state.stack.slot(slot, slot)).holding(part.offset, part.bytes)];
            pieces.extend(registers.unwrap_or_else(on_stack));
        }
    }
    Ok(pieces)
}

/// `None` if the result goes in memory.
pub(super) fn result(ty: &Type, vector_bytes: u64) -> Result<Option<Vec<Piece>>, &'static str> {
    let (mut free, mut pieces) = (Registers { integers: &["rax", "rdx", "rcx"], vectors: 0..4 }, Vec::new());
    for (offset, leaf) in ty.leaves() {
        let (parts, slot) = parts(offset, leaf, vector_bytes)?;
        if slot == 8 && parts[0].class == Class::Sse && free.vectors.start >= 2 {
            return Err("llc may return a third float on the x87 stack");
        }
        let Some(taken) = free.take(&parts) else { return Ok(None) };
        pieces.extend(taken);
    }
    Ok(Some(pieces))
}
