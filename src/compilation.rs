//! What `lower`, `legalize` and `explain` share: which functions to work on, for which targets, by which rules.

use std::cell::Cell;
use std::collections::hash_map::{Entry, HashMap};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lanelaw_codegen::{Compiler, Error, Explanation, Finisher, Listing, ssa};
use lanelaw_model::rule::{self, RuleFile};
use lanelaw_model::target::Target;
use lanelaw_model::{processor, program};
use lanelaw_search::{Options, Search, Symbols};
use lanelaw_spec::abi::Authority;
use lanelaw_spec::diagnostic::{Diagnostic, Fault, Position};
use lanelaw_spec::ir::{Function, Module};
use rayon::prelude::*;

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::setting::Setting;
use crate::{calls, in_order, output, rules};

#[derive(clap::Args)]
#[group(id = "compilation")]
pub struct Arguments {
    /// LLVM IR text, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    pub setting: Setting,
    /// Work on this function alone
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Leave out the functions that are not supported, list them, and go on with the others; the exit code is still 3
    #[arg(long)]
    keep_going: bool,
    /// The widest vector registers to compute in; calls still follow the ABI [default: each function's
    /// prefer-vector-width, else all that the target has]
    #[arg(long, value_name = "BITS", value_parser = PossibleValuesParser::new(["128", "256", "512"]).try_map(|bits| bits.parse::<u32>()))]
    prefer_width: Option<u32>,
    /// How hard to look for the cheapest code
    #[arg(long, value_enum, default_value_t = Mode::Optimal)]
    mode: Mode,
    /// How layouts are chosen
    #[arg(long, value_enum, default_value_t = Policy::Global)]
    policy: Policy,
    /// More rules, which are proved first and refused unless all hold
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    #[command(flatten)]
    pub cache: rules::Cache,
    /// The extractor's work for each function, after which it settles for the best that it has found
    #[arg(long, value_name = "STEPS", default_value_t = lanelaw_search::DEFAULT_BUDGET)]
    budget: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// Search the whole function's e-graph for the cheapest code
    Optimal,
    /// Choose from tables that were derived from the e-graph
    Fast,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Policy {
    /// The cheapest for the function as a whole
    Global,
    /// From each value's type alone, as LLVM does
    NodeByNode,
}

/// A module, and how it is to be lowered.
pub struct Compilation<'a> {
    pub arguments: &'a Arguments,
    pub input: Input,
    pub module: Module,
    pub authority: Authority,
    left_out: Cell<usize>,
}

/// One function, ready to be lowered.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub function: &'a Function,
    pub target: &'static Target,
    engine: &'a Engine,
    symbols: &'a Symbols<'a>,
    options: Options,
}

type Attempt<'f, T> = (&'f Function, Result<T, Diagnostic>);

enum Engine {
    Optimal(Search, Box<Finisher<'static>>),
    Fast(Box<Compiler>),
}

/// For each function of a batch.
type Outcomes<T> = Vec<Result<T, Diagnostic>>;

type Settings = (&'static Target, Options);

/// The fast path takes functions together until they have so many values between them.
const BATCH_VALUES: usize = 4000;

impl Unit<'_> {
    /// What [`Unit::lower`] gives for each function of a batch, which has one engine.
    fn lower_each(batch: &[Unit]) -> Outcomes<program::Function> {
        let [Unit { engine: Engine::Fast(compiler), symbols, .. }, ..] = batch else {
            return batch.iter().map(Unit::lower).collect();
        };
        compiler.lower_each(symbols, &Vec::from_iter(batch.iter().map(|unit| (unit.function, unit.options.abi))))
    }

    fn values(&self) -> usize {
        self.function.body.iter().flatten().map(|body| body.values.len()).sum()
    }

    pub fn lower(&self) -> Result<program::Function, Diagnostic> {
        match self.engine {
            Engine::Fast(compiler) => compiler.lower(self.symbols, self.function, self.options.abi),
            Engine::Optimal(_, finisher) => self.finished(|selected| finisher.best(selected)),
        }
    }

    fn finished<T>(&self, finish: impl FnOnce(ssa::Function) -> Result<T, Error>) -> Result<T, Diagnostic> {
        processor::check_registers(self.function)?;
        finish(self.select()?).map_err(|error| Diagnostic::unsupported(self.function.position, error.to_string()))
    }

    pub fn select(&self) -> Result<ssa::Function, Diagnostic> {
        match self.engine {
            Engine::Fast(compiler) => compiler.select(self.symbols, self.function, self.options.abi),
            Engine::Optimal(search, _) => search.lower(self.symbols, self.function, self.options),
        }
    }

    /// The assembly that [`Unit::lower`] leads to.
    pub fn listing(&self) -> Result<Listing, Diagnostic> {
        let is_best = matches!(self.engine, Engine::Optimal(..));
        self.finished(|selected| Finisher::new(self.target).listing(selected, is_best))
    }

    pub fn dot(&self) -> Result<String, Diagnostic> {
        match self.engine {
            Engine::Fast(_) => Err(Diagnostic::invalid(Position::default(), "--mode fast has no e-graph to draw")),
            Engine::Optimal(search, _) => search.dot(self.symbols, self.function, self.options),
        }
    }

    pub fn explain(&self) -> Result<Explanation, Diagnostic> {
        match self.engine {
            Engine::Fast(compiler) => compiler.explain(self.symbols, self.function, self.options.abi),
            Engine::Optimal(search, _) => search.explain(self.symbols, self.function, self.options),
        }
    }
}

impl Arguments {
    pub fn read(&self) -> Result<Compilation<'_>, Failure> {
        if self.mode == Mode::Fast && !self.rules.is_empty() {
            let cause = "--mode fast chooses from its built-in tables alone; --rules needs --mode optimal";
            return Err(Failure::new(Status::Invalid, cause));
        }
        let input = Input::read(&self.file)?;
        let module = self.setting.processor.read(&input)?;
        Ok(Compilation {
            arguments: self,
            authority: self.setting.authority(Some(&module)),
            input,
            module,
            left_out: Cell::new(0),
        })
    }

