//! What has been chosen for a function's values, and the demands that this makes of their operands.

use std::ops::Range;

use lanelaw_spec::index_type;
use smallvec::SmallVec;

use super::menu::Way;
use super::survey::{Survey, room};
use crate::select::{Id, Kind, Values, within};

index_type!(
    /// Among those of one [`Choices`], in the order in which they were made.
    pub DemandId
);

/// A sum of weighted costs, in which a hot block does not drown a cold one.
pub type Total = f64;

/// One way of one of a value's candidates. With no way, the candidate's equal value takes over the demands.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub candidate: u32,
    pub way: Option<&'a Way>,
}

pub struct Choices<'a> {
    /// Users before their operands, but for a phi.
    pub made: Vec<Made<'a>>,
    /// Each with the one before it of the same value.
    demands: Vec<(Demand, Option<DemandId>)>,
    values: Vec<Wanted>,
}

#[derive(Clone, Copy, Default)]
struct Wanted {
    /// The last of a value's demands.
    last: Option<DemandId>,
    /// The equal value that has taken them over.
    heir: Option<Id>,
}

pub struct Made<'a> {
    pub value: Id,
    pub choice: Choice<'a>,
    /// Those that it hands over, or else one for each operand that is no constant.
    demands: Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Demand {
    pub value: Id,
    pub block: u32,
    pub layout: u8,
    pub by: Demander,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Demander {
    Operand,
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
    pub fn demands(&self) -> impl Iterator<Item = DemandId> + use<> {
        self.demands.clone().map(|number| DemandId::new(number as usize))
    }

    /// What it costs beyond its menu's bound. To be exact, a shuffle is synthesized.
    #[inline]
    pub fn surplus(&self, survey: &Survey, is_exact: bool) -> Total {
        let chosen = survey.candidates[self.choice.candidate as usize].menu.zip(self.choice.way);
        let each = chosen.map_or(0.0, |(menu, way)| survey.menus.surplus(menu, way, is_exact));
        Total::from(each) * Total::from(survey.values[self.value.index()].weight)
    }

    /// Gives each operand of its way, constants too, in the candidate's order.
    #[inline(always)]
    pub fn each_operand(&self, survey: &Survey, mut visit: impl FnMut(Demand)) {
        let candidate = &survey.candidates[self.choice.candidate as usize];
        let Some((menu, way)) = candidate.menu.zip(self.choice.way) else { return };
        let incoming =
            if let Kind::Phi(phi) = survey.dag[self.value].kind { Some(&survey.dag.phis[phi as usize]) } else { None };
        let own = survey.dag.places[self.value.index()].block;
        for (index, &value) in within(&survey.ids, &candidate.operands).iter().enumerate() {
            let (layout, block) =
                incoming.map_or_else(|| (menu.operand(way, index), own), |it| (way.result(), it[index].1));
            visit(Demand { value, block: block as u32, layout: layout as u8, by: Demander::Operand });
        }
    }
}

impl<'a> Choices<'a> {
    pub fn new(survey: &Survey) -> Choices<'a> {
        let count = room(survey.values.len());
        let (made, demands) = (Vec::with_capacity(count), Vec::with_capacity(2 * count));
        let mut values = Vec::with_capacity(count);
        values.resize(survey.values.len(), Wanted::default());
        Choices { made, demands, values }
    }

    pub fn are_like(&self, others: &Choices<'a>) -> bool {
        self.made.iter().map(|made| made.choice).eq(others.made.iter().map(|made| made.choice))
    }

    pub fn demand_count(&self) -> usize {
        self.demands.len()
    }

    pub fn demand(&self, id: DemandId) -> Demand {
        self.demands[id.index()].0
    }

    /// A value's demands, the last first.
    pub fn demands(&self, value: Id) -> impl Iterator<Item = (DemandId, Demand)> {
        self.back_from(self.values[value.index()].last)
    }

    /// Those of the same value that were made before one, the last first.
    pub fn before(&self, id: DemandId) -> impl Iterator<Item = Demand> {
        self.back_from(self.demands[id.index()].1).map(|(_, demand)| demand)
    }

    fn back_from(&self, mut next: Option<DemandId>) -> impl Iterator<Item = (DemandId, Demand)> {
        std::iter::from_fn(move || {
            let (id, demand);
            (id, (demand, next)) = (next?, self.demands[next?.index()]);
            Some((id, demand))
        })
    }

    /// The value that is made in place of one, as far as that is known yet.
    #[inline]
    pub fn heir(&self, mut value: Id) -> Id {
        while let Some(heir) = self.values[value.index()].heir {
            value = heir;
        }
        value
    }

    #[inline]
    pub fn add(&mut self, demand: Demand) -> DemandId {
        let (id, value) = (DemandId::new(self.demands.len()), self.heir(demand.value));
        self.demands.push((Demand { value, ..demand }, self.values[value.index()].last.replace(id)));
        id
    }

    /// Gives the demands that follow from it.
    pub fn take(&mut self, survey: &Survey, value: Id, choice: Choice<'a>) -> impl Iterator<Item = DemandId> + use<> {
        let mut made = Made { value, choice, demands: self.demands.len() as u32..0 };
        if choice.way.is_none() {
            self.bequeath(survey, value, survey.equal_of(choice));
        }
        made.each_operand(survey, |demand| {
            if survey.dag.known(demand.value).is_none() {
                self.add(demand);
            }
        });
        made.demands.end = self.demands.len() as u32;
        let demands = made.demands();
        self.made.push(made);
        demands
    }

    /// The heir hears of each layout once, from the block that runs most often, so a long line of heirs takes no longer.
    fn bequeath(&mut self, survey: &Survey, value: Id, heir: Id) {
        let mut heard = SmallVec::<[Demand; 4]>::new();
        let often = |demand: &Demand| survey.skeleton.blocks[demand.block as usize].weight;
        for (_, demand) in self.demands(value) {
            let by = if demand.by == Demander::Phi { Demander::Phi } else { Demander::Equal };
            match heard.iter_mut().find(|other| (other.layout, other.by) == (demand.layout, by)) {
                Some(other) if often(other) < often(&demand) => other.block = demand.block,
                Some(_) => {}
                None => heard.push(Demand { by, ..demand }),
            }
        }
        self.values[value.index()].heir = Some(heir);
        heard.into_iter().for_each(|demand| _ = self.add(demand));
    }

    /// Once all is chosen, moves the demands of operands to the values that are made in the end.
    pub fn finished(mut self) -> Choices<'a> {
        for value in self.made.iter().rev().filter(|made| made.choice.way.is_none()).map(|made| made.value) {
            let (heir, mut next) = (self.heir(value), self.values[value.index()].last);
            self.values[value.index()] = Wanted { last: None, heir: Some(heir) };
            while let Some(id) = next {
                let (demand, earlier) = &mut self.demands[id.index()];
                next = *earlier;
                if demand.by == Demander::Operand {
                    *earlier = self.values[heir.index()].last.replace(id);
                }
            }
        }
        self
    }
}
