//! A vector that is put together from loads that lie side by side is loaded whole, and one that is stored piece by
//! piece is stored whole. No byte is touched that the source does not touch.

use lanelaw_model::reshape;
use lanelaw_spec::ir::{self, Operand};
use lanelaw_spec::semantics::Op;

use super::memory::is_plain;
use super::operands::narrow;
use super::parts::Spaced;
use super::shortcuts::MOST_FOLLOWED;
use super::{Importer, Outcome};
use crate::select::values::made_by;
use crate::select::{Id, Kind, Pick, Ty, Values};
use crate::ssa::Memory;

/// Tells where a vector's first lane lies: a value, and what stands for a number of bytes past it.
type Start = (Id, u64);

/// The latest writes, each of which stored some lanes of one vector in their place.
#[derive(Clone, Copy)]
pub struct Pieces {
    vector: Id,
    start: Start,
    /// The block, and the state of memory after the last.
    after: (usize, u32),
    /// A bit for each lane.
    lanes: u64,
    stores: usize,
    /// Of the first lane.
    align: u32,
    /// How the first lane was stored, once it has been.
    first: Option<(Id, Memory)>,
}

fn suits(ty: Ty) -> bool {
    !ty.lanes.scalable && (2..=MOST_FOLLOWED).contains(&ty.lanes.min) && is_plain(ty)
}

/// What the access of one lane shows of the first lane's alignment. A distance keeps the same of it either way.
fn first_alignment(memory: Memory, ty: Ty, lane: i64) -> u32 {
    reshape::run(reshape::alignment_at, [memory.align, lane.unsigned_abs() as u32 * (ty.bits / 8)])
}

impl<'a> Importer<'a> {
    /// Of a vector of this type, if its lane is at that address.
    fn start(&self, mut address: Id, ty: Ty, lane: i64) -> Start {
        let mut offset = (-lane * i64::from(ty.bits / 8)) as u64;
        for _ in 0..MOST_FOLLOWED {
            let Some((_, terms)) = made_by(self, address, &[Op::Add]) else { break };
            let Some(number) = self.splat_of(terms[1]) else { break };
            (address, offset) = (terms[0], offset.wrapping_add(number));
        }
        // Offsets wrap at the pointer's width, so what is above that is shifted out.
        (address, offset << (u64::BITS - self.target.pointer_bits))
    }

    /// The load that a lane comes from, if memory is still as it was, and which of its lanes it is.
    fn loaded_lane(&self, value: Id, lane: u32) -> Option<(Id, Memory, u32)> {
        let (source, Pick::Lane { lane, .. }) = self.source(value, lane) else { return None };
        self.fresh_load(source).map(|(address, memory)| (address, memory, lane))
    }

    /// One load that has the lanes of a shuffle of several.
    pub fn one_load(&mut self, shuffled: Id) -> Option<Id> {
        let ty = Some(self.ty(shuffled)).filter(|&ty| suits(ty) && self.dag[shuffled].children.len() > 1)?;
        // From within a load it would be less aligned, which can cost more than the shuffle.
        let (address, memory, 0) = self.loaded_lane(shuffled, 0)? else { return None };
        let start = self.start(address, ty, 0);
        let follows = |align: u32, lane: u32| {
            let (address, own, from) = self.loaded_lane(shuffled, lane)?;
            let place = i64::from(lane) - i64::from(from);
            (self.start(address, ty, place) == start).then(|| align.max(first_alignment(own, ty, place)))
        };
        let align = (1..ty.lanes.min).rev().try_fold(memory.align, follows)?;
        Some(self.load_member(ty, address, Memory { align, ..memory }, 0))
    }

    /// The vector that has the bytes of an aggregate, if its members were all taken out of vectors.
    pub fn as_vector(&mut self, layout: &[(u64, Ty)], members: &[Id]) -> Option<Id> {
        let ty = Some(Ty::vector(members.len() as u32, layout.first()?.1.bits)).filter(|&ty| suits(ty))?;
        let lanes = (0..).map(|lane| (lane * u64::from(ty.bits / 8), Ty::scalar(ty.bits)));
        layout.iter().copied().eq(lanes.take(members.len())).then_some(())?;
        self.one_shuffle(ty, |lane| (members[lane as usize], 0))
    }

    /// The vector that a value is a run of the lanes of, with the first of those and their count.
    fn piece_of(&self, value: &Operand) -> Option<(&'a Operand, Ty, u32, u32)> {
        let own = |vector| narrow(self.body.type_of(vector)).filter(|&ty| suits(ty));
        match &self.definition(value)?.kind {
            ir::Kind::ExtractElement { vector, index } => {
                let (ty, lane) = (own(vector)?, index.number()?);
                (lane < ty.lanes.min.into()).then_some((vector, ty, lane as u32, 1))
            }
            ir::Kind::Shuffle { first: vector, mask, .. } => {
                let ty = own(vector)?;
                Spaced::of(mask, ty.lanes.min).filter(|run| run.step == 1).map(|run| (vector, ty, run.first, run.count))
            }
            _ => None,
        }
    }

    /// Follows the store of a value. If that was the last piece of a vector, one store takes the place of them all.
    pub fn join_stores(&mut self, value: &Operand, address: Id, memory: Memory) -> Outcome<()> {
        let Some((vector, ty, lane, count)) = self.piece_of(value).filter(|_| !memory.volatile) else { return Ok(()) };
        let (vector, start, block) = (self.single(vector)?, self.start(address, ty, lane.into()), self.dag.place.block);
        let after = (block, self.state - 1);
        let earlier = self.pieces.filter(|it| (it.vector, it.start, it.after) == (vector, start, after));
        let mut pieces = earlier.unwrap_or(Pieces { vector, start, after, lanes: 0, stores: 0, align: 1, first: None });
        pieces.after = (block, self.state);
        pieces.lanes |= u64::MAX >> (u64::BITS - count) << lane;
        pieces.stores += 1;
        pieces.align = pieces.align.max(first_alignment(memory, ty, lane.into()));
        pieces.first = pieces.first.or((lane == 0).then_some((address, memory)));
        self.pieces = Some(pieces);

        let Pieces { lanes, stores, align, first, .. } = pieces;
        let Some((address, memory)) = first.filter(|_| lanes.count_ones() == ty.lanes.min) else { return Ok(()) };
        self.pieces = None;
        let kept = self.skeleton.roots.len() - stores;
        // What is read between the pieces must find the earlier ones there.
        let reads = |id: Id| matches!(self.dag[id].kind, Kind::Load { .. } | Kind::Across(_, Some(_)));
        // Scalars that are only stored need not be put into a vector first.
        let is_scalar =
            |lane| matches!(self.source(vector, lane), (source, Pick::Lane { .. }) if self.ty(source).is_scalar());
        let is_built = stores == ty.lanes.min as usize && (0..ty.lanes.min).all(is_scalar);
        if !is_built && !(self.skeleton.roots[kept].index()..self.dag.ids().len()).map(Id::new).any(reads) {
            self.skeleton.roots.truncate(kept);
            self.store_member(vector, address, Memory { align, ..memory }, 0);
        }
        Ok(())
    }
}
