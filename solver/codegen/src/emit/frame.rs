//! Lays out a function's frame, and writes the code that makes and unmakes it.
//!
//! From the caller's stack pointer downward there are: the return address if a call pushes it, the saved registers,
//! whatever has a scalable size, the other slots and spills, and the arguments of calls. A function that needs none of
//! these has no frame. The stack pointer is rounded down, and the frame pointer used, only when something needs more
//! alignment than a call gives.

use std::cmp::Reverse;

use lanelaw_model::instruction::Effect;
use lanelaw_model::program::Op;
use lanelaw_model::register::{Class, ClassId, ClassKind, Register};
use lanelaw_model::target::Target;

use super::descent::Descent;
use super::ops::{Sum, Writer};
use super::scalable;
use crate::Error;
use crate::allocated::{Allocated, SpillId, Step};
use crate::code::{Action, Code};
use crate::context::{Context, spill_alignment};
use crate::ssa::{Base, Slot};
use crate::units::{Units, members};

/// No frame has more bytes, so that every offset in one fits 32 bits.
pub(crate) const LARGEST_FRAME: u64 = 1 << 30;

pub(super) struct Frame {
    pointer: Register,
    frame_pointer: Register,
    pushed: Vec<Register>,
    /// Registers that are stored, each this far above the stack pointer as it is after `first`.
    stored: Vec<(Register, ClassId, i64)>,
    /// How far the stack pointer drops before the registers are stored, and how far it is then below the caller's.
    first: i64,
    depth: i64,
    /// How far it drops after that, in bytes and in scalable units, and what it is then rounded down to.
    second: (i64, i64),
    realigned: Option<u64>,
    /// The slots, and then the spills.
    places: Vec<Sum>,
    slots: usize,
    /// Scalable registers, which are stored once the stack pointer has settled.
    groups: Vec<(Register, ClassId, Sum)>,
}

