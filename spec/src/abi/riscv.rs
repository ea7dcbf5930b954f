//! RISC-V LP64D. Clauses are named for the sections of the psABI's calling convention.

use super::riscv_vector::Vectors;
use super::{Abi, Authority, Convention, Location, Passing, Piece, Place, Placed, Plan, Rules, Stack};
use super::{all_leaves, custom, documented, extension, is_c_type, is_float};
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
    abi: Abi,
    integers: std::ops::Range<u32>,
    floats: std::ops::Range<u32>,
    vectors: Vectors,
    /// Whether the result is in a vector register.
    returns_vector: bool,
    /// How many general registers clang counts as taken by bare vectors that are in vector registers.
    miscounted: usize,
    stack: Stack,
}

impl RiscV {
    pub fn new(abi: Abi) -> RiscV {
        RiscV {
            abi,
            integers: 0..8,
            floats: 0..8,
            vectors: Vectors::default(),
            returns_vector: false,
            miscounted: 0,
            stack: Stack::of_words(8),
        }
    }

    fn integer(&mut self) -> Place {
        let register = self.integers.next().map(|number| Place::register(format!("a{number}")));
        register.unwrap_or_else(|| self.stack.slot(8, 8))
    }

    /// The document aligns a vector like its element, and clang to its size.
    fn alignment(&self, ty: &Type) -> u64 {
        let of_element = |(_, leaf): (u64, &Type)| leaf.element().map(|element| Type::Scalar(element).alignment());
        let own = ty.leaves().into_iter().filter_map(of_element).max().filter(|_| self.abi.authority.is_document());
        own.unwrap_or(16).min(ty.alignment())
    }

    /// An unnamed value of two words that is aligned to them starts at an even register.
    fn align_unnamed(&mut self, ty: &Type, named: bool) {
        if !named && (ty.alloc_size(), self.alignment(ty)) == (16, 16) && !ty.is_scalable() {
            self.integers.start = self.integers.start.next_multiple_of(2);
        }
    }

    /// One word, two words, or an address.
    fn in_words(&mut self, ty: &Type, named: bool) -> Passing {
        let (bytes, alignment) = (ty.store_size(), self.alignment(ty));
        match ty.alloc_size() {
            0 => Location::Nowhere.by(documented("Integer: an empty struct is ignored")),
            1..=8 => {
                self.integer().with_all_of(ty).by(documented("Integer: up to 8 bytes take one of a0 to a7, or a slot"))
            }
            9..=16 => {
                self.align_unnamed(ty, named);
                let clause =
                    documented("Integer: up to 16 bytes take two registers, the last one and a slot, or the stack");
                if self.integers.is_empty() {
                    return self.stack.slot(16, alignment.max(8)).with_all_of(ty).by(clause);
                }
                let low = self.integer().holding(0, bytes.min(8));
                let high = self.integer().holding(8, bytes.saturating_sub(8));
                Location::of([low, high].into_iter().filter(|piece| piece.bytes > 0).collect()).by(clause)
            }
            _ => Location::Indirect(self.integer()).by(documented("Integer: over 16 bytes go by reference")),
        }
    }

