//! Where each of many moves takes each byte from, as sets of moves, so that a goal is tried against all at once.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Byte;
use super::goal::Goal;
use crate::select::Bytes;

/// How many moves one word of a set has a bit for.
pub(super) const GROUP: usize = 64;

pub(super) type Set = SmallVec<[u64; 32]>;

/// The source that each operand is. One without a source is zero.
pub(super) type Operands = [Option<u16>; 2];

#[derive(Serialize, Deserialize)]
pub(super) struct Origins {
    /// The size of a register.
    bytes: usize,
    /// The size of a set.
    words: usize,
    /// By position, and then by origin: the moves that put that there.
    sets: Bytes,
}

#[derive(Clone, Copy)]
enum Origin {
    Zero,
    /// Whichever byte of this operand.
    Within(usize),
    /// Of this operand, the byte at this index.
    At(usize, usize),
}

impl Origins {
    pub fn new(bytes: usize, results: &[&Goal]) -> Origins {
        let empty = Origins { bytes, words: results.len().div_ceil(GROUP), sets: Vec::new().into() };
        let mut sets = vec![0u64; empty.start(bytes, Origin::Zero)];
        for (member, result) in results.iter().enumerate() {
            for (at, byte) in result.bytes().iter().enumerate() {
                let mut add = |origin| sets[empty.start(at, origin) + member / GROUP] |= 1 << (member % GROUP);
                match *byte {
                    Byte::Any => {}
                    Byte::Zero => add(Origin::Zero),
                    Byte::From { source, index } => {
                        add(Origin::Within(source.into()));
                        add(Origin::At(source.into(), index.into()));
                    }
                }
            }
        }
        Origins { sets: Vec::from_iter(sets.into_iter().flat_map(u64::to_le_bytes)).into(), ..empty }
    }

    /// The first word of a set.
    fn start(&self, at: usize, origin: Origin) -> usize {
        let origin = match origin {
            Origin::Zero => 0,
            Origin::Within(operand) => 1 + operand,
            Origin::At(operand, index) => 3 + 2 * index + operand,
        };
        (at * (3 + 2 * self.bytes) + origin) * self.words
    }

    /// The two sets of moves that give a wanted byte at a position, unless any move does.
    #[inline]
    fn giving(&self, at: usize, wanted: Byte, operands: Operands) -> Option<[&[[u8; 8]]; 2]> {
        let (a, b) = match wanted {
            Byte::Any => return None,
            Byte::Zero => {
                (Origin::Zero, operands.iter().position(Option::is_none).map_or(Origin::Zero, Origin::Within))
            }
            Byte::From { source, index } => {
                let of = |is_second: bool| Origin::At(is_second.into(), index.into());
                (of(operands[0] != Some(source)), of(operands[1] == Some(source)))
            }
        };
        let set = |origin| &self.sets.as_chunks().0[self.start(at, origin)..][..self.words];
        Some([set(a), set(b)])
    }

    /// Adds the moves that meet a goal to a set, which may be empty.
    pub fn add_meeting(&self, all: &mut Set, goal: &Goal, operands: Operands) {
        // The words that still have a member, after their places. A few bytes leave few.
        let mut meeting: SmallVec<[(usize, u64); 32]> = (0..self.words).map(|word| (word, u64::MAX)).collect();
        let mut meeting = &mut meeting[..];
        // Bytes of one element pass or fail together, so those that are far apart come first.
        for mut at in 0..8 {
            while let Some(&wanted) = goal.bytes().get(at) {
                if let Some([a, b]) = self.giving(at, wanted, operands) {
                    let mut kept = 0;
                    for index in 0..meeting.len() {
                        let (word, moves) = meeting[index];
                        meeting[kept] = (word, moves & (u64::from_le_bytes(a[word]) | u64::from_le_bytes(b[word])));
                        kept += usize::from(meeting[kept].1 != 0);
                    }
                    if kept == 0 {
                        return;
                    }
                    meeting = &mut meeting[..kept];
                }
                at += 8;
            }
        }
        all.resize(self.words, 0);
        meeting.iter().for_each(|&(word, moves)| all[word] |= moves);
    }

    /// The first move of the first group that gives what a goal wants at these positions, or else [`GROUP`].
    #[inline]
    pub fn first(&self, goal: &Goal, positions: Range<usize>, operands: Operands) -> usize {
        let word = |set: &[[u8; 8]]| set.first().map_or(0, |&word| u64::from_le_bytes(word));
        let sets = positions.filter_map(|at| self.giving(at, goal.at(at), operands));
        sets.fold(u64::MAX, |moves, [a, b]| moves & (word(a) | word(b))).trailing_zeros() as usize
    }
}
