//! The search for one gather: a plan that is quick to find, and then better ones for as long as the budget lasts.
//!
//! Safe splits give every goal an estimate, which is a whole plan. A goal is refined by ranking all its splits by the
//! estimates of their goals and refining the goals of the best. Each pass widens that beam. The budget counts work,
//! and nothing is kept from one gather to the next, so the result depends on the goal alone.

use std::rc::Rc;

use lanelaw_model::instruction::{Cost, SIMPLE};
use rustc_hash::FxHashMap;

use super::Byte;
use super::bank::Bank;
use super::goal::{Goal, distinct};
use super::plan::{LIKELY_COPY, Plan};
use super::propose::{self, Proposal};
use super::split::Split;

/// How many splits of each goal are refined, pass by pass.
const BEAMS: [usize; 3] = [1, 2, 4];
/// How many instructions of the best plan so far add to the budget.
const BUDGETED_STEPS: usize = 10;
/// Safe splits end sooner than this where a target has the moves that they count on.
const DEEPEST: usize = 24;

/// How many goals may be looked at for each instruction of the best plan so far.
#[derive(Clone, Copy)]
pub enum Effort {
    Quick = 6,
    Thorough = 300,
}

/// One instruction's cost if that is enough, and otherwise a guess. If one can gather from the first two sources, each
/// further source takes another. If not, each is moved and merged, and it takes more to move elements that are too small
/// for the target, or far. But within a block, bytes that move alike take no more than a shift, a mask and a merge.
pub(super) fn estimate(bank: &Bank, goal: &Goal) -> Option<Cost> {
    let pairwise = || {
        let sources = goal.sources();
        let first = sources.get(..2).filter(|_| sources.len() > 2)?;
        let pair = goal.map(|pick| if first.contains(&pick.source) { pick.byte() } else { Byte::Any });
        Some(bank.direct(&pair)?.cost * (sources.len() as Cost - 1))
    };
    bank.direct(goal).map(|plan| plan.cost).or_else(pairwise).or_else(|| {
        bank.catalog(goal.reach()).moves.or.as_ref()?;
        let is_far = goal.block() > bank.bytes(0) && goal.grain() < bank.crossing_grain();
        let each = 1 + 4 * usize::from(goal.grain() < bank.finest_grain()) + usize::from(is_far);
        let mut steps = goal.sources().len() * (each + 1);
        if goal.block() <= bank.bytes(0) {
            let groups = distinct(goal.picks().map(|pick| (pick.source, pick.displacement())));
            steps = steps.min(groups.iter().map(|&(_, displacement)| 2 + usize::from(displacement != 0)).sum());
        }
        Some(SIMPLE * (steps - 1).max(2) as Cost + LIKELY_COPY)
    })
}

pub(super) fn search(bank: &Bank, goal: &Goal, effort: Effort) -> Option<Plan> {
    let mut search = Search {
        bank,
        effort,
        root: goal,
        direct: FxHashMap::default(),
        best: FxHashMap::default(),
        ranked: FxHashMap::default(),
        work: 0,
        depth: 0,
    };
    BEAMS.map(|beam| search.refine(goal, beam, usize::MAX)).into_iter().next_back()?
}

struct Search<'a> {
    bank: &'a Bank,
    effort: Effort,
    root: &'a Goal,
    /// What [`Bank::direct`] has said.
    direct: FxHashMap<Goal, Option<Plan>>,
    /// For goals that take several instructions. None while the estimate is being made, or if there is none.
    best: FxHashMap<Goal, Option<Plan>>,
    ranked: FxHashMap<Goal, Ranking>,
    work: usize,
    /// How many estimates are being made.
    depth: usize,
}

struct Ranking {
    /// The best first, each with the fewest instructions that it can take.
    splits: Rc<[(Split, usize)]>,
    /// The widest beam that they have been refined with.
    beam: usize,
}

/// The fewest instructions that can meet a goal that no one instruction meets.
fn floor(goal: &Goal) -> usize {
    goal.sources().len().saturating_sub(1).max(2)
}

