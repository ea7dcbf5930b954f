//! Gathers and scatters of fixed vectors in fixed registers, a rule's lanes at a time.

use lanelaw_spec::semantics::{Addressing, Op};

use super::access::Request;
use super::{Importer, Members};
use crate::select::catalog::masked_access;
use crate::select::{Id, Kind, Pick, Ty, Values};
use crate::ssa::Memory;

/// Fewer lanes that are known to be enabled are quicker one by one.
const FEWEST_KNOWN: usize = 4;

/// The width of the offsets that count elements.
const INDEX_BITS: u32 = 32;

impl Importer<'_> {
    /// Stores a vector if it is given one, and otherwise loads one, where rules do so.
    pub fn scatter_by_rules(&mut self, request: Request, ty: Ty, mask: Id, stored: Option<Id>) -> Option<Members> {
        let (catalog, stores, lanes) = (self.catalog, stored.is_some(), ty.lanes.min);
        let pointers = request.by.filter(|_| request.addressing == Addressing::Indexed && !ty.is_scalar())?;
        let enabled = self.known(mask).map(|known| (0..lanes).filter(|&lane| known.get(lane) == 1).count());
        (ty.bits <= u64::BITS && enabled.is_none_or(|count| count >= FEWEST_KNOWN)).then_some(())?;
        let lanes_each = |offset_bits| {
            let counts = catalog.scattered(stores, ty.bits, offset_bits).map(|rule| rule.statement.lanes.min);
            counts.min_by_key(|&each| (lanes.div_ceil(each), each))
        };
        let wide = lanes_each(self.target.pointer_bits)?;
        let (base, offsets) = self.based(pointers).unwrap_or_else(|| (self.constant(self.pointer(), &[0]), pointers));
        let indexed = lanes_each(INDEX_BITS).and_then(|each| Some((each, self.indices(offsets, ty.bits / 8)?)));
        let (each, offsets) = indexed.unwrap_or((wide, offsets));

        let (base, memory) = (self.materialized(base), Memory { align: 1, ..request.memory });
        let kind = |state| Kind::Across(masked_access(stores, Addressing::Indexed), Some((memory, state)));
        let (part, mut loaded) = (Ty::vector(each, ty.bits), Vec::new());
        for first in (0..lanes).step_by(each as usize) {
            let mut cut = |value, rest| {
                let slice = self.slice(value, first, each, rest);
                self.materialized(slice)
            };
            let data = stored.map(|vector| cut(vector, Pick::Poison));
            let rest = [base, cut(offsets, Pick::Poison), cut(mask, Pick::Constant(0))];
            let operands = Vec::from_iter(data.into_iter().chain(rest));
            match stores {
                true => _ = self.effect(kind, part, &operands),
                false => loaded.push(self.node(kind(self.state), part, &operands)),
            }
        }
        Some(Members::from_iter((!stores).then(|| {
            let whole = self.concat(&loaded);
            self.slice(whole, 0, lanes, Pick::Poison)
        })))
    }

    /// Offsets as signed words that count elements of so many bytes, if they were made from such.
    fn indices(&mut self, offsets: Id, bytes: u32) -> Option<Id> {
        let (Op::Shl, &[extended, count]) = self.applied(offsets)? else { return None };
        let (extend @ (Op::SExt | Op::ZExt), &[index]) = self.applied(extended)? else { return None };
        let fits = self.ty(index).bits + u32::from(extend == Op::ZExt) <= INDEX_BITS;
        (fits && self.splat_of(count) == Some(bytes.ilog2().into())).then(|| self.resize(index, INDEX_BITS, extend))
    }

    pub fn applied(&self, value: Id) -> Option<(Op, &[Id])> {
        let Kind::Apply(op) = self.dag[value].kind else { return None };
        Some((op.op, &self.dag[value].children))
    }
}
