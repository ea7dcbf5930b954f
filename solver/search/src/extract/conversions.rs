//! What a value's conversions cost, and where they go.
//!
//! A value takes the union of the paths from the layout it is made in to those it is needed in. Each step of that
//! union is paid once at each site of the cheapest *cover*: a set of sites that dominates all who need the step.
//! More needs never cost less, which every bound in the extractor relies on.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::routes::Step;
use super::{Conversion, Infeasible, Problem, Routes, Site, Solution, Value};

/// A layout that a value is needed in, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Demand {
    pub layout: usize,
    pub site: usize,
}

/// Prices the conversions of one value.
#[derive(Clone, Copy)]
pub(super) struct Tariff<'p> {
    sites: &'p [Site],
    pub routes: &'p Routes,
    /// Where the value is made.
    home: usize,
}

impl<'p> Tariff<'p> {
    pub fn new(sites: &'p [Site], routes: &'p [Routes], value: &Value) -> Tariff<'p> {
        Tariff { sites, routes: &routes[value.routes], home: value.site }
    }

    /// The highest of the lightest sites from `site` up to the value's own. Needing the value there costs the same
    /// as needing it at `site`, whatever else is needed, so most demands become demands at `home`.
    pub fn hoist(&self, site: usize) -> usize {
        self.upwards(site)
            .fold(site, |best, at| if self.sites[at].weight <= self.sites[best].weight { at } else { best })
    }

    fn upwards(&self, site: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(site), |&at| self.sites[at].parent.filter(|_| at != self.home))
    }

    /// The cost of meeting one demand that is already hoisted, if a route reaches it.
    pub fn lone_price(&self, made: usize, Demand { layout, site }: Demand) -> Option<u64> {
        Some(self.routes.cost(made, layout)?.saturating_mul(self.sites[site].weight))
    }

    /// The cost of meeting demands that are already hoisted, if routes reach them all.
    pub fn price(&self, made: usize, demands: impl Iterator<Item = Demand> + Clone) -> Option<u64> {
        // A step that `home` needs is paid there. If one other site needs all the rest, they are paid at that one.
        let (mut reached, mut away, mut price) = (self.routes.start(made), None, 0u64);
        for at_home in [true, false] {
            for Demand { layout, site } in demands.clone().filter(|demand| (demand.site == self.home) == at_home) {
                if !at_home && *away.get_or_insert(site) != site {
                    return self.scattered_price(made, demands);
                }
                price = price.saturating_add(reached.extend(layout)?.saturating_mul(self.sites[site].weight));
            }
        }
        Some(price)
    }

    fn scattered_price(&self, made: usize, demands: impl Iterator<Item = Demand>) -> Option<u64> {
        let steps = self.steps(made, demands)?;
        let prices = steps.chunk_by(|a, b| a.0 == b.0).map(|uses| {
            // A dominator comes before the sites under it, so `home` is first if it is there at all.
            let (step, site) = uses[0];
            let weight =
                if uses.len() == 1 || site == self.home { self.sites[site].weight } else { self.cover(uses, drop) };
            step.cost.saturating_mul(weight)
        });
        Some(prices.fold(0, u64::saturating_add))
    }

    /// Each step with each site that needs it, sorted.
    fn steps(&self, made: usize, demands: impl Iterator<Item = Demand>) -> Option<Vec<(Step, usize)>> {
        let mut steps = Vec::with_capacity(8);
        for demand in demands {
            steps.extend(self.routes.steps_back(made, demand.layout)?.map(|step| (step, demand.site)));
        }
        steps.sort_unstable();
        steps.dedup();
        Some(steps)
    }

    /// The weight of the cheapest cover of one step's uses; of two as cheap, the deeper. `taken` is told each site that
    /// the cover takes in place of all that it has taken below.
    fn cover(&self, uses: &[(Step, usize)], mut taken: impl FnMut(usize)) -> u64 {
        // The roots of the subtrees that are still to be joined, in order, each with the weight of its cover. A use
        // has to be covered where it is or above, and every site is far lighter than the weight that says so.
        let mut roots = SmallVec::<[(usize, u64); 8]>::from_iter(uses.iter().map(|&(_, site)| (site, u64::MAX)));
        while let Some((mut at, mut weight)) = roots.pop() {
            let next = roots.last().map(|root| root.0);
            while Some(at) > next {
                let site = self.sites[at];
                if site.weight < weight {
                    weight = site.weight;
                    taken(at);
                }
                let Some(parent) = site.parent.filter(|_| at != self.home) else { return weight };
                at = parent;
            }
            match roots.binary_search_by_key(&at, |root| root.0) {
                Ok(index) => roots[index].1 = roots[index].1.saturating_add(weight),
                Err(index) => roots.insert(index, (at, weight)),
            }
        }
        0
    }

    /// The weight of that cover, and its sites in order.
    fn placed(&self, uses: &[(Step, usize)]) -> (u64, Vec<usize>) {
        let mut taken = BTreeSet::new();
        let weight = self.cover(uses, |site| _ = taken.insert(site));
        let highest = |&(_, site): &(Step, usize)| self.upwards(site).filter(|at| taken.contains(at)).last();
        (weight, Vec::from_iter(BTreeSet::from_iter(uses.iter().filter_map(highest))))
    }
}

/// Turns a choice of ways into a solution: drops the values that nothing needs and places the conversions.
/// The lower bound is left at zero.
pub(super) fn complete(problem: &Problem, chosen: &[Option<usize>]) -> Result<Solution, Infeasible> {
    let values = &problem.values;
    let mut solution = Solution { ways: vec![None; values.len()], conversions: Vec::new(), cost: 0, lower_bound: 0 };
    let mut demands = vec![Vec::new(); values.len()];
    let mut wanted: Vec<usize> = (0..values.len()).filter(|&value| values[value].required).collect();
    while let Some(value) = wanted.pop() {
        let way = chosen[value].ok_or(Infeasible { value })?;
        if solution.ways[value].replace(way).is_none() {
            let way = &values[value].ways[way];
            solution.cost = solution.cost.saturating_add(way.cost);
            for need in &way.needs {
                demands[need.value].push(Demand { layout: need.layout, site: need.site });
                wanted.push(need.value);
            }
        }
    }
    for (value, demands) in demands.into_iter().enumerate().filter(|(_, demands)| !demands.is_empty()) {
        let tariff = Tariff::new(&problem.sites, &problem.routes, &values[value]);
        let made = solution.ways[value].and_then(|way| values[value].ways[way].makes);
        let steps = made.and_then(|made| tariff.steps(made, demands.into_iter())).ok_or(Infeasible { value })?;
        for uses in steps.chunk_by(|a, b| a.0 == b.0) {
            let Step { from, to, cost, .. } = uses[0].0;
            let (weight, sites) = tariff.placed(uses);
            solution.cost = solution.cost.saturating_add(cost.saturating_mul(weight));
            solution.conversions.extend(sites.into_iter().map(|site| Conversion { value, from, to, site }));
        }
    }
    Ok(solution)
}
