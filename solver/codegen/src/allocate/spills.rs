//! Gives each spilled value its place in the frame.
//!
//! A block parameter shares a place with its arguments where their lives do not overlap, so that a value carried round
//! a loop in memory is not copied. Places are used again once their values are dead.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use lanelaw_model::register::ClassId;

use crate::allocated::SpillId;
use crate::code::{Code, Point};
use crate::liveness::Liveness;
use crate::ssa::Value;

/// Values that share a place, and the starts and ends of the ranges in which one of them is live.
#[derive(Default)]
struct Web {
    members: Vec<Value>,
    ranges: BTreeMap<Point, Point>,
}

impl Web {
    fn overlaps(&self, other: &Web) -> bool {
        let meets = |(&start, &end): (&Point, &Point)| {
            other.ranges.range(..end).next_back().is_some_and(|(_, &last)| last > start)
        };
        self.ranges.iter().any(meets)
    }
}

/// The class of each place, and the place of each of the `spilled` values. `affinities` come best first.
pub(super) fn assign(
    code: &Code,
    liveness: &Liveness,
    spilled: &[bool],
    affinities: impl Iterator<Item = (Value, Value)>,
) -> (Vec<ClassId>, Vec<Option<SpillId>>) {
    if !spilled.contains(&true) {
        return (Vec::new(), vec![None; spilled.len()]);
    }
    let (mut webs, mut web_of) = (Vec::new(), vec![None; spilled.len()]);
    for value in (0..spilled.len()).filter(|&value| spilled[value]).map(Value::new) {
        web_of[value.index()] = Some(webs.len());
        let ranges = liveness.ranges(value).iter().map(|range| (range.start, range.end)).collect();
        webs.push(Web { members: vec![value], ranges });
    }
    for (a, b) in affinities.filter(|&(a, b)| code.class_of(a) == code.class_of(b)) {
        let Some((a, b)) = web_of[a.index()].zip(web_of[b.index()]) else { continue };
        let (small, large) = if webs[a].ranges.len() < webs[b].ranges.len() { (a, b) } else { (b, a) };
        if !webs[small].overlaps(&webs[large]) {
            let Web { members, ranges } = std::mem::take(&mut webs[small]);
            members.iter().for_each(|member| web_of[member.index()] = Some(large));
            webs[large].members.extend(members);
            webs[large].ranges.extend(ranges);
        }
    }

    webs.retain(|web| !web.ranges.is_empty());
    webs.sort_by_key(|web| web.ranges.keys().next().copied());
    let (mut classes, mut spill_of) = (Vec::new(), vec![None; spilled.len()]);
    let mut by_end: BTreeMap<ClassId, BinaryHeap<Reverse<(Point, SpillId)>>> = BTreeMap::new();
    for web in &webs {
        let Some((&start, &end)) = web.ranges.keys().next().zip(web.ranges.values().next_back()) else { continue };
        let class = code.class_of(web.members[0]);
        let places = by_end.entry(class).or_default();
        let place = match places.peek() {
            Some(&Reverse((free_from, place))) if free_from <= start => {
                places.pop();
                place
            }
            _ => {
                classes.push(class);
                SpillId::new(classes.len() - 1)
            }
        };
        places.push(Reverse((end, place)));
        web.members.iter().for_each(|member| spill_of[member.index()] = Some(place));
    }
    (classes, spill_of)
}
