//! Builds values, in a plain graph or in an e-graph, folding constants by the spec's own definitions.

use std::sync::Arc;

use lanelaw_model::rule::Across;
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::{Flags, INDEX_BITS, Lane, Op, TypedOp};
use lanelaw_spec::term::{Term, low_bits};
use lanelaw_spec::types::Element;
use smallvec::SmallVec;

use super::{Kind, Lanes, Pick, Ty};

/// The operation as a node spells it: one that only moves bits works on integers.
#[inline]
pub fn bitwise(op: TypedOp) -> TypedOp {
    let plain = |element: Element| match (op.op, element) {
        (Op::Select | Op::Freeze, _) | (_, Element::Pointer(_)) => Element::Int(element.bits()),
        _ => element,
    };
    TypedOp { op: op.op, from: plain(op.from), to: plain(op.to) }
}

/// One node of a value.
#[derive(Clone, Copy)]
pub struct Maker<'a, I> {
    pub kind: &'a Kind,
    pub ty: Ty,
    pub children: &'a [I],
}

/// A graph of values. New ones are put at its current [`super::Place`].
pub trait Values {
    type Id: Copy + Eq;

    fn target(&self) -> &'static Target;

    fn ty(&self, value: Self::Id) -> Ty;

    fn known(&self, value: Self::Id) -> Option<&Lanes>;

    /// The number that a constant has in every lane.
    fn splat_of(&self, value: Self::Id) -> Option<u64> {
        self.known(value)?.splat()
    }

    /// The nodes that are known to give the value.
    fn makers(&self, value: Self::Id) -> impl Iterator<Item = Maker<'_, Self::Id>>;

    fn node(&mut self, kind: Kind, ty: Ty, children: &[Self::Id]) -> Self::Id;

    /// The one name of a value that may have several.
    fn canonical(&self, value: Self::Id) -> Self::Id {
        value
    }

    fn constant(&mut self, ty: Ty, lanes: &[u64]) -> Self::Id {
        let cut = |&lane: &u64| lane & low_bits(ty.bits) as u64;
        let lanes = if let [lane] = lanes {
            Lanes::Splat(cut(lane))
        } else {
            Lanes::new(&Vec::from_iter(lanes.iter().map(cut)))
        };
        self.node(Kind::Constant(lanes), ty, &[])
    }

    /// `value`, as one that has a layout even if it is constant.
    fn materialized(&mut self, value: Self::Id) -> Self::Id {
        let ty = self.ty(value);
        if self.known(value).is_some() { self.node(Kind::Materialize, ty, &[value]) } else { value }
    }

    fn apply(&mut self, op: TypedOp, operands: &[Self::Id]) -> Self::Id {
        let op = bitwise(op);
        let ty = self.ty(operands[0]).with_bits(op.to.bits());
        if let Some(count) = narrowed_count(self, op, operands[0]) {
            return count;
        }
        if operands.iter().any(|&operand| self.known(operand).is_none()) {
            return self.node(Kind::Apply(op), ty, operands);
        }
        let lanes = folded(self, op, ty, operands, |lanes| fold(op, lanes).bits);
        self.node(Kind::Constant(lanes), ty, &[])
    }

    /// A [`Values::apply`] that folds no poison into a number, for the reason that [`Values::exact_shuffle`] gives.
    fn exact_apply(&mut self, op: TypedOp, operands: &[Self::Id]) -> Self::Id {
        let is_lost = |lanes: &[Lane]| fold(op, lanes).poison | op.is_undefined(lanes);
        let is_constant = operands.iter().all(|&operand| self.known(operand).is_some());
        if is_constant && folded(self, op, self.ty(operands[0]), operands, is_lost) != Lanes::Splat(0) {
            let first = self.materialized(operands[0]);
            return self.apply(op, &[&[first], &operands[1..]].concat());
        }
        self.apply(op, operands)
    }

    /// An integer operation that is not a cast.
    fn integer(&mut self, op: Op, operands: &[Self::Id]) -> Self::Id {
        let bits = self.ty(operands[operands.len() - 1]).bits;
        self.apply(TypedOp::on(op, Element::Int(bits)), operands)
    }

    /// An integer operation whose second operand is `number` in every lane.
    fn with_number(&mut self, op: Op, value: Self::Id, number: u64) -> Self::Id {
        let ty = self.ty(value);
        let number = self.constant(ty, &[number]);
        self.integer(op, &[value, number])
    }

    /// `value` times a number, by a shift if that will do.
    fn times(&mut self, value: Self::Id, number: u64) -> Self::Id {
        let number = number & low_bits(self.ty(value).bits) as u64;
        match number {
            1 => value,
            _ if number.is_power_of_two() => self.with_number(Op::Shl, value, number.ilog2().into()),
            _ => self.with_number(Op::Mul, value, number),
        }
    }

