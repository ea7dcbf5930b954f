//! Chooses once, and again if the users of shared values disagreed at a cost.
//!
//! The first user to choose knows nothing of the others. In a further round, all expect the value in one layout.

use lanelaw_spec::diagnostic::Diagnostic;

use super::choose::{Surprise, choose};
use super::costs::Amount;
use super::lineage::Lineage;
use super::place;
use super::space::Claim;
use super::survey::Survey;
use crate::select::{Id, Plan};

/// The shares of a function's cost that surprises must come to for a second round, and for a third.
const WORTH_A_ROUND: [Amount; 2] = [0.01, 0.03];

struct Round<'a> {
    plan: Plan<'a>,
    cost: Amount,
    surprises: Vec<Surprise>,
}

pub fn plan<'a>(survey: &mut Survey<'a>) -> Result<Plan<'a>, Diagnostic> {
    let mut best = round(survey)?;
    let mut surprises = std::mem::take(&mut best.surprises);
    let surprised: Amount = surprises.iter().map(|it| it.cost).sum();
    let [second, third] = WORTH_A_ROUND.map(|share| surprised > share * best.cost);
    if second {
        survey.again(at_home(survey, &best.plan));
        best = cheaper(best, round(survey));
    }
    if third {
        // Of a value's surprises, the dearest stands.
        surprises.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        survey.again(surprises.iter().map(|it| (it.value, it.claim)));
        best = cheaper(best, round(survey));
    }
    Ok(best.plan)
}

/// Each phi and shared value where node-by-node choice has it. A scalar has no such place, and stays where the plan made it.
fn at_home(survey: &Survey, plan: &Plan) -> Vec<(Id, Claim)> {
    let claim = |&id: &Id| {
        let value = &survey.values[id.index()];
        let space =
            value.space.filter(|_| value.phi.is_some() || value.uses > 1 && value.lineage == Lineage::IMPORTED)?;
        let made = || space.forms.index(plan.steps[plan.made[id.index()]? as usize].result?);
        Some((id, Claim { layout: space.home.or_else(made)?, weight: value.weight }))
    };
    survey.sequence.iter().filter_map(claim).collect()
}

fn cheaper<'a>(best: Round<'a>, other: Result<Round<'a>, Diagnostic>) -> Round<'a> {
    other.ok().filter(|other| other.cost < best.cost).unwrap_or(best)
}

fn round<'a>(survey: &mut Survey<'a>) -> Result<Round<'a>, Diagnostic> {
    let (choices, surprises) = choose(survey)?;
    place::plan(survey, choices).map(|(plan, cost)| Round { plan, cost, surprises })
}
