//! Whether the members of a packet can each have one of their ways to issue.
//!
//! A target's instructions have few different sets of ways, and so the answer for each list of them is kept.

use std::sync::atomic::{AtomicU32, Ordering};

use lanelaw_model::packet::{Packets, Resources};
use lanelaw_model::target::Target;

/// No packet has more members.
pub(super) const MOST: usize = 4;

/// Of a [`Ways`], so that those of a whole packet leave a bit of a word free.
const BITS: u32 = 7;
const KEPT: usize = 4096;

/// One of [`Rooms::sets`], counted from one.
#[derive(Clone, Copy)]
pub(super) struct Ways(u8);

/// Those of each member of a packet.
#[derive(Clone, Copy, Default)]
pub(super) struct Taken(u32);

pub(super) struct Rooms<'t> {
    sets: Vec<&'t [Resources]>,
    /// By a hash, the latest [`Taken`] that was asked about, and below it whether it fits.
    answers: Box<[AtomicU32; KEPT]>,
}

impl Taken {
    #[inline(always)]
    pub fn and(self, ways: Ways) -> Taken {
        Taken(self.0 << BITS | u32::from(ways.0))
    }
}

impl<'t> Rooms<'t> {
    pub fn new(target: &'t Target, packets: &'t Packets) -> Rooms<'t> {
        let mut sets: Vec<&[Resources]> = vec![&[], &packets.jump, &packets.indirect, &packets.locate];
        for issue in target.instructions.iter().map(|instruction| &instruction.issue) {
            for ways in std::iter::once(&issue.ways).chain(issue.forwarded.as_ref().map(|form| &form.ways)) {
                if !sets.contains(&&ways[..]) {
                    sets.push(ways);
                }
            }
        }
        assert!(sets.len() < 1 << BITS, "a target has fewer than 128 sets of ways");
        Rooms { sets, answers: Box::new([const { AtomicU32::new(0) }; KEPT]) }
    }

    pub fn ways(&self, set: &[Resources]) -> Ways {
        Ways(1 + self.sets.iter().position(|&known| known == set).expect("it is the target's own") as u8)
    }

    /// There is one member at least.
    #[inline(always)]
    pub fn fit(&self, taken: Taken) -> bool {
        let kept = &self.answers[(taken.0.wrapping_mul(0x9e37_79b1) >> (u32::BITS - KEPT.ilog2())) as usize];
        let answer = kept.load(Ordering::Relaxed);
        if answer >> 1 == taken.0 { answer & 1 == 1 } else { self.find(taken, kept) }
    }

    #[cold]
    fn find(&self, taken: Taken, kept: &AtomicU32) -> bool {
        let fits = self.can_choose(taken, 0);
        kept.store(taken.0 << 1 | u32::from(fits), Ordering::Relaxed);
        fits
    }

    fn can_choose(&self, Taken(members): Taken, used: Resources) -> bool {
        let Some(last) = (members % (1 << BITS)).checked_sub(1) else { return true };
        let mut ways = self.sets[last as usize].iter();
        ways.any(|&way| way & used == 0 && self.can_choose(Taken(members >> BITS), used | way))
    }
}
