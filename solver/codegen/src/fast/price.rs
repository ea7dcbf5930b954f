//! What it would cost to make each value, or to have it, in each layout.
//!
//! Costs are relative to the value's cheapest layout. A value with several users is charged to each in part.
//! Imported values count as paid for, so a pattern that computes one itself is credited with its cost, and a value
//! that only an equality brought in is charged for.

use std::ops::Range;

use super::menu::Menu;
use super::space::{Amount, Choice, MOST_LAYOUTS, Making, NEVER, Space, least, rebase, scale};
use super::survey::{Candidate, Survey, Value, within};
use crate::select::{Id, Kind, Purpose};

/// How likely each further user of a value is taken to be to want it in the same layout.
const SHARING: Amount = 0.25;

/// Those of all of a function's values.
pub struct Costs {
    pub makings: Vec<Making>,
    /// The first are zeros, and stand for a constant, which every user makes for itself.
    had: Vec<Amount>,
    /// For the value being priced, by layout. Between values, every cost is infinite.
    best: Option<Box<[(Choice, Amount); MOST_LAYOUTS]>>,
}

const NO_WAY: (Choice, Amount) = (Choice { candidate: 0, way: 0 }, NEVER);

/// What it costs to have an operand in each layout, and how much of that falls on one user.
type Share<'a> = (&'a [Amount], Amount);

impl Costs {
    /// With room for so many values.
    pub fn new(values: usize) -> Costs {
        let (makings, mut had) = (Vec::with_capacity(12 * values), Vec::with_capacity(MOST_LAYOUTS + 64 * values));
        had.resize(MOST_LAYOUTS, 0.0);
        Costs { makings, had, best: None }
    }

    /// What it costs to make a value in some layouts, and to have it in each of its space's.
    pub fn of(&mut self, value: &Value, space: &Space) -> (&mut [Making], &mut [Amount]) {
        let makings = &mut self.makings[value.makings.start as usize..value.makings.end as usize];
        (makings, &mut self.had[value.had as usize..][..space.padded()])
    }
}

