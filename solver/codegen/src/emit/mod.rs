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
use crate::facts::Facts;
use crate::layout::{self, Leave, Piece};
use crate::operands::Touch;
use crate::packet::{self, Touches};
use crate::ssa::{self, Base, Constant, Exit, Function, Memory, Object, Statement, Value};
use frame::Frame;
pub(crate) use narrow::is_wide;
use ops::{Sum, Writer};

/// The finished function, and how many instructions it is expected to run, by the blocks' weights.
pub(crate) fn emit(
    context: &Context,
    function: &Function,
    allocated: &Allocated,
) -> Result<(program::Function, u128), Error> {
    let (target, facts, loops) = (context.target, context.facts, &context.loops);
    let frame = Frame::new(context, function, allocated)?;
    let mut emitter =
        Emitter { facts, function, allocated, frame: &frame, writer: Writer::new(target), touches: Vec::new() };
    let (mut pieces, mut touches) = (Vec::with_capacity(function.blocks.len()), Vec::new());
    frame.enter(&mut emitter.writer)?;
    emitter.note_saves(0);
    for (number, (block, steps)) in function.blocks.iter().zip(&allocated.blocks).enumerate() {
        let mut statements = block.statements.iter();
        emitter.writer.code.reserve(if steps.is_empty() { 0 } else { steps.len() + 2 });
        for step in steps {
            let statement = matches!(step, Step::Run { .. } | Step::Call { .. }).then(|| statements.next()).flatten();
            match (step, statement) {
                (&Step::Run { instruction, inputs, output }, _) => {
                    emitter.run(instruction, &allocated.places[inputs.range()], output)?
                }
                (Step::Call { pointer }, Some(Statement::Call(call))) => emitter.call(call, *pointer)?,
                _ => emitter.inserted(step)?,
            }
            if target.frame.packets.is_none() {
                continue;
            }
            match (step, statement) {
                (Step::Spill { to, .. }, _) => emitter.note(frame_touch(Base::Outgoing, to.index() as i64, true)),
                (Step::Reload { from, .. }, _) => emitter.note(frame_touch(Base::Outgoing, from.index() as i64, false)),
                (_, Some(Statement::Run { instruction, inputs, memory: memory @ Some(_), .. })) => {
                    facts.form(*instruction).touch(inputs, memory).into_iter().for_each(|touch| emitter.note(touch));
                }
                _ => {}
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
                let first = emitter.writer.code.len();
                frame.leave(&mut emitter.writer)?;
                emitter.note_saves(first);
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
        touches.extend(target.frame.packets.is_some().then(|| std::mem::take(&mut emitter.touches)));
        let is_header = loops.around(number).is_some_and(|blocks| blocks.start == number);
        let invariant = is_header.then(|| emitter.invariant(block));
        pieces.push(Piece { name: block.name.clone(), invariant, weight: block.weight.max(1), code, leave });
    }
    let entered = |block: usize| {
        let units = |&(value, register): &(Value, Register)| context.units.of(register, function.class_of(value));
        allocated.entering(block).iter().map(units).fold(0, |all, units| all | units)
    };
    packet::form(target, loops, &mut pieces, touches, entered);
    narrow::drop_needless(facts, &mut pieces);
    configure::place(facts, loops, &mut pieces)?;

    let (blocks, cost) = layout::arrange(context.facts, pieces);
    let finished = program::Function {
        name: function.name.clone(),
        linkage: function.linkage,
        preserved: function.preserved.clone(),
        scalable_signature: has_scalable_signature(function, target),
        scalable_callees: if context.has_calls { scalable_callees(function, target) } else { Vec::new() },
        blocks,
        pool: emitter.writer.into_pool(),
    };
    Ok((finished, cost))
}

fn escaped(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'));
    if is_plain { name.to_owned() } else { name.escape_default().collect() }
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
    facts: &'a Facts<'a>,
    function: &'a Function,
    allocated: &'a Allocated,
    frame: &'a Frame,
    writer: Writer<'a>,
    /// For the writer's code so far, on a target with packets.
    touches: Touches,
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
                let Sum { offset, units, .. } = self.frame.spill(allocated.spill_of(parameter)?);
                Some(Home::Frame { bytes: offset, units })
            };
            Some((allocated.arrival(parameter).map(Home::Register).or_else(spilled)?, part.clone()))
        };
        Invariant {
            block: escaped(&header.name),
            facts: header.parameters.iter().filter_map(fact).collect(),
            ahead: Vec::new(),
            begun: Vec::new(),
        }
    }

    /// Says what the last step that has been written touches.
    fn note(&mut self, touch: Touch) {
        self.touches.push((self.writer.code.len() - 1, touch));
    }

    /// Likewise for the steps from `first` on, which make or unmake the frame.
    fn note_saves(&mut self, first: usize) {
        let touch = |(index, op): (usize, &Op)| {
            let Op::Run { inputs, output, .. } = op else { return None };
            inputs.iter().find_map(|input| match input {
                Operand::Address(Address::Sum { offset, .. }) => {
                    Some((index, frame_touch(Base::Incoming, *offset, output.is_none())))
                }
                _ => None,
            })
        };
        if self.writer.target.frame.packets.is_some() {
            self.touches.extend(self.writer.code.iter().enumerate().skip(first).filter_map(touch));
        }
    }

    #[inline]
    fn run(&mut self, instruction: InstructionId, places: &[Place], output: Option<Register>) -> Result<(), Error> {
        if let [Place::Register(pair)] = *places
            && let Some(unit) = self.facts.form(instruction).projects
            && output == Some(Register { unit: pair.unit + unit, ..pair })
        {
            return Ok(());
        }
        let mut inputs = Vec::with_capacity(places.len());
        for place in places {
            match *place {
                Place::Register(register) => inputs.push(Operand::Register(register)),
                Place::Immediate(value) => inputs.push(Operand::Immediate(value)),
                Place::Address { base, index, offset } => {
                    inputs.push(self.address(instruction, base, index, offset)?)
                }
                Place::Memory(value) => inputs.push(self.memory(instruction, value)?),
            }
        }
        self.writer.code.push(Op::Run { instruction, inputs, output });
        Ok(())
    }

    /// A step that the allocator put in.
    fn inserted(&mut self, step: &Step) -> Result<(), Error> {
        match *step {
            Step::Copy { class, from, to } => self.writer.copy(class, from, to),
            Step::Spill { class, from, to } => self.writer.store(class, from, self.frame.spill(to)),
            Step::Reload { class, from, to } => self.writer.load(class, self.frame.spill(from), to),
            Step::Make { constant, maker, to } => {
                let constant = self.function.constant_of(constant).expect("only constants are made");
                self.writer.make(maker, constant, to);
                Ok(())
            }
            Step::Run { .. } | Step::Call { .. } => Err(Error::Internal("a step has no statement".into())),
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
        match (self.function.constant_of(value), self.allocated.spill_of(value)) {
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
