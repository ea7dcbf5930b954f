//! A lane of a fixed vector by a variable index, by way of the frame.

use lanelaw_spec::semantics::Op;
use rustc_hash::FxHashMap;

use super::access::SCRATCH_ALIGNMENT;
use super::memory::{is_plain, memory};
use super::objects::PASSING;
use super::{Importer, Outcome};
use crate::select::{Id, Kind, Pick, Ty, Values};
use crate::ssa::{Base, Slot, SlotId};

/// Vectors that have been put in the frame.
#[derive(Default)]
pub struct Tables {
    /// One slot serves all vectors of a size.
    slots: FxHashMap<Slot, Table>,
    /// By the load of a lane.
    reads: FxHashMap<Id, Read>,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub vector: Id,
    pub index: Id,
    /// It is made only if a load that reads it is.
    store: Id,
    /// Whether the source has several users for the lane.
    pub is_shared: bool,
}

impl Tables {
    pub fn share(&mut self, lane: Id) {
        self.reads.get_mut(&lane).into_iter().for_each(|read| read.is_shared = true);
    }

    /// How a scalar was taken from a vector.
    pub fn taken(&self, lane: Id) -> Option<Read> {
        self.reads.get(&lane).copied()
    }
}

/// A slot, and what was put there last.
#[derive(Clone, Copy)]
struct Table {
    slot: SlotId,
    vector: Id,
    block: usize,
    store: Id,
}

impl Importer<'_> {
    /// `None` if the lanes are odd, or the index is known.
    pub fn indexed_lane(&mut self, vector: Id, index: Id) -> Outcome<Option<Id>> {
        let ty = self.ty(vector);
        if !is_plain(ty) || ty.is_scalar() || self.known(index).is_some() {
            return Ok(None);
        }
        let (lanes, bytes) = (ty.lanes.min.next_power_of_two(), u64::from(ty.bits / 8));
        let Table { slot, store, .. } = self.table(vector, Ty::vector(lanes, ty.bits))?;
        let read = Read { vector, index, store, is_shared: false };
        // An index that is poison or out of range gives poison, and must not take the load out of the slot.
        let index = self.resize(index, self.target.pointer_bits, Op::ZExt);
        let index = self.integer(Op::Freeze, &[index]);
        let index = self.with_number(Op::And, index, (lanes - 1).into());
        let terms = [self.frame(Base::Slot(slot), 0), self.times(index, bytes)];
        let address = self.integer(Op::Add, &terms);
        let lane = self.load_member(Ty::scalar(ty.bits), address, memory(PASSING, bytes, false), 0);
        self.tables.reads.insert(lane, read);
        Ok(Some(lane))
    }

    /// Stores a vector, unless this block has just done so.
    fn table(&mut self, vector: Id, padded: Ty) -> Outcome<Table> {
        let room = Slot { bytes: padded.size() / 8, align: SCRATCH_ALIGNMENT, scalable: false };
        let (old, block) = (self.tables.slots.get(&room).copied(), self.dag.place.block);
        if let Some(table) = old.filter(|old| (old.vector, old.block) == (vector, block)) {
            return Ok(table);
        }
        let slot = old.map_or_else(|| self.slot(room), |old| Ok(old.slot))?;
        let (value, address) = (self.slice(vector, 0, padded.lanes.min, Pick::Poison), self.frame(Base::Slot(slot), 0));
        self.store_member(value, address, memory(PASSING, SCRATCH_ALIGNMENT, false), 0);
        let store = self.skeleton.roots.pop().expect("plain lanes take one store");
        let table = Table { slot, vector, block, store };
        self.tables.slots.insert(room, table);
        Ok(table)
    }

    /// Once all is read, adds to the roots the stores that those need.
    pub fn keep_tables(&mut self) {
        if self.tables.reads.is_empty() {
            return;
        }
        let (mut pending, mut is_needed) = (self.skeleton.roots.clone(), vec![false; self.dag.ids().len()]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_needed[id.index()], true) {
                pending.extend(self.dag[id].children.iter().chain(self.tables.reads.get(&id).map(|read| &read.store)));
                if let Kind::Phi(phi) = self.dag[id].kind {
                    pending.extend(self.dag.phis[phi as usize].iter().map(|incoming| incoming.0));
                }
            }
        }
        let roots = &mut self.skeleton.roots;
        roots.extend(self.tables.reads.values().map(|read| read.store).filter(|store| is_needed[store.index()]));
        roots.sort_unstable();
        roots.dedup();
    }
}
