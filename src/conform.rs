//! `lanelaw conform`: tests a compiler against the semantics and the ABI.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanelaw_codegen::Symbols;
use lanelaw_conform::{Baseline, Bench, Compiler, Error, Language, Limits, Platform, Processor, Suite};
use lanelaw_model::program::Program;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::ir::Module;

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::setting::Setting;
use crate::shard::Shard;
use crate::{output, rules};

/// The most that a compiler or its code may write to one file.
const FILE_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR of your own, whose functions join the tests
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The shell command that compiles {in} to the assembly {out}
    #[arg(long, value_name = "COMMAND", value_parser = command, required_unless_present = "export")]
    compiler: Option<String>,
    #[command(flatten)]
    setting: Setting,
    /// What the compiler reads [default: ir if it takes that, else c]
    #[arg(long, value_enum)]
    language: Option<Source>,
    /// The shell command that runs a program whose path is added to it [default: the host, QEMU or Bochs]
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
    /// The bits of a vector register on rvv
    #[arg(long, value_name = "BITS", default_value = "256", value_parser = ["128", "256"])]
    vlen: String,
    /// Of the inputs, the random functions and the random signatures
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// How many random functions to test
    #[arg(long, value_name = "COUNT", default_value_t = 120, value_parser = clap::value_parser!(u64).range(..=1_000_000))]
    random: u64,
    /// Only the tests whose names have this in them, such as mask/ or user/
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Only the Ith of N shares of the tests
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// How long the compiler, or its code, may take on one file
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// How much memory the compiler may take
    #[arg(long, value_name = "MEGABYTES", default_value_t = 2048)]
    memory: u32,
    /// Fail only on findings that this earlier report.json does not have
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The folder for the reports and the reproducers
    #[arg(short, long, value_name = "DIR", default_value = "conform-report")]
    output: PathBuf,
    /// Run nothing, and write the tests into this folder, with a script that runs them without lanelaw
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Source {
    Ir,
    C,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
    Html,
}

fn command(text: &str) -> Result<String, &'static str> {
    (text.contains("{in}") && text.contains("{out}"))
        .then(|| text.into())
        .ok_or("it needs {in} and {out}, as in 'llc {in} -o {out}'")
}

fn failure(error: Error) -> Failure {
    Failure::new(Status::Invalid, error.to_string())
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let platform = &arguments.platform()?;
    let baseline = arguments.baseline.as_deref().map(|path| {
        let input = Input::read(path)?;
        Baseline::read(&input.text, platform.target)
            .map_err(|cause| input.failure(&Diagnostic::invalid(Position::default(), cause)))
    });
    let (baseline, bench) = (baseline.transpose()?, &arguments.bench(platform)?);
    let suite = arguments.suite(platform, bench.language())?;
    if let Some(folder) = &arguments.export {
        return write_all(folder, lanelaw_conform::export(bench, &suite));
    }
    write_all(&arguments.output, Vec::new())?;
    let folder = arguments.output.canonicalize().ok();
    let is_lost = |path: &PathBuf| path.parent() == folder.as_deref() && is_reproducer(path);
    if let Some(path) = arguments.files.iter().filter_map(|path| path.canonicalize().ok()).find(is_lost) {
        let cause = format!("this run would replace {}; name another folder with -o", path.display());
        return Err(Failure::new(Status::Invalid, cause));
    }
    let has_tests = !suite.is_empty();

    let bar = rules::progress_bar(0);
    let report = lanelaw_conform::conform(bench, suite, &|what, steps| {
        if bar.message() != what {
            bar.set_message(what.to_owned());
            bar.set_length(steps as u64);
            bar.set_position(0);
        }
        bar.inc(1);
    });
    bar.finish_and_clear();
    let mut report = report.map_err(failure)?;
    baseline.iter().for_each(|baseline| report.excuse(baseline));
    write_all(&arguments.output, report.files())?;
    output::print(&match arguments.format {
        Format::Text => {
            report.text() + &format!("the reports and the reproducers are in {}\n", arguments.output.display())
        }
        Format::Json => report.json(),
        Format::Junit => report.junit(),
        Format::Html => report.html(),
    })?;
    match report.failures() {
        0 if report.is_empty() && has_tests => Err(Failure::new(Status::Unsupported, "no test could be run")),
        0 => Ok(()),
        count => {
            Err(Failure::new(Status::Finding, format!("the compiler does not conform; findings that count: {count}")))
        }
    }
}

fn is_reproducer(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let rest = name.strip_prefix("finding-").map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    rest.is_some_and(|rest| [".ll", ".c", ".peer.s"].contains(&rest))
}

