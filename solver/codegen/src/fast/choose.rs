//! The backward pass: each value that something wants takes the way that is cheapest with the conversions to what its
//! users chose, and makes its own demands.

use std::ops::Range;

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::SmallVec;

use super::costs::{Amount, NEVER, least, lowest, update};
use super::menu::{Menu, Origins, Way};
use super::place::UNMET;
use super::space::{Claim, Space};
use super::survey::{Candidate, Survey, Value, room, within};
use crate::select::{self, Held, Id, Plan, Source, Values};

/// With more layouts demanded than this, each is taken to be converted to on its own.
const CHAINED: usize = 4;

/// How far a phi's users trust that it will take the layout foreseen for it.
const FORESIGHT: Amount = 0.5;

pub struct Choices<'a> {
    /// Has the operands of the steps chosen, but no step yet.
    pub plan: Plan<'a>,
    /// In reverse order.
    pub made: Vec<(Id, Made<'a>)>,
    /// For each value, the last of its demands.
    last: Vec<Option<u32>>,
    demands: Vec<(Demand, Option<u32>)>,
    /// Of the steps chosen.
    pub cost: Amount,
}

/// A user paid for a value in a layout, after others had chosen without knowing that it would.
#[derive(Clone, Copy)]
pub struct Surprise {
    pub value: Id,
    pub claim: Claim,
    pub cost: Amount,
}

pub enum Made<'a> {
    By {
        menu: &'a Menu,
        way: &'a Way,
        operands: Range<u32>,
        constants: Range<u32>,
    },
    /// This equal value takes over its demands.
    As(Id),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub block: usize,
    pub layout: usize,
    /// Among the plan's operands. `None` for what a phi that has not chosen yet is expected to want.
    pub operand: Option<usize>,
}

impl Choices<'_> {
    pub fn demands(&self, value: Id) -> impl Iterator<Item = Demand> {
        let at = |index: Option<u32>| Some(self.demands[index? as usize]);
        std::iter::successors(at(self.last[value.index()]), move |demand| at(demand.1)).map(|demand| demand.0)
    }
}

/// One way of one of a value's candidates, or an equal value, and the layout that it gives.
struct Choice<'a> {
    candidate: Candidate<'a>,
    way: Option<&'a Way>,
    layout: usize,
}

struct Chooser<'s, 'a> {
    survey: &'s mut Survey<'a>,
    choices: Choices<'a>,
    /// Whether each value has had its turn.
    is_past: Vec<bool>,
    surprises: Vec<Surprise>,
}

pub fn choose<'a>(survey: &mut Survey<'a>) -> Result<(Choices<'a>, Vec<Surprise>), Diagnostic> {
    let count = room(survey.values.len());
    let plan = Plan {
        operands: Vec::with_capacity(2 * count),
        sources: Vec::with_capacity(2 * count),
        constants: survey.constants.clone(),
        ..Plan::default()
    };
    let choices = Choices {
        plan,
        made: Vec::with_capacity(count),
        last: vec![None; count],
        demands: Vec::with_capacity(2 * count),
        cost: 0.0,
    };
    let mut chooser = Chooser { survey, choices, is_past: vec![false; count], surprises: Vec::new() };
    let skeleton = chooser.survey.skeleton;
    skeleton.roots.iter().for_each(|&root| chooser.want(root));
    skeleton.blocks.iter().flat_map(|block| &block.phis).try_for_each(|&phi| chooser.foresee(phi))?;
    for index in (0..chooser.survey.sequence.len()).rev() {
        let value = chooser.survey.sequence[index];
        chooser.is_past[value.index()] = true;
        if chooser.survey.values[value.index()].is_wanted {
            chooser.decide(value)?;
        }
    }
    Ok((chooser.choices, chooser.surprises))
}

