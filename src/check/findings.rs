//! Compares what llc would do on each side of every direct call, from signatures and attributes alone.

use std::collections::HashMap;

use lanelaw_codegen::agreement::{described, disagreement, has_vectors, parameters, value_name};
use lanelaw_spec::abi::variant::{self, Isa, Variant};
use lanelaw_spec::abi::{Abi, Authority, Convention, Features, Plan};
use lanelaw_spec::diagnostic::{Fault, Position};
use lanelaw_spec::ir::{CallSite, Function, Linkage, Module, Signature};
use lanelaw_spec::text::Alias;

use crate::failure::Failure;
use crate::input::Input;
use crate::setting::Processor;

pub struct Unit {
    pub input: Input,
    pub module: Module,
    pub aliases: Vec<Alias>,
}

/// What a name that can be called stands for.
#[derive(Clone, Copy)]
struct Named<'a> {
    unit: &'a Unit,
    linkage: Linkage,
    /// `None` if an alias or an ifunc does not say which.
    function: Option<&'a Function>,
}

impl Unit {
    fn names(&self) -> HashMap<&str, Named<'_>> {
        let named = |linkage, function| Named { unit: self, linkage, function };
        let mut names: HashMap<&str, Named> =
            HashMap::from_iter(self.module.functions.iter().map(|it| (&*it.name, named(it.linkage, Some(it)))));
        let aliasee = |alias: &Alias| names.get(alias.aliasee.as_deref()?)?.function;
        let aliases = Vec::from_iter(self.aliases.iter().map(|it| (&*it.name, named(it.linkage, aliasee(it)))));
        names.extend(aliases);
        names
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Mismatch,
    Variant,
    AgainstAbi,
    Undecided,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Mismatch, Kind::Variant, Kind::AgainstAbi, Kind::Undecided];

    pub const fn name(self) -> &'static str {
        ["call-mismatch", "variant-mismatch", "against-abi", "undecided"][self as usize]
    }

    pub const fn meaning(self) -> &'static str {
        [
            "A caller and its callee would place a value differently.",
            "A call of a vector variant does not fit its name.",
            "llc would pass a value against the platform's ABI.",
            "A signature or a processor is not modelled.",
        ][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub input: &'a Input,
    pub position: Position,
}

pub struct Finding<'a> {
    pub kind: Kind,
    pub message: String,
    pub site: Site<'a>,
    /// Of a call, where its callee is defined or declared.
    pub callee: Option<Site<'a>>,
    pub fix: String,
}

/// One side of a call.
#[derive(Clone, Copy)]
struct Side<'s> {
    signature: &'s Signature,
    /// llc's.
    abi: Abi,
}

/// A finding that is not placed yet.
type Problem = (Kind, String, String);

const WIDTH_FIX: &str = r#"give the function "min-legal-vector-width"="512", or remove that attribute"#;

fn undecided(name: &str, cause: impl std::fmt::Display) -> Problem {
    (Kind::Undecided, format!("@{name} is not checked: {cause}"), "compare the two sides in llc's output".into())
}

impl Side<'_> {
    fn plan(self, name: &str) -> Result<Plan, Problem> {
        self.abi.plan(self.signature).map_err(|refusal| undecided(name, refusal))
    }

    /// The same with no width attribute.
    fn unnarrowed(self) -> Self {
        Side { abi: Abi { llc_bytes: [self.abi.features.vector_bytes; 2], ..self.abi }, ..self }
    }
}

