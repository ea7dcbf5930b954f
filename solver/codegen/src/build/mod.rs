//! Builds a function in SSA form from sequences of instructions. Equal steps in a block are shared.

mod constants;
mod cost;

use std::cell::Cell;
use std::hash::{Hash, Hasher};

use lanelaw_model::instruction::{Cost, Effect, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::reshape;
use lanelaw_model::rule::MachineRule;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use lanelaw_model::vectorwise::index;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::probe;
use crate::ssa::{Address, Base, Memory, Operand, Statement, Value, ValueInfo};

/// The most entries that a table keeps room for once it is emptied.
const ROOM: usize = 224;

/// The registers that hold a value, lowest lanes first.
pub type Parts = SmallVec<[Operand; 4]>;

/// The values of one function, and the statements of the block being built.
pub struct Builder {
    target: &'static Target,
    values: Vec<ValueInfo>,
    /// By a hash of their class and contents.
    constants: FxHashMap<u64, Value>,
    statements: Vec<Statement>,
    /// The block's statements that may be shared, by a hash of what they do.
    shared: FxHashMap<u64, usize>,
    /// Of the steps of the sequence being appended.
    outputs: Vec<Option<Value>>,
    /// What the rule being repeated is applied to.
    repeated_on: (Vec<Operand>, Vec<Term>),
    /// What the steps that were only pretended cost and read.
    pretended: (Cost, Vec<Operand>),
}

thread_local! {
    /// An empty builder. Most code is so short that making room for it would take as long as building it.
    static SPARE: Cell<Option<Box<Builder>>> = const { Cell::new(None) };
}

/// What a sequence is applied to.
#[derive(Clone, Copy, Default)]
pub struct Arguments<'a> {
    pub inputs: &'a [Operand],
    pub constants: &'a [Term],
    /// For a sequence that loads or stores, what is known of the address among its inputs.
    pub memory: Option<Memory>,
}

impl Builder {
    /// Runs `work` on an empty builder.
    pub fn with<T>(target: &'static Target, work: impl FnOnce(&mut Builder) -> T) -> T {
        let mut builder = SPARE.take().unwrap_or_else(|| {
            let (values, constants, statements, shared, outputs, repeated_on, pretended) = Default::default();
            Box::new(Builder { target, values, constants, statements, shared, outputs, repeated_on, pretended })
        });
        builder.target = target;
        let result = work(&mut builder);
        if builder.values.capacity().max(builder.statements.capacity()) <= 8 * ROOM {
            builder.clear();
            SPARE.set(Some(builder));
        }
        result
    }

    fn clear(&mut self) {
        self.values.clear();
        self.statements.clear();
        empty(&mut self.constants);
        empty(&mut self.shared);
        self.pretended.0 = 0;
        self.pretended.1.clear();
    }

    /// A value for the caller to define: a parameter, or the result of a call.
    #[inline]
    pub fn value(&mut self, class: ClassId) -> Value {
        self.values.push(ValueInfo { class, constant: None });
        Value::new(self.values.len() - 1)
    }

    /// Appends a call. Nothing made before it is shared with what comes after, to keep few values alive across it.
    pub fn call(&mut self, call: crate::ssa::Call) {
        self.statements.push(Statement::Call(Box::new(call)));
        empty(&mut self.shared);
    }

    /// Appends a sequence's steps, and gives its results.
    pub fn apply(&mut self, sequence: &Sequence, arguments: Arguments) -> Parts {
        let mut results = Parts::new();
        self.append(sequence, &arguments, &mut results);
        results
    }

    /// The same, adding the results to others.
    pub fn append(&mut self, sequence: &Sequence, arguments: &Arguments, results: &mut Parts) {
        self.steps(&sequence.steps, arguments);
        for source in &sequence.results {
            results.push(self.operand(source, arguments));
        }
    }

    /// Applies a rule to each group of its lanes, and puts the registers that it makes into `results`, which is empty.
    /// Registers past an operand's end would be all padding, so the last one stands in for them. Every group gets the
    /// first one's length, so that it is set once.
    pub fn repeat<'o>(
        &mut self,
        (rule, constants): (&MachineRule, &[Term]),
        lanes: Count,
        operands: impl Iterator<Item = &'o [Operand]> + Clone,
        results: &mut Parts,
    ) {
        let (mut inputs, mut numbers) = std::mem::take(&mut self.repeated_on);
        numbers.clear();
        constants.iter().for_each(|&constant| numbers.push(constant));
        numbers.push(index(reshape::run(reshape::live_lanes, [lanes.min, rule.lanes.min, 0])));
        for group in 0..reshape::run(reshape::parts, [lanes.min, rule.lanes.min]) as usize {
            inputs.clear();
            for (held, parts) in rule.operands.iter().zip(operands.clone()) {
                let each = held.layout.parts(held.lanes);
                (group * each..(group + 1) * each).for_each(|part| inputs.push(parts[part.min(parts.len() - 1)]));
            }
            self.append(&rule.sequence, &Arguments { inputs: &inputs, constants: &numbers, memory: None }, results);
        }
        results.truncate(rule.result.as_ref().map_or(0, |held| held.layout.parts(lanes)));
        self.repeated_on = (inputs, numbers);
    }

    /// Appends all but the last step of a sequence, and gives that step, a branch, with its inputs.
    pub fn branch(&mut self, sequence: &Sequence, arguments: Arguments) -> (InstructionId, Vec<Operand>) {
        let (last, before) = sequence.steps.split_last().expect("a branch rule ends in a branch");
        self.steps(before, &arguments);
        (last.instruction, self.inputs(last, &arguments))
    }

    /// Gives the statements of the block, and starts the next.
    pub fn end_block(&mut self) -> Vec<Statement> {
        empty(&mut self.shared);
        self.statements.split_off(0)
    }

    /// The value that will be made next.
    pub fn next_value(&self) -> Value {
        Value::new(self.values.len())
    }

    /// Gives the values of the function, which ends it.
    pub fn end_function(&mut self) -> Vec<ValueInfo> {
        // Finishing adds some.
        let mut values = Vec::with_capacity(self.values.len() + self.values.len() / 4);
        values.append(&mut self.values);
        values
    }

    #[inline(always)]
    fn steps(&mut self, steps: &[Step], arguments: &Arguments) {
        self.outputs.clear();
        for step in steps {
            let inputs = self.inputs(step, arguments);
            let output = self.run(step.instruction, inputs, arguments);
            self.outputs.push(output);
        }
    }

    #[inline(always)]
    fn inputs(&mut self, step: &Step, arguments: &Arguments) -> Vec<Operand> {
        let kinds = &self.target[step.instruction].inputs;
        let mut inputs = Vec::with_capacity(kinds.len());
        for (source, kind) in step.inputs.iter().zip(kinds) {
            inputs.push(self.operand(source, arguments));
            match (kind, inputs.last_mut()) {
                (Input::Immediate { bits, .. }, Some(Operand::Immediate(value))) => {
                    *value &= u64::MAX >> (u64::BITS - bits)
                }
                (Input::Address, Some(operand)) => *operand = Operand::Address(address(*operand)),
                _ => {}
            }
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

    #[inline(always)]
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
    #[inline(always)]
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

/// Clearing a table takes time for all its room, which one long block must not cost every later one.
fn empty<V>(table: &mut FxHashMap<u64, V>) {
    table.clear();
    if table.capacity() > ROOM {
        table.shrink_to(ROOM);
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