impl Search<'_> {
    fn direct(&mut self, goal: &Goal) -> Option<Plan> {
        if let Some(known) = self.direct.get(goal) {
            return known.clone();
        }
        self.work += 1;
        self.direct.entry(goal.clone()).or_insert(self.bank.direct(goal)).clone()
    }

    fn estimate(&mut self, goal: &Goal) -> Option<Plan> {
        if let Some(known) = self.best.get(goal) {
            return known.clone();
        }
        if let Some(plan) = self.direct(goal) {
            return Some(plan);
        }
        self.best.insert(goal.clone(), None);
        self.depth += 1;
        for split in if self.depth > DEEPEST { Vec::new() } else { propose::safe(self.bank, goal) } {
            let plan = self.assemble(&split, Search::estimate);
            self.offer(goal, plan);
        }
        self.depth -= 1;
        self.best[goal].clone()
    }

    /// The best plan known after this pass. Only those of fewer than `bound` instructions are looked for.
    fn refine(&mut self, goal: &Goal, beam: usize, bound: usize) -> Option<Plan> {
        let estimate = self.estimate(goal);
        let hopeless = floor(goal) >= bound || self.is_ideal(goal);
        let spent = self.work > self.effort as usize * self.steps(self.root).min(BUDGETED_STEPS);
        let refined = self.ranked.get(goal).is_some_and(|ranking| ranking.beam >= beam);
        if !self.best.contains_key(goal) || hopeless || refined || spent {
            return estimate;
        }
        let splits = match self.ranked.remove(goal) {
            Some(ranking) => ranking.splits,
            None => self.rank(goal, bound),
        };
        self.ranked.insert(goal.clone(), Ranking { splits: splits.clone(), beam });
        for (split, least) in splits.iter().take(beam) {
            let slack = bound.min(self.steps(goal)).saturating_sub(*least);
            if slack > 0 {
                let plan =
                    self.assemble(split, |search, part| search.refine(part, beam, floor(part).saturating_add(slack)));
                self.offer(goal, plan);
            }
        }
        self.best[goal].clone()
    }

    /// Tries the goal's splits, and gives those that refining could still improve.
    fn rank(&mut self, goal: &Goal, bound: usize) -> Rc<[(Split, usize)]> {
        let mut open = Vec::new();
        // An estimate gives way to a split that costs the same, as the order of splits is the order of preference.
        let mut estimate = self.best.insert(goal.clone(), None).flatten();
        for propose in [propose::from_shape, propose::from_sources] {
            if self.is_ideal(goal) {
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
            if least < bound.min(self.steps(goal)) {
                let plan = self.assemble(&split, Search::estimate);
                ranked.extend(plan.as_ref().map(|plan| (plan.cost, split, least)));
                self.offer(goal, plan);
            }
        }
        ranked.retain(|&(.., least)| least < self.steps(goal));
        ranked.sort_by_key(|&(cost, _, least)| (cost, least));
        ranked.into_iter().map(|(_, split, least)| (split, least)).collect()
    }

    fn least(&mut self, split: &Split) -> usize {
        let last = if let Split::Last(code, _) = split { code.sequence.steps.len() } else { 0 };
        last + split.goals().map(|part| self.direct(part).map_or_else(|| floor(part), |plan| plan.steps)).sum::<usize>()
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

    fn steps(&self, goal: &Goal) -> usize {
        self.best.get(goal).and_then(Option::as_ref).map_or(usize::MAX, |plan| plan.steps)
    }

    /// Whether no plan can be cheaper by as much as a copy.
    fn is_ideal(&self, goal: &Goal) -> bool {
        self.cost(goal) < SIMPLE * floor(goal) as Cost + LIKELY_COPY
    }

    fn offer(&mut self, goal: &Goal, plan: Option<Plan>) {
        if plan.as_ref().is_some_and(|plan| plan.cost < self.cost(goal)) {
            self.best.insert(goal.clone(), plan);
        }
    }
}