/// `only` names the one function to check.
pub fn find<'a>(units: &'a [Unit], processor: &Processor, only: Option<&str>) -> Result<Vec<Finding<'a>>, Failure> {
    let names = Vec::from_iter(units.iter().map(Unit::names));
    let mut exported: HashMap<&str, Named> = HashMap::new();
    for (name, &named) in names.iter().flatten() {
        if named.linkage != Linkage::Internal && named.function.is_none_or(|function| function.body.is_some()) {
            let known = exported.entry(name).or_insert(named);
            if known.linkage == Linkage::Weak && named.linkage != Linkage::Weak {
                *known = named;
            }
        }
    }
    // A processor that is not modelled leaves its functions undecided, and a wrong flag ends the command.
    let abi_of =
        |unit: &Unit, function: &Function| match processor.resolve(unit.module.triple.as_deref(), Some(function)) {
            Ok((_, abi)) => Ok(Ok(abi.under(Authority::Llvm))),
            Err(diagnostic) if diagnostic.fault == Fault::Invalid => Err(unit.input.failure(&diagnostic)),
            Err(diagnostic) => Ok(Err(undecided(&function.name, diagnostic.message))),
        };

    let mut findings = Vec::new();
    for (unit, local) in units.iter().zip(&names) {
        let is_wanted = |function: &&Function| function.body.is_some() && only.is_none_or(|name| function.name == name);
        for function in unit.module.functions.iter().filter(is_wanted) {
            let mut report = |position, callee, outcome: Result<(), Problem>| {
                let site = Site { input: &unit.input, position };
                findings.extend(outcome.err().map(|(kind, message, fix)| Finding { kind, message, site, callee, fix }));
            };
            let abi = match abi_of(unit, function)? {
                Ok(abi) => abi,
                Err(problem) => {
                    report(function.position, None, Err(problem));
                    continue;
                }
            };
            let is_raw = !unit.module.has_ident;
            if function.linkage != Linkage::Internal {
                report(
                    function.position,
                    None,
                    on_its_own(&function.name, Side { signature: &function.signature, abi }, is_raw),
                );
            }
            for CallSite { position, callee: name, signature } in &function.calls() {
                let linked =
                    |own: &Named<'a>| exported.get(&**name).copied().filter(|_| own.linkage != Linkage::Internal);
                let found = local.get(&**name).map(|own| linked(own).unwrap_or(*own));
                let Some(Named { unit: home, function: Some(callee), .. }) = found else {
                    let is_open = signature.unsupported.is_none() && has_vectors(signature);
                    report(
                        *position,
                        None,
                        if is_open {
                            Err(undecided(name, "it is an ifunc, or not plainly a function"))
                        } else {
                            Ok(())
                        },
                    );
                    continue;
                };
                let call = Side { signature, abi };
                let site = Some(Site { input: &home.input, position: callee.position });
                let theirs = match callee.body.as_ref().map(|_| abi_of(home, callee)).transpose()? {
                    Some(Err(problem)) if has_vectors(signature) => {
                        report(*position, site, Err(problem));
                        continue;
                    }
                    theirs => theirs.and_then(Result::ok),
                };
                // clang declares a function that has no prototype as one with no named parameter.
                let named = callee.signature.named.filter(|&named| named > 0 || callee.body.is_some());
                let outcome = match theirs {
                    Some(abi) => both_sides(name, call, Side { signature: &callee.signature, abi }),
                    None if variant::is_named(name) => Ok(()),
                    // A declaration says nothing sure of its callee's processor, but does of its types.
                    None => both_sides(name, call, Side { signature: &callee.signature, abi }),
                };
                let outcome = outcome.and_then(|()| as_variadic(name, call, named)).and_then(|()| {
                    if theirs.is_none() || variant::is_named(name) { on_its_own(name, call, is_raw) } else { Ok(()) }
                });
                report(*position, site, outcome);
            }
        }
    }
    Ok(findings)
}

fn both_sides(name: &str, call: Side, callee: Side) -> Result<(), Problem> {
    let is_refused_alike =
        call.signature.unsupported.is_some() && call.signature.unsupported == callee.signature.unsupported;
    if call.abi == callee.abi && (is_refused_alike || have_same_types(call.signature, callee.signature)) {
        return Ok(());
    }
    let differ = |one: Side, other: Side| {
        Ok(disagreement((one.signature, &one.plan(name)?), (other.signature, &other.plan(name)?)))
    };
    let Some(how) = differ(call, callee)? else { return Ok(()) };
    let fix = if differ(call.unnarrowed(), callee.unnarrowed())?.is_none() {
        r#"give both functions "min-legal-vector-width"="512""#
    } else if differ(call, Side { abi: Abi { convention: callee.abi.convention, ..call.abi }, ..callee })?.is_none() {
        "give both functions the same target features, or pass the vector by pointer"
    } else {
        "make the call's types, attributes and calling convention those of the callee"
    };
    Err((Kind::Mismatch, format!("this call and @{name} disagree: {how}"), fix.into()))
}

/// Checks a call of a function that takes any arguments after so many, and that the call may not say so of.
fn as_variadic(name: &str, call: Side, named: Option<usize>) -> Result<(), Problem> {
    if named == call.signature.named || named.is_none_or(|named| call.signature.parameters.len() <= named) {
        return Ok(());
    }
    let signature = &Signature { named, ..call.signature.clone() };
    let (plan, right) = (call.plan(name)?, Side { signature, ..call }.plan(name)?);
    let uncounted = right.variadic_count.as_ref().filter(|count| count.1 > 0 && plan.variadic_count.is_none());
    let how = match (plan.first_difference(&right), uncounted) {
        (Some(value), _) => misplaced(name, value, &plan, &right),
        (None, Some((place, _))) => format!("the caller does not count its vector registers in {place}"),
        (None, None) => return Ok(()),
    };
    Err((Kind::Mismatch, format!("this call and @{name} disagree: {how}"), "declare the callee as variadic".into()))
}

