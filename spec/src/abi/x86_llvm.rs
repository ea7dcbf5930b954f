//! What llc 22 makes of a raw IR type on x86-64, whatever the convention: it flattens aggregates, and cuts each vector
//! into the parts that registers can hold.

use super::system_v::{Class, Part, Registers};
use super::{Features, Location, Passing, Place, Placed, custom, is_mask};
use crate::types::{Count, Element, Format, Type};

/// A value as llc has legalized it.
pub(super) struct Legal {
    pub lane_bits: Option<u32>,
    /// Each with the size of its register, which is over 8 bytes only for a vector.
    pub parts: Vec<(Part, u64)>,
}

/// The width of a mask's lanes, and whether they then share vector registers.
fn mask_lanes(lanes: u32, features: Features) -> (u32, bool) {
    match lanes {
        2 | 4 | 8 | 16 => (128 / lanes, true),
        32 => (8, features.vector_bytes >= 32),
        _ => (8, lanes == 64 && features.has_masks),
    }
}

pub(super) fn legalize(ty: &Type, features: Features) -> Result<Legal, &'static str> {
    let mask = ty.lanes().filter(|_| is_mask(ty)).map(|lanes| mask_lanes(lanes.min, features));
    let (carried, mut parts) = (mask.map_or(ty.clone(), |(bits, _)| ty.with_element(Element::Int(bits))), Vec::new());
    for (offset, leaf) in carried.leaves() {
        let (lanes, element) = leaf.lanes().zip(leaf.element()).expect("a leaf is a scalar or a vector");
        let (bits, widest) = (element.bits(), u64::from(features.vector_bytes));
        let is_short_float = matches!(element, Element::Float(Format::Half | Format::BFloat));
        let stays_vector = match bits {
            1 if is_mask(leaf) => return Err("llc widens the lanes of a mask, which is not modelled in an aggregate"),
            8 | 16 | 32 | 64 | 128 if mask.is_some_and(|(_, shares)| !shares) => false,
            8 | 16 | 32 | 64 if lanes == Count::ONE => is_short_float && matches!(leaf, Type::Vector(..)),
            8 | 16 | 32 | 64 => {
                lanes.min.is_power_of_two()
                    || (16..=widest).contains(&leaf.alloc_size())
                    || is_short_float && lanes.min < 8
            }
            65..128 => return Err("llc extends it to two registers"),
            _ if bits == 128 || matches!(leaf, Type::Scalar(_)) => false,
            _ => return Err("llc resizes its lanes"),
        };
        let (class, step, register) = match stays_vector {
            true => (Class::Sse, leaf.alloc_size().clamp(16, widest), leaf.alloc_size().clamp(16, widest)),
            false => (
                if element.format().is_some() { Class::Sse } else { Class::Integer },
                u64::from(bits.div_ceil(8).min(8)),
                8,
            ),
        };
        let part = |start: u64| {
            (Part { class, offset: offset + start, bytes: (leaf.store_size() - start).min(step) }, register)
        };
        parts.extend((0..leaf.store_size()).step_by(step as usize).map(part));
    }
    Ok(Legal { lane_bits: mask.map(|(bits, _)| bits), parts })
}

/// `address` is where the address of a result in memory goes. Scalar floats have `float_registers` vector registers,
/// and after those the x87 stack.
pub(super) fn result(ty: &Type, features: Features, address: &str, float_registers: u64) -> Placed {
    let (Legal { lane_bits, parts }, mut pieces) = (legalize(ty, features)?, Vec::new());
    let (mut free, mut x87) = (Registers { integers: &["rax", "rdx", "rcx"], vectors: 0..4 }, 0..2);
    for (part, register) in parts {
        let taken = match part.class {
            Class::Sse if register == 8 && free.vectors.start >= float_registers && part.bytes > 2 => {
                x87.next().map(|number| vec![Place::register(format!("st{number}")).holding(part.offset, part.bytes)])
            }
            _ => free.take(&[part]),
        };
        let Some(taken) = taken else {
            return Ok(Location::Indirect(Place::register(address))
                .by(custom("llc: a result that the registers cannot hold is in memory")));
        };
        pieces.extend(taken);
    }
    Ok(Passing { lane_bits, ..Location::of(pieces).by(custom("llc: each legal part of a result takes a register")) })
}
