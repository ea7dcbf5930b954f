//! What finishing knows of an instruction, whatever its operands are.

use std::sync::OnceLock;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::register::ClassId;

use super::Facts;
use crate::broadcast::LANES;
use crate::emit::is_wide;
use crate::units::Units;

/// For each of the [`LANES`], the form of an instruction that broadcasts it to one input.
pub(crate) type Twins = [Option<InstructionId>; LANES.len()];

pub(crate) struct Traits {
    pub clobbers: Units,
    /// The units of its output, if it has one.
    pub span: u8,
    /// Whether it names a register that is [wide](is_wide).
    pub is_wide: bool,
    /// Whether it is illegal while the configuration is invalid, though it does not read it.
    pub needs_any_configuration: bool,
    pub(super) found: Found,
}

/// What takes a search or a probe, and so waits until it is asked for.
#[derive(Default)]
pub(super) struct Found {
    pub plain_bytes: OnceLock<u32>,
    pub first_byte: OnceLock<Option<u8>>,
    pub spread_bytes: OnceLock<Option<u32>>,
    pub inverse: OnceLock<Option<InstructionId>>,
    pub untied: OnceLock<Option<(InstructionId, ClassId)>>,
    pub shortened: OnceLock<Option<crate::immediates::Short>>,
    /// By input.
    pub twins: OnceLock<Box<[OnceLock<Twins>]>>,
}

impl Traits {
    pub(super) fn new(facts: &Facts, id: InstructionId) -> Traits {
        let (target, instruction) = (facts.target, &facts.target[id]);
        let output = instruction.output.map(|output| output.class);
        let mut named = instruction.inputs.iter().filter_map(|input| input.class()).chain(output);
        Traits {
            clobbers: facts.units.set(&instruction.clobbers),
            span: output.map_or(0, |class| target[class].span),
            is_wide: named.any(|class| is_wide(target, class)),
            needs_any_configuration: target.frame.configuration.as_ref().is_some_and(|it| it.needed_by.contains(&id)),
            found: Found::default(),
        }
    }
}
