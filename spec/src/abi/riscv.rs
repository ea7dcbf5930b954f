//! RISC-V LP64D and its vector variant. A fixed vector is an aggregate of its size, as in the standard convention.

use super::{Authority, Location, Piece, Place, Placed, Plan, Rules, Stack, extension};
use crate::ir::{Extension, Parameter, Signature};
use crate::types::{Element, Type};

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
    /// v0.
    mask_taken: bool,
    stack: Stack,
}

impl RiscV {
    pub fn new(authority: Authority) -> RiscV {
        RiscV {
            authority,
            integers: 0..8,
            floats: 0..8,
            vector_taken: [false; 16],
            mask_taken: false,
            stack: Stack::of_words(8),
        }
    }

    fn integer(&mut self) -> Place {
        let register = self.integers.next().map(|number| Place::register(format!("a{number}")));
        register.unwrap_or_else(|| Place::Stack(self.stack.slot(8, 8)))
    }

    /// The integer convention: one word, two words, or an address.
    fn in_words(&mut self, ty: &Type, named: bool) -> Location {
        let bytes = ty.store_size();
        match ty.alloc_size() {
            0 => Location::Nowhere,
            1..=8 => self.integer().with_all_of(ty, None),
            9..=16 => {
                // An unnamed value that is aligned to two words starts at an even register.
                if !named && ty.alignment() == 16 {
                    self.integers.start = self.integers.start.next_multiple_of(2);
                }
                if self.integers.is_empty() {
                    return Place::Stack(self.stack.slot(16, ty.alignment().max(8))).with_all_of(ty, None);
                }
                let low = self.integer().holding(0, bytes.min(8));
                let high = self.integer().holding(8, bytes.saturating_sub(8));
                Location::Pieces([low, high].into_iter().filter(|piece| piece.bytes > 0).collect())
            }
            _ => Location::Indirect(self.integer()),
        }
    }

    /// The float convention: a float, two floats, or a float and an integer, if each can have a register of its kind.
    fn in_floats(&mut self, ty: &Type) -> Option<Location> {
        let leaves = (ty.alloc_size() <= 16).then(|| ty.leaves())?;
        let count = |test: fn(&Type) -> bool| leaves.iter().filter(|(_, leaf)| test(leaf)).count();
        let (floats, integers) = (count(is_float), count(|leaf| matches!(leaf, Type::Scalar(Element::Int(..=64)))));
        let qualifies = floats > 0 && leaves.len() <= 2 && floats + integers == leaves.len();
        if !qualifies || floats > self.floats.len() || integers > self.integers.len() {
            return None;
        }
        let piece = |&(offset, leaf): &(u64, &Type)| {
            let bytes = leaf.store_size();
            if !is_float(leaf) {
                return Some(self.integer().holding(offset, bytes));
            }
            // A `float` has ones above it as any instruction leaves it, and so does what is widened to its size.
            let extension = (bytes < 4).then_some((Extension::Ones, 32));
            Some(Piece { extension, ..Place::register(format!("fa{}", self.floats.next()?)).holding(offset, bytes) })
        };
        leaves.iter().map(piece).collect::<Option<_>>().map(Location::Pieces)
    }

    /// The lowest `count` free groups in a row that start at a multiple of their size, by the first one's number.
    fn groups(&mut self, count: usize, size: usize) -> Option<usize> {
        let is_free =
            |&first: &usize| self.vector_taken.get(first..first + count * size).is_some_and(|run| !run.contains(&true));
        let first = (0..self.vector_taken.len()).step_by(size).find(is_free)?;
        self.vector_taken[first..first + count * size].fill(true);
        Some(8 + first)
    }

