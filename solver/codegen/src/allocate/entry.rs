//! Settles which values are in which registers when a block is entered.

use std::cmp::Reverse;
use std::ops::Range;

use lanelaw_model::register::{BankId, ClassId, Register};

use super::survey::UseKind;
use super::{Allocator, Assignment, Resident};
use crate::liveness::Point;
use crate::ssa::{Exit, Value};

impl<'a> Allocator<'a> {
    pub(super) fn enter(&mut self, block: usize) {
        self.holders_of(self.occupied).into_iter().for_each(|value| self.set_home(value, None));
        self.now = self.liveness.start(block);
        let around = self.loops.around(block);
        self.innermost =
            around.clone().map(|blocks| self.liveness.start(blocks.start)..self.liveness.start(blocks.end));
        let earlier: Vec<usize> = self.loops.predecessors(block).iter().copied().filter(|&from| from < block).collect();
        // The edge that is taken most needs no moves, if that can be arranged.
        let main = earlier.iter().copied().min_by_key(|&from| Reverse(self.function.blocks[from].weight));
        match (main, around) {
            (None, _) => self.function.parameters.iter().for_each(|&(value, register)| self.define(value, register)),
            (Some(main), Some(blocks)) if blocks.start == block => {
                self.enter_loop(blocks.clone(), main);
                self.announce(blocks);
            }
            (Some(main), around) => {
                self.pinned = around.map_or(Vec::new(), |blocks| self.invariants_at(blocks.start));
                self.merge(block, main, &earlier);
            }
        }
        self.announce(block..block + 1);
        self.entries[block] = self.residents();
    }

    /// Lets the first jump to a block suggest registers for its parameters, for the later jumps to aim at.
    pub(super) fn propose(&mut self, parameters: &[Value], arguments: &[Value]) {
        for (&parameter, argument) in parameters.iter().zip(arguments) {
            if self.assigned[parameter.index()] == Assignment::Open
                && self.goal(parameter).is_none()
                && let Some(register) = self.homes[argument.index()]
            {
                self.assigned[parameter.index()] = Assignment::Register(register);
            }
        }
    }

    fn invariants_at(&self, header: usize) -> Vec<Value> {
        let residents = self.entries[header].iter().map(|resident| resident.value);
        residents.filter(|&value| self.liveness.hull(value).start <= self.liveness.start(header)).collect()
    }

    pub(super) fn leaving(&self, block: usize, value: Value) -> Option<Resident> {
        self.exits[block].iter().find(|resident| resident.value == value).copied()
    }

