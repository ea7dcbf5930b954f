//! Numbers the points of a function in block order, and finds at which of them each value is live.
//!
//! A block's entry, each statement and its exit take two points each: inputs are read at the even one, and outputs
//! (for the entry, parameters) are written at the odd one. Constants are live nowhere.

mod reach;

use std::ops::Range;

use lanelaw_model::target::Target;

use crate::ssa::{Function, Value};
use crate::units::BANKS;
pub(crate) use reach::Reach;

pub(crate) type Point = u32;

/// A number of units for each bank.
pub(crate) type Pressure = [i32; BANKS];

pub(crate) struct Liveness {
    /// The first point of each block, and then the end of the last.
    starts: Vec<Point>,
    lives: Vec<Life>,
    /// Those of one value are in order, and do not touch.
    ranges: Vec<Range<Point>>,
}

#[derive(Clone, Default)]
struct Life {
    hull: Range<Point>,
    /// Its part of [`Liveness::ranges`], if the hull has gaps.
    parts: Range<u32>,
    reads: u32,
}

impl Life {
    fn parts(&self) -> Range<usize> {
        self.parts.start as usize..self.parts.end as usize
    }
}

impl Liveness {
    /// `reach` is that of the function in any order.
    pub fn new(function: &Function, reach: &Reach) -> Liveness {
        let (mut starts, mut end) = (Vec::with_capacity(function.blocks.len() + 1), 0);
        for block in &function.blocks {
            starts.push(end);
            end += 2 * (block.statements.len() as Point + 2);
        }
        starts.push(end);
        let mut lives = vec![Life::default(); function.values.len()];
        let points = |run: &reach::Run| starts[run.first]..starts[run.last + usize::from(run.leaves)];
        let mut ranges: Vec<_> = reach.runs.iter().map(points).collect();
        for (value, runs) in reach.far.iter().filter(|far| far.1.len() > 1) {
            lives[value.index()].parts = runs.start as u32..runs.end as u32;
        }

        let mut read = |life: &mut Life, at: Point| {
            life.reads += 1;
            if life.hull.end != 0 {
                life.hull.end = at + 1;
            }
            if !life.parts.is_empty() {
                prolong(&mut ranges[life.parts()], at);
            }
        };
        function.parameters.iter().for_each(|&(value, _)| lives[value.index()].hull = 1..2);
        for (block, &start) in function.blocks.iter().zip(&starts) {
            block.parameters.iter().for_each(|value| lives[value.index()].hull = start + 1..start + 2);
            let mut at = start + 2;
            for statement in &block.statements {
                statement.each_read(|value| read(&mut lives[value.index()], at));
                statement.each_write(|value| lives[value.index()].hull = at + 1..at + 2);
                at += 2;
            }
            block.exit.each_read(|value| read(&mut lives[value.index()], at));
        }
        for (value, runs) in &reach.far {
            let hull = &mut lives[value.index()].hull;
            (ranges[runs.start].start, hull.end) = (hull.start, hull.end.max(ranges[runs.end - 1].end));
        }
        Liveness { starts, lives, ranges }
    }

    /// The first point of a block. The end of one block is the start of the next.
    #[inline]
    pub fn start(&self, block: usize) -> Point {
        self.starts[block]
    }

    pub fn points(&self, blocks: &Range<usize>) -> Range<Point> {
        self.starts[blocks.start]..self.starts[blocks.end]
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

    pub fn is_live(&self, value: Value, at: Point) -> bool {
        let life = &self.lives[value.index()];
        at < life.hull.end && life.hull.start <= at && (life.parts.is_empty() || covers(&self.ranges[life.parts()], at))
    }

    /// From the value's definition to the last point at which it is live.
    #[inline]
    pub fn hull(&self, value: Value) -> Range<Point> {
        self.lives[value.index()].hull.clone()
    }

    /// Whether the value is not live all through its hull.
    #[inline]
    pub fn has_gaps(&self, value: Value) -> bool {
        !self.lives[value.index()].parts.is_empty()
    }

    /// How many operands read each value.
    pub fn reads(&self) -> impl ExactSizeIterator<Item = u32> {
        self.lives.iter().map(|life| life.reads)
    }

    /// How many more units are in use at each point than at the one before.
    pub fn growth(&self, function: &Function, target: &Target) -> Vec<Pressure> {
        let mut growth = vec![[0; BANKS]; self.start(function.blocks.len()) as usize + 1];
        for (value, info) in function.values.iter().enumerate() {
            for range in self.ranges(Value::new(value)) {
                let (bank, span) = (target[info.class].bank.index(), i32::from(target[info.class].span));
                growth[range.start as usize][bank] += span;
                growth[range.end as usize][bank] -= span;
            }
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
