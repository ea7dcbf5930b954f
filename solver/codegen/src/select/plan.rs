//! What was chosen for a function, in either mode.

use std::ops::Range;

use lanelaw_model::layout::Layout;
use lanelaw_spec::index_type;
use lanelaw_spec::term::Term;

use super::{Catalog, Held, Job, Method, Place, Planner, Purpose, Skeleton, Ty, append, within};

index_type!(
    /// In [`Plan::steps`].
    pub StepId
);
index_type!(
    /// In [`Plan::methods`].
    pub MethodId
);

#[derive(Default)]
pub struct Plan<'a> {
    /// Each after those that it reads, but for a phi.
    pub steps: Vec<Step<'a>>,
    /// Of the steps' operands.
    pub sources: Vec<Source>,
    pub held: Vec<Held>,
    pub constants: Vec<Term>,
    /// Those that have something of one node in them, such as a frame offset.
    pub methods: Vec<Method>,
    /// For each imported node, the step that makes it, if one does.
    pub made: Vec<Option<StepId>>,
}

/// Makes a value, or converts one.
pub struct Step<'a> {
    pub method: &'a Method,
    /// What takes that one's place. [`Plan::method`] gives whichever holds.
    pub own_method: Option<MethodId>,
    pub ty: Ty,
    pub result: Option<Layout>,
    pub place: Place,
    pub sources: Range<u32>,
    pub constants: Range<u32>,
    /// For a conversion, the step that made the value.
    pub converts: Option<StepId>,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub origin: Origin,
    /// The step's own block, or for a phi the one at whose end the operand is handed over.
    pub block: u32,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Step(StepId),
    /// This one of [`Plan::held`]. In a plan that is to be assembled it is a constant.
    Held(u32),
}

impl<'a> Plan<'a> {
    pub fn push(&mut self, step: Step<'a>) -> StepId {
        self.steps.push(step);
        StepId::new(self.steps.len() - 1)
    }

    pub fn hold(&mut self, held: Held) -> Origin {
        self.held.push(held);
        Origin::Held(self.held.len() as u32 - 1)
    }

    #[inline]
    pub fn method<'p>(&'p self, step: &'p Step) -> &'p Method {
        step.own_method.map_or(step.method, |own| &self.methods[own.index()])
    }

    #[inline]
    pub fn sources(&self, step: &Step) -> &[Source] {
        within(&self.sources, &step.sources)
    }

    pub fn operands(&self, step: &Step) -> impl Iterator<Item = Held> {
        self.sources(step).iter().map(|source| match source.origin {
            Origin::Held(index) => self.held[index as usize].clone(),
            Origin::Step(from) => {
                let Step { ty, result, .. } = self.steps[from.index()];
                Held { ty, layout: result.expect("an effect is no operand"), constant: None }
            }
        })
    }

    #[inline]
    pub fn job<'p>(&'p self, step: &'p Step, operands: &'p [Held]) -> Job<'p> {
        let constants = within(&self.constants, &step.constants);
        Job { method: self.method(step), constants, ty: step.ty, result: step.result, operands }
    }

    /// What a step costs in one call, found by building it. `None` if it has no code.
    pub fn price(&self, catalog: &Catalog, skeleton: &Skeleton, step: &Step) -> Option<u64> {
        let (often, operands) = (|block: usize| skeleton.blocks[block].weight, Vec::from_iter(self.operands(step)));
        let handed = |(held, source): (&Held, &Source)| {
            u64::from(Planner::handing_on(step.method, held)) * often(source.block as usize)
        };
        let own = Planner::new(catalog, Purpose::Price).cost(self.job(step, &operands))?;
        Some(
            u64::from(own) * often(step.place.block) + operands.iter().zip(self.sources(step)).map(handed).sum::<u64>(),
        )
    }

    /// Adds a step that takes the result of another to a new layout, in a block that the other's dominates.
    pub fn convert(&mut self, from: StepId, method: &'a Method, to: Layout, block: usize) -> StepId {
        let Step { ty, place, converts, .. } = self.steps[from.index()];
        let place = if block == place.block { place } else { Place { order: 0, block, ..place } };
        let sources = append(&mut self.sources, &[Source { origin: Origin::Step(from), block: block as u32 }]);
        let converts = converts.or(Some(from));
        self.push(Step { method, own_method: None, ty, result: Some(to), place, sources, constants: 0..0, converts })
    }
}
