//! What a target's permutes do to bytes, derived by running their definitions on labelled bytes.

use lanelaw_model::instruction::{Cost, Input, InstructionId};
use lanelaw_model::permute::Permute;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::goal::Goal;
use super::labels::{labelled, trace};
use super::origins::{GROUP, Origins};
use super::plan::overwritten;
use super::{Byte, class_bytes};
use crate::select::Stored;

/// An instruction with its immediate, or a few that only work together, over numbered register operands.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Code {
    pub sequence: Sequence,
    pub operands: usize,
    /// The operands that do not survive.
    pub overwrites: Vec<usize>,
    pub cost: Cost,
}

/// Code that copies bytes of at most two operands.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Move {
    pub code: Code,
    /// The result, where source `i` is operand `i`.
    pub result: Goal,
    /// The operands' lanes of this many bytes must have zeros in their upper halves.
    pub narrows: Option<usize>,
}

/// An instruction that a constant control vector steers, lane by lane.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Table {
    /// The control vector is the last operand.
    pub code: Code,
    pub control: ClassId,
    pub lane_bytes: usize,
    /// What a lane of the control vector may be, and the result when every lane is that.
    pub values: Vec<u64>,
    pub origins: Origins,
}

/// The permutes whose widest register has one class, in the target's order of preference.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Moves {
    /// The moves of each permute. No two of a family do the same.
    pub families: Vec<Vec<Stored<Move>>>,
    pub tables: Vec<Table>,
    pub or: Option<Code>,
}

impl Moves {
    pub fn derive(target: &Target, class: ClassId) -> Moves {
        let deriver = Deriver { target, bytes: class_bytes(target, class) };
        let mut moves = Moves::default();
        for permute in target.permutes.iter().filter(|permute| widest_class(target, permute) == Some(class)) {
            let alone = |instruction, immediate| vec![deriver.step(instruction, inputs(), immediate)];
            let family = match *permute {
                Permute::Fixed(instruction) => deriver.family([alone(instruction, 0)], None),
                Permute::Family { instruction, ref immediates } => {
                    deriver.family(immediates.iter().map(|&immediate| alone(instruction, immediate)), None)
                }
                Permute::Pack { instruction, lane_bits } => {
                    deriver.family([alone(instruction, 0)], Some(lane_bits as usize / 8))
                }
                Permute::SignedPack { instruction, shift, lane_bits } => {
                    let down = |operand| deriver.step(shift, [Source::Input(operand)], (lane_bits / 2).into());
                    deriver
                        .family([vec![down(0), down(1), deriver.step(instruction, (0..).map(Source::Step), 0)]], None)
                }
                Permute::LaneMove { extract, insert, lanes } => {
                    let pair = |n| {
                        let take = deriver.step(extract, [Source::Input(1)], n % lanes);
                        vec![take, deriver.step(insert, [Source::Input(0), Source::Step(0)], n / lanes)]
                    };
                    deriver.family((0..lanes * lanes).map(pair), None)
                }
                Permute::Table { instruction, control, lane_bits, ref values } => {
                    moves.tables.extend(deriver.table(instruction, control, lane_bits, values));
                    continue;
                }
                Permute::Or(instruction) => {
                    moves.or.get_or_insert_with(|| deriver.code(alone(instruction, 0)));
                    continue;
                }
            };
            moves.families.push(family.into_iter().map(Stored::from).collect());
        }
        moves
    }
}

impl Move {
    /// What the operands must hold for the result to meet `goal`.
    pub fn invert(&self, goal: &Goal) -> Option<Vec<Goal>> {
        let size = self.result.reach().next_power_of_two();
        let mut operands = SmallVec::<[Byte; 128]>::from_elem(Byte::Any, size * self.code.operands);
        let operands = &mut operands[..];
        for (at, &wanted) in goal.bytes().iter().enumerate().filter(|it| *it.1 != Byte::Any) {
            let Byte::From { source, index } = self.result.at(at) else {
                (self.result.at(at) == wanted).then_some(())?;
                continue;
            };
            let place = usize::from(source) * size + usize::from(index);
            std::mem::replace(&mut operands[place], wanted).accepts(wanted).then_some(())?;
            if let Some(lane) = self.narrows {
                operands[place / lane * lane..][lane / 2..lane].fill(Byte::Zero);
            }
        }
        Some(operands.chunks(size).map(|bytes| Goal::new(bytes.to_vec())).collect())
    }
}