/// Whether two signatures are alike in all that a convention can read.
fn have_same_types(one: &Signature, other: &Signature) -> bool {
    let parts =
        |signature| parameters(signature).map(|it| (&it.ty, it.extension, &it.byval, it.byval.as_ref().and(it.align)));
    (&one.convention, one.named, &one.unsupported) == (&other.convention, other.named, &other.unsupported)
        && parts(one).eq(parts(other))
}

/// Checks a side whose other may be any compiler's. A front end has already fitted its types to llc, unless they are raw.
fn on_its_own(name: &str, side: Side, is_raw: bool) -> Result<(), Problem> {
    if variant::is_named(name) {
        return as_variant(name, side);
    }
    let is_private = side.signature.convention.as_deref() == Some("fastcc");
    let is_wide = parameters(side.signature).any(|parameter| parameter.ty.alloc_size() >= 64);
    if is_private || !is_raw && !is_wide {
        return Ok(());
    }
    let right = if is_raw { Side { abi: side.abi.under(Authority::Platform), ..side } } else { side.unnarrowed() };
    let (plan, right) = (side.plan(name)?, right.plan(name)?);
    let Some(value) = plan.first_difference(&right) else { return Ok(()) };
    let is_narrowed = side.unnarrowed().plan(name)?.first_difference(&right).is_none();
    let fix = if is_narrowed {
        WIDTH_FIX
    } else {
        "coerce the value as clang does for the matching C type, or pass it by pointer"
    };
    Err((Kind::AgainstAbi, misplaced(name, value, &plan, &right), fix.into()))
}

fn misplaced(name: &str, value: usize, plan: &Plan, right: &Plan) -> String {
    format!(
        "llc would have {} of @{name} in {}, and it belongs in {}",
        value_name(value),
        described(plan, value),
        described(right, value)
    )
}

fn as_variant(name: &str, side: Side) -> Result<(), Problem> {
    let problem = |message: String, fix: &str| (Kind::Variant, message, fix.to_string());
    let variant = Variant::decode(name).map_err(|cause| problem(cause, "correct the name"))?;
    let (vector_bytes, family) = match variant.isa {
        Isa::X86 { float_bytes, .. } => (float_bytes, Convention::SystemV),
        Isa::RiscV { .. } => (0, Convention::Lp64d),
    };
    let own = side.abi.features.vector_bytes;
    if side.abi.convention.family() != family || own < vector_bytes {
        let message = match vector_bytes {
            32 | 64 if side.abi.convention.family() == family => {
                format!(
                    "@{name} takes its vectors in {}mm0 and up, and this function's widest registers have {} bits",
                    if vector_bytes == 64 { 'z' } else { 'y' },
                    8 * own
                )
            }
            _ => format!("@{name} is for another architecture"),
        };
        return Err(problem(message, "give the function the features that the name asks for, or use another variant"));
    }
    let plan = side.plan(name)?;
    let expected = variant.scalar_of(side.signature).and_then(|scalar| variant.signature(&scalar).ok());
    let types = |signature: &Signature| Vec::from_iter(parameters(signature).map(|parameter| parameter.ty.to_string()));
    let features = Features { vector_bytes: own.max(vector_bytes), ..side.abi.features };
    let right = expected.as_ref().and_then(|expected| Abi::new(side.abi.convention, features).plan(expected).ok());
    // A front end may have coerced the types, so it is sizes and places that must fit.
    let sizes = |signature: &Signature| {
        Vec::from_iter(parameters(signature).map(|it| (it.ty.is_scalable(), it.ty.store_size())))
    };
    let Some((_, right)) =
        expected.as_ref().zip(right).filter(|(expected, _)| sizes(expected) == sizes(side.signature))
    else {
        let wanted = expected
            .as_ref()
            .map(types)
            .map(|types| format!(", which asks for `{} ({})`", types[0], types[1..].join(", ")));
        return Err(problem(
            format!("the types do not fit the name @{name}{}", wanted.unwrap_or_default()),
            "use the types that the name asks for, or another variant",
        ));
    };
    let Some(value) = plan.first_difference(&right) else { return Ok(()) };
    let fix = if side.unnarrowed().plan(name)?.first_difference(&right).is_none() {
        WIDTH_FIX
    } else {
        "coerce the value as clang does for the matching C type"
    };
    Err(problem(misplaced(name, value, &plan, &right), fix))
}
