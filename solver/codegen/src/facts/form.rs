//! A [`Usage`] as finishing sees it: what the passes ask of every statement, worked out once from the model.

use lanelaw_model::instruction::{Access, Constraint, Effect, Input, InstructionId};
use lanelaw_model::register::{ClassId, ClassKind};
use smallvec::SmallVec;

use super::Facts;
use crate::code::Info;
use crate::operands::tied_input;
use crate::ssa::Value;
use crate::touch::Extent;
use crate::units::{Unit, Units};
use crate::usage::{Kind, Usage};

/// Inputs go by the places of their values among those that are read. It is small and mostly in one piece, since
/// selection has often pushed it out of the cache.
pub(crate) struct Form {
    pub usage: Usage,
    pub operands: SmallVec<[Given; 8]>,
    pub immediates: u8,
    /// Where the values of its address start, if it has one.
    pub address: Option<u8>,
    /// One for each value that is read.
    pub ports: SmallVec<[Port; 3]>,
    pub output: Option<Outlet>,
    pub clobbers: Units,
    /// The clobbers, and the output if it is fixed.
    pub spoils: Units,
    /// Whether some of those are not implicit state.
    pub spoils_data: bool,
    /// The inputs of which it overwrites one: the tied one, and any that could take its place.
    overwritten: [Option<u8>; 2],
    commutes: Option<(u8, u8)>,
    /// Whether one of those is tied or fixed, so that their order matters even when both are in registers.
    pub is_lopsided: bool,
    /// Whether the tied input may be in any register.
    pub ties_freely: bool,
    /// The input that shares its register with no other.
    lone: Option<u8>,
    pub projects: Option<u8>,
    pub traps: bool,
    /// Whether an input may be read from memory instead.
    pub folds: bool,
    pub reads_state: bool,
    pub sets_state: bool,
    /// For a setter of the configuration, the family of those that give the same length.
    pub length_family: Option<u8>,
    /// Whether it does the same after any setter of a family.
    pub reads_only_length: bool,
    pub extent: Option<Extent>,
}

/// An operand, by its place among the statement's reads or among its immediates.
#[derive(Clone, Copy)]
pub(crate) enum Given {
    Register(u8),
    Immediate(u8),
    Address,
}

/// What one value is read as.
pub(crate) struct Port {
    /// The operand that has it.
    pub input: u8,
    /// That of a word, for a part of an address.
    pub class: ClassId,
    /// The register that it must be in. Implicit state has only one.
    pub fixed: Option<Unit>,
    /// The registers that it can be in, by their first units.
    pub accepts: Units,
    /// The port that it may change places with.
    partner: Option<u8>,
    /// What it reads if it is given memory. A tied input cannot be, nor any beside an address.
    pub memory: Option<Access>,
    /// By [`crate::code::Source`], a bit for each class of value that it can read straight from its spill or pool entry.
    folds: [u64; 3],
    pub demand: Demand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// Any register of the class, or the one of implicit state.
    Register,
    Fixed(Unit),
    /// It is tied, or else it or its partner can be given memory.
    Depends,
}

#[derive(Clone, Copy)]
pub(crate) struct Outlet {
    pub class: ClassId,
    pub span: u8,
    /// The register that it must be in, for its own sake or for that of the input that it is tied to.
    pub fixed: Option<Unit>,
    pub is_early: bool,
}

fn foldable(facts: &Facts, Access { bytes, align }: Access) -> [u64; 3] {
    let (target, [mut spilled, mut pooled]) = (facts.target, [0; 2]);
    for (number, (class, &spill_alignment)) in target.classes.iter().zip(&facts.spill_alignments).enumerate() {
        let size = class.bits.min / 8;
        spilled |= u64::from(bytes <= size && u64::from(align) <= spill_alignment) << number;
        pooled |= u64::from(bytes <= size && target.frame.reaches_pool && align <= size) << number;
    }
    [spilled, pooled, 0]
}

fn is_state(facts: &Facts, class: ClassId) -> bool {
    facts.target[class].kind == ClassKind::State
}

fn only_register(facts: &Facts, class: ClassId) -> Option<Unit> {
    facts.registers[0][class.index()].each().next().filter(|_| is_state(facts, class))
}

impl Port {
    #[inline(always)]
    pub fn partner(&self) -> Option<usize> {
        self.partner.map(usize::from)
    }

    /// Whether it could read a value straight from its spill or its pool entry.
    #[inline(always)]
    pub fn reads_from_memory(&self, value: &Info) -> bool {
        self.folds[value.source as usize].wrapping_shr(value.class.index() as u32) & 1 == 1
    }

    fn all(facts: &Facts, usage: Usage, commutes: Option<(usize, usize)>) -> SmallVec<[Port; 3]> {
        let (instruction, mut ports) = (&facts.target[usage.instruction], SmallVec::<[Port; 3]>::new());
        let has_address = usage.kinds.each().any(|kind| matches!(kind, Kind::Address(..)));
        for (input, kind) in usage.kinds.each().enumerate() {
            let is_tied = tied_input(instruction) == Some(input);
            let (class, fixed, memory) = match (kind, instruction.inputs.get(input)) {
                (Kind::Register, Some(&Input::Register { class, fixed, memory })) => {
                    (class, fixed.map(|it| facts.units.unit(it)), memory.filter(|_| !is_tied && !has_address))
                }
                _ => (facts.target.frame.word, None, None),
            };
            let fixed = fixed.or(only_register(facts, class));
            let accepts = fixed.map_or(facts.registers[0][class.index()].firsts, |fixed| fixed.span(1));
            let folds = memory.map(|access| foldable(facts, access)).unwrap_or_default();
            let demand = match fixed {
                Some(register) if !register.is_in(facts.states) => Demand::Fixed(register),
                None if is_tied || memory.is_some() => Demand::Depends,
                _ => Demand::Register,
            };
            let port = |_| Port { input: input as u8, class, fixed, accepts, partner: None, memory, folds, demand };
            ports.extend((0..kind.reads()).map(port));
        }
        for (own, other) in commutes.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            ports[own].partner = Some(other as u8);
            if ports[own].fixed.is_none() && ports[other].memory.is_some() {
                ports[own].demand = Demand::Depends;
            }
        }
        ports
    }
}

