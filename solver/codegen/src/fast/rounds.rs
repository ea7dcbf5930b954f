//! Chooses two to four times, and keeps the best of each in every region of the function.
//!
//! Node-by-node choice is always one of the rounds, so the plan costs no more than that.

use lanelaw_spec::diagnostic::Diagnostic;

use super::blend::blend;
use super::choices::Choices;
use super::choose::choose;
use super::costs::{Amount, NEVER};
use super::lineage::Lineage;
use super::place::place;
use super::price::Sharing;
use super::space::Claim;
use super::survey::{Survey, within};
use super::value::Stage;
use crate::select::{Id, Kind, Plan, Policy};

/// The shares of a function's cost that the first round's surprises must come to for a third round, and for a fourth.
const WORTH_A_ROUND: [Amount; 2] = [0.005, 0.03];

pub fn plan<'a>(survey: &mut Survey<'a>, policy: Policy) -> Result<Plan<'a>, Diagnostic> {
    let (choices, mut surprises) = choose(survey)?;
    let mut best = place(survey, choices, Policy::Global)?;
    surprises.review(survey, &best);
    let (surprised, cost) = (surprises.cost(), best.cost(survey) as Amount);
    let [third, fourth] = WORTH_A_ROUND.map(|share| surprised / cost >= share || surprised == NEVER);

    reopen(survey, Policy::NodeByNode, &[]);
    if policy == Policy::NodeByNode {
        let (choices, _) = choose(survey)?;
        return Ok(place(survey, choices, policy)?.plan);
    }
    best = improved(survey, best)?;
    if third {
        let expected = surprises.teach(survey);
        reopen(survey, policy, &expected);
        best = improved(survey, best)?;
    }
    if fourth {
        reopen(survey, policy, &at_home(survey, &best.plan));
        best = improved(survey, best)?;
    }
    Ok(best.plan)
}

/// Each phi and shared value where node-by-node choice has it. A scalar has no such place, and stays where the plan made it.
fn at_home(survey: &Survey, plan: &Plan) -> Vec<(Id, Claim)> {
    let claim = |&id: &Id| {
        let value = &survey.values[id.index()];
        let is_shared = value.phi.is_some() || value.uses > 1 && value.lineage == Lineage::IMPORTED;
        let space = value.space.filter(|_| is_shared && value.is_repriced)?;
        let made = || space.forms.index(plan.steps[plan.made[id.index()]? as usize].result?);
        Some((id, Claim { layout: space.home.or_else(made)?, weight: value.weight }))
    };
    survey.sequence.iter().filter_map(claim).collect()
}

/// A later round that finds no way is passed over.
fn improved<'a>(survey: &mut Survey<'a>, best: Choices<'a>) -> Result<Choices<'a>, Diagnostic> {
    let other = choose(survey).ok().map(|(other, _)| other).filter(|other| !other.are_like(&best));
    match other.and_then(|other| place(survey, other, Policy::Global).ok()) {
        Some(other) => blend(survey, [best, other]),
        None => Ok(best),
    }
}

/// Forgets what has been chosen, and prices anew under a policy, with some values expected in a layout.
///
/// Addresses and counters seldom gain by that. So a scalar keeps its prices unless it comes of a vector, a load or a surprise.
fn reopen(survey: &mut Survey, policy: Policy, expected: &[(Id, Claim)]) {
    let is_node_by_node = policy == Policy::NodeByNode;
    survey.sharing = if is_node_by_node { Sharing::NONE } else { Sharing::CERTAIN };
    for &id in &survey.sequence {
        let value = &mut survey.values[id.index()];
        (value.stage, value.is_wanted, value.chosen_uses) = (Stage::Open, false, 0);
        (value.expected, value.settled) = (None, None);
        let (home, is_load) =
            (value.space.and_then(|space| space.home), matches!(survey.dag[id].kind, Kind::Load { .. }));
        value.home = home.filter(|_| is_node_by_node).map(|home| home as u8);
        value.is_repriced = home.is_some() || is_load || value.is_kept || value.is_exact || value.is_outdated;
    }
    for &(id, claim) in expected {
        let value = &mut survey.values[id.index()];
        (value.expected, value.is_repriced) = (Some(claim), true);
    }
    for index in 0..survey.sequence.len() {
        let id = survey.sequence[index];
        let (value, is_repriced) = (&survey.values[id.index()], |id: &Id| survey.values[id.index()].is_repriced);
        let mut candidates = within(&survey.candidates, &value.candidates).iter();
        let is_stale =
            value.is_repriced || candidates.any(|it| within(&survey.ids, &it.operands).iter().any(is_repriced));
        let value = &mut survey.values[id.index()];
        (value.is_repriced, value.is_fixed) = (is_stale, !is_stale || value.home.is_some());
        if is_stale {
            survey.price(id);
        }
        if let Some(claim) = survey.values[id.index()].expected {
            survey.discount(id, claim);
        }
        let value = &mut survey.values[id.index()];
        (value.stage, value.has_changed) = (Stage::Done, false);
    }
}
