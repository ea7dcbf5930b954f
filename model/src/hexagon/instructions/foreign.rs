//! The instructions that only other compilers use.

use lanelaw_spec::term::Term;

use super::Unit::*;
use super::multiply::long_lanes;
use super::{IMMEDIATE, VECTOR};
use crate::define::Table;
use crate::hexagon::registers::{RR, VV};
use crate::instruction::{Input, Instruction};
use crate::target::Target;

pub(in crate::hexagon) fn all(_: &Target) -> Vec<Instruction> {
    let (mut table, small) = (Table::default(), Input::Immediate { bits: 8, signed: true });
    for inputs in [[small, IMMEDIATE], [IMMEDIATE, small]] {
        let numbers = table.op("combine.numbers", "{out} = combine({0},{1})", Alu, RR).takes(inputs);
        numbers.word(|x| x[0].term().sext(32).concat(x[1].term().sext(32)));
    }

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
