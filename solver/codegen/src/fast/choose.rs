//! The backward pass: each value that something wants takes the way that is cheapest with the conversions to what its
//! users chose, and makes its own demands.

use std::borrow::Cow;

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::SmallVec;

use super::menu::Way;
use super::place::UNMET;
use super::space::{Amount, NEVER, Space};
use super::survey::{Candidate, Survey, least, within};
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
}

pub fn choose<'a>(survey: &mut Survey<'a>) -> Result<Choices<'a>, Diagnostic> {
    let count = survey.values.len();
    let plan =
        Plan { operands: Vec::with_capacity(2 * count), sources: Vec::with_capacity(2 * count), ..Plan::default() };
    let choices = Choices {
        plan,
        made: Vec::with_capacity(count),
        last: vec![None; count],
        demands: Vec::with_capacity(2 * count),
    };
    let mut chooser = Chooser { survey, choices, is_past: vec![false; count], penalties: Vec::new() };
    let skeleton = chooser.survey.skeleton;
    skeleton.roots.iter().for_each(|root| chooser.survey.values[root.index()].is_wanted = true);
    skeleton.blocks.iter().flat_map(|block| &block.phis).try_for_each(|&phi| chooser.foresee(phi))?;
    for index in (0..chooser.survey.sequence.len()).rev() {
        let value = chooser.survey.sequence[index];
        chooser.is_past[value.index()] = true;
        if chooser.survey.values[value.index()].is_wanted {
            chooser.decide(value)?;
        }
    }
    Ok(chooser.choices)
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
        let mut best = (NEVER, 0);
        survey.each_way(phi, &survey.candidates[value.candidates.start as usize], |_, layout, cost| {
            best = if cost < best.0 { (cost, layout) } else { best };
        });
        if best.0 == NEVER {
            return Err(self.refusal(phi));
        }
        let (at, layout) = (value.at, best.1);
        for (value, block) in later {
            let weight = self.weight(value, block);
            self.survey.amounts[at..]
                .iter_mut()
                .zip(space.from(layout))
                .for_each(|(made, route)| *made += FORESIGHT * weight * route);
            self.demand(value, Demand { block, layout, operand: None });
        }
        self.survey.spread(phi);
        Ok(())
    }

    /// How often a conversion of a value runs, for a use in this block.
    fn weight(&self, value: Id, block: usize) -> Amount {
        least(self.survey.values[value.index()].weight, self.survey.skeleton.blocks[block].weight as Amount)
    }

    /// The distinct layouts that a value is wanted in, each with how often converting to it would run.
    fn wanted(&self, value: Id) -> SmallVec<[(usize, Amount); 4]> {
        let mut wanted = SmallVec::<[(usize, Amount); 4]>::new();
        for Demand { block, layout, .. } in self.choices.demands(value) {
            let weight = self.weight(value, block);
            match wanted.iter_mut().find(|other| other.0 == layout) {
                Some(other) => other.1 = other.1.max(weight),
                None => wanted.push((layout, weight)),
            }
        }
        wanted
    }

    fn decide(&mut self, id: Id) -> Result<(), Diagnostic> {
        let (wanted, value) = (self.wanted(id), &self.survey.values[id.index()]);
        self.penalties.clear();
        match (value.space, &wanted[..]) {
            (None, _) => self.penalties.push(0.0),
            (Some(space), &[(layout, weight)]) => {
                let routes = space.to(layout).iter().zip(self.survey.costs(id).0);
                self.penalties.extend(routes.map(|(route, &made)| if made < NEVER { weight * route } else { NEVER }));
            }
            (Some(space), wanted) => {
                let made = self.survey.costs(id).0.iter().enumerate();
                self.penalties.extend(
                    made.map(|(layout, &cost)| if cost < NEVER { converting(space, layout, wanted) } else { NEVER }),
                );
            }
        }

        let mut best = (NEVER, None);
        for candidate in within(&self.survey.candidates, &value.candidates) {
            self.survey.each_way(id, candidate, |way, layout, cost| {
                if let total = cost + self.penalties[layout]
                    && total < best.0
                {
                    best = (total, Some((candidate, way, layout)));
                }
            });
        }
        let Some((candidate, way, layout)) = best.1 else { return Err(self.refusal(id)) };
        let made = self.take(id, &candidate.clone(), way, layout);
        self.choices.made.push((id, made));

        // A phi that is still to choose must see where the value really is.
        if self.choices.demands(id).any(|demand| demand.operand.is_none()) {
            let (at, size) = (self.survey.values[id.index()].at, self.penalties.len());
            self.survey.amounts[at..][..size].fill(NEVER);
            self.survey.amounts[at + layout] = 0.0;
            self.survey.spread(id);
        }
        Ok(())
    }

    fn take(&mut self, id: Id, candidate: &Candidate<'a>, way: usize, layout: usize) -> Made<'a> {
        let Some(menu) = candidate.menu else {
            let other = self.survey.ids[candidate.operands.start as usize];
            let demands: SmallVec<[Demand; 4]> = self.choices.demands(id).collect();
            demands.into_iter().for_each(|demand| self.demand(other, demand));
            return Made::As(other);
        };
        let (dag, first) = (&self.survey.dag, self.choices.plan.operands.len());
        let (node, place, operands) = (&dag[id], dag.places[id.index()], within(&self.survey.ids, &candidate.operands));
        let taken =
            |index: usize| (operands[index], menu.layouts[way * (1 + operands.len()) + 1 + index].into(), place.block);
        let (method, taken): (_, SmallVec<[_; 4]>) = match (&menu.ways[way], &node.kind) {
            (Way::Listed(row), _) => {
                (Cow::Borrowed(&row.method), row.operands.iter().map(|it| taken(it.0.into())).collect())
            }
            (Way::Offered(method), &Kind::Phi(phi)) => (
                Cow::Borrowed(method),
                dag.phis[phi as usize].iter().map(|&(value, block)| (value, layout, block)).collect(),
            ),
            (Way::Offered(method), kind) => (
                method.for_node(kind).map_or(Cow::Borrowed(method), Cow::Owned),
                (0..operands.len()).map(taken).collect(),
            ),
        };
        let (ty, constants) = (node.ty, self.choices.plan.constants.len());
        self.choices.plan.constants.extend(within(&self.survey.constants, &candidate.constants));
        for (value, layout, block) in taken {
            let (ty, constant) = (self.survey.ty(value), self.survey.known(value));
            if constant.is_none() {
                self.demand(value, Demand { block, layout, operand: Some(self.choices.plan.operands.len()) });
            }
            let space = self.survey.values[value.index()].space.unwrap_or_else(|| self.survey.menus.space(ty));
            self.choices.plan.operands.push(Held { ty, layout: space.forms.layouts[layout], constant });
            self.choices.plan.sources.push(Source { step: UNMET, block });
        }
        let (plan, result) =
            (&self.choices.plan, self.survey.values[id.index()].space.map(|space| space.forms.layouts[layout]));
        let (operands, constants) = (first..plan.operands.len(), constants..plan.constants.len());
        Made::By(Step { method, ty, result, place, operands, constants, converts: None }, layout)
    }

    /// Once a value is wanted in a layout, its other users pay only what they add.
    fn demand(&mut self, id: Id, demand: Demand) {
        let value = &self.survey.values[id.index()];
        let (at, weight, is_shared) =
            (value.at, self.weight(id, demand.block), value.uses > 1 && !self.is_past[id.index()]);
        let is_new =
            is_shared && !self.choices.demands(id).take(CHAINED * CHAINED).any(|other| other.layout == demand.layout);
        let (space, earlier) = (value.space, self.choices.last[id.index()].replace(self.choices.demands.len() as u32));
        self.choices.demands.push((demand, earlier));
        self.survey.values[id.index()].is_wanted = true;
        let Some(space) = space.filter(|_| is_new) else { return };

        self.survey.amounts[at..]
            .iter_mut()
            .zip(space.to(demand.layout))
            .for_each(|(made, route)| *made += weight * route);
        self.survey.spread(id);
        let home = self.survey.values[id.index()].weight;
        for Demand { layout, block, .. } in self.choices.demands(id).take(CHAINED) {
            let (start, had) = (home - self.weight(id, block), &mut self.survey.amounts[at + space.size()..]);
            if start == 0.0 {
                had.iter_mut().zip(space.from(layout)).for_each(|(had, route)| *had = least(*had, home * route));
            }
        }
    }

    /// Blames the first value on the way to this one that cannot be made.
    fn refusal(&self, mut id: Id) -> Diagnostic {
        let (survey, dag) = (&*self.survey, &self.survey.dag);
        let is_stuck = |id: &Id| {
            survey.values[id.index()].space.is_some() && survey.costs(*id).0.iter().all(|&cost| cost == NEVER)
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
fn converting(space: &Space, made: usize, wanted: &[(usize, Amount)]) -> Amount {
    let mut open: SmallVec<[(usize, Amount, Amount); 4]> =
        wanted.iter().map(|&(layout, weight)| (layout, weight, weight * space.to(layout)[made])).collect();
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
