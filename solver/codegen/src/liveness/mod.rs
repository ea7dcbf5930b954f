//! Finds at which of a function's points each value is live. Constants are live nowhere.

mod reach;

use std::ops::Range;

use crate::code::{Code, Point};
use crate::ssa::Value;
use crate::units::BANKS;
pub(crate) use reach::Reach;

/// A number of units for each bank.
pub(crate) type Pressure = [i32; BANKS];

pub(crate) struct Liveness {
    lives: Vec<Life>,
    /// Those of one value are in order, and do not touch.
    ranges: Vec<Range<Point>>,
}

#[derive(Clone, Default)]
pub(crate) struct Life {
    /// From the value's definition to the last point at which it is live.
    pub hull: Range<Point>,
    /// Its part of [`Liveness::ranges`], if the hull has gaps.
    parts: Range<u32>,
}

impl Life {
    /// Whether the value is not live all through its hull.
    #[inline]
    pub fn has_gaps(&self) -> bool {
        !self.parts.is_empty()
    }

    fn parts(&self) -> Range<usize> {
        self.parts.start as usize..self.parts.end as usize
    }
}

impl Liveness {
    /// `reach` is that of the function in any order.
    pub fn new(code: &Code, reach: &Reach) -> Liveness {
        let mut table = vec![Life::default(); code.values.len()];
        let (lives, function) = (&mut table[..], code.function);
        let points = |run: &reach::Run| code.start(run.first)..code.start(run.last + usize::from(run.leaves));
        let mut ranges: Vec<_> = reach.runs.iter().map(points).collect();
        for (value, runs) in reach.far.iter().filter(|far| far.1.len() > 1) {
            lives[value.index()].parts = runs.start as u32..runs.end as u32;
        }

        let mut read = |life: &mut Life, at: Point| {
            if life.hull.end != 0 {
                life.hull.end = at + 1;
            }
            if !life.parts.is_empty() {
                prolong(&mut ranges[life.parts()], at);
            }
        };
        function.parameters.iter().for_each(|&(value, _)| lives[value.index()].hull = 1..2);
        for (number, block) in function.blocks.iter().enumerate() {
            let mut at = code.start(number);
            block.parameters.iter().for_each(|value| lives[value.index()].hull = at + 1..at + 2);
            for statement in code.block(number) {
                at += 2;
                code.reads(statement).iter().for_each(|value| read(&mut lives[value.index()], at));
                statement.each_write(|value| lives[value.index()].hull = at + 1..at + 2);
            }
        }
        for (value, runs) in &reach.far {
            let hull = &mut lives[value.index()].hull;
            (ranges[runs.start].start, hull.end) = (hull.start, hull.end.max(ranges[runs.end - 1].end));
        }
        Liveness { lives: table, ranges }
    }

    #[inline]
    pub fn ranges(&self, value: Value) -> &[Range<Point>] {
        let life = &self.lives[value.index()];
        match (life.parts.is_empty(), life.hull.is_empty()) {
            (false, _) => &self.ranges[life.parts()],
            (true, false) => std::slice::from_ref(&life.hull),
            (true, true) => &[],
        }
    }

    #[inline(always)]
    pub fn is_live(&self, value: Value, at: Point) -> bool {
        let life = &self.lives[value.index()];
        at < life.hull.end && life.hull.start <= at && (life.parts.is_empty() || covers(&self.ranges[life.parts()], at))
    }

    /// From the value's definition to the last point at which it is live.
    #[inline]
    pub fn hull(&self, value: Value) -> Range<Point> {
        self.lives[value.index()].hull.clone()
    }

    /// By value.
    pub fn lives(&self) -> &[Life] {
        &self.lives
    }

    /// How many more units are in use at each point than at the one before.
    pub fn growth(&self, code: &Code) -> Vec<Pressure> {
        let mut growth = vec![[0; BANKS]; code.start(code.function.blocks.len()) as usize + 1];
        for (life, info) in self.lives.iter().zip(&code.values) {
            let (bank, span) = (usize::from(info.bank) % BANKS, i32::from(info.span));
            let mut count = |range: &Range<Point>| {
                growth[range.start as usize][bank] += span;
                growth[range.end as usize][bank] -= span;
            };
            if life.has_gaps() { self.ranges[life.parts()].iter().for_each(count) } else { count(&life.hull) }
        }
        growth
    }
}

/// The most units that are in use while `pressure` goes through these changes, and at their start.
pub(crate) fn peak(pressure: &mut Pressure, growth: &[Pressure]) -> Pressure {
    let mut most = *pressure;
    for change in growth {
        for bank in 0..BANKS {
            pressure[bank] += change[bank];
            most[bank] = most[bank].max(pressure[bank]);
        }
    }
    most
}

fn covers(ranges: &[Range<Point>], at: Point) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.start <= at)
}

/// Has the last range that starts before a read last until then.
fn prolong(ranges: &mut [Range<Point>], at: Point) {
    let earlier = ranges.partition_point(|range| range.start <= at);
    if let Some(range) = ranges[..earlier].last_mut() {
        range.end = range.end.max(at + 1);
    }
}
