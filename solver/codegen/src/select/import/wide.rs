//! Elements of over 64 bits.
//!
//! At rest, as in a phi, in memory or at a call, such a value is a vector of narrower lanes with the same bits: its
//! *carrier*. Operations take it apart into [`Planes`], and a chain of them never puts it together in between.

use lanelaw_model::wide::WORD;
use lanelaw_spec::ir::{Constant, Intrinsic, Kind, Operand};
use lanelaw_spec::semantics::Algebra;
use lanelaw_spec::types::{Count, Type};
use smallvec::smallvec;

use super::formulas::{Builder, Planes};
use super::{Importer, Members, Outcome, packing};
use crate::select::{Id, Pick, Ty, Values};

/// The lanes and the width of a scalar or a vector, if it is wide.
#[inline]
pub fn wide(ty: &Type) -> Option<Ty> {
    let bits = ty.element().map(|element| element.bits()).filter(|&bits| bits > WORD)?;
    Some(Ty { lanes: ty.lanes()?, bits })
}

pub fn carrier(ty: Ty) -> Ty {
    let bits = (1 << ty.bits.trailing_zeros()).min(WORD);
    Ty::vector(ty.lanes.min * ty.bits / bits, bits)
}

impl Importer<'_> {
    pub fn builder(&mut self, lanes: Count) -> Builder<'_> {
        Builder { dag: &mut self.dag, lanes }
    }

    pub fn planes(&mut self, operand: &Operand) -> Outcome<Planes> {
        let value = self.single(operand)?;
        let Some(ty) = wide(self.body.type_of(operand)) else { return Ok(value.into()) };
        if let Some(&planes) = self.packed.get(&(value, ty.bits)) {
            return Ok(planes);
        }
        let [low, high] = [(0, WORD), (WORD, ty.bits - WORD)].map(|(first, bits)| {
            let starts = (0..ty.lanes.min).map(|lane| lane * ty.bits + first);
            if ty.bits == 2 * WORD {
                let picks = Vec::from_iter(starts.map(|start| Pick::Lane { operand: 0, lane: start / WORD }));
                return self.shuffle(ty.with_bits(WORD), &[value], &picks);
            }
            let read = |start: u32| packing::read(&mut self.dag, &[(0, value)], start.into(), Ty::scalar(bits));
            let lanes = Vec::from_iter(starts.map(read));
            self.concat(&lanes)
        });
        Ok(Planes { low, high: Some(high) })
    }

    /// The value as it is at rest.
    pub fn pack(&mut self, planes: Planes) -> Id {
        let Planes { low, high: Some(high) } = planes else { return planes.low };
        let ty = self.ty(high).with_bits(WORD + self.ty(high).bits);
        let places = (0..ty.lanes.min).flat_map(|lane| [(0, lane), (1, lane)]);
        let value = if ty.bits == 2 * WORD {
            let picks = Vec::from_iter(places.map(|(operand, lane)| Pick::Lane { operand, lane }));
            self.shuffle(carrier(ty), &[low, high], &picks)
        } else {
            let placed = |(plane, lane): (u32, u32)| {
                ((lane * ty.bits + plane * WORD).into(), self.lane([low, high][plane as usize], lane))
            };
            let image = Vec::from_iter(places.map(placed));
            packing::read(&mut self.dag, &image, 0, carrier(ty))
        };
        self.packed.insert((value, ty.bits), planes);
        value
    }

    pub fn wide_constant(&mut self, ty: Ty, constant: &Constant) -> Id {
        let number = |lane: u32| if let Constant::Bits(bits) = constant.part(lane as usize) { *bits } else { 0 };
        let planes = self.builder(ty.lanes).numbers(ty.bits, &Vec::from_iter((0..ty.lanes.min).map(number)));
        self.pack(planes)
    }

    /// An instruction that tells the lanes of a wide vector apart. `None` for any other, which a carrier suits.
    #[inline]
    pub fn across_planes(&mut self, kind: &Kind, result: &Type) -> Outcome<Option<Members>> {
        let is_wide = |operand: &Operand| wide(self.body.type_of(operand)).is_some();
        let planes = match kind {
            Kind::ExtractElement { vector, index } if is_wide(vector) => {
                let (vector, index) = (self.planes(vector)?, self.planes(index)?.low);
                vector.map(|plane| self.lane_at(plane, index))
            }
            Kind::InsertElement { vector, lane, index } if is_wide(vector) => {
                let (vector, lane, index) = (self.planes(vector)?, self.planes(lane)?, self.planes(index)?.low);
                vector.zip(lane, |plane, lane| self.with_lane_at(plane, lane, index))
            }
            Kind::Shuffle { first, second, mask } if is_wide(first) => {
                let (first, second) = (self.planes(first)?, self.planes(second)?);
                let lanes = self.ty(first.low).lanes.min;
                let pick = |entry: &Option<u32>| {
                    entry.map_or(Pick::Poison, |at| Pick::Lane { operand: at / lanes, lane: at % lanes })
                };
                let picks = Vec::from_iter(mask.iter().map(pick));
                first.zip(second, |a, b| self.shuffle(Ty::vector(picks.len() as u32, self.ty(a).bits), &[a, b], &picks))
            }
            Kind::Reduce { op, vector, .. } if is_wide(vector) => {
                let vector = self.planes(vector)?;
                let lanes = Vec::from_iter(
                    (0..self.ty(vector.low).lanes.min).map(|lane| vector.map(|plane| self.lane(plane, lane))),
                );
                lanes[1..].iter().fold(lanes[0], |sum, &lane| self.builder(Count::ONE).int(*op, [sum, lane]))
            }
            Kind::Intrinsic { intrinsic: Intrinsic::Compound(_), .. } => return Ok(None),
            Kind::Intrinsic { .. } | Kind::Deinterleave(_)
                if wide(result).is_some() || kind.operands().into_iter().any(is_wide) =>
            {
                return self.unsupported(&format!("this intrinsic on elements of over {WORD} bits"));
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![self.pack(planes)]))
    }
}
