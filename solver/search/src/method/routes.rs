//! The cheapest conversions between the layouts of one type.

use std::collections::BTreeMap;
use std::rc::Rc;

use lanelaw_model::instruction::Cost;
use lanelaw_model::layout::Layout;

use super::{Held, Job, Method, Planner, covers};
use crate::extract::Routes;
use crate::graph::Ty;

pub struct Conversions {
    pub ty: Ty,
    /// The extractor knows layouts by their positions here.
    pub layouts: Vec<Layout>,
    /// The cheapest single step from one layout to another.
    pub steps: BTreeMap<(usize, usize), (Cost, Method)>,
    pub routes: Routes,
}

impl Conversions {
    pub fn index(&self, layout: Layout) -> Option<usize> {
        self.layouts.iter().position(|&other| other == layout)
    }
}

impl Planner<'_> {
    pub fn conversions(&mut self, ty: Ty) -> Rc<Conversions> {
        if let Some(known) = self.conversions.get(&ty) {
            return known.clone();
        }
        let mut layouts = self.target.layouts(ty.bits);
        layouts.retain(|&layout| {
            layout.lanes.scalable == ty.lanes.scalable && (ty.is_scalar() || !self.target.is_address(layout))
        });
        let index = |layout: Layout| layouts.iter().position(|&other| other == layout);

        let moves = self.catalog.moves(ty.bits);
        let by_rule = moves.conversions.iter().filter(|rule| covers(rule, ty.lanes)).filter_map(|rule| {
            let (from, to) = (rule.statement.operands[0].layout, rule.statement.result.as_ref()?.layout);
            let name = egg::Symbol::from(&*rule.name).as_str();
            Some((from, to, Method::Rule { name, rule: rule.clone(), constants: Vec::new() }))
        });
        let scatters = moves.extracts.keys().map(|&(vector, scalar)| (vector, scalar, Method::Scatter));
        let collects = moves.inserts.keys().map(|&(vector, scalar)| (scalar, vector, Method::Collect));
        let pairs = layouts.iter().flat_map(|&from| layouts.iter().map(move |&to| (from, to, Method::Regroup)));
        let target = self.target;
        let regroups = pairs.filter(|&(from, to, _)| super::regroup::are_neighbours(target, from, to));

        let mut steps: BTreeMap<(usize, usize), (Cost, Method)> = BTreeMap::new();
        for (from, to, method) in by_rule.chain(scatters).chain(collects).chain(regroups) {
            let Some(pair) = index(from).zip(index(to)) else { continue };
            let operands = &[Held { ty, layout: from, constant: None }];
            let cost = self.cost(Job { method: &method, ty, result: Some(to), operands });
            if let Some(cost) = cost.filter(|&cost| steps.get(&pair).is_none_or(|best| cost < best.0)) {
                steps.insert(pair, (cost, method));
            }
        }
        let edges: Vec<_> = steps.iter().map(|(&(from, to), step)| (from, to, step.0.into())).collect();
        let conversions = Rc::new(Conversions { ty, routes: Routes::new(layouts.len(), &edges), layouts, steps });
        self.conversions.insert(ty, conversions.clone());
        conversions
    }
}
