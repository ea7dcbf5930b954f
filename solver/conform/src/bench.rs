//! Compiles tests in batches, runs them, and says how each came out.

use std::fs;
use std::path::Path;

use serde::Serialize;
use tempfile::TempDir;

use crate::machine::{self, Ending, Error, Limits, Processor, Program, START, bounded, quoted};
use crate::test::{Language, Origin, Test, sides};
use crate::trials::Trials;
use crate::{Platform, helpers};

/// After so many tests of a batch have hung, the others are not tried.
const MOST_HANGS: usize = 2;
/// What the shell exits with when it cannot run a command.
const NOT_RUN: [i32; 2] = [126, 127];

pub struct Compiler {
    /// For the shell, with `{in}` and `{out}` for the files.
    pub command: String,
    /// With `None` it is IR if the compiler takes that, and otherwise C.
    pub language: Option<Language>,
    pub limits: Limits,
}

/// A compiler and a processor, ready for tests.
pub struct Bench<'p> {
    pub(crate) platform: &'p Platform,
    pub(crate) command: String,
    pub(crate) processor: Processor,
    pub(crate) limits: Limits,
    pub(crate) seed: u64,
    language: Language,
    pub(crate) helpers: String,
    runtime: Vec<String>,
    _folder: TempDir,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    WrongResult,
    CodeCrash,
    CodeHang,
    CodeFlood,
    CompilerCrash,
    CompilerHang,
    CompilerFlood,
    BadOutput,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: Kind,
    /// For a crash, what tells it from others.
    pub message: String,
    pub account: String,
    /// The one that shows it.
    pub trial: usize,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Passed,
    Failed(Fault),
    Skipped(String),
}

impl Kind {
    pub fn words(self) -> &'static str {
        match self {
            Kind::WrongResult => "wrong result",
            Kind::CodeCrash => "the code crashes",
            Kind::CodeHang => "the code hangs",
            Kind::CodeFlood => "the code writes without end",
            Kind::CompilerCrash => "the compiler crashes",
            Kind::CompilerHang => "the compiler hangs",
            Kind::CompilerFlood => "the compiler writes without end",
            Kind::BadOutput => "the output cannot be built",
        }
    }

    pub fn is_hang(self) -> bool {
        matches!(self, Kind::CodeHang | Kind::CompilerHang)
    }
}

impl Fault {
    fn new(kind: Kind, said: &str, otherwise: String) -> Fault {
        Fault {
            kind,
            message: gist(said).unwrap_or_else(|| otherwise.clone()),
            account: format!("{otherwise}\n{}", excerpt(said)).trim().into(),
            trial: 0,
        }
    }

    fn of(ending: &Ending, who: &str, [crash, hang, flood]: [Kind; 3]) -> Fault {
        match ending {
            Ending::Crash(_, said) => Fault::new(crash, said, format!("{who} {ending}")),
            Ending::Hang => Fault::new(hang, "", format!("{who} {ending}")),
            Ending::Flood => Fault::new(flood, "", format!("{who} {ending}")),
        }
    }
}

/// The lines of a message that say what went wrong, and not where.
fn excerpt(said: &str) -> String {
    let lines = said.lines().take_while(|line| !line.starts_with("PLEASE") && !line.starts_with("Stack dump"));
    Vec::from_iter(lines.take(6).map(|line| line.chars().take(200).collect::<String>())).join("\n")
}

/// The first complaint of a message, without the files, the types and the numbers of one test.
fn gist(said: &str) -> Option<String> {
    let is_complaint = |line: &&str| {
        ["error", "assert", "unreachable", "panicked"].iter().any(|word| line.to_lowercase().contains(word))
    };
    let pass = || Some(format!("in the pass {}", said.rsplit_once("Running pass ")?.1.split(" on ").next()?));
    let line = said.lines().find(is_complaint).map(String::from).or_else(pass)?;
    let words =
        line.split("<(").next()?.split(' ').filter(|word| !word.contains(|c: char| c == '/' || c.is_ascii_digit()));
    Some(Vec::from_iter(words.take(14)).join(" "))
}

