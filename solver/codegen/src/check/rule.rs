//! What the checker demands of each usage of an instruction. It comes from the model, and not from the allocator's tables.

use std::num::NonZeroU32;
use std::ops::Range;

use lanelaw_model::instruction::{Access, Constraint, Input};
use lanelaw_model::register::{ClassId, ClassKind, Register};
use smallvec::SmallVec;

use super::{Checker, Fault, ensure};
use crate::units::{UNITS, Unit, Units, members};
use crate::usage::{Kind, Usage};

/// Inputs go by the places of their values among those that are read.
pub(super) struct Rule {
    pub reads: SmallVec<[Reading; 3]>,
    pub commutes: Option<(usize, usize)>,
    /// The read that no other may overlap.
    pub lone: Option<usize>,
    pub has_address: bool,
    pub clobbers: SmallVec<[Unit; 8]>,
    pub output: Option<Writing>,
}

pub(super) struct Reading {
    pub choice: Choice,
    pub bits: u32,
    pub span: u8,
    /// The units that matter. What takes a part out of a larger register reads only that part.
    pub part: Range<u8>,
    /// How many bytes are read if it is given memory, where it may be.
    pub memory: Option<NonZeroU32>,
}

pub(super) struct Writing {
    pub span: u8,
    pub choice: Choice,
    /// The read whose register it must have instead.
    pub tied: Option<usize>,
    /// Whether no read may overlap it.
    pub is_early: bool,
}

/// The registers that an operand may be in.
pub(super) struct Choice {
    /// A bit for the first unit of each.
    firsts: [u32; UNITS / 32],
    is_fixed: bool,
}

impl Choice {
    fn new(firsts: Units, is_fixed: bool) -> Choice {
        Choice { firsts: std::array::from_fn(|word| (firsts >> (32 * word)) as u32), is_fixed }
    }

    #[inline(always)]
    pub fn admit(&self, register: Unit) -> Result<(), Fault> {
        if self.firsts[register.index() / 32] >> (register.index() % 32) & 1 == 1 { Ok(()) } else { Err(self.fault()) }
    }

    #[cold]
    fn fault(&self) -> Fault {
        if self.is_fixed {
            "an operand is not in its fixed register"
        } else {
            "a register is not of its class, or is clobbered"
        }
    }
}

impl Checker<'_> {
    pub(super) fn rule(&self, usage: Usage) -> Result<Rule, Fault> {
        let (instruction, word) = (&self.target[usage.instruction], self.target.frame.word);
        ensure(usage.kinds.each().count() == instruction.inputs.len(), "the inputs are miscounted")?;
        let addresses = usage.kinds.each().filter(|kind| matches!(kind, Kind::Address(..))).count();
        ensure(addresses <= 1, "two operands are in memory")?;
        let clobbers = self.units.set(&instruction.clobbers);
        let reading = |class: ClassId, fixed: Option<Register>, memory: Option<Access>| {
            let (shape, output) =
                (&self.shapes[class.index()], instruction.output.map(|it| self.target[it.class].span));
            let choice = match fixed {
                Some(fixed) => self.only(fixed),
                None => self.any(class, clobbers),
            };
            let part = instruction.projects.zip(output).map(|(unit, span)| unit..unit + span);
            let part = part.filter(|part| shape.span > 1 && part.end <= shape.span).unwrap_or(0..shape.span);
            Reading {
                choice,
                bits: shape.bits,
                span: shape.span,
                part,
                memory: memory.and_then(|access| NonZeroU32::new(access.bytes)),
            }
        };
        let mut reads = SmallVec::new();
        for (kind, &input) in usage.kinds.each().zip(&instruction.inputs) {
            match (kind, input) {
                (Kind::Register, Input::Register { class, fixed, memory }) => reads.push(reading(class, fixed, memory)),
                (Kind::Immediate, Input::Immediate { .. }) => {}
                (Kind::Address(..), Input::Address | Input::Register { memory: Some(_), .. }) => {
                    reads.extend((0..kind.reads()).map(|_| reading(word, None, None)));
                }
                _ => return Err("an operand is of the wrong kind"),
            }
        }
        let output = instruction.output.map(|output| {
            let (span, choice) = (self.target[output.class].span, self.any(output.class, clobbers));
            let free = Writing { span, choice, tied: None, is_early: false };
            Ok::<_, Fault>(match output.constraint {
                Constraint::Free => free,
                Constraint::EarlyClobber => Writing { is_early: true, ..free },
                Constraint::Fixed(fixed) => Writing { choice: self.only(fixed), ..free },
                Constraint::Tied(input) => {
                    Writing { tied: Some(usage.read_of(input).ok_or("the tied input is not a register")?), ..free }
                }
            })
        });
        Ok(Rule {
            reads,
            commutes: instruction.commutes.and_then(|(a, b)| usage.read_of(a).zip(usage.read_of(b))),
            lone: instruction.lone_input().and_then(|input| usage.read_of(input)),
            has_address: addresses > 0,
            clobbers: members(clobbers).map(Unit::new).collect(),
            output: output.transpose()?,
        })
    }

    fn only(&self, register: Register) -> Choice {
        Choice::new(self.units.set(&[register]), true)
    }

    /// A register that the allocator is free to choose is of its class, and is not clobbered.
    fn any(&self, class: ClassId, clobbers: Units) -> Choice {
        let shape = &self.shapes[class.index()];
        let spoiled = (0..shape.span).fold(0, |firsts, unit| firsts | clobbers >> unit);
        let firsts = if shape.kind == ClassKind::State { shape.own } else { shape.own & !spoiled };
        Choice::new(firsts, false)
    }
}
