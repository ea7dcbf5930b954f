//! Hexagon with 128-byte HVX. The document is Qualcomm's ABI guide, and for the stack and HVX, LLVM's description of the
//! convention.

use super::{Abi, Authority, Location, Passing, Piece, Place, Placed, Plan, Rules, Stack};
use super::{all_leaves, custom, documented, extension, is_c_type, is_mask};
use crate::ir::{Parameter, Signature};
use crate::types::{Count, Element, Format, Type};

const PRESERVED: &[&str] = &["r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27"];
const VECTOR_BYTES: u64 = 128;
const SCALAR_REGISTERS: u64 = 6;

pub(super) struct Hexagon {
    abi: Abi,
    /// The first of r0 to r5 that is neither taken nor skipped.
    next_scalar: u64,
    /// The same as clang reckons it, which leaves out what llc takes apart.
    reckoned: u64,
    vector_taken: [bool; 16],
    stack: Stack,
}

/// Whether the document has a type: C's, but for short floats, `i128` and half an HVX vector; and some masks.
fn is_defined(ty: &Type) -> bool {
    all_leaves(ty, |leaf| match *leaf {
        Type::Scalar(element) => {
            is_c_type(leaf) && element.bits() <= 64 && element.format().is_none_or(|format| format.bits() > 16)
        }
        _ => {
            is_c_type(leaf) && leaf.alloc_size() != VECTOR_BYTES / 2
                || is_mask(leaf) && matches!(leaf.lanes().map(|lanes| lanes.min), Some(4 | 8 | 32 | 64 | 128))
        }
    })
}

fn is_in_clang(leaf: &Type) -> bool {
    leaf.element()
        .is_some_and(|element| element.bits() != 128 && element.format().is_none_or(|format| format.bits() > 16))
}

fn is_hvx(ty: &Type) -> bool {
    matches!(ty, Type::Vector(_, element) if matches!((element.bits(), ty.alloc_size()), (8 | 16 | 32, 128 | 256)))
}

impl Hexagon {
    pub fn new(abi: Abi) -> Hexagon {
        Hexagon { abi, next_scalar: 0, reckoned: 0, vector_taken: [false; 16], stack: Stack::of_words(4) }
    }

    /// A pair starts at an even register, and a register that it skips is never used.
    fn scalar(&mut self, offset: u64, bytes: u64, in_registers: bool) -> Piece {
        let words = bytes.div_ceil(4);
        let first = self.next_scalar.next_multiple_of(words);
        self.next_scalar = if in_registers { first + words } else { self.next_scalar };
        let place = if in_registers && first < SCALAR_REGISTERS {
            Place::register(format!("r{first}"))
        } else {
            self.stack.slot(4 * words, 4 * words)
        };
        place.holding(offset, bytes).across(words)
    }

    /// A pair starts at an even register, and a later vector takes a register that it skips.
    fn vector(&mut self, offset: u64, bytes: u64) -> Piece {
        let count = bytes.div_ceil(VECTOR_BYTES);
        let place =
            match self.vector_taken.chunks_mut(count as usize).zip(0..).find(|(taken, _)| !taken.contains(&true)) {
                Some((taken, index)) => {
                    taken.fill(true);
                    Place::register(format!("v{}", index * count))
                }
                None => self.stack.slot(count * VECTOR_BYTES, VECTOR_BYTES),
            };
        place.holding(offset, bytes).across(count)
    }

    /// It takes 8 bytes at least, and is not padded to a word: a struct of bytes may follow at an odd offset.
    fn in_memory(&mut self, ty: &Type, alignment: u64) -> Passing {
        let place = self.stack.unpadded(ty.alloc_size().max(8), alignment);
        place.with_all_of(ty).by(documented("Parameter passing: what does not fit the registers is on the stack"))
    }

    /// llc flattens an aggregate, and cuts a vector into what registers hold.
    fn raw(&mut self, ty: &Type, in_registers: bool) -> Placed {
        let lane_bits = match *ty {
            Type::Vector(lanes, Element::BOOL) => Some(match lanes.min {
                2 | 4 | 8 => 64 / lanes.min,
                16 => 32,
                32 | 64 | 128 => 1024 / lanes.min,
                _ => return Err("llc takes the lanes of this mask apart"),
            }),
            _ => None,
        };
        let (carried, mut pieces) =
            (lane_bits.map_or(ty.clone(), |bits| ty.with_element(Element::Int(bits))), Vec::new());
        for (offset, leaf) in carried.leaves() {
            let (element, bytes) = (leaf.element().expect("a leaf has one"), leaf.store_size());
            let (is_packed, lane) = (
                matches!(element, Element::Int(8 | 16 | 32) | Element::Pointer(_)),
                u64::from(element.bits().div_ceil(8)),
            );
            // llc passes up to eight lanes as it does on v66.
            let is_hvx_float = self.abi.features.has_half_vectors
                && matches!(*leaf, Type::Vector(lanes, Element::Float(Format::Half | Format::Float)) if lanes.min > 8);
            let step = match leaf {
                _ if self.abi.authority == Authority::Llvm && element.format() == Some(Format::BFloat) => {
                    return Err("llc passes it as a float");
                }
                Type::Scalar(_) if element.bits() <= 64 => bytes,
                _ if element.bits() < 8 || !element.bits().is_power_of_two() => {
                    return Err("llc resizes it, or its lanes");
                }
                _ if is_hvx_float && !is_c_type(leaf) => return Err("how llc widens this vector is not modelled"),
                _ if is_hvx_float && bytes >= 64 => bytes.min(2 * VECTOR_BYTES),
                _ if is_packed && (is_hvx(leaf) || is_c_type(leaf) && bytes >= 64) => bytes.min(2 * VECTOR_BYTES),
                _ if is_packed && is_c_type(leaf) && bytes >= 4 => bytes.min(8),
                _ if is_c_type(leaf) || !is_packed => lane.min(8),
                // An odd vector is widened if that fills one register or a pair, and else is taken apart.
                _ if matches!(leaf.alloc_size(), 4 | 8) || is_hvx(leaf) => bytes,
                _ => lane,
            };
            // What is cut into several parts starts at an even register.
            if step < bytes && step <= 8 && in_registers {
                self.next_scalar = self.next_scalar.next_multiple_of(2);
            }
            for start in (offset..offset + bytes).step_by(step as usize) {
                pieces.push(if step > 8 { self.vector(start, step) } else { self.scalar(start, step, in_registers) });
            }
        }
        Ok(Location::of(pieces).by(custom("llc: each legal part takes a register or a slot")).in_lanes_of(lane_bits))
    }

