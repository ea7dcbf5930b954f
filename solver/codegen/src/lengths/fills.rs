//! Makes a constant under the configuration of a reader, and in only the lanes that its readers take. It then needs no
//! setter of its own. Each way is checked by running its instructions' definitions.

use lanelaw_model::instruction::{Effect, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;
use rustc_hash::FxHashMap;

use crate::constants::{Makings, low_word, makes_lowest};
use crate::facts::Facts;
use crate::ssa::{Constant, Function, Operand, Statement, Value};

/// What a statement takes of an input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Reading {
    setter: InstructionId,
    /// The length that the setter asks for, unless it gives all lanes.
    asked: Option<u32>,
    /// So many of the lowest.
    bits: Count,
}

impl Reading {
    /// Of an input of an instruction after a setter with these operands, if that is known while compiling.
    fn of(
        function: &Function,
        (instruction, input): (InstructionId, usize),
        (setter, given): (InstructionId, &[Operand]),
        facts: &Facts,
    ) -> Option<Reading> {
        let asked = match given[..] {
            [] => None,
            [Operand::Immediate(length)] => Some(length),
            [Operand::Register(length)] => match function.constant_of(length)? {
                Constant::Bytes(bytes) => Some(low_word(bytes)),
                _ => return None,
            },
            _ => return None,
        };
        let (asked, sight) = (asked.map(u32::try_from).transpose().ok()?, facts.sight(instruction, setter)?);
        let (_, taken) = sight.taken.iter().find(|(place, taken)| *place == input && taken.field_bits.is_none())?;
        let bits = match asked {
            Some(length) => Count::fixed(length.checked_mul(taken.bits)?),
            None => Count::scalable(sight.most? / facts.target.vscales[0] * taken.bits),
        };
        Some(Reading { setter, asked, bits })
    }

    /// The one that takes all that the other does, at every `vscale` from the least.
    fn wider(self, other: Reading, least: u32) -> Option<Reading> {
        let covers = |a: Count, b: Count| a.at(least) >= b.at(least) && a.scalable >= b.scalable;
        [self, other].into_iter().find(|it| covers(it.bits, self.bits) && covers(it.bits, other.bits))
    }
}

/// The steps for each constant that has a recipe, and can be made so instead.
pub(crate) fn all<'f>(function: &Function, makings: &Makings, facts: &'f Facts) -> FxHashMap<Value, &'f Sequence> {
    let Some(configuration) = &facts.target.frame.configuration else { return FxHashMap::default() };
    let (mut readings, mut setters) = (FxHashMap::<Value, Option<Reading>>::default(), FxHashMap::default());
    let mut note = |value: Value, reading: &dyn Fn() -> Option<Reading>| {
        if makings.is_long(value) {
            let reading = reading();
            let all = readings.entry(value).or_insert(reading);
            *all = all.zip(reading).and_then(|(all, own)| all.wider(own, facts.target.vscales[0]));
        }
    };
    for block in &function.blocks {
        for statement in &block.statements {
            let Statement::Run { instruction, inputs, output, .. } = statement else {
                statement.each_read(|value| note(value, &|| None));
                continue;
            };
            let state = output.filter(|&output| function.class_of(output) == configuration.class);
            setters.extend(state.map(|state| (state, (*instruction, &inputs[..]))));
            let setter = || setters.get(&inputs.last()?.value()?).copied();
            for (input, operand) in inputs.iter().enumerate() {
                let reading = || Reading::of(function, (*instruction, input), setter()?, facts);
                operand.values().for_each(|value| note(value, &reading));
            }
        }
        block.exit.each_read(|value| note(value, &|| None));
    }
    let fill = |(value, reading): (Value, Option<Reading>)| {
        Some((value, facts.fill(&function.values[value.index()], reading?)?))
    };
    readings.into_iter().filter_map(fill).collect()
}

/// The instructions that give a class from the configuration and at most a number or an address, the cheapest first.
pub(crate) fn fillers(target: &Target, class: ClassId) -> Vec<InstructionId> {
    let Some(configuration) = &target.frame.configuration else { return Vec::new() };
    let [word, state] = [target.frame.word, configuration.class].map(Input::register);
    let rank = |id: InstructionId| {
        (target[id].output?.class == class).then_some(())?;
        match (target[id].inputs.strip_suffix(&[state])?, &target[id].effect) {
            ([Input::Immediate { .. }], Effect::None) => Some((0, id)),
            ([], Effect::None) => Some((1, id)),
            ([input], Effect::None) if *input == word => Some((2, id)),
            ([Input::Address], Effect::Loads(_)) => Some((3, id)),
            _ => None,
        }
    };
    let mut ranked = Vec::from_iter((0..target.instructions.len()).map(InstructionId::new).filter_map(rank));
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, id)| id).collect()
}

/// The reader's setter and one instruction, which leave what it takes of these bytes.
pub(crate) fn fill(facts: &Facts, class: ClassId, bytes: &[u8], reading: Reading) -> Option<Sequence> {
    let (target, Reading { setter, asked, bits }) = (facts.target, reading);
    let number = |input: &Input, number: u64| match *input {
        Input::Register { class, .. } => {
            Source::Constant { class, lane_bits: 64, lanes: vec![Number::Literal(number)] }
        }
        Input::Address => Source::Input(0),
        _ => Source::Immediate(Number::Literal(number)),
    };
    let lengths = target[setter].inputs.iter().zip(asked).map(|(input, length)| number(input, length.into()));
    let set = Step { instruction: setter, inputs: lengths.collect() };
    let mut words = Vec::from([56, 48, 32, 0].map(|spare| ((low_word(bytes) << spare) as i64 >> spare) as u64));
    words.dedup();
    // The check runs at two lengths. That speaks for all only if a lane does not depend on how many there are.
    let suits =
        |&&id: &&InstructionId| !bits.scalable || facts.sight(id, setter).is_some_and(|it| it.made_bits.is_some());
    facts.fillers(class).iter().filter(suits).find_map(|&instruction| {
        let given = target[instruction].inputs.split_last()?.1;
        let tried = if matches!(given, [Input::Register { .. }]) { &words[..] } else { &words[..1] };
        let with = |&word: &u64| {
            let inputs = given.iter().map(|input| number(input, word)).chain([Source::Step(0)]).collect();
            Sequence { steps: vec![set.clone(), Step { instruction, inputs }], results: vec![Source::Step(1)] }
        };
        tried.iter().map(with).find(|sequence| makes_lowest(target, sequence, class, bytes, bits))
    })
}
