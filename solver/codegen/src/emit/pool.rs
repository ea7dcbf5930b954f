//! The constants that a function reads from memory, each once.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use lanelaw_model::program::LiteralId;
use rustc_hash::FxBuildHasher;

use crate::ssa::Value;

/// The table starts with room for so many entries.
const USUAL: usize = 14;

#[derive(Default)]
pub(super) struct Pool {
    pub entries: Vec<Vec<u8>>,
    by_bytes: HashTable<(u64, LiteralId)>,
    /// It may be cut short.
    by_value: Vec<Option<LiteralId>>,
}

impl Pool {
    /// That of a constant, which has these bytes.
    #[inline]
    pub fn entry(&mut self, constant: Value, bytes: &[u8]) -> LiteralId {
        self.by_value.get(constant.index()).copied().flatten().unwrap_or_else(|| self.add(constant, bytes))
    }

    fn add(&mut self, constant: Value, bytes: &[u8]) -> LiteralId {
        self.by_bytes.reserve(USUAL.saturating_sub(self.entries.len()), |it| it.0);
        let mut padded = Cow::Borrowed(bytes);
        if !bytes.len().is_power_of_two() {
            padded.to_mut().resize(bytes.len().next_power_of_two(), 0);
        }
        let (hash, next) = (FxBuildHasher.hash_one(&*padded), LiteralId::new(self.entries.len()));
        let is_it = |&(_, literal): &(u64, LiteralId)| self.entries[literal.index()] == *padded;
        let (_, literal) = *self.by_bytes.entry(hash, is_it, |it| it.0).or_insert((hash, next)).get();
        if literal == next {
            self.entries.push(padded.into_owned());
        }
        self.by_value.resize(self.by_value.len().max((constant.index() + 1).next_multiple_of(64)), None);
        self.by_value[constant.index()] = Some(literal);
        literal
    }
}
