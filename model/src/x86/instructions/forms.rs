//! Turns one definition of a vector instruction into each of its encodings.
//!
//! Below AVX2 that is the two-address `xmm` form, whose 16-byte memory operand must be aligned. At AVX2 it is the
//! three-address VEX form at `xmm` and at `ymm`. AVX-512 adds `zmm`, and the forms that mask their result or
//! broadcast an operand. The assembler chooses between VEX and EVEX by the operands.

use std::ops::RangeInclusive;
use std::sync::Arc;

use lanelaw_spec::term::{Bits, Term};

use super::{IMM8, Set, fixed, or_memory};
use crate::define::{Draft, digit, splat, zip};
use crate::instruction::{Access, Constraint, Cost, Effect, Input, Machine, Meaning, SIMPLE};
use crate::register::{ClassId, Register};
use crate::x86::Level;
use crate::x86::registers::{FLAGS, GPR, K, VECTOR, VEX_XMM, VEX_YMM, XMM, YMM, ZMM};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// A vector register of the form's width.
    Whole,
    WholeOrMemory,
    /// The bottom of a register, or memory, of the form's width divided by this.
    Part(u32),
    /// The low bytes of a register, or that many bytes of memory.
    Low(ClassId, u32),
    /// The low 32 or 64 bits of a general register, and never memory.
    General(u32),
    /// A blend's mask, which only VEX can name.
    Selector,
    Immediate,
    /// An immediate of so many bits.
    Short(u32),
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
    /// The narrowest register that holds the form's width divided by this.
    Part(u32),
    /// A `k` register, with a bit for each lane and zeros above.
    Mask,
    /// A general register, written at this many bits.
    General(u32),
    Flags,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Variant {
    Plain,
    /// `NAME.broadcast`: the input at this place is one lane in memory, this many times over.
    Broadcast(usize, u32),
    /// `NAME.zero` takes a mask first, and clears the lanes that it leaves out.
    Zero,
    /// `NAME.merge` takes a register and a mask first, and keeps that register's lanes where the mask is clear.
    Merge,
}

#[must_use = "an instruction joins its table once it has a meaning"]
pub(super) struct Forms<'a> {
    set: &'a mut Set,
    name: String,
    mnemonic: String,
    since: Level,
    widths: RangeInclusive<u32>,
    vex_only: bool,
    masks: Option<u32>,
    broadcasts: Option<u32>,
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
            widths: 128..=512,
            vex_only: false,
            masks: None,
            broadcasts: None,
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

    /// What the mnemonics that move 128 bits end in.
    pub(super) fn block(&self) -> &'static str {
        if self.level >= Level::Avx512 { "i32x4" } else { "i128" }
    }

    /// The vector classes of this level, with their widths.
    pub(super) fn vectors(&self) -> &'static [(ClassId, u32)] {
        let count = 1 + usize::from(self.level >= Level::Avx2) + usize::from(self.level >= Level::Avx512);
        &[(XMM, 128), (YMM, 256), (ZMM, 512)][..count]
    }
}

