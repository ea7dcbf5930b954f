//! The four slots of a packet, the units of HVX, and what each class of instruction takes of them.

use crate::define::Draft;
use crate::hexagon::registers::{P, R, V};
use crate::instruction::Cost;
use crate::packet::{Forwarded, Issue, Packets, Resources};
use crate::register::ClassId;

const SLOTS: [Resources; 4] = [1, 2, 4, 8];
const MULTIPLIERS: [Resources; 2] = [1 << 4, 1 << 5];
const SHIFTER: Resources = 1 << 6;
const PERMUTER: Resources = 1 << 7;
const VECTOR_LOAD: Resources = 1 << 8;
/// Two plain stores can share a packet. Any other store takes both of these.
const STORES: [Resources; 2] = [1 << 9, 1 << 10];

const UNITS: [Resources; 4] = [MULTIPLIERS[0], MULTIPLIERS[1], SHIFTER, PERMUTER];
const ONLY_STORE: Resources = SLOTS[0] | STORES[0] | STORES[1];

/// The manuals' classes of instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Alu,
    /// Shifts, products, floats, pairs and predicate logic.
    Xtype,
    Load,
    Store,
    Jump,
    /// Has a packet, or several, to itself.
    Solo,
    VectorAlu,
    VectorAluDouble,
    Multiply,
    MultiplyDouble,
    Permute,
    Shift,
    PermuteShift,
    VectorLoad,
    VectorStore,
    UnalignedLoad,
    UnalignedStore,
}

/// One of `first` and one of `second`.
fn both(first: &[Resources], second: &[Resources]) -> Vec<Resources> {
    first.iter().flat_map(|a| second.iter().map(move |b| a | b)).collect()
}

impl Unit {
    fn ways(self) -> Vec<Resources> {
        let (low, high, multipliers) = (&SLOTS[..2], &SLOTS[2..], MULTIPLIERS[0] | MULTIPLIERS[1]);
        match self {
            Unit::Alu => SLOTS.into(),
            Unit::Xtype | Unit::Jump => high.into(),
            Unit::Load => low.into(),
            Unit::Store => vec![SLOTS[0] | STORES[0], SLOTS[1] | STORES[1]],
            Unit::Solo => Vec::new(),
            Unit::VectorAlu => both(&SLOTS, &UNITS),
            Unit::VectorAluDouble => both(&SLOTS, &[multipliers, SHIFTER | PERMUTER]),
            Unit::Multiply => both(high, &MULTIPLIERS),
            Unit::MultiplyDouble => both(high, &[multipliers]),
            Unit::Permute => both(&SLOTS, &[PERMUTER]),
            Unit::Shift => both(&SLOTS, &[SHIFTER]),
            Unit::PermuteShift => both(&SLOTS, &[SHIFTER | PERMUTER]),
            Unit::VectorLoad => both(&both(low, &UNITS), &[VECTOR_LOAD]),
            Unit::VectorStore => both(&[ONLY_STORE], &UNITS),
            Unit::UnalignedLoad => vec![SLOTS[0] | SLOTS[1] | PERMUTER | VECTOR_LOAD],
            Unit::UnalignedStore => vec![ONLY_STORE | SLOTS[1] | PERMUTER],
        }
    }

    /// In tenths of a packet. It lies between the share that the unit has of a full one, and the whole one that each
    /// step of a chain takes.
    fn cost(self) -> Cost {
        match self {
            Unit::Alu => 4,
            Unit::Xtype | Unit::Load | Unit::Store | Unit::Jump => 6,
            Unit::VectorAlu | Unit::VectorLoad => 7,
            Unit::VectorAluDouble | Unit::Multiply | Unit::Shift | Unit::VectorStore => 8,
            Unit::MultiplyDouble | Unit::Permute | Unit::PermuteShift => 10,
            Unit::UnalignedLoad | Unit::UnalignedStore | Unit::Solo => 14,
        }
    }

    /// Whether a store or a jump of the same packet can read an output of this class, as `.new`.
    pub fn forwards(self, class: ClassId) -> bool {
        [R, P, V].contains(&class) && !matches!(self, Unit::Solo | Unit::VectorLoad | Unit::UnalignedLoad)
    }
}

impl Draft<'_> {
    pub(super) fn on(self, unit: Unit) -> Self {
        use Unit::*;
        let computes =
            matches!(unit, VectorAlu | VectorAluDouble | Multiply | MultiplyDouble | Permute | Shift | PermuteShift);
        self.cost(unit.cost()).issue(|issue| *issue = Issue { reads_early: computes, ..Issue::new(unit.ways()) })
    }

    /// Gives a store the form that takes its value as `.new`.
    pub(super) fn stores_new(self, syntax: String) -> Self {
        self.issue(|issue| issue.forwarded = Some(Forwarded { input: 1, syntax, ways: vec![ONLY_STORE] }))
    }

    /// Gives a jump the form that takes its predicate as `.new`.
    pub(super) fn jumps_new(self, syntax: String) -> Self {
        self.issue(|issue| issue.forwarded = Some(Forwarded { input: 0, syntax, ways: Unit::Jump.ways() }))
    }

    /// Gives a `mux` the form that takes its predicate as `.new`: two conditional transfers, which nothing can forward.
    pub(super) fn selects_new(self) -> Self {
        let (syntax, mut ways) = ("if ({0}.new) {out} = {1}\nif (!{0}.new) {out} = {2}".into(), both(&SLOTS, &SLOTS));
        ways.retain(|way| way.count_ones() == 2);
        self.issue(|issue| (issue.forwarded, issue.forwards) = (Some(Forwarded { input: 0, syntax, ways }), false))
    }
}

pub(in crate::hexagon) fn packets() -> Packets {
    Packets { words: 4, jump: Unit::Jump.ways(), indirect: vec![SLOTS[2]], locate: vec![SLOTS[3]] }
}
