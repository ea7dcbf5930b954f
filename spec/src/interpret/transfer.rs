//! Loads and stores of some lanes only, which touch no byte of the others, and of runs of bytes.

use super::across::Call;
use super::instructions::element;
use super::memory::forget_cut_nan;
use super::{Byte, Halt, Interpreter, Lane, Reason, Value, undefined};
use crate::ir::{Action, Bulk, Transfer};
use crate::semantics::{Access, Addressing};
use crate::term::Term;
use crate::types::{Count, Element, Type};

const BYTE: Element = Element::Int(8);

/// The bits of a segment load's policy that leave lanes open.
const TAIL_AGNOSTIC: usize = 1;
const MASK_AGNOSTIC: usize = 2;

impl Interpreter<'_> {
    pub(super) fn transfer(&mut self, transfer: Transfer, call: Call) -> Result<Value, Halt> {
        let Transfer { stores, addressing, align, .. } = transfer;
        let roles = transfer.roles(call.values.iter().zip(call.types)).expect("the validator counted them");
        let scalar = Type::Scalar(element(if stores { call.types[0] } else { call.result }));
        let (bytes, count) = (scalar.store_size(), roles.mask.0.len());
        if addressing == Addressing::Unit && !element(&scalar).bits().is_multiple_of(8) {
            return Err(Halt(Reason::Unsupported, format!("a masked access to lanes of `{scalar}` is not supported")));
        }
        let (pointer, access) =
            (element(roles.address.1).bits(), Access { stores, addressing, fields: 1, masked: true });
        let stride =
            roles.stride.map(|(stride, ty)| Ok((self.decisive(stride[0], "a stride")?.bits, element(ty).bits())));
        let by = stride.transpose()?.map_or(Term::constant(pointer, 0), |(bits, width)| {
            Term::constant(width, bits).sext(width.max(pointer)).trunc(pointer)
        });
        let mut lanes = roles.passed.map_or(vec![Lane::POISON; count], |passed| passed.0.clone());
        let mut moved = 0;
        for i in 0..self.length(roles.length.map(|length| length.0), count)? {
            if self.decisive(roles.mask.0[i], "the mask of an access")?.bits == 0 {
                continue;
            }
            let base = roles.address.0[i % roles.address.0.len()];
            let place = if transfer.is_packed { moved } else { i };
            let address = self.lane_address(access, base, by, place, 0, bytes)?;
            moved += 1;
            // Only the first of consecutive lanes need have more than an element's alignment.
            let align = if addressing == Addressing::Unit && place > 0 {
                align.min(1 << bytes.trailing_zeros())
            } else {
                align
            };
            match roles.stored {
                Some((value, _)) => self.memory.write(address, &self.scale.pack(&scalar, &value[i..=i]), align)?,
                None => lanes[i] = self.scale.unpack(&scalar, self.memory.read(address, bytes, align)?)[0],
            }
        }
        Ok(if stores { Value::new() } else { lanes })
    }

    pub(super) fn bulk(&mut self, Bulk { action, aligns, .. }: Bulk, call: Call) -> Result<(), Halt> {
        let size = self.decisive(call.values[2][0], "a count of bytes")?.bits.try_into().unwrap_or(u64::MAX);
        if size == 0 {
            return Ok(());
        }
        let to = self.accessible(call.values[0][0])?;
        self.memory.read(to, size, 1)?;
        self.spend(size / 16)?;
        let mut bytes = if action == Action::Set {
            self.scale.pack(call.types[1], &call.values[1]).repeat(size as usize)
        } else {
            let from = self.accessible(call.values[1][0])?;
            if action == Action::Copy && (1..size.into()).contains(&to.bits.abs_diff(from.bits)) {
                return undefined("the two ends of a `memcpy` overlap");
            }
            // With one byte more, if there is one, to see whether a NaN is cut there.
            let more = self.memory.read(from, size + 1, aligns[1]).map(<[Byte]>::to_vec);
            more.or_else(|_| self.memory.read(from, size, aligns[1]).map(<[Byte]>::to_vec))?
        };
        [0, size as usize].into_iter().for_each(|edge| forget_cut_nan(&mut bytes, edge));
        self.memory.write(to, &bytes[..size as usize], aligns[0])
    }

    pub(super) fn segment(&mut self, stores: bool, call: Call) -> Result<Value, Halt> {
        let &Type::Tuple(fields, _, used) = call.types[0] else { unreachable!("the validator saw a tuple") };
        let (masked, mut tuple) = (call.values.len() > 4, call.values[0].clone());
        let (bytes, each) = (1 << (call.number(call.values.len() - 1) - 3), tuple.len() / fields as usize);
        let count = (used * self.scale.0) as usize / bytes;
        let n = self.granted(call.values[2 + usize::from(masked)][0], count)?;
        let policy = if masked && !stores { call.number(4) } else { 0 };
        let access = Access { stores, addressing: Addressing::Unit, fields: fields as u32, masked };
        let (item, zero) =
            (Type::Array(bytes as u64, Box::new(Type::Scalar(BYTE))), Term::constant(element(call.types[1]).bits(), 0));
        for (i, field) in (0..count).flat_map(|i| (0..access.fields).map(move |field| (i, field))) {
            let lanes = &mut tuple[field as usize * each + i * bytes..][..bytes];
            if i >= n || masked && self.decisive(call.values[2][i], "the mask of an access")?.bits == 0 {
                if policy & if i >= n { TAIL_AGNOSTIC } else { MASK_AGNOSTIC } != 0 {
                    lanes.fill(Lane::UNDEF);
                }
                continue;
            }
            let (address, bytes) =
                (self.lane_address(access, call.values[1][0], zero, i, field, bytes as u64)?, bytes as u64);
            if stores {
                self.memory.write(address, &self.scale.pack(&item, lanes), bytes)?;
            } else {
                lanes.copy_from_slice(&self.scale.unpack(&item, self.memory.read(address, bytes, bytes)?));
            }
        }
        tuple.chunks_mut(each).for_each(|field| field[count * bytes..].fill(Lane::POISON));
        Ok(if stores { Value::new() } else { tuple })
    }

    fn lane_address(
        &mut self,
        access: Access,
        base: Lane,
        by: Term,
        i: usize,
        field: u32,
        bytes: u64,
    ) -> Result<Lane, Halt> {
        let base = self.accessible(base)?;
        let origin = base.origin.or_else(|| self.memory.object_of(base).map(|(start, _)| start));
        let address = access.address(by.like(base.bits), by, by.like(i as u128), field, bytes as u32);
        Ok(Lane { bits: address.value().expect("constants fold"), origin, ..base })
    }

    fn bytes_like(ty: &Type) -> Type {
        Type::Vector(Count::scalable(ty.store_size() as u32), BYTE)
    }

    /// A scalable vector as the lanes of a tuple's field.
    pub(super) fn as_bytes(&self, ty: &Type, value: &[Lane]) -> Value {
        self.scale.unpack(&Self::bytes_like(ty), &self.scale.pack(ty, value))
    }

    pub(super) fn of_bytes(&self, ty: &Type, lanes: &[Lane]) -> Value {
        let bytes: Vec<Byte> = self.scale.pack(&Self::bytes_like(ty), lanes);
        self.scale.unpack(ty, &bytes)
    }
}