impl<'a> Chooser<'_, 'a> {
    /// A phi chooses after the values that come back to it, so they are told first what it is likely to want.
    fn foresee(&mut self, phi: Id) -> Result<(), Diagnostic> {
        let (survey, value) = (&*self.survey, &self.survey.values[phi.index()]);
        let Value { phi: Some(number), space: Some(space), .. } = *value else { return Ok(()) };
        let mut later = survey.dag.phis[number as usize].clone();
        later.retain(|incoming| incoming.0 >= phi && survey.dag.known(incoming.0).is_none());
        if later.is_empty() {
            return Ok(());
        }
        let mut involved = [phi].into_iter().chain(later.iter().map(|it| it.0));
        let expected = involved.find_map(|id| survey.values[id.index()].expected);
        let (layout, mut often) =
            (self.cheapest(phi, expected.as_slice()).ok_or_else(|| self.refusal(phi))?.layout, 0.0);
        for (value, block) in later {
            often += FORESIGHT * self.weight(value, block);
            self.demand(value, Demand { block, layout, operand: None });
        }
        let routes = space.from(layout);
        self.survey.reprice(phi, |made| update(made, routes, |cost, route| cost + often * route));
        Ok(())
    }

    fn want(&mut self, id: Id) {
        let value = &mut self.survey.values[id.index()];
        (value.is_wanted, value.has_changed) = (true, true);
    }

    /// How often a conversion of a value runs, for a use in this block.
    fn weight(&self, value: Id, block: usize) -> Amount {
        least(self.survey.values[value.index()].weight, self.survey.skeleton.blocks[block].weight as Amount)
    }

    fn claim(&self, value: Id, demand: Demand) -> Claim {
        Claim { layout: demand.layout, weight: self.weight(value, demand.block) }
    }

    /// One for each layout that a value is wanted in.
    fn wanted(&self, value: Id) -> SmallVec<[Claim; 4]> {
        let mut wanted = SmallVec::<[Claim; 4]>::new();
        for claim in self.choices.demands(value).map(|demand| self.claim(value, demand)) {
            match wanted.iter_mut().find(|other| other.layout == claim.layout) {
                Some(other) => other.weight = other.weight.max(claim.weight),
                None => wanted.push(claim),
            }
        }
        wanted
    }

    fn decide(&mut self, id: Id) -> Result<(), Diagnostic> {
        let wanted = self.wanted(id);
        let choice @ Choice { layout, .. } = self.cheapest(id, &wanted).ok_or_else(|| self.refusal(id))?;
        let made = self.take(id, choice);
        self.choices.made.push((id, made));

        // A phi that is still to choose must see where the value really is. What it foresaw may be why that is dear.
        let is_foreseen = self.choices.demands(id).any(|demand| demand.operand.is_none());
        if let Some(space) = self.survey.values[id.index()].space.filter(|_| is_foreseen) {
            self.survey.reprice(id, |made| {
                made.fill(NEVER);
                made[layout] = 0.0;
            });
            if wanted.len() > 1 {
                let cost = |claim: Claim| claim.weight * space.to(claim.layout)[layout];
                let surprises = wanted.iter().map(|&claim| Surprise { value: id, claim, cost: cost(claim) });
                self.surprises.extend(surprises.filter(|surprise| surprise.cost > 0.0));
            }
        }
        Ok(())
    }

    /// The way that costs least with its conversions. Of two as cheap, the earlier candidate's wins.
    fn cheapest(&self, id: Id, wanted: &[Claim]) -> Option<Choice<'a>> {
        let (survey, value) = (&*self.survey, &self.survey.values[id.index()]);
        let only = value.space.zip(wanted.first()).filter(|_| wanted.len() == 1);
        let only = only.map(|(space, claim)| (space.to(claim.layout), claim.weight));
        let penalty = |layout: usize| match (only, value.space) {
            (Some((routes, weight)), _) => weight * routes[layout],
            (None, Some(space)) => converting(space, layout, wanted),
            (None, None) => 0.0,
        };
        let (mut least, mut best) = (NEVER, None);
        for candidate in within(&survey.candidates, &value.candidates) {
            let Some(menu) = candidate.menu else {
                let (base, other) = (survey.base(value, candidate), survey.ids[candidate.operands.start as usize]);
                for (layout, cost) in survey.made(other).iter().enumerate() {
                    if base + cost < least && base + cost + penalty(layout) < least {
                        (least, best) = (base + cost + penalty(layout), Some((candidate, None, layout)));
                    }
                }
                continue;
            };
            if candidate.spared.is_empty() && menu.ways.first().is_some_and(|way| value.weight * way.cost > least) {
                continue;
            }
            // Among this candidate's ways, that of the lesser number.
            let (mut number, mut sums) = (0, None);
            let terms = survey.terms(value, (candidate, menu), &mut sums);
            for way in &*menu.ways {
                if terms.floor(way) > least {
                    break;
                }
                let wins = |total: Amount| total < least || total == least && way.number < number;
                if let cost = terms.total(way)
                    && wins(cost)
                    && let total = cost + penalty(way.result())
                    && wins(total)
                    && let total = total + value.weight * survey.surplus(value, menu, way)
                    && wins(total)
                {
                    (least, number, best) = (total, way.number, Some((candidate, Some(way), way.result())));
                }
            }
        }
        best.map(|(candidate, way, layout)| Choice { candidate: candidate.clone(), way, layout })
    }

    fn take(&mut self, id: Id, Choice { candidate, way, layout }: Choice<'a>) -> Made<'a> {
        let operands = candidate.operands.start as usize..candidate.operands.end as usize;
        let Some((menu, way)) = candidate.menu.zip(way) else {
            let (other, mut next) = (self.survey.ids[operands.start], self.choices.last[id.index()]);
            while let Some((demand, earlier)) = next.map(|index| self.choices.demands[index as usize]) {
                self.demand(other, demand);
                next = earlier;
            }
            return Made::As(other);
        };
        let (&Value { weight, space, phi, .. }, first) =
            (&self.survey.values[id.index()], self.choices.plan.operands.len());
        let own = self.survey.dag.places[id.index()].block;
        self.choices.cost += weight * (way.cost + self.survey.menus.surplus(menu, way));
        match (&menu.origins, phi.zip(space)) {
            (Origins::Listed(rows), _) => {
                for index in rows[way.number as usize].recipe.operands.iter().map(|&index| usize::from(index)) {
                    self.hand(self.survey.ids[operands.start + index], menu.operand(way, index), own);
                }
            }
            (Origins::Offered(_), Some((phi, space))) => {
                for index in 0..operands.len() {
                    let (value, block) = self.survey.dag.phis[phi as usize][index];
                    self.hand(value, layout, block);
                    if self.survey.dag.known(value).is_some() {
                        let often = self.survey.skeleton.blocks[block].weight as Amount;
                        self.choices.cost += often * space.fillings[layout];
                    }
                }
            }
            (Origins::Offered(_), None) => {
                (0..operands.len())
                    .for_each(|at| self.hand(self.survey.ids[operands.start + at], menu.operand(way, at), own));
            }
        }
        let operands = first as u32..self.choices.plan.operands.len() as u32;
        Made::By { menu, way, operands, constants: candidate.constants }
    }

    /// Adds an operand to the plan, for a use in this block.
    fn hand(&mut self, value: Id, layout: usize, block: usize) {
        let (ty, constant) = (self.survey.dag.ty(value), self.survey.dag.known(value).cloned());
        if constant.is_none() {
            self.demand(value, Demand { block, layout, operand: Some(self.choices.plan.operands.len()) });
        }
        let space = self.survey.values[value.index()].space.unwrap_or_else(|| self.survey.menus.space(ty));
        self.choices.plan.operands.push(Held { ty, layout: space.forms.layouts[layout], constant });
        self.choices.plan.sources.push(Source { step: UNMET, block });
    }

    #[inline]
    fn demand(&mut self, id: Id, demand: Demand) {
        let is_shared = self.survey.values[id.index()].uses > 1 && !self.is_past[id.index()];
        let is_new =
            is_shared && !self.choices.demands(id).take(CHAINED * CHAINED).any(|other| other.layout == demand.layout);
        let earlier = self.choices.last[id.index()].replace(self.choices.demands.len() as u32);
        self.choices.demands.push((demand, earlier));
        self.survey.values[id.index()].chosen_uses += u32::from(demand.operand.is_some());
        let is_late = self.survey.values[id.index()].has_changed;
        self.want(id);
        if is_new {
            self.announce(id, self.claim(id, demand), is_late);
        }
    }

    /// Tells a shared value's other users of the first demand for a layout. It is late if one has counted on another.
    fn announce(&mut self, id: Id, claim: Claim, is_late: bool) {
        let surprise = is_late.then(|| Surprise { value: id, claim, cost: self.survey.charge(id, claim) });
        self.surprises.extend(surprise.filter(|surprise| surprise.cost > 0.0));
        self.survey.discount(id, claim);
        for earlier in self.choices.demands(id).take(CHAINED).skip(1) {
            self.survey.grant(id, self.claim(id, earlier));
        }
    }

    /// Blames the first value on the way to this one that cannot be made.
    fn refusal(&self, mut id: Id) -> Diagnostic {
        let (survey, dag) = (&*self.survey, &self.survey.dag);
        let is_stuck = |id: &Id| survey.values[id.index()].space.is_some() && lowest(survey.made(*id)) == NEVER;
        let candidates = |id: Id| within(&survey.candidates, &survey.values[id.index()].candidates).iter();
        for _ in dag.ids() {
            let operands = candidates(id).flat_map(|candidate| within(&survey.ids, &candidate.operands));
            let Some(cause) = operands.chain(&dag[id].children).copied().find(is_stuck) else { break };
            id = cause;
        }
        let has_way = |menu: &Menu| menu.ways.iter().any(|way| survey.menus.surplus(menu, way) < NEVER);
        let has_ways = candidates(id).filter_map(|candidate| candidate.menu).any(has_way);
        select::refusal(dag.target(), &dag[id].kind, dag[id].ty, dag.places[id.index()], has_ways)
    }
}

/// What it costs to reach each wanted layout from the nearest that is at hand, by Prim's algorithm.
fn converting(space: &Space, made: usize, wanted: &[Claim]) -> Amount {
    let mut open = SmallVec::<[(usize, Amount, Amount); 4]>::new();
    wanted.iter().for_each(|&Claim { layout, weight }| open.push((layout, weight, weight * space.to(layout)[made])));
    let mut total = 0.0;
    while (2..=CHAINED).contains(&open.len()) {
        let nearest = (0..open.len()).fold(0, |best, index| if open[index].2 < open[best].2 { index } else { best });
        let (reached, often, cost) = open.swap_remove(nearest);
        total += cost;
        for (layout, weight, cost) in open.iter_mut().filter(|other| other.1 <= often) {
            *cost = least(*cost, *weight * space.to(*layout)[reached]);
        }
    }
    total + open.iter().map(|other| other.2).sum::<Amount>()
}
