//! Where the arguments and the result of a call go. No optimization may change it.

mod hexagon;
mod plan;
mod riscv;
mod riscv_vector;
mod system_v;
pub mod variant;
mod windows;
mod x86_llvm;

pub use plan::{Clause, Location, Passing, Piece, Place, Plan};

use crate::ir::{Extension, Parameter, Signature};
use crate::types::{Element, Format, Type};

/// Whose word counts for a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Authority {
    /// The ABI document; where it is silent, clang 22's convention for the matching C type.
    Platform,
    /// The document alone.
    Strict,
    /// gcc 12, for the matching C type.
    Gcc,
    /// clang 22, for the matching C type.
    Clang,
    /// What llc 22 does with the raw IR type.
    Llvm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    SystemV,
    Win64,
    VectorCall,
    /// With 128-byte HVX.
    Hexagon,
    /// RISC-V's standard convention, which becomes its vector variant where a scalable vector is in a register.
    Lp64d,
    RiscVVector,
    /// With its ABI_VLEN.
    RiscVVls(u32),
}

/// What a convention depends on, of the processor and the system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// Of the widest vector register, or of one RISC-V register at the least VLEN.
    pub vector_bytes: u32,
    /// AVX-512's mask registers, which only llc heeds.
    pub has_masks: bool,
    /// Zvfhmin, or the floats of HVX from v68 on, which only llc heeds.
    pub has_half_vectors: bool,
    /// Hexagon's musl has a variadic convention of its own.
    pub is_musl: bool,
}

/// All that decides where a function's values go, but for its signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Abi {
    /// Of a signature that names none.
    pub convention: Convention,
    pub features: Features,
    pub authority: Authority,
    /// What llc may take for `vector_bytes`, given the function's width attributes. The two differ where that depends
    /// on the processor that it tunes for.
    pub llc_bytes: [u32; 2],
}

/// Why a signature has no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Refusal {
    pub cause: String,
    /// Whether only [`Authority::Strict`] refuses it.
    pub is_undefined: bool,
}

impl From<String> for Refusal {
    fn from(cause: String) -> Refusal {
        Refusal { cause, is_undefined: false }
    }
}

impl Authority {
    pub const fn name(self) -> &'static str {
        ["platform", "strict", "gcc", "clang", "llvm"][self as usize]
    }

    const fn is_document(self) -> bool {
        matches!(self, Authority::Platform | Authority::Strict)
    }
}

impl Convention {
    /// `riscv-vls` has the ABI_VLEN that its document suggests.
    pub const ALL: [Convention; 7] = {
        use Convention::*;
        [SystemV, Win64, VectorCall, Hexagon, Lp64d, RiscVVector, RiscVVls(128)]
    };

    pub const fn name(self) -> &'static str {
        match self {
            Convention::SystemV => "sysv",
            Convention::Win64 => "win64",
            Convention::VectorCall => "vectorcall",
            Convention::Hexagon => "hexagon",
            Convention::Lp64d => "lp64d",
            Convention::RiscVVector => "riscv-vector",
            Convention::RiscVVls(_) => "riscv-vls",
        }
    }

    /// The usual convention of the same architecture.
    pub const fn family(self) -> Convention {
        match self {
            Convention::SystemV | Convention::Win64 | Convention::VectorCall => Convention::SystemV,
            Convention::Hexagon => Convention::Hexagon,
            _ => Convention::Lp64d,
        }
    }

    /// How IR asks for it, if it can.
    pub const fn keyword(self) -> Option<&'static str> {
        match self {
            Convention::SystemV => Some("x86_64_sysvcc"),
            Convention::Win64 => Some("win64cc"),
            Convention::VectorCall => Some("x86_vectorcallcc"),
            Convention::RiscVVector => Some("riscv_vector_cc"),
            Convention::RiscVVls(_) => Some("riscv_vls_cc"),
            Convention::Hexagon | Convention::Lp64d => None,
        }
    }

    /// That of a signature, where this is the default.
    pub fn of(self, signature: &Signature) -> Result<Convention, String> {
        let Some(keyword) = signature.convention.as_deref() else { return Ok(self) };
        let vlen = || keyword.strip_prefix("riscv_vls_cc(")?.strip_suffix(')')?.parse::<u32>().ok();
        let named = match keyword {
            "fastcc" if matches!(self, Convention::SystemV | Convention::Hexagon) => Some(self),
            // On Windows llc gives such a function no home area.
            "spir_kernel" if matches!(self, Convention::SystemV | Convention::Hexagon | Convention::Lp64d) => {
                Some(self)
            }
            _ => vlen().filter(|vlen| vlen.is_power_of_two() && (32..=65536).contains(vlen)).map(Convention::RiscVVls),
        };
        let named = named.or(Convention::ALL.into_iter().find(|it| it.keyword() == Some(keyword)));
        let named = named.filter(|named| named.family() == self.family());
        named.ok_or_else(|| format!("the calling convention `{keyword}` is not supported"))
    }
}

