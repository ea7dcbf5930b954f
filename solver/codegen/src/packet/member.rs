//! What one step reads, writes and needs, and whether a packet has room for it.

use lanelaw_model::instruction::{Effect, Input, InstructionId};
use lanelaw_model::packet::{Issue, Packets, Resources};
use lanelaw_model::program::{Address, Callee, Located, Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

use crate::operands::Touch;
use crate::units::{Numbering, Units};

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub reads: Units,
    pub writes: Units,
    /// The units that its forwarded form reads from its own packet, if nothing else of it reads them.
    forwarded: Units,
    issue: Option<&'a Issue>,
    ways: &'a [Resources],
    pub touch: Option<&'a Touch>,
    /// Besides its own.
    extra_words: u8,
    /// Whether it loads or stores.
    pub accesses: bool,
    /// Whether it is a call, a return or a trap.
    pub leaves: bool,
    /// Whether another may follow it in its packet.
    is_open: bool,
}

impl<'a> Member<'a> {
    pub fn new(target: &'a Target, packets: &'a Packets, units: &Numbering, op: &Op) -> Member<'a> {
        let link = || units.set(target.frame.stack.link.as_slice());
        let scratch = || units.set(target.frame.scratch.as_slice());
        let step = |reads, writes, ways: &'a [Resources], extra_words| Member {
            reads,
            writes,
            forwarded: 0,
            issue: None,
            ways,
            touch: None,
            extra_words,
            accesses: false,
            leaves: matches!(op, Op::Call(_) | Op::Return | Op::Trap),
            is_open: matches!(op, Op::Locate(..)),
        };
        match op {
            Op::Run { instruction, inputs, .. } | Op::Branch { instruction, inputs, .. } => {
                let output = if let Op::Run { output, .. } = op { *output } else { None };
                Member {
                    is_open: matches!(op, Op::Run { .. }),
                    ..Member::of(target, units, *instruction, inputs, output)
                }
            }
            Op::Jump(_) => step(0, 0, &packets.jump, 0),
            Op::Call(Callee::Direct(_)) => step(0, link(), &packets.jump, 0),
            Op::Call(Callee::Indirect(register)) => step(units.set(&[*register]), link(), &packets.indirect, 0),
            Op::Return => step(link(), 0, &packets.indirect, 0),
            Op::Locate(Located::Literal(_), to) => step(0, units.set(&[*to]) | scratch(), &packets.locate, 1),
            Op::Locate(_, to) => step(0, units.set(&[*to]) | scratch(), &[], 0),
            _ => step(units.all(), units.all(), &[], 0),
        }
    }

    #[inline(always)]
    fn of(
        target: &'a Target,
        units: &Numbering,
        id: InstructionId,
        inputs: &[Operand],
        output: Option<Register>,
    ) -> Member<'a> {
        let (instruction, issue) = (&target[id], &target[id].issue);
        let (mut forwarded, mut others, mut is_long) = (0, 0, false);
        let mut spell = |number: i64| is_long |= issue.short.as_ref().is_some_and(|short| !short.contains(&number));
        let forwarded_input = issue.forwarded.as_ref().map(|form| form.input);
        for (index, input) in instruction.inputs.iter().enumerate() {
            let read = match (&inputs[index], input) {
                (&Operand::Register(register), &Input::Register { class, .. }) => units.of(register, class),
                (&Operand::Address(Address::Sum { base, index, offset }), _) => {
                    spell(offset);
                    units.set(&[base]) | index.map_or(0, |(index, _)| units.set(&[index]))
                }
                (&Operand::Immediate(value), &Input::Immediate { bits, .. }) => {
                    spell((value as i64) << (64 - bits) >> (64 - bits));
                    continue;
                }
                _ => continue,
            };
            if forwarded_input == Some(index) {
                forwarded = read;
            } else {
                others |= read;
            }
        }
        let written = output.zip(instruction.output).map_or(0, |(register, output)| units.of(register, output.class));
        Member {
            reads: others | forwarded,
            writes: written | units.set(&instruction.clobbers),
            forwarded: forwarded & !others,
            issue: Some(issue),
            ways: &issue.ways,
            touch: None,
            extra_words: is_long.into(),
            accesses: matches!(instruction.effect, Effect::Loads(_) | Effect::Stores(_)),
            leaves: false,
            is_open: true,
        }
    }

    /// How this can read what `maker` writes, in the same packet.
    #[inline]
    pub fn way_to_read(&self, maker: &Member) -> Option<Reading> {
        let (own, other) = self.issue.zip(maker.issue)?;
        if other.forwards && maker.writes == self.forwarded {
            return Some(Reading::Forwarded);
        }
        (other.early.is_some() && own.reads_early).then_some(Reading::Early)
    }

    /// Whether it can end a packet that has these members, and one at least.
    pub fn fits_after<'m>(&'m self, packets: &Packets, mut members: impl Iterator<Item = &'m Member<'a>>) -> bool {
        let (mut packet, mut is_open) = (Packet::default(), false);
        let are_legal = members.all(|member| {
            is_open = member.is_open;
            packet.admit(packets, member)
        });
        are_legal && is_open && packet.admit(packets, self)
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
    /// The ways of the last that found no room. No other with those will.
    refused: &'a [Resources],
}

