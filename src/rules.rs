//! Reading rule files and having them proved, for `prove` and for the commands that take `--rules`.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use lanelaw_model::rule::{Rule, RuleFile};
use lanelaw_model::target::Target;
use lanelaw_prove::{Obligation, Report, WIDTHS};
use lanelaw_spec::diagnostic::Diagnostic;
use rayon::prelude::*;

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::prove::report;

/// Where answers are kept from one run to the next.
#[derive(clap::Args, Default)]
pub struct Cache {
    /// Neither read nor write the cache of proofs
    #[arg(long, conflicts_with = "cache_dir")]
    no_cache: bool,
    /// Keep the cache of proofs here, and not in lanelaw's folder under the user's cache folder
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

impl Cache {
    pub fn folder(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(|| Some(dirs::cache_dir()?.join("lanelaw"))).filter(|_| !self.no_cache)
    }
}

/// A user's rule file.
pub struct UserFile {
    input: Input,
    rules: RuleFile,
}

/// Rules, each with a target that it is instantiated for.
pub type Instantiated = Vec<(&'static Target, Rule)>;

/// The rules of the user's files, if every one that has an instance on `target` is proved there.
///
/// These very instances are to be used: a file may compute from the widths that it is instantiated at.
pub fn proved(paths: &[PathBuf], target: &'static Target, cache: &Cache) -> Result<Vec<Rule>, Failure> {
    let rules = instantiate(&read(paths)?, &[target])?;
    let mut obligations = obligations(&rules);
    obligations.retain(|obligation| !obligation.is_empty());
    let report = prove(&obligations, cache);
    drop(obligations);
    match status(&report) {
        Some(status) => {
            Err(Failure::new(status, format!("the rules are not all proved\n{}", report::failures(&report).trim_end())))
        }
        None => Ok(rules.into_iter().map(|(_, rule)| rule).collect()),
    }
}

pub fn read(paths: &[PathBuf]) -> Result<Vec<UserFile>, Failure> {
    let read = |path: &PathBuf| {
        let input = Input::read(path)?;
        let rules = RuleFile::parse(&input.name, &input.text).map_err(|diagnostic| input.failure(&diagnostic))?;
        Ok(UserFile { input, rules })
    };
    paths.iter().map(read).collect()
}

pub fn instantiate(files: &[UserFile], targets: &[&'static Target]) -> Result<Instantiated, Failure> {
    let jobs = files.iter().flat_map(|file| targets.iter().map(move |&target| (file, target)));
    let each = |(file, target): (&UserFile, _)| {
        at_every_width(&file.rules, target).map_err(|error| file.input.failure(&error))
    };
    Ok(jobs.map(each).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

pub fn builtin(targets: &[&'static Target]) -> Result<Instantiated, Failure> {
    let files =
        |&target: &&'static Target| lanelaw_model::rule::builtin(target).into_iter().map(move |file| (file, target));
    let jobs: Vec<(RuleFile, &Target)> = targets.iter().flat_map(files).collect();
    let each = |(file, target): &(RuleFile, &'static Target)| {
        at_every_width(file, target).map_err(|error| Failure::in_file(file.name(), "", &error))
    };
    let rules: Vec<Result<Instantiated, Failure>> = jobs.par_iter().map(each).collect();
    Ok(rules.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

fn at_every_width(file: &RuleFile, target: &'static Target) -> Result<Instantiated, Diagnostic> {
    Ok(file.instantiate(target, &Vec::from_iter(WIDTHS))?.into_iter().map(|rule| (target, rule)).collect())
}

pub fn obligations(rules: &Instantiated) -> Vec<Obligation<'_>> {
    Obligation::of_rules(rules.iter().map(|(target, rule)| (*target, rule)))
}

/// Proves the obligations, with a progress bar if standard error is a terminal.
pub fn prove(obligations: &[Obligation], cache: &Cache) -> Report {
    let bar = progress_bar(obligations.len());
    let report = lanelaw_prove::prove(obligations, cache.folder().as_deref(), &|outcome| {
        bar.set_message(outcome.name.clone());
        bar.inc(1);
    });
    bar.finish_and_clear();
    report
}

pub fn progress_bar(length: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:40} {pos}/{len} {elapsed} {wide_msg}").expect("the template is valid");
    ProgressBar::new(length as u64).with_style(style)
}

/// The exit status of a report in which something does not hold.
pub fn status(report: &Report) -> Option<Status> {
    let verdicts = || report.outcomes.iter().map(|outcome| &outcome.verdict);
    if verdicts().any(|verdict| verdict.is_finding()) {
        Some(Status::Finding)
    } else {
        verdicts().any(|verdict| !verdict.holds()).then_some(Status::Unsupported)
    }
}
