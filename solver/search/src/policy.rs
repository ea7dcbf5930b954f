//! What the extractor is asked: the free choice of layouts, or the one that the type alone makes.

use lanelaw_codegen::select::{Policy, Skeleton};
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use crate::choices::{Choices, Operand, Value, Way};
use crate::extract::{self, Need, Problem, Site};

/// A problem for the extractor, whose values are those of the choices.
pub struct Question {
    pub problem: Problem,
    /// For each value, which of its ways each of the problem's is.
    pub ways: Vec<Vec<usize>>,
    /// For each value, the layout that the policy keeps it in between operations, if it has one.
    pub homes: Vec<Option<usize>>,
}

pub fn question(target: &Target, skeleton: &Skeleton, choices: &Choices, policy: Policy) -> Question {
    let home = |value: &Value| (policy == Policy::NodeByNode).then(|| value.forms.home(target)).flatten();
    let homes: Vec<Option<usize>> = choices.values.iter().map(home).collect();
    let sites = skeleton.blocks.iter().map(|block| Site { parent: block.dominator, weight: block.weight }).collect();
    let mut problem = Problem { sites, routes: Vec::new(), values: Vec::new() };
    let (mut types, mut ways) = (Vec::new(), Vec::new());
    for (index, value) in choices.values.iter().enumerate() {
        let routes = types.iter().position(|&ty| ty == value.ty).unwrap_or_else(|| {
            types.push(value.ty);
            problem.routes.push(value.conversions.routes.clone());
            types.len() - 1
        });
        let asked = |(number, way)| Some((number, ask(skeleton, choices, &homes, index, way)?));
        let (numbers, asked) = value.ways.iter().enumerate().filter_map(asked).unzip();
        problem.values.push(extract::Value { site: value.place.block, routes, required: value.required, ways: asked });
        ways.push(numbers);
    }
    Question { problem, ways, homes }
}

/// A way as the extractor sees it. It pays for the conversions to and from home layouts by itself.
fn ask(
    skeleton: &Skeleton,
    choices: &Choices,
    homes: &[Option<usize>],
    index: usize,
    way: &Way,
) -> Option<extract::Way> {
    let value = &choices.values[index];
    let mut cost = way.price.get().least()?;
    let mut makes = None;
    if let Some(layout) = way.result {
        let made = value.forms.index(layout)?;
        let kept = *makes.insert(homes[index].unwrap_or(made));
        (kept == made || !way.is_phi()).then_some(())?;
        cost += value.conversions.routes.cost(made, kept)? * skeleton.blocks[value.place.block].weight;
    }
    let mut needs = SmallVec::new();
    for &Operand { class, layout, block: site, .. } in way.needs() {
        let value = choices.position(class)?;
        let conversions = &choices.values[value].conversions;
        let wanted = choices.values[value].forms.index(layout)?;
        let layout = homes[value].unwrap_or(wanted);
        cost += conversions.routes.cost(layout, wanted)? * skeleton.blocks[site].weight;
        needs.push(Need { value, layout, site });
    }
    Some(extract::Way { cost, makes, needs })
}
