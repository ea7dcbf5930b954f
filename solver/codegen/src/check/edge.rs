//! Carries facts along the edges between blocks, and keeps those that hold on every edge into a block.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lanelaw_model::register::Register;
use smallvec::SmallVec;

use super::Run;
use super::state::{Fact, List, Spills, meet};
use crate::allocated::Allocated;
use crate::ssa::Value;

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
        let (held, count) = (vec![Some(u32::MAX); allocated.residents.len()], allocated.blocks.len());
        Entries { held, spills: vec![None; count], work: BinaryHeap::new(), is_queued: vec![false; count] }
    }

    /// Takes the state at the end of a block into `to`, whose parameters become these arguments.
    pub fn arrive(&mut self, run: &mut Run, to: usize, arguments: &[Value]) {
        let (parameters, mut changed) = (&run.function.blocks[to].parameters, false);
        let held = &mut self.held[run.allocated.entries[to].clone()];
        for (&(value, register), held) in run.allocated.entering(to).iter().zip(held) {
            let bits = match parameters.iter().position(|&parameter| parameter == value) {
                None => run.bits_in(register, value, value),
                Some(index) => arguments
                    .get(index)
                    .and_then(|&argument| Some(run.bound(argument, run.bits_in(register, argument, value)?, value))),
            };
            if bits < *held {
                (*held, changed) = (bits, true);
            }
        }
        if !parameters.is_empty() && !run.state.spills.is_empty() {
            run.bind_spills(parameters, arguments);
        }
        changed |= match &mut self.spills[to] {
            Some(known) => !known.is_empty() && meet(known, &run.state.spills, &mut run.lists),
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
        run.state.units.iter_mut().for_each(List::forget);
        run.state.spills.clone_from(self.spills[block].as_ref().expect("only a block that is reached is queued"));
        let held = &self.held[run.allocated.entries[block].clone()];
        for (&(value, register), &held) in run.allocated.entering(block).iter().zip(held) {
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
    fn bits_in(&self, register: Register, value: Value, sized_as: Value) -> Option<u32> {
        let (first, mut bits) = (self.units.number(register), u32::MAX);
        for unit in 0..self.shape_of(sized_as).span {
            bits = bits.min(self.lists.bits_of(&self.state.units[first + usize::from(unit)], value, unit)?);
        }
        Some(bits)
    }

    /// How many bits of a parameter are where so many of its argument were.
    fn bound(&self, argument: Value, bits: u32, parameter: Value) -> u32 {
        if bits >= self.shape_of(argument).bits { self.shape_of(parameter).bits } else { bits }
    }

    /// What held an argument now holds its parameter, and what held the parameter's last value no longer does.
    fn bind_spills(&mut self, parameters: &[Value], arguments: &[Value]) {
        let mut becomes: SmallVec<[(Value, Value); 16]> =
            arguments.iter().copied().zip(parameters.iter().copied()).collect();
        let mut rebound = SmallVec::<[Value; 16]>::from_slice(parameters);
        becomes.sort_unstable();
        rebound.sort_unstable();
        let (mut spills, mut lists) = (std::mem::take(&mut self.state.spills), std::mem::take(&mut self.lists));
        let this = &*self;
        let bind = |fact: Fact| {
            let own = becomes[becomes.partition_point(|it| it.0 < fact.value)..].iter();
            let bound = move |&(_, value): &_| Fact { value, bits: this.bound(fact.value, fact.bits, value), ..fact };
            let stays = rebound.binary_search(&fact.value).is_err().then_some(fact);
            stays.into_iter().chain(own.take_while(move |it| it.0 == fact.value).map(bound))
        };
        spills.values_mut().for_each(|list| *list = lists.map(*list, |_, fact| bind(fact)));
        (self.state.spills, self.lists) = (spills, lists);
    }
}
