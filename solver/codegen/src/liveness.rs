//! Numbers the points of a function in block order, and finds at which of them each value is live.
//!
//! A block's entry, each statement and its exit take two points each: inputs are read at the even one, and outputs
//! (for the entry, parameters) are written at the odd one. Constants are live nowhere.

use std::ops::Range;

use lanelaw_model::target::Target;

use crate::loops::Loops;
use crate::ssa::{Function, Value};

pub(crate) type Point = u32;

type Ranges = smallvec::SmallVec<[Range<Point>; 2]>;

pub(crate) struct Liveness {
    /// The first point of each block, and then the end of the last.
    starts: Vec<Point>,
    /// In order, and not touching.
    ranges: Vec<Ranges>,
}

impl Liveness {
    pub fn new(function: &Function, loops: &Loops) -> Liveness {
        let mut starts = vec![0];
        for block in &function.blocks {
            starts.push(starts[starts.len() - 1] + 2 * (block.statements.len() as Point + 2));
        }
        let mut liveness = Liveness { starts, ranges: function.values.iter().map(|_| Ranges::new()).collect() };

        // The first range of each value covers its definition and the uses in that block.
        let mut homes = vec![None; function.values.len()];
        let mut far_uses = Vec::new();
        for (block, code) in function.blocks.iter().enumerate() {
            let arguments = function.parameters.iter().filter(|_| block == 0).map(|&(value, _)| value);
            let entry = liveness.start(block) + 1;
            let written = code.statements.iter().enumerate().flat_map(|(index, statement)| {
                statement.writes().map(move |value| (value, entry + 2 * (index as Point + 1)))
            });
            for (value, at) in arguments.chain(code.parameters.iter().copied()).map(|v| (v, entry)).chain(written) {
                homes[value.index()] = Some(block);
                liveness.ranges[value.index()].push(at..at + 1);
            }
            for index in 0..=code.statements.len() {
                let after = liveness.statement(block, index) + 1;
                let read = |value: Value| match homes[value.index()] {
                    Some(home) if home == block => liveness.ranges[value.index()][0].end = after,
                    Some(_) => far_uses.push((value, block, after)),
                    None => {}
                };
                match code.statements.get(index) {
                    Some(statement) => statement.each_read(read),
                    None => code.exit.each_read(read),
                }
            }
        }

        far_uses.sort_by_key(|&(value, ..)| value);
        let (mut entered, mut work) = (vec![None; function.blocks.len()], Vec::new());
        for uses in far_uses.chunk_by(|a, b| a.0 == b.0) {
            let value = uses[0].0;
            let mut ranges = std::mem::take(&mut liveness.ranges[value.index()]);
            work.extend(uses.iter().map(|&(_, block, end)| (block, end)));
            while let Some((block, end)) = work.pop() {
                if homes[value.index()] == Some(block) {
                    ranges[0].end = end;
                    continue;
                }
                ranges.push(liveness.start(block)..end);
                if entered[block].replace(value) != Some(value) {
                    work.extend(loops.predecessors(block).iter().map(|&from| (from, liveness.start(from + 1))));
                }
            }
            liveness.ranges[value.index()] = merged(ranges);
        }
        liveness
    }

    /// The first point of a block. The end of one block is the start of the next.
    pub fn start(&self, block: usize) -> Point {
        self.starts[block]
    }

    /// Where a statement reads its inputs. The exit counts as the statement after the last.
    pub fn statement(&self, block: usize, index: usize) -> Point {
        self.starts[block] + 2 * (index as Point + 1)
    }

    pub fn ranges(&self, value: Value) -> &[Range<Point>] {
        &self.ranges[value.index()]
    }

    pub fn is_live(&self, value: Value, at: Point) -> bool {
        let ranges = self.ranges(value);
        ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.start <= at)
    }

    /// For each bank, the units in use at each point.
    pub fn pressure(&self, function: &Function, target: &Target) -> Vec<Vec<i32>> {
        let points = self.start(function.blocks.len()) as usize + 1;
        let mut pressure = vec![vec![0; points]; target.banks.len()];
        for (info, ranges) in function.values.iter().zip(&self.ranges) {
            let class = &target[info.class];
            for range in ranges {
                pressure[class.bank.index()][range.start as usize] += i32::from(class.span);
                pressure[class.bank.index()][range.end as usize] -= i32::from(class.span);
            }
        }
        for changes in &mut pressure {
            (1..points).for_each(|point| changes[point] += changes[point - 1]);
        }
        pressure
    }

    /// From the value's definition to the last point at which it is live.
    pub fn hull(&self, value: Value) -> Range<Point> {
        let ranges = self.ranges(value);
        ranges.first().zip(ranges.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }
}

fn merged(mut ranges: Ranges) -> Ranges {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges.shrink_to_fit();
    ranges
}
