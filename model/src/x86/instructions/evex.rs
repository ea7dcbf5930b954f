//! The vector instructions of AVX-512 that have no older relative.

use lanelaw_spec::term::{Bits, Term};

use super::forms::Destination;
use super::forms::Operand::{General, Immediate, Whole, WholeOrMemory};
use super::permute::{CROSSING, block};
use super::{LANES, Set};
use crate::define::{Binary, enabled_lane, pick, splat};
use crate::instruction::{Access, Effect, Input};
use crate::x86::registers::{K, ZMM};

/// Makes a lane of this many bits from another.
type Resize = fn(Term, u32) -> Term;

pub(super) fn define(set: &mut Set) {
    bitwise(set);
    permutes(set);
    packings(set);
    narrowings(set);
    masked_memory(set);
}

/// Applies `op` to three inputs, 64 bits at a time.
fn triples(x: &[Bits], op: impl Fn([Term; 3]) -> Term) -> Bits {
    (0..x[0].width() / 64).map(|i| op([0, 1, 2].map(|input| x[input].lane(64, i)))).collect()
}

fn bitwise(set: &mut Set) {
    // The bits of the three inputs, the first highest, number a bit of the immediate.
    let any = set.binary("pternlog", "pternlogd").takes([Whole, Whole, WholeOrMemory, Immediate]).broadcasts(32);
    any.writes(Destination::Accumulator).cost(11).whole(|_, x, _| {
        triples(x, |[a, b, c]| {
            let row = |n: u32| {
                let literal = |input: Term, place: u32| if n >> place & 1 == 1 { input } else { !input };
                x[3].lane(1, n).select(literal(a, 2) & literal(b, 1) & literal(c, 0), a.like(0))
            };
            (0..8).fold(a.like(0), |sum, n| sum | row(n))
        })
    });
    // The second input's bits where the third's are set.
    let select = set.binary("pselect", "pternlogd $0xd8,").takes([Whole, Whole, WholeOrMemory]).broadcasts(32);
    select.writes(Destination::Accumulator).cost(11).whole(|_, x, _| triples(x, |[a, b, mask]| b & mask | a & !mask));

    let rotations: [(&str, Binary); 2] =
        [("prol", super::scalar::rotate_left), ("pror", |a, n| super::scalar::rotate_left(a, -n))];
    for &(bits, letter) in &LANES[2..] {
        for (name, op) in rotations {
            let by_immediate = set.unary(format!("{name}.i{bits}"), format!("{name}{letter}")).with_immediate();
            by_immediate
                .whole(move |_, x, _| x[0].lanes(bits).into_iter().map(|a| op(a, x[1].term().zext(bits))).collect());
            set.binary(format!("{name}v.i{bits}"), format!("{name}v{letter}")).broadcasts(bits).lanewise(bits, op);
        }
        let count = set.unary(format!("plzcnt.i{bits}"), format!("plzcnt{letter}")).cost(12);
        count.whole(move |_, x, _| x[0].lanes(bits).into_iter().map(Term::leading_zeros).collect());
    }
}

fn permutes(set: &mut Set) {
    for (bits, letter) in LANES {
        let forms = set.unary(format!("psplat.i{bits}"), format!("pbroadcast{letter}")).cost(CROSSING);
        forms.takes([General(bits.max(32))]).whole(move |_, x, width| splat(x[0].lane(bits, 0), width));
    }
    // The indices stand between the two tables, and the first table is overwritten.
    for (bits, letter, cost) in [(16, 'w', 17), (32, 'd', CROSSING)] {
        let forms = set.binary(format!("permt2.i{bits}"), format!("permt2{letter}")).cost(cost);
        forms.takes([Whole, Whole, WholeOrMemory]).writes(Destination::Accumulator).whole(move |_, x, _| {
            let lanes = x[0].clone().then(x[2].clone()).lanes(bits);
            x[1].lanes(bits).into_iter().map(|index| pick(&lanes, index)).collect()
        });
    }
    // A window on the first input above the second.
    set.binary("align.i32", "alignd").wide().cost(CROSSING).with_immediate().whole(|_, x, width| {
        let (lanes, count) = (x[1].clone().then(x[0].clone()).lanes(32), width / 32);
        (0..count).map(|i| pick(&lanes, x[2].lane(count.ilog2(), 0).zext(8) + u128::from(i))).collect()
    });
    // Two blocks of the first input, and then two of the second.
    let blocks = set.binary("shufi.i64", "shufi64x2").only(ZMM).cost(CROSSING).with_immediate();
    blocks.whole(|_, x, _| (0..4).map(|i| block(&x[i as usize / 2], 128, x[2].lane(2, i))).collect());
}

