//! Turns an allocation into a target's own instructions, around a frame.

mod configure;
mod descent;
mod frame;
mod narrow;
mod ops;
mod pool;
mod scalable;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::invariant::{Home, Invariant};
use lanelaw_model::program::{self, Address, Callee, Op, Operand};
use lanelaw_model::target::Target;

use crate::Error;
use crate::allocated::{Allocated, Outcome, Place, Resident, Step};
use crate::code::{Action, Code, Run, Statement};
use crate::context::Context;
use crate::facts::{Facts, Given};
use crate::far;
use crate::layout::{self, Leave, Piece};
use crate::packet::{self, Touches};
use crate::ssa::{self, Base, Constant, Exit, Function, Memory, Object, Value};
use crate::touch::{Stem, Touch};
use crate::units::Units;
use frame::Frame;
pub(crate) use frame::LARGEST_FRAME;
pub(crate) use narrow::is_wide;
use ops::{Sum, Writer};

/// A function's own instructions, block by block. Its code and its allocation are no longer needed.
pub(crate) struct Written {
    /// All of it but its blocks.
    function: program::Function,
    pieces: Vec<Piece>,
    /// For each piece, on a target with packets: what its steps touch, and the units that hold anything when it starts.
    touches: Vec<Touches>,
    entered: Vec<Units>,
}

/// The finished function, and how many instructions it is expected to run, by the blocks' weights.
pub(crate) fn emit(context: &Context, code: &Code, allocated: &Allocated) -> Result<(program::Function, u128), Error> {
    write(context, code, allocated)?.arrange(context)
}

impl Written {
    /// See [`emit`].
    pub fn arrange(self, &Context { facts, ref loops, .. }: &Context) -> Result<(program::Function, u128), Error> {
        let Written { function, mut pieces, touches, entered } = self;
        if let Some(reader) = &facts.packets {
            packet::form(reader, loops, &mut pieces, touches, |block| entered[block]);
        }
        narrow::drop_needless(facts, &mut pieces);
        configure::place(facts, loops, &mut pieces)?;
        let (blocks, cost) = layout::arrange(facts, pieces);
        Ok((program::Function { blocks: far::detour(facts, blocks), ..function }, cost))
    }
}

pub(crate) fn write(context: &Context, code: &Code, allocated: &Allocated) -> Result<Written, Error> {
    let (target, facts, loops, function) = (context.target, context.facts, &context.loops, code.function);
    let (frame, has_packets) = (Frame::new(context, code, allocated)?, target.frame.packets.is_some());
    let (writer, touches) = (Writer::new(facts), Vec::new());
    let mut emitter = Emitter { facts, code, allocated, frame: &frame, writer, has_packets, touches };
    let (mut pieces, mut touches) = (Vec::with_capacity(function.blocks.len()), Vec::new());
    for (number, block) in function.blocks.iter().enumerate() {
        emitter.block(number)?;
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
        touches.extend(has_packets.then(|| std::mem::take(&mut emitter.touches)));
        let is_header = loops.around(number).is_some_and(|blocks| blocks.start == number);
        let invariant = is_header.then(|| emitter.invariant(number));
        pieces.push(Piece { name: block.name.clone(), invariant, weight: block.weight.max(1), code, leave });
    }
    let entered = |block: usize| allocated.entering(block).iter().fold(0, |all, it| all | it.register.span(it.span));
    let function = program::Function {
        name: function.name.clone(),
        linkage: function.linkage,
        preserved: function.preserved.clone(),
        scalable_signature: has_scalable_signature(function, target),
        scalable_callees: scalable_callees(code, target),
        blocks: Vec::new(),
        pool: emitter.writer.pool.entries,
    };
    Ok(Written { function, pieces, entered: (0..touches.len()).map(entered).collect(), touches })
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

fn scalable_callees(code: &Code, target: &Target) -> Vec<String> {
    let callee = |call: &&ssa::Call| {
        let ssa::Callee::Direct(symbol) = &call.callee else { return None };
        let mut passed = call.arguments.iter().chain(&call.results);
        let is_scalable = passed.any(|&(value, _)| target[code.class_of(value)].bits.scalable);
        (is_scalable && !symbol.local).then(|| symbol.name.clone())
    };
    code.calls.iter().filter_map(callee).collect()
}

struct Emitter<'a> {
    facts: &'a Facts<'a>,
    code: &'a Code<'a>,
    allocated: &'a Allocated,
    frame: &'a Frame,
    writer: Writer<'a>,
    has_packets: bool,
    /// For the writer's code so far, on a target with packets.
    touches: Touches,
}

