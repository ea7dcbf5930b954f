//! The forward pass: each value's candidates, which `price` then finds the costs of.

use std::ops::Range;

use lanelaw_model::rule::Across;
use lanelaw_spec::term::Term;

use super::choices::Choice;
use super::costs::{Amount, MOST_LAYOUTS, NEVER, Window};
use super::equals::Equal;
use super::ledger::Ledger;
use super::lineage::Lineage;
use super::losses::Losses;
use super::menu::{Menu, Menus, Operands, Order, Shortlist};
use super::price::Sharing;
use super::space::Space;
use super::tables::traits;
use super::value::{Stage, Value};
use crate::select::{Dag, Id, Kind, Maker, Match, Purpose, Skeleton, Used, Widths, append, within};

/// Patterns see so many of a value's equals. Along a chain of shifts, each would have twice as many as the last.
const MOST_EQUALS: usize = 6;

/// How many values equalities may bring in, beyond one for every two that have been surveyed of those imported.
const ALLOWANCE: usize = 1 << 15;

/// See [`Survey::is_short`].
const SHORT: usize = 300;

pub struct Survey<'a> {
    pub menus: &'a Menus,
    pub dag: Dag,
    pub skeleton: &'a Skeleton,
    pub purpose: Purpose,
    widths: Widths,
    /// Empty once all is chosen, when `spaces` has what is still needed of them.
    pub values: Vec<Value<'a>>,
    spaces: Vec<Option<&'a Space>>,
    /// The values that have been surveyed, each after those that its candidates take, but for a phi's.
    pub sequence: Vec<Id>,
    pub candidates: Vec<Candidate<'a>>,
    /// What values have ranges of, and what candidates have.
    pub equal: Vec<Id>,
    pub ids: Vec<Id>,
    pub constants: Vec<Term>,
    pub ledger: Ledger,
    /// Room for the value that is being priced, and for that being matched.
    pub best: Option<Box<Window>>,
    pub found: Match<Id>,
    pub batches: u32,
    /// How many values there may be before equalities are applied sparingly.
    pub allowance: usize,
    pub losses: Losses,
    pub sharing: Sharing,
    /// Whether all users of each value have been seen.
    pub is_complete: bool,
}

/// A match of a pattern, with the ways to compute it.
#[derive(Clone)]
pub struct Candidate<'a> {
    /// `None` where the one operand is an equal value, to be made instead.
    pub menu: Option<&'a Menu>,
    pub operands: Range<u32>,
    /// The values that it makes needless.
    pub spared: Range<u32>,
    /// As they are in the source.
    pub constants: Range<u32>,
}

/// The values as the patterns of one of this lineage see them.
pub struct Seen<'s> {
    pub dag: &'s Dag,
    pub values: &'s [Value<'s>],
    pub equal: &'s [Id],
    pub lineage: Lineage,
}

/// For how many values lists are made. All small functions get the same, so the allocator hands each the memory that the
/// last one left in the cache.
pub fn room(values: usize) -> usize {
    values.max(80)
}

fn described(dag: &Dag, operands: &[Id]) -> Operands {
    let mut described = Operands::new();
    for node in operands.iter().map(|&operand| &dag[operand]) {
        described.push((node.ty, matches!(node.kind, Kind::Constant(_))));
    }
    described
}

