//! Turns one definition of a vector instruction into each of its encodings.
//!
//! Below AVX2 that is the two-address `xmm` form, whose 16-byte memory operand must be aligned. At AVX2 it is the
//! three-address VEX form at `xmm` and at `ymm`.

use std::sync::Arc;

use lanelaw_spec::term::{Bits, Term};

use super::{IMM8, Set, fixed, or_memory};
use crate::define::{Draft, zip};
use crate::instruction::{Access, Constraint, Cost, Effect, Input, Machine, SIMPLE};
use crate::register::{ClassId, Register};
use crate::x86::Level;
use crate::x86::registers::{FLAGS, GPR, VECTOR, XMM, YMM};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// A vector register of the form's width.
    Whole,
    WholeOrMemory,
    /// The bottom of an `xmm`, or memory, of the form's width divided by this.
    Part(u32),
    /// The low bytes of a register, or that many bytes of memory.
    Low(ClassId, u32),
    /// A blend's mask, which only VEX can name.
    Selector,
    Immediate,
}

use Operand::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    /// The first input, unless the encoding is VEX.
    First,
    /// The first input, even under VEX.
    Accumulator,
    /// A vector register of the form's width that is not read.
    Fresh,
    /// An `xmm` whose upper lanes stay as they were. VEX names it twice.
    Merged,
    /// An `xmm`, whatever the form's width.
    Xmm,
    /// A general register, written at this many bits.
    General(u32),
    Flags,
}

#[must_use = "an instruction joins its table once it has a meaning"]
pub(super) struct Forms<'a> {
    set: &'a mut Set,
    name: String,
    mnemonic: String,
    since: Level,
    only: Option<ClassId>,
    operands: Vec<Operand>,
    destination: Destination,
    commutes: Option<(usize, usize)>,
    cost: Cost,
    also_loads: bool,
}

impl Set {
    /// An instruction from two vectors, the second of which may be in memory, to a third.
    ///
    /// A `#` in the mnemonic stands for the `x` or `y` that tells VEX's widths apart where the operands do not.
    pub(super) fn binary(&mut self, name: impl Into<String>, mnemonic: impl Into<String>) -> Forms<'_> {
        Forms {
            set: self,
            name: name.into(),
            mnemonic: mnemonic.into(),
            since: Level::Sse2,
            only: None,
            operands: vec![Whole, WholeOrMemory],
            destination: Destination::First,
            commutes: None,
            cost: SIMPLE,
            also_loads: false,
        }
    }

    /// An instruction from one vector, which may be in memory, to another.
    pub(super) fn unary(&mut self, name: impl Into<String>, mnemonic: impl Into<String>) -> Forms<'_> {
        self.binary(name, mnemonic).takes([WholeOrMemory]).writes(Destination::Fresh)
    }

    /// A vector instruction with the same operands in both encodings.
    pub(super) fn either(&mut self, name: impl Into<String>, syntax: &str) -> Draft<'_> {
        let prefix = if self.level >= Level::Avx2 { "v" } else { "" };
        self.table.define(name, format!("{prefix}{syntax}"))
    }

    /// The vector classes of this level, with their widths.
    pub(super) fn vectors(&self) -> &'static [(ClassId, u32)] {
        if self.level >= Level::Avx2 { &[(XMM, 128), (YMM, 256)] } else { &[(XMM, 128)] }
    }
}

