//! The vector registers of RISC-V's two vector variants: the first mask in v0, and all else in v8 to v23.

use super::{Authority, Location, Passing, Piece, Place, documented, is_mask};
use crate::types::Type;

/// The most registers that one value takes.
const GROUP: u64 = 8;
/// Of one register, for each `vscale`.
const SCALABLE_BYTES: u64 = 8;

#[derive(Default)]
pub(super) struct Vectors {
    /// v8 to v23.
    taken: [bool; 16],
    mask_taken: bool,
}

/// The size of the group that holds a vector, if one register has so many bytes.
fn registers(ty: &Type, bytes: u64) -> Option<u64> {
    matches!(ty.element()?.bits(), 1 | 8 | 16 | 32 | 64).then(|| ty.store_size().div_ceil(bytes).next_power_of_two())
}

/// Whether an aggregate has vectors for its members, or is a struct of just one array of them. clang looks no deeper.
fn is_flat(ty: &Type) -> bool {
    let is_vector = |ty: &Type| matches!(ty, Type::Vector(..));
    match ty {
        Type::Struct { fields, .. } => match &fields[..] {
            [array @ Type::Array(..)] => is_flat(array),
            fields => fields.iter().all(is_vector),
        },
        Type::Array(_, member) => is_vector(member),
        _ => false,
    }
}

impl Vectors {
    pub fn is_used(&self) -> bool {
        self.mask_taken || self.taken.contains(&true)
    }

    /// The registers of each field of a scalable type. A struct of like vectors is a tuple.
    pub fn scalable(ty: &Type) -> Result<u64, &'static str> {
        let leaves = ty.leaves();
        if leaves.len() > 1 && leaves.iter().any(|leaf| leaf.1 != leaves[0].1 || is_mask(leaf.1)) {
            return Err("the scalable fields of a struct must be data vectors of one type");
        }
        registers(leaves[0].1, SCALABLE_BYTES)
            .ok_or("a scalable vector must be a mask or have lanes of 8, 16, 32 or 64 bits")
    }

    /// The same under the fixed-length variant, for a vector or for a struct of vectors of one length.
    pub fn fixed(ty: &Type, vlen: u32, authority: Authority) -> Option<u64> {
        let (leaves, bytes) = (ty.leaves(), u64::from(vlen / 8));
        let size = |leaf: &Type| registers(leaf, bytes).filter(|_| matches!(leaf, Type::Vector(..)));
        let (first, each) = (leaves.first()?.1, size(leaves.first()?.1)?);
        let is_alike = |&(_, leaf): &(u64, &Type)| match authority {
            Authority::Clang => leaf == first,
            _ => size(leaf).is_some() && leaf.alloc_size() == first.alloc_size(),
        };
        // The document wants an array to stay under the limit, where it lets fields reach it.
        let is_array = matches!(ty.member(0), Some(Type::Array(..))) || matches!(ty, Type::Array(..));
        let most = GROUP - u64::from(is_array && authority != Authority::Clang);
        let is_tuple = leaves.iter().all(is_alike)
            && (authority != Authority::Clang || is_flat(ty))
            && leaves.len() as u64 * each <= most
            && !leaves.iter().any(|leaf| is_mask(leaf.1));
        (first == ty || is_tuple).then_some(each)
    }

    /// The lowest `count` free groups in a row that start at a multiple of their size, by the first one's number.
    fn groups(&mut self, count: u64, size: u64) -> Option<u64> {
        let run = |first: u64| first as usize..(first + count * size) as usize;
        let is_free = |&first: &u64| self.taken.get(run(first)).is_some_and(|run| !run.contains(&true));
        let first = (0..self.taken.len() as u64).step_by(size as usize).find(is_free)?;
        self.taken[run(first)].fill(true);
        Some(8 + first)
    }

    /// A group of `each` registers for every vector of a value, if there is room.
    pub fn take(&mut self, ty: &Type, each: u64) -> Option<Passing> {
        let leaves = Some(ty.leaves()).filter(|leaves| leaves.len() as u64 * each <= GROUP)?;
        let (first, clause) = match is_mask(ty) && each == 1 && !std::mem::replace(&mut self.mask_taken, true) {
            true => (0, "Vector variant: the first mask is in v0"),
            false => (
                self.groups(leaves.len() as u64, each)?,
                "Vector variant: it takes the lowest free groups in a row from v8 on",
            ),
        };
        let piece = |(first, (offset, leaf)): (u64, (u64, &Type))| {
            Place::register(format!("v{first}")).holding(offset, leaf.store_size()).across(each)
        };
        Some(Location::of((first..).step_by(each as usize).zip(leaves).map(piece).collect()).by(documented(clause)))
    }

    /// Whether llc leaves a fixed vector in one piece.
    pub fn fits_a_group(ty: &Type, bytes: u64) -> bool {
        registers(ty, bytes).is_some_and(|size| size <= GROUP)
    }

    /// llc's registers for one vector, where the least VLEN has `bytes`. It cuts a long one into groups of eight.
    pub fn raw(&mut self, ty: &Type, bytes: u64) -> Result<Option<Vec<Piece>>, &'static str> {
        let bytes = if ty.is_scalable() { SCALABLE_BYTES } else { bytes };
        let size = registers(ty, bytes).ok_or("llc resizes its lanes")?;
        if size > 1 && is_mask(ty) || size > GROUP && (ty.is_scalable() || ty.store_size() != size * bytes) {
            return Err("how llc splits a vector that no register group holds is not modelled");
        }
        if size <= GROUP {
            return Ok(self.take(ty, size).and_then(|passing| {
                if let Location::Pieces(pieces) = passing.location { Some(pieces) } else { None }
            }));
        }
        let piece = |offset| {
            Some(Place::register(format!("v{}", self.groups(1, GROUP)?)).holding(offset, GROUP * bytes).across(GROUP))
        };
        Ok((0..ty.store_size()).step_by((GROUP * bytes) as usize).map(piece).collect())
    }
}