impl Form {
    pub(super) fn new(facts: &Facts, usage: Usage) -> Form {
        let (target, id) = (facts.target, usage.instruction);
        let (instruction, configuration) = (&target[id], target.frame.configuration.as_ref());
        let tied = tied_input(instruction).and_then(|input| usage.read_of(input));
        let commutes = instruction.commutes.and_then(|(a, b)| usage.read_of(a).zip(usage.read_of(b)));
        let ports = Port::all(facts, usage, commutes);
        let output = instruction.output.map(|output| {
            let fixed = match output.constraint {
                Constraint::Fixed(register) => Some(facts.units.unit(register)),
                Constraint::Tied(_) => tied.and_then(|tied| ports[tied].fixed),
                Constraint::Free | Constraint::EarlyClobber => only_register(facts, output.class),
            };
            let is_early = output.constraint == Constraint::EarlyClobber;
            Outlet { class: output.class, span: target[output.class].span, fixed, is_early }
        });
        let extent = |access: Access, stores| {
            let vscale = target.vscales.iter().copied().max().unwrap_or(1);
            let back = if instruction.rounds_down { access.bytes - 1 } else { 0 };
            let bytes = u64::from(access.bytes + back) * u64::from(vscale);
            Extent { back: (!instruction.scatters).then_some(back), bytes, stores }
        };
        let clobbers = facts.units.set(&instruction.clobbers);
        let spoils = clobbers | output.and_then(|output| Some(output.fixed?.span(output.span))).unwrap_or(0);
        let is_bound = |port: usize| tied == Some(port) || ports[port].fixed.is_some();
        let sets_state = output.is_some_and(|output| is_state(facts, output.class));
        let immediates_before = |input| usage.kinds.each().take(input).filter(|&kind| kind == Kind::Immediate).count();
        let given = |(input, kind)| match kind {
            Kind::Register => Given::Register(usage.reads_before(input) as u8),
            Kind::Immediate => Given::Immediate(immediates_before(input) as u8),
            Kind::Address(..) => Given::Address,
        };
        Form {
            usage,
            operands: usage.kinds.each().enumerate().map(given).collect(),
            immediates: immediates_before(usize::MAX) as u8,
            address: usage
                .kinds
                .each()
                .position(|kind| matches!(kind, Kind::Address(..)))
                .map(|input| usage.reads_before(input) as u8),
            output,
            clobbers,
            spoils,
            spoils_data: spoils & !facts.states != 0,
            overwritten: [tied.map(|tied| tied as u8), tied.and_then(|tied| ports[tied].partner)],
            commutes: commutes.map(|(a, b)| (a as u8, b as u8)),
            is_lopsided: commutes.is_some_and(|(a, b)| is_bound(a) || is_bound(b)),
            ties_freely: tied.is_some_and(|tied| ports[tied].fixed.is_none()),
            lone: instruction.lone_input().and_then(|input| usage.read_of(input)).map(|read| read as u8),
            projects: instruction.projects,
            traps: matches!(instruction.effect, Effect::Traps),
            folds: ports.iter().any(|port| port.memory.is_some()),
            reads_state: ports.iter().any(|port| is_state(facts, port.class)),
            sets_state,
            length_family: configuration
                .filter(|_| sets_state)
                .and_then(|it| it.same_length.iter().position(|setters| setters.contains(&id)))
                .map(|family| family as u8),
            reads_only_length: configuration.is_some_and(|it| it.reads_length.binary_search(&id).is_ok()),
            extent: match instruction.effect {
                Effect::Loads(access) => Some(extent(access, false)),
                Effect::Stores(access) => Some(extent(access, true)),
                _ => None,
            },
            ports,
        }
    }

    #[inline(always)]
    pub fn id(&self) -> InstructionId {
        self.usage.instruction
    }

    #[inline(always)]
    pub fn tied(&self) -> Option<usize> {
        self.overwritten[0].map(usize::from)
    }

    #[inline(always)]
    pub fn lone(&self) -> Option<usize> {
        self.lone.map(usize::from)
    }

    /// That input, if it has the same value as another, and so needs a copy.
    #[inline(always)]
    pub fn doubled(&self, reads: &[Value]) -> Option<usize> {
        self.lone().filter(|&lone| reads[lone + 1..].contains(&reads[lone]))
    }

    #[inline(always)]
    pub fn commutes(&self) -> Option<(usize, usize)> {
        self.commutes.map(|(a, b)| (a.into(), b.into()))
    }

    /// Visits the values of which a statement overwrites one: its tied input, and any that could take its place.
    #[inline(always)]
    pub fn each_overwritten(&self, reads: &[Value], mut visit: impl FnMut(Value)) {
        let [Some(tied), partner] = self.overwritten else { return };
        visit(reads[usize::from(tied)]);
        if let Some(partner) = partner {
            visit(reads[usize::from(partner)]);
        }
    }
}
