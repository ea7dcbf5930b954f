//! Arithmetic, logic, comparisons and shifts on integer lanes.

use lanelaw_spec::term::{Bits, Term};

use super::forms::Operand::{Immediate, Low, Whole, WholeOrMemory};
use super::{LANES, Set};
use crate::define::{Binary, zip};
use crate::x86::Level::{Avx2, Avx512, Sse2, Sse4};
use crate::x86::registers::XMM;

pub(super) fn define(set: &mut Set) {
    logic(set);
    sums(set);
    order(set);
    products(set);
    shifts(set);
}

/// One bit wider, so that a sum or a difference cannot overflow.
fn signed(a: Term) -> Term {
    a.sext(a.width() + 1)
}

fn unsigned(a: Term) -> Term {
    a.zext(a.width() + 1)
}

fn logic(set: &mut Set) {
    let operations: [(&str, bool, Binary); 4] = [
        ("pand", true, |a, b| a & b),
        ("por", true, |a, b| a | b),
        ("pxor", true, |a, b| a ^ b),
        ("pandn", false, |a, b| !a & b),
    ];
    // EVEX always names a lane width, which matters only to a mask or a broadcast.
    let letter = if set.level >= Avx512 { "d" } else { "" };
    for (name, commutes, op) in operations {
        set.binary(name, format!("{name}{letter}")).commutes_if(commutes).broadcasts(32).lanewise(64, op);
        for &(bits, letter) in LANES[2..].iter().filter(|_| commutes) {
            let forms = set.binary(format!("{name}.i{bits}"), format!("{name}{letter}")).since(Avx512);
            forms.commutes().elements(bits).lanewise(bits, op);
        }
    }

    let operands = if set.level >= Avx2 { "{out}, {out}, {out}" } else { "{out}, {out}" };
    let (xor, ones) = if set.level >= Avx512 { ("xorps", "pternlogd $255,") } else { ("pxor", "pcmpeqd") };
    for &(class, width) in set.vectors() {
        // A VEX instruction clears all that lies above the register it writes.
        let zero = format!("{xor} {}", operands.replace("{out}", "{out:x}"));
        set.either("pxor.zero", &zero).gives(class).means(move |_, _| Bits::zeros(width));
        let ones = set.either("pcmpeq.ones", &format!("{ones} {operands}"));
        ones.gives(class).means(move |_, _| Bits::filled(width, |piece| !Term::constant(piece, 0)));
    }
}

fn sums(set: &mut Set) {
    for (bits, letter) in LANES {
        set.binary(format!("padd.i{bits}"), format!("padd{letter}"))
            .commutes()
            .elements(bits)
            .lanewise(bits, |a, b| a + b);
        set.binary(format!("psub.i{bits}"), format!("psub{letter}")).elements(bits).lanewise(bits, |a, b| a - b);
    }
    let narrow: [(&str, bool, Binary); 5] = [
        ("padds", true, |a, b| (signed(a) + signed(b)).clamp_signed(a.width())),
        ("psubs", false, |a, b| (signed(a) - signed(b)).clamp_signed(a.width())),
        ("paddus", true, |a, b| (unsigned(a) + unsigned(b)).sign().select(!a.like(0), a + b)),
        ("psubus", false, |a, b| a.ult(b).select(a.like(0), a - b)),
        ("pavg", true, |a, b| (unsigned(a) + unsigned(b) + 1).high(a.width())),
    ];
    for (name, commutes, op) in narrow {
        for &(bits, letter) in &LANES[..2] {
            let forms = set.binary(format!("{name}.i{bits}"), format!("{name}{letter}"));
            forms.commutes_if(commutes).masks(bits).lanewise(bits, op);
        }
    }
    for (bits, letter) in LANES {
        let abs =
            set.unary(format!("pabs.i{bits}"), format!("pabs{letter}")).since(if bits == 64 { Avx512 } else { Sse4 });
        abs.masks(bits).whole(move |_, x, _| x[0].lanes(bits).into_iter().map(Term::abs).collect());
    }
    for &(bits, letter) in &LANES[..3] {
        let sign = set.binary(format!("psign.i{bits}"), format!("psign{letter}")).since(Sse4).vex_only();
        sign.lanewise(bits, |a, b| b.sign().select(-a, b.is(0).select(b, a)));
    }
    let horizontal: [(&str, Binary); 2] = [("phadd", |a, b| a + b), ("phsub", |a, b| a - b)];
    for (name, op) in horizontal {
        for &(bits, letter) in &LANES[1..3] {
            let forms = set.binary(format!("{name}.i{bits}"), format!("{name}{letter}")).since(Sse4).vex_only();
            forms.cost(25).by_halves(move |x| {
                x[0].clone().then(x[1].clone()).lanes(bits).chunks(2).map(|pair| op(pair[0], pair[1])).collect()
            });
        }
    }
    set.binary("psadbw", "psadbw").commutes().cost(12).lanewise(64, |a, b| {
        let distances = zip(8, &a.into(), &b.into(), |a, b| a.umax(b) - a.umin(b)).lanes(8);
        distances.into_iter().fold(Term::constant(16, 0), |sum, distance| sum + distance.zext(16)).zext(64)
    });
}

