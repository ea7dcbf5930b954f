//! Derives from a rule on whole registers its twin on even and odd lanes apart, which is then proved like any other.

use super::{Goal, Held, MachineRule};
use crate::layout::{Layout, Order};
use crate::sequence::{Sequence, Source, Step};
use crate::target::Target;

impl MachineRule {
    /// The rule done twice, if it works lane by lane on one register of each value and all have layouts apart.
    pub(super) fn apart(&self, target: &Target) -> Option<MachineRule> {
        let twin = |held: &Held| {
            let layout = Layout { order: Order::Apart, ..held.layout };
            let exists =
                target.shapes.iter().any(|shape| target.layout(shape, layout.lane_bits, layout.fill) == Some(layout));
            (exists && held.layout.order == Order::InOrder && layout.lanes == self.lanes).then(|| Held {
                layout,
                lanes: layout.span(),
                ..held.clone()
            })
        };
        let result = twin(self.result.as_ref().filter(|_| matches!(self.goal, Goal::Compute(_)))?)?;
        let operands = self.operands.iter().map(twin).collect::<Option<_>>()?;

        let mut sequence = Sequence::default();
        for odd in 0..2 {
            let moved = |source: &Source| match source {
                Source::Input(index) => Source::Input(2 * index + odd),
                Source::Step(index) => Source::Step(index + odd * self.sequence.steps.len()),
                other => other.clone(),
            };
            let step = |step: &Step| Step { inputs: step.inputs.iter().map(moved).collect(), ..*step };
            sequence.steps.extend(self.sequence.steps.iter().map(step));
            sequence.results.extend(self.sequence.results.iter().map(moved));
        }
        Some(MachineRule { lanes: result.lanes, operands, result: Some(result), sequence, ..self.clone() })
    }
}
