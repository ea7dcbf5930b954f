//! Writes choices out as the steps of a plan.

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::SmallVec;

use super::choices::{Choices, Demand, DemandId, Made};
use super::convert::Conversions;
use super::survey::{Survey, room};
use crate::select::{self, Held, MethodId, Origin, Plan, Policy, Source, Step, StepId, Values, append, within};

pub struct Placer<'s, 'a> {
    survey: &'s Survey<'a>,
    choices: &'s Choices<'a>,
    policy: Policy,
    conversions: Conversions,
    plan: Plan<'a>,
    /// For each of the plan's sources that a step takes by a demand, which that is. `None` where steps are only priced.
    taken: Option<Vec<(u32, DemandId)>>,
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
            sources: Vec::with_capacity(2 * count),
            held: Vec::with_capacity(count / 2),
            constants: Vec::with_capacity(count / 4),
            methods: Vec::with_capacity(count / 2),
            made: vec![None; survey.dag.ids().len()],
        };
        self.taken = Some(Vec::with_capacity(2 * count));
        let mut met = vec![0; choices.demand_count()];
        for made in choices.made.iter().rev() {
            if made.choice.way.is_none() {
                self.plan.made[made.value.index()] = self.plan.made[survey.equal_of(made.choice).index()];
                continue;
            }
            let first = self.add(made).ok_or_else(|| refusal(survey, made))?;
            self.plan.made[made.value.index()] = Some(first);
            choices.demands(made.value).for_each(|(demand, _)| met[demand.index()] = first.index() as u32);
            self.conversions.needs.iter().for_each(|need| met[need.demand.index()] += need.source);
        }
        for (source, demand) in self.taken.into_iter().flatten() {
            self.plan.sources[source as usize].origin = Origin::Step(StepId::new(met[demand.index()] as usize));
        }
        Ok(self.plan)
    }

    /// The steps of one value alone, to be priced.
    pub fn alone(&mut self, made: &Made) -> Option<&Plan<'a>> {
        self.plan = Plan::default();
        self.add(made)?;
        Some(&self.plan)
    }

    /// Adds the step of a value that has a way, and gives it. Those of its conversions follow.
    #[inline]
    fn add(&mut self, made: &Made) -> Option<StepId> {
        let (survey, plan, id) = (self.survey, &mut self.plan, made.value);
        let (candidate, node) = (&survey.candidates[made.choice.candidate as usize], &survey.dag[id]);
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
        let first = plan.sources.len() as u32;
        for index in 0..order.map_or(operands.len(), <[u8]>::len) {
            let (Demand { value, block, layout, .. }, demand) = operands[order.map_or(index, |it| it[index].into())];
            let origin = if let Some((demand, taken)) = demand.zip(self.taken.as_mut()) {
                taken.push((plan.sources.len() as u32, demand));
                Origin::Step(StepId::new(0))
            } else {
                let (ty, constant) = (survey.dag.ty(value), survey.dag.known(value).cloned());
                let space = survey.space(value).unwrap_or_else(|| survey.menus.space(ty));
                plan.hold(Held { ty, layout: space.forms.layouts[usize::from(layout)], constant })
            };
            plan.sources.push(Source { origin, block });
        }
        let own_method = method.for_node(&node.kind).map(|own| {
            plan.methods.push(own);
            MethodId::new(plan.methods.len() - 1)
        });
        let own = plan.push(Step {
            method,
            own_method,
            ty: node.ty,
            result: space.map(|space| space.forms.layouts[way.result()]),
            place: survey.dag.places[id.index()],
            sources: first..plan.sources.len() as u32,
            constants: numbers as u32..plan.constants.len() as u32,
            converts: None,
        });

        self.conversions.find(survey, self.choices, made, self.policy)?;
        for step in &self.conversions.steps {
            plan.convert(
                StepId::new(own.index() + step.source as usize),
                &step.row.recipe.method,
                space?.forms.layouts[step.layout],
                step.block,
            );
        }
        Some(own)
    }
}

/// For a value that has no route to some user.
pub fn refusal(survey: &Survey, made: &Made) -> Diagnostic {
    let (dag, id) = (&survey.dag, made.value);
    select::refusal(dag.target(), &dag[id].kind, dag.ty(id), dag.places[id.index()], true)
}
