//! The forward pass: each value's candidates, and what it would cost to make it, or to have it, in each layout.
//!
//! Costs are relative to the value's cheapest layout. A value with several users is charged to each in part.
//! Imported values count as paid for, so a pattern that computes one itself is credited with its cost, and a value
//! that only an equality brought in is charged for.

use std::mem::take;
use std::ops::Range;

use lanelaw_model::rule::Across;
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use smallvec::SmallVec;

use super::menu::{Fitted, Menu, Menus, Operands};
use super::space::{Amount, NEVER, Space};
use super::tables::traits;
use crate::select::{self, Dag, Id, Kind, Lanes, Maker, Purpose, Skeleton, Ty, Used, Values, Widths};

/// No type has more layouts. So many zeros stand for a constant, which every user makes for itself.
const MOST_LAYOUTS: usize = 256;

/// How likely each further user of a value is taken to be to want it in the same layout.
const SHARING: Amount = 0.25;

pub struct Survey<'a> {
    pub menus: &'a Menus,
    pub dag: Dag,
    pub skeleton: &'a Skeleton,
    purpose: Purpose,
    widths: Widths,
    pub values: Vec<Value<'a>>,
    /// The values that have been surveyed, each after those that its candidates take, but for a phi's.
    pub sequence: Vec<Id>,
    pub candidates: Vec<Candidate<'a>>,
    /// What values have ranges of, and what candidates have.
    equal: Vec<Id>,
    pub ids: Vec<Id>,
    pub constants: Vec<Term>,
    pub amounts: Vec<Amount>,
    scratch: Vec<Amount>,
}

#[derive(Clone, Default)]
pub struct Value<'a> {
    stage: Stage,
    /// `None` for a constant and for an effect.
    pub space: Option<&'a Space>,
    /// Where its costs start among the amounts: those of making it in each layout, and then those of having it.
    pub at: usize,
    /// What the cheapest layout costs.
    own: Amount,
    /// How often its block runs.
    pub weight: Amount,
    pub uses: u32,
    /// Whether the function as it was imported needs it.
    is_imported: bool,
    /// Whether a chosen way takes it.
    pub is_wanted: bool,
    traits: u64,
    /// The values that equal it, and those that equal them.
    equals: Range<u32>,
    pub candidates: Range<u32>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Unseen,
    Open,
    Done,
}

/// A match of a pattern, with the ways to compute it.
#[derive(Clone)]
pub struct Candidate<'a> {
    /// `None` where the one operand is an equal value, to be made instead.
    pub menu: Option<&'a Menu>,
    pub operands: Range<u32>,
    /// The values that it makes needless.
    spared: Range<u32>,
    pub constants: Range<u32>,
}

pub fn within<'a, T>(list: &'a [T], range: &Range<u32>) -> &'a [T] {
    &list[range.start as usize..range.end as usize]
}

fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Range<u32> {
    let start = list.len() as u32;
    items.iter().for_each(|&item| list.push(item));
    start..list.len() as u32
}

