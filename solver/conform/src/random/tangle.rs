//! Blocks that jump among each other at random: loops that share a latch, that have two entries, or that are left from
//! the middle.
//!
//! Each block counts itself. Only a *guard* may go to a block that is not later than itself, and only while the count
//! is low, so the tangle ends. It is entered at any block.

use std::collections::{BTreeMap, BTreeSet};

use lanelaw_spec::ir::Cfg;
use lanelaw_spec::types::{Element, Type};

use super::builder::{Builder, INDEX, Value};

/// The count from which all guards go forward.
const MOST_VISITS: u128 = 16;

#[derive(Default)]
struct Knot {
    name: String,
    is_guard: bool,
    /// The first is a later knot. The last knot has none, and is the way out.
    successors: Vec<usize>,
    /// The values that it leaves to the blocks that it dominates.
    values: Vec<Value>,
    /// The line of its first phi, and what each predecessor gives to each.
    first_phi: usize,
    edges: BTreeMap<String, Vec<Value>>,
}

impl Builder<'_> {
    pub fn tangle(&mut self) {
        // Short blocks of scalars meet passes that long ones do not.
        let (mut knots, is_terse) = (self.knots(), self.one_in(3));
        let (entry, mut types) =
            (self.rng.usize(..knots.len() / 2 + 1), if is_terse { vec![INDEX] } else { self.phi_types() });
        // Phis of one type take each other's values.
        (0..self.rng.u8(..if is_terse { 3 } else { 8 })).for_each(|_| types.push(self.pick(&types)));
        let starts = self.carried(&types, &Value::uniform(&INDEX, 0), false);
        knots[entry].edges.insert(self.block.clone(), starts);
        self.line(format!("br label %{}", knots[entry].name));
        let (outer, last) = (self.scope.len(), knots.len() - 1);

        // Its first block leads to the entry, and the knots follow.
        let lists = [vec![entry]].into_iter().chain(knots.iter().map(|knot| knot.successors.clone()));
        let cfg = Cfg::from_successors(Vec::from_iter(lists).into_iter().map(|list| list.into_iter().map(|to| to + 1)));
        let dominators = |knot: usize| Vec::from_iter((0..last).filter(|it| cfg.dominates(it + 1, knot + 1)));
        let reached = (0..=last).filter(|knot| cfg.is_reachable(knot + 1));
        let mut order = Vec::from_iter(reached.map(|knot| (knot, dominators(knot))));
        order.sort_by_key(|(knot, dominators)| (*knot == last, dominators.len()));
        for (knot, dominators) in order {
            self.scope.truncate(outer);
            self.scope.extend(dominators.iter().flat_map(|&it| &knots[it].values).map(|it| (it.clone(), true)));
            self.begin(&knots[knot].name);
            let inherited = self.scope.len();
            knots[knot].first_phi = self.lines.len();
            for ty in &types {
                let phi = self.emit(ty, format!("phi {ty}"));
                self.offer(phi, true);
            }
            let count = self.emit(&INDEX, "phi i32".into());
            if knot != last {
                self.leave(&mut knots, knot, &types, &count, is_terse);
                knots[knot].values = Vec::from_iter(self.scope[inherited..].iter().map(|it| it.0.clone()));
            }
        }
        for knot in knots.iter().filter(|knot| !knot.edges.is_empty()) {
            for (index, line) in self.lines[knot.first_phi..][..=types.len()].iter_mut().enumerate() {
                let entry = |(from, values): (&String, &Vec<Value>)| {
                    let predecessor = knots.iter().find(|it| it.name == *from);
                    let leads_here = |&&to: &&usize| knots[to].name == knot.name;
                    let times = predecessor.map_or(1, |it| it.successors.iter().filter(leads_here).count());
                    vec![format!(" [ {}, %{from} ]", values[index].name); times]
                };
                *line += &Vec::from_iter(knot.edges.iter().flat_map(entry)).join(",");
            }
        }
    }

    fn knots(&mut self) -> Vec<Knot> {
        let last = self.pick(&[2, 2, 3, 4, 5, 6]);
        let knot = |number: usize| {
            let (name, is_guard) = (self.fresh("knot"), !self.one_in(3));
            let count = if number == last { 0 } else { self.pick(&[1, 2, 2, 2, 2, 3, 4]) };
            let successor = |index| {
                let [one, other] =
                    [(); 2].map(|()| self.rng.usize(if is_guard && index > 0 { 0 } else { number + 1 }..=last));
                one.min(other)
            };
            Knot { name, is_guard, successors: (0..count).map(successor).collect(), ..Knot::default() }
        };
        (0..=last).map(knot).collect()
    }

    /// A scalar from nearby, if the tangle is terse.
    fn part(&mut self, ty: &Type, is_terse: bool) -> Value {
        is_terse.then(|| self.existing(|other| other == ty)).flatten().unwrap_or_else(|| self.value_or_constant(ty))
    }

    /// What an edge gives to the phis.
    fn carried(&mut self, types: &[Type], count: &Value, is_terse: bool) -> Vec<Value> {
        types.iter().map(|ty| self.part(ty, is_terse)).chain([count.clone()]).collect()
    }

    /// The rest of a knot's block, after its phis.
    fn leave(&mut self, knots: &mut [Knot], knot: usize, types: &[Type], count: &Value, is_terse: bool) {
        let (own, count) = (self.scope.len() - types.len(), self.with_constant("add", count, 1));
        for _ in 0..self.rng.u8(..3) {
            if is_terse {
                let (keyword, [a, b]) =
                    (self.pick(&["add", "sub", "mul", "xor"]), [(); 2].map(|()| self.part(&INDEX, true)));
                let result = self.binary(keyword, &a, &b);
                self.offer(result, false);
            } else {
                self.step(usize::MAX);
            }
        }
        for to in BTreeSet::from_iter(knots[knot].successors.clone()) {
            let values = self.carried(types, &count, is_terse);
            knots[to].edges.insert(self.block.clone(), values);
        }
        let labels = Vec::from_iter(knots[knot].successors.iter().map(|&to| format!("label %{}", knots[to].name)));
        let limit = self.rng.u128(2..=MOST_VISITS);
        let goes_on = knots[knot].is_guard.then(|| self.with_constant("icmp ult", &count, limit));
        let terminator = match (&labels[..], goes_on) {
            ([only], _) => format!("br {only}"),
            ([first, second], goes_on) => {
                let condition = goes_on.unwrap_or_else(|| self.value(&Type::Scalar(Element::BOOL)));
                format!("br {condition}, {second}, {first}")
            }
            (_, goes_on) => {
                let noise = self.value(&INDEX);
                let mixed = self.binary("add", &noise, &count);
                let case = self.with_constant("and", &mixed, 3);
                let case = goes_on.map_or(case.clone(), |goes_on| self.keep_if(&goes_on, &case, 4));
                let cases = labels[1..].iter().zip(0..).map(|(label, number)| format!("i32 {number}, {label} "));
                format!("switch {case}, {} [ {}]", labels[0], String::from_iter(cases))
            }
        };
        let kept = self.scope[own..].to_vec();
        self.close_scope(own);
        self.scope.extend(kept);
        self.line(terminator);
    }
}
