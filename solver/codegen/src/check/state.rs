//! Which values each register unit and each spill surely holds.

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

/// The facts of a cell, in [`Lists`]. The default has none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct List(u32);

/// Lists that never change, so that cells and states can share them.
#[derive(Default)]
pub(super) struct Lists(Vec<(Fact, List)>);

#[derive(Clone)]
pub(super) struct State {
    pub units: [List; Units::BITS as usize],
    spills: FxHashMap<(SpillId, u8), List>,
}

impl Cells {
    /// Those that are register units.
    pub fn units(self) -> Units {
        if self.spill.is_some() { 0 } else { ((1 << self.span) - 1) << self.first }
    }
}

impl Lists {
    pub fn with(&mut self, list: List, fact: Fact) -> List {
        self.0.push((fact, list));
        List(self.0.len() as u32)
    }

    fn split(&self, list: List) -> Option<(Fact, List)> {
        self.0.get((list.0 as usize).wrapping_sub(1)).copied()
    }

    pub fn facts(&self, list: List) -> impl Iterator<Item = Fact> {
        std::iter::successors(self.split(list), |&(_, rest)| self.split(rest)).map(|(fact, _)| fact)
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
    pub fn new() -> State {
        State { units: [List::default(); Units::BITS as usize], spills: FxHashMap::default() }
    }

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

    /// Those that are not empty.
    pub fn lists(&mut self) -> impl Iterator<Item = &mut List> {
        self.units.iter_mut().chain(self.spills.values_mut()).filter(|list| **list != List::default())
    }

    /// Keeps what both states say, and tells whether that is less than this one said.
    pub fn meet(&mut self, other: &State, lists: &mut Lists) -> bool {
        let mut changed = false;
        let mut keep = |list: &mut List, other: List| {
            let common = lists.common(*list, other);
            changed |= std::mem::replace(list, common) != common;
            common != List::default()
        };
        for (list, &other) in self.units.iter_mut().zip(&other.units).filter(|(list, other)| **list != **other) {
            keep(list, other);
        }
        self.spills.retain(|cell, list| keep(list, other.spills.get(cell).copied().unwrap_or_default()));
        changed
    }
}
