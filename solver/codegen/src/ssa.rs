//! Selected machine instructions over virtual registers, in SSA form: what a search hands over to be finished.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::invariant::Part;
pub use lanelaw_model::program::{Data, Symbol};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_spec::index_type;
use lanelaw_spec::ir::{Linkage, Signature};

index_type!(
    /// A virtual register, in [`Function::values`].
    pub Value
);
index_type!(
    /// In [`Function::blocks`].
    pub BlockId
);
index_type!(
    /// In [`Function::slots`].
    pub SlotId
);

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub values: Vec<ValueInfo>,
    pub slots: Vec<Slot>,
    /// The values that arrive in registers.
    pub parameters: Vec<(Value, Register)>,
    /// The part of the source's value that each block parameter is, in the order of the parameters' numbers.
    pub phis: Vec<(Value, Part)>,
    /// Lines of the source, each after the first value that was made later than for it.
    pub origins: Vec<(Value, u32)>,
    /// The registers that the function gives back unchanged.
    pub preserved: Vec<Register>,
    /// How many bytes below the stack pointer it may use.
    pub red_zone: u64,
    /// In reverse postorder from the entry, which has no predecessor. No edge is critical: a branch's targets have
    /// no other predecessor and no parameters. Blocks may be empty.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValueInfo {
    /// A value of a state class is used only in the block that makes it.
    pub class: ClassId,
    /// A constant has no defining statement. It is made wherever that is cheapest, as often as need be.
    pub constant: Option<Constant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The register's bytes, lowest first; repeated `vscale` times in a scalable class. More bytes than that
    /// unit has are only the register's lowest.
    Bytes(Vec<u8>),
    Address(Symbol),
    /// The address of these bytes in the pool.
    Pooled(Vec<u8>),
}

/// Memory in the frame, which lives as long as the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub bytes: u64,
    pub align: u64,
    /// Whether it has `bytes` for each `vscale`.
    pub scalable: bool,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub name: String,
    /// How often the block is expected to run, relative to the others.
    pub weight: u64,
    pub parameters: Vec<Value>,
    /// In an order that is right. Some may be dead.
    pub statements: Vec<Statement>,
    pub exit: Exit,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// `memory` is given exactly when the instruction loads or stores.
    Run {
        instruction: InstructionId,
        inputs: Vec<Operand>,
        output: Option<Value>,
        memory: Option<Memory>,
    },
    Call(Box<Call>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    /// As the source has it.
    pub signature: Signature,
    /// Those on the stack have been stored at [`Base::Outgoing`] since the previous call.
    pub arguments: Vec<(Value, Register)>,
    pub results: Vec<(Value, Register)>,
    pub stack_bytes: u64,
    pub stack_alignment: u64,
    pub preserved: Vec<Register>,
}

#[derive(Clone, Debug)]
pub enum Callee {
    Direct(Symbol),
    Indirect(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The value's class may be another of the same bank than the instruction reads it at.
    Register(Value),
    /// Cut to the operand's width, zero-extended.
    Immediate(u64),
    Address(Address),
}

/// `base + index * scale + offset`. The offset may be one that the instruction cannot encode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub index: Option<(Value, u8)>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Base {
    Register(Value),
    Slot(SlotId),
    /// This function's arguments on the stack.
    Incoming,
    /// The stack arguments of the next call.
    Outgoing,
}

/// What is known of a load or a store, for ordering and folding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Memory {
    pub object: Object,
    /// Of the address actually accessed.
    pub align: u32,
    pub volatile: bool,
}

/// What an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    Unknown,
    /// Something that an ordinary parameter or a global's name points into.
    Outside,
    /// A `noalias` parameter's memory or part of the frame, by a number of its own.
    Private(u32),
}

impl Object {
    /// Whether a store to one can change what is read from the other.
    pub fn may_overlap(self, other: Object) -> bool {
        self == other || self == Object::Unknown || other == Object::Unknown
    }
}

#[derive(Clone, Debug)]
pub enum Exit {
    /// With a value for each of the block's parameters.
    Jump(BlockId, Vec<Value>),
    /// To `then` if the branch instruction is taken.
    Branch {
        instruction: InstructionId,
        inputs: Vec<Operand>,
        then: BlockId,
        otherwise: BlockId,
    },
    Return(Vec<(Value, Register)>),
    Unreachable,
}
