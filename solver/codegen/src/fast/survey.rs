//! The forward pass: each value's candidates, which `price` then finds the costs of.

use std::mem::take;
use std::ops::Range;

use lanelaw_model::rule::Across;
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;

use super::lineage::Lineage;
use super::menu::{Fitted, Menu, Menus, Operands};
use super::price::Costs;
use super::space::{Amount, Claim, Space};
use super::tables::traits;
use crate::select::{Dag, Id, Kind, Lanes, Maker, Purpose, Skeleton, Ty, Used, Values, Widths};

const RECENT_SPACES: usize = 32;

pub struct Survey<'a> {
    pub menus: &'a Menus,
    pub dag: Dag,
    pub skeleton: &'a Skeleton,
    pub purpose: Purpose,
    widths: Widths,
    pub values: Vec<Value<'a>>,
    /// The values that have been surveyed, each after those that its candidates take, but for a phi's.
    pub sequence: Vec<Id>,
    pub candidates: Vec<Candidate<'a>>,
    /// What values have ranges of, and what candidates have.
    equal: Vec<Id>,
    pub ids: Vec<Id>,
    pub constants: Vec<Term>,
    pub costs: Costs,
    /// Those that were last asked for, which spares most trips to the menus.
    spaces: [Option<&'a Space>; RECENT_SPACES],
    /// That of the value whose patterns are being matched.
    pub matching: Lineage,
    pub batches: u32,
}

