//! Builds and surveys the values that could stand in for one.

use std::ops::Range;

use smallvec::SmallVec;

use super::lineage::Lineage;
use super::losses::Contest;
use super::menu::Shortlist;
use super::survey::{Seen, Survey};
use super::tables::Equation;
use super::value::{Stage, Value};
use crate::select::{self, Id, Kind, Purpose, Values, append, within};

/// How many values are looked through for those that a reduction or one of the importer's equals does without.
const MOST_BYPASSED: usize = 8;

/// After so many equalities in a row, a value is rewritten only to another operation.
const SAME_OPERATIONS: u32 = 2;

#[derive(Clone)]
pub struct Equal {
    pub value: Id,
    /// The values that it does without, among [`Survey::ids`].
    pub spared: Range<u32>,
    /// Where its equation's losses are counted, if they are.
    pub contest: Option<Contest>,
}

type Equals = Vec<Equal>;

impl<'a> Survey<'a> {
    /// The values that the equalities make equal to this one, surveyed.
    #[inline]
    pub fn equals(&mut self, id: Id, shortlist: Option<&'a Shortlist>) -> Equals {
        self.dag.place = self.dag.places[id.index()];
        let node = &self.dag[id];
        let mut equals = match (&node.kind, shortlist) {
            (Kind::Reduce(_), _) => self.by_reducing(id),
            (Kind::Shuffle(_), _) => self.as_imported(id),
            (Kind::Apply(_), Some(it)) if self.skeleton.equals(id).next().is_some() => {
                [self.by_equations(id, it), self.as_imported(id)].concat()
            }
            (_, Some(it)) if !it.equations.is_empty() && !self.is_spared_equations(id, it) => self.by_equations(id, it),
            _ => return Vec::new(),
        };
        if !equals.is_empty() {
            self.admit(id, &mut equals);
        }
        equals
    }

    /// Whether equalities have brought in as many values as the function is allowed.
    #[inline]
    pub fn is_sparing(&self) -> bool {
        self.values.len() > self.allowance && self.purpose == Purpose::Estimate
    }

    /// Each value has a list of costs, so past the allowance a stand-in that has rules of its own gets no stand-ins.
    fn is_spared_equations(&self, id: Id, shortlist: &Shortlist) -> bool {
        self.is_sparing() && self.values[id.index()].lineage != Lineage::IMPORTED && !shortlist.idioms.is_empty()
    }

    fn by_equations(&mut self, id: Id, shortlist: &'a Shortlist) -> Equals {
        let rules = self.is_sparing().then(|| self.contest(id, shortlist));
        let Survey { dag, values, equal, ids, constants, found, losses, .. } = self;
        let lineage = values[id.index()].lineage;
        let (seen, node) = (Seen { dag, values, equal, lineage }, dag.maker(id));
        let (lanes, mut matches, kept) = (node.ty.lanes, Vec::new(), constants.len());
        for &equation in &shortlist.equations {
            equation.recognizer.each(&seen, node.children, found, |found| {
                let (operands, spared) = (append(ids, &found.operands), append(ids, &found.inner));
                matches.push((equation, operands, append(constants, &found.constants), spared));
            });
        }
        let rivals = rules.map(|rules| matches.iter().fold(rules, |rivals, it| rivals.with(it.0)));
        let build = |(equation, operands, numbers, spared): (&Equation, _, _, _)| {
            let contest = rivals.map(|rivals| rivals.with(equation));
            contest.is_none_or(|contest| !losses.is_given_up(contest)).then_some(())?;
            let value = select::build(dag, &equation.right, within(ids, &operands), within(constants, &numbers), lanes);
            Some(Equal { value, spared, contest })
        };
        let mut equals: Equals = matches.into_iter().filter_map(build).collect();
        constants.truncate(kept);
        // A shift that stands in for two would stand in for three, and so on down a whole chain.
        if lineage.depth() >= SAME_OPERATIONS {
            equals.retain(|equal| dag[equal.value].kind != dag[id].kind);
        }
        equals
    }

    fn by_reducing(&mut self, id: Id) -> Equals {
        let (&Kind::Reduce(op), &[vector]) = (&self.dag[id].kind, &self.dag[id].children[..]) else {
            return Vec::new();
        };
        let (ty, mut equals) = (self.dag.ty(vector), Vec::new());
        let spellings = SmallVec::<[Id; 8]>::from(within(&self.equal, &self.values[vector.index()].equals));
        let others = spellings.into_iter().flat_map(|equal| select::reducers_of_equals().map(|step| (step, equal)));
        let steps = select::reducers().into_iter().map(|(_, step)| (step, vector)).chain(others);
        for (step, spelling) in steps.filter(|_| !ty.lanes.scalable) {
            if let Some(other) = step(&mut self.dag, op, spelling, ty) {
                let bypassed = self.bypassed(&[vector], vector, other);
                equals.push(Equal { value: other, spared: append(&mut self.ids, &bypassed), contest: None });
            }
        }
        equals
    }