impl Frame {
    pub fn new(context: &Context, code: &Code, allocated: &Allocated) -> Result<Frame, Error> {
        let (target, stack, function, calls) = (context.target, context.target.frame.stack, code.function, &code.calls);
        let lost_in_calls = calls.iter().fold(0, |lost, call| lost | !context.units.set(&call.preserved));
        let (written, link) = (written(context, code, allocated), context.units.set(stack.link.as_slice()));
        let mut saved = (written | lost_in_calls) & context.preserved | written & link;
        let in_groups = members(saved).filter(|&unit| scalable::is_scalable(target, context.units.register(unit)));
        let in_groups = in_groups.fold(0, |units, unit| units | 1 << unit);
        let groups = scalable::groups(context, in_groups)?;
        saved &= !in_groups;

        let classes = allocated.spills.iter().copied().chain(groups.iter().map(|&(_, class)| class));
        let locals: Vec<Slot> =
            function.slots.iter().copied().chain(classes.map(|class| room_for(target, class))).collect();
        let (growing, fixed): (Vec<Slot>, Vec<Slot>) = locals.iter().partition(|slot| slot.scalable);
        let outgoing = calls.iter().map(|call| call.stack_bytes).max().unwrap_or(0);
        let (mut offsets, bytes) = pack(&fixed, outgoing)?;
        let (unit_offsets, units) = scalable::lay_out(target, &growing)?;
        let alignments = locals.iter().map(|slot| slot.align).chain(calls.iter().map(|call| call.stack_alignment));
        let alignment = alignments.fold(if calls.is_empty() { 1 } else { stack.alignment }, u64::max);
        let realigns = alignment > stack.alignment;
        let drops_twice = realigns || !growing.is_empty();
        let fixed_bytes = bytes.next_multiple_of(growing.iter().map(|slot| slot.align).fold(stack.alignment, u64::max));

        saved |= context.units.set(realigns.then_some(stack.frame_pointer).as_slice());
        saved |= context.units.set(stack.link.filter(|_| !calls.is_empty()).as_slice());
        let spare = target.frame.scalable.filter(|_| !growing.is_empty()).map(|scalable| scalable.spare);
        saved |= context.units.set(spare.as_slice());

        let word = u64::from(target.pointer_bits / 8);
        let mut below = if stack.link.is_none() { word } else { 0 };
        let is_pushed = |register: &Register| stack.link.is_none() && register.bank == stack.pointer.bank;
        let (pushed, others): (Vec<_>, Vec<_>) =
            members(saved).map(|unit| context.units.register(unit)).partition(is_pushed);
        below += word * pushed.len() as u64;
        let after_pushes = below;
        let (mut stored, mut others) = (Vec::new(), others.into_iter().peekable());
        while let Some(register) = others.next() {
            let pair = pair_from(target, register)
                .filter(|_| others.next_if_eq(&Register { unit: register.unit + 1, ..register }).is_some());
            let class = pair.map_or_else(|| whole_unit(target, register), Ok)?;
            let room = room_for(target, class);
            below = (below + room.bytes).next_multiple_of(room.align);
            stored.push((register, class, below as i64));
        }

        // Where nothing is pushed, the stack pointer stays aligned all the time.
        let steady = if stack.link.is_some() { stack.alignment } else { word };
        let mut depth = below.next_multiple_of(steady);
        if !drops_twice {
            let bottom = (below + bytes).next_multiple_of(alignment.max(steady));
            let fits_red_zone = calls.is_empty() && bottom - depth <= function.red_zone;
            depth = if fits_red_zone { depth } else { bottom };
            offsets.iter_mut().for_each(|offset| *offset -= (bottom - depth) as i64);
        }
        stored.iter_mut().for_each(|(_, _, offset)| *offset = depth as i64 - *offset);

        let (mut offsets, mut unit_offsets) = (offsets.into_iter(), unit_offsets.into_iter());
        let place = |slot: &Slot| match slot.scalable {
            true => Some(Sum { units: unit_offsets.next()?, ..Sum::at(stack.pointer, fixed_bytes as i64) }),
            false => Some(Sum::at(stack.pointer, offsets.next()?)),
        };
        let mut places: Vec<Sum> = locals.iter().filter_map(place).collect();
        let of_groups = places.split_off(locals.len() - groups.len());
        Ok(Frame {
            pointer: stack.pointer,
            frame_pointer: stack.frame_pointer,
            pushed,
            stored,
            first: (depth - after_pushes) as i64,
            depth: depth as i64,
            second: if drops_twice { (fixed_bytes as i64, units) } else { (0, 0) },
            realigned: realigns.then_some(alignment),
            places,
            groups: groups.into_iter().zip(of_groups).map(|((register, class), at)| (register, class, at)).collect(),
            slots: function.slots.len(),
        })
    }

    pub fn spill(&self, spill: SpillId) -> Sum {
        self.places[self.slots + spill.index()]
    }

    /// `register` gives that of a base that is a value.
    #[inline]
    pub fn anchor(&self, base: Base, register: impl FnOnce() -> Register) -> Sum {
        match base {
            Base::Register(_) => Sum::at(register(), 0),
            Base::Slot(slot) => self.places[slot.index()],
            Base::Incoming if self.realigned.is_some() => Sum::at(self.frame_pointer, self.depth),
            Base::Incoming => Sum { units: self.second.1, ..Sum::at(self.pointer, self.depth + self.second.0) },
            Base::Outgoing => Sum::at(self.pointer, 0),
        }
    }

    /// About how many it takes to make or unmake.
    pub fn steps(&self) -> usize {
        let moves = [self.first != 0, self.second != (0, 0), self.realigned.is_some(), self.realigned.is_some()];
        self.pushed.len() + self.stored.len() + self.groups.len() + moves.into_iter().filter(|&moves| moves).count()
    }

    pub fn enter(&self, writer: &mut Writer) -> Result<(), Error> {
        writer.code.extend(self.pushed.iter().copied().map(Op::Push));
        let mut descent = Descent::default();
        descent.lower(writer, self.first, 0)?;
        for &(register, class, offset) in &self.stored {
            writer.store(class, register, Sum::at(self.pointer, offset))?;
        }
        if self.realigned.is_some() {
            writer.add(self.frame_pointer, self.pointer, 0)?;
        }
        descent.lower(writer, self.second.0, self.realigned.unwrap_or(0) as i64)?;
        writer.add_units(self.pointer, self.pointer, -self.second.1)?;
        if let Some(alignment) = self.realigned {
            writer.align_down(self.pointer, alignment)?;
        }
        self.groups.iter().try_for_each(|&(register, class, at)| writer.store(class, register, at))
    }

