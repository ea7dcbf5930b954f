//! Splits for targets that can move small elements only within blocks, and only large grains between blocks.
//!
//! They are the stages of a Clos network. AVX2 has blocks of 16 bytes; for its words, SSE2 has blocks of 8.

use super::Byte;
use super::goal::{Goal, Pick, distinct};
use super::split::Split;

#[derive(Clone, Copy)]
pub(super) struct Route {
    pub block: usize,
    /// A power of two that is no greater than `block`.
    pub grain: usize,
    /// Whether grains keep their offset in the block where they can, or else are laid out in order of use.
    pub keep_offsets: bool,
    /// How many registers may lie between the stages.
    pub temporaries: usize,
}

/// The contents of one grain of a temporary.
#[derive(PartialEq)]
struct Piece {
    block: usize,
    bytes: Goal,
}

/// Where the pieces went.
struct Seating {
    parts: Vec<Goal>,
    /// For each piece, the temporary's source number and the index there.
    seats: Vec<(u16, usize)>,
}

impl Route {
    /// Brings whole grains to the blocks that need them, and then arranges each block.
    pub fn across_then_within(self, goal: &Goal) -> Option<Split> {
        let owner = |pick: Pick| (pick.at / self.block, pick.source, pick.index / self.grain);
        let owners = distinct(goal.picks().map(owner));
        let piece = |&key: &(usize, u16, usize)| {
            let picks = goal.picks().filter(|&pick| owner(pick) == key);
            Piece { block: key.0, bytes: Goal::scattered(picks.map(|pick| (pick.index % self.grain, pick.byte()))) }
        };
        let Seating { parts, seats } = self.seat(goal, &owners.iter().map(piece).collect::<Vec<_>>())?;
        let rest = goal.map(|pick| {
            let (temporary, start) = seats[position(&owners, &owner(pick))];
            Byte::of(temporary, start + pick.index % self.grain)
        });
        Split::staged(goal, parts, rest)
    }

    /// Makes each grain of the result in the block that its bytes come from, and then moves the grains.
    pub fn within_then_across(self, goal: &Goal) -> Option<Split> {
        let mut grains = Vec::new();
        for (number, bytes) in goal.bytes().chunks(self.grain).enumerate() {
            let bytes = Goal::new(bytes.to_vec());
            match distinct(bytes.picks().map(|pick| pick.index / self.block))[..] {
                [] => {}
                [block] => grains.push((number * self.grain, Piece { block, bytes })),
                _ => return None,
            }
        }
        let pieces = distinct(grains.iter().map(|(_, piece)| piece));
        let Seating { parts, seats } = self.seat(goal, pieces.iter().copied())?;
        let mut rest = goal.bytes().to_vec();
        for (start, piece) in &grains {
            let (temporary, index) = seats[position(&pieces, &piece)];
            for (offset, _) in piece.bytes.bytes().iter().enumerate().filter(|&(_, &byte)| byte != Byte::Any) {
                rest[start + offset] = Byte::of(temporary, index + offset);
            }
        }
        Split::staged(goal, parts, Goal::new(rest))
    }

    /// Packs, within each block, the elements that are bound for one block into grains of their own.
    pub fn sort_within(self, goal: &Goal) -> Option<Split> {
        let size = goal.grain().min(self.grain);
        let journey = |pick: Pick| (pick.index / self.block, pick.at / self.block);
        let element = |pick: Pick| (pick.source, pick.index / size);
        let (mut pieces, mut places) = (Vec::new(), vec![(0, 0); goal.bytes().len()]);
        for key in distinct(goal.picks().map(journey)) {
            let picks = goal.picks().filter(|&pick| journey(pick) == key);
            for elements in distinct(picks.clone().map(element)).chunks(self.grain / size) {
                let picks = picks.clone().filter(|&pick| elements.contains(&element(pick)));
                let offset = |pick: Pick| position(elements, &element(pick)) * size + pick.index % size;
                picks.clone().for_each(|pick| places[pick.at] = (pieces.len(), offset(pick)));
                pieces.push(Piece {
                    block: key.0,
                    bytes: Goal::scattered(picks.map(|pick| (offset(pick), pick.byte()))),
                });
            }
        }
        let Seating { parts, seats } = self.seat(goal, &pieces)?;
        let rest = goal.map(|pick| {
            let (piece, offset) = places[pick.at];
            Byte::of(seats[piece].0, seats[piece].1 + offset)
        });
        Split::staged(goal, parts, rest)
    }

    /// Gives each piece a grain of its block in one of the temporaries.
    fn seat<'a>(self, goal: &Goal, pieces: impl IntoIterator<Item = &'a Piece>) -> Option<Seating> {
        let mut pieces: Vec<(usize, &Piece)> = pieces.into_iter().enumerate().collect();
        let origin = |piece: &Piece| piece.bytes.picks().next().map_or(0, |pick| pick.index / self.grain * self.grain);
        let intact = |piece: &Piece| piece.bytes.picks().all(|pick| pick.index == origin(piece) + pick.at);
        if self.keep_offsets {
            pieces.sort_by_key(|(_, piece)| (!intact(piece), origin(piece) / self.block != piece.block));
        }
        let per_block = self.block / self.grain;
        let fullest = pieces.iter().map(|(_, a)| pieces.iter().filter(|(_, b)| a.block == b.block).count()).max()?;
        let temporaries = fullest.div_ceil(per_block);
        if temporaries > self.temporaries {
            return None;
        }
        let mut seats = vec![None; pieces.len()];
        for insist in [self.keep_offsets, false] {
            for &(number, piece) in &pieces {
                let all = (0..temporaries * per_block).map(|n| (n / per_block, n % per_block * self.grain));
                let fitting = all.filter(|&(_, offset)| !insist || offset == origin(piece) % self.block);
                let mut fitting = fitting.map(|(part, offset)| (part, piece.block * self.block + offset));
                seats[number] = seats[number].or_else(|| fitting.find(|&seat| !seats.contains(&Some(seat))));
            }
        }
        let seats: Vec<(usize, usize)> = seats.into_iter().collect::<Option<_>>()?;
        let part = |part| {
            let seated = pieces.iter().filter(|&&(number, _)| seats[number].0 == part);
            Goal::scattered(
                seated.flat_map(|&(number, piece)| (seats[number].1..).zip(piece.bytes.bytes().iter().copied())),
            )
        };
        let parts = (0..temporaries).map(part).collect();
        let first = goal.fresh_source();
        Some(Seating { parts, seats: seats.iter().map(|&(part, index)| (first + part as u16, index)).collect() })
    }
}

fn position<T: PartialEq>(items: &[T], item: &T) -> usize {
    items.iter().position(|other| other == item).expect("the items were collected from the same picks")
}