    fn as_imported(&mut self, id: Id) -> Equals {
        let others = self.skeleton.equals(id);
        let with_bypassed = |other| {
            let bypassed = self.bypassed(&self.dag[id].children, id, other);
            Equal { value: other, spared: append(&mut self.ids, &bypassed), contest: None }
        };
        others.map(with_bypassed).collect()
    }

    /// Surveys those that can be made in time, and leaves out the others.
    fn admit(&mut self, id: Id, equals: &mut Equals) {
        equals.iter_mut().for_each(|equal| equal.value = self.dag.materialized(equal.value));
        self.values.resize_with(self.dag.ids().len(), Value::default);
        let origin = self.values[id.index()].origin.unwrap_or(id);
        for Equal { value: other, spared, .. } in &*equals {
            // The importer's alternatives have had their batches from the start.
            let Value { stage, lineage, .. } = self.values[other.index()];
            let batch = if stage == Stage::Unseen && lineage != Lineage::IMPORTED { lineage } else { self.batch(id) };
            self.spare(spared.clone(), batch);
            self.adopt(*other, (batch, origin), true);
        }
        let (place, mut seen) = (self.dag.place, SmallVec::<[Id; 4]>::new());
        equals.retain(|&Equal { value: other, .. }| {
            let is_new = !seen.contains(&other) && self.dag.places[other.index()].order <= place.order;
            seen.push(other);
            is_new && self.can_visit(other) && {
                self.visit(other);
                true
            }
        });
    }

    /// Has a value that nothing uses yet join a batch, with all like it that it is made from.
    fn adopt(&mut self, id: Id, (batch, origin): (Lineage, Id), is_root: bool) {
        let value @ Value { uses: 0, .. } = &mut self.values[id.index()] else { return };
        (value.uses, value.lineage, value.origin) = (1, batch, Some(origin));
        for index in 0..self.dag[id].children.len() {
            let child = self.dag[id].children[index];
            let is_replaced = |other: Id| other == origin || self.values[other.index()].spared_by.reach(batch);
            let is_rival = self.values[child.index()].origin.is_none_or(is_replaced);
            match &mut self.values[child.index()] {
                Value { uses: 0, .. } => self.adopt(child, (batch, origin), false),
                value if value.lineage == batch => value.uses += 1,
                value if !batch.has(value.lineage) => {
                    (value.uses, value.rival_uses) = (value.uses + 1, value.rival_uses + u32::from(is_rival))
                }
                value => value.is_reused |= !is_root,
            }
        }
    }

    /// Some values and what only they are made from, once for each use, as far as `other` does without them. What was
    /// built for `other` is later than `last`.
    fn bypassed(&self, values: &[Id], last: Id, other: Id) -> SmallVec<[Id; 4]> {
        let (mut read, mut next) = (SmallVec::<[Id; 32]>::from_elem(other, 1), 0);
        while let Some(&id) = read.get(next) {
            read.extend(self.dag[id].children.iter().copied().filter(|_| id > last || id == other));
            next += 1;
        }
        let is_bypassed = |id: &Id| !read.contains(id) && self.dag.known(*id).is_none();
        let (mut bypassed, mut next) = (SmallVec::<[Id; 4]>::from_iter(values.iter().copied().filter(is_bypassed)), 0);
        while let Some(&id) = bypassed.get(next).filter(|_| next < MOST_BYPASSED) {
            next += 1;
            if bypassed[..next].iter().filter(|&&other| other == id).count() == self.values[id.index()].uses as usize {
                bypassed.extend(self.dag[id].children.iter().copied().filter(is_bypassed));
            }
        }
        bypassed
    }

    /// Whether a value is made from none that is being surveyed.
    fn can_visit(&self, id: Id) -> bool {
        match self.values[id.index()].stage {
            Stage::Unseen => self.dag[id].children.iter().all(|&child| self.can_visit(child)),
            stage => stage == Stage::Done,
        }
    }

    /// A new batch, of values that stand in for this one.
    pub fn batch(&mut self, id: Id) -> Lineage {
        self.batches += 1;
        self.values[id.index()].lineage.child(self.batches)
    }
}
