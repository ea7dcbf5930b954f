//! Settles which values are in which registers when a block is entered.

use std::cmp::Reverse;
use std::ops::Range;

use lanelaw_model::register::ClassId;

use super::survey::UseKind;
use super::{Allocator, Assignment};
use crate::allocated::Resident;
use crate::code::Point;
use crate::ssa::{Exit, Value};
use crate::units::{BANKS, Unit, Units};

impl<'a> Allocator<'a> {
    pub(super) fn enter(&mut self, block: usize) {
        let (loops, ended) = (&self.context.loops, std::mem::replace(&mut self.now, self.code.start(block)));
        let (around, predecessors) = (loops.around(block), loops.predecessors(block));
        let outer = std::mem::replace(&mut self.innermost, around.as_ref().map(|blocks| self.code.points(blocks)));
        let earlier = &predecessors[..predecessors.iter().take_while(|&&from| from < block).count()];
        let is_header = around.as_ref().is_some_and(|blocks| blocks.start == block);
        let runs_on = !is_header && matches!(*earlier, [from] if from + 1 == block);
        if !is_header && outer != self.innermost {
            self.pin(around.as_ref().map_or(Vec::new(), |blocks| self.invariants_at(blocks.start)));
        }
        for index in self.visits.last().map_or(0..0, |visit| visit.exit.clone()) {
            let Resident { value, register, span, .. } = self.residents[index];
            if !runs_on || !self.lives(value, self.now) {
                self.of_mut(value).home = None;
                register.each(span, |unit| self.freed[unit.index()] = ended);
                if runs_on {
                    self.occupied &= !register.span(span);
                }
            }
        }
        self.occupied = if runs_on { self.occupied } else { 0 };

        // The edge that is taken most needs no moves, if that can be arranged.
        match (earlier.iter().copied().min_by_key(|&from| Reverse(self.function.blocks[from].weight)), around) {
            (None, _) => {
                let units = &self.context.units;
                self.function.parameters.iter().for_each(|&(value, register)| self.define(value, units.unit(register)));
            }
            (Some(main), Some(blocks)) if is_header => {
                let blocks = if loops.is_shallow(block) { blocks } else { block..block + 1 };
                self.enter_loop(blocks.clone(), main);
                self.announce(blocks);
                return;
            }
            (Some(main), _) => {
                if !runs_on {
                    self.merge(main, earlier);
                }
                self.receive(block, main, earlier);
            }
        }
        self.announce(block..block + 1);
    }