/// An access to a saved register by its offset from [`Base::Incoming`], or else to a spill by its number. No pointer of
/// the source reaches either.
fn frame_touch(base: Base, offset: i64, stores: bool) -> Touch {
    let object = Object::Private(if base == Base::Incoming { u32::MAX - 1 } else { u32::MAX - 2 });
    let memory = Memory { object, align: 1, volatile: false };
    Touch { stem: Some(Stem::new(&ssa::Address { base, index: None, offset })), offset, bytes: 1, memory, stores }
}

impl Emitter<'_> {
    /// Writes all of a block but its jump or its return.
    #[inline(never)]
    fn block(&mut self, block: usize) -> Result<(), Error> {
        let (code, allocated, points) = (self.code, self.allocated, self.code.points(&(block..block + 1)));
        let (statements, mut at, mut steps) = (code.block(block), points.start, allocated.steps_within(points));
        self.writer.code.reserve(self.room(block, statements.len() + steps.count()));
        if block == 0 {
            self.frame.enter(&mut self.writer)?;
            self.note_saves(0);
        }
        for (statement, &outcome) in statements.iter().zip(&allocated.outcomes[code.starts[block]..]) {
            at += 2;
            while let Some(step) = steps.next_before(at) {
                self.step(step)?;
            }
            let places = &allocated.places[statement.reads.range()];
            match &statement.action {
                Action::Run(run) => {
                    self.run(statement, run, places, outcome)?;
                    if let Some(touch) = self.has_packets.then(|| code.touch(run)).flatten() {
                        self.note(touch);
                    }
                }
                Action::Call(call) => self.call(call, places)?,
                Action::Leave => {}
            }
        }
        Ok(())
    }

    /// About how many steps a block will have, if it has so many statements and moves with its exit.
    fn room(&self, block: usize, count: usize) -> usize {
        let entering = if block == 0 { self.frame.steps() } else { 0 };
        match self.code.function.blocks[block].exit {
            Exit::Jump(..) if entering + count == 1 => 0,
            Exit::Return(_) => entering + count + self.frame.steps() + 1,
            _ => entering + count + 2,
        }
    }

    fn invariant(&self, block: usize) -> Invariant {
        let header = &self.code.function.blocks[block];
        let fact = |&parameter: &Value| {
            let (phis, allocated) = (&self.code.function.phis, self.allocated);
            let part = &phis[phis.binary_search_by_key(&parameter, |phi| phi.0).ok()?].1;
            let spilled = || {
                let Sum { offset, units, .. } = self.frame.spill(allocated.spill_of(parameter)?);
                Some(Home::Frame { bytes: offset, units })
            };
            let resident = allocated.entering(block).iter().find(|resident| resident.value == parameter);
            let arrival = resident.map(|&Resident { register, .. }| Home::Register(self.facts.register(register)));
            Some((arrival.or_else(spilled)?, part.clone()))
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
        if self.has_packets {
            self.touches.extend(self.writer.code.iter().enumerate().skip(first).filter_map(touch));
        }
    }

    #[inline(always)]
    fn run(&mut self, statement: &Statement, run: &Run, places: &[Place], outcome: Outcome) -> Result<(), Error> {
        let (facts, form) = (self.facts, run.form);
        if let Some(unit) = form.projects
            && let [Some(pair)] = *places
            && form.operands.len() == 1
            && outcome.output == Some(pair.plus(unit))
        {
            return Ok(());
        }
        // One operand at most is in memory, and any code that reaches it comes first.
        let in_memory = match (form.address, places.iter().position(Option::is_none)) {
            (Some(first), _) => self.address(run, &places[first.into()..])?,
            (None, Some(read)) => {
                let source = form.ports[read].partner().filter(|_| outcome.is_swapped).unwrap_or(read);
                self.memory(form.id(), self.code.reads(statement)[source])?
            }
            (None, None) => Operand::Immediate(0),
        };
        let mut inputs = vec![in_memory; form.operands.len()];
        for (input, operand) in inputs.iter_mut().zip(&form.operands) {
            match *operand {
                Given::Register(read) => {
                    places[usize::from(read)].into_iter().for_each(|it| *input = Operand::Register(facts.register(it)));
                }
                Given::Immediate(number) => *input = Operand::Immediate(self.code.immediates(run)[usize::from(number)]),
                Given::Address => {}
            }
        }
        let output = outcome.output.map(|register| facts.register(register));
        self.writer.code.push(Op::Run { instruction: form.id(), inputs, output });
        Ok(())
    }

    #[inline(never)]
    fn step(&mut self, step: &Step) -> Result<(), Error> {
        let register = |unit| self.facts.register(unit);
        let (spill, stores) = match *step {
            Step::Copy { class, from, to } => return self.writer.copy(class, register(from), register(to)),
            Step::Spill { class, from, to } => {
                self.writer.store(class, register(from), self.frame.spill(to))?;
                (to, true)
            }
            Step::Reload { class, from, to } => {
                self.writer.load(class, self.frame.spill(from), register(to))?;
                (from, false)
            }
            Step::Make { constant, maker, to } => {
                let made = self.code.constant_of(constant).expect("only constants are made");
                self.writer.make(maker, constant, made, register(to));
                return Ok(());
            }
        };
        if self.has_packets {
            self.note(frame_touch(Base::Outgoing, spill.index() as i64, stores));
        }
        Ok(())
    }

    /// The places of its values come first in `places`.
    #[inline(never)]
    fn address(&mut self, user: &Run, places: &[Place]) -> Result<Operand, Error> {
        let ssa::Address { base, index, offset } = self.code.site(user).address.expect("its form has an address");
        let mut places = places.iter();
        let mut register =
            || self.facts.register(places.next().copied().flatten().expect("an address is in registers"));
        let start = self.frame.anchor(base, &mut register);
        let index = index.map(|(_, scale)| (register(), scale));
        self.writer.reach(user.form.id(), Sum { index, offset: start.offset.wrapping_add(offset), ..start })
    }

    #[inline(never)]
    fn memory(&mut self, user: InstructionId, value: Value) -> Result<Operand, Error> {
        match (self.code.constant_of(value), self.allocated.spill_of(value)) {
            (Some(Constant::Bytes(bytes)), _) => Ok(self.writer.literal(value, bytes)),
            (None, Some(spill)) => self.writer.reach(user, self.frame.spill(spill)),
            _ => Err(Error::Internal(format!("{value:?} is read from memory and is not there"))),
        }
    }

    /// `places` are those of its reads.
    #[inline(never)]
    fn call(&mut self, call: &ssa::Call, places: &[Place]) -> Result<(), Error> {
        let callee = match (&call.callee, places.last()) {
            (ssa::Callee::Direct(symbol), _) => Callee::Direct(symbol.clone()),
            (ssa::Callee::Indirect(_), Some(&Some(register))) => Callee::Indirect(self.facts.register(register)),
            (ssa::Callee::Indirect(_), _) => return Err(Error::Internal("a call has no callee".into())),
        };
        self.writer.code.extend(narrow::before(self.writer.target, self.code.function, &call.arguments));
        self.writer.code.push(Op::Call(callee));
        Ok(())
    }
}
