//! Writes choices out as the steps of a plan.

use std::borrow::Cow;

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::SmallVec;

use super::choices::{Choices, Demand, DemandId, Made};
use super::convert::Conversions;
use super::survey::{Survey, append, room, within};
use crate::select::{self, Held, Plan, Policy, Source, Step, Values};

pub struct Placer<'s, 'a> {
    survey: &'s Survey<'a>,
    choices: &'s Choices<'a>,
    policy: Policy,
    conversions: Conversions,
    plan: Plan<'a>,
    /// For each of the plan's operands that a step takes by a demand, which that is.
    taken: Vec<(u32, DemandId)>,
}

impl<'s, 'a> Placer<'s, 'a> {
    pub fn new(survey: &'s Survey<'a>, choices: &'s Choices<'a>, policy: Policy) -> Placer<'s, 'a> {
        let (conversions, plan, taken) = Default::default();
        Placer { survey, choices, policy, conversions, plan, taken }
    }

    pub fn plan(mut self) -> Result<Plan<'a>, Diagnostic> {
        let (survey, choices, count) = (self.survey, self.choices, room(self.choices.made.len()));
        self.plan = Plan {
            steps: Vec::with_capacity(2 * count),
            operands: Vec::with_capacity(2 * count),
            sources: Vec::with_capacity(2 * count),
            constants: Vec::with_capacity(count / 4),
            made: vec![None; survey.dag.ids().len()],
        };
        self.taken.reserve(2 * count);
        let mut met = vec![0; choices.demand_count()];
        for made in choices.made.iter().rev() {
            if made.choice.way.is_none() {
                self.plan.made[made.value.index()] = self.plan.made[survey.equal_of(made.choice).index()];
                continue;
            }
            let first = self.add(made).ok_or_else(|| refusal(survey, made))?;
            self.plan.made[made.value.index()] = Some(first);
            choices.demands(made.value).for_each(|(demand, _)| met[demand.index()] = first);
            self.conversions.needs.iter().for_each(|need| met[need.demand.index()] += need.source);
        }
        for (operand, demand) in self.taken {
            self.plan.sources[operand as usize].step = met[demand.index()];
        }
        Ok(self.plan)
    }

    pub fn so_far(&self) -> &Plan<'a> {
        &self.plan
    }

    /// Adds the step of a value that has a way, and gives it. Those of its conversions follow.
    #[inline]
    pub fn add(&mut self, made: &Made) -> Option<u32> {
        let (survey, plan, id) = (self.survey, &mut self.plan, made.value);
        let (candidate, node, own) =
            (&survey.candidates[made.choice.candidate as usize], &survey.dag[id], plan.steps.len());
        let ((menu, way), space) = (candidate.menu.zip(made.choice.way)?, survey.space(id));
        let ((method, listed), numbers) = (menu.recipe(way), plan.constants.len());
        let order = listed.map(|(order, proviso)| {
            append(&mut plan.constants, within(&survey.constants, &candidate.constants));
            proviso.widen(&mut plan.constants[numbers..]);
            order
        });

        let (mut operands, mut demands) = (SmallVec::<[(Demand, Option<DemandId>); 8]>::new(), made.demands());
        made.each_operand(survey, |it| {
            operands.push((it, survey.dag.known(it.value).map_or_else(|| demands.next(), |_| None)))
        });
        let first = plan.operands.len();
        for index in 0..order.map_or(operands.len(), <[u8]>::len) {
            let (Demand { value, block, layout, .. }, demand) = operands[order.map_or(index, |it| it[index].into())];
            let (ty, constant) = (survey.dag.ty(value), survey.dag.known(value).cloned());
            let space = survey.space(value).unwrap_or_else(|| survey.menus.space(ty));
            self.taken.extend(demand.map(|demand| (plan.operands.len() as u32, demand)));
            plan.operands.push(Held { ty, layout: space.forms.layouts[usize::from(layout)], constant });
            plan.sources.push(Source { step: 0, block: block as usize });
        }
        plan.steps.push(Step {
            method: method.for_node(&node.kind).map_or(Cow::Borrowed(method), Cow::Owned),
            ty: node.ty,
            result: space.map(|space| space.forms.layouts[way.result()]),
            place: survey.dag.places[id.index()],
            operands: first..plan.operands.len(),
            constants: numbers..plan.constants.len(),
            converts: None,
        });

        self.conversions.find(survey, self.choices, made, self.policy)?;
        for step in &self.conversions.steps {
            plan.convert(
                own as u32 + step.source,
                &step.row.recipe.method,
                space?.forms.layouts[step.layout],
                step.block,
            );
        }
        Some(own as u32)
    }
}

/// For a value that has no route to some user.
pub fn refusal(survey: &Survey, made: &Made) -> Diagnostic {
    let (dag, id) = (&survey.dag, made.value);
    select::refusal(dag.target(), &dag[id].kind, dag.ty(id), dag.places[id.index()], true)
}
