//! Turns the walk's drafts into code: joins the two sides of each jump, and decides where each spilled value is stored.

use std::cmp::Reverse;

use lanelaw_model::register::ClassId;

use super::parallel::{Location, Sequencer, Transfer};
use super::{Allocator, Assignment, Draft, Holding, Move, spills};
use crate::Error;
use crate::allocated::{Allocated, Resident, SpillId, Step};
use crate::ssa::{Exit, Value};
use crate::units::Units;

/// Where values are kept in the frame. The lists by value are empty if none is.
#[derive(Default)]
struct Storage {
    spills: Vec<ClassId>,
    spill_of: Vec<Option<SpillId>>,
    /// Whether a value is stored where it is written, rather than each time that it loses its register.
    is_stored_at_once: Vec<bool>,
}

impl Allocator<'_> {
    pub(super) fn resolve(&mut self) -> Result<Allocated, Error> {
        let code = self.code;
        self.vacate_all();
        (0..self.visits.len()).for_each(|block| self.join(block));
        self.drafts.sort_by_key(|draft| draft.0);
        let Storage { spills, spill_of, is_stored_at_once } =
            if self.has_spills { self.storage() } else { Storage::default() };
        let is_stored_at_once = |value: Value| is_stored_at_once.get(value.index()) == Some(&true);
        let own_spill = |value: Value| spill_of.get(value.index()).copied().flatten();
        let spill = |value: Value| {
            own_spill(value).ok_or_else(|| Error::Internal(format!("{value:?} is read before it is written")))
        };
        let transfer = |&Move { value, from, becomes, to, stored }: &Move| {
            let to = to.map_or_else(|| spill(becomes).map(Location::Spill), |to| Ok(Location::Register(to)))?;
            let own = own_spill(value).filter(|_| stored || is_stored_at_once(value));
            let from = match from {
                _ if own.map(Location::Spill) == Some(to) => to,
                Some(register) => Location::Register(register),
                None if self.of(value).is_constant => Location::Constant(value),
                None => Location::Spill(spill(value)?),
            };
            Ok::<_, Error>(Transfer { from, to, classes: [code.class_of(value), code.class_of(becomes)] })
        };
        let store =
            |value: Value, from| Ok::<_, Error>(Step::Spill { class: code.class_of(value), from, to: spill(value)? });

        let (mut sequencer, mut transfers) = (Sequencer::new(self.context, spills, self.used), Vec::new());
        sequencer.steps.reserve(2 * self.drafts.len() + self.moves.len());
        for &(at, ref draft) in &self.drafts {
            match *draft {
                Draft::Copy(class, from, to) => sequencer.steps.push((at, Step::Copy { class, from, to })),
                Draft::Evicted(value, _) if is_stored_at_once(value) => {}
                Draft::Evicted(value, from) => sequencer.steps.push((at, store(value, from)?)),
                Draft::Moves { moves, live } => {
                    transfers.clear();
                    for each in &self.moves[moves.range()] {
                        transfers.push(transfer(each)?);
                    }
                    sequencer.at = at;
                    sequencer.sequence(&transfers, live.0)?;
                }
            }
        }
        let Sequencer { mut steps, spills, .. } = sequencer;
        if self.has_spills {
            for &(value, from) in self.written.iter().filter(|it| is_stored_at_once(it.0)) {
                steps.push((self.liveness.hull(value).start, store(value, from)?));
            }
            steps.sort_by_key(|step| step.0);
        }

        Ok(Allocated {
            places: std::mem::take(&mut self.places),
            outcomes: std::mem::take(&mut self.outcomes),
            steps,
            spills,
            spill_of,
            ends: if self.has_spills { self.values.iter().map(|holding| holding.until).collect() } else { Vec::new() },
            residents: std::mem::take(&mut self.residents),
            entries: self.visits.iter().map(|visit| visit.entry.clone()).collect(),
            is_crowded: self.slack_mattered,
        })
    }

    fn storage(&self) -> Storage {
        let in_memory = |holding: &Holding| holding.assigned == Assignment::Memory;
        let mut spilled: Vec<bool> = self.values.iter().map(in_memory).collect();
        let weight = |block: usize| self.function.blocks[block].weight.max(1);
        // What it costs to store a value each time that it loses its register, by the weights of the blocks.
        let (mut costs, mut affinities, mut block) = (vec![0u64; self.values.len()], Vec::new(), 0);
        for (at, draft) in &self.drafts {
            while self.code.start(block + 1) <= *at {
                block += 1;
            }
            match draft {
                Draft::Copy(..) => {}
                Draft::Evicted(value, _) => {
                    costs[value.index()] = costs[value.index()].saturating_add(weight(block));
                    spilled[value.index()] = true;
                }
                Draft::Moves { moves, .. } => {
                    for &Move { value, from, becomes, to, .. } in &self.moves[moves.range()] {
                        // Where liveness is rough, an edge may load a value that is neither stored nor read on its path.
                        spilled[value.index()] |= from.is_none() && !self.of(value).is_constant;
                        affinities.extend(to.is_none().then(|| (weight(block), value, becomes)));
                    }
                }
            }
        }
        affinities.sort_by_key(|&(weight, ..)| Reverse(weight));
        let affinities = affinities.into_iter().map(|(_, argument, parameter)| (argument, parameter));
        let (spills, spill_of) = spills::assign(self.code, self.liveness, &spilled, affinities);
        let at_once = |value: usize| {
            spilled[value]
                && !in_memory(&self.values[value])
                && self.code.values[value].home.is_some_and(|home| weight(home as usize) <= costs[value])
        };
        Storage { spills, spill_of, is_stored_at_once: (0..spilled.len()).map(at_once).collect() }
    }

    /// Leaves no value a home, so that [`Self::join`] can use the homes to look values up.
    fn vacate_all(&mut self) {
        let last = self.visits.last().map_or(0..0, |visit| visit.exit.clone());
        self.residents[last].iter().for_each(|resident| self.values[resident.value.index()].home = None);
    }

    /// Ends a block that jumps with what brings its registers into the state that the other block is entered in.
    fn join(&mut self, block: usize) {
        let Exit::Jump(to, arguments) = &self.function.blocks[block].exit else { return };
        let (exit, start) = (self.visits[block].exit.clone(), self.code.start(to.index()));
        self.now = self.code.start(block + 1) - 2;
        for &Resident { value, register, stored, .. } in &self.residents[exit.clone()] {
            let holding = &mut self.values[value.index()];
            (holding.home, holding.stored) = (Some(register), stored);
        }
        // `spared` has the registers whose values are in no spill on either side.
        let (first, mut spared, mut is_idle) = (self.moves.len(), 0 as Units, true);
        let mut edge = |value: Value, becomes: Value, to| {
            let Holding { home: from, stored, is_constant, .. } = self.values[value.index()];
            self.has_spills |= from.is_none() && !is_constant;
            is_idle &= from.is_some() && from == to;
            self.moves.push(Move { value, from, becomes, to, stored: from.is_none() || stored });
            from
        };
        for there in &self.residents[self.visits[to.index()].entry.clone()] {
            if self.liveness.hull(there.value).start <= start
                && let Some(here) = edge(there.value, there.value, Some(there.register))
                && !there.stored
            {
                spared |= here.span(1);
            }
        }
        for (&argument, &parameter) in arguments.iter().zip(&self.function.blocks[to.index()].parameters) {
            let assigned = self.values[parameter.index()].assigned;
            edge(argument, parameter, if let Assignment::Register(to) = assigned { Some(to) } else { None });
        }
        for index in exit {
            let Resident { value, register, stored, .. } = self.residents[index];
            self.of_mut(value).home = None;
            if !stored && !register.is_in(spared) && self.liveness.is_live(value, start) {
                self.evict(value, register);
            }
        }
        if is_idle {
            self.moves.truncate(first);
        } else {
            self.draft_moves(first, 0);
        }
    }
}
