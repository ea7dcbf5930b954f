//! The intrinsics that work across lanes. Lanes that one leaves as poison get whatever is cheapest.

use crate::select::Id;
use crate::ssa::Object;
use lanelaw_model::rule::Across;
use lanelaw_spec::ir::{Constant, Intrinsic, Offset, Operand, Transfer, configured_lanes};
use lanelaw_spec::semantics::{Addressing, Compound, Flags, Move, Op, TypedOp};
use lanelaw_spec::types::{Count, Element, Format, Type};
use smallvec::smallvec;

use super::access::Request;
use super::instructions::counter;
use super::memory::memory;
use super::scalable::NUMBER;
use super::{Importer, Members, Outcome, packing};
use crate::select::{Kind, Pick, Ty, Values};

/// An operand that the validator has seen to be a constant.
fn constant(operand: &Operand) -> u32 {
    operand.number().expect("the validator saw a constant") as u32
}

impl Importer<'_> {
    /// An integer operand as a 64-bit number.
    pub fn unsigned(&mut self, operand: &Operand) -> Outcome<Id> {
        let value = self.single(operand)?;
        Ok(self.resize(value, NUMBER.bits, Op::ZExt))
    }

    pub fn singles(&mut self, operands: &[Operand]) -> Outcome<Members> {
        operands.iter().map(|operand| self.single(operand)).collect()
    }

    /// An explicit vector length, or else all the lanes.
    fn length(&mut self, given: Option<&Operand>, lanes: Count) -> Outcome<Id> {
        given.map(|given| self.unsigned(given)).unwrap_or_else(|| Ok(self.count(lanes)))
    }

    /// How many lanes a loop is given. Taking all that are wanted and fit is always allowed.
    fn granted(&mut self, wanted: &Operand, lanes: Count) -> Outcome<Id> {
        let (wanted, goal) = (self.unsigned(wanted)?, Across::Length(lanes.min));
        if lanes.scalable && !self.catalog.across(goal, NUMBER.bits).is_empty() {
            let is_granted = self.dag[wanted].kind == Kind::Across(goal, None);
            return Ok(if is_granted { wanted } else { self.node(Kind::Across(goal, None), NUMBER, &[wanted]) });
        }
        let both = [wanted, self.count(lanes)];
        Ok(self.integer(Op::UMin, &both))
    }

    /// `a` in the lanes that a mask and a length enable, and `b` in the others.
    pub fn enabled(&mut self, mask: Option<Id>, length: Option<Id>, a: Id, b: Id) -> Outcome<Id> {
        let mask = mask.filter(|&mask| self.splat_of(mask) != Some(1));
        let (chosen, lanes) = (mask.map_or(a, |mask| self.integer(Op::Select, &[mask, a, b])), self.ty(a).lanes);
        length.map_or(Ok(chosen), |length| self.moved(Move::Merge, lanes, &[chosen, b], &[length]))
    }

    /// The same for the last two operands of an `llvm.vp` operation.
    fn predicated(&mut self, operands: &[Operand], a: Id, b: Id) -> Outcome<Id> {
        let [.., mask, length] = operands else { unreachable!("the validator counted them") };
        let (mask, length) = (self.single(mask)?, self.unsigned(length)?);
        self.enabled(Some(mask), Some(length), a, b)
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Operand], result: &Type) -> Outcome<Members> {
        let ty = self.members(result)?.first().map_or(NUMBER, |member| member.1);
        let value = match intrinsic {
            Intrinsic::VScale => self.scaled(1),
            Intrinsic::Step => self.step(ty)?,
            Intrinsic::Insert => self.insert_part(operands, ty)?,
            Intrinsic::Extract => self.extract_part(operands, ty)?,
            Intrinsic::Reverse if operands.len() == 1 && !ty.lanes.scalable => {
                self.rearranged(operands, ty, |lane| (0, ty.lanes.min - 1 - lane))?
            }
            Intrinsic::Reverse => {
                let (vector, length) = (self.single(&operands[0])?, self.length(operands.get(2), ty.lanes)?);
                self.moved(Move::Reverse, ty.lanes, &[vector], &[length])?
            }
            Intrinsic::Splice(counted) => self.splice(counted, operands, ty)?,
            Intrinsic::Interleave if ty.lanes.scalable => {
                let fields = self.singles(operands)?;
                self.interleave_scalable(&fields, ty)?
            }
            Intrinsic::Interleave => {
                let fields = operands.len() as u32;
                self.rearranged(operands, ty, |lane| (lane % fields, lane / fields))?
            }
            Intrinsic::ActiveLanes => {
                let ends = [self.unsigned(&operands[1])?, self.unsigned(&operands[0])?];
                let left = self.flagged(TypedOp::on(Op::USubSat, Element::Int(NUMBER.bits)), Flags::NONE, &ends);
                let both = [left, self.count(ty.lanes)];
                let length = self.integer(Op::UMin, &both);
                self.below(ty.lanes, length)?
            }
            Intrinsic::VectorLength => self
                .granted(&operands[0], Count { min: constant(&operands[1]), scalable: constant(&operands[2]) == 1 })?,
            Intrinsic::SetLength => {
                let lanes = configured_lanes(operands).expect("the validator saw them");
                if operands.len() == 3 { self.granted(&operands[0], lanes)? } else { self.count(lanes) }
            }
            Intrinsic::FirstSet => self.first_set(&operands[0])?,
            Intrinsic::Select => {
                let values = self.singles(&operands[..3])?;
                self.integer(Op::Select, &values)
            }
            Intrinsic::Merge => {
                let (values, length) = (self.singles(&operands[..3])?, self.unsigned(&operands[3])?);
                self.enabled(Some(values[0]), Some(length), values[1], values[2])?
            }
            Intrinsic::Reduce(op) => self.reduce_enabled(op, operands, result)?,
            Intrinsic::Lanewise(op) if op.can_trap() => {
                let (values, one) = (self.singles(&operands[..3])?, self.constant(ty, &[1]));
                // Under a poison lane the divisor could come out as zero.
                let (mask, length) = (self.integer(Op::Freeze, &[values[2]]), self.unsigned(&operands[3])?);
                let divisor = self.enabled(Some(mask), Some(length), values[1], one)?;
                self.integer(op, &[values[0], divisor])
            }
            Intrinsic::Lanewise(op) => return self.lanewise(op, Flags::NONE, &operands[..op.arity()], result),
            Intrinsic::Compound(operation) => return self.compound(operation, operands, result),
            Intrinsic::LastActive => self.last_active(operands)?,
            Intrinsic::Compress if ty.lanes.scalable => {
                return self.unsupported("`vector.compress` of a scalable vector");
            }
            Intrinsic::Compress => {
                let values = self.singles(operands)?;
                let is_open = matches!(operands[2], Operand::Constant(_, Constant::Poison));
                self.compressed(values[0], values[1], (!is_open).then_some(values[2]))?
            }
            Intrinsic::Bulk(bulk) => return self.bulk(bulk, operands).map(|()| Members::new()),
            Intrinsic::Math(name) => {
                let values = self.singles(operands)?;
                self.math(name, result.element().expect("the validator saw a float"), &values)?
            }
            Intrinsic::Trap => return self.call_library("abort", Type::Void, &[]),
            Intrinsic::Transfer(transfer) => return self.transfer(transfer, operands, ty),
            Intrinsic::SegmentLoad | Intrinsic::SegmentStore => {
                return self.segment(intrinsic == Intrinsic::SegmentStore, operands);
            }
            Intrinsic::TupleInsert => {
                let (mut fields, value) = (self.operand(&operands[0])?, self.single(&operands[1])?);
                fields[constant(&operands[2]) as usize] = self.reread(value, ty)?;
                return Ok(fields);
            }
            Intrinsic::TupleExtract => {
                let field = self.operand(&operands[0])?[constant(&operands[1]) as usize];
                self.reread(field, ty)?
            }
        };
        Ok(smallvec![self.resize(value, ty.bits, Op::ZExt)])
    }

    /// A fixed vector whose lanes are those of the operands that `source` names.
    fn rearranged(&mut self, operands: &[Operand], ty: Ty, source: impl Fn(u32) -> (u32, u32)) -> Outcome<Id> {
        let mut used = Vec::new();
        let picks = (0..ty.lanes.min)
            .map(source)
            .map(|(operand, lane)| self.pick(&operands[operand as usize], lane, &mut used));
        let picks = picks.collect::<Outcome<Vec<Pick>>>()?;
        Ok(self.shuffle(ty, &used, &picks))
    }

    fn insert_part(&mut self, operands: &[Operand], ty: Ty) -> Outcome<Id> {
        let (values, first) = (self.singles(&operands[..2])?, constant(&operands[2]));
        let lanes = self.ty(values[1]).lanes;
        if !ty.lanes.scalable {
            return self.rearranged(operands, ty, |lane| {
                if (first..first + lanes.min).contains(&lane) { (1, lane - first) } else { (0, lane) }
            });
        }
        let mut part = self.resized(values[1], ty.lanes)?;
        let [zero, start, end] = [0, first, first + lanes.min].map(|min| self.count(Count { min, ..lanes }));
        if first > 0 {
            part = self.moved(Move::Splice, ty.lanes, &[values[0], part], &[zero, start])?;
        }
        let is_poison = matches!(operands[0], Operand::Constant(_, Constant::Poison));
        self.enabled(None, Some(end).filter(|_| !is_poison), part, values[0])
    }

    fn extract_part(&mut self, operands: &[Operand], ty: Ty) -> Outcome<Id> {
        let (mut whole, first) = (self.single(&operands[0])?, constant(&operands[1]));
        let lanes = self.ty(whole).lanes;
        if !lanes.scalable {
            return self.rearranged(operands, ty, |lane| (0, first + lane));
        }
        if first > 0 {
            let first = self.count(Count { min: first, ..ty.lanes });
            whole = self.moved(Move::Down, lanes, &[whole], &[first])?;
        }
        self.resized(whole, ty.lanes)
    }

    fn splice(&mut self, counted: Offset, operands: &[Operand], ty: Ty) -> Outcome<Id> {
        let (vectors, length) = (self.singles(&operands[..2])?, self.length(operands.get(4), ty.lanes)?);
        let offset = self.unsigned(&operands[2])?;
        let from = match counted {
            Offset::End => self.integer(Op::Sub, &[length, offset]),
            Offset::Signed if (constant(&operands[2]) as i32) < 0 => {
                self.with_number(Op::Add, length, i64::from(constant(&operands[2]) as i32) as u64)
            }
            Offset::Start | Offset::Signed => offset,
        };
        match (self.known(from).map(|from| from.get(0)), ty.lanes) {
            (Some(from), Count { min, scalable: false }) if operands.len() == 3 => {
                let from = from.min(min.into()) as u32;
                self.rearranged(operands, ty, |lane| ((from + lane) / min, (from + lane) % min))
            }
            _ => self.moved(Move::Splice, ty.lanes, &vectors, &[from, length]),
        }
    }

    /// The least number of a lane that is set, or the count of them all.
    fn first_set(&mut self, mask: &Operand) -> Outcome<Id> {
        let mask = self.single(mask)?;
        let ty = self.ty(mask).with_bits(32);
        let (numbers, all) = (self.step(ty)?, self.count(ty.lanes));
        let all = self.resize(all, ty.bits, Op::ZExt);
        let none = self.splat(all, ty);
        let candidates = self.integer(Op::Select, &[mask, numbers, none]);
        self.reduction(Op::UMin, Flags::NONE, None, candidates, Element::Int(ty.bits))
    }

    fn last_active(&mut self, operands: &[Operand]) -> Outcome<Id> {
        let values = self.singles(operands)?;
        let (vector, mask, ty) = (values[0], values[1], self.ty(values[0]));
        let counter = if ty.lanes.scalable { ty.with_bits(32) } else { counter(ty) };
        let choices = [mask, self.step(counter)?, self.constant(counter, &[0])];
        let numbers = self.integer(Op::Select, &choices);
        let last = self.reduction(Op::UMax, Flags::NONE, None, numbers, Element::Int(counter.bits))?;
        let choices =
            [self.reduction(Op::Or, Flags::NONE, None, mask, Element::BOOL)?, self.any_lane(vector, last)?, values[2]];
        Ok(self.integer(Op::Select, &choices))
    }

    fn compound(&mut self, operation: Compound, operands: &[Operand], result: &Type) -> Outcome<Members> {
        let (source, first) = (self.body.type_of(&operands[0]), result.member(0).unwrap_or(result));
        let [from, to] = [source, first].map(|ty| ty.element().expect("the validator saw scalars or vectors"));
        if (operation, from) == (Compound::Remainder, Element::Float(Format::Double)) {
            let values = self.singles(operands)?;
            return Ok(smallvec![self.math("fmod", from, &values)?]);
        }
        let planes =
            operands[..operation.arity()].iter().map(|operand| self.planes(operand)).collect::<Outcome<Vec<_>>>()?;
        let mut builder = self.builder(self.ty(planes[0].low).lanes);
        if let Compound::NumberExtreme(op) = operation
            && let Some(bounded) = builder.bounded(TypedOp::on(op, from), false, [planes[0].low, planes[1].low])
        {
            return Ok(smallvec![bounded]);
        }
        let results = operation.apply(&mut builder, from, to.bits(), &planes);
        Ok(results.into_iter().map(|planes| self.pack(planes)).collect())
    }

    fn reduce_enabled(&mut self, op: Op, operands: &[Operand], result: &Type) -> Outcome<Id> {
        let (values, element) = (self.singles(&operands[..2])?, result.element().expect("the validator saw a scalar"));
        let ty = self.ty(values[1]);
        let identity = match (op, element.format()) {
            (Op::FAdd, _) => Some(1 << (ty.bits - 1)),
            (Op::FMul, Some(format)) => Some(format.one()),
            _ => TypedOp::on(op, element).identity().and_then(|identity| identity.value()),
        };
        // An extreme of floats has no identity, but is not changed by meeting its start again.
        let neutral = match identity {
            Some(bits) => self.constant(ty, &[bits as u64]),
            None => self.splat(values[0], ty),
        };
        let vector = self.predicated(operands, values[1], neutral)?;
        self.reduction(op, Flags::NONE, Some(values[0]), vector, element)
    }

    fn transfer(&mut self, transfer: Transfer, operands: &[Operand], result: Ty) -> Outcome<Members> {
        let roles = transfer.roles(operands).expect("the validator counted them");
        let stored = Vec::from_iter(roles.stored.map(|value| self.single(value)).transpose()?);
        let ty = stored.first().map_or(result, |&value| self.ty(value));
        let (address, mask) = (self.single(roles.address)?, Some(self.single(roles.mask)?));
        let whole = Request::whole(address, memory(self.objects.of(roles.address), transfer.align, false));
        let mut request = Request {
            mask,
            length: roles.length.map(|length| self.unsigned(length)).transpose()?,
            addressing: transfer.addressing,
            ..whole
        };
        if transfer.addressing == Addressing::Indexed {
            (request.address, request.by, request.memory.object) = (self.number(0), Some(address), Object::Unknown);
        }
        if let Some(stride) = roles.stride {
            let stride = self.single(stride)?;
            request.by = Some(self.resize(stride, NUMBER.bits, Op::SExt));
        }
        let loaded = if transfer.is_packed {
            self.access_packed(request, ty, stored.first().copied())?
        } else if !ty.lanes.scalable && !self.has_access(request, ty) {
            self.access_otherwise(request, ty, stored.first().copied())?
        } else {
            if let Some((base, offsets)) = self.based(address).filter(|_| transfer.addressing == Addressing::Indexed) {
                (request.address, request.by) = (base, Some(offsets));
            }
            // A strided store writes its lanes in any order, so it serves only where they cannot overlap.
            let is_apart =
                |lanes: &crate::select::Lanes| (lanes.get(0) as i64).unsigned_abs() >= u64::from(ty.bits / 8);
            if let (Addressing::Strided, true, Some(stride)) = (transfer.addressing, transfer.stores, request.by)
                && !self.known(stride).is_some_and(is_apart)
            {
                let factors = [self.step(ty.with_bits(NUMBER.bits))?, self.splat(stride, ty.with_bits(NUMBER.bits))];
                (request.addressing, request.by) = (Addressing::Indexed, Some(self.integer(Op::Mul, &factors)));
            }
            self.access(request, ty, 1, &stored)?
        };
        match roles.passed.filter(|passed| !matches!(passed, Operand::Constant(_, Constant::Poison))) {
            Some(passed) => {
                let passed = self.single(passed)?;
                // A rule for fixed registers has cleared the lanes that are off.
                let is_cleared =
                    !ty.lanes.scalable && matches!(self.dag[loaded[0]].kind, Kind::Across(Across::Access(_), _));
                if is_cleared && self.splat_of(passed) == Some(0) {
                    return Ok(loaded);
                }
                Ok(smallvec![self.enabled(mask, None, loaded[0], passed)?])
            }
            None => Ok(loaded),
        }
    }

    /// The first bytes of one scalable vector as another, of which one is a tuple's field.
    fn reread(&mut self, value: Id, to: Ty) -> Outcome<Id> {
        let bytes = |ty: Ty| Ty { lanes: Count::scalable((ty.size() / 8) as u32), bits: 8 };
        let from = bytes(self.ty(value));
        let value = packing::bitcast(&mut self.dag, value, from);
        let value = self.resized(value, bytes(to).lanes)?;
        Ok(packing::bitcast(&mut self.dag, value, to))
    }

    /// A load keeps the lanes that it does not read, which every policy allows.
    fn segment(&mut self, stores: bool, operands: &[Operand]) -> Outcome<Members> {
        let &Type::Tuple(.., used) = self.body.type_of(&operands[0]) else { unreachable!("the validator saw a tuple") };
        let (bytes, is_masked) = (1 << (constant(&operands[operands.len() - 1]) - 3), operands.len() > 4);
        let (ty, tuple) = (Ty { lanes: Count::scalable(used / bytes), bits: 8 * bytes }, self.operand(&operands[0])?);
        let fields = tuple.iter().map(|&field| self.reread(field, ty)).collect::<Outcome<Members>>()?;
        let mask = is_masked.then(|| self.single(&operands[2])).transpose()?;
        let length = Some(self.granted(&operands[2 + usize::from(is_masked)], ty.lanes)?);
        let whole =
            Request::whole(self.single(&operands[1])?, memory(self.objects.of(&operands[1]), bytes.into(), false));
        let loaded = self.access(
            Request { mask, length, ..whole },
            ty,
            fields.len() as u32,
            if stores { &fields } else { &[] },
        )?;

        let (is_poison, field) = (matches!(operands[0], Operand::Constant(_, Constant::Poison)), self.ty(tuple[0]));
        let keep = |(new, old): (Id, Id)| {
            let value = if is_poison { new } else { self.enabled(mask, length, new, old)? };
            self.reread(value, field)
        };
        loaded.into_iter().zip(fields).map(keep).collect()
    }
}
