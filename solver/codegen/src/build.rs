//! Builds a function in SSA form from sequences of instructions.
//!
//! Equal steps in a block are shared, and a step whose inputs are all constant is folded by running its definition.

use std::hash::BuildHasher;

use lanelaw_model::instruction::{Constraint, Cost, Effect, Input, InstructionId, Machine, SIMPLE};
use lanelaw_model::register::{Class, ClassId, ClassKind};
use lanelaw_model::reshape;
use lanelaw_model::sequence::{Number, Sequence, Source, Step, viewed};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::probe;
use crate::ssa::{Address, Base, Constant, Memory, Operand, Statement, Value, ValueInfo};

/// What using a constant adds to an instruction: it is mostly hoisted, or read from memory in passing.
const CONSTANT: Cost = 2;

/// The statements that a block has room for at first.
const ROOM: usize = 100;

/// The registers that hold a value, lowest lanes first.
pub type Parts = SmallVec<[Operand; 4]>;

/// The values of one function, and the statements of the block being built.
pub struct Builder<'t> {
    target: &'t Target,
    values: Vec<ValueInfo>,
    constants: FxHashMap<(ClassId, Constant), Value>,
    statements: Vec<Statement>,
    /// The block's statements that may be shared, by a hash of what they do.
    shared: FxHashMap<u64, usize>,
    /// What the steps that were only pretended cost and read.
    pretended: (Cost, Vec<Operand>),
}

/// What a sequence is applied to.
#[derive(Clone, Copy, Default)]
pub struct Arguments<'a> {
    pub inputs: &'a [Operand],
    pub constants: &'a [Term],
    /// For a sequence that loads or stores, what is known of the address among its inputs.
    pub memory: Option<Memory>,
}