impl<'a> Survey<'a> {
    pub fn new(menus: &'a Menus, dag: Dag, skeleton: &'a Skeleton, purpose: Purpose) -> Survey<'a> {
        let (imported, count) = (dag.ids(), dag.ids().len());
        let mut survey = Survey {
            menus,
            widths: Widths::of(dag.ids().map(|id| dag[id].ty)),
            dag,
            skeleton,
            purpose,
            values: vec![Value::default(); count],
            sequence: Vec::with_capacity(2 * count),
            candidates: Vec::with_capacity(4 * count),
            ids: Vec::with_capacity(12 * count),
            scratch: Vec::with_capacity(MOST_LAYOUTS),
            equal: Vec::new(),
            constants: Vec::new(),
            amounts: Vec::with_capacity(MOST_LAYOUTS + 64 * count),
        };
        survey.amounts.resize(MOST_LAYOUTS, 0.0);
        survey.count_uses(skeleton.roots.clone(), true);
        survey.count_uses(skeleton.equal.iter().map(|pair| pair.1).collect(), false);
        for value in imported {
            if survey.values[value.index()].is_imported {
                survey.visit(value);
            }
        }
        survey
    }

    /// Counts a use of each pending value, and if it is the first, of what that is made from.
    fn count_uses(&mut self, mut pending: Vec<Id>, is_imported: bool) {
        while let Some(id) = pending.pop() {
            let value = &mut self.values[id.index()];
            value.uses += u32::from(is_imported || !value.is_imported);
            if value.uses == 1 && !value.is_imported {
                value.is_imported = is_imported;
                match self.dag[id].kind {
                    Kind::Phi(phi) => pending.extend(self.dag.phis[phi as usize].iter().map(|incoming| incoming.0)),
                    _ => pending.extend_from_slice(&self.dag[id].children),
                }
            }
        }
    }

    fn is_done(&self, value: Id) -> bool {
        self.values[value.index()].stage == Stage::Done
    }

    fn visit(&mut self, id: Id) {
        if self.values[id.index()].stage != Stage::Unseen {
            return;
        }
        let (node, place) = (&self.dag[id], self.dag.places[id.index()]);
        let (ty, head, value) = (node.ty, node.kind.head(), &mut self.values[id.index()]);
        (value.traits, value.weight) = (traits(&node.kind), self.skeleton.blocks[place.block].weight as Amount);
        if matches!(node.kind, Kind::Constant(_)) {
            value.stage = Stage::Done;
            return;
        }
        value.stage = Stage::Open;
        let mut traits = [0; 3];
        for index in 0..node.children.len() {
            let child = self.dag[id].children[index];
            self.visit(child);
            traits[index.min(2)] = self.values[child.index()].traits;
        }

        let fitted = head.map(|head| self.menus.fitted(head, ty));
        let equals = self.equals(id, fitted, traits);
        let first = self.candidates.len() as u32;
        match fitted {
            Some(fitted) => self.match_idioms(id, fitted, traits),
            None => self.offer(id),
        }
        let first_equal = self.equal.len() as u32;
        for &(other, ref spared) in &equals {
            let (operands, spared) = (append(&mut self.ids, &[other]), append(&mut self.ids, spared));
            self.candidates.push(Candidate { menu: None, operands, spared, constants: 0..0 });
            let further = &self.values[other.index()].equals;
            self.equal.push(other);
            self.equal.extend_from_within(further.start as usize..further.end as usize);
            self.values[id.index()].traits |= self.values[other.index()].traits;
        }

        let is_effect = matches!(self.dag[id].kind, Kind::Store { .. } | Kind::Pass(..) | Kind::Branch)
            || matches!(self.dag[id].kind, Kind::Across(Across::Access(access), _) if access.stores);
        let (space, value) = ((!is_effect).then(|| self.menus.space(ty)), &mut self.values[id.index()]);
        (value.equals, value.candidates) = (first_equal..self.equal.len() as u32, first..self.candidates.len() as u32);
        (value.space, value.at) = (space, self.amounts.len());
        self.amounts.resize(self.amounts.len() + 2 * space.map_or(0, Space::size), NEVER);
        self.price(id);
        self.values[id.index()].stage = Stage::Done;
        self.sequence.push(id);
    }

    /// The values that the equalities make equal to this one, surveyed, each with those that it does without.
    fn equals(&mut self, id: Id, fitted: Option<&Fitted>, traits: [u64; 3]) -> Vec<(Id, SmallVec<[Id; 4]>)> {
        let (ty, mut equals, mut matches) = (self.dag[id].ty, Vec::new(), Vec::new());
        let equations = fitted.into_iter().flat_map(|fitted| fitted.equations(traits));
        for equation in equations.filter(|equation| equation.wanted[usize::from(!ty.is_scalar())]) {
            equation.matcher.each(self, self.dag.maker(id), |found| matches.push((&equation.right, found.clone())));
        }
        self.dag.place = self.dag.places[id.index()];
        for (right, found) in matches {
            equals.push((select::build(&mut self.dag, right, &found, ty.lanes), found.inner));
        }
        match (&self.dag[id].kind, &self.dag[id].children[..]) {
            (&Kind::Reduce(op), &[vector]) if !self.ty(vector).lanes.scalable => {
                let (ty, reducers) = (self.ty(vector), select::reducers().into_iter());
                equals.extend(
                    reducers.filter_map(|(_, step)| Some((step(&mut self.dag, op, vector, ty)?, SmallVec::new()))),
                );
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
        let added = self.dag.ids().skip(self.values.len());
        self.values.resize(self.dag.ids().len(), Value::default());
        for child in added.flat_map(|added| &self.dag[added].children) {
            let child = &mut self.values[child.index()];
            child.uses += u32::from(!child.is_imported);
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

    /// Whether a value is made from none that is being surveyed.
    fn can_visit(&self, id: Id) -> bool {
        match self.values[id.index()].stage {
            Stage::Unseen => self.dag[id].children.iter().all(|&child| self.can_visit(child)),
            stage => stage == Stage::Done,
        }
    }

    fn described(&self, operands: &[Id]) -> Operands {
        operands
            .iter()
            .map(|&operand| &self.dag[operand])
            .map(|node| (node.ty, matches!(node.kind, Kind::Constant(_))))
            .collect()
    }

    fn match_idioms(&mut self, id: Id, fitted: &'a Fitted, traits: [u64; 3]) {
        let (mut candidates, mut ids, mut constants) =
            (take(&mut self.candidates), take(&mut self.ids), take(&mut self.constants));
        let node = self.dag.maker(id);
        for (index, idiom) in fitted.idioms(traits) {
            idiom.matcher.each(self, node, |found| {
                let is_constant = |operand: &Id| u32::from(self.values[operand.index()].space.is_none());
                let pattern = found.operands.iter().fold(0, |pattern, operand| pattern << 1 | is_constant(operand));
                let menu =
                    fitted.menu(index, pattern, || self.menus.idiom(idiom, node.ty, &self.described(&found.operands)));
                if !menu.ways.is_empty() {
                    let (operands, spared) = (append(&mut ids, &found.operands), append(&mut ids, &found.inner));
                    let constants = append(&mut constants, &found.constants);
                    candidates.push(Candidate { menu: Some(menu), operands, spared, constants });
                }
            });
        }
        (self.candidates, self.ids, self.constants) = (candidates, ids, constants);
    }

    fn offer(&mut self, id: Id) {
        let node = &self.dag[id];
        let (described, operands) = match node.kind {
            Kind::Phi(phi) => {
                let incoming: SmallVec<[Id; 4]> = self.dag.phis[phi as usize].iter().map(|it| it.0).collect();
                (Operands::from_elem((node.ty, false), 1), append(&mut self.ids, &incoming))
            }
            _ => (self.described(&node.children), append(&mut self.ids, &node.children)),
        };
        let menu = Some(self.menus.plain(&node.kind, node.ty, described, self.widths, self.purpose));
        self.candidates.push(Candidate { menu, operands, spared: 0..0, constants: 0..0 });
    }

    fn price(&mut self, id: Id) {
        let Value { space: Some(space), at, ref candidates, .. } = self.values[id.index()] else { return };
        let mut made = take(&mut self.scratch);
        made.clear();
        made.resize(space.size(), NEVER);
        for candidate in within(&self.candidates, candidates) {
            self.each_way(id, candidate, |_, layout, cost| made[layout] = least(made[layout], cost));
        }
        if self.purpose == Purpose::Price {
            // One user could otherwise choose a layout that leaves another with no route.
            let reach = |layout: usize| space.from(layout).iter().filter(|&&route| route < NEVER).count();
            let most = (0..space.size()).filter(|&layout| made[layout] < NEVER).map(reach).max();
            (0..space.size()).filter(|&layout| Some(reach(layout)) < most).for_each(|layout| made[layout] = NEVER);
        }
        self.amounts[at..][..space.size()].copy_from_slice(&made);
        self.scratch = made;
        self.values[id.index()].own = self.spread(id);
    }

    /// Makes the costs of making a value relative to the least, which it gives, and finds those of having it.
    pub fn spread(&mut self, id: Id) -> Amount {
        let Value { space: Some(space), at, weight, .. } = self.values[id.index()] else { return 0.0 };
        let (made, had) = self.amounts[at..][..2 * space.size()].split_at_mut(space.size());
        // Eight at a time, which the compiler may not do of itself with floats.
        let (eights, rest) = made.as_chunks::<8>();
        let lanes =
            eights.iter().fold([NEVER; 8], |best, costs| std::array::from_fn(|lane| least(best[lane], costs[lane])));
        let own = lanes.iter().chain(rest).copied().fold(NEVER, least);
        had.fill(NEVER);
        let Some(best) = made.iter().position(|&cost| cost == own && own < NEVER) else { return 0.0 };
        made.iter_mut().for_each(|cost| *cost -= own);
        for layout in (best..made.len()).chain(0..best) {
            if let start = made[layout]
                && start < had[layout]
            {
                had.iter_mut()
                    .zip(space.from(layout))
                    .for_each(|(had, route)| *had = least(*had, start + weight * route));
            }
        }
        own
    }

    /// What it costs to make a value in each layout, and to have it in each.
    pub fn costs(&self, id: Id) -> (&[Amount], &[Amount]) {
        match self.values[id.index()] {
            Value { space: Some(space), at, .. } => self.amounts[at..][..2 * space.size()].split_at(space.size()),
            _ => (&[], &self.amounts[..MOST_LAYOUTS]),
        }
    }

    /// What it costs to have a value in each layout, and how much of that falls on a user that runs so often.
    fn share(&self, id: Id, weight: Amount) -> (&[Amount], Amount) {
        let value = &self.values[id.index()];
        let users = if value.is_wanted { 1.0 } else { 1.0 + (value.uses.max(1) - 1) as Amount * SHARING };
        (self.costs(id).1, least(weight / value.weight, 1.0) / users)
    }

    /// Gives the number, the result's layout and the cost of each of a candidate's ways.
    pub fn each_way(&self, id: Id, candidate: &Candidate, mut take: impl FnMut(usize, usize, Amount)) {
        let owed = |ids: &Range<u32>, is_imported: bool| -> Amount {
            let values = within(&self.ids, ids).iter().map(|id| &self.values[id.index()]);
            values
                .filter(|it| it.is_imported == is_imported && !it.is_wanted)
                .map(|it| it.own / it.uses.max(1) as Amount)
                .sum()
        };
        let (base, weight) =
            (owed(&candidate.operands, false) - owed(&candidate.spared, true), self.values[id.index()].weight);
        let operands = within(&self.ids, &candidate.operands);
        let Some(menu) = candidate.menu else {
            return self
                .costs(operands[0])
                .0
                .iter()
                .enumerate()
                .for_each(|(layout, cost)| take(0, layout, base + cost));
        };
        let ways = |size: usize| {
            menu.costs.iter().map(|cost| base + weight * cost).zip(menu.layouts.chunks_exact(size)).enumerate()
        };
        let paid = |(costs, share): (&[Amount], Amount), layout: u16| share * costs[usize::from(layout)];
        match (&self.dag[id].kind, operands) {
            (&Kind::Phi(phi), _) => {
                let handed = self.handed(id, &self.dag.phis[phi as usize]);
                ways(2).for_each(|(way, (cost, at))| take(way, at[0].into(), cost + handed[usize::from(at[0])]));
            }
            (_, &[a]) => {
                let a = self.share(a, weight);
                ways(2).for_each(|(way, (cost, at))| take(way, at[0].into(), cost + paid(a, at[1])));
            }
            (_, &[a, b]) => {
                let (a, b) = (self.share(a, weight), self.share(b, weight));
                ways(3).for_each(|(way, (cost, at))| take(way, at[0].into(), cost + paid(a, at[1]) + paid(b, at[2])));
            }
            _ => {
                let shares: SmallVec<[_; 4]> = operands.iter().map(|&operand| self.share(operand, weight)).collect();
                for (way, (cost, at)) in ways(1 + operands.len()) {
                    take(
                        way,
                        at[0].into(),
                        shares.iter().zip(&at[1..]).fold(cost, |sum, (&share, &at)| sum + paid(share, at)),
                    );
                }
            }
        }
    }

    /// What it costs in each layout to hand values to a phi, each at the end of its block. Nothing is known yet of one
    /// that comes later.
    fn handed(&self, phi: Id, incoming: &[(Id, usize)]) -> Vec<Amount> {
        let Some(space) = self.values[phi.index()].space else { return Vec::new() };
        let mut sums = vec![0.0; space.size()];
        for &(value, block) in incoming {
            let weight = self.skeleton.blocks[block].weight as Amount;
            let (costs, share) = match self.dag[value].kind {
                Kind::Constant(_) => (&space.fillings[..], weight),
                _ if !self.is_done(value) => continue,
                _ => self.share(value, weight),
            };
            sums.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += share * cost);
        }
        sums
    }
}

/// No cost is a NaN, which spares `min` its care for them.
pub fn least(a: Amount, b: Amount) -> Amount {
    if b < a { b } else { a }
}

impl Values for Survey<'_> {
    type Id = Id;

    fn target(&self) -> &'static Target {
        self.dag.target()
    }

    fn ty(&self, value: Id) -> Ty {
        self.dag.ty(value)
    }

    fn known(&self, value: Id) -> Option<Lanes> {
        self.dag.known(value)
    }

    fn makers(&self, value: Id) -> impl Iterator<Item = Maker<'_, Id>> {
        let equals = within(&self.equal, &self.values[value.index()].equals).iter().copied();
        std::iter::once(value).chain(equals).map(|value| self.dag.maker(value))
    }

    fn node(&mut self, kind: Kind, ty: Ty, children: &[Id]) -> Id {
        self.dag.node(kind, ty, children)
    }
}

impl Used for Survey<'_> {
    fn has_one_user(&self, value: Id) -> bool {
        self.values[value.index()].uses == 1
    }
}
