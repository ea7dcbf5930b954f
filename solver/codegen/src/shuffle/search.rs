//! The search for one gather: a plan that is quick to find, and then better ones for as long as the budget lasts.
//!
//! Safe splits give every goal an estimate, which is a whole plan. A goal is refined by ranking all its splits by the
//! estimates of their goals and refining the goals of the best. Each pass widens that beam. The budget counts work,
//! and nothing is kept from one gather to the next, so the result depends on the goal alone.

use std::rc::Rc;

use lanelaw_model::instruction::{Cost, SIMPLE};
use rustc_hash::FxHashMap;

use super::bank::Bank;
use super::goal::Goal;
use super::plan::Plan;
use super::propose::{self, Proposal};
use super::split::Split;

/// How many splits of each goal are refined, pass by pass.
const BEAMS: [usize; 3] = [1, 2, 4];
/// In goals looked at. Past it, no further goal is refined.
const BUDGET: usize = 4000;

pub(super) fn search(bank: &Bank, goal: &Goal) -> Option<Plan> {
    let mut search = Search { bank, best: FxHashMap::default(), ranked: FxHashMap::default(), work: 0 };
    BEAMS.map(|beam| search.refine(goal, beam, Cost::MAX)).into_iter().next_back()?
}

struct Search<'a> {
    bank: &'a Bank<'a>,
    /// For goals that take several instructions. None while the estimate is being made, or if there is none.
    best: FxHashMap<Goal, Option<Plan>>,
    ranked: FxHashMap<Goal, Ranking>,
    work: usize,
}

struct Ranking {
    /// The best first, each with a cost that it cannot beat.
    splits: Rc<[(Split, Cost)]>,
    /// The widest beam that they have been refined with.
    beam: usize,
}

/// The least that a goal can cost if no one instruction meets it.
fn floor(goal: &Goal) -> Cost {
    SIMPLE * (goal.sources().len() as Cost).saturating_sub(1).max(2)
}

impl Search<'_> {
    fn direct(&mut self, goal: &Goal) -> Option<Plan> {
        self.work += 1;
        self.bank.direct(goal)
    }

    fn estimate(&mut self, goal: &Goal) -> Option<Plan> {
        if let Some(known) = self.best.get(goal) {
            return known.clone();
        }
        if let Some(plan) = self.direct(goal) {
            return Some(plan);
        }
        self.best.insert(goal.clone(), None);
        for split in propose::safe(self.bank, goal) {
            let plan = self.assemble(&split, Search::estimate);
            self.offer(goal, plan);
        }
        self.best[goal].clone()
    }

    /// The best plan known after this pass. Only those that cost less than `bound` are looked for.
    fn refine(&mut self, goal: &Goal, beam: usize, bound: Cost) -> Option<Plan> {
        let estimate = self.estimate(goal);
        let hopeless = floor(goal) >= bound.min(self.cost(goal));
        let refined = self.ranked.get(goal).is_some_and(|ranking| ranking.beam >= beam);
        if !self.best.contains_key(goal) || hopeless || refined || self.work > BUDGET {
            return estimate;
        }
        let splits = match self.ranked.remove(goal) {
            Some(ranking) => ranking.splits,
            None => self.rank(goal, bound),
        };
        self.ranked.insert(goal.clone(), Ranking { splits: splits.clone(), beam });
        for (split, least) in splits.iter().take(beam) {
            let slack = bound.min(self.cost(goal)).saturating_sub(*least);
            if slack > 0 {
                let plan =
                    self.assemble(split, |search, part| search.refine(part, beam, floor(part).saturating_add(slack)));
                self.offer(goal, plan);
            }
        }
        self.best[goal].clone()
    }

    /// Tries the goal's splits, and gives those that refining could still improve.
    fn rank(&mut self, goal: &Goal, bound: Cost) -> Rc<[(Split, Cost)]> {
        let mut open = Vec::new();
        // An estimate gives way to a split that costs the same, as the order of splits is the order of preference.
        let mut estimate = self.best.insert(goal.clone(), None).flatten();
        for propose in [propose::from_shape, propose::from_sources] {
            if self.cost(goal) <= floor(goal) {
                break;
            }
            for Proposal { split, promising } in propose(self.bank, goal) {
                self.work += 1;
                match self.assemble(&split, Search::direct) {
                    None if promising => open.push(split),
                    plan => self.offer(goal, plan),
                }
            }
            let plan = estimate.take();
            self.offer(goal, plan);
        }
        let mut ranked = Vec::new();
        for split in open {
            let least = self.least(&split);
            if least < bound.min(self.cost(goal)) {
                let plan = self.assemble(&split, Search::estimate);
                ranked.extend(plan.as_ref().map(|plan| (plan.cost, split, least)));
                self.offer(goal, plan);
            }
        }
        ranked.retain(|&(.., least)| least < self.cost(goal));
        ranked.sort_by_key(|&(cost, _, least)| (cost, least));
        ranked.into_iter().map(|(_, split, least)| (split, least)).collect()
    }

    fn least(&mut self, split: &Split) -> Cost {
        let last = if let Split::Last(code, _) = split { code.cost } else { 0 };
        last + split.goals().map(|part| self.direct(part).map_or_else(|| floor(part), |plan| plan.cost)).sum::<Cost>()
    }

    fn assemble(&mut self, split: &Split, mut solve: impl FnMut(&mut Self, &Goal) -> Option<Plan>) -> Option<Plan> {
        match split {
            Split::Last(code, operands) => {
                let operand =
                    |part: &Goal| if part.bytes().is_empty() { Some(None) } else { solve(self, part).map(Some) };
                Some(Plan::run(code, &operands.iter().map(operand).collect::<Option<Vec<_>>>()?))
            }
            Split::Staged(temporaries, rest) => {
                let last = solve(self, rest)?;
                let first = temporaries.iter().map(|(number, part)| Some((*number, solve(self, part)?)));
                Some(Plan::staged(first.collect::<Option<_>>()?, last))
            }
        }
    }

    fn cost(&self, goal: &Goal) -> Cost {
        self.best.get(goal).and_then(Option::as_ref).map_or(Cost::MAX, |plan| plan.cost)
    }

    fn offer(&mut self, goal: &Goal, plan: Option<Plan>) {
        if plan.as_ref().is_some_and(|plan| plan.cost < self.cost(goal)) {
            self.best.insert(goal.clone(), plan);
        }
    }
}