/// The lanes that a mask enables go to the first places, or come from those. The others are zero.
fn packings(set: &mut Set) {
    /// From the lanes and the mask, the result's lane of a number.
    type Lane = fn(&[Term], &[Term], Term) -> Term;
    let compressed: Lane = |lanes, mask, rank| {
        let from = enabled_lane(mask, rank);
        from.sign().select(lanes[0].like(0), pick(lanes, from))
    };
    let expanded: Lane = |lanes, mask, place| {
        let is_before = |(lane, &is_on): (u128, &Term)| (is_on & place.like(lane).ult(place)).zext(place.width());
        let rank = (0..).zip(mask).map(is_before).fold(place.like(0), |sum, one| sum + one);
        pick(mask, place).select(pick(lanes, rank), lanes[0].like(0))
    };
    for (name, lane) in [("pcompress", compressed), ("pexpand", expanded)] {
        for &(bits, letter) in &LANES[2..] {
            for &(class, width) in set.vectors() {
                let (count, syntax) = (width / bits, format!(r"{name}{letter} {{0}}, {{out}} \{{{{1}}}} \{{z}}"));
                let draft = set.either(format!("{name}.i{bits}"), &syntax).takes([class, K].map(Input::register));
                draft.gives(class).cost(2 * CROSSING).means(move |_, x| {
                    let (lanes, mask) = (x[0].lanes(bits), x[1].slice(0, count).lanes(1));
                    (0..count).map(|i| lane(&lanes, &mask, Term::constant(count.ilog2() + 1, i.into()))).collect()
                });
            }
        }
    }
}

/// Each lane width with each narrower one, and the letters of both.
fn steps() -> impl Iterator<Item = ((u32, char), (u32, char))> {
    LANES
        .into_iter()
        .flat_map(|wide| LANES.into_iter().filter(move |narrow| narrow.0 < wide.0).map(move |narrow| (wide, narrow)))
}

/// `pmov` cuts lanes short, and `pmovs` and `pmovus` saturate them. They clear the rest of an `xmm`.
fn narrowings(set: &mut Set) {
    let kinds: [(&str, Resize); 3] = [
        ("pmov", Term::trunc),
        ("pmovs", Term::clamp_signed),
        ("pmovus", |a, bits| a.umin(a.like((1 << bits) - 1)).trunc(bits)),
    ];
    for ((from, source), (to, result)) in steps() {
        for (name, resize) in kinds {
            let forms = set.unary(format!("{name}.i{from}.i{to}"), format!("{name}{source}{result}")).takes([Whole]);
            forms.writes(Destination::Part(from / to)).cost(14).whole(move |_, x, _| {
                let lanes: Bits = x[0].lanes(from).into_iter().map(|lane| resize(lane, to)).collect();
                lanes.resize(lanes.width().max(128))
            });
        }
        for &(class, width) in set.vectors() {
            set.either(format!("pmov.i{from}.i{to}"), &format!("pmov{source}{result} {{1}}, {{0}}"))
                .takes([Input::Address, Input::register(class)])
                .effect(Effect::Stores(Access { bytes: width / from * to / 8, align: 1 }))
                .cost(14)
                .does(move |machine, x| {
                    machine.store(x[0].term(), &x[1].lanes(from).into_iter().map(|a| a.trunc(to)).collect())
                });
        }
    }
}

/// A lane that the mask leaves out is not accessed, and cannot fault.
fn masked_memory(set: &mut Set) {
    for (bits, _) in LANES {
        masked_load(set, &format!("load.i{bits}"), &format!("movdqu{bits}"), (bits, bits), Term::zext);
        masked_store(set, &format!("store.i{bits}"), &format!("movdqu{bits}"), (bits, bits));
    }
    let extensions: [(&str, Resize); 2] = [("pmovzx", Term::zext), ("pmovsx", Term::sext)];
    for ((wide, w), (narrow, n)) in steps() {
        for (name, extend) in extensions {
            masked_load(set, &format!("{name}.i{narrow}.i{wide}"), &format!("{name}{n}{w}"), (narrow, wide), extend);
        }
        masked_store(set, &format!("pmov.i{wide}.i{narrow}"), &format!("pmov{w}{n}"), (narrow, wide));
    }
}

/// `NAME.zero` takes a mask and an address. Elements of `stored` bits go to lanes of `held` bits.
fn masked_load(set: &mut Set, name: &str, mnemonic: &str, (stored, held): (u32, u32), extend: Resize) {
    for &(class, width) in set.vectors() {
        let (count, bytes) = (width / held, stored / 8);
        set.either(format!("{name}.zero"), &format!(r"{mnemonic} {{1}}, {{out}} \{{{{0}}}} \{{z}}"))
            .takes([Input::register(K), Input::Address])
            .gives(class)
            .effect(Effect::Loads(Access { bytes: count * bytes, align: 1 }))
            .cost(14)
            .means(move |machine, x| {
                let lane = |i: u32| machine.load_if(x[0].lane(1, i), x[1].term() + u128::from(i * bytes), bytes);
                (0..count).map(lane).map(|lane| extend(lane.term(), held)).collect()
            });
    }
}

/// `NAME.merge` takes an address, a mask and a vector.
fn masked_store(set: &mut Set, name: &str, mnemonic: &str, (stored, held): (u32, u32)) {
    for &(class, width) in set.vectors() {
        let (count, bytes) = (width / held, stored / 8);
        set.either(format!("{name}.merge"), &format!(r"{mnemonic} {{2}}, {{0}} \{{{{1}}}}"))
            .takes([Input::Address, Input::register(K), Input::register(class)])
            .effect(Effect::Stores(Access { bytes: count * bytes, align: 1 }))
            .cost(15)
            .does(move |machine, x| {
                for i in 0..count {
                    let element = x[2].lane(held, i).trunc(stored).into();
                    machine.store_if(x[1].lane(1, i), x[0].term() + u128::from(i * bytes), &element);
                }
            });
    }
}
