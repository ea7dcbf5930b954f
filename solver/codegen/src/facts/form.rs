//! An instruction as finishing sees it: what the passes ask of every statement, worked out once from the model.

use std::sync::OnceLock;

use lanelaw_model::instruction::{Access, Constraint, Effect, Input, InstructionId};
use lanelaw_model::register::{Class, ClassId, ClassKind};

use super::Facts;
use crate::broadcast::LANES;
use crate::emit::is_wide;
use crate::operands::{Touch, tied_input};
use crate::ssa::{Address, Constant, Memory, Operand, Value, ValueInfo};
use crate::units::{Unit, Units};

pub(crate) struct Form {
    pub id: InstructionId,
    pub inputs: Box<[Port]>,
    pub output: Option<Outlet>,
    pub clobbers: Units,
    /// The clobbers, and the output if it is fixed.
    pub spoils: Units,
    pub tied: Option<usize>,
    pub commutes: Option<(usize, usize)>,
    pub apart: bool,
    pub projects: Option<u8>,
    pub traps: bool,
    /// Whether an input may be read from memory instead.
    pub folds: bool,
    pub reads_state: bool,
    pub sets_state: bool,
    /// Whether it names a register that is [wide](is_wide).
    pub is_wide: bool,
    /// For a setter of the configuration, the family of those that give the same length.
    pub length_family: Option<usize>,
    /// Whether it does the same after any setter of a family.
    pub reads_only_length: bool,
    /// Whether it is illegal while the configuration is invalid, though it does not read it.
    pub needs_any_configuration: bool,
    extent: Option<Extent>,
    pub(super) found: Found,
}

