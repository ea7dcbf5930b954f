//! Proves claims about a path, with as few of its names unfolded as will do.

use std::cell::{Cell, RefCell};
use std::path::Path;

use lanelaw_spec::term::{Formula, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::unknowns;
use super::{Halt, Outcome, Walk};
use crate::decide::{Decider, Evidence, Failure};

/// The steps of the largest formula that is asked about.
const LARGEST_FORMULA: usize = 60_000;
/// How many times only the latest names are unfolded, before all are.
const GENTLE_ROUNDS: usize = 4;
/// The steps of all the formulas of one function.
const MOST_WORK: usize = 40_000_000;
/// For guesses and for obligations: z3's limit in each round, and on all its work for one function.
const LIMITS: [(&[u32], i64); 2] =
    [(&[300_000, 4_000_000], 30_000_000), (&[300_000, 4_000_000, 30_000_000], 50_000_000)];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Need {
    /// A shortcut, which the proof may do without.
    Guess,
    Obligation,
}

/// z3, and what it has said so far. It outlasts the terms of any one attempt.
pub struct Judge {
    deciders: [Decider; 2],
    /// `None` where z3 gave up.
    answers: RefCell<FxHashMap<(Formula, Need), Option<bool>>>,
    work: Cell<usize>,
    pub evidence: RefCell<Evidence>,
}

impl Judge {
    pub fn new(cache: Option<&Path>) -> Judge {
        let deciders = LIMITS.map(|(limits, allowance)| Decider::within(cache, limits, allowance));
        Judge { deciders, answers: RefCell::default(), work: Cell::new(0), evidence: RefCell::default() }
    }

    pub fn is_spent(&self) -> bool {
        self.work.get() > MOST_WORK
    }

    /// Whether the claim holds for all values of its unknowns, and those unknowns.
    pub fn decide(&self, claim: Term, need: Need) -> (Option<bool>, Vec<Term>) {
        if let Some(value) = claim.value() {
            return (Some(value == 1), Vec::new());
        }
        let (formula, unknowns) = Formula::of(claim);
        self.work.set(self.work.get() + formula.steps().len());
        let key = (formula, need);
        if let Some(&answer) = self.answers.borrow().get(&key) {
            return (answer, unknowns);
        } else if key.0.steps().len() > LARGEST_FORMULA || self.is_spent() {
            return (None, unknowns);
        }
        let answer = match self.deciders[need as usize].hopeful(&key.0, &unknowns, &mut self.evidence.borrow_mut()) {
            Ok(()) => Some(true),
            Err(Failure::Falsified(_)) => Some(false),
            Err(Failure::Undecided) => None,
        };
        self.answers.borrow_mut().insert(key, answer);
        (answer, unknowns)
    }
}

impl Walk<'_> {
    /// Notes something that holds on this path, or without which the source's behaviour is undefined.
    pub fn assume(&mut self, fact: Term) -> Outcome<()> {
        if fact == Term::FALSE || self.is_replay() && fact != Term::TRUE {
            return Err(Halt::Over);
        } else if fact != Term::TRUE && !self.facts.contains(&fact) {
            self.possible &= self.truths(fact);
            self.facts.push(fact);
        }
        Ok(())
    }

    /// Whether a claim holds whatever the path. The names in `about` are unfolded from the start.
    pub fn always(&self, claim: Term, about: Term) -> bool {
        self.always_within(claim, about, (Need::Guess, usize::MAX)) == Some(true)
    }

    /// The same, with so many rounds of unfolding. It is `None` if z3 gave up.
    pub fn always_within(&self, claim: Term, about: Term, effort: (Need, usize)) -> Option<bool> {
        self.follows(claim, FxHashSet::from_iter(unknowns(about)), &[], effort)
    }

    /// Whether a claim holds on this path.
    pub fn holds(&self, claim: Term, need: Need) -> bool {
        if claim == Term::TRUE || self.facts.contains(&claim) {
            return true;
        }
        let is_hopeless = self.is_replay() && need == Need::Obligation || !self.truths(claim) & self.possible != 0;
        !is_hopeless && self.follows(claim, FxHashSet::default(), &self.facts, (need, usize::MAX)) == Some(true)
    }

    /// Holds the machine to a claim. In a replay a claim that is not settled counts for nothing.
    pub fn require(&self, claim: Term, fault: impl FnOnce() -> String) -> Outcome<()> {
        if self.holds(claim, Need::Obligation) || self.is_replay() && claim != Term::FALSE {
            return Ok(());
        }
        Err(Halt::Fault(self.position, fault()))
    }

    fn follows(
        &self,
        claim: Term,
        mut released: FxHashSet<Term>,
        facts: &[Term],
        (need, rounds): (Need, usize),
    ) -> Option<bool> {
        let (names, judge) = (self.world.names.borrow(), &self.world.task.judge);
        for round in 0..rounds {
            let (opens, mut done) =
                (|name| !names.adopted.contains(&name) || released.contains(&name), self.ties.clone());
            let open = names.unfold(claim, &opens, &mut done);
            let (mut answer, mut kept) = judge.decide(open, need);
            let has_names = |kept: &[Term]| kept.iter().any(|&name| names.definition(name).is_some());
            if answer == Some(false) && !facts.is_empty() {
                // A fact on other unknowns helps only by showing that the path cannot be taken.
                let facts = facts.iter().map(|&fact| names.unfold(fact, &opens, &mut done));
                let (own, takes_all) = (FxHashSet::from_iter(&kept), !has_names(&kept) && self.possible == 0);
                let (near, far): (Vec<Term>, _) =
                    facts.partition(|&fact| unknowns(fact).iter().any(|it| own.contains(it)));
                (answer, kept) = judge.decide(Term::all(near.clone()).implies(open), need);
                if answer == Some(false) && takes_all && !far.is_empty() {
                    (answer, kept) = judge.decide(Term::all(near.into_iter().chain(far)).implies(open), need);
                }
            }
            if answer != Some(false) || !has_names(&kept) {
                return answer;
            }
            let generation = |name: &Term| names.definition(*name).map(|definition| definition.generation);
            let latest = kept.iter().map(generation).max().flatten();
            released.extend(kept.iter().filter(|name| round >= GENTLE_ROUNDS || generation(name) == latest));
        }
        Some(false)
    }
}
