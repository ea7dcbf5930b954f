//! The moves of one register class, indexed so that one instruction for a goal is found without trying them all.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;

use super::goal::{Goal, Pick};
use super::moves::{Move, Moves, Table};
use super::plan::Plan;
use super::{Byte, class_bytes};

pub(super) struct Catalog {
    pub class: ClassId,
    pub moves: &'static Moves,
    bytes: usize,
    /// The moves that are one instruction and take any operands, the cheapest first, each with its family's number.
    plain: Vec<(usize, &'static Move)>,
    /// By `at * bytes + index`: the plain moves that put byte `index` of either operand at `at`.
    puts: Vec<Set>,
    /// By `operand * bytes + index`: the plain moves that put that byte of that operand anywhere.
    keeps: Vec<Set>,
    /// By `index`: the same for either operand.
    either_keeps: Vec<Set>,
}

/// A bit for each plain move.
type Set = Vec<u64>;

impl Catalog {
    /// Derived on first use and kept for all threads. Targets are told apart by name.
    pub fn of(target: &Target, class: ClassId) -> &'static Catalog {
        type Catalogs = BTreeMap<(&'static str, ClassId), &'static OnceLock<Catalog>>;
        static CATALOGS: Mutex<Catalogs> = Mutex::new(BTreeMap::new());
        let cell: &'static OnceLock<Catalog> = CATALOGS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry((target.name, class))
            .or_insert_with(|| Box::leak(Box::default()));
        cell.get_or_init(|| {
            Catalog::index(class, class_bytes(target, class), Box::leak(Box::new(Moves::derive(target, class))))
        })
    }

    fn index(class: ClassId, bytes: usize, moves: &'static Moves) -> Catalog {
        let all = moves.families.iter().enumerate().flat_map(|(n, family)| family.iter().map(move |one| (n, one)));
        let mut plain: Vec<_> =
            all.filter(|(_, one)| one.narrows.is_none() && one.code.sequence.steps.len() == 1).collect();
        plain.sort_by_key(|(_, one)| one.code.cost);
        let sets = |count| vec![vec![0; plain.len().div_ceil(64)]; count];
        let (mut puts, mut keeps, mut either_keeps) = (sets(bytes * bytes), sets(2 * bytes), sets(bytes));
        for (number, (_, one)) in plain.iter().enumerate() {
            for Pick { at, source, index } in one.result.picks() {
                let operand = usize::from(source);
                for set in
                    [&mut puts[at * bytes + index], &mut keeps[operand * bytes + index], &mut either_keeps[index]]
                {
                    set[number / 64] |= 1 << (number % 64);
                }
            }
        }
        Catalog { class, moves, bytes, plain, puts, keeps, either_keeps }
    }

    /// The cheapest single instruction that meets the goal from its sources and constants.
    pub fn one_instruction(&self, goal: &Goal) -> Option<Plan> {
        let sources = goal.sources();
        if sources.len() > 2 {
            return None;
        }
        let mut best = None::<Plan>;
        for (_, one) in self.members(common(goal.picks().map(|pick| &self.puts[pick.at * self.bytes + pick.index]))) {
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
    pub fn keeping(
        &self,
        picks: &[Pick],
        operands: [u16; 2],
    ) -> impl Iterator<Item = (usize, &'static Move)> + use<'_> {
        self.members(common(picks.iter().map(|pick| match operands.map(|operand| operand == pick.source) {
            [true, true] => &self.either_keeps[pick.index],
            [_, second] => &self.keeps[usize::from(second) * self.bytes + pick.index],
        })))
    }

    fn members(&self, set: Set) -> impl Iterator<Item = (usize, &'static Move)> {
        set.into_iter().enumerate().flat_map(move |(position, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| self.plain[position * 64 + rest.trailing_zeros() as usize])
        })
    }

    /// The operands with which a move that takes each picked byte from the right index meets the goal.
    fn operands(&self, one: &Move, goal: &Goal) -> Option<[Option<Plan>; 2]> {
        // Each operand goes by its first byte.
        let mut operands = [Byte::Any; 2];
        for (at, &wanted) in goal.bytes().iter().enumerate() {
            let (operand, needed) = match (one.result.at(at), wanted) {
                (_, Byte::Any) | (Byte::Zero, Byte::Zero) => continue,
                (Byte::From { source: operand, .. }, Byte::Zero) => (operand, Byte::Zero),
                (Byte::From { source: operand, .. }, Byte::From { source, .. }) => (operand, Byte::of(source, 0)),
                _ => return None,
            };
            if !std::mem::replace(&mut operands[usize::from(operand)], needed).accepts(needed) {
                return None;
            }
        }
        Some(operands.map(|operand| match operand {
            Byte::Any => None,
            Byte::Zero => Some(Plan::zero(self.class)),
            Byte::From { source, .. } => Some(Plan::source(source)),
        }))
    }

    /// The table on these sources, with a control vector that meets the goal.
    fn steer(&self, table: &'static Table, goal: &Goal, sources: &[u16]) -> Option<Plan> {
        let control = |lane: usize| {
            let meets = |result: &Goal| {
                (lane * table.lane_bytes..).take(table.lane_bytes).all(|at| {
                    goal.at(at).accepts(match result.at(at) {
                        Byte::From { source, index } => Byte::From { source: sources[usize::from(source)], index },
                        made => made,
                    })
                })
            };
            table.results.iter().find(|(_, result)| meets(result)).map(|&(value, _)| Number::Literal(value))
        };
        let lanes = (0..self.bytes / table.lane_bytes).map(control).collect::<Option<_>>()?;
        let control = Plan::constant(table.control, table.lane_bytes as u32 * 8, lanes);
        let operands: Vec<_> = sources.iter().map(|&source| Plan::source(source)).chain([control]).map(Some).collect();
        Some(Plan::run(&table.code, &operands))
    }
}

fn common<'a>(mut sets: impl Iterator<Item = &'a Set>) -> Set {
    let mut common = sets.next().cloned().unwrap_or_default();
    for set in sets {
        common.iter_mut().zip(set).for_each(|(word, other)| *word &= other);
    }
    common
}
