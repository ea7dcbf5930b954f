//! The stack, the moves and the assembler of RISC-V.

use super::registers::{F, GENERAL, GROUPS, S, SCRATCH, VCONFIG, VECTOR, X};
use super::syntax;
use crate::frame::{ByReach, Catalog, Configuration, Frame, Scalable, Stack, Syntax, repeated_lane};
use crate::instruction::{Instruction, InstructionId};
use crate::register::{ClassId, Register};
use crate::sequence::{Number, Sequence, Source, Step};
use crate::target::Target;

const fn general(unit: u8) -> Register {
    Register { bank: GENERAL, unit }
}

const STACK: Stack =
    Stack { pointer: general(2), frame_pointer: general(8), link: Some(general(1)), alignment: 16, red_zone: 0 };

const SYNTAX: Syntax = Syntax {
    preamble: &[".option pic", ".option arch, +m, +f, +d, +v"],
    comment: "#",
    register: |name, _, _| name.into(),
    immediate: |value| value.to_string(),
    address: |base, _, offset, letter| syntax::address(base, offset, letter),
    literal: "",
    jump: "j {label}",
    call: ByReach { local: "call {label}", global: "call {label}" },
    call_indirect: "jalr {0}",
    locate: ByReach { local: "lla {0}, {label}", global: "la {0}, {label}" },
    ret: "ret",
    trap: "unimp",
    push: "",
    pop: "",
    narrow: "",
    scalable_signature: ".variant_cc {label}",
};

pub(super) fn frame(catalog: Catalog) -> Frame {
    let groups = GROUPS.map(|(class, _)| (class, "whole"));
    Frame {
        stack: STACK,
        word: X,
        scratch: Some(SCRATCH),
        moves: catalog.moves(&[&[(X, "8"), (F, "8"), (S, "4")], &groups[..]].concat()),
        sources: catalog.sources(),
        add: catalog.form("add", false),
        add_immediate: catalog.form("addi", true),
        and_immediate: catalog.form("andi", true),
        encodes,
        reaches_pool: false,
        build_constant,
        narrow: None,
        packets: None,
        configuration: Some(configuration(catalog)),
        scalable: Some(scalable(catalog)),
        syntax: SYNTAX,
    }
}

/// A whole-register move is illegal while `vtype` is.
fn configuration(catalog: Catalog) -> Configuration {
    let moves_whole =
        |&id: &usize| GROUPS.iter().any(|(_, span)| catalog.0[id].syntax.contains(&format!("vmv{span}r.v")));
    let needed_by = (0..catalog.0.len()).filter(moves_whole).map(InstructionId::new).collect();
    Configuration { class: VCONFIG, needed_by, setter: catalog.form("vsetivli.i8.m1", true) }
}

fn scalable(catalog: Catalog) -> Scalable {
    Scalable {
        bank: VECTOR,
        unit_bytes: catalog.form("csrr.vlenb", false),
        spare: general(1),
        subtract: catalog.form("sub", false),
        multiply: catalog.form("mul", false),
        shift_left: catalog.form("slli", true),
    }
}

/// A vector instruction, whose mnemonic starts with a `v`, takes no offset.
fn encodes(instruction: &Instruction, scale: Option<u8>, offset: i64) -> bool {
    let offsets = if instruction.syntax.starts_with('v') { 0..1 } else { -2048..2048 };
    scale.is_none() && offsets.contains(&offset)
}

/// A group whose lanes are all alike is filled from an immediate or from a scalar.
fn build_constant(target: &Target, class: ClassId, bytes: &[u8]) -> Option<Sequence> {
    let (_, span) = GROUPS.into_iter().find(|&(group, _)| group == class)?;
    let (bits, lane) = repeated_lane(bytes, &[8, 16, 32, 64])?;
    let signed = (lane << (64 - bits)) as i64 >> (64 - bits);
    let number = Number::Literal(signed as u64);
    let (fill, source) = match signed {
        -16..16 => ("vmv.v.i", Source::Immediate(number)),
        _ => ("vmv.v.x", Source::Constant { class: X, lane_bits: 64, lanes: vec![number] }),
    };
    let gives = |&id: &InstructionId| target[id].output.is_some_and(|output| output.class == class);
    let configure = target.instructions_named(&format!("vsetvli.i{bits}.m{span}")).next()?;
    let steps = vec![
        Step { instruction: configure, inputs: Vec::new() },
        Step { instruction: target.instructions_named(fill).find(gives)?, inputs: vec![source, Source::Step(0)] },
    ];
    Some(Sequence { steps, results: vec![Source::Step(1)] })
}
