//! Keeps a function to the register width that it prefers.
//!
//! Wider layouts still exist, since the ABI may demand them. But nothing is computed in them: they can only be
//! joined from narrower registers, and split into them again.

use lanelaw_model::layout::Layout;
use lanelaw_model::register::ClassId;
use lanelaw_model::rule::{Goal, MachineRule, Pattern, Rule, Statement};
use lanelaw_model::target::Target;

use crate::choices::{Choices, Way};
use crate::method::Method;

pub struct Preference {
    target: &'static Target,
    too_wide: Vec<ClassId>,
}

impl Preference {
    pub fn new(target: &'static Target, bits: u32) -> Preference {
        let classes = (0..target.classes.len()).map(ClassId::new);
        Preference { target, too_wide: classes.filter(|&class| target.is_wider_than(class, bits)).collect() }
    }

    fn is_too_wide(&self, layout: Layout) -> bool {
        self.too_wide.contains(&layout.class)
    }

    /// The rule without the instances that compute in a register that is too wide.
    pub fn narrow_rule(&self, mut rule: Rule) -> Rule {
        rule.instances.retain(|instance| match &instance.statement {
            Statement::Machine(machine) if !self.too_wide.is_empty() => self.regroups(machine) || self.suits(machine),
            _ => true,
        });
        rule
    }

    fn suits(&self, MachineRule { operands, result, sequence, .. }: &MachineRule) -> bool {
        let mut outputs = sequence.steps.iter().filter_map(|step| self.target[step.instruction].output);
        !operands.iter().chain(result).any(|held| self.is_too_wide(held.layout))
            && !outputs.any(|output| self.too_wide.contains(&output.class))
    }

    /// Whether a rule only puts the same lanes into more or fewer registers.
    fn regroups(&self, rule: &MachineRule) -> bool {
        let (Goal::Compute(Pattern::Operand(_)), [from], Some(to)) = (&rule.goal, &rule.operands[..], &rule.result)
        else {
            return false;
        };
        let lanes = |layout: Layout| (self.target[layout.class].bank, layout.lane_bits, layout.fill);
        lanes(from.layout) == lanes(to.layout)
    }

    /// Drops the ways that no rule spells, such as phis and shuffles, where they are too wide.
    pub fn narrow_choices(&self, choices: &mut Choices) {
        let suits = |way: &Way| {
            let mut layouts = way.operands.iter().map(|held| held.layout).chain(way.result);
            matches!(way.method, Method::Given | Method::Pass | Method::Same(_))
                || !layouts.any(|layout| self.is_too_wide(layout))
        };
        choices.values.iter_mut().for_each(|value| value.ways.retain(suits));
    }
}
