//! Turns into statements whatever would need a spare register after allocation: a constant that takes several
//! instructions, and an offset that cannot be encoded, unless a scratch register serves as well.

use lanelaw_model::instruction::{Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Sequence, Source, repeated};
use lanelaw_model::target::Target;
use lanelaw_spec::term::low_bits;
use rustc_hash::FxHashMap;

use crate::facts::Facts;
use crate::liveness::Liveness;
use crate::loops::Loops;
use crate::ssa::{Address, Base, Constant, Function, Operand, Statement, Value};

pub(crate) fn far_offsets(function: &mut Function, target: &Target) {
    let frame = &target.frame;
    // In packets, all that went through the one scratch register would wait for each other.
    if frame.scratch.is_some() && frame.packets.is_none() {
        return;
    }
    let encodes = |id: InstructionId, address: &Address| {
        (frame.encodes)(&target[id], address.index.map(|it| it.1), address.offset)
    };
    let is_far = |statement: &Statement| {
        let Statement::Run { instruction, inputs, .. } = statement else { return false };
        inputs.iter().any(|input| matches!(input, Operand::Address(address) if !encodes(*instruction, address)))
    };
    for block in 0..function.blocks.len() {
        if !function.blocks[block].statements.iter().any(is_far) {
            continue;
        }
        for mut statement in std::mem::take(&mut function.blocks[block].statements) {
            if let Statement::Run { instruction, inputs, .. } = &mut statement {
                for input in inputs {
                    let Operand::Address(address) = input else { continue };
                    let Base::Register(base) = address.base else { continue };
                    if !encodes(*instruction, address) {
                        let bytes = address.offset.to_le_bytes()[..target.pointer_bits as usize / 8].to_vec();
                        let (instruction, inputs) =
                            if target.input_bits(target[frame.add_immediate].inputs[1]).min == target.pointer_bits {
                                let offset = address.offset as u64 & low_bits(target.pointer_bits) as u64;
                                (frame.add_immediate, vec![Operand::Register(base), Operand::Immediate(offset)])
                            } else {
                                let offset = function.fresh(frame.word, Some(Constant::Bytes(bytes)));
                                (frame.add, vec![Operand::Register(offset), Operand::Register(base)])
                            };
                        let sum = function.fresh(frame.word, None);
                        let add = Statement::Run { instruction, inputs, output: Some(sum), memory: None };
                        function.blocks[block].statements.push(add);
                        (address.base, address.offset) = (Base::Register(sum), 0);
                    }
                }
            }
            function.blocks[block].statements.push(statement);
        }
    }
}

/// A class with fewer registers than this keeps a constant all through a loop only if that is seen to leave room.
const ROOMY: usize = 16;

/// For each bank, how many of its units no loop needs, in the order in which the statements stand.
fn room(function: &Function, loops: &Loops, target: &Target) -> Vec<i32> {
    let liveness = Liveness::new(function, loops);
    let repeated = (0..function.blocks.len()).filter(|&block| loops.around(block).is_some());
    let points = repeated.flat_map(|block| liveness.start(block)..liveness.start(block + 1));
    let most = |pressure: &Vec<i32>| points.clone().map(|point| pressure[point as usize]).max().unwrap_or(0);
    target
        .banks
        .iter()
        .zip(&liveness.pressure(function, target))
        .map(|(bank, used)| i32::from(bank.units) - most(used))
        .collect()
}

/// Makes each constant that the target builds in several steps once in every block that reads it, or for a loop, once
/// before it.
pub(crate) fn long_constants(function: &mut Function, loops: &Loops, facts: &Facts) {
    let (target, recipe) = (facts.target, |info| facts.making(info)?.recipe.as_ref());
    let recipes: Vec<Option<&Sequence>> = function.values.iter().map(recipe).collect();
    if recipes.iter().all(Option::is_none) {
        return;
    }
    let is_scarce = |class: ClassId| target[class].allocatable.len() < ROOMY;
    let is_large = |class: ClassId| is_scarce(class) && target[class].span > 1;
    let is_measured =
        function.values.iter().zip(&recipes).any(|(info, recipe)| recipe.is_some() && is_large(info.class));
    let mut room = if is_measured { room(function, loops, target) } else { Vec::new() };
    let mut blocks = std::mem::take(&mut function.blocks);
    let (mut hoisted, mut early): (FxHashMap<Value, Value>, Vec<Statement>) = Default::default();
    for (index, block) in blocks.iter_mut().enumerate() {
        let mut made: FxHashMap<Value, Value> = FxHashMap::default();
        let mut replace = |value: &mut Value, code: &mut Vec<Statement>| {
            if let Some(recipe) = recipes[value.index()] {
                let class = function.class_of(*value);
                let (bank, span) = (target[class].bank.index(), i32::from(target[class].span));
                let mut finds_room = || {
                    is_large(class) && room[bank] > span && {
                        room[bank] -= span;
                        true
                    }
                };
                let hoists = loops.around(index).is_some()
                    && (!is_scarce(class) || hoisted.contains_key(value) || !made.contains_key(value) && finds_room());
                let (made, code) = if hoists { (&mut hoisted, &mut early) } else { (&mut made, code) };
                *value = *made.entry(*value).or_insert_with(|| instantiate(function, target, recipe, *value, code));
            }
        };
        for mut statement in std::mem::take(&mut block.statements) {
            statement.each_read_mut(|value| replace(value, &mut block.statements));
            block.statements.push(statement);
        }
        block.exit.each_read_mut(|value| replace(value, &mut block.statements));
    }
    blocks[0].statements.extend(early);
    function.blocks = blocks;
}

fn instantiate(
    function: &mut Function,
    target: &Target,
    recipe: &Sequence,
    constant: Value,
    code: &mut Vec<Statement>,
) -> Value {
    let mut outputs: Vec<Value> = Vec::new();
    for step in &recipe.steps {
        let instruction = &target[step.instruction];
        let operand = |(source, input): (&Source, &Input)| match source {
            Source::Step(step) => Operand::Register(outputs[*step]),
            Source::Immediate(number) => {
                let value = number.eval(&[]).value().expect("a recipe's numbers are literals");
                Operand::Immediate((value & low_bits(target.input_bits(*input).min)) as u64)
            }
            Source::Constant { class, lane_bits, lanes } => {
                let bytes = repeated(lanes, *lane_bits, &[], target[*class].bits.min).to_bytes();
                Operand::Register(function.fresh(*class, bytes.map(Constant::Bytes)))
            }
            Source::Input(_) => {
                let Some(Constant::Bytes(bytes)) = function.constant_of(constant).cloned() else {
                    unreachable!("a recipe is for bytes")
                };
                let base = Base::Register(function.fresh(target.frame.word, Some(Constant::Pooled(bytes))));
                Operand::Address(Address { base, index: None, offset: 0 })
            }
            Source::Address { .. } => unreachable!("a recipe takes only the address of its bytes"),
        };
        let inputs = step.inputs.iter().zip(&instruction.inputs).map(operand).collect();
        let output = function.fresh(instruction.output.expect("each step of a recipe makes something").class, None);
        code.push(Statement::Run { instruction: step.instruction, inputs, output: Some(output), memory: None });
        outputs.push(output);
    }
    outputs[outputs.len() - 1]
}
