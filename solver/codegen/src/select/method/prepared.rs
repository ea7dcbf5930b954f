//! Rules made ready for building, which the catalog keeps.

use lanelaw_model::layout::Layout;
use lanelaw_model::reshape;
use lanelaw_model::vectorwise::index;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use smallvec::SmallVec;

use super::Planner;
use crate::build::{Application, Builder, Operands, Stencil};
use crate::select::Machine;
use crate::ssa::Operand;

/// A rule with its stencil.
pub struct Prepared {
    stencil: Stencil,
    /// These two are the rule's, at hand.
    lanes: u32,
    result: Option<Layout>,
    /// The catalog knows a rule by its address, which no other can take while this holds on to it.
    rule: Machine,
}

impl<'c> Planner<'c> {
    #[inline]
    pub(in crate::select) fn prepared(&self, rule: &Machine) -> &'c Prepared {
        let statement = &rule.statement;
        self.catalog.prepared.get(&std::ptr::from_ref(statement).addr(), || {
            let each = Vec::from_iter(statement.operands.iter().map(|held| held.layout.parts(held.lanes) as u16));
            let stencil = Stencil::new(self.target, &statement.sequence, &each);
            let (lanes, result) = (statement.lanes.min, statement.result.as_ref().map(|held| held.layout));
            Prepared { stencil, lanes, result, rule: rule.clone() }
        })
    }
}

impl Prepared {
    /// The rule on the first group of its operands' lanes.
    #[inline]
    pub fn on<'a>(&'a self, operands: Operands<'a>, constants: &'a [Term]) -> Application<'a> {
        let (sequence, stencil) = (&self.rule.statement.sequence, &self.stencil);
        Application { sequence, stencil, operands, group: 0, constants, memory: None }
    }

    /// Applies the rule to each group of so many lanes, and adds the registers of the value to `results`. Every group
    /// gets the first one's length, so that it is set once.
    #[inline]
    pub fn repeat(
        &self,
        builder: &mut Builder,
        lanes: Count,
        operands: Operands,
        constants: &[Term],
        results: &mut Vec<Operand>,
    ) {
        let length = [index(reshape::run(reshape::live_lanes, [lanes.min, self.lanes, 0]))];
        let mut numbers = SmallVec::<[Term; 4]>::new();
        if !constants.is_empty() {
            constants.iter().chain(&length).for_each(|&number| numbers.push(number));
        }
        let (mut application, start) =
            (self.on(operands, if constants.is_empty() { &length } else { &numbers }), results.len());
        for group in 0..reshape::run(reshape::parts, [lanes.min, self.lanes]) as usize {
            application.group = group;
            builder.append(&application, results);
        }
        results.truncate(start + self.result.map_or(0, |layout| layout.parts(lanes)));
    }
}
