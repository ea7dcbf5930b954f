//! `lanelaw prove`: proves the built-in rules and the generic rewrites, or the rules of a user's files.

pub mod report;

use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use lanelaw_model::target::Target;
use lanelaw_prove::{Obligation, Outcome, Query, Report};

use crate::failure::{Failure, Status};
use crate::output::{self, Format};
use crate::rules::{self, Cache, Instantiated};
use crate::shard::Shard;

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files to prove, or - for standard input; without any, the built-in rules and the generic rewrites
    #[arg(value_name = "RULEFILE")]
    files: Vec<PathBuf>,
    /// Prove the rules on this target, and not on all
    #[arg(long, value_parser = PossibleValuesParser::new(lanelaw_model::target_names()))]
    target: Vec<String>,
    /// Prove only the rule or generic rewrite of this name, or those whose names go on after it with a dot
    #[arg(long, value_name = "NAME")]
    rule: Vec<String>,
    /// Check again the float lemmas that z3 cannot finish, on every input or on 10^8; this takes minutes
    #[arg(long)]
    exhaustive: bool,
    /// Write each query into this folder as an SMT-LIB file
    #[arg(long, value_name = "DIR")]
    emit_smt: Option<PathBuf>,
    /// Prove only the Ith of N shares
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    cache: Cache,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let named = |name: &&str| arguments.target.is_empty() || arguments.target.iter().any(|target| target == name);
    let targets: Vec<&Target> = lanelaw_model::target_names().filter(named).flat_map(lanelaw_model::variants).collect();
    let rules = match &arguments.files[..] {
        [] => rules::builtin(&targets)?,
        paths => rules::instantiate(&rules::read(paths)?, &targets)?,
    };
    let obligations = arguments.obligations(&rules)?;
    if let Some(folder) = &arguments.emit_smt {
        fs::create_dir_all(folder).map_err(|error| invalid(format!("cannot create {}: {error}", folder.display())))?;
    }

    let mut report = rules::prove(&obligations, &arguments.cache);
    if arguments.exhaustive {
        let bar = rules::progress_bar(0).with_message("float lemmas");
        lanelaw_prove::check_exhaustively(&mut report, &|steps| {
            bar.set_length(steps);
            bar.inc(1);
        });
        bar.finish_and_clear();
    }
    arguments.emit_smt.iter().try_for_each(|folder| emit(folder, &report))?;
    match arguments.format {
        Format::Text => output::print(&report::text(&report))?,
        Format::Json => output::print_json(&report::json(&report))?,
    }
    rules::status(&report).map_or(Ok(()), |status| Err(Failure::new(status, "not everything is proved")))
}

fn invalid(cause: String) -> Failure {
    Failure::new(Status::Invalid, cause)
}

impl Arguments {
    /// What the arguments ask to have proved. It is an error to ask for nothing.
    fn obligations<'a>(&self, rules: &'a Instantiated) -> Result<Vec<Obligation<'a>>, Failure> {
        let mut obligations = if self.files.is_empty() { lanelaw_prove::generic_obligations() } else { Vec::new() };
        obligations.extend(rules::obligations(rules));
        // A rule that is idle on the targets named may be meant for another.
        obligations.retain(|obligation| self.target.is_empty() || !obligation.is_empty());

        let matches = |obligation: &Obligation, name: &str| {
            obligation.name().strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let there = if self.target.is_empty() { String::new() } else { format!(" for {}", self.target.join(" or ")) };
        if let Some(name) =
            self.rule.iter().find(|name| !obligations.iter().any(|obligation| matches(obligation, name)))
        {
            return Err(invalid(format!("there is no rule `{name}`{there}")));
        }
        obligations.retain(|obligation| self.rule.is_empty() || self.rule.iter().any(|name| matches(obligation, name)));
        if obligations.is_empty() {
            return Err(invalid(format!("there is no rule to prove{there}")));
        }
        Ok(obligations.into_iter().skip(self.shard.number).step_by(self.shard.count).collect())
    }
}

/// Writes the queries behind each verdict. A file is named for its obligation and the start of its query's key.
fn emit(folder: &Path, report: &Report) -> Result<(), Failure> {
    let write = |outcome: &Outcome, query: &Query, status: &str| {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let name: String = outcome.name.chars().take(100).map(safe).collect();
        let path = folder.join(format!("{}-{name}.{}.smt2", outcome.kind.name(), &query.key()[..16]));
        output::write(
            Some(&path),
            format!("; lanelaw-query 1: {name}\n(set-info :status {status})\n{}", query.text()).as_bytes(),
        )
    };
    for outcome in &report.outcomes {
        outcome.proofs.iter().try_for_each(|query| write(outcome, query, "unsat"))?;
        let status = if outcome.verdict.is_finding() { "sat" } else { "unknown" };
        outcome.unproved.iter().try_for_each(|query| write(outcome, query, status))?;
    }
    Ok(())
}
