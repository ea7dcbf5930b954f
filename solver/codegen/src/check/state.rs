//! Which values each register unit and each spill surely holds.

use std::num::NonZeroU32;
use std::ops::Range;

use super::spills::Spills;
use crate::allocated::SpillId;
use crate::ssa::Value;
use crate::units::{UNITS, Unit};

/// One after another: the units of a register, or as many cells of a spill.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    is_spill: bool,
    first: usize,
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

pub(super) struct State {
    units: [List; UNITS],
    pub spills: Spills,
    /// The cells of spills that have been written since the block began.
    pub written: Vec<usize>,
    /// The first cell of each spill, and then the number of cells.
    firsts: Vec<usize>,
}

impl Cells {
    #[inline]
    pub fn register(register: Unit, span: u8) -> Cells {
        Cells { is_spill: false, first: register.index(), span }
    }
}

impl List {
    pub const EMPTY: List = List(None);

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

    #[inline]
    pub fn common(&mut self, list: List, other: List) -> List {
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
    /// For spills of so many units each.
    pub fn new(spans: impl Iterator<Item = u8>) -> State {
        let (mut firsts, mut count) = (Vec::new(), 0);
        for span in spans {
            firsts.push(count);
            count += usize::from(span);
        }
        firsts.extend((count > 0).then_some(count));
        State { units: [List::default(); UNITS], spills: Spills::new(count), written: Vec::new(), firsts }
    }

    pub fn has_spills(&self) -> bool {
        !self.firsts.is_empty()
    }

    /// The numbers of a spill's cells.
    pub fn cells(&self, spill: Option<SpillId>) -> Range<usize> {
        match spill.and_then(|spill| self.firsts.get(spill.index()..)) {
            Some(&[first, end, ..]) => first..end,
            _ => 0..0,
        }
    }

    pub fn spill(&self, spill: SpillId, span: u8) -> Cells {
        Cells { is_spill: true, first: self.firsts[spill.index()], span }
    }

    #[inline(always)]
    pub fn unit(&self, unit: Unit) -> &List {
        &self.units[unit.index()]
    }

    #[inline(always)]
    pub fn unit_mut(&mut self, unit: Unit) -> &mut List {
        &mut self.units[unit.index()]
    }

    #[inline(always)]
    pub fn get(&self, cells: Cells, unit: u8) -> &List {
        let cell = cells.first + usize::from(unit);
        if cells.is_spill { self.spills.get(cell) } else { self.unit(Unit::new(cell)) }
    }

    #[inline(always)]
    pub fn set(&mut self, cells: Cells, unit: u8, list: List) {
        let cell = cells.first + usize::from(unit);
        if cells.is_spill {
            self.spills.set(cell, list);
            self.written.push(cell);
        } else {
            *self.unit_mut(Unit::new(cell)) = list;
        }
    }

    /// Starts again from these spills, and nothing in the registers, which have so many units.
    pub fn restore(&mut self, spills: &Spills, units: usize) {
        self.units[..units].iter_mut().for_each(List::forget);
        self.spills.clone_from(spills);
        self.written.clear();
    }
}
