//! The instructions that shuffles are made of: searched for in general registers, and routed in vectors.

use super::registers::{R, RR, V, VECTOR_BYTES, VV};
use crate::instruction::{Input, Instruction, InstructionId};
use crate::network::{Move, Networks};
use crate::permute::Permute;
use crate::register::ClassId;

/// The forms of an instruction whose first input is of `class`, and whose last is an immediate or is not.
fn forms(instructions: &[Instruction], name: &str, class: ClassId, immediate: bool) -> Vec<InstructionId> {
    let fits = |form: &Instruction| {
        form.name == name
            && form.inputs[0].class() == Some(class)
            && matches!(form.inputs.last(), Some(Input::Immediate { .. })) == immediate
    };
    (0..instructions.len()).filter(|&index| fits(&instructions[index])).map(InstructionId::new).collect()
}

pub(super) fn scalar(instructions: &[Instruction]) -> Vec<Permute> {
    let mut permutes = Vec::new();
    for class in [R, RR] {
        let within = |name: &str, immediate| {
            let forms = forms(instructions, name, class, immediate).into_iter();
            forms.filter(move |form| instructions[form.index()].output.is_some_and(|output| output.class == class))
        };
        let fixed = "combine.ll combine.lh combine.hl combine.hh swiz vsplat.i8 shuffe.i8 shuffo.i8 shuffe.i16 \
            shuffo.i16 packe.i8 packo.i8 packe.i16 packo.i16";
        permutes.extend(fixed.split_whitespace().flat_map(|name| within(name, false)).map(Permute::Fixed));
        let mut family = |name: &str, immediates: Vec<u64>| {
            permutes.extend(
                within(name, true).map(|instruction| Permute::Family { instruction, immediates: immediates.clone() }),
            );
        };
        for bits in [16, 32, 64] {
            for name in ["lsr", "asl", "rol"] {
                family(&format!("{name}.i{bits}"), (8..bits).step_by(8).collect());
            }
        }
        family("valign", (1..8).collect());
        family("vsplice", (1..8).collect());
        let mask = |instruction| Permute::Table { instruction, control: 1, lane_bits: 8, values: vec![0, 0xff] };
        permutes.extend(within("and", false).map(mask));
        permutes.extend(within("or", false).map(Permute::Or));
    }
    permutes
}

pub(super) fn networks(instructions: &[Instruction]) -> Networks {
    let form = |name: &str, class, immediate| forms(instructions, name, class, immediate)[0];
    let one =
        |name: &str, immediate, amounts: Vec<u64>| Move { instruction: form(name, V, immediate), amounts, then: None };
    let fixed = "shuffe.i8 shuffo.i8 shuffe.i16 shuffo.i16 packe.i8 packo.i8 packe.i16 packo.i16 vdeale vshuff.i8 \
        vshuff.i16 vdeal.i8 vdeal.i16";
    let mut moves: Vec<Move> = fixed.split_whitespace().map(|name| one(name, false, vec![0])).collect();
    moves.extend(["valign", "vlalign"].map(|name| one(name, true, (1..8).collect())));
    moves.extend(["vror", "valign"].map(|name| one(name, false, (1..VECTOR_BYTES.into()).collect())));
    // Minus a size interleaves or parts elements of that size, and the size itself transposes them.
    let sizes = (0..VECTOR_BYTES.ilog2()).map(|level| 1u64 << level);
    for half in ["low", "high"] {
        let pair = |name| Move { then: Some(form(half, VV, false)), ..one(name, false, Vec::new()) };
        let negated = sizes.clone().map(u64::wrapping_neg);
        moves.push(Move { amounts: negated.clone().collect(), ..pair("vdeal") });
        moves.push(Move { amounts: negated.chain(sizes.clone()).collect(), ..pair("vshuff") });
    }
    let (rising, falling, and) = (form("vrdelta", V, false), form("vdelta", V, false), form("and", V, false));
    Networks { class: V, moves, rising, falling, select: form("mux", super::registers::Q, false), and }
}
