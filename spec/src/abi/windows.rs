//! Windows x64 and its `__vectorcall`. Clauses are named for the sections of Microsoft's "x64 calling convention" and
//! "__vectorcall".
//!
//! Each argument has a position, which gives it either a register of its kind or an eight-byte slot.

use super::system_v::{Class, returned_address, vector_register};
use super::{Abi, Authority, Convention, Location, Passing, Piece, Place, Placed, Plan, Rules, Stack};
use super::{all_leaves, custom, documented, extension, is_c_type, is_float, x86_llvm};
use crate::ir::{Parameter, Signature};
use crate::types::{Count, Element, Type};

const INTEGERS: [&str; 4] = ["rcx", "rdx", "r8", "r9"];
const PRESERVED: &[&str] = &[
    "rbx", "rbp", "rdi", "rsi", "r12", "r13", "r14", "r15", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
    "xmm13", "xmm14", "xmm15",
];
/// The vector registers that `__vectorcall` passes arguments in.
const VECTORCALL_REGISTERS: usize = 6;

pub(super) struct Windows {
    abi: Abi,
    variadic: bool,
    position: u64,
    /// How many arguments have been placed.
    placed: usize,
    vector_taken: [bool; VECTORCALL_REGISTERS],
    /// How many vector registers the positions will leave to homogeneous aggregates.
    spare: usize,
    /// The homogeneous aggregates that get registers at the end: each argument's number, and its members.
    waiting: Vec<(usize, Vec<(u64, u64)>)>,
    /// Of the arguments that are floats or vectors, the numbers.
    vector_arguments: Vec<usize>,
}

impl Windows {
    pub fn new(abi: Abi, signature: &Signature) -> Result<Windows, String> {
        let (variadic, vector_taken, waiting) = (signature.named.is_some(), Default::default(), Vec::new());
        let mut windows = Windows {
            abi,
            variadic,
            position: 0,
            placed: 0,
            vector_taken,
            spare: 0,
            waiting,
            vector_arguments: Vec::new(),
        };
        if variadic && windows.is_vectorcall() {
            return Err("`vectorcall` has no variadic functions".into());
        }
        let is_vector = |&index: &usize| windows.is_vector_type(&signature.parameters[index].ty);
        windows.vector_arguments = (0..signature.parameters.len()).filter(is_vector).collect();
        windows.spare = windows.left_by_positions();
        let types = || signature.parameters.iter().map(|parameter| &parameter.ty);
        let is_uncounted = |ty: &Type| windows.is_raw(ty) && !windows.is_vector_type(ty);
        if types().any(|ty| windows.homogeneous(ty).is_some()) && types().any(is_uncounted) {
            return Err("clang may give an HVA the register of a vector that llc widens or splits".into());
        }
        if abi.authority == Authority::Clang
            && types().chain([&signature.result.ty]).any(|ty| windows.depends_on_width(ty))
        {
            return Err("clang leaves a value here to llc, which places it by the function's width attributes".into());
        }
        Ok(windows)
    }

    /// clang asks llc for wide registers only for the sake of a bare vector of their size, and takes any vector of 16, 32
    /// or 64 bytes for a member of an HVA.
    fn depends_on_width(&self, ty: &Type) -> bool {
        let (features, leaves) = (self.abi.features, ty.leaves());
        let is_wide = |leaf: &Type| {
            matches!(leaf, Type::Vector(..))
                && (leaf.alloc_size() == 64 || leaf.alloc_size() == 32 && features.vector_bytes < 32)
        };
        let is_wide_hva = self.is_vectorcall() && ty.is_aggregate() && leaves.len() <= 4 && all_leaves(ty, is_wide);
        is_wide_hva || features.has_masks && *ty == Type::Vector(Count::fixed(64), Element::BOOL)
    }

    fn is_vectorcall(&self) -> bool {
        self.abi.convention == Convention::VectorCall
    }

    /// clang counts the first six arguments, even if the address of a result has pushed the last out of the registers.
    fn left_by_positions(&self) -> usize {
        let hidden = if self.abi.authority == Authority::Clang { 0 } else { self.position as usize };
        VECTORCALL_REGISTERS
            - self.vector_arguments.iter().filter(|&&index| index + hidden < VECTORCALL_REGISTERS).count()
    }

    /// `__vectorcall`'s "vector type": a float, or a vector that fills a register.
    fn is_vector_type(&self, ty: &Type) -> bool {
        let fills = (16..=self.abi.features.vector_bytes.into()).contains(&ty.alloc_size());
        is_float(ty) || matches!(ty, Type::Vector(_, element) if fills && element.bits() >= 8)
    }