impl<'p> Bench<'p> {
    /// Fails if the compiler or clang is missing.
    pub fn new(
        platform: &'p Platform,
        compiler: Compiler,
        processor: Processor,
        seed: u64,
    ) -> Result<Bench<'p>, Error> {
        let (folder, helpers) = (tempfile::tempdir()?, helpers::assembly(platform).map_err(Error::Refused)?);
        let compiled = |name, text: &str| {
            Ok::<_, Error>(machine::object(platform.target, &folder.path().join(name), text)?.display().to_string())
        };
        let runtime = vec![
            compiled("driver.c", &[START, include_str!("kept.c"), include_str!("driver.c")].concat())?,
            compiled("helpers.s", &processor.adapt(&helpers))?,
        ];
        let Compiler { command, language, limits } = compiler;
        let mut bench = Bench {
            platform,
            command,
            processor,
            limits,
            seed,
            language: Language::Ir,
            helpers,
            runtime,
            _folder: folder,
        };
        bench.language = match language {
            Some(language) => language,
            None => bench.own_language()?,
        };
        Ok(bench)
    }

    /// Fails unless the processor can run a program that does nothing.
    pub(crate) fn try_processor(&self) -> Result<(), Error> {
        let idle = self.link(&[], "", None)?;
        self.processor.run(&idle, &[]).map(drop).map_err(|error| match error {
            Error::Ended(ending) => Error::Refused(format!(
                "`{}` cannot run a program for {}: {}",
                self.processor.prefix(),
                self.platform.target,
                ending.said().trim()
            )),
            error => error,
        })
    }

    fn own_language(&self) -> Result<Language, Error> {
        let takes_ir = self.compile(&Test::new("", "", "", "").text, Language::Ir, self.limits)?;
        let is_refusal = matches!(takes_ir, Err(Fault { kind: Kind::CompilerCrash | Kind::BadOutput, .. }));
        Ok(if is_refusal && self.compile("void kernel(void) {}\n", Language::C, self.limits)?.is_ok() {
            Language::C
        } else {
            Language::Ir
        })
    }

    pub fn language(&self) -> Language {
        self.language
    }

    pub(crate) fn command_on(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> String {
        self.command.replace("{in}", &quoted(input)).replace("{out}", &quoted(output))
    }

    fn compile(&self, text: &str, language: Language, limits: Limits) -> Result<Result<String, Fault>, Error> {
        let folder = tempfile::tempdir()?;
        let [input, output] =
            [language.extension(), "s"].map(|extension| folder.path().join("test").with_extension(extension));
        fs::write(&input, text)?;
        let ended = bounded(&self.command_on(&input, &output), &[], limits)?;
        let ended = if output.metadata().is_ok_and(|file| file.len() >= limits.file_bytes) {
            Err(Ending::Flood)
        } else {
            ended
        };
        Ok(match ended {
            Err(Ending::Crash(code, said)) if NOT_RUN.contains(&code) => {
                return Err(Error::Refused(format!(
                    "the compiler cannot be run; install it, or mend --compiler: {}",
                    said.trim()
                )));
            }
            Err(ending) => {
                Err(Fault::of(&ending, "the compiler", [Kind::CompilerCrash, Kind::CompilerHang, Kind::CompilerFlood]))
            }
            // To read a pipe could take for ever.
            Ok(_) if !output.is_file() => {
                Err(Fault::new(Kind::BadOutput, "", "the compiler wrote no file to {out}".into()))
            }
            Ok(_) => fs::read_to_string(&output).map_err(|error| {
                Fault::new(Kind::BadOutput, "", format!("the compiler wrote no text to {{out}}: {error}"))
            }),
        })
    }

    fn link(&self, entries: &[String], theirs: &str, ours: Option<&str>) -> Result<Program, Error> {
        let word = if self.platform.pointer_bits == 32 { ".long" } else { ".quad" };
        let table: String = entries.iter().map(|entry| format!("{word} {entry}\n")).collect();
        let theirs = format!("{theirs}\n.data\n.p2align 3\n.globl entries\nentries:\n{table}");
        let sources =
            Vec::from_iter([("theirs.s", theirs.as_str())].into_iter().chain(ours.map(|ours| ("ours.s", ours))));
        Program::build(self.platform.target, &sources, &Vec::from_iter(self.runtime.iter().map(String::as_str)))
    }

    pub(crate) fn trials(&self, test: &Test) -> Option<Trials> {
        let module = &self.platform.read(&test.text).ok()?;
        let mut trials = Trials::new(module, &test.entry, self.platform.scale(), self.seed);
        if matches!(test.origin, Origin::User) {
            trials.keep_repeatable(module, &test.entry);
        }
        Some(trials)
    }

    /// The outcome of each test.
    pub(crate) fn judge(&self, tests: &[Test], limits: Limits) -> Result<Vec<Outcome>, Error> {
        let trials = Vec::from_iter(tests.iter().map(|test| self.trials(test).filter(|trials| !trials.all.is_empty())));
        let defined =
            Vec::from_iter(tests.iter().zip(&trials).filter_map(|(test, trials)| Some((test, trials.as_ref()?))));
        let mut outcomes = apart(&defined, &|tests| self.together(tests, limits))?.into_iter();
        let undefined = || Outcome::Skipped("the semantics defines no run of it".into());
        Ok(trials
            .iter()
            .map(|trials| trials.as_ref().and_then(|_| outcomes.next()).unwrap_or_else(undefined))
            .collect())
    }

    fn together(&self, tests: &[(&Test, &Trials)], limits: Limits) -> Result<Together, Error> {
        let ((theirs, ours), failed) =
            (sides(tests.iter().map(|test| test.0), self.language), |fault| Ok(Err(Outcome::Failed(fault))));
        let ours = match ours.map(|ours| self.platform.lowered(&ours)).transpose() {
            Ok(ours) => ours,
            Err(cause) => return Ok(Err(Outcome::Skipped(format!("lanelaw cannot lower its side: {cause}")))),
        };
        let code = match self.compile(&theirs, self.language, limits)? {
            Ok(code) => code,
            Err(fault) => return failed(fault),
        };
        let entries = Vec::from_iter(tests.iter().enumerate().map(|(number, test)| test.0.symbol(number)));
        let program = match self.link(&entries, &code, ours.as_deref()) {
            Ok(program) => program,
            Err(Error::Refused(said))
                if matches!(tests[0].0.origin, Origin::User) && said.contains("duplicate symbol") =>
            {
                return Ok(Err(Outcome::Skipped("it defines a symbol that the driver has too".into())));
            }
            Err(Error::Refused(said)) => {
                let missing = said.split_once("undefined symbol: ").and_then(|(_, rest)| rest.lines().next());
                let is_owed = |name: &str| {
                    let module = self.platform.read(&theirs).unwrap_or_default();
                    let is_defined = module.function(name).is_some_and(|function| function.body.is_some())
                        || module.globals.iter().any(|global| global.name == name && global.initializer.is_some());
                    is_defined || entries.iter().any(|entry| entry == name) || name.starts_with("callee")
                };
                return match missing.filter(|name| !is_owed(name)) {
                    Some(name) => Ok(Err(Outcome::Skipped(format!("the code calls `{name}`, which is not at hand")))),
                    None => failed(Fault::new(Kind::BadOutput, &said, "clang or lld refuses the output".into())),
                };
            }
            Err(error) => return Err(error),
        };

        let numbered = Vec::from_iter(tests.iter().map(|test| test.1).enumerate());
        let outcomes = apart(&numbered, &|trials| self.run(&program, trials, limits))?;
        let is_flawed = self.processor == Processor::Bochs && has_bochs_flaw(&code);
        let is_doubtful = is_flawed && outcomes.iter().any(|outcome| matches!(outcome, Outcome::Failed(_)));
        Ok(if is_doubtful {
            Err(Outcome::Skipped("it uses an instruction that Bochs gets wrong".into()))
        } else {
            Ok(outcomes)
        })
    }

    /// Runs the entries of these numbers in one process.
    fn run(&self, program: &Program, tests: &[(usize, &Trials)], limits: Limits) -> Result<Together, Error> {
        let input = Vec::from_iter(tests.iter().flat_map(|(number, trials)| trials.records(*number)));
        let (kinds, failed) =
            ([Kind::CodeCrash, Kind::CodeHang, Kind::CodeFlood], |fault| Ok(Err(Outcome::Failed(fault))));
        let output = match self.processor.run_within(
            program,
            &input,
            Limits { memory_bytes: Limits::GENEROUS.memory_bytes, ..limits },
        ) {
            Ok(output) if output.len() == tests.iter().map(|test| test.1.bytes()).sum::<usize>() => output,
            Ok(_) => return failed(Fault::new(Kind::CodeCrash, "", "the code spoils its caller".into())),
            Err(Error::Ended(ending)) => return failed(Fault::of(&ending, "the code", kinds)),
            Err(error) => return Err(error),
        };
        let mut rest = &output[..];
        let outcome = |(_, trials): &(usize, &Trials)| match trials
            .fault(rest.split_off(..trials.bytes()).expect("the bytes were counted"))
        {
            Some((trial, account)) => {
                Outcome::Failed(Fault { kind: Kind::WrongResult, message: String::new(), account, trial })
            }
            None => Outcome::Passed,
        };
        Ok(Ok(tests.iter().map(outcome).collect()))
    }
}

