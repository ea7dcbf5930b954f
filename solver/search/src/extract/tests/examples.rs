//! Problems small or regular enough to solve by hand.

use super::reference::check;
use crate::extract::{
    Conversion, DEFAULT_BUDGET, Infeasible, Need, Problem, Routes, Site, Solution, Value, Way, solve,
};

const NARROW: usize = 0;
const WIDE: usize = 1;

/// Each need is `(value, layout, site)`.
fn way(cost: u64, makes: Option<usize>, needs: &[(usize, usize, usize)]) -> Way {
    Way { cost, makes, needs: needs.iter().map(|&(value, layout, site)| Need { value, layout, site }).collect() }
}

/// A value is required if it makes nothing, as a store is.
fn value(site: usize, ways: Vec<Way>) -> Value {
    Value { site, routes: 0, required: ways.iter().any(|way| way.makes.is_none()), ways }
}

/// Widening and narrowing cost 1 each. Site 0 dominates the others.
fn problem(weights: &[u64], values: Vec<Value>) -> Problem {
    let sites = weights.iter().enumerate().map(|(index, &weight)| Site { parent: (index > 0).then_some(0), weight });
    Problem { sites: sites.collect(), routes: vec![Routes::new(2, &[(NARROW, WIDE, 1), (WIDE, NARROW, 1)])], values }
}

fn optimum(problem: &Problem) -> Solution {
    let solution = solve(problem, DEFAULT_BUDGET).unwrap();
    check(problem, &solution);
    assert_eq!(solution.lower_bound, solution.cost);
    solution
}

/// An extractor that bans the nodes on a cycle beforehand pays 101 here.
#[test]
fn goes_round_the_widen_narrow_cycle() {
    let solution = optimum(&problem(
        &[1],
        vec![
            value(0, vec![way(0, Some(NARROW), &[])]),
            value(0, vec![way(101, Some(NARROW), &[(0, NARROW, 0)]), way(1, Some(WIDE), &[(0, WIDE, 0)])]),
            value(0, vec![way(0, None, &[(1, NARROW, 0)])]),
        ],
    ));
    assert_eq!(solution.cost, 3);
    let widen = Conversion { value: 0, from: NARROW, to: WIDE, site: 0 };
    let narrow = Conversion { value: 1, from: WIDE, to: NARROW, site: 0 };
    assert_eq!(solution.conversions, [widen, narrow]);
}

#[test]
fn pays_once_for_a_conversion_that_no_user_would_pay_for_alone() {
    let mut values = vec![value(0, vec![way(0, Some(NARROW), &[])])];
    values.extend(vec![value(0, vec![way(1, None, &[(0, NARROW, 0)]), way(0, None, &[(0, WIDE, 0)])]); 30]);
    assert_eq!(optimum(&problem(&[20], values)).cost, 20);
}

#[test]
fn converts_outside_a_loop_and_inside_a_cold_branch() {
    let sites = |weights: &[u64]| {
        let source = value(0, vec![way(0, Some(NARROW), &[])]);
        let user = value(0, vec![way(0, None, &[(0, WIDE, 1), (0, WIDE, 2)])]);
        let solution = optimum(&problem(weights, vec![source, user]));
        solution.conversions.iter().map(|conversion| conversion.site).collect::<Vec<_>>()
    };
    assert_eq!(sites(&[4, 32, 1]), [0]);
    assert_eq!(sites(&[4, 1, 1]), [1, 2]);
    assert_eq!(sites(&[4, 2, 2]), [1, 2]);
}

/// `count` loops in a row, each `x = phi(start, y); y = op(x)`, where `op` is 1 cheaper wide.
fn loops(count: usize, weight: u64) -> Problem {
    let mut values = vec![value(0, vec![way(0, Some(NARROW), &[])])];
    for _ in 0..count {
        let phi = values.len();
        values.push(value(1, [NARROW, WIDE].map(|it| way(0, Some(it), &[(phi - 1, it, 1), (phi + 1, it, 1)])).into()));
        values.push(value(
            1,
            vec![way(weight, Some(NARROW), &[(phi, NARROW, 1)]), way(0, Some(WIDE), &[(phi, WIDE, 1)])],
        ));
    }
    values.push(value(2, vec![way(0, None, &[(values.len() - 1, NARROW, 2)])]));
    let mut problem = problem(&[1, weight, 1], values);
    problem.sites[2].parent = Some(1);
    problem
}

#[test]
fn carries_a_layout_through_phis() {
    assert_eq!(optimum(&loops(1, 8)).cost, 2);
    assert_eq!(optimum(&loops(1, u64::MAX)).cost, 2);
    assert_eq!(optimum(&loops(5_000, 8)).cost, 2);
}

#[test]
fn names_the_value_that_cannot_be_made_or_converted() {
    let chain = |first: Vec<Way>| {
        let user = value(0, vec![way(0, Some(WIDE), &[(0, WIDE, 0)])]);
        problem(&[1], vec![value(0, first), user, value(0, vec![way(0, None, &[(1, WIDE, 0)])])])
    };
    assert_eq!(solve(&chain(Vec::new()), DEFAULT_BUDGET), Err(Infeasible { value: 0 }));
    let stuck = Problem { routes: vec![Routes::new(2, &[])], ..chain(vec![way(0, Some(NARROW), &[])]) };
    assert_eq!(solve(&stuck, DEFAULT_BUDGET), Err(Infeasible { value: 0 }));
}
