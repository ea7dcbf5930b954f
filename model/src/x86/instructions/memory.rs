//! Loads, stores and copies.
//!
//! `load.N` and `store.N` move N bytes at any alignment, and a load clears the rest of its register. A store's
//! address comes before its value.

use super::{IMM8, LONG, QUAD, SIZES, Set};
use crate::define::{Draft, splat, zip};
use crate::instruction::{Access, Constraint, Effect, Input};
use crate::register::ClassId;
use crate::x86::Level;
use crate::x86::registers::{GPR, XMM, YMM};

pub(super) fn define(set: &mut Set) {
    general(set);
    vector(set);
    halves(set);
}

const fn unaligned(bytes: u32) -> Access {
    Access { bytes, align: 1 }
}

fn load(draft: Draft, class: ClassId, width: u32, access: Access) {
    let draft = draft.takes([Input::Address]).gives(class).effect(Effect::Loads(access));
    draft.means(move |machine, x| machine.load(x[0].term(), access.bytes).resize(width));
}

/// Stores the bytes of a register from bit `low` up.
fn store(draft: Draft, class: ClassId, low: u32, access: Access) {
    let draft = draft.takes([Input::Address, Input::register(class)]).effect(Effect::Stores(access));
    draft.does(move |machine, x| machine.store(x[0].term(), &x[1].slice(low, access.bytes * 8)));
}

fn general(set: &mut Set) {
    set.table.define("copy", "movq {0}, {out}").takes([Input::register(GPR)]).gives(GPR).means(|_, x| x[0].clone());
    for (size, mnemonic) in SIZES.into_iter().zip(["movzbl", "movzwl", "movl", "movq"]) {
        let (bytes, register) = (size.bits / 8, if size.bits == 64 { QUAD } else { LONG });
        let syntax = register.syntax(&format!("{mnemonic} {{0}}, {{out:#}}"));
        load(set.table.define(format!("load.{bytes}"), syntax), GPR, 64, unaligned(bytes));
        store(set.table.define(format!("store.{bytes}"), size.syntax("mov# {1:#}, {0}")), GPR, 0, unaligned(bytes));
        set.table
            .define(format!("store.{bytes}"), size.syntax("mov# {1}, {0}"))
            .takes([Input::Address, size.immediate()])
            .effect(Effect::Stores(unaligned(bytes)))
            .does(move |machine, x| machine.store(x[0].term(), &size.read(&x[1]).into()));
    }
}

fn vector(set: &mut Set) {
    for &(class, width) in set.vectors() {
        let copy = set.either("copy", "movaps {0}, {out}");
        copy.takes([Input::register(class)]).gives(class).means(|_, x| x[0].clone());
        let bytes = width / 8;
        for (kind, mnemonic, align) in [("", "movups", 1), (".aligned", "movaps", bytes)] {
            let access = Access { bytes, align };
            load(
                set.either(format!("load{kind}.{bytes}"), &format!("{mnemonic} {{0}}, {{out}}")),
                class,
                width,
                access,
            );
            store(set.either(format!("store{kind}.{bytes}"), &format!("{mnemonic} {{1}}, {{0}}")), class, 0, access);
        }
    }
    for (bytes, mnemonic) in [(4, "movd"), (8, "movq")] {
        load(set.either(format!("load.{bytes}"), &format!("{mnemonic} {{0}}, {{out}}")), XMM, 128, unaligned(bytes));
        store(set.either(format!("store.{bytes}"), &format!("{mnemonic} {{1}}, {{0}}")), XMM, 0, unaligned(bytes));
    }
}

/// Loads into, and stores from, one half of a register.
fn halves(set: &mut Set) {
    let (operands, constraint) = match set.level {
        Level::Avx2 => ("{1}, {0}, {out}", Constraint::Free),
        _ => ("{1}, {out}", Constraint::Tied(0)),
    };
    for (name, place) in [("movlps", 0), ("movhps", 1)] {
        let draft = set.either(name, &format!("{name} {operands}")).takes([Input::register(XMM), Input::Address]);
        draft.gives_at(XMM, constraint).effect(Effect::Loads(unaligned(8))).means(move |machine, x| {
            let mut halves = [x[0].slice(0, 64), x[0].slice(64, 64)];
            halves[place] = machine.load(x[1].term(), 8);
            halves.into_iter().collect()
        });
    }
    store(set.either("movhps", "movhps {1}, {0}"), XMM, 64, unaligned(8));

    if set.level >= Level::Avx2 {
        set.either("broadcasti128", "broadcasti128 {0}, {out}")
            .takes([Input::Address])
            .gives(YMM)
            .effect(Effect::Loads(unaligned(16)))
            .means(|machine, x| splat(machine.load(x[0].term(), 16).term(), 256));
        set.either("extracti128", "extracti128 {2}, {1}, {0}")
            .takes([Input::Address, Input::register(YMM), IMM8])
            .effect(Effect::Stores(unaligned(16)))
            .does(|machine, x| {
                let chosen = |low, high| x[2].lane(1, 0).select(high, low);
                machine.store(x[0].term(), &zip(64, &x[1].slice(0, 128), &x[1].slice(128, 128), chosen));
            });
    }
}
