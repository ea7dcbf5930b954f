//! What one step reads, writes and needs, and whether a packet has room for it.

use super::reader::Reader;
use super::room::{MOST, Taken, Ways};
use crate::touch::Touch;
use crate::units::Units;

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub reads: Units,
    pub writes: Units,
    /// The units that its forwarded form reads from its own packet, if nothing else of it reads them.
    pub forwarded: Units,
    pub touch: Option<&'a Touch>,
    pub manner: Manner,
    /// Besides those of its share.
    pub extra_words: u8,
}

/// How a step issues, whatever its operands are.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub share: Share,
    pub if_forwarded: Share,
    /// As in [`lanelaw_model::packet::Issue`].
    pub forwards: bool,
    pub loads_early: bool,
    pub reads_early: bool,
    /// Whether it loads or stores.
    pub accesses: bool,
    /// Whether it is a call, a return or a trap.
    pub leaves: bool,
    /// Whether another may follow it in its packet.
    pub is_open: bool,
}

/// What a step takes of its packet.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub ways: Ways,
    pub words: u8,
}

impl Manner {
    pub fn plain(share: Share) -> Manner {
        let [forwards, loads_early, reads_early, accesses, leaves] = [false; 5];
        Manner { share, if_forwarded: share, forwards, loads_early, reads_early, accesses, leaves, is_open: true }
    }
}

impl Member<'_> {
    /// How this can read what `maker` writes, in the same packet.
    #[inline(always)]
    pub fn way_to_read(&self, maker: &Member) -> Option<Reading> {
        if maker.writes == self.forwarded && maker.manner.forwards {
            return Some(Reading::Forwarded);
        }
        (maker.manner.loads_early && self.manner.reads_early).then_some(Reading::Early)
    }

    /// Whether it can end a packet that has these members, and one at least.
    pub fn fits_after<'m>(&'m self, reader: &Reader, mut members: impl Iterator<Item = &'m Member<'m>>) -> bool {
        let (mut packet, mut is_open) = (Packet::default(), false);
        let are_legal = members.all(|member| {
            is_open = member.manner.is_open;
            packet.admit(reader, member)
        });
        are_legal && is_open && packet.admit(reader, self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// By the reader's forwarded form.
    Forwarded,
    /// By the load's early form.
    Early,
}

/// A packet as it fills. It does what its members do in order, provided that no two of them touch the same memory.
#[derive(Default)]
pub(super) struct Packet<'m> {
    members: [Option<&'m Member<'m>>; MOST],
    pub count: usize,
    words: usize,
    writes: Units,
    taken: Taken,
}

impl<'m> Packet<'m> {
    #[inline(always)]
    pub fn is_full(&self, reader: &Reader) -> bool {
        self.count == MOST || self.words >= reader.packets.words
    }

    /// Adds a member if the packet stays legal, and says whether it did. The first is always added.
    #[inline(always)]
    pub fn admit(&mut self, reader: &Reader, member: &'m Member) -> bool {
        let share = if self.writes & (member.reads | member.writes) == 0 {
            member.manner.share
        } else if let Some(share) = self.share_of_reader(member) {
            share
        } else {
            return false;
        };
        let (words, taken) = (self.words + usize::from(share.words + member.extra_words), self.taken.and(share.ways));
        if self.count >= MOST || self.count > 0 && (words > reader.packets.words || !reader.rooms.fit(taken)) {
            return false;
        }
        (self.members[self.count], self.taken, self.words) = (Some(member), taken, words);
        (self.count, self.writes) = (self.count + 1, self.writes | member.writes);
        true
    }

    /// For a member that uses what others of the packet write.
    #[inline]
    fn share_of_reader(&self, member: &Member) -> Option<Share> {
        let (mut share, mut read) = (member.manner.share, 0);
        (self.writes & member.writes == 0).then_some(())?;
        for maker in self.members.iter().map_while(|&maker| maker) {
            if maker.writes & member.reads != 0 {
                match member.way_to_read(maker)? {
                    Reading::Forwarded => share = member.manner.if_forwarded,
                    Reading::Early => (read & maker.writes == 0).then_some(())?,
                }
            }
            read |= maker.reads;
        }
        Some(share)
    }
}
