//! Seeded random problems with loop phis, skipped values, shared conversions and many ties.

use std::ops::RangeInclusive;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::reference::{brute_force, check, dominates, made};
use crate::extract::{DEFAULT_BUDGET, Need, Problem, Routes, Site, Value, Way, alternatives, solve};

const LAYOUTS: usize = 4;

/// How far from a value its operands lie, which keeps long problems as narrow as real functions.
const REACH: usize = 5;

fn steps() -> impl Strategy<Value = Vec<(usize, usize, u64)>> {
    vec((0..LAYOUTS, 0..LAYOUTS, 0..4u64), 2..12)
}

fn routes(convertible: bool) -> impl Strategy<Value = Routes> {
    steps().prop_map(move |mut steps| {
        steps.extend((0..LAYOUTS).filter(|_| convertible).map(|from| (from, (from + 1) % LAYOUTS, 3)));
        Routes::new(LAYOUTS, &steps)
    })
}

fn sites() -> impl Strategy<Value = Vec<Site>> {
    vec((any::<Index>(), select(&[0, 1, 1, 2, 2, 3, 4, 4, 8][..])), 1..7).prop_map(|sites| {
        let site = |(index, (parent, weight)): (usize, (Index, u64))| Site {
            parent: (index > 0).then(|| parent.index(index)),
            weight,
        };
        sites.into_iter().enumerate().map(site).collect()
    })
}

/// If `convertible`, every value has a way and any layout converts to any other, so there is a solution.
fn problem(values: RangeInclusive<usize>, ways: usize, convertible: bool) -> impl Strategy<Value = Problem> {
    let layout = (0..LAYOUTS, 0..12).prop_map(move |(layout, dice)| (convertible || dice > 0).then_some(layout));
    let way = (0..6u64, layout, vec((any::<Index>(), 0..LAYOUTS, any::<Index>()), 0..4));
    let ways = vec(way, usize::from(convertible)..=ways);
    let value = (any::<Index>(), any::<bool>(), 0..2usize, prop::bool::weighted(0.4), prop::bool::weighted(0.3), ways);
    (sites(), vec(routes(convertible), 2), vec(value, values)).prop_map(|(sites, routes, plans)| {
        let mut problem = Problem { sites, routes, values: Vec::new() };
        let count = problem.sites.len();
        let homes: Vec<usize> = plans.iter().map(|plan| if plan.1 { plan.0.index(count) } else { 0 }).collect();
        for (index, (_, _, routes, required, phi, ways)) in plans.into_iter().enumerate() {
            let operands = index.saturating_sub(REACH)..if phi { homes.len().min(index + REACH) } else { index };
            let need = |(value, layout, site): (Index, usize, Index)| {
                let value = operands.start + value.index(operands.len());
                let sites: Vec<usize> = (0..count).filter(|&site| dominates(&problem, homes[value], site)).collect();
                Need { value, layout, site: *site.get(&sites) }
            };
            let ways = ways.into_iter().map(|(cost, makes, needs)| Way {
                cost,
                makes,
                needs: needs.into_iter().filter(|_| !operands.is_empty()).map(need).collect(),
            });
            let value = Value { site: homes[index], routes, required, ways: ways.collect() };
            problem.values.push(value);
        }
        problem
    })
}

fn small() -> impl Strategy<Value = Problem> {
    prop_oneof![3 => problem(3..=7, 3, true), 1 => problem(2..=6, 4, false)]
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn the_cost_equals_brute_force(problem in small()) {
        let solution = solve(&problem, DEFAULT_BUDGET).ok();
        solution.iter().for_each(|solution| check(&problem, solution));
        let least = brute_force(&problem, |_| true);
        prop_assert_eq!(solution.map(|it| (it.cost, it.lower_bound)), least.map(|least| (least, least)));
    }

    #[test]
    fn routes_are_shortest(steps in steps()) {
        let routes = Routes::new(LAYOUTS, &steps);
        let direct = |from, to| steps.iter().filter(|step| (step.0, step.1) == (from, to)).map(|step| step.2).min();
        for from in 0..LAYOUTS {
            prop_assert_eq!(routes.path(from, from), Some(Vec::new()));
            for &(via, to, cost) in &steps {
                let detour = routes.cost(from, via).map(|start| start + cost);
                prop_assert!(detour.is_none() || routes.cost(from, to).is_some() && routes.cost(from, to) <= detour);
            }
            for to in 0..LAYOUTS {
                let walk = |path: Vec<usize>| {
                    path.into_iter().try_fold((from, 0), |(at, cost), next| Some((next, cost + direct(at, next)?)))
                };
                prop_assert_eq!(routes.path(from, to).and_then(walk), routes.cost(from, to).map(|cost| (to, cost)));
            }
        }
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn small_budgets_give_true_bounds(problem in small()) {
        let least = brute_force(&problem, |_| true);
        for budget in [0, 3_000, 10_000, 30_000] {
            let solution = solve(&problem, budget).ok();
            prop_assert_eq!(solution.is_some(), least.is_some());
            if let Some(solution) = solution {
                check(&problem, &solution);
                prop_assert!(Some(solution.lower_bound) <= least);
            }
        }
    }

    #[test]
    fn alternatives_are_true_costs(problem in problem(2..=6, 3, true), value in any::<Index>()) {
        let value = value.index(problem.values.len());
        let solution = solve(&problem, DEFAULT_BUDGET).unwrap();
        let others = (0..LAYOUTS).filter(|&layout| made(&problem, &solution.ways, value) != Some(layout));
        let least = |layout| brute_force(&problem, |ways| made(&problem, ways, value) == Some(layout));
        let mut expected: Vec<(usize, u64)> = others.filter_map(|layout| Some((layout, least(layout)?))).collect();
        expected.sort_by_key(|&(_, cost)| cost);
        prop_assert_eq!(alternatives(&problem, &solution, value), expected);
    }
}

proptest! {
    #![proptest_config(config(60))]

    /// Too large for brute force, but every bound must lie under every cost, in whichever order the values come.
    #[test]
    fn larger_problems_agree_across_budgets_and_orders(problem in problem(30..=60, 6, true)) {
        let best = solve(&problem, DEFAULT_BUDGET).unwrap();
        check(&problem, &best);
        prop_assert_eq!(best.lower_bound, best.cost);
        for budget in [0, 100_000, 300_000] {
            let solution = solve(&problem, budget).unwrap();
            check(&problem, &solution);
            prop_assert!(solution.lower_bound <= best.cost && best.cost <= solution.cost);
        }

        let mut reversed = problem.clone();
        reversed.values.reverse();
        for need in reversed.values.iter_mut().flat_map(|value| &mut value.ways).flat_map(|way| &mut way.needs) {
            need.value = problem.values.len() - 1 - need.value;
        }
        prop_assert_eq!(solve(&reversed, DEFAULT_BUDGET).unwrap().cost, best.cost);
    }
}
