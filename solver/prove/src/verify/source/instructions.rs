//! The source's instructions, but for phis and intrinsics.

use std::ops::Range;

use lanelaw_spec::ir::{Constant, Instruction, Intrinsic, Kind, Operand};
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Type};

use super::intrinsics::Operands;
use super::{Call, Lane, Reached, Value, pack, unpack};
use crate::verify::{Outcome, Walk};

pub fn element(ty: &Type) -> Element {
    ty.element().expect("the validator saw a scalar or a vector here")
}

/// Whether a number of any width is this one.
pub fn is_number(term: Term, number: usize) -> Term {
    Term::from(term.like(number as u128).value() == Some(number as u128)) & term.is(number as u128)
}

/// The lane that `index` names, or poison.
pub fn lane_at(lanes: &[Lane], index: Term) -> Lane {
    let poison = Lane::poison(lanes[0].bits.width());
    match index.value() {
        Some(index) => usize::try_from(index).ok().and_then(|index| lanes.get(index).copied()).unwrap_or(poison),
        None => lanes.iter().enumerate().fold(poison, |others, (at, lane)| lane.if_else(is_number(index, at), others)),
    }
}

impl Walk<'_> {
    /// What the machine must do itself, if the instruction is such.
    pub(super) fn interruption(&mut self, instruction: &Instruction) -> Outcome<Option<Reached>> {
        let call = match &instruction.kind {
            Kind::Intrinsic { intrinsic: Intrinsic::Trap, .. } => return Ok(Some(Reached::Trap)),
            Kind::Intrinsic { intrinsic: Intrinsic::Bulk(bulk), operands, .. } => self.bulk_call(*bulk, operands)?,
            Kind::Call { callee, signature, arguments } => {
                let name = if let Operand::Constant(_, Constant::Symbol(name, 0)) = callee {
                    Some(name.clone())
                } else {
                    None
                };
                let address = self.operand(callee)?[0];
                let arguments = arguments.iter().map(|argument| self.operand(argument)).collect::<Outcome<_>>()?;
                Some(Call { name, address: self.decisive(address)?, signature: (**signature).clone(), arguments })
            }
            _ => None,
        };
        Ok(call.map(|call| Reached::Call(call.into())))
    }

    pub(super) fn execute(&mut self, instruction: &Instruction) -> Outcome<Vec<Lane>> {
        let (body, operands, scale) = (self.world.task.body, instruction.kind.operands(), self.scale());
        let ty = instruction.result.map_or(&Type::Void, |result| &body.values[result.index()].ty);
        let (count, types) = (scale.lanes(ty), Vec::from_iter(operands.iter().map(|operand| body.type_of(operand))));
        let values = operands.iter().map(|operand| self.operand(operand)).collect::<Outcome<Vec<Value>>>()?;
        let at = |lane: usize| Vec::from_iter(values.iter().map(|value| value[lane % value.len()]));
        self.last_adopted = None;
        Ok(match &instruction.kind {
            Kind::Lanewise { op, flags, .. } => {
                let from = types[types.len() - 1].element();
                let lane =
                    |(lane, (_, to))| self.apply(TypedOp { op: *op, from: from.unwrap_or(to), to }, *flags, &at(lane));
                scale.positions(ty).into_iter().enumerate().map(lane).collect::<Outcome<_>>()?
            }
            Kind::Bitcast(_) => unpack(scale, ty, &pack(scale, types[0], &values[0])),
            Kind::ExtractElement { .. } => {
                // Past the end any bits will do, and those of a masked index are the likeliest to be the machine's.
                let (index, all) = (values[1][0], values[0].len().next_power_of_two() as u128);
                let own = lane_at(&values[0], index.bits).poisoned_if(index.is_poison());
                let masked = index.bits & index.bits.like(all - 1);
                let bits = if index.bits.value().is_some() { own.bits } else { lane_at(&values[0], masked).bits };
                vec![self.settled(Lane { bits, ..own })]
            }
            Kind::InsertElement { .. } => {
                let (index, new) = (values[2][0], values[1][0]);
                let poison = index.is_poison() | !Term::any((0..count).map(|lane| is_number(index.bits, lane)));
                let lane =
                    |lane| self.settled(new.if_else(is_number(index.bits, lane), values[0][lane]).poisoned_if(poison));
                (0..count).map(lane).collect()
            }
            Kind::Shuffle { mask, .. } => {
                let (both, poison) = (values.concat(), Lane::poison(element(ty).bits()));
                mask.iter().cycle().take(count).map(|entry| entry.map_or(poison, |lane| both[lane as usize])).collect()
            }
            Kind::Reduce { op, flags, .. } => {
                vec![self.reduce(TypedOp::on(*op, element(ty)), *flags, &values.concat())?]
            }
            Kind::Deinterleave(_) => {
                let factor = ty.member_count() as usize;
                (0..factor).flat_map(|field| values[0].iter().copied().skip(field).step_by(factor)).collect()
            }
            Kind::Intrinsic { intrinsic, flags, operands, .. } => {
                self.intrinsic(*intrinsic, *flags, Operands { operands, types: &types, values: &values, result: ty })?
            }
            Kind::ExtractValue { path, .. } => values[0][self.member_lanes(types[0], path)].to_vec(),
            Kind::InsertValue { path, .. } => {
                let mut aggregate = values[0].to_vec();
                aggregate[self.member_lanes(ty, path)].copy_from_slice(&values[1]);
                aggregate
            }
            Kind::Alloca { ty: item, count, align } => {
                // Code may give it the same memory each time, where the source has a new object.
                let has_run = instruction.result.is_some_and(|result| self.values[result.index()].is_some());
                if has_run || self.block.index() > 0 && body.cfg().loop_depth(self.block.index()) > 0 {
                    return Err(self.unsupported("an `alloca` in a loop"));
                }
                let bytes = item.alloc_size() * count * scale.of(item);
                vec![Lane::exactly(self.allocate(bytes, *align)?)]
            }
            Kind::Load { address, align, .. } => {
                let bytes = self.source_load(Term::TRUE, (address, values[0][0]), scale.store_size(ty), *align)?;
                unpack(scale, ty, &bytes).into_iter().map(|lane| self.settled(lane)).collect()
            }
            Kind::Store { address, align, .. } => {
                self.source_write(Term::TRUE, (address, values[1][0]), (types[0], &values[0]), *align)?;
                Vec::new()
            }
            Kind::GetElementPtr { ty: pointee, .. } => {
                let sums = operands.iter().map(|index| self.as_sum(index)).collect::<Outcome<Vec<_>>>()?;
                let terms = |lane| {
                    let term = |(own, sum): (Lane, &Option<Term>)| Lane { bits: sum.unwrap_or(own.bits), ..own };
                    Vec::from_iter(at(lane).into_iter().zip(&sums).map(term))
                };
                (0..count).map(|lane| self.element_address(pointee, &terms(lane))).collect()
            }
            Kind::Call { .. } | Kind::Phi(_) => unreachable!("calls and phis belong to control flow"),
        })
    }

    /// The same lane in the machine's terms, if it has one that is allowed.
    pub(super) fn settled(&mut self, lane: Lane) -> Lane {
        let poison = lane.is_poison();
        if poison.value().is_some() || self.is_replay() || crate::verify::names::is_plain(lane.bits) {
            return Lane { bits: self.same_as(lane.bits), ..lane };
        }
        Lane {
            bits: self.adopt(lane.bits, poison, |found| poison | found.equals(lane.bits)).unwrap_or(lane.bits),
            ..lane
        }
    }

    /// Which lanes of an aggregate's value are those of the member at `path`.
    fn member_lanes(&self, mut ty: &Type, path: &[u32]) -> Range<usize> {
        let mut start = 0;
        for &index in path {
            start += ty.members().take(index as usize).map(|(_, member)| self.scale().lanes(member)).sum::<usize>();
            ty = ty.member(index.into()).expect("the validator followed this path");
        }
        start..start + self.scale().lanes(ty)
    }

    /// An index that this block made by `or disjoint`, as the sum that it is unless it is poison. Code adds it so.
    fn as_sum(&mut self, index: &Operand) -> Outcome<Option<Term>> {
        let (&Operand::Value(index), task) = (index, self.world.task) else { return Ok(None) };
        let mut earlier = task.body.blocks[self.block.index()].instructions[..self.index].iter().rev();
        let made = earlier.find(|it| it.result == Some(index)).map(|it| &it.kind);
        let made = made.filter(|kind| matches!(kind, Kind::Lanewise { op: Op::Or, .. }));
        let Some((term, number)) = made.and_then(|kind| kind.displacement(task.target.pointer_bits)) else {
            return Ok(None);
        };
        Ok(Some(self.operand(term)?[0].bits + number as u128))
    }

    /// One lane of a `getelementptr`. Leaving out the poison of `inbounds` only holds the machine to more.
    fn element_address(&mut self, pointee: &Type, operands: &[Lane]) -> Lane {
        let (mut sum, mut offset) = crate::verify::names::stripped(operands[0].bits);
        let mut ty = Type::Array(0, Box::new(pointee.clone()));
        for index in &operands[1..] {
            let index = index.bits.sext(index.bits.width().max(64)).trunc(64);
            let step;
            (step, ty) = ty.step(index.value().unwrap_or(1) as u64);
            let step = step.wrapping_mul(self.scale().of(&ty));
            match index.value() {
                Some(_) => offset = offset.wrapping_add(step as i64),
                None => sum = sum + index.trunc(sum.width()) * u128::from(step),
            }
        }
        let poison = Term::any(operands.iter().map(|lane| lane.is_poison()));
        Lane::exactly(self.same_as(sum) + offset as u128).poisoned_if(poison)
    }
}
