//! Picks one way to make each value so that the whole function costs least.

mod problem;
mod routes;

pub use problem::{Conversion, Infeasible, Need, Problem, Site, Solution, Value, Way};
pub use routes::Routes;
