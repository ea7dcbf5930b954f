//! Other ways to evenly spaced lanes of a vector: loading just those, narrowing pairs of lanes, picking before widening,
//! or cutting the integer that a mask was cast from. And another way to take lanes in turns from two runs: widening them.
//! And another to a scalar among constants: inserting it.

use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::types::Element;
use smallvec::SmallVec;

use super::Importer;
use super::packing::{bitcast, is_free};
use crate::select::{Id, Kind, Pick, Ty, Values};

/// How many operations back a choice of lanes is carried.
const DEPTH: u32 = 3;

/// So many lanes, each `step` after the one before.
#[derive(Clone, Copy)]
pub struct Spaced {
    pub first: u32,
    pub step: u32,
    pub count: u32,
}

impl Spaced {
    /// The lanes that a mask takes from a vector of so many, if they are a run or one field of its segments.
    pub fn of(mask: &[Option<u32>], lanes: u32) -> Option<Spaced> {
        let (&[Some(first), Some(second), ..], count) = (mask, mask.len() as u32) else { return None };
        let step = second.checked_sub(first)?;
        let fits = if step == 1 {
            count < lanes && first + count <= lanes
        } else {
            first < step && lanes / count == step && lanes.is_multiple_of(count)
        };
        (fits && (0..).zip(mask).all(|(i, &lane)| lane == Some(first + i * step))).then_some(Spaced {
            first,
            step,
            count,
        })
    }
}

