//! Where the lists of costs of all of a function's values are kept.
//!
//! They would be a third of a long function's memory. But costs are relative, so the same lists come again and again,
//! and once there are many the values that have equal ones share them.

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHasher};

use super::costs::{Amount, MOST_LAYOUTS, Window};

/// Lists are shared once they hold so many costs between them. Before that, looking for an equal one does not pay.
const CROWDED: usize = 1 << 21;

/// A list that may be shared is never written again, so only so many are set aside.
const MOST_SHARED: usize = 1 << 13;

/// The first costs are zeros, and stand for a constant, which every user makes for itself.
#[derive(Default)]
pub struct Ledger {
    /// There is a whole window past those in use.
    all: Vec<Amount>,
    used: usize,
    /// By a hash of the list.
    shared: FxHashMap<u64, Account>,
}

/// A value's list: what it costs to have the value in each layout of its space, and then to make it there.
#[derive(Clone, Copy, Default)]
pub struct Account {
    start: u32,
    layouts: u16,
    is_shared: bool,
}

impl Account {
    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + 2 * usize::from(self.layouts)
    }
}

impl Ledger {
    /// With room for so many values. A long function gets more, as untouched room is free, and growing leaves a copy behind.
    pub fn new(values: usize) -> Ledger {
        let mut all = Vec::with_capacity(2 * MOST_LAYOUTS + 128 * values + 384 * values.saturating_sub(1 << 12));
        all.resize(2 * MOST_LAYOUTS, 0.0);
        Ledger { all, used: MOST_LAYOUTS, shared: FxHashMap::default() }
    }

    /// For a padded count of layouts.
    pub fn open(&mut self, layouts: usize) -> Account {
        let account = Account { start: self.used as u32, layouts: layouts as u16, is_shared: false };
        self.used = account.range().end;
        if self.all.len() < self.used + MOST_LAYOUTS {
            self.all.resize(self.used + 4 * MOST_LAYOUTS, 0.0);
        }
        account
    }

    #[inline(always)]
    pub fn had(&self, account: Account) -> &Window {
        self.all[account.start as usize..].first_chunk().expect("a window follows the last list")
    }

    pub fn made(&self, account: Account) -> &[Amount] {
        &self.all[account.range()][account.layouts.into()..]
    }

    /// The whole list, to be changed for one value alone.
    #[inline]
    pub fn list(&mut self, account: &mut Account) -> &mut [Amount] {
        if account.is_shared {
            *account = self.copy(*account);
        }
        &mut self.all[account.range()]
    }

    /// Its two halves.
    #[inline]
    pub fn halves(&mut self, account: &mut Account) -> (&mut [Amount], &mut [Amount]) {
        let layouts = account.layouts.into();
        self.list(account).split_at_mut(layouts)
    }

    #[cold]
    fn copy(&mut self, account: Account) -> Account {
        let own = self.open(account.layouts.into());
        self.all.copy_within(account.range(), own.start as usize);
        own
    }

    /// Gives back the room of a list that has just been written, if it is the last and an equal one can serve.
    #[inline]
    pub fn settle(&mut self, account: &mut Account) {
        if self.used > CROWDED && !account.is_shared && account.range().end == self.used {
            *account = self.share(*account);
        }
    }

    #[cold]
    fn share(&mut self, account: Account) -> Account {
        let (list, mut hasher) = (&self.all[account.range()], FxHasher::default());
        list.iter().for_each(|cost| hasher.write_u32(cost.to_bits()));
        match self.shared.get(&hasher.finish()) {
            Some(&equal) if self.all[equal.range()] == *list => {
                self.used = account.start as usize;
                equal
            }
            None if self.shared.len() < MOST_SHARED => {
                *self.shared.entry(hasher.finish()).or_insert(Account { is_shared: true, ..account })
            }
            _ => account,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_to_a_shared_list_reaches_one_value() {
        let (mut ledger, mut rng, mut values) = (Ledger::new(0), fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..100_000 {
            values.push((ledger.open(8 * rng.usize(1..=8)), 0.0));
            for at in [values.len() - 1, rng.usize(..values.len())] {
                let (account, cost) = &mut values[at];
                *cost = Amount::from(rng.u8(..));
                ledger.list(account).fill(*cost);
                ledger.settle(account);
            }
        }
        let holds = |&(account, cost): &(Account, Amount)| ledger.made(account).iter().all(|&held| held == cost);
        assert!(values.iter().all(holds));
        assert!(ledger.used < values.iter().map(|value| value.0.range().len()).sum::<usize>() / 2);
    }
}
