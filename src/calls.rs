//! Checks a module's signatures and calls before any of it is lowered.

use std::collections::{HashMap, HashSet};

use lanelaw_codegen::Plans;
use lanelaw_spec::abi::{Abi, Authority, Plan};
use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::ir::{Function, Module, Signature};

use crate::agreement::{described, disagreement, value_name};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output;
use crate::setting::Setting;

pub struct Calls<'a> {
    input: &'a Input,
    module: &'a Module,
    setting: &'a Setting,
    plans: &'a Plans,
    defined: HashMap<&'a str, &'a Function>,
    noted: HashSet<String>,
}

impl<'a> Calls<'a> {
    pub fn new(input: &'a Input, module: &'a Module, setting: &'a Setting, plans: &'a Plans) -> Calls<'a> {
        let defined = module.functions.iter().filter(|function| function.body.is_some());
        let defined = defined.map(|function| (&*function.name, function)).collect();
        Calls { input, module, setting, plans, defined, noted: HashSet::new() }
    }

    /// Refuses what `--abi strict` does not allow, and a call whose two sides would disagree. Under `--abi auto`, notes
    /// where the other authority would differ.
    pub fn check(&mut self, function: &Function, abi: Abi) -> Result<(), Failure> {
        let (own, calls) = ((function.position, &function.name, &function.signature), function.calls());
        let calls = calls.iter().map(|call| (call.position, &call.callee, &call.signature));
        for (position, callee, signature) in [own].into_iter().chain(calls) {
            let finding = |cause: String| {
                self.input.failure(&Diagnostic::unsupported(position, cause)).with_status(Status::Finding)
            };
            let abi = abi.named(callee);
            let plan = match self.plans.of(abi, signature) {
                Ok(plan) => plan,
                Err(refusal) if refusal.is_undefined => return Err(finding(refusal.cause.clone())),
                // The search says why, if the code can be reached.
                Err(_) => continue,
            };
            if position != function.position
                && let Some(cause) = self.mismatch(callee, signature, plan)
            {
                return Err(finding(cause));
            }
            if let Some(note) = self.otherwise(callee, abi, signature, plan)
                && self.noted.insert(note.clone())
            {
                let Position { line, column } = position;
                output::note(format!("{}:{line}:{column}: note: {note}", self.input.name));
            }
        }
        Ok(())
    }

    /// How a call differs from what the callee's definition expects.
    fn mismatch(&self, callee: &str, signature: &Signature, plan: &Plan) -> Option<String> {
        let definition = self.defined.get(callee)?;
        let abi = self.setting.resolve(self.module, definition).ok()?.1.named(callee);
        let expected = self.plans.of(abi, &definition.signature).ok()?;
        let (how, line) =
            (disagreement((signature, plan), (&definition.signature, expected))?, definition.position.line);
        Some(format!("this call and the definition of @{callee} on line {line} disagree: {how}"))
    }

    /// The first value that the authority which `--abi auto` passed over would put elsewhere.
    fn otherwise(&self, callee: &str, abi: Abi, signature: &Signature, plan: &Plan) -> Option<String> {
        let other = if abi.authority == Authority::Llvm { Authority::Platform } else { Authority::Llvm };
        let otherwise = self.setting.is_auto().then(|| self.plans.of(abi.under(other), signature))?.ok()?;
        let value = plan.first_difference(otherwise)?;
        let (what, here, there) = (value_name(value), described(plan, value), described(otherwise, value));
        Some(format!("{what} of @{callee} is in {here}; --abi {} would put it in {there}", other.name()))
    }
}
