//! The conversion cost of one value, as a factor over its maker and its users.
//!
//! Each node that has a say in the cost meets the star at a *port*, where its rows fall into classes that say the
//! same. The star is worth the price of all that is said together, plus one message for each port's class.
//!
//! Minimizing that is a group Steiner problem, so bounds use a relaxation. One port is the *centre*: the maker, or
//! any user once the made layout is known. The price is taken to be the greatest price of the centre together with
//! one other port. That is exact for two ports and never too high, and it separates: under a cap on the price, each
//! port takes its best class on its own. For each class of the centre, `totals` holds the value of every cap.

use smallvec::SmallVec;

use super::conversions::{Demand, Tariff};
use super::cost::{Cost, IMPOSSIBLE, Work, scaled};
use super::graph::classify;

/// What some choices say about one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stance {
    pub made: Option<usize>,
    /// Hoisted, sorted and distinct.
    pub demands: SmallVec<[Demand; 2]>,
}

impl Stance {
    pub fn new(made: Option<usize>, mut demands: SmallVec<[Demand; 2]>) -> Stance {
        demands.sort_unstable();
        demands.dedup();
        Stance { made, demands }
    }

    pub fn union<'s>(stances: impl Iterator<Item = &'s Stance> + Clone) -> Stance {
        let made = stances.clone().find_map(|stance| stance.made);
        Stance::new(made, stances.flat_map(|stance| &stance.demands).copied().collect())
    }
}

/// Where a node meets a star.
#[derive(Clone, Debug)]
pub(super) struct Port {
    pub node: usize,
    /// The class of each of the node's rows.
    pub classes: Vec<u32>,
    pub stances: Vec<Stance>,
    pub messages: Vec<Cost>,
    /// For each class of the centre and then each class here, the lowest cap that admits the pair.
    caps: Vec<u32>,
    /// What the port has in each of the star's totals.
    tallied: Vec<Cost>,
}

impl Port {
    pub fn new(node: usize, classes: Vec<u32>, stances: Vec<Stance>, messages: Vec<Cost>) -> Port {
        Port { node, classes, stances, messages, caps: Vec::new(), tallied: Vec::new() }
    }

    /// The same port for another node, each of whose rows extends one of `rows`.
    pub fn moved(self, node: usize, rows: impl Iterator<Item = usize>) -> Port {
        Port { node, classes: rows.map(|row| self.classes[row]).collect(), ..self }
    }

    pub fn class(&self, row: usize) -> usize {
        self.classes[row] as usize
    }

    fn caps(&self, centre_class: usize) -> &[u32] {
        &self.caps[centre_class * self.stances.len()..][..self.stances.len()]
    }

    /// Puts the least message under each cap into the totals, in the place of what was there.
    fn tally(&mut self, totals: &mut [Cost], starts: &[usize], work: &mut Work) {
        totals.iter_mut().zip(&self.tallied).for_each(|(total, old)| *total -= old);
        self.tallied.clear();
        self.tallied.resize(totals.len(), Cost::MAX);
        for (caps, ends) in self.caps.chunks_exact(self.messages.len()).zip(starts.windows(2)) {
            let least = &mut self.tallied[ends[0]..ends[1]];
            for (&cap, &message) in caps.iter().zip(&self.messages) {
                least[cap as usize] = least[cap as usize].min(message);
            }
            let mut below = Cost::MAX;
            for (least, total) in least.iter_mut().zip(&mut totals[ends[0]..ends[1]]) {
                below = below.min(*least);
                (*least, *total) = (below, *total + below);
            }
        }
        work.spend(2 * totals.len() + self.caps.len());
    }
}

/// After a change to what is said, or to the centre, [`Star::outdate`] must run.
#[derive(Clone)]
pub(super) struct Star<'p> {
    pub tariff: Tariff<'p>,
    /// What is said by the nodes that no longer have a choice.
    pub settled: Stance,
    /// The messages of those nodes.
    pub offset: Cost,
    /// Sorted by node.
    pub ports: Vec<Port>,
    /// The node at the centre.
    pub centre: usize,
    /// For each class of the centre and each cap: the cap plus every other port's least message under it.
    totals: Vec<Cost>,
    /// Where each class's totals start, and then where the last end. Empty until a marginal is wanted.
    starts: Vec<usize>,
    /// A node whose messages have changed since they were tallied. Its own marginals do not depend on that.
    behind: Option<usize>,
}

