//! Scalar integer arithmetic: the I and M extensions. Nothing here traps.

use lanelaw_spec::term::Term;

use crate::define::{Binary, Table};
use crate::instruction::{Cost, Input, SIMPLE};
use crate::rvv::registers::X;

const REGISTER: Input = Input::register(X);
const TWELVE_BITS: Input = Input::Immediate { bits: 12, signed: true };

const MULTIPLY: Cost = 20;
/// As on a vector, or a scalar would be divided in one.
pub(super) const DIVIDE: Cost = 8 * SIMPLE;

pub(super) fn define(table: &mut Table) {
    for width in [WHOLE, Width { bits: 32, suffix: "w" }] {
        arithmetic(table, width);
    }
    logic(table);
    with_zero(table);
}

/// What an instruction works on: whole registers, or their low words, in which case it sign-extends its result.
#[derive(Clone, Copy)]
struct Width {
    bits: u32,
    suffix: &'static str,
}

const WHOLE: Width = Width { bits: 64, suffix: "" };

impl Width {
    fn binary(self, table: &mut Table, stem: &str, second: Input, commutes: bool, cost: Cost, op: Binary) {
        let name = format!("{stem}{}", self.suffix);
        let draft = table.define(&name, format!("{name} {{out}}, {{0}}, {{1}}")).takes([REGISTER, second]).gives(X);
        let read = move |operand: Term| operand.sext(64).trunc(self.bits);
        let draft = draft.commutes(commutes.then_some((0, 1))).cost(cost);
        draft.means(move |_, x| op(read(x[0].term()), read(x[1].term())).sext(64).into());
    }
}

/// A shift reads only as many bits of its count as it needs.
fn count(n: Term) -> Term {
    n.trunc(n.width().ilog2()).zext(n.width())
}

fn arithmetic(table: &mut Table, width: Width) {
    width.binary(table, "add", REGISTER, true, SIMPLE, |a, b| a + b);
    width.binary(table, "addi", TWELVE_BITS, false, SIMPLE, |a, b| a + b);
    width.binary(table, "sub", REGISTER, false, SIMPLE, |a, b| a - b);
    width.binary(table, "mul", REGISTER, true, MULTIPLY, |a, b| a * b);

    let shifts: [(&str, Binary); 3] =
        [("sll", |a, n| a << count(n)), ("srl", |a, n| a >> count(n)), ("sra", |a, n| a.ashr(count(n)))];
    let places = Input::Immediate { bits: width.bits.ilog2(), signed: false };
    for (stem, op) in shifts {
        width.binary(table, stem, REGISTER, false, SIMPLE, op);
        width.binary(table, &format!("{stem}i"), places, false, SIMPLE, op);
    }

    // Division by zero gives all ones, and leaves the dividend over.
    let divisions: [(&str, Binary); 4] = [
        ("div", |a, b| b.is(0).select(!a.like(0), a.sdiv(b))),
        ("divu", |a, b| b.is(0).select(!a.like(0), a.udiv(b))),
        ("rem", |a, b| b.is(0).select(a, a.srem(b))),
        ("remu", |a, b| b.is(0).select(a, a.urem(b))),
    ];
    for (stem, op) in divisions {
        width.binary(table, stem, REGISTER, false, DIVIDE, op);
    }
}

/// What has no form for words.
fn logic(table: &mut Table) {
    let operations: [(&str, &str, bool, Binary); 5] = [
        ("and", "andi", true, |a, b| a & b),
        ("or", "ori", true, |a, b| a | b),
        ("xor", "xori", true, |a, b| a ^ b),
        ("slt", "slti", false, |a, b| a.slt(b).zext(64)),
        ("sltu", "sltiu", false, |a, b| a.ult(b).zext(64)),
    ];
    for (name, with_immediate, commutes, op) in operations {
        WHOLE.binary(table, name, REGISTER, commutes, SIMPLE, op);
        WHOLE.binary(table, with_immediate, TWELVE_BITS, false, SIMPLE, op);
    }
    WHOLE.binary(table, "mulh", REGISTER, true, MULTIPLY, |a, b| (a.sext(128) * b.sext(128)).high(64));
    WHOLE.binary(table, "mulhu", REGISTER, true, MULTIPLY, |a, b| (a.zext(128) * b.zext(128)).high(64));
}

/// The assembler's names for instructions that read the register `zero`.
fn with_zero(table: &mut Table) {
    type Unary = fn(Term) -> Term;
    let operations: [(&str, Unary); 4] = [
        ("neg", |a| -a),
        ("negw", |a| (-a.trunc(32)).sext(64)),
        ("snez", |a| (!a.is(0)).zext(64)),
        ("sgtz", |a| a.like(0).slt(a).zext(64)),
    ];
    for (name, op) in operations {
        let draft = table.define(name, format!("{name} {{out}}, {{0}}")).takes([REGISTER]).gives(X);
        draft.means(move |_, x| op(x[0].term()).into());
    }
}
