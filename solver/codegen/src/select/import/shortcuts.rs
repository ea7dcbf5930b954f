//! What an optimizer would have tidied: steps that do nothing, and lanes that pass through one shuffle after another.

use lanelaw_model::shortcuts::{LANE_TESTS, SHORTCUTS, undoes};
use lanelaw_spec::ir::{self, Operand};
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::low_bits;
use smallvec::SmallVec;

use super::Importer;
use crate::select::{Dag, Id, Kind, Pick, Ty, Values, reduce};

/// The most shuffles that a lane is followed through, and the most lanes that are followed.
pub const MOST_FOLLOWED: u32 = u64::BITS;

/// A value that is there already, and may stand for the result of an operation.
#[inline]
pub fn shortcut(dag: &Dag, op: TypedOp, operands: &[Id]) -> Option<Id> {
    if let [only] = *operands {
        let node = &dag[only];
        return matches!(node.kind, Kind::Apply(inner) if undoes(op, inner)).then(|| node.children[0]);
    }
    let with_number = |(place, &operand): (usize, &Id)| {
        let (number, all) = (dag.splat_of(operand)?, low_bits(op.operand(place).bits()) as u64);
        (number <= 1 || number == all).then_some(())?;
        SHORTCUTS.iter().find(|it| (it.0, it.1, it.2 & all) == (op.op, place, number))
    };
    operands.iter().enumerate().find_map(with_number).map(|shortcut| operands[shortcut.3])
}

impl Importer<'_> {
    /// A comparison of a reduction with a constant may also compare each lane, and test the mask.
    pub fn offer_lane_test(&mut self, compared: Id) -> Option<()> {
        let node = &self.dag[compared];
        let (&Kind::Apply(op), &[reduced, constant]) = (&node.kind, &node.children[..]) else { return None };
        let (&Kind::Reduce(reduction), bits @ 2..) = (&self.dag[reduced].kind, op.from.bits()) else { return None };
        let (vector, number) = (self.dag[reduced].children[0], self.splat_of(constant)?);
        let is_number = |wanted: u64| wanted & low_bits(bits) as u64 == number;
        let test =
            LANE_TESTS.iter().find(|it| (it.0, Op::ICmp(it.1)) == (reduction, op.op) && it.2.is_none_or(is_number))?;
        let mask = self.with_number(op.op, vector, number);
        let tested = reduce(&mut self.dag, test.3, mask);
        self.skeleton.equal.push((compared, tested));
        Some(())
    }

    /// Where a lane of a fixed vector comes from, behind the shuffles that it has passed. The value is of no meaning
    /// unless the pick is of a lane.
    pub fn source(&self, mut value: Id, mut lane: u32) -> (Id, Pick) {
        for _ in 0..MOST_FOLLOWED {
            let node = &self.dag[value];
            let Kind::Shuffle(picks) = &node.kind else { break };
            match picks[lane as usize] {
                Pick::Lane { operand, .. } if self.ty(node.children[operand as usize]).lanes.scalable => break,
                Pick::Lane { operand, lane: from } => (value, lane) = (node.children[operand as usize], from),
                other => return (value, other),
            }
        }
        (value, Pick::Lane { operand: 0, lane })
    }

    /// What an `insertelement` or a `shufflevector` gives, or something shorter for it and those before it.
    #[inline]
    pub fn tidied(&mut self, shuffled: Id, kind: &ir::Kind, result: ir::ValueId) -> Id {
        let ty = self.ty(shuffled);
        let is_followed = !ty.lanes.scalable && (2..=MOST_FOLLOWED).contains(&ty.lanes.min);
        let user = self.only_user(&Operand::Value(result)).map(|user| &user.kind);
        if !is_followed
            || !matches!(self.dag[shuffled].kind, Kind::Shuffle(_))
            || matches!(user, Some(ir::Kind::InsertElement { .. } | ir::Kind::ExtractElement { .. }))
        {
            return shuffled;
        }
        if let Some(whole) = self.one_load(shuffled).or_else(|| self.one_lookup(shuffled)) {
            return whole;
        }
        let mut has_steps = false;
        kind.for_each_operand(|operand| {
            let made = self.definition(operand).filter(|_| self.is_used_once(operand)).map(|made| &made.kind);
            has_steps |= matches!(made, Some(ir::Kind::InsertElement { .. } | ir::Kind::Shuffle { .. }));
        });
        match has_steps.then(|| self.one_shuffle(ty, |lane| (shuffled, lane))).flatten() {
            Some(direct) if direct > shuffled && matches!(self.dag[direct].kind, Kind::Shuffle(_)) => {
                self.skeleton.equal.push((shuffled, direct));
                shuffled
            }
            other => other.unwrap_or(shuffled),
        }
    }

    /// A vector of these lanes of other values, if behind those there are at most two vectors and no scalar.
    pub fn one_shuffle(&mut self, ty: Ty, lane: impl Fn(u32) -> (Id, u32)) -> Option<Id> {
        let mut sources = SmallVec::<[Id; 4]>::new();
        let pick = |(value, lane)| match self.source(value, lane) {
            (source, Pick::Lane { lane, .. }) => {
                if !sources.contains(&source) {
                    sources.push(source);
                }
                let operand = sources.iter().position(|&other| other == source)? as u32;
                (operand < 2 && !self.ty(source).is_scalar()).then_some(Pick::Lane { operand, lane })
            }
            (_, other) => Some(other),
        };
        let picks = (0..ty.lanes.min).map(lane).map(pick).collect::<Option<Vec<Pick>>>()?;
        Some(self.shuffle(ty, &sources, &picks))
    }
}