impl<'p> Star<'p> {
    pub fn new(tariff: Tariff<'p>, centre: usize) -> Star<'p> {
        let (settled, ports, totals, starts) = Default::default();
        Star { tariff, settled, offset: 0, ports, centre, totals, starts, behind: None }
    }

    /// Follows the nodes of its ports to their new numbers. The ports themselves are left to the caller.
    pub fn renumber(&mut self, new: impl Fn(usize) -> usize) {
        (self.centre, self.behind) = (new(self.centre), self.behind.map(&new));
    }

    /// Where `node`'s port is in `ports`, or would go.
    pub fn position(&self, node: usize) -> usize {
        self.ports.partition_point(|port| port.node < node)
    }

    pub fn port(&self, node: usize) -> &Port {
        &self.ports[self.position(node)]
    }

    /// The true price of two stances together with what is settled.
    pub fn price(&self, a: &Stance, b: &Stance) -> Cost {
        let Some(made) = self.settled.made.or(a.made).or(b.made) else {
            return if [&self.settled, a, b].iter().all(|it| it.demands.is_empty()) { 0 } else { IMPOSSIBLE };
        };
        let price = match (&self.settled.demands[..], &a.demands[..], &b.demands[..]) {
            ([], [], []) => Some(0),
            (&[one], [], []) | ([], &[one], []) | ([], [], &[one]) => self.tariff.lone_price(made, one),
            (settled, a, b) => self.tariff.price(made, settled.iter().chain(a).chain(b).copied()),
        };
        price.map_or(IMPOSSIBLE, scaled)
    }

    /// What the star is truly worth when each node takes the row that `row_of` gives.
    pub fn value(&self, row_of: impl Fn(usize) -> usize) -> Cost {
        let said = Stance::union(self.ports.iter().map(|port| &port.stances[port.class(row_of(port.node))]));
        let messages: Cost = self.ports.iter().map(|port| port.messages[port.class(row_of(port.node))]).sum();
        self.price(&said, &Stance::default()) + self.offset + messages
    }

    /// Drops the relaxation.
    pub fn outdate(&mut self) {
        self.starts.clear();
        self.behind = None;
    }

    fn relax(&mut self, work: &mut Work) {
        let centre = self.position(self.centre);
        let others = || self.ports.iter().filter(|port| port.node != self.centre);
        // Users mostly say the same things, which are priced once for them all.
        let (numbers, distinct) = classify(Vec::from_iter(others().flat_map(|port| &port.stances)).into_iter());
        let mut rest = &numbers[..];
        let numbers = Vec::from_iter(others().filter_map(|port| rest.split_off(..port.stances.len())));
        let classes = self.ports[centre].stances.len();
        let mut caps = Vec::from_iter(numbers.iter().map(|own| Vec::with_capacity(classes * own.len())));
        let (mut prices, mut ranks) = (Vec::with_capacity(distinct.len()), vec![0; distinct.len()]);
        self.totals.clear();
        for stance in &self.ports[centre].stances {
            prices.clear();
            prices.extend(distinct.iter().zip(0..).map(|(other, number)| (self.price(stance, other), number)));
            let demands = 2 + self.settled.demands.len() + stance.demands.len();
            work.spend(
                (1 + numbers.iter().map(|own| own.len()).sum::<usize>()) * demands * self.tariff.routes.effort(),
            );

            // No cap is of use that shuts out every class of some port.
            let cheapest = numbers.iter().filter_map(|own| own.iter().map(|&number| prices[number as usize].0).min());
            let floor = cheapest.fold(self.price(stance, &Stance::default()), Cost::max);
            prices.retain(|&(price, _)| price > floor);
            prices.sort_unstable_by_key(|&(price, _)| price);
            ranks.fill(0);
            self.starts.push(self.totals.len());
            self.totals.push(floor + self.offset);
            for (alike, rank) in prices.chunk_by(|a, b| a.0 == b.0).zip(1..) {
                self.totals.push(alike[0].0 + self.offset);
                alike.iter().for_each(|&(_, number)| ranks[number] = rank);
            }
            for (caps, own) in caps.iter_mut().zip(&numbers) {
                caps.extend(own.iter().map(|&number| ranks[number as usize]));
            }
        }
        self.starts.push(self.totals.len());
        for (port, caps) in self.ports.iter_mut().filter(|port| port.node != self.centre).zip(caps) {
            port.caps = caps;
            port.tallied.clear();
            port.tally(&mut self.totals, &self.starts, work);
        }
    }

    /// Brings the totals up to date, but for the messages of `node`.
    fn catch_up(&mut self, node: usize, work: &mut Work) {
        if let Some(behind) = self.behind.take_if(|behind| *behind != node) {
            let port = self.position(behind);
            self.ports[port].tally(&mut self.totals, &self.starts, work);
        }
    }

    /// Appends, for each class of `node`'s port, the least that the relaxed star is worth when the port takes it.
    pub fn marginals(&mut self, node: usize, out: &mut Vec<Cost>, work: &mut Work) {
        if self.starts.is_empty() {
            self.relax(work);
        }
        self.catch_up(node, work);
        let port = self.port(node);
        let first = out.len();
        out.resize(first + port.stances.len(), Cost::MAX);
        let (marginals, mut rest) = (&mut out[first..], SmallVec::<[Cost; 32]>::new());
        for (class, (ends, &message)) in self.starts.windows(2).zip(&self.port(self.centre).messages).enumerate() {
            let totals = &self.totals[ends[0]..ends[1]];
            if node == self.centre {
                marginals[class] = totals.iter().copied().fold(Cost::MAX, Cost::min);
                work.spend(totals.len());
                continue;
            }
            rest.resize(rest.len().max(totals.len()), 0);
            let (rest, mut best) = (&mut rest[..totals.len()], Cost::MAX);
            for ((rest, total), own) in rest.iter_mut().zip(totals).zip(&port.tallied[ends[0]..ends[1]]).rev() {
                best = best.min(total - own + message);
                *rest = best;
            }
            for (marginal, &cap) in marginals.iter_mut().zip(port.caps(class)) {
                *marginal = rest[cap as usize].min(*marginal);
            }
            work.spend(totals.len() + marginals.len());
        }
        marginals.iter_mut().zip(&port.messages).for_each(|(marginal, message)| *marginal += message);
    }

    /// Adds `amounts` to the messages of `node`'s port.
    pub fn shift(&mut self, node: usize, amounts: &[Cost], work: &mut Work) {
        if node != self.centre && !self.starts.is_empty() && amounts.iter().any(|&amount| amount != 0) {
            self.catch_up(node, work);
            self.behind = Some(node);
        }
        let port = self.position(node);
        self.ports[port].messages.iter_mut().zip(amounts).for_each(|(message, amount)| *message += amount);
    }
}