fn inputs() -> impl Iterator<Item = Source> {
    (0..).map(Source::Input)
}

/// The widest class that a permute reads or writes.
fn widest_class(target: &Target, permute: &Permute) -> Option<ClassId> {
    let (Permute::Fixed(instruction)
    | Permute::Family { instruction, .. }
    | Permute::Table { instruction, .. }
    | Permute::Pack { instruction, .. }
    | Permute::SignedPack { instruction, .. }
    | Permute::LaneMove { insert: instruction, .. }
    | Permute::Or(instruction)) = *permute;
    let instruction = &target[instruction];
    let classes = instruction.inputs.iter().filter_map(|input| input.class());
    let widest =
        classes.chain(instruction.output.map(|output| output.class)).max_by_key(|&class| target[class].bits.min);
    widest.map(|class| target.general(class))
}

struct Deriver<'t> {
    target: &'t Target,
    /// The size of an operand.
    bytes: usize,
}

impl Deriver<'_> {
    fn step(&self, instruction: InstructionId, registers: impl IntoIterator<Item = Source>, immediate: u64) -> Step {
        let mut registers = registers.into_iter();
        let operand = |input: &Input| match input {
            Input::Immediate { .. } => Some(Source::Immediate(Number::Literal(immediate))),
            _ => registers.next(),
        };
        Step { instruction, inputs: self.target[instruction].inputs.iter().filter_map(operand).collect() }
    }

    fn code(&self, steps: Vec<Step>) -> Code {
        let operand = |source: &Source| if let Source::Input(operand) = source { Some(*operand) } else { None };
        Code {
            operands: steps.iter().flat_map(|step| &step.inputs).filter_map(operand).max().map_or(0, |last| last + 1),
            overwrites: steps.iter().filter_map(|step| operand(overwritten(self.target, step)?)).collect(),
            cost: steps.iter().map(|step| self.target[step.instruction].cost).sum(),
            sequence: Sequence { results: vec![Source::Step(steps.len() - 1)], steps },
        }
    }

    fn family(&self, members: impl IntoIterator<Item = Vec<Step>>, narrows: Option<usize>) -> Vec<Move> {
        let mut operands = [0, 1].map(|operand| labelled(operand, self.bytes));
        if let Some(lane) = narrows {
            let lanes = operands.iter_mut().flat_map(|operand| operand.chunks_mut(lane));
            lanes.for_each(|bytes| bytes[lane / 2..].fill(Byte::Zero));
        }
        let mut seen = FxHashSet::default();
        let derive = |steps| {
            let code = self.code(steps);
            let result = Goal::new(trace(self.target, &code.sequence, &operands[..code.operands])?);
            let useful = result.as_source().is_none() && result.picks().next().is_some() && seen.insert(result.clone());
            useful.then_some(Move { code, result, narrows })
        };
        members.into_iter().filter_map(derive).collect()
    }

    fn table(&self, instruction: InstructionId, control: usize, lane_bits: u32, values: &[u64]) -> Option<Table> {
        let data = self.target[instruction].inputs.len() - 1;
        let class = self.target.general(self.target[instruction].inputs[control].class()?);
        let steered = |by: Source| {
            let mut registers: Vec<Source> = inputs().take(data).collect();
            registers.insert(control, by);
            self.code(vec![self.step(instruction, registers, 0)])
        };
        let operands: Vec<_> = (0..data).map(|operand| labelled(operand, self.bytes)).collect();
        let result = |&value: &u64| {
            let code = steered(Source::Constant { class, lane_bits, lanes: vec![Number::Literal(value)] });
            Some((value, Goal::new(trace(self.target, &code.sequence, &operands)?)))
        };
        let (values, results): (_, Vec<Goal>) = values.iter().filter_map(result).take(GROUP).unzip();
        let (code, origins) = (steered(Source::Input(data)), Origins::new(self.bytes, &Vec::from_iter(&results)));
        Some(Table { code, control: class, lane_bytes: lane_bits as usize / 8, values, origins })
    }
}
