//! The flags that say which processor a function is for, and whose ABI it follows.

use std::sync::LazyLock;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use lanelaw_codegen::Memo;
use lanelaw_model::processor;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::{Abi, Authority, Convention, Refusal};
use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::ir::{Function, Module};

use crate::failure::{Failure, Status};
use crate::input::Input;

#[derive(Clone, clap::Args)]
#[group(id = "processor")]
pub struct Processor {
    /// The processor [default: from the module's triple and each function's attributes, else the host]
    #[arg(long, short, value_parser = PossibleValuesParser::new(lanelaw_model::target_names()))]
    target: Option<String>,
    /// Extensions that the processor also has: on rvv, +zvfhmin, +zvfh, and +zvl256b or longer
    #[arg(long, value_name = "+NAME,...", value_delimiter = ',')]
    pub features: Vec<String>,
    /// The calling convention of a signature that names none [default: the platform's]
    #[arg(long, value_parser = PossibleValuesParser::new(Convention::ALL.map(Convention::name)).map(convention_named))]
    pub conv: Option<Convention>,
}

#[derive(clap::Args)]
#[group(id = "setting")]
pub struct Setting {
    #[command(flatten)]
    pub processor: Processor,
    /// Whose word counts for a signature
    #[arg(long, value_enum, default_value_t = Whose::Auto)]
    abi: Whose,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Whose {
    /// `llvm` for a module that has !llvm.ident, and `platform` for anything else
    Auto,
    /// The ABI document, and clang's C convention where it is silent
    Platform,
    /// The ABI document alone; anything else is an error
    Strict,
    /// What gcc does with the matching C type
    Gcc,
    /// What clang does with the matching C type
    Clang,
    /// What llc does with the raw IR type
    Llvm,
}

fn convention_named(name: String) -> Convention {
    Convention::ALL.into_iter().find(|convention| convention.name() == name).expect("the parser offers only these")
}

pub fn has_processor(function: &Function) -> bool {
    function.attribute("target-cpu").or(function.attribute("target-features")).is_some()
}

type Implied = Result<(&'static Target, Abi), String>;

/// What [`processor::for_function`] gives. It is asked at every call, and clang names hundreds of features for RISC-V.
fn implied(triple: Option<&str>, function: Option<&Function>) -> Implied {
    type ByAttributes = Memo<Vec<(String, String)>, Implied>;
    static KNOWN: LazyLock<Memo<Option<String>, ByAttributes>> = LazyLock::new(Memo::default);
    let attributes = function.map_or(&[][..], |function| &function.attributes);
    let known = KNOWN.get(&triple.map(String::from), Memo::default);
    known.get(attributes, || processor::for_function(triple, function)).clone()
}

impl Processor {
    /// The same, with this target unless one is named.
    pub fn or_target(&self, name: Option<&str>) -> Processor {
        Processor { target: self.target.clone().or(name.map(String::from)), ..self.clone() }
    }

    fn named_target(&self) -> Option<&'static Target> {
        lanelaw_model::target(self.target.as_deref()?)
    }

    /// Whether a function's own attributes leave out, or lose to, what the flags or the host say of its processor.
    pub fn overrides(&self, function: &Function) -> bool {
        self.target.is_some() || !self.features.is_empty() || !has_processor(function)
    }

    /// What llc does with a function as it is, and what it does once the function has the target's processor and no
    /// limit on its vectors. It knows nothing of `--conv`.
    pub fn under_llc(&self, module: &Module, function: &Function) -> Result<[Abi; 2], Diagnostic> {
        let triple = module.triple.as_deref();
        let (_, abi) = Processor { conv: None, ..self.clone() }.resolve(triple, Some(function))?;
        let own = implied(triple, Some(function)).ok().map(|(_, own)| processor::situated(own, triple, Some(function)));
        let own = own.filter(|own| has_processor(function) && own.convention == abi.convention).unwrap_or(abi);
        Ok([own, Abi::new(abi.convention, abi.features)].map(|abi| abi.under(Authority::Llvm)))
    }

    /// A module, read for the target if one is named.
    pub fn read(&self, input: &Input) -> Result<Module, Failure> {
        input.module(self.named_target().map(|target| target.pointer_bits))
    }

    /// The target of a function, or of no function in particular, and the platform's ABI there.
    pub fn resolve(
        &self,
        triple: Option<&str>,
        function: Option<&Function>,
    ) -> Result<(&'static Target, Abi), Diagnostic> {
        let position = function.map_or(Position::default(), |function| function.position);
        let refuse = |cause| Diagnostic::unsupported(position, cause);
        let (mut target, mut abi) = match self.named_target() {
            Some(target) => (target, target.abi),
            None => {
                implied(triple, function).map_err(|cause| refuse(format!("{cause}; name a target with --target")))?
            }
        };
        for feature in &self.features {
            let extended =
                feature.strip_prefix('+').and_then(|name| Some((lanelaw_model::extended(target, name)?, name)));
            let (extended, name) = extended.ok_or_else(|| {
                refuse(format!("{} has no extension `{feature}`; --features takes the form `+NAME,+NAME`", target.name))
            })?;
            (target, abi) = (extended, processor::with_extension(abi, name));
        }
        abi = processor::situated(abi, triple, function);
        match self.conv {
            Some(convention) if convention.family() != abi.convention.family() => Err(Diagnostic::invalid(
                Position::default(),
                format!("{} has no convention `{}`", target.name, convention.name()),
            )),
            convention => Ok((target, Abi { convention: convention.unwrap_or(abi.convention), ..abi })),
        }
    }
}

impl Setting {
    pub fn is_auto(&self) -> bool {
        self.abi == Whose::Auto
    }

    /// For a module, or with `None` for a bare signature.
    pub fn authority(&self, module: Option<&Module>) -> Authority {
        match self.abi {
            Whose::Auto => module.map_or(Authority::Platform, Module::authority),
            Whose::Platform => Authority::Platform,
            Whose::Strict => Authority::Strict,
            Whose::Gcc => Authority::Gcc,
            Whose::Clang => Authority::Clang,
            Whose::Llvm => Authority::Llvm,
        }
    }

    pub fn resolve(&self, module: &Module, function: &Function) -> Result<(&'static Target, Abi), Diagnostic> {
        let (target, abi) = self.processor.resolve(module.triple.as_deref(), Some(function))?;
        Ok((target, abi.under(self.authority(Some(module)))))
    }
}

/// What `--abi strict` refuses is a finding.
pub fn status(refusal: &Refusal) -> Status {
    if refusal.is_undefined { Status::Finding } else { Status::Unsupported }
}
