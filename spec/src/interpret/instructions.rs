//! The instructions other than calls and phis. What happens within a lane is left to the semantics.

use std::ops::Range;

use super::across::Call;
use super::lanewise::{self, Applied};
use super::{Frame, Freedom, Halt, Interpreter, Lane, Value, undefined};
use crate::ir::{Instruction, Kind};
use crate::semantics::{Flag, Flags, Op, TypedOp};
use crate::term::{Term, low_bits};
use crate::types::{Element, Type};

/// What following open bits through an operation costs, in steps.
const OPEN_LANE_STEPS: u64 = 100;

pub(super) fn element(ty: &Type) -> Element {
    ty.element().expect("the validator saw a scalar or a vector here")
}

/// A lane of a vector, or a scalar that stands for every lane.
fn lane_of(value: &Value, index: usize) -> Lane {
    value[index % value.len()]
}

impl Interpreter<'_> {
    pub(super) fn execute(&mut self, frame: &mut Frame, instruction: &Instruction) -> Result<Value, Halt> {
        let (body, operands) = (frame.body, instruction.kind.operands());
        let ty = instruction.result.map_or(&Type::Void, |result| &body.values[result.index()].ty);
        let (count, type_of) = (self.scale.lanes(ty), |index: usize| body.type_of(operands[index]));
        self.spend(1 + count as u64)?;
        let mut values = operands.iter().map(|operand| self.operand(frame, operand)).collect::<Result<Vec<_>, _>>()?;
        Ok(match &instruction.kind {
            Kind::Lanewise { op, flags, .. } if ty.is_aggregate() => {
                let at = |index| Vec::from_iter(values.iter().map(|value| lane_of(value, index)));
                let lanes = self.scale.positions(ty).into_iter().enumerate();
                let lanes =
                    lanes.map(|(index, (_, element))| self.apply(TypedOp::on(*op, element), *flags, &at(index)));
                lanes.collect::<Result<_, _>>()?
            }
            Kind::Lanewise { op, flags, .. } => {
                let op = TypedOp { op: *op, from: element(type_of(values.len() - 1)), to: element(ty) };
                let at = |index| values.iter().map(|value| lane_of(value, index)).collect::<Vec<_>>();
                (0..count).map(|index| self.apply(op, *flags, &at(index))).collect::<Result<_, _>>()?
            }
            Kind::Bitcast(_) if element(type_of(0)) == element(ty) => values.remove(0),
            Kind::Bitcast(_) => self.scale.unpack(ty, &self.scale.pack(type_of(0), &values[0])),
            Kind::ExtractElement { .. } => {
                vec![self.index(values[1][0], values[0].len()).map_or(Lane::POISON, |index| values[0][index])]
            }
            Kind::InsertElement { .. } => {
                match self.index(values[2][0], count) {
                    Some(index) => values[0][index] = values[1][0],
                    None => values[0].fill(Lane::POISON),
                }
                values.remove(0)
            }
            Kind::Shuffle { mask, .. } => {
                let both = values.concat();
                mask.iter()
                    .cycle()
                    .take(count)
                    .map(|entry| entry.map_or(Lane::POISON, |lane| both[lane as usize]))
                    .collect()
            }
            Kind::Reduce { op, flags, .. } => {
                vec![self.reduce(TypedOp::on(*op, element(ty)), *flags, &values.concat())?]
            }
            Kind::Deinterleave(_) => {
                let (lanes, factor) = (&values[0], ty.member_count() as usize);
                (0..factor).flat_map(|field| lanes.iter().copied().skip(field).step_by(factor)).collect()
            }
            Kind::Intrinsic { intrinsic, flags, operands, .. } => {
                let types = Vec::from_iter((0..operands.len()).map(type_of));
                self.intrinsic(*intrinsic, *flags, Call { operands, types: &types, values: &values, result: ty })?
            }
            Kind::ExtractValue { path, .. } => values[0][self.member_lanes(type_of(0), path)].to_vec(),
            Kind::InsertValue { path, .. } => {
                let mut aggregate = values.remove(0);
                aggregate[self.member_lanes(ty, path)].copy_from_slice(&values[0]);
                aggregate
            }
            Kind::Alloca { ty: item, count, align } => {
                let pointer = self.allocate(item.alloc_size() * count * self.scale.of(item), *align, ty)?;
                frame.objects.push(pointer.bits as u64);
                vec![pointer]
            }
            Kind::Load { align, .. } => {
                let pointer = self.accessible(values[0][0])?;
                self.scale.unpack(ty, self.memory.read(pointer, self.scale.store_size(ty), *align)?)
            }
            Kind::Store { align, .. } => {
                let pointer = self.accessible(values[1][0])?;
                self.memory.write(pointer, &self.scale.pack(type_of(0), &values[0]), *align)?;
                Value::new()
            }
            Kind::GetElementPtr { ty: pointee, inbounds, .. } => {
                let at = |lane| {
                    (0..values.len()).map(|index| (element(type_of(index)), lane_of(&values[index], lane))).collect()
                };
                (0..count).map(|lane| self.address(pointee, *inbounds, at(lane))).collect()
            }
            Kind::Call { .. } | Kind::Phi(_) => unreachable!("calls and phis belong to control flow"),
        })
    }

    pub(super) fn apply(&mut self, op: TypedOp, flags: Flags, operands: &[Lane]) -> Result<Lane, Halt> {
        if operands.iter().any(|lane| matches!(lane.freedom, Freedom::Open(1..) | Freedom::Undef)) {
            self.spend(OPEN_LANE_STEPS)?;
        }
        match lanewise::apply(op, flags, operands) {
            Applied::Result(lane) => Ok(lane),
            Applied::Unsettled(lane) => {
                self.unsettle();
                Ok(lane)
            }
            Applied::Undefined => undefined(match operands[1] {
                Lane { freedom: Freedom::Poison, .. } => format!("`{}` by poison", op.op),
                Lane { bits: 0, .. } => format!("`{}` by zero", op.op),
                _ => format!("`{}` overflows", op.op),
            }),
        }
    }

    pub(super) fn reduce(&mut self, op: TypedOp, flags: Flags, lanes: &[Lane]) -> Result<Lane, Halt> {
        let folded = lanes[1..].iter().try_fold(lanes[0], |folded, &lane| self.apply(op, flags, &[folded, lane]))?;
        let any_order = flags.has(Flag::Reassoc) && matches!(op.op, Op::FAdd | Op::FMul);
        Ok(match folded.freedom {
            Freedom::Poison => folded,
            _ if any_order => Lane::new(folded.bits, Freedom::Open(low_bits(op.to.bits()))),
            _ => folded,
        })
    }

    /// The lane that `index` picks out of `count`, or `None` if the result is poison.
    fn index(&mut self, index: Lane, count: usize) -> Option<usize> {
        if !index.is_exact() && index.freedom != Freedom::Poison {
            self.unsettle();
        }
        (index.freedom != Freedom::Poison && index.bits < count as u128).then_some(index.bits as usize)
    }

    /// Which lanes of an aggregate's value are those of the member at `path`.
    fn member_lanes(&self, mut ty: &Type, path: &[u32]) -> Range<usize> {
        let mut start = 0;
        for &index in path {
            start += ty.members().take(index as usize).map(|(_, member)| self.scale.lanes(member)).sum::<usize>();
            ty = ty.member(index.into()).expect("the validator followed this path");
        }
        start..start + self.scale.lanes(ty)
    }

    /// One lane of a `getelementptr`. `operands` are the base and the indices.
    fn address(&mut self, pointee: &Type, inbounds: bool, operands: Vec<(Element, Lane)>) -> Lane {
        if operands.iter().any(|(_, lane)| lane.freedom == Freedom::Poison) {
            return Lane::POISON;
        }
        let (pointer, base) = operands[0];
        let (mut ty, mut offset) = (Type::Array(0, Box::new(pointee.clone())), 0_u64);
        for &(element, index) in &operands[1..] {
            let index = Term::constant(element.bits(), index.bits).signed_value().unwrap_or_default() as u64;
            let step;
            (step, ty) = ty.step(index);
            offset = offset.wrapping_add(step.wrapping_mul(self.scale.of(&ty)));
        }
        let all = low_bits(pointer.bits());
        let bits = (base.bits + u128::from(offset)) & all;
        let object = self.memory.object_of(base).map(|(start, object)| start..=start + object.size);
        let within = |address: u128| object.as_ref().is_some_and(|object| object.contains(&(address as u64)));
        if inbounds && bits != base.bits && !(within(base.bits) && within(bits)) {
            return Lane::POISON;
        }
        let exact = operands.iter().all(|(_, lane)| lane.is_exact());
        if inbounds && !exact {
            self.unsettle();
        }
        let origin = base.origin.or(object.map(|object| *object.start()));
        Lane { bits, freedom: Freedom::Open(if exact { 0 } else { all }), origin }
    }
}
