//! The intrinsics that are no single lanewise operation, and what their operands are for. `m` is a mask, and `n` a count of lanes.

use super::Operand;
use crate::semantics::{Addressing, Compound, Op};
use crate::types::Count;

pub(crate) const MATH: [&str; 17] = [
    "pow", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2", "exp10", "log",
    "log2", "log10",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    VScale,
    Step,
    /// `(vector, part, index)`
    Insert,
    /// `(vector, index)`
    Extract,
    /// `(vector)`, or `(vector, m, n)`
    Reverse,
    /// `(first, second, offset)`, or `(first, second, offset, m, n of the first, n)`
    Splice(Offset),
    /// `(field, ...)`
    Interleave,
    /// `get.active.lane.mask (first, end)`
    ActiveLanes,
    /// `get.vector.length (wanted, lanes, whether they scale)`
    VectorLength,
    /// `cttz.elts (m, whether none gives poison)`
    FirstSet,
    /// `vp.merge (m, a, b, n)`
    Merge,
    /// `vp.select (m, a, b, n)`
    Select,
    /// `vp.reduce.* (start, vector, m, n)`
    Reduce(Op),
    /// `vp.add` and its like: `(operand, ..., m, n)`
    Lanewise(Op),
    /// `(operand, ...)`
    Compound(Compound),
    /// `extract.last.active (vector, m, default)`
    LastActive,
    /// `vector.compress (vector, m, the lanes to keep past those)`
    Compress,
    Transfer(Transfer),
    /// `(to, from or a byte, bytes, whether it is volatile)`
    Bulk(Bulk),
    /// What the C library's function of this name does to doubles, such as `sin`: `(operand, ...)`
    Math(&'static str),
    Trap,
    /// `riscv.vsetvli (wanted, sew, lmul)`, or `riscv.vsetvlimax (sew, lmul)`
    SetLength,
    /// `riscv.vlsegN (tuple, address, wanted, log2 sew)`, or `(tuple, address, m, wanted, policy, log2 sew)`
    SegmentLoad,
    /// `riscv.vssegN (tuple, address, wanted, log2 sew)`, or `(tuple, address, m, wanted, log2 sew)`
    SegmentStore,
    /// `(tuple, vector, index)`
    TupleInsert,
    /// `(tuple, index)`
    TupleExtract,
}

/// Where a splice's offset counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Offset {
    Start,
    /// Back from the end of the first vector.
    End,
    /// From the end if it is negative.
    Signed,
}

/// The loads, stores, gathers and scatters of `llvm.masked` and `llvm.vp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub stores: bool,
    pub addressing: Addressing,
    /// Whether it is of `llvm.vp`.
    pub has_length: bool,
    /// Whether the enabled lanes lie side by side in memory, as for `compressstore` and `expandload`.
    pub is_packed: bool,
    /// Of the first lane, or where lanes lie apart, of each.
    pub align: u64,
}

/// `memcpy`, `memmove` and `memset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bulk {
    pub action: Action,
    /// Whether it must not call the C library.
    pub is_inline: bool,
    /// Of its first two operands.
    pub aligns: [u64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Copy,
    /// A copy whose ends may overlap.
    Move,
    Set,
}

impl Action {
    pub const ALL: [Action; 3] = [Action::Copy, Action::Move, Action::Set];

    /// In LLVM and in C.
    pub const fn name(self) -> &'static str {
        ["memcpy", "memmove", "memset"][self as usize]
    }
}

/// The operands of a [`Transfer`].
pub struct Roles<T> {
    pub stored: Option<T>,
    /// A vector of them for a gather or a scatter.
    pub address: T,
    pub stride: Option<T>,
    pub mask: T,
    pub length: Option<T>,
    /// What a masked load gives where it reads nothing.
    pub passed: Option<T>,
}

impl Transfer {
    /// `None` if the operands are miscounted.
    pub fn roles<T>(self, operands: impl IntoIterator<Item = T>) -> Option<Roles<T>> {
        let mut operands = operands.into_iter();
        let mut next_if = |has: bool| if has { operands.next().map(Some) } else { Some(None) };
        let roles = Roles {
            stored: next_if(self.stores)?,
            address: next_if(true)??,
            stride: next_if(self.addressing == Addressing::Strided)?,
            mask: next_if(true)??,
            length: next_if(self.has_length)?,
            passed: next_if(!self.has_length && !self.stores)?,
        };
        operands.next().is_none().then_some(roles)
    }
}

/// How many operands an [`Intrinsic::Math`] takes, if LLVM has one of this name.
pub(crate) fn math_arity(name: &str) -> Option<usize> {
    MATH.contains(&name).then(|| 1 + usize::from(matches!(name, "pow" | "atan2")))
}

/// VLMAX for the last two operands of [`Intrinsic::SetLength`], if they encode a legal `vtype`.
pub fn configured_lanes(operands: &[Operand]) -> Option<Count> {
    let [.., sew, lmul] = operands else { return None };
    let (sew @ 0..4, lmul @ (0..=3 | 5..=7)) = (sew.number()?, lmul.number()?) else { return None };
    let eighths = 1 << ((lmul + 3) % 8);
    Some(Count::scalable(eighths >> sew)).filter(|lanes| lanes.min > 0)
}
