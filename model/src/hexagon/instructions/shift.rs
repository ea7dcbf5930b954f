//! Shifts, bit fields and extensions.

use lanelaw_spec::term::{Bits, Term};

use super::Unit::*;
use super::{PAIR, REGISTER, VECTOR, unsigned};
use crate::define::{Binary, Table};
use crate::hexagon::registers::{R, RR, V};
use crate::instruction::Input;

/// Each shift, with the one that a negative count makes of it.
const SHIFTS: [(&str, Binary, Binary); 3] =
    [("asl", |a, n| a << n, Term::ashr), ("lsr", |a, n| a >> n, |a, n| a << n), ("asr", Term::ashr, |a, n| a << n)];

/// Every lane shifted by one count.
fn all_by(bits: u32, lanes: &Bits, count: Term, shift: Binary) -> Bits {
    lanes.lanes(bits).into_iter().map(|lane| shift(lane, count.zext(bits))).collect()
}

pub(super) fn define(table: &mut Table) {
    for (name, shift, back) in SHIFTS {
        let either = move |a: Term, count: Term| {
            let count = count.sext(a.width());
            count.sign().select(back(a, -count), shift(a, count))
        };
        for (class, bits, mnemonic) in
            [(R, 32, name.into()), (RR, 64, name.into()), (RR, 16, format!("v{name}h")), (RR, 32, format!("v{name}w"))]
        {
            let (full_name, syntax) = (format!("{name}.i{bits}"), format!("{{out}} = {mnemonic}({{0}},{{1}})"));
            let by_number =
                table.op(&full_name, &syntax, Xtype, class).takes([Input::register(class), unsigned(u32::ilog2(bits))]);
            by_number.whole(move |x| all_by(bits, &x[0], x[1].term(), shift));
            if mnemonic == name {
                let by_register = table.op(full_name, syntax, Xtype, class).takes([Input::register(class), REGISTER]);
                by_register.word(move |x| either(x[0].term(), x[1].lane(7, 0)));
            }
        }
        for (bits, lane) in [(8u32, 'b'), (16, 'h'), (32, 'w')].into_iter().skip(usize::from(name != "lsr")) {
            let (full_name, sign) = (format!("{name}.i{bits}"), if name == "lsr" { "u" } else { "" });
            let syntax = format!("{{out}}.{sign}{lane} = v{name}({{0}}.{sign}{lane},{{1}})");
            let by_register = table.op(&full_name, syntax, Shift, V).takes([VECTOR, REGISTER]);
            by_register.whole(move |x| all_by(bits, &x[0], x[1].lane(bits.ilog2(), 0), shift));
            if bits > 8 {
                let by_lane = table.vector(full_name, &format!("v{name}"), Shift, [&lane.to_string(); 2]);
                by_lane.lanewise(bits, move |a, n| either(a, n.trunc(bits.ilog2() + 1)));
            }
        }
    }

    let left = |a: Term, n: Term| (a << n) | (a >> (a.like(a.width().into()) - n));
    for (class, bits) in [(R, 32u32), (RR, 64)] {
        let rotate = table.op(format!("rol.i{bits}"), "{out} = rol({0},{1})", Xtype, class);
        rotate
            .takes([Input::register(class), unsigned(bits.ilog2())])
            .word(move |x| left(x[0].term(), x[1].term().zext(bits)));
    }
    table.vector("vrotr", "vrotr", Shift, ["uw"; 2]).lanewise(32, move |a, n| left(a, -n & 31));
    fields(table);
}

fn fields(table: &mut Table) {
    for (bits, letter) in [(8, 'b'), (16, 'h')] {
        table
            .unary(format!("sxt.i{bits}"), &format!("sxt{letter}"), Alu, REGISTER, R)
            .word(move |x| x[0].lane(bits, 0).sext(32));
        table
            .unary(format!("zxt.i{bits}"), &format!("zxt{letter}"), Alu, REGISTER, R)
            .word(move |x| x[0].lane(bits, 0).zext(32));
    }
    table.unary("sxtw", "sxtw", Xtype, REGISTER, RR).word(|x| x[0].term().sext(64));

    // The immediates are a field's width and its lowest bit.
    for (input, class, bits) in [(REGISTER, R, 32u32), (PAIR, RR, 64)] {
        let field = [unsigned(bits.ilog2()); 2];
        let numbers = move |x: &[Bits]| [0, 1].map(|index| x[x.len() - 2 + index].term().zext(bits));
        let ones = |width: Term| (width.like(1) << width) - 1;
        table.op("extractu", "{out} = extractu({0},{1},{2})", Xtype, class).takes([input]).takes(field).word(
            move |x| {
                let [width, low] = numbers(x);
                (x[0].term() >> low) & ones(width)
            },
        );
        table.op("extract.signed", "{out} = extract({0},{1},{2})", Xtype, class).takes([input]).takes(field).word(
            move |x| {
                let [width, low] = numbers(x);
                let spare = width.like(bits.into()) - width;
                ((x[0].term() >> low) << spare).ashr(spare)
            },
        );
        table.update("insert.field", "{out} = insert({1},{2},{3})", Xtype, class).takes([input]).takes(field).word(
            move |x| {
                let [width, low] = numbers(x);
                x[0].term() & !(ones(width) << low) | (x[1].term() & ones(width)) << low
            },
        );
    }

    for (bits, letters) in [(8, "bh"), (16, "hw")] {
        let (signed, unsigned) = (format!("vsxt{letters}"), format!("vzxt{letters}"));
        table
            .unary(format!("unpack.sign.i{bits}"), &signed, Xtype, REGISTER, RR)
            .each_lane(bits, move |a| a.sext(2 * bits));
        table
            .unary(format!("unpack.zero.i{bits}"), &unsigned, Xtype, REGISTER, RR)
            .each_lane(bits, move |a| a.zext(2 * bits));
    }
}
