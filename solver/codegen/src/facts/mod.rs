//! What finishing finds out about a target's registers, instructions and constants, each once.

mod form;
mod traits;

use std::sync::OnceLock;

use lanelaw_model::instruction::{Effect, InstructionId};
use lanelaw_model::register::{ClassId, ClassKind, Register};
use lanelaw_model::sequence::Sequence;
use lanelaw_model::target::Target;

use crate::accumulate;
use crate::broadcast::LANES;
use crate::constants::Making;
use crate::lengths::{Sight, fills};
use crate::ssa::{Constant, ValueInfo};
use crate::units::{Numbering, UNITS, Unit, Units};
use crate::usage::{ByUsage, Usage};
use crate::{Memo, broadcast, constants, context, immediates, packet, probe};
pub(crate) use form::{Demand, Form, Given, Outlet, Port};
use traits::{Traits, Twins};

pub(crate) struct Facts<'t> {
    pub target: &'t Target,
    pub units: Numbering<'t>,
    /// By class: with the frame pointer, and without it.
    pub registers: [Vec<Allocatable>; 2],
    pub spill_alignments: Vec<u64>,
    /// The units of implicit state.
    pub states: Units,
    /// If the target has packets.
    pub packets: Option<packet::Reader<'t>>,
    names: Box<[Register; UNITS]>,
    forms: ByUsage<Form>,
    traits: Vec<OnceLock<Box<Traits>>>,
    /// By class.
    sources: Vec<OnceLock<Vec<InstructionId>>>,
    constants: Memo<ValueInfo, Making>,
    /// By class.
    fillers: Vec<OnceLock<Vec<InstructionId>>>,
    fills: Memo<(usize, fills::Reading), Option<Sequence>>,
    broadcasts: OnceLock<Vec<(u64, InstructionId)>>,
    twins: Memo<(InstructionId, usize, usize), Option<InstructionId>>,
    over_factors: Memo<(InstructionId, Option<InstructionId>), Option<InstructionId>>,
    sights: Memo<(InstructionId, InstructionId), Option<Sight>>,
}

/// The registers of a class that may be allocated.
pub(crate) struct Allocatable {
    /// The first unit of the bank.
    pub bank: Unit,
    /// How far each is from that, the best first.
    pub order: Vec<u8>,
    /// The same as sets, in each of which a lower unit is better.
    pub runs: Vec<u64>,
    pub span: u8,
    /// The first unit of each, and all their units.
    pub firsts: Units,
    pub units: Units,
}

impl Allocatable {
    fn new(target: &Target, units: Numbering, class: ClassId, reserved: Units) -> Allocatable {
        let (bank, span) = (units.unit(Register { bank: target[class].bank, unit: 0 }), target[class].span);
        let mut order = target[class].allocatable.clone();
        order.retain(|&unit| bank.plus(unit).span(span) & reserved == 0);
        let all = |span| order.iter().fold(0, |all, &unit| all | bank.plus(unit).span(span));
        let runs = order.chunk_by(|a, b| a < b).map(|run| run.iter().fold(0, |all, unit| all | 1 << unit)).collect();
        Allocatable { bank, runs, span, firsts: all(1), units: all(span), order }
    }

    /// The best first.
    pub fn each(&self) -> impl DoubleEndedIterator<Item = Unit> + ExactSizeIterator {
        self.order.iter().map(|&unit| self.bank.plus(unit))
    }
}

