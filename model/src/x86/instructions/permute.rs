//! Instructions that move lanes about: unpacks, packs, shuffles, blends, broadcasts and extensions.
//!
//! Most wide forms treat their 128-bit blocks apart. Those that cross between them cost a little more.

use lanelaw_spec::term::{Bits, Term};

use super::forms::Destination;
use super::forms::Operand::{Immediate, Low, Part, Selector, Short, Whole, WholeOrMemory};
use super::{LANES, Set};
use crate::define::{pick, splat};
use crate::instruction::Cost;
use crate::x86::Level::{Avx2, Avx512, Sse2, Sse4};
use crate::x86::registers::{XMM, YMM, ZMM};

pub(super) const CROSSING: Cost = 12;

pub(super) fn define(set: &mut Set) {
    interleaves(set);
    shuffles(set);
    byte_shifts(set);
    blends(set);
    crossings(set);
    extensions(set);
}

/// The lanes that the 2-bit fields of `control` name, from field `first` on.
fn fields(lanes: &[Term], control: &Bits, first: u32, count: u32) -> Bits {
    (first..first + count).map(|field| pick(lanes, control.lane(2, field))).collect()
}

fn interleaves(set: &mut Set) {
    for (bits, letters) in [(8, "bw"), (16, "wd"), (32, "dq"), (64, "qdq")] {
        for (name, low) in [("punpckl", 0), ("punpckh", 64)] {
            set.binary(format!("{name}.i{bits}"), format!("{name}{letters}")).by_halves(move |x| {
                let [a, b] = [0, 1].map(|input| x[input].slice(low, 64).lanes(bits));
                a.into_iter().zip(b).flat_map(|(a, b)| [a, b]).collect()
            });
        }
    }
    type Clamp = fn(Term, u32) -> Term;
    let packs: [(&str, &str, _, u32, Clamp); 4] = [
        ("packss.i16", "packsswb", Sse2, 16, Term::clamp_signed),
        ("packss.i32", "packssdw", Sse2, 32, Term::clamp_signed),
        ("packus.i16", "packuswb", Sse2, 16, Term::clamp_unsigned),
        ("packus.i32", "packusdw", Sse4, 32, Term::clamp_unsigned),
    ];
    for (name, mnemonic, since, bits, clamp) in packs {
        let pack = set.binary(name, mnemonic).since(since);
        pack.by_halves(move |x| x.iter().flat_map(|x| x.lanes(bits)).map(|lane| clamp(lane, bits / 2)).collect());
    }
}

fn shuffles(set: &mut Set) {
    set.unary("pshufd", "pshufd").with_immediate().by_halves(|x| fields(&x[0].lanes(32), &x[1], 0, 4));
    let low = set.unary("pshuflw", "pshuflw").with_immediate();
    low.by_halves(|x| fields(&x[0].lanes(16)[..4], &x[1], 0, 4).then(x[0].slice(64, 64)));
    let high = set.unary("pshufhw", "pshufhw").with_immediate();
    high.by_halves(|x| x[0].slice(0, 64).then(fields(&x[0].lanes(16)[4..], &x[1], 0, 4)));
    let singles = set.binary("shufps", "shufps").with_immediate();
    singles.by_halves(|x| fields(&x[0].lanes(32), &x[2], 0, 2).then(fields(&x[1].lanes(32), &x[2], 2, 2)));
    set.binary("shufpd", "shufpd").with_immediate().whole(|_, x, width| {
        let lane = |i: u32| pick(&x[i as usize % 2].slice(i / 2 * 128, 128).lanes(64), x[2].lane(1, i));
        (0..width / 64).map(lane).collect()
    });
    set.binary("pshufb", "pshufb").since(Sse4).by_halves(|x| {
        let bytes = x[0].lanes(8);
        x[1].lanes(8).into_iter().map(|index| index.sign().select(index.like(0), pick(&bytes, index))).collect()
    });
    set.binary("permilps", "permilps").since(Avx2).by_halves(|x| {
        let lanes = x[0].lanes(32);
        x[1].lanes(32).into_iter().map(|index| pick(&lanes, index)).collect()
    });
    for (name, lane) in [("movsldup", 0), ("movshdup", 1)] {
        let twice = set.unary(name, name).since(Sse4);
        twice.by_halves(move |x| x[0].lanes(32).chunks(2).flat_map(|pair| [pair[lane]; 2]).collect());
    }
    let high_to_low = set.binary("movhlps", "movhlps").only(XMM).takes([Whole, Whole]);
    high_to_low.by_halves(|x| x[1].slice(64, 64).then(x[0].slice(64, 64)));
}

