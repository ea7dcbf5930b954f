//! Keeps a function to the register width that it prefers.
//!
//! Wider layouts still exist, since the ABI may demand them. But nothing is computed in them: they can only be
//! joined from narrower registers, and split into them again.

use lanelaw_model::layout::Layout;
use lanelaw_model::register::ClassId;
use lanelaw_model::rule::{Goal, MachineRule, Pattern};
use lanelaw_model::target::Target;

pub fn allows(target: &Target, too_wide: &[ClassId], rule: &MachineRule) -> bool {
    let outputs =
        rule.sequence.steps.iter().filter_map(|step| target[step.instruction].output).map(|output| output.class);
    let mut classes = rule.operands.iter().chain(&rule.result).map(|held| held.layout.class).chain(outputs);
    too_wide.is_empty() || regroups(target, rule) || !classes.any(|class| too_wide.contains(&class))
}

/// Whether a rule only puts the same lanes into more or fewer registers.
fn regroups(target: &Target, rule: &MachineRule) -> bool {
    let (Goal::Compute(Pattern::Operand(_)), [from], Some(to)) = (&rule.goal, &rule.operands[..], &rule.result) else {
        return false;
    };
    let lanes = |layout: Layout| (target[layout.class].bank, layout.lane_bits, layout.fill);
    lanes(from.layout) == lanes(to.layout)
}