/// No packet has more members.
pub(super) const MOST: usize = 4;

impl<'m, 'a> Packet<'m, 'a> {
    pub fn is_full(&self, packets: &Packets) -> bool {
        self.count == MOST || self.words >= packets.words
    }

    /// Adds a member if the packet stays legal, and says whether it did.
    #[inline(always)]
    pub fn admit(&mut self, packets: &Packets, member: &'m Member<'a>) -> bool {
        if self.count == MOST || self.writes & member.writes != 0 {
            false
        } else if self.writes & member.reads == 0 {
            self.add(packets, member, member.ways, 1)
        } else {
            self.admit_reader(packets, member).is_some()
        }
    }

    /// For a member that reads what others of the packet write.
    fn admit_reader(&mut self, packets: &Packets, member: &'m Member<'a>) -> Option<()> {
        let (mut syntaxes, mut ways, mut words, makers) = (self.syntaxes, member.ways, 1, &self.members[..self.count]);
        for (earlier, maker) in makers.iter().flatten().enumerate().filter(|(_, it)| it.writes & member.reads != 0) {
            match member.way_to_read(maker)? {
                Reading::Forwarded => {
                    let form = member.issue?.forwarded.as_ref()?;
                    let lines = 1 + form.syntax.trim_end().bytes().filter(|&byte| byte == b'\n').count();
                    (ways, words, syntaxes[self.count]) = (&form.ways, lines, Some(&*form.syntax));
                }
                Reading::Early => {
                    makers[..earlier].iter().flatten().all(|before| before.reads & maker.writes == 0).then_some(())?;
                    syntaxes[earlier] = maker.issue?.early.as_deref();
                }
            }
        }
        self.add(packets, member, ways, words).then(|| self.syntaxes = syntaxes)
    }

    /// What is taken if the members choose their ways afresh, to make room for one more.
    #[inline]
    fn rearranged(&mut self, ways: &'a [Resources]) -> Option<Resources> {
        if ways.iter().eq(self.refused) {
            return None;
        }
        let taken = fit(&self.ways[..=self.count], 0);
        self.refused = if taken.is_none() { ways } else { self.refused };
        taken
    }

    #[inline(always)]
    fn add(&mut self, packets: &Packets, member: &'m Member<'a>, ways: &'a [Resources], words: usize) -> bool {
        let words = self.words + words + usize::from(member.extra_words);
        if self.count > 0 && words > packets.words {
            return false;
        }
        self.ways[self.count] = ways;
        let beside = ways.iter().find(|&&way| way & self.taken == 0).map(|way| way | self.taken);
        let taken = beside.or_else(|| self.rearranged(ways));
        let Some(taken) = taken.or((self.count == 0).then_some(Resources::MAX)) else { return false };
        (self.members[self.count], self.taken, self.words) = (Some(member), taken, words);
        (self.count, self.writes) = (self.count + 1, self.writes | member.writes);
        true
    }
}

/// What is taken once each member has one of its ways.
fn fit(ways: &[&[Resources]], taken: Resources) -> Option<Resources> {
    let [rest @ .., before, last] = ways else {
        return ways
            .first()
            .map_or(Some(taken), |only| only.iter().find(|&&way| way & taken == 0).map(|way| way | taken));
    };
    for &way in last.iter().filter(|&&way| way & taken == 0) {
        for &other in before.iter().filter(|&&other| other & (taken | way) == 0) {
            if let found @ Some(_) = fit(rest, taken | way | other) {
                return found;
            }
        }
    }
    None
}
