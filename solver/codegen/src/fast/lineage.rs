//! Which values can be counted on to exist where another does.
//!
//! The values that one equality brings in are a batch, which descends from that of the value they stand in for. The
//! imported values are the first. Batches are told apart by a bit each, and a clash only makes a price wrong.

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Lineage {
    own: u64,
    /// With those of its ancestors.
    all: u64,
}

impl Lineage {
    pub const IMPORTED: Lineage = Lineage { own: 0, all: 0 };

    /// That of the function's batch of this number.
    pub fn child(self, number: u32) -> Lineage {
        let own = 1u64.rotate_left(number);
        Lineage { own, all: self.all | own }
    }

    /// How many equalities lead to it.
    pub fn depth(self) -> u32 {
        self.all.count_ones()
    }

    /// Whether all that the other descends from is this batch, or one that it descends from.
    #[inline]
    pub fn has_ancestors_of(self, other: Lineage) -> bool {
        other.all & !other.own & !self.all == 0
    }

    /// Whether the other is this batch, or one that it descends from.
    #[inline]
    pub fn has(self, other: Lineage) -> bool {
        other.own & !self.all == 0
    }
}

/// Some of a function's batches.
#[derive(Clone, Copy, Default)]
pub struct Batches(u64);

impl Batches {
    pub fn add(&mut self, batch: Lineage) {
        self.0 |= batch.own;
    }

    /// Whether one is this batch, or one that it descends from.
    #[inline]
    pub fn reach(self, lineage: Lineage) -> bool {
        self.0 & lineage.all != 0
    }
}
