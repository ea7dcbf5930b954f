//! An instruction together with the kinds of its operands, which settles what each value that it reads is read as.

use std::sync::OnceLock;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::target::Target;

use crate::ssa::{Address, Base};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Register,
    Immediate,
    /// With whether its base is a value, and whether it has an index.
    Address(bool, bool),
}

impl Kind {
    #[inline(always)]
    pub fn of(address: &Address) -> Kind {
        Kind::Address(matches!(address.base, Base::Register(_)), address.index.is_some())
    }

    /// How many values such an operand reads.
    pub fn reads(self) -> usize {
        match self {
            Kind::Register => 1,
            Kind::Immediate => 0,
            Kind::Address(has_base, has_index) => usize::from(has_base) + usize::from(has_index),
        }
    }
}

/// A list of kinds, as the octal digits of a number. No digit is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds(u64);

impl Kinds {
    #[inline(always)]
    pub fn then(self, kind: Kind) -> Kinds {
        let digit = match kind {
            Kind::Register => 1,
            Kind::Immediate => 2,
            Kind::Address(has_base, has_index) => 4 + 2 * u64::from(has_base) + u64::from(has_index),
        };
        Kinds(self.0 << 3 | digit)
    }

    pub fn each(self) -> impl Iterator<Item = Kind> + Clone {
        let count = (u64::BITS - self.0.leading_zeros()).div_ceil(3);
        (0..count).rev().map(move |place| match self.0 >> (3 * place) & 7 {
            1 => Kind::Register,
            2 => Kind::Immediate,
            digit => Kind::Address(digit & 2 != 0, digit & 1 != 0),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Usage {
    pub instruction: InstructionId,
    pub kinds: Kinds,
}

impl Usage {
    /// Where an input's value is among all that are read, if it is given as a register.
    pub fn read_of(self, input: usize) -> Option<usize> {
        (self.kinds.each().nth(input)? == Kind::Register).then(|| self.reads_before(input))
    }

    pub fn reads_before(self, input: usize) -> usize {
        self.kinds.each().take(input).map(Kind::reads).sum()
    }
}

/// Something for each usage, which is worked out when it is first asked for.
pub(crate) struct ByUsage<T>(Vec<Link<T>>);

/// An instruction is used in one way or a few, and so they are in a list.
type Link<T> = OnceLock<Box<Entry<T>>>;

/// The kinds come first, so that they share a cache line with the value.
#[repr(C)]
struct Entry<T> {
    kinds: Kinds,
    value: T,
    next: Link<T>,
}

impl<T> ByUsage<T> {
    pub fn new(target: &Target) -> ByUsage<T> {
        ByUsage(target.instructions.iter().map(|_| OnceLock::new()).collect())
    }

    #[inline(always)]
    pub fn get(&self, usage: Usage, find: impl Fn(Usage) -> T) -> &T {
        match self.0[usage.instruction.index()].get() {
            Some(first) if first.kinds == usage.kinds => &first.value,
            _ => self.search(usage, find),
        }
    }

    #[inline(never)]
    fn search(&self, usage: Usage, find: impl Fn(Usage) -> T) -> &T {
        let mut link = &self.0[usage.instruction.index()];
        loop {
            let entry =
                link.get_or_init(|| Box::new(Entry { kinds: usage.kinds, value: find(usage), next: Link::new() }));
            if entry.kinds == usage.kinds {
                return &entry.value;
            }
            link = &entry.next;
        }
    }
}