/// The outcome of each test of a batch, or else the one that stopped them all.
type Together = Result<Vec<Outcome>, Outcome>;

/// A batch that fails as a whole is halved. Each hang takes long, so after one the tests go singly.
fn apart<T>(tests: &[T], together: &dyn Fn(&[T]) -> Result<Together, Error>) -> Result<Vec<Outcome>, Error> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let shared = match together(tests)? {
        Ok(outcomes) => return Ok(outcomes),
        Err(outcome) if tests.len() == 1 => return Ok(vec![outcome]),
        Err(outcome) => outcome,
    };
    let (hangs, mut outcomes) =
        (|outcome: &Outcome| matches!(outcome, Outcome::Failed(fault) if fault.kind.is_hang()), Vec::new());
    for part in tests.chunks(if hangs(&shared) { 1 } else { tests.len().div_ceil(2) }) {
        match outcomes.iter().filter(|it| hangs(it)).count() {
            ..MOST_HANGS => outcomes.extend(apart(part, together)?),
            _ => outcomes.extend(part.iter().map(|_| Outcome::Skipped("others of its row hang".into()))),
        }
    }
    Ok(outcomes)
}

fn has_bochs_flaw(code: &str) -> bool {
    // All the parts of one of these in a line.
    let flaws =
        ["vcvtps2ph", "vcvtudq2ps", "vcvtusi2ss", "vcvttpd2uqq", "kshift $15", "vpmovzx ( {%k", "vpmovsx ( {%k"];
    // It runs no gather or scatter whose indices are past the sixteenth register.
    let has_high_indices = |line: &str| {
        line.split_once('(').is_some_and(|(_, rest)| {
            let address = rest.split(')').next().unwrap_or(rest);
            (16..32).any(|number| address.contains(&format!("mm{number}")))
        })
    };
    let is_listed = |line: &str| flaws.iter().any(|flaw| flaw.split(' ').all(|part| line.contains(part)));
    code.lines().any(|line| is_listed(line) || has_high_indices(line))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_gather_by_a_high_register_is_put_down_to_bochs() {
        let lines = ["vpgatherdd (%rdi,%zmm16,4), %zmm0 {%k1}", "vpgatherdd (%rdi,%zmm1,4), %zmm16 {%k1}"];
        assert_eq!(lines.map(super::has_bochs_flaw), [true, false]);
    }
}
