//! The source's loads and stores, and its own objects.

use std::collections::BTreeMap;

use lanelaw_spec::ir::{Action, Bulk, Global, Operand, Signature, Transfer};
use lanelaw_spec::semantics::{Access, Addressing};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Type};

use super::instructions::element;
use super::intrinsics::{Operands, index};
use super::{Call, Lane, Value, pack, unpack};
use crate::verify::machine::{Callee, Stop};
use crate::verify::memory::{Kind, OBJECT_ZONE, Spot};
use crate::verify::{Outcome, Walk};

/// The largest object or copy that is followed, in bytes.
const MOST_BYTES: u64 = 1 << 16;
/// How many symbols a replay follows from one constant to the next.
const MOST_SYMBOLS: usize = 256;

/// An `alloca`, or the copy that a `byval` parameter points to.
#[derive(Clone, PartialEq)]
pub struct Object {
    pub size: u64,
    pub align: u64,
    /// By offset. The others are undefined.
    pub bytes: BTreeMap<i64, Lane>,
    /// Where the machine has it, once its address has been given away.
    pub home: Option<Spot>,
}

/// An operand, and the lane of it that is accessed.
type Pointer<'p> = (&'p Operand, Lane);

impl Walk<'_> {
    pub fn allocate(&mut self, size: u64, align: u64) -> Outcome<Term> {
        if size > MOST_BYTES {
            return Err(self.unsupported("an object of over 64 KiB"));
        }
        let address = self.pointer(OBJECT_ZONE, align);
        let base = self.add_base(address, Kind::Object).base;
        self.objects.insert(base, Object { size, align, bytes: BTreeMap::new(), home: None });
        Ok(address)
    }

    /// A proof holds whatever a constant variable has, but a difference counts only with what it does have.
    pub fn learn_contents(&mut self, global: &Global, address: Term) -> Outcome<()> {
        let Some(initializer) = global.initializer.as_ref().filter(|_| global.read_only) else { return Ok(()) };
        if global.ty.alloc_size() > MOST_BYTES || self.symbols.len() > MOST_SYMBOLS {
            return Err(self.unsupported("constants as large or as many as these"));
        }
        let (lanes, first) = (self.constant(&global.ty, initializer)?, self.locate(address, Some(0))?);
        let bytes = pack(self.scale(), &global.ty, &lanes).into_iter().map(|byte| byte.bits);
        self.constants.extend((first.offset..).zip(bytes));
        Ok(())
    }

    /// Where an access is, and its space unless it is to an object.
    fn access(
        &mut self,
        guard: Term,
        (operand, pointer): Pointer,
        bytes: u64,
        align: u64,
    ) -> Outcome<(Spot, Option<usize>)> {
        let origins = &self.world.task.origins;
        let space = if self.is_replay() { 0 } else { origins.space(operand) };
        self.assume(guard.implies(!pointer.is_poison()))?;
        let spot = self.locate(pointer.bits, Some(space))?;
        self.assume_aligned(guard, spot, align)?;
        let is_exposed = origins.is_unknown(operand) && self.objects.values().any(|object| object.home.is_some());
        // Samples say which kind a new base has, and they may all miss that it can be an object's.
        let is_given = || self.pointers.iter().any(|pointer| pointer.1 == self.bases[spot.base].address);
        let may_be_local = origins.is_local(operand) && !self.is_replay() && !is_given();
        match self.bases[spot.base].kind {
            Kind::Object => {
                let is_within = spot.offset >= 0 && spot.offset as u64 + bytes <= self.objects[&spot.base].size;
                self.assume(guard.implies(is_within.into())).map(|()| (spot, None))
            }
            Kind::Heap(own) if own == space && !is_exposed && !may_be_local => {
                self.make_readable(guard, spot, bytes, align);
                Ok((spot, Some(space)))
            }
            _ => Err(self.unsupported("what this pointer may point into")),
        }
    }

    pub fn object_byte(&self, spot: Spot) -> Lane {
        let undefined = if self.is_replay() { Lane::poison(8) } else { Lane::undef(Term::constant(8, 0)) };
        self.objects[&spot.base].bytes.get(&spot.offset).copied().unwrap_or(undefined)
    }

    pub fn source_load(&mut self, guard: Term, pointer: Pointer, bytes: u64, align: u64) -> Outcome<Vec<Lane>> {
        let (spot, space) = self.access(guard, pointer, bytes, align)?;
        let byte =
            |spot| if let Some(space) = space { self.source_byte(space, guard, spot) } else { self.object_byte(spot) };
        Ok(spot.span(bytes).map(byte).collect())
    }

    fn source_bytes(&mut self, guard: Term, pointer: Pointer, bytes: &[Lane], align: u64) -> Outcome<Spot> {
        let (first, space) = self.access(guard, pointer, bytes.len() as u64, align)?;
        for (spot, &byte) in first.span(bytes.len() as u64).zip(bytes) {
            match space {
                Some(space) => self.source_store(space, guard, spot, byte),
                None => {
                    let byte = byte.if_else(guard, self.object_byte(spot));
                    self.objects.entry(spot.base).and_modify(|object| _ = object.bytes.insert(spot.offset, byte));
                }
            }
        }
        Ok(first)
    }

    pub(super) fn source_write(
        &mut self,
        guard: Term,
        pointer: Pointer,
        (ty, value): (&Type, &[Lane]),
        align: u64,
    ) -> Outcome<()> {
        let first = self.source_bytes(guard, pointer, &pack(self.scale(), ty, value), align)?;
        let line = self.current().map_or(0, |instruction| instruction.position.line);
        self.stores.push((first, self.scale().store_size(ty), ty.element().map(Element::bits), line));
        Ok(())
    }

    /// An address, for a person.
    pub fn spell(&self, spot: Spot) -> String {
        let own = |address: &&(String, Term)| address.1 == self.bases[spot.base].address;
        match self.address_of(spot).value() {
            Some(address) => format!("the byte at {address:#x}"),
            None => {
                format!("byte {} from {}", spot.offset, self.pointers.iter().find(own).map_or("a pointer", |it| &it.0))
            }
        }
    }

    /// The same, by the store of the source's that wrote it.
    pub fn spell_stored(&self, spot: Spot) -> String {
        let within = |first: Spot| spot.offset.wrapping_sub(first.offset) as u64;
        match self.stores.iter().rfind(|store| store.0.base == spot.base && within(store.0) < store.1) {
            Some(&(first, _, Some(bits @ 9..), line)) if bits % 8 == 0 => {
                let (offset, each) = (within(first), u64::from(bits / 8));
                format!("byte {} of lane {} of the store on line {line}", offset % each, offset / each)
            }
            Some(&(first, _, Some(8), line)) => format!("lane {} of the store on line {line}", within(first)),
            Some(&(first, .., line)) => format!("byte {} of the store on line {line}", within(first)),
            None => self.spell(spot),
        }
    }

    pub(super) fn transfer(&mut self, transfer: Transfer, call: Operands) -> Outcome<Vec<Lane>> {
        let Transfer { stores, addressing, align, is_packed, .. } = transfer;
        let roles = transfer.roles(call.values.iter().zip(call.operands)).expect("the validator counted them");
        let scalar = Type::Scalar(element(if stores { call.types[0] } else { call.result }));
        let (bytes, count, width) = (scalar.store_size(), roles.mask.0.len(), element(&scalar).bits());
        if addressing == Addressing::Unit && !width.is_multiple_of(8) {
            return Err(self.unsupported(&format!("a masked access to lanes of `{scalar}`")));
        } else if is_packed {
            return self.packed_transfer(transfer, call, &scalar);
        }
        let (zero, access) = (roles.address.0[0].bits.like(0), Access { stores, addressing, fields: 1, masked: true });
        let stride = roles.stride.map_or(Ok(zero), |stride| self.decisive(stride.0[0]))?;
        let by = stride.sext(stride.width().max(zero.width())).trunc(zero.width());
        let n = self.length(roles.length.map(|length| length.0), count)?;
        let mut lanes = roles.passed.map_or(vec![Lane::poison(width); count], |passed| passed.0.to_vec());
        for (i, lane) in lanes.iter_mut().enumerate() {
            let (bit, base) = (roles.mask.0[i], roles.address.0[i % roles.address.0.len()]);
            self.assume(index(i).ult(n).implies(!bit.is_poison()))?;
            let guard = self.same_as(index(i).ult(n) & bit.bits);
            if guard == Term::FALSE {
                continue;
            }
            let address = access.address(base.bits, by, index(i), 0, bytes as u32);
            // Only the first of consecutive lanes need have more than an element's alignment.
            let align =
                if addressing == Addressing::Unit && i > 0 { align.min(1 << bytes.trailing_zeros()) } else { align };
            let pointer = (roles.address.1, Lane { bits: address, ..base });
            match roles.stored {
                Some((value, _)) => self.source_write(guard, pointer, (&scalar, &value[i..=i]), align)?,
                None => {
                    *lane = unpack(self.scale(), &scalar, &self.source_load(guard, pointer, bytes, align)?)[0]
                        .if_else(guard, *lane)
                }
            }
        }
        Ok(if stores { Vec::new() } else { lanes })
    }

    /// The call of the C library that a copy is, if the machine has stopped at one that no nearer copy can be.
    pub(super) fn bulk_call(&mut self, bulk: Bulk, operands: &[Operand]) -> Outcome<Option<Call>> {
        let name = bulk.action.name();
        let values =
            operands[..3].iter().map(|operand| Ok(self.operand(operand)?[0])).collect::<Outcome<Vec<Lane>>>()?;
        let is_called = matches!(&self.stop, Some(Stop::Call(Callee::Named(callee))) if callee == name);
        if !is_called || bulk.is_inline || values[2].bits.value().is_some_and(|bytes| bytes <= 256) {
            return Ok(None);
        }
        let (bits, pointer) = (self.target().pointer_bits, Element::Pointer(self.target().pointer_bits));
        let elements =
            [pointer, if bulk.action == Action::Set { Element::Int(32) } else { pointer }, Element::Int(bits)];
        let arguments =
            values.iter().zip(elements).map(|(lane, it)| Value::from([lane.map(|term| term.resize(it.bits()))]));
        let signature = Signature::new(Type::Void, elements.map(Type::Scalar));
        self.trust(format!("that `{name}` is C's"));
        Ok(Some(Call {
            name: Some(name.into()),
            address: self.symbol(name)?,
            signature,
            arguments: arguments.collect(),
        }))
    }

    pub(super) fn bulk(&mut self, Bulk { action, aligns, .. }: Bulk, call: Operands) -> Outcome<()> {
        let size = self.decisive(call.values[2][0])?.value().filter(|&size| size <= MOST_BYTES.into());
        let size = size.ok_or_else(|| self.unsupported("a copy of unknown size that is not a call"))? as u64;
        let [to, from] = [0, 1].map(|end| (&call.operands[end], call.values[end][0]));
        let bytes = match action {
            _ if size == 0 => return Ok(()),
            Action::Set => vec![from.1; size as usize],
            Action::Copy | Action::Move => self.source_load(Term::TRUE, from, size, aligns[1])?,
        };
        self.source_bytes(Term::TRUE, to, &bytes, aligns[0]).map(drop)
    }
}
