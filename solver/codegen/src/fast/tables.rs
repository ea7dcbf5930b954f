//! What `lanelaw derive` writes, and the fast path reads. The format belongs to one build, and is not stable.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use lanelaw_model::instruction::Cost;
use lanelaw_model::register::ClassId;
use lanelaw_model::rule::Pattern;
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Element};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::select::{Form, Head, Kind, Matcher, Method, Moves, Proviso, Reach, Recognizer, Root, Shelf, Stored, Ty};

/// Forms are listed for the powers of two up to this many lanes, which no register has.
pub const MOST_LANES: u32 = 4096;

/// No row has more operands.
pub const MOST_OPERANDS: usize = 7;

/// A bit for each of an idiom's cases.
pub(super) type Cases = u64;

pub const MOST_CASES: usize = Cases::BITS as usize;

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
    pub steps: Rows,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Operation {
    pub idioms: Vec<(Screen, Stored<Idiom>)>,
    pub equations: Vec<(Screen, Stored<Equation>)>,
}

/// The rules of one pattern. Most that take a constant differ only in which they admit, and in how they widen it.
#[derive(Serialize, Deserialize)]
pub struct Idiom {
    /// It has no proviso.
    pub recognizer: Recognizer,
    /// No more than [`MOST_CASES`].
    pub cases: SmallVec<[Case; 1]>,
}

#[derive(Serialize, Deserialize)]
pub struct Case {
    pub proviso: Proviso,
    pub rows: Rows,
}

#[derive(Serialize, Deserialize)]
pub struct Equation {
    pub name: Stored<String>,
    pub recognizer: Recognizer,
    pub right: Pattern,
    /// Whether it is wanted for scalars, and for vectors.
    pub wanted: [bool; 2],
}

/// Those for fixed lane counts, and those for scalable ones.
#[derive(Serialize, Deserialize)]
pub struct Rows([Stored<Vec<Listed>>; 2]);

/// As much of a row as choosing needs. The rest is read only if it is chosen.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    /// The layout of the result, or 0 for an effect, and then that of each of the pattern's operands. Each is a place in
    /// [`Target::layouts`].
    pub layouts: [u8; 1 + MOST_OPERANDS],
    pub reach: Reach,
    pub price: Price,
    pub recipe: Stored<Recipe>,
}

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pub method: Method,
    /// Which of the pattern's operands it takes, in its own order.
    pub operands: SmallVec<[u8; 8]>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Price {
    /// Of one run on all the row's lanes, and then on each power of two below. The last stands for the rest.
    pub runs: SmallVec<[Option<u16>; 4]>,
    /// What each of the pattern's operands adds to a run by being constant.
    pub constants: [i16; MOST_OPERANDS],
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

impl Idiom {
    /// The cases that admit these constants.
    #[inline]
    pub(super) fn cases_for(&self, constants: &[Term]) -> Cases {
        let admits = |case: &Case| {
            !case.proviso.has_guards() || case.proviso.admits(&mut SmallVec::<[Term; 2]>::from_slice(constants))
        };
        self.cases.iter().rev().fold(0, |cases, case| cases << 1 | Cases::from(admits(case)))
    }
}

impl Rows {
    pub(super) fn like(&self, lanes: Count) -> &[Listed] {
        &self.0[usize::from(lanes.scalable)]
    }
}

impl FromIterator<Listed> for Rows {
    fn from_iter<I: IntoIterator<Item = Listed>>(rows: I) -> Rows {
        let (scalable, fixed): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.reach.lanes.scalable);
        Rows([fixed.into(), scalable.into()])
    }
}

impl Listed {
    /// The cost on so many lanes. Between two listed counts it grows evenly.
    pub(super) fn cost(&self, lanes: u32) -> Option<Cost> {
        let (all, runs) = (self.reach.lanes.min, &self.price.runs[..]);
        let run = |index: usize| runs[index.min(runs.len() - 1)].map(Cost::from);
        let (whole, rest) = (if lanes >= all { lanes / all * run(0)? } else { 0 }, lanes % all);
        if rest == 0 {
            return Some(whole);
        }
        if runs.len() == 1 {
            return Some(whole + run(0)?);
        }
        let (index, above) = Price::listed(all).enumerate().take_while(|&(_, listed)| listed >= rest).last()?;
        let (high, below) = (run(index)?, above.next_power_of_two() / 2);
        let spared = high.saturating_sub(run(index + 1).unwrap_or(high)) * (above - rest) / (above - below);
        Some(whole + high - spared)
    }
}

impl Price {
    /// The lane counts that [`Price::runs`] are for, in a row of `all` lanes.
    pub fn listed(all: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(all), |&lanes| (lanes > 1).then(|| lanes.next_power_of_two() / 2))
    }
}

const SPLAT: u64 = 1;
const BROADCAST: u64 = 2;

fn hashed(what: impl std::hash::Hash) -> u64 {
    4 << (FxBuildHasher.hash_one(what) % 62)
}

/// A few bits that tell most nodes apart.
#[inline]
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

    pub(super) fn passes(self, traits: [u64; 3]) -> bool {
        (self.0[0] & !traits[0]) | (self.0[1] & !traits[1]) | (self.0[2] & !traits[2]) == 0
    }
}
