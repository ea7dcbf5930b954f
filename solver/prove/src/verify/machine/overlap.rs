//! A loop in whose packets the end of one round and the start of the next run side by side.
//!
//! Its invariant holds between the two, where no machine ever stands. So the packets are run twice: up to the invariant
//! without the members that are marked as the next round's, and from it with only those and the branch. The marks are
//! not trusted. It is checked that running the members in this order makes no difference.

use std::collections::BTreeSet;
use std::rc::Rc;

use lanelaw_model::assembly::{Content, Operand, Reading, Step, Timing};
use lanelaw_model::instruction::{Effect, Standing};
use lanelaw_model::register::{ClassId, Register};

use super::Member;
use crate::verify::memory::{Kind, Spot};
use crate::verify::{Outcome, Walk};

/// The packets from an invariant to the first branch.
pub struct Overlap {
    /// The first statement, and the one after the last.
    start: usize,
    end: usize,
    /// For each packet, the members of this round and those of the next.
    packets: Vec<[Vec<Member>; 2]>,
}

/// A space of the heap, or `None` for all the machine's own memory.
pub type Zone = Option<usize>;

/// The first packet in which the next round loads from a zone, and the last in which this round stores there.
#[derive(Default)]
pub struct Crossing {
    load: Option<usize>,
    store: Option<usize>,
}

/// The register units that a member may read and write.
#[derive(Default)]
struct Footprint {
    reads: BTreeSet<Register>,
    writes: BTreeSet<Register>,
    stores: bool,
    is_early: bool,
}

fn branches(step: &Step) -> bool {
    matches!(step, Step::Run(readings) if readings.iter().any(|reading| reading.label.is_some()))
}

impl<'a> Walk<'a> {
    /// The packets that come next, if some of their members are marked.
    pub(super) fn overlapping(&self) -> Outcome<Option<Rc<Overlap>>> {
        let (assembly, start) = (self.world.task.assembly, self.next);
        let (mut packets, mut end, mut is_marked) = (Vec::new(), start, false);
        while !assembly.begun.is_empty() && matches!(assembly.statements[end].content, Content::Code(_)) {
            let Ok(members) = self.members(&mut end) else { break };
            let is_begun = |(at, decoded): &Member| (*at..at + decoded.1).any(|at| assembly.begun.contains(&at));
            let is_last = members.iter().any(|member| branches(&member.1.0));
            is_marked |= members.iter().any(is_begun);
            let (next, own) = members.into_iter().partition(|member| is_begun(member) || branches(&member.1.0));
            packets.push([own, next]);
            if is_last && is_marked {
                return self.check_registers(&packets).map(|()| Some(Rc::new(Overlap { start, end, packets })));
            } else if is_last {
                break;
            }
        }
        Ok(None)
    }

    /// Runs this round's members, or else the next round's.
    pub(super) fn run_round(&mut self, overlap: &Overlap, is_next: bool, forks: &mut Vec<Walk<'a>>) -> Outcome<()> {
        for (number, packet) in overlap.packets.iter().enumerate() {
            self.next = overlap.end;
            self.step()?;
            self.accesses = Some(BTreeSet::new());
            let leaves = self.issue(packet[usize::from(is_next)].clone())?;
            self.check_accesses(overlap, number, is_next)?;
            // Whatever else the next round's loads have read may have changed by now.
            if is_next && packet[0].iter().any(|member| self.footprint(&member.1.0).is_some_and(|it| it.stores)) {
                self.heap.unseen_stores += 1;
            }
            self.leave(leaves, forks)?;
        }
        Ok(())
    }

    /// Notes an access for [`Walk::check_accesses`].
    pub fn watch(&mut self, spot: Spot, stores: bool) {
        let zone = if let Kind::Heap(space) = self.bases[spot.base].kind { Some(space) } else { None };
        self.accesses.iter_mut().for_each(|accesses| _ = accesses.insert((zone, stores)));
    }

    /// Takes in those of one packet. No load may be put off past a store to its zone, on this path or any other.
    fn check_accesses(&mut self, overlap: &Overlap, packet: usize, is_next: bool) -> Outcome<()> {
        let (accesses, mut crossings) = (self.accesses.take(), self.world.task.crossings.borrow_mut());
        for (zone, stores) in accesses.into_iter().flatten() {
            let Crossing { load, store } = crossings.entry((overlap.start, zone)).or_default();
            if stores {
                *store = (*store).max(Some(packet));
            } else if is_next {
                *load = Some(load.map_or(packet, |first| first.min(packet)));
            }
            if load.is_some() && load <= store {
                return Err(self.doubt("that the next round's load may come before this round's store"));
            }
        }
        Ok(())
    }

    /// No member that is put off may store, or share a register with one that it is put off past, unless it still sees
    /// and leaves what it did.
    fn check_registers(&self, packets: &[[Vec<Member>; 2]]) -> Outcome<()> {
        let refusal = || self.doubt("that these rounds of a loop may overlap");
        let footprints = |members: &[Member]| {
            members.iter().map(|member| self.footprint(&member.1.0)).collect::<Option<Vec<_>>>().ok_or_else(refusal)
        };
        let mut put_off = Vec::<(usize, Footprint)>::new();
        for (number, [own, next]) in packets.iter().enumerate() {
            put_off.extend(footprints(next)?.into_iter().map(|footprint| (number, footprint)));
            for own in footprints(own)? {
                // Within a packet all read what was there before it, but for what an early member writes.
                let may_pass = |(packet, next): &(usize, Footprint)| {
                    let is_beside = *packet == number;
                    next.writes.is_disjoint(&own.writes)
                        && (next.writes.is_disjoint(&own.reads) || is_beside && !next.is_early)
                        && (next.reads.is_disjoint(&own.writes) || is_beside && own.is_early && !next.is_early)
                };
                put_off.iter().all(may_pass).then_some(()).ok_or_else(refusal)?;
            }
        }
        put_off.iter().all(|it| !it.1.stores).then_some(()).ok_or_else(refusal)
    }

    /// `None` for a step that does more than an instruction does, or moves the stack pointer.
    fn footprint(&self, step: &Step) -> Option<Footprint> {
        let (target, mut footprint) = (self.target(), Footprint::default());
        let units = |first: Register, class: ClassId| {
            (0..target[class].span).map(move |step| Register { unit: first.unit + step, ..first })
        };
        match step {
            Step::Locate(_, register) => footprint.writes.extend([*register].into_iter().chain(target.frame.scratch)),
            // Every reading is true of the text, unless it is for another vector configuration.
            Step::Run(readings) => {
                let Reading { instruction, inputs, output, timing, .. } = readings.first()?;
                let instruction = &target[*instruction];
                (instruction.standing == Standing::Instruction && instruction.vectorwise.is_none()).then_some(())?;
                for (operand, input) in inputs.iter().zip(&instruction.inputs) {
                    match operand {
                        Operand::Register(register) => footprint.reads.extend(units(*register, input.class()?)),
                        Operand::Address(sum) => {
                            footprint.reads.extend(sum.base.into_iter().chain(sum.index.map(|it| it.0)))
                        }
                        Operand::Immediate(_) => {}
                    }
                }
                let written = output.zip(instruction.output).map(|(register, it)| units(register, it.class));
                footprint.writes.extend(written.into_iter().flatten().chain(instruction.clobbers.iter().copied()));
                footprint.stores = matches!(instruction.effect, Effect::Stores(_));
                footprint.is_early = *timing == Timing::Early;
            }
            _ => return None,
        }
        (!footprint.writes.contains(&target.frame.stack.pointer)).then_some(footprint)
    }
}
