//! Checks a module's signatures and calls before any of it is lowered.

use lanelaw_spec::abi::{Abi, Plan};
use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::ir::{Function, Module, Signature};
use rustc_hash::FxHashMap;

use crate::Plans;
use crate::agreement::disagreement;

pub struct Calls<'a> {
    plans: &'a Plans,
    defined: FxHashMap<&'a str, &'a Function>,
    /// `None` for a function that has no target.
    abi_of: &'a dyn Fn(&Function) -> Option<Abi>,
}

/// A function's own signature, or that of one of its direct calls.
pub struct Site<'a> {
    pub position: Position,
    pub callee: &'a str,
    pub signature: &'a Signature,
    pub abi: Abi,
    pub plan: &'a Plan,
}

impl<'a> Calls<'a> {
    pub fn new(module: &'a Module, plans: &'a Plans, abi_of: &'a dyn Fn(&Function) -> Option<Abi>) -> Calls<'a> {
        let defined = module.functions.iter().filter(|function| function.body.is_some());
        Calls { plans, defined: defined.map(|function| (&*function.name, function)).collect(), abi_of }
    }

    /// Refuses what a strict authority does not allow, and a call whose two sides would disagree. `passed` is shown the
    /// sites before that.
    pub fn check(&self, function: &Function, abi: Abi, mut passed: impl FnMut(Site)) -> Result<(), Diagnostic> {
        let (own, calls) = ((function.position, &function.name, &function.signature), function.calls());
        let calls = calls.iter().map(|call| (call.position, &call.callee, &call.signature));
        for (number, (position, callee, signature)) in [own].into_iter().chain(calls).enumerate() {
            let abi = abi.named(callee);
            let site = match self.plans.of(abi, signature) {
                Ok(plan) => Site { position, callee, signature, abi, plan },
                Err(refusal) if refusal.is_undefined => {
                    return Err(Diagnostic::unsupported(position, refusal.cause.clone()));
                }
                // Selecting says why, if the code can be reached.
                Err(_) => continue,
            };
            match (number > 0).then(|| self.mismatch(&site)).flatten() {
                Some(cause) => return Err(Diagnostic::unsupported(position, cause)),
                None => passed(site),
            }
        }
        Ok(())
    }

    /// How a call differs from what the callee's definition expects.
    fn mismatch(&self, &Site { callee, signature, plan, .. }: &Site) -> Option<String> {
        let definition = self.defined.get(callee)?;
        let expected = self.plans.of((self.abi_of)(definition)?.named(callee), &definition.signature).ok()?;
        let how = disagreement((signature, plan), (&definition.signature, expected))?;
        let line = definition.position.line;
        Some(format!("this call and the definition of @{callee} on line {line} disagree: {how}"))
    }
}
