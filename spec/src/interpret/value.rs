//! Values and bytes as the interpreter holds them: one allowed outcome, and how far the others may differ from it.

use crate::term::low_bits;
use crate::types::{Element, Format, Type};

/// What else may stand for a lane's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// The bits of this mask may depend on a choice that the semantics leaves open, such as that of `freeze`.
    /// All other bits are certain.
    Open(u128),
    /// Any NaN.
    AnyNan,
    /// Any value, chosen anew at each use.
    Undef,
    Poison,
}

/// A scalar, or one lane of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    pub bits: u128,
    pub freedom: Freedom,
    /// For a pointer, the address of the object that it was derived from, where that is known.
    pub(super) origin: Option<u64>,
}

/// The lanes of a scalar or a vector, or those of all the members of an aggregate, in order.
pub type Value = Vec<Lane>;

impl Lane {
    pub const POISON: Lane = Lane::new(0, Freedom::Poison);
    pub const UNDEF: Lane = Lane::new(0, Freedom::Undef);

    pub const fn exactly(bits: u128) -> Lane {
        Lane::new(bits, Freedom::Open(0))
    }

    pub(super) const fn new(bits: u128, freedom: Freedom) -> Lane {
        Lane { bits, freedom, origin: None }
    }

    pub fn is_exact(self) -> bool {
        self.freedom == Freedom::Open(0)
    }

    /// Whether a right implementation may give `bits` for this lane.
    pub fn allows(self, element: Element, bits: u128) -> bool {
        match self.freedom {
            Freedom::Open(open) => (self.bits ^ bits) & !open & low_bits(element.bits()) == 0,
            Freedom::AnyNan => element.format().is_some_and(|format| is_nan(format, bits)),
            Freedom::Undef | Freedom::Poison => true,
        }
    }
}

pub(super) fn is_nan(format: Format, bits: u128) -> bool {
    bits & low_bits(format.bits() - 1) > format.infinity()
}

/// The bits in which two NaNs can differ.
pub(super) fn nan_bits(format: Format) -> u128 {
    low_bits(format.bits()) & !format.infinity()
}

/// A byte of memory. Each field but the last has one bit for each of its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Byte {
    pub bits: u8,
    pub poison: u8,
    pub undef: u8,
    /// As in [`Freedom::Open`].
    pub open: u8,
    /// Set if this is the byte with this index of a whole float that may be any NaN.
    pub nan: Option<(Format, u8)>,
}

impl Byte {
    pub(super) const UNDEF: Byte = Byte { bits: 0, poison: 0, undef: u8::MAX, open: 0, nan: None };

    pub fn exactly(bits: u8) -> Byte {
        Byte { bits, ..Byte::default() }
    }

    /// The bits that not every right implementation agrees on.
    pub fn unconstrained(self) -> u8 {
        self.poison | self.undef | self.open
    }
}

/// The first offset at which `found` is not what a right implementation may leave where `expected` is.
pub fn first_mismatch(expected: &[Byte], found: &[u8]) -> Option<usize> {
    let differs = |offset: usize| {
        let (Some(byte), Some(bits)) = (expected.get(offset), found.get(offset)) else { return true };
        let lost_nan = byte.nan.is_some_and(|(format, index)| {
            let float = found[offset..].iter().take(format.bits() as usize / 8);
            index == 0 && !is_nan(format, float.rfold(0, |high, &low| high << 8 | u128::from(low)))
        });
        lost_nan || (byte.bits ^ bits) & !byte.unconstrained() != 0
    };
    (0..expected.len().max(found.len())).find(|&offset| differs(offset))
}

/// The sizes of types at one value of `vscale`, and how their values lie in memory.
#[derive(Clone, Copy, Debug)]
pub struct Scale(pub u32);

impl Scale {
    /// What the sizes and offsets of `ty` are multiplied by.
    pub fn of(self, ty: &Type) -> u64 {
        if ty.is_scalable() { self.0.into() } else { 1 }
    }

