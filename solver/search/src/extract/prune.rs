//! Shrinks a graph: drops the rows that cannot beat the incumbent, then whatever no longer makes a difference.

use smallvec::{SmallVec, smallvec};

use super::cost::{Cost, Work};
use super::graph::{Graph, Row, classify};
use super::star::{Port, Stance, Star};

impl Graph<'_> {
    /// Drops every row whose bound is above `ceiling`, except the incumbent's.
    pub fn prune(&mut self, ceiling: Cost, work: &mut Work) {
        for node in 0..self.nodes.len() {
            self.prune_node(node, ceiling, work);
        }
        for star in 0..self.stars.len() {
            self.refresh(star, work);
        }
    }

    /// Also keeps only the cheapest of the rows that no star can tell apart. Classes stay, even if left empty.
    pub fn prune_node(&mut self, index: usize, ceiling: Cost, work: &mut Work) {
        let node = &mut self.nodes[index];
        let viable = |&row: &usize| row == node.best || node.rows[row].bound <= ceiling;
        let rows: Vec<usize> = (0..node.rows.len()).filter(viable).collect();
        work.spend(node.rows.len() + 4 * (rows.len() + 8) * node.stars.len());

        let mut groups = vec![0; rows.len()];
        for &star in &node.stars {
            if groups.last().is_some_and(|&last| last as usize + 1 == rows.len()) {
                break;
            }
            let port = self.stars[star].port(index);
            groups = classify(groups.iter().zip(&rows).map(|(&group, &row)| (group, port.classes[row]))).0;
        }
        let mut kept: Vec<usize> = Vec::new();
        let mut best = 0;
        for (&row, &group) in rows.iter().zip(&groups) {
            match kept.get_mut(group as usize) {
                Some(rival) if node.rows[row].belief < node.rows[*rival].belief => *rival = row,
                Some(_) => {}
                None => kept.push(row),
            }
            if row == node.best {
                best = group as usize;
            }
        }
        self.keep_rows(index, &kept, best);
    }

    /// A copy with only the `kept` rows of each node. Where the incumbent's row is not kept, the first one stands in.
    pub fn restricted(&self, kept: &[Vec<usize>], work: &mut Work) -> Self {
        let mut graph = self.clone();
        for (index, (node, kept)) in self.nodes.iter().zip(kept).enumerate() {
            work.spend(4 * (node.rows.len() + 32) * (node.stars.len() + 1));
            graph.keep_rows(index, kept, kept.iter().position(|&row| row == node.best).unwrap_or(0));
        }
        for star in 0..graph.stars.len() {
            graph.refresh(star, work);
        }
        graph
    }

    fn keep_rows(&mut self, index: usize, kept: &[usize], best: usize) {
        let node = &mut self.nodes[index];
        node.best = best;
        if kept.iter().copied().eq(0..node.rows.len()) {
            return;
        }
        node.rows = kept.iter().map(|&row| node.rows[row]).collect();
        for &star in &node.stars {
            let port = self.stars[star].position(index);
            let port = &mut self.stars[star].ports[port];
            port.classes = kept.iter().map(|&row| port.classes[row]).collect();
        }
    }

    /// Brings a star up to date with rows that have gone.
    pub fn refresh(&mut self, star: usize, work: &mut Work) {
        work.spend(self.stars[star].ports.iter().map(|port| port.classes.len() + 16 * port.stances.len()).sum());
        if self.tidy(star) {
            self.rebuild(star, work);
        }
    }

    /// Drops a star's empty classes, joins those that say the same, and settles each port that is left with one.
    /// Tells whether anything changed.
    pub fn tidy(&mut self, index: usize) -> bool {
        let star = &mut self.stars[index];
        let mut changed = false;
        loop {
            let (settled, routes) = (&star.settled, star.tariff.routes);
            for port in &mut star.ports {
                let mut is_trimmed = false;
                for stance in &mut port.stances {
                    let before = stance.demands.len();
                    stance.demands.retain(|demand| {
                        let free = settled.made.is_some_and(|made| routes.cost(made, demand.layout) == Some(0));
                        !free && settled.demands.binary_search(demand).is_err()
                    });
                    is_trimmed |= stance.demands.len() < before;
                }
                changed |=
                    (is_trimmed || in_use(port).contains(&false)) && regroup(port, &mut self.nodes[port.node].rows);
            }
            let decided: Vec<Port> = star.ports.extract_if(.., |port| port.stances.len() == 1).collect();
            if decided.is_empty() {
                return changed;
            }
            changed = true;
            star.settled = Stance::union(decided.iter().map(|port| &port.stances[0]).chain([&star.settled]));
            for port in decided {
                star.offset += port.messages[0];
                self.nodes[port.node].stars.retain(|&star| star != index);
            }
        }
    }

    /// Relaxes a star anew. One with fewer than two ports is paid for exactly, and spent.
    pub fn rebuild(&mut self, index: usize, work: &mut Work) {
        let star = &mut self.stars[index];
        if star.ports.len() >= 2 {
            // Moving a centre that is still there could make the relaxed star negative.
            if star.ports.iter().all(|port| port.node != star.centre) {
                star.centre = star.ports[0].node;
            }
            return star.outdate();
        }
        let price = |stance: &Stance| star.price(stance, &Stance::default()) + star.offset;
        match star.ports.first() {
            None => self.constant += price(&Stance::default()),
            Some(port) => {
                let prices: Vec<Cost> =
                    port.stances.iter().zip(&port.messages).map(|(it, sent)| price(it) + sent).collect();
                let node = &mut self.nodes[port.node];
                node.rows.iter_mut().zip(&port.classes).for_each(|(row, &class)| row.belief += prices[class as usize]);
                node.stars.retain(|&star| star != index);
                work.spend(16 * prices.len() + node.rows.len());
            }
        }
        *star = Star::new(star.tariff, 0);
    }
}

/// Whether each class has a row.
fn in_use(port: &Port) -> SmallVec<[bool; 128]> {
    let mut in_use = smallvec![false; port.stances.len()];
    port.classes.iter().for_each(|&class| in_use[class as usize] = true);
    in_use
}

/// Leaves one class for each stance in use. A joined class keeps the least of the messages, and the rows take the
/// difference. Tells whether anything changed.
pub(super) fn regroup(port: &mut Port, rows: &mut [Row]) -> bool {
    let in_use = in_use(port);
    let used: Vec<usize> = (0..in_use.len()).filter(|&class| in_use[class]).collect();
    let (joined, stances) = classify(used.iter().map(|&class| &port.stances[class]));
    if stances.len() == port.stances.len() {
        return false;
    }
    let mut renumbered = vec![0; in_use.len()];
    let mut messages = vec![Cost::MAX; stances.len()];
    for (&old, &new) in used.iter().zip(&joined) {
        renumbered[old] = new;
        messages[new as usize] = messages[new as usize].min(port.messages[old]);
    }
    for (row, class) in rows.iter_mut().zip(&mut port.classes) {
        let old = *class as usize;
        *class = renumbered[old];
        row.belief += port.messages[old] - messages[*class as usize];
    }
    port.stances = stances.into_iter().cloned().collect();
    port.messages = messages;
    true
}
