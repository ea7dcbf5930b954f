//! Turns into statements whatever would need a spare register after allocation: a constant that takes several
//! instructions, and an offset that cannot be encoded, unless a scratch register serves as well.

use lanelaw_model::instruction::Input;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Sequence, Source, repeated};
use lanelaw_model::target::Target;
use lanelaw_spec::term::low_bits;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::constants::{Makings, low_word};
use crate::facts::Facts;
use crate::lengths::fills;
use crate::liveness::{Liveness, Pressure, Reach, peak};
use crate::loops::Loops;
use crate::ssa::{Address, Base, Constant, Function, Operand, Statement, Value};

pub(crate) fn far_offsets(function: &mut Function, target: &Target) {
    let frame = &target.frame;
    // In packets, all that went through the one scratch register would wait for each other.
    if frame.scratch.is_some() && frame.packets.is_none() {
        return;
    }
    let is_far = |statement: &Statement| {
        let Statement::Run { instruction, inputs, .. } = statement else { return false };
        inputs.iter().any(|input| input.is_far(target, &target[*instruction]))
    };
    for block in 0..function.blocks.len() {
        if !function.blocks[block].statements.iter().any(is_far) {
            continue;
        }
        for mut statement in std::mem::take(&mut function.blocks[block].statements) {
            if let Statement::Run { instruction, inputs, .. } = &mut statement {
                for input in inputs.iter_mut().filter(|input| input.is_far(target, &target[*instruction])) {
                    if let Operand::Address(address) = input
                        && let Base::Register(base) = address.base
                    {
                        let (instruction, inputs) =
                            if target.input_bits(target[frame.add_immediate].inputs[1]).min == target.pointer_bits {
                                let offset = address.offset as u64 & low_bits(target.pointer_bits) as u64;
                                (frame.add_immediate, vec![Operand::Register(base), Operand::Immediate(offset)])
                            } else {
                                let bytes = address.offset.to_le_bytes()[..target.pointer_bits as usize / 8].to_vec();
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
fn room(function: &Function, loops: &Loops, facts: &Facts) -> Pressure {
    let (target, code) = (facts.target, Code::new(function, facts));
    let liveness = Liveness::new(&code, &Reach::new(&code, loops));
    let (growth, [mut pressure, mut most]) = (liveness.growth(&code), [Pressure::default(); 2]);
    for block in 0..function.blocks.len() {
        let (entry, rest) = growth[code.start(block) as usize..code.start(block + 1) as usize].split_at(1);
        peak(&mut pressure, entry);
        let within = peak(&mut pressure, rest);
        if loops.around(block).is_some() {
            most = std::array::from_fn(|bank| most[bank].max(within[bank]));
        }
    }
    std::array::from_fn(|bank| target.banks.get(bank).map_or(0, |it| i32::from(it.units)) - most[bank])
}

/// The values that stand for a constant that has a recipe.
#[derive(Clone, Copy, Default)]
struct StandIns {
    hoisted: Option<Value>,
    /// With the block that makes it.
    latest: Option<(Value, u32)>,
}

/// Makes each constant that the target builds in several steps once in every block that reads it, or for a loop, once
/// before it.
pub(crate) fn long_constants<'f>(function: &mut Function, loops: &Loops, facts: &'f Facts) -> Makings<'f> {
    let (target, makings) = (facts.target, Makings::new(function, facts));
    if makings.long().next().is_none() {
        return makings;
    }
    let is_scarce = |class: ClassId| target[class].allocatable.len() < ROOMY;
    let is_large = |class: ClassId| is_scarce(class) && target[class].span > 1;
    let is_measured = loops.exist() && makings.long().any(|value| is_large(function.class_of(value)));
    let mut room = if is_measured { room(function, loops, facts) } else { Pressure::default() };
    let fills = fills::all(function, &makings, facts);
    let numbers = if fills.is_empty() { Numbers::default() } else { numbers(function, &makings, target.frame.word) };
    let (mut stand_ins, mut early) = (vec![StandIns::default(); function.values.len()], Vec::new());
    let mut stand_in = |function: &mut Function, value, recipe, block: u32, code: &mut Vec<Statement>| {
        let (class, StandIns { hoisted, latest }) = (function.class_of(value), &mut stand_ins[Value::index(value)]);
        let (bank, span) = (target[class].bank.index(), i32::from(target[class].span));
        latest.take_if(|latest| latest.1 != block);
        let mut finds_room = || {
            is_large(class) && room[bank] > span && {
                room[bank] -= span;
                true
            }
        };
        let is_repeated = loops.around(block as usize).is_some();
        if is_repeated && (!is_scarce(class) || hoisted.is_some() || latest.is_none() && finds_room()) {
            *hoisted.get_or_insert_with(|| instantiate(function, target, recipe, (value, &numbers), &mut early))
        } else {
            latest.get_or_insert_with(|| (instantiate(function, target, recipe, (value, &numbers), code), block)).0
        }
    };
    let mut blocks = std::mem::take(&mut function.blocks);
    // The statements that a block gains, and for each the place that it goes before.
    let (mut made, mut places) = (Vec::new(), Vec::new());
    for (block, number) in blocks.iter_mut().zip(0..) {
        let mut replace = |value: &mut Value, recipe, place: usize| {
            *value = stand_in(function, *value, recipe, number, &mut made);
            places.resize(made.len(), place);
        };
        let recipe = |value: Value| {
            let whole = makings.of(value)?.recipe.as_ref()?;
            Some(fills.get(&value).copied().unwrap_or(whole))
        };
        let end = block.statements.len();
        for (place, statement) in block.statements.iter_mut().enumerate() {
            statement.each_read_mut(
                #[inline(always)]
                |value| recipe(*value).into_iter().for_each(|recipe| replace(value, recipe, place)),
            );
        }
        block.exit.each_read_mut(|value| recipe(*value).into_iter().for_each(|recipe| replace(value, recipe, end)));
        if !made.is_empty() {
            let mut given = std::mem::replace(&mut block.statements, Vec::with_capacity(end + made.len())).into_iter();
            for (statement, place) in made.drain(..).zip(places.drain(..)) {
                let waiting = place + given.len() - end;
                block.statements.extend(given.by_ref().take(waiting));
                block.statements.push(statement);
            }
            block.statements.extend(given);
        }
    }
    blocks[0].statements.extend(early);
    function.blocks = blocks;
    makings
}

/// Constants of one class that need no recipe. Two setters are seen to be alike only if they ask with the same one.
type Numbers = FxHashMap<(ClassId, u64), Value>;

fn numbers(function: &Function, makings: &Makings, class: ClassId) -> Numbers {
    let number = |value: Value| match function.constant_of(value)? {
        Constant::Bytes(bytes) if function.class_of(value) == class && !makings.is_long(value) => {
            Some(((class, low_word(bytes)), value))
        }
        _ => None,
    };
    (0..function.values.len()).map(Value::new).filter_map(number).collect()
}

fn instantiate(
    function: &mut Function,
    target: &Target,
    recipe: &Sequence,
    (constant, numbers): (Value, &Numbers),
    code: &mut Vec<Statement>,
) -> Value {
    let mut outputs = smallvec::SmallVec::<[Value; 8]>::new();
    for step in &recipe.steps {
        let instruction = &target[step.instruction];
        let operand = |(source, input): (&Source, &Input)| match source {
            Source::Step(step) => Operand::Register(outputs[*step]),
            Source::Immediate(number) => {
                Operand::Immediate(number.value(&[]) & low_bits(target.input_bits(*input).min) as u64)
            }
            Source::Constant { class, lane_bits: bits @ (32 | 64), lanes } if *bits == target[*class].bits.min => {
                let bytes = lanes[0].value(&[]).to_le_bytes()[..*bits as usize / 8].to_vec();
                let known = numbers.get(&(*class, low_word(&bytes))).copied();
                Operand::Register(known.unwrap_or_else(|| function.fresh(*class, Some(Constant::Bytes(bytes)))))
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
