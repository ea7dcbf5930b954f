//! Follows the steps that make and unmake a frame, to tell an unwinder after each where the caller's registers are.
//!
//! A frame is made in the first block and unmade in each that returns, so every other block starts as the first one ends.
//! A register that must be preserved is saved before anything writes it, so its first store there is its save.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::program::{Address, Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use crate::operands::signed_immediate;

/// So many bytes and units of the scalable bank.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Distance {
    pub bytes: i64,
    pub units: i64,
}

/// The *top* of a frame is the stack pointer before the call, which DWARF calls the canonical frame address.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    /// The top is this far above a register.
    Top(Register, Distance),
    /// The caller's value is so many bytes from the top.
    Saved(Register, i64),
    Restored(Register),
}

type Changes<'c> = dyn FnMut(Change) + 'c;

/// What a register holds: the top so many times, and a distance.
#[derive(Clone, Copy)]
struct Sum {
    tops: i64,
    bytes: i64,
    units: i64,
}

impl Sum {
    const ZERO: Sum = Sum { tops: 0, bytes: 0, units: 0 };

    fn number(bytes: i64) -> Sum {
        Sum { bytes, ..Sum::ZERO }
    }

    /// `self + other * factor`.
    fn plus(self, other: Sum, factor: i64) -> Sum {
        let part = |own: i64, other: i64| own.wrapping_add(other.wrapping_mul(factor));
        Sum {
            tops: part(self.tops, other.tops),
            bytes: part(self.bytes, other.bytes),
            units: part(self.units, other.units),
        }
    }

    /// The bytes, if the rest is just so many tops.
    fn bytes_past(self, tops: i64) -> Option<i64> {
        (self.tops == tops && self.units == 0).then_some(self.bytes)
    }
}

#[derive(Clone)]
pub(crate) struct Follower<'a> {
    target: &'a Target,
    preserved: &'a [Register],
    /// The registers that a frame's code computes in, starting with the stack pointer and the frame pointer.
    held: [(Register, Option<Sum>); 4],
    saved: SmallVec<[(Register, i64); 16]>,
    is_entry: bool,
}