impl Importer<'_> {
    /// Offers those ways beside the shuffle that takes these lanes of `whole`.
    pub fn offer_part(&mut self, shuffled: Id, whole: Id, part: Spaced) {
        self.offer_within(shuffled, whole, part, DEPTH);
    }

    fn offer_within(&mut self, shuffled: Id, whole: Id, part: Spaced, depth: u32) {
        if matches!(self.dag[shuffled].kind, Kind::Shuffle(_)) {
            // Narrowing what was just widened only gives the search more to rule out.
            let picked = self.picked_first(whole, part, depth).or_else(|| self.narrowed(whole, part, depth == 0));
            let others = [self.loaded(whole, part), picked, self.cut(whole, part)];
            self.skeleton.equal.extend(others.into_iter().flatten().map(|other| (shuffled, other)));
        }
    }

    /// Where registers come in groups, a shuffle that takes turns between two runs may make each pair as one wider lane.
    pub fn offer_pairs(&mut self, shuffled: Id) {
        let ty = self.ty(shuffled);
        let Kind::Shuffle(picks) = &self.dag[shuffled].kind else { return };
        let half = Ty::vector(ty.lanes.min / 2, ty.bits);
        let goes_on = |three: &[Pick]| match (three[0], three[2]) {
            (Pick::Lane { operand, lane }, next) => next == Pick::Lane { operand, lane: lane + 1 },
            _ => false,
        };
        let is_even = ty.lanes.min >= 4 && ty.lanes.min.is_multiple_of(2) && matches!(ty.bits, 8 | 16 | 32);
        if !(is_even && picks.windows(3).all(goes_on) && self.has_segments(half, 2)) {
            return;
        }
        let (picks, operands) = (picks.clone(), self.dag[shuffled].children.clone());
        let [low, high] = [0, 1].map(|turn| {
            let run = self.shuffle(half, &operands, &Vec::from_iter(picks.iter().copied().skip(turn).step_by(2)));
            // Poison must not spread to the other half of a lane.
            let run = self.integer(Op::Freeze, &[run]);
            self.resize(run, 2 * ty.bits, Op::ZExt)
        });
        let high = self.with_number(Op::Shl, high, ty.bits.into());
        let pairs = self.integer(Op::Or, &[low, high]);
        self.skeleton.equal.push((shuffled, bitcast(&mut self.dag, pairs, ty)));
    }

    /// One scalar among constants may also be inserted into a register of them.
    pub fn offer_insert(&mut self, shuffled: Id) -> Option<()> {
        let (node, ty) = (&self.dag[shuffled], self.ty(shuffled));
        let (Kind::Shuffle(picks), &[scalar]) = (&node.kind, &node.children[..]) else { return None };
        let mut others = (0u32..).zip(picks.iter()).filter(|(_, pick)| !matches!(pick, Pick::Constant(_)));
        let (Some((at, _)), None) = (others.next(), others.next()) else { return None };
        (!ty.is_scalar() && self.ty(scalar).is_scalar()).then_some(())?;

        let mut constants = picks.to_vec();
        constants[at as usize] = Pick::Poison;
        let rest = self.shuffle(ty, &[], &constants);
        let operands = [self.materialized(rest), scalar];
        let pick = |lane| if lane == at { Pick::Lane { operand: 1, lane: 0 } } else { Pick::Lane { operand: 0, lane } };
        let inserted = self.node(Kind::Shuffle((0..ty.lanes.min).map(pick).collect()), ty, &operands);
        self.skeleton.equal.push((shuffled, inserted));
        Some(())
    }

    fn loaded(&mut self, whole: Id, Spaced { first, step, count }: Spaced) -> Option<Id> {
        let ((address, memory), ty) = (self.fresh_load(whole)?, Ty::vector(count, self.ty(whole).bits));
        (step == 1 && ty.bits >= 8).then(|| self.load_member(ty, address, memory, (first * ty.bits / 8).into()))
    }

    fn cut(&mut self, whole: Id, Spaced { first, step, count }: Spaced) -> Option<Id> {
        let (Kind::Bitcast, &[word]) = (&self.dag[whole].kind, &self.dag[whole].children[..]) else { return None };
        let (ty, is_of_word) = (Ty::vector(count, 1), self.ty(word) == Ty::scalar(self.ty(whole).lanes.min));
        (step == 1 && is_of_word && is_free(&self.dag, Ty::scalar(count), ty)).then(|| {
            let lowered = if first == 0 { word } else { self.with_number(Op::LShr, word, first.into()) };
            let bits = self.resize(lowered, count, Op::ZExt);
            bitcast(&mut self.dag, bits, ty)
        })
    }

    /// Two lanes are read as one, whose halves are the even and the odd one.
    fn narrowed(&mut self, whole: Id, Spaced { first, step, count }: Spaced, is_widened: bool) -> Option<Id> {
        let bits = self.ty(whole).bits;
        // Registers that come in groups narrow anything well. Elsewhere it pays when the lanes are to be widened again.
        let pays = self.has_segments(Ty::vector(count, bits), 2)
            || step == 2 && (is_widened || matches!(self.dag[whole].kind, Kind::Load { .. }));
        let halve = |vector: Id, round: u32| {
            let pairs = Ty::vector(self.ty(vector).lanes.min / 2, 2 * bits);
            let pairs = bitcast(&mut self.dag, vector, pairs);
            let lowered = if first >> round & 1 == 0 { pairs } else { self.with_number(Op::LShr, pairs, bits.into()) };
            self.resize(lowered, bits, Op::ZExt)
        };
        (step > 1 && step.is_power_of_two() && matches!(bits, 8 | 16 | 32) && pays)
            .then(|| (0..step.ilog2()).fold(whole, halve))
    }

    /// The operation on those lanes alone, if an extension is among it and what it is made from.
    fn picked_first(&mut self, whole: Id, part: Spaced, depth: u32) -> Option<Id> {
        let op = self.widens(whole, if part.step == 1 { depth.min(1) } else { depth })?;
        let picks =
            Vec::from_iter((0..part.count).map(|i| Pick::Lane { operand: 0, lane: part.first + i * part.step }));
        let children = self.dag[whole].children.clone();
        let picked = |operand: Id| {
            if let Some(narrow) = (part.step > 1).then(|| self.picked_first(operand, part, depth - 1)).flatten() {
                return narrow;
            }
            let shuffled = self.exact_shuffle(operand, &picks);
            self.offer_within(shuffled, operand, part, if part.step > 1 { 0 } else { depth - 1 });
            shuffled
        };
        let operands: SmallVec<[Id; 2]> = children.into_iter().map(picked).collect();
        Some(self.apply(op, &operands))
    }

    /// A value's operation, if that is an extension, or a sum or a product with one so near. All have just one result.
    fn widens(&self, value: Id, depth: u32) -> Option<TypedOp> {
        let node = &self.dag[value];
        let (&Kind::Apply(op @ TypedOp { from: Element::Int(8..), .. }), 1..) = (&node.kind, depth) else {
            return None;
        };
        let below = || node.children.iter().any(|&child| self.widens(child, depth - 1).is_some());
        let fits = matches!(op.op, Op::ZExt | Op::SExt) || matches!(op.op, Op::Add | Op::Sub | Op::Mul) && below();
        (fits && self.dag.is_here(value)).then_some(op)
    }
}
