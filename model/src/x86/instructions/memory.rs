//! Loads, stores and copies.
//!
//! `load.N` and `store.N` move N bytes at any alignment, and a load clears the rest of its register. A store's
//! address comes before its value.

use super::{IMM8, LANES, LONG, QUAD, SIZES, Set};
use crate::define::{splat, zip};
use crate::instruction::{Access, Constraint, Effect, Input};
use crate::x86::Level;
use crate::x86::registers::{GPR, XMM, YMM};

pub(super) fn define(set: &mut Set) {
    general(set);
    vector(set);
    halves(set);
    if set.level >= Level::Avx2 {
        broadcast_loads(set);
    }
    if set.level == Level::Avx2 {
        masked_by_sign(set);
    }
}

const fn unaligned(bytes: u32) -> Access {
    Access { bytes, align: 1 }
}

fn general(set: &mut Set) {
    set.table.define("copy", "movq {0}, {out}").copies(GPR);
    for (size, mnemonic) in SIZES.into_iter().zip(["movzbl", "movzwl", "movl", "movq"]) {
        let (bytes, register) = (size.bits / 8, if size.bits == 64 { QUAD } else { LONG });
        let syntax = register.syntax(&format!("{mnemonic} {{0}}, {{out:#}}"));
        set.table.define(format!("load.{bytes}"), syntax).loads(GPR, 64, unaligned(bytes));
        set.table.define(format!("store.{bytes}"), size.syntax("mov# {1:#}, {0}")).stores(GPR, unaligned(bytes));
        set.table
            .define(format!("store.{bytes}"), size.syntax("mov# {1}, {0}"))
            .takes([Input::Address, size.immediate()])
            .effect(Effect::Stores(unaligned(bytes)))
            .does(move |machine, x| machine.store(x[0].term(), &size.read(&x[1]).into()));
    }
}

fn vector(set: &mut Set) {
    let mut moves = vec![("", "movd", XMM, 128, unaligned(4)), ("", "movq", XMM, 128, unaligned(8))];
    for &(class, width) in set.vectors() {
        set.either("copy", "movaps {0}, {out}").copies(class);
        moves.push(("", "movups", class, width, unaligned(width / 8)));
        moves.push((".aligned", "movaps", class, width, Access { bytes: width / 8, align: width / 8 }));
    }
    for (kind, mnemonic, class, width, access @ Access { bytes, .. }) in moves {
        set.either(format!("load{kind}.{bytes}"), &format!("{mnemonic} {{0}}, {{out}}")).loads(class, width, access);
        set.either(format!("store{kind}.{bytes}"), &format!("{mnemonic} {{1}}, {{0}}")).stores(class, access);
    }
}

/// Loads into, and stores from, one half of a register.
fn halves(set: &mut Set) {
    let (operands, constraint) = if set.level >= Level::Avx2 {
        ("{1}, {0}, {out}", Constraint::Free)
    } else {
        ("{1}, {out}", Constraint::Tied(0))
    };
    for (name, place) in [("movlps", 0), ("movhps", 1)] {
        let draft = set.either(name, &format!("{name} {operands}")).takes([Input::register(XMM), Input::Address]);
        draft.gives_at(XMM, constraint).effect(Effect::Loads(unaligned(8))).means(move |machine, x| {
            let mut halves = [x[0].slice(0, 64), x[0].slice(64, 64)];
            halves[place] = machine.load(x[1].term(), 8);
            halves.into_iter().collect()
        });
    }
    set.either("movhps", "movhps {1}, {0}")
        .takes([Input::Address, Input::register(XMM)])
        .effect(Effect::Stores(unaligned(8)))
        .does(|machine, x| machine.store(x[0].term(), &x[1].slice(64, 64)));

    if set.level >= Level::Avx2 {
        set.either("broadcasti128", &format!("broadcast{} {{0}}, {{out}}", set.block()))
            .takes([Input::Address])
            .gives(YMM)
            .effect(Effect::Loads(unaligned(16)))
            .means(|machine, x| splat(machine.load(x[0].term(), 16).term(), 256));
        set.either("extracti128", &format!("extract{} {{2}}, {{1}}, {{0}}", set.block()))
            .takes([Input::Address, Input::register(YMM), IMM8])
            .effect(Effect::Stores(unaligned(16)))
            .does(|machine, x| {
                let chosen = |low, high| x[2].lane(1, 0).select(high, low);
                machine.store(x[0].term(), &zip(64, &x[1].slice(0, 128), &x[1].slice(128, 128), chosen));
            });
    }
}

/// A store takes an address, a mask and a vector, and a load a mask and an address. A lane moves if the mask's has its top
/// bit set, and else cannot fault.
fn masked_by_sign(set: &mut Set) {
    for &(class, width) in set.vectors() {
        for &(bits, letter) in &LANES[2..] {
            set.either(format!("pmaskmov.i{bits}.zero"), &format!("pmaskmov{letter} {{1}}, {{0}}, {{out}}"))
                .takes([Input::register(class), Input::Address])
                .gives(class)
                .effect(Effect::Loads(unaligned(width / 8)))
                .cost(20)
                .means(move |machine, x| {
                    let place = |i: u32| x[1].term() + u128::from(i * bits / 8);
                    (0..width / bits)
                        .map(|i| machine.load_if(x[0].lane(bits, i).sign(), place(i), bits / 8).term())
                        .collect()
                });
            set.either(format!("pmaskmov.i{bits}"), &format!("pmaskmov{letter} {{2}}, {{1}}, {{0}}"))
                .takes([Input::Address, Input::register(class), Input::register(class)])
                .effect(Effect::Stores(unaligned(width / 8)))
                .cost(30)
                .does(move |machine, x| {
                    for i in 0..width / bits {
                        let place = x[0].term() + u128::from(i * bits / 8);
                        machine.store_if(x[1].lane(bits, i).sign(), place, &x[2].lane(bits, i).into());
                    }
                });
        }
    }
}

/// What the loads that make constants become when the constant repeats one lane.
fn broadcast_loads(set: &mut Set) {
    for &(class, width) in set.vectors() {
        let kind = if class == XMM { ".aligned" } else { "" };
        for &(bits, letter) in &LANES[2..] {
            set.either(format!("load{kind}.{}.broadcast", width / 8), &format!("pbroadcast{letter} {{0}}, {{out}}"))
                .takes([Input::Address])
                .gives(class)
                .effect(Effect::Loads(Access { bytes: bits / 8, align: 1 }))
                .means(move |machine, x| splat(machine.load(x[0].term(), bits / 8).term(), width));
        }
    }
}
