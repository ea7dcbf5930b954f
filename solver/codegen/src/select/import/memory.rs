//! Loads, stores and address arithmetic.

use crate::broadcast;
use crate::select::Id;
use crate::ssa::{Memory, Object};
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape::{self, PAGE_BYTES};
use lanelaw_spec::ir::{self, Operand};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::Type;

use super::access::Request;
use super::operands::narrow;
use super::{Importer, Members, Outcome, only, packing};
use crate::select::{Kind, Moves, Ty, Values};

pub fn memory(object: Object, align: u64, volatile: bool) -> Memory {
    Memory { object, align: align.clamp(1, PAGE_BYTES.into()) as u32, volatile }
}

/// Whether rules load and store this type as it is. The others go through integers.
pub fn is_plain(ty: Ty) -> bool {
    ty.lanes.scalable || ty.bits == packing::container(ty.bits.into())
}

/// The offsets and sizes, in bytes, of the fewest integers that cover a value.
fn words(ty: Ty) -> Vec<(u64, u32)> {
    let (bytes, mut words, mut offset) = (ty.size().div_ceil(8), Vec::new(), 0);
    while offset < bytes {
        let size = 1 << (bytes - offset).min(8).ilog2();
        words.push((offset, size));
        offset += u64::from(size);
    }
    words
}

impl<'a> Importer<'a> {
    pub fn pointer(&self) -> Ty {
        Ty::scalar(self.target.pointer_bits)
    }

    fn past(&mut self, address: Id, memory: Memory, offset: u64) -> (Id, Memory) {
        let align = reshape::run(reshape::alignment_at, [memory.align, offset as u32]);
        let address = if offset == 0 { address } else { self.with_number(Op::Add, address, offset) };
        (self.materialized(address), Memory { align, ..memory })
    }

    /// Where a scalable member lies, whose offset is for each `vscale`.
    fn scalable_member(&mut self, address: Id, memory: Memory, offset: u64) -> Request {
        let (align, scaled) = (reshape::run(reshape::alignment_at, [memory.align, offset as u32]), self.scaled(offset));
        Request::whole(
            if offset == 0 { address } else { self.integer(Op::Add, &[address, scaled]) },
            Memory { align, ..memory },
        )
    }

    pub fn load(&mut self, ty: &Type, address: Id, memory: Memory) -> Outcome<Members> {
        if let Some(ty) = narrow(ty).filter(|ty| !ty.lanes.scalable) {
            return Ok(only(self.load_member(ty, address, memory, 0)));
        }
        let members = self.members(ty)?;
        let mut loaded = Members::new();
        for (offset, ty) in members {
            loaded.push(if ty.lanes.scalable {
                let request = self.scalable_member(address, memory, offset);
                self.read_whole(request, ty)?
            } else {
                self.load_member(ty, address, memory, offset)
            });
        }
        Ok(loaded)
    }

    /// Whether this is a mask that has a register of its own kind, which rules load and store as it is.
    fn is_whole_mask(&self, ty: Ty) -> bool {
        let fits = |layout: &Layout| layout.lanes == ty.lanes && self.target[layout.class].bits.scalable;
        let has_rules = |moves: &Moves| moves.stores.keys().any(fits) && moves.loads.keys().any(fits);
        ty.bits == 1 && has_rules(self.catalog.moves(1))
    }

    /// A `bitcast`. A mask that was loaded as an integer for this alone is loaded as what it is.
    pub fn reinterpreted(&mut self, operand: &Operand, ty: Ty) -> Outcome<Id> {
        let load = self.fresh(operand).filter(|_| self.is_whole_mask(ty) && self.is_used_once(operand));
        if let Some(ir::Kind::Load { address, align, volatile: false }) = load.map(|load| &load.kind) {
            let pointer = self.single(address)?;
            return Ok(self.load_member(ty, pointer, memory(self.objects.of(address), *align, false), 0));
        }
        let value = self.single(operand)?;
        Ok(packing::padded_mask(&mut self.dag, value, ty).unwrap_or_else(|| packing::bitcast(&mut self.dag, value, ty)))
    }

    pub fn load_member(&mut self, ty: Ty, address: Id, memory: Memory, offset: u64) -> Id {
        if !is_plain(ty) && !self.is_whole_mask(ty) {
            let word =
                |(at, size): (u64, u32)| (8 * at, self.load_member(Ty::scalar(8 * size), address, memory, offset + at));
            let image: Vec<(u64, Id)> = words(ty).into_iter().map(word).collect();
            return packing::read(&mut self.dag, &image, 0, ty);
        }
        let (address, memory) = self.past(address, memory, offset);
        let load = |state| Kind::Load { memory, state };
        if memory.volatile { self.effect(load, ty, &[address]) } else { self.node(load(self.state), ty, &[address]) }
    }

    /// The address that a value was loaded from, and how, if it could be loaded again here.
    pub fn fresh_load(&self, value: Id) -> Option<(Id, Memory)> {
        let node = &self.dag[value];
        let Kind::Load { memory, state } = node.kind else { return None };
        (!memory.volatile && state == self.state && self.dag.is_here(value)).then(|| (node.children[0], memory))
    }

