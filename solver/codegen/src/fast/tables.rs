//! What `lanelaw derive` writes, and the fast path reads. The format belongs to one build, and is not stable.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use lanelaw_model::instruction::Cost;
use lanelaw_model::register::ClassId;
use lanelaw_model::rule::Pattern;
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;
use lanelaw_spec::types::{Count, Element};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::select::{Equation, Form, Head, Kind, Matcher, Moves, Root, Row, Shelf, Stored, Ty};
use crate::units::members;

/// Forms are listed for the powers of two up to this many lanes, which no register has.
pub const MOST_LANES: u32 = 4096;

/// By [`key`].
pub type Tables = Shelf<String, Variant>;

/// The tables of one target, with one set of extensions and one preferred width.
#[derive(Serialize, Deserialize)]
pub struct Variant {
    /// These two are by the width of an element.
    pub moves: Vec<Stored<Moves>>,
    pub widths: Vec<Stored<Width>>,
    /// By [`shelf`], and then by head.
    pub operations: Shelf<Element, Shelf<Head, Operation>>,
}

#[derive(Serialize, Deserialize)]
pub struct Width {
    pub forms: Shelf<Count, Vec<Form>>,
    /// The single steps between layouts.
    pub steps: Vec<(Row, Price)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Operation {
    pub idioms: Vec<Idiom>,
    pub equations: Vec<(Screen, Stored<Equation>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Idiom {
    pub screen: Screen,
    pub matcher: Stored<Matcher>,
    pub rows: Stored<Vec<(Row, Price)>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Price {
    /// Of one run on all the row's lanes, and then on each power of two below. The last stands for the rest.
    pub runs: SmallVec<[Option<u16>; 4]>,
    /// What each operand adds to a run by being constant.
    pub constants: SmallVec<[i16; 4]>,
}

/// For each operand of a pattern's root, the `traits` that a value must have to match there.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Screen([u64; 3]);

pub fn key(target: &Target, too_wide: &[ClassId]) -> String {
    let without = too_wide.iter().map(|&class| target[class].name);
    Vec::from_iter([target.name].into_iter().chain(target.features.iter().copied()).chain(without)).join(" ")
}

pub fn shelf(head: Head) -> Element {
    if let Head::Apply(op) = head { op.from } else { Element::BOOL }
}

impl Variant {
    pub(super) fn built_in(target: &Target, too_wide: &[ClassId]) -> &'static Variant {
        static TABLES: LazyLock<Stored<Tables>> = LazyLock::new(|| Stored::root(Root::Variants));
        TABLES.get(&key(target, too_wide)).expect("every variant of every target has tables")
    }

    pub(super) fn operation(&self, head: Head) -> Option<&Operation> {
        self.operations.get(&shelf(head))?.get(&head)
    }

    /// A type that is not listed is widened to one that is, or split into them.
    pub(super) fn forms(&self, Ty { lanes, bits }: Ty) -> &[Form] {
        let listed = Count { min: lanes.min.next_power_of_two().min(MOST_LANES), ..lanes };
        self.widths[bits as usize].forms.get(&listed).map_or(&[], Vec::as_slice)
    }
}

impl Price {
    /// The lane counts that [`Price::runs`] are for, in a row of `all` lanes.
    pub fn listed(all: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(all), |&lanes| (lanes > 1).then(|| lanes.next_power_of_two() / 2))
    }

    /// The cost on `lanes` lanes. Between two listed counts it grows evenly.
    pub(super) fn at(&self, all: u32, lanes: u32) -> Option<Cost> {
        let run = |index: usize| self.runs[index.min(self.runs.len() - 1)].map(Cost::from);
        let (whole, rest) = (if lanes >= all { lanes / all * run(0)? } else { 0 }, lanes % all);
        if rest == 0 {
            return Some(whole);
        }
        let (index, above) = Price::listed(all).enumerate().take_while(|&(_, listed)| listed >= rest).last()?;
        let (high, below) = (run(index)?, above.next_power_of_two() / 2);
        let spared = high.saturating_sub(run(index + 1).unwrap_or(high)) * (above - rest) / (above - below);
        Some(whole + high - spared)
    }
}

const SPLAT: u64 = 1;
const BROADCAST: u64 = 2;

fn hashed(what: impl std::hash::Hash) -> u64 {
    4 << (FxBuildHasher.hash_one(what) % 62)
}

/// A few bits that tell most nodes apart.
pub(super) fn traits(kind: &Kind) -> u64 {
    match kind {
        Kind::Constant(lanes) => lanes.splat().map_or(0, |lane| SPLAT | hashed(lane)),
        Kind::Apply(op) => hashed(op),
        Kind::Shuffle(_) => BROADCAST,
        _ => 0,
    }
}

impl Screen {
    pub fn new(head: Head, matcher: &Matcher) -> Screen {
        let patterns = match (head, &matcher.pattern) {
            (Head::Apply(_), Pattern::Apply(_, patterns)) => &patterns[..],
            (_, condition) => std::slice::from_ref(condition),
        };
        let needed = |pattern: &Pattern| match pattern {
            Pattern::Operand(index) if matcher.broadcasts.contains(index) => BROADCAST,
            Pattern::Number(Number::Literal(lane), _) => SPLAT | hashed(lane),
            Pattern::Number(..) => SPLAT,
            Pattern::Apply(op, _) => hashed(crate::select::bitwise(*op)),
            Pattern::Operand(_) => 0,
        };
        Screen(std::array::from_fn(|index| patterns.get(index).map_or(0, needed)))
    }

    fn passes(self, traits: [u64; 3]) -> bool {
        (self.0[0] & !traits[0]) | (self.0[1] & !traits[1]) | (self.0[2] & !traits[2]) == 0
    }
}

/// Finds the screens of a list that pass, without trying most of the others.
pub(super) struct Sieve {
    /// Each with its place in the list, by its key: the place among all 192 of one bit that it needs.
    screens: Vec<(Screen, u16)>,
    /// Where those of each key start. The last key is that of the screens that need nothing.
    starts: [u16; KEYS + 2],
    keys: [u64; 3],
}

const KEYS: usize = 3 * u64::BITS as usize;

impl Sieve {
    pub fn new(screens: impl Iterator<Item = Screen>) -> Sieve {
        let key = |screen: Screen| {
            let highest = (0..3).filter_map(|operand| Some((screen.0[operand].checked_ilog2()? as usize, operand)));
            highest.max_by_key(|it| (it.0 > 1, it.1)).map_or(KEYS, |(bit, operand)| 64 * operand + bit)
        };
        let (mut screens, mut starts) = (Vec::from_iter(screens.zip(0..)), [0; KEYS + 2]);
        screens.sort_by_cached_key(|it| key(it.0));
        screens.iter().for_each(|it| starts[key(it.0) + 1] += 1);
        let used = |operand: usize| (0..64).map(|bit| u64::from(starts[64 * operand + bit + 1] > 0) << bit).sum();
        let keys = [0, 1, 2].map(used);
        (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        Sieve { screens, starts, keys }
    }

    /// Their places, in order.
    pub fn passing(&self, traits: [u64; 3]) -> SmallVec<[u16; 24]> {
        let mut passing = SmallVec::new();
        let mut try_key = |key: usize| {
            let screens = &self.screens[self.starts[key].into()..self.starts[key + 1].into()];
            screens.iter().filter(|it| it.0.passes(traits)).for_each(|it| passing.push(it.1));
        };
        try_key(KEYS);
        for (operand, (traits, keys)) in traits.iter().zip(self.keys).enumerate() {
            members((traits & keys).into()).for_each(|bit| try_key(64 * operand + bit));
        }
        passing.sort_unstable();
        passing
    }
}
