//! Runs functions on the semantics.
//!
//! A run gives one allowed outcome, and says of every bit whether another right implementation must agree on it. That
//! makes it an oracle for compiled code: compare with [`Lane::allows`] and [`first_mismatch`], provided that
//! [`Interpreter::unsettled`] is `None`. A run always ends, and does not recurse.

mod across;
mod compound;
mod instructions;
mod lanewise;
mod memory;
mod objects;
mod transfer;
mod value;

use rustc_hash::FxHashMap;

pub use value::{Byte, Freedom, Lane, Scale, Value, first_mismatch};

use crate::diagnostic::Position;
use crate::ir::{BlockId, Body, Function, Kind, Module, Operand, Signature, Terminator};
use crate::limits;
use memory::{Contents, Memory};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub vscale: u32,
    /// How much work a run may do. An instruction counts once, and once more for each lane that it reads or makes.
    pub steps: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options { vscale: 1, steps: limits::RUN_STEPS }
    }
}

/// Why a run did not come to a result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}: {cause}", position.line)]
pub struct Stop {
    pub reason: Reason,
    pub position: Position,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The behaviour is undefined.
    Undefined,
    /// The run is past its steps, its memory or its depth of calls.
    Limit,
    /// It came to something unsupported, or defined in another module.
    Unsupported,
}

/// A [`Stop`] at the instruction that is running.
struct Halt(Reason, String);

fn undefined<T>(cause: impl Into<String>) -> Result<T, Halt> {
    Err(Halt(Reason::Undefined, cause.into()))
}

/// A valid module and its memory, which lasts from one call to the next.
pub struct Interpreter<'m> {
    module: &'m Module,
    scale: Scale,
    steps_left: u64,
    memory: Memory,
    addresses: FxHashMap<&'m str, u64>,
    position: Position,
    unsettled: Option<Position>,
}

