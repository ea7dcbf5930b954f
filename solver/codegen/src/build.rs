//! Builds a function in SSA form from sequences of instructions.
//!
//! Equal steps in a block are shared, and a step whose inputs are all constant is folded by running its definition.

use lanelaw_model::instruction::{Constraint, Cost, Effect, Input, InstructionId, Machine, SIMPLE};
use lanelaw_model::register::{ClassId, ClassKind};
use lanelaw_model::reshape;
use lanelaw_model::sequence::{Sequence, Source, Step, repeated, viewed};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ssa::{Address, Base, Constant, Memory, Operand, Statement, Value, ValueInfo};

/// What using a constant adds to an instruction: it is mostly hoisted, or read from memory in passing.
const CONSTANT: Cost = 2;

/// The values of one function, and the statements of the block being built.
pub struct Builder<'t> {
    target: &'t Target,
    values: Vec<ValueInfo>,
    constants: FxHashMap<(ClassId, Constant), Value>,
    statements: Vec<Statement>,
    shared: FxHashMap<(InstructionId, Vec<Operand>), Value>,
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
        let (constants, shared) = Default::default();
        Builder { target, values: Vec::new(), constants, statements: Vec::new(), shared }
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

    /// A register that holds `bits`, which are constant, with zeros above.
    pub fn bits(&mut self, class: ClassId, bits: &Bits) -> Value {
        let bytes = bits.resize(self.target[class].bits.min).to_bytes().expect("the bits are constant");
        self.constant(class, Constant::Bytes(bytes))
    }

    /// A register whose lowest bits are `lanes`, which are constant. In a scalable class they repeat if they can.
    pub fn lanes(&mut self, class: ClassId, lanes: &Bits) -> Value {
        let width = self.target[class].bits;
        if !width.scalable {
            return self.bits(class, lanes);
        }
        let repeated = |unit: &Bits, to: u32| -> Bits {
            vec![unit.clone(); to.div_ceil(unit.width()) as usize].into_iter().collect()
        };
        let unit = lanes.slice(0, lanes.width().min(u64::BITS));
        let repeats = repeated(&unit, lanes.width()).to_bytes() == lanes.to_bytes();
        let bytes = if repeats { repeated(&unit, width.min).to_bytes() } else { lanes.to_bytes() };
        self.constant(class, Constant::Bytes(bytes.expect("the lanes are constant")))
    }

    /// Appends a call. Nothing made before it is shared with what comes after, to keep few values alive across it.
    pub fn call(&mut self, call: crate::ssa::Call) {
        self.statements.push(Statement::Call(Box::new(call)));
        self.shared.clear();
    }

    /// Appends a sequence's steps, and gives its results.
    pub fn apply(&mut self, sequence: &Sequence, arguments: Arguments) -> Vec<Operand> {
        let outputs = self.steps(&sequence.steps, arguments);
        sequence.results.iter().map(|source| self.operand(source, &outputs, arguments)).collect()
    }

    /// Appends all but the last step of a sequence, and gives that step, a branch, with its inputs.
    pub fn branch(&mut self, sequence: &Sequence, arguments: Arguments) -> (InstructionId, Vec<Operand>) {
        let (last, before) = sequence.steps.split_last().expect("a branch rule ends in a branch");
        let outputs = self.steps(before, arguments);
        (last.instruction, self.inputs(last, &outputs, arguments))
    }

    /// Gives the statements of the block, and starts the next.
    pub fn end_block(&mut self) -> Vec<Statement> {
        self.shared.clear();
        std::mem::take(&mut self.statements)
    }

    pub fn into_values(self) -> Vec<ValueInfo> {
        self.values
    }

    /// The cost of the block's statements that have an effect or lead to `results`, with the copies that
    /// two-address instructions are sure to need.
    pub fn cost(&self, results: &[Operand]) -> Cost {
        let mut live: FxHashSet<Value> = results.iter().flat_map(|operand| registers(*operand)).collect();
        let mut cost = 0;
        for statement in self.statements.iter().rev() {
            let Statement::Run { instruction, inputs, output, .. } = statement else { continue };
            if output.is_some_and(|output| !live.contains(&output)) {
                continue;
            }
            let instruction = &self.target[*instruction];
            if let Some(Constraint::Tied(tied)) = instruction.output.map(|output| output.constraint) {
                let twin = instruction.commutes.and_then(|(a, b)| [(a, b), (b, a)].into_iter().find(|p| p.0 == tied));
                let survives = |input: usize| {
                    registers(inputs[input]).any(|v| live.contains(&v) || self.values[v.index()].constant.is_some())
                };
                cost += SIMPLE * Cost::from(survives(tied) && twin.is_none_or(|(_, twin)| survives(twin)));
            }
            cost += instruction.cost;
            live.extend(inputs.iter().flat_map(|operand| registers(*operand)));
        }
        cost + CONSTANT * live.iter().filter(|value| self.values[value.index()].constant.is_some()).count() as Cost
    }

    fn steps(&mut self, steps: &[Step], arguments: Arguments) -> Vec<Option<Value>> {
        let mut outputs = Vec::with_capacity(steps.len());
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
        let number = |number: &lanelaw_model::sequence::Number| {
            number.eval(arguments.constants).value().expect("matched constants are constant") as u64
        };
        match source {
            Source::Input(index) => arguments.inputs[*index],
            Source::Step(index) => Operand::Register(outputs[*index].expect("a step that is read has an output")),
            Source::Immediate(value) => Operand::Immediate(number(value)),
            Source::Constant { class, lane_bits, lanes } => {
                let bits = repeated(lanes, *lane_bits, arguments.constants, self.target[*class].bits.min);
                Operand::Register(self.bits(*class, &bits))
            }
            Source::Address { base, index, offset } => {
                let mut sum = address(self.operand(base, outputs, arguments));
                if let Some((index, scale)) = index {
                    let index = registers(self.operand(index, outputs, arguments)).next();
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
        let touches_memory = matches!(instruction.effect, Effect::Loads(_) | Effect::Stores(_));
        let key = (id, inputs);
        if let Some(value) = self.shared.get(&key).copied().or_else(|| self.fold(id, &key.1)) {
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
            let past = offset(&key.1).unwrap_or(0).wrapping_sub(offset(arguments.inputs).unwrap_or(0));
            Memory { align: reshape::run(reshape::alignment_at, [memory.align, past as u32]), ..memory }
        });
        self.statements.push(Statement::Run { instruction: id, inputs: key.1.clone(), output, memory });
        if let Some(output) = output.filter(|_| !touches_memory) {
            self.shared.insert(key, output);
        }
        output
    }

    fn fold(&mut self, id: InstructionId, inputs: &[Operand]) -> Option<Value> {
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
        Some(self.bits(class, &(instruction.meaning)(&mut Folder, &inputs)))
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

fn registers(operand: Operand) -> impl Iterator<Item = Value> {
    let found = match operand {
        Operand::Register(value) => [Some(value), None],
        Operand::Address(Address { base: Base::Register(base), index, .. }) => [Some(base), index.map(|i| i.0)],
        Operand::Address(Address { index, .. }) => [None, index.map(|i| i.0)],
        Operand::Immediate(_) => [None, None],
    };
    found.into_iter().flatten()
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
