//! Chooses up to three times, and keeps the best of each in every region of the function.
//!
//! Node-by-node choice is always one of the rounds, so by the tables' prices the plan costs no more than that.

use lanelaw_spec::diagnostic::Diagnostic;

use super::blend::blend;
use super::choices::Choices;
use super::choose::choose;
use super::costs::Amount;
use super::place::place;
use super::survey::Survey;
use crate::select::{Plan, Policy};

/// The share of a function's cost that the first round's surprises must come to for a third.
const WORTH_A_ROUND: Amount = 0.005;

pub fn plan<'a>(survey: &mut Survey<'a>, policy: Policy) -> Result<Plan<'a>, Diagnostic> {
    let (choices, mut surprises) = choose(survey)?;
    let mut best = place(survey, choices, Policy::Global)?;
    surprises.review(survey, &best);
    let is_surprised = surprises.cost() >= WORTH_A_ROUND * best.cost(survey);

    survey.again(Policy::NodeByNode, []);
    if policy == Policy::NodeByNode {
        let (choices, _) = choose(survey)?;
        return Ok(place(survey, choices, policy)?.plan);
    }
    best = improved(survey, best)?;
    if is_surprised {
        let expected = surprises.teach(survey);
        survey.again(policy, expected);
        best = improved(survey, best)?;
    }
    Ok(best.plan)
}

/// A later round that finds no way is passed over.
fn improved<'a>(survey: &mut Survey<'a>, best: Choices<'a>) -> Result<Choices<'a>, Diagnostic> {
    let other = choose(survey).ok().map(|(other, _)| other).filter(|other| !other.are_like(&best));
    match other.and_then(|other| place(survey, other, Policy::Global).ok()) {
        Some(other) => blend(survey, [best, other]),
        None => Ok(best),
    }
}
