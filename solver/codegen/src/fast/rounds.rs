//! Chooses once, and a second time if a value's users disagreed at a cost.
//!
//! The first user to choose knows nothing of the others. The second time, all expect what a later one paid for.

use lanelaw_spec::diagnostic::Diagnostic;

use super::choose::{Surprise, choose};
use super::costs::Amount;
use super::place;
use super::survey::Survey;
use crate::select::Plan;

/// The share of a function's cost that surprises must come to.
const WORTH_A_ROUND: Amount = 0.01;

struct Round<'a> {
    plan: Plan<'a>,
    cost: Amount,
    surprises: Vec<Surprise>,
}

pub fn plan<'a>(survey: &mut Survey<'a>) -> Result<Plan<'a>, Diagnostic> {
    let mut first = round(survey)?;
    if first.surprises.iter().map(|it| it.cost).sum::<Amount>() <= WORTH_A_ROUND * first.cost {
        return Ok(first.plan);
    }
    // Of a value's surprises, the dearest stands.
    first.surprises.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    first.surprises.iter().for_each(|it| survey.values[it.value.index()].expected = Some(it.claim));
    survey.again();
    Ok(round(survey).ok().filter(|second| second.cost < first.cost).unwrap_or(first).plan)
}

fn round<'a>(survey: &mut Survey<'a>) -> Result<Round<'a>, Diagnostic> {
    let (choices, surprises) = choose(survey)?;
    place::plan(survey, choices).map(|(plan, cost)| Round { plan, cost, surprises })
}
