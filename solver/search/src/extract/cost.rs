//! The units that the search counts in: fractions of a cost, and steps of work.

/// A cost in 1024ths, so that it can be shared out with little loss. The type has room for any sum of `u64` costs.
pub(super) type Cost = i128;

/// The least by which two solutions' costs can differ.
pub(super) const UNIT: Cost = 1024;

/// The price of an unmet need: above any real cost, yet finite, so that arithmetic on it stays exact.
pub(super) const IMPOSSIBLE: Cost = 1 << 96;

pub(super) fn scaled(cost: u64) -> Cost {
    Cost::from(cost) * UNIT
}

/// What is left of a budget. A step is about one table entry read.
pub(super) struct Work {
    pub left: u64,
}

impl Work {
    pub fn spend(&mut self, steps: usize) {
        self.left = self.left.saturating_sub(steps as u64);
    }

    /// Runs `task` on `part` in `whole` of what is left, and takes back what it does not use.
    pub fn share<T>(&mut self, part: usize, whole: usize, task: impl FnOnce(&mut Work) -> T) -> T {
        let allowed = (u128::from(self.left) * part as u128 / whole as u128) as u64;
        let mut share = Work { left: allowed };
        let result = task(&mut share);
        self.left -= allowed - share.left;
        result
    }

    pub fn exhausted(&self) -> bool {
        self.left == 0
    }
}
