//! Turns the walk's drafts into code: joins the two sides of each jump, and decides where each spilled value is stored.

use std::cmp::Reverse;

use super::parallel::{Location, Sequencer, Transfer};
use super::{Allocator, Assignment, Draft, Move, spills};
use crate::Error;
use crate::allocated::{Allocated, Step};
use crate::ssa::{Exit, Value};

impl Allocator<'_> {
    pub(super) fn resolve(&mut self) -> Result<Allocated, Error> {
        let function = self.function;
        (0..function.blocks.len()).for_each(|block| self.join(block));

        // A value is stored once where it is written, or else each time it loses its register, whichever runs less.
        let mut spilled: Vec<bool> = self.assigned.iter().map(|&assigned| assigned == Assignment::Memory).collect();
        let mut saving = vec![0; function.values.len()];
        let mut affinities = Vec::new();
        for (drafts, block) in self.drafts.iter().zip(&function.blocks) {
            let weight = i128::from(block.weight.max(1));
            for draft in drafts {
                match draft {
                    Draft::Written(value, _) => saving[value.index()] -= weight,
                    Draft::Evicted(value, _) => {
                        saving[value.index()] += weight;
                        spilled[value.index()] = true;
                    }
                    Draft::Moves { moves, .. } => {
                        let to_memory = moves.iter().filter(|edge| edge.to.is_none());
                        affinities.extend(to_memory.map(|edge| (weight, edge.value, edge.becomes)));
                    }
                    Draft::Step(_) => {}
                }
            }
        }
        let is_stored_at_once = |value: Value| {
            spilled[value.index()] && saving[value.index()] >= 0 && self.assigned[value.index()] != Assignment::Memory
        };
        affinities.sort_by_key(|&(weight, ..)| Reverse(weight));
        let affinities = affinities.into_iter().map(|(_, argument, parameter)| (argument, parameter));
        let (spills, spill_of) = spills::assign(function, self.liveness, &spilled, affinities);

        let spill = |value: Value| {
            spill_of[value.index()].ok_or_else(|| Error::Internal(format!("{value:?} is read before it is written")))
        };
        let mut sequencer = Sequencer::new(self.context, spills, self.used);
        let mut blocks = Vec::new();
        for drafts in std::mem::take(&mut self.drafts) {
            sequencer.steps.reserve(drafts.len());
            for draft in drafts {
                match draft {
                    Draft::Written(value, from) | Draft::Evicted(value, from) => {
                        if is_stored_at_once(value) == matches!(draft, Draft::Written(..)) {
                            sequencer.steps.push(Step::Spill {
                                class: function.class_of(value),
                                from,
                                to: spill(value)?,
                            });
                        }
                    }
                    Draft::Moves { ref moves, live } => {
                        let mut transfers = Vec::new();
                        for &Move { value, from, becomes, to, stored } in moves {
                            let to = to
                                .map_or_else(|| spill(becomes).map(Location::Spill), |to| Ok(Location::Register(to)))?;
                            let own = spill_of[value.index()].filter(|_| stored || is_stored_at_once(value));
                            let from = match from {
                                _ if own.map(Location::Spill) == Some(to) => to,
                                Some(register) => Location::Register(register),
                                None if self.is_constant(value) => Location::Constant(value),
                                None => Location::Spill(spill(value)?),
                            };
                            let classes = [value, becomes].map(|value| function.class_of(value));
                            transfers.push(Transfer { from, to, classes });
                        }
                        sequencer.sequence(transfers, live)?;
                    }
                    Draft::Step(step) => sequencer.steps.push(step),
                }
            }
            blocks.push(std::mem::take(&mut sequencer.steps));
        }
        let arrival = |assigned: &Assignment| if let Assignment::Register(it) = assigned { Some(*it) } else { None };
        Ok(Allocated {
            blocks,
            spills: sequencer.spills,
            spill_of,
            is_crowded: self.slack_mattered,
            arrivals: self.assigned.iter().map(arrival).collect(),
            entered: self
                .entries
                .iter()
                .map(|all| all.iter().fold(0, |units, it| units | self.units(it.value, it.register)))
                .collect(),
        })
    }

    /// Ends a block that jumps with what brings its registers into the state that the other block is entered in.
    fn join(&mut self, block: usize) {
        let Exit::Jump(to, arguments) = &self.function.blocks[block].exit else { return };
        let (entry, start) = (&self.entries[to.index()], self.liveness.start(to.index()));
        let mut drafts = Vec::new();
        for resident in self.exits[block].iter().filter(|resident| !resident.stored) {
            let there = entry.iter().find(|there| there.value == resident.value);
            if self.liveness.is_live(resident.value, start) && there.is_none_or(|there| there.stored) {
                drafts.push(Draft::Evicted(resident.value, resident.register));
            }
        }
        let edge = |value: Value, becomes: Value, to| {
            let here = self.leaving(block, value);
            Move {
                value,
                from: here.map(|here| here.register),
                becomes,
                to,
                stored: here.is_none_or(|here| here.stored),
            }
        };
        let staying = entry.iter().filter(|there| self.liveness.hull(there.value).start <= start);
        let mut moves: Vec<Move> = staying.map(|there| edge(there.value, there.value, Some(there.register))).collect();
        for (&argument, &parameter) in arguments.iter().zip(&self.function.blocks[to.index()].parameters) {
            let register =
                if let Assignment::Register(to) = self.assigned[parameter.index()] { Some(to) } else { None };
            moves.push(edge(argument, parameter, register));
        }
        drafts.push(Draft::Moves { moves, live: 0 });
        self.drafts[block].extend(drafts);
    }
}
