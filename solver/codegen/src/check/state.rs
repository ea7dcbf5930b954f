//! Which values each register unit and each spill surely holds.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use crate::allocated::SpillId;
use crate::ssa::Value;
use crate::units::Units;

/// One after another: the units of a register, by their numbers, or as many cells of a spill.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    pub spill: Option<SpillId>,
    pub first: u8,
    pub span: u8,
}

/// A cell holds one unit's worth of a value, which was last moved at a class of `bits` bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fact {
    pub value: Value,
    pub unit: u8,
    pub bits: u32,
}

/// The facts of a cell. It seldom has more than one, and the others are in [`Lists`]. The default has none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct List(Option<(Fact, Option<NonZeroU32>)>);

/// The tails of lists, counted from one. They never change, so that cells and states can share them.
#[derive(Default)]
pub(super) struct Lists(Vec<List>);

pub(super) type Spills = FxHashMap<(SpillId, u8), List>;

pub(super) struct State {
    pub units: Vec<List>,
    pub spills: Spills,
}

impl Cells {
    /// Those that are register units.
    pub fn units(self) -> Units {
        if self.spill.is_some() { 0 } else { ((1 << self.span) - 1) << self.first }
    }
}

impl List {
    #[inline]
    pub fn of(fact: Fact) -> List {
        List(Some((fact, None)))
    }

    #[inline]
    pub fn forget(&mut self) {
        self.0 = None;
    }

    #[inline]
    pub fn first(&self) -> Option<&Fact> {
        self.0.as_ref().map(|(fact, _)| fact)
    }
}

impl Lists {
    fn with(&mut self, list: List, fact: Fact) -> List {
        let tail = list.0.and_then(|_| {
            self.0.push(list);
            NonZeroU32::new(self.0.len() as u32)
        });
        List(Some((fact, tail)))
    }

    #[inline]
    fn split(&self, list: List) -> Option<(Fact, List)> {
        list.0.map(|(fact, tail)| (fact, tail.map_or(List(None), |tail| self.0[tail.get() as usize - 1])))
    }

    #[inline]
    pub fn facts(&self, mut list: List) -> impl Iterator<Item = Fact> {
        std::iter::from_fn(move || {
            let fact;
            (fact, list) = self.split(list)?;
            Some(fact)
        })
    }

    /// How many bits of this unit of a value the list vouches for.
    #[inline(always)]
    pub fn bits_of(&self, list: &List, value: Value, unit: u8) -> Option<u32> {
        let is_sought = |fact: &Fact| fact.value == value && fact.unit == unit;
        let first = list.first()?;
        if is_sought(first) { Some(first.bits) } else { self.facts(*list).find(is_sought).map(|fact| fact.bits) }
    }

    /// The list with each fact replaced. It is the same list if each is replaced by itself alone.
    pub fn map<I: IntoIterator<Item = Fact>>(&mut self, mut list: List, replace: impl Fn(&Lists, Fact) -> I) -> List {
        if self.facts(list).all(|fact| replace(self, fact).into_iter().eq([fact])) {
            return list;
        }
        let mut new = List::default();
        while let Some((fact, rest)) = self.split(list) {
            (new, list) = (replace(self, fact).into_iter().fold(new, |new, fact| self.with(new, fact)), rest);
        }
        new
    }

    fn common(&mut self, list: List, other: List) -> List {
        if list == other {
            return list;
        }
        self.map(list, |lists, fact| {
            let twin = lists.facts(other).find(|twin| (twin.value, twin.unit) == (fact.value, fact.unit))?;
            Some(Fact { bits: fact.bits.min(twin.bits), ..fact })
        })
    }
}

impl State {
    pub fn new(units: usize) -> State {
        State { units: vec![List::default(); units], spills: FxHashMap::default() }
    }

    #[inline]
    pub fn get(&self, cells: Cells, unit: u8) -> List {
        match cells.spill {
            None => self.units[usize::from(cells.first + unit)],
            Some(spill) => self.spills.get(&(spill, unit)).copied().unwrap_or_default(),
        }
    }

    pub fn set(&mut self, cells: Cells, unit: u8, list: List) {
        match cells.spill {
            None => self.units[usize::from(cells.first + unit)] = list,
            Some(spill) => _ = self.spills.insert((spill, unit), list),
        }
    }
}

/// Keeps what both say, and tells whether that is less than `known` said.
pub(super) fn meet(known: &mut Spills, other: &Spills, lists: &mut Lists) -> bool {
    let mut changed = false;
    known.retain(|cell, list| {
        let common = lists.common(*list, other.get(cell).copied().unwrap_or_default());
        changed |= std::mem::replace(list, common) != common;
        common != List::default()
    });
    changed
}
