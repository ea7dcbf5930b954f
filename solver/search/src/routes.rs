//! The cheapest conversions between the layouts of one type.

use std::collections::BTreeMap;

use lanelaw_codegen::select::{Held, Job, Method, Planner, Purpose, Ty};
use lanelaw_model::instruction::Cost;

use crate::extract::Routes;
use crate::rules::Rules;

/// Layouts go by their positions in the type's forms.
pub struct Conversions {
    /// The cheapest single step from one layout to another.
    pub steps: BTreeMap<(usize, usize), (Cost, Method)>,
    pub routes: Routes,
}

impl Conversions {
    pub fn new(rules: &Rules, ty: Ty) -> Conversions {
        let (forms, planner) = (rules.forms(ty), Planner::new(&rules.catalog, Purpose::Price));
        let mut steps: BTreeMap<(usize, usize), (Cost, Method)> = BTreeMap::new();
        for row in rules.steps[ty.bits as usize].iter().filter(|row| row.reach.covers(ty.lanes)) {
            let from = row.operands[0].1;
            let Some(pair) = forms.index(from).zip(row.result.and_then(|to| forms.index(to))) else { continue };
            let operands = &[Held::typical(ty, from, None)];
            let cost = planner.cost(Job { method: &row.method, constants: &[], ty, result: row.result, operands });
            if let Some(cost) = cost.filter(|&cost| steps.get(&pair).is_none_or(|best| cost < best.0)) {
                steps.insert(pair, (cost, row.method.clone()));
            }
        }
        let edges: Vec<_> = steps.iter().map(|(&(from, to), step)| (from, to, step.0.into())).collect();
        Conversions { routes: Routes::new(forms.layouts.len(), &edges), steps }
    }
}
