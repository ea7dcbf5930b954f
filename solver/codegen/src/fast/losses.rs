//! Which equations keep bringing in values to no purpose. A long function gives those up, as each value takes memory.
//!
//! An equation is judged against one set of rivals at a time, so it is given up only where what beat it is there too.

use std::hash::BuildHasher;
use std::ptr;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::costs::margin;
use super::equals::Equal;
use super::menu::Shortlist;
use super::survey::{Candidate, Survey};
use super::tables::Equation;
use super::value::Value;
use crate::select::{Id, Kind};

/// After so many losses in a row, an equation is not applied in that contest again.
const MOST_LOSSES: u8 = 64;

/// A digest of some ways to make a value, by their addresses. A clash only makes a choice dearer than it need be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Contest(u64);

impl Contest {
    pub fn with(self, equation: &Equation) -> Contest {
        Contest(FxBuildHasher.hash_one((self, ptr::from_ref(equation))))
    }
}

/// By the contest of all rivals, with the loser added once more.
#[derive(Default)]
pub struct Losses(FxHashMap<Contest, u8>);

impl Losses {
    pub fn is_given_up(&self, contest: Contest) -> bool {
        self.0.get(&contest) == Some(&MOST_LOSSES)
    }
}

impl<'a> Survey<'a> {
    /// That of the rules that match a value.
    #[cold]
    pub fn contest(&mut self, id: Id, shortlist: &'a Shortlist) -> Contest {
        let (candidates, ids, constants) = (self.candidates.len(), self.ids.len(), self.constants.len());
        self.match_idioms(id, shortlist, self.dag[id].kind == Kind::Branch);
        self.ids.truncate(ids);
        self.constants.truncate(constants);
        let add = |before, it: Candidate| FxBuildHasher.hash_one((before, it.menu.map(ptr::from_ref)));
        Contest(self.candidates.drain(candidates..).fold(FxBuildHasher.hash_one(self.dag[id].ty), add))
    }

    /// For a value that has just been priced, whose last candidates are these. One has lost if it costs clearly more
    /// than the value's best, both where it is cheapest and in its type's own layout.
    #[cold]
    pub fn count_losses(&mut self, id: Id, equals: &[Equal]) {
        for (equal, candidate) in equals.iter().zip(self.candidates.len() - equals.len()..) {
            let (value, other) = (&self.values[id.index()], &self.values[equal.value.index()]);
            let excess = self.base(value, &self.candidates[candidate]) - value.own - margin(value.weight);
            let has = |value: &Value, layout: usize| self.ledger.had(value.account)[layout];
            let home = value.space.and_then(|space| space.home);
            let has_lost = excess > 0.0 && home.is_none_or(|home| excess + has(other, home) > has(value, home));
            if let Some(count) = equal.contest.map(|contest| self.losses.0.entry(contest).or_default()) {
                *count = if has_lost { MOST_LOSSES.min(*count + 1) } else { 0 };
            }
        }
    }
}
