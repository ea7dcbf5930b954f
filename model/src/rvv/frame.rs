//! The stack, the moves and the assembler of RISC-V.

use super::constants::build_constant;
use super::extensions::Half;
use super::instructions::same_ratio;
use super::registers::{CLEAR_OF_MASK, F, GENERAL, GROUPS, S, SCRATCH, VCONFIG, VECTOR, X};
use super::syntax;
use crate::frame::{ByReach, Catalog, Configuration, FarJump, Frame, Scalable, Stack, Syntax};
use crate::instruction::{Instruction, InstructionId};
use crate::register::Register;

const fn general(unit: u8) -> Register {
    Register { bank: GENERAL, unit }
}

const STACK: Stack = Stack {
    pointer: general(2),
    frame_pointer: general(8),
    link: Some(general(1)),
    alignment: 16,
    red_zone: 0,
    guard_bytes: None,
};

const PIC: &str = ".option pic";
const ARCH: &str = ".option arch, +m, +f, +d, +v";

const SYNTAX: Syntax = Syntax {
    preamble: &[PIC, ARCH],
    comment: "#",
    register: syntax::register,
    immediate: "",
    address: syntax::address,
    read_address: syntax::read_address,
    wrapping_bits: 64,
    word_bytes: 4,
    aliases: syntax::ALIASES,
    literal: "",
    jump: "j {label}",
    // `j` reaches 1 MiB, and no step takes over 32 bytes, as the longest `li` does.
    far_jump: Some(FarJump { syntax: "jump {label}, t6", beyond: 32_000 }),
    call: ByReach { local: "call {label}", global: "call {label}" },
    call_quoted: Some(ByReach { local: "lla t6, {label}\njalr t6", global: "la t6, {label}\njalr t6" }),
    call_indirect: "jalr {0}",
    locate: ByReach { local: "lla {0}, {label}", global: "la {0}, {label}" },
    locate_high: "lui {0}, %hi({label})",
    ret: "ret",
    trap: "unimp",
    push: "",
    pop: "",
    narrow: "",
    scalable_signature: ".variant_cc {label}",
};

pub(super) fn frame(catalog: Catalog, half: Half) -> Frame {
    let groups = GROUPS.map(|(class, _)| (class, "whole"));
    let mut moves = catalog.moves(&[&[(X, "8"), (F, "8"), (S, "4")], &groups[..]].concat());
    moves.extend(GROUPS.map(|(class, _)| moves[class.index()]));
    debug_assert_eq!(moves.len(), CLEAR_OF_MASK[3].index() + 1);
    Frame {
        stack: STACK,
        word: X,
        scratch: Some(SCRATCH),
        zero: Some(general(0)),
        clears: None,
        boxed: Some(S),
        moves,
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
        syntax: match half {
            Half::None => SYNTAX,
            Half::Converts => Syntax { preamble: &[PIC, ARCH, ".option arch, +zvfhmin"], ..SYNTAX },
            Half::Computes => Syntax { preamble: &[PIC, ARCH, ".option arch, +zvfh"], ..SYNTAX },
        },
    }
}

/// A whole-register move is illegal while `vtype` is.
fn configuration(catalog: Catalog) -> Configuration {
    let whole = GROUPS.map(|(_, span)| format!("vmv{span}r.v"));
    let moves_whole = |&id: &usize| {
        let syntax = &catalog.0[id].syntax;
        syntax.contains("r.v") && whole.iter().any(|mnemonic| syntax.contains(mnemonic))
    };
    let needed_by = (0..catalog.0.len()).filter(moves_whole).map(InstructionId::new).collect();
    let named = |wanted: &dyn Fn(&str) -> bool| {
        Vec::from_iter((0..catalog.0.len()).filter(|&id| wanted(&catalog.0[id].name)).map(InstructionId::new))
    };
    let reads_length = named(&|name| {
        name.ends_with(".mm")
            || ["vle.", "vse.", "vlm.", "vsm.", "vfirst.", "vcpop."].iter().any(|it| name.starts_with(it))
    });
    let same_length = same_ratio().map(|suffixes| {
        named(&|name| {
            ["vsetvli.", "vsetivli."]
                .iter()
                .any(|it| name.strip_prefix(it).is_some_and(|it| suffixes.iter().any(|own| own == it)))
        })
    });
    let (same_length, setter) = (same_length.collect(), catalog.form("vsetivli.i8.m1", true));
    Configuration { class: VCONFIG, needed_by, setter, same_length, reads_length, with_immediate }
}

fn with_immediate(name: &str) -> Option<String> {
    match name.strip_prefix("vsetvli.") {
        Some(rest) => Some(format!("vsetivli.{rest}")),
        None => name.starts_with("vslide").then(|| name.replace(".vx", ".vi")),
    }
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

/// `DW_CFA_def_cfa_expression` for `sp + bytes + units * vlenb`. The psABI numbers `vlenb` 7202.
pub(crate) fn frame_top(bytes: u32, units: u32) -> Vec<u8> {
    const SP: &[u8] = &[0x72, 0];
    const VLENB: &[u8] = &[0x92, 0xa2, 0x38, 0];
    const PLUS: &[u8] = &[0x22];
    const TIMES: &[u8] = &[0x1e];
    let number = |number: u32| [&[0x0c][..], &number.to_le_bytes()].concat();
    let expression = [SP, &number(bytes), PLUS, &number(units), VLENB, TIMES, PLUS].concat();
    [&[0x0f, expression.len() as u8][..], &expression].concat()
}

/// A vector instruction, whose mnemonic starts with a `v`, takes no offset.
fn encodes(instruction: &Instruction, scale: Option<u8>, offset: i64) -> bool {
    let offsets = if instruction.syntax.starts_with('v') { 0..1 } else { -2048..2048 };
    scale.is_none() && offsets.contains(&offset)
}
