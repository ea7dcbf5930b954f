//! The passes, in order.

use lanelaw_model::program::{self, Program};
use lanelaw_model::target::Target;

use crate::allocated::Allocated;
use crate::check::Checker;
use crate::code::Code;
use crate::context::Context;
use crate::facts::Facts;
use crate::listing::{self, Listing};
use crate::loops::Loops;
use crate::schedule::{Strategy, can_group, schedule};
use crate::{Error, accumulate, allocate, broadcast, dead, emit, expand, fold, immediates, lengths, ssa};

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
pub(crate) fn prepare<'a>(
    function: &'a mut ssa::Function,
    facts: &'a Facts<'a>,
) -> Result<(Context<'a>, Code<'a>), Error> {
    let loops = Loops::arrange(function)?;
    let mut reads = dead::remove(function, facts.target);
    if lengths::limit(function, &reads, facts) {
        reads = dead::remove(function, facts.target);
    }
    accumulate::choose(function, &reads, facts);
    immediates::shorten(function, facts);
    immediates::untie(function, &loops, &reads, facts);
    expand::far_offsets(function, facts.target);
    let makings = expand::long_constants(function, &loops, facts);
    let code = Code::taken(function, facts);
    Ok((Context::new(&code, loops, makings, facts)?, code))
}

/// Schedules a function and folds its loads.
pub(crate) fn order<'a>(
    context: &Context<'a>,
    mut code: Code<'a>,
    strategy: Strategy,
    grouped: bool,
) -> Result<Code<'a>, Error> {
    schedule(context, &mut code, strategy, grouped)?;
    fold::loads(&mut code, context.facts);
    Ok(code)
}

/// Is shown each allocation that is the best so far.
type Observer<'a> = &'a mut dyn FnMut(&Code, &Allocated);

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
        let observe: Observer = &mut |code, allocated| trace = listing::trace(&self.facts, code, allocated);
        let quick = (!is_best).then(|| self.quickest(&mut function.clone(), observe).ok()).flatten();
        let finished = quick.map_or_else(|| self.cheapest(&mut function, observe), Ok)?;
        Ok(listing::listing(self.facts.target, finished, trace))
    }

    fn quickest(&self, function: &mut ssa::Function, observe: Observer) -> Result<program::Function, Error> {
        let (context, code) = prepare(function, &self.facts)?;
        let grouped = can_group(&code, context.target);
        let attempt = |code, strategy| {
            let code = order(&context, code, strategy, grouped)?;
            let allocated = allocate::allocations(&context, &code, 1).remove(0)?;
            Ok::<_, Error>((code, allocated))
        };
        let given = (context.target.frame.packets.is_some() && context.loops.exist()).then(|| code.clone());
        let (code, allocated) = attempt(code, Strategy::Backward)?;
        self.checker.check(&code, &allocated)?;
        observe(&code, &allocated);
        let (written, given) = (emit::write(&context, &code, &allocated)?, given.filter(|_| allocated.is_crowded));
        drop((code, allocated));
        let (mut finished, cost) = written.arrange(&context)?;
        // A loop that is short of registers fills no packets with one chain after another, and may with the source's order.
        if let Some(given) = given {
            let emitted = |(code, allocated)| Ok((emit::emit(&context, &code, &allocated)?, code, allocated));
            match attempt(given, Strategy::Given).and_then(emitted) {
                Ok(((other, less), code, allocated)) if less < cost => {
                    self.checker.check(&code, &allocated)?;
                    observe(&code, &allocated);
                    finished = other;
                }
                Ok(_) | Err(Error::Unsupported(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(broadcast::shrink_pool(finished, &self.facts))
    }

    fn cheapest(&self, function: &mut ssa::Function, observe: Observer) -> Result<program::Function, Error> {
        let (context, code) = prepare(function, &self.facts)?;
        let mut best = None;
        let mut refusal = Error::Internal("no allocation was tried".into());
        let groupings = [false, true].into_iter().filter(|&grouped| !grouped || can_group(&code, context.target));
        for (strategy, grouped) in groupings.flat_map(|grouped| STRATEGIES.map(|strategy| (strategy, grouped))) {
            let scheduled = order(&context, code.clone(), strategy, grouped)?;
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
