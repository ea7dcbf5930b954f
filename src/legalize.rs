//! `lanelaw legalize`: LLVM IR in, and IR out in which the layouts and the ABI are explicit.

mod crossing;
mod edit;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use lanelaw_codegen::legal::{self, Legal, Side};
use lanelaw_model::llvm;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::Function;
use lanelaw_spec::text::{FunctionOutline, outline};

use crate::compilation::{self, Compilation, Unit};
use crate::failure::{Failure, Status};
use crate::output;
use crossing::crossings;
use edit::Editor;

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
    /// Each signature that llc would misplace a value of: whose it is, and how.
    fn misplaced(&self) -> Vec<(Option<String>, String)> {
        crossings(self.function)
            .into_iter()
            .filter_map(|it| Some((it.name.clone(), it.misplaced(self.abis)?)))
            .collect()
    }

    fn is_wanted(&self, all: bool) -> bool {
        let Some(Ok(body)) = &self.function.body else { return false };
        !self.misplaced().is_empty()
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
    let rewrite = |unit: Unit| {
        let (function, plan) = (unit.function, &plans[&*unit.function.name]);
        let refuse = |cause: String| Diagnostic::unsupported(function.position, cause);
        let (symbol, place) = (symbols[&*function.name], places[&*function.name]);
        if input.text.contains("blockaddress") && input.text.contains(&format!("blockaddress({symbol},")) {
            return Err(refuse("the address of one of its blocks is taken".into()));
        }
        let (written, subprogram) = (&symbols, place.subprogram.clone().map(|node| &input.text[node]));
        let setting = legal::Setting { target: plan.target, abis: [plan.abis[0], plan.llc], written, subprogram };
        legal::legalize(&setting, function, unit.select()?).map_err(refuse)
    };
    let mut rewritten = HashMap::new();
    for (function, result) in compilation.attempt(wanted.map(|plan| plan.function).collect(), rewrite)? {
        match result {
            Ok(legal) => _ = rewritten.insert(&*function.name, legal),
            Err(refusal) => left.push((function, refusal)),
        }
    }
    left.extend(keep_agreement(&plans, &mut rewritten));

    let mut editor = Editor::new(&input.text, outline);
    let mut callees = HashMap::new();
    for function in module.functions.iter() {
        let (Some(legal), Some(plan)) = (rewritten.remove(&*function.name), plans.get(&*function.name)) else {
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
        coerced.iter().for_each(|coerced| editor.declare((function, places[&*function.name]), &coerced.signature));
    }
    if let Some(plan) = plans.values().next().filter(|_| editor.has_changes()) {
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
        let misplaced = plans.get(&*function.name).map(Plan::misplaced).unwrap_or_default();
        misplaced.iter().take(1).for_each(|(_, how)| output::note(input.remark(function.position, "warning", how)));
    }
    Ok(())
}

/// A function that is left passes values as llc does. So then must those on the other side of its calls, where that
/// matters. This takes them out, and says why.
fn keep_agreement<'m>(
    plans: &BTreeMap<&'m str, Plan<'m>>,
    rewritten: &mut HashMap<&'m str, Legal>,
) -> Vec<(&'m Function, Diagnostic)> {
    let mut ties = HashMap::<&str, Vec<&str>>::new();
    for (&caller, plan) in plans {
        for (&callee, _) in plan.misplaced().into_iter().filter_map(|(name, _)| plans.get_key_value(&*name?)) {
            ties.entry(caller).or_default().push(callee);
            ties.entry(callee).or_default().push(caller);
        }
    }
    let (mut work, mut left) =
        (Vec::from_iter(plans.keys().copied().filter(|name| !rewritten.contains_key(name))), Vec::new());
    while let Some(name) = work.pop() {
        for other in ties.remove(name).into_iter().flatten().filter(|other| rewritten.remove(other).is_some()) {
            let function = plans[other].function;
            left.push((
                function,
                Diagnostic::unsupported(function.position, format!("it must agree with @{name}, which is left too")),
            ));
            work.push(other);
        }
    }
    left
}
