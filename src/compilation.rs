//! What `lower` and `explain` share: which functions to work on, for which targets, by which rules.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lanelaw_model::processor;
use lanelaw_model::rule::{self, RuleFile};
use lanelaw_model::target::Target;
use lanelaw_search::{Options, Search, Symbols};
use lanelaw_spec::abi::Authority;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Function, Module};
use rayon::prelude::*;

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::rules;

#[derive(clap::Args)]
#[group(id = "compilation")]
pub struct Arguments {
    /// LLVM IR text, or - for standard input
    file: PathBuf,
    /// The processor [default: from the module's triple and each function's attributes, else the host]
    #[arg(long, short, value_parser = PossibleValuesParser::new(lanelaw_model::target_names()))]
    target: Option<String>,
    /// Extensions that the processor also has: on rvv, +zvfhmin, +zvfh, and +zvl256b or longer
    #[arg(long, value_name = "+NAME,...", value_delimiter = ',')]
    features: Vec<String>,
    /// Work on this function alone
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Whose word counts for a signature
    #[arg(long, value_enum, default_value_t = Abi::Auto)]
    abi: Abi,
    /// The widest vector registers to compute in; calls still follow the ABI [default: each function's
    /// prefer-vector-width, else all that the target has]
    #[arg(long, value_name = "BITS", value_parser = PossibleValuesParser::new(["128", "256", "512"]).try_map(|bits| bits.parse::<u32>()))]
    prefer_width: Option<u32>,
    /// How layouts are chosen
    #[arg(long, value_enum, default_value_t = Policy::Global)]
    policy: Policy,
    /// More rules, which are proved first and refused unless all hold
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    #[command(flatten)]
    cache: rules::Cache,
    /// The extractor's work for each function, after which it settles for the best that it has found
    #[arg(long, value_name = "STEPS", default_value_t = lanelaw_search::DEFAULT_BUDGET)]
    budget: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Abi {
    /// `llvm` for a module that has !llvm.ident, and `platform` for any other
    Auto,
    /// The ABI document, and clang's C convention where it is silent
    Platform,
    /// What llc does with the raw IR type
    Llvm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// The cheapest for the function as a whole
    Global,
    /// From each value's type alone, as LLVM does
    NodeByNode,
}

/// A module, and how it is to be lowered.
pub struct Compilation<'a> {
    arguments: &'a Arguments,
    pub input: Input,
    pub module: Module,
    pub authority: Authority,
}

/// One function, ready for the search.
pub struct Unit<'a> {
    pub function: &'a Function,
    pub target: &'static Target,
    pub search: &'a Search,
    pub symbols: &'a Symbols<'a>,
    pub options: Options,
}

impl Arguments {
    pub fn read(&self) -> Result<Compilation<'_>, Failure> {
        let input = Input::read(&self.file)?;
        let module = input.module(self.named_target().map(|target| target.pointer_bits))?;
        let authority = match self.abi {
            Abi::Auto if module.has_ident => Authority::Llvm,
            Abi::Auto | Abi::Platform => Authority::Platform,
            Abi::Llvm => Authority::Llvm,
        };
        Ok(Compilation { arguments: self, input, module, authority })
    }

    fn named_target(&self) -> Option<&'static Target> {
        lanelaw_model::target(self.target.as_deref()?)
    }
}

impl Compilation<'_> {
    pub fn is_whole_module(&self) -> bool {
        self.arguments.function.is_none()
    }

    /// The target of the module's variables, when no function has one.
    pub fn default_target(&self) -> Result<&'static Target, Failure> {
        let by_triple = || processor::for_function(self.module.triple.as_deref(), None).map(|found| found.0);
        let target = self.arguments.named_target().map_or_else(by_triple, Ok);
        target.map_err(|cause| Failure::new(Status::Unsupported, format!("{cause}; name one with --target")))
    }

    /// Does `work` on each function asked for, in parallel. The results, and the first failure, are in source order.
    pub fn each<T: Send>(&self, work: impl Fn(Unit) -> Result<T, Diagnostic> + Sync) -> Result<Vec<T>, Failure> {
        let functions = match &self.arguments.function {
            Some(name) => vec![self.input.function(&self.module, name)?],
            None => self.module.functions.iter().filter(|function| function.body.is_some()).collect(),
        };
        let settings: Result<Vec<_>, Diagnostic> = functions.iter().map(|function| self.settings(function)).collect();
        let settings = settings.map_err(|diagnostic| self.input.failure(&diagnostic))?;

        let (mut searches, widths) = (Vec::<((String, u32), Search)>::new(), lanelaw_search::widths(&self.module));
        for (function, &(target, _)) in functions.iter().zip(&settings) {
            let key = (target.title(), self.preferred_bits(function));
            if !searches.iter().any(|(other, _)| *other == key) {
                let search = self.search(target, &widths, key.1)?;
                searches.push((key, search));
            }
        }
        let symbols = &Symbols::new(&self.module);
        let unit = |(function, (target, options)): (&Function, (&'static Target, Options))| {
            let key = (target.title(), self.preferred_bits(function));
            let (_, search) = searches.iter().find(|(other, _)| *other == key).expect("each target has a search");
            work(Unit { function, target, search, symbols, options })
        };
        let results: Vec<_> = functions.into_par_iter().zip(settings).map(unit).collect();
        results.into_iter().collect::<Result<_, _>>().map_err(|diagnostic| self.input.failure(&diagnostic))
    }

    fn preferred_bits(&self, function: &Function) -> u32 {
        self.arguments.prefer_width.or_else(|| processor::preferred_bits(function)).unwrap_or(u32::MAX)
    }

    fn settings(&self, function: &Function) -> Result<(&'static Target, Options), Diagnostic> {
        let (triple, refuse) =
            (self.module.triple.as_deref(), |cause| Diagnostic::unsupported(function.position, cause));
        let (target, convention) = match self.arguments.named_target() {
            Some(target) => (target, target.convention),
            None => processor::for_function(triple, Some(function))
                .map_err(|cause| refuse(format!("{cause}; name a target with --target")))?,
        };
        let extend = |target: &'static Target, feature: &String| {
            let cause = || refuse(format!("{} has no extension `{feature}` for --features", target.name));
            feature.strip_prefix('+').and_then(|name| lanelaw_model::extended(target, name)).ok_or_else(cause)
        };
        let target = self.arguments.features.iter().try_fold(target, extend)?;
        if processor::is_windows(triple, target) {
            return Err(refuse("the Windows calling conventions are not supported".into()));
        }
        let policy = match self.arguments.policy {
            Policy::Global => lanelaw_search::Policy::Global,
            Policy::NodeByNode => lanelaw_search::Policy::NodeByNode,
        };
        let llc_conventions = processor::llc_conventions(target, convention, function);
        Ok((
            target,
            Options { policy, authority: self.authority, convention, llc_conventions, budget: self.arguments.budget },
        ))
    }

    fn search(&self, target: &'static Target, widths: &[u32], preferred_bits: u32) -> Result<Search, Failure> {
        let mut files: Vec<RuleFile> = rule::builtin(target);
        files.extend(rules::proved_files(&self.arguments.rules, &[target], &self.arguments.cache)?);
        let instantiate = |file: &RuleFile| {
            file.instantiate(target, widths).map_err(|error| Failure::in_file(file.name(), "", &error))
        };
        let rules: Result<Vec<_>, Failure> = files.par_iter().map(instantiate).collect();
        Ok(Search::preferring(target, rules?.into_iter().flatten(), preferred_bits))
    }
}
