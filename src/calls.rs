//! Reports the calls of a module that are unsound, and those that `--abi auto` has had to choose for.

use std::collections::HashSet;

use lanelaw_codegen::Plans;
use lanelaw_codegen::agreement::{described, value_name};
use lanelaw_codegen::calls::{Calls, Site};
use lanelaw_spec::abi::{Abi, Authority};
use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::ir::{Function, Module};

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output;
use crate::setting::Setting;

pub fn check<'f>(
    input: &Input,
    module: &Module,
    setting: &Setting,
    mut functions: impl Iterator<Item = (&'f Function, Abi)>,
) -> Result<(), Failure> {
    let (plans, abi_of) = (Plans::default(), |function: &Function| Some(setting.resolve(module, function).ok()?.1));
    let (calls, mut noted) = (Calls::new(module, &plans, &abi_of), HashSet::new());
    let mut note = |site: Site| {
        if setting.is_auto()
            && let Some(note) = otherwise(&plans, &site)
            && noted.insert(note.clone())
        {
            let Position { line, column } = site.position;
            output::note(format!("{}:{line}:{column}: note: {note}", input.name));
        }
    };
    let checked = functions.try_for_each(|(function, abi)| calls.check(function, abi, &mut note));
    checked.map_err(|finding| input.failure(&finding).with_status(Status::Finding))
}

/// The first value that the authority which was passed over would put elsewhere.
fn otherwise(plans: &Plans, &Site { callee, signature, abi, plan, .. }: &Site) -> Option<String> {
    let other = if abi.authority == Authority::Llvm { Authority::Platform } else { Authority::Llvm };
    let otherwise = plans.of(abi.under(other), signature).ok()?;
    let value = plan.first_difference(otherwise)?;
    let (what, here, there) = (value_name(value), described(plan, value), described(otherwise, value));
    Some(format!("{what} of @{callee} is in {here}; --abi {} would put it in {there}", other.name()))
}
