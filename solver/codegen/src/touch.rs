//! What a load or a store touches, as far as ordering is concerned.

use crate::code::Site;
use crate::ssa::{Address, Base, Memory};

/// How far an instruction's access can reach.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    /// The bytes before its address, if it keeps near that.
    pub back: Option<u32>,
    pub bytes: u64,
    pub stores: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    /// It starts `offset` bytes from there, if that is known.
    pub stem: Option<Stem>,
    pub offset: i64,
    /// At most this many.
    pub bytes: u64,
    pub memory: Memory,
    pub stores: bool,
}

/// An address without its offset, as numbers that are quick to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stem {
    base: u64,
    index: u64,
}

impl Stem {
    #[inline]
    pub fn new(&Address { base, index, .. }: &Address) -> Stem {
        let (kind, number) = match base {
            Base::Register(value) => (0, value.index()),
            Base::Slot(slot) => (1, slot.index()),
            Base::Incoming => (2, 0),
            Base::Outgoing => (3, 0),
        };
        let index = index.map_or(u64::MAX, |(value, scale)| u64::from(scale) << 32 | value.index() as u64);
        Stem { base: kind << 32 | number as u64, index }
    }

    pub fn is_in_frame(self) -> bool {
        self.base >> 32 != 0
    }
}

impl Touch {
    #[inline]
    pub fn new(&Extent { back, bytes, stores }: &Extent, Site { address, memory }: &Site) -> Option<Touch> {
        let near = address.as_ref().zip(back);
        let offset = near.map_or(0, |(address, back)| address.offset.wrapping_sub(back.into()));
        Some(Touch { stem: near.map(|(address, _)| Stem::new(address)), offset, bytes, memory: (*memory)?, stores })
    }

    /// Whether the two may share a byte, on a target whose addresses wrap at `pointer_bits`.
    #[inline(always)]
    pub fn may_overlap(&self, other: &Touch, pointer_bits: u32) -> bool {
        let ahead = |from: i64, to: i64| to.wrapping_sub(from) as u64 & (u64::MAX >> (64 - pointer_bits));
        if self.stem.is_some()
            && self.stem == other.stem
            && ahead(self.offset, other.offset) >= self.bytes
            && ahead(other.offset, self.offset) >= other.bytes
        {
            return false;
        }
        self.memory.object.may_overlap(other.memory.object)
    }
}
