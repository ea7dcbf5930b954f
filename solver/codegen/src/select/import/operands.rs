//! The source's types and operands, as lists of values: an aggregate is its members.

use crate::select::Id;
use crate::ssa::Symbol;
use std::collections::BTreeSet;

use lanelaw_model::wide::WORD;
use lanelaw_spec::ir::{Constant, Operand};
use lanelaw_spec::limits;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::Type;
use smallvec::SmallVec;

use super::wide::{carrier, wide};
use super::{Importer, Members, Outcome, only};
use crate::select::{Kind, Pick, Ty, Values};

/// The most scalars and vectors that one aggregate value may have.
const MOST_MEMBERS: u64 = 1024;
/// The most lanes that the carrier of a wide vector may have.
const LONGEST_CARRIER: u32 = 2 * limits::LANES;

/// How many scalars and vectors a type has.
pub fn member_count(ty: &Type) -> u64 {
    match ty {
        Type::Void => 0,
        Type::Scalar(_) | Type::Vector(..) => 1,
        Type::Array(length, item) | Type::Tuple(length, item, _) => length.saturating_mul(member_count(item)),
        Type::Struct { fields, .. } => fields.iter().map(member_count).fold(0, u64::saturating_add),
    }
}

/// Adds the integer widths that the values of a type may be worked on in, beside those of registers.
pub fn add_widths(ty: &Type, widths: &mut BTreeSet<u32>) {
    match (ty, wide(ty).map(carrier).or(ty.lanes().zip(ty.element()).map(|(lanes, it)| Ty { lanes, bits: it.bits() })))
    {
        (Type::Array(_, item) | Type::Tuple(_, item, _), _) => add_widths(item, widths),
        (Type::Struct { fields, .. }, _) => fields.iter().for_each(|field| add_widths(field, widths)),
        // A mask is also tested, loaded and stored as integers of up to 64 of its lanes.
        (_, Some(Ty { lanes, bits: 1 })) => widths.extend([lanes.min % 64]),
        (_, held) => widths.extend(held.map(|held| held.bits)),
    }
    widths.extend(wide(ty).map(|wide| wide.bits - 64));
}

/// The type of a scalar or a vector that is not wide.
#[inline(always)]
pub fn narrow(ty: &Type) -> Option<Ty> {
    let ty = match *ty {
        Type::Scalar(element) => Ty::scalar(element.bits()),
        Type::Vector(lanes, element) => Ty { lanes, bits: element.bits() },
        _ => return None,
    };
    (ty.bits <= WORD).then_some(ty)
}

/// The number that stands for every lane of a constant that is not wide, unless it lists them or is an address.
fn uniform(constant: &Constant) -> Option<u64> {
    match (constant, constant.part(0)) {
        (Constant::List(_), _) | (_, Constant::Symbol(..)) => None,
        (_, Constant::Bits(bits)) => Some(*bits as u64),
        _ => Some(0),
    }
}

/// The picks for so many lanes. Collecting them as results takes several times as long.
#[inline(always)]
pub fn picks(count: u32, mut pick: impl FnMut(u32) -> Outcome<Pick>) -> Outcome<Vec<Pick>> {
    let mut picks = vec![Pick::Poison; count as usize];
    for (lane, place) in (0..).zip(&mut picks) {
        *place = pick(lane)?;
    }
    Ok(picks)
}