/// An input.
pub(crate) struct Port {
    /// That of a word, for an address or an immediate.
    pub class: ClassId,
    /// The register that it must be in. Implicit state has only one.
    pub fixed: Option<Unit>,
    /// The registers that it can be in, by their first units.
    pub accepts: Units,
    /// By class, whether it can read a value straight from its spill, and from its pool entry.
    folds: Box<[[bool; 2]]>,
    /// What it reads if it is given memory. A tied input cannot be.
    pub memory: Option<Access>,
    /// For each of the [`LANES`], the form of the instruction that broadcasts it here.
    pub(super) twins: OnceLock<[Option<InstructionId>; LANES.len()]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Outlet {
    pub class: ClassId,
    /// The register that it must be in, for its own sake or for that of the input that it is tied to.
    pub fixed: Option<Unit>,
    pub is_early: bool,
}

/// How far a load or a store can reach.
struct Extent {
    /// The bytes before its address, if it keeps near that.
    back: Option<u32>,
    bytes: u64,
    stores: bool,
}

/// What takes a search or a probe, and so waits until it is asked for.
#[derive(Default)]
pub(super) struct Found {
    pub plain_bytes: OnceLock<u32>,
    pub spread_bytes: OnceLock<Option<u32>>,
    pub inverse: OnceLock<Option<InstructionId>>,
    pub untied: OnceLock<Option<(InstructionId, ClassId)>>,
    pub shortened: OnceLock<Option<(InstructionId, usize, u32)>>,
}

fn foldable(facts: &Facts, Access { bytes, align }: Access) -> Box<[[bool; 2]]> {
    let of = |(class, &spill_alignment): (&Class, &u64)| {
        let size = class.bits.min / 8;
        let is_aligned = [u64::from(align) <= spill_alignment, facts.target.frame.reaches_pool && align <= size];
        is_aligned.map(|is_aligned| is_aligned && bytes <= size)
    };
    facts.target.classes.iter().zip(&facts.spill_alignments).map(of).collect()
}

impl Port {
    /// Whether it could read a value straight from its spill or its pool entry.
    #[inline(always)]
    pub fn reads_from_memory(&self, value: &ValueInfo) -> bool {
        self.folds.get(value.class.index()).is_some_and(|&[spilled, pooled]| match value.constant {
            None => spilled,
            Some(Constant::Bytes(_)) => pooled,
            Some(_) => false,
        })
    }
}

impl Form {
    pub(super) fn new(facts: &Facts, id: InstructionId) -> Form {
        let (target, units, instruction) = (facts.target, facts.units, &facts.target[id]);
        let (tied, configuration) = (tied_input(instruction), target.frame.configuration.as_ref());
        let is_state = |class: ClassId| target[class].kind == ClassKind::State;
        let only_register =
            |class: ClassId| facts.registers[0][class.index()].each().next().filter(|_| is_state(class));
        let port = |(index, input): (usize, &Input)| {
            let (class, fixed, memory) = match *input {
                Input::Register { class, fixed, memory } => (class, fixed, memory.filter(|_| tied != Some(index))),
                Input::Immediate { .. } | Input::Address => (target.frame.word, None, None),
            };
            let fixed = fixed.map(|register| units.unit(register)).or(only_register(class));
            let accepts = fixed.map_or(facts.registers[0][class.index()].firsts, |fixed| fixed.span(1));
            let folds = memory.map(|access| foldable(facts, access)).unwrap_or_default();
            Port { class, fixed, accepts, folds, memory, twins: OnceLock::new() }
        };
        let inputs: Box<[Port]> = instruction.inputs.iter().enumerate().map(port).collect();
        let output = instruction.output.map(|output| {
            let fixed = match output.constraint {
                Constraint::Fixed(register) => Some(units.unit(register)),
                Constraint::Tied(input) => inputs[input].fixed,
                Constraint::Free | Constraint::EarlyClobber => only_register(output.class),
            };
            Outlet { class: output.class, fixed, is_early: output.constraint == Constraint::EarlyClobber }
        });
        let extent = |access: Access, stores| {
            let vscale = target.vscales.iter().copied().max().unwrap_or(1);
            let back = if instruction.rounds_down { access.bytes - 1 } else { 0 };
            let bytes = u64::from(access.bytes + back) * u64::from(vscale);
            Extent { back: (!instruction.scatters).then_some(back), bytes, stores }
        };
        let clobbers = units.set(&instruction.clobbers);
        let fixed_output = output.and_then(|output| Some(output.fixed?.span(target[output.class].span)));
        let read = || instruction.inputs.iter().filter_map(|input| input.class());
        let sets_state = output.is_some_and(|output| is_state(output.class));
        Form {
            id,
            output,
            clobbers,
            spoils: clobbers | fixed_output.unwrap_or(0),
            tied,
            commutes: instruction.commutes,
            apart: instruction.apart,
            projects: instruction.projects,
            traps: matches!(instruction.effect, Effect::Traps),
            folds: inputs.iter().any(|port| port.memory.is_some()),
            reads_state: read().any(is_state),
            sets_state,
            is_wide: read().chain(output.map(|output| output.class)).any(|class| is_wide(target, class)),
            length_family: configuration
                .filter(|_| sets_state)
                .and_then(|it| it.same_length.iter().position(|setters| setters.contains(&id))),
            reads_only_length: configuration.is_some_and(|it| it.reads_length.binary_search(&id).is_ok()),
            needs_any_configuration: configuration.is_some_and(|it| it.needed_by.contains(&id)),
            extent: match instruction.effect {
                Effect::Loads(access) => Some(extent(access, false)),
                Effect::Stores(access) => Some(extent(access, true)),
                _ => None,
            },
            inputs,
            found: Found::default(),
        }
    }

    /// The memory that a statement touches, if it is a load or a store.
    #[inline]
    pub fn touch(&self, inputs: &[Operand], memory: &Option<Memory>) -> Option<Touch> {
        let (&Extent { back, bytes, stores }, memory) = (self.extent.as_ref()?, (*memory)?);
        let address = inputs.iter().find_map(|input| match *input {
            Operand::Address(address) => Some(Address { offset: address.offset.wrapping_sub(back?.into()), ..address }),
            _ => None,
        });
        Some(Touch { address, bytes, memory, stores })
    }

    /// The input that may change places with input `index`, if both are given as registers.
    #[inline(always)]
    pub fn partner(&self, inputs: &[Operand], index: usize) -> Option<(usize, Value)> {
        let (a, b) = self.commutes.filter(|&(a, b)| index == a || index == b)?;
        let other = a + b - index;
        inputs[index].value().and(inputs[other].value()).map(|value| (other, value))
    }

    /// Visits the values of which a statement overwrites one: its tied input, and any that could take its place.
    #[inline(always)]
    pub fn each_overwritten(&self, inputs: &[Operand], mut visit: impl FnMut(Value)) {
        let Some(tied) = self.tied else { return };
        let Some(value) = inputs[tied].value() else { return };
        visit(value);
        if let Some((_, other)) = self.partner(inputs, tied) {
            visit(other);
        }
    }
}
