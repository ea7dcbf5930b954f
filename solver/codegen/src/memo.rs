//! Answers that are worked out once, for all threads.
//!
//! It is asked several times for each value of a function. Entries never move or go, so reading one takes no lock and
//! writes nothing, where a locked map would have the threads fight over a cache line.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

const ROOTS: usize = 512;

/// A tree of entries, in which the bits of a key's hash lead the way.
pub struct Memo<K, V> {
    roots: Box<[Link<K, V>]>,
}

type Link<K, V> = OnceLock<Box<Entry<K, V>>>;

struct Entry<K, V> {
    below: [Link<K, V>; 2],
    key: K,
    value: OnceLock<V>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Memo<K, V> {
        Memo { roots: (0..ROOTS).map(|_| OnceLock::new()).collect() }
    }
}

impl<K, V> Memo<K, V> {
    /// The answer for a key. `find` may ask for those of others.
    #[inline]
    pub fn get<Q>(&self, key: &Q, find: impl FnOnce() -> V) -> &V
    where
        K: Borrow<Q>,
        Q: ToOwned<Owned = K> + Hash + Eq + ?Sized,
    {
        let hash = FxBuildHasher.hash_one(key);
        let (mut link, mut way) = (&self.roots[hash as usize % ROOTS], hash / ROOTS as u64);
        let new = || Box::new(Entry { below: Default::default(), key: key.to_owned(), value: OnceLock::new() });
        loop {
            let entry = link.get_or_init(new);
            if entry.key.borrow() == key {
                return entry.value.get_or_init(find);
            }
            (link, way) = (&entry.below[way as usize % 2], way / 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::Memo;

    #[test]
    fn each_answer_is_found_once() {
        let (memo, found) = (Memo::<u32, u32>::default(), AtomicU32::new(0));
        let double = |key: u32| {
            found.fetch_add(1, Ordering::Relaxed);
            2 * key
        };
        let ask = || (0..5000).for_each(|key| assert_eq!(*memo.get(&key, || double(key)), 2 * key));
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(ask)));
        assert_eq!(found.into_inner(), 5000);
    }
}
