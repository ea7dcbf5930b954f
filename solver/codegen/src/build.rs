//! Builds a function in SSA form from sequences of instructions.
//!
//! Equal steps in a block are shared, and a step whose inputs are all constant is folded by running its definition.

use std::hash::{BuildHasher, Hash, Hasher};

use lanelaw_model::instruction::{Constraint, Cost, Effect, Input, InstructionId, Machine, SIMPLE};
use lanelaw_model::register::{Class, ClassId, ClassKind};
use lanelaw_model::reshape;
use lanelaw_model::sequence::{Number, Sequence, Source, Step, viewed};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::probe;
use crate::ssa::{Address, Base, Constant, Memory, Operand, Statement, Value, ValueInfo};

/// What using a constant adds to an instruction: it is mostly hoisted, or read from memory in passing.
const CONSTANT: Cost = 2;

/// The statements that a block has room for at first, and the constants that a function has.
const ROOM: usize = 100;
const CONSTANTS: usize = 14;

/// The registers that hold a value, lowest lanes first.
pub type Parts = SmallVec<[Operand; 4]>;

/// The values of one function, and the statements of the block being built.
pub struct Builder<'t> {
    target: &'t Target,
    values: Vec<ValueInfo>,
    /// By a hash of their class and contents.
    constants: FxHashMap<u64, Value>,
    /// Those that have one number in every lane: by class, the lanes' width and count, and the number.
    splats: FxHashMap<(ClassId, u32, u32, u64), Value>,
    statements: Vec<Statement>,
    /// The block's statements that may be shared, by a hash of what they do.
    shared: FxHashMap<u64, usize>,
    /// Of the steps of the sequence being appended.
    outputs: SmallVec<[Option<Value>; 8]>,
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
    /// For a few statements.
    pub fn new(target: &'t Target) -> Builder<'t> {
        Builder { values: Vec::with_capacity(32), statements: Vec::with_capacity(16), ..Builder::with_room(target, 0) }
    }

    /// For about so many statements.
    pub fn with_room(target: &'t Target, room: usize) -> Builder<'t> {
        Builder {
            target,
            values: Vec::with_capacity(room),
            constants: FxHashMap::with_capacity_and_hasher(room.min(CONSTANTS), FxBuildHasher),
            splats: FxHashMap::with_capacity_and_hasher(room.min(CONSTANTS), FxBuildHasher),
            statements: Vec::with_capacity(room.min(ROOM)),
            shared: FxHashMap::with_capacity_and_hasher(room.min(ROOM), FxBuildHasher),
            outputs: SmallVec::new(),
            pretended: Default::default(),
        }
    }

    /// A value for the caller to define: a parameter, or the result of a call.
    pub fn value(&mut self, class: ClassId) -> Value {
        self.values.push(ValueInfo { class, constant: None });
        Value::new(self.values.len() - 1)
    }

    pub fn constant(&mut self, class: ClassId, constant: Constant) -> Value {
        let (info, next) = (ValueInfo { class, constant: Some(constant) }, self.next_value());
        let earlier = *self.constants.entry(FxBuildHasher.hash_one(&info)).or_insert(next);
        if self.values.get(earlier.index()) == Some(&info) {
            return earlier;
        }
        self.values.push(info);
        next
    }

    /// A register that holds these bytes, with zeros above.
    pub fn bytes(&mut self, class: ClassId, bytes: &[u8]) -> Value {
        let mut all = vec![0; self.target[class].bits.min.div_ceil(8) as usize];
        all.iter_mut().zip(bytes).for_each(|(to, byte)| *to = *byte);
        self.constant(class, Constant::Bytes(all))
    }

    /// A register whose lowest `count` lanes are `lanes`, over and over. In a scalable class they repeat if they can.
    pub fn lanes(&mut self, class: ClassId, lane_bits: u32, lanes: &[u64], count: usize) -> Value {
        let &[lane] = lanes else { return self.filled(class, lane_bits, lanes, count) };
        let key = (class, lane_bits, count as u32, lane);
        self.splats.get(&key).copied().unwrap_or_else(|| {
            let value = self.filled(class, lane_bits, lanes, count);
            self.splats.insert(key, value);
            value
        })
    }

    fn filled(&mut self, class: ClassId, lane_bits: u32, lanes: &[u64], count: usize) -> Value {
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
        self.steps(&sequence.steps, &arguments);
        sequence.results.iter().for_each(|source| results.push(self.operand(source, &arguments)));
    }

    /// Appends all but the last step of a sequence, and gives that step, a branch, with its inputs.
    pub fn branch(&mut self, sequence: &Sequence, arguments: Arguments) -> (InstructionId, Vec<Operand>) {
        let (last, before) = sequence.steps.split_last().expect("a branch rule ends in a branch");
        self.steps(before, &arguments);
        (last.instruction, self.inputs(last, &arguments))
    }

    /// Gives the statements of the block, and starts the next.
    pub fn end_block(&mut self) -> Vec<Statement> {
        self.forget();
        self.statements.drain(..).collect()
    }

    /// Clearing a table takes time for all its room, which one long block must not cost every later one.
    fn forget(&mut self) {
        self.shared.clear();
        if self.shared.capacity() > 2 * ROOM {
            self.shared.shrink_to(ROOM);
        }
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

    fn steps(&mut self, steps: &[Step], arguments: &Arguments) {
        self.outputs.clear();
        for step in steps {
            let inputs = self.inputs(step, arguments);
            let output = self.run(step.instruction, inputs, arguments);
            self.outputs.push(output);
        }
    }

    #[inline]
    fn inputs(&mut self, step: &Step, arguments: &Arguments) -> Vec<Operand> {
        let mut inputs = Vec::with_capacity(step.inputs.len());
        for (source, kind) in step.inputs.iter().zip(&self.target[step.instruction].inputs) {
            inputs.push(match (self.operand(source, arguments), kind) {
                (Operand::Immediate(value), Input::Immediate { bits, .. }) => {
                    Operand::Immediate(value & u64::MAX >> (u64::BITS - bits))
                }
                (operand, Input::Address) => Operand::Address(address(operand)),
                (operand, _) => operand,
            });
        }
        inputs
    }

    #[inline(always)]
    fn operand(&mut self, source: &Source, arguments: &Arguments) -> Operand {
        match source {
            Source::Input(index) => arguments.inputs[*index],
            Source::Step(index) => Operand::Register(self.outputs[*index].expect("a step that is read has an output")),
            Source::Immediate(number) => Operand::Immediate(number.value(arguments.constants)),
            Source::Constant { class, lane_bits, lanes } => {
                Operand::Register(self.repeated(*class, *lane_bits, lanes, arguments.constants))
            }
            Source::Address { base, index, offset } => Operand::Address(self.sum(base, index, offset, arguments)),
        }
    }

    /// A [`Source::Constant`].
    fn repeated(&mut self, class: ClassId, lane_bits: u32, lanes: &[Number], constants: &[Term]) -> Value {
        let width = self.target[class].bits;
        let count = (width.min / lane_bits) as usize;
        if let ([lane], false) = (lanes, width.scalable) {
            return self.lanes(class, lane_bits, &[lane.value(constants)], count);
        }
        let mut bytes = packed(lane_bits, &Vec::from_iter(lanes.iter().map(|lane| lane.value(constants))), count);
        bytes.resize(width.min.div_ceil(8) as usize, 0);
        self.constant(class, Constant::Bytes(bytes))
    }

    /// A [`Source::Address`].
    fn sum(
        &mut self,
        base: &Source,
        index: &Option<(Box<Source>, u8)>,
        offset: &Number,
        arguments: &Arguments,
    ) -> Address {
        let mut sum = address(self.operand(base, arguments));
        if let Some((index, scale)) = index {
            sum.index = Some((self.operand(index, arguments).value().expect("an index is a register"), *scale));
        }
        let spare = u64::BITS - self.target.pointer_bits;
        Address { offset: sum.offset.wrapping_add(offset.value(arguments.constants) as i64) << spare >> spare, ..sum }
    }

    #[inline]
    fn run(&mut self, id: InstructionId, inputs: Vec<Operand>, arguments: &Arguments) -> Option<Value> {
        let instruction = &self.target[id];
        let touches_memory = matches!(instruction.effect, Effect::Loads(_) | Effect::Stores(_));
        if instruction.output.is_some() && !touches_memory {
            if let [Operand::Address(Address { base: Base::Register(base), index: None, offset: 0 })] = inputs[..]
                && probe::gives_address(self.target, id)
            {
                return Some(base);
            }
            if let Some(value) = self.fold(id, &inputs).or_else(|| self.share(id, &inputs)) {
                return Some(value);
            }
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
        self.statements.push(Statement::Run { instruction: id, inputs, output, memory });
        output
    }

    /// The output of an earlier statement that does the same. If there is none, the next statement is to be this one.
    fn share(&mut self, id: InstructionId, inputs: &[Operand]) -> Option<Value> {
        let mut hasher = FxHasher::with_seed(id.index());
        for input in inputs {
            match input {
                Operand::Register(value) => hasher.write_usize(value.index()),
                Operand::Immediate(number) => hasher.write_u64(!number),
                Operand::Address(address) => address.hash(&mut hasher),
            }
        }
        let earlier = self.shared.entry(hasher.finish()).or_insert(self.statements.len());
        match self.statements.get(*earlier)? {
            Statement::Run { instruction, inputs: same, output, .. } if (*instruction, &same[..]) == (id, inputs) => {
                *output
            }
            _ => {
                *earlier = self.statements.len();
                None
            }
        }
    }

    #[inline]
    fn fold(&mut self, id: InstructionId, inputs: &[Operand]) -> Option<Value> {
        let is_known = |input: &Operand| match input {
            Operand::Register(value) => self.values[value.index()].constant.is_some(),
            Operand::Immediate(_) => true,
            Operand::Address(_) => false,
        };
        if inputs.iter().all(is_known) { self.folded(id, inputs) } else { None }
    }

    fn folded(&mut self, id: InstructionId, inputs: &[Operand]) -> Option<Value> {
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
    let period = lanes.len() << 6u32.saturating_sub(lane_bits.trailing_zeros());
    let period = if count > period && count.is_multiple_of(period) { period } else { count };
    let mut bytes = Vec::with_capacity((bits * count).div_ceil(8));
    let (mut word, mut filled) = (0u128, 0);
    for &lane in lanes.iter().cycle().take(period) {
        word |= u128::from(lane & u64::MAX >> (64 - bits)) << filled;
        filled += bits;
        if filled >= 64 {
            bytes.extend((word as u64).to_le_bytes());
            (word, filled) = (word >> 64, filled - 64);
        }
    }
    bytes.extend(&word.to_le_bytes()[..filled.div_ceil(8)]);
    let all = (bits * count).div_ceil(8);
    while bytes.len() < all {
        bytes.extend_from_within(..bytes.len().min(all - bytes.len()));
    }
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