    /// Lets the first jump to a block suggest registers for its parameters, for the later jumps to aim at.
    pub(super) fn propose(&mut self, parameters: &[Value], arguments: &[Value]) {
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            if self.of(parameter).assigned == Assignment::Open
                && self.goal(parameter).is_none()
                && let Some(register) = self.of(argument).home
            {
                self.of_mut(parameter).assigned = Assignment::Register(register);
            }
        }
    }

    fn pin(&mut self, values: Vec<Value>) {
        self.pinned.iter().for_each(|value| self.values[value.index()].is_pinned = false);
        values.iter().for_each(|value| self.values[value.index()].is_pinned = true);
        self.pinned = values;
    }

    fn invariants_at(&self, header: usize) -> Vec<Value> {
        let residents = self.residents[self.visits[header].entry.clone()].iter().map(|resident| resident.value);
        residents.filter(|&value| self.liveness.hull(value).start <= self.code.start(header)).collect()
    }

    #[inline]
    fn leaving(&self, block: usize, value: Value) -> Option<Resident> {
        self.residents[self.visits[block].exit.clone()].iter().find(|resident| resident.value == value).copied()
    }

    fn arguments(&self, block: usize) -> &'a [Value] {
        if let Exit::Jump(_, arguments) = &self.function.blocks[block].exit { arguments } else { &[] }
    }

    fn is_free(&self, value: Value, register: Unit) -> bool {
        self.units(value, register) & self.occupied == 0 && self.context.allows(self.code.class_of(value), register)
    }

    fn assign(&mut self, parameter: Value, register: Option<Unit>) {
        self.of_mut(parameter).assigned = register.map_or(Assignment::Memory, Assignment::Register);
        match register {
            Some(register) => self.define(parameter, register),
            None => self.has_spills = true,
        }
    }

    /// Keeps what `main` leaves in registers, as far as it is still needed.
    fn merge(&mut self, main: usize, earlier: &[usize]) {
        for (place, index) in self.visits[main].exit.clone().enumerate() {
            let Resident { value, register, mut stored, .. } = self.residents[index];
            if !self.lives(value, self.now) {
                continue;
            }
            let mut is_everywhere = true;
            for &from in earlier.iter().filter(|&&from| from != main) {
                // The edges into a block mostly agree, and then have a value at the same place in their lists.
                let alike = self.residents[self.visits[from].exit.clone()].get(place).filter(|it| it.value == value);
                let there = alike.copied().or_else(|| self.leaving(from, value));
                is_everywhere &= there.is_some_and(|there| there.register == register);
                stored &= there.is_none_or(|there| there.stored);
            }
            if !self.of(value).is_constant || self.of(value).is_pinned || is_everywhere {
                self.of_mut(value).stored = stored;
                self.settle(value, register);
            }
        }
    }

    /// Places the parameters of a block that is no loop's header.
    fn receive(&mut self, block: usize, main: usize, earlier: &[usize]) {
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
            let is_spilled = !self.of(argument).is_constant && self.leaving(main, argument).is_none();
            let register = self.choose_free(self.code.class_of(parameter), parameter, 0).filter(|_| !is_spilled);
            self.assign(parameter, register);
        }
    }

    fn enter_loop(&mut self, blocks: Range<usize>, main: usize) {
        let (parameters, points) = (&self.function.blocks[blocks.start].parameters, self.code.points(&blocks));
        let (carried, invariants) = self.select(blocks, main);
        self.pin(invariants.clone());

        // What can stay where it is, does.
        let mut open = Vec::with_capacity(invariants.len() + carried.len());
        let arriving = parameters.iter().copied().zip(self.arguments(main).iter().copied());
        let kept = arriving.filter(|(parameter, _)| carried.contains(parameter));
        for (value, source) in invariants.iter().map(|&value| (value, value)).chain(kept) {
            let points = if value == source { points.clone() } else { self.tenure(value) };
            let there = self.leaving(main, source);
            if value == source {
                self.of_mut(value).stored = there.is_none_or(|there| there.stored);
            }
            let arrives_in = there.map(|there| there.register);
            let may_stay = |&register: &Unit| {
                self.is_free(value, register) && !self.is_claimed(value, self.units(value, register), &points)
            };
            match arrives_in.filter(may_stay) {
                Some(register) => self.settle(value, register),
                None => open.push((value, source, arrives_in)),
            }
        }
        for (value, source, arrives_in) in open.into_iter().rev() {
            let chosen = self.choose_free(self.code.class_of(value), value, 0);
            let is_clear = |&register: &Unit| !self.is_claimed(value, self.units(value, register), &points);
            // An invariant that every register would lose on the way round is better left in memory.
            let fallback = arrives_in.filter(|&register| self.is_free(value, register)).or(chosen);
            if let Some(register) = chosen.filter(is_clear).or(fallback.filter(|_| value != source)) {
                self.settle(value, register);
            }
        }
        let mut invariants = invariants;
        invariants.retain(|&value| self.of(value).home.is_some());
        self.pin(invariants);
        parameters.iter().for_each(|&parameter| self.assign(parameter, self.of(parameter).home));
    }

    /// The values and constants from outside a loop that gain by a register in it, the most first.
    fn outsiders(&self, blocks: Range<usize>, main: usize) -> Vec<(Reverse<i128>, Value)> {
        let points = self.code.points(&blocks);
        let mut outsiders = Vec::with_capacity(64);
        let arriving = self.residents[self.visits[main].exit.clone()].iter().map(|resident| resident.value);
        outsiders.extend(arriving.filter(|&value| self.lives(value, self.now)));
        for statement in &self.code.statements[self.code.starts[blocks.start]..self.code.starts[blocks.end]] {
            for &value in self.code.reads(statement) {
                if self.liveness.hull(value).start <= points.start {
                    outsiders.push(value);
                }
            }
        }
        outsiders.sort_unstable();
        outsiders.dedup();
        let mut gains =
            Vec::from_iter(outsiders.iter().map(|&value| (Reverse(self.gain(value, &points, main)), value)));
        gains.retain(|&(Reverse(gain), _)| gain > 0);
        gains.sort_unstable();
        gains
    }

    /// The parameters, and the values and constants from outside, for which a loop has registers to spare.
    fn select(&mut self, blocks: Range<usize>, main: usize) -> (Vec<Value>, Vec<Value>) {
        let (function, target, points) = (self.function, self.context.target, self.code.points(&blocks));
        let size = |value: Value| {
            let class = &target[self.code.class_of(value)];
            (value, class.bank.index(), i32::from(class.span))
        };
        let mut parameters = Vec::from_iter(function.blocks[blocks.start].parameters.iter().copied().map(size));
        parameters.sort_by_cached_key(|&(parameter, ..)| self.weight_of(parameter, &points, |_| true));
        let outsiders = Vec::from_iter(self.outsiders(blocks, main).iter().map(|&(_, value)| size(value)));
        let (pressure, mut allocatable) = (self.survey.own_pressure(points), [0 as Units; BANKS]);
        for (id, class) in target.classes.iter().enumerate() {
            allocatable[class.bank.index()] |= self.context.registers(ClassId::new(id)).units;
        }

        let (mut carried, mut invariants) = (Vec::with_capacity(parameters.len()), Vec::with_capacity(outsiders.len()));
        for bank in 0..target.banks.len() {
            let room = allocatable[bank].count_ones() as i32 - pressure[bank];
            // Where all fits, nothing is loaded on the way.
            let wanted: i32 = outsiders.iter().filter(|it| it.1 == bank).map(|it| it.2).sum();
            let mut room = room - if wanted <= room { 0 } else { self.slack };
            for &(parameter, _, span) in parameters.iter().filter(|it| it.1 == bank) {
                self.slack_mattered |= room < 1;
                if room < 0 { room += span } else { carried.push(parameter) }
            }
            for &(value, _, span) in outsiders.iter().filter(|it| it.1 == bank) {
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

    /// Of its uses in the loop that is being entered.
    fn weight_of(&self, value: Value, points: &Range<Point>, counts: impl Fn(UseKind) -> bool) -> i128 {
        let uses = self.survey.uses(self.next_use(value)).take_while(|read| read.at < points.end);
        let weight = |block: u32| i128::from(self.function.blocks[block as usize].weight);
        uses.filter(|read| counts(read.kind)).map(|read| weight(read.block)).sum()
    }

    /// The instructions saved by holding a value from outside in a register all through a loop.
    fn gain(&self, value: Value, points: &Range<Point>, main: usize) -> i128 {
        let entries = i128::from(self.function.blocks[main].weight.max(1));
        let on_entry = match self.leaving(main, value) {
            None => -entries,
            Some(there) if there.stored || self.of(value).is_constant => 1,
            Some(_) => entries + 1,
        };
        on_entry + self.weight_of(value, points, |kind| kind == UseKind::Register)
    }
}
