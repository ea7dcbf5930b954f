//! What finishing code needs from a target besides the instructions that rules select: its stack, its moves, its
//! address forms and its assembler's spellings.
//!
//! Wherever a modelled instruction exists, a frame names it, so that it is tested and interpreted like any other.

use crate::instruction::{Effect, Input, Instruction, InstructionId};
use crate::packet::Packets;
use crate::register::{BankId, ClassId, Register};
use crate::sequence::Sequence;
use crate::target::Target;

#[derive(Clone, Debug)]
pub struct Frame {
    pub stack: Stack,
    /// The class of a pointer.
    pub word: ClassId,
    /// Never allocated, and free for use within one step, as to reach a far offset.
    pub scratch: Option<Register>,
    /// Reads as zero, whatever is written to it.
    pub zero: Option<Register>,
    /// The bank in which every write of a register clears the rest of its unit.
    pub clears: Option<BankId>,
    /// The class whose writes put ones in the rest of their unit, and whose reads count on them.
    pub boxed: Option<ClassId>,
    /// By class.
    pub moves: Vec<Moves>,
    /// The instructions that make a value from nothing, or from one immediate, the cheapest first.
    pub sources: Vec<InstructionId>,
    /// On two words.
    pub add: InstructionId,
    /// On a word and a signed immediate.
    pub add_immediate: InstructionId,
    pub and_immediate: InstructionId,
    /// Whether an instruction can spell an address with an index at this scale, or none, and this offset.
    pub encodes: fn(&Instruction, Option<u8>, i64) -> bool,
    /// Whether an operand can name a pool entry. If not, its address is put into the scratch register.
    pub reaches_pool: bool,
    /// Proposes steps, without inputs, whose last leaves these bytes in a register of the class.
    pub build_constant: fn(&Target, ClassId, &[u8]) -> Option<Sequence>,
    /// Other code runs slowly while a register of this class's bank holds more bits than the class has.
    pub narrow: Option<ClassId>,
    pub packets: Option<Packets>,
    pub configuration: Option<Configuration>,
    pub scalable: Option<Scalable>,
    pub syntax: Syntax,
}

/// Implicit state that many instructions read and few change, such as `vl` and `vtype`, and that is therefore kept from
/// block to block. It may be invalid on entry to a function and after a call. Every setter makes it valid.
///
/// Its lowest [`crate::vectorwise::INDEX_BITS`] are a length. Setters that are asked for the same one, and whose greatest
/// is the same, give the same.
#[derive(Clone, Debug)]
pub struct Configuration {
    pub class: ClassId,
    /// The instructions that do not read it, and yet are illegal while it is invalid.
    pub needed_by: Vec<InstructionId>,
    /// A setter for when any will do. Its inputs are immediates, which may be zero.
    pub setter: InstructionId,
    /// Families of setters that give one length from equal inputs.
    pub same_length: Vec<Vec<InstructionId>>,
    /// The instructions that do the same after any setter of a family, in order. The state is their last input.
    pub reads_length: Vec<InstructionId>,
    /// From an instruction's name, that of one which does the same with an unsigned immediate for its one word.
    pub with_immediate: fn(&str) -> Option<String>,
}

/// How to reach into a frame whose size depends on `vscale`. The target has a scratch register too.
#[derive(Clone, Copy, Debug)]
pub struct Scalable {
    pub bank: BankId,
    /// Gives the bytes in a unit of the bank, from no inputs.
    pub unit_bytes: InstructionId,
    /// A second scratch register, which is never allocated, and which such a frame saves.
    pub spare: Register,
    /// On two words.
    pub subtract: InstructionId,
    pub multiply: InstructionId,
    /// On a word and an immediate.
    pub shift_left: InstructionId,
}

/// The stack grows downward.
#[derive(Clone, Copy, Debug)]
pub struct Stack {
    pub pointer: Register,
    /// Keeps the way back when the stack pointer is rounded down. Every convention preserves it.
    pub frame_pointer: Register,
    /// Where a call leaves the return address. With `None` it is pushed, and saved registers are pushed too.
    pub link: Option<Register>,
    /// Of the stack pointer, just before a call.
    pub alignment: u64,
    /// The bytes below the stack pointer that only a call disturbs.
    pub red_zone: u64,
    /// The size of the guard below the stack, if a frame must not step over it.
    pub guard_bytes: Option<u64>,
}

/// How a whole register of a class is moved, where one instruction does it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moves {
    pub copy: Option<InstructionId>,
    pub load: Option<InstructionId>,
    pub store: Option<InstructionId>,
}

