//! What the statements of [`crate::ssa`] read and write.

use lanelaw_model::instruction::{Constraint, Effect, Instruction};
use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;

use crate::ssa::{
    Address, Base, BlockId, Callee, Constant, Exit, Function, Memory, Operand, Statement, Value, ValueInfo,
};

impl Operand {
    pub(crate) fn values(self) -> impl Iterator<Item = Value> {
        let (first, second) = match self {
            Operand::Register(value) => (Some(value), None),
            Operand::Immediate(_) => (None, None),
            Operand::Address(Address { base, index, .. }) => {
                (if let Base::Register(value) = base { Some(value) } else { None }, index.map(|(value, _)| value))
            }
        };
        first.into_iter().chain(second)
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (first, second) = match self {
            Operand::Register(value) => (Some(value), None),
            Operand::Immediate(_) => (None, None),
            Operand::Address(Address { base, index, .. }) => (
                if let Base::Register(value) = base { Some(value) } else { None },
                index.as_mut().map(|(value, _)| value),
            ),
        };
        first.into_iter().chain(second)
    }

    pub(crate) fn value(self) -> Option<Value> {
        if let Operand::Register(value) = self { Some(value) } else { None }
    }
}

impl Statement {
    pub(crate) fn each_read(&self, mut visit: impl FnMut(Value)) {
        match self {
            Statement::Run { inputs, .. } => inputs.iter().for_each(|input| input.values().for_each(&mut visit)),
            Statement::Call(call) => {
                call.arguments.iter().for_each(|&(value, _)| visit(value));
                if let Callee::Indirect(value) = call.callee {
                    visit(value);
                }
            }
        }
    }

    pub(crate) fn each_read_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Statement::Run { inputs, .. } => inputs.iter_mut().flat_map(Operand::values_mut).for_each(visit),
            Statement::Call(call) => {
                call.arguments.iter_mut().for_each(|(value, _)| visit(value));
                if let Callee::Indirect(value) = &mut call.callee {
                    visit(value);
                }
            }
        }
    }

    pub(crate) fn writes(&self) -> impl Iterator<Item = Value> + '_ {
        let (output, results) = match self {
            Statement::Run { output, .. } => (*output, &[][..]),
            Statement::Call(call) => (None, &call.results[..]),
        };
        output.into_iter().chain(results.iter().map(|&(value, _)| value))
    }

    /// The memory that the statement touches, if it is a load or a store.
    pub(crate) fn touch(&self, target: &Target) -> Option<Touch> {
        let Statement::Run { instruction, inputs, memory: Some(memory), .. } = self else { return None };
        let (access, stores) = match target[*instruction].effect {
            Effect::Loads(access) => (access, false),
            Effect::Stores(access) => (access, true),
            _ => return None,
        };
        let address = inputs.iter().find_map(|input| match input {
            Operand::Address(address) => Some(*address),
            _ => None,
        });
        let vscale = target.vscales.iter().copied().max().unwrap_or(1);
        let back = if target[*instruction].rounds_down { access.bytes - 1 } else { 0 };
        let address = address
            .filter(|_| !target[*instruction].scatters)
            .map(|address| Address { offset: address.offset.wrapping_sub(back.into()), ..address });
        Some(Touch { address, bytes: u64::from(access.bytes + back) * u64::from(vscale), memory: *memory, stores })
    }
}

/// A load or a store, as far as ordering is concerned.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub address: Option<Address>,
    /// At most this many.
    pub bytes: u64,
    pub memory: Memory,
    pub stores: bool,
}

impl Touch {
    /// Whether the two may share a byte, on a target whose addresses wrap at `pointer_bits`.
    pub fn may_overlap(&self, other: &Touch, pointer_bits: u32) -> bool {
        let apart = |a: Address, b: Address| {
            let ahead = |from: i64, to: i64| to.wrapping_sub(from) as u64 & (u64::MAX >> (64 - pointer_bits));
            (a.base, a.index) == (b.base, b.index)
                && ahead(a.offset, b.offset) >= self.bytes
                && ahead(b.offset, a.offset) >= other.bytes
        };
        self.memory.object.may_overlap(other.memory.object)
            && !self.address.zip(other.address).is_some_and(|(a, b)| apart(a, b))
    }
}

impl Exit {
    pub(crate) fn each_read(&self, visit: impl FnMut(Value)) {
        match self {
            Exit::Jump(_, arguments) => arguments.iter().copied().for_each(visit),
            Exit::Branch { inputs, .. } => inputs.iter().flat_map(|input| input.values()).for_each(visit),
            Exit::Return(results) => results.iter().map(|&(value, _)| value).for_each(visit),
            Exit::Unreachable => {}
        }
    }

    pub(crate) fn each_read_mut(&mut self, visit: impl FnMut(&mut Value)) {
        match self {
            Exit::Jump(_, arguments) => arguments.iter_mut().for_each(visit),
            Exit::Branch { inputs, .. } => inputs.iter_mut().flat_map(Operand::values_mut).for_each(visit),
            Exit::Return(results) => results.iter_mut().map(|(value, _)| value).for_each(visit),
            Exit::Unreachable => {}
        }
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = BlockId> + use<> {
        let pair = match self {
            Exit::Jump(to, _) => [Some(*to), None],
            Exit::Branch { then, otherwise, .. } => [Some(*then), Some(*otherwise)],
            Exit::Return(_) | Exit::Unreachable => [None, None],
        };
        pair.into_iter().flatten()
    }
}

impl Function {
    pub(crate) fn class_of(&self, value: Value) -> ClassId {
        self.values[value.index()].class
    }

    pub(crate) fn constant_of(&self, value: Value) -> Option<&Constant> {
        self.values[value.index()].constant.as_ref()
    }

    pub(crate) fn fresh(&mut self, class: ClassId, constant: Option<Constant>) -> Value {
        self.values.push(ValueInfo { class, constant });
        Value::new(self.values.len() - 1)
    }

    /// How many operands read each value.
    pub(crate) fn read_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        for block in &self.blocks {
            block.statements.iter().for_each(|statement| statement.each_read(|value| counts[value.index()] += 1));
            block.exit.each_read(|value| counts[value.index()] += 1);
        }
        counts
    }
}

pub(crate) fn tied_input(instruction: &Instruction) -> Option<usize> {
    match instruction.output?.constraint {
        Constraint::Tied(input) => Some(input),
        _ => None,
    }
}

/// The input that may change places with input `index`, if both are given as registers.
pub(crate) fn partner(instruction: &Instruction, inputs: &[Operand], index: usize) -> Option<usize> {
    let (a, b) = instruction.commutes.filter(|&(a, b)| inputs[a].value().and(inputs[b].value()).is_some())?;
    [(a, b), (b, a)].into_iter().find(|&(this, _)| this == index).map(|(_, other)| other)
}

/// The values of which the instruction overwrites one: that of its tied input, and any that could take its place.
pub(crate) fn overwritten(instruction: &Instruction, inputs: &[Operand]) -> impl Iterator<Item = Value> + use<> {
    let tied = tied_input(instruction);
    let other = tied.and_then(|tied| partner(instruction, inputs, tied));
    let value = |index: Option<usize>| inputs[index?].value();
    value(tied).into_iter().chain(value(other))
}