/// The 16 bytes of `source` from the one at `start` up, with zeros past its end.
fn window(source: &Bits, start: Term) -> Bits {
    let bytes = source.resize(256).lanes(8);
    let byte = |index: Term| index.ult(index.like(32)).select(pick(&bytes, index), Term::constant(8, 0));
    (0..16).map(|i| byte(start + i)).collect()
}

fn byte_shifts(set: &mut Set) {
    let count = |immediate: &Bits| immediate.term().zext(16);
    set.binary("pslldq", "pslldq").takes([Whole, Immediate]).by_halves(move |x| window(&x[0], -count(&x[1])));
    set.binary("psrldq", "psrldq").takes([Whole, Immediate]).by_halves(move |x| window(&x[0], count(&x[1])));
    let align = set.binary("palignr", "palignr").since(Sse4).with_immediate();
    align.by_halves(move |x| window(&x[1].clone().then(x[0].clone()), count(&x[2])));
}

/// Each takes a lane from its second input where the control says so, and from its first elsewhere.
fn blends(set: &mut Set) {
    for (bits, mnemonic) in [(16, "pblendw"), (32, "blendps"), (64, "blendpd")] {
        set.binary(format!("pblend.i{bits}"), mnemonic).since(Sse4).vex_only().with_immediate().whole(
            move |_, x, width| {
                (0..width / bits).map(|i| x[2].lane(1, i % 8).select(x[1].lane(bits, i), x[0].lane(bits, i))).collect()
            },
        );
    }
    for (bits, mnemonic) in [(8, "pblendvb"), (32, "blendvps"), (64, "blendvpd")] {
        let blend = set.binary(format!("pblendv.i{bits}"), mnemonic).since(Sse4).vex_only().cost(14);
        blend.takes([Whole, WholeOrMemory, Selector]).whole(move |_, x, _| {
            let [a, b, mask] = [0, 1, 2].map(|input| x[input].lanes(bits));
            (0..a.len()).map(|i| mask[i].sign().select(b[i], a[i])).collect()
        });
    }
    // From memory these three do something else, so they take only registers.
    for (name, bits) in [("movss", 32), ("movsd", 64)] {
        let merge = set.binary(name, name).only(XMM).takes([Whole, Whole]);
        merge.by_halves(move |x| x[1].slice(0, bits).then(x[0].slice(bits, 128 - bits)));
    }
    let inserted = |x: &[Bits], new: Term| {
        let (cleared, place) = (x[2].lane(4, 0), x[2].lane(2, 2));
        (0..4).map(|i| cleared.bit(i).select(new.like(0), place.is(i.into()).select(new, x[0].lane(32, i)))).collect()
    };
    let any = set.binary("insertps", "insertps").since(Sse4).only(XMM).takes([Whole, Whole, Immediate]);
    any.by_halves(move |x| inserted(x, pick(&x[1].lanes(32), x[2].lane(2, 3))));
    // Without the bits that pick a lane of its source, that may be memory.
    let first = set.binary("insertps.first", "insertps").since(Sse4).only(XMM).takes([Whole, Low(XMM, 4), Short(6)]);
    first.whole(move |_, x, _| inserted(x, x[1].lane(32, 0)));
}

