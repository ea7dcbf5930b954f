//! Interleaving by segment loads and stores, on a target that has them.
//!
//! A vector that was just loaded is loaded as segments instead, and one that is only stored is stored as segments. Any
//! other scalable one goes through the frame.

use crate::select::Id;
use lanelaw_model::rule::Across;
use lanelaw_spec::ir::{Body, Constant, Instruction, Intrinsic, Kind, Operand, Transfer};
use lanelaw_spec::semantics::{Access, Addressing, Flag, Move, Op};

use super::access::Request;
use super::memory::memory;
use super::packing::container;
use super::parts::Spaced;
use super::wide::wide;
use super::{Importer, Members, Outcome};
use crate::select::{Ty, Values};

/// Eight fields are joined, and padded, by so many shuffles in a row.
const JOINS: u32 = 4;

/// What is known of each of the source's values.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    definition: Option<&'a Instruction>,
    uses: u32,
    /// The last of its users.
    user: Option<&'a Instruction>,
    /// The block and the state of memory in which it was made.
    pub made_in: (u32, u32),
}

/// A load or a store of whole segments.
struct Consecutive<'a> {
    stored: Option<&'a Operand>,
    address: &'a Operand,
    align: u64,
    /// How many segments, unless it takes all.
    length: Option<&'a Operand>,
}

fn is_all_set(mask: &Constant) -> bool {
    let lanes = if let Constant::List(lanes) = mask { lanes.len() } else { 1 };
    (0..lanes).all(|lane| *mask.part(lane) == Constant::Bits(1))
}

pub fn origins<'a>(body: &'a Body) -> Vec<Origin<'a>> {
    let mut origins = vec![Origin::default(); body.values.len()];
    let note = |origins: &mut [Origin<'a>], operand: &Operand, user| {
        if let Operand::Value(value) = operand {
            let origin = &mut origins[value.index()];
            (origin.uses, origin.user) = (origin.uses + 1, user);
        }
    };
    for block in &body.blocks {
        for instruction in &block.instructions {
            instruction.kind.for_each_operand(|operand| note(&mut origins, operand, Some(instruction)));
            if let Some(result) = instruction.result {
                origins[result.index()].definition = Some(instruction);
            }
        }
        block.terminator.operand().into_iter().for_each(|operand| note(&mut origins, operand, None));
    }
    origins
}

