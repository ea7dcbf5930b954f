//! Chooses up to four times, and keeps the best of each in every region of the function.
//!
//! Node-by-node choice is one of the rounds wherever it may differ from the first, so the plan costs no more than that.

use lanelaw_spec::diagnostic::Diagnostic;

use super::bill::Bill;
use super::blend::blend;
use super::choices::Choices;
use super::choose::choose;
use super::costs::{Amount, NEVER};
use super::lineage::Lineage;
use super::menu::Way;
use super::place::Placer;
use super::price::Sharing;
use super::space::Claim;
use super::survey::Survey;
use super::value::Stage;
use crate::select::{Id, Kind, Plan, Policy, within};

/// The shares of a function's cost that the first round's surprises must come to for a third round, and for a fourth.
const WORTH_A_ROUND: [Amount; 2] = [0.005, 0.03];

pub fn plan(mut survey: Survey<'_>, policy: Policy) -> Result<Plan<'_>, Diagnostic> {
    let choices = choices(&mut survey, policy)?;
    survey.close();
    Placer::new(&survey, &choices, policy).plan()
}

fn choices<'a>(survey: &mut Survey<'a>, policy: Policy) -> Result<Choices<'a>, Diagnostic> {
    let (mut best, mut surprises) = choose(survey)?;
    let cost = Bill::new(survey, &best).total()? as Amount;
    surprises.review(survey, &best);
    let surprised = surprises.cost();
    let [third, fourth] = WORTH_A_ROUND.map(|share| surprised / cost >= share || surprised == NEVER);

    let may_differ = reopen(survey, Policy::NodeByNode, &[]);
    if policy == Policy::NodeByNode {
        return Ok(if may_differ { choose(survey)?.0 } else { best });
    }
    if may_differ {
        best = improved(survey, best);
    }
    if third {
        let expected = surprises.teach(survey);
        reopen(survey, policy, &expected);
        best = improved(survey, best);
    }
    if fourth {
        reopen(survey, policy, &at_home(survey, &best));
        best = improved(survey, best);
    }
    Ok(best)
}

/// Each phi and shared value where node-by-node choice has it. A scalar has no such place, and stays where it was made.
fn at_home(survey: &Survey, choices: &Choices) -> Vec<(Id, Claim)> {
    let mut layouts = vec![None; survey.values.len()];
    choices.made.iter().for_each(|made| layouts[made.value.index()] = made.choice.way.map(Way::result));
    let claim = |&id: &Id| {
        let value = &survey.values[id.index()];
        let is_shared = value.phi.is_some() || value.uses > 1 && value.lineage == Lineage::IMPORTED;
        let space = value.space.filter(|_| is_shared && value.is_repriced)?;
        Some((id, Claim { layout: space.home.or(layouts[choices.heir(id).index()])?, weight: value.weight }))
    };
    survey.sequence.iter().filter_map(claim).collect()
}

/// A later round that finds no way is passed over.
fn improved<'a>(survey: &mut Survey<'a>, best: Choices<'a>) -> Choices<'a> {
    match choose(survey) {
        Ok((other, _)) if !other.are_like(&best) => blend(survey, [best, other]),
        _ => best,
    }
}

/// Forgets what has been chosen, and prices anew under a policy, with some values expected in a layout. Says whether
/// any value was priced.
///
/// Addresses and counters seldom gain by that. So a scalar keeps its prices unless it comes of a vector or a surprise, or in
/// a short function of a load. It then keeps its choice too, unless its users now want something else.
fn reopen(survey: &mut Survey, policy: Policy, expected: &[(Id, Claim)]) -> bool {
    let (is_node_by_node, is_short, mut has_priced) = (policy == Policy::NodeByNode, survey.is_short(), false);
    survey.sharing = if is_node_by_node { Sharing::NONE } else { Sharing::CERTAIN };
    for &id in &survey.sequence {
        let value = &mut survey.values[id.index()];
        (value.stage, value.is_wanted, value.chosen_uses, value.expected) = (Stage::Open, false, 0, None);
        let home = value.space.and_then(|space| space.home);
        let is_load = is_short && matches!(survey.dag[id].kind, Kind::Load { .. });
        value.home = home.filter(|_| is_node_by_node).map(|home| home as u8);
        value.is_repriced = home.is_some() || is_load || value.is_kept || value.is_exact || value.is_outdated;
    }
    for &(id, claim) in expected {
        let value = &mut survey.values[id.index()];
        (value.expected, value.is_repriced) = (Some((claim.layout as u8, claim.weight)), true);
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
            has_priced = true;
        }
        if let Some(claim) = survey.values[id.index()].expected() {
            survey.discount(id, claim);
        }
        let value = &mut survey.values[id.index()];
        (value.stage, value.has_changed) = (Stage::Done, false);
    }
    has_priced
}
