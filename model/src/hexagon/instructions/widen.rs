//! Vector instructions that widen into a pair, with the even lanes in its low register, and those that narrow from such.

use lanelaw_spec::term::{Bits, Term};

use super::Unit::*;
use super::{LOW_REGISTER, MASK, VECTOR};
use crate::define::{Binary, Table, zip};
use crate::hexagon::registers::{Q, V, VV};

/// `op` on lanes of `bits` bits, which are signed or not as their letters say.
fn widening(table: &mut Table, mnemonic: &str, bits: u32, [to, first, second]: [&'static str; 3], op: Binary) {
    let extension = |letters: &str| if letters.starts_with('u') { "zext" } else { "sext" };
    let name = format!("{mnemonic}.{}.{}.i{bits}", extension(first), extension(second));
    let draft = table.op(name, format!("{{out}}.{to} = {mnemonic}({{0}}.{first},{{1}}.{second})"), MultiplyDouble, VV);
    draft.takes([VECTOR; 2]).whole(move |x| {
        let lane = |pair: Term, odd: u32, letters: &str| {
            let lane = pair.extract(odd * bits, bits);
            if letters.starts_with('u') { lane.zext(2 * bits) } else { lane.sext(2 * bits) }
        };
        (0..2)
            .map(|odd| zip(2 * bits, &x[0], &x[1], |a, b| op(lane(a, odd, first), lane(b, odd, second))))
            .collect::<Bits>()
    });
}

pub(super) fn define(table: &mut Table) {
    let products = [
        (8, ["uh", "ub", "ub"]),
        (8, ["h", "ub", "b"]),
        (8, ["h", "b", "b"]),
        (16, ["w", "h", "h"]),
        (16, ["uw", "uh", "uh"]),
    ];
    products.into_iter().for_each(|(bits, letters)| widening(table, "vmpy", bits, letters, |a, b| a * b));
    for (bits, letters) in [(8, ["h", "ub", "ub"]), (16, ["w", "h", "h"]), (16, ["w", "uh", "uh"])] {
        widening(table, "vadd", bits, letters, |a, b| a + b);
        widening(table, "vsub", bits, letters, |a, b| a - b);
    }

    for (bits, letters, clamp) in
        [(8, ["ub", "h"], Term::clamp_unsigned as fn(_, _) -> _), (16, ["h", "w"], Term::clamp_signed)]
    {
        let draft = table.op(
            format!("vsat.i{bits}"),
            format!("{{out}}.{} = vsat({{0}}.{1},{{1}}.{1})", letters[0], letters[1]),
            Shift,
            V,
        );
        draft.takes([VECTOR; 2]).lanewise(2 * bits, move |odd, even| clamp(odd, bits).concat(clamp(even, bits)));

        let syntax = format!("{{out}}.{} = vasr({{0}}.{1},{{1}}.{1},{{2}}):sat", letters[0], letters[1]);
        table.op(format!("vasr.sat.i{bits}"), syntax, Shift, V).takes([VECTOR, VECTOR, LOW_REGISTER]).whole(move |x| {
            let narrowed = |lane: Term| clamp(lane.ashr(x[2].lane(bits.ilog2(), 0).zext(2 * bits)), bits);
            zip(2 * bits, &x[0], &x[1], |odd, even| narrowed(odd).concat(narrowed(even)))
        });
    }
    let fraction =
        table.op("mul.fraction", "{out}.h = vmpy({0}.h,{1}.h):<<1:rnd:sat", MultiplyDouble, V).takes([VECTOR; 2]);
    fraction.lanewise(16, |a, b| (a.sext(32) * b.sext(32) + 0x4000).ashr(Term::constant(32, 15)).clamp_signed(16));
    for (bits, narrow, wide) in [(1, 'b', 'h'), (2, 'h', 'w')] {
        let syntax = format!("{{out}}.{narrow} = vshuffe({{0}}.{wide},{{1}}.{wide})");
        let draft = table.op(format!("shuffe.i{}", 8 * bits), syntax, VectorAluDouble, Q).takes([MASK; 2]);
        draft.lanewise(2 * bits, move |odd, even| odd.trunc(bits).concat(even.trunc(bits)));
    }
}
