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
    pub fn new(target: &'a Target, packets: &'a Packets, op: &Op) -> Member<'a> {
        let units = Numbering::new(target);
        let [link, scratch] = [target.frame.stack.link, target.frame.scratch].map(|it| units.set(it.as_slice()));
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
            Op::Call(Callee::Direct(_)) => return step(0, link, &packets.jump, 0),
            Op::Call(Callee::Indirect(register)) => return step(units.set(&[*register]), link, &packets.indirect, 0),
            Op::Return => return step(link, 0, &packets.indirect, 0),
            Op::Locate(Located::Literal(_), to) => return step(0, units.set(&[*to]) | scratch, &packets.locate, 1),
            Op::Locate(_, to) => return step(0, units.set(&[*to]) | scratch, &[], 0),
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

/// The syntax of each member of a legal packet, where it is not the usual one. `None` if the packet is not legal.
///
/// A legal packet does what its members do in order, provided that no two of them touch the same memory.
pub(super) fn forms<'a>(packets: &Packets, members: &[&Member<'a>]) -> Option<Few<Option<&'a str>>> {
    let mut syntaxes = Few::from_elem(None, members.len());
    let (mut ways, mut words) = (Few::new(), 0);
    for (index, member) in members.iter().enumerate() {
        let mut own = (member.ways, 1);
        for (earlier, maker) in members[..index].iter().enumerate() {
            (maker.writes & member.writes == 0).then_some(())?;
            if maker.writes & member.reads == 0 {
                continue;
            }
            match member.way_to_read(maker)? {
                Reading::Forwarded => {
                    let form = member.issue()?.forwarded.as_ref()?;
                    (own, syntaxes[index]) = ((&form.ways[..], form.syntax.lines().count()), Some(&*form.syntax));
                }
                Reading::Early => {
                    members[..earlier].iter().all(|before| before.reads & maker.writes == 0).then_some(())?;
                    syntaxes[earlier] = maker.issue()?.early.as_deref();
                }
            }
        }
        ways.push(own.0);
        words += own.1 + member.extra_words;
    }
    (members.len() == 1 || words <= packets.words && fit(&ways, 0)).then_some(syntaxes)
}

fn fit(ways: &[&[Resources]], taken: Resources) -> bool {
    let Some((first, rest)) = ways.split_first() else { return true };
    first.iter().any(|&way| way & taken == 0 && fit(rest, taken | way))
}
