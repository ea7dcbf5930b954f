//! The backward pass: each value that something wants takes the way that is cheapest with the conversions to what its
//! users chose, and makes its own demands.

use lanelaw_spec::diagnostic::Diagnostic;
use smallvec::SmallVec;

use super::cheapest::{CHAINED, Cheapest};
use super::choices::{Choices, Demand, DemandId, Demander};
use super::costs::{Amount, NEVER, least, lowest, update};
use super::menu::Menu;
use super::space::Claim;
use super::surprises::{Surprise, Surprises};
use super::survey::{Survey, room};
use super::value::{Settled, Value};
use crate::select::{self, Id, Values, within};

/// How far a phi's users trust that it will take the layout foreseen for it.
const FORESIGHT: Amount = 0.5;

struct Chooser<'s, 'a> {
    survey: &'s mut Survey<'a>,
    choices: Choices<'a>,
    /// Whether each value has had its turn.
    is_past: Vec<bool>,
    surprises: Surprises,
}

pub fn choose<'a>(survey: &mut Survey<'a>) -> Result<(Choices<'a>, Surprises), Diagnostic> {
    let (choices, is_past) = (Choices::new(survey), vec![false; room(survey.values.len())]);
    let mut chooser = Chooser { survey, choices, is_past, surprises: Surprises::default() };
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
    Ok((chooser.choices.finished(), chooser.surprises))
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
        let expected = involved.find_map(|id| survey.values[id.index()].expected());
        let Cheapest { layout, .. } = survey.cheapest(phi, expected.as_slice()).ok_or_else(|| self.refusal(phi))?;
        let mut often = 0.0;
        for (value, block) in later {
            let demand = Demand { value, block: block as u32, layout: layout as u8, by: Demander::Phi };
            often += FORESIGHT * self.claim(demand).weight;
            let number = self.choices.add(demand);
            self.heed(number);
        }
        let routes = space.from(layout);
        self.survey.reprice(phi, |made| update(made, routes, |cost, route| cost + often * route));
        Ok(())
    }

    fn want(&mut self, id: Id) {
        let value = &mut self.survey.values[id.index()];
        (value.is_wanted, value.has_changed) = (true, true);
    }

    /// A conversion runs in the value's block or in its user's, whichever runs less often.
    fn claim(&self, Demand { value, block, layout, .. }: Demand) -> Claim {
        let often = self.survey.skeleton.blocks[block as usize].weight as Amount;
        Claim { layout: layout.into(), weight: least(self.survey.values[value.index()].weight, often) }
    }

    /// One for each layout that a value is wanted in.
    fn wanted(&self, value: Id) -> SmallVec<[Claim; 4]> {
        let mut wanted = SmallVec::<[Claim; 4]>::new();
        if let Value { home: Some(layout), weight, .. } = self.survey.values[value.index()] {
            wanted.push(Claim { layout: layout.into(), weight });
            return wanted;
        }
        for claim in self.choices.demands(value).map(|(_, demand)| self.claim(demand)) {
            match wanted.iter_mut().find(|other| other.layout == claim.layout) {
                Some(other) => other.weight = other.weight.max(claim.weight),
                None => wanted.push(claim),
            }
        }
        wanted
    }

    fn decide(&mut self, id: Id) -> Result<(), Diagnostic> {
        let wanted = self.wanted(id);
        if let Some(choice) = self.survey.values[id.index()].settled.and_then(|settled| settled.meeting(&wanted)) {
            self.choices.take(self.survey, id, choice).for_each(|number| self.heed(number));
            return Ok(());
        }
        let Cheapest { choice, layout, cost } = self.survey.cheapest(id, &wanted).ok_or_else(|| self.refusal(id))?;
        if let (&Value { uses: 1, home: None, phi: None, own, .. }, &[claim]) =
            (&self.survey.values[id.index()], &wanted[..])
        {
            self.surprises.add(id, Surprise::Outdated, cost - own - self.survey.charge(id, claim));
        }
        self.survey.values[id.index()].settled = Some(Settled::new(&wanted, choice));
        self.choices.take(self.survey, id, choice).for_each(|number| self.heed(number));

        // A phi that is still to choose must see where the value really is. What it foresaw may be why that is dear.
        let is_foreseen = self.choices.demands(id).any(|(_, demand)| demand.by == Demander::Phi);
        if let Some(space) = self.survey.values[id.index()].space.filter(|_| is_foreseen) {
            self.survey.reprice(id, |made| {
                made.fill(NEVER);
                made[layout] = 0.0;
            });
            if wanted.len() > 1 {
                for claim in wanted {
                    self.surprises.add(id, Surprise::Wanted(claim), claim.weight * space.to(claim.layout)[layout]);
                }
            }
        }
        Ok(())
    }

    /// Takes note of a new demand.
    #[inline]
    fn heed(&mut self, number: DemandId) {
        let demand @ Demand { value: id, layout, by, .. } = self.choices.demand(number);
        let value = &mut self.survey.values[id.index()];
        value.chosen_uses += u32::from(by != Demander::Phi);
        let (is_shared, is_late) = (value.uses > 1 && !value.is_fixed, value.has_changed);
        self.want(id);
        let is_new = || self.choices.before(number).take(CHAINED * CHAINED).all(|other| other.layout != layout);
        if is_shared && !self.is_past[id.index()] && is_new() {
            self.announce(number, self.claim(demand), is_late);
        }
    }

    /// Tells a shared value's other users of the first demand for a layout. It is late if one has counted on another.
    fn announce(&mut self, number: DemandId, claim: Claim, is_late: bool) {
        let id = self.choices.demand(number).value;
        if is_late {
            self.surprises.add(id, Surprise::Wanted(claim), self.survey.charge(id, claim));
        }
        self.survey.discount(id, claim);
        for earlier in self.choices.before(number).take(CHAINED - 1) {
            self.survey.grant(id, self.claim(earlier));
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
        let has_way = |menu: &Menu| menu.ways.iter().any(|way| survey.menus.surplus(menu, way, false) < NEVER);
        let has_ways = candidates(id).filter_map(|candidate| candidate.menu).any(has_way);
        select::refusal(dag.target(), &dag[id].kind, dag[id].ty, dag.places[id.index()], has_ways)
    }
}