impl Forms<'_> {
    pub fn since(self, level: Level) -> Self {
        Forms { since: level.max(self.since), ..self }
    }

    pub fn only(self, class: ClassId) -> Self {
        let width = 128 << (class.index() - XMM.index());
        Forms { widths: width..=width, ..self }
    }

    /// Leaves out the `xmm` form.
    pub fn wide(self) -> Self {
        Forms { widths: 256..=512, ..self }
    }

    /// EVEX has no such instruction, or one that does something else. So there is no `zmm` form, and the others name
    /// only the first sixteen registers.
    pub fn vex_only(self) -> Self {
        self.vex_only_if(true)
    }

    pub fn vex_only_if(self, vex_only: bool) -> Self {
        Forms { vex_only, ..self }
    }

    /// Adds EVEX's forms that mask a result of such lanes.
    pub fn masks(self, bits: u32) -> Self {
        Forms { masks: Some(bits), ..self }
    }

    /// Adds EVEX's form that broadcasts such a lane from memory. There is none for bytes and words.
    pub fn broadcasts(self, bits: u32) -> Self {
        Forms { broadcasts: Some(bits), ..self }
    }

    /// Both [`Forms::masks`] and [`Forms::broadcasts`].
    pub fn elements(self, bits: u32) -> Self {
        self.masks(bits).broadcasts(bits)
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
        self.commuting(commutes.then_some((0, 1)))
    }

    pub fn commuting(self, commutes: Option<(usize, usize)>) -> Self {
        Forms { commutes, ..self }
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

    /// Each bit of a mask says whether the same lane of two inputs passes a test.
    pub fn compares(self, bits: u32, test: impl Fn(Term, Term) -> Term + Send + Sync + 'static) {
        let forms = self.writes(Destination::Mask).masks(1).broadcasts(bits);
        forms.whole(move |_, inputs, _| zip(bits, &inputs[0], &inputs[1], &test).resize(64));
    }

    /// Each 128-bit block of the result comes from the same block of each vector, and from the immediate.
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
            if self.set.level < self.since || !self.widths.contains(&width) || self.vex_only && class == ZMM {
                continue;
            }
            let inputs: Vec<Input> = self.operands.iter().map(|&x| self.input(x, width)).collect();
            let meaning = Arc::clone(&meaning);
            let meaning: Meaning = Arc::new(move |machine, inputs| meaning(machine, inputs, width));
            let direct = Arc::clone(&meaning);
            self.draft(width, Variant::Plain).takes(inputs.iter().copied()).means(move |machine, x| direct(machine, x));
            self.loading(width, &inputs, &meaning);
            self.masking(width, &inputs, &meaning);
        }
    }

    /// The forms that take an address in place of the operand that may be memory.
    fn loading(&mut self, width: u32, inputs: &[Input], meaning: &Meaning) {
        let in_memory = inputs.iter().enumerate().find_map(|(index, input)| match *input {
            Input::Register { class, memory: Some(access), .. } => Some((index, class, access)),
            _ => None,
        });
        let Some((index, source, whole)) = in_memory else { return };
        let register_bits = if source == GPR { 64 } else { (8 * whole.bytes).max(128) };
        let lane = self.broadcasts.filter(|&bits| bits >= 32 && self.evex());
        let broadcast =
            lane.map(|bits| (Variant::Broadcast(index, width / bits), Access { bytes: bits / 8, align: 1 }));
        for (variant, access) in self.also_loads.then_some((Variant::Plain, whole)).into_iter().chain(broadcast) {
            let (mut inputs, meaning) = (inputs.to_vec(), Arc::clone(meaning));
            inputs[index] = Input::Address;
            self.draft(width, variant).takes(inputs).effect(Effect::Loads(access)).means(move |machine, inputs| {
                let mut inputs = inputs.to_vec();
                let loaded = machine.load(inputs[index].term(), access.bytes);
                inputs[index] =
                    if variant == Variant::Plain { loaded.resize(register_bits) } else { splat(loaded.term(), width) };
                meaning(machine, &inputs)
            });
        }
    }

    fn masking(&mut self, width: u32, inputs: &[Input], meaning: &Meaning) {
        let Some(bits) = self.masks.filter(|_| self.evex()) else { return };
        let (mask, zeroing) = (Input::register(K), Arc::clone(meaning));
        self.draft(width, Variant::Zero).takes([mask]).takes(inputs.iter().copied()).means(move |machine, x| {
            let result = zeroing(machine, &x[1..]);
            blend(bits, &x[0], &result, &Bits::zeros(result.width()))
        });
        if self.destination != Destination::Mask {
            let (old, merging) = (Input::register(holder(width)), Arc::clone(meaning));
            let draft = self.draft(width, Variant::Merge).takes([old, mask]).takes(inputs.iter().copied());
            draft.means(move |machine, x| blend(bits, &x[1], &merging(machine, &x[2..]), &x[0]));
        }
    }

    fn vex(&self) -> bool {
        self.set.level >= Level::Avx2
    }

    fn evex(&self) -> bool {
        self.set.level >= Level::Avx512 && !self.vex_only
    }

    /// The registers of at least `bits` bits that the instruction can name.
    fn class(&self, bits: u32) -> ClassId {
        match holder(bits) {
            class if self.set.level < Level::Avx512 || !self.vex_only => class,
            XMM => VEX_XMM,
            _ => VEX_YMM,
        }
    }

    fn input(&self, operand: Operand, width: u32) -> Input {
        let sized = |class, bytes| or_memory(class, bytes, if bytes == 16 && !self.vex() { 16 } else { 1 });
        match operand {
            Selector if !self.vex() => fixed(XMM, Register { bank: VECTOR, unit: 0 }),
            Whole | Selector => Input::register(self.class(width)),
            WholeOrMemory => sized(self.class(width), width / 8),
            Part(divisor) => sized(self.class(width / divisor), width / 8 / divisor),
            Low(XMM, bytes) => sized(self.class(128), bytes),
            Low(class, bytes) => sized(class, bytes),
            General(_) => Input::register(GPR),
            Immediate => IMM8,
            Short(bits) => Input::Immediate { bits, signed: false },
        }
    }

    /// One form, without its inputs and its meaning.
    fn draft(&mut self, width: u32, variant: Variant) -> Draft<'_> {
        let vex = self.vex();
        let tied = self.destination == Destination::Accumulator || self.destination == Destination::First && !vex;
        let (suffix, first, out) = match variant {
            Variant::Plain => ("", 0, "{out}"),
            Variant::Broadcast(..) => (".broadcast", 0, "{out}"),
            Variant::Zero if self.destination == Destination::Mask => (".zero", 1, r"{out} \{{0}}"),
            Variant::Zero => (".zero", 1, r"{out} \{{0}} \{z}"),
            Variant::Merge => (".merge", 2, r"{out} \{{1}}"),
        };
        let (output, written) = match self.destination {
            Destination::Merged => (self.class(128), &[out, out][..1 + usize::from(vex)]),
            Destination::Xmm => (self.class(128), &[out][..]),
            Destination::Part(divisor) => (self.class(width / divisor), &[out][..]),
            Destination::General(64) => (GPR, &[out][..]),
            Destination::General(_) => (GPR, &["{out:d}"][..]),
            Destination::Mask => (K, &[out][..]),
            Destination::Flags => (FLAGS, &[][..]),
            Destination::First | Destination::Accumulator | Destination::Fresh => (self.class(width), &[out][..]),
        };
        let width_letter = match width {
            128 if vex => "x",
            256 => "y",
            _ => "",
        };
        // Every process makes thousands of these, so the text is put together in one buffer.
        let (mut syntax, mut separator) = (String::with_capacity(64), " ");
        let (stem, rest) = self.mnemonic.split_once('#').map_or((&*self.mnemonic, None), |it| (it.0, Some(it.1)));
        syntax.extend([if vex { "v" } else { "" }, stem]);
        syntax.extend(rest.into_iter().flat_map(|rest| [width_letter, rest]));
        for (place, operand) in self.operands.iter().enumerate().skip(tied.into()).rev() {
            syntax.extend([std::mem::replace(&mut separator, ", "), "{", digit(first + place)]);
            match (operand, variant) {
                (Low(GPR, ..=4) | General(32), _) => syntax += ":d}",
                (_, Variant::Broadcast(at, copies)) if at == first + place => syntax += &format!(r"}}\{{1to{copies}}}"),
                _ => syntax += "}",
            }
        }
        written.iter().for_each(|out| syntax.extend([std::mem::replace(&mut separator, ", "), out]));
        let commutes = self.commutes.filter(|_| !matches!(variant, Variant::Broadcast(..)));
        let merges = variant == Variant::Merge;
        self.set
            .table
            .define([&self.name, suffix].concat(), syntax)
            .gives_at(output, if tied || merges { Constraint::Tied(0) } else { Constraint::Free })
            .commutes(commutes.map(|(a, b)| (a + first, b + first)))
            // A merge may need a copy, so a blend of a result that is there anyway is better.
            .cost(self.cost + Cost::from(merges))
    }
}

/// The narrowest vector class that has this many bits.
pub(super) fn holder(bits: u32) -> ClassId {
    match bits {
        ..=128 => XMM,
        129..=256 => YMM,
        _ => ZMM,
    }
}

/// The lanes of `chosen` whose bits are set in `mask`, and those of `other` elsewhere.
pub(super) fn blend(bits: u32, mask: &Bits, chosen: &Bits, other: &Bits) -> Bits {
    let mut enabled = mask.lanes(1).into_iter();
    zip(bits, chosen, other, |a, b| enabled.next().expect("a mask has a bit for each lane").select(a, b))
}
