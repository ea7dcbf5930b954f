//! The moves of one register class, indexed so that one instruction for a goal is found without trying them all.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;

use super::goal::{Goal, Pick};
use super::moves::{Move, Moves, Table};
use super::plan::Plan;
use super::{Byte, Permutes, class_bytes};

pub(super) struct Catalog {
    pub class: ClassId,
    pub moves: &'static Moves,
    bytes: usize,
    /// The moves that are one instruction and take any operands, the cheapest first, each with its family's number.
    plain: Vec<(usize, &'static Move)>,
    /// The plain moves, 64 at a time.
    groups: Vec<Group>,
    /// For each table, by [`slot`]: a bit for each control value that has this effect.
    controls: Vec<Vec<u64>>,
}

/// Sets of up to 64 moves, with a bit for each.
struct Group {
    /// By [`slot`]: those that have this effect.
    puts: Vec<u64>,
    /// By operand, then by position: those that put some byte of the operand there.
    takes: [Vec<u64>; 2],
    /// By operand, then by index: those that put that byte somewhere.
    keeps: [Vec<u64>; 2],
}

/// Numbers the effects that a move can have at one position: a byte of either operand, or else zero.
fn slot(bytes: usize, at: usize, from: Option<(usize, usize)>) -> usize {
    at * (2 * bytes + 1) + from.map_or(2 * bytes, |(operand, index)| operand * bytes + index)
}

/// For each [`slot`], which of up to 64 results have that effect.
fn effects<'a>(bytes: usize, results: impl Iterator<Item = &'a Goal>) -> Vec<u64> {
    let mut sets = vec![0; bytes * (2 * bytes + 1)];
    for (bit, result) in (0..u64::BITS).zip(results) {
        for (at, byte) in result.bytes().iter().enumerate() {
            let from = match *byte {
                Byte::Any => continue,
                Byte::Zero => None,
                Byte::From { source, index } => Some((source.into(), index.into())),
            };
            sets[slot(bytes, at, from)] |= 1 << bit;
        }
    }
    sets
}

impl Group {
    fn new(bytes: usize, moves: &[(usize, &Move)]) -> Group {
        let results = moves.iter().map(|(_, one)| &one.result);
        let none = || [vec![0; bytes], vec![0; bytes]];
        let mut group = Group { puts: effects(bytes, results.clone()), takes: none(), keeps: none() };
        for (bit, result) in results.enumerate() {
            for Pick { at, source, index } in result.picks() {
                group.takes[usize::from(source)][at] |= 1 << bit;
                group.keeps[usize::from(source)][index] |= 1 << bit;
            }
        }
        group
    }

    /// The moves that meet the goal with these sources as their operands. An operand without a source is zero.
    fn meeting(&self, bytes: usize, goal: &Goal, operands: [Option<u16>; 2]) -> u64 {
        let mut moves = u64::MAX;
        for (at, &wanted) in goal.bytes().iter().enumerate() {
            let by = |operand: usize| match (wanted, operands[operand]) {
                (Byte::Zero, None) => self.takes[operand][at],
                (Byte::From { source, index }, Some(given)) if source == given => {
                    self.puts[slot(bytes, at, Some((operand, index.into())))]
                }
                _ => 0,
            };
            moves &= match wanted {
                Byte::Any => continue,
                Byte::Zero => by(0) | by(1) | self.puts[slot(bytes, at, None)],
                Byte::From { .. } => by(0) | by(1),
            };
            if moves == 0 {
                break;
            }
        }
        moves
    }
}

impl Catalog {
    /// Indexed on first use and kept for all threads. Targets are told apart by name.
    pub fn of(target: &Target, class: ClassId) -> &'static Catalog {
        type Catalogs = BTreeMap<(&'static str, ClassId), &'static OnceLock<Catalog>>;
        static CATALOGS: Mutex<Catalogs> = Mutex::new(BTreeMap::new());
        let cell: &'static OnceLock<Catalog> = CATALOGS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry((target.name, class))
            .or_insert_with(|| Box::leak(Box::default()));
        cell.get_or_init(|| {
            Catalog::index(
                class,
                class_bytes(target, class),
                Permutes::of(target).classes.get(&class).expect("every class is listed"),
            )
        })
    }

