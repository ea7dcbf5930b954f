//! What choices cost, with the conversions that they need.

use lanelaw_spec::diagnostic::Diagnostic;

use super::choices::{Choices, Made, Total};
use super::convert::Conversions;
use super::place::{Placer, refusal};
use super::survey::Survey;
use super::value::Value;
use crate::select::{Policy, Values};

pub struct Bill<'s, 'a> {
    survey: &'s Survey<'a>,
    choices: &'s Choices<'a>,
    conversions: Conversions,
    placer: Placer<'s, 'a>,
}

impl<'s, 'a> Bill<'s, 'a> {
    pub fn new(survey: &'s Survey<'a>, choices: &'s Choices<'a>) -> Bill<'s, 'a> {
        let placer = Placer::new(survey, choices, Policy::Global);
        Bill { survey, choices, conversions: Conversions::default(), placer }
    }

    /// Of all values, with every shuffle synthesized.
    pub fn total(mut self) -> Result<Total, Diagnostic> {
        let (survey, choices) = (self.survey, self.choices);
        let cost = |made| Ok(self.listed(made).ok_or_else(|| refusal(survey, made))? + made.surplus(survey, true));
        choices.made.iter().map(cost).sum()
    }

    /// What a value's steps cost by the tables, less its [`Made::surplus`]. `None` if there is no route to some user.
    #[inline]
    pub fn listed(&mut self, made: &Made) -> Option<Total> {
        let (survey, Some(way)) = (self.survey, made.choice.way) else { return Some(0.0) };
        let Value { weight, phi, space, .. } = survey.values[made.value.index()];
        let mut cost = Total::from(weight) * Total::from(way.cost);
        if let Some((phi, space)) = phi.zip(space) {
            for &(_, block) in survey.dag.phis[phi as usize].iter().filter(|it| survey.dag.known(it.0).is_some()) {
                cost += survey.skeleton.blocks[block].weight as Total * Total::from(space.fillings[way.result()]);
            }
        }
        Some(cost + self.conversions.find(survey, self.choices, made, Policy::Global)?)
    }

    /// What they cost when they are built. For an odd number of lanes the tables only interpolate that.
    pub fn built(&mut self, made: &Made) -> Option<Total> {
        if made.choice.way.is_none() {
            return Some(0.0);
        }
        let plan = self.placer.alone(made)?;
        let price = |step| Some(plan.price(&self.survey.menus.catalog, self.survey.skeleton, step)? as Total);
        plan.steps.iter().map(price).sum()
    }
}
