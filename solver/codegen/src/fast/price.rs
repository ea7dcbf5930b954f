//! What it would cost to make each value, or to have it, in each layout.
//!
//! Costs are relative to the value's cheapest layout. A value with several users is charged to each in part.

use super::choices::Choice;
use super::costs::{self, Amount, MOST_LAYOUTS, NEVER, Window, least, relax, scale, update};
use super::ledger::Account;
use super::lineage::Lineage;
use super::menu::{Menu, Way};
use super::space::{Claim, Space};
use super::survey::{Candidate, Survey};
use super::value::{Settled, Stage, Value};
use crate::select::{Id, Kind, Purpose, within};

/// How likely each further user of a value is taken to be to want it in the same layout.
#[derive(Clone, Copy)]
pub struct Sharing {
    apart: Amount,
    /// One whose result joins another's.
    joined: Amount,
}

/// Each round takes another view, so that each finds what the others miss.
impl Sharing {
    pub const LIKELY: Sharing = Sharing { apart: 0.25, joined: 1.0 };
    pub const NONE: Sharing = Sharing { apart: 0.0, joined: 0.0 };
    pub const CERTAIN: Sharing = Sharing { apart: 1.0, joined: 1.0 };
}

/// Once a value has some layout, a user pays for another alone, unless more uses than these are still to be chosen.
const FEW_USES: u32 = 4;

/// What it costs to have an operand in each layout, and how much of that falls on one user.
type Share<'a> = (&'a Window, Amount);

/// What a candidate's ways cost beyond what its menu says.
pub struct Terms<'a> {
    base: Amount,
    weight: Amount,
    /// Constants stand in for the operands that there are not.
    first: [Share<'a>; 3],
    rest: Vec<Share<'a>>,
    menu: &'a Menu,
}

impl Terms<'_> {
    /// Whatever layouts its operands are in, it costs this much.
    #[inline(always)]
    pub fn floor(&self, way: &Way) -> Amount {
        self.base + self.weight * way.cost
    }

    #[inline(always)]
    pub fn total(&self, way: &Way) -> Amount {
        let part = |index: usize| self.first[index].1 * self.first[index].0[usize::from(way.layouts[1 + index])];
        let sum = self.floor(way) + part(0) + part(1) + part(2);
        if self.rest.is_empty() { sum } else { sum + self.further(way) }
    }

    #[cold]
    fn further(&self, way: &Way) -> Amount {
        self.rest.iter().zip(3..).map(|((costs, share), index)| share * costs[self.menu.operand(way, index)]).sum()
    }

    /// What one run of another way may cost at most, to be worth a look beside this one with its operands.
    #[inline(always)]
    fn horizon(&self, way: &Way) -> Amount {
        costs::horizon(way.cost) + (self.total(way) - self.floor(way)) / self.weight
    }

    /// Lowers the cost of making each layout to that of its cheapest way within the horizon.
    #[inline(always)]
    fn offer(&self, horizon: Amount, made: &mut Window) {
        for way in self.menu.ways.iter().take_while(|way| way.cost <= horizon) {
            made[way.result()] = least(made[way.result()], self.total(way));
        }
    }
}