impl<'a> Importer<'a> {
    fn origin(&self, operand: &Operand) -> Origin<'a> {
        if let Operand::Value(value) = operand { self.origins[value.index()] } else { Origin::default() }
    }

    /// The number that `length` is so many times, with no wrapping.
    fn quotient(&self, length: &Operand, fields: u32) -> Option<&'a Operand> {
        let Kind::Lanewise { op, flags, operands } = &self.origin(length).definition?.kind else { return None };
        let factor = match (op, operands.get(1)?.number()?) {
            (Op::Mul, factor) => factor,
            (Op::Shl, places @ ..8) => 1 << places,
            _ => return None,
        };
        (flags.has(Flag::Nuw) && factor == fields.into()).then_some(&operands[0])
    }

    fn consecutive(&self, instruction: &'a Instruction, fields: u32, bits: u32) -> Option<Consecutive<'a>> {
        let found = match &instruction.kind {
            Kind::Load { address, align, volatile: false } => {
                Consecutive { stored: None, address, align: *align, length: None }
            }
            Kind::Store { value, address, align, volatile: false } => {
                Consecutive { stored: Some(value), address, align: *align, length: None }
            }
            Kind::Intrinsic {
                intrinsic: Intrinsic::Transfer(transfer @ Transfer { addressing: Addressing::Unit, .. }),
                operands,
                ..
            } => {
                let roles = transfer.roles(operands)?;
                matches!(roles.mask, Operand::Constant(_, mask) if is_all_set(mask)).then_some(())?;
                let length = Some(self.quotient(roles.length?, fields)?);
                Consecutive { stored: roles.stored, address: roles.address, align: transfer.align, length }
            }
            _ => return None,
        };
        (bits == container(bits.into()) && found.align >= u64::from(bits / 8)).then_some(found)
    }

    fn request(&mut self, Consecutive { address, align, length, .. }: &Consecutive) -> Outcome<Request> {
        let whole = Request::whole(self.single(address)?, memory(self.objects.of(address), *align, false));
        Ok(Request { length: length.map(|length| self.unsigned(length)).transpose()?, ..whole })
    }

    pub fn has_segments(&self, field: Ty, fields: u32) -> bool {
        let goal = Across::Access(Access { stores: false, addressing: Addressing::Unit, fields, masked: false });
        fields > 1 && !field.is_scalar() && self.longest_cut(goal, field.bits).is_some()
    }

    pub fn definition(&self, operand: &Operand) -> Option<&'a Instruction> {
        self.origin(operand).definition
    }

    pub fn is_used_once(&self, operand: &Operand) -> bool {
        self.origin(operand).uses == 1
    }

    pub fn only_user(&self, operand: &Operand) -> Option<&'a Instruction> {
        Some(self.origin(operand)).filter(|origin| origin.uses == 1)?.user
    }

    /// The instruction that made a value, if memory is still as it was then.
    pub fn fresh(&self, operand: &Operand) -> Option<&'a Instruction> {
        let origin = self.origin(operand);
        origin.definition.filter(|_| origin.made_in == (self.dag.place.block as u32, self.state))
    }

    /// The fields of a vector, loaded as segments from where it has just been loaded, if that can be done.
    fn loaded_fields(&mut self, operand: &Operand, field: Ty, fields: u32) -> Outcome<Option<Members>> {
        let load = self
            .fresh(operand)
            .filter(|_| self.has_segments(field, fields))
            .and_then(|load| self.consecutive(load, fields, field.bits));
        let request = load.map(|load| self.request(&load)).transpose()?;
        request.map(|request| self.access(request, field, fields, &[])).transpose()
    }

    /// A shuffle of one fixed vector. If it takes evenly spaced lanes, other ways to them are offered beside it.
    pub fn or_field(&mut self, shuffled: Id, operand: &Operand, mask: &[Option<u32>]) -> Outcome<Id> {
        let Some(part) = Spaced::of(mask, self.plain(self.body.type_of(operand))?.lanes.min) else {
            return Ok(shuffled);
        };
        // A longer field would go through the frame, whose stores would stay even if it were not chosen.
        let field = self.ty(shuffled);
        let fits = self.longest_cut(Across::Move(Move::Resize), field.bits) >= Some(self.holding(field.lanes));
        match if fits { self.loaded_fields(operand, field, part.step)? } else { None } {
            Some(loaded) => self.skeleton.equal.push((shuffled, loaded[part.first as usize])),
            None => {
                let whole = self.single(operand)?;
                self.offer_part(shuffled, whole, part);
            }
        }
        Ok(shuffled)
    }

    pub fn deinterleave_scalable(&mut self, operand: &Operand, field: Ty, fields: u32) -> Outcome<Members> {
        if let Some(loaded) = self.loaded_fields(operand, field, fields)? {
            return Ok(loaded);
        }
        let whole = self.single(operand)?;
        let whole = self.in_container(whole, Op::ZExt);
        let ty = self.ty(whole);
        let slot = self.scratch(ty.size() / 8)?;
        self.write_whole(slot, whole)?;
        let loaded = self.access(slot, field.with_bits(ty.bits), fields, &[])?;
        Ok(loaded.into_iter().map(|value| self.resize(value, field.bits, Op::ZExt)).collect())
    }

    pub fn interleave_scalable(&mut self, fields: &[Id], ty: Ty) -> Outcome<Id> {
        let fields = Vec::from_iter(fields.iter().map(|&field| self.in_container(field, Op::ZExt)));
        let field = self.ty(fields[0]);
        let wide = ty.with_bits(field.bits);
        let slot = self.scratch(wide.size() / 8)?;
        self.access(slot, field, fields.len() as u32, &fields)?;
        let whole = self.read_whole(slot, wide)?;
        Ok(self.resize(whole, ty.bits, Op::ZExt))
    }

    /// The vectors whose lanes an instruction takes in turn.
    fn interleaved(&self, instruction: &'a Instruction) -> Option<Vec<&'a Operand>> {
        let (first, second, mask) = match &instruction.kind {
            Kind::Intrinsic { intrinsic: Intrinsic::Interleave, operands, .. } => {
                return Some(operands.iter().collect());
            }
            Kind::Shuffle { first, second, mask } => (first, second, mask),
            _ => return None,
        };
        let count = mask.get(1).copied()??.checked_sub(mask[0]?).filter(|&count| count > 1)?;
        let fields = mask.len() as u32 / count;
        let takes_turns = (0..).zip(mask).all(|(i, &lane)| fields > 1 && lane == Some(i % fields * count + i / fields));
        (takes_turns && fields * count == mask.len() as u32).then_some(())?;
        (0..fields).map(|field| self.whole_at([first, second], field * count, count, JOINS)).collect()
    }

    /// The vector that is just so many lanes of two, from one on, behind the shuffles that joined it with others.
    fn whole_at(&self, pair: [&'a Operand; 2], from: u32, count: u32, depth: u32) -> Option<&'a Operand> {
        let lanes = self.plain(self.body.type_of(pair[0])).ok().filter(|ty| !ty.lanes.scalable)?.lanes.min;
        let (operand, from) = (*pair.get((from / lanes) as usize)?, from % lanes);
        if (from, count) == (0, lanes) {
            return Some(operand);
        }
        let Kind::Shuffle { first, second, mask } = &self.definition(operand)?.kind else { return None };
        let run = mask.get(from as usize..(from + count) as usize)?;
        (run[0]?..).zip(run).all(|(next, &lane)| lane == Some(next)).then_some(())?;
        self.whole_at([first, second], run[0]?, count, depth.checked_sub(1)?)
    }

    /// If a value interleaves vectors only to be stored, those and the store.
    fn stored_fields(&self, origin: Origin<'a>) -> Option<(Vec<&'a Operand>, Consecutive<'a>)> {
        let operands = self.interleaved(origin.definition?)?;
        let field = self
            .plain(self.body.type_of(operands[0]))
            .ok()
            .filter(|ty| self.has_segments(*ty, operands.len() as u32) && origin.uses == 1)
            .filter(|_| wide(self.body.type_of(operands[0])).is_none())?;
        let store = self.consecutive(origin.user?, operands.len() as u32, field.bits)?;
        self.origin(store.stored?)
            .definition
            .is_some_and(|stored| stored.result == origin.definition.and_then(|own| own.result))
            .then_some((operands, store))
    }

    /// Does the work of an interleave that is only stored, or of that store. Says whether the instruction is either.
    #[inline]
    pub fn store_segments(&mut self, instruction: &Instruction) -> Outcome<bool> {
        let stored = match (&instruction.kind, instruction.result) {
            (Kind::Shuffle { .. } | Kind::Intrinsic { .. }, Some(result)) => {
                return Ok(self.stored_fields(self.origins[result.index()]).is_some());
            }
            (Kind::Store { value, .. }, _) => self.stored_fields(self.origin(value)),
            (kind @ Kind::Intrinsic { .. }, None) => {
                kind.operands().into_iter().find_map(|operand| self.stored_fields(self.origin(operand)))
            }
            _ => None,
        };
        let Some((fields, store)) = stored else { return Ok(false) };
        let (request, fields) =
            (self.request(&store)?, fields.into_iter().map(|field| self.single(field)).collect::<Outcome<Vec<Id>>>()?);
        let ty = self.ty(fields[0]);
        self.access(request, ty, fields.len() as u32, &fields).map(|_| true)
    }
}