struct Frame<'m> {
    body: &'m Body,
    values: Vec<Value>,
    block: BlockId,
    /// The index of the instruction that is running.
    next: usize,
    /// The objects that end with the call.
    objects: Vec<u64>,
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module, options: Options) -> Interpreter<'m> {
        let (memory, addresses) = objects::place_symbols(module);
        let (scale, position) = (Scale(options.vscale), Position::default());
        Interpreter { module, scale, steps_left: options.steps, memory, addresses, position, unsettled: None }
    }

    /// Where an open choice first bore on more than the bits of a value: on a branch, an address, an index, or on
    /// whether there is poison. If there is such a place, other right implementations may differ in any bit.
    pub fn unsettled(&self) -> Option<Position> {
        self.unsettled
    }

    /// Runs `function` on one argument of the right type for each of its parameters.
    pub fn call(&mut self, function: &'m Function, arguments: Vec<Value>) -> Result<Value, Stop> {
        let lanes = function.signature.parameters.iter().map(|parameter| self.scale.lanes(&parameter.ty));
        assert!(lanes.eq(arguments.iter().map(Vec::len)), "the arguments do not fit `@{}`", function.name);
        self.position = function.position;
        self.run(function, arguments).map_err(|halt| self.stop(halt))
    }

    fn stop(&self, Halt(reason, cause): Halt) -> Stop {
        Stop { reason, position: self.position, cause }
    }

    fn run(&mut self, function: &'m Function, arguments: Vec<Value>) -> Result<Value, Halt> {
        let (mut frame, mut callers) = (self.enter(function, arguments)?, Vec::new());
        loop {
            let block = &frame.body.blocks[frame.block.index()];
            let value = if let Some(instruction) = block.instructions.get(frame.next) {
                self.position = instruction.position;
                if let Kind::Call { callee, signature, arguments } = &instruction.kind {
                    if callers.len() + 1 >= limits::RUN_CALL_DEPTH {
                        return Err(Halt(Reason::Limit, format!("calls nest deeper than {}", limits::RUN_CALL_DEPTH)));
                    }
                    let callee = self.callee(&frame, callee, signature)?;
                    let arguments = arguments.iter().map(|argument| self.operand(&frame, argument));
                    let arguments = arguments.collect::<Result<_, _>>()?;
                    callers.push(std::mem::replace(&mut frame, self.enter(callee, arguments)?));
                    continue;
                }
                self.execute(&mut frame, instruction)?
            } else {
                self.position = block.terminator_position;
                let Some(result) = self.leave_block(&mut frame, &block.terminator)? else { continue };
                frame.objects.iter().for_each(|&object| self.memory.free(object));
                let Some(caller) = callers.pop() else { return Ok(result) };
                frame = caller;
                result
            };
            if let Some(result) = frame.body.blocks[frame.block.index()].instructions[frame.next].result {
                frame.values[result.index()] = value;
            }
            frame.next += 1;
        }
    }

    fn spend(&mut self, steps: u64) -> Result<(), Halt> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.ok_or_else(|| Halt(Reason::Limit, "the run has used up its steps".into()))?;
        Ok(())
    }

    fn operand(&mut self, frame: &Frame, operand: &Operand) -> Result<Value, Halt> {
        self.spend(self.scale.lanes(frame.body.type_of(operand)) as u64)?;
        match operand {
            Operand::Value(value) => Ok(frame.values[value.index()].clone()),
            Operand::Constant(ty, constant) => self.evaluate(ty, constant),
        }
    }

    fn unsettle(&mut self) {
        self.unsettled.get_or_insert(self.position);
    }

    /// A lane that steers the run, and so may be neither poison nor undef.
    fn decisive(&mut self, lane: Lane, role: &str) -> Result<Lane, Halt> {
        match lane.freedom {
            Freedom::Poison => return undefined(format!("{role} is poison")),
            Freedom::Undef => return undefined(format!("{role} is undef")),
            Freedom::Open(0) => {}
            Freedom::Open(_) | Freedom::AnyNan => self.unsettle(),
        }
        Ok(lane)
    }

    fn callee(&mut self, frame: &Frame, callee: &Operand, call: &Signature) -> Result<&'m Function, Halt> {
        let pointer = self.operand(frame, callee)?[0];
        let pointer = self.decisive(pointer, "the address of a call")?;
        let function = match self.memory.object_of(pointer).map(|(start, object)| (start, &object.contents)) {
            Some((start, &Contents::Function(index))) if pointer.bits == start.into() => &self.module.functions[index],
            _ => return undefined("the address of a call is not that of a function"),
        };
        let shape = |signature: &'_ Signature| {
            let named = signature.parameters.iter().take(signature.named.unwrap_or(usize::MAX));
            let types: Vec<_> = named.chain([&signature.result]).map(|parameter| parameter.ty.clone()).collect();
            (signature.convention.clone(), signature.named, types)
        };
        if matches!(function.body, Some(Ok(_))) && shape(call) != shape(&function.signature) {
            return undefined(format!("the call does not match the signature of `@{}`", function.name));
        }
        Ok(function)
    }

    fn enter(&mut self, function: &'m Function, mut values: Vec<Value>) -> Result<Frame<'m>, Halt> {
        let body = match &function.body {
            Some(Ok(body)) => body,
            Some(Err(refusal)) => {
                self.position = refusal.position;
                return Err(Halt(Reason::Unsupported, refusal.message.clone()));
            }
            None => return Err(objects::only_declared(&function.name)),
        };
        self.spend(1 + body.values.len() as u64)?;
        let mut objects = Vec::new();
        for (parameter, argument) in function.signature.parameters.iter().zip(&mut values) {
            if let Some(ty) = &parameter.byval {
                argument[0] = self.copy_by_value(argument[0], ty, parameter)?;
                objects.push(argument[0].bits as u64);
            }
        }
        values.truncate(function.signature.parameters.len());
        values.resize(body.values.len(), Value::new());
        Ok(Frame { body, values, block: BlockId::new(0), next: 0, objects })
    }

    /// Goes on to the next block, or gives the function's result.
    fn leave_block(&mut self, frame: &mut Frame<'m>, terminator: &Terminator) -> Result<Option<Value>, Halt> {
        self.spend(1)?;
        let value = terminator.operand().map(|operand| self.operand(frame, operand)).transpose()?.unwrap_or_default();
        let to = match terminator {
            Terminator::Return(_) => return Ok(Some(value)),
            Terminator::Unreachable => return undefined("`unreachable` is reached"),
            Terminator::Jump(to) => *to,
            Terminator::Branch { then, otherwise, .. } => {
                if self.decisive(value[0], "the condition of a branch")?.bits == 1 { *then } else { *otherwise }
            }
            Terminator::Switch { cases, default, .. } => {
                self.spend(cases.len() as u64 / 16)?;
                let bits = self.decisive(value[0], "the value of a switch")?.bits;
                cases.iter().find(|case| case.0 == bits).map_or(*default, |case| case.1)
            }
        };
        // The phis of a block all read before any of them writes.
        let mut arriving = Vec::new();
        for instruction in &frame.body.blocks[to.index()].instructions {
            let (Kind::Phi(incoming), Some(result)) = (&instruction.kind, instruction.result) else { break };
            let entry = incoming.iter().find(|entry| entry.1 == frame.block).expect("a valid phi covers every edge");
            self.spend(1 + incoming.len() as u64 / 16)?;
            arriving.push((result, self.operand(frame, &entry.0)?));
        }
        (frame.block, frame.next) = (to, arriving.len());
        arriving.into_iter().for_each(|(result, value)| frame.values[result.index()] = value);
        Ok(None)
    }
}