fn order(set: &mut Set) {
    for (bits, letter) in LANES {
        let since = if bits == 64 { Sse4 } else { Sse2 };
        let equal = set.binary(format!("pcmpeq.i{bits}"), format!("pcmpeq{letter}")).since(since).commutes();
        equal.vex_only().lanewise(bits, |a, b| a.equals(b).sext(a.width()));
        let greater = set.binary(format!("pcmpgt.i{bits}"), format!("pcmpgt{letter}")).since(since);
        greater.vex_only().lanewise(bits, |a, b| b.slt(a).sext(a.width()));
    }
    // With the one lane width that SSE2 has.
    let extremes: [(&str, u32, Binary); 4] =
        [("pmins", 16, Term::smin), ("pmaxs", 16, Term::smax), ("pminu", 8, Term::umin), ("pmaxu", 8, Term::umax)];
    for (name, oldest, op) in extremes {
        for (bits, letter) in LANES {
            let since = match bits {
                64 => Avx512,
                _ if bits == oldest => Sse2,
                _ => Sse4,
            };
            let forms = set.binary(format!("{name}.i{bits}"), format!("{name}{letter}")).since(since);
            forms.commutes().elements(bits).lanewise(bits, op);
        }
    }
    set.unary("phminposuw", "phminposuw").since(Sse4).only(XMM).vex_only().cost(12).by_halves(|x| {
        let lanes = x[0].lanes(16);
        let least = lanes.iter().fold(lanes[0], |least, &lane| least.umin(lane));
        let first = (0..8).rfold(least.like(0), |later, i| lanes[i].equals(least).select(least.like(i as u128), later));
        Bits::from(least).then(first).resize(128)
    });
}

fn products(set: &mut Set) {
    for (bits, letter, since, cost) in [(16, 'w', Sse2, 12), (32, 'd', Sse4, 18), (64, 'q', Avx512, 25)] {
        let low = set.binary(format!("pmull.i{bits}"), format!("pmull{letter}")).since(since).cost(cost);
        low.commutes().elements(bits).lanewise(bits, |a, b| a * b);
    }
    let products: [(&str, &str, _, u32, _, Binary); 6] = [
        ("pmulh.i16", "pmulhw", Sse2, 16, 12, |a, b| (a.sext(32) * b.sext(32)).high(16)),
        ("pmulhu.i16", "pmulhuw", Sse2, 16, 12, |a, b| (a.zext(32) * b.zext(32)).high(16)),
        ("pmulhrs.i16", "pmulhrsw", Sse4, 16, 12, |a, b| (a.sext(32) * b.sext(32) + 0x4000).extract(15, 16)),
        ("pmuludq", "pmuludq", Sse2, 64, 12, |a, b| a.trunc(32).zext(64) * b.trunc(32).zext(64)),
        ("pmuldq", "pmuldq", Sse4, 64, 12, |a, b| a.trunc(32).sext(64) * b.trunc(32).sext(64)),
        ("pmaddwd", "pmaddwd", Sse2, 32, 12, |a, b| {
            let product = |low| a.extract(low, 16).sext(32) * b.extract(low, 16).sext(32);
            product(0) + product(16)
        }),
    ];
    for (name, mnemonic, since, bits, cost, op) in products {
        set.binary(name, mnemonic).since(since).commutes().cost(cost).lanewise(bits, op);
    }
    set.binary("pmaddubsw", "pmaddubsw").since(Sse4).cost(12).lanewise(16, |a, b| {
        let product = |low| a.extract(low, 8).zext(16) * b.extract(low, 8).sext(16);
        (signed(product(0)) + signed(product(8))).clamp_signed(16)
    });
}

/// No count wraps: one past the lane's width shifts everything out.
fn shifts(set: &mut Set) {
    let shifts: [(&str, u32, Binary); 3] =
        [("psll", 64, |a, n| a << n), ("psrl", 64, |a, n| a >> n), ("psra", 32, Term::ashr)];
    let shifted = if set.level >= Avx512 { WholeOrMemory } else { Whole };
    for (name, widest, op) in shifts {
        for &(bits, letter) in &LANES[1..] {
            let since = if bits > widest { Avx512 } else { Sse2 };
            let all_by = move |a: &Bits, count: Term| a.lanes(bits).into_iter().map(|a| op(a, count)).collect();
            let (rule, mnemonic) = (format!("{name}.i{bits}"), format!("{name}{letter}"));
            let by_immediate = set.binary(&rule, &mnemonic).since(since).takes([shifted, Immediate]).masks(bits);
            by_immediate.whole(move |_, x, _| all_by(&x[0], x[1].term().zext(bits)));
            set.binary(&rule, &mnemonic).since(since).takes([Whole, Low(XMM, 16)]).cost(13).whole(move |_, x, _| {
                let count = x[1].lane(64, 0);
                all_by(&x[0], count.umin(count.like(bits.into())).trunc(bits))
            });
            let by_lanes = set.binary(format!("{name}v.i{bits}"), format!("{name}v{letter}")).since(since);
            by_lanes.since(if bits == 16 { Avx512 } else { Avx2 }).cost(12).broadcasts(bits).lanewise(bits, op);
        }
    }
}
