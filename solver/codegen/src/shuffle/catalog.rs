//! The moves of one register class, indexed so that one instruction for a goal is found without trying them all.

use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::goal::{Goal, Pick};
use super::moves::{Move, Moves, Table};
use super::origins::{GROUP, Operands, Origins, Set};
use super::plan::Plan;
use super::{Byte, class_bytes};
use crate::select::Stored;
use crate::units::members;

#[derive(Serialize, Deserialize)]
pub(super) struct Catalog {
    pub class: ClassId,
    pub moves: Moves,
    bytes: usize,
    /// The moves that are one instruction and take any operands, the cheapest first, each by its family and its place.
    plain: Vec<(u16, u16)>,
    origins: Origins,
    /// For each group of plain moves, by index and then by operand: those that put that byte somewhere.
    keeps: Stored<Vec<Vec<[u64; 2]>>>,
}

/// A move, which is not decoded yet, with its family's number.
type Member = (usize, &'static Stored<Move>);

impl Catalog {
    pub fn derive(target: &Target, class: ClassId) -> Catalog {
        let (moves, bytes) = (Moves::derive(target, class), class_bytes(target, class));
        let all = (0..).zip(&moves.families).flat_map(|(n, family)| (0..).zip(family).map(move |it| ((n, it.0), it.1)));
        let mut plain =
            Vec::from_iter(all.filter(|(_, one)| one.narrows.is_none() && one.code.sequence.steps.len() == 1));
        plain.sort_by_key(|(_, one)| one.code.cost);
        let (plain, results): (_, Vec<&Goal>) = plain.into_iter().map(|(place, one)| (place, &one.result)).unzip();
        let keeps = |group: &[&Goal]| {
            let mut keeps = vec![[0; 2]; bytes];
            for (bit, result) in group.iter().enumerate() {
                result.picks().for_each(|pick| keeps[pick.index][usize::from(pick.source)] |= 1 << bit);
            }
            keeps
        };
        let (origins, keeps) = (Origins::new(bytes, &results), Vec::from_iter(results.chunks(GROUP).map(keeps)).into());
        Catalog { class, moves, bytes, plain, origins, keeps }
    }

    /// The cheapest single instruction that meets the goal from its sources and constants.
    pub fn one_instruction(&'static self, goal: &Goal) -> Option<Plan> {
        let sources = goal.sources();
        let orders: &[Operands] = match sources[..] {
            [a] if goal.has_zeros() => &[[Some(a); 2], [Some(a), None], [None, Some(a)]],
            [a] => &[[Some(a); 2]],
            [a, b] => &[[Some(a), Some(b)], [Some(b), Some(a)]],
            _ => return None,
        };
        let (mut meeting, mut best) = (Set::new(), None::<Plan>);
        orders.iter().for_each(|&order| self.origins.add_meeting(&mut meeting, goal, order));
        for (_, one) in self.members(meeting.iter().copied()) {
            if best.as_ref().is_some_and(|best| best.cost <= one.code.cost) {
                break;
            }
            if let Some(operands) = self.operands(one, goal) {
                let operands = &operands[..one.code.operands];
                if best.as_ref().is_none_or(|best| Plan::price(&one.code, operands) < best.cost) {
                    best = Some(Plan::run(&one.code, operands));
                }
            }
        }
        for table in &self.moves.tables {
            if table.code.operands == sources.len() + 1 && best.as_ref().is_none_or(|best| table.code.cost < best.cost)
            {
                best = best.into_iter().chain(self.steer(table, goal, &sources)).min_by_key(|plan| plan.cost);
            }
        }
        best
    }

    /// The plain moves that lose none of the picked bytes when these sources are their operands, with their families.
    pub fn keeping(&'static self, picks: &[Pick], operands: [u16; 2]) -> impl Iterator<Item = Member> {
        self.members(self.keeps.iter().map(move |keeps| {
            let by = |pick: &Pick, n: usize| if operands[n] == pick.source { keeps[pick.index][n] } else { 0 };
            let fewer = |moves: u64, pick| Some(moves & (by(pick, 0) | by(pick, 1))).filter(|&moves| moves != 0);
            picks.iter().try_fold(u64::MAX, fewer).unwrap_or(0)
        }))
    }

    /// The plain moves of a set.
    fn members(&'static self, set: impl Iterator<Item = u64>) -> impl Iterator<Item = Member> {
        let groups = set.zip(self.plain.chunks(GROUP)).filter(|(word, _)| *word != 0);
        let places = groups.flat_map(|(word, places)| members(word.into()).map_while(|member| places.get(member)));
        places.map(|&(family, place)| (family.into(), &self.moves.families[usize::from(family)][usize::from(place)]))
    }

    /// The operands with which a move meets the goal.
    fn operands(&self, one: &Move, goal: &Goal) -> Option<[Option<Plan>; 2]> {
        Some(one.result.operands_for(goal)?.map(|operand| match operand {
            Byte::Any => None,
            Byte::Zero => Some(Plan::zero(self.class)),
            Byte::From { source, .. } => Some(Plan::source(source)),
        }))
    }

    /// The table on these sources, with a control vector that meets the goal.
    fn steer(&self, table: &'static Table, goal: &Goal, sources: &[u16]) -> Option<Plan> {
        let operands = [sources.first().copied(), sources.last().copied()];
        let mut lanes = SmallVec::<[u64; 64]>::new();
        for lane in 0..self.bytes / table.lane_bytes {
            let positions = lane * table.lane_bytes..(lane + 1) * table.lane_bytes;
            lanes.push(*table.values.get(table.origins.first(goal, positions, operands))?);
        }
        let lanes = lanes.iter().copied().map(Number::Literal).collect();
        let control = Plan::constant(table.control, table.lane_bytes as u32 * 8, lanes);
        let operands: SmallVec<[_; 3]> =
            sources.iter().map(|&source| Plan::source(source)).chain([control]).map(Some).collect();
        Some(Plan::run(&table.code, &operands))
    }
}
