//! What a candidate costs beyond its own code, by the values that it brings in and those that it does without.
//!
//! To a value, those of its lineage count as paid for. So a pattern that computes one of them itself is credited
//! with its cost, and any other that it takes is charged for. What an equality is credited with is not paid for below it.

use std::ops::Range;

use smallvec::SmallVec;

use super::costs::Amount;
use super::lineage::Lineage;
use super::survey::{Candidate, Survey};
use super::value::Value;
use crate::select::{Id, within};

/// Through how many equalities in a row a pattern is credited. They may go round in a circle.
const CREDITED_EQUALITIES: u32 = 4;

impl Survey<'_> {
    /// What a candidate adds to each of its ways.
    #[inline(always)]
    pub fn base(&self, value: &Value, candidate: &Candidate) -> Amount {
        let debt =
            if self.batches == 0 { 0.0 } else { self.debt(within(&self.ids, &candidate.operands), value.lineage) };
        if candidate.spared.is_empty() {
            return debt;
        }
        debt - self.credit(&candidate.spared, value.lineage, CREDITED_EQUALITIES)
    }

    /// See [`Value::whole`].
    pub fn whole(&self, id: Id) -> [Amount; 2] {
        let Value { own, lineage, .. } = self.values[id.index()];
        let children = self.dag[id].children.iter().map(|child| &self.values[child.index()]);
        children.filter(|child| lineage.has_ancestors_of(child.lineage)).fold([own; 2], |[near, all], child| {
            let parts = child.whole.map(|whole| whole / child.payers());
            // A batch that it does not descend from is a debt, and so part of its own cost already.
            let paid = if lineage.has(child.lineage) { 0.0 } else { parts[0] };
            [if child.lineage == lineage { near + parts[0] } else { near }, all + parts[1] - paid]
        })
    }

    /// One user's part of the cost of the operands that it cannot count on, and that nothing wants yet.
    /// What their batches descend from is mostly the same, so only the dearest one's is paid for.
    #[inline]
    fn debt(&self, operands: &[Id], lineage: Lineage) -> Amount {
        let (mut sum, mut ancestors): (Amount, Amount) = (0.0, 0.0);
        for (index, id) in operands.iter().enumerate() {
            let value = &self.values[id.index()];
            let [near, all] = match lineage.has(value.lineage) {
                false if lineage.has_ancestors_of(value.lineage) => [value.whole[0]; 2],
                false => value.whole,
                true if value.spared_by.reach(lineage) => [value.own; 2],
                true => continue,
            };
            if !value.is_wanted && !operands[..index].contains(id) {
                sum += near / value.payers();
                ancestors = ancestors.max((all - near) / value.payers());
            }
        }
        sum + ancestors
    }

    /// One user's part of what is saved by doing without some values, each of which is listed after its user.
    /// Nothing is saved below one that stays, and what an equality among them does without is saved once.
    fn credit(&self, spared: &Range<u32>, lineage: Lineage, depth: u32) -> Amount {
        let (spared, mut staying, mut sum) = (within(&self.ids, spared), SmallVec::<[Id; 4]>::new(), 0.0);
        for (index, &id) in spared.iter().enumerate() {
            let operand = self.replaced(id, lineage).map_or(id, |it| it.0);
            let is_needed = staying.iter().any(|&user| self.dag[user].children.contains(&operand));
            let mut equalities = spared[..index].iter().filter_map(|&user| self.replaced(user, lineage));
            // A pattern that repeats a part lists all of that again.
            let is_repeat = spared[..index].iter().filter(|&&other| other == id).count() as Amount
                >= self.values[operand.index()].payers();
            if !is_needed && !is_repeat && !equalities.any(|it| within(&self.ids, &it.1).contains(&id)) {
                sum += self.saving(id, lineage, depth);
            }
            if is_needed || self.part(operand) == 0.0 {
                staying.push(id);
            }
        }
        sum
    }

    #[inline]
    fn saving(&self, id: Id, lineage: Lineage, depth: u32) -> Amount {
        match (&self.values[id.index()], self.replaced(id, lineage)) {
            (value, _) if value.spared_by.reach(lineage) => 0.0,
            (value, _) if lineage.has(value.lineage) => self.part(id) * value.own,
            (_, Some((other, spared))) if depth > 0 => {
                self.saving(*other, lineage, depth - 1) + self.part(*other) * self.credit(spared, lineage, depth - 1)
            }
            _ => 0.0,
        }
    }

    /// See [`Value::replaces`]. To its own lineage, a value stands for itself.
    #[inline]
    fn replaced(&self, id: Id, lineage: Lineage) -> Option<&(Id, Range<u32>)> {
        let value = &self.values[id.index()];
        value.replaces.as_ref().filter(|_| !lineage.has(value.lineage))
    }

    /// How much of a value is spared by one user that does without it. It is none if another cannot.
    #[inline]
    fn part(&self, id: Id) -> Amount {
        let value = &self.values[id.index()];
        let stays = value.is_wanted || self.is_complete && !value.may_be_spared();
        if stays { 0.0 } else { 1.0 / value.payers() }
    }

    /// Notes that a batch is credited with doing without some values, and so without those that they stand in for.
    pub fn spare(&mut self, spared: Range<u32>, batch: Lineage) {
        spared.for_each(|at| self.spare_through(self.ids[at as usize], batch, CREDITED_EQUALITIES));
    }

    fn spare_through(&mut self, id: Id, batch: Lineage, depth: u32) {
        self.values[id.index()].spared_by.add(batch);
        if let Some((other, spared)) = self.replaced(id, batch).filter(|_| depth > 0).cloned() {
            self.spare_through(other, batch, depth - 1);
            spared.for_each(|at| self.spare_through(self.ids[at as usize], batch, depth - 1));
        }
    }

    /// Counts the uses that a value's candidates, which are those from `first` on, do without.
    pub fn count_spared_uses(&mut self, id: Id, first: u32) {
        let lineage = self.values[id.index()].lineage;
        for all in self.candidates[first as usize..].iter().map(|it| within(&self.ids, &it.spared)) {
            for (index, spared) in all.iter().enumerate() {
                let before = all[..index].iter().filter(|&other| other == spared).count() as u32;
                let spared = &mut self.values[spared.index()];
                if spared.lineage == lineage && spared.last_sparer.is_none_or(|last| last.0 != id || last.1 <= before) {
                    (spared.spared_uses, spared.last_sparer) = (spared.spared_uses + 1, Some((id, before + 1)));
                }
            }
        }
    }
}
