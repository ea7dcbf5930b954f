//! Finds what a step reads, writes and needs of its packet.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use lanelaw_model::instruction::{Effect, Input, InstructionId};
use lanelaw_model::packet::{Packets, Resources};
use lanelaw_model::program::{Address, Callee, Located, Op, Operand};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use super::Touches;
use super::member::{Manner, Member, Share};
use super::room::Rooms;
use crate::touch::Touch;
use crate::units::{Numbering, Units};

/// Reads steps as members of packets, for one target that has those.
pub(crate) struct Reader<'t> {
    pub(super) target: &'t Target,
    pub(super) packets: &'t Packets,
    pub(super) units: Numbering<'t>,
    pub(super) rooms: Rooms<'t>,
    /// By instruction.
    needs: Vec<OnceLock<Box<Needs>>>,
}

/// What all steps of one instruction have in common.
struct Needs {
    manner: Manner,
    /// For each input, the units of its register or the bits of its immediate.
    sizes: SmallVec<[u8; 8]>,
    /// The input that its forwarded form reads from its own packet.
    forwarded: Option<usize>,
    /// The numbers that need no extra word.
    short: RangeInclusive<i64>,
    span: u8,
    clobbers: Units,
}

impl<'t> Reader<'t> {
    pub fn new(target: &'t Target) -> Option<Reader<'t>> {
        let packets = target.frame.packets.as_ref()?;
        let needs = target.instructions.iter().map(|_| OnceLock::new()).collect();
        Some(Reader { target, packets, units: Numbering::new(target), rooms: Rooms::new(target, packets), needs })
    }

    pub(super) fn members<'a>(&self, code: &[Op], touches: &'a Touches) -> Vec<Member<'a>> {
        self.members_from(0, code, touches)
    }

    /// For a part of a block, which starts at its step `first` and has these of its touches.
    pub(super) fn members_from<'a>(&self, first: usize, code: &[Op], touches: &'a [(usize, Touch)]) -> Vec<Member<'a>> {
        let mut members = Vec::with_capacity(code.len());
        for op in code {
            match op {
                Op::Run { instruction, inputs, output } => {
                    members.push(self.instruction(*instruction, inputs, *output))
                }
                _ => members.push(self.member(op)),
            }
        }
        touches.iter().for_each(|(index, touch)| members[index - first].touch = Some(touch));
        members
    }

    pub(super) fn branch(&self, id: InstructionId, inputs: &[Operand]) -> Member<'static> {
        let mut member = self.instruction(id, inputs, None);
        member.manner.is_open = false;
        member
    }

    pub(super) fn member(&self, op: &Op) -> Member<'static> {
        let Reader { target, packets, units, .. } = self;
        let link = || units.set(target.frame.stack.link.as_slice());
        let scratch = || units.set(target.frame.scratch.as_slice());
        let (reads, writes, ways, extra_words): (_, _, &[Resources], _) = match op {
            Op::Run { instruction, inputs, output } => return self.instruction(*instruction, inputs, *output),
            Op::Branch { instruction, inputs, .. } => return self.branch(*instruction, inputs),
            Op::Jump(_) => (0, 0, &packets.jump, 0),
            Op::Call(Callee::Direct(_)) => (0, link(), &packets.jump, 0),
            Op::Call(Callee::Indirect(register)) => (units.set(&[*register]), link(), &packets.indirect, 0),
            Op::Return => (link(), 0, &packets.indirect, 0),
            Op::Locate(Located::Literal(_), to) => (0, units.set(&[*to]) | scratch(), &packets.locate, 1),
            Op::Locate(_, to) => (0, units.set(&[*to]) | scratch(), &[], 0),
            _ => (units.all(), units.all(), &[], 0),
        };
        let share = Share { ways: self.rooms.ways(ways), words: 1 };
        let manner = Manner {
            leaves: matches!(op, Op::Call(_) | Op::Return | Op::Trap),
            is_open: matches!(op, Op::Locate(..)),
            ..Manner::plain(share)
        };
        Member { reads, writes, forwarded: 0, touch: None, manner, extra_words }
    }

    #[inline(always)]
    fn instruction(&self, id: InstructionId, inputs: &[Operand], output: Option<Register>) -> Member<'static> {
        let needs = self.needs(id);
        let (units, mut forwarded, mut others, mut is_long) = (&self.units, 0, 0, false);
        for (index, (input, &size)) in inputs.iter().zip(&needs.sizes).enumerate() {
            match *input {
                Operand::Register(register) if needs.forwarded == Some(index) => {
                    forwarded = units.unit(register).span(size)
                }
                Operand::Register(register) => others |= units.unit(register).span(size),
                Operand::Address(Address::Sum { base, index, offset }) => {
                    is_long |= !needs.short.contains(&offset);
                    others |= units.set(&[base]) | index.map_or(0, |(index, _)| units.set(&[index]));
                }
                Operand::Address(Address::Literal(_)) => {}
                Operand::Immediate(value) => {
                    is_long |= !needs.short.contains(&((value as i64) << (64 - size) >> (64 - size)));
                }
            }
        }
        Member {
            reads: others | forwarded,
            writes: output.map_or(0, |register| units.unit(register).span(needs.span)) | needs.clobbers,
            forwarded: forwarded & !others,
            touch: None,
            manner: needs.manner,
            extra_words: is_long.into(),
        }
    }

    #[inline(always)]
    fn needs(&self, id: InstructionId) -> &Needs {
        self.needs[id.index()].get_or_init(|| Box::new(self.find_needs(id)))
    }

    fn find_needs(&self, id: InstructionId) -> Needs {
        let (target, instruction, issue) = (self.target, &self.target[id], &self.target[id].issue);
        let size = |input: &Input| match *input {
            Input::Register { class, .. } => target[class].span,
            Input::Immediate { bits, .. } => bits as u8,
            Input::Address => 0,
        };
        let forwarded = issue.forwarded.as_ref().map(|form| {
            let lines = 1 + form.syntax.trim_end().bytes().filter(|&byte| byte == b'\n').count();
            Share { ways: self.rooms.ways(&form.ways), words: lines as u8 }
        });
        let plain = Manner::plain(Share { ways: self.rooms.ways(&issue.ways), words: 1 });
        Needs {
            manner: Manner {
                if_forwarded: forwarded.unwrap_or(plain.share),
                forwards: issue.forwards,
                loads_early: issue.early.is_some(),
                reads_early: issue.reads_early,
                accesses: matches!(instruction.effect, Effect::Loads(_) | Effect::Stores(_)),
                ..plain
            },
            sizes: instruction.inputs.iter().map(size).collect(),
            forwarded: issue.forwarded.as_ref().map(|form| form.input),
            short: issue.short.clone().unwrap_or(i64::MIN..=i64::MAX),
            span: instruction.output.map_or(0, |output| target[output.class].span),
            clobbers: self.units.set(&instruction.clobbers),
        }
    }

    /// Whether a step is spelled otherwise in some packets.
    #[inline(always)]
    pub(super) fn has_forms(&self, op: &Op) -> bool {
        let (Op::Run { instruction: id, .. } | Op::Branch { instruction: id, .. }) = *op else { return false };
        let needs = self.needs(id);
        needs.forwarded.is_some() || needs.manner.loads_early
    }
}
