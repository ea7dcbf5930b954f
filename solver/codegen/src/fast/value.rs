//! What is known of one value while a function's ways are chosen.

use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::choices::Choice;
use super::costs::Amount;
use super::ledger::Account;
use super::lineage::{Batches, Lineage};
use super::menu::Way;
use super::space::{Claim, Space};
use crate::select::Id;

#[derive(Clone, Default)]
pub struct Value<'a> {
    pub stage: Stage,
    /// `None` for a constant and for an effect.
    pub space: Option<&'a Space>,
    /// The layout that the policy keeps it in between operations, if there is one.
    pub home: Option<u8>,
    /// The choice that it has been found to need since it was last priced.
    pub settled: Option<Settled<'a>>,
    /// Its number, if it is one.
    pub phi: Option<u32>,
    pub account: Account,
    /// What the cheapest layout costs.
    pub own: Amount,
    /// The same with its part of what it is made from: of its own batch, and of all but the imported values.
    pub whole: [Amount; 2],
    /// How often its block runs.
    pub weight: Amount,
    /// It is made in no layout of a lower [`Space::rank`].
    pub rank: u16,
    /// A batch's uses of its ancestors' values are not counted, since they only replace others.
    pub uses: u32,
    /// Those of them by batches that are alternatives to its own, and so share no cost.
    pub rival_uses: u32,
    /// Those of them that lead to the same shared value or effect as another.
    pub joined_uses: u32,
    /// That which its last counted use leads to.
    pub leads_to: Option<Id>,
    /// The imported value that its batch, or the first that it descends from, stands in for.
    pub origin: Option<Id>,
    /// How many of its uses some candidate in its batch does without.
    pub spared_uses: u32,
    /// The last value that has such a candidate, and how many of those are its.
    pub last_sparer: Option<(Id, u32)>,
    /// The batches whose equalities are credited with doing without it. They cannot count on it as well.
    pub spared_by: Batches,
    /// Whether its uses may have become more on the way.
    pub is_reused: bool,
    pub lineage: Lineage,
    /// Whether an earlier round made it after all, though it could be spared.
    pub is_kept: bool,
    /// Whether an earlier round found that its prices no longer held.
    pub is_outdated: bool,
    /// Whether its shuffles are synthesized to price them.
    pub is_exact: bool,
    /// Whether its prices stay as they are in this round, whatever its users choose.
    pub is_fixed: bool,
    /// Whether they were found anew for this round.
    pub is_repriced: bool,
    /// Whether a chosen way takes it.
    pub is_wanted: bool,
    /// How many of its uses have been chosen.
    pub chosen_uses: u32,
    /// Whether its users have been told of a choice.
    pub has_changed: bool,
    /// The layout and the weight of the [`Claim`] that its users are to count on in this round.
    pub expected: Option<(u8, Amount)>,
    pub traits: u64,
    /// The values that equal it, and those that equal them.
    pub equals: Range<u32>,
    pub candidates: Range<u32>,
    /// The value that an equality brought it in for, and the values that are then needless.
    pub replaces: Option<(Id, Range<u32>)>,
}

/// A [`Choice`], with a digest of the claims that it was made for where that has spare room. A clash only makes a
/// choice dearer than it need be.
#[derive(Clone, Copy)]
pub struct Settled<'a> {
    digest: NonZeroU32,
    candidate: u32,
    way: Option<&'a Way>,
}

impl<'a> Settled<'a> {
    #[inline]
    pub fn new(claims: &[Claim], Choice { candidate, way }: Choice<'a>) -> Settled<'a> {
        Settled { digest: digest(claims), candidate, way }
    }

    /// The choice, if it was made for these claims.
    #[inline]
    pub fn meeting(self, claims: &[Claim]) -> Option<Choice<'a>> {
        (self.digest == digest(claims)).then_some(Choice { candidate: self.candidate, way: self.way })
    }
}

#[inline]
fn digest(claims: &[Claim]) -> NonZeroU32 {
    let add = |before, claim: &Claim| FxBuildHasher.hash_one((before, claim.layout, claim.weight.to_bits()));
    NonZeroU32::MIN | claims.iter().fold(0, add) as u32
}

impl Value<'_> {
    pub fn expected(&self) -> Option<Claim> {
        self.expected.map(|(layout, weight)| Claim { layout: layout.into(), weight })
    }

    /// How many users its cost is divided among.
    #[inline]
    pub fn payers(&self) -> Amount {
        (self.uses - self.rival_uses).max(1) as Amount
    }

    /// Whether each of those could do without it.
    #[inline]
    pub fn may_be_spared(&self) -> bool {
        !self.is_kept && self.payers() <= self.spared_uses.max(1) as Amount
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
    #[default]
    Unseen,
    Open,
    Done,
}
