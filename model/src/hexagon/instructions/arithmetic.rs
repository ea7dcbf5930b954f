//! Sums, order, logic and bit counts.

use lanelaw_spec::term::Term;

use super::Unit::*;
use super::{IMMEDIATE, LANES, PAIR, REGISTER, VECTOR, unsigned};
use crate::define::{Binary, Table};
use crate::hexagon::registers::{P, Q, R, RR, V};
use crate::instruction::Input;

/// An operation, with its spellings for 32 and 64 bits and for lanes. In a pair's, `#` stands for the lane's letter.
struct Lanewise {
    name: &'static str,
    scalar: Option<&'static str>,
    /// With the lane widths that it has.
    pair: (&'static str, &'static [u32]),
    vector: (&'static str, &'static [u32]),
    is_unsigned: bool,
    op: Binary,
}

const ALL: &[u32] = &[8, 16, 32];
const NONE: (&str, &[u32]) = ("", &[]);

fn average(a: Term, b: Term, carry: u128) -> Term {
    let wide = a.width() + 1;
    (a.zext(wide) + b.zext(wide) + carry).high(a.width())
}

fn operations() -> Vec<Lanewise> {
    let signed =
        |name, scalar, pair, vector, op: Binary| Lanewise { name, scalar, pair, vector, is_unsigned: false, op };
    let unsigned =
        |name, scalar, pair, vector, op| Lanewise { is_unsigned: true, ..signed(name, scalar, pair, vector, op) };
    fn wide(a: Term) -> [Term; 2] {
        [a.sext(a.width() + 2), a.zext(a.width() + 2)]
    }
    vec![
        signed("add", Some("add"), ("vadd#", ALL), ("vadd", ALL), |a, b| a + b),
        signed("sub", Some("sub"), ("vsub#", ALL), ("vsub", ALL), |a, b| a - b),
        signed("smin", Some("min"), ("vmin#", ALL), ("vmin", ALL), Term::smin),
        signed("smax", Some("max"), ("vmax#", ALL), ("vmax", ALL), Term::smax),
        unsigned("umin", Some("minu"), ("vminu#", ALL), ("vmin", &[8, 16]), Term::umin),
        unsigned("umax", Some("maxu"), ("vmaxu#", ALL), ("vmax", &[8, 16]), Term::umax),
        signed("sadd.sat", None, ("vadd#:sat", &[16, 32]), ("vadd:sat", ALL), |a, b| {
            (wide(a)[0] + wide(b)[0]).clamp_signed(a.width())
        }),
        signed("ssub.sat", None, ("vsub#:sat", &[16, 32]), ("vsub:sat", ALL), |a, b| {
            (wide(a)[0] - wide(b)[0]).clamp_signed(a.width())
        }),
        unsigned("uadd.sat", None, ("vaddu#:sat", &[8, 16]), ("vadd:sat", ALL), |a, b| {
            (wide(a)[1] + wide(b)[1]).clamp_unsigned(a.width())
        }),
        unsigned("usub.sat", None, ("vsubu#:sat", &[8, 16]), ("vsub:sat", ALL), |a, b| {
            (wide(a)[1] - wide(b)[1]).clamp_unsigned(a.width())
        }),
        unsigned("avg.up", None, ("vavgu#:rnd", ALL), ("vavg:rnd", ALL), |a, b| average(a, b, 1)),
        unsigned("avg.down", None, ("vavgu#", ALL), ("vavg", ALL), |a, b| average(a, b, 0)),
        unsigned("absdiff", None, NONE, ("vabsdiff", &[8, 16]), |a, b| a.umax(b) - a.umin(b)),
    ]
}