impl<'a> Survey<'a> {
    pub fn new(menus: &'a Menus, dag: Dag, skeleton: &'a Skeleton, purpose: Purpose) -> Survey<'a> {
        let (imported, count) = (dag.ids(), room(dag.ids().len()));
        let mut survey = Survey {
            menus,
            widths: Widths::of(dag.ids().map(|id| dag[id].ty)),
            dag,
            skeleton,
            purpose,
            values: Vec::with_capacity(2 * count),
            spaces: Vec::new(),
            sequence: Vec::with_capacity(2 * count),
            candidates: Vec::with_capacity(4 * count),
            ids: Vec::with_capacity(12 * count),
            equal: Vec::with_capacity(count),
            constants: Vec::with_capacity(count),
            ledger: Ledger::new(count),
            best: Some(Box::new([NEVER; MOST_LAYOUTS])),
            found: Match::default(),
            batches: 0,
            allowance: imported.len() + ALLOWANCE,
            losses: Losses::default(),
            sharing: Sharing::LIKELY,
            is_complete: false,
        };
        survey.values.resize_with(imported.len(), Value::default);
        let mut pending = Vec::with_capacity(count);
        pending.extend(&skeleton.roots);
        survey.count_uses(&mut pending, Lineage::IMPORTED);
        survey.count_joined_uses();
        for &(value, other) in &skeleton.equal {
            let batch = survey.batch(value);
            pending.push(other);
            survey.count_uses(&mut pending, batch);
        }
        for value in imported {
            if let Value { uses: 1.., lineage: Lineage::IMPORTED, .. } = survey.values[value.index()] {
                survey.visit(value);
            }
            survey.allowance += value.index() % 2;
        }
        survey.dag.seal();
        survey.is_complete = true;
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

    fn count_joined_uses(&mut self) {
        for id in self.dag.ids().rev() {
            let value @ Value { uses: 1.., .. } = &self.values[id.index()] else { continue };
            let end = value.leads_to.filter(|_| value.uses == 1).unwrap_or(id);
            for child in &self.dag[id].children {
                let child = &mut self.values[child.index()];
                child.joined_uses += u32::from(child.leads_to.replace(end) == Some(end));
            }
        }
    }

    /// In a short function, later rounds also make efforts that seldom pay: they price what comes of scalar loads
    /// again, and synthesize an underrated shuffle in other layouts. In a long one those would take much of the time.
    pub fn is_short(&self) -> bool {
        self.sequence.len() <= SHORT
    }

    /// Frees what only choosing needs, as a long function's lists are large.
    pub fn close(&mut self) {
        self.spaces = self.values.iter().map(|value| value.space).collect();
        (self.values, self.ledger) = Default::default();
    }