/// The block of `bits` bits in `source` that the low bits of `index` name.
pub(super) fn block(source: &Bits, bits: u32, index: Term) -> Bits {
    let (lanes, count) = (source.lanes(64), bits / 64);
    (0..count).map(|i| pick(&lanes, index.concat(Term::constant(count.ilog2(), i.into())))).collect()
}

fn crossings(set: &mut Set) {
    let quads = set.unary("permq", "permq").since(Avx2).wide().cost(CROSSING).with_immediate();
    quads.whole(|_, x, _| x[0].lanes(64).chunks(4).map(|lanes| fields(lanes, &x[1], 0, 4)).collect());
    // The indices come first.
    for (name, since, bits, cost) in [("permd", Avx2, 32, CROSSING), ("permw", Avx512, 16, 15)] {
        set.binary(name, name).since(since).wide().cost(cost).whole(move |_, x, _| {
            let lanes = x[1].lanes(bits);
            x[0].lanes(bits).into_iter().map(|index| pick(&lanes, index)).collect()
        });
    }
    set.binary("perm2i128", "perm2i128").since(Avx2).only(YMM).vex_only().cost(CROSSING).with_immediate().whole(
        |_, x, _| {
            let both = x[0].clone().then(x[1].clone());
            let chosen = |control: Term| {
                let lanes = block(&both, 128, control.trunc(2)).lanes(64);
                lanes.into_iter().map(move |lane| control.sign().select(lane.like(0), lane))
            };
            x[2].lanes(4).into_iter().flat_map(chosen).collect()
        },
    );
    for (bits, suffix, class, destination) in
        [(128, set.block(), XMM, Destination::Xmm), (256, "i64x4", YMM, Destination::Part(2))]
    {
        let insert = set.binary(format!("inserti{bits}"), format!("insert{suffix}")).cost(CROSSING);
        let insert = if class == XMM { insert.wide() } else { insert.only(ZMM) };
        insert.takes([Whole, Low(class, bits / 8), Immediate]).also_loads().whole(move |_, x, width| {
            let (place, count) = (x[2].lane((width / bits).ilog2(), 0), bits / 64);
            let lane = |i: u32| place.is((i / count).into()).select(x[1].lane(64, i % count), x[0].lane(64, i));
            (0..width / 64).map(lane).collect()
        });
        let extract = set.unary(format!("extracti{bits}"), format!("extract{suffix}")).cost(CROSSING);
        let extract = if class == XMM { extract.wide() } else { extract.only(ZMM) };
        extract.takes([Whole, Immediate]).writes(destination).whole(move |_, x, _| block(&x[0], bits, x[1].term()));
    }

    for (bits, letter) in LANES {
        let (since, mnemonic) = match (bits, set.level) {
            (64, Sse4) => (Sse4, "movddup".into()),
            _ => (Avx2, format!("pbroadcast{letter}")),
        };
        let broadcast = set.unary(format!("pbroadcast.i{bits}"), mnemonic).since(since);
        broadcast.takes([Low(XMM, bits / 8)]).also_loads().whole(move |_, x, width| splat(x[0].lane(bits, 0), width));
    }
}

fn extensions(set: &mut Set) {
    type Extend = fn(Term, u32) -> Term;
    let extensions: [(&str, Extend); 2] = [("pmovzx", Term::zext), ("pmovsx", Term::sext)];
    for (name, extend) in extensions {
        for (from, source) in LANES {
            for (to, result) in LANES.into_iter().filter(|&(to, _)| to > from) {
                let form = set.unary(format!("{name}.i{from}.i{to}"), format!("{name}{source}{result}")).since(Sse4);
                form.takes([Part(to / from)])
                    .also_loads()
                    .whole(move |_, x, width| (0..width / to).map(|i| extend(x[0].lane(from, i), to)).collect());
            }
        }
    }
}
