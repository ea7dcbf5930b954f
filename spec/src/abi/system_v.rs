//! x86-64 System V. The clauses are those of the psABI's section 3.2.3, "Parameter Passing".

use super::{Abi, Authority, Location, Passing, Piece, Place, Placed, Plan, Rules, Stack};
use super::{all_leaves, custom, documented, extension, is_c_type, is_mask, x86_llvm};
use crate::ir::{Parameter, Signature};
use crate::types::{Count, Element, Format, Type};

const INTEGER_ARGUMENTS: &[&str] = &["rdi", "rsi", "rdx", "rcx", "r8", "r9"];
const PRESERVED: &[&str] = &["rbx", "rbp", "r12", "r13", "r14", "r15"];

/// Section 3.2.2.
const RED_ZONE: u64 = 128;

const ONE_DOUBLE: Type = Type::Vector(Count::ONE, Element::Float(Format::Double));

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Sse,
    /// It wins where both meet in one eightbyte.
    Integer,
}

/// The bytes of a value that one register would hold.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub class: Class,
    pub offset: u64,
    pub bytes: u64,
}

/// The registers that are still free.
#[derive(Clone)]
pub(super) struct Registers {
    pub integers: &'static [&'static str],
    pub vectors: std::ops::Range<u64>,
}

impl Registers {
    /// A register for every part, or for none.
    pub fn take(&mut self, parts: &[Part]) -> Option<Vec<Piece>> {
        let mut left = self.clone();
        let mut pieces = Vec::with_capacity(parts.len());
        for part in parts {
            let place = match part.class {
                Class::Integer => Place::register(*left.integers.split_off_first()?),
                Class::Sse => vector_register(left.vectors.next()?, part.bytes),
            };
            pieces.push(place.holding(part.offset, part.bytes));
        }
        *self = left;
        Some(pieces)
    }
}

/// The narrowest name of a vector register that holds so many bytes.
pub(super) fn vector_register(number: u64, bytes: u64) -> Place {
    let letter = match bytes {
        ..=16 => 'x',
        17..=32 => 'y',
        _ => 'z',
    };
    Place::register(format!("{letter}mm{number}"))
}

pub(super) struct SystemV {
    abi: Abi,
    variadic: bool,
    free: Registers,
    stack: Stack,
}

/// The document has C's scalars, `_BitInt`, and vectors of 8, 16, 32 and 64 bytes.
fn is_defined(ty: &Type) -> bool {
    all_leaves(ty, |leaf| match *leaf {
        Type::Vector(lanes, element) => {
            is_c_type(leaf)
                && (8..=64).contains(&leaf.alloc_size())
                && *leaf != ONE_DOUBLE
                && (element.bits() < 128 || lanes.min == 1)
        }
        _ => true,
    })
}

impl SystemV {
    pub fn new(abi: Abi, signature: &Signature) -> SystemV {
        let free = Registers { integers: INTEGER_ARGUMENTS, vectors: 0..8 };
        SystemV { abi, variadic: signature.named.is_some(), free, stack: Stack::of_words(8) }
    }

    /// An argument goes wholly in registers or wholly on the stack, and later ones may take what it leaves.
    fn classified_argument(&mut self, ty: &Type, named: bool) -> Passing {
        let own = u64::from(self.abi.features.vector_bytes);
        let is_cut_off = !named || self.variadic && self.abi.authority == Authority::Clang;
        let clause = match self.classify(ty, if is_cut_off { 16 } else { own }) {
            Some(parts) => match self.free.take(&parts) {
                Some(pieces) => return Location::of(pieces).by(documented(in_registers(&parts))),
                None => documented("3.2.3: what the registers cannot hold whole goes on the stack"),
            },
            None if self.classify(ty, own).is_none() => documented("3.2.3: the class MEMORY goes on the stack"),
            None if named => {
                custom("clang: a wide vector of a variadic function goes on the stack, even if it is named")
            }
            None => documented("3.5.7: an unnamed vector of 32 or 64 bytes goes on the stack"),
        };
        // A `_BitInt` is a struct of eightbytes; only `__int128` is aligned further.
        let alignment = if matches!(ty, Type::Scalar(Element::Int(..128))) { 8 } else { ty.alignment() };
        self.stack.slot(ty.alloc_size(), alignment).with_all_of(ty).by(clause)
    }

