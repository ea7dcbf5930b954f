//! Puts the chosen steps in order, with the conversions between them where they run least often.

use std::borrow::Cow;

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::{SmallVec, smallvec};

use super::choose::{Choices, Demand, Made};
use super::costs::{Amount, NEVER};
use super::space::Space;
use super::survey::{Survey, room};
use crate::select::{self, Id, Plan, Skeleton, Step, Values};

/// How many dominators of a use are looked at for a block that runs less often.
const CLIMB: usize = 16;

/// Gives what the plan is taken to cost as well.
pub fn plan<'a>(survey: &Survey<'a>, mut choices: Choices<'a>) -> Result<(Plan<'a>, Amount), Diagnostic> {
    let (mut plan, made) = (std::mem::take(&mut choices.plan), std::mem::take(&mut choices.made));
    (plan.made, plan.steps) = (vec![None; survey.values.len()], Vec::with_capacity(2 * room(made.len())));
    // Where each value that was made is, which those that it stands in for share.
    let (mut layouts, mut demands) = (vec![0; survey.values.len()], Vec::new());
    for (id, made) in made.into_iter().rev() {
        (plan.made[id.index()], layouts[id.index()]) = match made {
            Made::As(other) => (plan.made[other.index()], layouts[other.index()]),
            Made::By { menu, way, operands, constants } => {
                let (node, place, method) = (&survey.dag[id], survey.dag.places[id.index()], menu.method(way));
                let method = method.for_node(&node.kind).map_or(Cow::Borrowed(method), Cow::Owned);
                let result = survey.values[id.index()].space.map(|space| space.forms.layouts[way.result()]);
                let [operands, constants] = [operands, constants].map(|range| range.start as usize..range.end as usize);
                plan.steps.push(Step { method, ty: node.ty, result, place, operands, constants, converts: None });
                (Some(plan.steps.len() as u32 - 1), way.result())
            }
        };
        if let (Some(space), Some(step)) = (survey.values[id.index()].space, plan.made[id.index()]) {
            let layout = layouts[id.index()];
            demands.clear();
            for demand in choices.demands(id) {
                match demand.operand.map(|operand| &mut plan.sources[operand].step).filter(|step| **step == UNMET) {
                    Some(source) if demand.layout == layout => *source = step,
                    Some(_) => demands.push(demand),
                    None => {}
                }
            }
            if !demands.is_empty() {
                choices.cost += meet(&mut plan, survey.skeleton, space, (layout, step), &mut demands)
                    .ok_or_else(|| refusal(survey, id))?;
            }
        }
    }
    Ok((plan, choices.cost))
}

/// The step of an operand that has none yet.
pub const UNMET: u32 = u32::MAX;

fn refusal(survey: &Survey, id: Id) -> Diagnostic {
    select::refusal(survey.dag.target(), &survey.dag[id].kind, survey.dag.ty(id), survey.dag.places[id.index()], true)
}

/// Converts what a step made in a layout until every demand for another is met, and gives the cost.
fn meet(
    plan: &mut Plan,
    skeleton: &Skeleton,
    space: &Space,
    made: (usize, u32),
    demands: &mut [Demand],
) -> Option<Amount> {
    let (blocks, home) = (&skeleton.blocks, plan.steps[made.1 as usize].place.block);
    let mut away = SmallVec::<[(usize, u64); 4]>::new();
    for demand in demands.iter_mut() {
        let upwards = std::iter::successors(Some(demand.block), |&at| blocks[at].dominator.filter(|_| at != home));
        let sites = upwards.take(CLIMB).chain([home]);
        demand.block =
            sites.fold(demand.block, |best, at| if blocks[at].weight <= blocks[best].weight { at } else { best });
        match away.iter_mut().find(|other| other.0 == demand.layout) {
            Some(other) => other.1 += blocks[demand.block].weight,
            None => away.push((demand.layout, blocks[demand.block].weight)),
        }
    }
    // Many colder blocks can add up to more than the value's own, which comes before them all.
    for demand in
        demands.iter_mut().filter(|it| away.iter().any(|other| other.0 == it.layout && other.1 >= blocks[home].weight))
    {
        demand.block = home;
    }
    demands.sort_unstable_by_key(|demand| (demand.block, space.to(demand.layout)[made.0].to_bits(), demand.layout));

    let (mut held, mut cost): (SmallVec<[(usize, u32); 8]>, _) = (smallvec![made], 0.0);
    for here in demands.chunk_by(|a, b| a.block == b.block) {
        let kept = held.len();
        for &Demand { block, layout, operand } in here {
            let routes = space.to(layout);
            let nearest = held.iter().min_by_key(|held| (routes[held.0].to_bits(), held.0 != layout));
            let (mut at, mut step) = *nearest.filter(|held| routes[held.0] < NEVER)?;
            cost += routes[at] * blocks[block].weight as Amount;
            while at != layout {
                let (method, next) = space.next(at, layout);
                (at, step) = (next, plan.convert(step, method, space.forms.layouts[next], block));
                held.push((at, step));
            }
            plan.sources[operand?].step = step;
        }
        held.truncate(if here[0].block == home { held.len() } else { kept });
    }
    Some(cost)
}
