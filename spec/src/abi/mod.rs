//! Where the arguments and the result of a call go. No optimization may change it.

mod hexagon;
mod riscv;
mod system_v;
mod system_v_llvm;

use crate::ir::{Extension, Parameter, Signature};
use crate::types::{Element, Type};

/// Whose word counts for a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// The ABI document; where it is silent, clang 22's convention for the matching C type.
    Platform,
    /// What llc 22 does with the raw IR type.
    Llvm,
}

/// A calling convention, with the features of the processor that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// x86-64 System V, on a processor whose widest vector register has this many bytes.
    SystemV { vector_bytes: u32 },
    /// Hexagon, with 128-byte HVX.
    Hexagon,
    /// RISC-V LP64D, and its vector variant for signatures with scalable vectors.
    RiscV,
}

/// Where one value travels. Its bytes are those that a store of it would write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A void result, or an empty struct.
    Nowhere,
    /// Lowest bytes first.
    Pieces(Vec<Piece>),
    /// In memory that the caller provides, whose address travels at this place.
    Indirect(Place),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub place: Place,
    /// The value's bytes `offset..offset + bytes` are the lowest of the place. Both count per `vscale` if it scales.
    pub offset: u64,
    pub bytes: u64,
    /// How the sender extends the value, and to how many bits. All other bits of the place are unspecified.
    /// llc extends only what has `signext` or `zeroext`, so a receiver should rely on no more than that.
    pub extension: Option<(Extension, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its assembly name, such as `rdi` or `ymm0`. A pair or group goes by its first register.
    Register(String),
    /// This many bytes above the stack pointer, as it is just before the call.
    Stack(u64),
}

/// The places of everything that crosses one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub result: Location,
    /// One for each parameter. That of a `byval` pointer holds the bytes that it points to.
    pub arguments: Vec<Location>,
    /// Where the callee hands back the address of a result in memory, `sret` included, if it must.
    pub returned_address: Option<Place>,
    /// A register that the caller of a variadic function sets, and its value.
    pub variadic_count: Option<(Place, u64)>,
    /// The size and alignment of the arguments on the stack.
    pub stack_bytes: u64,
    pub stack_alignment: u64,
    /// The registers that the callee gives back unchanged, besides the stack pointer.
    pub preserved: &'static [&'static str],
}

/// Where the result and the arguments of `signature` go, or which of them is not supported and why.
pub fn plan(signature: &Signature, convention: Convention, authority: Authority) -> Result<Plan, String> {
    signature.unsupported.clone().map_or(Ok(()), Err)?;
    match (convention, signature.convention.as_deref()) {
        (Convention::SystemV { vector_bytes }, None | Some("x86_64_sysvcc")) => {
            assign(signature, system_v::SystemV::new(vector_bytes, authority, signature.named.is_some()))
        }
        // On x86-64 llc treats `fastcc` as it treats C, and no document describes it.
        (Convention::SystemV { vector_bytes }, Some("fastcc")) => {
            assign(signature, system_v::SystemV::new(vector_bytes, Authority::Llvm, signature.named.is_some()))
        }
        (Convention::RiscV, None | Some("riscv_vector_cc")) => assign(signature, riscv::RiscV::new(authority)),
        (_, Some(keyword)) => Err(format!("the calling convention `{keyword}` is not supported")),
        (Convention::Hexagon, None) => assign(signature, hexagon::Hexagon::new(authority)),
    }
}

/// A location, or why a value has none.
type Placed = Result<Location, &'static str>;

/// A convention, with the registers and the stack that it has handed out so far. The result comes first.
trait Rules {
    fn result(&mut self, result: &Parameter) -> Placed;
    fn argument(&mut self, parameter: &Parameter, named: bool) -> Placed;
    fn finish(self, signature: &Signature, result: Location, arguments: Vec<Location>) -> Plan;
}

fn assign(signature: &Signature, mut rules: impl Rules) -> Result<Plan, String> {
    let result = match &signature.result.ty {
        Type::Void => Location::Nowhere,
        ty => rules.result(&signature.result).map_err(|why| format!("the result `{ty}` is not supported: {why}"))?,
    };
    let arguments = signature.parameters.iter().enumerate().map(|(index, parameter)| {
        let placed = rules.argument(parameter, signature.named.is_none_or(|named| index < named));
        placed.map_err(|why| format!("argument {}, `{}`, is not supported: {why}", index + 1, parameter.ty))
    });
    let arguments = arguments.collect::<Result<_, _>>()?;
    Ok(rules.finish(signature, result, arguments))
}

impl Place {
    fn register(name: impl Into<String>) -> Place {
        Place::Register(name.into())
    }

    fn holding(self, offset: u64, bytes: u64) -> Piece {
        Piece { place: self, offset, bytes, extension: None }
    }

    /// The location of a value that is here whole.
    fn with_all_of(self, ty: &Type, extension: Option<(Extension, u32)>) -> Location {
        Location::Pieces(vec![Piece { extension, ..self.holding(0, ty.store_size()) }])
    }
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

    /// The offset of a new slot.
    fn slot(&mut self, bytes: u64, alignment: u64) -> u64 {
        let offset = self.bytes.next_multiple_of(alignment);
        self.bytes = offset + bytes.max(1).next_multiple_of(self.word);
        self.alignment = self.alignment.max(alignment);
        offset
    }

    fn plan(self, result: Location, arguments: Vec<Location>, preserved: &'static [&'static str]) -> Plan {
        let (stack_bytes, stack_alignment) = (self.bytes, self.alignment);
        Plan {
            result,
            arguments,
            returned_address: None,
            variadic_count: None,
            stack_bytes,
            stack_alignment,
            preserved,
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
