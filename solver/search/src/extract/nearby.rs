//! Searches the values around one value again, with the rest of a solution held fixed.

use super::cost::{IMPOSSIBLE, UNIT, Work};
use super::search::search;
use super::{Problem, Solution};

/// How many values may change to suit an alternative, and the work spent on each alternative.
const BUDGET: u64 = 1_000_000;

/// For each other layout that `value` could be made in, the least total cost found when it is, cheapest first.
///
/// Only the values nearest to `value` are chosen again, so each cost is that of a real solution, but not always of the
/// cheapest.
pub fn alternatives(problem: &Problem, solution: &Solution, value: usize) -> Vec<(usize, u64)> {
    let ways = &problem.values[value].ways;
    let mut layouts: Vec<usize> = ways.iter().filter_map(|way| way.makes).collect();
    layouts.retain(|&layout| solution.ways[value].and_then(|way| ways[way].makes) != Some(layout));
    layouts.sort_unstable();
    layouts.dedup();
    if layouts.is_empty() {
        return Vec::new();
    }
    let mut values = problem.values.clone();
    values[value].required = true;
    let mut costs: Vec<(usize, u64)> = layouts
        .into_iter()
        .filter_map(|layout| {
            values[value].ways = ways.iter().filter(|way| way.makes == Some(layout)).cloned().collect();
            let found = search(&problem.sites, &problem.routes, &values, &mut Work { left: BUDGET }).ok()?;
            (found.cost < IMPOSSIBLE).then(|| (layout, u64::try_from(found.cost / UNIT).unwrap_or(u64::MAX)))
        })
        .collect();
    costs.sort_by_key(|&(_, cost)| cost);
    costs
}
