//! Lists the steps that an extraction chose.

use std::borrow::Cow;

use lanelaw_codegen::select::{Id, Plan, Source, Step};
use lanelaw_model::layout::Layout;
use rustc_hash::FxHashMap;

use crate::choices::Operand;
use crate::decision::Decision;

struct Lister<'a> {
    decision: &'a Decision<'a>,
    plan: Plan<'a>,
    /// By value, layout and block: the step whose result is there from that block on, in all that it dominates.
    held: FxHashMap<(usize, usize, usize), u32>,
}

pub fn plan<'a>(decision: &'a Decision<'a>) -> Plan<'a> {
    let (values, mut conversions) = (&decision.choices.values, decision.solution.conversions.iter().peekable());
    let mut lister = Lister { decision, plan: Plan::default(), held: FxHashMap::default() };
    let (mut made, mut phis) = (vec![None; values.len()], Vec::new());
    for (index, value) in values.iter().enumerate() {
        let Some(way) = decision.way(index) else { continue };
        let sources =
            if way.is_phi() { vec![Source { step: 0, block: 0 }; way.operands.len()] } else { lister.sources(index) };
        let plan = &mut lister.plan;
        let (first, constants) = (plan.operands.len(), plan.constants.len());
        plan.operands.extend(way.operands.iter().map(|operand| operand.held(decision.graph)));
        plan.sources.extend(sources);
        plan.constants.extend(way.constants);
        let (operands, constants) = (first..plan.operands.len(), constants..plan.constants.len());
        phis.extend(way.is_phi().then(|| (index, operands.clone())));
        let step = *made[index].insert(plan.steps.len() as u32);
        let (method, result, place) = (Cow::Borrowed(way.method), way.result, value.place);
        plan.steps.push(Step { method, ty: value.ty, result, place, operands, constants, converts: None });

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
    for (index, operands) in phis {
        let sources = lister.sources(index);
        lister.plan.sources[operands].copy_from_slice(&sources);
    }
    let imported = (0..decision.graph.analysis.imported.len()).map(Id::new);
    Plan { made: imported.map(|node| made[decision.position(node)?]).collect(), ..lister.plan }
}

impl Lister<'_> {
    fn sources(&mut self, index: usize) -> Vec<Source> {
        let way = self.decision.way(index).expect("the value is made");
        let source = |&Operand { class, layout, block, is_constant }| {
            let value = self.decision.choices.position(class).filter(|_| !is_constant);
            Source { step: value.map_or(0, |value| self.operand(value, layout, block)), block }
        };
        way.operands.iter().map(source).collect()
    }

    fn operand(&mut self, index: usize, layout: Layout, block: usize) -> u32 {
        let wanted = self.decision.choices.values[index].forms.index(layout).expect("a chosen way takes known layouts");
        let kept = self.decision.question.homes[index].unwrap_or(wanted);
        self.convert(index, self.find(index, kept, block), [kept, wanted], block)
    }

    fn convert(&mut self, index: usize, mut step: u32, [mut from, to]: [usize; 2], block: usize) -> u32 {
        let value = &self.decision.choices.values[index];
        for next in value.conversions.routes.path(from, to).expect("a chosen conversion has a route") {
            let method = &value.conversions.steps[&(from, next)].1;
            (step, from) = (self.plan.convert(step, method, value.forms.layouts[next], block), next);
        }
        step
    }

    /// The step that gives a value in a layout, from the nearest block that has one.
    fn find(&self, index: usize, layout: usize, block: usize) -> u32 {
        let (blocks, own) = (&self.decision.skeleton.blocks, self.decision.choices.values[index].place.block);
        let mut dominators = std::iter::successors(Some(block), |&block| blocks[block].dominator);
        let at = |block| self.held.get(&(index, layout, block));
        *at(own).or_else(|| dominators.find_map(at)).expect("the extractor places every conversion")
    }
}
