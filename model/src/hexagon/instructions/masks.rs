//! Comparisons, and the selects and jumps that read them.
//!
//! A predicate has a bit for each byte of a pair, and a vector predicate for each byte of a vector. So a comparison of
//! words sets four bits a lane, and one of scalars all eight.

use lanelaw_spec::term::{Bits, Term};

use super::Unit::*;
use super::{IMMEDIATE, LANES, MASK, PAIR, PREDICATE, REGISTER, VECTOR, unsigned};
use crate::define::{Binary, Table, splat, zip};
use crate::hexagon::registers::{P, Q, R, RR, V, VECTOR_BITS, VECTOR_BYTES};
use crate::instruction::Effect;

const COMPARISONS: [(&str, Binary); 3] = [("eq", Term::equals), ("gt", |a, b| b.slt(a)), ("gtu", |a, b| b.ult(a))];

const LOGIC: [(&str, char, Binary); 2] = [("and", '&', |a, b| a & b), ("or", '|', |a, b| a | b)];

pub(super) fn define(table: &mut Table) {
    comparisons(table);
    selects(table);
    vector_predicates(table);
    for (name, inverse, sign, taken) in [("jump.if", "jump.unless", "", 1), ("jump.unless", "jump.if", "!", 0)] {
        let syntax = |new| format!("if ({sign}{{0}}{new}) jump:t {{label}}");
        let draft = table.define(name, syntax("")).on(Jump).jumps_new(syntax(".new")).takes([PREDICATE]);
        let draft = draft.effect(Effect::Branches { inverse: inverse.into() });
        draft.does(move |machine, x| machine.branch_if(x[0].lane(1, 0).is(taken)));
    }
}

fn comparisons(table: &mut Table) {
    for (name, holds) in COMPARISONS {
        let (immediate, short) = if name == "gtu" { (unsigned(32), 0..=511) } else { (IMMEDIATE, -512..=511) };
        for (inputs, bits, unit) in [([REGISTER; 2], 32, Alu), ([REGISTER, immediate], 32, Alu), ([PAIR; 2], 64, Xtype)]
        {
            let syntax = |sign| format!("{{out}} = {sign}cmp.{name}({{0}},{{1}})");
            let draft = table.op(format!("cmp.{name}.i{bits}"), syntax(""), unit, P).takes(inputs);
            draft.short(short.clone()).lanewise(bits, move |a, b| holds(a, b).sext(8));
            if bits == 32 {
                let draft = table.op(format!("cmp.not.{name}"), syntax("!"), unit, P).takes(inputs);
                draft.short(short.clone()).lanewise(bits, move |a, b| (!holds(a, b)).sext(8));
            }
        }
        for (bits, lane) in LANES {
            let (full_name, each) = (format!("cmp.{name}.i{bits}"), move |a, b| holds(a, b).sext(bits / 8));
            let syntax = format!("{{out}} = vcmp{lane}.{name}({{0}},{{1}})");
            table.op(&full_name, syntax, Xtype, P).takes([PAIR; 2]).lanewise(bits, each);
            let (mnemonic, sign) = name.split_at(2);
            let compared = |a: u8| format!("vcmp.{mnemonic}({{{a}}}.{sign}{lane},{{{}}}.{sign}{lane})", a + 1);
            table
                .op(full_name, format!("{{out}} = {}", compared(0)), VectorAlu, Q)
                .takes([VECTOR; 2])
                .lanewise(bits, each);
            for (logic, symbol, combine) in LOGIC {
                let (name, syntax) =
                    (format!("{logic}.cmp.{name}.i{bits}"), format!("{{out}} {symbol}= {}", compared(1)));
                let draft = table.update(name, syntax, VectorAlu, Q).takes([VECTOR; 2]);
                draft.whole(move |x| zip(bits / 8, &x[0], &zip(bits, &x[1], &x[2], each), combine));
            }
        }
    }
    let test = table.op("tstbit", "{out} = tstbit({0},{1})", Xtype, P).takes([REGISTER, unsigned(5)]);
    test.word(|x| (x[0].term() >> x[1].term().zext(32)).bit(0).sext(8));
    table.unary("any8", "any8", Xtype, PREDICATE, P).word(|x| (!x[0].term().is(0)).sext(8));
    table.unary("all8", "all8", Xtype, PREDICATE, P).word(|x| x[0].term().is(0xff).sext(8));
}

