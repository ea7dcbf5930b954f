//! The x86 instructions that shuffles are made of. Of two that cost the same, the earlier is preferred.

use super::Level;
use crate::instruction::{Effect, Instruction, InstructionId};
use crate::permute::Permute;

/// One list serves every level: a name stands for each register form that the level has of it.
pub(super) fn all(level: Level, instructions: &[Instruction]) -> Vec<Permute> {
    let plain = instructions.iter().enumerate().filter(|(_, form)| form.effect == Effect::None);
    let names = plain.map(|(index, form)| (&*form.name, InstructionId::new(index))).collect();
    let mut list = List { instructions, names, permutes: Vec::new() };

    list.family("extracti128", 1..4);
    list.family("inserti128", [1, 0, 2, 3]);
    list.family("extracti256", [1]);
    list.family("inserti256", [1, 0]);
    for bits in [64, 32, 16, 8] {
        list.fixed(&format!("pbroadcast.i{bits}"));
        for wider in [16, 32, 64] {
            list.fixed(&format!("pmovzx.i{bits}.i{wider}"));
        }
    }
    list.family("pblend.i32", 0..256);
    list.family("pblend.i16", 0..256);
    for bits in [64, 32, 16, 8] {
        list.fixed(&format!("punpckl.i{bits}"));
        list.fixed(&format!("punpckh.i{bits}"));
    }
    for name in ["movq", "movsd", "movss", "movhlps"] {
        list.fixed(name);
    }
    for name in ["pshufd", "pshuflw", "pshufhw", "shufps", "permq"] {
        list.family(name, 0..256);
    }
    list.family("shufpd", 0..16);
    // Each half of the result is one of four halves, or zero.
    list.family("perm2i128", [0, 1, 2, 3, 8].into_iter().flat_map(|high| [0, 1, 2, 3, 8].map(|low| high << 4 | low)));
    for bits in [16, 32, 64] {
        list.family(&format!("psrl.i{bits}"), (8..bits).step_by(8));
        list.family(&format!("psll.i{bits}"), (8..bits).step_by(8));
    }
    for name in ["palignr", "psrldq", "pslldq"] {
        list.family(name, 1..16);
    }
    // From any lane to any lane, with none cleared.
    list.family("insertps", (0..256).step_by(16));
    list.family("shufi.i64", 0..256);
    list.family("align.i32", 1..16);
    for (from, to) in [(16, 8), (32, 8), (32, 16), (64, 8), (64, 16), (64, 32)] {
        list.fixed(&format!("pmov.i{from}.i{to}"));
    }

    for lane_bits in [16, 32] {
        list.each(&format!("packus.i{lane_bits}"), |instruction| Permute::Pack { instruction, lane_bits });
    }
    if level == Level::Sse2 {
        // There is no `packusdw` yet, and no `pshufb` to move a stray word.
        for shift in list.with_immediate("psra.i32") {
            list.each("packss.i32", |instruction| Permute::SignedPack { instruction, shift, lane_bits: 32 });
        }
        for extract in list.with_immediate("pextr.i16") {
            list.each("pinsr.i16", |insert| Permute::LaneMove { extract, insert, lanes: 8 });
        }
    }

    list.table("pand", 1, 8, [0, 0xff]);
    list.table("pshufb", 1, 8, [0x80].into_iter().chain(0..16));
    list.table("permilps", 1, 32, 0..4);
    list.table("permd", 0, 32, 0..16);
    list.table("permw", 0, 16, 0..32);
    list.table("permt2.i32", 1, 32, 0..32);
    list.table("permt2.i16", 1, 16, 0..64);
    list.table("pselect", 2, 8, [0, 0xff]);
    // Before VEX its mask must be in `xmm0`, which takes a copy each time.
    if level >= Level::Avx2 {
        list.table("pblendv.i8", 2, 8, [0, 0xff]);
    }
    list.each("por", Permute::Or);
    list.permutes
}

struct List<'a> {
    instructions: &'a [Instruction],
    /// Of those that do not touch memory, side by side so that they are quick to go through.
    names: Vec<(&'a str, InstructionId)>,
    permutes: Vec<Permute>,
}

impl List<'_> {
    /// The forms that do not touch memory.
    fn forms(&self, name: &str) -> Vec<InstructionId> {
        self.names.iter().filter(|form| form.0 == name).map(|form| form.1).collect()
    }

    fn with_immediate(&self, name: &str) -> Vec<InstructionId> {
        let mut forms = self.forms(name);
        forms.retain(|form| self.instructions[form.index()].inputs.iter().any(|input| input.class().is_none()));
        forms
    }

    fn each(&mut self, name: &str, permute: impl FnMut(InstructionId) -> Permute) {
        self.permutes.extend(self.forms(name).into_iter().map(permute));
    }

    fn fixed(&mut self, name: &str) {
        self.each(name, Permute::Fixed);
    }

    fn family(&mut self, name: &str, immediates: impl IntoIterator<Item = u64>) {
        let immediates = Vec::from_iter(immediates);
        let family = |instruction| Permute::Family { instruction, immediates: immediates.clone() };
        self.permutes.extend(self.with_immediate(name).into_iter().map(family));
    }

    fn table(&mut self, name: &str, control: usize, lane_bits: u32, values: impl IntoIterator<Item = u64>) {
        let values = Vec::from_iter(values);
        self.each(name, |instruction| Permute::Table { instruction, control, lane_bits, values: values.clone() });
    }
}
