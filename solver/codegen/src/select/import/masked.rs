//! Masked loads and stores of fixed vectors in fixed registers: by rules, or else a lane at a time without a branch.
//!
//! There a lane that is not enabled is given an address in the frame instead of its own, so its bytes are never touched.

use lanelaw_spec::semantics::{Addressing, Op};

use super::access::{Request, SCRATCH_ALIGNMENT};
use super::packing::{bitcast, container};
use super::{Importer, Members, Outcome};
use crate::select::catalog::masked_access;
use crate::select::values::made_by;
use crate::select::{Id, Kind, Lanes, Pick, Ty, Values};
use crate::ssa::{Base, Memory, Slot};

impl Importer<'_> {
    /// An access to a fixed vector that the rules for scalable ones do not take as it is. If only a length limits it,
    /// they may take its bytes, which need no alignment.
    pub fn access_otherwise(&mut self, request: Request, ty: Ty, stored: Option<Id>) -> Outcome<Members> {
        let is_run =
            request.addressing == Addressing::Unit && request.mask.is_none_or(|it| self.splat_of(it) == Some(1));
        if !is_run
            || request.length.is_none()
            || ty.bits != container(ty.bits.into())
            || !self.has_access(request, ty.with_bits(8))
        {
            return self.access_lanes(request, ty, stored, false);
        }
        let bytes = Ty::vector(ty.lanes.min * ty.bits / 8, 8);
        let length = request.length.map(|length| self.times(length, (ty.bits / 8).into()));
        let stored = stored.map(|vector| bitcast(&mut self.dag, vector, bytes));
        let loaded = self.access(Request { mask: None, length, ..request }, bytes, 1, stored.as_slice())?;
        Ok(loaded.into_iter().map(|vector| bitcast(&mut self.dag, vector, ty)).collect())
    }

    /// Stores a vector if it is given one, and otherwise loads one. With `is_packed`, enabled lanes lie side by side.
    pub fn access_lanes(&mut self, request: Request, ty: Ty, stored: Option<Id>, is_packed: bool) -> Outcome<Members> {
        if ty.lanes.scalable || request.addressing == Addressing::Unit && !ty.bits.is_multiple_of(8) {
            return self.unsupported(&format!("this masked access to {ty} on {}", self.target.name));
        }
        let mut mask = request.mask.unwrap_or_else(|| self.constant(ty.with_bits(1), &[1]));
        if let Some(length) = request.length {
            let first = self.below(ty.lanes, length)?;
            mask = if self.splat_of(mask) == Some(1) {
                first
            } else {
                // Past the length the mask may be poison.
                let frozen = self.integer(Op::Freeze, &[mask]);
                self.integer(Op::And, &[frozen, first])
            };
        }
        if !is_packed && let Some(whole) = self.ruled(request, ty, stored.is_some(), mask) {
            return Ok(self.access_by_rule(request, mask, [ty, whole], stored));
        }
        if let Some(scattering) = self.scattering(request, ty, stored.is_some(), mask) {
            return Ok(self.access_scattered(scattering, request.memory, mask, ty, stored));
        }
        let (bytes, known) = (u64::from(ty.bits.div_ceil(8)), self.known(mask).cloned());
        let (spare, mut address, mut lanes) =
            (self.spare(bytes * u64::from(ty.lanes.min))?, request.address, Vec::new());
        let lasting = if is_packed { 1 << bytes.trailing_zeros() } else { SCRATCH_ALIGNMENT };
        let memory = Memory { align: request.memory.align.min(lasting as u32), ..request.memory };
        let mut first = 0;
        while first < ty.lanes.min {
            // Neighbours that are known to be alike go together.
            let alike = known.as_ref().filter(|_| request.addressing == Addressing::Unit).map(|known| {
                (first..ty.lanes.min).take_while(|&lane| known.get(lane) == known.get(first)).count() as u32
            });
            let (run, is_enabled) = (Ty::vector(alike.unwrap_or(1), ty.bits), self.lane(mask, first));
            let (own, offset) = match (request.addressing, request.by) {
                (Addressing::Indexed, Some(pointers)) if known.is_some() => (self.pointer_at(pointers, first), 0),
                (Addressing::Indexed, Some(pointers)) => (self.lane(pointers, first), 0),
                (_, Some(stride)) => {
                    let stride = self.resize(stride, self.target.pointer_bits, Op::SExt);
                    let offset = self.times(stride, first.into());
                    (self.integer(Op::Add, &[address, offset]), 0)
                }
                _ => (address, if is_packed { 0 } else { bytes * u64::from(first) }),
            };
            let place = match self.known(is_enabled) {
                Some(bit) => (bit.get(0) == 1).then_some(own),
                None => Some(self.integer(Op::Select, &[is_enabled, own, spare])),
            };
            match (place, stored) {
                (Some(place), Some(vector)) => {
                    let value = self.slice(vector, first, run.lanes.min, Pick::Poison);
                    self.store_member(value, place, memory, offset);
                }
                (Some(place), None) => lanes.push(self.load_member(run, place, memory, offset)),
                (None, _) => lanes.push(self.constant(run, &[0])),
            }
            if is_packed {
                let count = self.resize(is_enabled, self.target.pointer_bits, Op::ZExt);
                let step = self.times(count, bytes * u64::from(run.lanes.min));
                address = self.integer(Op::Add, &[address, step]);
            }
            first += run.lanes.min;
        }
        Ok(Members::from_iter(stored.is_none().then(|| self.concat(&lanes))))
    }

    /// A lane of a vector of pointers. Summed as scalars, its terms can be those of an address.
    fn pointer_at(&mut self, pointers: Id, lane: u32) -> Id {
        let Some((base, offsets)) = self.based(pointers) else { return self.lane(pointers, lane) };
        let scaled = made_by(self, offsets, &[Op::Shl]).and_then(|(_, it)| Some((it[0], self.splat_of(it[1])?)));
        let (indices, shift) = scaled.unwrap_or((offsets, 0));
        let index = self.lane(indices, lane);
        let offset = if shift == 0 { index } else { self.with_number(Op::Shl, index, shift) };
        self.integer(Op::Add, &[base, offset])
    }

    /// The padded type that rules move in the fewest accesses, if any do. A known run of lanes needs no mask.
    fn ruled(&self, request: Request, ty: Ty, stores: bool, mask: Id) -> Option<Ty> {
        let runs = |known: &Lanes| {
            (0..ty.lanes.min).filter(|&at| known.get(at) == 1 && (at == 0 || known.get(at - 1) == 0)).count()
        };
        let is_plain = ty.is_scalar() || self.known(mask).is_some_and(|known| runs(known) <= 1);
        (request.addressing == Addressing::Unit && !is_plain && ty.bits <= u64::BITS).then_some(())?;
        let ways = self.catalog.masked(stores, ty);
        ways.min_by_key(|(rule, whole)| (whole.lanes.min / rule.statement.lanes.min, whole.lanes.min))
            .map(|(_, whole)| whole)
    }

    /// The lanes that `whole` has beyond those of `ty` are off.
    fn access_by_rule(&mut self, request: Request, mask: Id, [ty, whole]: [Ty; 2], stored: Option<Id>) -> Members {
        let data = stored.map(|vector| self.slice(vector, 0, whole.lanes.min, Pick::Poison));
        let mask = self.slice(mask, 0, whole.lanes.min, Pick::Constant(0));
        let rest = [self.materialized(request.address), mask];
        let loaded = self.masked_node(Addressing::Unit, request.memory, whole, data, &rest);
        Members::from_iter(loaded.map(|loaded| self.slice(loaded, 0, ty.lanes.min, Pick::Poison)))
    }

    /// An access that rules do, with the operands that follow what it stores. If it stores nothing, gives what it loads.
    pub fn masked_node(
        &mut self,
        how: Addressing,
        memory: Memory,
        ty: Ty,
        stored: Option<Id>,
        rest: &[Id],
    ) -> Option<Id> {
        let (operands, memory) = ([stored.as_slice(), rest].concat(), Memory { align: 1, ..memory });
        let kind = |state| Kind::Across(masked_access(stored.is_some(), how), Some((memory, state)));
        if stored.is_some() {
            self.effect(kind, ty, &operands);
            return None;
        }
        Some(self.node(kind(self.state), ty, &operands))
    }

    /// Memory of at least so many bytes, whose contents never matter.
    fn spare(&mut self, bytes: u64) -> Outcome<Id> {
        let slot =
            self.spare.map_or_else(|| self.slot(Slot { bytes, align: SCRATCH_ALIGNMENT, scalable: false }), Ok)?;
        self.spare = Some(slot);
        let room = &mut self.skeleton.slots[slot.index()].bytes;
        *room = bytes.max(*room);
        Ok(self.frame(Base::Slot(slot), 0))
    }
}
