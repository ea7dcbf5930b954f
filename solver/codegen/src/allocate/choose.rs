//! Which register a value gets, and which values give way when none is free.

use std::ops::Range;

use lanelaw_model::register::{ClassId, Register};

use super::survey::{Goal, UseKind};
use super::{Allocator, Assignment};
use crate::Error;
use crate::liveness::Point;
use crate::ssa::Value;
use crate::units::{Units, members};

/// How far a chain of goals is followed, and how many claims on a unit are looked at.
const HORIZON: usize = 8;

/// Further than any point.
const FAR: u64 = 1 << 32;

impl Allocator<'_> {
    /// The register that would save a later copy of this value.
    pub(super) fn goal(&self, mut value: Value) -> Option<Register> {
        for _ in 0..HORIZON {
            match self.survey.goals[value.index()]? {
                Goal::Register(register) => return Some(register),
                Goal::Parameter(parameter) => match self.assigned[parameter.index()] {
                    Assignment::Register(register) => return Some(register),
                    Assignment::Memory => return None,
                    Assignment::Open => value = parameter,
                },
            }
        }
        None
    }

    /// Notes the goals of the values that these blocks write, so that others keep out of their way.
    pub(super) fn announce(&mut self, blocks: Range<usize>) {
        let statements = self.function.blocks[blocks].iter().flat_map(|block| &block.statements);
        for value in statements.flat_map(|statement| statement.writes()) {
            let at = self.liveness.hull(value).start;
            for unit in members(self.goal(value).map_or(0, |goal| self.units(value, goal))) {
                self.wanted.insert((unit, at), value);
                self.ever_wanted |= 1 << unit;
            }
        }
    }

    /// The points over which a value, and those that take over from it, will hold the register that it gets now.
    pub(super) fn tenure(&self, value: Value) -> Range<Point> {
        let end = if self.is_constant(value) {
            let last = self.survey.needs[value.index()].last().map_or(0, |at| at + 1);
            self.innermost.as_ref().filter(|_| self.pinned.contains(&value)).map_or(last, |points| points.end)
        } else {
            self.liveness.hull(value).end.max(self.liveness.hull(self.survey.heirs[value.index()]).end)
        };
        self.now + 2..end.max(self.now + 2)
    }

    /// Whether something else will need one of these units within `points`.
    pub(super) fn is_claimed(&self, value: Value, units: Units, points: &Range<Point>) -> bool {
        let heirs = &self.survey.heirs;
        members(units & self.survey.ever_claimed).any(|unit| {
            let claims = self.survey.claims_from(unit, points.start).iter().take(HORIZON);
            let mut within = claims.take_while(|&&(at, _)| at < points.end);
            within.any(|&(_, by)| by.is_none_or(|by| heirs[by.index()] != heirs[value.index()]))
        })
    }

    fn is_wanted(&self, value: Value, units: Units, points: &Range<Point>) -> bool {
        let heirs = &self.survey.heirs;
        members(units & self.ever_wanted).any(|unit| {
            let mut wishes = self.wanted.range((unit, points.start)..(unit, points.end)).take(HORIZON);
            wishes.any(|(_, by)| heirs[by.index()] != heirs[value.index()])
        })
    }

    /// The best free register of a class for `value`, outside `avoid`.
    pub(super) fn choose_free(&self, class: ClassId, value: Value, avoid: Units) -> Option<Register> {
        let (goal, points) = (self.goal(value).or_else(|| self.within_pair(value)), self.tenure(value));
        let taken = self.occupied | avoid;
        let drawbacks = |units: Units, is_goal: bool| {
            let is_unsaved = !is_goal && units & self.context.preserved & !self.used != 0;
            u8::from(self.is_claimed(value, units, &points)) << 2
                | u8::from(!is_goal && self.is_wanted(value, units, &points)) << 1
                | u8::from(is_unsaved)
        };
        let aimed = goal.filter(|&goal| self.context.allows(class, goal));
        let aimed = aimed.map(|goal| (goal, self.context.units.of(goal, class))).filter(|it| it.1 & taken == 0);
        // A register's drawbacks come first. Packets are formed later, and a register that is used again soon would tie
        // unrelated steps together, so with packets the one that has been free longest comes next.
        let (mut least, mut best) = aimed.map_or(((u8::MAX, 0), None), |it| ((drawbacks(it.1, true), 0), Some(it.0)));
        let (rotates, span) = (self.context.target.frame.packets.is_some(), self.context.target[class].span);
        let first = self.context.units.number(Register { bank: self.context.target[class].bank, unit: 0 });
        for &(register, units) in self.context.registers(class) {
            if least == (0, 0) {
                break;
            }
            if units & taken != 0 {
                continue;
            }
            let freed = || self.freed[first + usize::from(register.unit)..][..span.into()].iter().copied().max();
            let rest = if rotates { 1 + freed().unwrap_or(0) } else { 0 };
            if (0, rest) < least
                && Some(register) != goal
                && let rank = (drawbacks(units, false), rest)
                && rank < least
            {
                (least, best) = (rank, Some(register));
            }
        }
        best
    }

    /// Where a value already is, if it is being taken out of a pair that ends here.
    fn within_pair(&self, value: Value) -> Option<Register> {
        let (_, pair, unit) = self.projection.filter(|projection| projection.0 == value)?;
        let first = self.origins.iter().find(|&&(moved, _)| moved == pair)?.1?;
        Some(Register { unit: first.unit + unit, ..first })
    }

    /// A register outside `avoid`: a free one, or else the one whose holders can best be spared.
    pub(super) fn choose(&self, class: ClassId, value: Value, avoid: Units) -> Result<Register, Error> {
        let dispensability = |units: Units| {
            let holders = members(units).filter_map(|unit| self.holders[unit]);
            let count = holders.clone().count() as u64;
            holders.map(|holder| self.dispensability(holder)).min().map(|least| least / count)
        };
        let evicting = || {
            let candidates = self.context.registers(class).iter().rev().filter(|(_, units)| units & avoid == 0);
            candidates.max_by_key(|&&(_, units)| dispensability(units)).map(|&(register, _)| register)
        };
        self.choose_free(class, value, avoid).or_else(evicting).ok_or_else(|| {
            Error::Unsupported(format!(
                "an instruction needs more `{}` registers than there are",
                self.context.target[class].name
            ))
        })
    }

    /// The higher, the less is lost by taking a value's register: it is needed late, or is in memory already.
    pub(super) fn dispensability(&self, value: Value) -> u64 {
        let from = self.now + Point::from(self.inputs_are_placed);
        let Some(next) = self.survey.uses_within(value, from..Point::MAX).first() else {
            return if self.pinned.contains(&value) { 2 } else { 4 * FAR };
        };
        if next.at == self.now {
            return 0;
        }
        if self.pinned.contains(&value) {
            return 1;
        }
        let distance = |at: Point| {
            let is_after_loop = self.innermost.as_ref().is_some_and(|points| at >= points.end);
            u64::from(at - self.now) + 2 + if is_after_loop { FAR } else { 0 }
        };
        if matches!(next.kind, UseKind::Argument(parameter) if self.assigned[parameter.index()] == Assignment::Memory) {
            return 8 * FAR;
        }
        // A store and a load cost an instruction each, and a folded operand none.
        match (self.is_constant(value) || self.stored[value.index()], self.survey.next_need(value, from)) {
            (true, None) => 8 * FAR,
            (true, Some(at)) => 2 * distance(at),
            (false, None) => 2 * distance(next.at),
            (false, Some(at)) => distance(at),
        }
    }
}
