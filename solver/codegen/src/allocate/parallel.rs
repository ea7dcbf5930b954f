//! Turns moves that happen all at once into moves that happen one by one.
//!
//! A cycle is broken through a free register, or through the frame if there is none. A move into the frame from
//! anywhere but a register borrows one.

use lanelaw_model::register::ClassId;

use super::stores::Stores;
use crate::Error;
use crate::allocated::{SpillId, Step};
use crate::code::Point;
use crate::context::Context;
use crate::ssa::Value;
use crate::units::{Unit, Units};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// The transfers into registers that are still to do, of which there are few.
    loads: Vec<Transfer>,
    stores: Stores,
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
        // The last parallel move has left no transfer, and no temporary taken.
        self.work.untouchable = untouchable;
        self.work.settled.clear();
        transfers.iter().for_each(|&transfer| self.add(transfer));
        while !self.work.loads.is_empty() || !self.work.stores.is_empty() {
            if let Some(transfer) = self.take_ready() {
                self.emit(transfer)?;
                self.release(transfer.from);
                if let Location::Register(register) = transfer.to {
                    self.work.settled.push((register, transfer.classes[1]));
                }
            } else {
                self.break_cycle()?;
            }
        }
        Ok(())
    }

    /// Stores go first: they free registers, and some need one that is free.
    fn take_ready(&mut self) -> Option<Transfer> {
        let Work { loads, stores, .. } = &mut self.work;
        stores.take_ready(|spill| loads.iter().any(|load| load.from == spill)).or_else(|| {
            let read = self.read();
            let index = self.work.loads.iter().position(|load| self.written(load) & read == 0)?;
            Some(self.work.loads.remove(index))
        })
    }

    /// Notes that a place has one reader less.
    fn release(&mut self, from: Location) {
        let (Location::Spill(spill), Work { loads, stores, .. }) = (from, &mut self.work) else { return };
        stores.unlock(spill);
        if let Some((_, is_taken)) = self.temporaries.iter_mut().find(|temporary| temporary.0 == spill) {
            *is_taken = stores.reader(from).is_some() || loads.iter().any(|load| load.from == from);
        }
    }

    fn add(&mut self, transfer: Transfer) {
        match (transfer.from == transfer.to, transfer.to) {
            (true, Location::Register(register)) => self.work.settled.push((register, transfer.classes[1])),
            (true, _) => {}
            (false, Location::Spill(to)) => self.work.stores.add(to, transfer),
            (false, _) => self.work.loads.push(transfer),
        }
    }

    fn units(&self, location: Location, class: ClassId) -> Units {
        if let Location::Register(register) = location { register.span(self.context.target[class].span) } else { 0 }
    }

    fn written(&self, transfer: &Transfer) -> Units {
        self.units(transfer.to, transfer.classes[1])
    }

    /// What the transfers read, but for stores that read no register.
    fn sources(&self) -> impl Iterator<Item = (Location, ClassId)> {
        let stored = self.work.stores.sources().take_while(|source| matches!(source.0, Location::Register(_)));
        self.work.loads.iter().map(|load| (load.from, load.classes[0])).chain(stored)
    }

    fn source_in(&self, units: Units) -> Option<(Location, ClassId)> {
        self.sources().find(|&(from, class)| self.units(from, class) & units != 0)
    }

    fn read(&self) -> Units {
        self.sources().fold(0, |read, (from, class)| read | self.units(from, class))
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

    /// Moves aside a source that stands in another transfer's way.
    fn break_cycle(&mut self) -> Result<(), Error> {
        let written = self.work.loads.iter().fold(0, |written, load| written | self.written(load));
        let obstacle = self.source_in(written).or_else(|| self.work.stores.obstacle());
        let (from, class) = obstacle.ok_or_else(|| Error::Internal("a move waits for nothing".into()))?;
        let aside = self.free_register(class, written).map_or_else(|| self.temporary(class), Location::Register);
        self.divert(from, aside, class)
    }

    /// Copies `from` to `to`, and has every transfer that would have read the one read the other.
    fn divert(&mut self, from: Location, to: Location, class: ClassId) -> Result<(), Error> {
        self.emit(Transfer { from, to, classes: [class; 2] })?;
        self.work.loads.iter_mut().filter(|load| load.from == from).for_each(|load| load.from = to);
        while let Some(store) = self.work.stores.take_reader(from) {
            self.add(Transfer { from: to, ..store });
        }
        self.release(from);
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
        while let Some((from, class)) = self.source_in(units) {
            let aside = self.temporary(class);
            self.divert(from, aside, class)?;
        }
        Ok(register)
    }
}