impl Survey<'_> {
    pub fn price(&mut self, id: Id) {
        let Value { space: Some(space), weight, ref candidates, .. } = self.values[id.index()] else { return };
        let mut best = self.costs.best.take().unwrap_or_else(|| Box::new([NO_WAY; MOST_LAYOUTS]));
        let candidates = within(&self.candidates, candidates);
        let (mut layouts, mut count) = ([0; MOST_LAYOUTS], 0);
        for (candidate, index) in candidates.iter().zip(0..) {
            self.each_way(id, candidate, |way, layout, cost| {
                let best = &mut best[usize::from(layout)];
                if cost < best.1 {
                    layouts[count % MOST_LAYOUTS] = layout;
                    count += usize::from(best.1 == NEVER);
                    *best = (Choice { candidate: index, way }, cost);
                }
            });
        }

        let (costs, value) = (&mut self.costs, &mut self.values[id.index()]);
        let first = costs.makings.len() as u32;
        costs.makings.extend(layouts[..count].iter().map(|&layout| {
            let first = std::mem::replace(&mut best[usize::from(layout)], NO_WAY);
            Making { layout, cost: first.1, first }
        }));
        (value.makings, value.had) = (first..costs.makings.len() as u32, costs.had.len() as u32);
        costs.had.resize(costs.had.len() + space.padded(), NEVER);
        costs.best = Some(best);
        let (makings, had) = costs.of(value, space);
        value.own = match candidates {
            // One user could otherwise choose a layout that leaves another with no route.
            _ if self.purpose == Purpose::Price => {
                let reach = |it: &Making| space.from(it.layout.into()).iter().filter(|&&route| route < NEVER).count();
                let most = makings.iter().map(reach).max();
                makings.iter_mut().filter(|it| Some(reach(it)) < most).for_each(|it| it.cost = NEVER);
                space.spread(makings, had, weight)
            }
            [Candidate { menu: Some(Menu { spread: Some(spread), .. }), .. }] if count > 0 => {
                scale(had, spread, weight);
                rebase(makings)
            }
            _ => space.spread(makings, had, weight),
        };
    }

    /// Changes what it costs to make a value in each layout, and so what it costs to have it.
    pub fn reprice(&mut self, id: Id, change: impl Fn(usize, Amount) -> Amount) {
        let value = &mut self.values[id.index()];
        let Some(space) = value.space else { return };
        let (makings, had) = self.costs.of(value, space);
        makings.iter_mut().for_each(|making| making.cost = change(making.layout.into(), making.cost));
        space.spread(makings, had, value.weight);
        value.has_changed = true;
    }

    pub fn makings(&self, id: Id) -> &[Making] {
        within(&self.costs.makings, &self.values[id.index()].makings)
    }

    /// For a user that runs so often.
    #[inline]
    fn share(&self, id: Id, weight: Amount) -> Share<'_> {
        let value = &self.values[id.index()];
        let users = if value.is_wanted { 1.0 } else { 1.0 + (value.uses.max(1) - 1) as Amount * SHARING };
        (&self.costs.had[value.had as usize..], least(weight / value.weight, 1.0) / users)
    }

    /// Each user's part of the cost of those of some values that are imported, or are not, and that nothing wants yet.
    #[inline]
    fn owed(&self, ids: &Range<u32>, is_imported: bool) -> Amount {
        let mut sum = 0.0;
        for value in within(&self.ids, ids).iter().map(|id| &self.values[id.index()]) {
            if value.is_imported == is_imported && !value.is_wanted {
                sum += value.own / value.uses.max(1) as Amount;
            }
        }
        sum
    }

    /// Gives the number, the result's layout and the cost of each of a candidate's ways.
    #[inline]
    pub fn each_way(&self, id: Id, candidate: &Candidate, mut take: impl FnMut(u16, u8, Amount)) {
        let base = self.owed(&candidate.operands, false) - self.owed(&candidate.spared, true);
        let (operands, weight) = (within(&self.ids, &candidate.operands), self.values[id.index()].weight);
        let Some(menu) = candidate.menu else {
            return self.makings(operands[0]).iter().for_each(|it| take(it.layout.into(), it.layout, base + it.cost));
        };
        let costs = menu.costs.iter().map(|cost| base + weight * cost).zip(0..);
        let paid = |(costs, share): Share, layout: u8| share * costs[usize::from(layout)];
        match (&self.dag[id].kind, operands) {
            (&Kind::Phi(phi), _) => {
                let handed = self.handed(id, &self.dag.phis[phi as usize]);
                for ((cost, way), &[made, _]) in costs.zip(menu.layouts.as_chunks().0) {
                    take(way, made, cost + handed[usize::from(made)]);
                }
            }
            (_, &[a]) => {
                let a = self.share(a, weight);
                for ((cost, way), &[made, at]) in costs.zip(menu.layouts.as_chunks().0) {
                    take(way, made, cost + paid(a, at));
                }
            }
            (_, &[a, b]) => {
                let (a, b) = (self.share(a, weight), self.share(b, weight));
                for ((cost, way), &[made, first, second]) in costs.zip(menu.layouts.as_chunks().0) {
                    take(way, made, cost + paid(a, first) + paid(b, second));
                }
            }
            (_, &[a, b, c]) => {
                let (a, b, c) = (self.share(a, weight), self.share(b, weight), self.share(c, weight));
                for ((cost, way), &[made, first, second, third]) in costs.zip(menu.layouts.as_chunks().0) {
                    take(way, made, cost + paid(a, first) + paid(b, second) + paid(c, third));
                }
            }
            _ => {
                let shares = Vec::from_iter(operands.iter().map(|&operand| self.share(operand, weight)));
                for ((cost, way), at) in costs.zip(menu.layouts.chunks_exact(1 + operands.len())) {
                    take(
                        way,
                        at[0],
                        shares.iter().zip(&at[1..]).fold(cost, |sum, (&share, &at)| sum + paid(share, at)),
                    );
                }
            }
        }
    }

    /// What it costs in each layout to hand values to a phi, each at the end of its block. Nothing is known yet of one
    /// that comes later.
    fn handed(&self, phi: Id, incoming: &[(Id, usize)]) -> Vec<Amount> {
        let Some(space) = self.values[phi.index()].space else { return Vec::new() };
        let mut sums = vec![0.0; space.size()];
        for &(value, block) in incoming {
            let weight = self.skeleton.blocks[block].weight as Amount;
            let (costs, share) = match self.dag[value].kind {
                Kind::Constant(_) => (&space.fillings[..], weight),
                _ if !self.is_done(value) => continue,
                _ => self.share(value, weight),
            };
            sums.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += share * cost);
        }
        sums
    }
}
