//! What has been chosen for a function's values, and the demands that this makes of their operands.

use std::ops::Range;

use smallvec::SmallVec;

use super::menu::{Origins, Way};
use super::survey::{Survey, room, within};
use super::value::Value;
use crate::select::{Held, Id, Plan, Source, Values};

/// A sum of weighted costs, in which a hot block does not drown a cold one.
pub type Total = f64;

/// One way of one of a value's candidates. With no way, the candidate's equal value takes over the demands.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub candidate: u32,
    pub way: Option<&'a Way>,
}

pub struct Choices<'a> {
    /// Has the operands of the ways chosen. `place` adds the steps.
    pub plan: Plan<'a>,
    /// Users before their operands, but for a phi.
    pub made: Vec<Made<'a>>,
    /// Each with the one before it of the same value.
    demands: Vec<(Demand, Option<u32>)>,
    /// For each value, the last of its demands.
    last: Vec<Option<u32>>,
    /// For each value, the equal one that has taken over its demands.
    heirs: Vec<Option<Id>>,
}

pub struct Made<'a> {
    pub value: Id,
    pub choice: Choice<'a>,
    /// Among the plan's.
    pub operands: Range<u32>,
    /// The numbers of those that it makes or hands over.
    pub demands: Range<u32>,
    /// Among the plan's, once `place` has added them: its own, and its conversions.
    pub steps: Range<u32>,
    /// Of those by the tables, less its [`Made::surplus`].
    pub cost: Total,
}

#[derive(Clone, Copy)]
pub struct Demand {
    pub value: Id,
    pub block: usize,
    pub layout: usize,
    pub by: Demander,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Demander {
    /// This one of the plan's.
    Operand(u32),
    /// A phi that has not chosen yet, and is expected to.
    Phi,
    /// The users of an equal value that this one has taken over from.
    Equal,
}

impl PartialEq for Choice<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.candidate == other.candidate && self.way.map(|way| way.number) == other.way.map(|way| way.number)
    }
}

impl Made<'_> {
    /// What it costs beyond its menu's bound. To be exact, a shuffle is synthesized.
    #[inline]
    pub fn surplus(&self, survey: &Survey, is_exact: bool) -> Total {
        let chosen = survey.candidates[self.choice.candidate as usize].menu.zip(self.choice.way);
        let each = chosen.map_or(0.0, |(menu, way)| survey.menus.surplus(menu, way, is_exact));
        Total::from(each) * survey.skeleton.blocks[survey.dag.places[self.value.index()].block].weight as Total
    }
}

