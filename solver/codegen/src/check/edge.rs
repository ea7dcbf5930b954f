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
        if run.state.has_spills() {
            run.bind_spills(run.code.start(to), parameters, arguments);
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
    /// `at` the block's start. Otherwise a cell's list would grow with every phi of a chain.
    fn bind_spills(&mut self, at: Point, parameters: &[Value], arguments: &[Value]) {
        let mut becomes: SmallVec<[(Value, Value); 16]> =
            arguments.iter().copied().zip(parameters.iter().copied()).collect();
        let mut rebound = SmallVec::<[Value; 16]>::from_slice(parameters);
        becomes.sort_unstable();
        rebound.sort_unstable();
        let (code, allocated, shapes, lists) = (self.code, self.allocated, self.shapes, &mut self.lists);
        let bits = move |value: Value| shapes[code.class_of(value).index()].bits;
        let bound_to = |value: Value| {
            becomes[becomes.partition_point(|it| it.0 < value)..].iter().take_while(move |it| it.0 == value)
        };
        let is_rebound = |value: Value| rebound.binary_search(&value).is_ok();
        let bind = |fact: Fact| {
            let renamed =
                move |&(_, value): &_| Fact { value, bits: bound(fact.bits, bits(fact.value), bits(value)), ..fact };
            (!is_rebound(fact.value)).then_some(fact).into_iter().chain(bound_to(fact.value).map(renamed))
        };
        let (mut cells, state) = (std::mem::take(&mut self.state.written), &mut self.state);
        parameters.iter().for_each(|&parameter| cells.extend(state.cells(allocated.spill_of(parameter))));
        cells.sort_unstable();
        cells.dedup();
        for cell in cells.drain(..) {
            let is_own = |fact: &Fact| state.cells(allocated.spill_of(fact.value)).contains(&cell);
            let matters = |fact: &Fact| is_own(fact) && !allocated.is_over(fact.value, at);
            let before = *state.spills.get(cell);
            if let after = lists.map(before, |_, fact| bind(fact).filter(matters))
                && after != before
            {
                state.spills.set(cell, after);
            }
        }
        state.written = cells;
    }
}

/// How many bits of a parameter are where so many of its argument were, given how many each has.
fn bound(bits: u32, argument: u32, parameter: u32) -> u32 {
    if bits >= argument { parameter } else { bits }
}
