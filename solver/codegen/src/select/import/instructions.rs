//! The source's instructions, as values. Flags are dropped, which only takes poison away, but for those that `flags` has a use for.

use crate::select::Id;
use lanelaw_spec::ir::{Constant, Kind, Operand};
use lanelaw_spec::semantics::{Algebra, Flag, Flags, IntPredicate, Move, Op, TypedOp};
use lanelaw_spec::types::{Count, Element, Type};

use super::frame::room;
use super::memory::memory;
use super::operands::{member_count, narrow, picks};
use super::wide::wide;
use super::{Importer, Members, Outcome, only, packing};
use crate::select::reduce;
use crate::select::{Pick, Ty, Values};
use crate::ssa::Base;

impl Importer<'_> {
    /// The members of an instruction's result, of type `ty`.
    #[inline]
    pub fn instruction(&mut self, kind: &Kind, ty: &Type) -> Outcome<Members> {
        // The type of the first member, and how many there are.
        let (result, count) = match narrow(ty) {
            Some(result) => (result, 1),
            None if matches!(ty, Type::Void) => (Ty::scalar(1), 0),
            None => self.members(ty).map(|all| (all.first().map_or(Ty::scalar(1), |member| member.1), all.len()))?,
        };
        if let Some(members) = self.across_planes(kind, ty)? {
            return Ok(members);
        }
        let value = match kind {
            Kind::Lanewise { op, flags, operands } => return self.lanewise(*op, *flags, operands, ty),
            Kind::Bitcast(operand) => self.reinterpreted(operand, result)?,
            Kind::ExtractElement { vector, index } => self.extract_element(vector, index, result)?,
            Kind::InsertElement { vector, lane, index } => self.insert_element(vector, lane, index, result)?,
            Kind::Shuffle { first, second, mask } => {
                let (lanes, mut operands) = (self.plain(self.body.type_of(first))?.lanes.min, Vec::new());
                let pick = |index: u32| match mask[index as usize] {
                    None => Ok(Pick::Poison),
                    Some(lane) if lane < lanes => self.pick(first, lane, &mut operands),
                    Some(lane) => self.pick(second, lane - lanes, &mut operands),
                };
                let picks = picks(mask.len() as u32, pick)?;
                let lanes = if result.lanes.scalable { Ty::scalar(result.bits) } else { result };
                let shuffled = self.shuffle(lanes, &operands, &picks[..lanes.lanes.min as usize]);
                if result.lanes.scalable {
                    self.splat(shuffled, result)
                } else {
                    self.offer_pairs(shuffled);
                    let shuffled = self.or_field(shuffled, first, mask)?;
                    self.or_loaded_splat(shuffled, first, mask)?
                }
            }
            Kind::Reduce { op, flags, start, vector } => {
                let (start, vector) =
                    (start.as_ref().map(|start| self.single(start)).transpose()?, self.single(vector)?);
                self.reduction(*op, *flags, start, vector, ty.element().expect("the validator saw a scalar"))?
            }
            Kind::Deinterleave(operand) if result.lanes.scalable => {
                return self.deinterleave_scalable(operand, result, count as u32);
            }
            Kind::Deinterleave(operand) => {
                let (vector, fields) = (self.single(operand)?, count as u32);
                let field = |field| {
                    let lanes = (0..result.lanes.min).map(|i| i * fields + field);
                    let picks = Vec::from_iter(lanes.clone().map(|lane| Pick::Lane { operand: 0, lane }));
                    let shuffled = self.shuffle(result, &[vector], &picks);
                    self.or_field(shuffled, operand, &Vec::from_iter(lanes.map(Some)))
                };
                return (0..fields).map(field).collect();
            }
            Kind::ExtractValue { aggregate, path } => {
                let first = first_member(self.body.type_of(aggregate), path);
                return Ok(self.operand(aggregate)?[first..][..count].into());
            }
            Kind::InsertValue { aggregate, member, path } => {
                let (mut whole, member) = (self.operand(aggregate)?, self.operand(member)?);
                whole[first_member(ty, path)..][..member.len()].copy_from_slice(&member);
                return Ok(whole);
            }
            Kind::Alloca { ty, count, align } => {
                let slot = self.slot(room(ty, *count, *align))?;
                self.frame(Base::Slot(slot), 0)
            }
            Kind::Load { address, align, volatile } => {
                let pointer = self.single(address)?;
                return self.load(ty, pointer, memory(self.objects.of(address), *align, *volatile));
            }
            Kind::Store { value, address, align, volatile } => {
                let (members, pointer) = (self.operand(value)?, self.single(address)?);
                let memory = memory(self.objects.of(address), *align, *volatile);
                self.store(self.body.type_of(value), &members, pointer, memory)?;
                return self.join_stores(value, pointer, memory).map(|()| Members::new());
            }
            Kind::GetElementPtr { ty, base, indices, .. } => self.element_address(ty, base, indices, result)?,
            Kind::Call { callee, signature, arguments } => return self.call(callee, signature, arguments),
            Kind::Intrinsic { intrinsic, operands, .. } => return self.intrinsic(*intrinsic, operands, ty),
            Kind::Phi(_) if count == 1 => self.phi(result),
            Kind::Phi(_) => return Ok(self.members(ty)?.into_iter().map(|(_, ty)| self.phi(ty)).collect()),
        };
        Ok(only(value))
    }

    pub fn lanewise(&mut self, op: Op, flags: Flags, operands: &[Operand], ty: &Type) -> Outcome<Members> {
        let source = self.body.type_of(&operands[operands.len() - 1]);
        if op.can_trap() || wide(source).or(wide(ty)).is_some() {
            return Ok(only(self.by_formula(op, flags, operands, source, ty)?));
        }
        if let (Op::Freeze, [operand]) = (op, operands) {
            return Ok(self.operand(operand)?.iter().map(|&member| self.integer(op, &[member])).collect());
        }
        if let (Op::Select, [condition, yes, no]) = (op, operands) {
            let (condition, mut members, no) = (self.single(condition)?, self.operand(yes)?, self.operand(no)?);
            for (yes, &no) in members.iter_mut().zip(&no) {
                let ty = self.ty(*yes);
                let operands = [self.spread_value(condition, ty), *yes, no];
                *yes = self.flagged(TypedOp::on(op, Element::Int(ty.bits)), Flags::NONE, &operands);
            }
            return Ok(members);
        }
        let (Some(from), Some(to)) = (source.element(), ty.element()) else {
            return self.unsupported(&format!("`{op}` on an aggregate"));
        };
        let mut values = [Id::new(0); 3];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = self.single(operand)?;
        }
        let values = &values[..operands.len()];
        Ok(only(match op {
            Op::PtrToInt | Op::IntToPtr => self.resize(values[0], to.bits(), Op::ZExt),
            Op::FMulAdd if from.format().is_some_and(|format| self.target.fused.contains(&format)) => {
                self.apply(TypedOp::on(Op::Fma, from), values)
            }
            Op::FMulAdd => {
                let product = self.apply(TypedOp::on(Op::FMul, from), &values[..2]);
                self.apply(TypedOp::on(Op::FAdd, from), &[product, values[2]])
            }
            Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)) => {
                let compared = self.flagged(TypedOp { op, from, to }, flags, values);
                self.offer_multiple_test(compared, predicate, operands);
                compared
            }
            _ => match self.target.helpers.iter().find(|helper| helper.0 == TypedOp { op, from, to }) {
                Some(helper) => self.math(helper.1, from, values)?,
                None => self.flagged(TypedOp { op, from, to }, flags, values),
            },
        }))
    }

    fn by_formula(&mut self, op: Op, flags: Flags, operands: &[Operand], source: &Type, ty: &Type) -> Outcome<Id> {
        let [from, to] = [source, ty].map(|ty| ty.element().expect("the validator saw scalars or vectors"));
        let mut planes = operands.iter().map(|operand| self.planes(operand)).collect::<Outcome<Vec<_>>>()?;
        let like = self.ty(planes[planes.len() - 1].low);
        planes[0] = planes[0].map(|condition| self.spread_value(condition, like));
        let mut x = self.builder(like.lanes);
        let shorter = match op {
            Op::PtrToInt | Op::IntToPtr => Some(x.resized(planes[0], to.bits(), Op::ZExt)),
            Op::UDiv | Op::SDiv if flags.has(Flag::Exact) => x.by_inverse(op, planes[0], planes[1]),
            _ => None,
        };
        let result = shorter.unwrap_or_else(|| x.apply(TypedOp { op, from, to }, &planes));
        Ok(self.pack(result))
    }

    pub fn reduction(&mut self, op: Op, flags: Flags, start: Option<Id>, vector: Id, element: Element) -> Outcome<Id> {
        if self.ty(vector).lanes.scalable {
            // An extreme of floats has no identity, but is not changed by meeting a lane twice.
            let identity = TypedOp::on(op, element).identity().and_then(|identity| identity.value());
            let start =
                start.or_else(|| identity.map(|bits| self.constant(Ty::scalar(element.bits()), &[bits as u64])));
            let start = start.unwrap_or_else(|| self.lane(vector, 0));
            return self.fold(op, element, start, vector);
        }
        if element.format().is_none() {
            let reduced = reduce(&mut self.dag, op, vector);
            return Ok(start.map_or(reduced, |start| self.integer(op, &[start, reduced])));
        }
        self.float_reduction(TypedOp::on(op, element), flags, start, vector)
    }

    fn extract_element(&mut self, vector: &Operand, index: &Operand, result: Ty) -> Outcome<Id> {
        let (index, ty) = (self.planes(index)?.low, self.plain(self.body.type_of(vector))?);
        match self.known(index).map(|lanes| lanes.get(0)) {
            Some(lane) if lane < if ty.lanes.scalable { 1 } else { ty.lanes.min.into() } => {
                let mut operands = Vec::new();
                let pick = self.pick(vector, lane as u32, &mut operands)?;
                Ok(self.shuffle(result, &operands, &[pick]))
            }
            _ => {
                let vector = self.single(vector)?;
                self.any_lane(vector, index)
            }
        }
    }

    pub fn any_lane(&mut self, vector: Id, index: Id) -> Outcome<Id> {
        if !self.ty(vector).lanes.scalable {
            return Ok(self.indexed_lane(vector, index)?.unwrap_or_else(|| self.lane_at(vector, index)));
        }
        let index = self.resize(index, u64::BITS, Op::ZExt);
        self.moved(Move::Lane, Count::ONE, &[vector], &[index])
    }

    /// Of a fixed vector.
    pub fn lane_at(&mut self, vector: Id, index: Id) -> Id {
        let ty = self.ty(vector);
        if let Some(known) = self.known(index) {
            return self.lane(vector, known.get(0).min(ty.lanes.min.into()) as u32);
        }
        let (is_wanted, zero) = (self.is_lane(index, ty), self.constant(ty, &[0]));
        let alone = self.integer(Op::Select, &[is_wanted, vector, zero]);
        reduce(&mut self.dag, Op::Or, alone)
    }

    /// Of a fixed vector.
    pub fn with_lane_at(&mut self, vector: Id, lane: Id, index: Id) -> Id {
        let ty = self.ty(vector);
        let (is_wanted, everywhere) = (self.is_lane(index, ty), self.spread_value(lane, ty));
        self.integer(Op::Select, &[is_wanted, everywhere, vector])
    }

    fn insert_element(&mut self, vector: &Operand, lane: &Operand, index: &Operand, ty: Ty) -> Outcome<Id> {
        let (whole, index) = (self.single(vector)?, self.planes(index)?.low);
        if ty.lanes.scalable {
            let (everywhere, index) = (self.spread(lane, ty)?, self.resize(index, u64::BITS, Op::ZExt));
            if matches!(vector, Operand::Constant(_, Constant::Poison)) {
                return Ok(everywhere);
            }
            let next = self.with_number(Op::Add, index, 1);
            let up_to_it = self.moved(Move::Merge, ty.lanes, &[everywhere, whole], &[next])?;
            return self.moved(Move::Merge, ty.lanes, &[whole, up_to_it], &[index]);
        }
        let Some(at) = self.known(index).map(|lanes| lanes.get(0)) else {
            let lane = self.single(lane)?;
            return Ok(self.with_lane_at(whole, lane, index));
        };
        let mut operands = Vec::new();
        let pick = |i: u32| {
            if u64::from(i) == at { self.pick(lane, 0, &mut operands) } else { self.pick(vector, i, &mut operands) }
        };
        let mut picks = picks(ty.lanes.min, pick)?;
        // In a scalable register such a lane is made zero anyway.
        for pick in picks.iter_mut().filter(|pick| **pick == Pick::Undef && self.target.frame.scalable.is_some()) {
            *pick = Pick::Constant(0);
        }
        let inserted = self.shuffle(ty, &operands, &picks);
        self.offer_insert(inserted);
        Ok(inserted)
    }

    /// The mask that is set in lane `index` of `ty` alone. An index out of range gives poison, so any mask will do.
    fn is_lane(&mut self, index: Id, ty: Ty) -> Id {
        let counter = counter(ty);
        let index = self.resize(index, counter.bits, Op::ZExt);
        let everywhere = self.splat(index, counter);
        let numbers = self.constant(counter, &(0..ty.lanes.min.into()).collect::<Vec<u64>>());
        self.integer(Op::ICmp(IntPredicate::Eq), &[everywhere, numbers])
    }
}

/// Lanes like those of a fixed vector that can hold their own numbers.
pub fn counter(ty: Ty) -> Ty {
    ty.with_bits(packing::container(ty.bits.max(ty.lanes.min.ilog2() + 1).into()))
}

/// How many scalars and vectors of `ty` come before the member at `path`.
fn first_member(mut ty: &Type, path: &[u32]) -> usize {
    let mut before = 0;
    for &index in path {
        before += match ty {
            Type::Array(_, item) => u64::from(index) * member_count(item),
            _ => (0..index.into()).filter_map(|earlier| ty.member(earlier)).map(member_count).sum(),
        };
        ty = ty.member(index.into()).unwrap_or(ty);
    }
    before as usize
}