    fn classified_result(&self, ty: &Type) -> Passing {
        let is_double = *ty == ONE_DOUBLE && self.abi.authority != Authority::Gcc;
        let parts = self.classify(
            if is_double { &Type::Scalar(Element::Float(Format::Double)) } else { ty },
            self.abi.features.vector_bytes.into(),
        );
        match parts
            .and_then(|parts| Some((Registers { integers: &["rax", "rdx"], vectors: 0..2 }.take(&parts)?, parts)))
        {
            Some((pieces, parts)) => Location::of(pieces).by(documented(in_registers(&parts))),
            None => Location::Indirect(Place::register("rdi"))
                .by(documented("3.2.3: the caller provides memory for the class MEMORY")),
        }
    }

    /// llc places each part alone, but keeps the halves of an `i128` together.
    fn raw_argument(&mut self, ty: &Type) -> Placed {
        let (legal, mut pieces) = (x86_llvm::legalize(ty, self.abi.features)?, Vec::new());
        let is_wide = |leaf: &Type| leaf.element() == Some(Element::Int(128));
        if !all_leaves(ty, |leaf| !is_wide(leaf)) {
            if self.variadic && legal.parts.iter().any(|part| part.1 > 16) {
                return Err("an `i128` beside a wide vector is not modelled in a variadic signature");
            }
            let taken = self.free.take(&Vec::from_iter(legal.parts.iter().map(|part| part.0)));
            let whole = matches!(ty, Type::Scalar(_))
                .then(|| taken.clone().unwrap_or_else(|| vec![self.stack.slot(16, 16).holding(0, 16)]));
            let pieces = whole.or(taken).ok_or("llc may split an `i128` in it between a register and the stack")?;
            return Ok(Location::of(pieces).by(custom("llc: an `i128` takes two registers, or 16 aligned bytes")));
        }
        for (part, register) in legal.parts {
            // In a variadic signature even the named vectors of 32 and 64 bytes go on the stack.
            let registers = if self.variadic && register > 16 { None } else { self.free.take(&[part]) };
            pieces.extend(
                registers.unwrap_or_else(|| vec![self.stack.slot(register, register).holding(part.offset, part.bytes)]),
            );
        }
        Ok(Location::of(pieces)
            .by(custom("llc: each legal part takes a register or a slot"))
            .in_lanes_of(legal.lane_bits))
    }

    /// The class of a scalar or a vector; `None` is the document's MEMORY.
    ///
    /// A vector that the document lacks is rounded up to a power of two, one of up to 4 bytes is an integer, and a mask is
    /// its packed bits.
    fn leaf_class(&self, ty: &Type, vector_bytes: u64) -> Option<Class> {
        match *ty {
            Type::Scalar(Element::Float(_)) => Some(Class::Sse),
            Type::Scalar(_) => Some(Class::Integer),
            // gcc and clang agree on these two.
            _ if *ty == ONE_DOUBLE => None,
            Type::Vector(lanes, Element::Int(128)) if lanes.min > 1 => None,
            Type::Vector(lanes, Element::Float(_)) if self.abi.authority == Authority::Gcc && ty.alloc_size() <= 4 => {
                (lanes.min > 1).then_some(Class::Sse)
            }
            _ if ty.alloc_size() <= 4 => Some(Class::Integer),
            _ => (ty.alloc_size() <= vector_bytes).then_some(Class::Sse),
        }
    }

    /// The parts of a value, or `None` if it goes in memory.
    fn classify(&self, ty: &Type, vector_bytes: u64) -> Option<Vec<Part>> {
        if ty.alloc_size() > 64 {
            return None;
        }
        if let (Type::Scalar(_), bytes @ ..=8) = (ty, ty.store_size()) {
            return Some(vec![Part { class: self.leaf_class(ty, vector_bytes)?, offset: 0, bytes }]);
        }
        let leaves = ty.leaves();
        let aligned = |&(offset, leaf): &(u64, &Type)| {
            self.leaf_class(leaf, vector_bytes).filter(|_| offset % leaf.alignment() == 0)
        };
        let classes: Vec<Class> = leaves.iter().map(aligned).collect::<Option<_>>()?;
        // Past two eightbytes, only a lone vector stays in a register.
        if let ([(0, vector)], [Class::Sse]) = (&leaves[..], &classes[..])
            && vector.alloc_size() == ty.alloc_size()
        {
            return Some(vec![Part { class: Class::Sse, offset: 0, bytes: vector.store_size() }]);
        }
        if ty.alloc_size() > 16 {
            return None;
        }
        let eightbyte = |offset: u64| {
            let overlaps = |(start, leaf): (u64, &Type)| start < offset + 8 && offset < start + leaf.store_size();
            let class =
                leaves.iter().zip(&classes).filter(|(leaf, _)| overlaps(**leaf)).map(|(_, class)| *class).max()?;
            Some(Part { class, offset, bytes: (ty.store_size() - offset).min(8) })
        };
        Some([0, 8].into_iter().filter_map(eightbyte).collect())
    }