impl Importer<'_> {
    /// The members of a type, with their offsets in bytes.
    pub fn members(&self, ty: &Type) -> Outcome<SmallVec<[(u64, Ty); 2]>> {
        if ty.element().is_some() {
            return Ok(SmallVec::from_buf_and_len([(0, self.plain(ty)?); 2], 1));
        }
        if member_count(ty) > MOST_MEMBERS {
            return self.unsupported(&format!("an aggregate value of over {MOST_MEMBERS} members"));
        }
        ty.leaves().into_iter().map(|(offset, member)| Ok((offset, self.plain(member)?))).collect()
    }

    #[inline]
    pub fn plain(&self, ty: &Type) -> Outcome<Ty> {
        narrow(ty).map_or_else(|| self.carrier_of(ty), Ok)
    }

    fn carrier_of(&self, ty: &Type) -> Outcome<Ty> {
        match wide(ty) {
            Some(wide) if !wide.lanes.scalable && carrier(wide).lanes.min <= LONGEST_CARRIER => Ok(carrier(wide)),
            _ => self.unsupported(&format!("the type {ty}, which is too long for elements of over 64 bits")),
        }
    }

    pub fn symbol(&self, name: &str) -> Outcome<Symbol> {
        match self.symbols.is_local.get(name) {
            Some(&local) => Ok(Symbol { name: name.into(), local }),
            None => self.unsupported(&format!("a use of @{name}")),
        }
    }

    pub fn operand(&mut self, operand: &Operand) -> Outcome<Members> {
        match operand {
            Operand::Value(value) => Ok(match self.skeleton.values[value.index()][..] {
                [value] => only(value),
                ref members => members.into(),
            }),
            Operand::Constant(ty, constant) => {
                if narrow(ty).is_none() {
                    self.members(ty)?;
                }
                self.constant_members(ty, constant)
            }
        }
    }

    /// An operand that is a scalar or a vector.
    #[inline(always)]
    pub fn single(&mut self, operand: &Operand) -> Outcome<Id> {
        match operand {
            Operand::Value(value) => Ok(self.skeleton.values[value.index()][0]),
            constant => Ok(self.operand(constant)?[0]),
        }
    }

    /// An operand with as many lanes as `like`, to which a scalar is spread.
    pub fn spread(&mut self, operand: &Operand, like: Ty) -> Outcome<Id> {
        let value = self.single(operand)?;
        Ok(self.spread_value(value, like))
    }

    pub fn spread_value(&mut self, value: Id, like: Ty) -> Id {
        let ty = self.ty(value);
        if ty.lanes == like.lanes { value } else { self.splat(value, like.with_bits(ty.bits)) }
    }

    /// `undef` and poison may be any value, so they become one that keeps a splat a splat.
    fn constant_members(&mut self, ty: &Type, constant: &Constant) -> Outcome<Members> {
        if ty.element().is_none() {
            let members =
                ty.members().enumerate().map(|(index, (_, field))| self.constant_members(field, constant.part(index)));
            return Ok(members.collect::<Outcome<Vec<_>>>()?.into_iter().flatten().collect());
        }
        if let Some(wide) = wide(ty) {
            return Ok(only(self.wide_constant(wide, constant)));
        }
        let ty = self.plain(ty)?;
        if let Some(lane) = uniform(constant) {
            return Ok(only(self.constant(ty, &[lane])));
        }
        let count = if ty.lanes.scalable { 1 } else { ty.lanes.min };
        let mut operands = Vec::new();
        let picks = picks(count, |lane| self.constant_pick(constant.part(lane as usize), &mut operands))?;
        Ok(only(self.shuffle(ty, &operands, &picks)))
    }

    #[inline(always)]
    fn constant_pick(&mut self, scalar: &Constant, operands: &mut Vec<Id>) -> Outcome<Pick> {
        Ok(match scalar {
            Constant::Poison => Pick::Poison,
            Constant::Undef => Pick::Undef,
            Constant::Bits(bits) => Pick::Constant(*bits as u64),
            Constant::Symbol(name, offset) => {
                operands.push(self.address_of(name, *offset)?);
                Pick::Lane { operand: operands.len() as u32 - 1, lane: 0 }
            }
            Constant::Zero | Constant::Splat(_) | Constant::List(_) => Pick::Constant(0),
        })
    }

    fn address_of(&mut self, name: &str, offset: i64) -> Outcome<Id> {
        let symbol = self.node(Kind::Symbol(self.symbol(name)?), self.pointer(), &[]);
        Ok(if offset == 0 { symbol } else { self.with_number(Op::Add, symbol, offset as u64) })
    }

    /// One lane of an operand, for a shuffle of `operands`. Unlike a whole constant, it can stay undefined.
    #[inline(always)]
    pub fn pick(&mut self, operand: &Operand, lane: u32, operands: &mut Vec<Id>) -> Outcome<Pick> {
        if let Operand::Constant(_, constant) = operand {
            return self.constant_pick(constant.part(lane as usize), operands);
        }
        let value = self.single(operand)?;
        if operands.last() != Some(&value) {
            operands.push(value);
        }
        Ok(Pick::Lane { operand: operands.len() as u32 - 1, lane })
    }
}
