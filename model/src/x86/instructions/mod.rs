//! The instructions of x86-64, by topic.
//!
//! A name is the mnemonic without its `v`, with the element as a suffix: `padd.i16` is `paddw` and `vpaddw`, at every
//! width. Inputs are in Intel's order, first source first. Meanings take MXCSR to be as a process starts with it:
//! rounding to nearest even, subnormals kept, exceptions masked.

mod convert;
mod evex;
mod flags;
mod float;
mod forms;
mod integer;
mod mask;
mod memory;
mod permute;
mod scalar;
mod scattered;
mod transfer;

use lanelaw_spec::term::{Bits, Term};

use super::Level;
use super::registers::{GPR, STATUS};
use crate::define::Table;
use crate::instruction::{Access, Input, Instruction, Machine};
use crate::register::{ClassId, Register};
use crate::target::Target;

const EFLAGS: Register = Register { bank: STATUS, unit: 0 };

const IMM8: Input = Input::Immediate { bits: 8, signed: false };

/// Each lane width, with the letter that vector mnemonics end in.
const LANES: [(u32, char); 4] = [(8, 'b'), (16, 'w'), (32, 'd'), (64, 'q')];

/// The instructions of one level, as they are defined.
struct Set {
    level: Level,
    table: Table,
}

pub(super) fn all(level: Level) -> Vec<Instruction> {
    let mut set = Set { level, table: Table::with_room(if level >= Level::Avx512 { 2800 } else { 900 }) };
    let topics = [
        memory::define,
        scalar::define,
        flags::define,
        integer::define,
        permute::define,
        transfer::define,
        float::define,
        convert::define,
    ];
    topics.iter().for_each(|define| define(&mut set));
    if level >= Level::Avx512 {
        mask::define(&mut set);
        evex::define(&mut set);
        scattered::define(&mut set);
    }
    set.table.0
}

/// What only other compilers use. On AVX-512 that is each form of AVX2 that has another name there.
pub(super) fn foreign(target: &Target) -> Vec<Instruction> {
    let mut set = Set { level: Level::Avx2, table: Table::default() };
    if target.features.contains(&"avx2") {
        convert::define_foreign(&mut set);
    }
    if target.features.contains(&"avx512") {
        let is_known = |old: &Instruction| target.instructions.iter().any(|own| own.syntax == old.syntax);
        set.table.0.extend(all(Level::Avx2).into_iter().filter(|old| !is_known(old)));
    }
    set.table.0
}

/// The size at which an instruction uses general registers.
#[derive(Clone, Copy)]
struct Size {
    bits: u32,
    /// What the mnemonic ends in.
    suffix: char,
    /// What a template puts after the operand's number.
    spelling: &'static str,
}

const BYTE: Size = Size { bits: 8, suffix: 'b', spelling: ":b" };
const WORD: Size = Size { bits: 16, suffix: 'w', spelling: ":w" };
const LONG: Size = Size { bits: 32, suffix: 'l', spelling: ":d" };
const QUAD: Size = Size { bits: 64, suffix: 'q', spelling: "" };
const SIZES: [Size; 4] = [BYTE, WORD, LONG, QUAD];

impl Size {
    /// A template with `#` as this size's suffix and `:#` as its spelling.
    fn syntax(self, template: &str) -> String {
        template.replace(":#", self.spelling).replace('#', &self.suffix.to_string())
    }

    fn register_or_memory(self) -> Input {
        or_memory(GPR, self.bits / 8, 1)
    }

    /// The widest immediate. A 64-bit instruction sign-extends one of 32 bits.
    fn immediate(self) -> Input {
        Input::Immediate { bits: self.bits.min(32), signed: true }
    }

    /// A register or an immediate, at this size.
    fn read(self, operand: &Bits) -> Term {
        let whole = operand.term();
        if whole.width() < self.bits { whole.sext(self.bits) } else { whole.trunc(self.bits) }
    }
}

/// A general register after `value` is written to it. A 32-bit write clears the rest; a narrower one does not.
fn written(machine: &mut dyn Machine, value: Term) -> Bits {
    match value.width() {
        32 | 64 => value.zext(64).into(),
        bits => Bits::from(value).then(machine.unspecified(64 - bits)),
    }
}

const fn or_memory(class: ClassId, bytes: u32, align: u32) -> Input {
    Input::Register { class, fixed: None, memory: Some(Access { bytes, align }) }
}

const fn fixed(class: ClassId, register: Register) -> Input {
    Input::Register { class, fixed: Some(register), memory: None }
}
