//! Finds the ways to make a constant in a register. Each way is checked by running its instructions' definitions.

use std::borrow::Cow;

use lanelaw_model::instruction::{Effect, Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, low_bits, scope};
use lanelaw_spec::types::Count;

use crate::Error;
use crate::code::{Code, Info};
use crate::facts::Facts;
use crate::probe::Probe;
use crate::ssa::{Function, Value, ValueInfo};

/// A way that needs no register but the constant's own, so that it can be repeated anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Maker {
    /// An instruction whose only input, if it has one, is this immediate.
    Run(InstructionId, u64),
    /// This load, from the pool.
    Load(InstructionId),
    /// The linker.
    Locate,
}

impl Maker {
    pub fn instruction(self) -> Option<InstructionId> {
        match self {
            Maker::Run(instruction, _) | Maker::Load(instruction) => Some(instruction),
            Maker::Locate => None,
        }
    }
}

/// A way is run at this many of the shortest vector lengths. The longest have tens of thousands of lanes.
const CHECKED_LENGTHS: usize = 2;

/// Whether the sequence leaves exactly `bytes`. Its input is the address of those bytes.
fn makes(target: &Target, sequence: &Sequence, class: ClassId, bytes: &[u8]) -> bool {
    makes_lowest(target, sequence, class, bytes, target[class].bits)
}

/// The same, where only so many of the register's bits matter.
pub(crate) fn makes_lowest(target: &Target, sequence: &Sequence, class: ClassId, bytes: &[u8], bits: Count) -> bool {
    let scales =
        target[class].bits.scalable || sequence.steps.iter().any(|step| target.scales(&target[step.instruction]));
    let reads_memory = sequence.steps.iter().any(|step| matches!(target[step.instruction].effect, Effect::Loads(_)));
    target.vscales.iter().take(if scales { CHECKED_LENGTHS } else { 1 }).all(|&vscale| {
        let (size, given) = (target[class].bits, 8 * bytes.len() as u32);
        let is_prefix = size.scalable && given > size.min;
        let (unit, width) = if is_prefix { (given, bits.at(vscale).min(given)) } else { (size.min, bits.at(vscale)) };
        let expected = if width == given {
            Cow::Borrowed(bytes)
        } else {
            let repeated = std::iter::repeat_n(Bits::from_bytes(bytes).resize(unit), width.div_ceil(unit) as usize);
            Cow::Owned(repeated.collect::<Bits>().resize(width).to_bytes().expect("it is made of bytes"))
        };
        let matters = |made: &Bits| if size.scalable { made.resize(width).to_bytes() } else { made.to_bytes() };
        scope(|| {
            let mut probe = Probe::new(vscale, if reads_memory { Bits::from_bytes(bytes) } else { Bits::default() });
            let made = sequence.run(target, &mut probe, &[Bits::zeros(target.pointer_bits)], &[]);
            !probe.disturbed && matches!(&made[..], [made] if matters(made).as_deref() == Some(&expected))
        })
    })
}

fn one_step(instruction: InstructionId, input: Option<Source>) -> Sequence {
    Sequence { steps: vec![Step { instruction, inputs: input.into_iter().collect() }], results: vec![Source::Step(0)] }
}

