//! A vector whose every lane is taken from one other by a variable index is looked up whole, where a rule does that.

use lanelaw_spec::semantics::Op;
use lanelaw_spec::term::low_bits;

use super::Importer;
use super::shortcuts::MOST_FOLLOWED;
use crate::select::values::made_by;
use crate::select::{Id, Kind, Pick, Ty, Values};

impl Importer<'_> {
    pub fn one_lookup(&mut self, shuffled: Id) -> Option<Id> {
        let ty = self.ty(shuffled);
        let taken = |lane| match self.source(shuffled, lane) {
            (scalar, Pick::Lane { .. }) => self.tables.taken(scalar),
            _ => None,
        };
        let reads = (0..ty.lanes.min).map(taken).collect::<Option<Vec<_>>>()?;
        let table = reads[0].vector;
        // Those with other users are taken one by one anyway.
        let shared = reads.iter().filter(|read| read.is_shared).count();
        (2 * shared <= reads.len() && reads.iter().all(|read| read.vector == table)).then_some(())?;
        let (indices, masks): (Vec<Id>, Vec<u64>) =
            reads.iter().map(|read| self.behind_casts(read.index, ty.bits)).unzip();

        let counts = Vec::from_iter(self.catalog.lookups(ty.bits).map(|layout| layout.lanes.min));
        let suited = || counts.iter().copied().filter(|&count| count >= self.ty(table).lanes.min);
        let each = suited().filter(|&count| count >= ty.lanes.min).min().or_else(|| suited().max())?;
        let own = ty.with_bits(self.ty(indices[0]).bits);
        indices.iter().all(|&index| self.ty(index).bits == own.bits).then_some(())?;
        let indices = self.one_shuffle(own, |lane| (indices[lane as usize], 0))?;

        // An index that is in range keeps its value in a lane, and any other gives poison.
        let (indices, masks) = (self.resize(indices, ty.bits, Op::ZExt), self.constant(ty, &masks));
        let (indices, table) = (self.integer(Op::And, &[indices, masks]), self.slice(table, 0, each, Pick::Poison));
        let part = |first| {
            let indices = self.slice(indices, first, each, Pick::Poison);
            self.node(Kind::Lookup, Ty::vector(each, ty.bits), &[table, indices])
        };
        let parts = Vec::from_iter((0..ty.lanes.min).step_by(each as usize).map(part));
        let whole = self.concat(&parts);
        Some(self.slice(whole, 0, ty.lanes.min, Pick::Poison))
    }

    /// A value whose bits under a mask are the lowest `bits` of an index.
    fn behind_casts(&self, mut index: Id, bits: u32) -> (Id, u64) {
        let mut mask = low_bits(bits) as u64;
        for _ in 0..MOST_FOLLOWED {
            match made_by(self, index, &[Op::ZExt, Op::Trunc, Op::And]) {
                Some((Op::ZExt, operands)) => index = operands[0],
                Some((Op::Trunc, operands)) => {
                    (index, mask) = (operands[0], mask & low_bits(self.ty(index).bits) as u64)
                }
                Some((_, operands)) => match self.splat_of(operands[1]) {
                    Some(number) => (index, mask) = (operands[0], mask & number),
                    None => break,
                },
                None => break,
            }
        }
        (index, mask)
    }
}
