//! The instructions that shuffles are made of where registers are too wide to search, and a network can route any byte.
//!
//! As with a [`crate::permute::Permute`], where each instruction puts each byte is derived from its meaning.

use crate::instruction::InstructionId;
use crate::register::ClassId;

#[derive(Clone, Debug)]
pub struct Networks {
    pub class: ClassId,
    /// Of two that cost the same, the earlier is preferred.
    pub moves: Vec<Move>,
    /// Take data and a control byte for each byte. At each power of two in turn, a byte whose control has that bit takes
    /// the one at that distance: `rising` from the least distance, and `falling` from the greatest.
    pub rising: InstructionId,
    pub falling: InstructionId,
    /// Takes a mask with a bit for each byte, and the registers for where it is set and clear.
    pub select: InstructionId,
    pub and: InstructionId,
}

/// An instruction that moves the bytes of one or two registers.
#[derive(Clone, Debug)]
pub struct Move {
    pub instruction: InstructionId,
    /// The values to try for its immediate or its scalar operand; just one if it has none.
    pub amounts: Vec<u64>,
    /// What takes the wanted register out of a pair.
    pub then: Option<InstructionId>,
}
