//! Reads GNU assembly back, by the very templates that print it.
//!
//! The text must be one that the assembler takes: the reader does not check that an operand can be encoded or that a
//! packet has room. Whatever it does not know, it refuses.

mod decode;
mod template;
mod text;

use lanelaw_spec::diagnostic::Position;
use rustc_hash::{FxHashMap, FxHashSet};

pub use decode::Decoder;
pub(crate) use template::{number, symbol};

use crate::instruction::InstructionId;
use crate::invariant::Invariant;
use crate::register::Register;

#[derive(Default)]
pub struct Assembly {
    pub statements: Vec<Statement>,
    /// The statement that each label of code comes before.
    pub labels: FxHashMap<String, usize>,
    /// The labels of every section.
    pub names: FxHashSet<String>,
    /// What follows each label in a section that cannot be written.
    pub constants: FxHashMap<String, Constant>,
    /// By the statement after an invariant, the steps that it says have run, each with an end.
    pub ahead: FxHashMap<usize, Vec<[Statement; 2]>>,
    /// The statements that are marked as starting a loop's next round.
    pub begun: FxHashSet<usize>,
}

pub struct Statement {
    pub position: Position,
    /// Whether it is in one packet with the statement before.
    pub joins: bool,
    pub content: Content,
}

pub enum Content {
    Code(String),
    Invariant(Invariant),
    /// A section ends, or has data in it.
    End,
}

#[derive(Default)]
pub struct Constant {
    pub align: u64,
    pub bytes: Vec<u8>,
}

/// What one or more statements do.
#[derive(Clone, Debug)]
pub enum Step {
    /// Each of these describes the text truly, as far as it does not trap. The narrowest come first.
    Run(Vec<Reading>),
    Jump(String),
    Call(String),
    CallIndirect(Register),
    Return,
    /// To the address that its own packet puts in the link register.
    ReturnAfter,
    Trap,
    Locate(Linked, Register),
    Push(Register),
    Pop(Register),
    Narrow,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Reading {
    pub instruction: InstructionId,
    pub inputs: Vec<Operand>,
    pub output: Option<Register>,
    pub label: Option<String>,
    pub timing: Timing,
}

/// When in its packet an instruction takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// Before the others read.
    Early,
    Usual,
    /// This input is what another member writes.
    Forwarded(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// Cut to the operand's width.
    Immediate(u64),
    Address(Address<Register>),
}

/// The sum of its parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address<R> {
    pub base: Option<R>,
    pub index: Option<(R, u8)>,
    pub linked: Option<Linked>,
    pub offset: i64,
}

/// A number that only the linker knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Linked {
    Whole(String),
    /// These two add up to the symbol's address.
    High(String),
    Low(String),
}