impl<'t> Builder<'t> {
    pub fn new(target: &'t Target) -> Builder<'t> {
        Builder::with_room(target, 0)
    }

    /// For about so many statements.
    pub fn with_room(target: &'t Target, room: usize) -> Builder<'t> {
        let (constants, shared) =
            (FxHashMap::default(), FxHashMap::with_capacity_and_hasher(room.min(ROOM), FxBuildHasher));
        let (values, statements) = (Vec::with_capacity(room), Vec::with_capacity(room.min(ROOM)));
        Builder { target, values, constants, statements, shared, pretended: Default::default() }
    }

    /// A value for the caller to define: a parameter, or the result of a call.
    pub fn value(&mut self, class: ClassId) -> Value {
        self.values.push(ValueInfo { class, constant: None });
        Value::new(self.values.len() - 1)
    }

    pub fn constant(&mut self, class: ClassId, constant: Constant) -> Value {
        *self.constants.entry((class, constant)).or_insert_with_key(|(_, constant)| {
            self.values.push(ValueInfo { class, constant: Some(constant.clone()) });
            Value::new(self.values.len() - 1)
        })
    }

    /// A register that holds these bytes, with zeros above.
    pub fn bytes(&mut self, class: ClassId, bytes: &[u8]) -> Value {
        let mut all = vec![0; self.target[class].bits.min.div_ceil(8) as usize];
        all.iter_mut().zip(bytes).for_each(|(to, byte)| *to = *byte);
        self.constant(class, Constant::Bytes(all))
    }

    /// A register whose lowest `count` lanes are `lanes`, over and over. In a scalable class they repeat if they can.
    pub fn lanes(&mut self, class: ClassId, lane_bits: u32, lanes: &[u64], count: usize) -> Value {
        let (width, mut bytes) = (self.target[class].bits, packed(lane_bits, lanes, count));
        if !width.scalable {
            bytes.resize(width.min.div_ceil(8) as usize, 0);
        } else if let unit = (lane_bits as usize * count).min(64)
            && bytes.chunks(8).all(|word| word == &bytes[..word.len()])
        {
            let word = bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            bytes = packed(unit as u32, &[word], (width.min as usize).div_ceil(unit));
        }
        self.constant(class, Constant::Bytes(bytes))
    }

    /// For pricing: a register that some code of this cost would make from `inputs`. If it is free, it is the first.
    pub fn pretend(&mut self, class: ClassId, inputs: &[Operand], cost: Cost) -> Operand {
        self.pretended.0 += cost;
        self.pretended.1.extend(inputs);
        if cost == 0 { inputs[0] } else { Operand::Register(self.value(class)) }
    }

    /// Appends a call. Nothing made before it is shared with what comes after, to keep few values alive across it.
    pub fn call(&mut self, call: crate::ssa::Call) {
        self.statements.push(Statement::Call(Box::new(call)));
        self.forget();
    }

    /// Appends a sequence's steps, and gives its results.
    pub fn apply(&mut self, sequence: &Sequence, arguments: Arguments) -> Parts {
        let mut results = Parts::new();
        self.append(sequence, arguments, &mut results);
        results
    }

    /// The same, adding the results to others.
    pub fn append(&mut self, sequence: &Sequence, arguments: Arguments, results: &mut Parts) {
        let outputs = self.steps(&sequence.steps, arguments);
        sequence.results.iter().for_each(|source| results.push(self.operand(source, &outputs, arguments)));
    }

    /// Appends all but the last step of a sequence, and gives that step, a branch, with its inputs.
    pub fn branch(&mut self, sequence: &Sequence, arguments: Arguments) -> (InstructionId, Vec<Operand>) {
        let (last, before) = sequence.steps.split_last().expect("a branch rule ends in a branch");
        let outputs = self.steps(before, arguments);
        (last.instruction, self.inputs(last, &outputs, arguments))
    }

    /// Gives the statements of the block, and starts the next.
    pub fn end_block(&mut self) -> Vec<Statement> {
        self.forget();
        self.statements.drain(..).collect()
    }

    /// Clearing a table takes time for all its room, which one long block must not cost every later one.
    fn forget(&mut self) {
        self.shared.clear();
        self.shared.shrink_to(ROOM);
    }

    /// The value that will be made next.
    pub fn next_value(&self) -> Value {
        Value::new(self.values.len())
    }

    pub fn into_values(self) -> Vec<ValueInfo> {
        self.values
    }

    /// The cost of the block's statements that have an effect or lead to `results`, with the copies that
    /// two-address instructions are sure to need.
    pub fn cost(&self, results: &[Operand]) -> Cost {
        let (mut live, mut cost) = (SmallVec::<[bool; 64]>::from_elem(false, self.values.len()), self.pretended.0);
        results
            .iter()
            .chain(&self.pretended.1)
            .flat_map(|operand| operand.values())
            .for_each(|v| live[v.index()] = true);
        for statement in self.statements.iter().rev() {
            let Statement::Run { instruction, inputs, output, .. } = statement else { continue };
            if output.is_some_and(|output| !live[output.index()]) {
                continue;
            }
            let instruction = &self.target[*instruction];
            if let Some(Constraint::Tied(tied)) = instruction.output.map(|output| output.constraint) {
                let twin = instruction.commutes.and_then(|(a, b)| [(a, b), (b, a)].into_iter().find(|p| p.0 == tied));
                let survives = |input: usize| {
                    inputs[input].values().any(|v| live[v.index()] || self.values[v.index()].constant.is_some())
                };
                let copy = instruction.output.and_then(|output| self.target.frame.moves(output.class).copy);
                let copy = copy.map_or(SIMPLE, |copy| self.target[copy].cost.max(SIMPLE));
                cost += copy * Cost::from(survives(tied) && twin.is_none_or(|(_, twin)| survives(twin)));
            }
            // Of two spellings, that one wins whose constant can be read from memory.
            let in_memory =
                instruction.inputs.iter().position(|it| matches!(it, Input::Register { memory: Some(_), .. }));
            let is_constant =
                |input: &Operand| input.value().is_some_and(|v| self.values[v.index()].constant.is_some());
            let needs_register = in_memory == Some(1) && instruction.commutes.is_none() && is_constant(&inputs[0]);
            cost += instruction.cost + Cost::from(needs_register);
            inputs.iter().flat_map(|operand| operand.values()).for_each(|value| live[value.index()] = true);
        }
        // A scalable register has to be filled, and a group of them leaves fewer for other values.
        let price = |class: &Class| if class.bits.scalable { 2 * CONSTANT * Cost::from(class.span) } else { CONSTANT };
        let constants = live.iter().zip(&self.values).filter(|(live, info)| **live && info.constant.is_some());
        cost + constants.map(|(_, info)| price(&self.target[info.class])).sum::<Cost>()
    }

    fn steps(&mut self, steps: &[Step], arguments: Arguments) -> SmallVec<[Option<Value>; 8]> {
        let mut outputs = SmallVec::new();
        for step in steps {
            let inputs = self.inputs(step, &outputs, arguments);
            outputs.push(self.run(step.instruction, inputs, arguments));
        }
        outputs
    }

    fn inputs(&mut self, step: &Step, outputs: &[Option<Value>], arguments: Arguments) -> Vec<Operand> {
        let kinds = &self.target[step.instruction].inputs;
        let fit = |(source, kind): (&Source, &Input)| match (self.operand(source, outputs, arguments), *kind) {
            (Operand::Immediate(value), Input::Immediate { bits, .. }) => {
                Operand::Immediate(value & u64::MAX >> (u64::BITS - bits))
            }
            (operand, Input::Address) => Operand::Address(address(operand)),
            (operand, _) => operand,
        };
        step.inputs.iter().zip(kinds).map(fit).collect()
    }

    fn operand(&mut self, source: &Source, outputs: &[Option<Value>], arguments: Arguments) -> Operand {
        let number = |number: &Number| match number {
            Number::Literal(value) => *value,
            _ => number.eval(arguments.constants).value().expect("matched constants are constant") as u64,
        };
        match source {
            Source::Input(index) => arguments.inputs[*index],
            Source::Step(index) => Operand::Register(outputs[*index].expect("a step that is read has an output")),
            Source::Immediate(value) => Operand::Immediate(number(value)),
            Source::Constant { class, lane_bits, lanes } => {
                let (lanes, width): (SmallVec<[u64; 16]>, _) =
                    (lanes.iter().map(number).collect(), self.target[*class].bits.min);
                let mut bytes = packed(*lane_bits, &lanes, (width / lane_bits) as usize);
                bytes.resize(width.div_ceil(8) as usize, 0);
                Operand::Register(self.constant(*class, Constant::Bytes(bytes)))
            }
            Source::Address { base, index, offset } => {
                let mut sum = address(self.operand(base, outputs, arguments));
                if let Some((index, scale)) = index {
                    let index = self.operand(index, outputs, arguments).value();
                    sum.index = Some((index.expect("an index is a register"), *scale));
                }
                let spare = u64::BITS - self.target.pointer_bits;
                sum.offset = sum.offset.wrapping_add(number(offset) as i64) << spare >> spare;
                Operand::Address(sum)
            }
        }
    }

    fn run(&mut self, id: InstructionId, inputs: Vec<Operand>, arguments: Arguments) -> Option<Value> {
        let instruction = &self.target[id];
        if let [Operand::Address(Address { base: Base::Register(base), index: None, offset: 0 })] = inputs[..]
            && probe::gives_address(self.target, id)
        {
            return Some(base);
        }
        let touches_memory = matches!(instruction.effect, Effect::Loads(_) | Effect::Stores(_));
        let key = FxBuildHasher.hash_one((id, &inputs));
        let shared = self.shared.get(&key).and_then(|&earlier| match &self.statements[earlier] {
            Statement::Run { instruction, inputs: same, output, .. } if (*instruction, same) == (id, &inputs) => {
                *output
            }
            _ => None,
        });
        if let Some(value) = shared.or_else(|| self.fold(id, &inputs)) {
            return Some(value);
        }
        let output = instruction.output.map(|output| self.value(output.class));
        let memory = arguments.memory.filter(|_| touches_memory).map(|memory| {
            let offset = |operands: &[Operand]| {
                operands.iter().find_map(|operand| match operand {
                    Operand::Address(address) => Some(address.offset),
                    _ => None,
                })
            };
            let past = offset(&inputs).unwrap_or(0).wrapping_sub(offset(arguments.inputs).unwrap_or(0));
            Memory { align: reshape::run(reshape::alignment_at, [memory.align, past as u32]), ..memory }
        });
        if output.is_some() && !touches_memory {
            self.shared.insert(key, self.statements.len());
        }
        self.statements.push(Statement::Run { instruction: id, inputs, output, memory });
        output
    }

    fn fold(&mut self, id: InstructionId, inputs: &[Operand]) -> Option<Value> {
        let mut read = inputs.iter().flat_map(|input| input.values());
        read.all(|value| self.values[value.index()].constant.is_some()).then_some(())?;
        let instruction = &self.target[id];
        let class = instruction.output?.class;
        let plain = self.target[class].kind == ClassKind::Data && !self.target[class].bits.scalable;
        if instruction.effect != Effect::None || !plain || self.target.scales(instruction) {
            return None;
        }
        let known = |(operand, kind): (&Operand, &Input)| {
            let bits = match operand {
                Operand::Immediate(value) => Term::constant(u64::BITS, (*value).into()).into(),
                Operand::Register(value) => match &self.values[value.index()].constant {
                    Some(Constant::Bytes(bytes)) => Bits::from_bytes(bytes),
                    _ => return None,
                },
                Operand::Address(_) => return None,
            };
            let width = self.target.input_bits(*kind);
            (!width.scalable).then(|| viewed(&bits, width.min, &mut Folder))
        };
        let inputs: Vec<Bits> = inputs.iter().zip(&instruction.inputs).map(known).collect::<Option<_>>()?;
        Some(self.bytes(class, &(instruction.meaning)(&mut Folder, &inputs).to_bytes()?))
    }
}

/// A register stands for the address that it holds.
pub fn address(operand: Operand) -> Address {
    match operand {
        Operand::Address(address) => address,
        Operand::Register(base) => Address { base: Base::Register(base), index: None, offset: 0 },
        Operand::Immediate(_) => unreachable!("the rule reader admits no immediate as an address"),
    }
}

/// The bytes of `count` lanes, which are the low bits of each of `lanes` in turn.
fn packed(lane_bits: u32, lanes: &[u64], count: usize) -> Vec<u8> {
    let bits = lane_bits as usize;
    let period = lanes.len() << 3u32.saturating_sub(lane_bits.trailing_zeros());
    if count > period && count.is_multiple_of(period) {
        return packed(lane_bits, lanes, period).repeat(count / period);
    }
    let lanes = lanes.iter().cycle().take(count);
    let mut bytes = Vec::with_capacity((bits * count).div_ceil(8) + 8);
    let (mut word, mut filled) = (0u128, 0);
    for &lane in lanes {
        word |= u128::from(lane & u64::MAX >> (64 - bits)) << filled;
        filled += bits;
        if filled >= 64 {
            bytes.extend((word as u64).to_le_bytes());
            (word, filled) = (word >> 64, filled - 64);
        }
    }
    bytes.extend(&word.to_le_bytes()[..filled.div_ceil(8)]);
    bytes
}

/// Runs instructions that have no effect. Rules hold for any unspecified bits, so zeros will do.
struct Folder;

impl Machine for Folder {
    fn load(&mut self, _: Term, _: u32) -> Bits {
        unreachable!("a load is never folded")
    }

    fn store(&mut self, _: Term, _: &Bits) {
        unreachable!("a store is never folded")
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::constant(width, 0)
    }

    fn trap_if(&mut self, _: Term) {}

    fn branch_if(&mut self, _: Term) {}

    fn vscale(&self) -> u32 {
        1
    }
}
