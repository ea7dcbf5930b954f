//! The semantics as a test oracle for any compiler.
//!
//! A [`Suite`] is generated, a [`Bench`] compiles and runs it, and what fails is reduced and grouped into the findings of
//! a [`Report`]. Expected results come from the interpreter alone, with every result that it allows.

mod bench;
mod export;
mod findings;
mod helpers;
#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod random;
mod reduce;
mod report;
mod suite;
mod test;
mod trials;

use lanelaw_spec::abi::Abi;
use lanelaw_spec::interpret::Scale;
use lanelaw_spec::ir::Module;

pub use bench::{Bench, Compiler};
pub use export::export;
pub use findings::conform;
pub use machine::{Error, Limits, Processor, find, llc_flags, llvm_tool, package};
pub use report::{Baseline, Report};
pub use suite::Suite;
pub use test::Language;

/// Gives lanelaw's own assembly for a module, or says why there is none.
pub type Lower = dyn Fn(&Module, Abi) -> Result<String, String> + Sync;

/// What tests are made for.
pub struct Platform {
    /// As `--target` names it.
    pub target: &'static str,
    pub pointer_bits: u32,
    pub abi: Abi,
    /// `None` where there are no scalable vectors.
    pub vscale: Option<u32>,
    /// The bytes of the widest vector register.
    pub vector_bytes: u32,
    /// For the other side of each call, and for the run-time helpers.
    pub lower: Box<Lower>,
}

impl Platform {
    fn scale(&self) -> Scale {
        Scale(self.vscale.unwrap_or(1))
    }

    fn lowered(&self, text: &str) -> Result<String, String> {
        (self.lower)(&self.read(text).map_err(|fault| fault.to_string())?, self.abi)
    }

    fn read(&self, text: &str) -> Result<Module, lanelaw_spec::diagnostic::Diagnostic> {
        lanelaw_spec::text::read(text, Some(self.pointer_bits))
    }
}
