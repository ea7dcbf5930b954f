//! Many short lists, each kept as a run of one long list.

use std::ops::Range;

#[inline(always)]
pub fn within<'a, T>(list: &'a [T], range: &Range<u32>) -> &'a [T] {
    &list[range.start as usize..range.end as usize]
}

/// They are too few for a block copy to pay.
#[inline(always)]
pub fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Range<u32> {
    let start = list.len() as u32;
    items.iter().for_each(|&item| list.push(item));
    start..list.len() as u32
}
