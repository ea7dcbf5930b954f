//! Turns moves that happen all at once into moves that happen one by one.
//!
//! A cycle is broken through a free register, or through the frame if there is none. A move into the frame from
//! anywhere but a register borrows one.

use lanelaw_model::register::ClassId;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::allocated::{SpillId, Step};
use crate::code::Point;
use crate::context::Context;
use crate::ssa::Value;
use crate::units::{Unit, Units};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Register(Unit),
    Spill(SpillId),
    Constant(Value),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub from: Location,
    pub to: Location,
    /// What the source holds, and what the destination will.
    pub classes: [ClassId; 2],
}

pub(super) struct Sequencer<'a> {
    context: &'a Context<'a>,
    /// Units that would have to be saved on entry if they were used.
    costly: Units,
    /// The point that the next steps come before.
    pub at: Point,
    pub steps: Vec<(Point, Step)>,
    pub spills: Vec<ClassId>,
    /// Spills that serve within one parallel move, and whether each is taken.
    temporaries: Vec<(SpillId, bool)>,
    work: Work,
}

#[derive(Default)]
struct Work {
    /// The transfers still to do that touch a register, of which there are few, and those that do not.
    with_register: Vec<Transfer>,
    within_memory: Vec<Transfer>,
    /// How many of them read each spill.
    readers: FxHashMap<SpillId, usize>,
    /// The registers that have their final contents.
    settled: Vec<(Unit, ClassId)>,
    untouchable: Units,
}

