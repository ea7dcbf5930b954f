//! The bytes that one register is to hold, and the measures by which the search tells a hard goal from an easy one.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::Byte;

/// Sources from this number up are results of earlier steps, which an instruction may overwrite.
pub(super) const FIRST_TEMPORARY: u16 = 1 << 15;

/// Wanted bytes, lowest first. Those past the end are [`Byte::Any`], so a goal belongs to no one register class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Goal {
    /// A search looks each goal up several times.
    hash: u64,
    reach: usize,
    bytes: Vec<Byte>,
}

/// A byte that a goal takes from a source.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    /// Where it goes.
    pub at: usize,
    pub source: u16,
    /// Where it is in the source.
    pub index: usize,
}

impl Pick {
    pub fn byte(self) -> Byte {
        Byte::of(self.source, self.index)
    }

    /// How far up it moves.
    pub fn displacement(self) -> isize {
        self.at as isize - self.index as isize
    }
}

impl Goal {
    pub fn new(mut bytes: Vec<Byte>) -> Goal {
        bytes.truncate(bytes.iter().rposition(|&byte| byte != Byte::Any).map_or(0, |last| last + 1));
        let (mut hasher, mut reach) = (FxHasher::default(), bytes.len());
        for &byte in &bytes {
            hasher.write_u64(match byte {
                Byte::Any => 0,
                Byte::Zero => 1,
                Byte::From { source, index } => {
                    reach = reach.max(usize::from(index) + 1);
                    2 | u64::from(source) << 16 | u64::from(index) << 32
                }
            });
        }
        Goal { hash: hasher.finish(), reach, bytes }
    }

    /// The goal with these bytes at these positions.
    pub fn scattered(bytes: impl IntoIterator<Item = (usize, Byte)>) -> Goal {
        let mut all = Vec::with_capacity(32);
        for (at, byte) in bytes {
            all.resize(all.len().max(at + 1), Byte::Any);
            all[at] = byte;
        }
        Goal::new(all)
    }

    /// The same on every machine.
    pub fn fingerprint(&self) -> u64 {
        self.hash
    }

    pub fn bytes(&self) -> &[Byte] {
        &self.bytes
    }

    pub fn at(&self, at: usize) -> Byte {
        self.bytes.get(at).copied().unwrap_or(Byte::Any)
    }

    pub fn picks(&self) -> impl Iterator<Item = Pick> + Clone + '_ {
        self.bytes.iter().enumerate().filter_map(|(at, &byte)| pick(at, byte))
    }

    /// The same goal with each picked byte replaced.
    pub fn map(&self, mut replace: impl FnMut(Pick) -> Byte) -> Goal {
        Goal::new(self.bytes.iter().enumerate().map(|(at, &byte)| pick(at, byte).map_or(byte, &mut replace)).collect())
    }

    /// The same goal with anything where it wants zero.
    pub fn without_zeros(&self) -> Goal {
        Goal::new(self.bytes.iter().map(|&byte| if byte == Byte::Zero { Byte::Any } else { byte }).collect())
    }

    pub fn has_zeros(&self) -> bool {
        self.bytes.contains(&Byte::Zero)
    }

    /// How many bytes matter.
    pub fn demands(&self) -> usize {
        self.bytes.iter().filter(|&&byte| byte != Byte::Any).count()
    }

    /// In order of first use.
    pub fn sources(&self) -> SmallVec<[u16; 4]> {
        distinct(self.picks().map(|pick| pick.source))
    }

    /// In order of first use.
    pub fn displacements(&self) -> SmallVec<[isize; 4]> {
        distinct(self.picks().map(Pick::displacement))
    }

    /// The source that meets the goal as it is.
    pub fn as_source(&self) -> Option<u16> {
        let source = self.picks().next()?.source;
        self.bytes.iter().enumerate().all(|(at, byte)| byte.accepts(Byte::of(source, at))).then_some(source)
    }

    /// If this is what a move makes of its two operands, the first byte of each with which it meets another goal.
    #[inline]
    pub fn operands_for(&self, goal: &Goal) -> Option<[Byte; 2]> {
        let mut operands = [Byte::Any; 2];
        for (at, &wanted) in goal.bytes.iter().enumerate() {
            let (operand, needed) = match (self.at(at), wanted) {
                (_, Byte::Any) | (Byte::Zero, Byte::Zero) => continue,
                (Byte::From { source: operand, .. }, Byte::Zero) => (operand, Byte::Zero),
                (Byte::From { source: operand, index: a }, Byte::From { source, index: b }) if a == b => {
                    (operand, Byte::of(source, 0))
                }
                _ => return None,
            };
            std::mem::replace(&mut operands[usize::from(operand)], needed).accepts(needed).then_some(())?;
        }
        Some(operands)
    }

    /// A number that no source of the goal has, and neither has any greater one.
    pub fn fresh_source(&self) -> u16 {
        self.picks().map(|pick| pick.source + 1).fold(FIRST_TEMPORARY, u16::max)
    }

    /// How many bytes a register needs to hold all that is read and written.
    pub fn reach(&self) -> usize {
        self.reach
    }

    /// The size of the smallest aligned blocks that no byte leaves.
    pub fn block(&self) -> usize {
        (self.picks().fold(0, |moved, pick| moved | (pick.at ^ pick.index)) + 1).next_power_of_two()
    }

    /// The size of the largest aligned elements that move whole. Zeros do not count.
    pub fn grain(&self) -> usize {
        let mut grain = self.reach().next_power_of_two();
        let mut previous = None::<Pick>;
        for pick in self.picks() {
            if pick.at != pick.index {
                grain = grain.min(1 << pick.displacement().trailing_zeros());
            }
            if let Some(last) = previous.replace(pick)
                && (last.source, last.displacement()) != (pick.source, pick.displacement())
            {
                grain = grain.min(1 << (last.at ^ pick.at).ilog2());
            }
        }
        grain
    }
}

/// The tables hold thousands of goals, each as a string of two bytes a byte, which is read in one go.
impl Serialize for Goal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pair = |byte: &Byte| match *byte {
            Byte::Any => [0, 0],
            Byte::Zero => [1, 0],
            Byte::From { source, index } => [2 + source, index]
                .map(|it| u8::try_from(it).expect("a move reads a few registers of 256 bytes at most")),
        };
        serializer.serialize_bytes(&Vec::from_iter(self.bytes.iter().flat_map(pair)))
    }
}

impl<'de> Deserialize<'de> for Goal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Goal, D::Error> {
        let byte = |&[kind, index]: &[u8; 2]| match kind {
            0 => Byte::Any,
            1 => Byte::Zero,
            _ => Byte::From { source: u16::from(kind) - 2, index: index.into() },
        };
        Ok(Goal::new(<&[u8]>::deserialize(deserializer)?.as_chunks().0.iter().map(byte).collect()))
    }
}

impl Hash for Goal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

fn pick(at: usize, byte: Byte) -> Option<Pick> {
    match byte {
        Byte::From { source, index } => Some(Pick { at, source, index: index.into() }),
        _ => None,
    }
}

/// Each item once, in order of first appearance.
pub(super) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> SmallVec<[T; 4]> {
    let mut seen = SmallVec::new();
    for item in items {
        if seen.last() != Some(&item) && !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
