//! Turns the walk's drafts into code: joins the two sides of each jump, and decides where each spilled value is stored.

use std::cmp::Reverse;

use lanelaw_model::register::ClassId;

use super::parallel::{Location, Sequencer, Transfer};
use super::{Allocator, Assignment, Draft, Holding, Move, Resident, spills};
use crate::Error;
use crate::allocated::{Allocated, SpillId, Step};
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
        let function = self.function;
        self.vacate_all();
        for block in 0..function.blocks.len() {
            let first = self.drafts.len();
            self.join(block);
            self.visits[block].drafts[1] = first..self.drafts.len();
        }
        let Storage { spills, spill_of, is_stored_at_once } =
            if self.has_spills { self.storage() } else { Storage::default() };
        let is_stored_at_once = |value: Value| is_stored_at_once.get(value.index()) == Some(&true);
        let own_spill = |value: Value| spill_of.get(value.index()).copied().flatten();
        let spill = |value: Value| {
            own_spill(value).ok_or_else(|| Error::Internal(format!("{value:?} is read before it is written")))
        };
        let transfer = |&Move { value, from, becomes, to, stored }: &Move| {
            let to =
                to.map_or_else(|| spill(becomes).map(Location::Spill), |to| Ok(Location::Register(self.register(to))))?;
            let own = own_spill(value).filter(|_| stored || is_stored_at_once(value));
            let from = match from {
                _ if own.map(Location::Spill) == Some(to) => to,
                Some(register) => Location::Register(self.register(register)),
                None if self.of(value).is_constant => Location::Constant(value),
                None => Location::Spill(spill(value)?),
            };
            Ok::<_, Error>(Transfer { from, to, classes: [function.class_of(value), function.class_of(becomes)] })
        };

        let mut sequencer = Sequencer::new(self.context, spills, self.used);
        let (mut blocks, mut transfers) = (Vec::with_capacity(self.visits.len()), Vec::new());
        for visit in &self.visits {
            let drafts = visit.drafts.clone().map(|drafts| &self.drafts[drafts]);
            sequencer.steps = Vec::with_capacity(visit.steps.len() + drafts[0].len() + 4 * drafts[1].len());
            let mut copied = visit.steps.start;
            let mut catch_up = |steps: &mut Vec<Step>, to: usize| {
                let to = to.min(visit.steps.end);
                steps.extend_from_slice(&self.steps[std::mem::replace(&mut copied, to)..to]);
            };
            for drafts in drafts {
                for &(at, ref draft) in drafts {
                    match *draft {
                        Draft::Written(value, _) if !is_stored_at_once(value) => {}
                        Draft::Evicted(value, _) if is_stored_at_once(value) => {}
                        Draft::Written(value, from) | Draft::Evicted(value, from) => {
                            catch_up(&mut sequencer.steps, at);
                            let (class, from) = (function.class_of(value), self.register(from));
                            sequencer.steps.push(Step::Spill { class, from, to: spill(value)? });
                        }
                        Draft::Moves { ref moves, live } => {
                            catch_up(&mut sequencer.steps, at);
                            transfers.clear();
                            for each in &self.moves[moves.clone()] {
                                transfers.push(transfer(each)?);
                            }
                            sequencer.sequence(&transfers, live)?;
                        }
                    }
                }
            }
            catch_up(&mut sequencer.steps, visit.steps.end);
            blocks.push(std::mem::take(&mut sequencer.steps));
        }

        let arrival = |&parameter: &Value| match self.of(parameter).assigned {
            Assignment::Register(register) => Some((parameter, self.register(register))),
            Assignment::Open | Assignment::Memory => None,
        };
        let mut arrivals =
            Vec::from_iter(function.blocks.iter().flat_map(|block| &block.parameters).filter_map(arrival));
        arrivals.sort_unstable_by_key(|&(parameter, _)| parameter);
        let (mut residents, mut entries) = (Vec::with_capacity(self.residents.len()), Vec::with_capacity(blocks.len()));
        for visit in &self.visits {
            let first = residents.len();
            residents
                .extend(self.residents[visit.entry.clone()].iter().map(|it| (it.value, self.register(it.register))));
            entries.push(first..residents.len());
        }
        let (spills, places, is_crowded) = (sequencer.spills, std::mem::take(&mut self.places), self.slack_mattered);
        Ok(Allocated { blocks, places, spills, spill_of, arrivals, residents, entries, is_crowded })
    }

    fn storage(&self) -> Storage {
        let in_memory = |holding: &Holding| holding.assigned == Assignment::Memory;
        let mut spilled: Vec<bool> = self.values.iter().map(in_memory).collect();
        // Of storing a value at once, by the weights of the blocks.
        let (mut saving, mut affinities) = (vec![0; self.values.len()], Vec::new());
        for (visit, block) in self.visits.iter().zip(&self.function.blocks) {
            let weight = i128::from(block.weight.max(1));
            visit.drafts.iter().flat_map(|drafts| &self.drafts[drafts.clone()]).for_each(|(_, draft)| match draft {
                Draft::Written(value, _) => saving[value.index()] -= weight,
                Draft::Evicted(value, _) => {
                    saving[value.index()] += weight;
                    spilled[value.index()] = true;
                }
                Draft::Moves { moves, .. } => {
                    let to_memory = self.moves[moves.clone()].iter().filter(|edge| edge.to.is_none());
                    to_memory.for_each(|edge| affinities.push((weight, edge.value, edge.becomes)));
                }
            });
        }
        affinities.sort_by_key(|&(weight, ..)| Reverse(weight));
        let affinities = affinities.into_iter().map(|(_, argument, parameter)| (argument, parameter));
        let (spills, spill_of) = spills::assign(self.function, self.liveness, &spilled, affinities);
        let at_once = |value: usize| spilled[value] && saving[value] >= 0 && !in_memory(&self.values[value]);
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
        let (exit, start) = (self.visits[block].exit.clone(), self.liveness.start(to.index()));
        for &Resident { value, register, stored, .. } in &self.residents[exit.clone()] {
            let holding = &mut self.values[value.index()];
            (holding.home, holding.stored) = (Some(register), stored);
        }
        // `spared` has the registers whose values are in no spill on either side.
        let (first, mut spared, mut is_idle) = (self.moves.len(), 0 as Units, true);
        let mut edge = |value: Value, becomes: Value, to| {
            let Holding { home: from, stored, .. } = self.values[value.index()];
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
            self.draft(Draft::Moves { moves: first..self.moves.len(), live: 0 });
        }
    }
}