    /// The offset and size of each member of a struct of one to four vector types that are alike.
    fn homogeneous(&self, ty: &Type) -> Option<Vec<(u64, u64)>> {
        let leaves = (self.is_vectorcall() && ty.is_aggregate() && self.abi.authority != Authority::Llvm)
            .then(|| ty.leaves())?;
        let kind = |leaf: &Type| self.is_vector_type(leaf).then(|| leaf.alloc_size());
        let each = kind(leaves.first()?.1)?;
        let is_homogeneous = leaves.len() <= 4 && leaves.iter().all(|(_, leaf)| kind(leaf) == Some(each));
        is_homogeneous.then(|| leaves.iter().map(|&(offset, leaf)| (offset, leaf.store_size())).collect())
    }

    /// Takes a position, and gives its general register or its slot.
    fn integer(&mut self) -> Place {
        self.position += 1;
        INTEGERS
            .get(self.position as usize - 1)
            .map_or(Place::Stack(8 * (self.position - 1)), |&name| Place::register(name))
    }

    /// The vector register of the next position, if it has one.
    fn vector(&mut self, bytes: u64) -> Option<Place> {
        let registers = if self.is_vectorcall() { VECTORCALL_REGISTERS } else { INTEGERS.len() };
        *self.vector_taken[..registers].get_mut(self.position as usize)? = true;
        Some(vector_register(self.position, bytes))
    }

    /// A float in the next position. A variadic callee may look for it in the general register.
    fn float(&mut self, offset: u64, bytes: u64) -> Vec<Piece> {
        let (vector, integer) = (self.vector(bytes), self.integer());
        let copy = (vector.is_none() || self.variadic).then_some(integer);
        vector.into_iter().chain(copy).map(|place| place.holding(offset, bytes)).collect()
    }

    /// Whether clang leaves a type to llc, and the authority follows it there.
    fn is_raw(&self, ty: &Type) -> bool {
        let is_vector = matches!(ty, Type::Vector(..));
        let is_lone_float = matches!(ty, Type::Vector(Count::ONE, Element::Float(_)));
        match self.abi.authority {
            Authority::Llvm => true,
            Authority::Clang => is_vector,
            Authority::Gcc => false,
            Authority::Platform | Authority::Strict => is_vector && (!is_c_type(ty) || is_lone_float),
        }
    }

    fn raw_argument(&mut self, ty: &Type) -> Placed {
        let (legal, mut pieces) = (x86_llvm::legalize(ty, self.abi.features)?, Vec::new());
        for (part, register) in legal.parts {
            if part.class == Class::Sse && register == 8 {
                pieces.extend(self.float(part.offset, part.bytes));
                continue;
            }
            let vector = (register > 8 && self.is_vectorcall()).then(|| self.vector(part.bytes)).flatten();
            let (is_referenced, integer) = (register > 8 && vector.is_none(), self.integer());
            pieces.push(Piece { is_referenced, ..vector.unwrap_or(integer).holding(part.offset, part.bytes) });
        }
        Ok(Location::of(pieces).by(custom("llc: each legal part takes a position")).in_lanes_of(legal.lane_bits))
    }

    fn vectorcall_argument(&mut self, ty: &Type) -> Option<Passing> {
        if let Some(members) = self.homogeneous(ty) {
            let Some(spare) = self.spare.checked_sub(members.len()) else {
                return Some(
                    Location::Indirect(self.integer())
                        .by(documented("x64: an HVA that the registers cannot hold goes by reference")),
                );
            };
            self.spare = spare;
            self.waiting.push((self.placed, members));
            // llc gives no slot to one that comes after the sixth position.
            self.position +=
                u64::from(self.abi.authority != Authority::Clang || self.position < VECTORCALL_REGISTERS as u64);
            return Some(
                Location::Nowhere.by(documented("x64: an HVA takes the lowest vector registers that the others leave")),
            );
        }
        self.is_vector_type(ty).then_some(())?;
        Some(match (self.vector(ty.store_size()), self.integer()) {
            (Some(place), _) => {
                place.with_all_of(ty).by(documented("x64: a vector type takes the vector register of its position"))
            }
            (_, slot) if is_float(ty) && self.abi.authority == Authority::Clang => {
                slot.with_all_of(ty).by(custom("clang: a float after the sixth position is in its slot"))
            }
            (_, slot) => {
                Location::Indirect(slot).by(documented("x64: a vector type after the sixth position goes by reference"))
            }
        })
    }

    /// The documents name no short float, no `_BitInt` and, for `__vectorcall`, no vector of 64 bytes.
    fn is_defined(&self, ty: &Type) -> bool {
        let is_named = |leaf: &Type| !(is_float(leaf) && leaf.store_size() == 2) && leaf.alloc_size() < 64;
        all_leaves(ty, is_c_type) && (!self.is_vectorcall() || all_leaves(ty, is_named))
    }
}

/// Whether a value travels as an integer of its size.
fn is_word(ty: &Type) -> bool {
    matches!(ty.alloc_size(), 1 | 2 | 4 | 8)
}

