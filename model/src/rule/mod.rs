//! Rules: the text that says how operations become instructions, and the instances that it stands for.
//!
//! The search applies exactly the instances that the prover is given. The book's page on rules defines the format.

mod across;
mod apart;
mod code;
mod context;
mod eval;
mod file;
mod function;
mod goal;
mod instance;
mod lex;
mod parse;
mod pattern;
mod statement;
mod syntax;
mod value;

pub use across::Across;
pub(crate) use file::library;
pub use file::{Embedded, Library, RuleFile, builtin};
pub use instance::{Equality, Goal, Held, Instance, MachineRule, Packing, Pattern, Promotion, Rule, Statement};
