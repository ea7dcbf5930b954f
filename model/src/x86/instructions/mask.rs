//! AVX-512's `k` registers: the instructions that make them, combine them, and use them to choose lanes.
//!
//! Each writes all 64 bits of a `k` register, with zeros above its result.

use lanelaw_spec::semantics::IntPredicate::*;
use lanelaw_spec::term::{Bits, Term};

use super::forms::Operand::Whole;
use super::forms::{Destination, blend};
use super::{IMM8, LANES, Set, or_memory};
use crate::define::Binary;
use crate::instruction::{Access, Input};
use crate::x86::registers::{GPR, K};

const MASK: Input = Input::register(K);

pub(super) fn define(set: &mut Set) {
    moves(set);
    logic(set);
    comparisons(set);
    lanes(set);
}

fn moves(set: &mut Set) {
    set.table.define("copy", "kmovq {0}, {out}").copies(K);
    set.table.define("kxor.zero", "kxorw %k0, %k0, {out}").gives(K).means(|_, _| Bits::zeros(64));
    for (bits, letter) in LANES {
        let (bytes, general) = (bits / 8, if bits == 64 { "" } else { ":d" });
        let (name, low) = (format!("kmov.i{bits}"), move |x: &[Bits]| x[0].slice(0, bits).resize(64));
        let to_mask = set.table.define(&name, format!("kmov{letter} {{0{general}}}, {{out}}"));
        to_mask.takes([or_memory(GPR, bytes, 1)]).gives(K).means(move |_, x| low(x));
        let to_general = set.table.define(&name, format!("kmov{letter} {{0}}, {{out{general}}}"));
        to_general.takes([MASK]).gives(GPR).means(move |_, x| low(x));

        let load = set.table.define(format!("load.{bytes}"), format!("kmov{letter} {{0}}, {{out}}"));
        load.loads(K, 64, Access { bytes, align: 1 });
        let store = set.table.define(format!("store.{bytes}"), format!("kmov{letter} {{1}}, {{0}}"));
        store.stores(K, Access { bytes, align: 1 });
        let ones = set.table.define(format!("kxnor.ones.i{bits}"), format!("kxnor{letter} %k0, %k0, {{out}}"));
        ones.gives(K).means(move |_, _| (!Term::constant(bits, 0)).zext(64).into());
    }
}

/// Nothing reads the bits past a mask's lanes, so logic is always done on all 64.
fn logic(set: &mut Set) {
    let operations: [(&str, bool, Binary); 5] = [
        ("kand", true, |a, b| a & b),
        ("kor", true, |a, b| a | b),
        ("kxor", true, |a, b| a ^ b),
        ("kxnor", true, |a, b| !(a ^ b)),
        ("kandn", false, |a, b| !a & b),
    ];
    for (name, commutes, op) in operations {
        let draft = set.table.define(name, format!("{name}q {{1}}, {{0}}, {{out}}")).takes([MASK; 2]).gives(K);
        draft.commutes(commutes.then_some((0, 1))).means(move |_, x| op(x[0].term(), x[1].term()).into());
    }
    set.table.define("knot", "knotq {0}, {out}").takes([MASK]).gives(K).means(|_, x| (!x[0].term()).into());

    let shifts: [(&str, Binary); 2] = [("kshiftl", |a, n| a << n), ("kshiftr", |a, n| a >> n)];
    for (name, op) in shifts {
        for (bits, letter) in [LANES[0], LANES[3]] {
            let draft = set.table.define(format!("{name}.i{bits}"), format!("{name}{letter} {{1}}, {{0}}, {{out}}"));
            let shifted = move |x: &[Bits]| op(x[0].lane(bits, 0), x[1].term().zext(bits)).zext(64);
            draft.takes([MASK, IMM8]).gives(K).cost(12).means(move |_, x| shifted(x).into());
        }
    }
    // The first input goes above the second.
    for (bits, letters) in [(8, "bw"), (16, "wd"), (32, "dq")] {
        let draft = set.table.define(format!("kunpck.i{bits}"), format!("kunpck{letters} {{1}}, {{0}}, {{out}}"));
        draft
            .takes([MASK; 2])
            .gives(K)
            .cost(12)
            .means(move |_, x| x[1].slice(0, bits).then(x[0].slice(0, bits)).resize(64));
    }
}

fn comparisons(set: &mut Set) {
    let predicates = [
        (Eq, "eq"),
        (Ne, "neq"),
        (Sgt, "gt"),
        (Sge, "nlt"),
        (Slt, "lt"),
        (Sle, "le"),
        (Ugt, "nleu"),
        (Uge, "nltu"),
        (Ult, "ltu"),
        (Ule, "leu"),
    ];
    for (bits, letter) in LANES {
        for (predicate, spelling) in predicates {
            let name = format!("kcmp.{}.i{bits}", format!("{predicate:?}").to_lowercase());
            let forms = set.binary(name, format!("pcmp{spelling}{letter}")).commutes_if(matches!(predicate, Eq | Ne));
            forms.compares(bits, move |a, b| predicate.holds(a, b));
        }
        let tests: [(&str, Binary); 2] = [("ptestm", |a, b| !(a & b).is(0)), ("ptestnm", |a, b| (a & b).is(0))];
        for (name, test) in tests {
            set.binary(format!("{name}.i{bits}"), format!("{name}{letter}")).commutes().compares(bits, test);
        }
    }
}

/// Between the bits of a mask and the lanes of a vector.
fn lanes(set: &mut Set) {
    for (bits, letter) in LANES {
        let signs = set.unary(format!("pmov2m.i{bits}"), format!("pmov{letter}2m")).takes([Whole]);
        signs
            .writes(Destination::Mask)
            .whole(move |_, x, _| x[0].lanes(bits).into_iter().map(Term::sign).collect::<Bits>().resize(64));

        for &(class, width) in set.vectors() {
            let spread = set.either(format!("pmovm2.i{bits}"), &format!("pmovm2{letter} {{0}}, {{out}}")).takes([MASK]);
            spread.gives(class).means(move |_, x| (0..width / bits).map(|i| x[0].lane(1, i).sext(bits)).collect());

            // The second vector where the mask is set.
            let (first, second) = (Input::register(class), or_memory(class, width / 8, 1));
            let syntax = format!(r"pblendm{letter} {{2}}, {{1}}, {{out}} \{{{{0}}}}");
            let draft = set.either(format!("pblendm.i{bits}"), &syntax).takes([MASK, first, second]).gives(class);
            draft.means(move |_, x| blend(bits, &x[0], &x[2], &x[1]));

            let syntax = format!(r"movdqu{bits} {{1}}, {{out}} \{{{{0}}}} \{{z}}");
            let draft = set.either(format!("movdqu.i{bits}.zero"), &syntax).takes([MASK, second]).gives(class);
            draft.means(move |_, x| blend(bits, &x[0], &x[1], &Bits::zeros(width)));
        }
    }
}
