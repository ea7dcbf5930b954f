//! What one step reads, writes and needs, and whether a packet has room for it.

use lanelaw_model::instruction::{Effect, Input, Instruction};
use lanelaw_model::packet::{Issue, Packets, Resources};
use lanelaw_model::program::{Address, Callee, Located, Op, Operand};
use lanelaw_model::target::Target;

use crate::units::{Numbering, Units};

/// As many as a packet has, and one more.
pub(crate) type Few<T> = smallvec::SmallVec<[T; 5]>;

pub(super) struct Member<'a> {
    pub reads: Units,
    pub writes: Units,
    /// The units that its forwarded form reads from its own packet, if nothing else of it reads them.
    forwarded: Units,
    instruction: Option<&'a Instruction>,
    ways: &'a [Resources],
    /// Besides its own.
    extra_words: usize,
}

impl<'a> Member<'a> {
    pub fn new(target: &'a Target, packets: &'a Packets, units: &Numbering, op: &Op) -> Member<'a> {
        let link = || units.set(target.frame.stack.link.as_slice());
        let scratch = || units.set(target.frame.scratch.as_slice());
        let step = |reads, writes, ways: &'a [Resources], extra_words| Member {
            reads,
            writes,
            forwarded: 0,
            instruction: None,
            ways,
            extra_words,
        };
        let (id, inputs, output) = match op {
            Op::Run { instruction, inputs, output } => (*instruction, inputs, *output),
            Op::Branch { instruction, inputs, .. } => (*instruction, inputs, None),
            Op::Jump(_) => return step(0, 0, &packets.jump, 0),
            Op::Call(Callee::Direct(_)) => return step(0, link(), &packets.jump, 0),
            Op::Call(Callee::Indirect(register)) => return step(units.set(&[*register]), link(), &packets.indirect, 0),
            Op::Return => return step(link(), 0, &packets.indirect, 0),
            Op::Locate(Located::Literal(_), to) => return step(0, units.set(&[*to]) | scratch(), &packets.locate, 1),
            Op::Locate(_, to) => return step(0, units.set(&[*to]) | scratch(), &[], 0),
            _ => return step(units.all(), units.all(), &[], 0),
        };
        let instruction = &target[id];
        let read = |index: usize| match (inputs[index], instruction.inputs[index].class()) {
            (Operand::Register(register), Some(class)) => units.of(register, class),
            (Operand::Address(Address::Sum { base, index, .. }), _) => {
                units.set(&[base, index.map_or(base, |(index, _)| index)])
            }
            _ => 0,
        };
        let forwarded = instruction.issue.forwarded.as_ref().map(|form| form.input);
        let others =
            (0..inputs.len()).filter(|&index| Some(index) != forwarded).fold(0, |all, index| all | read(index));
        let forwarded = forwarded.map_or(0, read);
        let written = output.zip(instruction.output).map_or(0, |(register, output)| units.of(register, output.class));
        let is_long = |(operand, input): (&Operand, &Input)| {
            let number = match (*operand, *input) {
                (Operand::Immediate(value), Input::Immediate { bits, .. }) => {
                    (value as i64) << (64 - bits) >> (64 - bits)
                }
                (Operand::Address(Address::Sum { offset, .. }), _) => offset,
                _ => return false,
            };
            instruction.issue.short.as_ref().is_some_and(|short| !short.contains(&number))
        };
        Member {
            reads: others | forwarded,
            writes: written | units.set(&instruction.clobbers),
            forwarded: forwarded & !others,
            instruction: Some(instruction),
            ways: &instruction.issue.ways,
            extra_words: usize::from(inputs.iter().zip(&instruction.inputs).any(is_long)),
        }
    }

    fn issue(&self) -> Option<&'a Issue> {
        self.instruction.map(|instruction| &instruction.issue)
    }

    /// Whether it stores, if it touches memory.
    pub fn stores(&self) -> Option<bool> {
        match self.instruction?.effect {
            Effect::Loads(_) => Some(false),
            Effect::Stores(_) => Some(true),
            _ => None,
        }
    }

    /// How this can read what `maker` writes, in the same packet.
    pub fn way_to_read(&self, maker: &Member) -> Option<Reading> {
        let (own, other) = self.issue().zip(maker.issue())?;
        if other.forwards && maker.writes == self.forwarded {
            return Some(Reading::Forwarded);
        }
        (other.early.is_some() && own.reads_early).then_some(Reading::Early)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// By the reader's forwarded form.
    Forwarded,
    /// By the load's early form.
    Early,
}

/// A packet as it fills. It does what its members do in order, provided that no two of them touch the same memory.
#[derive(Default)]
pub(super) struct Packet<'m, 'a> {
    members: [Option<&'m Member<'a>>; MOST],
    ways: [&'a [Resources]; MOST],
    /// Of each member, where it is not the usual one.
    pub syntaxes: [Option<&'a str>; MOST],
    pub count: usize,
    words: usize,
    writes: Units,
    /// What the members take in one of the choices of their ways that fit.
    taken: Resources,
}

/// No packet has more members.
const MOST: usize = 4;

impl<'m, 'a> Packet<'m, 'a> {
    /// Adds a member if the packet stays legal, and says whether it did.
    pub fn admit(&mut self, packets: &Packets, member: &'m Member<'a>) -> bool {
        self.try_to_admit(packets, member).is_some()
    }

    fn try_to_admit(&mut self, packets: &Packets, member: &'m Member<'a>) -> Option<()> {
        (self.count < MOST && self.writes & member.writes == 0).then_some(())?;
        let (mut syntaxes, mut ways, mut words) = (self.syntaxes, member.ways, 1);
        let makers = if self.writes & member.reads == 0 { &[] } else { &self.members[..self.count] };
        for (earlier, maker) in makers.iter().flatten().enumerate().filter(|(_, it)| it.writes & member.reads != 0) {
            match member.way_to_read(maker)? {
                Reading::Forwarded => {
                    let form = member.issue()?.forwarded.as_ref()?;
                    (ways, words, syntaxes[self.count]) =
                        (&form.ways, form.syntax.lines().count(), Some(&*form.syntax));
                }
                Reading::Early => {
                    makers[..earlier].iter().flatten().all(|before| before.reads & maker.writes == 0).then_some(())?;
                    syntaxes[earlier] = maker.issue()?.early.as_deref();
                }
            }
        }
        let words = self.words + words + member.extra_words;
        (self.count == 0 || words <= packets.words).then_some(())?;
        self.ways[self.count] = ways;
        let taken = fit(&[ways], self.taken).or_else(|| fit(&self.ways[..=self.count], 0));
        self.taken = taken.or((self.count == 0).then_some(Resources::MAX))?;
        (self.members[self.count], self.syntaxes, self.words) = (Some(member), syntaxes, words);
        (self.count, self.writes) = (self.count + 1, self.writes | member.writes);
        Some(())
    }
}

/// What is taken once each member has one of its ways.
fn fit(ways: &[&[Resources]], taken: Resources) -> Option<Resources> {
    let Some((last, rest)) = ways.split_last() else { return Some(taken) };
    last.iter().filter(|&&way| way & taken == 0).find_map(|&way| fit(rest, taken | way))
}
