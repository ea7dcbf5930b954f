//! Gives an instruction registers and immediates, in every way that its declaration allows.

use fastrand::Rng;
use lanelaw_model::instruction::{Access, Constraint, Effect, Input, Instruction, InstructionId, Standing};
use lanelaw_model::program::{Address, Block, Callee, Function, Label, Op, Operand, Program, Symbol};
use lanelaw_model::register::{Class, ClassId, ClassKind, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::ir::Linkage;

use crate::values;

/// An instruction with registers throughout, or with one of its inputs in memory.
#[derive(Clone, Copy)]
pub struct Form {
    pub instruction: InstructionId,
    pub in_memory: Option<usize>,
}

/// A form with its operands chosen.
pub struct Stub {
    pub form: Form,
    pub inputs: Vec<Operand>,
    pub output: Option<Register>,
}

impl Form {
    pub fn all(target: &Target) -> Vec<Form> {
        let mut forms = Vec::new();
        for (index, Instruction { inputs, standing, .. }) in target.instructions.iter().enumerate() {
            // A helper's code is the run-time library's, and is listed as trusted.
            if *standing == Standing::Helper {
                continue;
            }
            let foldable = (0..inputs.len()).filter(|&i| matches!(inputs[i], Input::Register { memory: Some(_), .. }));
            let places = [None].into_iter().chain(foldable.map(Some));
            forms.extend(places.map(|in_memory| Form { instruction: InstructionId::new(index), in_memory }));
        }
        forms
    }

    /// The memory that the form declares it touches, and whether that grows with `vscale`.
    pub fn access(self, target: &Target) -> Option<(Access, bool)> {
        let instruction = &target[self.instruction];
        let classes = instruction.inputs.iter().filter_map(|input| input.class());
        let scalable = classes.chain(instruction.output.map(|out| out.class)).any(|class| target[class].bits.scalable);
        match (self.in_memory.map(|index| instruction.inputs[index]), &instruction.effect) {
            (Some(Input::Register { memory, .. }), _) => memory.map(|access| (access, scalable)),
            (_, Effect::Loads(access) | Effect::Stores(access)) => Some((*access, scalable)),
            _ => None,
        }
    }

    /// Stubs with different registers and immediates.
    pub fn stubs(self, target: &Target, rng: &mut Rng) -> Vec<Stub> {
        let immediates = target[self.instruction].inputs.iter().any(|input| matches!(input, Input::Immediate { .. }));
        (0..if immediates { 32 } else { 8 }).map(|index| self.stub(target, rng, index)).collect()
    }

    fn stub(self, target: &Target, rng: &mut Rng, number: usize) -> Stub {
        let instruction = &target[self.instruction];
        let pinned = instruction.inputs.iter().filter_map(|input| match *input {
            Input::Register { fixed, .. } => fixed,
            _ => None,
        });
        let mut free = Free { target, taken: instruction.clobbers.iter().copied().chain(pinned).collect() };
        let mut inputs = Vec::new();
        for (position, &input) in instruction.inputs.iter().enumerate() {
            inputs.push(match input {
                Input::Immediate { bits, .. } => Operand::Immediate(values::immediate(rng, bits, number)),
                Input::Register { class, fixed, .. } if self.in_memory != Some(position) => {
                    // Every fourth stub reads a register twice, if it can.
                    let shared = (number % 4 == 2).then(|| rng.choice(shareable(target, instruction, &inputs)));
                    Operand::Register(fixed.or(shared.flatten()).unwrap_or_else(|| free.take(rng, class)))
                }
                _ => {
                    let (scale, offset) = self.address_form(target, rng);
                    let index = scale.map(|scale| (free.take(rng, target.frame.word), scale));
                    Operand::Address(Address::Sum { base: free.take(rng, target.frame.word), index, offset })
                }
            });
        }
        let output = instruction.output.map(|output| match output.constraint {
            Constraint::Fixed(register) => register,
            Constraint::Tied(index) => match inputs[index] {
                Operand::Register(register) => register,
                _ => panic!("{instruction:?} ties its output to what may not be a register"),
            },
            Constraint::EarlyClobber => free.take(rng, output.class),
            // Every other stub writes over an input, if it can.
            Constraint::Free => {
                let Class { bank, allocatable, .. } = &target[output.class];
                let shares = |register: &Register| {
                    register.bank == *bank
                        && allocatable.contains(&register.unit)
                        && !instruction.clobbers.contains(register)
                };
                let shared = rng.choice(Vec::from_iter(free.taken.iter().copied().filter(shares)));
                shared.filter(|_| number % 2 == 1).unwrap_or_else(|| free.take(rng, output.class))
            }
        });
        Stub { form: self, inputs, output }
    }

    /// A scale and an offset that the target says it can encode, from around the limits of each target's fields.
    fn address_form(self, target: &Target, rng: &mut Rng) -> (Option<u8>, i64) {
        let step = self.access(target).map_or(1, |(access, _)| access.bytes.into());
        let in_steps = [-9, -8, -1, 0, 1, 7, 8, 1 << 20].map(|steps| steps * step);
        let offsets = in_steps.into_iter().chain([-2049, -2048, 1, 2047, 2048]);
        let forms =
            offsets.flat_map(|offset| [None, None, Some(1), Some(2), Some(4), Some(8)].map(|scale| (scale, offset)));
        let encoded = forms.filter(|&(scale, offset)| (target.frame.encodes)(&target[self.instruction], scale, offset));
        rng.choice(Vec::from_iter(encoded)).expect("a bare register is an address")
    }
}

/// The registers of other inputs that the one after `earlier` is allowed to be in too.
fn shareable(target: &Target, instruction: &Instruction, earlier: &[Operand]) -> Vec<Register> {
    let own = instruction.inputs[earlier.len()].class().expect("the input is in a register");
    // These are only ever read, and do not say where their results may overlap a source.
    let is_old = |position: usize| {
        instruction.name.ends_with(".onto")
            && instruction.output.is_some_and(|it| it.constraint == Constraint::Tied(position))
    };
    let register = |(position, input): (usize, &Input)| {
        (!is_old(position) && !is_old(earlier.len())).then_some(())?;
        let Input::Register { class, fixed, .. } = *input else { return None };
        let placed =
            if let Some(&Operand::Register(register)) = earlier.get(position) { Some(register) } else { fixed };
        let is_alike = target.general(class) == target.general(own) && instruction.lone_input() != Some(position);
        placed.filter(|register| is_alike && target[own].allocatable.contains(&register.unit))
    };
    instruction.inputs.iter().enumerate().filter_map(register).collect()
}

/// Each stub as a function `stubN`, which ends by calling the driver's `done`, or its `taken` after a branch.
pub fn assembly(target: &Target, stubs: &[Stub]) -> String {
    let leave = |name: &str| Op::Call(Callee::Direct(Symbol { name: name.into(), local: true }));
    let function = |(index, stub): (usize, &Stub)| {
        let (instruction, inputs) = (stub.form.instruction, stub.inputs.clone());
        let op = match target[instruction].effect {
            Effect::Branches { .. } => Op::Branch { instruction, inputs, to: Label::new(1) },
            _ => Op::Run { instruction, inputs, output: stub.output },
        };
        let blocks = [vec![op, leave("done")], vec![leave("taken")]].map(|code| Block {
            name: String::new(),
            invariant: None,
            code,
        });
        Function {
            name: format!("stub{index}"),
            linkage: Linkage::Internal,
            preserved: Vec::new(),
            scalable_signature: false,
            scalable_callees: Vec::new(),
            blocks: blocks.into(),
            pool: Vec::new(),
        }
    };
    let functions = stubs.iter().enumerate().map(function).collect();
    lanelaw_codegen::print(&Program { functions, ..Program::default() }, target)
}

/// Hands out registers that do not overlap. State has only one, which all share.
struct Free<'a> {
    target: &'a Target,
    taken: Vec<Register>,
}

impl Free<'_> {
    fn take(&mut self, rng: &mut Rng, class: ClassId) -> Register {
        let Class { bank, span, kind, ref allocatable, .. } = self.target[class];
        let units = |first: u8| (first..first + span).map(|unit| Register { bank, unit });
        let is_free = |&first: &u8| kind == ClassKind::State || units(first).all(|unit| !self.taken.contains(&unit));
        let unit = rng.choice(Vec::from_iter(allocatable.iter().copied().filter(is_free))).expect("a register is free");
        self.taken.extend(units(unit));
        Register { bank, unit }
    }
}
