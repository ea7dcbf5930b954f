//! Loads and stores of some lanes, of segments and of scattered lanes, in as many accesses as the registers need.

use crate::select::Id;
use crate::ssa::{Memory, Slot};
use lanelaw_model::rule::Across;
use lanelaw_spec::semantics::{Access, Addressing, Op};
use lanelaw_spec::types::Count;

use super::memory::memory;
use super::objects::PASSING;
use super::packing::{self, container};
use super::scalable::Cut;
use super::{Importer, Members, Outcome};
use crate::select::values::made_by;
use crate::select::{Kind, Pick, Ty, Values};

/// The alignment of the widest element.
pub const SCRATCH_ALIGNMENT: u64 = 8;

/// Which lanes to move, and where they lie.
#[derive(Clone, Copy)]
pub struct Request {
    pub addressing: Addressing,
    pub memory: Memory,
    pub address: Id,
    /// The stride, or each lane's offset.
    pub by: Option<Id>,
    pub mask: Option<Id>,
    /// `None` for all the lanes.
    pub length: Option<Id>,
}

impl Request {
    pub fn whole(address: Id, memory: Memory) -> Request {
        Request { addressing: Addressing::Unit, memory, address, by: None, mask: None, length: None }
    }
}

impl Importer<'_> {
    /// A temporary of so many bytes for each `vscale`.
    pub fn scratch(&mut self, bytes: u64) -> Outcome<Request> {
        let address = self.temporary(Slot { bytes, align: SCRATCH_ALIGNMENT, scalable: true })?;
        Ok(Request::whole(address, memory(PASSING, SCRATCH_ALIGNMENT, false)))
    }

    /// Whether the rules for plain loads and stores take this type.
    fn is_loadable(&self, ty: Ty) -> bool {
        let loads = &self.catalog.moves(ty.bits).loads;
        let rules = loads.keys().filter(|layout| layout.lanes.scalable).filter_map(|layout| loads.get(layout));
        !ty.lanes.scalable || rules.flatten().any(|rule| rule.statement.lanes == ty.lanes)
    }

    /// A scalable mask lies in memory as bytes do.
    fn in_bytes(&self, ty: Ty) -> Outcome<Ty> {
        match ty.lanes {
            Count { scalable: true, min } if ty.bits == 1 && min.is_multiple_of(8) => {
                Ok(Ty { lanes: Count::scalable(min / 8), bits: 8 })
            }
            Count { scalable: true, .. } if !ty.bits.is_multiple_of(8) => self.unsupported(&format!("{ty} in memory")),
            _ => Ok(ty),
        }
    }

    pub fn read_whole(&mut self, request: Request, ty: Ty) -> Outcome<Id> {
        let stored = self.in_bytes(ty)?;
        let value = match self.is_loadable(stored) {
            true => self.load_member(stored, request.address, request.memory, 0),
            false => self.access(request, stored, 1, &[])?[0],
        };
        Ok(packing::bitcast(&mut self.dag, value, ty))
    }

    pub fn write_whole(&mut self, request: Request, value: Id) -> Outcome<()> {
        let ty = self.ty(value);
        let stored = self.in_bytes(ty)?;
        let value = packing::bitcast(&mut self.dag, value, stored);
        if self.is_loadable(stored) {
            self.store_member(value, request.address, request.memory, 0);
            return Ok(());
        }
        self.access(request, stored, 1, &[value]).map(drop)
    }

    /// A vector of pointers as one pointer and an offset for each lane, if it is plainly their sum.
    pub fn based(&mut self, pointers: Id) -> Option<(Id, Id)> {
        let [first, offsets] = made_by(self, pointers, &[Op::Add])?.1[..] else { return None };
        // The field of a struct comes last in an address.
        if let Some(field) = self.splat_of(offsets)
            && made_by(self, first, &[Op::Add])
                .is_some_and(|(_, sum)| sum.iter().all(|&term| self.known(term).is_none()))
        {
            let (base, offsets) = self.based(first)?;
            return Some((self.with_number(Op::Add, base, field), offsets));
        }
        let (Kind::Shuffle(picks), &[base]) = (&self.dag[first].kind, &self.dag[first].children[..]) else {
            return None;
        };
        let is_splat = self.ty(base).is_scalar() && picks.iter().all(|pick| matches!(pick, Pick::Lane { .. }));
        is_splat.then_some((base, offsets))
    }

    /// Whether [`Self::access`] takes one field of this type, whatever the request.
    pub fn has_access(&self, Request { addressing, memory, .. }: Request, ty: Ty) -> bool {
        let goal = Across::Access(Access { stores: false, addressing, fields: 1, masked: true });
        ty.bits == container(ty.bits.into()) && memory.align >= ty.bits / 8 && self.longest_cut(goal, ty.bits).is_some()
    }

    /// Stores fields of type `ty` if it is given any, and otherwise loads so many.
    pub fn access(&mut self, request: Request, ty: Ty, fields: u32, stored: &[Id]) -> Outcome<Members> {
        let is_whole = |mask: &Id| self.splat_of(*mask) == Some(1);
        let request = Request { mask: request.mask.filter(|mask| !is_whole(mask)), ..request };
        let Request { addressing, memory, mask, .. } = request;
        let access = Access { stores: !stored.is_empty(), addressing, fields, masked: mask.is_some() };
        // Refuses at once where the target has no such rules.
        self.cuts(Across::Access(access), ty.with_bits(8))?;
        if !ty.lanes.scalable {
            return self.access_fixed(request, ty, fields, stored);
        }
        if ty.bits != container(ty.bits.into()) || memory.align < ty.bits / 8 {
            if (addressing, fields, ty.bits % 8) != (Addressing::Unit, 1, 0) {
                return self.unsupported(&format!("this access to {ty}, whose lanes are odd or misaligned"));
            }
            return self.access_bytes(request, ty, stored);
        }
        let (cuts, mut loaded) = (self.cuts(Across::Access(access), ty)?, vec![Vec::new(); fields as usize]);
        for &cut in &cuts {
            let pieces = self.access_piece(request, access, ty.bits, (&cuts, cut), stored);
            loaded.iter_mut().zip(pieces).for_each(|(field, piece)| field.push(piece));
        }
        Ok(loaded.into_iter().filter(|_| !access.stores).map(|pieces| self.join(ty, &cuts, pieces)).collect())
    }

    fn access_fixed(&mut self, request: Request, ty: Ty, fields: u32, stored: &[Id]) -> Outcome<Members> {
        let (lanes, all) = (self.holding(ty.lanes), self.count(ty.lanes));
        let mut scalable = |value: Id| self.resized(value, lanes);
        let by = if request.addressing == Addressing::Indexed {
            request.by.map(&mut scalable).transpose()?
        } else {
            request.by
        };
        let request = Request {
            by,
            mask: request.mask.map(&mut scalable).transpose()?,
            length: request.length.or(Some(all)),
            ..request
        };
        let stored = stored.iter().copied().map(scalable).collect::<Outcome<Members>>()?;
        let loaded = self.access(request, Ty { lanes, ..ty }, fields, &stored)?;
        loaded.into_iter().map(|value| self.resized(value, ty.lanes)).collect()
    }

    /// Takes each byte of an element as a field of a segment.
    fn access_bytes(&mut self, request: Request, ty: Ty, stored: &[Id]) -> Outcome<Members> {
        let (count, wide, mut bytes) = (ty.bits / 8, container(ty.bits.into()), Vec::new());
        for (&value, byte) in stored.iter().cycle().zip(0..count) {
            let value = self.in_container(value, Op::ZExt);
            let lowered = self.with_number(Op::LShr, value, 8 * u64::from(byte));
            bytes.push(self.resize(lowered, 8, Op::ZExt));
        }
        let mut sum = None;
        for (value, byte) in self.access(request, ty.with_bits(8), count, &bytes)?.into_iter().zip(0..) {
            let value = self.resize(value, wide, Op::ZExt);
            let raised = self.with_number(Op::Shl, value, 8 * byte);
            sum = Some(sum.map_or(value, |sum| self.integer(Op::Or, &[sum, raised])));
        }
        Ok(Members::from_iter(sum.map(|sum| self.resize(sum, ty.bits, Op::ZExt))))
    }

    fn access_piece(
        &mut self,
        request: Request,
        access: Access,
        bits: u32,
        (cuts, cut): (&[Cut], Cut),
        stored: &[Id],
    ) -> Vec<Id> {
        let mut operands = Vec::from_iter(stored.iter().map(|&value| self.piece(value, cut)));
        let (offset, by) = match (access.addressing, request.by) {
            (Addressing::Strided, Some(stride)) => {
                let first = self.scaled(cut.first());
                (Some(self.integer(Op::Mul, &[first, stride])), Some(stride))
            }
            (_, Some(offsets)) => (None, Some(self.piece(offsets, cut))),
            _ => (Some(self.scaled(cut.first() * u64::from(access.fields * bits / 8))), None),
        };
        let address = offset
            .filter(|_| cut.index > 0)
            .map_or(request.address, |offset| self.integer(Op::Add, &[request.address, offset]));
        operands.extend(
            [self.materialized(address)].into_iter().chain(by).chain(request.mask.map(|mask| self.piece(mask, cut))),
        );
        operands.push(match request.length {
            Some(length) => self.share(length, cuts, cut),
            None => self.count(cut.lanes),
        });

        let memory = Memory { align: bits / 8, ..request.memory };
        let kind = |state| Kind::Across(Across::Access(access), Some((memory, state)));
        let is_tuple = !access.stores && access.fields > 1;
        let each = cut.lanes.min.next_power_of_two();
        let ty = Ty { lanes: if is_tuple { Count::scalable(each * access.fields) } else { cut.lanes }, bits };
        let made = if access.stores || memory.volatile {
            self.effect(kind, ty, &operands)
        } else {
            self.node(kind(self.state), ty, &operands)
        };
        (0..access.fields)
            .filter(|_| !access.stores)
            .map(|index| self.piece(made, Cut { each, index, ..cut }))
            .collect()
    }
}