    pub fn leave(&self, writer: &mut Writer) -> Result<(), Error> {
        self.groups.iter().try_for_each(|&(register, class, at)| writer.load(class, at, register))?;
        if self.realigned.is_some() {
            writer.add(self.pointer, self.frame_pointer, 0)?;
        } else {
            writer.add_units(self.pointer, self.pointer, self.second.1)?;
            writer.add(self.pointer, self.pointer, self.second.0)?;
        }
        for &(register, class, offset) in &self.stored {
            writer.load(class, Sum::at(self.pointer, offset), register)?;
        }
        writer.add(self.pointer, self.pointer, self.first)?;
        writer.code.extend(self.pushed.iter().rev().copied().map(Op::Pop));
        Ok(())
    }
}

/// The offset of each slot above `start`, the most aligned lowest, and where the last ends.
pub(super) fn pack(slots: &[Slot], start: u64) -> Result<(Vec<i64>, u64), Error> {
    let mut order: Vec<usize> = (0..slots.len()).collect();
    order.sort_by_key(|&index| Reverse(slots[index].align));
    let (mut offsets, mut end) = (vec![0; slots.len()], Some(start));
    for index in order {
        let offset = end.and_then(|end| end.checked_next_multiple_of(slots[index].align.max(1)));
        offsets[index] = offset.unwrap_or(0) as i64;
        end = offset.and_then(|offset| offset.checked_add(slots[index].bytes));
    }
    let end = end.filter(|&end| end <= LARGEST_FRAME);
    Ok((offsets, end.ok_or_else(|| Error::Unsupported("the frame would be larger than 1 GiB".into()))?))
}

fn room_for(target: &Target, class: ClassId) -> Slot {
    if let Some(slot) = scalable::room_for(target, class) {
        return slot;
    }
    // A mask may reach memory only as a whole vector.
    let stored = target.frame.moves(class).store.and_then(|store| match target[store].effect {
        Effect::Stores(access) => Some(access.bytes),
        _ => None,
    });
    let bytes = stored.unwrap_or(0).max(target[class].bits.min.div_ceil(8)).into();
    Slot { bytes, align: spill_alignment(target, class), scalable: false }
}

/// The class that covers all of one unit.
fn whole_unit(target: &Target, register: Register) -> Result<ClassId, Error> {
    let covers = |class: &Class| {
        (class.kind, class.bank, class.bits)
            == (ClassKind::Data, register.bank, target.banks[register.bank.index()].unit_bits)
    };
    let class = target.classes.iter().position(covers).map(ClassId::new);
    class.ok_or_else(|| Error::Unsupported(format!("{} cannot save {register:?}", target.name)))
}

/// The class of two units that has a register from this one on.
fn pair_from(target: &Target, register: Register) -> Option<ClassId> {
    let fits =
        |class: &Class| (class.bank, class.span) == (register.bank, 2) && class.allocatable.contains(&register.unit);
    target.classes.iter().position(fits).map(ClassId::new)
}

/// The units that the function's own code writes.
fn written(context: &Context, code: &Code, allocated: &Allocated) -> Units {
    let mut all = 0;
    for (statement, outcome) in code.statements.iter().zip(&allocated.outcomes) {
        if let Action::Run(run) = &statement.action {
            all |= run.form.clobbers;
            if let (Some(register), Some(outlet)) = (outcome.output, &run.form.output) {
                all |= register.span(outlet.span);
            }
        }
    }
    for (_, step) in &allocated.steps {
        match *step {
            Step::Copy { class, to, .. } | Step::Reload { class, to, .. } => all |= to.span(context.target[class].span),
            Step::Make { constant, to, .. } => all |= to.span(code.of(constant).span),
            Step::Spill { .. } => {}
        }
    }
    all
}
