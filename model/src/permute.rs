//! The instructions that shuffle synthesis may use.
//!
//! An entry names an instruction and says how it is operated. Where it puts each byte is not written here: that is
//! derived from the instruction's meaning.

use crate::instruction::InstructionId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Permute {
    /// Moves the bytes of one or two registers, always in the same way.
    Fixed(InstructionId),
    /// Moves them in another way for each of these values of its immediate.
    Family { instruction: InstructionId, immediates: Vec<u64> },
    /// Makes each lane of the result as that lane of input `control` says, which holds one of `values`.
    Table { instruction: InstructionId, control: usize, lane_bits: u32, values: Vec<u64> },
    /// Narrows lanes of `lane_bits`, and changes no value if their upper halves are zero.
    Pack { instruction: InstructionId, lane_bits: u32 },
    /// Narrows lanes of `lane_bits`, and changes no value once `shift` has brought their upper halves down with the sign.
    SignedPack { instruction: InstructionId, shift: InstructionId, lane_bits: u32 },
    /// Takes any of `lanes` lanes out of one register and puts it into any lane of another.
    LaneMove { extract: InstructionId, insert: InstructionId, lanes: u64 },
    /// Joins two registers of which, at each byte, one is zero.
    Or(InstructionId),
}
