//! The scalar core: moves, integer arithmetic and branches.

use lanelaw_spec::term::{Bits, Term};

use crate::define::{Binary, Table};
use crate::instruction::{Access, Effect, Input};
use crate::rvv::registers::{BITS_PER_VSCALE, F, S, X};

const REGISTER: Input = Input::register(X);

pub(super) fn define(table: &mut Table) {
    moves(table);
    arithmetic(table);
    branches(table);
}

fn moves(table: &mut Table) {
    table.define("copy", "mv {out}, {0}").copies(X);
    table.define("copy", "fmv.d {out}, {0}").copies(F);
    table.define("copy", "fmv.s {out}, {0}").copies(S);
    // The assembler makes a wide constant from several instructions.
    let constant = table.define("li", "li {out}, {0}").takes([Input::Immediate { bits: 64, signed: true }]);
    constant.gives(X).means(|_, x| x[0].clone());
    let vector_bytes = table.define("csrr.vlenb", "csrr {out}, vlenb").gives(X);
    vector_bytes.means(|machine, _| Term::constant(64, (machine.vscale() * BITS_PER_VSCALE / 8).into()).into());

    type Move = fn(Bits) -> Bits;
    let transfers: [(&str, _, _, Move); 4] = [
        ("fmv.d.x", X, F, |bits| bits),
        ("fmv.x.d", F, X, |bits| bits),
        ("fmv.w.x", X, S, |bits| bits.slice(0, 32)),
        ("fmv.x.w", S, X, |bits| bits.lane(32, 0).sext(64).into()),
    ];
    for (name, from, to, moved) in transfers {
        let draft = table.define(name, format!("{name} {{out}}, {{0}}")).takes([Input::register(from)]).gives(to);
        draft.means(move |_, x| moved(x[0].clone()));
    }

    // Linux completes a misaligned scalar access if the processor does not.
    let unaligned = |bytes| Access { bytes, align: 1 };
    for (class, bytes, load, store) in [
        (X, 1, "lbu", "sb"),
        (X, 2, "lhu", "sh"),
        (X, 4, "lwu", "sw"),
        (X, 8, "ld", "sd"),
        (F, 8, "fld", "fsd"),
        (S, 4, "flw", "fsw"),
    ] {
        table.define(format!("load.{bytes}"), format!("{load} {{out}}, {{0}}")).loads(
            class,
            if class == S { 32 } else { 64 },
            unaligned(bytes),
        );
        table.define(format!("store.{bytes}"), format!("{store} {{1}}, {{0}}")).stores(class, unaligned(bytes));
    }
}

fn arithmetic(table: &mut Table) {
    let twelve_bits = Input::Immediate { bits: 12, signed: true };
    let six_bits = Input::Immediate { bits: 6, signed: false };
    // With whether it commutes, and its form with an immediate.
    let operations: [(&str, bool, _, Binary); 12] = [
        ("add", true, Some(("addi", twelve_bits)), |a, b| a + b),
        ("addw", true, Some(("addiw", twelve_bits)), |a, b| (a + b).trunc(32).sext(64)),
        ("sub", false, None, |a, b| a - b),
        ("mul", true, None, |a, b| a * b),
        ("and", true, Some(("andi", twelve_bits)), |a, b| a & b),
        ("or", true, Some(("ori", twelve_bits)), |a, b| a | b),
        ("xor", true, Some(("xori", twelve_bits)), |a, b| a ^ b),
        ("slt", false, Some(("slti", twelve_bits)), |a, b| a.slt(b).zext(64)),
        ("sltu", false, Some(("sltiu", twelve_bits)), |a, b| a.ult(b).zext(64)),
        ("sll", false, Some(("slli", six_bits)), |a, n| a << n.trunc(6).zext(64)),
        ("srl", false, Some(("srli", six_bits)), |a, n| a >> n.trunc(6).zext(64)),
        ("sra", false, Some(("srai", six_bits)), |a, n| a.ashr(n.trunc(6).zext(64))),
    ];
    for (name, commutes, immediate, op) in operations {
        for (name, second) in [(name, REGISTER)].into_iter().chain(immediate) {
            let draft = table.define(name, format!("{name} {{out}}, {{0}}, {{1}}")).takes([REGISTER, second]).gives(X);
            let draft = draft.commutes((commutes && second == REGISTER).then_some((0, 1)));
            draft.means(move |_, x| op(x[0].term(), x[1].term().sext(64)).into());
        }
    }
}

fn branches(table: &mut Table) {
    type Condition = fn(&[Bits]) -> Term;
    let conditions: [(&str, &str, usize, Condition); 4] = [
        ("beqz", "bnez", 1, |x| x[0].term().is(0)),
        ("beq", "bne", 2, |x| x[0].term().equals(x[1].term())),
        ("blt", "bge", 2, |x| x[0].term().slt(x[1].term())),
        ("bltu", "bgeu", 2, |x| x[0].term().ult(x[1].term())),
    ];
    for (name, opposite, inputs, holds) in conditions {
        let operands = ["{0}", "{1}"][..inputs].join(", ");
        for (name, inverse, taken) in [(name, opposite, 1), (opposite, name, 0)] {
            let draft = table.define(name, format!("{name} {operands}, {{label}}")).takes(vec![REGISTER; inputs]);
            let draft = draft.effect(Effect::Branches { inverse: inverse.into() });
            draft.does(move |machine, x| machine.branch_if(holds(x).is(taken)));
        }
    }
}
