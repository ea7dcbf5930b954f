//! Lists the steps that an extraction chose.

use lanelaw_codegen::select::{Id, Origin, Plan, Source, Step, StepId, append};
use lanelaw_model::layout::Layout;
use rustc_hash::FxHashMap;

use crate::choices::Operand;
use crate::decision::Decision;

struct Lister<'a> {
    decision: &'a Decision<'a>,
    plan: Plan<'a>,
    /// By value, layout and block: the step whose result is there from that block on, in all that it dominates.
    held: FxHashMap<(usize, usize, usize), StepId>,
}

pub fn plan<'a>(decision: &'a Decision<'a>) -> Plan<'a> {
    let (values, mut conversions) = (&decision.choices.values, decision.solution.conversions.iter().peekable());
    let mut lister = Lister { decision, plan: Plan::default(), held: FxHashMap::default() };
    let (mut made, mut phis) = (vec![None; values.len()], Vec::new());
    for (index, value) in values.iter().enumerate() {
        let Some(way) = decision.way(index) else { continue };
        let sources = if way.is_phi() { Vec::new() } else { lister.sources(index) };
        let plan = &mut lister.plan;
        let (sources, constants) = (append(&mut plan.sources, &sources), append(&mut plan.constants, way.constants));
        let (method, ty, result, place) = (way.method, value.ty, way.result, value.place);
        let step = plan.push(Step { method, own_method: None, ty, result, place, sources, constants, converts: None });
        made[index] = Some(step);
        phis.extend(way.is_phi().then_some((index, step)));

        let Some(own) = result.and_then(|layout| value.forms.index(layout)) else { continue };
        let kept = decision.question.homes[index].unwrap_or(own);
        let step = lister.convert(index, step, [own, kept], place.block);
        lister.held.insert((index, kept, place.block), step);
        while let Some(conversion) = conversions.next_if(|conversion| conversion.value == index) {
            let (method, from) = (
                &value.conversions.steps[&(conversion.from, conversion.to)].1,
                lister.find(index, conversion.from, conversion.site),
            );
            let step = lister.plan.convert(from, method, value.forms.layouts[conversion.to], conversion.site);
            lister.held.insert((index, conversion.to, conversion.site), step);
        }
    }
    for (index, step) in phis {
        let sources = lister.sources(index);
        lister.plan.steps[step.index()].sources = append(&mut lister.plan.sources, &sources);
    }
    let imported = (0..decision.graph.analysis.imported.len()).map(Id::new);
    Plan { made: imported.map(|node| made[decision.position(node)?]).collect(), ..lister.plan }
}

impl Lister<'_> {
    fn sources(&mut self, index: usize) -> Vec<Source> {
        let way = self.decision.way(index).expect("the value is made");
        let source = |operand @ &Operand { class, layout, block, is_constant }: &Operand| {
            let origin = match self.decision.choices.position(class).filter(|_| !is_constant) {
                Some(value) => Origin::Step(self.operand(value, layout, block)),
                None => self.plan.hold(operand.held(self.decision.graph)),
            };
            Source { origin, block: block as u32 }
        };
        way.operands.iter().map(source).collect()
    }

    fn operand(&mut self, index: usize, layout: Layout, block: usize) -> StepId {
        let wanted = self.decision.choices.values[index].forms.index(layout).expect("a chosen way takes known layouts");
        let kept = self.decision.question.homes[index].unwrap_or(wanted);
        self.convert(index, self.find(index, kept, block), [kept, wanted], block)
    }

    fn convert(&mut self, index: usize, mut step: StepId, [mut from, to]: [usize; 2], block: usize) -> StepId {
        let value = &self.decision.choices.values[index];
        for next in value.conversions.routes.path(from, to).expect("a chosen conversion has a route") {
            let method = &value.conversions.steps[&(from, next)].1;
            (step, from) = (self.plan.convert(step, method, value.forms.layouts[next], block), next);
        }
        step
    }

    /// The step that gives a value in a layout, from the nearest block that has one.
    fn find(&self, index: usize, layout: usize, block: usize) -> StepId {
        let (blocks, own) = (&self.decision.skeleton.blocks, self.decision.choices.values[index].place.block);
        let mut dominators = std::iter::successors(Some(block), |&block| blocks[block].dominator);
        let at = |block| self.held.get(&(index, layout, block));
        *at(own).or_else(|| dominators.find_map(at)).expect("the extractor places every conversion")
    }
}
