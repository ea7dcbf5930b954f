//! Proofs of lanelaw's rules.
//!
//! An [`Obligation`] is built by running the very definitions that the compiler and the interpreters run, on unknowns.
//! [`prove`] answers each with a [`Verdict`]: *proved* only when z3 found every query unsatisfiable, and *refuted* only
//! with inputs on which those definitions, run on constants, break the contract. Limits count work, never time.

mod assumed;
mod decide;
mod exhaustive;
mod generic;
mod obligation;
mod report;
mod sheet;
pub mod verify;

use std::path::Path;

use rayon::prelude::*;

use decide::Decider;
pub use decide::Query;
pub use exhaustive::check_exhaustively;
pub use generic::{WIDTHS, generic_obligations};
pub use obligation::Obligation;
pub use report::{Counterexample, Kind, Outcome, Report, Row, Source, Verdict};

/// Simplifying and z3 both recurse as deep as a term is.
const STACK_BYTES: usize = 256 << 20;

/// Proves the obligations in parallel, and then lists the lemmas that they lean on.
///
/// `cache` is a folder that remembers which queries z3 found unsatisfiable. `done` is told of each obligation that ends.
pub fn prove(obligations: &[Obligation], cache: Option<&Path>, done: &(dyn Fn(&Outcome) + Sync)) -> Report {
    let decider = Decider::new(cache);
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started");
    let discharged = obligations.par_iter().with_max_len(1).map(|obligation| obligation.discharge(&decider));
    let mut outcomes: Vec<Outcome> = pool.install(|| discharged.inspect(|outcome| done(outcome)).collect());
    let lemmas = decider.lemmas_of(&outcomes);
    outcomes.extend(lemmas);
    Report { outcomes }
}
