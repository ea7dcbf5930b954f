//! The backward pass: each value that something wants takes the way that is cheapest with the conversions to what its
//! users chose, and makes its own demands.

use std::borrow::Cow;

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::SmallVec;

use super::menu::Way;
use super::place::UNMET;
use super::space::{Amount, Choice, Claim, Making, NEVER, Space, least};
use super::survey::{Candidate, Survey, within};
use crate::select::{self, Held, Id, Kind, Plan, Source, Step, Values};

/// With more layouts demanded than this, each is taken to be converted to on its own.
const CHAINED: usize = 4;

/// How far a phi's users trust that it will take the layout foreseen for it.
const FORESIGHT: Amount = 0.5;

pub struct Choices<'a> {
    /// Has the operands and the constants of the steps chosen, but no step yet.
    pub plan: Plan<'a>,
    /// In reverse order, each with its result's layout.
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
    By(Step<'a>, usize),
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

struct Chooser<'s, 'a> {
    survey: &'s mut Survey<'a>,
    choices: Choices<'a>,
    /// Whether each value has had its turn.
    is_past: Vec<bool>,
    /// For the value whose turn it is, what its conversions would cost from each layout.
    penalties: Vec<Amount>,
    surprises: Vec<Surprise>,
}

pub fn choose<'a>(survey: &mut Survey<'a>) -> Result<(Choices<'a>, Vec<Surprise>), Diagnostic> {
    let count = survey.values.len();
    let plan = Plan {
        operands: Vec::with_capacity(2 * count),
        sources: Vec::with_capacity(2 * count),
        constants: Vec::with_capacity(count / 4),
        ..Plan::default()
    };
    let choices = Choices {
        plan,
        made: Vec::with_capacity(count),
        last: vec![None; count],
        demands: Vec::with_capacity(2 * count),
        cost: 0.0,
    };
    let mut chooser =
        Chooser { survey, choices, is_past: vec![false; count], penalties: Vec::new(), surprises: Vec::new() };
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
        let (&Kind::Phi(number), Some(space)) = (&survey.dag[phi].kind, value.space) else { return Ok(()) };
        let mut later = survey.dag.phis[number as usize].clone();
        later.retain(|incoming| incoming.0 >= phi && survey.known(incoming.0).is_none());
        if later.is_empty() {
            return Ok(());
        }
        let expected = [phi].into_iter().chain(later.iter().map(|it| it.0));
        let expected = expected.into_iter().find_map(|id| survey.values[id.index()].expected);
        let mut best = (NEVER, 0);
        survey.each_way(phi, &survey.candidates[value.candidates.start as usize], |_, layout, cost| {
            let cost = cost + expected.map_or(0.0, |it| it.weight * space.to(it.layout)[usize::from(layout)]);
            best = if cost < best.0 { (cost, layout) } else { best };
        });
        if best.0 == NEVER {
            return Err(self.refusal(phi));
        }
        let (layout, mut often) = (usize::from(best.1), 0.0);
        for (value, block) in later {
            often += FORESIGHT * self.weight(value, block);
            self.demand(value, Demand { block, layout, operand: None });
        }
        let routes = space.from(layout);
        self.survey.reprice(phi, |made, cost| cost + often * routes[made]);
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
        let (choice, layout) = self.cheapest(id, &wanted).ok_or_else(|| self.refusal(id))?;
        let candidate = self.survey.values[id.index()].candidates.start as usize + usize::from(choice.candidate);
        let made = self.take(id, &self.survey.candidates[candidate].clone(), choice.way.into(), layout);
        self.choices.made.push((id, made));

        // A phi that is still to choose must see where the value really is. What it foresaw may be why that is dear.
        let is_foreseen = self.choices.demands(id).any(|demand| demand.operand.is_none());
        if let Some(space) = self.survey.values[id.index()].space.filter(|_| is_foreseen) {
            self.survey.reprice(id, |made, _| if made == layout { 0.0 } else { NEVER });
            let surprise =
                |&claim: &Claim| Surprise { value: id, claim, cost: claim.weight * space.from(layout)[claim.layout] };
            self.surprises.extend(wanted.iter().map(surprise).filter(|it| it.cost > 0.0 && wanted.len() > 1));
        }
        Ok(())
    }

    /// The way that costs least with its conversions, and its result's layout.
    fn cheapest(&mut self, id: Id, wanted: &[Claim]) -> Option<(Choice, usize)> {
        let survey = &*self.survey;
        let (value, makings) = (&survey.values[id.index()], survey.makings(id));
        let candidates = within(&survey.candidates, &value.candidates);
        let again = |penalties: &[Amount]| {
            let mut best = (NEVER, None);
            for (candidate, index) in candidates.iter().zip(0..) {
                survey.each_way(id, candidate, |way, layout, cost| {
                    if let total = cost + penalties[usize::from(layout)]
                        && total < best.0
                    {
                        best = (total, Some((Choice { candidate: index, way }, layout.into())));
                    }
                });
            }
            best.1
        };
        let Some(space) = value.space else { return again(&[0.0]) };

        let only = if let [Claim { layout, weight }] = *wanted { Some((space.to(layout), weight)) } else { None };
        let penalty = |&Making { layout, cost, .. }: &Making| match only {
            _ if cost == NEVER => NEVER,
            Some((routes, weight)) => weight * routes[usize::from(layout)],
            None => converting(space, layout.into(), wanted),
        };
        // The survey's prices stand while nothing that they count has been touched.
        let counted =
            candidates.first()?.operands.start..candidates.last().map(|it| it.operands.end.max(it.spared.end))?;
        let is_phi = matches!(survey.dag[id].kind, Kind::Phi(_));
        if !is_phi && !within(&survey.ids, &counted).iter().any(|id| survey.values[id.index()].has_changed) {
            let totals = makings.iter().map(|it| (it.first.1 + penalty(it), it.first.0, it.layout));
            let best = totals.reduce(|best, other| if (other.0, other.1) < (best.0, best.1) { other } else { best })?;
            return (best.0 < NEVER).then_some((best.1, best.2.into()));
        }
        self.penalties.clear();
        self.penalties.resize(space.size(), NEVER);
        makings.iter().for_each(|making| self.penalties[usize::from(making.layout)] = penalty(making));
        again(&self.penalties)
    }

    fn take(&mut self, id: Id, candidate: &Candidate<'a>, way: usize, layout: usize) -> Made<'a> {
        let operands = candidate.operands.start as usize..candidate.operands.end as usize;
        let Some(menu) = candidate.menu else {
            let (other, mut next) = (self.survey.ids[operands.start], self.choices.last[id.index()]);
            while let Some((demand, earlier)) = next.map(|index| self.choices.demands[index as usize]) {
                self.demand(other, demand);
                next = earlier;
            }
            return Made::As(other);
        };
        let (node, place, plan) = (&self.survey.dag[id], self.survey.dag.places[id.index()], &mut self.choices.plan);
        self.choices.cost += self.survey.values[id.index()].weight * menu.costs[way];
        let (ty, first, constants) = (node.ty, plan.operands.len(), plan.constants.len());
        plan.constants.extend_from_slice(within(&self.survey.constants, &candidate.constants));
        let layout_of = |index: usize| menu.layouts[way * (1 + operands.len()) + 1 + index].into();
        let method = match (&menu.ways[way], &node.kind) {
            (Way::Listed(row), _) => {
                for index in row.operands.iter().map(|it| usize::from(it.0)) {
                    self.hand(self.survey.ids[operands.start + index], layout_of(index), place.block);
                }
                Cow::Borrowed(&row.method)
            }
            (Way::Offered(method), &Kind::Phi(phi)) => {
                for index in 0..operands.len() {
                    let (value, block) = self.survey.dag.phis[phi as usize][index];
                    self.hand(value, layout, block);
                    if self.survey.known(value).is_some() {
                        let filling = self.survey.values[id.index()].space.map_or(0.0, |space| space.fillings[layout]);
                        self.choices.cost += filling * self.survey.skeleton.blocks[block].weight as Amount;
                    }
                }
                Cow::Borrowed(method)
            }
            (Way::Offered(method), kind) => {
                let method = method.for_node(kind).map_or(Cow::Borrowed(method), Cow::Owned);
                for index in 0..operands.len() {
                    self.hand(self.survey.ids[operands.start + index], layout_of(index), place.block);
                }
                method
            }
        };
        let (plan, result) =
            (&self.choices.plan, self.survey.values[id.index()].space.map(|space| space.forms.layouts[layout]));
        let (operands, constants) = (first..plan.operands.len(), constants..plan.constants.len());
        Made::By(Step { method, ty, result, place, operands, constants, converts: None }, layout)
    }

    /// Adds an operand to the plan, for a use in this block.
    fn hand(&mut self, value: Id, layout: usize, block: usize) {
        let (ty, constant) = (self.survey.ty(value), self.survey.known(value));
        if constant.is_none() {
            self.demand(value, Demand { block, layout, operand: Some(self.choices.plan.operands.len()) });
        }
        let space = self.survey.values[value.index()].space.unwrap_or_else(|| self.survey.space(ty));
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
        let is_late = self.survey.values[id.index()].has_changed;
        self.want(id);
        if is_new {
            self.announce(id, self.claim(id, demand), is_late);
        }
    }

    /// Tells a shared value's other users of the first demand for a layout. It is late if one has counted on another.
    fn announce(&mut self, id: Id, claim: Claim, is_late: bool) {
        let surprise = Surprise { value: id, claim, cost: self.survey.charge(id, claim) };
        self.surprises.extend((is_late && surprise.cost > 0.0).then_some(surprise));
        self.survey.discount(id, claim);
        for earlier in self.choices.demands(id).take(CHAINED).skip(1) {
            self.survey.grant(id, self.claim(id, earlier));
        }
    }

    /// Blames the first value on the way to this one that cannot be made.
    fn refusal(&self, mut id: Id) -> Diagnostic {
        let (survey, dag) = (&*self.survey, &self.survey.dag);
        let is_stuck = |id: &Id| {
            survey.values[id.index()].space.is_some() && survey.makings(*id).iter().all(|it| it.cost == NEVER)
        };
        let candidates = |id: Id| within(&survey.candidates, &survey.values[id.index()].candidates).iter();
        for _ in dag.ids() {
            let operands = candidates(id).flat_map(|candidate| within(&survey.ids, &candidate.operands));
            let Some(cause) = operands.chain(&dag[id].children).copied().find(is_stuck) else { break };
            id = cause;
        }
        let has_ways = candidates(id).any(|candidate| candidate.menu.is_some_and(|menu| !menu.ways.is_empty()));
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