impl<'a> Follower<'a> {
    pub fn new(target: &'a Target, preserved: &'a [Register]) -> Follower<'a> {
        let (frame, stack) = (&target.frame, target.frame.stack);
        let pushed = if stack.link.is_none() { i64::from(target.pointer_bits / 8) } else { 0 };
        let others = [frame.scratch, frame.scalable.map(|it| it.spare)].map(|it| it.unwrap_or(stack.pointer));
        let mut held = [stack.pointer, stack.frame_pointer, others[0], others[1]].map(|register| (register, None));
        held[0].1 = Some(Sum { tops: 1, bytes: -pushed, units: 0 });
        Follower { target, preserved, held, saved: SmallVec::new(), is_entry: true }
    }

    /// For any later block, once the first has been followed.
    pub fn later(&self) -> Follower<'a> {
        Follower { is_entry: false, ..self.clone() }
    }

    /// The frame pointer serves only while the stack pointer is rounded down, since otherwise it may be allocated.
    pub fn top(&self) -> Option<Change> {
        self.held[..2].iter().find_map(|&(register, sum)| {
            let Sum { bytes, units, .. } = sum.filter(|sum| sum.tops == 1)?;
            Some(Change::Top(register, Distance { bytes: bytes.wrapping_neg(), units: units.wrapping_neg() }))
        })
    }

    /// Whether there is anything to unmake.
    pub fn has_frame(&self) -> bool {
        !self.saved.is_empty() || self.top() != Follower::new(self.target, &[]).top()
    }

    /// Tells what holds anew once these steps have all run.
    pub fn follow(&mut self, steps: &[Op], changes: &mut Changes) {
        steps.iter().for_each(|step| self.step(step, changes));
    }

    fn step(&mut self, step: &Op, changes: &mut Changes) {
        let (pointer, top) = self.held[0];
        let word = Sum::number((self.target.pointer_bits / 8).into());
        match *step {
            Op::Push(register) => {
                let lowered = top.map(|top| top.plus(word, -1));
                self.write(pointer, |_| lowered, changes);
                self.store(register, lowered, changes);
            }
            Op::Pop(register) => {
                self.write(pointer, |_| Some(top?.plus(word, 1)), changes);
                self.load(register, top, changes);
            }
            Op::Locate(_, register) => self.write(register, |_| None, changes),
            Op::Run { instruction, ref inputs, output } => {
                if !self.access(instruction, inputs, output, changes)
                    && let Some(output) = output
                {
                    self.write(output, |this| this.result(instruction, inputs), changes);
                }
            }
            _ => {}
        }
    }

    fn sum(&self, register: Register) -> Option<Sum> {
        self.held.iter().find(|held| held.0 == register)?.1
    }

    fn write(&mut self, register: Register, sum: impl FnOnce(&Self) -> Option<Sum>, changes: &mut Changes) {
        let Some(place) = self.held.iter().position(|held| held.0 == register) else { return };
        let before = self.top();
        self.held[place].1 = sum(self);
        self.top().filter(|&after| Some(after) != before).into_iter().for_each(changes);
    }

    fn result(&self, instruction: InstructionId, inputs: &[Operand]) -> Option<Sum> {
        let frame = &self.target.frame;
        let input = |index: usize| match *inputs.get(index)? {
            Operand::Register(register) => self.sum(register),
            Operand::Immediate(value) => {
                let signed = signed_immediate(self.target[instruction].inputs[index], value);
                Some(Sum::number(signed.unwrap_or(value as i64)))
            }
            Operand::Address(_) => None,
        };
        if instruction == frame.add || instruction == frame.add_immediate {
            return Some(input(0)?.plus(input(1)?, 1));
        }
        if Some(instruction) == frame.moves(frame.word).copy
            || inputs.len() == 1 && frame.sources.contains(&instruction)
        {
            return input(0);
        }
        match frame.scalable? {
            it if instruction == it.unit_bytes => Some(Sum { units: 1, ..Sum::ZERO }),
            it if instruction == it.subtract => Some(input(0)?.plus(input(1)?, -1)),
            it if instruction == it.multiply => Some(Sum::ZERO.plus(input(0)?, input(1)?.bytes_past(0)?)),
            it if instruction == it.shift_left => Some(Sum::ZERO.plus(input(0)?, 1 << input(1)?.bytes_past(0)?)),
            _ => None,
        }
    }

    /// Follows a load or a store of a whole register in the frame, if that is what an instruction is.
    fn access(
        &mut self,
        id: InstructionId,
        inputs: &[Operand],
        output: Option<Register>,
        changes: &mut Changes,
    ) -> bool {
        let address = inputs.iter().find_map(|input| match *input {
            Operand::Address(Address::Sum { base, index: None, offset }) => {
                Some(self.sum(base)?.plus(Sum::number(offset), 1))
            }
            _ => None,
        });
        let Some(address) = address else { return false };
        let mut all = self.target.classes.iter().zip(&self.target.frame.moves);
        let moved = all.find(|(class, moves)| !class.bits.scalable && [moves.load, moves.store].contains(&Some(id)));
        let stored =
            || inputs.iter().find_map(|input| if let Operand::Register(it) = *input { Some(it) } else { None });
        let Some(((class, _), first)) = moved.zip(output.or_else(stored)) else { return false };
        let unit_bytes = Sum::number((class.bits.min / 8 / u32::from(class.span)).into());
        for unit in 0..class.span {
            let register = Register { unit: first.unit + unit, ..first };
            let address = Some(address.plus(unit_bytes, unit.into()));
            match output {
                Some(_) => self.load(register, address, changes),
                None => self.store(register, address, changes),
            }
        }
        true
    }

    fn store(&mut self, register: Register, address: Option<Sum>, changes: &mut Changes) {
        let stack = self.target.frame.stack;
        if self.is_entry
            && register != stack.pointer
            && (self.preserved.contains(&register) || [stack.link, Some(stack.frame_pointer)].contains(&Some(register)))
            && self.saved.iter().all(|saved| saved.0 != register)
            && let Some(offset) = address.and_then(|address| address.bytes_past(1))
        {
            self.saved.push((register, offset));
            changes(Change::Saved(register, offset));
        }
    }

    fn load(&mut self, register: Register, address: Option<Sum>, changes: &mut Changes) {
        self.write(register, |_| None, changes);
        let is_restored = |offset| self.saved.contains(&(register, offset));
        if address.and_then(|address| address.bytes_past(1)).is_some_and(is_restored) {
            changes(Change::Restored(register));
        }
    }
}
