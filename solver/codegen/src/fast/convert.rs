//! The conversions that take one value to the layouts that its users chose, each where it runs least often.

use smallvec::{SmallVec, smallvec};

use super::choices::{Choices, DemandId, Demander, Made, Total};
use super::costs::{Amount, NEVER};
use super::space::{Claim, Space};
use super::survey::Survey;
use super::tables::Listed;
use crate::select::{Policy, Skeleton};

/// How many dominators of a use are looked at for a block that runs less often.
const CLIMB: usize = 16;

/// Those of one value after another. A source is 0 for the value as it is made, and else counts the steps from 1.
#[derive(Default)]
pub struct Conversions {
    pub steps: Vec<Conversion>,
    /// The operands that take another source than the first.
    pub needs: Vec<Need>,
}

pub struct Conversion {
    pub source: u32,
    pub row: &'static Listed,
    pub layout: usize,
    pub block: usize,
}

#[derive(Clone, Copy)]
pub struct Need {
    pub demand: DemandId,
    pub source: u32,
    block: usize,
    layout: usize,
}

/// A layout that a value is in, and the source that has it there.
type Spot = (usize, u32);

impl Conversions {
    /// Finds those of a value, and gives their cost, or `None` where there is no route.
    #[inline]
    pub fn find(&mut self, survey: &Survey, choices: &Choices, made: &Made, policy: Policy) -> Option<Total> {
        self.steps.clear();
        self.needs.clear();
        let Some((space, way)) = survey.space(made.value).zip(made.choice.way) else { return Some(0.0) };
        let home = space.home.filter(|_| policy == Policy::NodeByNode);
        for (id, demand) in choices.demands(made.value).filter(|it| it.1.by == Demander::Operand) {
            let (block, layout) = (demand.block as usize, usize::from(demand.layout));
            if layout != way.result() || home.is_some() {
                self.needs.push(Need { demand: id, source: 0, block, layout });
            }
        }
        if self.needs.is_empty() && home.is_none() {
            return Some(0.0);
        }
        let (start, block) = ((way.result(), 0), survey.dag.places[made.value.index()].block);
        let mut converter = Converter { steps: &mut self.steps, skeleton: survey.skeleton, space, block, cost: 0.0 };
        match home {
            Some(home) => converter.each(start, home, &mut self.needs)?,
            None => converter.all(start, &mut self.needs)?,
        }
        Some(converter.cost)
    }
}

/// Its methods give `None` where there is no route.
struct Converter<'c> {
    steps: &'c mut Vec<Conversion>,
    skeleton: &'c Skeleton,
    space: &'c Space,
    /// The one that makes the value.
    block: usize,
    /// Of the steps that it has added.
    cost: Total,
}

impl Converter<'_> {
    /// Meets each need on its own, where it arises and by way of the type's layout, as node-by-node choice does.
    fn each(&mut self, start: Spot, home: usize, needs: &mut [Need]) -> Option<()> {
        let start = self.convert(start, home, self.block, |_| ())?;
        for need in needs {
            need.source = self.convert(start, need.layout, need.block, |_| ())?.1;
        }
        Some(())
    }

    /// Meets the needs together, each in the dominator that runs least often.
    fn all(&mut self, start: Spot, needs: &mut [Need]) -> Option<()> {
        let (space, own) = (self.space, self.block);
        self.hoist(needs);
        needs.sort_unstable_by_key(|need| (need.block, space.to(need.layout)[start.0].to_bits(), need.layout));
        let mut held: SmallVec<[Spot; 8]> = smallvec![start];
        let is_alike = |a: &Need, b: &Need| (a.block, a.layout) == (b.block, b.layout);
        if !is_alike(&needs[0], &needs[needs.len() - 1]) {
            let often = |block: usize| self.skeleton.blocks[block].weight as Amount;
            let claim = |alike: &[Need]| Claim { layout: alike[0].layout, weight: often(alike[0].block) };
            let fork = space.fork(Claim { layout: start.0, weight: often(own) }, needs.chunk_by(is_alike).map(claim));
            self.reach(&mut held, fork, own)?;
        }
        for here in needs.chunk_by_mut(|a, b| a.block == b.block) {
            let (kept, block) = (held.len(), here[0].block);
            for need in here {
                need.source = self.reach(&mut held, need.layout, block)?;
            }
            held.truncate(if block == own { held.len() } else { kept });
        }
        Some(())
    }

    fn hoist(&self, needs: &mut [Need]) {
        let (blocks, own, mut away) = (&self.skeleton.blocks, self.block, SmallVec::<[(usize, u64); 4]>::new());
        for need in needs.iter_mut() {
            let upwards = std::iter::successors(Some(need.block), |&at| blocks[at].dominator.filter(|_| at != own));
            let sites = upwards.take(CLIMB).chain([own]);
            need.block =
                sites.fold(need.block, |best, at| if blocks[at].weight <= blocks[best].weight { at } else { best });
            match away.iter_mut().find(|other| other.0 == need.layout) {
                Some(other) => other.1 += blocks[need.block].weight,
                None => away.push((need.layout, blocks[need.block].weight)),
            }
        }
        // Many colder blocks can add up to more than the value's own, which comes before them all.
        let is_dear = |layout: usize| away.iter().any(|other| other.0 == layout && other.1 >= blocks[own].weight);
        needs.iter_mut().filter(|need| is_dear(need.layout)).for_each(|need| need.block = own);
    }

    /// Converts from the nearest that is held, holds all that it passes, and gives the source.
    fn reach(&mut self, held: &mut SmallVec<[Spot; 8]>, layout: usize, block: usize) -> Option<u32> {
        let routes = self.space.to(layout);
        let nearest = *held.iter().min_by_key(|held| (routes[held.0].to_bits(), held.0 != layout))?;
        Some(self.convert(nearest, layout, block, |spot| held.push(spot))?.1)
    }

    fn convert(&mut self, mut at: Spot, layout: usize, block: usize, mut passed: impl FnMut(Spot)) -> Option<Spot> {
        let cost = Some(self.space.to(layout)[at.0]).filter(|&cost| cost < NEVER)?;
        self.cost += Total::from(cost) * self.skeleton.blocks[block].weight as Total;
        while at.0 != layout {
            let (row, next) = self.space.next(at.0, layout);
            self.steps.push(Conversion { source: at.1, row, layout: next, block });
            at = (next, self.steps.len() as u32);
            passed(at);
        }
        Some(at)
    }
}
