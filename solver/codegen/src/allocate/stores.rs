//! The transfers into spills that a parallel move has still to do. An edge may have thousands, so none is searched for.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use lanelaw_model::register::ClassId;

use super::parallel::{Location, Transfer};
use crate::allocated::SpillId;

/// A place that is read, and what it holds.
type Source = (Location, ClassId);

#[derive(Default)]
pub(super) struct Stores {
    by_destination: BTreeMap<SpillId, Transfer>,
    by_source: BTreeSet<(Source, SpillId)>,
    /// The destinations that may be read no more, after whether their store needs a register to carry it.
    unlocked: BTreeSet<(bool, SpillId)>,
}

const LAST: SpillId = SpillId::new(u32::MAX as usize);

impl Stores {
    pub fn is_empty(&self) -> bool {
        self.by_destination.is_empty()
    }

    pub fn add(&mut self, to: SpillId, transfer: Transfer) {
        let earlier = self.by_destination.insert(to, transfer);
        debug_assert!(earlier.is_none(), "a spill is written once");
        self.by_source.insert(((transfer.from, transfer.classes[0]), to));
        self.unlock(to);
    }

    fn remove(&mut self, to: SpillId) -> Option<Transfer> {
        let transfer = self.by_destination.remove(&to)?;
        self.by_source.remove(&((transfer.from, transfer.classes[0]), to));
        Some(transfer)
    }

    /// Notes that a spill has one reader less.
    pub fn unlock(&mut self, spill: SpillId) {
        if let Some(transfer) = self.by_destination.get(&spill) {
            self.unlocked.insert((!matches!(transfer.from, Location::Register(_)), spill));
        }
    }

    /// Takes one whose destination neither a store nor a load still reads. Those from registers go first.
    pub fn take_ready(&mut self, is_loaded: impl Fn(Location) -> bool) -> Option<Transfer> {
        while let Some((_, to)) = self.unlocked.pop_first() {
            if self.reader(Location::Spill(to)).is_none()
                && !is_loaded(Location::Spill(to))
                && let Some(transfer) = self.remove(to)
            {
                return Some(transfer);
            }
        }
        None
    }

    /// Takes one that reads a place.
    pub fn take_reader(&mut self, from: Location) -> Option<Transfer> {
        self.remove(self.reader(from)?.1)
    }

    pub fn reader(&self, from: Location) -> Option<(Source, SpillId)> {
        self.by_source.range(((from, ClassId::new(0)), SpillId::new(0))..).next().copied().filter(|it| it.0.0 == from)
    }

    /// Each once, and those in registers first.
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        let after = |&source: &Source| Some(self.by_source.range((Excluded((source, LAST)), Unbounded)).next()?.0);
        std::iter::successors(self.by_source.first().map(|it| it.0), after)
    }

    /// What is read from the first destination.
    pub fn obstacle(&self) -> Option<Source> {
        Some(self.reader(Location::Spill(*self.by_destination.first_key_value()?.0))?.0)
    }
}