impl Rules for Windows {
    fn result(&mut self, result: &Parameter) -> Placed {
        let (ty, authority) = (&result.ty, self.abi.authority);
        let is_wide = matches!(ty, Type::Vector(..)) && ty.alloc_size() > 16;
        let in_xmm0 = |clause| vector_register(0, ty.store_size()).with_all_of(ty).by(clause);
        let passing = match self.homogeneous(ty) {
            Some(members) => {
                let pieces = (0..)
                    .zip(members)
                    .map(|(number, (offset, bytes))| vector_register(number, bytes).holding(offset, bytes));
                Location::of(pieces.collect()).by(documented("x64: an HVA is returned in the first vector registers"))
            }
            None if self.is_vectorcall() && self.is_vector_type(ty) && authority != Authority::Llvm => {
                in_xmm0(documented("x64: a vector type is returned in the first vector register"))
            }
            None if self.is_raw(ty) || is_wide && authority.is_document() => {
                x86_llvm::result(ty, self.abi.features, INTEGERS[0], if self.is_vectorcall() { 4 } else { 2 })?
            }
            None => match *ty {
                Type::Scalar(Element::Float(format)) if format.bits() > 16 => {
                    in_xmm0(documented("Return values: a float is in xmm0"))
                }
                Type::Scalar(Element::Float(_)) if authority != Authority::Gcc => {
                    in_xmm0(custom("clang: a short float is in xmm0"))
                }
                Type::Scalar(Element::Int(128)) => in_xmm0(custom("gcc and clang: an `i128` is in xmm0")),
                Type::Vector(..) if ty.alloc_size() == 16 => {
                    in_xmm0(documented("Return values: a vector of 16 bytes is in xmm0"))
                }
                _ if ty.alloc_size() == 0 => return Err("Windows has no empty struct"),
                _ if is_word(ty) => Place::register("rax")
                    .with_all_of(ty)
                    .by(documented("Return values: 1, 2, 4 or 8 bytes are in rax")),
                _ => Location::Indirect(Place::register(INTEGERS[0]))
                    .by(documented("Return values: the caller provides memory for any other size")),
            },
        };
        if let Location::Indirect(_) = passing.location {
            self.position = 1;
            self.spare = self.left_by_positions();
        }
        Ok(passing.documented_if(self.is_defined(ty)).extended(extension(result, &[8, 16, 32, 64])))
    }

    fn argument(&mut self, parameter: &Parameter, _: bool) -> Placed {
        let (ty, is_gcc) = (&parameter.ty, self.abi.authority == Authority::Gcc);
        let by_reference =
            documented("Parameter passing: any other size goes by reference, to a copy aligned to 16 bytes");
        let special = (self.is_vectorcall() && !self.is_raw(ty)).then(|| self.vectorcall_argument(ty)).flatten();
        let passing = match (special, ty) {
            (Some(passing), _) => passing,
            _ if parameter.byval.is_some() => Location::Indirect(self.integer()).by(by_reference),
            _ if self.is_raw(ty) => self.raw_argument(ty)?,
            (_, Type::Scalar(Element::Float(format))) if format.bits() > 16 || !is_gcc => {
                let is_named = format.bits() > 16 || self.position >= INTEGERS.len() as u64;
                let clause =
                    documented("Parameter passing: a float takes the vector register of its position, or its slot");
                Location::of(self.float(0, ty.store_size())).by(clause).documented_if(is_named)
            }
            (_, Type::Vector(Count::ONE, Element::Float(_))) => {
                Location::Indirect(self.integer()).by(custom("gcc: a vector of one float goes by reference"))
            }
            _ if ty.alloc_size() == 0 => return Err("Windows has no empty struct"),
            _ if is_word(ty) => self.integer().with_all_of(ty).by(documented(
                "Parameter passing: 1, 2, 4 or 8 bytes take the general register of their position, or its slot",
            )),
            _ => Location::Indirect(self.integer()).by(by_reference),
        };
        self.placed += 1;
        let widths: &[u32] = if self.abi.authority == Authority::Llvm { &[8, 16, 32, 64] } else { &[32, 64] };
        Ok(passing.documented_if(self.is_defined(ty)).extended(extension(parameter, widths)))
    }

    fn finish(self, signature: &Signature, result: Passing, mut arguments: Vec<Passing>) -> Plan {
        let mut free = (0..).zip(self.vector_taken).filter(|(_, is_taken)| !is_taken).map(|(number, _)| number);
        for (argument, members) in self.waiting {
            let pieces = members.into_iter().zip(free.by_ref());
            let pieces = pieces.map(|((offset, bytes), number)| vector_register(number, bytes).holding(offset, bytes));
            arguments[argument].location = Location::of(pieces.collect());
        }
        // The caller always leaves room for four arguments, which the callee owns.
        let stack = Stack { bytes: 8 * self.position.max(INTEGERS.len() as u64), ..Stack::of_words(8) };
        Plan { returned_address: returned_address(signature, &result), ..stack.plan(result, arguments, PRESERVED) }
    }
}