/// Each byte of `a` whose bit of `mask` is set, and otherwise that of `b`.
fn bytewise(mask: &Bits, a: &Bits, b: &Bits) -> Bits {
    let mut bits = mask.lanes(1).into_iter();
    zip(8, a, b, |a, b| bits.next().expect("a mask has a bit for each byte").select(a, b))
}

fn selects(table: &mut Table) {
    for arms in [[REGISTER; 2], [REGISTER, IMMEDIATE], [IMMEDIATE, REGISTER]] {
        let mux = table.op("mux", "{out} = mux({0},{1},{2})", Alu, R).takes([PREDICATE]).takes(arms);
        mux.short(-128..=127).selects_new().word(|x| x[0].lane(1, 0).select(x[1].term(), x[2].term()));
    }
    let small = crate::instruction::Input::Immediate { bits: 8, signed: true };
    let numbers = table.op("mux.small", "{out} = mux({0},{1},{2})", Alu, R).takes([PREDICATE, small, small]);
    numbers.selects_new().word(|x| x[0].lane(1, 0).select(x[1].term(), x[2].term()).sext(32));
    let select = |x: &[Bits]| bytewise(&x[0], &x[1], &x[2]);
    table.op("mux", "{out} = vmux({0},{1},{2})", Xtype, RR).takes([PREDICATE, PAIR, PAIR]).whole(select);
    table.op("mux", "{out} = vmux({0},{1},{2})", VectorAlu, V).takes([MASK, VECTOR, VECTOR]).whole(select);
    table.unary("mask", "mask", Xtype, PREDICATE, RR).each_lane(1, |bit| bit.sext(8));
}

/// A scalar operand gives the four bytes of every word.
fn vector_predicates(table: &mut Table) {
    let zeros = || Bits::zeros(VECTOR_BITS);
    table
        .op("keep", "{out} = vand({0},{1})", VectorAlu, V)
        .takes([MASK, VECTOR])
        .whole(move |x| bytewise(&x[0], &x[1], &zeros()));
    table
        .op("clear", "{out} = vand(!{0},{1})", VectorAlu, V)
        .takes([MASK, VECTOR])
        .whole(move |x| bytewise(&x[0], &zeros(), &x[1]));
    let spread = table.op("spread", "{out} = vand({0},{1})", Multiply, V).takes([MASK, REGISTER]);
    spread.whole(move |x| bytewise(&x[0], &splat(x[1].term(), VECTOR_BITS), &zeros()));
    let test = table.op("test", "{out} = vand({0},{1})", Multiply, Q).takes([VECTOR, REGISTER]);
    test.whole(|x| zip(8, &x[0], &splat(x[1].term(), VECTOR_BITS), |a, b| !(a & b).is(0)));

    // The first so many bytes, where 0 stands for all.
    table.unary("vsetq2", "vsetq2", Permute, REGISTER, Q).whole(|x| {
        let last = x[0].lane(7, 0) - 1;
        (0..VECTOR_BYTES).map(|byte| last.like(byte.into()).ule(last)).collect()
    });
    // For each word, how many bits are set up to its end.
    table.op("prefixsum", "{out}.w = prefixsum({0})", Shift, V).takes([MASK]).whole(|x| {
        let counts = x[0].lanes(4).into_iter().map(|bits| bits.count_ones().zext(8));
        let sums = counts.scan(Term::constant(8, 0), |sum, count| {
            *sum = *sum + count;
            Some(sum.zext(32))
        });
        sums.collect()
    });
}
