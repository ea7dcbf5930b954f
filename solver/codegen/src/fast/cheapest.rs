//! The best way to make one value, given the layouts that it is wanted in.

use smallvec::SmallVec;

use super::choices::Choice;
use super::costs::{Amount, NEVER, least};
use super::space::{Claim, Space};
use super::survey::Survey;
use crate::select::{Id, within};

/// With more layouts demanded than this, each is taken to be converted to on its own.
pub const CHAINED: usize = 4;

pub struct Cheapest<'a> {
    pub choice: Choice<'a>,
    pub layout: usize,
    /// With its conversions, and its part of those of its operands.
    pub cost: Amount,
}

impl<'a> Survey<'a> {
    /// The way that costs least with its conversions. Of two as cheap, the earlier candidate's wins.
    pub fn cheapest(&self, id: Id, wanted: &[Claim]) -> Option<Cheapest<'a>> {
        let value = &self.values[id.index()];
        let only = value.space.zip(wanted.first()).filter(|_| wanted.len() == 1);
        let only = only.map(|(space, claim)| (space.to(claim.layout), claim.weight));
        let penalty = |layout: usize| match only {
            Some((routes, weight)) => weight * routes[layout],
            None => converting(value.space, layout, wanted),
        };
        let (mut least, mut best) = (NEVER, None);
        for (candidate, index) in within(&self.candidates, &value.candidates).iter().zip(value.candidates.start..) {
            let Some(menu) = candidate.menu else {
                let (base, other) = (self.base(value, candidate), self.ids[candidate.operands.start as usize]);
                if base >= least {
                    continue;
                }
                let (made, home) = (self.made(other), value.home.map(usize::from));
                for layout in home.map_or(0..made.len(), |home| home..home + 1) {
                    let cost = made[layout];
                    if base + cost < least && base + cost + penalty(layout) < least {
                        (least, best) = (base + cost + penalty(layout), Some((index, None, layout)));
                    }
                }
                continue;
            };
            if candidate.spared.is_empty() && menu.ways.first().is_some_and(|way| value.weight * way.cost > least) {
                continue;
            }
            // Among this candidate's ways, that of the lesser number.
            let (mut number, mut sums) = (0, None);
            let terms = self.terms(value, (candidate, menu), &mut sums);
            for way in &*menu.ways {
                if terms.floor(way) > least {
                    break;
                }
                let wins = |total: Amount| total < least || total == least && way.number < number;
                if let cost = terms.total(way)
                    && wins(cost)
                    && let total = cost + penalty(way.result())
                    && wins(total)
                    && let total = total + value.weight * self.surplus(value, menu, way)
                    && wins(total)
                {
                    (least, number, best) = (total, way.number, Some((index, Some(way), way.result())));
                }
            }
        }
        best.map(|(candidate, way, layout)| Cheapest { choice: Choice { candidate, way }, layout, cost: least })
    }
}

/// What it costs to reach each wanted layout from the nearest that is at hand, by Prim's algorithm.
#[inline(never)]
fn converting(space: Option<&Space>, made: usize, wanted: &[Claim]) -> Amount {
    let Some(space) = space else { return 0.0 };
    let mut open = SmallVec::<[(usize, Amount, Amount); 4]>::new();
    wanted.iter().for_each(|&Claim { layout, weight }| open.push((layout, weight, weight * space.to(layout)[made])));
    let mut total = 0.0;
    while (2..=CHAINED).contains(&open.len()) {
        let nearest = (0..open.len()).fold(0, |best, index| if open[index].2 < open[best].2 { index } else { best });
        let (reached, often, cost) = open.swap_remove(nearest);
        total += cost;
        for (layout, weight, cost) in open.iter_mut().filter(|other| other.1 <= often) {
            *cost = least(*cost, *weight * space.to(*layout)[reached]);
        }
    }
    total + open.iter().map(|other| other.2).sum::<Amount>()
}
