//! RISC-V LP64D and its vector variant, for scalars and for scalable vectors of data.

use super::{Authority, Location, Place, Placed, Plan, Rules, Stack, extension};
use crate::ir::{Extension, Parameter, Signature};
use crate::types::{Element, Format, Type};

/// What the standard convention preserves, and then what its vector variant adds.
const PRESERVED: &[&str] = &[
    "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "fs0", "fs1", "fs2", "fs3", "fs4", "fs5",
    "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v24", "v25", "v26", "v27",
    "v28", "v29", "v30", "v31",
];
const PRESERVED_SCALARS: usize = 24;

pub(super) struct RiscV {
    authority: Authority,
    integers: std::ops::Range<u32>,
    floats: std::ops::Range<u32>,
    /// v8 to v23.
    vector_taken: [bool; 16],
    stack: Stack,
}

impl RiscV {
    pub fn new(authority: Authority) -> RiscV {
        RiscV { authority, integers: 0..8, floats: 0..8, vector_taken: [false; 16], stack: Stack::of_words(8) }
    }

    fn integer(&mut self) -> Place {
        let register = self.integers.next().map(|number| Place::register(format!("a{number}")));
        register.unwrap_or_else(|| Place::Stack(self.stack.slot(8, 8)))
    }

    /// Once the float registers run out, a float goes where an integer would.
    fn float(&mut self) -> Place {
        let register = self.floats.next().map(|number| Place::register(format!("fa{number}")));
        register.unwrap_or_else(|| self.integer())
    }

    /// The lowest free group that starts at a multiple of its size.
    fn group(&mut self, size: usize) -> Option<Place> {
        let (index, taken) =
            self.vector_taken.chunks_mut(size).enumerate().find(|(_, taken)| !taken.contains(&true))?;
        taken.fill(true);
        Some(Place::register(format!("v{}", 8 + index * size)))
    }
}

impl Rules for RiscV {
    fn result(&mut self, result: &Parameter) -> Placed {
        RiscV::new(self.authority).argument(result, true)
    }

    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed {
        let (ty, extended) = (&parameter.ty, extension(parameter, &[64]));
        Ok(match *ty {
            _ if !named || parameter.byval.is_some() => return Err("on RISC-V, it may be neither unnamed nor `byval`"),
            // The document sign-extends 32 bits whatever their sign.
            Type::Scalar(Element::Int(32)) if self.authority == Authority::Platform => {
                self.integer().with_all_of(ty, extended.or(Some((Extension::Sign, 64))))
            }
            Type::Scalar(Element::Int(..=64) | Element::Pointer(_)) => self.integer().with_all_of(ty, extended),
            Type::Scalar(Element::Float(Format::Float | Format::Double)) => self.float().with_all_of(ty, None),
            Type::Vector(lanes, element)
                if lanes.scalable
                    && lanes.min.is_power_of_two()
                    && matches!((element.bits(), ty.store_size()), (8 | 16 | 32 | 64, ..=64)) =>
            {
                match self.group(ty.store_size().div_ceil(8) as usize) {
                    Some(first) => first.with_all_of(ty, None),
                    None => Location::Indirect(self.integer()),
                }
            }
            _ => {
                return Err("on RISC-V, only integers of up to 64 bits, pointers, `float`, `double` and scalable \
                    vectors of data that fit a register group are");
            }
        })
    }

    fn finish(self, signature: &Signature, result: Location, arguments: Vec<Location>) -> Plan {
        // The document applies the variant wherever a vector is in a register. llc waits for `riscv_vector_cc`.
        let has_vectors = self.vector_taken.contains(&true) || signature.result.ty.is_scalable();
        let is_variant = has_vectors && self.authority == Authority::Platform;
        self.stack.plan(result, arguments, if is_variant { PRESERVED } else { &PRESERVED[..PRESERVED_SCALARS] })
    }
}