impl<'a> Choices<'a> {
    pub fn new(survey: &Survey) -> Choices<'a> {
        let count = room(survey.values.len());
        let plan = Plan {
            operands: Vec::with_capacity(2 * count),
            sources: Vec::with_capacity(2 * count),
            constants: survey.constants.clone(),
            ..Plan::default()
        };
        let (made, demands) = (Vec::with_capacity(count), Vec::with_capacity(2 * count));
        Choices { plan, made, demands, last: vec![None; count], heirs: vec![None; count] }
    }

    pub fn cost(&self, survey: &Survey) -> Total {
        self.made.iter().map(|made| made.cost + made.surplus(survey, true)).sum()
    }

    /// What a value's steps cost when they are built. For an odd number of lanes the tables only interpolate that.
    pub fn built(&self, survey: &Survey, made: &Made) -> Total {
        let price = |step| self.plan.price(&survey.menus.catalog, survey.skeleton, step);
        within(&self.plan.steps, &made.steps)
            .iter()
            .map(|step| price(step).map_or(Total::INFINITY, |it| it as Total))
            .sum()
    }

    pub fn are_like(&self, others: &Choices<'a>) -> bool {
        self.made.iter().map(|made| made.choice).eq(others.made.iter().map(|made| made.choice))
    }

    pub fn demand(&self, number: u32) -> Demand {
        self.demands[number as usize].0
    }

    /// A value's demands, the last first.
    pub fn demands(&self, value: Id) -> impl Iterator<Item = Demand> {
        self.back_from(self.last[value.index()])
    }

    /// Those of the same value that were made before one, the last first.
    pub fn before(&self, number: u32) -> impl Iterator<Item = Demand> {
        self.back_from(self.demands[number as usize].1)
    }

    fn back_from(&self, number: Option<u32>) -> impl Iterator<Item = Demand> {
        let at = |number: Option<u32>| Some(&self.demands[number? as usize]);
        std::iter::successors(at(number), move |demand| at(demand.1)).map(|demand| demand.0)
    }

    /// Gives its number.
    #[inline]
    pub fn add(&mut self, mut demand: Demand) -> u32 {
        while let Some(heir) = self.heirs[demand.value.index()] {
            demand.value = heir;
        }
        let number = self.demands.len() as u32;
        self.demands.push((demand, self.last[demand.value.index()].replace(number)));
        number
    }

    /// Gives the numbers of the demands that follow from it.
    pub fn take(&mut self, survey: &Survey<'a>, value: Id, choice: Choice<'a>) -> Range<u32> {
        let (first_operand, first_demand) = (self.plan.operands.len() as u32, self.demands.len() as u32);
        let candidate = &survey.candidates[choice.candidate as usize];
        let (taken, own) = (within(&survey.ids, &candidate.operands), survey.dag.places[value.index()].block);
        let (&Value { space, phi, .. }, mut cost) = (&survey.values[value.index()], 0.0);
        let often = |block: usize| survey.skeleton.blocks[block].weight as Total;
        if let Some((menu, way)) = candidate.menu.zip(choice.way) {
            cost = often(own) * Total::from(way.cost);
            match (&menu.origins, phi.zip(space)) {
                (Origins::Listed(rows), _) => {
                    for index in rows[way.number as usize].recipe.operands.iter().map(|&index| usize::from(index)) {
                        self.hand(survey, taken[index], menu.operand(way, index), own);
                    }
                }
                (Origins::Offered(_), Some((phi, space))) => {
                    for &(incoming, block) in &survey.dag.phis[phi as usize] {
                        self.hand(survey, incoming, way.result(), block);
                        if survey.dag.known(incoming).is_some() {
                            cost += often(block) * Total::from(space.fillings[way.result()]);
                        }
                    }
                }
                (Origins::Offered(_), None) => {
                    (0..taken.len()).for_each(|at| self.hand(survey, taken[at], menu.operand(way, at), own));
                }
            }
        } else {
            self.bequeath(survey, value, taken[0]);
        }
        let (operands, demands) =
            (first_operand..self.plan.operands.len() as u32, first_demand..self.demands.len() as u32);
        self.made.push(Made { value, choice, operands, demands: demands.clone(), steps: 0..0, cost });
        demands
    }

    /// The heir hears of each layout once, from the block that runs most often, so a long line of heirs takes no longer.
    fn bequeath(&mut self, survey: &Survey, value: Id, heir: Id) {
        let (mut heard, blocks) = (SmallVec::<[Demand; 4]>::new(), &survey.skeleton.blocks);
        for demand in self.demands(value) {
            let by = if demand.by == Demander::Phi { Demander::Phi } else { Demander::Equal };
            match heard.iter_mut().find(|other| (other.layout, other.by) == (demand.layout, by)) {
                Some(other) if blocks[other.block].weight < blocks[demand.block].weight => other.block = demand.block,
                Some(_) => {}
                None => heard.push(Demand { by, ..demand }),
            }
        }
        self.heirs[value.index()] = Some(heir);
        heard.into_iter().for_each(|demand| _ = self.add(demand));
    }

    /// Once all is chosen, moves the demands of operands to the values that are made in the end.
    pub fn settle(&mut self) {
        for index in (0..self.made.len()).rev() {
            let value = self.made[index].value.index();
            let Some(heir) = self.heirs[value] else { continue };
            self.heirs[value] = self.heirs[heir.index()].or(Some(heir));
            let mut next = self.last[value];
            while let Some((demand, earlier)) = next.map(|number| self.demands[number as usize]) {
                if let Demander::Operand(_) = demand.by {
                    self.add(demand);
                }
                next = earlier;
            }
        }
    }

    /// Adds an operand to the plan, for a use in this block.
    #[inline]
    fn hand(&mut self, survey: &Survey, value: Id, layout: usize, block: usize) {
        let (ty, constant) = (survey.dag.ty(value), survey.dag.known(value).cloned());
        if constant.is_none() {
            self.add(Demand { value, block, layout, by: Demander::Operand(self.plan.operands.len() as u32) });
        }
        let space = survey.values[value.index()].space.unwrap_or_else(|| survey.menus.space(ty));
        self.plan.operands.push(Held { ty, layout: space.forms.layouts[layout], constant });
        self.plan.sources.push(Source { step: 0, block });
    }
}
