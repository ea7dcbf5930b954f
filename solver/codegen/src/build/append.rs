//! Appends the steps of a sequence to the block, by its stencil.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use lanelaw_model::instruction::{Input, InstructionId};
use lanelaw_model::reshape;
use lanelaw_model::sequence::{Sequence, Source};
use lanelaw_spec::term::Term;
use rustc_hash::FxHasher;

use super::stencil::{Action, Read, Slot, Stencil, cut};
use super::{Arguments, Builder, Parts, address};
use crate::ssa::{Address, Base, Memory, Operand, Statement, Value};

/// The registers of some operands: for each, a run of `parts`.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub parts: &'a [Operand],
    pub runs: &'a [Range<usize>],
}

/// One run of a sequence.
pub struct Application<'a> {
    pub sequence: &'a Sequence,
    pub stencil: &'a Stencil,
    pub operands: Operands<'a>,
    /// How many runs have taken their registers from the operands before.
    pub group: usize,
    pub constants: &'a [Term],
    /// For a sequence that loads or stores, what is known of the address among its operands.
    pub memory: Option<Memory>,
}

impl<'a> Operands<'a> {
    pub fn of(self, operand: usize) -> &'a [Operand] {
        &self.parts[self.runs[operand].clone()]
    }

    pub fn each(self) -> impl Iterator<Item = &'a [Operand]> {
        (0..self.runs.len()).map(move |operand| self.of(operand))
    }

    /// One after another.
    pub fn joined(self) -> Parts {
        let mut joined = Parts::new();
        self.each().flatten().for_each(|&part| joined.push(part));
        joined
    }
}

impl Application<'_> {
    /// Registers past an operand's end would be all padding, so the last one stands in for them.
    #[inline(always)]
    fn input(&self, Slot { operand, part, each }: Slot) -> &Operand {
        let run = &self.operands.runs[usize::from(operand)];
        &self.operands.parts[(run.start + self.group * usize::from(each) + usize::from(part)).min(run.end - 1)]
    }
}

impl Builder {
    /// Appends the steps of a sequence, and adds its results to others.
    #[inline]
    pub fn append(&mut self, application: &Application, results: &mut Vec<Operand>) {
        let reads = self.steps(application, &application.stencil.actions);
        self.read(application, reads, None, results);
    }

    /// Appends the steps of a sequence that has no stencil yet, and gives its results.
    pub fn apply(&mut self, sequence: &Sequence, arguments: Arguments) -> Vec<Operand> {
        let (stencil, mut results) = (&Stencil::new(self.target, sequence, &[]), Vec::with_capacity(1));
        arguments.to(sequence, stencil, |application| self.append(application, &mut results));
        results
    }

    /// Appends all but the last step of a sequence, and gives that step, a branch, with its inputs.
    pub fn branch(&mut self, application: &Application) -> (InstructionId, Vec<Operand>) {
        let (last, before) = application.stencil.actions.split_last().expect("a branch rule ends in a branch");
        let (reads, mut inputs) = (self.steps(application, before), Vec::with_capacity(last.inputs.into()));
        self.read(application, &reads[..last.inputs.into()], Some(before.len()), &mut inputs);
        (last.instruction, inputs)
    }

    /// Appends the first steps, and gives the reads that come after theirs.
    fn steps<'a>(&mut self, application: &Application<'a>, actions: &[Action]) -> &'a [Read] {
        let mut reads = &application.stencil.reads[..];
        self.outputs.clear();
        for (step, action) in actions.iter().enumerate() {
            let (own, later) = reads.split_at(action.inputs.into());
            let mut inputs = Vec::with_capacity(own.len());
            self.read(application, own, Some(step), &mut inputs);
            let output = self.run(application, action, inputs);
            self.outputs.push(output);
            reads = later;
        }
        reads
    }

    /// Adds the inputs of a step to `operands`, or without a step the results.
    #[inline(always)]
    fn read(&mut self, application: &Application, reads: &[Read], step: Option<usize>, operands: &mut Vec<Operand>) {
        for (index, read) in reads.iter().enumerate() {
            match *read {
                Read::Input(slot) => operands.extend_from_slice(std::slice::from_ref(application.input(slot))),
                Read::Address(slot) => operands.push(Operand::Address(address(*application.input(slot)))),
                Read::Step(earlier) => operands.push(self.output(earlier as usize)),
                Read::Immediate(value) => operands.push(Operand::Immediate(value.into())),
                Read::Other => self.read_source(application, step, index, operands),
            }
        }
    }

    #[inline(never)]
    fn read_source(&mut self, application: &Application, step: Option<usize>, index: usize, into: &mut Vec<Operand>) {
        let Some(step) = step.map(|step| &application.sequence.steps[step]) else {
            return into.push(self.operand(application, &application.sequence.results[index]));
        };
        into.push(
            match (self.operand(application, &step.inputs[index]), &self.target[step.instruction].inputs[index]) {
                (Operand::Immediate(value), Input::Immediate { bits, .. }) => Operand::Immediate(cut(value, *bits)),
                (operand, Input::Address) => Operand::Address(address(operand)),
                (operand, _) => operand,
            },
        )
    }

    #[inline(always)]
    fn output(&self, step: usize) -> Operand {
        Operand::Register(self.outputs[step].expect("a step that is read has an output"))
    }

    fn operand(&mut self, application: &Application, source: &Source) -> Operand {
        match source {
            Source::Input(index) => *application.input(application.stencil.slot(*index)),
            Source::Step(index) => self.output(*index),
            Source::Immediate(number) => Operand::Immediate(number.value(application.constants)),
            Source::Constant { class, lane_bits, lanes } => {
                Operand::Register(self.repeated(*class, *lane_bits, lanes, application.constants))
            }
            Source::Address { base, index, offset } => {
                let mut sum = address(self.operand(application, base));
                if let Some((index, scale)) = index {
                    sum.index =
                        Some((self.operand(application, index).value().expect("an index is a register"), *scale));
                }
                let (offset, spare) = (offset.value(application.constants), u64::BITS - self.target.pointer_bits);
                Operand::Address(Address { offset: sum.offset.wrapping_add(offset as i64) << spare >> spare, ..sum })
            }
        }
    }

    #[inline(always)]
    fn run(&mut self, application: &Application, action: &Action, inputs: Vec<Operand>) -> Option<Value> {
        let (instruction, mut memory) = (action.instruction, None);
        if action.touches_memory {
            memory = application.memory.map(|memory| {
                let past = offset(&inputs).wrapping_sub(offset(application.operands.parts));
                Memory { align: reshape::run(reshape::alignment_at, [memory.align, past as u32]), ..memory }
            });
        } else if action.gives_address
            && let [Operand::Address(Address { base: Base::Register(base), index: None, offset: 0 })] = inputs[..]
        {
            return Some(base);
        } else if action.output.is_some() {
            if let Some(constant) = self.fold(instruction, &inputs) {
                return Some(constant);
            } else if let Some(earlier) = self.share(instruction, &inputs) {
                return Some(earlier);
            }
        }
        let output = action.output.map(|class| self.value(class));
        self.statements.push(Statement::Run { instruction, inputs, output, memory });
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
        if self.shared.len() == super::MOST_SHARED {
            self.shared.clear();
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

/// Of the first address.
fn offset(operands: &[Operand]) -> i64 {
    operands
        .iter()
        .find_map(|it| if let Operand::Address(address) = it { Some(address.offset) } else { None })
        .unwrap_or(0)
}
