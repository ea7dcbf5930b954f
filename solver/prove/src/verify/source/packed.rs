//! The enabled lanes of a vector side by side, in a register or in memory.

use lanelaw_spec::ir::Transfer;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Type;

use super::instructions::element;
use super::intrinsics::Operands;
use super::{Lane, unpack};
use crate::verify::names::stripped;
use crate::verify::{Outcome, Walk};

/// Each place chooses among all the lanes, so the work is the square of this.
pub(super) const MOST_LANES: usize = 64;

/// For each lane, and for the end, how many before it are enabled.
fn ranks(mask: &[Term]) -> Vec<Term> {
    let mut ranks = vec![Term::constant(mask.len().ilog2() + 1, 0)];
    mask.iter().for_each(|is_on| ranks.push(ranks[ranks.len() - 1] + is_on.zext(ranks[0].width())));
    ranks
}

/// The enabled lanes, and after them those of `rest`.
pub(super) fn compressed(lanes: &[Lane], mask: &[Term], rest: &[Lane]) -> Vec<Lane> {
    let ranks = ranks(mask);
    let at = |place: usize| {
        (place..lanes.len()).fold(rest[place], |other, i| lanes[i].if_else(mask[i] & ranks[i].is(place as u128), other))
    };
    (0..lanes.len()).map(at).collect()
}

impl Walk<'_> {
    /// `compressstore` or `expandload`. Its lanes may be cut into groups in any way, each of which has places from one
    /// address on. They are cut as the machine's accesses suggest.
    pub(super) fn packed_transfer(&mut self, transfer: Transfer, call: Operands, scalar: &Type) -> Outcome<Vec<Lane>> {
        let roles = transfer.roles(call.values.iter().zip(call.operands)).expect("the validator counted them");
        let (bytes, (pointer, operand)) = (scalar.store_size(), roles.address);
        let (align, nothing) = (transfer.align.min(1 << bytes.trailing_zeros()), Lane::poison(element(scalar).bits()));
        let mut mask = Vec::new();
        for bit in roles.mask.0.iter() {
            self.assume(!bit.is_poison())?;
            mask.push(self.same_as(bit.bits));
        }
        let (mut lanes, mut next, mut first) =
            (roles.passed.map_or(Vec::new(), |it| it.0.to_vec()), pointer[0].bits, 0);
        while first < mask.len() {
            let left = if mask[first].value().is_some() { 1 } else { MOST_LANES.min(mask.len() - first) };
            let group =
                first..first + self.touched(next, transfer.stores, bytes * left as u64).div_ceil(bytes).max(1) as usize;
            let (mask, ranks) = (&mask[group.clone()], ranks(&mask[group.clone()]));
            let stored =
                roles.stored.map(|(value, _)| compressed(&value[group.clone()], mask, &vec![nothing; mask.len()]));
            for place in 0..mask.len() {
                let guard = self.same_as(ranks[0].like(place as u128).ult(ranks[mask.len()]));
                let pointer = (operand, Lane { bits: next + u128::from(bytes) * place as u128, ..pointer[0] });
                if guard == Term::FALSE {
                    break;
                } else if let Some(stored) = &stored {
                    self.source_write(guard, pointer, (scalar, &stored[place..=place]), align)?;
                    continue;
                }
                let loaded = unpack(self.scale(), scalar, &self.source_load(guard, pointer, bytes, align)?)[0];
                for (i, lane) in lanes[group.clone()].iter_mut().enumerate().skip(place) {
                    *lane = loaded.if_else(mask[i] & ranks[i].is(place as u128), *lane);
                }
            }
            let (sum, offset) = stripped(next);
            next = self.same_as(sum + ranks[mask.len()].zext(sum.width()) * u128::from(bytes)) + offset as u128;
            first = group.end;
        }
        Ok(lanes)
    }
}
