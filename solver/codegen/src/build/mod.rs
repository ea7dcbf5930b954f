//! Builds a function in SSA form from sequences of instructions. Equal steps in a block are shared.

mod constants;
mod cost;

use std::hash::{Hash, Hasher};

use lanelaw_model::instruction::{Cost, Effect, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::reshape;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::probe;
use crate::ssa::{Address, Base, Memory, Operand, Statement, Value, ValueInfo};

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
        let mut hasher = FxHasher::default();
        hasher.write_usize(id.index());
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
}

/// A register stands for the address that it holds.
pub fn address(operand: Operand) -> Address {
    match operand {
        Operand::Address(address) => address,
        Operand::Register(base) => Address { base: Base::Register(base), index: None, offset: 0 },
        Operand::Immediate(_) => unreachable!("the rule reader admits no immediate as an address"),
    }
}
