//! Lists of costs by layout. They are padded, so that the processor can work on several at once with no remainder.

use lanelaw_model::instruction::SIMPLE;

/// A cost, or one weighted by how often it is paid. What cannot be done costs infinity.
pub type Amount = f32;

pub const NEVER: Amount = Amount::INFINITY;

/// No element has more layouts, so a byte tells them apart.
pub const MOST_LAYOUTS: usize = 1 << u8::BITS;

/// A list, and whatever follows it, so that any byte is an index.
pub type Window = [Amount; MOST_LAYOUTS];

pub const CHUNK: usize = 8;

/// A way is passed over if it costs more than so many times another, and so much besides.
const TIMES: Amount = 3.0;
const BESIDES: Amount = 4.0 * SIMPLE as Amount;

/// What a way may cost at most to be worth a look, beside one of this cost.
#[inline]
pub fn horizon(cost: Amount) -> Amount {
    TIMES * cost + BESIDES
}

/// How much more a way may cost than another and still be as good, in a block that runs so often.
pub fn margin(weight: Amount) -> Amount {
    weight * SIMPLE as Amount
}

pub const fn padded(layouts: usize) -> usize {
    layouts.next_multiple_of(CHUNK)
}

pub fn dense(layouts: usize, costs: impl Iterator<Item = Amount>) -> Box<[Amount]> {
    let mut all = Vec::with_capacity(padded(layouts));
    all.extend(costs);
    all.resize(padded(layouts), NEVER);
    all.into()
}

/// No cost is a NaN, which spares `min` its care for them.
#[inline(always)]
pub fn least(a: Amount, b: Amount) -> Amount {
    if a < b { a } else { b }
}

/// Replaces each cost by what `combine` makes of it and its like in another list.
#[inline(always)]
pub fn update(costs: &mut [Amount], others: &[Amount], combine: impl Fn(Amount, Amount) -> Amount) {
    let length = costs.len() / CHUNK * CHUNK;
    costs[..length].iter_mut().zip(&others[..length]).for_each(|(cost, &other)| *cost = combine(*cost, other));
}

/// Lowers each cost to `base` and so many times the other, where that is less.
#[inline(never)]
pub fn relax(costs: &mut [Amount], base: Amount, times: Amount, others: &[Amount]) {
    update(costs, others, |cost, other| least(cost, base + times * other));
}

#[inline(never)]
pub fn scale(costs: &mut [Amount], base: Amount, times: Amount, others: &[Amount]) {
    update(costs, others, |_, other| base + times * other);
}

#[inline]
pub fn lowest(costs: &[Amount]) -> Amount {
    let each = |lowest: [Amount; 4], four: &[Amount; 4]| std::array::from_fn(|at| least(lowest[at], four[at]));
    costs.as_chunks().0.iter().fold([NEVER; 4], each).into_iter().fold(NEVER, least)
}

/// A bit for each place of a chunk that passes a test.
#[inline(always)]
pub fn passing(test: impl Fn(usize) -> bool) -> u32 {
    (0..CHUNK).map(|at| if test(at) { 1 << at } else { 0 }).fold(0, |all, bit| all | bit)
}

/// Takes the least cost, which is given, from all, and gives the first place that had it.
#[inline]
pub fn lower(costs: &mut [Amount], least: Amount) -> usize {
    let mut first = 0;
    for (index, chunk) in costs.as_chunks_mut::<CHUNK>().0.iter_mut().enumerate().rev() {
        *chunk = chunk.map(|cost| cost - least);
        let free = passing(|at| chunk[at] == 0.0);
        first = if free == 0 { first } else { index * CHUNK + free.trailing_zeros() as usize };
    }
    first
}
