//! A gather as a tree, which is cheap to build and to compare, and its conversion to a sequence.

use std::rc::Rc;

use lanelaw_model::instruction::{Constraint, Cost, SIMPLE};
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;

use super::Gather;
use super::goal::FIRST_TEMPORARY;
use super::moves::Code;

/// Overwriting a source takes a copy if the source is still needed, which it is about half of the time.
pub(super) const LIKELY_COPY: Cost = SIMPLE / 2;
/// A constant is usually an operand in memory, or made once before a loop.
const CONSTANT: Cost = 3;
const ZERO: Cost = 2;

#[derive(Clone)]
pub(super) struct Plan {
    /// As a tree: a step that two branches share counts twice.
    pub cost: Cost,
    /// How many instructions it has, counted likewise.
    pub steps: usize,
    node: Node,
}

#[derive(Clone)]
enum Node {
    Source(u16),
    Zero(ClassId),
    Constant(Rc<Source>),
    Run(&'static Code, Rc<[Plan]>),
    /// The last plan reads the results of the others as the sources with these numbers.
    Staged(Rc<(Vec<(u16, Plan)>, Plan)>),
}

impl Plan {
    pub fn source(source: u16) -> Plan {
        Plan { cost: 0, steps: 0, node: Node::Source(source) }
    }

    pub fn zero(class: ClassId) -> Plan {
        Plan { cost: ZERO, steps: 0, node: Node::Zero(class) }
    }

    pub fn constant(class: ClassId, lane_bits: u32, lanes: Vec<Number>) -> Plan {
        Plan { cost: CONSTANT, steps: 0, node: Node::Constant(Rc::new(Source::Constant { class, lane_bits, lanes })) }
    }

    /// What `code` would cost on these operands. One that is missing may be anything.
    pub fn price(code: &Code, operands: &[Option<Plan>]) -> Cost {
        let overwritten = code.overwrites.iter().filter_map(|&operand| filled(operands, operand));
        let copies = overwritten.map(|plan| match plan.node {
            Node::Source(source) if source < FIRST_TEMPORARY => LIKELY_COPY,
            Node::Zero(_) | Node::Constant(_) => SIMPLE,
            _ => 0,
        });
        code.cost + operands.iter().flatten().map(|plan| plan.cost).chain(copies).sum::<Cost>()
    }

    /// `code` on these operands, of which at least one is given.
    pub fn run(code: &'static Code, operands: &[Option<Plan>]) -> Plan {
        let all = (0..operands.len()).filter_map(|operand| filled(operands, operand).cloned()).collect();
        let steps = code.sequence.steps.len() + operands.iter().flatten().map(|plan| plan.steps).sum::<usize>();
        Plan { cost: Plan::price(code, operands), steps, node: Node::Run(code, all) }
    }

    pub fn staged(first: Vec<(u16, Plan)>, last: Plan) -> Plan {
        let cost = last.cost + first.iter().map(|(_, plan)| plan.cost).sum::<Cost>();
        let steps = last.steps + first.iter().map(|(_, plan)| plan.steps).sum::<usize>();
        Plan { cost, steps, node: Node::Staged(Rc::new((first, last))) }
    }

    /// The plan's steps, each of them once, and what they cost as a sequence.
    pub fn gather(&self, target: &Target) -> Gather {
        let mut steps = Vec::new();
        let results = vec![self.emit(&[], &mut steps)];
        let sequence = Sequence { steps, results };
        Gather { cost: cost(target, &sequence), sequence }
    }

    fn emit(&self, temporaries: &[(u16, Source)], steps: &mut Vec<Step>) -> Source {
        match &self.node {
            Node::Source(source) => {
                let bound = temporaries.iter().rfind(|(number, _)| number == source);
                bound.map_or(Source::Input((*source).into()), |(_, value)| value.clone())
            }
            Node::Zero(class) => Source::Constant { class: *class, lane_bits: 8, lanes: vec![Number::Literal(0)] },
            Node::Constant(constant) => Source::clone(constant),
            Node::Run(code, operands) => {
                let operands: Vec<Source> = operands.iter().map(|plan| plan.emit(temporaries, steps)).collect();
                splice(&code.sequence, &operands, steps)
            }
            Node::Staged(stages) => {
                let made = stages.0.iter().map(|(number, plan)| (*number, plan.emit(temporaries, steps)));
                let inner: Vec<_> = temporaries.iter().cloned().chain(made).collect();
                stages.1.emit(&inner, steps)
            }
        }
    }
}

/// An operand that may be anything repeats another, which takes no further register.
fn filled(operands: &[Option<Plan>], operand: usize) -> Option<&Plan> {
    operands[operand].as_ref().or(operands.iter().flatten().next())
}

/// Appends those of the sequence's steps that are not there yet, and gives its result.
fn splice(sequence: &Sequence, operands: &[Source], steps: &mut Vec<Step>) -> Source {
    let mut places = Vec::new();
    let rename = |source: &Source, places: &[usize]| match source {
        Source::Input(operand) => operands[*operand].clone(),
        Source::Step(step) => Source::Step(places[*step]),
        other => other.clone(),
    };
    for step in &sequence.steps {
        let inputs = step.inputs.iter().map(|input| rename(input, &places)).collect();
        let step = Step { instruction: step.instruction, inputs };
        places.push(steps.iter().position(|earlier| *earlier == step).unwrap_or_else(|| {
            steps.push(step);
            steps.len() - 1
        }));
    }
    rename(&sequence.results[0], &places)
}

/// The input that a step's result takes the place of.
pub(super) fn overwritten<'a>(target: &Target, step: &'a Step) -> Option<&'a Source> {
    match target[step.instruction].output?.constraint {
        Constraint::Tied(input) => Some(&step.inputs[input]),
        _ => None,
    }
}

fn cost(target: &Target, sequence: &Sequence) -> Cost {
    let steps = sequence.steps.iter().enumerate().map(|(position, step)| {
        let later = &sequence.steps[position + 1..];
        let copy = match overwritten(target, step) {
            Some(Source::Constant { .. }) => SIMPLE,
            Some(value) if later.iter().any(|step| step.inputs.contains(value)) => SIMPLE,
            Some(Source::Input(_)) => LIKELY_COPY,
            _ => 0,
        };
        target[step.instruction].cost + copy
    });
    let read = sequence.steps.iter().flat_map(|step| &step.inputs).chain(&sequence.results);
    let constants = read.map(|source| match source {
        Source::Constant { lanes, .. } if lanes[..] == [Number::Literal(0)] => ZERO,
        Source::Constant { .. } => CONSTANT,
        _ => 0,
    });
    steps.chain(constants).sum()
}