impl<'a> Sequencer<'a> {
    pub fn new(context: &'a Context<'a>, spills: Vec<ClassId>, used: Units) -> Sequencer<'a> {
        let (steps, temporaries, work) = Default::default();
        Sequencer { context, costly: context.preserved & !used, at: 0, steps, spills, temporaries, work }
    }

    /// Those of the `live` units that no transfer writes are left alone.
    pub fn sequence(&mut self, transfers: &[Transfer], live: Units) -> Result<(), Error> {
        // A lone transfer to or from a register waits for nothing, unless it overlaps itself.
        if let &[lone] = transfers
            && let (read, written) = (self.units(lone.from, lone.classes[0]), self.written(&lone))
            && read | written != 0
            && read & written == 0
        {
            self.work.untouchable = live & !written;
            self.work.settled.clear();
            return self.emit(lone);
        }
        let untouchable = transfers.iter().fold(live, |live, transfer| live & !self.written(transfer));
        // The last parallel move has left no transfer, and no reader.
        self.work.untouchable = untouchable;
        self.work.settled.clear();
        self.temporaries.iter_mut().for_each(|(_, taken)| *taken = false);
        transfers.iter().for_each(|&transfer| self.add(transfer));
        while !self.work.with_register.is_empty() || !self.work.within_memory.is_empty() {
            // Stores go first: they free registers, and some need one that is free.
            let is_store = |transfer: &Transfer| matches!(transfer.to, Location::Spill(_));
            let read = self.read();
            let ready = |transfer: &Transfer| match transfer.to {
                Location::Spill(spill) => self.work.readers.get(&spill).is_none_or(|&readers| readers == 0),
                _ => self.written(transfer) & read == 0,
            };
            let Work { with_register, within_memory, .. } = &self.work;
            let transfer = if let Some(index) = with_register.iter().position(|each| is_store(each) && ready(each)) {
                self.work.with_register.remove(index)
            } else if let Some(index) = within_memory.iter().rposition(ready) {
                self.work.within_memory.remove(index)
            } else if let Some(index) = with_register.iter().position(ready) {
                self.work.with_register.remove(index)
            } else if self.break_cycle()? {
                continue;
            } else {
                break;
            };
            if let Location::Spill(spill) = transfer.from {
                self.work.readers.entry(spill).and_modify(|readers| *readers -= 1);
            }
            self.emit(transfer)?;
            if let Location::Register(register) = transfer.to {
                self.work.settled.push((register, transfer.classes[1]));
            }
        }
        Ok(())
    }

    fn add(&mut self, transfer: Transfer) {
        if transfer.from == transfer.to {
            if let Location::Register(register) = transfer.to {
                self.work.settled.push((register, transfer.classes[1]));
            }
            return;
        }
        if let Location::Spill(spill) = transfer.from {
            *self.work.readers.entry(spill).or_default() += 1;
        }
        match (transfer.from, transfer.to) {
            (Location::Register(_), _) | (_, Location::Register(_)) => self.work.with_register.push(transfer),
            _ => self.work.within_memory.push(transfer),
        }
    }

    fn units(&self, location: Location, class: ClassId) -> Units {
        if let Location::Register(register) = location { register.span(self.context.target[class].span) } else { 0 }
    }

    fn written(&self, transfer: &Transfer) -> Units {
        self.units(transfer.to, transfer.classes[1])
    }

    fn read(&self) -> Units {
        self.work.with_register.iter().fold(0, |read, transfer| read | self.units(transfer.from, transfer.classes[0]))
    }

    fn busy(&self) -> Units {
        let settled =
            self.work.settled.iter().map(|&(register, class)| self.units(Location::Register(register), class));
        settled.fold(self.work.untouchable | self.read(), |busy, units| busy | units)
    }

    /// The registers of a class, the best first, with their units.
    fn registers(&self, class: ClassId) -> impl Iterator<Item = (Unit, Units)> {
        let registers = self.context.registers(class);
        registers.each().map(|unit| (unit, unit.span(registers.span)))
    }

    fn free_register(&self, class: ClassId, avoid: Units) -> Option<Unit> {
        let avoid = avoid | self.busy();
        let free = self.registers(class).filter(|(_, units)| units & avoid == 0);
        free.min_by_key(|(_, units)| units & self.costly != 0).map(|(register, _)| register)
    }

    fn temporary(&mut self, class: ClassId) -> Location {
        let free = self.temporaries.iter().position(|&(spill, taken)| !taken && self.spills[spill.index()] == class);
        let index = free.unwrap_or_else(|| {
            self.temporaries.push((SpillId::new(self.spills.len()), true));
            self.spills.push(class);
            self.temporaries.len() - 1
        });
        self.temporaries[index].1 = true;
        Location::Spill(self.temporaries[index].0)
    }

    /// Moves aside a source that stands in another transfer's way. Says whether there was one.
    fn break_cycle(&mut self) -> Result<bool, Error> {
        let all = || self.work.with_register.iter().chain(&self.work.within_memory);
        let written = self.work.with_register.iter().fold(0, |written, transfer| written | self.written(transfer));
        let in_register = all().find(|transfer| self.units(transfer.from, transfer.classes[0]) & written != 0);
        let in_spill = || all().next().and_then(|blocked| all().find(|transfer| transfer.from == blocked.to));
        let Some(&Transfer { from, classes: [class, _], .. }) = in_register.or_else(in_spill) else { return Ok(false) };
        let aside = self.free_register(class, written).map_or_else(|| self.temporary(class), Location::Register);
        self.divert(from, aside, class)?;
        Ok(true)
    }

    /// Copies `from` to `to`, and has every transfer that would have read the one read the other.
    fn divert(&mut self, from: Location, to: Location, class: ClassId) -> Result<(), Error> {
        self.emit(Transfer { from, to, classes: [class; 2] })?;
        let mut transfers = std::mem::take(&mut self.work.with_register);
        transfers.append(&mut self.work.within_memory);
        self.work.readers.clear();
        for transfer in transfers {
            self.add(if transfer.from == from { Transfer { from: to, ..transfer } } else { transfer });
        }
        Ok(())
    }

    fn emit(&mut self, Transfer { from, to, classes: [class, becomes] }: Transfer) -> Result<(), Error> {
        let step = match (from, to) {
            (Location::Register(from), Location::Register(to)) => Step::Copy { class, from, to },
            (Location::Register(from), Location::Spill(to)) => Step::Spill { class: becomes, from, to },
            (Location::Spill(from), Location::Register(to)) => Step::Reload { class, from, to },
            (Location::Constant(constant), Location::Register(to)) => {
                let maker = self.context.maker(constant, || self.busy());
                let maker =
                    maker.ok_or_else(|| Error::Unsupported("making a constant would spoil a register".into()))?;
                Step::Make { constant, maker, to }
            }
            _ => {
                let carrier = Location::Register(self.borrow(class)?);
                self.emit(Transfer { from, to: carrier, classes: [class; 2] })?;
                return self.emit(Transfer { from: carrier, to, classes: [class, becomes] });
            }
        };
        self.steps.push((self.at, step));
        Ok(())
    }

    /// A register that holds nothing. If need be, one is emptied into the frame, to be filled again later.
    fn borrow(&mut self, class: ClassId) -> Result<Unit, Error> {
        if let Some(register) = self.free_register(class, 0) {
            return Ok(register);
        }
        let candidate = self.registers(class).find(|(_, units)| units & self.work.untouchable == 0);
        let (register, units) = candidate.ok_or_else(|| Error::Internal("no register can carry a move".into()))?;
        let overlaps = |settled: &mut (Unit, ClassId)| settled.0.span(self.context.target[settled.1].span) & units != 0;
        let displaced: Vec<_> = self.work.settled.extract_if(.., overlaps).collect();
        for (register, class) in displaced {
            let (register, aside) = (Location::Register(register), self.temporary(class));
            self.divert(register, aside, class)?;
            self.add(Transfer { from: aside, to: register, classes: [class; 2] });
        }
        while let Some(&Transfer { from, classes: [class, _], .. }) =
            self.work.with_register.iter().find(|transfer| self.units(transfer.from, transfer.classes[0]) & units != 0)
        {
            let aside = self.temporary(class);
            self.divert(from, aside, class)?;
        }
        Ok(register)
    }
}
