//! Which register a value gets, and which values give way when none is free.

use std::ops::Range;

use lanelaw_model::register::ClassId;

use super::survey::{Goal, UseKind};
use super::{Allocator, Assignment};
use crate::Error;
use crate::code::Point;
use crate::facts::Allocatable;
use crate::ssa::Value;
use crate::units::{BANK_UNITS, Unit, Units, members};

/// How far a chain of goals is followed, and how many claims on a unit are looked at.
const HORIZON: usize = 8;

/// Further than any point.
const FAR: u64 = 1 << 32;

/// What speaks against a register, the gravest first. Each counts for more than any point.
const CLAIMED: u64 = 4 * FAR;
const WANTED: u64 = 2 * FAR;
const UNSAVED: u64 = FAR;

/// The numbers of those that are set, lowest first.
#[inline(always)]
fn bits(mut set: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// The first of a set, in the order of the runs, that has the least key.
#[inline(always)]
fn least_of(runs: &[u64], set: u64, key: impl Fn(u8) -> Point) -> u8 {
    let mut least = u64::MAX;
    for &run in runs {
        let own = bits(run & set).fold(u64::MAX, |own, unit| own.min(u64::from(key(unit)) << 8 | u64::from(unit)));
        least = if own >> 8 < least >> 8 { own } else { least };
    }
    least as u8
}

impl Allocator<'_> {
    /// The register that would save a later copy of this value.
    #[inline]
    pub(super) fn goal(&self, mut value: Value) -> Option<Unit> {
        for _ in 0..HORIZON {
            match self.survey.of(value).goal? {
                Goal::Register(register) => return Some(register),
                Goal::Parameter(parameter) => match self.of(parameter).assigned {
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
        for &(at, value) in self.survey.aimed_within(self.code.points(&blocks)) {
            let Some(goal) = self.goal(value) else { continue };
            self.ever_wanted |= self.units(value, goal);
            goal.each(self.of(value).span, |unit| {
                self.wanted.insert((unit, at), value);
                self.wanted_until[unit.index()] = self.wanted_until[unit.index()].max(at + 1);
            });
        }
    }

    /// The points over which a value, and those that take over from it, will hold the register that it gets now.
    pub(super) fn tenure(&self, value: Value) -> Range<Point> {
        let (holding, outlook) = (self.of(value), self.survey.of(value));
        let end = if holding.is_constant {
            self.innermost.as_ref().filter(|_| holding.is_pinned).map_or(outlook.needed_until, |points| points.end)
        } else {
            self.liveness.hull(value).end.max(self.liveness.hull(outlook.heir).end)
        };
        self.now + 2..end.max(self.now + 2)
    }

    /// Whether something else will need one of these units within `points`.
    #[inline]
    pub(super) fn is_claimed(&self, value: Value, units: Units, points: &Range<Point>) -> bool {
        members(units & self.survey.claims.ever).any(|unit| {
            let claims = self.survey.claims.on(Unit::new(unit), points.start).take(HORIZON);
            let mut within = claims.take_while(|claim| claim.at < points.end);
            within.any(|claim| claim.by.is_none_or(|by| self.are_strangers(by, value)))
        })
    }

    #[inline]
    fn is_wanted(&self, value: Value, units: Units, points: &Range<Point>) -> bool {
        let units = members(units & self.ever_wanted).map(Unit::new);
        units.filter(|unit| self.wanted_until[unit.index()] > points.start).any(|unit| {
            let wishes = self.wanted.range((unit, points.start)..).take(HORIZON);
            wishes.take_while(|&(&at, _)| at < (unit, points.end)).any(|(_, &by)| self.are_strangers(by, value))
        })
    }

    /// Whether two values do not hand their register on to the same.
    fn are_strangers(&self, a: Value, b: Value) -> bool {
        self.survey.of(a).heir != self.survey.of(b).heir
    }

    #[inline(never)]
    fn drawbacks(&self, value: Value, units: Units, is_goal: bool) -> u64 {
        let points = self.tenure(value);
        let is_claimed = !points.is_empty() && self.is_claimed(value, units, &points);
        let is_wanted = !is_goal && !points.is_empty() && self.is_wanted(value, units, &points);
        let is_unsaved = !is_goal && units & self.context.preserved & !self.used != 0;
        CLAIMED * u64::from(is_claimed) + WANTED * u64::from(is_wanted) + UNSAVED * u64::from(is_unsaved)
    }

    /// The best free register of a class for `value`, outside `avoid`.
    pub(super) fn choose_free(&self, class: ClassId, value: Value, avoid: Units) -> Option<Unit> {
        self.best_outside(class, value, self.goal(value).or_else(|| self.within_pair(value)), self.occupied | avoid)
    }

    pub(super) fn best_outside(&self, class: ClassId, value: Value, goal: Option<Unit>, taken: Units) -> Option<Unit> {
        let &Allocatable { bank, ref runs, span, firsts, .. } = self.context.registers(class);
        // Sets of the bank's registers, by their first units: here, those that have a unit among `units`.
        let meeting = |units: Units| {
            let units = (units >> bank.index()) as u64;
            let (mut all, mut covered) = (units, 1);
            while covered < span {
                (all, covered) = (all >> 1 | units, covered + 1);
            }
            all
        };
        let mut free = (firsts >> bank.index()) as u64 & !meeting(taken);
        let doubtful = meeting(self.survey.claims.ever | self.ever_wanted | self.context.preserved & !self.used);
        let drawbacks = |unit: u8, is_goal| {
            if doubtful >> unit & 1 == 0 { 0 } else { self.drawbacks(value, bank.plus(unit).span(span), is_goal) }
        };
        let (mut least, mut best) = (u64::MAX, None);
        if let Some(unit) = goal.filter(|goal| goal.is_in(firsts)).map(|goal| (goal.index() - bank.index()) as u8)
            && free >> unit & 1 == 1
        {
            (least, best, free) = (drawbacks(unit, true), goal, free & !(1 << unit));
        }
        if least == 0 || free == 0 {
            return best;
        }
        // A register's drawbacks come first. Packets are formed later, and a register that is used again soon would tie
        // unrelated steps together, so with packets the one that has been free longest comes next.
        let rotates = self.context.target.frame.packets.is_some();
        if rotates {
            let freed = &self.freed[bank.index()..][..BANK_UNITS];
            let freed = |unit: u8| freed[usize::from(unit) % BANK_UNITS];
            let oldest = match span {
                1 => least_of(runs, free, freed),
                2 => least_of(runs, free, |unit| freed(unit + 1).max(freed(unit))),
                _ => least_of(runs, free, |unit| self.freed_at(bank.plus(unit), span)),
            };
            if drawbacks(oldest, false) == 0 {
                return Some(bank.plus(oldest));
            }
        }
        for &run in runs {
            for unit in bits(run & free) {
                let rest = if rotates { 1 + u64::from(self.freed_at(bank.plus(unit), span)) } else { 0 };
                match if rest < least { drawbacks(unit, false) + rest } else { least } {
                    0 => return Some(bank.plus(unit)),
                    rank if rank < least => (least, best) = (rank, Some(bank.plus(unit))),
                    _ => {}
                }
            }
        }
        best
    }

    /// When the last unit of a free register was given up.
    #[inline(always)]
    fn freed_at(&self, register: Unit, span: u8) -> Point {
        let mut latest = 0;
        register.each(span, |unit| latest = latest.max(self.freed[unit.index()]));
        latest
    }

    /// Where a value already is, if it is being taken out of a pair that ends here.
    fn within_pair(&self, value: Value) -> Option<Unit> {
        let (_, pair, unit) = self.projection.filter(|projection| projection.0 == value)?;
        Some(self.of(pair).origin??.plus(unit))
    }

    /// A register outside `avoid`: a free one, or else the one whose holders can best be spared.
    #[inline]
    pub(super) fn choose(&self, class: ClassId, value: Value, avoid: Units) -> Result<Unit, Error> {
        self.choose_free(class, value, avoid).map_or_else(|| self.most_dispensable(class, avoid), Ok)
    }

    fn most_dispensable(&self, class: ClassId, avoid: Units) -> Result<Unit, Error> {
        let registers = self.context.registers(class);
        let dispensability = |&register: &Unit| {
            if registers.span == 1 {
                return self.dispensability(self.holders[register.index()]);
            }
            let (mut held, mut least) = (register.span(registers.span) & self.occupied, u64::MAX);
            let count = u64::from(held.count_ones());
            while let Some(resident) = self.next_holder(&mut held) {
                least = least.min(self.dispensability(resident.value));
            }
            least / count
        };
        let candidates = registers.each().rev().filter(|register| register.span(registers.span) & avoid == 0);
        candidates.max_by_key(dispensability).ok_or_else(|| {
            let name = self.context.target[class].name;
            Error::Unsupported(format!("an instruction needs more `{name}` registers than there are"))
        })
    }

    /// The higher, the less is lost by taking a value's register: it is needed late, or is in memory already.
    #[inline]
    pub(super) fn dispensability(&self, value: Value) -> u64 {
        let (holding, from) = (self.of(value), self.now + Point::from(self.inputs_are_placed));
        let Some(next) = self.survey.uses(self.next_use(value)).find(|it| it.at >= from) else {
            return if holding.is_pinned { 2 } else { 4 * FAR };
        };
        if next.at == self.now {
            return 0;
        }
        if holding.is_pinned {
            return 1;
        }
        let distance = |at: Point| {
            let is_after_loop = self.innermost.as_ref().is_some_and(|points| at >= points.end);
            u64::from(at - self.now) + 2 + if is_after_loop { FAR } else { 0 }
        };
        if matches!(next.kind, UseKind::Argument(parameter) if self.of(parameter).assigned == Assignment::Memory) {
            return 8 * FAR;
        }
        // A store and a load cost an instruction each, and a folded operand none.
        match (holding.is_constant || holding.stored, next.next_need) {
            (true, None) => 8 * FAR,
            (true, Some(at)) => 2 * distance(at),
            (false, None) => 2 * distance(next.at),
            (false, Some(at)) => distance(at),
        }
    }
}
