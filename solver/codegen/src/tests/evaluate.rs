//! Runs SSA as it was written, a statement at a time, with no registers: what finished code has to agree with.

use lanelaw_model::instruction::{Input, InstructionId, Machine};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};

use crate::ssa::*;

/// Memory is one array, in which frames are taken from the end and never given back.
pub struct Evaluator<'a> {
    pub target: &'a Target,
    pub module: &'a Module,
    pub memory: Vec<u8>,
    pub branched: bool,
}

struct Activation {
    values: Vec<Bits>,
    slots: Vec<u64>,
    incoming: u64,
    outgoing: u64,
}

impl Evaluator<'_> {
    fn reserve(&mut self, bytes: u64) -> u64 {
        let start = self.memory.len();
        self.memory.resize(start + bytes as usize, 0);
        start as u64
    }

    fn function_named(&self, name: &str) -> usize {
        self.module.functions.iter().position(|function| function.name == name).expect("the function exists")
    }

    pub fn call(&mut self, function: usize, arguments: Vec<Bits>, incoming: u64) -> Vec<Bits> {
        let function = &self.module.functions[function];
        let initial = |info: &ValueInfo| match &info.constant {
            Some(Constant::Bytes(bytes)) if self.target[info.class].bits.scalable => {
                Bits::from_bytes(&bytes.repeat(self.target.vscales[0] as usize))
            }
            Some(Constant::Bytes(bytes)) => Bits::from_bytes(bytes),
            Some(Constant::Address(symbol)) => Term::constant(64, self.function_named(&symbol.name) as u128).into(),
            Some(Constant::Pooled(_)) | None => Bits::default(),
        };
        let values = function.values.iter().map(initial).collect();
        let slots = function.slots.iter().map(|slot| self.reserve(slot.bytes)).collect();
        let mut frame = Activation { values, slots, incoming, outgoing: self.reserve(64) };
        let mut block = &function.blocks[0];
        frame.assign(function.parameters.iter().map(|&(value, _)| value), arguments);
        loop {
            block.statements.iter().for_each(|statement| self.statement(statement, &mut frame));
            block = match &block.exit {
                Exit::Jump(to, arguments) => {
                    let to = &function.blocks[to.index()];
                    frame.assign(to.parameters.iter().copied(), frame.read(arguments.iter().copied()));
                    to
                }
                Exit::Branch { instruction, inputs, then, otherwise } => {
                    self.run(*instruction, inputs, &frame);
                    &function.blocks[if self.branched { then } else { otherwise }.index()]
                }
                Exit::Return(results) => return frame.read(results.iter().map(|&(value, _)| value)),
                Exit::Unreachable => panic!("the function is defined"),
            };
        }
    }

    fn statement(&mut self, statement: &Statement, frame: &mut Activation) {
        let results = match statement {
            Statement::Run { instruction, inputs, .. } => vec![self.run(*instruction, inputs, frame)],
            Statement::Call(call) => {
                let callee = match &call.callee {
                    Callee::Direct(symbol) => self.function_named(&symbol.name),
                    Callee::Indirect(value) => number(&frame.values[value.index()]) as usize,
                };
                self.call(callee, frame.read(call.arguments.iter().map(|&(value, _)| value)), frame.outgoing)
            }
        };
        let mut written = Vec::new();
        statement.each_write(|value| written.push(value));
        frame.assign(written.into_iter(), results);
    }

    fn run(&mut self, id: InstructionId, operands: &[Operand], frame: &Activation) -> Bits {
        let target = self.target;
        let input = |(operand, &input): (&Operand, &Input)| {
            let bits = match *operand {
                Operand::Register(value) => frame.values[value.index()].clone(),
                Operand::Immediate(value) => Term::constant(64, value.into()).into(),
                Operand::Address(address) => Term::constant(64, frame.address(address).into()).into(),
            };
            bits.slice(0, target.input_bits(input).at(target.vscales[0]))
        };
        let inputs: Vec<Bits> = operands.iter().zip(&target[id].inputs).map(input).collect();
        (target[id].meaning)(self, &inputs)
    }
}

impl Activation {
    fn read(&self, values: impl Iterator<Item = Value>) -> Vec<Bits> {
        values.map(|value| self.values[value.index()].clone()).collect()
    }

    fn assign(&mut self, values: impl Iterator<Item = Value>, contents: Vec<Bits>) {
        values.zip(contents).for_each(|(value, bits)| self.values[value.index()] = bits);
    }

    fn address(&self, Address { base, index, offset }: Address) -> u64 {
        let base = match base {
            Base::Register(value) => number(&self.values[value.index()]),
            Base::Slot(slot) => self.slots[slot.index()],
            Base::Incoming => self.incoming,
            Base::Outgoing => self.outgoing,
        };
        let scaled = index.map_or(0, |(value, scale)| number(&self.values[value.index()]) * u64::from(scale));
        (base + scaled).wrapping_add_signed(offset)
    }
}

pub fn number(bits: &Bits) -> u64 {
    bits.term().value().expect("every value is known") as u64
}

impl Machine for Evaluator<'_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        Bits::from_bytes(&self.memory[number(&address.into()) as usize..][..bytes as usize])
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        let bytes = bits.to_bytes().expect("every value is known");
        self.memory[number(&address.into()) as usize..][..bytes.len()].copy_from_slice(&bytes);
    }

    fn unspecified(&mut self, _: u32) -> Term {
        panic!("the tests use no instruction that leaves bits open")
    }

    fn trap_if(&mut self, condition: Term) {
        assert_eq!(condition, Term::FALSE, "the function is defined");
    }

    fn branch_if(&mut self, condition: Term) {
        self.branched = condition == Term::TRUE;
    }

    fn vscale(&self) -> u32 {
        self.target.vscales[0]
    }
}
