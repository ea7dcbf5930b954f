//! Reads the same bits at another type where no layout makes that free, as for `<3 x i5>` to `i15`.
//!
//! This is scalarizing for `bitcast`: it works through integers of up to 64 bits, and so always has an answer.

use crate::select::Id;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::term::{Bits, Term};

use crate::select::{Dag, Kind, Pick, Ty, Values};
use crate::select::{has_mask_words, same_bits};

const WORD: u32 = 64;

/// Values laid out in a string of bits, each from its offset. The bits between them are zero.
pub type Image = [(u64, Id)];

/// The narrowest integer that registers and memory have and that holds `bits` bits.
pub fn container(bits: u64) -> u32 {
    bits.next_power_of_two().max(8) as u32
}

/// Whether some register holds both types alike.
pub fn is_free(graph: &Dag, from: Ty, to: Ty) -> bool {
    from == to || from.lanes.scalable || same_bits(graph.target(), from, to).next().is_some()
}

pub fn bitcast(graph: &mut Dag, value: Id, to: Ty) -> Id {
    let is_direct = is_free(graph, graph.ty(value), to) || graph.known(value).is_some();
    if is_direct { reread(graph, value, to) } else { read(graph, &[(0, value)], 0, to) }
}

/// A mask that was lengthened by zeros, as an integer: the cast of the short one, extended.
pub fn padded_mask(graph: &mut Dag, value: Id, to: Ty) -> Option<Id> {
    let (Kind::Shuffle(picks), &[mask]) = (&graph[value].kind, &graph[value].children[..]) else { return None };
    let (short, word) = (graph.ty(mask), Ty::scalar(graph.ty(mask).lanes.min));
    let (own, rest) = picks.split_at_checked(short.lanes.min as usize)?;
    let is_padded = (0..).zip(own).all(|(lane, &pick)| pick == Pick::Lane { operand: 0, lane })
        && rest.iter().all(|pick| matches!(pick, Pick::Constant(0) | Pick::Poison | Pick::Undef));
    (short.bits == 1 && to.is_scalar() && is_padded && is_free(graph, short, word)).then(|| {
        let bits = bitcast(graph, mask, word);
        graph.resize(bits, to.bits, Op::ZExt)
    })
}

fn reread(graph: &mut Dag, value: Id, to: Ty) -> Id {
    let from = graph.ty(value);
    match graph.known(value) {
        _ if from == to => value,
        Some(lanes) if !to.lanes.scalable => {
            let stays_splat = lanes.splat().is_some() && to.bits.is_multiple_of(from.bits);
            let bits: Bits = (0..if stays_splat { to.bits / from.bits } else { from.lanes.min })
                .map(|lane| Term::constant(from.bits, lanes.get(lane).into()))
                .collect();
            let lanes: Vec<u64> =
                bits.lanes(to.bits).iter().filter_map(|lane| lane.value()).map(|lane| lane as u64).collect();
            graph.constant(to, &lanes)
        }
        Some(lanes) if lanes.splat() == Some(0) => graph.constant(to, &[0]),
        _ => {
            let value = graph.materialized(value);
            graph.node(Kind::Bitcast, to, &[value])
        }
    }
}

/// How many lanes are read at once: a word of a mask, if the target can hold one as an integer, and otherwise one.
fn group(graph: &Dag, ty: Ty) -> u32 {
    if ty.bits == 1 && has_mask_words(graph.target()) { WORD } else { 1 }
}

/// The value of type `ty` that the image has from bit `low` on.
pub fn read(graph: &mut Dag, image: &Image, low: u64, ty: Ty) -> Id {
    if ty.is_scalar() {
        return integer(graph, image, low, ty.bits);
    }
    let group = group(graph, ty);
    let piece = |first: u32| {
        let piece = Ty::vector(group.min(ty.lanes.min - first), ty.bits);
        let word = integer(graph, image, low + u64::from(first) * u64::from(ty.bits), piece.size() as u32);
        reread(graph, word, piece)
    };
    let pieces: Vec<Id> = (0..ty.lanes.min).step_by(group as usize).map(piece).collect();
    graph.concat(&pieces)
}

fn integer(graph: &mut Dag, image: &Image, low: u64, bits: u32) -> Id {
    let mut sum = None;
    for &(start, value) in image {
        let ty = graph.ty(value);
        let group = group(graph, ty);
        let size = u64::from(group * ty.bits);
        let wanted = low.saturating_sub(start) / size..(low + u64::from(bits)).saturating_sub(start).div_ceil(size);
        for first in wanted.map(|index| index * u64::from(group)).take_while(|&first| first < ty.lanes.min.into()) {
            let count = group.min(ty.lanes.min - first as u32);
            let (at, width) = (start + first * u64::from(ty.bits), count * ty.bits);
            if at + u64::from(width) <= low {
                continue;
            }
            let piece = graph.slice(value, first as u32, count, Pick::Poison);
            // Poison must not spread from one lane to its neighbours in the word.
            let piece = graph.integer(Op::Freeze, &[piece]);
            let mut word = reread(graph, piece, Ty::scalar(width));
            if at != low {
                word = graph.resize(word, container(width.max(bits).max(32).into()), Op::ZExt);
                word = graph.with_number(if at < low { Op::LShr } else { Op::Shl }, word, at.abs_diff(low));
            }
            word = graph.resize(word, bits, Op::ZExt);
            sum = Some(sum.map_or(word, |sum| graph.integer(Op::Or, &[sum, word])));
        }
    }
    sum.unwrap_or_else(|| graph.constant(Ty::scalar(bits), &[0]))
}