    fn policy(&self) -> lanelaw_codegen::Policy {
        match self.policy {
            Policy::Global => lanelaw_codegen::Policy::Global,
            Policy::NodeByNode => lanelaw_codegen::Policy::NodeByNode,
        }
    }

    fn preferred_bits(&self, function: &Function) -> u32 {
        self.prefer_width.or_else(|| processor::preferred_bits(function)).unwrap_or(u32::MAX)
    }
}

impl Compilation<'_> {
    pub fn is_whole_module(&self) -> bool {
        self.arguments.function.is_none()
    }

    /// The target of the module's variables, when no function has one.
    pub fn default_target(&self) -> Result<&'static Target, Failure> {
        let resolved = self.arguments.setting.processor.resolve(self.module.triple.as_deref(), None);
        resolved.map(|(target, _)| target).map_err(|diagnostic| self.input.failure(&diagnostic))
    }

    /// Under `--keep-going`, lists something that is not supported. Otherwise, and for any other fault, fails.
    pub fn leave_out(&self, what: &str, diagnostic: &Diagnostic) -> Result<(), Failure> {
        let failure = self.input.failure(diagnostic);
        if !self.arguments.keep_going || diagnostic.fault != Fault::Unsupported {
            return Err(failure);
        }
        output::note(failure.worded(&format!("left out {what}")));
        self.left_out.set(self.left_out.get() + 1);
        Ok(())
    }

    /// How the command ends, once its output is written.
    pub fn conclusion(&self) -> Result<(), Failure> {
        match self.left_out.get() {
            0 => Ok(()),
            count => Err(Failure::new(Status::Unsupported, format!("the output lacks {count} of the definitions"))),
        }
    }

    fn kept<'f, T>(&self, results: Vec<Attempt<'f, T>>) -> Result<Vec<(&'f Function, T)>, Failure> {
        let mut kept = Vec::new();
        for (function, result) in results {
            match result {
                Ok(value) => kept.push((function, value)),
                Err(refusal) => self.leave_out(&format!("@{}", function.name), &refusal)?,
            }
        }
        Ok(kept)
    }

    /// The one that `--function` names, or else all that are defined.
    pub fn asked(&self) -> Result<Vec<&Function>, Failure> {
        Ok(match &self.arguments.function {
            Some(name) => vec![self.input.function(&self.module, name)?],
            None => self.module.functions.iter().filter(|function| function.body.is_some()).collect(),
        })
    }

    /// The functions asked for, each with its target and its ABI.
    pub fn functions(&self) -> Result<Vec<(&Function, Settings)>, Failure> {
        self.kept(self.asked()?.into_iter().map(|function| (function, self.settings(function))).collect())
    }

    /// Does `work` on each function asked for, in parallel. The results, and the first failure, are in source order.
    pub fn each<T: Send>(&self, work: impl Fn(Unit) -> Result<T, Diagnostic> + Sync) -> Result<Vec<T>, Failure> {
        let results = self.one_by_one(self.checked_functions()?, work)?;
        Ok(self.kept(results)?.into_iter().map(|(_, result)| result).collect())
    }

    /// Lowers functions likewise, and hands each on as soon as those before it have been.
    pub fn lower(
        &self,
        functions: Vec<(&Function, Settings)>,
        take: impl FnMut(&'static Target, program::Function) + Send,
    ) -> Result<(), Failure> {
        self.kept(self.in_batches(functions, Unit::lower_each, take)?).map(drop)
    }

    /// What [`Compilation::functions`] gives, if their calls are sound.
    pub fn checked_functions(&self) -> Result<Vec<(&Function, Settings)>, Failure> {
        let functions = self.functions()?;
        let with_abis = functions.iter().map(|&(function, (_, options))| (function, options.abi));
        calls::check(&self.input, &self.module, &self.arguments.setting, with_abis)?;
        Ok(functions)
    }

    /// What `work` gives for each of some functions that have a target.
    pub fn attempt<'f, T: Send>(
        &self,
        functions: Vec<&'f Function>,
        work: impl Fn(Unit) -> Result<T, Diagnostic> + Sync,
    ) -> Result<Vec<Attempt<'f, T>>, Failure> {
        let functions =
            self.kept(functions.into_iter().map(|function| (function, self.settings(function))).collect())?;
        self.one_by_one(functions, work)
    }

    fn one_by_one<'f, T: Send>(
        &self,
        functions: Vec<(&'f Function, Settings)>,
        work: impl Fn(Unit) -> Result<T, Diagnostic> + Sync,
    ) -> Result<Vec<Attempt<'f, T>>, Failure> {
        self.in_batches(functions, |batch| batch.iter().copied().map(&work).collect(), |_, result| result)
    }

    /// `then` is given each success in source order.
    fn in_batches<'f, T: Send, U: Send>(
        &self,
        functions: Vec<(&'f Function, Settings)>,
        work: impl Fn(&[Unit]) -> Outcomes<T> + Sync,
        mut then: impl FnMut(&'static Target, T) -> U + Send,
    ) -> Result<Vec<Attempt<'f, U>>, Failure> {
        let arguments = self.arguments;
        let key = |function, target: &Target| (std::ptr::from_ref(target).addr(), arguments.preferred_bits(function));
        // A command ends soon after this, and freeing an engine piece by piece takes a while.
        let mut engines = ManuallyDrop::new(HashMap::new());
        for &(function, (target, _)) in &functions {
            if let Entry::Vacant(entry) = engines.entry(key(function, target)) {
                entry.insert(self.engine(target, arguments.preferred_bits(function))?);
            }
        }

        let symbols = &Symbols::new(&self.module);
        let units = Vec::from_iter(functions.iter().map(|&(function, (target, options))| Unit {
            function,
            target,
            engine: &engines[&key(function, target)],
            symbols,
            options,
        }));
        let mut values = 0;
        let batches = Vec::from_iter(units.chunk_by(|last, next| {
            values += last.values();
            let joins = arguments.mode == Mode::Fast
                && std::ptr::eq(last.engine, next.engine)
                && values + next.values() <= BATCH_VALUES;
            values *= usize::from(joins);
            joins
        }));
        let mut results = Vec::with_capacity(units.len());
        let take = |batch: &&[Unit], outcomes: Outcomes<T>| {
            results.extend(batch.iter().zip(outcomes).map(|(unit, outcome)| Ok(then(unit.target, outcome?))));
        };
        in_order::each(&batches, |batch| work(batch), take);
        Ok(functions.iter().map(|it| it.0).zip(results).collect())
    }

    fn settings(&self, function: &Function) -> Result<(&'static Target, Options), Diagnostic> {
        let (target, abi) = self.arguments.setting.resolve(&self.module, function)?;
        Ok((target, Options { policy: self.arguments.policy(), abi, budget: self.arguments.budget }))
    }

    fn engine(&self, target: &'static Target, preferred_bits: u32) -> Result<Engine, Failure> {
        if self.arguments.mode == Mode::Fast {
            let compiler = Compiler::preferring(target, preferred_bits).with_policy(self.arguments.policy());
            return Ok(Engine::Fast(compiler.into()));
        }
        let widths = &lanelaw_search::widths(&self.module);
        let (files, own) =
            (rule::builtin(target), rules::proved(&self.arguments.rules, target, &self.arguments.cache)?);
        let instantiate = |file: &RuleFile| {
            file.instantiate(target, widths).map_err(|error| Failure::in_file(file.name(), "", &error))
        };
        let rules: Result<Vec<_>, Failure> = files.par_iter().map(instantiate).collect();
        Ok(Engine::Optimal(
            Search::preferring(target, rules?.into_iter().flatten().chain(own), preferred_bits),
            Finisher::new(target).into(),
        ))
    }
}
