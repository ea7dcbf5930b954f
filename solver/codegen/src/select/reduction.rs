//! Widening, splitting and pairing for reductions, whose operations are associative and commutative.

use lanelaw_model::reshape::Reshape;
use lanelaw_spec::semantics::{IntPredicate, Op, TypedOp};
use lanelaw_spec::types::Element;

use super::values::{made_by, run};
use super::{Kind, Pick, Ty, Values, has_mask_words};

/// The most mask lanes that are tested as one integer.
const WORD_LANES: u32 = 64;

/// Builds a value that equals the reduction of a fixed vector of this type, if it applies.
pub type Reducer<V> = fn(&mut V, Op, <V as Values>::Id, Ty) -> Option<<V as Values>::Id>;

pub fn reducers<V: Values>() -> [(&'static str, Reducer<V>); 6] {
    [
        (Reshape::Widen.name(), halve),
        (Reshape::Split.name(), part),
        ("mask-test", test),
        ("neighbours", pair),
        ("mask-count", count),
        ("byte-sums", sum_bytes),
    ]
}

/// Those to try on a vector's equals too, where [`Values::makers`] does not show them. Only an equality tells that
/// distances are bytes.
pub fn reducers_of_equals<V: Values>() -> [Reducer<V>; 1] {
    [|graph, op, vector, ty| if ty.bits > 8 { sum_bytes(graph, op, vector, ty) } else { None }]
}

pub fn reduce<V: Values>(graph: &mut V, op: Op, vector: V::Id) -> V::Id {
    let ty = graph.ty(vector);
    let vector = graph.materialized(vector);
    if ty.is_scalar() { vector } else { graph.node(Kind::Reduce(op), Ty::scalar(ty.bits), &[vector]) }
}

fn is_mask_test(graph: &impl Values, op: Op, ty: Ty) -> bool {
    ty.bits == 1 && matches!(op, Op::Or | Op::And | Op::Xor) && has_mask_words(graph.target())
}

/// Pads to a power of two with the identity, and combines the halves lane by lane.
fn halve<V: Values>(graph: &mut V, op: Op, vector: V::Id, ty: Ty) -> Option<V::Id> {
    let half = ty.lanes.min.next_power_of_two() / 2;
    let identity = TypedOp::on(op, Element::Int(ty.bits)).identity()?.value()?;
    (!is_mask_test(graph, op, ty) || ty.lanes.min > WORD_LANES / 2).then(|| {
        let halves =
            [0, half].map(|from| graph.exact_shuffle(vector, &run(ty, from, half, Pick::Constant(identity as u64))));
        let combined = graph.integer(op, &halves);
        reduce(graph, op, combined)
    })
}

/// Reduces the few lanes past a power of two on their own.
fn part<V: Values>(graph: &mut V, op: Op, vector: V::Id, ty: Ty) -> Option<V::Id> {
    let most = ty.lanes.min.next_power_of_two() / 2;
    let rest = ty.lanes.min - most;
    (!is_mask_test(graph, op, ty) && most > 1 && rest <= most.div_ceil(4)).then(|| {
        let parts = [(0, most), (most, rest)].map(|(from, count)| {
            let part = graph.exact_shuffle(vector, &run(ty, from, count, Pick::Poison));
            reduce(graph, op, part)
        });
        graph.integer(op, &parts)
    })
}

/// Adds each product of 16-bit numbers to its neighbour first, which a dot-product instruction does in one.
fn pair<V: Values>(graph: &mut V, op: Op, vector: V::Id, ty: Ty) -> Option<V::Id> {
    (op == Op::Add && ty.bits == 32 && ty.lanes.min >= 4 && ty.lanes.min.is_power_of_two()).then_some(())?;
    let (_, factors) = made_by(graph, vector, &[Op::Mul])?;
    let factors = [as_words(graph, factors[0])?, as_words(graph, factors[1])?];
    let pairs = factors.map(|words| graph.node(Kind::Bitcast, Ty::vector(ty.lanes.min / 2, 32), &[words]));
    let products = [false, true].map(|is_odd| {
        let factors = pairs.map(|pair| {
            let lowered = if is_odd { graph.with_number(Op::LShr, pair, 16) } else { pair };
            let word = graph.resize(lowered, 16, Op::SExt);
            graph.resize(word, 32, Op::SExt)
        });
        graph.integer(Op::Mul, &factors)
    });
    let sums = graph.integer(Op::Add, &products);
    Some(reduce(graph, op, sums))
}

/// The lanes of at most so many bits that a value is the zero extension of.
fn before_extension<V: Values>(graph: &V, value: V::Id, bits: u32) -> Option<V::Id> {
    made_by(graph, value, &[Op::ZExt]).map(|(_, operands)| operands[0]).filter(|&narrow| graph.ty(narrow).bits <= bits)
}

/// Adds the bytes of each word first, which one instruction may do. The rules know this formula as `byte-sum`.
fn sum_bytes<V: Values>(graph: &mut V, op: Op, vector: V::Id, ty: Ty) -> Option<V::Id> {
    let word = graph.target().pointer_bits;
    (op == Op::Add && ty.lanes.min >= word / 8 && ty.lanes.min.is_power_of_two()).then_some(())?;
    // Registers that come in groups widen and reduce in few instructions as it is.
    graph.target().frame.scalable.is_none().then_some(())?;
    let bytes = if ty.bits == 8 { vector } else { before_extension(graph, vector, 8)? };
    let bytes = graph.resize(bytes, 8, Op::ZExt);
    let words = graph.node(Kind::Bitcast, Ty::vector(ty.lanes.min * 8 / word, word), &[bytes]);
    let halves = [words, graph.with_number(Op::LShr, words, 8)];
    let halves = halves.map(|half| graph.with_number(Op::And, half, u64::MAX / 0x101));
    let mut sums = graph.integer(Op::Add, &halves);
    for places in [16, 32].into_iter().filter(|&places| places < word) {
        let upper = graph.with_number(Op::LShr, sums, places.into());
        sums = graph.integer(Op::Add, &[sums, upper]);
    }
    let sums = graph.with_number(Op::And, sums, 0xffff);
    let sum = reduce(graph, op, sums);
    Some(graph.resize(sum, ty.bits, Op::ZExt))
}

/// Counts a mask's lanes as the bits of an integer.
fn count<V: Values>(graph: &mut V, op: Op, vector: V::Id, ty: Ty) -> Option<V::Id> {
    (op == Op::Add && ty.lanes.min <= WORD_LANES).then_some(())?;
    let mask = before_extension(graph, vector, 1).filter(|_| has_mask_words(graph.target()))?;
    let word = graph.node(Kind::Bitcast, Ty::scalar(ty.lanes.min), &[mask]);
    let count = graph.integer(Op::Ctpop, &[word]);
    Some(graph.resize(count, ty.bits, Op::ZExt))
}

/// The 16-bit lanes that a value is the sign extension of, if it is plainly one.
fn as_words<V: Values>(graph: &mut V, value: V::Id) -> Option<V::Id> {
    let extended = |graph: &mut V, value, most: u32| {
        let (op, operands) = made_by(graph, value, &[Op::SExt, Op::ZExt])?;
        let bits = graph.ty(operands[0]).bits + u32::from(op == Op::ZExt);
        (bits <= most).then(|| graph.resize(operands[0], 16, op))
    };
    extended(graph, value, 16).or_else(|| {
        let (op, operands) = made_by(graph, value, &[Op::Add, Op::Sub])?;
        let operands = [extended(graph, operands[0], 15)?, extended(graph, operands[1], 15)?];
        Some(graph.integer(op, &operands))
    })
}

/// Tests a mask's lanes as the bits of an integer.
fn test<V: Values>(graph: &mut V, op: Op, mask: V::Id, ty: Ty) -> Option<V::Id> {
    (is_mask_test(graph, op, ty) && ty.lanes.min <= WORD_LANES).then(|| {
        let word = graph.node(Kind::Bitcast, Ty::scalar(ty.lanes.min), &[mask]);
        match op {
            Op::Or => graph.with_number(Op::ICmp(IntPredicate::Ne), word, 0),
            Op::And => graph.with_number(Op::ICmp(IntPredicate::Eq), word, u64::MAX),
            _ => {
                let count = graph.integer(Op::Ctpop, &[word]);
                graph.resize(count, 1, Op::ZExt)
            }
        }
    })
}