    /// How many lanes a [`Value`] of the type has.
    pub fn lanes(self, ty: &Type) -> usize {
        match ty {
            Type::Array(length, item) | Type::Tuple(length, item, _) => {
                (*length as usize).saturating_mul(self.lanes(item))
            }
            Type::Struct { fields, .. } => fields.iter().map(|field| self.lanes(field)).fold(0, usize::saturating_add),
            _ => ty.lanes().map_or(0, |lanes| lanes.at(self.0) as usize),
        }
    }

    pub fn store_size(self, ty: &Type) -> u64 {
        match ty {
            Type::Vector(_, element) => (self.lanes(ty) as u64 * u64::from(element.bits())).div_ceil(8),
            _ => ty.store_size().saturating_mul(self.of(ty)),
        }
    }

    /// The bytes that a store of `value` writes. Padding is undefined.
    pub fn pack(self, ty: &Type, value: &[Lane]) -> Vec<Byte> {
        let mut bytes = vec![Byte::UNDEF; self.store_size(ty) as usize];
        for ((start, element), &lane) in self.positions(ty).into_iter().zip(value) {
            let format = element.format().filter(|_| lane.freedom == Freedom::AnyNan);
            let (poison, undef, open) = match lane.freedom {
                Freedom::Open(open) => (0, 0, open),
                Freedom::AnyNan => (0, 0, format.map_or(0, nan_bits)),
                Freedom::Undef => (0, u128::MAX, 0),
                Freedom::Poison => (u128::MAX, 0, 0),
            };
            for span in spans(start, element.bits()) {
                let (byte, place) =
                    (&mut bytes[span.byte], |field: u128| (field >> span.in_lane << span.in_byte) as u8 & span.mask);
                byte.bits |= place(lane.bits);
                byte.poison |= place(poison);
                byte.undef = byte.undef & !span.mask | place(undef);
                byte.open |= place(open);
                byte.nan = format.map(|format| (format, (span.in_lane / 8) as u8));
            }
        }
        bytes
    }

    /// The value that a load from `bytes` gives. One poison bit poisons its lane.
    pub fn unpack(self, ty: &Type, bytes: &[Byte]) -> Value {
        let lane = |(start, element): (u64, Element)| {
            let gather = |field: fn(&Byte) -> u8| {
                let part =
                    |span: Span| u128::from((field(&bytes[span.byte]) & span.mask) >> span.in_byte) << span.in_lane;
                spans(start, element.bits()).map(part).fold(0, |all, part| all | part)
            };
            let undef = gather(|byte| byte.undef);
            let freedom = match element.format() {
                _ if gather(|byte| byte.poison) != 0 => Freedom::Poison,
                _ if undef == low_bits(element.bits()) => Freedom::Undef,
                Some(format) if bytes[start as usize / 8].nan == Some((format, 0)) => Freedom::AnyNan,
                _ => Freedom::Open(undef | gather(|byte| byte.open)),
            };
            Lane::new(gather(|byte| byte.bits), freedom)
        };
        self.positions(ty).into_iter().map(lane).collect()
    }

    /// The first bit and the type of each lane.
    pub fn positions(self, ty: &Type) -> Vec<(u64, Element)> {
        let mut positions = Vec::new();
        for (offset, leaf) in ty.leaves() {
            let (start, Some(element)) = (8 * offset * self.of(ty), leaf.element()) else { continue };
            positions
                .extend((0..self.lanes(leaf) as u64).map(|lane| (start + lane * u64::from(element.bits()), element)));
        }
        positions
    }
}

/// The bits that a lane has in one byte.
struct Span {
    byte: usize,
    mask: u8,
    in_byte: u64,
    in_lane: u64,
}

fn spans(start: u64, bits: u32) -> impl Iterator<Item = Span> {
    let end = start + u64::from(bits);
    (start / 8..end.div_ceil(8)).map(move |byte| {
        let (from, to) = (start.max(8 * byte), end.min(8 * byte + 8));
        let mask = (low_bits((to - from) as u32) << (from % 8)) as u8;
        Span { byte: byte as usize, mask, in_byte: from % 8, in_lane: from - start }
    })
}
