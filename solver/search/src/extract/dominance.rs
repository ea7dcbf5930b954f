//! Drops each way that costs no less than another with the conversions that would make that one stand in for it.

use super::{Infeasible, Need, Problem, Solution, Value, Way};

/// The cheapest solution that `budget` steps of work find among the ways that are not dominated.
pub fn solve_undominated(problem: &Problem, budget: u64) -> Result<Solution, Infeasible> {
    let kept = Vec::from_iter(problem.values.iter().map(|value| undominated(problem, value)));
    let fewer = |(value, kept): (&Value, &Vec<usize>)| Value {
        ways: kept.iter().map(|&way| value.ways[way].clone()).collect(),
        ..*value
    };
    let values = problem.values.iter().zip(&kept).map(fewer).collect();
    let solution =
        super::solve(&Problem { sites: problem.sites.clone(), routes: problem.routes.clone(), values }, budget)?;
    Ok(Solution { ways: solution.ways.iter().zip(&kept).map(|(way, kept)| Some(kept[(*way)?])).collect(), ..solution })
}

fn undominated(problem: &Problem, value: &Value) -> Vec<usize> {
    let (mut order, mut kept) = (Vec::from_iter(0..value.ways.len()), Vec::<usize>::new());
    order.sort_by_key(|&way| value.ways[way].cost);
    let dominates = |a: usize, b: usize| standing_in(problem, value, &value.ways[a], &value.ways[b]).is_some();
    for way in order {
        if !kept.iter().any(|&other| dominates(other, way)) {
            kept.retain(|&other| !dominates(way, other));
            kept.push(way);
        }
    }
    kept.sort_unstable();
    kept
}

/// What is left of `other`'s cost after `way` has been run on its operands and has given its layout.
fn standing_in(problem: &Problem, value: &Value, way: &Way, other: &Way) -> Option<u64> {
    let route = |value: &Value, from: usize, to: usize, site: usize| {
        let weight = problem.sites[site].weight.min(problem.sites[value.site].weight);
        Some(problem.routes[value.routes].cost(from, to)?.saturating_mul(weight))
    };
    let left = other.cost.checked_sub(way.cost)?;
    let result = way.makes.zip(other.makes).map_or(Some(0), |(from, to)| route(value, from, to, value.site));
    let left = left.checked_sub(result?)?;
    way.needs.iter().try_fold(left, |left, &Need { value, layout, site }| {
        let given = other.needs.iter().filter(|given| (given.value, given.site) == (value, site));
        left.checked_sub(given.filter_map(|given| route(&problem.values[value], given.layout, layout, site)).min()?)
    })
}
