//! Turns an allocation into a target's own instructions, around a frame.

mod configure;
mod frame;
mod narrow;
mod ops;
mod scalable;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::invariant::{Home, Invariant};
use lanelaw_model::program::{self, Address, Callee, Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

use crate::Error;
use crate::allocated::{Allocated, Anchor, Place, Step};
use crate::context::Context;
use crate::layout::{self, Leave, Piece};
use crate::loops::Loops;
use crate::operands::Touch;
use crate::packet;
use crate::ssa::{self, Base, Constant, Exit, Function, Memory, Object, Statement, Value};
use frame::Frame;
use ops::{Sum, Writer};

/// The finished function, and how many instructions it is expected to run, by the blocks' weights.
pub(crate) fn emit(
    context: &Context,
    function: &Function,
    loops: &Loops,
    allocated: &Allocated,
) -> Result<(program::Function, u128), Error> {
    let target = context.target;
    let frame = Frame::new(context, function, allocated)?;
    let mut emitter = Emitter { function, allocated, frame: &frame, writer: Writer::new(target), touches: Vec::new() };
    let (mut pieces, mut touches) = (Vec::with_capacity(function.blocks.len()), Vec::new());
    frame.enter(&mut emitter.writer)?;
    emitter.note_saves();
    for (number, (block, steps)) in function.blocks.iter().zip(&allocated.blocks).enumerate() {
        let mut statements = block.statements.iter();
        emitter.writer.code.reserve(steps.len() + 2);
        for step in steps {
            let statement = matches!(step, Step::Run { .. } | Step::Call { .. }).then(|| statements.next()).flatten();
            match (step, statement) {
                (Step::Call { pointer }, Some(Statement::Call(call))) => emitter.call(call, *pointer)?,
                _ => emitter.step(step)?,
            }
            if target.frame.packets.is_none() {
                continue;
            }
            emitter.note(match *step {
                Step::Spill { to, .. } => Some(frame_touch(Base::Outgoing, to.index() as i64, true)),
                Step::Reload { from, .. } => Some(frame_touch(Base::Outgoing, from.index() as i64, false)),
                _ => statement.and_then(|statement| statement.touch(target)),
            });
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
                emitter.note_saves();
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
        touches.push(std::mem::take(&mut emitter.touches));
        let is_header = loops.around(number).is_some_and(|blocks| blocks.start == number);
        let invariant = is_header.then(|| emitter.invariant(block));
        pieces.push(Piece { name: block.name.clone(), invariant, weight: block.weight.max(1), code, leave });
    }
    packet::overlap(target, loops, &mut pieces, &mut touches, &allocated.entered);
    for (piece, touches) in pieces.iter_mut().zip(touches) {
        piece.code = packet::form(target, std::mem::take(&mut piece.code), &touches);
    }
    narrow::drop_needless(target, &mut pieces);
    configure::place(target, loops, &mut pieces)?;

    let (blocks, cost) = layout::arrange(context.facts, pieces);
    let finished = program::Function {
        name: function.name.clone(),
        linkage: function.linkage,
        preserved: function.preserved.clone(),
        scalable_signature: has_scalable_signature(function, target),
        scalable_callees: scalable_callees(function, target),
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

fn scalable_callees(function: &Function, target: &Target) -> Vec<String> {
    let callee = |statement: &Statement| {
        let Statement::Call(call) = statement else { return None };
        let ssa::Callee::Direct(symbol) = &call.callee else { return None };
        let mut passed = call.arguments.iter().chain(&call.results);
        let is_scalable = passed.any(|&(value, _)| target[function.class_of(value)].bits.scalable);
        (is_scalable && !symbol.local).then(|| symbol.name.clone())
    };
    function.blocks.iter().flat_map(|block| &block.statements).filter_map(callee).collect()
}

struct Emitter<'a> {
    function: &'a Function,
    allocated: &'a Allocated,
    frame: &'a Frame,
    writer: Writer<'a>,
    /// For the writer's code so far.
    touches: Vec<Option<Touch>>,
}

/// An access to a saved register by its offset from [`Base::Incoming`], or else to a spill by its number. No pointer of
/// the source reaches either.
fn frame_touch(base: Base, offset: i64, stores: bool) -> Touch {
    let object = Object::Private(if base == Base::Incoming { u32::MAX - 1 } else { u32::MAX - 2 });
    let memory = Memory { object, align: 1, volatile: false };
    Touch { address: Some(ssa::Address { base, index: None, offset }), bytes: 1, memory, stores }
}

impl Emitter<'_> {
    fn invariant(&self, header: &ssa::Block) -> Invariant {
        let fact = |&parameter: &Value| {
            let (phis, allocated) = (&self.function.phis, self.allocated);
            let part = &phis[phis.binary_search_by_key(&parameter, |phi| phi.0).ok()?].1;
            let spilled = || {
                let Sum { offset, units, .. } = self.frame.spill(allocated.spill_of[parameter.index()]?);
                Some(Home::Frame { bytes: offset, units })
            };
            Some((allocated.arrivals[parameter.index()].map(Home::Register).or_else(spilled)?, part.clone()))
        };
        Invariant {
            block: header.name.escape_default().collect(),
            facts: header.parameters.iter().filter_map(fact).collect(),
            ahead: Vec::new(),
        }
    }

    /// Says what the code that has just been written touches, with its last step.
    fn note(&mut self, touch: Option<Touch>) {
        self.touches.resize(self.writer.code.len(), None);
        if let Some((last, touch)) = self.touches.last_mut().zip(touch) {
            *last = Some(touch);
        }
    }

    /// Likewise for the code that makes or unmakes the frame.
    fn note_saves(&mut self) {
        let touch = |op: &Op| {
            let Op::Run { inputs, output, .. } = op else { return None };
            inputs.iter().find_map(|input| match input {
                Operand::Address(Address::Sum { offset, .. }) => {
                    Some(frame_touch(Base::Incoming, *offset, output.is_none()))
                }
                _ => None,
            })
        };
        self.touches.extend(self.writer.code[self.touches.len()..].iter().map(touch));
    }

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
                if let (Some(unit), [Place::Register(pair)]) = (self.writer.target[instruction].projects, &inputs[..])
                    && output == Some(Register { unit: pair.unit + unit, ..*pair })
                {
                    return Ok(());
                }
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
