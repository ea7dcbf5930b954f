//! What works across the lanes of a vector of any length. Each definition speaks of one lane, whose number is a term.

use crate::term::Term;

/// The width of a lane's number, and of a count of lanes.
pub const INDEX_BITS: u32 = 32;

/// A way to make each lane from a lane of one or two vectors, given some numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Move {
    /// `a`: as many of its lanes as the result has.
    Resize,
    /// `a, index`: that lane, as a scalar.
    Lane,
    /// `a, n`: its first `n` lanes, last first.
    Reverse,
    /// `a, b, from, n`: the lanes of `a` from `from` up to `n`, and then those of `b`.
    Splice,
    /// `a, b, n`: `a` in the first `n` lanes, and `b` in the others.
    Merge,
    /// `a, n`: its lanes from `n` on.
    Down,
    /// `a, n`: its lanes, after `n` that are poison.
    Up,
    /// `a, from, n`: `n` of its lanes, from `from` on.
    Take,
    /// `a, at, n`: `n` lanes, of which those from `at` on are the first of `a`.
    Put,
    /// `a, b, at, n`: the same of `b`, after the first `at` lanes of `a`.
    Append,
}

/// Where a lane comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub is_second: Term,
    pub lane: Term,
    pub poison: Term,
}

impl Move {
    pub const ALL: [Move; 10] = {
        use Move::*;
        [Resize, Lane, Reverse, Splice, Merge, Down, Up, Take, Put, Append]
    };

    pub const fn name(self) -> &'static str {
        ["resize", "lane", "reverse", "splice", "merge", "down", "up", "take", "put", "append"][self as usize]
    }

    /// How many vectors it takes, and then how many numbers.
    pub const fn arity(self) -> (usize, usize) {
        [(1, 0), (1, 1), (1, 1), (2, 2), (2, 1), (1, 1), (1, 1), (1, 2), (1, 2), (2, 2)][self as usize]
    }

    /// For lane `i` of the result, when each vector has `count` lanes.
    pub fn origin(self, i: Term, numbers: &[Term], count: Term) -> Origin {
        let first = |lane, poison| Origin { is_second: Term::FALSE, lane, poison };
        match (self, numbers) {
            (Move::Resize, []) => first(i, count.ule(i)),
            (Move::Lane, &[index]) => first(index, count.ule(index)),
            (Move::Reverse, &[n]) => first(n - 1 - i, n.ule(i) | count.ult(n)),
            (Move::Splice, &[from, n]) => {
                let is_second = (n - from).ule(i);
                let lane = is_second.select(i - (n - from), i + from);
                Origin { is_second, lane, poison: n.ult(from) | count.ult(n) }
            }
            (Move::Merge, &[n]) => Origin { is_second: n.ule(i), lane: i, poison: count.ult(n) },
            (Move::Down, &[n]) => first(i + n, count.ule(n) | (count - n).ule(i)),
            (Move::Up, &[n]) => first(i - n, i.ult(n)),
            (Move::Take, &[from, n]) => {
                first(i + from, n.ule(i) | count.ult(n) | count.ule(from) | (count - from).ule(i))
            }
            (Move::Put, &[at, n]) => first(i - at, i.ult(at) | n.ule(i) | count.ult(n)),
            (Move::Append, &[at, n]) => {
                Origin { is_second: at.ule(i), lane: at.ule(i).select(i - at, i), poison: n.ule(i) | count.ult(n) }
            }
            _ => panic!("`{}` is given {} numbers", self.name(), numbers.len()),
        }
    }
}

/// Where the lanes of a load or a store lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Addressing {
    /// One after another.
    Unit,
    /// So many bytes apart.
    Strided,
    /// Each at an offset of its own.
    Indexed,
}

/// A load or a store of the first lanes of some vectors, its fields, which take turns in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Access {
    pub stores: bool,
    pub addressing: Addressing,
    pub fields: u32,
    pub masked: bool,
}

impl Access {
    /// Of lane `i` of a field, whose elements have `bytes`. `by` is the stride, or the lane's offset.
    pub fn address(self, base: Term, by: Term, i: Term, field: u32, bytes: u32) -> Term {
        let i = i.resize(base.width());
        let offset = match self.addressing {
            Addressing::Unit => i * u128::from(self.fields * bytes),
            Addressing::Strided => i * by,
            Addressing::Indexed => by,
        };
        base + offset + u128::from(field * bytes)
    }
}

/// The least and the greatest number of lanes that a loop may be given when it wants `wanted` and `most` fit. The last
/// two rounds may be evened out.
pub fn granted(wanted: Term, most: Term) -> [Term; 2] {
    let is_open = most.ult(wanted) & wanted.ult(most + most);
    [is_open.select((wanted + 1) >> 1, wanted.umin(most)), wanted.umin(most)]
}
