//! The passes, in order.

use lanelaw_model::program::{self, Program};
use lanelaw_model::target::Target;

use crate::context::Context;
use crate::loops::Loops;
use crate::schedule::{Strategy, can_group, schedule};
use crate::{Error, allocate, broadcast, check, dead, emit, expand, fold, ssa};

/// No one order is best for every function, so each is carried through to the end and counted.
const STRATEGIES: [Strategy; 3] = [Strategy::Backward, Strategy::Forward, Strategy::Given];

/// Schedules a function, allocates its registers and lays out its frame and its blocks.
///
/// The allocation has passed an independent check. If none does, the result is an error.
pub fn finish(function: &ssa::Function, target: &Target) -> Result<program::Function, Error> {
    cheapest(function.clone(), target).map_err(|error| error.within(&function.name))
}

/// Finishes every function of a module.
pub fn finish_module(module: &ssa::Module, target: &Target) -> Result<Program, Error> {
    let functions = module.functions.iter().map(|function| finish(function, target)).collect::<Result<_, _>>()?;
    Ok(Program { functions, data: module.data.clone(), marks: Vec::new() })
}

/// Everything that comes before scheduling.
pub(crate) fn prepare<'a>(function: &mut ssa::Function, target: &'a Target) -> Result<(Loops, Context<'a>), Error> {
    let loops = Loops::arrange(function)?;
    dead::remove(function, target);
    expand::far_offsets(function, target);
    expand::long_constants(function, &loops, target);
    Ok((loops, Context::new(function, target)?))
}

fn cheapest(mut function: ssa::Function, target: &Target) -> Result<program::Function, Error> {
    let (loops, context) = prepare(&mut function, target)?;
    let mut best = None;
    let mut refusal = Error::Internal("no allocation was tried".into());
    let groupings = [false, true].into_iter().filter(|&grouped| !grouped || can_group(&function, target));
    for (strategy, grouped) in groupings.flat_map(|grouped| STRATEGIES.map(|strategy| (strategy, grouped))) {
        let mut scheduled = function.clone();
        schedule(&mut scheduled, &loops, target, strategy, grouped)?;
        fold::loads(&mut scheduled, target);
        for allocation in allocate::allocations(&context, &scheduled, &loops) {
            match allocation
                .and_then(|allocated| Ok((emit::emit(&context, &scheduled, &loops, &allocated)?, allocated)))
            {
                Ok(((finished, cost), allocated)) if best.as_ref().is_none_or(|&(_, least)| cost < least) => {
                    check::check(&scheduled, &allocated, target)?;
                    best = Some((finished, cost));
                }
                Ok(_) => {}
                // Another order may do without the spill that this one cannot make.
                Err(error @ Error::Unsupported(_)) => refusal = error,
                Err(error) => return Err(error),
            }
        }
    }
    best.map(|(finished, _)| broadcast::shrink_pool(finished, target)).ok_or(refusal)
}
