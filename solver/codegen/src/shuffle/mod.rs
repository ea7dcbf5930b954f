//! Shuffle synthesis: finds instructions that put wanted bytes into one register.
//!
//! It knows no target. What each of a target's permutes moves is derived from the instruction's definition, and
//! [`Synthesizer::check`] runs a finished gather through the same definitions without trusting the search.

mod bank;
mod catalog;
mod goal;
mod labels;
mod moves;
mod network;
mod origins;
mod permutes;
mod plan;
mod propose;
mod regular;
mod route;
mod search;
mod split;

use std::sync::OnceLock;

use lanelaw_model::instruction::Cost;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Sequence, Source};
use lanelaw_model::target::Target;

use crate::Memo;
use bank::Bank;
use goal::{FIRST_TEMPORARY, Goal};
pub use permutes::Permutes;
pub use search::Effort;

/// What one byte of a register is to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Byte {
    Any,
    Zero,
    From { source: u16, index: u16 },
}

impl Byte {
    fn of(source: u16, index: usize) -> Byte {
        Byte::From { source, index: index as u16 }
    }

    /// Whether `found` will do where this byte is wanted.
    fn accepts(self, found: Byte) -> bool {
        self == Byte::Any || self == found
    }
}

/// Code that makes one register out of the bytes of others.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Gather {
    /// Input `i` is source `i`. The one result may be a source or a constant, and of another class of the same bank.
    pub sequence: Sequence,
    pub cost: Cost,
}

/// Finds gathers for one target, and remembers them.
pub struct Synthesizer<'t> {
    target: &'t Target,
    effort: Effort,
    /// By the class of the sources and the goal.
    known: Memo<(ClassId, Goal), Option<Known>>,
    /// By both classes and the goal.
    estimates: Memo<([ClassId; 2], Goal), Option<Cost>>,
    /// By a class, and the fewest bytes that a step has.
    banks: Memo<(ClassId, usize), Bank>,
}

struct Known {
    gather: Gather,
    passes: OnceLock<bool>,
}

impl<'t> Synthesizer<'t> {
    pub fn new(target: &'t Target) -> Self {
        Synthesizer::with_effort(target, Effort::Thorough)
    }

    pub fn with_effort(target: &'t Target, effort: Effort) -> Self {
        let (known, estimates, banks) = Default::default();
        Synthesizer { target, effort, known, estimates, banks }
    }

    /// A register of `class` with these bytes, one entry for each byte of the class, from sources that all have
    /// `source_class`. None where the target cannot make it.
    pub fn gather(&self, source_class: ClassId, class: ClassId, wanted: &[Byte]) -> Option<&Gather> {
        Some(&self.find(source_class, class, wanted)?.gather)
    }

    /// The same, if it passes [`Synthesizer::check`].
    pub fn checked(&self, source_class: ClassId, class: ClassId, wanted: &[Byte]) -> Option<&Gather> {
        let Known { gather, passes } = self.find(source_class, class, wanted)?;
        passes.get_or_init(|| self.check(source_class, wanted, gather)).then_some(gather)
    }

    /// What a gather is likely to cost, with no search. It is exact for a regular one, and where one instruction is enough.
    pub fn estimate(&self, source_class: ClassId, class: ClassId, wanted: &[Byte]) -> Option<Cost> {
        let (target, key @ (_, goal)) = (self.target, &([source_class, class], Goal::new(wanted.to_vec())));
        (self.fits(source_class, class, wanted) && self.is_in_range(source_class, goal)).then_some(())?;
        if goal.as_source().is_some() {
            return Some(0);
        }
        *self.estimates.get(key, || match target.networks.as_ref().filter(|networks| networks.class == class) {
            Some(networks) => Some(network::estimate(target, networks, goal)),
            None => (self.listed(source_class, goal).map(|gather| gather.cost))
                .or_else(|| search::estimate(self.bank(source_class, class, goal), goal)),
        })
    }

    fn fits(&self, source_class: ClassId, class: ClassId, wanted: &[Byte]) -> bool {
        let (from, to) = (&self.target[source_class], &self.target[class]);
        (from.bank, from.span) == (to.bank, to.span) && wanted.len() <= class_bytes(self.target, class)
    }

    fn is_in_range(&self, source_class: ClassId, goal: &Goal) -> bool {
        let bytes = class_bytes(self.target, source_class);
        goal.picks().all(|pick| pick.index < bytes && pick.source < FIRST_TEMPORARY)
    }

    fn bank(&self, source_class: ClassId, class: ClassId, goal: &Goal) -> &Bank {
        let (target, least_bytes) = (self.target, Bank::least_bytes(self.target, source_class, goal));
        self.banks.get(&(class, least_bytes), || Bank::new(target, &Permutes::of(target).classes, class, least_bytes))
    }

    fn listed(&self, source_class: ClassId, goal: &Goal) -> Option<&'static Gather> {
        Permutes::of(self.target).regular.get(&source_class)?.get(goal)
    }

    fn find(&self, source_class: ClassId, class: ClassId, wanted: &[Byte]) -> Option<&Known> {
        let (target, goal) = (self.target, self.fits(source_class, class, wanted).then(|| Goal::new(wanted.to_vec()))?);
        let key @ (_, goal) = &(source_class, goal);
        let find = || {
            self.is_in_range(source_class, goal).then_some(())?;
            if let Some(networks) = target.networks.as_ref().filter(|networks| networks.class == class) {
                return Some(network::gather(target, networks, goal));
            }
            let search = || search::search(self.bank(source_class, class, goal), goal, self.effort);
            self.listed(source_class, goal).cloned().or_else(|| Some(search()?.gather(target)))
        };
        self.known.get(key, || find().map(|gather| Known { gather, passes: OnceLock::new() })).as_ref()
    }

    /// Whether the gather gives the wanted bytes, by pushing labelled bytes through its instructions' definitions.
    pub fn check(&self, source_class: ClassId, wanted: &[Byte], gather: &Gather) -> bool {
        let Sequence { steps, results } = &gather.sequence;
        let read = steps.iter().flat_map(|step| &step.inputs).chain(results).map(|source| match source {
            Source::Input(number) => number + 1,
            _ => 0,
        });
        let bytes = class_bytes(self.target, source_class);
        let inputs: Vec<_> = (0..read.max().unwrap_or(0)).map(|source| labels::labelled(source, bytes)).collect();
        labels::trace(self.target, &gather.sequence, &inputs).is_some_and(|found| {
            wanted.iter().enumerate().all(|(at, byte)| byte.accepts(found.get(at).copied().unwrap_or(Byte::Any)))
        })
    }
}

fn class_bytes(target: &Target, class: ClassId) -> usize {
    target[class].bits.min as usize / 8
}
