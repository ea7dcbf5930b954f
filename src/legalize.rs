//! `lanelaw legalize`: LLVM IR in, and IR out in which the layouts and the ABI are explicit.

mod crossing;
mod edit;
mod ties;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use lanelaw_codegen::legal::{self, Coerced, Side};
use lanelaw_model::llvm;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::Function;
use lanelaw_spec::text::{FunctionOutline, outline};

use crate::compilation::{self, Compilation, Unit};
use crate::failure::{Failure, Status};
use crate::output;
use crate::setting::has_processor;
use crossing::crossings;
use edit::{Editor, hindrance};

#[derive(clap::Args)]
#[command(mut_arg("keep_going", |flag| flag.hide(true)))]
pub struct Arguments {
    #[command(flatten)]
    compilation: compilation::Arguments,
    /// Where the IR goes [default: standard output]
    #[arg(short, long, value_name = "OUT.ll")]
    output: Option<PathBuf>,
    /// Rewrite every function that has a vector, even where llc would do as well alone
    #[arg(long)]
    all: bool,
}

/// A function, and what it is compiled under.
struct Plan<'m> {
    function: &'m Function,
    target: &'static Target,
    /// The ABI to follow, and the one that llc follows in the function as it is.
    abis: [Abi; 2],
    /// The latter, once the function is rewritten.
    llc: Abi,
}

impl Plan<'_> {
    /// How llc would misplace a value of one of its signatures, if it would.
    fn misplaced(&self) -> Option<String> {
        crossings(self.function).iter().find_map(|it| it.misplaced(self.abis))
    }

    fn is_wanted(&self, all: bool) -> bool {
        let Some(Ok(body)) = &self.function.body else { return false };
        self.misplaced().is_some()
            || crossings(self.function).iter().any(|it| it.lacks_extension(self.abis[0]))
            || llvm::is_miscompiled(self.target, body)
            || llvm::is_slow(self.target, body)
            || all && llvm::has_vectors(body)
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let compilation = &arguments.compilation.read()?;
    let (Compilation { input, module, .. }, setting) = (compilation, &arguments.compilation.setting);
    let outline = &outline(&input.text).map_err(|diagnostic| input.failure(&diagnostic))?;
    let places = HashMap::<&str, &FunctionOutline>::from_iter(outline.functions.iter().map(|it| (&*it.name, it)));
    let symbols = HashMap::<&str, &str>::from_iter(
        outline.symbols.iter().map(|(name, place)| (&**name, &input.text[place.clone()])),
    );
    let asked = HashSet::<&str>::from_iter(compilation.asked()?.into_iter().map(|function| &*function.name));

    let (mut plans, mut left) = (BTreeMap::new(), Vec::new());
    for function in module.functions.iter().filter(|function| function.body.is_some()) {
        let plan = setting.resolve(module, function).and_then(|(target, abi)| {
            let [own, llc] = setting.processor.under_llc(module, function)?;
            Ok(Plan { function, target, abis: [abi, own], llc })
        });
        let refusal = plan.as_ref().err().or(function.body.iter().find_map(|body| body.as_ref().err()));
        left.extend(refusal.filter(|_| asked.contains(&*function.name)).map(|refusal| (function, refusal.clone())));
        plans.extend(plan.ok().map(|plan| (&*function.name, plan)));
    }
    for Plan { function, abis, .. } in plans.values().filter(|plan| asked.contains(&*plan.function.name)) {
        if let Some(cause) = crossings(function).iter().find_map(|it| it.undefined(abis[0])) {
            return Err(input.failure(&Diagnostic::unsupported(function.position, cause)).with_status(Status::Finding));
        }
    }

    let wanted = plans.values().filter(|plan| asked.contains(&*plan.function.name) && plan.is_wanted(arguments.all));
    let addressed = input.text.split("blockaddress").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('('));
    let addressed = Vec::from_iter(addressed.map(str::trim_start));
    let rewrite = |unit: Unit| {
        let (function, plan) = (unit.function, &plans[&*unit.function.name]);
        let refuse = |cause: String| Diagnostic::unsupported(function.position, cause);
        let (symbol, place) = (symbols[&*function.name], places[&*function.name]);
        if addressed.iter().filter_map(|it| it.strip_prefix(symbol)).any(|rest| rest.trim_start().starts_with(',')) {
            return Err(refuse("the address of one of its blocks is taken".into()));
        }
        let (written, subprogram) = (&symbols, place.subprogram.clone().map(|node| &input.text[node]));
        let setting = legal::Setting { target: plan.target, abis: [plan.abis[0], plan.llc], written, subprogram };
        let legal = legal::legalize(&setting, function, unit.select()?).map_err(refuse)?;
        hindrance(function, symbol, &legal.signature).map_or(Ok(legal), |cause| Err(refuse(cause.into())))
    };
    let mut rewritten = HashMap::new();
    for (function, result) in compilation.attempt(wanted.map(|plan| plan.function).collect(), rewrite)? {
        match result {
            Ok(legal) => _ = rewritten.insert(&*function.name, legal),
            Err(refusal) => left.push((function, refusal)),
        }
    }
    left.extend(ties::keep_agreement(module, &plans, &mut rewritten));

    let mut editor = Editor::new(&input.text, outline);
    let (mut callees, has_changes) = (HashMap::new(), !rewritten.is_empty());
    let exchanging = if has_changes { ties::exchanging_vectors(module) } else { HashSet::new() };
    for function in module.functions.iter() {
        let Some(plan) = plans.get(&*function.name) else { continue };
        let Some(legal) = rewritten.remove(&*function.name) else {
            // It was taken to be compiled for the target, which only the rewritten ones would say.
            if !has_processor(function) && exchanging.contains(&*function.name) {
                editor.settle((function, places[&*function.name]), plan.target);
            }
            continue;
        };
        callees.extend(function.calls().into_iter().map(|call| (call.callee, plan)));
        editor.define(
            (function, places[&*function.name]),
            legal,
            setting.processor.overrides(function).then_some(plan.target),
        );
    }
    for function in module.functions.iter().filter(|function| places[&*function.name].body.is_none()) {
        let Some(plan) = callees.get(&function.name) else { continue };
        let coerced = legal::coerce(
            plan.target,
            [plan.abis[0].named(&function.name), plan.llc],
            &function.signature,
            Side::Caller,
        );
        // A call has types of its own, so a declaration may stay as it is.
        let is_free = |it: &Coerced| hindrance(function, symbols[&*function.name], &it.signature).is_none();
        if let Some(coerced) = coerced.ok().filter(is_free) {
            editor.declare((function, places[&*function.name]), &coerced.signature);
        }
    }
    if let Some(plan) = plans.values().next().filter(|_| has_changes) {
        editor.aim(module.triple.as_deref(), plan.target);
    }
    output::write(arguments.output.as_deref(), editor.finish().as_bytes())?;

    left.sort_by_key(|(function, _)| function.position);
    for (function, refusal) in left {
        output::note(input.remark(
            refusal.position,
            "note",
            &format!("@{} is left as it was: {}", function.name, refusal.message),
        ));
        if let Some(how) = plans.get(&*function.name).and_then(Plan::misplaced) {
            output::note(input.remark(function.position, "warning", &how));
        }
    }
    Ok(())
}
