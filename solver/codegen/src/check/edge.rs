//! Carries facts along the edges between blocks, and keeps those that hold on every edge into a block.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::Run;
use super::spills::Spills;
use super::state::Fact;
use crate::allocated::{Allocated, Resident};
use crate::code::Point;
use crate::ssa::Value;
use crate::units::Unit;

pub(super) struct Entries {
    /// For each of [`Allocated::residents`], how many bits of it are surely there, unless it may not be there at all.
    held: Vec<Option<u32>>,
    /// Of each block that has been reached.
    spills: Vec<Option<Spills>>,
    /// The blocks that know less than when they were last run, or that never were.
    work: BinaryHeap<Reverse<usize>>,
    is_queued: Vec<bool>,
}

impl Entries {
    pub fn new(allocated: &Allocated) -> Entries {
        let (held, count) = (vec![Some(u32::MAX); allocated.residents.len()], allocated.entries.len());
        Entries { held, spills: vec![None; count], work: BinaryHeap::new(), is_queued: vec![false; count] }
    }

    /// Takes the state at the end of a block into `to`, whose parameters become these arguments.
    pub fn arrive(&mut self, run: &mut Run, to: usize, arguments: &[Value]) {
        let (parameters, mut changed) = (&run.code.function.blocks[to].parameters, false);
        let held = &mut self.held[run.allocated.entries[to].clone()];
        for (&Resident { value, register, .. }, held) in run.allocated.entering(to).iter().zip(held) {
            let bits = match parameters.iter().position(|&parameter| parameter == value) {
                None => run.bits_in(register, value, value),
                Some(index) => arguments.get(index).and_then(|&argument| {
                    let bits = run.bits_in(register, argument, value)?;
                    Some(bound(bits, run.shape_of(argument).bits, run.shape_of(value).bits))
                }),
            };
            if bits < *held {
                (*held, changed) = (bits, true);
            }
        }
        if run.state.has_spills() && !(parameters.is_empty() && run.state.written.is_empty()) {
            // Without parameters this may be one side of a branch, and what is over there need not be on the other.
            run.bind_spills((!parameters.is_empty()).then(|| run.code.start(to)), parameters, arguments);
        }
        changed |= match &mut self.spills[to] {
            Some(known) => known.meet(&run.state.spills, &mut run.lists),
            unreached => unreached.replace(run.state.spills.clone()).is_none(),
        };
        if changed && !std::mem::replace(&mut self.is_queued[to], true) {
            self.work.push(Reverse(to));
        }
    }

    /// Sets the state to that at the start of the first block that has to be run, and gives that block.
    pub fn resume(&mut self, run: &mut Run) -> Option<usize> {
        let Reverse(block) = self.work.pop()?;
        self.is_queued[block] = false;
        let spills = self.spills[block].as_ref().expect("only a block that is reached is queued");
        run.state.restore(spills, run.checker.units.count());
        let held = &self.held[run.allocated.entries[block].clone()];
        for (&Resident { value, register, .. }, &held) in run.allocated.entering(block).iter().zip(held) {
            if let Some(bits) = held {
                run.fill(value, register, run.shape_of(value).span, bits);
            }
        }
        Some(block)
    }
}

impl Run<'_> {
    /// How many bits of `value` a register surely holds, in as many units as `sized_as` has.
    #[inline(always)]
    fn bits_in(&self, register: Unit, value: Value, sized_as: Value) -> Option<u32> {
        let mut bits = self.lists.bits_of(self.state.unit(register), value, 0)?;
        for unit in 1..self.shape_of(sized_as).span {
            bits = bits.min(self.lists.bits_of(self.state.unit(register.plus(unit)), value, unit)?);
        }
        Some(bits)
    }

    /// What held an argument now holds its parameter, and what held the parameter's last value no longer does.
    ///
    /// A value is forgotten in any spill but its own. So a parameter's last value can only be there, or in a cell that
    /// this block has written, and no other cell need be looked at. In those, a value is also forgotten if it is over
    /// at the `start`, if that is given. Otherwise a cell's list would grow with every phi of a chain.
    fn bind_spills(&mut self, start: Option<Point>, parameters: &[Value], arguments: &[Value]) {
        let (code, allocated, shapes, lists) = (self.code, self.allocated, self.shapes, &mut self.lists);
        let (bits, state) = (move |value: Value| shapes[code.class_of(value).index()].bits, &mut self.state);
        // Each cell to look at, with a parameter that it is the spill of, and that one's argument.
        let mut cells = SmallVec::<[(usize, Option<(Value, Option<Value>)>); 16]>::new();
        cells.extend(state.written.drain(..).map(|cell| (cell, None)));
        for (index, &parameter) in parameters.iter().enumerate() {
            let binding = Some((parameter, arguments.get(index).copied()));
            cells.extend(state.cells(allocated.spill_of(parameter)).map(|cell| (cell, binding)));
        }
        cells.sort_unstable();
        for group in cells.chunk_by(|a, b| a.0 == b.0) {
            let (cell, bindings) = (group[0].0, || group.iter().filter_map(|it| it.1));
            let bind = |fact: Fact| {
                let is_own = state.cells(allocated.spill_of(fact.value)).contains(&cell);
                let stays = is_own && bindings().all(|(parameter, _)| parameter != fact.value);
                let renamed = bindings().filter(move |it| it.1 == Some(fact.value)).map(move |(value, _)| Fact {
                    value,
                    bits: bound(fact.bits, bits(fact.value), bits(value)),
                    ..fact
                });
                let lasts = |fact: &Fact| start.is_none_or(|start| !allocated.is_over(fact.value, start));
                stays.then_some(fact).into_iter().chain(renamed).filter(lasts)
            };
            let before = *state.spills.get(cell);
            if let after = lists.map(before, |_, fact| bind(fact))
                && after != before
            {
                state.spills.set(cell, after);
            }
        }
    }
}

/// How many bits of a parameter are where so many of its argument were, given how many each has.
fn bound(bits: u32, argument: u32, parameter: u32) -> u32 {
    if bits >= argument { parameter } else { bits }
}
