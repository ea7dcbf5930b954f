//! Turns into statements whatever would need a spare register after allocation: a constant that takes several
//! instructions, and an offset that cannot be encoded on a target with no scratch register.

use lanelaw_model::instruction::Input;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Sequence, Source, repeated};
use lanelaw_model::target::Target;
use lanelaw_spec::term::low_bits;
use rustc_hash::FxHashMap;

use crate::constants::{idioms, makes};
use crate::loops::Loops;
use crate::ssa::{Address, Base, Constant, Function, Operand, Statement, Value};

pub(crate) fn far_offsets(function: &mut Function, target: &Target) {
    let frame = &target.frame;
    if frame.scratch.is_some() {
        return;
    }
    for block in 0..function.blocks.len() {
        for mut statement in std::mem::take(&mut function.blocks[block].statements) {
            if let Statement::Run { instruction, inputs, .. } = &mut statement {
                for input in inputs {
                    let Operand::Address(address) = input else { continue };
                    let Base::Register(base) = address.base else { continue };
                    if !(frame.encodes)(&target[*instruction], address.index.map(|(_, scale)| scale), address.offset) {
                        let bytes = address.offset.to_le_bytes()[..target.pointer_bits as usize / 8].to_vec();
                        let offset = function.fresh(frame.word, Some(Constant::Bytes(bytes)));
                        let sum = function.fresh(frame.word, None);
                        let inputs = vec![Operand::Register(offset), Operand::Register(base)];
                        let add = Statement::Run { instruction: frame.add, inputs, output: Some(sum), memory: None };
                        function.blocks[block].statements.push(add);
                        (address.base, address.offset) = (Base::Register(sum), 0);
                    }
                }
            }
            function.blocks[block].statements.push(statement);
        }
    }
}

/// A class with fewer registers than this has none to spare for a constant all through a loop.
const ROOMY: usize = 16;

/// Makes each constant that the target builds in several steps once in every block that reads it, or for a loop, once
/// before it.
pub(crate) fn long_constants(function: &mut Function, loops: &Loops, target: &Target) {
    let recipe = |class: ClassId, constant: &Constant| {
        let Constant::Bytes(bytes) = constant else { return None };
        (target.frame.build_constant)(target, class, bytes)
            .filter(|sequence| idioms(target, class, bytes).next().is_none() && makes(target, sequence, class, bytes))
            .map(|sequence| (sequence, bytes.clone()))
    };
    let recipes: Vec<Option<(Sequence, Vec<u8>)>> =
        function.values.iter().map(|info| recipe(info.class, info.constant.as_ref()?)).collect();
    if recipes.iter().all(Option::is_none) {
        return;
    }
    let mut blocks = std::mem::take(&mut function.blocks);
    let (mut hoisted, mut early): (FxHashMap<Value, Value>, Vec<Statement>) = Default::default();
    for (index, block) in blocks.iter_mut().enumerate() {
        let mut made: FxHashMap<Value, Value> = FxHashMap::default();
        let mut replace = |value: &mut Value, code: &mut Vec<Statement>| {
            if let Some(recipe) = &recipes[value.index()] {
                let hoists =
                    loops.around(index).is_some() && target[function.class_of(*value)].allocatable.len() >= ROOMY;
                let (made, code) = if hoists { (&mut hoisted, &mut early) } else { (&mut made, code) };
                *value = *made.entry(*value).or_insert_with(|| instantiate(function, target, recipe, code));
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
    (recipe, bytes): &(Sequence, Vec<u8>),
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
                let base = Base::Register(function.fresh(target.frame.word, Some(Constant::Pooled(bytes.clone()))));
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
