//! Instructions that move lanes. Of two operands the first gives the upper lanes, or the odd ones.

use lanelaw_spec::term::{Bits, Term};

use super::Unit::*;
use super::{LOW_REGISTER, PAIR, REGISTER, VECTOR, unsigned};
use crate::define::Table;
use crate::hexagon::registers::{R, RR, V, VECTOR_BYTES, VV};

/// Each lane width that has a wider one, with the letters of both.
const STEPS: [(u32, &str, &str); 2] = [(8, "b", "h"), (16, "h", "w")];

/// The lanes of the second input, and then those of the first.
fn joined(x: &[Bits], bits: u32) -> Vec<Term> {
    [x[1].lanes(bits), x[0].lanes(bits)].concat()
}

/// The even lanes of both inputs, or the odd ones, in order.
fn packed(bits: u32, odd: usize) -> impl Fn(&[Bits]) -> Bits {
    move |x| joined(x, bits).into_iter().skip(odd).step_by(2).collect()
}

/// The even lanes of both inputs, or the odd ones, by turns.
fn alternated(bits: u32, odd: usize) -> impl Fn(&[Bits]) -> Bits {
    move |x| {
        x[1].lanes(bits).into_iter().zip(x[0].lanes(bits)).skip(odd).step_by(2).flat_map(<[Term; 2]>::from).collect()
    }
}

/// `bytes` rotated down by `amount`.
fn rotated(mut bytes: Vec<Term>, amount: Term) -> Vec<Term> {
    for level in 0..amount.width() {
        let moved = bytes.iter().cycle().skip(1 << level);
        bytes = moved.zip(&bytes).map(|(&moved, &still)| amount.bit(level).select(moved, still)).collect();
    }
    bytes
}

/// One register's worth of the two inputs' bytes, from byte `amount` of the second.
fn window(x: &[Bits], amount: Term) -> Bits {
    rotated(joined(x, 8), amount).into_iter().take(x[0].width() as usize / 8).collect()
}

pub(super) fn define(table: &mut Table) {
    scalars(table);
    alignments(table);
    packs(table);
    networks(table);
}

fn scalars(table: &mut Table) {
    table.unary("swiz", "swiz", Xtype, REGISTER, R).word(|x| x[0].term().reverse(8));
    for ((upper, high), (lower, low)) in [('l', 0), ('h', 1)].into_iter().flat_map(|a| [(a, ('l', 0)), (a, ('h', 1))]) {
        let name = format!("combine.{upper}{lower}");
        let halves = table.op(&name, format!("{{out}} = combine({{0}}.{upper},{{1}}.{lower})"), Alu, R);
        halves.takes([REGISTER; 2]).word(move |x| x[0].lane(16, high).concat(x[1].lane(16, low)));
        let words = table.op(name, format!("{{out}} = combine({{0:{upper}}},{{1:{lower}}})"), Alu, RR);
        words.takes([PAIR; 2]).word(move |x| x[0].lane(32, high).concat(x[1].lane(32, low)));
    }
    for (odd, parity) in ['e', 'o'].into_iter().enumerate() {
        for (bits, narrow, wide) in STEPS {
            table
                .binary(format!("shuff{parity}.i{bits}"), &format!("shuff{parity}{narrow}"), Xtype, RR)
                .whole(alternated(bits, odd));
            table
                .binary(format!("pack{parity}.i{bits}"), &format!("vtrun{parity}{wide}{narrow}"), Xtype, RR)
                .whole(packed(bits, odd));
        }
    }
    let align = table.op("valign", "{out} = valignb({0},{1},{2})", Xtype, RR).takes([PAIR, PAIR, unsigned(3)]);
    align.whole(|x| window(x, x[2].term()));
    let splice = table.op("vsplice", "{out} = vspliceb({0},{1},{2})", Xtype, RR).takes([PAIR, PAIR, unsigned(3)]);
    splice.word(|x| {
        let bits = x[2].term().zext(64) << 3;
        x[1].term() << bits | x[0].term() & ((bits.like(1) << bits) - 1)
    });
}

fn alignments(table: &mut Table) {
    for amount in [LOW_REGISTER, unsigned(3)] {
        let bytes = |x: &[Bits]| x[2].resize(7).term();
        table
            .op("valign", "{out} = valign({0},{1},{2})", Permute, V)
            .takes([VECTOR, VECTOR, amount])
            .turns_by(2)
            .whole(move |x| window(x, bytes(x)));
        let left =
            table.op("vlalign", "{out} = vlalign({0},{1},{2})", Permute, V).takes([VECTOR, VECTOR, amount]).turns_by(2);
        left.whole(move |x| window(x, Term::constant(8, VECTOR_BYTES.into()) - bytes(x).zext(8)));
    }
    let rotate = table.op("vror", "{out} = vror({0},{1})", Permute, V).takes([VECTOR, REGISTER]).turns_by(1);
    rotate.whole(|x| rotated(x[0].lanes(8), x[1].lane(7, 0)).into_iter().collect());
}

