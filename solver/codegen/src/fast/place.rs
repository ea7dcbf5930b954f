//! Puts the chosen steps in order, with the conversions between them where they run least often.

use std::borrow::Cow;

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::{SmallVec, smallvec};

use super::choices::{Choices, Demand, Demander, Total};
use super::costs::{Amount, NEVER};
use super::space::{Claim, Space};
use super::survey::{Survey, room};
use crate::select::{self, Id, Plan, Policy, Skeleton, Step, Values};

/// How many dominators of a use are looked at for a block that runs less often.
const CLIMB: usize = 16;

/// A layout that a value is in, and the step that puts it there.
type Spot = (usize, u32);

/// One of the plan's operands, which is wanted in another layout than its value is made in.
#[derive(Clone, Copy)]
struct Need {
    block: usize,
    layout: usize,
    operand: usize,
}

/// Gives the plan its steps.
pub fn place<'a>(survey: &Survey<'a>, mut choices: Choices<'a>, policy: Policy) -> Result<Choices<'a>, Diagnostic> {
    choices.settle();
    let (mut plan, mut all) = (std::mem::take(&mut choices.plan), std::mem::take(&mut choices.made));
    (plan.made, plan.steps) = (vec![None; survey.values.len()], Vec::with_capacity(2 * room(all.len())));
    let mut demands = Vec::new();
    for made in all.iter_mut().rev() {
        let (id, candidate) = (made.value, &survey.candidates[made.choice.candidate as usize]);
        let Some((menu, way)) = candidate.menu.zip(made.choice.way) else {
            plan.made[id.index()] = plan.made[survey.equal_of(made.choice).index()];
            continue;
        };
        let (node, place, space) = (&survey.dag[id], survey.dag.places[id.index()], survey.values[id.index()].space);
        let (method, mut start) = (menu.method(way), (way.result(), plan.steps.len() as u32));
        let method = method.for_node(&node.kind).map_or(Cow::Borrowed(method), Cow::Owned);
        let result = space.map(|space| space.forms.layouts[way.result()]);
        let [operands, constants] =
            [&made.operands, &candidate.constants].map(|range| range.start as usize..range.end as usize);
        plan.steps.push(Step { method, ty: node.ty, result, place, operands, constants, converts: None });
        (plan.made[id.index()], made.steps) = (Some(start.1), start.1..start.1 + 1);

        let Some(space) = space else { continue };
        let mut converter = Converter { plan: &mut plan, skeleton: survey.skeleton, space, cost: 0.0 };
        let home = space.home.filter(|_| policy == Policy::NodeByNode);
        if let Some(home) = home {
            start = converter.convert(start, home, place.block, |_| ()).ok_or_else(|| refusal(survey, id))?;
        }
        demands.clear();
        for Demand { block, layout, by, .. } in choices.demands(id) {
            match by {
                Demander::Operand(operand) if layout == start.0 => {
                    converter.plan.sources[operand as usize].step = start.1
                }
                Demander::Operand(operand) => demands.push(Need { block, layout, operand: operand as usize }),
                Demander::Phi | Demander::Equal => {}
            }
        }
        if !demands.is_empty() {
            let met = if home.is_some() { converter.each(start, &demands) } else { converter.all(start, &mut demands) };
            met.ok_or_else(|| refusal(survey, id))?;
        }
        made.cost += converter.cost;
        made.steps.end = plan.steps.len() as u32;
    }
    (choices.plan, choices.made) = (plan, all);
    Ok(choices)
}

fn refusal(survey: &Survey, id: Id) -> Diagnostic {
    select::refusal(survey.dag.target(), &survey.dag[id].kind, survey.dag.ty(id), survey.dag.places[id.index()], true)
}

/// Converts one value. Its methods give `None` where there is no route.
struct Converter<'p, 'a> {
    plan: &'p mut Plan<'a>,
    skeleton: &'p Skeleton,
    space: &'p Space,
    /// Of the steps that it has added.
    cost: Total,
}

impl Converter<'_, '_> {
    /// Meets each demand on its own and where it arises, as node-by-node choice does.
    fn each(&mut self, start: Spot, demands: &[Need]) -> Option<()> {
        for &Need { block, layout, operand } in demands {
            self.plan.sources[operand].step = self.convert(start, layout, block, |_| ())?.1;
        }
        Some(())
    }

    /// Meets the demands together, each in the dominator that runs least often.
    fn all(&mut self, start: Spot, demands: &mut [Need]) -> Option<()> {
        let (space, home) = (self.space, self.plan.steps[start.1 as usize].place.block);
        self.hoist(home, demands);
        demands
            .sort_unstable_by_key(|demand| (demand.block, space.to(demand.layout)[start.0].to_bits(), demand.layout));
        let mut held: SmallVec<[Spot; 8]> = smallvec![start];
        let is_alike = |a: &Need, b: &Need| (a.block, a.layout) == (b.block, b.layout);
        if !is_alike(&demands[0], &demands[demands.len() - 1]) {
            let often = |block: usize| self.skeleton.blocks[block].weight as Amount;
            let claim = |alike: &[Need]| Claim { layout: alike[0].layout, weight: often(alike[0].block) };
            let fork =
                space.fork(Claim { layout: start.0, weight: often(home) }, demands.chunk_by(is_alike).map(claim));
            self.reach(&mut held, fork, home)?;
        }
        for here in demands.chunk_by(|a, b| a.block == b.block) {
            let (kept, block) = (held.len(), here[0].block);
            for &Need { layout, operand, .. } in here {
                self.plan.sources[operand].step = self.reach(&mut held, layout, block)?;
            }
            held.truncate(if block == home { held.len() } else { kept });
        }
        Some(())
    }

    fn hoist(&self, home: usize, demands: &mut [Need]) {
        let (blocks, mut away) = (&self.skeleton.blocks, SmallVec::<[(usize, u64); 4]>::new());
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
        let is_dear = |layout: usize| away.iter().any(|other| other.0 == layout && other.1 >= blocks[home].weight);
        demands.iter_mut().filter(|demand| is_dear(demand.layout)).for_each(|demand| demand.block = home);
    }

    /// Converts from the nearest that is held, holds all that it passes, and gives the step.
    fn reach(&mut self, held: &mut SmallVec<[Spot; 8]>, layout: usize, block: usize) -> Option<u32> {
        let routes = self.space.to(layout);
        let nearest = *held.iter().min_by_key(|held| (routes[held.0].to_bits(), held.0 != layout))?;
        Some(self.convert(nearest, layout, block, |spot| held.push(spot))?.1)
    }

    fn convert(&mut self, mut at: Spot, layout: usize, block: usize, mut passed: impl FnMut(Spot)) -> Option<Spot> {
        let cost = Some(self.space.to(layout)[at.0]).filter(|&cost| cost < NEVER)?;
        self.cost += Total::from(cost) * self.skeleton.blocks[block].weight as Total;
        while at.0 != layout {
            let (method, next) = self.space.next(at.0, layout);
            at = (next, self.plan.convert(at.1, method, self.space.forms.layouts[next], block));
            passed(at);
        }
        Some(at)
    }
}
