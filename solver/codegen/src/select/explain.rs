//! A plan in the source's terms.

use lanelaw_model::instruction::SIMPLE;
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape::Reshape;
use lanelaw_model::target::Target;
use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::ir::Function;
use lanelaw_spec::types::{Count, Type};

use super::import::ENTRY_WEIGHT;
use super::{Catalog, Id, Plan, Skeleton, Step, Ty, derivation};

/// The layouts and the rules chosen for a function.
///
/// Costs count simple instructions, each weighted by how often its block is expected to run in one call.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub cost: f64,
    /// No choice is cheaper than this. It equals `cost` unless the extractor ran out of budget. The fast path has none.
    pub lower_bound: Option<f64>,
    /// The cost of node-by-node choice, if that can lower the function at all. The fast path finds it from its own tables.
    pub node_by_node_cost: Option<f64>,
    /// The source's values, in order.
    pub values: Vec<ExplainedValue>,
    /// Each place where a vector is worked on one lane at a time.
    pub scalarized: Vec<(Position, String)>,
}

/// One value of the source, or one member of an aggregate.
#[derive(Clone, Debug)]
pub struct ExplainedValue {
    pub name: String,
    pub ty: Type,
    /// `None` for a value that is never made on its own: it is constant, unused or folded into its users.
    pub made: Option<Made>,
}

/// How a value is made.
#[derive(Clone, Debug)]
pub struct Made {
    pub layout: ExplainedLayout,
    pub rule: String,
    pub cost: f64,
    pub conversions: Vec<ExplainedConversion>,
    /// The next best layouts, each with what it would add to the function's cost.
    pub runners_up: Vec<(ExplainedLayout, f64)>,
}

/// How a value sits in registers.
#[derive(Clone, Debug)]
pub struct ExplainedLayout {
    pub layout: Layout,
    /// As rules spell it.
    pub name: String,
    pub registers: usize,
    pub derivation: Vec<Reshape>,
}

/// A step that brings a value into another layout.
#[derive(Clone, Debug)]
pub struct ExplainedConversion {
    pub to: ExplainedLayout,
    /// A block's name, or two with ` -> ` between for an edge.
    pub block: String,
    pub cost: f64,
}

/// A weighted cost, in simple instructions for each call.
pub fn instructions(cost: u64) -> f64 {
    cost as f64 / (ENTRY_WEIGHT * u64::from(SIMPLE)) as f64
}

impl ExplainedLayout {
    #[doc(hidden)]
    pub fn new(target: &Target, ty: Ty, layout: Layout) -> ExplainedLayout {
        let (name, registers) = (target.describe(layout, ty.bits), layout.parts(ty.lanes));
        ExplainedLayout { layout, name, registers, derivation: derivation(ty, layout) }
    }
}

impl Plan<'_> {
    /// Every step is priced by building it, whatever its chooser took it to cost.
    pub fn explain(
        &self,
        catalog: &Catalog,
        function: &Function,
        skeleton: &Skeleton,
        runners_up: impl Fn(Id) -> Vec<(ExplainedLayout, f64)>,
    ) -> Explanation {
        let price = |step: &Step| self.price(catalog, skeleton, step).unwrap_or(0);
        let (costs, blocks) = (Vec::from_iter(self.steps.iter().map(price)), &skeleton.blocks);
        let layout = |step: &Step| Some(ExplainedLayout::new(catalog.target, step.ty, step.result?));

        // A step that takes no instruction only weakens what is known of the spare bits, and is left out.
        let mut conversions = vec![Vec::new(); self.steps.len()];
        for (step, &cost) in self.steps.iter().zip(&costs).filter(|(_, cost)| **cost > 0) {
            if let Some((made, to)) = step.converts.zip(layout(step)) {
                let block = blocks[step.place.block].name.clone();
                conversions[made.index()].push(ExplainedConversion { to, block, cost: instructions(cost) });
            }
        }
        let made = |node: Id| {
            let index = self.made[node.index()]?.index();
            let (step, cost, conversions) =
                (&self.steps[index], instructions(costs[index]), conversions[index].clone());
            Some(Made {
                layout: layout(step)?,
                rule: step.method.name().into(),
                cost,
                conversions,
                runners_up: runners_up(node),
            })
        };

        let (mut values, body) = (Vec::new(), function.body.iter().flatten());
        for (value, members) in body.flat_map(|body| &body.values).zip(&skeleton.values).filter(|it| !it.1.is_empty()) {
            for (index, ((_, ty), &member)) in value.ty.leaves().into_iter().zip(members).enumerate() {
                let name = if *ty == value.ty { value.name.clone() } else { format!("{}#{index}", value.name) };
                values.push(ExplainedValue { name, ty: ty.clone(), made: made(member) });
            }
        }
        let cost = instructions(costs.iter().sum());
        Explanation { cost, lower_bound: None, node_by_node_cost: None, values, scalarized: self.scalarized() }
    }

    fn scalarized(&self) -> Vec<(Position, String)> {
        let is_scalarized = |step: &&Step| {
            let layout = step.result.or_else(|| self.operands(step).next().map(|held| held.layout));
            step.converts.is_none() && !step.ty.is_scalar() && layout.is_some_and(|layout| layout.lanes == Count::ONE)
        };
        let warning = |step: &Step| {
            (step.place.position, format!("{} lanes are done one at a time, by {}", step.ty.lanes, step.method.name()))
        };
        let mut found = Vec::from_iter(self.steps.iter().filter(is_scalarized).map(warning));
        found.sort_by_key(|warning| warning.0);
        found.dedup_by_key(|warning| warning.0);
        found
    }
}
