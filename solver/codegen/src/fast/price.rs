//! What it would cost to make each value, or to have it, in each layout.
//!
//! Costs are relative to the value's cheapest layout. A value with several users is charged to each in part.
//! To a value, those of its lineage count as paid for. So a pattern that computes one of them itself is credited
//! with its cost, and any other that it takes is charged for.

use std::ops::Range;

use super::lineage::Lineage;
use super::menu::Menu;
use super::space::{Amount, Choice, Claim, MOST_LAYOUTS, Making, NEVER, Space, least, rebase, scale};
use super::survey::{Candidate, Survey, Value, within};
use crate::select::{Id, Kind, Purpose};

/// How likely each further user of a value is taken to be to want it in the same layout.
const SHARING: Amount = 0.25;

/// Through how many equalities in a row a pattern is credited. They may go round in a circle.
const CREDITED_EQUALITIES: u32 = 4;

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

    pub fn clear(&mut self) {
        self.makings.clear();
        self.had.truncate(MOST_LAYOUTS);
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
        if self.values[id.index()].lineage != Lineage::IMPORTED {
            self.values[id.index()].whole = self.whole(id);
        }
    }

    fn whole(&self, id: Id) -> [Amount; 2] {
        let Value { own, lineage, .. } = self.values[id.index()];
        let children = self.dag[id].children.iter().map(|child| &self.values[child.index()]);
        children.filter(|child| lineage.has(child.lineage)).fold([own; 2], |[near, all], child| {
            let parts = child.whole.map(|whole| whole / child.uses.max(1) as Amount);
            [if child.lineage == lineage { near + parts[0] } else { near }, all + parts[1]]
        })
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

    /// Takes a value to be converted to a layout anyway, so that its users pay only what they add.
    pub fn discount(&mut self, id: Id, claim @ Claim { layout, weight }: Claim) {
        let Some(space) = self.values[id.index()].space else { return };
        let routes = space.to(layout);
        self.reprice(id, |made, cost| cost + weight * routes[made]);
        self.grant(id, claim);
    }

    /// Makes a layout free for all users, if it is converted to in the value's own block.
    pub fn grant(&mut self, id: Id, Claim { layout, weight }: Claim) {
        let value = &self.values[id.index()];
        if let Some(space) = value.space.filter(|_| weight == value.weight) {
            space.relax(self.costs.of(value, space).1, layout, 0.0, weight);
        }
    }

    /// What one more user would pay.
    pub fn charge(&self, id: Id, Claim { layout, weight }: Claim) -> Amount {
        let (costs, share) = self.share(id, weight);
        share * costs[layout]
    }

    pub fn makings(&self, id: Id) -> &[Making] {
        within(&self.costs.makings, &self.values[id.index()].makings)
    }

    /// For a user that runs so often.
    #[inline]
    fn share(&self, id: Id, weight: Amount) -> Share<'_> {
        let value = &self.values[id.index()];
        let is_claimed = value.is_wanted || value.expected.is_some();
        let users = if is_claimed { 1.0 } else { 1.0 + (value.uses.max(1) - 1) as Amount * SHARING };
        (&self.costs.had[value.had as usize..], least(weight / value.weight, 1.0) / users)
    }

    /// One user's part of the cost of the operands that are not of its lineage, and that nothing wants yet.
    #[inline]
    fn debt(&self, operands: &[Id], lineage: Lineage) -> Amount {
        let mut sum = 0.0;
        for (index, id) in operands.iter().enumerate() {
            let value = &self.values[id.index()];
            if !lineage.has(value.lineage) && !value.is_wanted && !operands[..index].contains(id) {
                sum += value.whole[usize::from(lineage == Lineage::IMPORTED)] / value.uses.max(1) as Amount;
            }
        }
        sum
    }

    /// One user's part of what is saved by doing without some values.
    #[inline]
    fn credit(&self, spared: &Range<u32>, lineage: Lineage, depth: u32) -> Amount {
        within(&self.ids, spared).iter().map(|&id| self.saving(id, lineage, depth)).sum()
    }

    fn saving(&self, id: Id, lineage: Lineage, depth: u32) -> Amount {
        let part = |value: &Value, cost: Amount| if value.is_wanted { 0.0 } else { cost / value.uses.max(1) as Amount };
        match &self.values[id.index()] {
            value if lineage.has(value.lineage) => part(value, value.own),
            Value { replaces: Some((other, spared)), .. } if depth > 0 => {
                let beyond = self.credit(spared, lineage, depth - 1);
                self.saving(*other, lineage, depth - 1) + part(&self.values[other.index()], beyond)
            }
            _ => 0.0,
        }
    }

    /// Gives the number, the result's layout and the cost of each of a candidate's ways.
    #[inline]
    pub fn each_way(&self, id: Id, candidate: &Candidate, mut take: impl FnMut(u16, u8, Amount)) {
        let (operands, Value { weight, lineage, .. }) =
            (within(&self.ids, &candidate.operands), &self.values[id.index()]);
        let (weight, base) =
            (*weight, self.debt(operands, *lineage) - self.credit(&candidate.spared, *lineage, CREDITED_EQUALITIES));
        let Some(menu) = candidate.menu else {
            return self.makings(operands[0]).iter().for_each(|it| take(it.layout.into(), it.layout, base + it.cost));
        };
        let costs = menu.costs.iter().map(|cost| base + weight * cost).zip(0..);
        let share = |operand| self.share(operand, weight);
        match (&self.dag[id].kind, operands) {
            (&Kind::Phi(phi), _) => {
                let handed = self.handed(id, &self.dag.phis[phi as usize]);
                for ((cost, way), &[made, _]) in costs.zip(menu.layouts.as_chunks().0) {
                    take(way, made, cost + handed[usize::from(made)]);
                }
            }
            (_, &[a]) => each_of(menu, costs, &[share(a)], take),
            (_, &[a, b]) if a == b => each_of(menu, costs, &[(share(a).0, share(a).1 / 2.0); 2], take),
            (_, &[a, b]) => each_of(menu, costs, &[share(a), share(b)], take),
            (_, &[a, b, c]) => each_of(menu, costs, &[share(a), share(b), share(c)], take),
            _ => each_of(menu, costs, &Vec::from_iter(operands.iter().copied().map(share)), take),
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

/// Adds the operands' shares to the cost of each way. Where it is inlined, the loop over them is unrolled.
#[inline(always)]
fn each_of(
    menu: &Menu,
    costs: impl Iterator<Item = (Amount, u16)>,
    shares: &[Share],
    mut take: impl FnMut(u16, u8, Amount),
) {
    for ((cost, way), at) in costs.zip(menu.layouts.chunks_exact(1 + shares.len())) {
        let pay = |sum, ((costs, share), &layout): (&Share, &u8)| sum + share * costs[usize::from(layout)];
        take(way, at[0], shares.iter().zip(&at[1..]).fold(cost, pay));
    }
}