#[derive(Default)]
pub struct Value<'a> {
    pub stage: Stage,
    /// `None` for a constant and for an effect.
    pub space: Option<&'a Space>,
    /// Among the costs: the layouts that it can be made in, and where those of having it in each start.
    pub makings: Range<u32>,
    pub had: u32,
    /// What the cheapest layout costs.
    pub own: Amount,
    /// The same with its part of what it is made from: of its own batch, and of all but the imported values.
    pub whole: [Amount; 2],
    /// How often its block runs.
    pub weight: Amount,
    /// A batch's uses of its ancestors' values are not counted, since they only replace others.
    pub uses: u32,
    /// Whether they may have become more on the way.
    pub is_reused: bool,
    pub lineage: Lineage,
    /// Whether a chosen way takes it.
    pub is_wanted: bool,
    /// Whether its users would be priced differently now.
    pub has_changed: bool,
    /// What some user paid for in an earlier round.
    pub expected: Option<Claim>,
    traits: u64,
    /// The values that equal it, and those that equal them.
    equals: Range<u32>,
    pub candidates: Range<u32>,
    /// The value that an equality brought it in for, and the values that are then needless.
    pub replaces: Option<(Id, Range<u32>)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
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
    pub spared: Range<u32>,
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
            values: Vec::with_capacity(2 * count),
            sequence: Vec::with_capacity(2 * count),
            candidates: Vec::with_capacity(4 * count),
            ids: Vec::with_capacity(12 * count),
            equal: Vec::with_capacity(count),
            constants: Vec::with_capacity(count / 2),
            costs: Costs::new(count),
            spaces: [None; RECENT_SPACES],
            matching: Lineage::IMPORTED,
            batches: 0,
        };
        survey.values.resize_with(count, Value::default);
        let mut pending = Vec::with_capacity(count);
        pending.extend(&skeleton.roots);
        survey.count_uses(&mut pending, Lineage::IMPORTED);
        for &(value, other) in &skeleton.equal {
            let batch = survey.batch(value);
            pending.push(other);
            survey.count_uses(&mut pending, batch);
        }
        for value in imported {
            if let Value { uses: 1.., lineage: Lineage::IMPORTED, .. } = survey.values[value.index()] {
                survey.visit(value);
            }
        }
        survey
    }

    /// Counts a batch's use of each pending value. At its first use a value joins the batch, with its operands.
    fn count_uses(&mut self, pending: &mut Vec<Id>, batch: Lineage) {
        while let Some(id) = pending.pop() {
            let value = &mut self.values[id.index()];
            if value.uses > 0 {
                value.uses += u32::from(value.lineage == batch || !batch.has(value.lineage));
            } else {
                (value.uses, value.lineage) = (1, batch);
                match self.dag[id].kind {
                    Kind::Phi(phi) => pending.extend(self.dag.phis[phi as usize].iter().map(|incoming| incoming.0)),
                    _ => self.dag[id].children.iter().for_each(|&child| pending.push(child)),
                }
            }
        }
    }

    /// Forgets what has been chosen, and prices every value anew.
    pub fn again(&mut self) {
        for id in &self.sequence {
            let value = &mut self.values[id.index()];
            (value.stage, value.is_wanted) = (Stage::Open, false);
        }
        self.costs.clear();
        for index in 0..self.sequence.len() {
            let id = self.sequence[index];
            self.price(id);
            if let Some(claim) = self.values[id.index()].expected {
                self.discount(id, claim);
            }
            let value = &mut self.values[id.index()];
            (value.stage, value.has_changed) = (Stage::Done, false);
        }
    }

    pub fn is_done(&self, value: Id) -> bool {
        self.values[value.index()].stage == Stage::Done
    }

    pub fn space(&mut self, ty: Ty) -> &'a Space {
        let recent = &mut self.spaces[(ty.bits % 7 + 4 * ty.lanes.min.ilog2()) as usize % RECENT_SPACES];
        recent.filter(|space| space.forms.ty == ty).unwrap_or_else(|| *recent.insert(self.menus.space(ty)))
    }

    #[inline]
    pub fn visit(&mut self, id: Id) {
        if self.values[id.index()].stage == Stage::Unseen {
            self.survey(id);
        }
    }

    fn survey(&mut self, id: Id) {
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
        self.matching = self.values[id.index()].lineage;
        let first = self.candidates.len() as u32;
        match fitted {
            Some(fitted) => self.match_idioms(id, fitted, traits),
            None => self.offer(id),
        }
        let first_equal = self.equal.len() as u32;
        for &(other, ref spared) in &equals {
            let (operands, spared) = (append(&mut self.ids, &[other]), append(&mut self.ids, spared));
            self.values[other.index()].replaces.get_or_insert((id, spared.clone()));
            self.candidates.push(Candidate { menu: None, operands, spared, constants: 0..0 });
            let further = &self.values[other.index()].equals;
            self.equal.push(other);
            self.equal.extend_from_within(further.start as usize..further.end as usize);
            self.values[id.index()].traits |= self.values[other.index()].traits;
        }

        let is_effect = matches!(self.dag[id].kind, Kind::Store { .. } | Kind::Pass(..) | Kind::Branch)
            || matches!(self.dag[id].kind, Kind::Across(Across::Access(access), _) if access.stores);
        let (space, value) = ((!is_effect).then(|| self.space(ty)), &mut self.values[id.index()]);
        (value.equals, value.candidates) = (first_equal..self.equal.len() as u32, first..self.candidates.len() as u32);
        value.space = space;
        self.price(id);
        self.values[id.index()].stage = Stage::Done;
        self.sequence.push(id);
    }

    fn described(&self, operands: &[Id]) -> Operands {
        let mut described = Operands::new();
        for node in operands.iter().map(|&operand| &self.dag[operand]) {
            described.push((node.ty, matches!(node.kind, Kind::Constant(_))));
        }
        described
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
                let first = self.ids.len() as u32;
                self.ids.extend(self.dag.phis[phi as usize].iter().map(|it| it.0));
                (Operands::from_elem((node.ty, false), 1), first..self.ids.len() as u32)
            }
            _ => (self.described(&node.children), append(&mut self.ids, &node.children)),
        };
        let menu = Some(self.menus.plain(&node.kind, node.ty, described, self.widths, self.purpose));
        self.candidates.push(Candidate { menu, operands, spared: 0..0, constants: 0..0 });
    }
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
        matches!(self.values[value.index()], Value { uses: 1, is_reused: false, .. })
    }

    /// Going through an equal value spares what its equality does too, so that one is listed.
    fn inner(&self, id: Id, maker: usize) -> Option<Id> {
        let value = &self.values[id.index()];
        let equal = maker.checked_sub(1).map(|equal| within(&self.equal, &value.equals)[equal]);
        let equal = equal.filter(|equal| !self.matching.has(self.values[equal.index()].lineage));
        self.matching.has(value.lineage).then(|| equal.unwrap_or(id))
    }
}