impl Forms<'_> {
    pub fn since(self, level: Level) -> Self {
        Forms { since: level.max(self.since), ..self }
    }

    pub fn only(self, class: ClassId) -> Self {
        Forms { only: Some(class), ..self }
    }

    pub fn takes(self, operands: impl Into<Vec<Operand>>) -> Self {
        Forms { operands: operands.into(), ..self }
    }

    /// Adds an immediate after the other operands.
    pub fn with_immediate(mut self) -> Self {
        self.operands.push(Immediate);
        self
    }

    pub fn writes(self, destination: Destination) -> Self {
        Forms { destination, ..self }
    }

    pub fn commutes(self) -> Self {
        self.commutes_if(true)
    }

    pub fn commutes_if(self, commutes: bool) -> Self {
        Forms { commutes: commutes.then_some((0, 1)), ..self }
    }

    pub fn cost(self, cost: Cost) -> Self {
        Forms { cost, ..self }
    }

    /// Adds forms that take an address, for an instruction that reads fewer bytes than any plain load.
    pub fn also_loads(self) -> Self {
        Forms { also_loads: true, ..self }
    }

    /// Each lane of the result comes from the same lane of two inputs.
    pub fn lanewise(self, bits: u32, op: impl Fn(Term, Term) -> Term + Send + Sync + 'static) {
        self.whole(move |_, inputs, _| zip(bits, &inputs[0], &inputs[1], &op));
    }

    /// Each 128-bit half of the result comes from the same half of each vector, and from the immediate.
    pub fn by_halves(self, op: impl Fn(&[Bits]) -> Bits + Send + Sync + 'static) {
        self.whole(move |_, inputs, width| {
            let half = |input: &Bits, low| if input.width() == width { input.slice(low, 128) } else { input.clone() };
            (0..width).step_by(128).map(|low| op(&Vec::from_iter(inputs.iter().map(|x| half(x, low))))).collect()
        });
    }

    /// The result, given the inputs and the form's width.
    pub fn whole(mut self, meaning: impl Fn(&mut dyn Machine, &[Bits], u32) -> Bits + Send + Sync + 'static) {
        let meaning = Arc::new(meaning);
        for &(class, width) in self.set.vectors() {
            if self.set.level < self.since || self.only.is_some_and(|only| only != class) {
                continue;
            }
            let mut inputs: Vec<Input> = self.operands.iter().map(|&x| self.input(x, class, width)).collect();
            let direct = Arc::clone(&meaning);
            self.draft(class).takes(inputs.clone()).means(move |machine, inputs| direct(machine, inputs, width));

            let in_memory = inputs.iter().enumerate().find_map(|(index, input)| match *input {
                Input::Register { class, memory: Some(access), .. } => Some((index, class, access)),
                _ => None,
            });
            if let Some((index, source, access @ Access { bytes, .. })) = in_memory.filter(|_| self.also_loads) {
                inputs[index] = Input::Address;
                let (meaning, register_bits) = (Arc::clone(&meaning), if source == GPR { 64 } else { 128 });
                self.draft(class).takes(inputs).effect(Effect::Loads(access)).means(move |machine, inputs| {
                    let mut inputs = inputs.to_vec();
                    inputs[index] = machine.load(inputs[index].term(), bytes).resize(register_bits);
                    meaning(machine, &inputs, width)
                });
            }
        }
    }

    fn vex(&self) -> bool {
        self.set.level >= Level::Avx2
    }

    fn input(&self, operand: Operand, class: ClassId, width: u32) -> Input {
        let sized = |class, bytes| or_memory(class, bytes, if bytes == 16 && !self.vex() { 16 } else { 1 });
        match operand {
            Selector if !self.vex() => fixed(class, Register { bank: VECTOR, unit: 0 }),
            Whole | Selector => Input::register(class),
            WholeOrMemory => sized(class, width / 8),
            Part(divisor) => sized(XMM, width / 8 / divisor),
            Low(class, bytes) => sized(class, bytes),
            Immediate => IMM8,
        }
    }

    /// One form, without its inputs and its meaning.
    fn draft(&mut self, class: ClassId) -> Draft<'_> {
        let vex = self.vex();
        let tied = self.destination == Destination::Accumulator || self.destination == Destination::First && !vex;
        let (output, mut operands) = match self.destination {
            Destination::Merged if vex => (XMM, vec!["{out}".to_string(); 2]),
            Destination::Merged | Destination::Xmm => (XMM, vec!["{out}".into()]),
            Destination::General(64) => (GPR, vec!["{out}".into()]),
            Destination::General(_) => (GPR, vec!["{out:d}".into()]),
            Destination::Flags => (FLAGS, Vec::new()),
            Destination::First | Destination::Accumulator | Destination::Fresh => (class, vec!["{out}".into()]),
        };
        operands.extend(self.operands.iter().enumerate().skip(tied.into()).map(|(index, operand)| match operand {
            Low(GPR, ..=4) => format!("{{{index}:d}}"),
            _ => format!("{{{index}}}"),
        }));
        operands.reverse();
        let width_letter = if class == YMM { "y" } else { "x" };
        let mnemonic = self.mnemonic.replace('#', if vex { width_letter } else { "" });
        self.set
            .either(&self.name, &format!("{mnemonic} {}", operands.join(", ")))
            .gives_at(output, if tied { Constraint::Tied(0) } else { Constraint::Free })
            .commutes(self.commutes)
            .cost(self.cost)
    }
}
