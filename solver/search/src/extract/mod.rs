//! Picks one way to make each value so that the whole function costs least.
//!
//! A solution's lower bound is always true, and equals its cost when it is proved the cheapest. The same problem and
//! budget give the same solution on any machine. The book's chapter on extraction describes the method.

mod conversions;
mod cost;
mod dominance;
mod graph;
mod merge;
mod nearby;
mod passes;
mod problem;
mod prune;
mod routes;
mod search;
mod star;
#[cfg(test)]
mod tests;
mod viable;

use cost::{UNIT, Work};
pub use dominance::solve_undominated;
pub use nearby::alternatives;
pub use problem::{Conversion, Infeasible, Need, Problem, Site, Solution, Value, Way};
pub use routes::Routes;

/// The steps of work that the extractor is given unless the user says otherwise.
pub const DEFAULT_BUDGET: u64 = 500_000_000;

/// The cheapest solution that `budget` steps of work find.
///
/// Any budget finds one if each type's layouts all convert to each other. If they do not, and a smaller budget finds
/// none, the default budget is tried before giving up.
fn solve(problem: &Problem, budget: u64) -> Result<Solution, Infeasible> {
    let found = search::search(&problem.sites, &problem.routes, &problem.values, &mut Work { left: budget })?;
    match conversions::complete(problem, &found.ways) {
        Ok(solution) => {
            Ok(Solution { lower_bound: u64::try_from(found.outcome.bound / UNIT).unwrap_or(u64::MAX), ..solution })
        }
        Err(_) if budget < DEFAULT_BUDGET => solve(problem, DEFAULT_BUDGET),
        Err(infeasible) => Err(infeasible),
    }
}
