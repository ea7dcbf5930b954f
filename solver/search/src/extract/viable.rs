//! The choices that are worth considering at all.
//!
//! A way goes if something it needs cannot be made in a layout that converts. A value goes if no remaining way
//! leads to it from a required one. No solution is lost.

use std::collections::BTreeSet;

use super::{Infeasible, Routes, Value};

/// How many of the values that one implies are remembered, which keeps the work linear.
const NEAREST: usize = 16;

/// For each value, the ways it may take, and `None` if it may be left unmade.
pub(super) type Choices = Vec<Vec<Option<usize>>>;

pub(super) fn choices(routes: &[Routes], values: &[Value]) -> Result<Choices, Infeasible> {
    let ways = feasible_ways(routes, values)?;
    let operands = Vec::from_iter(values.iter().zip(&ways).map(|(value, ways)| operand_sets(value, ways)));
    let (possible, certain) = (reach(values, |value| operands[value].concat()), certain(values, &operands));
    let choices = (0..values.len()).map(|value| {
        let made = ways[value].iter().filter(|_| possible[value]).map(|&way| Some(way));
        (!certain[value]).then_some(None).into_iter().chain(made).collect()
    });
    Ok(choices.collect())
}

/// For each of the choices in turn, whether it leaves a value unmade that is needed once only those `left` remain.
/// Nothing is assumed of a value that has none left.
pub(super) fn refuted(values: &[Value], choices: &Choices, mut left: &[bool]) -> Vec<bool> {
    let operands = values.iter().zip(choices).map(|(value, choices)| {
        let left = left.split_off(..choices.len()).expect("each choice has a mark");
        let is_unknown = !left.contains(&true);
        let ways = choices.iter().zip(left).filter_map(|(way, &is_left)| way.filter(|_| is_left || is_unknown));
        operand_sets(value, &Vec::from_iter(ways))
    });
    let certain = certain(values, &Vec::from_iter(operands));
    let verdicts = choices.iter().zip(certain);
    verdicts.flat_map(|(choices, is_certain)| choices.iter().map(move |way| is_certain && way.is_none())).collect()
}

/// The values that every solution makes.
fn certain(values: &[Value], operands: &[Vec<Vec<usize>>]) -> Vec<bool> {
    let implied = implied(operands);
    reach(values, |value| implied[value].clone())
}

/// The distinct sets of values that these ways need.
fn operand_sets(value: &Value, ways: &[usize]) -> Vec<Vec<usize>> {
    let mut sets = Vec::<Vec<usize>>::new();
    for needs in ways.iter().map(|&way| value.ways[way].needs.iter().map(|need| need.value)) {
        if !sets.iter().any(|set| set.iter().copied().eq(needs.clone())) {
            sets.push(needs.collect());
        }
    }
    sets
}

/// For each value, the nearest of those that all its ways lead to, however many steps away.
///
/// The bound cannot see this by itself. If one way needs a value, and another needs it only through an operand, half of
/// each way is served by half of that value, and so on down.
fn implied(operands: &[Vec<Vec<usize>>]) -> Vec<Vec<usize>> {
    let mut implied = Vec::<Vec<usize>>::with_capacity(operands.len());
    for sets in operands {
        let below = |set: &Vec<usize>| {
            let further = set.iter().filter_map(|&operand| implied.get(operand)).flatten();
            BTreeSet::from_iter(set.iter().chain(further).copied())
        };
        let common = sets.iter().map(below).reduce(|common, other| &common & &other).unwrap_or_default();
        let is_operand = |value: &usize| sets.iter().all(|set| set.contains(value));
        let kept = common.into_iter().rev().enumerate().filter(|(rank, value)| *rank < NEAREST || is_operand(value));
        implied.push(kept.map(|(_, value)| value).collect());
    }
    implied
}

/// Marks what `operands` leads to from the required values.
fn reach(values: &[Value], operands: impl Fn(usize) -> Vec<usize>) -> Vec<bool> {
    let mut reached = vec![false; values.len()];
    let mut pending: Vec<usize> = (0..values.len()).filter(|&value| values[value].required).collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut reached[value], true) {
            pending.extend(operands(value));
        }
    }
    reached
}

fn feasible_ways(routes: &[Routes], values: &[Value]) -> Result<Vec<Vec<usize>>, Infeasible> {
    let mut users = vec![Vec::new(); values.len()];
    for (user, value) in values.iter().enumerate() {
        for need in value.ways.iter().flat_map(|way| &way.needs) {
            if users[need.value].last() != Some(&user) {
                users[need.value].push(user);
            }
        }
    }
    let mut ways: Vec<Vec<usize>> = values.iter().map(|value| (0..value.ways.len()).collect()).collect();
    // For a value left without ways, the one where the trouble began.
    let mut blame: Vec<usize> = (0..values.len()).collect();
    let mut pending: BTreeSet<usize> = (0..values.len()).collect();
    while let Some(user) = pending.pop_first() {
        let unmet = |way: usize| {
            values[user].ways[way].needs.iter().find(|need| {
                let operand = &values[need.value];
                let mut layouts = ways[need.value].iter().filter_map(|&way| operand.ways[way].makes);
                layouts.all(|made| routes[operand.routes].cost(made, need.layout).is_none())
            })
        };
        let Some(cause) = ways[user].iter().find_map(|&way| unmet(way)) else { continue };
        ways[user] = ways[user].iter().copied().filter(|&way| unmet(way).is_none()).collect();
        if ways[user].is_empty() {
            blame[user] = blame[cause.value];
        }
        pending.extend(&users[user]);
    }
    match (0..values.len()).find(|&value| values[value].required && ways[value].is_empty()) {
        Some(value) => Err(Infeasible { value: blame[value] }),
        None => Ok(ways),
    }
}
