//! The machine's own memory: its frame, its constants, and what a caller provides for a value.
//!
//! A byte that is not listed may hold anything.

use lanelaw_spec::term::Term;

use super::{Kind, OBJECT_ZONE, Spot};
use crate::verify::Walk;
use crate::verify::claims::Need;

/// The most that a frame is realigned by.
const MOST_SLACK: i64 = 1 << 16;

impl Walk<'_> {
    /// The caller's stack pointer.
    pub fn incoming(&self) -> Spot {
        Spot { base: 0, offset: 0 }
    }

    /// The kind of a stack pointer that was rounded down.
    pub fn realigned(&self, address: Term) -> Option<Kind> {
        let distance = address - self.address_of(self.incoming());
        let sampled = self.samples(distance).map(|it| distance.like(it).signed_value().unwrap_or_default() as i64);
        let (least, most) = (*sampled.iter().min()?, *sampled.iter().max()?);
        let align = 1 << self.samples(address).iter().fold(0, |all, it| all | it).trailing_zeros().min(16);
        let is_within = |&(least, most): &(i64, i64)| {
            let slack = most.saturating_sub(least);
            slack <= MOST_SLACK && self.holds((distance - least as u128).ule(distance.like(slack as u128)), Need::Guess)
        };
        if is_within(&(least, most)) {
            return Some(Kind::Frame(least, most));
        }
        // The samples have missed an end. A loose upper bound would reach into what was saved before the rounding.
        let (floor, tops) = (most.saturating_sub(align), Vec::from_iter(most..=least.saturating_add(align)));
        tops.get(tops.partition_point(|&top| !is_within(&(floor, top)))).map(|&top| Kind::Frame(floor, top))
    }

    pub fn region(&mut self, readable: u64, writable: u64, align: u64) -> Spot {
        let address = self.pointer(OBJECT_ZONE, align);
        self.add_base(address, Kind::Region { readable: readable as i64, writable: writable as i64 })
    }

    /// The least and the greatest distance from the caller's stack pointer.
    fn hull(&self, spot: Spot) -> Option<(i64, i64)> {
        let Kind::Frame(least, most) = self.bases[spot.base].kind else { return None };
        Some((least + spot.offset, most + spot.offset))
    }

    /// Whether a byte of the frame surely lies at or above another.
    pub fn is_above(&self, spot: Spot, floor: Spot) -> bool {
        let apart = || self.hull(spot).zip(self.hull(floor)).is_some_and(|(own, other)| own.0 >= other.1);
        if spot.base == floor.base { spot.offset >= floor.offset } else { apart() }
    }

    pub fn may_touch(&self, spot: Spot, writes: bool) -> bool {
        let plan = &self.world.task.plan;
        match (self.bases[spot.base].kind, self.hull(spot)) {
            (Kind::Region { readable, writable }, _) => {
                (0..if writes { writable } else { readable }).contains(&spot.offset)
            }
            (_, Some((_, most))) => {
                let top =
                    if writes { plan.stack_bytes } else { plan.stack_bytes.next_multiple_of(plan.stack_alignment) };
                most < top as i64 && self.is_above(spot, self.stack.plus(-(plan.red_zone as i64)))
            }
            _ => false,
        }
    }

    pub fn private_byte(&mut self, spot: Spot) -> Term {
        if let Some(&byte) = self.private.get(&spot).filter(|_| !self.heap.partial.contains_key(&spot)) {
            return byte;
        } else if self.heap.partial.contains_key(&spot) || !self.may_touch(spot, false) {
            return Term::variable(8);
        }
        let (word, start) = (self.input(64), Spot { offset: spot.offset & !7, ..spot });
        for (index, other) in (0..).zip(start.span(8)) {
            if self.may_touch(other, false) {
                self.private.entry(other).or_insert(word.extract(8 * index, 8));
            }
        }
        self.private[&spot]
    }

    pub fn private_store(&mut self, guard: Term, spot: Spot, byte: Term) {
        let byte = if guard == Term::TRUE { byte } else { guard.select(byte, self.private_byte(spot)) };
        self.forget(spot);
        self.private.insert(spot, byte);
    }

    /// Forgets a byte, under every base that may have it.
    pub fn forget(&mut self, spot: Spot) {
        self.private.remove(&spot);
        let Some((least, most)) = self.hull(spot) else { return };
        for (base, other) in self.bases.iter().enumerate().filter(|&(base, _)| base != spot.base) {
            if let Kind::Frame(low, high) = other.kind {
                let same = Spot { base, offset: least - high }..=Spot { base, offset: most - low };
                for spot in Vec::from_iter(self.private.range(same).map(|(spot, _)| *spot)) {
                    self.private.remove(&spot);
                }
            }
        }
    }

    /// Forgets the bytes of the frame that may lie below one.
    pub fn forget_below(&mut self, floor: Spot) {
        let mut private = std::mem::take(&mut self.private);
        private.retain(|&spot, _| self.hull(spot).is_none() || self.is_above(spot, floor));
        self.private = private;
    }
}
