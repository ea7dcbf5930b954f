//! The stack, the moves and the assembler of x86-64.

use super::registers::{GENERAL, GPR, K, VECTOR, VEX_XMM, VEX_YMM, VEX_ZMM, XMM, YMM, ZMM};
use super::{Level, syntax};
use crate::frame::{ByReach, Catalog, Frame, Stack, Syntax};
use crate::register::Register;

const STACK: Stack = Stack {
    pointer: Register { bank: GENERAL, unit: 4 },
    frame_pointer: Register { bank: GENERAL, unit: 5 },
    link: None,
    alignment: 16,
    red_zone: 128,
    guard_bytes: Some(4096),
};

const SYNTAX: Syntax = Syntax {
    preamble: &[],
    comment: "#",
    register: syntax::register,
    immediate: "$",
    address: syntax::address,
    read_address: syntax::read_address,
    wrapping_bits: 8,
    word_bytes: 2,
    aliases: syntax::ALIASES,
    literal: "{label}(%rip)",
    jump: "jmp {label}",
    far_jump: None,
    call: ByReach { local: "callq {label}", global: "callq {label}@PLT" },
    call_quoted: None,
    call_indirect: "callq *{0}",
    locate: ByReach { local: "leaq {label}(%rip), {0}", global: "movq {label}@GOTPCREL(%rip), {0}" },
    locate_high: "",
    ret: "retq",
    trap: "ud2",
    push: "pushq {0}",
    pop: "popq {0}",
    narrow: "vzeroupper",
    scalable_signature: "",
};

pub(super) fn frame(level: Level, catalog: Catalog) -> Frame {
    // A `ymm` or a `zmm` is moved unaligned, so that spilling one never realigns the stack.
    let mut moves = catalog.moves(&[(GPR, "8"), (XMM, "aligned.16"), (YMM, "32"), (ZMM, "64"), (K, "8")]);
    moves.resize(VEX_ZMM.index() + 1, Default::default());
    for (few, all) in [(VEX_XMM, XMM), (VEX_YMM, YMM), (VEX_ZMM, ZMM)] {
        moves[few.index()] = moves[all.index()];
    }
    Frame {
        stack: STACK,
        word: GPR,
        scratch: None,
        zero: None,
        clears: (level >= Level::Avx2).then_some(VECTOR),
        boxed: None,
        moves,
        sources: catalog.sources(),
        add: catalog.form("add.i64", false),
        add_immediate: catalog.form("add.i64", true),
        and_immediate: catalog.form("and.i64", true),
        encodes: |_, scale, offset| matches!(scale, None | Some(1 | 2 | 4 | 8)) && i32::try_from(offset).is_ok(),
        reaches_pool: true,
        build_constant: |_, _, _| None,
        narrow: (level >= Level::Avx2).then_some(XMM),
        packets: None,
        configuration: None,
        scalable: None,
        syntax: SYNTAX,
    }
}
