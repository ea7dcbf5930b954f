//! Where the values of a signature go. Most of a module's functions share a few signatures.

use lanelaw_spec::abi::{Abi, Plan, Refusal};
use lanelaw_spec::ir::Signature;

use crate::Memo;

/// Remembers what [`Abi::plan`] gives.
#[derive(Default)]
pub struct Plans(Memo<Abi, Memo<Signature, Result<Plan, Refusal>>>);

impl Plans {
    pub fn of(&self, abi: Abi, signature: &Signature) -> Result<&Plan, &Refusal> {
        self.0.get(&abi, Memo::default).get(signature, || abi.plan(signature)).as_ref()
    }
}
