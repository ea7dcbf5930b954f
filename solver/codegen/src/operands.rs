//! What the statements of [`crate::ssa`] read and write.

use lanelaw_model::instruction::{Constraint, Input, Instruction};
use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use crate::ssa::{Address, Base, BlockId, Callee, Constant, Exit, Function, Operand, Statement, Value, ValueInfo};

/// The number that an immediate stands for, if its input reads it with a sign.
#[inline]
pub(crate) fn signed_immediate(input: Input, value: u64) -> Option<i64> {
    let Input::Immediate { bits, signed: true } = input else { return None };
    Some((value as i64) << (64 - bits) >> (64 - bits))
}

impl Operand {
    /// Whether it is an address that the instruction cannot encode.
    #[inline]
    pub(crate) fn is_far(&self, target: &Target, instruction: &Instruction) -> bool {
        let Operand::Address(address) = self else { return false };
        !(target.frame.encodes)(instruction, address.index.map(|it| it.1), address.offset)
    }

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

    #[inline(always)]
    pub(crate) fn each_value(&self, mut visit: impl FnMut(Value)) {
        match self {
            Operand::Register(value) => visit(*value),
            Operand::Immediate(_) => {}
            Operand::Address(address) => {
                if let Base::Register(value) = address.base {
                    visit(value);
                }
                if let Some((value, _)) = address.index {
                    visit(value);
                }
            }
        }
    }

    #[inline(always)]
    fn each_value_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Operand::Register(value) => visit(value),
            Operand::Immediate(_) => {}
            Operand::Address(Address { base, index, .. }) => {
                if let Base::Register(value) = base {
                    visit(value);
                }
                if let Some((value, _)) = index {
                    visit(value);
                }
            }
        }
    }

    #[inline]
    pub(crate) fn value(self) -> Option<Value> {
        if let Operand::Register(value) = self { Some(value) } else { None }
    }
}

impl Statement {
    #[inline(always)]
    pub(crate) fn each_read(&self, mut visit: impl FnMut(Value)) {
        match self {
            Statement::Run { inputs, .. } => {
                for input in inputs {
                    input.each_value(&mut visit);
                }
            }
            Statement::Call(call) => {
                call.arguments.iter().for_each(|&(value, _)| visit(value));
                if let Callee::Indirect(value) = call.callee {
                    visit(value);
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn each_read_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Statement::Run { inputs, .. } => {
                for input in inputs {
                    input.each_value_mut(&mut visit);
                }
            }
            Statement::Call(call) => {
                call.arguments.iter_mut().for_each(|(value, _)| visit(value));
                if let Callee::Indirect(value) = &mut call.callee {
                    visit(value);
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn each_write(&self, mut visit: impl FnMut(Value)) {
        match self {
            Statement::Run { output: Some(output), .. } => visit(*output),
            Statement::Run { output: None, .. } => {}
            Statement::Call(call) => call.results.iter().for_each(|&(value, _)| visit(value)),
        }
    }
}

impl Exit {
    #[inline]
    pub(crate) fn each_read(&self, mut visit: impl FnMut(Value)) {
        match self {
            Exit::Jump(_, arguments) => arguments.iter().copied().for_each(visit),
            Exit::Branch { inputs, .. } => inputs.iter().for_each(|input| input.each_value(&mut visit)),
            Exit::Return(results) => results.iter().map(|&(value, _)| value).for_each(visit),
            Exit::Unreachable => {}
        }
    }

    pub(crate) fn each_read_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Exit::Jump(_, arguments) => arguments.iter_mut().for_each(visit),
            Exit::Branch { inputs, .. } => inputs.iter_mut().for_each(|input| input.each_value_mut(&mut visit)),
            Exit::Return(results) => results.iter_mut().map(|(value, _)| value).for_each(visit),
            Exit::Unreachable => {}
        }
    }

    #[inline]
    pub(crate) fn targets(&self) -> SmallVec<[BlockId; 2]> {
        match *self {
            Exit::Jump(to, _) => SmallVec::from_buf_and_len([to; 2], 1),
            Exit::Branch { then, otherwise, .. } => SmallVec::from_buf([then, otherwise]),
            Exit::Return(_) | Exit::Unreachable => SmallVec::new(),
        }
    }
}

impl Function {
    #[inline]
    pub(crate) fn class_of(&self, value: Value) -> ClassId {
        self.values[value.index()].class
    }

    #[inline]
    pub(crate) fn constant_of(&self, value: Value) -> Option<&Constant> {
        self.values[value.index()].constant.as_ref()
    }

    pub(crate) fn fresh(&mut self, class: ClassId, constant: Option<Constant>) -> Value {
        self.values.push(ValueInfo { class, constant });
        Value::new(self.values.len() - 1)
    }
}

pub(crate) fn tied_input(instruction: &Instruction) -> Option<usize> {
    match instruction.output?.constraint {
        Constraint::Tied(input) => Some(input),
        _ => None,
    }
}
