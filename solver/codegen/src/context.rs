//! What is settled about a function's registers and constants before it is scheduled.

use lanelaw_model::instruction::{Effect, InstructionId};
use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;

use crate::Error;
use crate::code::Code;
use crate::constants::{Maker, Makings};
use crate::facts::{Allocatable, Facts};
use crate::liveness::Reach;
use crate::loops::Loops;
use crate::ssa::Value;
use crate::units::{Numbering, Unit, Units};

pub(crate) struct Context<'a> {
    pub target: &'a Target,
    pub facts: &'a Facts<'a>,
    pub units: Numbering<'a>,
    pub loops: Loops,
    pub reach: Reach,
    /// By class.
    registers: &'a [Allocatable],
    /// The units that cost a save and a restore to use.
    pub preserved: Units,
    makings: Makings<'a>,
}

impl<'a> Context<'a> {
    pub fn new(
        code: &Code,
        loops: Loops,
        mut makings: Makings<'a>,
        facts: &'a Facts<'a>,
    ) -> Result<Context<'a>, Error> {
        let (target, units, function, reach) = (facts.target, facts.units, code.function, Reach::new(code, &loops));
        let alignments = function.slots.iter().map(|slot| slot.align);
        let alignment = alignments.chain(code.calls.iter().map(|call| call.stack_alignment)).fold(0, u64::max);
        let realigns = |alignment: u64| alignment > target.frame.stack.alignment;
        let may_realign = realigns(alignment)
            || facts.spill_alignments.iter().copied().any(realigns)
                && code.values.iter().any(|info| realigns(facts.spill_alignments[info.class.index()]));
        let (registers, preserved) = (&facts.registers[usize::from(may_realign)], units.set(&function.preserved));
        makings.complete(code, facts)?;
        Ok(Context { target, facts, units, loops, reach, registers, preserved, makings })
    }

    #[inline]
    pub fn registers(&self, class: ClassId) -> &'a Allocatable {
        &self.registers[class.index()]
    }

    #[inline]
    pub fn allows(&self, class: ClassId, register: Unit) -> bool {
        register.is_in(self.registers(class).firsts)
    }

    /// The cheapest way to make a constant that leaves `live` alone.
    pub fn maker(&self, constant: Value, live: impl Fn() -> Units) -> Option<Maker> {
        let harmless = |id: InstructionId| {
            let clobbers = self.facts.traits(id).clobbers;
            clobbers == 0 || clobbers & live() == 0
        };
        let makers = self.makings.of(constant).map_or(&[Maker::Locate][..], |making| &making.makers);
        makers.iter().copied().find(|maker| maker.instruction().is_none_or(harmless))
    }
}

/// What the class's loads and stores need, or more if the stack gives it for nothing.
pub(crate) fn spill_alignment(target: &Target, class: ClassId) -> u64 {
    let moves = target.frame.moves(class);
    let needed = [moves.load, moves.store].into_iter().flatten().filter_map(|id| match target[id].effect {
        Effect::Loads(access) | Effect::Stores(access) => Some(access.align.into()),
        _ => None,
    });
    needed.fold(u64::from(target[class].bits.min / 8).clamp(1, target.frame.stack.alignment), u64::max)
}