    fn arguments(&self, block: usize) -> &'a [Value] {
        if let Exit::Jump(_, arguments) = &self.function.blocks[block].exit { arguments } else { &[] }
    }

    fn is_free(&self, value: Value, register: Register) -> bool {
        self.units(value, register) & self.occupied == 0 && self.context.allows(self.function.class_of(value), register)
    }

    fn assign(&mut self, parameter: Value, register: Option<Register>) {
        self.assigned[parameter.index()] = register.map_or(Assignment::Memory, Assignment::Register);
        if let Some(register) = register {
            self.define(parameter, register);
        }
    }

    fn merge(&mut self, block: usize, main: usize, earlier: &[usize]) {
        for Resident { value, register, .. } in self.exits[main].clone() {
            let elsewhere = || earlier.iter().map(|&from| self.leaving(from, value));
            let is_everywhere = || elsewhere().all(|there| there.is_some_and(|there| there.register == register));
            let is_kept = if self.is_constant(value) {
                self.pinned.contains(&value) || (self.lives(value, self.now) && is_everywhere())
            } else {
                self.liveness.is_live(value, self.now)
            };
            if is_kept {
                self.stored[value.index()] = elsewhere().all(|there| there.is_none_or(|there| there.stored));
                self.set_home(value, Some(register));
            }
        }
        let mut open = Vec::new();
        for (index, &parameter) in self.function.blocks[block].parameters.iter().enumerate() {
            let offered = |from: usize| self.leaving(from, self.arguments(from)[index]).map(|there| there.register);
            let goal = self.goal(parameter).filter(|&goal| earlier.iter().any(|&from| offered(from) == Some(goal)));
            let mut offers =
                goal.into_iter().chain(std::iter::once(&main).chain(earlier).filter_map(|&from| offered(from)));
            match offers.find(|&register| self.is_free(parameter, register)) {
                Some(register) => self.assign(parameter, Some(register)),
                None => open.push((parameter, self.arguments(main)[index])),
            }
        }
        for (parameter, argument) in open {
            let is_spilled = !self.is_constant(argument) && self.leaving(main, argument).is_none();
            let register = self.choose_free(self.function.class_of(parameter), parameter, 0).filter(|_| !is_spilled);
            self.assign(parameter, register);
        }
    }

    fn enter_loop(&mut self, blocks: Range<usize>, main: usize) {
        let parameters = &self.function.blocks[blocks.start].parameters;
        let points = self.liveness.start(blocks.start)..self.liveness.start(blocks.end);
        let (carried, invariants) = self.select(blocks, main);
        self.pinned = invariants.clone();

        // What can stay where it is, does.
        let mut open = Vec::new();
        let arriving = parameters.iter().copied().zip(self.arguments(main).iter().copied());
        let arriving: Vec<(Value, Value)> = arriving.collect();
        let kept = arriving.iter().copied().filter(|(parameter, _)| carried.contains(parameter));
        for (value, source) in invariants.iter().map(|&value| (value, value)).chain(kept) {
            let points = if value == source { points.clone() } else { self.tenure(value) };
            let register = self.leaving(main, source).map(|there| there.register).filter(|&register| {
                self.is_free(value, register) && !self.is_claimed(value, self.units(value, register), &points)
            });
            match register {
                Some(_) => self.set_home(value, register),
                None => open.push((value, source)),
            }
        }
        for (value, source) in open.into_iter().rev() {
            let chosen = self.choose_free(self.function.class_of(value), value, 0);
            let is_clear = |&register: &Register| !self.is_claimed(value, self.units(value, register), &points);
            let arrives_in = self.leaving(main, source).map(|there| there.register);
            // An invariant that every register would lose on the way round is better left in memory.
            let fallback = arrives_in.filter(|&register| self.is_free(value, register)).or(chosen);
            self.set_home(value, chosen.filter(is_clear).or(fallback.filter(|_| value != source)));
        }
        for &value in &invariants {
            self.stored[value.index()] = self.leaving(main, value).is_none_or(|there| there.stored);
        }
        self.pinned.retain(|value| self.homes[value.index()].is_some());
        parameters.iter().for_each(|&parameter| self.assign(parameter, self.homes[parameter.index()]));
    }

    /// The parameters, and the values and constants from outside, for which a loop has registers to spare.
    fn select(&mut self, blocks: Range<usize>, main: usize) -> (Vec<Value>, Vec<Value>) {
        let (function, target) = (self.function, self.context.target);
        let points = self.liveness.start(blocks.start)..self.liveness.start(blocks.end);
        let mut outsiders: Vec<Value> = self.exits[main].iter().map(|resident| resident.value).collect();
        outsiders.retain(|&value| self.lives(value, self.now));
        for block in &function.blocks[blocks.clone()] {
            let mut note = |value| outsiders.extend((self.liveness.hull(value).start <= points.start).then_some(value));
            block.statements.iter().for_each(|statement| statement.each_read(&mut note));
            block.exit.each_read(note);
        }
        outsiders.sort_unstable();
        outsiders.dedup();
        let mut outsiders: Vec<(i128, Value)> = outsiders
            .into_iter()
            .map(|value| (self.gain(value, &points, main), value))
            .filter(|&(gain, _)| gain > 0)
            .collect();
        outsiders.sort_by_key(|&(gain, _)| Reverse(gain));
        let mut parameters = function.blocks[blocks.start].parameters.clone();
        parameters.sort_by_cached_key(|&parameter| self.weight_of(parameter, &points, |_| true));

        let (mut carried, mut invariants) = (Vec::new(), Vec::new());
        for bank in (0..target.banks.len()).map(BankId::new) {
            let classes = (0..target.classes.len()).map(ClassId::new).filter(|&class| target[class].bank == bank);
            let units = classes.flat_map(|class| self.context.registers(class)).fold(0, |all, (_, units)| all | units);
            let room = units.count_ones() as i32 - self.survey.own_pressure(bank, points.clone());
            let span = |value: Value| {
                Some(&target[function.class_of(value)])
                    .filter(|class| class.bank == bank)
                    .map(|class| i32::from(class.span))
            };
            // Where all fits, nothing is loaded on the way.
            let wanted: i32 = outsiders.iter().filter_map(|&(_, value)| span(value)).sum();
            let mut room = room - if wanted <= room { 0 } else { self.slack };
            for (parameter, span) in parameters.iter().filter_map(|&parameter| Some((parameter, span(parameter)?))) {
                self.slack_mattered |= room < 1;
                if room < 0 { room += span } else { carried.push(parameter) }
            }
            for (value, span) in outsiders.iter().filter_map(|&(_, value)| Some((value, span(value)?))) {
                self.slack_mattered |= room <= span;
                if room >= span {
                    room -= span;
                    invariants.push(value);
                }
            }
        }
        carried.drain(..carried.len().saturating_sub(self.context.units.count()));
        (carried, invariants)
    }

    fn weight_of(&self, value: Value, points: &Range<Point>, counts: impl Fn(UseKind) -> bool) -> i128 {
        let uses = self.survey.uses_within(value, points.clone()).iter();
        uses.filter(|read| counts(read.kind)).map(|read| i128::from(read.weight)).sum()
    }

    /// The instructions saved by holding a value from outside in a register all through a loop.
    fn gain(&self, value: Value, points: &Range<Point>, main: usize) -> i128 {
        let entries = i128::from(self.function.blocks[main].weight.max(1));
        let on_entry = match self.leaving(main, value) {
            None => -entries,
            Some(there) if there.stored || self.is_constant(value) => 1,
            Some(_) => entries + 1,
        };
        on_entry + self.weight_of(value, points, |kind| kind == UseKind::Register)
    }
}
