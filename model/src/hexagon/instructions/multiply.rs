//! Integer products.

use lanelaw_spec::term::{Bits, Term};

use super::Unit::*;
use super::{PAIR, REGISTER, VECTOR, unsigned};
use crate::define::{Table, splat, zip};
use crate::hexagon::registers::{R, RR, V, VECTOR_BITS, VV};

type Extend = fn(Term, u32) -> Term;

pub(super) fn define(table: &mut Table) {
    scalars(table);
    vectors(table);
}

/// `sum` with `more` added to each lane of `bits` bits.
fn accumulated(bits: u32, sum: &Bits, more: &Bits) -> Bits {
    zip(bits, sum, more, |a, b| a + b)
}

/// A pair in which each word of the upper vector and the same word of the lower are one number. `op` is given the
/// number in `old`, and a word of each of two vectors.
pub(super) fn long_lanes(old: &Bits, a: &Bits, b: &Bits, op: fn(Term, Term, Term) -> Term) -> Bits {
    let count = VECTOR_BITS / 32;
    let made = Vec::from_iter(
        (0..count).map(|i| op(old.lane(32, count + i).concat(old.lane(32, i)), a.lane(32, i), b.lane(32, i))),
    );
    made.iter().map(|long| long.trunc(32)).chain(made.iter().map(|long| long.high(32))).collect()
}

fn scalars(table: &mut Table) {
    table.binary("mul.i32", "mpyi", Xtype, R).lanewise(32, |a, b| a * b);
    let by_number = table.op("mul.i32", "{out} = +mpyi({0},{1})", Xtype, R).takes([REGISTER, unsigned(32)]);
    by_number.short(0..=255).lanewise(32, |a, b| a * b);
    let accumulate = table.update("mul.add.i32", "{out} += mpyi({1},{2})", Xtype, R).takes([REGISTER; 2]);
    accumulate.word(|x| x[0].term() + x[1].term() * x[2].term());
    let scaled =
        table.op("add.mul", "{out} = add({0},mpyi({1},{2}))", Xtype, R).takes([REGISTER, REGISTER, unsigned(32)]);
    scaled.short(0..=63).word(|x| x[0].term() + x[1].term() * x[2].term());

    for (sign, extend) in [("", Term::sext as Extend), ("u", Term::zext)] {
        let product = move |x: &[Bits]| extend(x[0].lane(32, 0), 64) * extend(x[1].lane(32, 0), 64);
        table
            .op(format!("mpy{sign}"), format!("{{out}} = mpy{sign}({{0}},{{1}})"), Xtype, RR)
            .takes([REGISTER; 2])
            .word(product);
        table.binary(format!("mpy{sign}.high"), &format!("mpy{sign}"), Xtype, R).word(move |x| product(x).high(32));
    }
    // These read the halves of pairs where they lie.
    let low = table.op("mpyu.lows", "{out} = mpyu({0:l},{1:l})", Xtype, RR).takes([PAIR; 2]);
    low.word(|x| x[0].lane(32, 0).zext(64) * x[1].lane(32, 0).zext(64));
    let cross = table.update("mpyi.cross", "{out:h} += mpyi({1:l},{2:h})", Xtype, RR).takes([PAIR; 2]);
    cross.word(|x| x[0].term() + (x[1].lane(32, 0) * x[2].lane(32, 1)).concat(Term::constant(32, 0)));
    for (half, low) in [('l', 0), ('h', 32)] {
        // No product of two halves reaches the limits.
        let syntax = format!("{{out}} = vmpyh({{0:{half}}},{{1:{half}}}):sat");
        let halves = table.op(format!("vmpyh.{half}"), syntax, Xtype, RR).takes([PAIR; 2]);
        halves.whole(move |x| zip(16, &x[0].slice(low, 32), &x[1].slice(low, 32), |a, b| a.sext(32) * b.sext(32)));
    }
    let bytes = table.op("vmpybu", "{out} = vmpybu({0},{1})", Xtype, RR).takes([REGISTER; 2]);
    bytes.lanewise(8, |a, b| a.zext(16) * b.zext(16));
}

fn vectors(table: &mut Table) {
    table.vector("mul.i16", "vmpyi", MultiplyDouble, ["h"; 2]).lanewise(16, |a, b| a * b);
    let accumulate = table.update("mul.add.i16", "{out}.h += vmpyi({1}.h,{2}.h)", MultiplyDouble, V).takes([VECTOR; 2]);
    accumulate.whole(|x| accumulated(16, &x[0], &zip(16, &x[1], &x[2], |a, b| a * b)));

    // Each lane takes the next of the scalar's narrow signed pieces in turn.
    for (bits, lane, narrow, piece, unit) in [(16, 'h', 8, 'b', Multiply), (32, 'w', 16, 'h', MultiplyDouble)] {
        let syntax = format!("{{out}}.{lane} = vmpyi({{0}}.{lane},{{1}}.{piece})");
        table.op(format!("mul.narrow.i{bits}"), syntax, unit, V).takes([VECTOR, REGISTER]).whole(move |x| {
            let factors = x[1].lanes(narrow).into_iter().cycle();
            x[0].lanes(bits).into_iter().zip(factors).map(|(a, b)| a * b.sext(bits)).collect()
        });
    }
    let cross = table.vector("vmpyieo", "vmpyieo", Multiply, ["w", "h"]);
    cross.lanewise(32, |a, b| (a.trunc(16) * b.high(16)).concat(Term::constant(16, 0)));
    let even = |a: Term, b: Term| a * b.trunc(16).zext(32);
    table.op("vmpyie", "{out}.w = vmpyie({0}.w,{1}.uh)", MultiplyDouble, V).takes([VECTOR; 2]).lanewise(32, even);
    let accumulate =
        table.update("vmpyie.add", "{out}.w += vmpyie({1}.w,{2}.uh)", MultiplyDouble, V).takes([VECTOR; 2]);
    accumulate.whole(move |x| accumulated(32, &x[0], &zip(32, &x[1], &x[2], even)));

    let even = table.op("vmpye.long", "{out} = vmpye({0}.w,{1}.uh)", MultiplyDouble, VV).takes([VECTOR; 2]);
    even.whole(|x| {
        long_lanes(&Bits::zeros(2 * VECTOR_BITS), &x[0], &x[1], |_, a, b| (a.sext(64) * b.trunc(16).zext(64)) << 16)
    });
    let odd = table.update("vmpyo.long", "{out} += vmpyo({1}.w,{2}.h)", MultiplyDouble, VV).takes([VECTOR; 2]);
    odd.whole(|x| {
        long_lanes(&x[0], &x[1], &x[2], |old, a, b| {
            (a.sext(48) * b.high(16).sext(48) + old.high(32).sext(48)).concat(old.extract(16, 16))
        })
    });

    let dot = table.op("vrmpy", "{out}.uw = vrmpy({0}.ub,{1}.ub)", Multiply, V).takes([VECTOR, REGISTER]);
    dot.whole(|x| {
        let products = zip(8, &x[0], &splat(x[1].term(), VECTOR_BITS), |a, b| a.zext(32) * b.zext(32));
        products.lanes(32).chunks(4).map(|four| four[0] + four[1] + four[2] + four[3]).collect()
    });
}
