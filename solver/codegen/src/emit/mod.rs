//! Turns an allocation into a target's own instructions, around a frame.

mod frame;
mod narrow;
mod ops;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::program::{self, Callee, Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

use crate::Error;
use crate::allocated::{Allocated, Anchor, Place, Step};
use crate::context::Context;
use crate::layout::{self, Leave, Piece};
use crate::ssa::{self, Constant, Exit, Function, Statement, Value};
use frame::Frame;
use ops::{Sum, Writer};

/// The finished function, and how many instructions it is expected to run, by the blocks' weights.
pub(crate) fn emit(
    context: &Context,
    function: &Function,
    allocated: &Allocated,
) -> Result<(program::Function, u128), Error> {
    let target = context.target;
    let frame = Frame::new(context, function, allocated)?;
    let mut emitter = Emitter { function, allocated, frame: &frame, writer: Writer::new(target) };
    let mut pieces = Vec::with_capacity(function.blocks.len());
    frame.enter(&mut emitter.writer)?;
    for (block, steps) in function.blocks.iter().zip(&allocated.blocks) {
        let mut calls = block.statements.iter().filter_map(|statement| match statement {
            Statement::Call(call) => Some(call),
            Statement::Run { .. } => None,
        });
        for step in steps {
            if let Step::Call { pointer } = *step {
                let call = calls.next().ok_or_else(|| Error::Internal("a call has no statement".into()))?;
                emitter.call(call, pointer)?;
            } else {
                emitter.step(step)?;
            }
        }
        let leave = match &block.exit {
            Exit::Jump(to, _) => Leave::Jump(to.index()),
            Exit::Branch { then, otherwise, .. } => {
                let Some(Op::Run { instruction, inputs, .. }) = emitter.writer.code.pop() else {
                    return Err(Error::Internal("a branch has no step".into()));
                };
                Leave::Branch { instruction, inputs, targets: [then.index(), otherwise.index()] }
            }
            Exit::Return(results) => {
                frame.leave(&mut emitter.writer)?;
                emitter.writer.code.extend(narrow::before(target, function, results));
                emitter.writer.code.push(Op::Return);
                Leave::Function
            }
            Exit::Unreachable => {
                emitter.writer.code.push(Op::Trap);
                Leave::Function
            }
        };
        let code = std::mem::take(&mut emitter.writer.code);
        pieces.push(Piece { name: block.name.clone(), weight: block.weight.max(1), code, leave });
    }
    narrow::drop_needless(target, &mut pieces);

    let (blocks, cost) = layout::arrange(target, pieces);
    let finished = program::Function {
        name: function.name.clone(),
        linkage: function.linkage,
        preserved: function.preserved.clone(),
        scalable_signature: has_scalable_signature(function, target),
        blocks,
        pool: emitter.writer.into_pool(),
    };
    Ok((finished, cost))
}

fn has_scalable_signature(function: &Function, target: &Target) -> bool {
    let results = function
        .blocks
        .iter()
        .flat_map(|block| if let Exit::Return(results) = &block.exit { &results[..] } else { &[] });
    function.parameters.iter().chain(results).any(|&(value, _)| target[function.class_of(value)].bits.scalable)
}

struct Emitter<'a> {
    function: &'a Function,
    allocated: &'a Allocated,
    frame: &'a Frame,
    writer: Writer<'a>,
}

impl Emitter<'_> {
    fn step(&mut self, step: &Step) -> Result<(), Error> {
        match *step {
            Step::Copy { class, from, to } => self.writer.copy(class, from, to),
            Step::Spill { class, from, to } => self.writer.store(class, from, self.frame.spill(to)),
            Step::Reload { class, from, to } => self.writer.load(class, self.frame.spill(from), to),
            Step::Make { constant, maker, to } => {
                let constant = self.function.constant_of(constant).expect("only constants are made");
                self.writer.make(maker, constant, to);
                Ok(())
            }
            Step::Run { instruction, ref inputs, output } => {
                let operand = |place: &Place| match *place {
                    Place::Register(register) => Ok(Operand::Register(register)),
                    Place::Immediate(value) => Ok(Operand::Immediate(value)),
                    Place::Address { base, index, offset } => self.address(instruction, base, index, offset),
                    Place::Memory(value) => self.memory(instruction, value),
                };
                let inputs = inputs.iter().map(operand).collect::<Result<_, _>>()?;
                self.writer.code.push(Op::Run { instruction, inputs, output });
                Ok(())
            }
            Step::Call { .. } => Err(Error::Internal("a call has no statement".into())),
        }
    }

    fn address(
        &mut self,
        user: InstructionId,
        base: Anchor,
        index: Option<(Register, u8)>,
        offset: i64,
    ) -> Result<Operand, Error> {
        let start = self.frame.anchor(base);
        self.writer.reach(user, Sum { index, offset: start.offset.wrapping_add(offset), ..start })
    }

    fn memory(&mut self, user: InstructionId, value: Value) -> Result<Operand, Error> {
        match (self.function.constant_of(value), self.allocated.spill_of[value.index()]) {
            (Some(Constant::Bytes(bytes)), _) => Ok(self.writer.literal(bytes)),
            (None, Some(spill)) => self.writer.reach(user, self.frame.spill(spill)),
            _ => Err(Error::Internal(format!("{value:?} is read from memory and is not there"))),
        }
    }

    fn call(&mut self, call: &ssa::Call, pointer: Option<Register>) -> Result<(), Error> {
        let callee = match (&call.callee, pointer) {
            (ssa::Callee::Direct(symbol), _) => Callee::Direct(symbol.clone()),
            (ssa::Callee::Indirect(_), Some(register)) => Callee::Indirect(register),
            (ssa::Callee::Indirect(_), None) => return Err(Error::Internal("a call has no callee".into())),
        };
        self.writer.code.extend(narrow::before(self.writer.target, self.function, &call.arguments));
        self.writer.code.push(Op::Call(callee));
        Ok(())
    }
}
