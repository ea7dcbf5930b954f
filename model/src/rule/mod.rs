//! Rules: the text that says how operations become instructions, and the instances that it stands for.
//!
//! The search applies exactly the instances that the prover is given.

mod instance;

pub use instance::{Equality, Goal, Held, Instance, MachineRule, Pattern, Promotion, Rule, Statement};
