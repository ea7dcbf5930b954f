//! The instructions that only other compilers use.

use lanelaw_spec::term::{Bits, Term};

use super::Unit::*;
use super::{IMMEDIATE, VECTOR};
use crate::define::Table;
use crate::hexagon::registers::{RR, VECTOR_BITS, VV};
use crate::instruction::{Input, Instruction};
use crate::target::Target;

/// A pair in which each word of the upper vector and the same word of the lower are one number. `op` is given the
/// number in `old`, and a word of each of two vectors.
fn long_lanes(old: &Bits, a: &Bits, b: &Bits, op: fn(Term, Term, Term) -> Term) -> Bits {
    let count = VECTOR_BITS / 32;
    let made = Vec::from_iter(
        (0..count).map(|i| op(old.lane(32, count + i).concat(old.lane(32, i)), a.lane(32, i), b.lane(32, i))),
    );
    made.iter().map(|long| long.trunc(32)).chain(made.iter().map(|long| long.high(32))).collect()
}

pub(in crate::hexagon) fn all(_: &Target) -> Vec<Instruction> {
    let (mut table, small) = (Table::default(), Input::Immediate { bits: 8, signed: true });
    for inputs in [[small, IMMEDIATE], [IMMEDIATE, small]] {
        let numbers = table.op("combine.numbers", "{out} = combine({0},{1})", Alu, RR).takes(inputs);
        numbers.word(|x| x[0].term().sext(32).concat(x[1].term().sext(32)));
    }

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

    // The bits that are shifted out of a word replace as many at the top of the lower one.
    let into = table.update("vasrinto", "{out}.w = vasrinto({1}.w,{2}.w)", PermuteShift, VV).takes([VECTOR; 2]);
    into.whole(|x| {
        long_lanes(&x[0], &x[1], &x[2], |old, a, count| {
            let (count, low) = (count.trunc(7).sext(64), old.trunc(32));
            let shift = |long: Term| count.sign().select(long << -count, long.ashr(count));
            shift(a.concat(a.like(0))) | low.concat(low) & shift(count.like(u32::MAX.into()))
        })
    });
    table.0
}
