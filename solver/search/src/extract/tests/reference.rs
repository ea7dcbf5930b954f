//! The meaning of a problem, written for clarity and sharing no code with the search.

use std::collections::{BTreeMap, BTreeSet};

use crate::extract::{Conversion, Need, Problem, Solution, Way};

type Ways = [Option<usize>];

fn way<'p>(problem: &'p Problem, ways: &Ways, value: usize) -> Option<&'p Way> {
    ways[value].map(|way| &problem.values[value].ways[way])
}

fn needs(problem: &Problem, ways: &Ways) -> Vec<Need> {
    (0..ways.len()).filter_map(|value| way(problem, ways, value)).flat_map(|way| way.needs.clone()).collect()
}

pub fn made(problem: &Problem, ways: &Ways, value: usize) -> Option<usize> {
    way(problem, ways, value)?.makes
}

pub fn dominates(problem: &Problem, above: usize, site: usize) -> bool {
    site == above || problem.sites[site].parent.is_some_and(|parent| dominates(problem, above, parent))
}

fn cover(problem: &Problem, site: usize, needing: &BTreeSet<usize>) -> Vec<usize> {
    let children = (0..problem.sites.len()).filter(|&child| problem.sites[child].parent == Some(site));
    let below: Vec<usize> = children.flat_map(|child| cover(problem, child, needing)).collect();
    let weight: u64 = below.iter().map(|&site| problem.sites[site].weight).sum();
    if needing.contains(&site) || problem.sites[site].weight < weight { vec![site] } else { below }
}

/// The conversions that a choice of ways calls for, if it meets every need.
fn conversions(problem: &Problem, ways: &Ways) -> Option<BTreeSet<Conversion>> {
    let mut steps = BTreeMap::<_, BTreeSet<usize>>::new();
    for need in needs(problem, ways) {
        let mut from = made(problem, ways, need.value)?;
        for to in problem.routes[problem.values[need.value].routes].path(from, need.layout)? {
            steps.entry((need.value, from, to)).or_default().insert(need.site);
            from = to;
        }
    }
    let placed = steps.into_iter().flat_map(|((value, from, to), needing)| {
        let sites = cover(problem, problem.values[value].site, &needing);
        sites.into_iter().map(move |site| Conversion { value, from, to, site })
    });
    Some(placed.collect())
}

fn cost(problem: &Problem, ways: &Ways) -> Option<u64> {
    if problem.values.iter().zip(ways).any(|(value, way)| value.required && way.is_none()) {
        return None;
    }
    let making: u64 = (0..ways.len()).filter_map(|value| way(problem, ways, value)).map(|way| way.cost).sum();
    // A step of a shortest path is itself a shortest path.
    let converting = conversions(problem, ways)?.into_iter().map(|step| {
        let routes = &problem.routes[problem.values[step.value].routes];
        routes.cost(step.from, step.to).expect("a step has a route") * problem.sites[step.site].weight
    });
    Some(making + converting.sum::<u64>())
}

/// The least cost among all choices of ways that `allowed` accepts.
pub fn brute_force(problem: &Problem, allowed: impl Fn(&Ways) -> bool) -> Option<u64> {
    let mut choices = vec![Vec::new()];
    for value in &problem.values {
        let options = (0..value.ways.len()).map(Some).chain((!value.required).then_some(None));
        choices = options.flat_map(|way| choices.iter().map(move |start| [start, &[way][..]].concat())).collect();
    }
    choices.iter().filter(|ways| allowed(ways)).filter_map(|ways| cost(problem, ways)).min()
}

/// Asserts everything that a solution promises, short of being the cheapest.
pub fn check(problem: &Problem, solution: &Solution) {
    let ways = &solution.ways;
    assert_eq!(cost(problem, ways), Some(solution.cost));
    assert!(solution.lower_bound <= solution.cost);
    let mut listed = solution.conversions.clone();
    listed.sort();
    assert_eq!(conversions(problem, ways).map(Vec::from_iter), Some(listed));

    let available = |done: &[Conversion], value: usize, layout: usize, site: usize| {
        let gives = |step: &Conversion| step.value == value && step.to == layout && dominates(problem, step.site, site);
        dominates(problem, problem.values[value].site, site)
            && (made(problem, ways, value) == Some(layout) || done.iter().any(gives))
    };
    for (index, step) in solution.conversions.iter().enumerate() {
        assert!(available(&solution.conversions[..index], step.value, step.from, step.site), "{step:?} has no input");
    }
    for need in needs(problem, ways) {
        assert!(available(&solution.conversions, need.value, need.layout, need.site), "{need:?} is unmet");
    }

    let mut needed: Vec<usize> = (0..ways.len()).filter(|&value| problem.values[value].required).collect();
    let mut reached = BTreeSet::new();
    while let Some(value) = needed.pop() {
        if reached.insert(value) {
            needed.extend(way(problem, ways, value).iter().flat_map(|way| &way.needs).map(|need| need.value));
        }
    }
    assert_eq!(reached, (0..ways.len()).filter(|&value| ways[value].is_some()).collect(), "a value is made in vain");
}
