//! The conversion cost of one value, as a factor over its maker and its users.
//!
//! Each node that has a say in the cost meets the star at a *port*, where its rows fall into classes that say the
//! same. The star is worth the price of all that is said together, plus one message for each port's class.
//!
//! Minimizing that is a group Steiner problem, so bounds use a relaxation. One port is the *centre*: the maker, or
//! any user once the made layout is known. The price is taken to be the greatest price of the centre together with
//! one other port. That is exact for two ports and never too high, and it separates: under a cap on the price, each
//! port takes its best class on its own. For each class of the centre, `totals` holds the value of every cap.

use super::conversions::{Demand, Tariff};
use super::cost::{Cost, IMPOSSIBLE, Work, scaled};

/// What some choices say about one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stance {
    pub made: Option<usize>,
    /// Hoisted, sorted and distinct.
    pub demands: Vec<Demand>,
}

impl Stance {
    pub fn new(made: Option<usize>, mut demands: Vec<Demand>) -> Stance {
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
}

impl Port {
    pub fn new(node: usize, classes: Vec<u32>, stances: Vec<Stance>, messages: Vec<Cost>) -> Port {
        Port { node, classes, stances, messages, caps: Vec::new() }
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

    /// Sets `least` to the least message under each of `count` caps.
    fn least_messages(&self, centre_class: usize, count: usize, least: &mut Vec<Cost>) {
        least.clear();
        least.resize(count, Cost::MAX);
        for (&cap, &message) in self.caps(centre_class).iter().zip(&self.messages) {
            least[cap as usize] = least[cap as usize].min(message);
        }
        for cap in 1..count {
            least[cap] = least[cap].min(least[cap - 1]);
        }
    }
}

/// After a change to what is said, or to the centre, [`Star::relax`] must run before the next marginal or shift.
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
    totals: Vec<Vec<Cost>>,
}

impl<'p> Star<'p> {
    pub fn new(tariff: Tariff<'p>, centre: usize) -> Star<'p> {
        Star { tariff, settled: Stance::default(), offset: 0, ports: Vec::new(), centre, totals: Vec::new() }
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
        let mut demands = self.settled.demands.iter().chain(&a.demands).chain(&b.demands).copied();
        match self.settled.made.or(a.made).or(b.made) {
            Some(made) => self.tariff.price(made, demands).map_or(IMPOSSIBLE, scaled),
            None => demands.next().map_or(0, |_| IMPOSSIBLE),
        }
    }

    /// What the star is truly worth when each node takes the row that `row_of` gives.
    pub fn value(&self, row_of: impl Fn(usize) -> usize) -> Cost {
        let said = Stance::union(self.ports.iter().map(|port| &port.stances[port.class(row_of(port.node))]));
        let messages: Cost = self.ports.iter().map(|port| port.messages[port.class(row_of(port.node))]).sum();
        self.price(&said, &Stance::default()) + self.offset + messages
    }

    /// Rebuilds the relaxation.
    pub fn relax(&mut self, work: &mut Work) {
        let centre = self.position(self.centre);
        let others = (0..self.ports.len()).filter(|&port| port != centre);
        self.ports.iter_mut().for_each(|port| port.caps.clear());
        self.totals.clear();
        let (mut prices, mut least) = (Vec::new(), Vec::new());
        for class in 0..self.ports[centre].stances.len() {
            let stance = &self.ports[centre].stances[class];
            // No cap is of use that shuts out every class of some port.
            let mut floor = self.price(stance, &Stance::default());
            prices.clear();
            for port in others.clone() {
                let start = prices.len();
                prices.extend(self.ports[port].stances.iter().map(|other| self.price(stance, other)));
                floor = prices[start..].iter().min().map_or(floor, |&cheapest| cheapest.max(floor));
            }
            let demands = 2 + self.settled.demands.len() + stance.demands.len();
            work.spend((1 + prices.len()) * demands * self.tariff.routes.effort());

            let mut caps: Vec<Cost> = prices.iter().copied().filter(|&price| price > floor).chain([floor]).collect();
            caps.sort_unstable();
            caps.dedup();
            let mut ranks = prices.iter().map(|&price| caps.partition_point(|&cap| cap < price) as u32);
            let mut totals: Vec<Cost> = caps.iter().map(|cap| cap + self.offset).collect();
            for port in others.clone() {
                let port = &mut self.ports[port];
                port.caps.extend(ranks.by_ref().take(port.stances.len()));
                port.least_messages(class, totals.len(), &mut least);
                totals.iter_mut().zip(&least).for_each(|(total, least)| *total += least);
            }
            self.totals.push(totals);
        }
    }

    /// For each class of `node`'s port, the least that the relaxed star is worth when the port takes it.
    pub fn marginals(&self, node: usize, work: &mut Work) -> Vec<Cost> {
        let port = self.port(node);
        let mut marginals = vec![Cost::MAX; port.stances.len()];
        let mut rest = Vec::new();
        for (class, (totals, &message)) in self.totals.iter().zip(&self.port(self.centre).messages).enumerate() {
            if node == self.centre {
                marginals[class] = totals.iter().copied().fold(Cost::MAX, Cost::min);
                work.spend(totals.len());
                continue;
            }
            port.least_messages(class, totals.len(), &mut rest);
            let mut best = Cost::MAX;
            for (rest, total) in rest.iter_mut().zip(totals).rev() {
                best = best.min(total - *rest + message);
                *rest = best;
            }
            for (marginal, &cap) in marginals.iter_mut().zip(port.caps(class)) {
                *marginal = rest[cap as usize].min(*marginal);
            }
            work.spend(2 * (totals.len() + marginals.len()));
        }
        marginals.iter_mut().zip(&port.messages).for_each(|(marginal, message)| *marginal += message);
        marginals
    }

    /// Adds `amounts` to the messages of `node`'s port.
    pub fn shift(&mut self, node: usize, amounts: &[Cost], work: &mut Work) {
        if amounts.iter().all(|&amount| amount == 0) {
            return;
        }
        let port = self.position(node);
        self.tally(port, |total, least| total - least, work);
        self.ports[port].messages.iter_mut().zip(amounts).for_each(|(message, amount)| *message += amount);
        self.tally(port, |total, least| total + least, work);
    }

    /// Takes a port's least messages out of the totals, or puts them in.
    fn tally(&mut self, port: usize, apply: impl Fn(Cost, Cost) -> Cost, work: &mut Work) {
        let port = &self.ports[port];
        if port.node == self.centre {
            return;
        }
        let mut least = Vec::new();
        for (class, totals) in self.totals.iter_mut().enumerate() {
            port.least_messages(class, totals.len(), &mut least);
            totals.iter_mut().zip(&least).for_each(|(total, &least)| *total = apply(*total, least));
            work.spend(2 * totals.len() + port.stances.len());
        }
    }
}
