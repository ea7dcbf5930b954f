//! What finishing finds out about a target's registers, instructions and constants, each once.

use lanelaw_model::instruction::{Effect, InstructionId};
use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;

use crate::constants::Making;
use crate::ssa::{Constant, ValueInfo};
use crate::units::{Numbering, Units};
use crate::{Memo, broadcast, context, immediates, probe};

pub(crate) struct Facts<'t> {
    pub target: &'t Target,
    pub units: Numbering<'t>,
    /// By class: with the frame pointer, and without it.
    pub registers: [Vec<Allocatable>; 2],
    pub spill_alignments: Vec<u64>,
    constants: Memo<ValueInfo, Box<Making>>,
    plain_bytes: Memo<InstructionId, u32>,
    inverses: Memo<InstructionId, Option<InstructionId>>,
    twins: Memo<(InstructionId, usize, usize), Option<InstructionId>>,
    untied: Memo<InstructionId, Option<(InstructionId, ClassId)>>,
    shortened: Memo<InstructionId, Option<(InstructionId, usize, u32)>>,
    spread_bytes: Memo<InstructionId, Option<u32>>,
}

/// The registers of a class that may be allocated.
pub(crate) struct Allocatable {
    /// The best first, with their units.
    pub each: Vec<(Register, Units)>,
    /// The first unit of each.
    pub firsts: Units,
}

impl<'t> Facts<'t> {
    pub fn new(target: &'t Target) -> Facts<'t> {
        let (units, classes) = (Numbering::new(target), (0..target.classes.len()).map(ClassId::new));
        let allocatable = |class: ClassId, reserved: Units| {
            let all = target[class].allocatable.iter().map(|&unit| Register { bank: target[class].bank, unit });
            let each = Vec::from_iter(
                all.map(|register| (register, units.of(register, class))).filter(|it| it.1 & reserved == 0),
            );
            Allocatable { firsts: each.iter().fold(0, |firsts, it| firsts | units.set(&[it.0])), each }
        };
        let registers = [0, units.set(&[target.frame.stack.frame_pointer])]
            .map(|reserved| classes.clone().map(|class| allocatable(class, reserved)).collect());
        let spill_alignments = classes.map(|class| context::spill_alignment(target, class)).collect();
        let (constants, plain_bytes, inverses, twins, untied, shortened, spread_bytes) = Default::default();
        Facts {
            target,
            units,
            registers,
            spill_alignments,
            constants,
            plain_bytes,
            inverses,
            twins,
            untied,
            shortened,
            spread_bytes,
        }
    }

    /// How a value is made, if it is a constant of known bytes.
    pub fn making(&self, info: &ValueInfo) -> Option<&Making> {
        let Some(Constant::Bytes(bytes)) = &info.constant else { return None };
        let find = |_: &_| Box::new(Making::new(self.target, info.class, bytes));
        self.constants.get(info).or_else(|| Some(self.constants.insert(info.clone(), find)))
    }

    /// See [`probe::plain_bytes`].
    pub fn plain_bytes(&self, load: InstructionId) -> u32 {
        self.plain_bytes.insert_cloned(load, |_| probe::plain_bytes(self.target, load))
    }

    /// The branch that is taken exactly when this one is not.
    pub fn inverse(&self, branch: InstructionId) -> Option<InstructionId> {
        let (target, Effect::Branches { inverse }) = (self.target, &self.target[branch].effect) else { return None };
        self.inverses.insert_cloned(branch, |_| {
            target.instructions_named(inverse).find(|&id| target[id].inputs == target[branch].inputs)
        })
    }

    /// See [`immediates::untied`].
    pub fn untied(&self, id: InstructionId) -> Option<(InstructionId, ClassId)> {
        self.untied.insert_cloned(id, |_| immediates::untied(self.target, id))
    }

    /// See [`immediates::shortened`].
    pub fn shortened(&self, id: InstructionId) -> Option<(InstructionId, usize, u32)> {
        self.shortened.insert_cloned(id, |_| immediates::shortened(self.target, id))
    }

    /// See [`probe::spread_bytes`].
    pub fn spread_bytes(&self, id: InstructionId) -> Option<u32> {
        self.spread_bytes.insert_cloned(id, |_| probe::spread_bytes(self.target, id))
    }

    /// See [`broadcast::twin`].
    pub fn twin(&self, id: InstructionId, place: usize, bytes: usize) -> Option<InstructionId> {
        self.twins.insert_cloned((id, place, bytes), |_| broadcast::twin(self.target, &self.target[id], place, bytes))
    }
}