/// The first eight bytes, as a number.
pub(crate) fn low_word(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The instructions that make a value of a class from nothing or from one immediate, the cheapest first.
pub(crate) fn sources(target: &Target, class: ClassId) -> Vec<InstructionId> {
    let general = target.general(class);
    target.frame.sources.iter().copied().filter(|&id| target[id].output.is_some_and(|it| it.class == general)).collect()
}

/// The single instructions that make `bytes` without memory, the cheapest first.
pub(crate) fn idioms<'a>(facts: &'a Facts, class: ClassId, bytes: &'a [u8]) -> impl Iterator<Item = Maker> + 'a {
    let (target, low) = (facts.target, low_word(bytes));
    facts.sources(class).iter().filter_map(move |&id| {
        let immediate = match target[id].inputs[..] {
            [Input::Immediate { bits, .. }] => Some(low & low_bits(bits) as u64),
            // Most constants are told from what it gives without running it again.
            [] if facts.first_byte(id).is_some_and(|byte| byte != low as u8) && target[class].bits.min >= 8 => {
                return None;
            }
            _ => None,
        };
        let sequence = one_step(id, immediate.map(|value| Source::Immediate(Number::Literal(value))));
        makes(target, &sequence, class, bytes).then_some(Maker::Run(id, immediate.unwrap_or(0)))
    })
}

/// The ways to make one constant.
pub(crate) struct Making {
    /// The cheapest first, up to the first that clobbers nothing.
    pub makers: Vec<Maker>,
    /// The steps that the target proposes, if no one instruction does without memory and they are right.
    pub recipe: Option<Sequence>,
}

impl Making {
    pub fn new(facts: &Facts, class: ClassId, bytes: &[u8]) -> Making {
        let target = facts.target;
        let pooled = std::iter::once_with(|| {
            let load = target.frame.moves(class).load.filter(|_| !target[class].bits.scalable)?;
            // A load that gives any bytes just as they are gives these.
            let size = target[class].bits.min;
            let is_plain = target[load].output.is_some_and(|output| output.class == class)
                && [8 * bytes.len(), 8 * facts.plain_bytes(load) as usize] == [size as usize; 2];
            (is_plain || makes(target, &one_step(load, Some(Source::Input(0))), class, bytes))
                .then_some(Maker::Load(load))
        });
        let mut makers = Vec::new();
        for maker in idioms(facts, class, bytes).chain(pooled.flatten()) {
            makers.push(maker);
            if maker.instruction().is_none_or(|instruction| target[instruction].clobbers.is_empty()) {
                break;
            }
        }
        let is_short = matches!(makers[..], [Maker::Run(..), ..]);
        let recipe = (!is_short).then(|| (target.frame.build_constant)(target, class, bytes)).flatten();
        Making { makers, recipe: recipe.filter(|sequence| makes(target, sequence, class, bytes)) }
    }
}

/// The making of each of a function's values that is a constant of known bytes.
pub(crate) struct Makings<'f>(Vec<Option<&'f Making>>);

impl<'f> Makings<'f> {
    pub fn new(function: &Function, facts: &'f Facts) -> Makings<'f> {
        let mut makings = Makings(Vec::new());
        makings.catch_up(function, facts);
        makings
    }

    fn catch_up(&mut self, function: &Function, facts: &'f Facts) {
        let making = |info: &ValueInfo| info.constant.as_ref().and_then(|_| facts.making(info));
        self.0.extend(function.values[self.0.len()..].iter().map(making));
    }

    /// Takes in the values that are new, and sees that each constant that is read has a maker.
    pub fn complete(&mut self, code: &Code, facts: &'f Facts) -> Result<(), Error> {
        self.catch_up(code.function, facts);
        let lacks = |(making, info): &(&Option<&Making>, &Info)| {
            making.is_some_and(|it| it.makers.is_empty()) && info.reads > 0
        };
        self.0.iter().zip(&code.values).find(lacks).map_or(Ok(()), |(_, &Info { class, .. })| {
            let target = facts.target;
            Err(Error::Unsupported(format!("{} cannot make a `{}` constant", target.name, target[class].name)))
        })
    }

    #[inline]
    pub fn of(&self, value: Value) -> Option<&'f Making> {
        self.0[value.index()]
    }

    /// Whether a value has a recipe.
    #[inline]
    pub fn is_long(&self, value: Value) -> bool {
        self.of(value).is_some_and(|making| making.recipe.is_some())
    }

    pub fn long(&self) -> impl Iterator<Item = Value> {
        (0..self.0.len()).map(Value::new).filter(|&value| self.is_long(value))
    }
}
