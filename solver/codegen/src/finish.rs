//! The passes, in order.

use lanelaw_model::program::{self, Program};
use lanelaw_model::target::Target;

use crate::allocated::Allocated;
use crate::context::Context;
use crate::facts::Facts;
use crate::listing::{self, Listing};
use crate::loops::Loops;
use crate::schedule::{Strategy, can_group, schedule};
use crate::{Error, allocate, broadcast, check, dead, emit, expand, fold, immediates, ssa};

/// No one order is best for every function, so each is carried through to the end and counted.
const STRATEGIES: [Strategy; 3] = [Strategy::Backward, Strategy::Forward, Strategy::Given];

/// Finishes any number of functions for one target, on any number of threads.
///
/// Each allocation has passed an independent check. If none does, the result is an error.
pub struct Finisher<'t>(Facts<'t>);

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
pub(crate) fn prepare<'a>(function: &mut ssa::Function, facts: &'a Facts<'a>) -> Result<(Loops, Context<'a>), Error> {
    let loops = Loops::arrange(function)?;
    dead::remove(function, facts.target);
    immediates::shorten(function, facts);
    immediates::untie(function, |block| loops.around(block).is_some(), facts);
    expand::far_offsets(function, facts.target);
    expand::long_constants(function, &loops, facts);
    Ok((loops, Context::new(function, facts)?))
}

impl<'t> Finisher<'t> {
    pub fn new(target: &'t Target) -> Finisher<'t> {
        Finisher(Facts::new(target))
    }

    /// The shortest outcome of every order and every allocation that is worth trying.
    pub fn best(&self, mut function: ssa::Function) -> Result<program::Function, Error> {
        cheapest(&mut function, &self.0, &mut |_, _| {}).map_err(|error| error.within(&function.name))
    }

    /// The outcome of one order, or seldom two, and one allocation. It may refuse a function that [`Finisher::best`] takes.
    pub fn first(&self, mut function: ssa::Function) -> Result<program::Function, Error> {
        first(&mut function, &self.0, &mut |_, _| {}).map_err(|error| error.within(&function.name))
    }

    /// The assembly of [`Finisher::best`], or else of [`Finisher::first`] where that has an outcome.
    pub fn listing(&self, mut function: ssa::Function, is_best: bool) -> Result<Listing, Error> {
        let mut trace = Vec::new();
        let observe: Observer = &mut |function, allocated| trace = listing::trace(function, allocated);
        let quick = (!is_best).then(|| first(&mut function.clone(), &self.0, observe).ok()).flatten();
        let finished = quick.map_or_else(|| cheapest(&mut function, &self.0, observe), Ok)?;
        Ok(listing::listing(self.0.target, finished, trace))
    }
}

/// Is shown each allocation that is the best so far.
type Observer<'a> = &'a mut dyn FnMut(&ssa::Function, &Allocated);

fn first(function: &mut ssa::Function, facts: &Facts, observe: Observer) -> Result<program::Function, Error> {
    let ((loops, context), target) = (prepare(function, facts)?, facts.target);
    let attempt = |function: &mut ssa::Function, strategy| {
        schedule(function, &loops, target, strategy, can_group(function, target))?;
        fold::loads(function, facts);
        let allocated = allocate::allocations(&context, function, &loops, 1).remove(0)?;
        Ok::<_, Error>((emit::emit(&context, function, &loops, &allocated)?, allocated))
    };
    // A loop that is short of registers fills no packets with one chain after another, and may with the source's order.
    let has_loop = || (0..function.blocks.len()).any(|block| loops.around(block).is_some());
    let given = (target.frame.packets.is_some() && has_loop()).then(|| function.clone());
    let mut best = attempt(function, Strategy::Backward)?;
    if let Some(mut given) = given.filter(|_| best.1.is_crowded)
        && let Ok(other) = attempt(&mut given, Strategy::Given)
        && other.0.1 < best.0.1
    {
        (*function, best) = (given, other);
    }
    let ((finished, _), allocated) = best;
    check::check(function, &allocated, target)?;
    observe(function, &allocated);
    Ok(broadcast::shrink_pool(finished, facts))
}

fn cheapest(function: &mut ssa::Function, facts: &Facts, observe: Observer) -> Result<program::Function, Error> {
    let ((loops, context), target) = (prepare(function, facts)?, facts.target);
    let mut best = None;
    let mut refusal = Error::Internal("no allocation was tried".into());
    let groupings = [false, true].into_iter().filter(|&grouped| !grouped || can_group(function, target));
    for (strategy, grouped) in groupings.flat_map(|grouped| STRATEGIES.map(|strategy| (strategy, grouped))) {
        let mut scheduled = function.clone();
        schedule(&mut scheduled, &loops, target, strategy, grouped)?;
        fold::loads(&mut scheduled, facts);
        for allocation in allocate::allocations(&context, &scheduled, &loops, usize::MAX) {
            match allocation
                .and_then(|allocated| Ok((emit::emit(&context, &scheduled, &loops, &allocated)?, allocated)))
            {
                Ok(((finished, cost), allocated)) if best.as_ref().is_none_or(|&(_, least)| cost < least) => {
                    check::check(&scheduled, &allocated, target)?;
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
    best.map(|(finished, _)| broadcast::shrink_pool(finished, facts)).ok_or(refusal)
}
