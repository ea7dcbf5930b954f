//! Where the arguments and the result of a call go. No optimization may change it.

use crate::ir::Extension;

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
    /// How an integer is extended, and to how many bits. All other bits of the place are unspecified.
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