impl Abi {
    /// The platform's, with no attribute.
    pub const fn new(convention: Convention, features: Features) -> Abi {
        Abi { convention, features, authority: Authority::Platform, llc_bytes: [features.vector_bytes; 2] }
    }

    pub const fn under(self, authority: Authority) -> Abi {
        Abi { authority, ..self }
    }

    /// The same for a function of this name. A vectorizer writes the calls of vector variants, and no front end has
    /// suited their types to llc.
    pub fn named(self, name: &str) -> Abi {
        if self.authority == Authority::Llvm && variant::is_named(name) {
            self.under(Authority::Platform)
        } else {
            self
        }
    }

    /// Where the result and the arguments of `signature` go.
    pub fn plan(self, signature: &Signature) -> Result<Plan, Refusal> {
        signature.unsupported.clone().map_or(Ok(()), Err)?;
        // No document describes these. Where they are taken, llc treats them as it treats C.
        let is_llcs = matches!(signature.convention.as_deref(), Some("fastcc" | "spir_kernel"));
        let abi = Abi {
            convention: self.convention.of(signature)?,
            ..if is_llcs && self.authority != Authority::Strict { self.under(Authority::Llvm) } else { self }
        };
        if abi.authority != Authority::Llvm {
            return abi.assign(signature);
        }
        if abi.convention == Convention::VectorCall && self.convention == Convention::SystemV {
            return Err("what llc does under `x86_vectorcallcc` is known only on Windows".to_string().into());
        }
        let narrowed =
            |vector_bytes| Abi { features: Features { vector_bytes, ..abi.features }, ..abi }.assign(signature);
        let plan = narrowed(abi.llc_bytes[0])?;
        if abi.llc_bytes[1] != abi.llc_bytes[0] && narrowed(abi.llc_bytes[1])? != plan {
            let cause = "llc places a vector here by the processor that it tunes for; give the function a \
                `prefer-vector-width`, or use --abi platform";
            return Err(cause.to_string().into());
        }
        Ok(plan)
    }

    fn assign(self, signature: &Signature) -> Result<Plan, Refusal> {
        if self.authority == Authority::Gcc && !matches!(self.convention, Convention::SystemV | Convention::Win64) {
            return Err(format!("what gcc does under `{}` is not known", self.convention.name()).into());
        }
        match self.convention {
            Convention::SystemV => self.follow(signature, system_v::SystemV::new(self, signature)),
            Convention::Win64 | Convention::VectorCall => {
                self.follow(signature, windows::Windows::new(self, signature)?)
            }
            Convention::Hexagon => self.follow(signature, hexagon::Hexagon::new(self)),
            _ => self.follow(signature, riscv::RiscV::new(self)),
        }
    }

    fn follow(self, signature: &Signature, mut rules: impl Rules) -> Result<Plan, Refusal> {
        // Only an argument has an index.
        let checked = |index: Option<usize>, parameter: &Parameter, placed: &mut dyn FnMut() -> Placed| {
            let what = || index.map_or("the result".into(), |index| format!("argument {}", index + 1));
            match self.admits(parameter).and_then(|()| placed()) {
                Err(why) => Err(Refusal::from(format!("{}, `{}`, is not supported: {why}", what(), parameter.ty))),
                Ok(passing) if self.authority == Authority::Strict && !passing.clause.is_documented => {
                    let (kind, name) = (if index.is_some() { "argument" } else { "result" }, self.convention.name());
                    let cause = format!("{}, `{}`: the `{name}` document defines no such {kind}", what(), parameter.ty);
                    Err(Refusal { cause, is_undefined: true })
                }
                Ok(passing) => Ok(passing),
            }
        };
        let result = match signature.result.ty {
            Type::Void => Location::Nowhere.by(documented("there is no result")),
            _ => checked(None, &signature.result, &mut || rules.result(&signature.result))?,
        };
        let mut arguments = Vec::with_capacity(signature.parameters.len());
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let named = signature.named.is_none_or(|named| index < named);
            arguments.push(checked(Some(index), parameter, &mut || rules.argument(parameter, named))?);
        }
        Ok(rules.finish(signature, result, arguments))
    }

    /// What no rule of a convention need ask about.
    fn admits(self, parameter: &Parameter) -> Result<(), &'static str> {
        let ty = parameter.byval.as_ref().unwrap_or(&parameter.ty);
        let is_in_gcc = |leaf: &Type| is_c_type(leaf) && leaf.element() != Some(Element::Float(Format::BFloat));
        let is_c_compiler = matches!(self.authority, Authority::Gcc | Authority::Clang);
        match parameter.ty {
            Type::Scalar(Element::Int(65..128)) if parameter.extension.is_some() => Err("it is extended past 64 bits"),
            _ if ty.is_scalable() && self.convention.family() != Convention::Lp64d => {
                Err("only RISC-V has scalable vectors")
            }
            _ if parameter.ty.alloc_size() > LARGEST_VALUE => Err("it has over 64 KiB"),
            _ if self.authority == Authority::Gcc && !all_leaves(&parameter.ty, is_in_gcc) => {
                Err("gcc has no such type")
            }
            _ if is_c_compiler && parameter.ty.alloc_size() > 0 && has_empty_member(&parameter.ty) => {
                Err("what a member of no size does to the others is not modelled")
            }
            _ => Ok(()),
        }
    }
}

