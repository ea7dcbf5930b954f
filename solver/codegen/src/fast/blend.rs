//! Takes the better of two sets of choices in each place where they differ.
//!
//! A value's cost follows from its own way and from its users' demands. So a value that is made differently is tied to
//! each operand that it asks something else of. What is tied together, a region, can take either side whatever the other
//! regions take, and the blend costs no more than either.

use super::bill::Bill;
use super::choices::{Choices, Made, Total};
use super::survey::Survey;
use crate::select::Id;

/// For each value, another of its region, which leads to the one that stands for it.
struct Regions(Vec<u32>);

impl Regions {
    fn of(&mut self, value: Id) -> usize {
        let mut at = value.index();
        while self.0[at] as usize != at {
            self.0[at] = self.0[self.0[at] as usize];
            at = self.0[at] as usize;
        }
        at
    }

    fn tie(&mut self, a: Id, b: Id) {
        let (a, b) = (self.of(a), self.of(b));
        self.0[a] = b as u32;
    }
}

/// Where they cost the same, the first stays.
pub fn blend<'a>(survey: &Survey<'a>, sides: [Choices<'a>; 2]) -> Choices<'a> {
    let mut made: Vec<[Option<&Made>; 2]> = vec![[None; 2]; survey.values.len()];
    for (side, choices) in sides.iter().enumerate() {
        choices.made.iter().for_each(|it| made[it.value.index()][side] = Some(it));
    }
    let differs = |value: Id| matches!(made[value.index()].map(|it| Some(it?.choice)), [a, b] if a != b);
    let mut regions = Regions((0..made.len() as u32).collect());
    for (side, choices) in sides.iter().enumerate() {
        for own in &choices.made {
            if own.choice.way.is_none() {
                regions.tie(own.value, survey.equal_of(own.choice));
            } else if differs(own.value) {
                let other = made[own.value.index()][1 - side].filter(|other| other.choice.way.is_some());
                let mut others = other.into_iter().flat_map(Made::demands).map(|it| sides[1 - side].demand(it));
                for demand in own.demands().map(|number| choices.demand(number)) {
                    if others.next().is_none_or(|other| (other.value, other.layout) != (demand.value, demand.layout)) {
                        regions.tie(own.value, demand.value);
                    }
                }
            }
        }
    }

    let differing = Vec::from_iter(survey.sequence.iter().copied().filter(|&value| differs(value)));
    let mut costs: Vec<Option<[Total; 2]>> = vec![None; made.len()];
    differing.iter().for_each(|&value| costs[regions.of(value)] = Some([0.0; 2]));
    let is_listed = |made: &&Made| survey.dag[made.value].ty.lanes.min.is_power_of_two();
    for (side, choices) in sides.iter().enumerate() {
        let mut bill = Bill::new(survey, choices);
        for made in &choices.made {
            if let Some(region) = &mut costs[regions.of(made.value)] {
                let cost = if is_listed(&made) { bill.listed(made) } else { bill.built(made) };
                region[side] += cost.unwrap_or(Total::INFINITY);
            }
        }
    }
    // A shuffle is slow to price, so the second side's are priced only in a region that it may still win.
    for (side, choices) in sides.iter().enumerate() {
        for made in choices.made.iter().filter(|made| differs(made.value)).filter(is_listed) {
            if let Some(region) = costs[regions.of(made.value)].as_mut().filter(|it| side == 0 || it[1] < it[0]) {
                region[side] += made.surplus(survey, true);
            }
        }
    }
    let mut better = |value: Id| usize::from(matches!(costs[regions.of(value)], Some([a, b]) if b < a));
    let mut wins = [false; 2];
    differing.iter().for_each(|&value| wins[better(value)] = true);
    if wins != [true; 2] {
        let [first, second] = sides;
        return if wins[1] { second } else { first };
    }
    let mut blended = Choices::new(survey);
    for &value in survey.sequence.iter().rev() {
        if let Some(made) = made[value.index()][better(value)] {
            _ = blended.take(survey, value, made.choice);
        }
    }
    let blended = blended.finished();
    let built = |choices: &Choices<'a>| {
        let mut bill = Bill::new(survey, choices);
        choices.made.iter().map(|made| bill.built(made).unwrap_or(Total::INFINITY)).sum::<Total>()
    };
    debug_assert!(sides.iter().all(|side| built(&blended) <= 1.05 * built(side)), "regions are independent");
    blended
}