    fn index(class: ClassId, bytes: usize, moves: &'static Moves) -> Catalog {
        let all = moves.families.iter().enumerate().flat_map(|(n, family)| family.iter().map(move |one| (n, one)));
        let mut plain: Vec<_> =
            all.filter(|(_, one)| one.narrows.is_none() && one.code.sequence.steps.len() == 1).collect();
        plain.sort_by_key(|(_, one)| one.code.cost);
        let groups = plain.chunks(64).map(|moves| Group::new(bytes, moves)).collect();
        let controls = |table: &Table| effects(bytes, table.results.iter().map(|(_, result)| result));
        Catalog { class, moves, bytes, plain, groups, controls: moves.tables.iter().map(controls).collect() }
    }

    /// The cheapest single instruction that meets the goal from its sources and constants.
    pub fn one_instruction(&self, goal: &Goal) -> Option<Plan> {
        let sources = goal.sources();
        let orders: &[[Option<u16>; 2]] = match sources[..] {
            [a] if goal.has_zeros() => &[[Some(a); 2], [Some(a), None], [None, Some(a)]],
            [a] => &[[Some(a); 2]],
            [a, b] => &[[Some(a), Some(b)], [Some(b), Some(a)]],
            _ => return None,
        };
        let meeting = |group: &Group| orders.iter().fold(0, |all, &order| all | group.meeting(self.bytes, goal, order));
        let mut best = None::<Plan>;
        for (_, one) in self.members(meeting) {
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
        for (table, controls) in self.moves.tables.iter().zip(&self.controls) {
            if table.code.operands == sources.len() + 1 && best.as_ref().is_none_or(|best| table.code.cost < best.cost)
            {
                best = best.into_iter().chain(self.steer(table, controls, goal, &sources)).min_by_key(|plan| plan.cost);
            }
        }
        best
    }

    /// The plain moves that lose none of the picked bytes when these sources are their operands, with their families.
    pub fn keeping(&self, picks: &[Pick], operands: [u16; 2]) -> impl Iterator<Item = (usize, &'static Move)> {
        self.members(move |group| {
            let by = |pick: &Pick, n: usize| if operands[n] == pick.source { group.keeps[n][pick.index] } else { 0 };
            picks.iter().fold(u64::MAX, |moves, pick| moves & (by(pick, 0) | by(pick, 1)))
        })
    }

    /// The plain moves that `chosen` picks from each group.
    fn members(&self, chosen: impl Fn(&Group) -> u64) -> impl Iterator<Item = (usize, &'static Move)> {
        self.groups.iter().map(chosen).zip(self.plain.chunks(64)).flat_map(|(set, moves)| {
            let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.map_while(|rest| moves.get(rest.trailing_zeros() as usize).copied())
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
    fn steer(&self, table: &'static Table, controls: &[u64], goal: &Goal, sources: &[u16]) -> Option<Plan> {
        let fitting = |at| match goal.at(at) {
            Byte::Any => u64::MAX,
            Byte::Zero => controls[slot(self.bytes, at, None)],
            Byte::From { source, index } => {
                controls[slot(self.bytes, at, Some((usize::from(source != sources[0]), index.into())))]
            }
        };
        let control = |start: usize| {
            let values = (start..start + table.lane_bytes).fold(u64::MAX, |values, at| values & fitting(at));
            table.results.get(values.trailing_zeros() as usize).map(|&(value, _)| Number::Literal(value))
        };
        let lanes = (0..self.bytes).step_by(table.lane_bytes).map(control).collect::<Option<_>>()?;
        let control = Plan::constant(table.control, table.lane_bytes as u32 * 8, lanes);
        let operands: Vec<_> = sources.iter().map(|&source| Plan::source(source)).chain([control]).map(Some).collect();
        Some(Plan::run(&table.code, &operands))
    }
}