impl<'t> Facts<'t> {
    pub fn new(target: &'t Target) -> Facts<'t> {
        assert!(target.classes.len() <= 64, "a target has 64 classes at most");
        let (units, classes) = (Numbering::new(target), (0..target.classes.len()).map(ClassId::new));
        let registers: [Vec<_>; 2] = [0, units.set(&[target.frame.stack.frame_pointer])]
            .map(|reserved| classes.clone().map(|class| Allocatable::new(target, units, class, reserved)).collect());
        let states = classes.clone().filter(|&class| target[class].kind == ClassKind::State);
        Facts {
            target,
            units,
            states: states.fold(0, |all, class| all | registers[0][class.index()].units),
            registers,
            spill_alignments: classes.map(|class| context::spill_alignment(target, class)).collect(),
            packets: packet::Reader::new(target),
            names: Box::new(std::array::from_fn(|number| units.register(number))),
            forms: ByUsage::new(target),
            traits: target.instructions.iter().map(|_| OnceLock::new()).collect(),
            sources: target.classes.iter().map(|_| OnceLock::new()).collect(),
            constants: Memo::default(),
            fillers: target.classes.iter().map(|_| OnceLock::new()).collect(),
            fills: Memo::default(),
            broadcasts: OnceLock::new(),
            twins: Memo::default(),
            over_factors: Memo::default(),
            sights: Memo::default(),
        }
    }

    #[inline(always)]
    pub fn form(&self, usage: Usage) -> &Form {
        self.forms.get(usage, move |usage| Form::new(self, usage))
    }

    #[inline(always)]
    pub fn traits(&self, id: InstructionId) -> &Traits {
        self.traits[id.index()].get_or_init(|| Box::new(Traits::new(self, id)))
    }

    #[inline]
    pub fn register(&self, unit: Unit) -> Register {
        self.names[unit.index()]
    }

    /// How a value is made, if it is a constant of known bytes.
    pub fn making(&self, info: &ValueInfo) -> Option<&Making> {
        let Some(Constant::Bytes(bytes)) = &info.constant else { return None };
        Some(self.constants.get(info, || Making::new(self, info.class, bytes)))
    }

    /// See [`fills::fill`].
    pub fn fill(&self, info: &ValueInfo, reading: fills::Reading) -> Option<&Sequence> {
        let (making, Some(Constant::Bytes(bytes))) = (self.making(info)?, &info.constant) else { return None };
        let find = || fills::fill(self, info.class, bytes, reading);
        self.fills.get(&(std::ptr::from_ref(making).addr(), reading), find).as_ref()
    }

    /// See [`fills::fillers`].
    pub fn fillers(&self, class: ClassId) -> &[InstructionId] {
        self.fillers[class.index()].get_or_init(|| fills::fillers(self.target, class))
    }

    /// See [`accumulate::over_factor`].
    pub fn over_factor(&self, id: InstructionId, setter: Option<InstructionId>) -> Option<InstructionId> {
        *self.over_factors.get(&(id, setter), || accumulate::over_factor(self.target, id, setter))
    }

    /// See [`Sight::new`].
    pub fn sight(&self, id: InstructionId, setter: InstructionId) -> Option<&Sight> {
        self.sights.get(&(id, setter), || Sight::new(self.target, id, setter)).as_ref()
    }

    /// See [`probe::plain_bytes`].
    pub fn plain_bytes(&self, load: InstructionId) -> u32 {
        *self.traits(load).found.plain_bytes.get_or_init(|| probe::plain_bytes(self.target, load))
    }

    /// See [`probe::first_byte`].
    pub fn first_byte(&self, id: InstructionId) -> Option<u8> {
        *self.traits(id).found.first_byte.get_or_init(|| probe::first_byte(self.target, id))
    }

    /// See [`constants::sources`].
    pub fn sources(&self, class: ClassId) -> &[InstructionId] {
        self.sources[class.index()].get_or_init(|| constants::sources(self.target, class))
    }

    /// The branch that is taken exactly when this one is not.
    pub fn inverse(&self, branch: InstructionId) -> Option<InstructionId> {
        let (target, Effect::Branches { inverse }) = (self.target, &self.target[branch].effect) else { return None };
        let find = || target.instructions_named(inverse).find(|&id| target[id].inputs == target[branch].inputs);
        *self.traits(branch).found.inverse.get_or_init(find)
    }

    /// See [`immediates::untied`].
    pub fn untied(&self, id: InstructionId) -> Option<(InstructionId, ClassId)> {
        *self.traits(id).found.untied.get_or_init(|| immediates::untied(self.target, id))
    }

    /// See [`immediates::shortened`].
    pub fn shortened(&self, id: InstructionId) -> Option<immediates::Short> {
        *self.traits(id).found.shortened.get_or_init(|| immediates::shortened(self.target, id))
    }

    /// See [`probe::spread_bytes`].
    pub fn spread_bytes(&self, id: InstructionId) -> Option<u32> {
        *self.traits(id).found.spread_bytes.get_or_init(|| probe::spread_bytes(self.target, id))
    }

    /// See [`broadcast::twin`].
    pub fn twin(&self, id: InstructionId, place: usize, bytes: usize) -> Option<InstructionId> {
        let all = self.broadcasts();
        *self.twins.get(&(id, place, bytes), || broadcast::twin(self.target, all, &self.target[id], place, bytes))
    }

    /// See [`broadcast::all`].
    pub fn broadcasts(&self) -> &[(u64, InstructionId)] {
        self.broadcasts.get_or_init(|| broadcast::all(self.target))
    }

    /// The twin for each of the [`LANES`].
    pub fn twins(&self, id: InstructionId, place: usize) -> Twins {
        let all = || self.target[id].inputs.iter().map(|_| OnceLock::new()).collect();
        *self.traits(id).found.twins.get_or_init(all)[place]
            .get_or_init(|| LANES.map(|lane| self.twin(id, place, lane)))
    }
}
