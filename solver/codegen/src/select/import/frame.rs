//! Memory in the frame: an `alloca`'s, which lasts, and temporaries, which the next instruction may have again.

use lanelaw_spec::types::Type;
use rustc_hash::FxHashMap;

use super::{Importer, Outcome};
use crate::emit::LARGEST_FRAME;
use crate::select::{Id, Kind, Values};
use crate::ssa::{Base, Slot, SlotId};

/// Slots that serve one instruction of the source at a time. All are one object, so their accesses stay in order.
#[derive(Default)]
pub struct Temporaries {
    free: FxHashMap<Slot, Vec<SlotId>>,
    taken: Vec<(Slot, SlotId)>,
}

impl Temporaries {
    /// Ends an instruction.
    #[inline]
    pub fn release(&mut self) {
        while let Some((slot, id)) = self.taken.pop() {
            self.free.entry(slot).or_default().push(id);
        }
    }
}

/// For so many values of a type.
pub fn room(ty: &Type, count: u64, align: u64) -> Slot {
    Slot { bytes: ty.alloc_size().saturating_mul(count), align, scalable: ty.is_scalable() }
}

impl Importer<'_> {
    pub fn frame(&mut self, base: Base, offset: u64) -> Id {
        self.node(Kind::Frame(base, offset as i64, 0), self.pointer(), &[])
    }

    pub fn slot(&mut self, slot: Slot) -> Outcome<SlotId> {
        self.frame_bytes = self.frame_bytes.saturating_add(slot.bytes).saturating_add(slot.align);
        if self.frame_bytes > LARGEST_FRAME {
            return self.unsupported("a frame of over 1 GiB");
        }
        self.skeleton.slots.push(slot);
        Ok(SlotId::new(self.skeleton.slots.len() - 1))
    }

    /// The address of memory that is this instruction's alone. It is a new value, so no register keeps it for the next.
    pub fn temporary(&mut self, slot: Slot) -> Outcome<Id> {
        let id = self.temporaries.free.get_mut(&slot).and_then(Vec::pop).map_or_else(|| self.slot(slot), Ok)?;
        self.temporaries.taken.push((slot, id));
        Ok(self.node(Kind::Frame(Base::Slot(id), 0, self.dag.place.order), self.pointer(), &[]))
    }
}