/// Of a value that is not behind a pointer, in bytes. It bounds the work of listing its members.
const LARGEST_VALUE: u64 = 1 << 16;

/// A location, or why a value has none.
type Placed = Result<Passing, &'static str>;

/// A convention, with the registers and the stack that it has handed out so far. The result comes first.
trait Rules {
    fn result(&mut self, result: &Parameter) -> Placed;
    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed;
    fn finish(self, signature: &Signature, result: Passing, arguments: Vec<Passing>) -> Plan;
}

const fn documented(text: &'static str) -> Clause {
    Clause { text, is_documented: true }
}

/// What a compiler does, where the document says nothing or something else.
const fn custom(text: &'static str) -> Clause {
    Clause { text, is_documented: false }
}

fn all_leaves(ty: &Type, holds: impl Fn(&Type) -> bool) -> bool {
    if ty.element().is_some() { holds(ty) } else { ty.leaves().into_iter().all(|(_, leaf)| holds(leaf)) }
}

fn has_empty_member(ty: &Type) -> bool {
    let is_or_has = |member: &Type| member.alloc_size() == 0 || has_empty_member(member);
    match ty {
        Type::Struct { fields, .. } => fields.iter().any(is_or_has),
        Type::Array(_, member) => is_or_has(member),
        _ => false,
    }
}

/// Whether standard C with `vector_size` can spell a scalar or a vector.
fn is_c_type(ty: &Type) -> bool {
    let is_whole = |element: Element| element.bits() >= 8 && element.bits().is_power_of_two();
    match *ty {
        Type::Scalar(element) => element == Element::BOOL || is_whole(element),
        Type::Vector(lanes, element) => lanes.min.is_power_of_two() && is_whole(element),
        _ => false,
    }
}

fn is_float(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(Element::Float(_)))
}

fn is_mask(ty: &Type) -> bool {
    matches!(ty, Type::Vector(_, Element::BOOL))
}

/// The arguments on the stack so far.
#[derive(Clone, Copy)]
struct Stack {
    bytes: u64,
    alignment: u64,
    /// The least size and alignment of a slot.
    word: u64,
}

impl Stack {
    /// All three targets align the stack pointer to two words at a call.
    fn of_words(word: u64) -> Stack {
        Stack { bytes: 0, alignment: 2 * word, word }
    }

    fn slot(&mut self, bytes: u64, alignment: u64) -> Place {
        self.unpadded(bytes.max(1).next_multiple_of(self.word), alignment)
    }

    fn unpadded(&mut self, bytes: u64, alignment: u64) -> Place {
        let offset = self.bytes.next_multiple_of(alignment);
        self.bytes = offset + bytes;
        self.alignment = self.alignment.max(alignment);
        Place::Stack(offset)
    }

    fn plan(self, result: Passing, arguments: Vec<Passing>, preserved: &'static [&'static str]) -> Plan {
        let (stack_bytes, stack_alignment) = (self.bytes.next_multiple_of(self.word), self.alignment);
        Plan {
            result,
            arguments,
            returned_address: None,
            variadic_count: None,
            stack_bytes,
            stack_alignment,
            preserved,
            red_zone: 0,
        }
    }
}

/// How an integer is extended to the first of `widths` that holds it: as its attribute says, or with zeros if it is a
/// bool.
fn extension(parameter: &Parameter, widths: &[u32]) -> Option<(Extension, u32)> {
    let Type::Scalar(Element::Int(bits)) = parameter.ty else { return None };
    let width = widths.iter().copied().find(|&width| width >= bits).filter(|&width| width > bits)?;
    Some((parameter.extension.or((bits == 1).then_some(Extension::Zero))?, width))
}
