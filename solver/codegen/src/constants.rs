//! Finds the ways to make a constant in a register. Each way is checked by running its instructions' definitions.

use lanelaw_model::instruction::{Input, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, low_bits, scope};

use crate::Error;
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
    target.vscales.iter().take(CHECKED_LENGTHS).all(|&vscale| {
        let width = target[class].bits.at(vscale);
        let (given, least) = (Bits::from_bytes(bytes), target[class].bits.min);
        let is_prefix = target[class].bits.scalable && given.width() > least;
        let expected: Bits = if is_prefix {
            given
        } else {
            std::iter::repeat_n(given.resize(least), (width / least) as usize).collect()
        };
        let matters = |made: &Bits| if is_prefix { made.resize(expected.width()).to_bytes() } else { made.to_bytes() };
        scope(|| {
            let mut probe = Probe::new(vscale, Bits::from_bytes(bytes));
            let made = sequence.run(target, &mut probe, &[Bits::zeros(target.pointer_bits)], &[]);
            !probe.disturbed && matches!(&made[..], [made] if matters(made) == expected.to_bytes())
        })
    })
}

fn one_step(instruction: InstructionId, input: Option<Source>) -> Sequence {
    Sequence { steps: vec![Step { instruction, inputs: input.into_iter().collect() }], results: vec![Source::Step(0)] }
}

/// The single instructions that make `bytes` without memory, the cheapest first.
pub(crate) fn idioms<'a>(target: &'a Target, class: ClassId, bytes: &'a [u8]) -> impl Iterator<Item = Maker> + 'a {
    let low = bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let general = target.general(class);
    target.frame.sources.iter().filter_map(move |&id| {
        target[id].output.filter(|output| output.class == general)?;
        let immediate = match target[id].inputs[..] {
            [Input::Immediate { bits, .. }] => Some(low & low_bits(bits) as u64),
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
    pub fn new(target: &Target, class: ClassId, bytes: &[u8]) -> Making {
        let pooled = std::iter::once_with(|| {
            let load = target.frame.moves(class).load.filter(|_| !target[class].bits.scalable)?;
            makes(target, &one_step(load, Some(Source::Input(0))), class, bytes).then_some(Maker::Load(load))
        });
        let mut makers = Vec::new();
        for maker in idioms(target, class, bytes).chain(pooled.flatten()) {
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
    pub fn complete(&mut self, function: &Function, reads: &[u32], facts: &'f Facts) -> Result<(), Error> {
        self.catch_up(function, facts);
        let lacks =
            |(making, &reads): (&Option<&Making>, _)| making.is_some_and(|it| it.makers.is_empty()) && reads > 0;
        self.0.iter().zip(reads).position(lacks).map_or(Ok(()), |value| {
            let (target, class) = (facts.target, function.values[value].class);
            Err(Error::Unsupported(format!("{} cannot make a `{}` constant", target.name, target[class].name)))
        })
    }

    #[inline]
    pub fn of(&self, value: Value) -> Option<&'f Making> {
        self.0[value.index()]
    }

    /// The values that have a recipe.
    pub fn long(&self) -> impl Iterator<Item = Value> {
        let is_long = |making: &Option<&Making>| making.is_some_and(|making| making.recipe.is_some());
        self.0.iter().enumerate().filter(move |it| is_long(it.1)).map(|(value, _)| Value::new(value))
    }
}
