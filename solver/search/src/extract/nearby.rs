//! Prices a value's other layouts, by searching its neighbourhood again with the rest of a solution held fixed.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::cost::{IMPOSSIBLE, UNIT, Work};
use super::graph::Graph;
use super::search::least_within;
use super::{Need, Problem, Solution, Value, Way, viable};

/// How many values may change to suit an alternative.
const REGION: usize = 16;

/// The steps of work that each alternative gets.
const BUDGET: u64 = 300_000;

/// For each other layout that `value` could be made in, the least total cost found when it is, cheapest first.
///
/// Only the values nearest to `value` are chosen again. So each cost can be had, but a solution that differs more
/// may be cheaper.
pub fn alternatives(problem: &Problem, solution: &Solution, value: usize) -> Vec<(usize, u64)> {
    let makes = |way: Option<usize>| problem.values[value].ways[way?].makes;
    let mut layouts: BTreeSet<usize> = problem.values[value].ways.iter().filter_map(|way| way.makes).collect();
    layouts.retain(|&layout| makes(solution.ways[value]) != Some(layout));
    if layouts.is_empty() {
        return Vec::new();
    }
    let Excerpt { values, focus, cost_outside } = Excerpt::around(problem, solution, value);
    let Ok(choices) = viable::choices(&problem.routes, &values) else { return Vec::new() };
    let graph = Graph::new(&problem.sites, &problem.routes, &values, &choices, &mut Work { left: 0 });
    let priced = layouts.into_iter().filter_map(|layout| {
        let rows: Vec<usize> =
            (0..choices[focus].len()).filter(|&row| makes(choices[focus][row]) == Some(layout)).collect();
        let cost = (!rows.is_empty()).then(|| least_within(&graph, focus, rows, &mut Work { left: BUDGET }))?;
        let total = u64::try_from(cost / UNIT).unwrap_or(u64::MAX).saturating_add(cost_outside);
        (cost < IMPOSSIBLE).then_some((layout, total))
    });
    let mut priced: Vec<(usize, u64)> = priced.collect();
    priced.sort_by_key(|&(_, cost)| cost);
    priced
}

/// A region as a problem of its own. Its operands come ready made, and one last value needs all that the outside does.
struct Excerpt {
    values: Vec<Value>,
    /// The value in the middle of the region.
    focus: usize,
    /// The part of the solution's cost that nothing in the excerpt accounts for.
    cost_outside: u64,
}

impl Excerpt {
    fn around(problem: &Problem, solution: &Solution, focus: usize) -> Excerpt {
        let chosen = |value: usize| solution.ways[value].map(|way| &problem.values[value].ways[way]);
        let uses = (0..problem.values.len()).filter_map(|user| Some((user, chosen(user)?)));
        let uses: Vec<(usize, &Need)> =
            uses.flat_map(|(user, way)| way.needs.iter().map(move |it| (user, it))).collect();
        let operands = |value: usize| problem.values[value].ways.iter().flat_map(|way| &way.needs).map(|it| it.value);

        let mut region = vec![focus];
        let mut next = 0;
        while let Some(&value) = region.get(next).filter(|_| region.len() < REGION) {
            let users = uses.iter().filter(|(_, need)| need.value == value).map(|&(user, _)| user);
            for neighbour in operands(value).chain(users) {
                if region.len() < REGION && !region.contains(&neighbour) {
                    region.push(neighbour);
                }
            }
            next += 1;
        }
        let members: BTreeSet<usize> = region.iter().flat_map(|&value| operands(value).chain([value])).collect();
        let numbers: BTreeMap<usize, usize> = members.iter().copied().zip(0..).collect();
        let renumber = |need: &Need| Some(Need { value: *numbers.get(&need.value)?, ..*need });

        let excerpt = |&value: &usize| {
            let Value { site, routes, required, ref ways } = problem.values[value];
            let ways = if region.contains(&value) {
                ways.iter().map(|way| Way { needs: way.needs.iter().filter_map(renumber).collect(), ..*way }).collect()
            } else {
                chosen(value).map(|way| Way { cost: 0, makes: way.makes, needs: SmallVec::new() }).into_iter().collect()
            };
            Value { site, routes, required: required || value == focus, ways }
        };
        let mut values: Vec<Value> = members.iter().map(excerpt).collect();
        let needs = uses.iter().filter(|(user, _)| !region.contains(user)).filter_map(|(_, need)| renumber(need));
        let outside = Way { cost: 0, makes: None, needs: needs.collect() };
        values.push(Value { required: true, ways: vec![outside], ..problem.values[focus] });

        let making = region.iter().filter_map(|&value| chosen(value)).map(|way| way.cost);
        let converting = solution.conversions.iter().filter(|step| members.contains(&step.value)).filter_map(|step| {
            let cost = problem.routes[problem.values[step.value].routes].cost(step.from, step.to)?;
            Some(cost.saturating_mul(problem.sites[step.site].weight))
        });
        let cost_outside = making.chain(converting).fold(solution.cost, u64::saturating_sub);
        Excerpt { values, focus: numbers[&focus], cost_outside }
    }
}