    /// [`Value::space`], whether or not the survey is closed.
    #[inline]
    pub fn space(&self, id: Id) -> Option<&'a Space> {
        self.values.get(id.index()).map_or_else(|| self.spaces[id.index()], |value| value.space)
    }

    /// The value that takes over under a choice that has no way.
    pub fn equal_of(&self, choice: Choice) -> Id {
        self.ids[self.candidates[choice.candidate as usize].operands.start as usize]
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
        let is_effect = match node.kind {
            Kind::Constant(_) => return value.stage = Stage::Done,
            Kind::Store { .. } | Kind::Pass(..) | Kind::Branch => true,
            Kind::Across(Across::Access(access), _) => access.stores,
            _ => false,
        };
        value.stage = Stage::Open;
        let mut traits = [0; 3];
        for index in 0..node.children.len() {
            let child = self.dag[id].children[index];
            self.visit(child);
            traits[index.min(2)] = self.values[child.index()].traits;
        }

        let shortlist = head.map(|head| self.menus.shortlist(head, ty, traits));
        let equals = self.equals(id, shortlist);
        let first = self.candidates.len() as u32;
        match shortlist {
            Some(shortlist) => self.match_idioms(id, shortlist, is_effect),
            None => self.offer(id),
        }
        let first_equal = self.equal.len() as u32;
        for Equal { value: other, spared, .. } in equals.iter().cloned() {
            let operands = append(&mut self.ids, &[other]);
            self.values[other.index()].replaces.get_or_insert((id, spared.clone()));
            self.candidates.push(Candidate { menu: None, operands, spared, constants: 0..0 });
            self.spell(first_equal, other);
            self.values[id.index()].traits |= self.values[other.index()].traits;
        }

        self.count_spared_uses(id, first);

        let value = &mut self.values[id.index()];
        (value.equals, value.candidates) = (first_equal..self.equal.len() as u32, first..self.candidates.len() as u32);
        value.space = (!is_effect).then(|| &**shortlist.map_or_else(|| self.menus.space(ty), |it| &it.space));
        value.account = value.space.map(|space| self.ledger.open(space.padded)).unwrap_or_default();
        self.price(id);
        if !equals.is_empty() && self.is_sparing() {
            self.count_losses(id, &equals);
        }
        self.values[id.index()].stage = Stage::Done;
        self.sequence.push(id);
    }

    /// Adds a value, and those that equal it, to the list of equals that starts at `first`.
    fn spell(&mut self, first: u32, other: Id) {
        let further = self.values[other.index()].equals.clone();
        for number in 0..=further.len() {
            let equal = number.checked_sub(1).map_or(other, |at| within(&self.equal, &further)[at]);
            let listed = &self.equal[first as usize..];
            if listed.len() < MOST_EQUALS && !listed.contains(&equal) {
                self.equal.push(equal);
            }
        }
    }

    #[inline(always)]
    pub fn match_idioms(&mut self, id: Id, shortlist: &'a Shortlist, is_effect: bool) {
        let Survey { menus, dag, values, equal, candidates, ids, constants, found, .. } = self;
        let (seen, node) = (Seen { dag, values, equal, lineage: values[id.index()].lineage }, dag.maker(id));
        for entry in &shortlist.idioms {
            let mut add = |operands: &[Id], inner: &[Id], numbers: &[Term]| {
                let is_constant = |operand: &Id| u32::from(values[operand.index()].space.is_none());
                let pattern = operands.iter().fold(0, |pattern, operand| pattern << 1 | is_constant(operand));
                let menu = menus.idiom(entry, (node.ty, is_effect), (pattern, numbers), || described(dag, operands));
                if !menu.ways.is_empty() {
                    let (operands, spared) = (append(ids, operands), append(ids, inner));
                    candidates.push(Candidate {
                        menu: Some(menu),
                        operands,
                        spared,
                        constants: append(constants, numbers),
                    });
                }
            };
            match entry.recognizer {
                Some(pattern) => {
                    pattern.each(&seen, node.children, found, |it| add(&it.operands, &it.inner, &it.constants))
                }
                None => add(node.children, &[], &[]),
            }
        }
    }

    fn offer(&mut self, id: Id) {
        let node = &self.dag[id];
        let (described, operands) = match node.kind {
            Kind::Phi(phi) => {
                self.values[id.index()].phi = Some(phi);
                let first = self.ids.len() as u32;
                self.ids.extend(self.dag.phis[phi as usize].iter().map(|it| it.0));
                (Operands::from_elem((node.ty, false), 1), first..self.ids.len() as u32)
            }
            _ => (described(&self.dag, &node.children), append(&mut self.ids, &node.children)),
        };
        let menu = Some(self.menus.plain(Order::new(&node.kind, node.ty, described, self.widths, self.purpose)));
        self.candidates.push(Candidate { menu, operands, spared: 0..0, constants: 0..0 });
    }
}

impl Used for Seen<'_> {
    type Id = Id;
    type Graph = Dag;

    fn graph(&self) -> &Dag {
        self.dag
    }

    #[inline]
    fn spellings(&self, value: Id) -> impl Iterator<Item = Maker<'_, Id>> {
        let equals = within(self.equal, &self.values[value.index()].equals);
        (0..1 + equals.len())
            .map(move |number| self.dag.maker(number.checked_sub(1).map_or(value, |equal| equals[equal])))
    }

    fn has_one_user(&self, value: Id) -> bool {
        matches!(self.values[value.index()], Value { uses: 1, is_reused: false, .. })
    }

    /// Going through an equal value spares what its equality does too, so that one is listed.
    #[inline]
    fn inner(&self, id: Id, spelling: usize) -> Option<Id> {
        let value = &self.values[id.index()];
        let equal = spelling.checked_sub(1).map(|equal| within(self.equal, &value.equals)[equal]);
        let equal = equal.filter(|equal| !self.lineage.has(self.values[equal.index()].lineage));
        self.lineage.has(value.lineage).then(|| equal.unwrap_or(id))
    }
}
