//! Finished code: physical registers, frames laid out, blocks in their final order.
//!
//! A program says everything that its assembly does. It is what the printer prints and what [`crate::interpret`] runs.

use lanelaw_spec::index_type;
use lanelaw_spec::ir::Linkage;

use crate::instruction::InstructionId;
use crate::invariant::Invariant;
use crate::register::{ClassId, Register};

index_type!(
    /// In [`Function::blocks`].
    pub Label
);
index_type!(
    /// In [`Function::pool`].
    pub LiteralId
);

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    /// What the linker is told of symbols besides their definitions.
    pub marks: Vec<(String, Mark)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Hidden,
    Protected,
    /// The symbol is null if nothing defines it.
    Optional,
}

/// A global variable.
#[derive(Clone, Debug)]
pub struct Data {
    pub name: String,
    pub linkage: Linkage,
    pub read_only: bool,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// Offsets at which the address of a symbol, plus an addend, stands instead of the bytes.
    pub addresses: Vec<(u64, String, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    pub name: String,
    /// Whether the symbol is internal to this module, so that no table stands between.
    pub local: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    /// The registers that the function gives back unchanged.
    pub preserved: Vec<Register>,
    /// Whether an argument or a result travels in a scalable register.
    pub scalable_signature: bool,
    /// The functions of other modules that it calls with such a signature. A lazy binding must keep their registers.
    pub scalable_callees: Vec<String>,
    /// The first is the entry. A block that does not end by leaving runs on into the next.
    pub blocks: Vec<Block>,
    /// Read-only bytes, each aligned to its length, which is a power of two.
    pub pool: Vec<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub name: String,
    /// For the header of a loop.
    pub invariant: Option<Invariant>,
    pub code: Vec<Op>,
}

/// A modelled instruction, or one of the few steps that touch the program counter, the linker or two registers at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Op {
    Run {
        instruction: InstructionId,
        inputs: Vec<Operand>,
        output: Option<Register>,
    },
    Branch {
        instruction: InstructionId,
        inputs: Vec<Operand>,
        to: Label,
    },
    Jump(Label),
    Call(Callee),
    Return,
    Trap,
    /// Puts an address that only the linker knows into a register. It may change the target's scratch register.
    Locate(Located, Register),
    /// Lowers the stack pointer by a word, and stores the register there.
    Push(Register),
    Pop(Register),
    /// Every register of the class's bank keeps only the bits that the class has, as after `vzeroupper`.
    Narrow(ClassId),
    /// The steps on either side issue in one packet, which does just what they would do one after the other.
    Join,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    Direct(Symbol),
    Indirect(Register),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Located {
    Symbol(Symbol),
    Literal(LiteralId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    /// Cut to the operand's width, zero-extended.
    Immediate(u64),
    /// Given for a register-or-memory input, it stands for the memory there.
    Address(Address),
}

/// An address that its instruction can encode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// `base + index * scale + offset`.
    Sum {
        base: Register,
        index: Option<(Register, u8)>,
        offset: i64,
    },
    Literal(LiteralId),
}

impl Address {
    pub const fn at(base: Register, offset: i64) -> Address {
        Address::Sum { base, index: None, offset }
    }
}