    /// clang leaves to llc a mask of over 64 lanes that fits a register.
    fn is_raw(&self, ty: &Type) -> bool {
        let is_long_mask = is_mask(ty) && (9..=self.abi.features.vector_bytes.into()).contains(&ty.alloc_size());
        self.abi.authority == Authority::Llvm || is_long_mask
    }
}

fn in_registers(parts: &[Part]) -> &'static str {
    match (parts.iter().map(|part| part.class).min(), parts.iter().map(|part| part.class).max()) {
        (Some(Class::Integer), _) => "3.2.3: each eightbyte of the class INTEGER takes the next general register",
        (_, Some(Class::Sse)) => "3.2.3: the class SSE, with any SSEUP after it, takes the next vector register",
        (Some(_), _) => "3.2.3: each eightbyte takes the next register of its own class",
        (None, _) => "3.2.3: what has no class takes no register",
    }
}

impl Rules for SystemV {
    fn result(&mut self, result: &Parameter) -> Placed {
        let (ty, classified) = (&result.ty, self.classified_result(&result.ty));
        // clang leaves to llc a vector that it cannot classify, against the document where that has the type.
        let follows_clang =
            self.abi.authority == Authority::Clang || self.abi.authority == Authority::Platform && !is_c_type(ty);
        let is_left = follows_clang && matches!((ty, &classified.location), (Type::Vector(..), Location::Indirect(_)));
        let passing = match self.is_raw(ty) || is_left {
            true => x86_llvm::result(ty, self.abi.features, "rdi", 2)?,
            false => classified.documented_if(is_defined(ty) || is_c_type(ty) && ty.alloc_size() > 64),
        };
        if let Location::Indirect(_) = passing.location {
            self.free.integers = &INTEGER_ARGUMENTS[1..];
        }
        // Bits 1 to 7 of a bool are zero. It is the caller that extends a `char` or a `short`.
        let is_narrow = matches!(ty, Type::Scalar(Element::Int(1 | 8 | 16)));
        Ok(passing.extended(extension(result, if is_narrow { &[8] } else { &[32, 64] })))
    }

    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed {
        let ty = &parameter.ty;
        let passing = match &parameter.byval {
            Some(ty) => {
                let place = self.stack.slot(ty.alloc_size(), parameter.align.unwrap_or(ty.alignment()));
                let pieces = Vec::from_iter((ty.alloc_size() > 0).then(|| place.holding(0, ty.alloc_size())));
                Location::of(pieces).by(documented("3.2.3: `byval` says that it has the class MEMORY"))
            }
            None if self.is_raw(ty) => self.raw_argument(ty)?,
            None => self
                .classified_argument(ty, named)
                .documented_if(is_defined(ty) || is_c_type(ty) && ty.alloc_size() > 64),
        };
        // The document does not ask callers to extend to 32 bits, but gcc's and clang's do, and clang's callees rely on it.
        Ok(passing.extended(extension(parameter, &[32, 64])))
    }

    fn finish(self, signature: &Signature, result: Passing, arguments: Vec<Passing>) -> Plan {
        Plan {
            returned_address: returned_address(signature, &result),
            variadic_count: self.variadic.then(|| (Place::register("rax"), self.free.vectors.start)),
            red_zone: RED_ZONE,
            ..self.stack.plan(result, arguments, PRESERVED)
        }
    }
}

/// Every convention of x86-64 gives back the address of a result in memory.
pub(super) fn returned_address(signature: &Signature, result: &Passing) -> Option<Place> {
    let is_marked = signature.parameters.iter().any(|parameter| parameter.sret.is_some());
    (is_marked || matches!(result.location, Location::Indirect(_))).then(|| Place::register("rax"))
}
