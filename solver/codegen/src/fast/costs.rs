//! Lists of costs by layout. They are padded, so that the processor can work on several at once with no remainder.

/// A cost, or one weighted by how often it is paid. What cannot be done costs infinity.
pub type Amount = f32;

pub const NEVER: Amount = Amount::INFINITY;

/// No element has more layouts, so a byte tells them apart.
pub const MOST_LAYOUTS: usize = 1 << u8::BITS;

/// A list, and whatever follows it, so that any byte is an index.
pub type Window = [Amount; MOST_LAYOUTS];

const CHUNK: usize = 8;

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
pub fn shift(costs: &mut [Amount], by: Amount) {
    let length = costs.len() / CHUNK * CHUNK;
    costs[..length].iter_mut().for_each(|cost| *cost += by);
}

#[inline]
pub fn lowest(costs: &[Amount]) -> Amount {
    let each = |lowest: [Amount; 4], four: &[Amount; 4]| std::array::from_fn(|at| least(lowest[at], four[at]));
    costs.as_chunks().0.iter().fold([NEVER; 4], each).into_iter().fold(NEVER, least)
}

/// A bit for each of the first 64 costs that is below its like in the other list.
#[inline]
pub fn below(costs: &[Amount], others: &[Amount]) -> u64 {
    let four = |(costs, others): (&[Amount; 4], &[Amount; 4])| {
        (0..4).map(|at| if costs[at] < others[at] { 1u32 << at } else { 0 }).fold(0, |all, bit| all | bit)
    };
    let fours = costs.as_chunks().0.iter().zip(others.as_chunks().0).take(16);
    fours.rev().fold(0, |all, pair| all << 4 | u64::from(four(pair)))
}
