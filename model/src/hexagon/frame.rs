//! The stack, the moves and the assembler of Hexagon.

use super::registers::{GENERAL, P, Q, R, R8, RR, SCRATCH, V, VECTOR_BYTES, VV};
use super::syntax;
use crate::frame::{ByReach, Catalog, Frame, Stack, Syntax, repeated_lane};
use crate::instruction::{Effect, Instruction, InstructionId};
use crate::register::{ClassId, Register};
use crate::sequence::{Number, Sequence, Source, Step};
use crate::target::Target;

const fn general(unit: u8) -> Register {
    Register { bank: GENERAL, unit }
}

const STACK: Stack = Stack {
    pointer: general(29),
    frame_pointer: general(30),
    link: Some(general(31)),
    alignment: 8,
    red_zone: 0,
    guard_bytes: None,
};

const SYNTAX: Syntax = Syntax {
    preamble: &[],
    comment: "//",
    register: syntax::register,
    immediate: "#",
    address: syntax::address,
    read_address: syntax::read_address,
    wrapping_bits: 32,
    word_bytes: 4,
    aliases: syntax::ALIASES,
    literal: "",
    jump: "jump {label}",
    far_jump: None,
    call: ByReach { local: "call {label}", global: "call {label}@PLT" },
    call_quoted: None,
    call_indirect: "callr {0}",
    locate: ByReach {
        local: "{0} = add(pc,##{label}@PCREL)",
        global: "{0} = add(pc,##_GLOBAL_OFFSET_TABLE_@PCREL)\n{0} = memw({0}+##{label}@GOT)",
    },
    locate_high: "",
    ret: "jumpr r31",
    trap: "r28 = #1\nr28 = memw(r28+#0)",
    push: "",
    pop: "",
    narrow: "",
    scalable_signature: "",
};

pub(super) fn frame(catalog: Catalog) -> Frame {
    Frame {
        stack: STACK,
        word: R,
        scratch: Some(SCRATCH),
        zero: None,
        clears: None,
        boxed: None,
        moves: catalog.moves(&[
            (R, "4"),
            (RR, "8"),
            (P, "spill"),
            (V, "aligned"),
            (VV, "spill"),
            (Q, "spill"),
            (R8, ""),
        ]),
        sources: catalog.sources(),
        add: catalog.form("add.i32", false),
        add_immediate: catalog.form("add.i32", true),
        and_immediate: catalog.form("and", true),
        encodes,
        reaches_pool: false,
        build_constant,
        narrow: None,
        packets: Some(super::instructions::packets()),
        configuration: None,
        scalable: None,
        syntax: SYNTAX,
    }
}

/// An offset counts in units of the access. That of a vector has four bits, and no extender widens it.
fn encodes(instruction: &Instruction, scale: Option<u8>, offset: i64) -> bool {
    let unit = match instruction.effect {
        Effect::Loads(access) | Effect::Stores(access) => i64::from(access.bytes),
        _ => 1,
    };
    let (vector, is_near) = (i64::from(VECTOR_BYTES), i32::try_from(offset).is_ok());
    let in_range = if unit >= vector { -8 * vector <= offset && offset + unit <= 8 * vector } else { is_near };
    scale.is_none() && offset % unit.min(vector) == 0 && in_range
}

fn build_constant(target: &Target, class: ClassId, bytes: &[u8]) -> Option<Sequence> {
    let step = |name, inputs| {
        let gives = |&id: &InstructionId| target[id].output.is_some_and(|output| output.class == class);
        Some(Step { instruction: target.instructions_named(name).find(gives)?, inputs })
    };
    let constant = |class, lane_bits, lanes: Vec<u64>| Source::Constant {
        class,
        lane_bits,
        lanes: lanes.into_iter().map(Number::Literal).collect(),
    };
    let vector = |bytes: &[u8]| constant(V, 8, bytes.iter().map(|&byte| byte.into()).collect());
    let word = |value: u64| constant(R, 32, vec![value]);
    let step = match class {
        P => step("transfer", vec![word(bytes[0].into())]),
        V => step("vsplat.i32", vec![word(repeated_lane(bytes, &[32])?.1)]),
        VV => step("combine", bytes.rchunks(VECTOR_BYTES as usize).map(vector).collect()),
        Q => {
            let bits = u128::from_le_bytes(bytes.try_into().ok()?);
            let spread: Vec<u8> = (0..VECTOR_BYTES).map(|bit| (bits >> bit & 1) as u8).collect();
            if bits != 0 && bits.trailing_ones() == bits.count_ones() {
                step("vsetq2", vec![word(bits.count_ones().into())])
            } else {
                step("test", vec![vector(&spread), word(u32::MAX.into())])
            }
        }
        _ => None,
    };
    Some(Sequence { steps: vec![step?], results: vec![Source::Step(0)] })
}