    /// A shuffle of one fixed vector. If it repeats a lane of what was just loaded, that lane can be loaded by itself.
    pub fn or_loaded_splat(&mut self, shuffled: Id, operand: &Operand, mask: &[Option<u32>]) -> Outcome<Id> {
        let (ty, whole) = (self.ty(shuffled), self.plain(self.body.type_of(operand))?);
        let lane = mask[0].filter(|&lane| lane < whole.lanes.min && mask.iter().all(|&other| other == Some(lane)));
        let (Some(lane), Some(ir::Kind::Load { address, align, volatile: false })) = (
            lane.filter(|_| is_plain(ty) && !ty.is_scalar() && !whole.is_scalar()),
            self.fresh(operand).map(|it| &it.kind),
        ) else {
            return Ok(shuffled);
        };
        let (pointer, memory) = (self.single(address)?, memory(self.objects.of(address), *align, false));
        let loaded = self.load_member(Ty::scalar(ty.bits), pointer, memory, (lane * ty.bits / 8).into());
        let splat = self.splat(loaded, ty);
        // Such a load is folded into its splat, which costs do not foresee.
        if broadcast::is_loaded(self.target, ty.bits / 8) {
            return Ok(splat);
        }
        self.skeleton.equal.push((shuffled, splat));
        Ok(shuffled)
    }

    pub fn store(&mut self, ty: &Type, members: &[Id], address: Id, memory: Memory) -> Outcome<()> {
        let layout = self.members(ty)?;
        if let Some(vector) = (!memory.volatile).then(|| self.as_vector(&layout, members)).flatten() {
            self.store_member(vector, address, memory, 0);
            return Ok(());
        }
        for (&(offset, ty), &member) in layout.iter().zip(members) {
            if ty.lanes.scalable {
                let request = self.scalable_member(address, memory, offset);
                self.write_whole(request, member)?;
            } else {
                self.store_member(member, address, memory, offset);
            }
        }
        Ok(())
    }

    pub fn store_member(&mut self, value: Id, address: Id, memory: Memory, offset: u64) {
        let value = match (&self.dag[value].kind, &self.dag[value].children[..]) {
            (Kind::Bitcast, &[mask]) if !memory.volatile && self.is_whole_mask(self.ty(mask)) => mask,
            _ => value,
        };
        let ty = self.ty(value);
        if is_plain(ty) || self.is_whole_mask(ty) {
            let (address, memory) = self.past(address, memory, offset);
            self.effect(|state| Kind::Store { memory, state }, ty, &[value, address]);
            return;
        }
        for (at, size) in words(ty) {
            let word = packing::read(&mut self.dag, &[(0, value)], 8 * at, Ty::scalar(8 * size));
            self.store_member(word, address, memory, offset + at);
        }
    }

    /// So many times `vscale`, in every lane of `like`.
    fn scaled_like(&mut self, times: u64, like: Ty) -> Id {
        let number = self.scaled(times);
        let number = self.resize(number, like.bits, Op::ZExt);
        self.spread_value(number, like)
    }

    /// An index as a value plus a number, as unrolled loops write it. A sum from another block may be all that lives
    /// of its operand, as a loop's next count is.
    fn displaced(&self, index: &Operand) -> Option<(&'a Operand, u64)> {
        let Operand::Value(value) = index else { return None };
        let (term, number) = self.definition(index)?.kind.displacement(self.target.pointer_bits)?;
        (self.origins[value.index()].made_in.0 as usize == self.dag.place.block).then_some((term, number as u64))
    }

    /// `getelementptr`, as arithmetic on integers of type `result`. The constant part is added last, where an
    /// address can take it in.
    pub fn element_address(&mut self, ty: &Type, base: &Operand, indices: &[Operand], result: Ty) -> Outcome<Id> {
        let (mut sum, mut offset) = (self.spread(base, result)?, 0u64);
        let mut current = ty;
        for (depth, index) in indices.iter().enumerate() {
            let (index, ahead) = self.displaced(index).filter(|_| !ty.is_scalable()).unwrap_or((index, 0));
            let index = self.planes(index)?.low;
            let index = self.spread_value(index, result);
            let index = self.resize(index, result.bits, Op::SExt);
            let number = self.splat_of(index);
            if depth > 0
                && let Type::Struct { fields, .. } = current
            {
                let field = number.unwrap_or(0);
                match current.offset_of(field) {
                    bytes @ 1.. if current.is_scalable() => {
                        let bytes = self.scaled_like(bytes, result);
                        sum = self.integer(Op::Add, &[sum, bytes]);
                    }
                    bytes => offset = offset.wrapping_add(bytes),
                }
                current = &fields[field as usize];
                continue;
            }
            let mut is_scaled = current.is_scalable();
            let stride = match current {
                Type::Vector(_, element) if depth > 0 => {
                    is_scaled = false;
                    Type::Scalar(*element).store_size()
                }
                Type::Array(_, item) if depth > 0 => {
                    current = item;
                    item.alloc_size()
                }
                _ => current.alloc_size(),
            };
            offset = offset.wrapping_add(ahead.wrapping_mul(stride));
            match number {
                Some(0) => {}
                _ if is_scaled => {
                    let stride = self.scaled_like(stride, result);
                    let scaled = number
                        .map(|number| self.times(stride, number))
                        .unwrap_or_else(|| self.integer(Op::Mul, &[index, stride]));
                    sum = self.integer(Op::Add, &[sum, scaled]);
                }
                Some(number) => offset = offset.wrapping_add(number.wrapping_mul(stride)),
                None => {
                    let scaled = self.times(index, stride);
                    sum = self.integer(Op::Add, &[sum, scaled]);
                }
            }
        }
        Ok(if offset == 0 { sum } else { self.with_number(Op::Add, sum, offset) })
    }
}
