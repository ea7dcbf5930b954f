//! Steps through functions, and holds each to its calling convention.

use lanelaw_spec::term::{Bits, Term};

use super::state::concrete;
use super::{Fault, Interpreter, Routine};
use crate::instruction::{Effect, Input, InstructionId, Machine};
use crate::program::{Address, Callee, Located, Op, Operand};
use crate::register::Register;
use crate::sequence::viewed;

/// Arguments on the stack are aligned to this, which is enough for any type.
const ARGUMENT_ALIGNMENT: u64 = 1 << 10;

/// A call that has not returned.
struct Activation {
    function: usize,
    block: usize,
    next: usize,
    /// What stands for the return address.
    token: u64,
    owed: Vec<(Register, Vec<u8>)>,
}

impl Interpreter<'_> {
    /// Calls a function with the registers as they have been set, and `stack` as the bytes of its stack arguments.
    pub fn call(&mut self, symbol: &str, stack: &[u8]) -> Result<(), Fault> {
        let (pointer, before) = (self.target.frame.stack.pointer, self.stack_pointer());
        // With no arguments there, the stack has the least alignment that a caller may give it.
        let aligned = before.saturating_sub(stack.len() as u64) / ARGUMENT_ALIGNMENT * ARGUMENT_ALIGNMENT;
        let bottom = if stack.is_empty() { aligned.saturating_sub(self.target.frame.stack.alignment) } else { aligned };
        self.state.set_word(pointer, bottom);
        self.write(bottom, stack)?;
        let address = self.address_of(symbol);
        let mut activations = Vec::from_iter(self.enter(address)?);
        while let Some(activation) = activations.last_mut() {
            let function = &self.program.functions[activation.function];
            let block = function.blocks.get(activation.block).ok_or_else(|| Fault::Astray(function.name.clone()))?;
            let Some(op) = block.code.get(activation.next) else {
                (activation.block, activation.next) = (activation.block + 1, 0);
                continue;
            };
            activation.next += 1;
            self.steps += 1;
            if self.steps > self.step_limit {
                return Err(Fault::StepLimit(self.step_limit));
            }
            match op {
                Op::Call(callee) => {
                    let address = match callee {
                        Callee::Direct(symbol) => self.address_of(&symbol.name),
                        Callee::Indirect(register) => self.state.word(*register),
                    };
                    activations.extend(self.enter(address)?);
                }
                Op::Return => {
                    self.leave(activation)?;
                    activations.pop();
                }
                _ => self.step(op, activation)?,
            }
        }
        self.state.set_word(pointer, before);
        Ok(())
    }

    /// Starts a call. An external function runs at once.
    fn enter(&mut self, address: u64) -> Result<Option<Activation>, Fault> {
        let stack = self.target.frame.stack;
        aligned(self.stack_pointer(), stack.alignment)?;
        self.state.is_configured = false;
        let undefined = || {
            let named = self.addresses.iter().find(|&(_, &known)| known == address);
            Fault::Undefined(named.map_or(format!("{address:#x}"), |(name, _)| name.clone()))
        };
        let routine = self.routines.get(&address).cloned().ok_or_else(undefined)?;
        let token = self.state.junk() >> (64 - self.target.pointer_bits);
        let preserved =
            if let Routine::Function(index) = routine { &self.program.functions[index].preserved[..] } else { &[] };
        let owed =
            preserved.iter().chain([&stack.pointer]).map(|&unit| (unit, self.state.unit(unit).to_vec())).collect();
        match stack.link {
            Some(link) => self.state.set_word(link, token),
            None => self.state.push(token)?,
        }
        match routine {
            Routine::Function(function) => Ok(Some(Activation { function, block: 0, next: 0, token, owed })),
            Routine::External(function) => {
                self.return_address()?;
                function(self).map(|()| None)
            }
        }
    }

    fn return_address(&mut self) -> Result<u64, Fault> {
        self.target.frame.stack.link.map(|link| self.state.word(link)).map_or_else(|| self.state.pop(), Ok)
    }

    fn leave(&mut self, activation: &Activation) -> Result<(), Fault> {
        let function = &self.program.functions[activation.function].name;
        let returns_to = self.return_address()?;
        self.state.is_configured = false;
        if let Some((register, _)) = activation.owed.iter().find(|(unit, bytes)| self.state.unit(*unit) != bytes) {
            let class = self.target.classes.iter().find(|class| class.bank == register.bank);
            let register = class.map_or(String::new(), |class| class.names[usize::from(register.unit)].clone());
            return Err(Fault::NotPreserved { function: function.clone(), register });
        }
        if returns_to == activation.token { Ok(()) } else { Err(Fault::Astray(function.clone())) }
    }

    fn step(&mut self, op: &Op, activation: &mut Activation) -> Result<(), Fault> {
        match op {
            Op::Run { instruction, inputs, output } => self.run(*instruction, inputs, *output, activation.function)?,
            Op::Branch { instruction, inputs, to } => {
                self.run(*instruction, inputs, None, activation.function)?;
                if self.state.branched {
                    (activation.block, activation.next) = (to.index(), 0);
                }
            }
            Op::Jump(to) => (activation.block, activation.next) = (to.index(), 0),
            Op::Trap => return Err(Fault::Trap(self.target.frame.syntax.trap.into())),
            Op::Locate(located, register) => {
                let address = match located {
                    Located::Symbol(symbol) => self.address_of(&symbol.name),
                    Located::Literal(literal) => self.pools[activation.function][literal.index()],
                };
                self.target.frame.scratch.inspect(|&scratch| self.state.write(scratch, 1, &[]));
                self.state.set_word(*register, address);
            }
            Op::Push(register) => self.state.push(self.state.word(*register))?,
            Op::Pop(register) => self.state.pop().map(|word| self.state.set_word(*register, word))?,
            Op::Narrow(class) => {
                for register in self.state.all_units().into_iter().filter(|unit| unit.bank == self.target[*class].bank)
                {
                    self.set_register(register, *class, &self.register(register, *class));
                }
            }
            Op::Join => {}
            Op::Call(_) | Op::Return => unreachable!("calls and returns change the activations"),
        }
        Ok(())
    }

    fn run(
        &mut self,
        id: InstructionId,
        operands: &[Operand],
        output: Option<Register>,
        function: usize,
    ) -> Result<(), Fault> {
        let (target, instruction) = (self.target, &self.target[id]);
        let mut inputs = Vec::with_capacity(operands.len());
        for (&operand, &input) in operands.iter().zip(&instruction.inputs) {
            let bits = match (operand, input) {
                (Operand::Register(register), Input::Register { class, .. }) => {
                    Bits::from_bytes(self.state.read(register, class))
                }
                (Operand::Immediate(value), Input::Immediate { bits, .. }) => Term::constant(bits, value.into()).into(),
                (Operand::Address(address), Input::Address) => {
                    let address = self.address(address, function);
                    if let Effect::Loads(access) | Effect::Stores(access) = instruction.effect {
                        aligned(address, access.align.into())?;
                    }
                    Term::constant(target.pointer_bits, address.into()).into()
                }
                (Operand::Address(address), Input::Register { memory: Some(access), .. }) => {
                    let address = self.address(address, function);
                    aligned(address, access.align.into())?;
                    Bits::from_bytes(self.state.fetch(address, access.bytes as usize)?)
                }
                _ => return Err(Fault::Undefined(format!("{} with {operand:?}", instruction.name))),
            };
            inputs.push(viewed(&bits, target.input_bits(input).at(self.state.vscale()), &mut self.state));
        }
        (self.state.trapped, self.state.branched) = (false, false);
        if let Some(configuration) = &target.frame.configuration {
            let bank = target[configuration.class].bank;
            let reads = instruction.inputs.iter().any(|input| input.class() == Some(configuration.class));
            if !self.state.is_configured && (reads || configuration.needed_by.contains(&id)) {
                return Err(Fault::Trap(instruction.name.clone()));
            }
            self.state.is_configured &= instruction.clobbers.iter().all(|register| register.bank != bank);
            self.state.is_configured |= output.is_some_and(|register| register.bank == bank);
        }
        let result = (instruction.meaning)(&mut self.state, &inputs);
        if let Some(fault) =
            self.state.fault.take().or_else(|| self.state.trapped.then(|| Fault::Trap(instruction.name.clone())))
        {
            return Err(fault);
        }
        instruction.clobbers.iter().for_each(|&register| self.state.write(register, 1, &[]));
        if let Some((register, output)) = output.zip(instruction.output) {
            self.set_register(register, output.class, &concrete(&result));
        }
        Ok(())
    }

    fn address(&self, address: Address, function: usize) -> u64 {
        match address {
            Address::Literal(literal) => self.pools[function][literal.index()],
            Address::Sum { base, index, offset } => {
                let scaled = index.map_or(0, |(index, scale)| self.state.word(index).wrapping_mul(scale.into()));
                self.state.word(base).wrapping_add(scaled).wrapping_add_signed(offset)
                    & u64::MAX >> (64 - self.target.pointer_bits)
            }
        }
    }
}

fn aligned(address: u64, align: u64) -> Result<(), Fault> {
    if address.is_multiple_of(align) { Ok(()) } else { Err(Fault::Misaligned { address, align }) }
}