    /// A float, two floats, or a float and an integer, if each can have a register of its kind.
    fn in_floats(&mut self, ty: &Type) -> Option<Passing> {
        let leaves = (ty.alloc_size() <= 16).then(|| ty.leaves())?;
        let count = |test: fn(&Type) -> bool| leaves.iter().filter(|(_, leaf)| test(leaf)).count();
        let (floats, integers) = (count(is_float), count(|leaf| matches!(leaf, Type::Scalar(Element::Int(..=64)))));
        let qualifies = floats > 0 && leaves.len() <= 2 && floats + integers == leaves.len();
        if !qualifies || floats > self.floats.len() || integers > self.integers.len().saturating_sub(self.miscounted) {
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
        let clause = documented("Hardware floating-point: each float takes one of fa0 to fa7, with ones above it");
        leaves.iter().map(piece).collect::<Option<_>>().map(|pieces| Location::Pieces(pieces).by(clause))
    }

    fn standard(&mut self, ty: &Type, named: bool) -> Passing {
        named.then(|| self.in_floats(ty)).flatten().unwrap_or_else(|| self.in_words(ty, named))
    }

    /// llc places each member of an aggregate alone, and a fixed vector as the scalable one that is sure to hold it.
    fn raw(&mut self, ty: &Type, named: bool) -> Placed {
        let (features, mut pieces) = (self.abi.features, Vec::new());
        let lacks = |format| format == Format::BFloat || format == Format::Half && !features.has_half_vectors;
        let is_taken_apart = |leaf: &Type| matches!(*leaf, Type::Vector(lanes, Element::Float(format)) if !lanes.scalable && lacks(format));
        if is_taken_apart(ty)
            && ty.element() == Some(Element::Float(Format::Half))
            && is_c_type(ty)
            && ty.alloc_size() > 4
        {
            let clause = custom("llc: over two halves that no vector register takes go by reference, in a word each");
            return Ok(Location::Indirect(self.integer()).by(clause).in_lanes_of(Some(64)));
        }
        for (offset, leaf) in ty.leaves() {
            // llc skips the odd register even for a vector that then takes none.
            self.align_unnamed(leaf, named);
            let location = match leaf {
                _ if is_taken_apart(leaf) => return Err("llc takes its lanes apart"),
                Type::Scalar(_) => self.standard(leaf, named).location,
                _ => match self.vectors.raw(leaf, features.vector_bytes.into())? {
                    Some(pieces) => Location::Pieces(pieces),
                    None if leaf == ty && ty.is_scalable() => return Ok(self.without_room()),
                    None if leaf == ty && is_c_type(ty) && Vectors::fits_a_group(ty, features.vector_bytes.into()) => {
                        let clause =
                            custom("llc: with no group left, a vector goes by reference, or else on the stack");
                        let lane = ty.element().map_or(1, |element| element.bits() / 8);
                        return Ok(match self.integers.is_empty() {
                            true => self.stack.unpadded(ty.store_size(), lane.into()).with_all_of(ty).by(clause),
                            false => Location::Indirect(self.integer()).by(clause),
                        });
                    }
                    None => return Err("llc has too few vector registers left for it"),
                },
            };
            let Location::Pieces(own) = location else { unreachable!("a scalar fits two words") };
            pieces.extend(own.into_iter().map(|piece| Piece { offset: offset + piece.offset, ..piece }));
        }
        Ok(Location::of(pieces).by(custom("llc: each member is placed alone, and every vector is in vector registers")))
    }

    fn without_room(&mut self) -> Passing {
        Location::Indirect(self.integer())
            .by(documented("Vector variant: what the vector registers do not take goes by reference"))
    }
}

impl Rules for RiscV {
    fn result(&mut self, result: &Parameter) -> Placed {
        let mut alone = RiscV { integers: 0..2, floats: 0..2, ..RiscV::new(self.abi) };
        let passing = alone.argument(result, true)?;
        // llc returns a scalar in a register only as one of the first two parts.
        let is_scalar = |piece: &Piece| !matches!(&piece.place, Place::Register(name) if name.starts_with('v'));
        let is_late = matches!(&passing.location, Location::Pieces(pieces) if pieces.iter().skip(2).any(is_scalar));
        if alone.stack.bytes == 0 && !is_late && !matches!(passing.location, Location::Indirect(_)) {
            self.returns_vector = alone.vectors.is_used();
            return Ok(passing);
        }
        let clause =
            documented("Integer: the caller provides memory for what would go by reference, as a first argument");
        Ok(Location::Indirect(self.integer()).by(clause).documented_if(passing.clause.is_documented))
    }

    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed {
        let (ty, authority) = (&parameter.ty, self.abi.authority);
        // The document sign-extends 32 bits whatever their sign.
        let is_word = *ty == Type::Scalar(Element::Int(32)) && authority != Authority::Llvm;
        let extension = if is_word { Some((Extension::Sign, 64)) } else { extension(parameter, &[64]) };
        let fixed = match self.abi.convention {
            Convention::RiscVVls(vlen) if !ty.is_scalable() && authority != Authority::Llvm => {
                Vectors::fixed(ty, vlen, authority)
            }
            _ => None,
        };
        let fixed = fixed.filter(|_| named || authority == Authority::Clang);
        let passing = match (fixed, ty) {
            _ if parameter.byval.is_some() => {
                return Ok(Location::Indirect(self.integer())
                    .by(documented("Integer: `byval` says that it goes by reference")));
            }
            (_, Type::Scalar(_)) => self.standard(ty, named),
            _ if ty.is_scalable() && !named && authority.is_document() => self.without_room(),
            _ if authority == Authority::Llvm && !matches!(ty, Type::Tuple(..)) => self.raw(ty, named)?,
            (Some(each), _) => self.vectors.take(ty, each).unwrap_or_else(|| self.without_room()),
            _ if ty.is_scalable() && ty.alloc_size() > 0 => {
                self.vectors.take(ty, Vectors::scalable(ty)?).unwrap_or_else(|| self.without_room())
            }
            _ => self.standard(ty, named),
        };
        let is_in_vectors = matches!(passing.location, Location::Pieces(_)) && (fixed.is_some() || ty.is_scalable());
        if authority == Authority::Clang && is_in_vectors && matches!(ty, Type::Vector(..) | Type::Tuple(..)) {
            self.miscounted += 1 + usize::from(!ty.is_scalable() && ty.alloc_size() == 16);
        }
        let is_defined = |leaf: &Type| match *leaf {
            Type::Vector(lanes, _) if lanes.scalable => {
                lanes.min.is_power_of_two() && leaf.store_size() <= 64 && !matches!(ty, Type::Struct { .. })
            }
            Type::Vector(..) => is_c_type(leaf),
            _ => true,
        };
        Ok(passing.documented_if(all_leaves(ty, is_defined)).extended(extension))
    }

    fn finish(self, _: &Signature, result: Passing, arguments: Vec<Passing>) -> Plan {
        // The document applies the variant wherever a vector is in a register. Compilers wait for `riscv_vector_cc`.
        let is_implied = self.vectors.is_used() || self.returns_vector || self.abi.convention != Convention::Lp64d;
        let is_variant =
            self.abi.convention == Convention::RiscVVector || is_implied && self.abi.authority.is_document();
        self.stack.plan(result, arguments, if is_variant { PRESERVED } else { &PRESERVED[..PRESERVED_SCALARS] })
    }
}