    /// Truncates to `bits`, or extends by `extend`.
    fn resize(&mut self, value: Self::Id, bits: u32, extend: Op) -> Self::Id {
        let from = self.ty(value).bits;
        let op = TypedOp {
            op: if bits < from { Op::Trunc } else { extend },
            from: Element::Int(from),
            to: Element::Int(bits),
        };
        if bits == from { value } else { self.apply(op, &[value]) }
    }

    /// A value of type `ty` whose lanes are `picks` of `operands`. A scalable one is a splat, with one pick.
    fn shuffle(&mut self, ty: Ty, operands: &[Self::Id], picks: &[Pick]) -> Self::Id {
        // Looking through an inner shuffle can only help when one lane is all that is wanted of it.
        let traced = |pick: Pick| {
            let (own, is_fixed) = (resolve(self, operands, pick), |source| !self.ty(source).lanes.scalable);
            // Only a scalar can be taken from a scalable vector.
            Some(trace(self, own)).filter(|inner| ty.is_scalar() || inner.1.is_none_or(is_fixed)).unwrap_or(own)
        };
        let runs = picks.chunk_by(|a, b| a == b);
        let mut wanted = runs.map(|run| traced(run[0])).filter(|pick| pick.1.is_some());
        let first = wanted.next();
        let is_one_lane = !ty.lanes.scalable && wanted.all(|pick| Some(pick) == first);

        let (mut used, mut picks) = (SmallVec::<[Self::Id; 4]>::new(), Arc::<[Pick]>::from(picks));
        let mut number = |pick: Pick| match if is_one_lane { traced(pick) } else { resolve(self, operands, pick) } {
            (Pick::Lane { lane, .. }, Some(source)) => {
                let operand = used.iter().position(|&other| other == source).unwrap_or_else(|| {
                    used.push(source);
                    used.len() - 1
                });
                Pick::Lane { operand: operand as u32, lane }
            }
            (pick, _) => pick,
        };
        // The last pick that was numbered, and what it became. That mostly tells what the next becomes.
        let mut last = (Pick::Poison, Pick::Poison);
        for pick in Arc::make_mut(&mut picks) {
            let new = match (*pick, last) {
                (same, (old, new)) if same == old => new,
                (Pick::Lane { operand, lane }, (Pick::Lane { operand: old, .. }, Pick::Lane { operand: new, .. }))
                    if operand == old && !is_one_lane =>
                {
                    Pick::Lane { operand: new, lane }
                }
                (other, _) => number(other),
            };
            last = (std::mem::replace(pick, new), new);
        }
        let in_place = |(index, pick): (usize, &Pick)| match *pick {
            Pick::Lane { lane, .. } => lane as usize == index,
            other => other == Pick::Poison,
        };
        match used[..] {
            [] => {
                let constant = |pick: &Pick| if let Pick::Constant(bits) = pick { Some(*bits) } else { None };
                let filler = picks.iter().find_map(constant).unwrap_or(0);
                self.constant(ty, &picks.iter().map(|pick| constant(pick).unwrap_or(filler)).collect::<Vec<_>>())
            }
            [only] if self.ty(only) == ty && !ty.lanes.scalable && picks.iter().enumerate().all(in_place) => only,
            _ => self.node(Kind::Shuffle(picks), ty, &used),
        }
    }

    /// A [`Values::shuffle`] of one value that is no more defined than the lanes that it picks. What is to be called
    /// equal to another value must be built so: if it were more defined, its own users could be given the other.
    fn exact_shuffle(&mut self, value: Self::Id, picks: &[Pick]) -> Self::Id {
        let (ty, value) = (Ty::vector(picks.len() as u32, self.ty(value).bits), self.canonical(value));
        let is_open = |&pick: &Pick| matches!(trace(self, resolve(self, &[value], pick)).0, Pick::Poison | Pick::Undef);
        if picks.iter().any(is_open) {
            return self.node(Kind::Shuffle(picks.into()), ty, &[value]);
        }
        self.shuffle(ty, &[value], picks)
    }

    /// The lanes `from..from + count` of `value`, with `beyond` for those past its end.
    fn slice(&mut self, value: Self::Id, from: u32, count: u32, beyond: Pick) -> Self::Id {
        let ty = self.ty(value);
        self.shuffle(Ty::vector(count, ty.bits), &[value], &run(ty, from, count, beyond))
    }

    fn lane(&mut self, value: Self::Id, lane: u32) -> Self::Id {
        self.slice(value, lane, 1, Pick::Poison)
    }

