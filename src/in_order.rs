//! Work that is done in parallel, with its results taken in order as they come.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rayon::prelude::*;

/// Hands `take` what `work` gives for each item, as soon as it has had those of the items before.
pub fn each<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync, mut take: impl FnMut(&I, T) + Send) {
    // One is done before threads could be started.
    if let [only] = items {
        return take(only, work(only));
    }
    // This thread's memory is at hand, so it works too. Where there is a pool already, that one serves.
    _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    let queue = Mutex::new((0, BTreeMap::new(), take));
    items.iter().enumerate().par_bridge().for_each(|(index, item)| {
        let result = work(item);
        let (next, waiting, take) = &mut *queue.lock().expect("no thread has panicked");
        waiting.insert(index, result);
        while let Some(result) = waiting.remove(next) {
            take(&items[*next], result);
            *next += 1;
        }
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_are_taken_in_order_however_long_each_takes() {
        let (items, mut taken) = (Vec::from_iter(0..200u64), Vec::new());
        let work = |&item: &u64| {
            std::thread::sleep(std::time::Duration::from_micros(item * 37 % 300));
            2 * item
        };
        super::each(&items, work, |&item, result| taken.push((item, result)));
        assert_eq!(taken, Vec::from_iter(items.iter().map(|&item| (item, 2 * item))));
    }
}