/// The assembler's spellings. In a template, `{0}` is a register and `{label}` a label or a symbol.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// Directives that open a file.
    pub preamble: &'static [&'static str],
    pub comment: &'static str,
    /// Appends a register, given its name in its class, its unit, and the letter in the template.
    pub register: fn(&mut String, &str, u8, Option<char>),
    /// What comes before an immediate.
    pub immediate: &'static str,
    pub address: SpellAddress,
    pub read_address: ReadAddress,
    /// An immediate of at least so many bits may be written with a sign or without.
    pub wrapping_bits: u32,
    /// Of the directive `.word`.
    pub word_bytes: usize,
    /// What other compilers write, and the same in the templates' own words. These are trusted.
    pub aliases: &'static [(&'static str, &'static str)],
    /// A pool entry as an operand.
    pub literal: &'static str,
    pub jump: &'static str,
    /// `None` if the assembler makes a jump reach across any function.
    pub far_jump: Option<FarJump>,
    pub call: ByReach,
    /// Where `call` takes no name in quotes, what calls one that needs them. It may use the scratch register.
    pub call_quoted: Option<ByReach>,
    pub call_indirect: &'static str,
    pub locate: ByReach,
    /// Gives only the high part of an address. It is never printed.
    pub locate_high: &'static str,
    pub ret: &'static str,
    pub trap: &'static str,
    /// These three are empty on a target whose frames have no such step.
    pub push: &'static str,
    pub pop: &'static str,
    pub narrow: &'static str,
    /// Marks a function that takes or gives scalable registers.
    pub scalable_signature: &'static str,
}

/// Appends an address, given the names of the base and the index, the offset, and the letter in the template.
pub type SpellAddress = fn(&mut String, &str, Option<(&str, u8)>, i64, Option<char>);

/// The address that a text starts with, and the rest of it, given the letter in the template.
pub type ReadAddress = fn(&str, Option<char>) -> Option<(crate::assembly::Address<&str>, &str)>;

/// Appends a number in decimal.
pub fn decimal(text: &mut String, number: impl itoa::Integer) {
    text.push_str(itoa::Buffer::new().format(number));
}

/// It may use the scratch register.
#[derive(Clone, Copy, Debug)]
pub struct FarJump {
    pub syntax: &'static str,
    /// How many steps the usual jump surely gets across.
    pub beyond: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct ByReach {
    /// For a symbol of this module that nothing can replace.
    pub local: &'static str,
    /// Through the dynamic linker's tables.
    pub global: &'static str,
}

impl Frame {
    pub fn moves(&self, class: ClassId) -> Moves {
        self.moves.get(class.index()).copied().unwrap_or_default()
    }
}

/// A target's instructions, while its frame is being described.
#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a>(pub &'a [Instruction]);

impl Catalog<'_> {
    fn find(self, name: &str, fits: impl Fn(&Instruction) -> bool) -> Option<InstructionId> {
        self.0.iter().position(|instruction| instruction.name == name && fits(instruction)).map(InstructionId::new)
    }

    /// The form of an instruction whose last input is an immediate, or is not.
    pub fn form(self, name: &str, immediate: bool) -> InstructionId {
        let fits = |found: &Instruction| matches!(found.inputs.last(), Some(Input::Immediate { .. })) == immediate;
        self.find(name, fits).expect("a frame names instructions of its own target")
    }

    /// For each class, `copy` and the `load` and `store` with the given suffix, as far as they exist.
    pub fn moves(self, suffixes: &[(ClassId, &str)]) -> Vec<Moves> {
        let mut moves = Vec::new();
        for &(class, suffix) in suffixes {
            let gives = |found: &Instruction| found.output.is_some_and(|output| output.class == class);
            let takes = |found: &Instruction| found.inputs.iter().any(|input| input.class() == Some(class));
            moves.resize(moves.len().max(class.index() + 1), Moves::default());
            moves[class.index()] = Moves {
                copy: self.find("copy", gives),
                load: self.find(&format!("load.{suffix}"), gives),
                store: self.find(&format!("store.{suffix}"), takes),
            };
        }
        moves
    }

    pub fn sources(self) -> Vec<InstructionId> {
        let is_source = |found: &Instruction| {
            matches!(found.inputs[..], [] | [Input::Immediate { .. }]) && found.effect == Effect::None
        };
        let mut sources: Vec<usize> = (0..self.0.len()).filter(|&id| is_source(&self.0[id])).collect();
        sources.sort_by_key(|&id| (self.0[id].cost, self.0[id].inputs.len()));
        sources.into_iter().map(InstructionId::new).collect()
    }
}

/// The narrowest lane, of `widths` bits, that `bytes` repeat.
pub(crate) fn repeated_lane(bytes: &[u8], widths: &[u32]) -> Option<(u32, u64)> {
    widths.iter().find_map(|&bits| {
        let lane =
            bytes.get(..bits as usize / 8).filter(|lane| bytes.chunks(lane.len()).all(|other| other == *lane))?;
        Some((bits, lane.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))))
    })
}
