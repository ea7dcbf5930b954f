//! Where each of many moves takes each byte from, laid out so that a goal is tried against 64 of them at once.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Byte;
use super::goal::{Goal, Pick};

/// How many moves are tried at once.
pub(super) const GROUP: usize = 64;

/// Any other origin is a byte of the two operands, laid end to end.
const ZERO: u8 = 254;
const UNKNOWN: u8 = 255;

#[derive(Serialize, Deserialize)]
pub(super) struct Origins {
    /// The size of a register.
    bytes: usize,
    /// By group, then by position, then by move.
    each: Bytes,
    /// By position, then by origin, four bytes: a bit for each group that has it there. Groups 32 apart share a bit.
    groups: Bytes,
}

/// It is read in one go.
struct Bytes(Vec<u8>);

/// The source that each operand is. One without a source is zero.
pub(super) type Operands = [Option<u16>; 2];

/// The origins that will do at one position: `count` from `first` on, and one more.
#[derive(Clone, Copy)]
struct Test {
    at: u8,
    first: u8,
    count: u8,
    other: u8,
}

impl Test {
    /// For registers of so many bytes.
    #[inline]
    fn new(bytes: usize, at: usize, wanted: Byte, operands: Operands) -> Option<Test> {
        let (at, start) = (at as u8, |operand: usize| (operand * bytes) as u8);
        match wanted {
            Byte::Any => None,
            Byte::Zero => {
                let zero = operands.iter().position(Option::is_none);
                Some(Test { at, first: zero.map_or(0, start), count: zero.map_or(0, |_| bytes as u8), other: ZERO })
            }
            Byte::From { source, index } => {
                let [low, high] = [operands[0] != Some(source), operands[1] == Some(source)].map(usize::from);
                Some(Test { at, first: start(low) + index as u8, count: 1, other: start(high) + index as u8 })
            }
        }
    }
}

impl Origins {
    pub fn new(bytes: usize, results: &[&Goal]) -> Origins {
        let origin = |result: Option<&&Goal>, at: usize| match result.map_or(Byte::Any, |result| result.at(at)) {
            Byte::Any => UNKNOWN,
            Byte::Zero => ZERO,
            Byte::From { source, index } => {
                assert!(2 * bytes <= ZERO.into(), "a class of over 127 bytes is routed by networks");
                (usize::from(source) * bytes + usize::from(index)) as u8
            }
        };
        let places = results.chunks(GROUP).flat_map(|group| (0..bytes).map(move |at| (group, at)));
        let each = places.flat_map(|(group, at)| (0..GROUP).map(move |member| origin(group.get(member), at)));
        let mut groups = vec![0u32; bytes * 2 * bytes];
        for (member, result) in results.iter().enumerate() {
            for Pick { at, source, index } in result.picks() {
                groups[(2 * at + usize::from(source)) * bytes + index] |= 1 << (member / GROUP % 32);
            }
        }
        let groups = groups.into_iter().flat_map(u32::to_le_bytes).filter(|_| !results.is_empty());
        Origins { bytes, each: Bytes(each.collect()), groups: Bytes(groups.collect()) }
    }

    /// Tells the groups in which some move may meet the goal from most of the others.
    pub fn hopeful(&self, goal: &Goal, operands: Operands) -> impl Fn(usize) -> bool + use<> {
        let (sets, mut hopeful) = (self.groups.0.as_chunks().0, u32::MAX);
        for Pick { at, source, index } in goal.picks() {
            let set = |operand: usize| sets.get((2 * at + operand) * self.bytes + index).map(|&set| u32::from_le_bytes(set));
            let by = |operand: usize| set(operand).filter(|_| operands[operand] == Some(source)).unwrap_or(0);
            hopeful &= by(0) | by(1);
            if hopeful == 0 {
                break;
            }
        }
        move |group| hopeful >> (group % 32) & 1 == 1
    }

    /// A bit for each move of a group that gives what the goal wants at these positions.
    pub fn meeting(&self, group: usize, goal: &Goal, positions: impl Iterator<Item = usize>, operands: Operands) -> u64 {
        let tests = positions.filter_map(|at| Test::new(self.bytes, at, goal.at(at), operands));
        let (positions, mut passing) = (&self.each.0.as_chunks::<GROUP>().0[group * self.bytes..], [1; GROUP]);
        for Test { at, first, count, other } in tests {
            for (passes, &origin) in passing.iter_mut().zip(&positions[usize::from(at)]) {
                *passes &= u8::from((origin.wrapping_sub(first) < count) | (origin == other));
            }
            if passing.iter().fold(0, |any, passes| any | passes) == 0 {
                return 0;
            }
        }
        // The product has the low bit of each of eight bytes in its top one.
        let eight = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        passing.as_chunks().0.iter().rev().fold(0, |set, bytes| set << 8 | eight(bytes))
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        Ok(Bytes(<&[u8]>::deserialize(deserializer)?.to_vec()))
    }
}
