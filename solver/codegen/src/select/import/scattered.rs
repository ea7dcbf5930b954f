//! Gathers and scatters of fixed vectors in fixed registers, a rule's lanes at a time.

use lanelaw_spec::semantics::{Addressing, Op};

use super::access::Request;
use super::{Importer, Members};
use crate::select::values::made_by;
use crate::select::{Id, Pick, Ty, Values};
use crate::ssa::Memory;

/// Fewer lanes that are known to be enabled are quicker one by one.
const FEWEST_KNOWN: usize = 4;

/// The width of the offsets that count elements.
const INDEX_BITS: u32 = 32;

/// Where the lanes of an access lie, and how many of them a rule takes.
pub struct Scattering {
    base: Id,
    offsets: Id,
    each: u32,
}

impl Importer<'_> {
    /// Of a gather or a scatter, if rules do it.
    pub fn scattering(&mut self, request: Request, ty: Ty, stores: bool, mask: Id) -> Option<Scattering> {
        let pointers = request.by.filter(|_| request.addressing == Addressing::Indexed)?;
        let enabled = self.known(mask).map(|known| (0..ty.lanes.min).filter(|&lane| known.get(lane) == 1).count());
        enabled.is_none_or(|count| count >= FEWEST_KNOWN).then_some(())?;
        let wide = self.lanes_each(ty, stores, self.target.pointer_bits)?;
        let (base, offsets) = self.based(pointers).unwrap_or_else(|| (self.constant(self.pointer(), &[0]), pointers));
        let narrow = self.lanes_each(ty, stores, INDEX_BITS);
        let indexed = narrow.and_then(|each| Some((each, self.indices(offsets, ty.bits / 8)?)));
        let (each, offsets) = indexed.unwrap_or((wide, offsets));
        Some(Scattering { base, offsets, each })
    }

    /// The lanes of the rule that takes a vector in the fewest accesses.
    fn lanes_each(&self, ty: Ty, stores: bool, offset_bits: u32) -> Option<u32> {
        (!ty.is_scalar() && ty.bits <= u64::BITS).then_some(())?;
        let counts = self.catalog.scattered(stores, ty.bits, offset_bits).map(|rule| rule.statement.lanes.min);
        counts.min_by_key(|&each| (ty.lanes.min.div_ceil(each), each))
    }

    /// Offsets as signed words that count elements of so many bytes, if they were made from such.
    fn indices(&mut self, offsets: Id, bytes: u32) -> Option<Id> {
        let [extended, count] = made_by(self, offsets, &[Op::Shl])?.1[..] else { return None };
        let (extend, index) = made_by(self, extended, &[Op::SExt, Op::ZExt]).map(|(op, operands)| (op, operands[0]))?;
        let fits = self.ty(index).bits + u32::from(extend == Op::ZExt) <= INDEX_BITS;
        (fits && self.splat_of(count) == Some(bytes.ilog2().into())).then(|| self.resize(index, INDEX_BITS, extend))
    }

    /// Stores a vector if it is given one, and otherwise loads one.
    pub fn access_scattered(
        &mut self,
        at: Scattering,
        memory: Memory,
        mask: Id,
        ty: Ty,
        stored: Option<Id>,
    ) -> Members {
        let (base, part, mut loaded) = (self.materialized(at.base), Ty::vector(at.each, ty.bits), Vec::new());
        for first in (0..ty.lanes.min).step_by(at.each as usize) {
            let mut cut = |value, rest| {
                let slice = self.slice(value, first, at.each, rest);
                self.materialized(slice)
            };
            let data = stored.map(|vector| cut(vector, Pick::Poison));
            let rest = [base, cut(at.offsets, Pick::Poison), cut(mask, Pick::Constant(0))];
            loaded.extend(self.masked_node(Addressing::Indexed, memory, part, data, &rest));
        }
        Members::from_iter(stored.is_none().then(|| {
            let whole = self.concat(&loaded);
            self.slice(whole, 0, ty.lanes.min, Pick::Poison)
        }))
    }
}
