//! Finds, among all that the machine has computed, a lane that the source's semantics allows for one of its own.
//!
//! The source then goes on with that very lane. This settles its open choices, such as a NaN's payload, as the machine
//! did, and keeps every later formula as small as one operation.

use std::cell::RefCell;
use std::rc::Rc;

use lanelaw_spec::term::{Bits, Node, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Walk;
use super::claims::Need;
use super::names::{Names, SAMPLES, Samples, unknowns};

/// How many lanes that look right are tried for one of the source's, with how many rounds of unfolding.
const TRIES: [(usize, usize); 4] = [(24, 1), (6, 2), (6, 3), (2, usize::MAX)];

/// Four bits of each sample.
type Print = u128;

type Printed = Rc<[(Print, Term)]>;

/// What one instruction made.
pub struct Product {
    bits: Bits,
    generation: u32,
    /// By width.
    lanes: RefCell<FxHashMap<u32, Printed>>,
}

/// What is looked for: a lane with these samples, but for those of `free`.
pub struct Wanted {
    pub width: u32,
    pub samples: Rc<Samples>,
    pub free: u32,
}

fn print(samples: &Samples) -> Print {
    let digit = |sample: u128| (sample as u64 ^ (sample >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60;
    samples.iter().rev().fold(0, |print, &sample| print << 4 | Print::from(digit(sample)))
}

impl Wanted {
    pub fn is_among(&self, prints: &FxHashSet<Print>) -> bool {
        prints.contains(&print(&self.samples))
    }
}

fn is_computed(names: &Names, term: Term) -> bool {
    match term.node() {
        Node::Constant(_) => false,
        Node::Variable(_) => names.definition(term).is_some(),
        Node::Not(a) | Node::Extract(a, _) | Node::SignExtend(a) => is_computed(names, a),
        Node::Concat(high, low) => is_computed(names, high) || is_computed(names, low),
        _ => true,
    }
}

fn add_bits(term: Term, bits: &mut Vec<Term>) {
    match term.node() {
        Node::Concat(high, low) => [low, high].into_iter().for_each(|part| add_bits(part, bits)),
        _ => bits.extend([term.bit(0), term.sign()]),
    }
}

impl Product {
    fn lanes(&self, names: &mut Names, width: u32) -> Rc<[(Print, Term)]> {
        let find = || {
            let mut lanes = Vec::new();
            if width == 1 {
                self.bits.pieces().iter().for_each(|&piece| add_bits(piece, &mut lanes));
            } else {
                let holders = self.bits.lanes(width.next_power_of_two().max(8));
                lanes.extend(holders.into_iter().map(|holder| holder.trunc(width)));
            }
            let mut seen = FxHashSet::default();
            lanes.retain(|&lane| is_computed(names, lane) && seen.insert(lane));
            let signs =
                lanes.into_iter().flat_map(|lane| [lane, !lane].into_iter().take(if width == 1 { 2 } else { 1 }));
            signs.map(|lane| (print(&names.samples(lane)), lane)).collect()
        };
        self.lanes.borrow_mut().entry(width).or_insert_with(find).clone()
    }
}

impl Walk<'_> {
    /// Names what the machine has made, and offers it to the source.
    pub fn produce(&mut self, bits: &Bits, name: impl Fn(&mut Names, Term) -> Term) -> Bits {
        if self.is_replay() {
            return bits.clone();
        }
        let mut names = self.names();
        names.generation += 1;
        let bits: Bits = bits.pieces().iter().map(|&piece| name(&mut names, piece)).collect();
        let product = Product { bits: bits.clone(), generation: names.generation, lanes: RefCell::default() };
        drop(names);
        self.products.push(Rc::new(product));
        bits
    }

    /// Those of all the machine's lanes of a width.
    pub fn prints(&self, width: u32) -> FxHashSet<Print> {
        let lanes = Vec::from_iter(self.products.iter().map(|product| product.lanes(&mut self.names(), width)));
        lanes.iter().flat_map(|lanes| lanes.iter().map(|lane| lane.0)).collect()
    }

    /// The lanes that look right, the earliest first, with the product that has each and its place there.
    pub fn lookalikes(&self, Wanted { width, samples, free }: &Wanted) -> Vec<(Term, (usize, usize))> {
        let care = (0..SAMPLES).filter(|index| free >> index & 1 == 0).fold(0, |care, index| care | 15 << (4 * index));
        let (wanted, mut names, mut found, mut seen) = (print(samples), self.names(), Vec::new(), FxHashSet::default());
        for (number, product) in self.products.iter().enumerate().filter(|_| care != 0) {
            for (place, &(print, lane)) in product.lanes(&mut names, *width).iter().enumerate() {
                if (print ^ wanted) & care == 0 && seen.insert(lane) {
                    found.push((lane, (number, place)));
                }
            }
        }
        found
    }

    /// A lane of the machine's of which `allows` is proved. `expected` is one that it holds of, and `free` says where
    /// it holds of others too.
    pub fn adopt(&mut self, expected: Term, free: Term, allows: impl Fn(Term) -> Term) -> Option<Term> {
        let (samples, is_open, free) = (self.samples(expected), free != Term::FALSE, self.truths(free));
        let mut found = self.lookalikes(&Wanted { width: expected.width(), samples, free });
        let (names, operands) = (self.world.names.borrow(), unknowns(expected));
        let after = operands.iter().filter_map(|&name| Some(names.definition(name)?.generation)).max();
        // Samples tell few masks apart. A lane comes after its operands, serves once, and follows its neighbour.
        let is_mask = expected.width() == 1;
        let is_taken = |lane: Term| unknowns(lane).iter().all(|name| self.world.names.borrow().adopted.contains(name));
        found.sort_by_cached_key(|&(lane, (number, place))| {
            let is_next = is_mask && self.last_adopted.is_some_and(|it| it.0 == number && it.1 < place);
            (Some(self.products[number].generation) <= after, is_mask && is_taken(lane), !is_next)
        });
        drop(names);
        found.truncate(TRIES[0].0);
        found.retain(|&(lane, _)| self.truths(allows(lane)) == u32::MAX);
        // Two lanes with the same operands may be different NaNs.
        let untaken = Vec::from_iter(found.iter().copied().filter(|candidate| is_open && !is_taken(candidate.0)));
        let mut hard = None;
        let mut proved = |among: &[(Term, (usize, usize))], (count, rounds): (usize, usize)| {
            among.iter().copied().take(count).find(|&candidate| {
                let answer = self.always_within(allows(candidate.0), candidate.0, (Need::Guess, rounds));
                hard = hard.or(answer.is_none().then_some(candidate));
                answer == Some(true)
            })
        };
        let first = proved(&untaken, TRIES[0]).or_else(|| TRIES.into_iter().find_map(|effort| proved(&found, effort)));
        let is_proved =
            |&(lane, _): &(Term, _)| self.always_within(allows(lane), lane, (Need::Obligation, 1)) == Some(true);
        let (lane, at) = first.or_else(|| hard.filter(is_proved))?;
        self.names().adopted.extend(unknowns(lane));
        self.last_adopted = Some(at);
        Some(lane)
    }
}