    fn splat(&mut self, scalar: Self::Id, ty: Ty) -> Self::Id {
        let count = if ty.lanes.scalable { 1 } else { ty.lanes.min as usize };
        self.shuffle(ty, &[scalar], &vec![Pick::Lane { operand: 0, lane: 0 }; count])
    }

    /// The lanes of `pieces`, one after the other.
    fn concat(&mut self, pieces: &[Self::Id]) -> Self::Id {
        let mut picks = Vec::new();
        for (operand, &piece) in (0..).zip(pieces) {
            picks.extend((0..self.ty(piece).lanes.min).map(|lane| Pick::Lane { operand, lane }));
        }
        let bits = self.ty(pieces[0]).bits;
        self.shuffle(Ty::vector(picks.len() as u32, bits), pieces, &picks)
    }
}

/// The one of these operations that makes a value, with its operands.
pub(super) fn made_by<V: Values>(graph: &V, value: V::Id, ops: &[Op]) -> Option<(Op, Vec<V::Id>)> {
    graph.makers(value).find_map(|node| match node.kind {
        Kind::Apply(own) if ops.contains(&own.op) => Some((own.op, node.children.into())),
        _ => None,
    })
}

/// The picks of a [`Values::slice`] of a value of this type.
pub(super) fn run(ty: Ty, from: u32, count: u32, beyond: Pick) -> Vec<Pick> {
    let pick = |lane| if lane < ty.lanes.min { Pick::Lane { operand: 0, lane } } else { beyond };
    (from..from + count).map(pick).collect()
}

/// The result of an operation on constants. Poison and undefined behaviour may become any value, so they become the
/// one that the formula gives.
fn fold(op: TypedOp, lanes: &[Lane]) -> Lane {
    op.apply(Flags::NONE, lanes, Term::constant(op.choice_width().unwrap_or(1), 0))
}

/// What `each` gives on every lane of an operation's constant operands.
#[inline(never)]
fn folded<V: Values + ?Sized>(
    graph: &V,
    op: TypedOp,
    ty: Ty,
    operands: &[V::Id],
    each: impl Fn(&[Lane]) -> Term,
) -> Lanes {
    let known = || operands.iter().filter_map(|&operand| graph.known(operand));
    let at = |lane| {
        let mut lanes = SmallVec::<[Lane; 3]>::new();
        for (index, operand) in known().enumerate() {
            lanes.push(Lane::exactly(Term::constant(op.operand(index).bits(), operand.get(lane).into())));
        }
        each(&lanes).value().expect("constants fold") as u64
    };
    if known().all(|lanes| lanes.splat().is_some()) {
        Lanes::Splat(at(0))
    } else {
        Lanes::new(&Vec::from_iter((0..ty.lanes.min).map(at)))
    }
}

/// If `op` extends a count of lanes that was cut to 32 bits, which lost nothing, that count.
#[inline]
fn narrowed_count<V: Values + ?Sized>(graph: &V, op: TypedOp, operand: V::Id) -> Option<V::Id> {
    let (narrow, wide) = (Element::Int(INDEX_BITS), Element::Int(u64::BITS));
    let is_cut = |node: &Maker<V::Id>| *node.kind == Kind::Apply(TypedOp { op: Op::Trunc, from: wide, to: narrow });
    (op == TypedOp { op: Op::ZExt, from: narrow, to: wide }).then_some(())?;
    let count = graph.makers(operand).find(is_cut)?.children[0];
    graph
        .makers(count)
        .any(|node| matches!(node.kind, Kind::Across(Across::Count(_) | Across::Length(_), _)))
        .then_some(count)
}

/// A pick with the value that it reads in place of an operand's number.
fn resolve<V: Values + ?Sized>(graph: &V, operands: &[V::Id], pick: Pick) -> (Pick, Option<V::Id>) {
    let Pick::Lane { operand, lane } = pick else { return (pick, None) };
    let source = graph.canonical(operands[operand as usize]);
    match graph.known(source) {
        Some(lanes) => (Pick::Constant(lanes.get(lane)), None),
        None => (Pick::Lane { operand: 0, lane }, Some(source)),
    }
}

/// The same lane one shuffle further back, if it comes out of one.
fn trace<V: Values + ?Sized>(graph: &V, (pick, source): (Pick, Option<V::Id>)) -> (Pick, Option<V::Id>) {
    let inner = source.and_then(|source| {
        graph.makers(source).find_map(|node| match (node.kind, pick) {
            (Kind::Shuffle(picks), Pick::Lane { lane, .. }) if !node.ty.lanes.scalable || lane == 0 => {
                Some(resolve(graph, node.children, picks[lane as usize]))
            }
            _ => None,
        })
    });
    inner.unwrap_or((pick, source))
}
