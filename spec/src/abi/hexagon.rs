//! Hexagon with 128-byte HVX, for scalars and for vectors that fill an HVX register or a pair.

use super::{Authority, Location, Place, Placed, Plan, Rules, Stack, extension};
use crate::ir::{Parameter, Signature};
use crate::types::{Element, Type};

const PRESERVED: &[&str] = &["r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27"];
const VECTOR_BYTES: u64 = 128;

pub(super) struct Hexagon {
    authority: Authority,
    /// The first of r0 to r5 that is neither taken nor skipped.
    next_scalar: u64,
    vector_taken: [bool; 16],
    stack: Stack,
}

impl Hexagon {
    pub fn new(authority: Authority) -> Hexagon {
        Hexagon { authority, next_scalar: 0, vector_taken: [false; 16], stack: Stack::of_words(4) }
    }

    /// A pair starts at an even register, and a register that it skips is never used.
    fn scalar(&mut self, words: u64) -> Place {
        let first = self.next_scalar.next_multiple_of(words);
        self.next_scalar = first + words;
        if first < 6 {
            Place::register(format!("r{first}"))
        } else {
            Place::Stack(self.stack.slot(4 * words, 4 * words))
        }
    }

    /// A pair starts at an even register, and a later vector takes a register that it skips.
    fn vector(&mut self, count: usize) -> Place {
        match self.vector_taken.chunks_mut(count).enumerate().find(|(_, taken)| !taken.contains(&true)) {
            Some((index, taken)) => {
                taken.fill(true);
                Place::register(format!("v{}", index * count))
            }
            None => Place::Stack(self.stack.slot(count as u64 * VECTOR_BYTES, VECTOR_BYTES)),
        }
    }
}

impl Rules for Hexagon {
    fn result(&mut self, result: &Parameter) -> Placed {
        Hexagon::new(self.authority).argument(result, true)
    }

    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed {
        let ty = &parameter.ty;
        let place = match *ty {
            _ if !named || parameter.byval.is_some() => {
                return Err("on Hexagon, it may be neither unnamed nor `byval`");
            }
            Type::Scalar(element) if element.bits() <= 64 => self.scalar(element.bits().div_ceil(32).into()),
            Type::Vector(_, Element::Float(_)) if self.authority == Authority::Llvm => {
                return Err("llc takes its lanes apart");
            }
            Type::Vector(lanes, element)
                if !lanes.scalable && matches!((element.bits(), ty.store_size()), (8 | 16 | 32, 128 | 256)) =>
            {
                self.vector((ty.store_size() / VECTOR_BYTES) as usize)
            }
            _ => return Err("on Hexagon, only scalars of up to 64 bits and whole HVX vectors and pairs are"),
        };
        Ok(place.with_all_of(ty, extension(parameter, &[32, 64])))
    }

    fn finish(self, _: &Signature, result: Location, arguments: Vec<Location>) -> Plan {
        self.stack.plan(result, arguments, PRESERVED)
    }
}
