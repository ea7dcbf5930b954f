//! Straight-line machine code over numbered inputs: the right side of a rule, or a synthesized shuffle.

use lanelaw_spec::term::{BinaryOp, Bits, Term};

use crate::instruction::{Input, InstructionId, Machine};
use crate::register::ClassId;
use crate::target::Target;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Sequence {
    /// Each reads only inputs and earlier steps.
    pub steps: Vec<Step>,
    pub results: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Step {
    pub instruction: InstructionId,
    pub inputs: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Source {
    /// A register, or an address, that the sequence is given.
    Input(usize),
    /// The output of a step.
    Step(usize),
    /// The low bits of a number.
    Immediate(Number),
    /// A register filled with the low `lane_bits` bits of each of `lanes` in turn, over and over.
    Constant { class: ClassId, lane_bits: u32, lanes: Vec<Number> },
    /// `base + index * scale + offset`. With an index, the base is a register; without, it may be an address.
    Address { base: Box<Source>, index: Option<(Box<Source>, u8)>, offset: Number },
}

/// Arithmetic done while compiling, in [`Number::WIDTH`] bits. A comparison gives 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Number {
    Literal(u64),
    /// A constant that the rule matched, zero-extended.
    Constant(usize),
    /// How many of its lanes a rule is being used for. It is given after the constants.
    Length,
    Binary(BinaryOp, Box<[Number; 2]>),
}

impl Number {
    pub const WIDTH: u32 = 64;

    #[inline]
    pub fn eval(&self, constants: &[Term]) -> Term {
        match self {
            Number::Literal(value) => Term::constant(Number::WIDTH, (*value).into()),
            Number::Constant(index) => constants[*index].zext(Number::WIDTH),
            Number::Length => constants[constants.len() - 1].zext(Number::WIDTH),
            Number::Binary(op, pair) => Number::compute(*op, pair, constants),
        }
    }

    #[inline(never)]
    fn compute(op: BinaryOp, [a, b]: &[Number; 2], constants: &[Term]) -> Term {
        a.eval(constants).binary(op, b.eval(constants)).zext(Number::WIDTH)
    }

    /// What [`Number::eval`] gives for constants that are known.
    #[inline]
    pub fn value(&self, constants: &[Term]) -> u64 {
        match self {
            Number::Binary(op, pair) => Number::fold(*op, pair, constants),
            _ => self.eval(constants).value().expect("matched constants are constant") as u64,
        }
    }

    fn fold(op: BinaryOp, [a, b]: &[Number; 2], constants: &[Term]) -> u64 {
        let term = |number: &Number| Term::constant(Number::WIDTH, number.value(constants).into());
        term(a).binary(op, term(b)).value().expect("constants fold") as u64
    }

    pub(crate) fn reads_length(&self) -> bool {
        match self {
            Number::Binary(_, pair) => pair.iter().any(Number::reads_length),
            other => *other == Number::Length,
        }
    }

    /// Whether the number is not zero.
    pub fn holds(&self, constants: &[Term]) -> Term {
        !self.eval(constants).is(0)
    }
}

/// The `width` bits of a [`Source::Constant`].
pub fn repeated(lanes: &[Number], lane_bits: u32, constants: &[Term], width: u32) -> Bits {
    let lanes: Vec<Term> = lanes.iter().map(|lane| lane.eval(constants).trunc(lane_bits)).collect();
    lanes.into_iter().cycle().take((width / lane_bits) as usize).collect()
}

/// `bits` as read at `width`: cut short, or with unspecified bits above.
pub fn viewed(bits: &Bits, width: u32, machine: &mut dyn Machine) -> Bits {
    match width.checked_sub(bits.width()) {
        Some(more) => bits.clone().then(Bits::filled(more, |piece| machine.unspecified(piece))),
        None => bits.slice(0, width),
    }
}

impl Sequence {
    /// Runs the instructions' definitions. Each result is as wide as the class that it was made at.
    pub fn run(&self, target: &Target, machine: &mut dyn Machine, inputs: &[Bits], constants: &[Term]) -> Vec<Bits> {
        let mut run = Run { target, vscale: machine.vscale(), inputs, constants, outputs: Vec::new() };
        for step in &self.steps {
            let instruction = &target[step.instruction];
            let operand = |(source, input): (&Source, &Input)| {
                viewed(&run.read(source), target.input_bits(*input).at(run.vscale), machine)
            };
            let operands: Vec<Bits> = step.inputs.iter().zip(&instruction.inputs).map(operand).collect();
            run.outputs.push((instruction.meaning)(machine, &operands));
        }
        self.results.iter().map(|source| run.read(source)).collect()
    }
}

struct Run<'a> {
    target: &'a Target,
    vscale: u32,
    inputs: &'a [Bits],
    constants: &'a [Term],
    outputs: Vec<Bits>,
}

impl Run<'_> {
    fn read(&self, source: &Source) -> Bits {
        match source {
            Source::Input(index) => self.inputs[*index].clone(),
            Source::Step(index) => self.outputs[*index].clone(),
            Source::Immediate(number) => number.eval(self.constants).into(),
            Source::Constant { class, lane_bits, lanes } => {
                repeated(lanes, *lane_bits, self.constants, self.target[*class].bits.at(self.vscale))
            }
            Source::Address { base, index, offset } => {
                let word = |source: &Source| self.read(source).lane(self.target.pointer_bits, 0);
                let sum = word(base) + offset.eval(self.constants).trunc(self.target.pointer_bits);
                index.as_ref().map_or(sum, |(index, scale)| sum + word(index) * u128::from(*scale)).into()
            }
        }
    }
}
