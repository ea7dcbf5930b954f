//! Builds and surveys the values that could stand in for one.

use smallvec::SmallVec;

use super::lineage::Lineage;
use super::menu::Fitted;
use super::survey::{Stage, Survey, Value};
use crate::select::{self, Id, Kind, Values};

/// How many values are looked through for those that a reduction does without.
const MOST_BYPASSED: usize = 8;

impl Survey<'_> {
    /// The values that the equalities make equal to this one, surveyed, each with those that it does without.
    pub fn equals(&mut self, id: Id, fitted: Option<&Fitted>, traits: [u64; 3]) -> Vec<(Id, SmallVec<[Id; 4]>)> {
        let (ty, mut equals, mut matches) = (self.dag[id].ty, Vec::new(), Vec::new());
        self.matching = self.values[id.index()].lineage;
        if let Some(fitted) = fitted {
            for equation in fitted.equations(traits) {
                equation.matcher.each(self, self.dag.maker(id), |found| matches.push((&equation.right, found.clone())));
            }
        }
        self.dag.place = self.dag.places[id.index()];
        for (right, found) in matches {
            equals.push((select::build(&mut self.dag, right, &found, ty.lanes), found.inner));
        }
        match (&self.dag[id].kind, &self.dag[id].children[..]) {
            (&Kind::Reduce(op), &[vector]) if !self.ty(vector).lanes.scalable => {
                let (ty, reducers) = (self.ty(vector), select::reducers().into_iter());
                for (_, step) in reducers {
                    let other = step(&mut self.dag, op, vector, ty);
                    equals.extend(other.map(|other| (other, self.bypassed(vector, other))));
                }
            }
            (Kind::Shuffle(_), children) => {
                let pairs = &self.skeleton.equal[self.skeleton.equal.partition_point(|pair| pair.0 < id)..];
                equals.extend(pairs.iter().take_while(|pair| pair.0 == id).map(|pair| (pair.1, children.into())));
            }
            _ => {}
        }
        if equals.is_empty() {
            return equals;
        }

        equals.iter_mut().for_each(|equal| equal.0 = self.dag.materialized(equal.0));
        self.values.resize_with(self.dag.ids().len(), Value::default);
        for &(other, _) in &equals {
            let batch = self.batch(id);
            self.adopt(other, batch, true);
        }
        let (place, mut seen) = (self.dag.place, SmallVec::<[Id; 4]>::new());
        equals.retain(|&(other, _)| {
            let is_new = !seen.contains(&other) && self.dag.places[other.index()].order <= place.order;
            seen.push(other);
            is_new && self.can_visit(other) && {
                self.visit(other);
                true
            }
        });
        equals
    }

    /// Has a value that nothing uses yet join a batch, with all like it that it is made from.
    fn adopt(&mut self, id: Id, batch: Lineage, is_root: bool) {
        if self.values[id.index()].uses > 0 {
            return;
        }
        (self.values[id.index()].uses, self.values[id.index()].lineage) = (1, batch);
        for index in 0..self.dag[id].children.len() {
            let child = self.dag[id].children[index];
            match &mut self.values[child.index()] {
                Value { uses: 0, .. } => self.adopt(child, batch, false),
                value if value.lineage == batch || !batch.has(value.lineage) => value.uses += 1,
                value => value.is_reused |= !is_root,
            }
        }
    }

    /// A value and what only it is made from, once for each use, as far as `other` does without them.
    fn bypassed(&self, value: Id, other: Id) -> SmallVec<[Id; 4]> {
        let (mut read, mut next) = (SmallVec::<[Id; 32]>::from_elem(other, 1), 0);
        while let Some(&id) = read.get(next) {
            read.extend(self.dag[id].children.iter().copied().filter(|_| id > value));
            next += 1;
        }
        let (mut bypassed, mut next) = (SmallVec::<[Id; 4]>::from_iter(Some(value).filter(|id| !read.contains(id))), 0);
        while let Some(&id) = bypassed.get(next).filter(|_| next < MOST_BYPASSED) {
            next += 1;
            if bypassed[..next].iter().filter(|&&other| other == id).count() == self.values[id.index()].uses as usize {
                bypassed.extend(self.dag[id].children.iter().copied().filter(|child| !read.contains(child)));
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
