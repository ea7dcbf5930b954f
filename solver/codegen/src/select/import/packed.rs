//! `vector.compress`, `compressstore` and `expandload` of fixed vectors, in registers where the rules allow it.

use lanelaw_model::rule::Packing;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Type};

use super::access::{Request, SCRATCH_ALIGNMENT};
use super::frame::room;
use super::memory::memory;
use super::objects::PASSING;
use super::packing::container;
use super::{Importer, Members, Outcome};
use crate::select::{Id, Kind, Pick, Ty, Values, reduce};
use crate::ssa::Memory;

impl Importer<'_> {
    /// The enabled lanes of a vector, and after them those of `rest`.
    pub fn compressed(&mut self, vector: Id, mask: Id, rest: Option<Id>) -> Outcome<Id> {
        let own = self.ty(vector);
        if let Some(known) = self.known(mask) {
            let enabled = (0..own.lanes.min).filter(|&lane| known.get(lane) == 1);
            let mut picks = Vec::from_iter(enabled.map(|lane| Pick::Lane { operand: 0, lane }));
            let others = picks.len() as u32..own.lanes.min;
            picks.extend(others.map(|lane| rest.map_or(Pick::Poison, |_| Pick::Lane { operand: 1, lane })));
            return Ok(self.shuffle(own, &[vector, rest.unwrap_or(vector)], &picks));
        }
        if let Some(each) = self.packed_type(Packing::Compress, own).filter(|each| each.lanes >= own.lanes) {
            let packed = self.packed_once(Packing::Compress, vector, mask, each);
            let Some(rest) = rest else { return Ok(packed) };
            let count = self.enabled_count(mask);
            return self.enabled(None, Some(count), packed, rest);
        }
        // The mask steps an address, which a poison lane must not take out of the slot.
        let mask = self.integer(Op::Freeze, &[mask]);
        let (vector, ty) = (self.in_container(vector, Op::ZExt), own.with_bits(container(own.bits.into())));
        let slot =
            self.temporary(room(&Type::Scalar(Element::Int(ty.bits)), ty.lanes.min.into(), SCRATCH_ALIGNMENT))?;
        let request = Request::whole(slot, memory(PASSING, SCRATCH_ALIGNMENT, false));
        if let Some(rest) = rest {
            let rest = self.in_container(rest, Op::ZExt);
            self.store_member(rest, slot, request.memory, 0);
        }
        self.access_packed(Request { mask: Some(mask), ..request }, ty, Some(vector))?;
        let loaded = self.load_member(ty, slot, request.memory, 0);
        Ok(self.resize(loaded, own.bits, Op::ZExt))
    }

    /// Stores the enabled lanes of a vector side by side if it is given one, and otherwise loads them.
    pub fn access_packed(&mut self, request: Request, ty: Ty, stored: Option<Id>) -> Outcome<Members> {
        let mask = request.mask.filter(|&mask| self.known(mask).is_none() && !ty.lanes.scalable && !ty.is_scalar());
        let ruled = self.packed_type(if stored.is_some() { Packing::Compress } else { Packing::Expand }, ty);
        let each = ruled.or_else(|| self.lookup_type(ty).filter(|_| stored.is_none()));
        let (Some(mask), Some(each), true) = (mask, each, self.has_first_lanes(request, ty, stored.is_some())) else {
            return self.access_lanes(request, ty, stored, true);
        };
        let (bytes, mut loaded) = (ty.bits / 8, Vec::new());
        let memory = Memory { align: request.memory.align.min(bytes), ..request.memory };
        let mut address = request.address;
        for first in (0..ty.lanes.min).step_by(each.lanes.min as usize) {
            let part = Ty::vector(each.lanes.min.min(ty.lanes.min - first), ty.bits);
            let mask = self.slice(mask, first, part.lanes.min, Pick::Poison);
            let count = self.enabled_count(mask);
            let run = Request { length: Some(count), ..Request::whole(address, memory) };
            if let Some(vector) = stored {
                let lanes = self.slice(vector, first, part.lanes.min, Pick::Poison);
                let packed = self.packed_once(Packing::Compress, lanes, mask, each);
                self.access_first_lanes(run, part, Some(packed))?;
            } else {
                let packed = self.access_first_lanes(run, part, None)?[0];
                loaded.push(match ruled {
                    Some(_) => self.packed_once(Packing::Expand, packed, mask, each),
                    None => self.looked_up(packed, mask, each),
                });
            }
            let step = self.times(count, bytes.into());
            address = self.integer(Op::Add, &[address, step]);
        }
        Ok(Members::from_iter(stored.is_none().then(|| self.concat(&loaded))))
    }

    /// Whether rules move the first so many lanes of a vector.
    fn has_first_lanes(&self, request: Request, ty: Ty, stores: bool) -> bool {
        ty.bits == container(ty.bits.into())
            && (self.has_access(request, ty.with_bits(8)) || self.catalog.masked(stores, ty).next().is_some())
    }

    fn access_first_lanes(&mut self, request: Request, ty: Ty, stored: Option<Id>) -> Outcome<Members> {
        match self.has_access(request, ty) {
            true => self.access(request, ty, 1, stored.as_slice()),
            false => self.access_otherwise(request, ty, stored),
        }
    }

    /// The type that a rule takes in the fewest steps. Its lanes may be wider.
    fn packed_type(&self, way: Packing, ty: Ty) -> Option<Ty> {
        let widths = [8, 16, 32, 64].into_iter().filter(|&bits| bits >= ty.bits && !ty.is_scalar());
        let types = widths.flat_map(|bits| self.catalog.packers(way, bits).map(move |it| Ty { lanes: it.lanes, bits }));
        types.min_by_key(|each| (ty.lanes.min.div_ceil(each.lanes.min), each.bits, each.lanes))
    }

    /// Likewise for looking up, among those whose lanes can all be named by an element.
    fn lookup_type(&self, ty: Ty) -> Option<Ty> {
        let counts = (ty.bits <= u64::BITS).then(|| self.catalog.lookups(ty.bits))?.map(|layout| layout.lanes.min);
        let counts = counts.filter(|&count| count <= 1 << ty.bits.min(16));
        counts.min_by_key(|&each| (ty.lanes.min.div_ceil(each), each)).map(|each| Ty::vector(each, ty.bits))
    }

    fn packed_once(&mut self, way: Packing, vector: Id, mask: Id, each: Ty) -> Id {
        let own = self.ty(vector);
        let vector = self.slice(vector, 0, each.lanes.min, Pick::Poison);
        let operands =
            [self.resize(vector, each.bits, Op::ZExt), self.slice(mask, 0, each.lanes.min, Pick::Constant(0))];
        let packed = self.node(Kind::Pack(way), each, &way.arrange(operands));
        let packed = self.slice(packed, 0, own.lanes.min, Pick::Poison);
        self.resize(packed, own.bits, Op::ZExt)
    }

    /// Expands where no rule does.
    fn looked_up(&mut self, packed: Id, mask: Id, each: Ty) -> Id {
        let (lanes, ranks) = (self.ty(mask).lanes.min, self.ranks(mask, each.bits));
        let operands = [packed, ranks].map(|value| self.slice(value, 0, each.lanes.min, Pick::Poison));
        let spread = self.node(Kind::Lookup, each, &operands);
        self.slice(spread, 0, lanes, Pick::Poison)
    }

    fn enabled_count(&mut self, mask: Id) -> Id {
        let ones = self.resize(mask, u32::BITS, Op::ZExt);
        let count = reduce(&mut self.dag, Op::Add, ones);
        self.resize(count, self.target.pointer_bits, Op::ZExt)
    }

    /// For each lane, the count of the enabled ones before it.
    fn ranks(&mut self, mask: Id, bits: u32) -> Id {
        let (own, ty) = (self.resize(mask, bits, Op::ZExt), self.ty(mask).with_bits(bits));
        let sums = (0..ty.lanes.min.next_power_of_two().ilog2()).fold(own, |sums, round| {
            let earlier = |lane: u32| lane.checked_sub(1 << round).map(|lane| Pick::Lane { operand: 0, lane });
            let picks = Vec::from_iter((0..ty.lanes.min).map(|lane| earlier(lane).unwrap_or(Pick::Constant(0))));
            let raised = self.shuffle(ty, &[sums], &picks);
            self.integer(Op::Add, &[sums, raised])
        });
        self.integer(Op::Sub, &[sums, own])
    }
}