impl Survey<'_> {
    pub fn price(&mut self, id: Id) {
        self.values[id.index()].settled = None;
        let Some(space) = self.values[id.index()].space else { return };
        let value = &self.values[id.index()];
        let own = match within(&self.candidates, &value.candidates) {
            _ if value.home.is_some() => self.price_at_home(id, space),
            [only @ Candidate { menu: Some(menu @ Menu { spread: Some(spread), ways, .. }), .. }]
                if self.purpose == Purpose::Estimate =>
            {
                let cheapest = ways.first().map(|&way| Way { cost: spread.cheapest, ..way });
                let own = cheapest.map_or(NEVER, |way| self.terms(value, (only, menu), &mut None).total(&way));
                let value = &mut self.values[id.index()];
                let both = self.ledger.list(&mut value.account);
                scale(both, if own < NEVER { 0.0 } else { NEVER }, value.weight, &spread.both);
                if own < NEVER { own } else { 0.0 }
            }
            _ => self.price_each_way(id, space),
        };
        let value = &mut self.values[id.index()];
        value.own = own;
        self.ledger.settle(&mut value.account);
        if value.lineage != Lineage::IMPORTED {
            self.values[id.index()].whole = self.whole(id);
        }
    }

    /// The value pays for its way there, and its users for theirs from there.
    fn price_at_home(&mut self, id: Id, space: &Space) -> Amount {
        let value = &self.values[id.index()];
        let home = Claim { layout: value.home.map_or(0, usize::from), weight: value.weight };
        let cheapest = self.cheapest(id, &[home]);
        let (own, value) = (cheapest.as_ref().map(|cheapest| cheapest.cost), &mut self.values[id.index()]);
        // What its users choose could make a candidate that spares values less good.
        let is_plain =
            |choice: &Choice| choice.way.is_some() && self.candidates[choice.candidate as usize].spared.is_empty();
        value.settled = cheapest.map(|it| it.choice).filter(is_plain).map(|choice| Settled::new(&[home], choice));
        let (had, made) = self.ledger.halves(&mut value.account);
        made[home.layout] = own.map_or(NEVER, |_| 0.0);
        scale(had, made[home.layout], value.weight, space.from(home.layout));
        own.unwrap_or(0.0)
    }

    fn price_each_way(&mut self, id: Id, space: &Space) -> Amount {
        let (mut best, value) = (self.best.take().expect("one value is priced at a time"), &self.values[id.index()]);
        best[..space.padded].fill(NEVER);
        let mut horizon = NEVER;
        for candidate in within(&self.candidates, &value.candidates) {
            match candidate.menu {
                Some(menu) if menu.is_bounded => self.offer_promising(value, candidate, menu, &mut best),
                Some(menu) => {
                    let Some(first) = menu.ways.first().filter(|way| way.cost <= horizon) else { continue };
                    let mut sums = None;
                    let terms = self.terms(value, (candidate, menu), &mut sums);
                    if self.purpose == Purpose::Estimate {
                        horizon = least(horizon, terms.horizon(first));
                    }
                    terms.offer(horizon, &mut best);
                }
                None => {
                    let other = self.made(self.ids[candidate.operands.start as usize]);
                    relax(&mut best[..other.len()], self.base(value, candidate), 1.0, other);
                }
            }
        }
        let value = &mut self.values[id.index()];
        // One user could otherwise choose a layout that leaves another with no route.
        if self.purpose == Purpose::Price {
            let made = &mut best[..space.forms.layouts.len()];
            value.rank = (0..made.len()).filter(|&at| made[at] < NEVER).map(|at| space.rank(at)).max().unwrap_or(0);
            (0..made.len()).filter(|&at| space.rank(at) < value.rank).for_each(|at| made[at] = NEVER);
        }
        let (had, made) = self.ledger.halves(&mut value.account);
        update(made, &*best, |_, cost| cost);
        self.best = Some(best);
        space.spread(had, made, value.weight)
    }

    /// Prices only the ways whose bounds beat converting what an earlier one makes.
    fn offer_promising(&self, value: &Value, candidate: &Candidate, menu: &Menu, made: &mut Window) {
        let (Some(space), mut sums) = (value.space, None) else { return };
        let (terms, mut rivals) = (self.terms(value, (candidate, menu), &mut sums), [NEVER; MOST_LAYOUTS]);
        let mut horizon = NEVER;
        for way in &*menu.ways {
            if way.cost > horizon {
                break;
            }
            let (layout, bound) = (way.result(), terms.total(way));
            if bound < rivals[layout] {
                let cost = bound + value.weight * self.menus.surplus(menu, way, value.is_exact);
                made[layout] = least(made[layout], cost);
                if cost < rivals[layout] && self.purpose == Purpose::Estimate {
                    horizon = least(horizon, costs::horizon((cost - terms.base) / value.weight));
                    relax(&mut rivals[..space.padded], cost, value.weight, space.from(layout));
                }
            }
        }
    }

    /// How much more one run of a value's way costs than its menu says.
    #[inline]
    pub fn surplus(&self, value: &Value, menu: &Menu, way: &Way) -> Amount {
        let is_astray = value.home.is_some_and(|home| value.phi.is_some() && way.result() != usize::from(home));
        if is_astray || value.rank > 0 && value.space.is_some_and(|space| space.rank(way.result()) < value.rank) {
            return NEVER;
        }
        self.menus.surplus(menu, way, value.is_exact)
    }

    /// Changes what it costs to make a value in each layout, and so what it costs to have it.
    pub fn reprice(&mut self, id: Id, change: impl FnOnce(&mut [Amount])) {
        let value = &mut self.values[id.index()];
        let Some(space) = value.space.filter(|_| !value.is_fixed) else { return };
        let (had, made) = self.ledger.halves(&mut value.account);
        change(made);
        space.spread(had, made, value.weight);
        value.has_changed = true;
    }

    /// Takes a value to be converted to a layout anyway, so that its users pay only what they add.
    pub fn discount(&mut self, id: Id, claim @ Claim { layout, weight }: Claim) {
        let Some(space) = self.values[id.index()].space else { return };
        self.reprice(id, |made| update(made, space.to(layout), |cost, route| cost + weight * route));
        self.grant(id, claim);
    }

    /// Makes a layout free for all users, if it is converted to in the value's own block.
    pub fn grant(&mut self, id: Id, Claim { layout, weight }: Claim) {
        let value = &mut self.values[id.index()];
        if let Some(space) = value.space.filter(|_| weight == value.weight && !value.is_fixed) {
            relax(self.ledger.halves(&mut value.account).0, 0.0, weight, space.from(layout));
        }
    }

    /// What one more user would pay.
    pub fn charge(&self, id: Id, Claim { layout, weight }: Claim) -> Amount {
        let (costs, share) = self.share(id, weight);
        share * costs[layout]
    }

    /// What it costs to make a value in each layout.
    pub fn made(&self, id: Id) -> &[Amount] {
        self.ledger.made(self.values[id.index()].account)
    }

    /// For a user that runs so often.
    #[inline(always)]
    fn share(&self, id: Id, weight: Amount) -> Share<'_> {
        let value = &self.values[id.index()];
        let part = if weight < value.weight || value.home.is_some() { weight / value.weight } else { 1.0 };
        if value.uses <= 1 || value.home.is_some() {
            return (self.ledger.had(value.account), part);
        }
        let others = if value.is_wanted || value.expected.is_some() {
            value.uses.saturating_sub(value.chosen_uses + FEW_USES) as Amount
        } else {
            let Sharing { apart, joined } = self.sharing;
            (value.uses - 1 - value.joined_uses) as Amount * apart + value.joined_uses as Amount * joined
        };
        (self.ledger.had(value.account), part / (1.0 + others))
    }

    /// `sums` is room for what a phi is handed.
    #[inline(always)]
    pub fn terms<'s>(
        &'s self,
        value: &Value,
        (candidate, menu): (&Candidate, &'s Menu),
        sums: &'s mut Option<Window>,
    ) -> Terms<'s> {
        let (share, nothing) = (|id| self.share(id, value.weight), (self.ledger.had(Account::default()), 0.0));
        let (first, rest) = match *within(&self.ids, &candidate.operands) {
            _ if value.phi.is_some() => ([(self.handed(value, sums), 1.0), nothing, nothing], Vec::new()),
            [] => ([nothing; 3], Vec::new()),
            [a] => ([share(a), nothing, nothing], Vec::new()),
            [a, b] => {
                let (part, [a, b]) = (if a == b { 0.5 } else { 1.0 }, [share(a), share(b)]);
                ([(a.0, part * a.1), (b.0, part * b.1), nothing], Vec::new())
            }
            [a, b, c] => ([share(a), share(b), share(c)], Vec::new()),
            [a, b, c, ref rest @ ..] => ([a, b, c].map(share), rest.iter().copied().map(share).collect()),
        };
        Terms { base: self.base(value, candidate), weight: value.weight, first, rest, menu }
    }

    /// What it costs in each layout to hand values to a phi, each at the end of its block. Nothing is known yet of one
    /// that comes later.
    #[inline(never)]
    fn handed<'s>(&self, phi: &Value, sums: &'s mut Option<Window>) -> &'s Window {
        let sums = sums.insert([0.0; MOST_LAYOUTS]);
        let Some((space, number)) = phi.space.zip(phi.phi) else { return sums };
        for &(value, block) in &self.dag.phis[number as usize] {
            let weight = self.skeleton.blocks[block].weight as Amount;
            let (costs, share): (&[Amount], _) = match self.dag[value].kind {
                Kind::Constant(_) => (&space.fillings, weight),
                _ if self.values[value.index()].stage != Stage::Done => continue,
                _ => {
                    let (costs, share) = self.share(value, weight);
                    (costs, share)
                }
            };
            update(&mut sums[..space.padded], costs, |sum, cost| sum + share * cost);
        }
        sums
    }
}
