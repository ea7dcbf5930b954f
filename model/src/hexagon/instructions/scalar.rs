//! The scalar core. A constant extender gives an immediate all 32 bits, and the assembler adds one where it must.

use lanelaw_spec::term::Term;

use crate::define::{Binary, Table};
use crate::hexagon::registers::{P, R, RR};
use crate::instruction::{Access, Effect, Input};

const REGISTER: Input = Input::register(R);
const PAIR: Input = Input::register(RR);
const PREDICATE: Input = Input::register(P);
const IMMEDIATE: Input = Input::Immediate { bits: 32, signed: true };

pub(super) fn define(table: &mut Table) {
    moves(table);
    arithmetic(table);
    predicates(table);
}

fn moves(table: &mut Table) {
    table.define("copy", "{out} = {0}").copies(R);
    table.define("copy", "{out} = combine({0:h},{0:l})").copies(RR);
    table.define("mov.i32", "{out} = {0}").takes([IMMEDIATE]).gives(R).means(|_, x| x[0].clone());
    let combine = table.define("combine", "{out} = combine({0},{1})").takes([REGISTER; 2]).gives(RR);
    combine.means(|_, x| x[1].clone().then(x[0].clone()));
    table.define("low", "{out} = {0:l}").takes([PAIR]).gives(R).means(|_, x| x[0].slice(0, 32));
    table.define("high", "{out} = {0:h}").takes([PAIR]).gives(R).means(|_, x| x[0].slice(32, 32));

    for (bytes, load, store) in [(1, "memub", "memb"), (2, "memuh", "memh"), (4, "memw", "memw"), (8, "memd", "memd")] {
        let (class, width) = if bytes == 8 { (RR, 64) } else { (R, 32) };
        let access = Access { bytes, align: bytes };
        table.define(format!("load.{bytes}"), format!("{{out}} = {load}({{0}})")).loads(class, width, access);
        table.define(format!("store.{bytes}"), format!("{store}({{0}}) = {{1}}")).stores(class, access);
    }
}

fn arithmetic(table: &mut Table) {
    // With whether it commutes, and whether it has a form with an immediate.
    let operations: [(&str, bool, bool, Binary); 5] = [
        ("add", true, true, |a, b| a + b),
        ("sub", false, false, |a, b| a - b),
        ("and", true, true, |a, b| a & b),
        ("or", true, true, |a, b| a | b),
        ("xor", true, false, |a, b| a ^ b),
    ];
    for (name, commutes, immediate, op) in operations {
        let mut forms = vec![(32, R, REGISTER, commutes), (64, RR, PAIR, commutes)];
        forms.extend(immediate.then_some((32, R, IMMEDIATE, false)));
        for (bits, class, second, commutes) in forms {
            let draft = table.define(format!("{name}.i{bits}"), format!("{{out}} = {name}({{0}},{{1}})"));
            let draft = draft.takes([Input::register(class), second]).gives(class).commutes(commutes.then_some((0, 1)));
            draft.means(move |_, x| op(x[0].term(), x[1].term()).into());
        }
    }
    let shifts: [(&str, Binary); 3] = [("asl", |a, n| a << n), ("lsr", |a, n| a >> n), ("asr", Term::ashr)];
    for (name, op) in shifts {
        let draft = table.define(format!("{name}.i32"), format!("{{out}} = {name}({{0}},{{1}})"));
        let draft = draft.takes([REGISTER, Input::Immediate { bits: 5, signed: false }]).gives(R);
        draft.means(move |_, x| op(x[0].term(), x[1].term().zext(32)).into());
    }
}

/// A comparison sets all eight bits of a predicate, and its users read the lowest.
fn predicates(table: &mut Table) {
    table.define("copy", "{out} = or({0},{0})").copies(P);
    table.define("transfer", "{out} = {0}").takes([PREDICATE]).gives(R).means(|_, x| x[0].resize(32));
    table.define("transfer", "{out} = {0}").takes([REGISTER]).gives(P).means(|_, x| x[0].slice(0, 8));

    let comparisons: [(&str, Binary); 3] = [("eq", Term::equals), ("gt", |a, b| b.slt(a)), ("gtu", |a, b| b.ult(a))];
    for (name, holds) in comparisons {
        let draft = table.define(format!("cmp.{name}.i32"), format!("{{out}} = cmp.{name}({{0}},{{1}})"));
        let draft = draft.takes([REGISTER; 2]).gives(P).commutes((name == "eq").then_some((0, 1)));
        draft.means(move |_, x| holds(x[0].term(), x[1].term()).sext(8).into());
    }
    let mux = table.define("mux", "{out} = mux({0},{1},{2})").takes([PREDICATE, REGISTER, REGISTER]).gives(R);
    mux.means(|_, x| x[0].lane(1, 0).select(x[1].term(), x[2].term()).into());

    for (name, inverse, sign, taken) in [("jump.if", "jump.unless", "", 1), ("jump.unless", "jump.if", "!", 0)] {
        let draft = table.define(name, format!("if ({sign}{{0}}) jump:nt {{label}}")).takes([PREDICATE]);
        let draft = draft.effect(Effect::Branches { inverse: inverse.into() });
        draft.does(move |machine, x| machine.branch_if(x[0].lane(1, 0).is(taken)));
    }
}