    /// Whether clang leaves a type to llc, and the authority follows it there.
    fn is_raw(&self, ty: &Type) -> bool {
        let is_cut = matches!(ty, Type::Vector(..) | Type::Scalar(Element::Int(65..)));
        match self.abi.authority {
            Authority::Llvm => true,
            Authority::Clang => is_cut,
            _ => is_cut && (is_mask(ty) || !is_defined(ty)),
        }
    }
}

impl Rules for Hexagon {
    fn result(&mut self, result: &Parameter) -> Placed {
        let (ty, is_llc) = (&result.ty, self.abi.authority == Authority::Llvm);
        if is_mask(ty) && ty.lanes().is_some_and(|lanes| lanes.min != 128) {
            return Err("llc returns a short mask as a predicate's byte, and crashes on a long one");
        }
        let passing = Hexagon::new(self.abi).argument(result, true)?;
        let is_returned = |piece: &Piece| matches!(&piece.place, Place::Register(name) if ["r0", "r1", "v0"].contains(&name.as_str()));
        let fits = match &passing.location {
            Location::Pieces(pieces) => {
                pieces.iter().all(is_returned)
                    && (is_llc || ty.alloc_size() <= 8 || matches!(ty.alloc_size(), 128 | 256) || is_mask(ty))
            }
            _ => true,
        };
        if fits {
            return Ok(passing.documented_if(!is_mask(ty)));
        }
        (self.next_scalar, self.reckoned) = (1, 1);
        let clause = documented("Return values: the caller provides memory for what has over 64 bits");
        Ok(Location::Indirect(Place::register("r0")).by(clause).documented_if(is_defined(ty) && !is_llc))
    }

    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed {
        let (ty, bytes) = (&parameter.ty, parameter.ty.alloc_size());
        let in_registers = named || self.abi.features.is_musl && !self.abi.authority.is_document();
        let first = self.reckoned.next_multiple_of(bytes.div_ceil(4).clamp(1, 2));
        let has_room = first < SCALAR_REGISTERS;
        if (1..=8).contains(&bytes) {
            self.reckoned = first + bytes.div_ceil(4);
        }
        let is_no_short_mask = |leaf: &Type| !matches!(leaf, Type::Vector(Count { min: ..=8, .. }, Element::BOOL));
        let passing = match &parameter.byval {
            Some(ty) => return Ok(self.in_memory(ty, parameter.align.unwrap_or(ty.alignment()))),
            None if self.abi.authority == Authority::Clang && !all_leaves(ty, is_in_clang) => {
                return Err("on v66, clang has neither short floats nor `i128`");
            }
            None if self.abi.authority == Authority::Llvm && !in_registers && !all_leaves(ty, is_no_short_mask) => {
                return Err("llc passes a short mask in registers even if it is unnamed");
            }
            None if self.is_raw(ty) => {
                let mut passing = self.raw(ty, in_registers)?;
                if is_mask(ty) && is_defined(ty) {
                    passing.clause = documented("HVX: a mask is a vector of whole lanes");
                }
                passing
            }
            None if bytes == 0 => Location::Nowhere.by(custom("clang: an empty struct takes no place")),
            None if is_hvx(ty) => Location::of(vec![self.vector(0, bytes)])
                .by(documented("HVX: a vector takes one of v0 to v15, and a pair an even one and the next")),
            // With no register left, a struct is still moved as an integer if it is aligned like one.
            None if bytes > 8 || ty.is_aggregate() && !has_room && bytes > ty.alignment() => {
                self.in_memory(ty, ty.alignment())
            }
            None => {
                let clause = documented(
                    "Parameter passing: up to 32 bits take one of r0 to r5, up to 64 an even pair, and then the stack",
                );
                Location::of(vec![self.scalar(0, ty.store_size(), in_registers)]).by(clause)
            }
        };
        Ok(passing.documented_if(is_defined(ty)).extended(extension(parameter, &[32, 64])))
    }

    fn finish(self, _: &Signature, result: Passing, arguments: Vec<Passing>) -> Plan {
        self.stack.plan(result, arguments, PRESERVED)
    }
}
