//! Lays out the part of a frame whose size grows with `vscale`. It is measured in units of the scalable bank.
//!
//! Everything is packed as it would be at the least `vscale`. Every other is a multiple of that, and so keeps each
//! alignment.

use std::cmp::Reverse;

use lanelaw_model::register::{ClassId, ClassKind, Register};
use lanelaw_model::target::Target;

use super::frame::pack;
use crate::Error;
use crate::context::{Context, spill_alignment};
use crate::ssa::Slot;
use crate::units::{Units, members};

pub(super) fn is_scalable(target: &Target, register: Register) -> bool {
    target.banks[register.bank.index()].unit_bits.scalable
}

/// Room for all the units of a register, if their size is scalable.
pub(super) fn room_for(target: &Target, class: ClassId) -> Option<Slot> {
    let bits = target.banks[target[class].bank.index()].unit_bits;
    let bytes = u64::from(bits.min / 8) * u64::from(target[class].span);
    bits.scalable.then(|| Slot { bytes, align: spill_alignment(target, class), scalable: true })
}

/// The offset of each slot, and the size of them all, which keeps the stack aligned.
pub(super) fn lay_out(target: &Target, slots: &[Slot]) -> Result<(Vec<i64>, i64), Error> {
    if slots.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let scalable = target.frame.scalable.ok_or_else(|| refusal(target))?;
    let least = target.vscales[0];
    let unit = u64::from(target.banks[scalable.bank.index()].unit_bits.at(least) / 8);
    let at_least = |slot: &Slot| Slot {
        bytes: slot.bytes.saturating_mul(least.into()).div_ceil(unit).saturating_mul(unit),
        ..*slot
    };
    let (offsets, bytes) = pack(&Vec::from_iter(slots.iter().map(at_least)), 0)?;
    let units = bytes.next_multiple_of(target.frame.stack.alignment) / unit;
    Ok((offsets.into_iter().map(|offset| offset / unit as i64).collect(), units as i64))
}

pub(super) fn refusal(target: &Target) -> Error {
    Error::Unsupported(format!("{} has no frames of scalable size", target.name))
}

/// The fewest registers that cover just these units.
pub(super) fn groups(context: &Context, mut units: Units) -> Result<Vec<(Register, ClassId)>, Error> {
    let (target, mut groups) = (context.target, Vec::new());
    while let Some(first) = members(units).next() {
        let register = context.units.register(first);
        let covers = |&class: &ClassId| {
            let unit_bits = target.banks[register.bank.index()].unit_bits.min;
            target[class].kind == ClassKind::Data
                && target[class].bits.scalable
                && target[class].bits.min == unit_bits * u32::from(target[class].span)
                && target.frame.moves(class).store.is_some()
                && context.allows(class, context.units.unit(register))
                && context.units.of(register, class) & !units == 0
        };
        let classes = (0..target.classes.len()).map(ClassId::new).filter(covers);
        let class = classes.min_by_key(|&class| Reverse(target[class].span));
        let class = class.ok_or_else(|| Error::Unsupported(format!("{} cannot save {register:?}", target.name)))?;
        units &= !context.units.of(register, class);
        groups.push((register, class));
    }
    Ok(groups)
}
