//! x86-64 System V. The clauses are those of the psABI's section 3.2.3, "Parameter Passing".

use super::{Authority, Location, Piece, Place, Placed, Plan, Rules, Stack, extension, system_v_llvm};
use crate::ir::{Parameter, Signature};
use crate::types::{Count, Element, Format, Type};

const INTEGER_ARGUMENTS: &[&str] = &["rdi", "rsi", "rdx", "rcx", "r8", "r9"];
const PRESERVED: &[&str] = &["rbx", "rbp", "r12", "r13", "r14", "r15"];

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
        let pieces = parts.iter().map(|part| {
            let name = match (part.class, part.bytes) {
                (Class::Integer, _) => left.integers.split_off_first()?.to_string(),
                (Class::Sse, ..=16) => format!("xmm{}", left.vectors.next()?),
                (Class::Sse, ..=32) => format!("ymm{}", left.vectors.next()?),
                (Class::Sse, _) => format!("zmm{}", left.vectors.next()?),
            };
            Some(Place::Register(name).holding(part.offset, part.bytes))
        });
        let pieces = pieces.collect::<Option<_>>()?;
        *self = left;
        Some(pieces)
    }
}

pub(super) struct SystemV {
    pub vector_bytes: u64,
    pub variadic: bool,
    pub free: Registers,
    pub stack: Stack,
    authority: Authority,
}

impl SystemV {
    pub fn new(vector_bytes: u32, authority: Authority, variadic: bool) -> SystemV {
        let free = Registers { integers: INTEGER_ARGUMENTS, vectors: 0..8 };
        SystemV { vector_bytes: vector_bytes.into(), variadic, free, stack: Stack::of_words(8), authority }
    }

    /// An argument goes wholly in registers or wholly on the stack, and later ones may take what it leaves.
    fn documented_argument(&mut self, ty: &Type, named: bool) -> Vec<Piece> {
        // Section 3.5.7: an unnamed vector of 32 or 64 bytes goes on the stack.
        let parts = classify(ty, if named { self.vector_bytes } else { 16 });
        parts.and_then(|parts| self.free.take(&parts)).unwrap_or_else(|| {
            // A `_BitInt` is a struct of eightbytes; only `__int128` is aligned further.
            let alignment = if matches!(ty, Type::Scalar(Element::Int(..128))) { 8 } else { ty.alignment() };
            vec![Place::Stack(self.stack.slot(ty.alloc_size(), alignment)).holding(0, ty.store_size())]
        })
    }

    fn documented_result(&self, ty: &Type) -> Option<Vec<Piece>> {
        let ty = if *ty == ONE_DOUBLE { &Type::Scalar(Element::Float(Format::Double)) } else { ty };
        Registers { integers: &["rax", "rdx"], vectors: 0..2 }.take(&classify(ty, self.vector_bytes)?)
    }
}

/// The class of a scalar or a vector; `None` is the document's MEMORY.
///
/// The document has vectors of 8, 16, 32 and 64 bytes. As in clang, any other is rounded up to a power of two, one of
/// up to 4 bytes is an integer, and a mask is its packed bits.
fn leaf_class(ty: &Type, vector_bytes: u64) -> Option<Class> {
    match *ty {
        Type::Scalar(Element::Float(_)) => Some(Class::Sse),
        Type::Scalar(_) => Some(Class::Integer),
        // gcc and clang agree on these two.
        _ if *ty == ONE_DOUBLE => None,
        Type::Vector(lanes, Element::Int(128)) if lanes.min > 1 => None,
        _ if ty.alloc_size() <= 4 => Some(Class::Integer),
        _ => (ty.alloc_size() <= vector_bytes).then_some(Class::Sse),
    }
}

/// The parts of a value, or `None` if it goes in memory.
fn classify(ty: &Type, vector_bytes: u64) -> Option<Vec<Part>> {
    if ty.alloc_size() > 64 {
        return None;
    }
    let leaves = ty.leaves();
    let aligned =
        |&(offset, leaf): &(u64, &Type)| leaf_class(leaf, vector_bytes).filter(|_| offset % leaf.alignment() == 0);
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
        let class = leaves.iter().zip(&classes).filter(|(leaf, _)| overlaps(**leaf)).map(|(_, class)| *class).max()?;
        Some(Part { class, offset, bytes: (ty.store_size() - offset).min(8) })
    };
    Some([0, 8].into_iter().filter_map(eightbyte).collect())
}

fn check(parameter: &Parameter) -> Result<(), &'static str> {
    match parameter.ty {
        Type::Scalar(Element::Int(65..128)) if parameter.extension.is_some() => Err("it is extended past 64 bits"),
        _ if parameter.ty.is_scalable() => Err("x86 has no scalable vectors"),
        _ => Ok(()),
    }
}

fn location(mut pieces: Vec<Piece>, parameter: &Parameter, widths: &[u32]) -> Location {
    let Some(first) = pieces.first_mut() else { return Location::Nowhere };
    first.extension = extension(parameter, widths);
    Location::Pieces(pieces)
}

impl Rules for SystemV {
    fn result(&mut self, result: &Parameter) -> Placed {
        check(result)?;
        let pieces = match self.authority {
            Authority::Platform => self.documented_result(&result.ty),
            Authority::Llvm => system_v_llvm::result(&result.ty, self.vector_bytes)?,
        };
        let Some(pieces) = pieces else {
            self.free.integers = &INTEGER_ARGUMENTS[1..];
            return Ok(Location::Indirect(Place::register(INTEGER_ARGUMENTS[0])));
        };
        // Bits 1 to 7 of a bool are zero. It is the caller that extends a `char` or a `short`.
        let is_narrow = matches!(result.ty, Type::Scalar(Element::Int(1 | 8 | 16)));
        Ok(location(pieces, result, if is_narrow { &[8] } else { &[32, 64] }))
    }

    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed {
        check(parameter)?;
        let pieces = match (&parameter.byval, self.authority) {
            (Some(ty), _) if ty.is_scalable() => return Err("x86 has no scalable vectors"),
            (Some(ty), _) => {
                let offset = self.stack.slot(ty.alloc_size(), parameter.align.unwrap_or(ty.alignment()));
                Vec::from_iter((ty.alloc_size() > 0).then(|| Place::Stack(offset).holding(0, ty.alloc_size())))
            }
            (None, Authority::Platform) => self.documented_argument(&parameter.ty, named),
            (None, Authority::Llvm) => system_v_llvm::argument(self, &parameter.ty)?,
        };
        // The document does not ask callers to extend to 32 bits, but gcc's and clang's do, and clang's callees rely on it.
        Ok(location(pieces, parameter, &[32, 64]))
    }

    fn finish(self, signature: &Signature, result: Location, arguments: Vec<Location>) -> Plan {
        let in_memory = matches!(result, Location::Indirect(_))
            || signature.parameters.iter().any(|parameter| parameter.sret.is_some());
        Plan {
            returned_address: in_memory.then(|| Place::register("rax")),
            variadic_count: self.variadic.then(|| (Place::register("rax"), self.free.vectors.start)),
            ..self.stack.plan(result, arguments, PRESERVED)
        }
    }
}