    /// The vector convention: the first mask in v0, and all else from v8 on. A struct of like vectors is a tuple,
    /// though llc places its fields one by one.
    fn in_vectors(&mut self, ty: &Type) -> Placed {
        let (leaves, is_llc) = (ty.leaves(), self.authority == Authority::Llvm);
        let sizes = leaves.iter().map(|(_, leaf)| registers(leaf)).collect::<Option<Vec<usize>>>();
        let sizes = sizes.ok_or("on RISC-V, a scalable vector must be a mask or have lanes of 8, 16, 32 or 64 bits")?;
        let piece = |first: usize, &(offset, leaf): &(u64, &Type)| {
            Place::register(format!("v{first}")).holding(offset, leaf.store_size())
        };
        let is_mask = |leaf: &Type| leaf.element() == Some(Element::BOOL);
        let pieces = if matches!(ty, Type::Vector(..)) || is_llc && !matches!(ty, Type::Tuple(..)) {
            if is_llc && sizes.iter().any(|&size| size > 8)
                || leaves.iter().zip(&sizes).any(|(leaf, &size)| is_mask(leaf.1) && size > 1)
            {
                return Err("on RISC-V, llc splits a scalable vector that no register group holds");
            }
            let place = |(leaf, &size): (&(u64, &Type), &usize)| match is_mask(leaf.1)
                && !std::mem::replace(&mut self.mask_taken, true)
            {
                true => Some(piece(0, leaf)),
                false => Some(piece(self.groups(1, size)?, leaf)),
            };
            let pieces =
                leaves.iter().zip(&sizes).filter(|(_, size)| **size <= 8).map(place).collect::<Option<Vec<_>>>();
            if pieces.is_none() && leaves.len() > 1 {
                return Err("on RISC-V, llc passes only some fields of this struct in registers");
            }
            pieces.filter(|pieces| !pieces.is_empty())
        } else if leaves.iter().all(|leaf| leaf.1 == leaves[0].1 && !is_mask(leaf.1)) {
            let first = (leaves.len() * sizes[0] <= 8).then(|| self.groups(leaves.len(), sizes[0])).flatten();
            first
                .map(|first| (first..).step_by(sizes[0]).zip(&leaves).map(|(first, leaf)| piece(first, leaf)).collect())
        } else {
            return Err("on RISC-V, the scalable fields of a struct must be data vectors of one type");
        };
        Ok(pieces.map_or_else(|| Location::Indirect(self.integer()), Location::Pieces))
    }
}

/// How many registers a scalable vector takes, with its lane count rounded up to a power of two.
fn registers(ty: &Type) -> Option<usize> {
    matches!(ty.element()?.bits(), 1 | 8 | 16 | 32 | 64)
        .then(|| ty.store_size().div_ceil(8).next_power_of_two() as usize)
}

fn is_float(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(Element::Float(_)))
}

impl Rules for RiscV {
    fn result(&mut self, result: &Parameter) -> Placed {
        Ok(match RiscV::new(self.authority).argument(result, true)? {
            // The address is a first argument.
            Location::Indirect(_) => Location::Indirect(self.integer()),
            location => location,
        })
    }

    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed {
        let (ty, extended) = (&parameter.ty, extension(parameter, &[64]));
        Ok(match *ty {
            _ if parameter.byval.is_some() => return Err("on RISC-V, it may not be `byval`"),
            _ if !named && ty.is_scalable() => return Err("on RISC-V, a scalable vector must be named"),
            // The document sign-extends 32 bits whatever their sign.
            Type::Scalar(Element::Int(32)) if self.authority == Authority::Platform => {
                self.integer().with_all_of(ty, extended.or(Some((Extension::Sign, 64))))
            }
            Type::Scalar(Element::Int(..=64) | Element::Pointer(_)) => self.integer().with_all_of(ty, extended),
            Type::Scalar(Element::Int(65..128)) if parameter.extension.is_some() => {
                return Err("it is extended past 64 bits");
            }
            _ if ty.is_scalable() && ty.alloc_size() > 0 => self.in_vectors(ty)?,
            _ if self.authority == Authority::Llvm && !matches!(ty, Type::Scalar(_)) => {
                return Err("llc departs from the standard convention for a fixed vector or an aggregate");
            }
            _ => named.then(|| self.in_floats(ty)).flatten().unwrap_or_else(|| self.in_words(ty, named)),
        })
    }

    fn finish(self, signature: &Signature, result: Location, arguments: Vec<Location>) -> Plan {
        // The document applies the variant wherever a vector is in a register. llc waits for `riscv_vector_cc`.
        let has_vectors = self.vector_taken.contains(&true)
            || self.mask_taken
            || signature.result.ty.is_scalable() && matches!(result, Location::Pieces(_));
        let is_variant = has_vectors && self.authority == Authority::Platform || signature.convention.is_some();
        self.stack.plan(result, arguments, if is_variant { PRESERVED } else { &PRESERVED[..PRESERVED_SCALARS] })
    }
}