/// The reproducers of an earlier run go, so that none is taken for one of this run's.
fn write_all(folder: &Path, files: Vec<(String, String)>) -> Result<(), Failure> {
    let refuse = |error| Failure::new(Status::Invalid, format!("cannot write into {}: {error}", folder.display()));
    fs::create_dir_all(folder.join("runtime")).map_err(refuse)?;
    let paths = fs::read_dir(folder).map_err(refuse)?.flatten().map(|entry| entry.path());
    paths.filter(|path| !files.is_empty() && is_reproducer(path)).try_for_each(fs::remove_file).map_err(refuse)?;
    files.iter().try_for_each(|(name, text)| output::write(Some(&folder.join(name)), text.as_bytes()))
}

fn lower(compiler: &lanelaw_codegen::Compiler, target: &Target, module: &Module, abi: Abi) -> Result<String, String> {
    let (symbols, defined) = (Symbols::new(module), module.functions.iter().filter(|function| function.body.is_some()));
    let functions = defined.map(|function| compiler.lower(&symbols, function, abi).map_err(|refusal| refusal.message));
    Ok(lanelaw_codegen::print(
        &Program { functions: functions.collect::<Result<_, _>>()?, ..Program::default() },
        target,
    ))
}

impl Arguments {
    fn vlen(&self) -> u32 {
        self.vlen.parse().expect("the parser offers only numbers")
    }

    fn platform(&self) -> Result<Platform, Failure> {
        let resolved = self.setting.processor.resolve(None, None);
        let (target, abi) = resolved.map_err(|diagnostic| Failure::in_file("lanelaw", "", &diagnostic))?;
        if abi.convention != target.abi.convention {
            return Err(Failure::new(
                Status::Invalid,
                "conform takes no --conv; choose among its conventions as in --only call/win64",
            ));
        }
        let (compiler, vscale) = (
            lanelaw_codegen::Compiler::new(target),
            (target.vscales.len() > 1).then(|| self.vlen() / crate::verify::VLEN_UNIT),
        );
        if vscale.is_some_and(|vscale| !target.vscales.contains(&vscale)) {
            return Err(Failure::new(Status::Invalid, format!("{} has no VLEN of {}", target.title(), self.vlen)));
        }
        Ok(Platform {
            target: target.name,
            pointer_bits: target.pointer_bits,
            abi: abi.under(self.setting.authority(None)),
            vscale,
            vector_bytes: abi.features.vector_bytes,
            lower: Box::new(move |module, abi| lower(&compiler, target, module, abi)),
        })
    }

    fn bench<'p>(&self, platform: &'p Platform) -> Result<Bench<'p>, Failure> {
        let processor =
            self.runner.clone().map_or_else(|| Processor::of(platform.target, self.vlen()), Processor::Command);
        let limits = Limits {
            time: Duration::from_secs(self.timeout),
            memory_bytes: u64::from(self.memory) << 20,
            file_bytes: FILE_BYTES,
        };
        let language = self.language.map(|source| if matches!(source, Source::C) { Language::C } else { Language::Ir });
        let compiler = match self.compiler.clone() {
            Some(command) => Compiler { command, language, limits },
            None => Compiler {
                command: format!(
                    "llc {} {{in}} -o {{out}}{}",
                    lanelaw_conform::llc_flags(platform.target).join(" "),
                    String::from_iter(
                        self.setting.processor.features.iter().map(|feature| format!(" -mattr={feature}"))
                    )
                ),
                language: language.or(Some(Language::Ir)),
                limits,
            },
        };
        Bench::new(platform, compiler, processor, self.seed.into()).map_err(failure)
    }

    fn suite(&self, platform: &Platform, language: Language) -> Result<Suite, Failure> {
        let mut suite = Suite::new(platform, language, self.seed.into(), self.random);
        if language == Language::C && !self.files.is_empty() {
            return Err(Failure::new(Status::Invalid, "this compiler reads C, and so cannot be given files of IR"));
        }
        for path in &self.files {
            let input = Input::read(path)?;
            let left_out =
                suite.add(platform, &input.name, &input.text).map_err(|diagnostic| input.failure(&diagnostic))?;
            left_out.iter().for_each(|refusal| output::note(input.failure(refusal).worded("not tested")));
        }
        suite.only(&self.only);
        if suite.is_empty() {
            return Err(Failure::new(Status::Invalid, "no test has a name that --only asks for"));
        }
        suite.shard(self.shard.number, self.shard.count);
        Ok(suite)
    }
}