fn packs(table: &mut Table) {
    for (bits, narrow, wide) in STEPS {
        for (odd, parity) in ['e', 'o'].into_iter().enumerate() {
            table
                .vector(format!("shuff{parity}.i{bits}"), &format!("vshuff{parity}"), VectorAlu, [narrow; 2])
                .whole(alternated(bits, odd));
            table
                .vector(format!("pack{parity}.i{bits}"), &format!("vpack{parity}"), Permute, [narrow, wide])
                .whole(packed(bits, odd));
        }
        for (fill, sign) in [("sign", ""), ("zero", "u")] {
            let clamp = if fill == "sign" { Term::clamp_signed } else { Term::clamp_unsigned };
            let pack = table.vector(
                format!("pack.{fill}.i{}", 2 * bits),
                "vpack:sat",
                Permute,
                [&format!("{sign}{narrow}"), wide],
            );
            pack.whole(move |x| joined(x, 2 * bits).into_iter().map(|lane| clamp(lane, bits)).collect());

            let extend = if fill == "sign" { Term::sext } else { Term::zext };
            let syntax = format!("{{out}}.{sign}{wide} = vunpack({{0}}.{sign}{narrow})");
            let unpack = table.op(format!("unpack.{fill}.i{bits}"), syntax, PermuteShift, VV).takes([VECTOR]);
            unpack.each_lane(bits, move |lane| extend(lane, 2 * bits));
        }
        let within = |mnemonic| format!("{{out}}.{narrow} = {mnemonic}({{0}}.{narrow})");
        table.op(format!("vshuff.i{bits}"), within("vshuff"), Permute, V).takes([VECTOR]).whole(move |x| {
            let lanes = x[0].lanes(bits);
            (0..lanes.len()).map(|lane| lanes[lane / 2 + lane % 2 * lanes.len() / 2]).collect()
        });
        table.op(format!("vdeal.i{bits}"), within("vdeal"), Permute, V).takes([VECTOR]).whole(move |x| {
            [0, 1].into_iter().flat_map(|odd| x[0].lanes(bits).into_iter().skip(odd).step_by(2)).collect()
        });
    }
    table.vector("vdeale", "vdeale", Permute, ["b"; 2]).whole(|x| {
        [(1, 0), (1, 2), (0, 0), (0, 2)]
            .into_iter()
            .flat_map(|(input, byte)| x[input].lanes(8).into_iter().skip(byte).step_by(4))
            .collect()
    });
}

/// These go through a stage for each power of two, from the least or from the greatest.
fn networks(table: &mut Table) {
    let levels =
        |rising: bool| (0..VECTOR_BYTES.ilog2()).map(move |n| if rising { n } else { VECTOR_BYTES.ilog2() - 1 - n });
    for (name, rising) in [("vrdelta", true), ("vdelta", false)] {
        table.binary(name, name, Permute, V).whole(move |x| {
            let (controls, bytes) = (x[1].lanes(8), x[0].lanes(8));
            let stage = |bytes: Vec<Term>, level: u32| {
                (0..bytes.len()).map(|at| controls[at].bit(level).select(bytes[at ^ 1 << level], bytes[at])).collect()
            };
            levels(rising).fold(bytes, stage).into_iter().collect()
        });
    }
    // Each bit of the scalar swaps blocks of that size between the two registers.
    for (name, rising) in [("vshuff", true), ("vdeal", false)] {
        let draft = table.op(name, format!("{{out}} = {name}({{0}},{{1}},{{2}})"), PermuteShift, VV);
        draft.takes([VECTOR, VECTOR, LOW_REGISTER]).whole(move |x| {
            let stage = |bytes: Vec<Term>, level: u32| {
                let both = VECTOR_BYTES as usize | 1 << level;
                let partner = |at: usize| if (at & both).count_ones() == 1 { at ^ both } else { at };
                (0..bytes.len()).map(|at| x[2].term().bit(level).select(bytes[partner(at)], bytes[at])).collect()
            };
            levels(rising).fold(joined(x, 8), stage).into_iter().collect()
        });
    }
}
