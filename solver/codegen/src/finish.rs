//! The passes, in order.

use lanelaw_model::program::{self, Program};
use lanelaw_model::target::Target;

use crate::allocated::Allocated;
use crate::check::Checker;
use crate::context::Context;
use crate::facts::Facts;
use crate::listing::{self, Listing};
use crate::loops::Loops;
use crate::schedule::{Sources, Strategy, can_group, schedule};
use crate::{Error, allocate, broadcast, dead, emit, expand, fold, immediates, ssa};

/// No one order is best for every function, so each is carried through to the end and counted.
const STRATEGIES: [Strategy; 3] = [Strategy::Backward, Strategy::Forward, Strategy::Given];

/// Finishes any number of functions for one target, on any number of threads.
///
/// Each allocation has passed an independent check. If none does, the result is an error.
pub struct Finisher<'t> {
    facts: Facts<'t>,
    checker: Checker<'t>,
}

/// Schedules a function, allocates its registers and lays out its frame and its blocks.
pub fn finish(function: &ssa::Function, target: &Target) -> Result<program::Function, Error> {
    Finisher::new(target).best(function.clone())
}

/// Finishes every function of a module.
pub fn finish_module(module: &ssa::Module, target: &Target) -> Result<Program, Error> {
    let finisher = Finisher::new(target);
    let functions =
        module.functions.iter().map(|function| finisher.best(function.clone())).collect::<Result<_, _>>()?;
    Ok(Program { functions, data: module.data.clone(), marks: Vec::new() })
}

/// Everything that comes before scheduling.
pub(crate) fn prepare<'a>(function: &mut ssa::Function, facts: &'a Facts<'a>) -> Result<Context<'a>, Error> {
    let loops = Loops::arrange(function)?;
    let reads = dead::remove(function, facts.target);
    immediates::shorten(function, facts);
    immediates::untie(function, &loops, &reads, facts);
    expand::far_offsets(function, facts.target);
    let makings = expand::long_constants(function, &loops, facts);
    Context::new(function, loops, makings, facts)
}

/// Schedules a function and folds its loads. If that only moved statements, it gives where each came from.
pub(crate) fn order(
    context: &Context,
    function: &mut ssa::Function,
    strategy: Strategy,
    grouped: bool,
) -> Result<Option<Sources>, Error> {
    let mut reads = context.reach.reads.clone();
    let sources = schedule(context, function, &mut reads, strategy, grouped)?;
    let has_folded = fold::loads(function, &reads, context.facts);
    Ok(sources.filter(|_| !has_folded))
}

/// Is shown each allocation that is the best so far.
type Observer<'a> = &'a mut dyn FnMut(&ssa::Function, &Allocated);

impl<'t> Finisher<'t> {
    pub fn new(target: &'t Target) -> Finisher<'t> {
        Finisher { facts: Facts::new(target), checker: Checker::new(target) }
    }

    /// The shortest outcome of every order and every allocation that is worth trying.
    pub fn best(&self, mut function: ssa::Function) -> Result<program::Function, Error> {
        self.cheapest(&mut function, &mut |_, _| {}).map_err(|error| error.within(&function.name))
    }

    /// The outcome of one order, or seldom two, and one allocation. It may refuse a function that [`Finisher::best`] takes.
    pub fn first(&self, mut function: ssa::Function) -> Result<program::Function, Error> {
        self.quickest(&mut function, &mut |_, _| {}).map_err(|error| error.within(&function.name))
    }

    /// The assembly of [`Finisher::best`], or else of [`Finisher::first`] where that has an outcome.
    pub fn listing(&self, mut function: ssa::Function, is_best: bool) -> Result<Listing, Error> {
        let mut trace = Vec::new();
        let observe: Observer = &mut |function, allocated| trace = listing::trace(function, allocated);
        let quick = (!is_best).then(|| self.quickest(&mut function.clone(), observe).ok()).flatten();
        let finished = quick.map_or_else(|| self.cheapest(&mut function, observe), Ok)?;
        Ok(listing::listing(self.facts.target, finished, trace))
    }

    fn quickest(&self, function: &mut ssa::Function, observe: Observer) -> Result<program::Function, Error> {
        let context = prepare(function, &self.facts)?;
        let grouped = can_group(function, context.target);
        let attempt = |function: &mut ssa::Function, strategy| {
            let sources = order(&context, function, strategy, grouped)?;
            let allocated = allocate::allocations(&context, function, 1).remove(0)?;
            self.checker.check(function, &allocated)?;
            Ok::<_, Error>((emit::emit(&context, function, &allocated)?, allocated, sources))
        };
        let ((mut finished, cost), allocated, sources) = attempt(function, Strategy::Backward)?;
        observe(function, &allocated);
        // A loop that is short of registers fills no packets with one chain after another, and may with the source's order.
        if let Some(sources) = sources.filter(|_| allocated.is_crowded && context.target.frame.packets.is_some()) {
            sources.restore(function);
            match attempt(function, Strategy::Given) {
                Ok(((other, less), allocated, _)) if less < cost => {
                    observe(function, &allocated);
                    finished = other;
                }
                Ok(_) | Err(Error::Unsupported(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(broadcast::shrink_pool(finished, &self.facts))
    }

    fn cheapest(&self, function: &mut ssa::Function, observe: Observer) -> Result<program::Function, Error> {
        let context = prepare(function, &self.facts)?;
        let mut best = None;
        let mut refusal = Error::Internal("no allocation was tried".into());
        let groupings = [false, true].into_iter().filter(|&grouped| !grouped || can_group(function, context.target));
        for (strategy, grouped) in groupings.flat_map(|grouped| STRATEGIES.map(|strategy| (strategy, grouped))) {
            let mut scheduled = function.clone();
            order(&context, &mut scheduled, strategy, grouped)?;
            for allocation in allocate::allocations(&context, &scheduled, usize::MAX) {
                match allocation.and_then(|allocated| Ok((emit::emit(&context, &scheduled, &allocated)?, allocated))) {
                    Ok(((finished, cost), allocated)) if best.as_ref().is_none_or(|&(_, least)| cost < least) => {
                        self.checker.check(&scheduled, &allocated)?;
                        observe(&scheduled, &allocated);
                        best = Some((finished, cost));
                    }
                    Ok(_) => {}
                    // Another order may do without the spill that this one cannot make.
                    Err(error @ Error::Unsupported(_)) => refusal = error,
                    Err(error) => return Err(error),
                }
            }
        }
        best.map(|(finished, _)| broadcast::shrink_pool(finished, &self.facts)).ok_or(refusal)
    }
}