pub(super) fn define(table: &mut Table) {
    for Lanewise { name, scalar, pair, vector, is_unsigned, op } in operations() {
        if let Some(mnemonic) = scalar {
            table
                .binary(format!("{name}.i32"), mnemonic, if mnemonic == name { Alu } else { Xtype }, R)
                .lanewise(32, op);
            table.binary(format!("{name}.i64"), mnemonic, Xtype, RR).lanewise(64, op);
        }
        for (bits, lane) in LANES {
            let full_name = format!("{name}.i{bits}");
            if pair.1.contains(&bits) {
                table.binary(&full_name, &pair.0.replace('#', &lane.to_string()), Xtype, RR).lanewise(bits, op);
            }
            if vector.1.contains(&bits) {
                let letters = format!("{}{lane}", if is_unsigned { "u" } else { "" });
                let unit = if name == "absdiff" { Multiply } else { VectorAlu };
                table.vector(&full_name, vector.0, unit, [&letters; 2]).lanewise(bits, op);
            }
        }
    }
    table.binary("add.i16", "vaddh", Alu, R).lanewise(16, |a, b| a + b);
    table.binary("sub.i16", "vsubh", Alu, R).lanewise(16, |a, b| a - b);
    table
        .op("add.i32", "{out} = add({0},{1})", Alu, R)
        .takes([REGISTER, IMMEDIATE])
        .short(-32768..=32767)
        .lanewise(32, |a, b| a + b);
    table
        .op("sub.i32", "{out} = sub({0},{1})", Alu, R)
        .takes([IMMEDIATE, REGISTER])
        .short(-512..=511)
        .lanewise(32, |a, b| a - b);
    let scaled = table.op("addasl", "{out} = addasl({0},{1},{2})", Xtype, R).takes([REGISTER, REGISTER, unsigned(3)]);
    scaled.word(|x| x[0].term() + (x[1].term() << x[2].term().zext(32)));

    table.unary("abs.i32", "abs", Xtype, REGISTER, R).each_lane(32, Term::abs);
    for (bits, mnemonic) in [(16, "vabsh"), (32, "vabsw"), (64, "abs")] {
        table.unary(format!("abs.i{bits}"), mnemonic, Xtype, PAIR, RR).each_lane(bits, Term::abs);
    }
    for (bits, lane) in LANES {
        let abs = table.op(format!("abs.i{bits}"), format!("{{out}}.{lane} = vabs({{0}}.{lane})"), VectorAlu, V);
        abs.takes([VECTOR]).each_lane(bits, Term::abs);
    }
    logic(table);
    counts(table);
}

fn logic(table: &mut Table) {
    let operations: [(&str, Binary); 3] = [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)];
    for (class, unit, bits) in
        [(R, Alu, 32), (RR, Xtype, 64), (P, Xtype, 8), (V, VectorAlu, 32), (Q, VectorAluDouble, 32)]
    {
        let (input, prefix) = (Input::register(class), if class == V { "v" } else { "" });
        for (name, op) in operations {
            table.binary(name, &format!("{prefix}{name}"), unit, class).lanewise(bits, op);
        }
        table
            .unary("not", &format!("{prefix}not"), if class == Q { VectorAlu } else { unit }, input, class)
            .each_lane(bits, |a| !a);
        for (name, op) in operations.into_iter().take(if class == V { 0 } else { 2 }) {
            let sign = if [P, Q].contains(&class) { '!' } else { '~' };
            let draft = table.op(format!("{name}.not"), format!("{{out}} = {name}({{0}},{sign}{{1}})"), unit, class);
            draft.takes([input; 2]).lanewise(bits, move |a, b| op(a, !b));
        }
    }
    for (name, op) in operations.into_iter().take(2) {
        let draft = table.op(name, format!("{{out}} = {name}({{0}},{{1}})"), Alu, R).takes([REGISTER, IMMEDIATE]);
        draft.short(-512..=511).lanewise(32, op);
    }
}

fn counts(table: &mut Table) {
    for (input, bits) in [(REGISTER, 32), (PAIR, 64)] {
        table.unary(format!("cl0.i{bits}"), "cl0", Xtype, input, R).word(|x| x[0].term().leading_zeros().trunc(32));
        table.unary(format!("ct0.i{bits}"), "ct0", Xtype, input, R).word(|x| x[0].term().trailing_zeros().trunc(32));
    }
    table.unary("brev", "brev", Xtype, REGISTER, R).word(|x| x[0].term().reverse(1));
    table.unary("brev", "brev", Xtype, PAIR, RR).word(|x| x[0].term().reverse(1));
    table.unary("popcount", "popcount", Xtype, PAIR, R).word(|x| x[0].term().count_ones().trunc(32));
    table.op("popcount", "{out}.h = vpopcount({0}.h)", Shift, V).takes([VECTOR]).each_lane(16, Term::count_ones);
    for (bits, lane) in [(16, "uh"), (32, "uw")] {
        let draft = table.op(format!("cl0.i{bits}"), format!("{{out}}.{lane} = vcl0({{0}}.{lane})"), Shift, V);
        draft.takes([VECTOR]).each_lane(bits, Term::leading_zeros);
    }
}
