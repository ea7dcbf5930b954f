//! What a run found: as text, as JSON, and against a baseline.

mod html;
mod junit;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::bench::{Bench, Fault, Kind, Outcome};
use crate::export::{self, File};
use crate::suite::Call;
use crate::test::{Origin, Test, sides, size};

const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    target: &'static str,
    compiler: String,
    seed: u64,
    counts: BTreeMap<Status, usize>,
    findings: Vec<Finding>,
    tests: Vec<Entry>,
    #[serde(skip)]
    runner: Vec<File>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    /// From lanelaw's side of a call, where the convention's document is silent.
    Differs,
    Skipped,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    row: String,
    column: String,
    status: Status,
    /// The number of its finding.
    finding: Option<usize>,
    /// Why it was skipped.
    reason: Option<String>,
}

#[derive(Serialize)]
pub struct Finding {
    number: usize,
    title: String,
    kind: Kind,
    is_difference: bool,
    is_new: bool,
    tests: Vec<String>,
    /// What the compiler is given, after reduction.
    source: String,
    instructions: usize,
    account: String,
    reproducer: String,
    command: String,
    #[serde(skip)]
    files: Vec<File>,
}

/// What matters of an earlier report.
#[derive(Deserialize)]
pub struct Baseline {
    version: u32,
    target: String,
    findings: Vec<Known>,
}

#[derive(Deserialize)]
struct Known {
    title: String,
    kind: Kind,
    is_difference: bool,
    tests: Vec<String>,
}

impl Baseline {
    pub fn read(json: &str, target: &str) -> Result<Baseline, String> {
        let mut baseline: Baseline =
            serde_json::from_str(json).map_err(|error| format!("this is not a report of conform: {error}"))?;
        baseline.findings.retain(|known| !known.is_difference);
        match baseline.version {
            VERSION if baseline.target == target => Ok(baseline),
            VERSION => Err(format!("this report is of {}, and not of {target}", baseline.target.escape_debug())),
            _ => Err(format!("only reports of version {VERSION} can be read")),
        }
    }
}

impl Finding {
    pub fn new(
        bench: &Bench,
        (number, title): (usize, String),
        is_difference: bool,
        (test, fault): (&Test, Fault),
        tests: Vec<String>,
    ) -> Finding {
        let (language, stem) = (bench.language(), format!("finding-{number}"));
        let (reproducer, source) = (format!("{stem}.{}", language.extension()), sides([test], language).0);
        let command = bench.command_on(&reproducer, format!("{stem}.s"));
        let places =
            if let Origin::Call(call) = &test.origin { call.places(bench.platform) + "\n" } else { String::new() };
        let (account, only) = (places + &fault.account, (fault.kind == Kind::WrongResult).then_some(fault.trial));
        let remarks = format!(
            "{title}\ntarget: {}\ncommand: {command}\nreplay: sh run.sh {reproducer}\n{account}",
            bench.platform.target
        );
        let files = export::files(bench, &stem, test, only, &remarks);
        let instructions =
            bench.platform.read(&source).or_else(|_| bench.platform.read(&test.text)).map_or(0, |module| size(&module));
        Finding {
            number,
            title,
            kind: fault.kind,
            is_difference,
            is_new: true,
            tests,
            source,
            instructions,
            account,
            reproducer,
            command,
            files,
        }
    }

    fn label(&self) -> &'static str {
        match (self.is_difference, self.is_new) {
            (true, _) => "difference",
            (_, true) => "failure",
            _ => "known failure",
        }
    }

    fn fails(&self) -> bool {
        self.is_new && !self.is_difference
    }
}

impl Report {
    pub(crate) fn new(bench: &Bench, tests: &[Test], outcomes: &[Outcome], findings: Vec<Finding>) -> Report {
        let owners = BTreeMap::from_iter(
            findings.iter().flat_map(|finding| finding.tests.iter().map(move |name| (name, finding))),
        );
        let entry = |(test, outcome): (&Test, &Outcome)| {
            let (name, Test { row, column, .. }) = (test.name(), test.clone());
            let (status, finding, reason) = match (outcome, owners.get(&name)) {
                (Outcome::Skipped(reason), _) => (Status::Skipped, None, Some(reason.clone())),
                (Outcome::Passed, _) => (Status::Passed, None, None),
                (_, finding) => (
                    if finding.is_some_and(|it| it.is_difference) { Status::Differs } else { Status::Failed },
                    finding.map(|it| it.number),
                    None,
                ),
            };
            Entry { name, row, column, status, finding, reason }
        };
        let tests = Vec::from_iter(tests.iter().zip(outcomes).map(entry));
        let count = |status| (status, tests.iter().filter(|test| test.status == status).count());
        let counts = [Status::Passed, Status::Failed, Status::Differs, Status::Skipped].map(count).into();
        let (target, compiler, runner) = (bench.platform.target, bench.command.clone(), export::runner(bench));
        Report { version: VERSION, target, compiler, seed: bench.seed, counts, findings, tests, runner }
    }

    /// A finding is known if each of its tests failed in that way then too. One of another seed need only have its title.
    pub fn excuse(&mut self, baseline: &Baseline) {
        for finding in &mut self.findings {
            let alike = baseline.findings.iter().filter(|known| known.kind == finding.kind);
            let failed = BTreeSet::from_iter(alike.flat_map(|known| &known.tests));
            let has_title = baseline.findings.iter().any(|known| known.title == finding.title);
            finding.is_new =
                !finding.tests.iter().all(|name| failed.contains(name) || has_title && name.contains("/seed-"));
        }
    }

    /// How many findings are new, and more than differences.
    pub fn failures(&self) -> usize {
        self.findings.iter().filter(|finding| finding.fails()).count()
    }

    /// Whether no test of the suite came to a result.
    pub fn is_empty(&self) -> bool {
        self.tests.iter().all(|test| test.status == Status::Skipped || test.row == Call::IDLE)
    }

    fn summary(&self) -> String {
        let [passed, failed, differ, skipped] =
            [Status::Passed, Status::Failed, Status::Differs, Status::Skipped].map(|it| self.counts[&it]);
        format!(
            "{} tests on {}: {passed} passed, {failed} failed, {differ} differ, {skipped} skipped",
            self.tests.len(),
            self.target
        )
    }

    /// Each reason, with how many tests it kept from running.
    fn skips(&self) -> BTreeMap<&str, usize> {
        let mut skips = BTreeMap::new();
        self.tests
            .iter()
            .filter_map(|test| test.reason.as_deref())
            .for_each(|reason| *skips.entry(reason).or_default() += 1);
        skips
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for finding @ Finding { title, tests, instructions, reproducer, .. } in &self.findings {
            let others = if tests.len() > 1 { format!(" and {} more", tests.len() - 1) } else { String::new() };
            _ = writeln!(
                text,
                "{}: {title}\n  {}{others}; {instructions} instructions in {reproducer}",
                finding.label(),
                tests[0]
            );
        }
        text.extend(self.skips().into_iter().map(|(reason, count)| format!("skipped {count}: {reason}\n")));
        text + &self.summary() + "\n"
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    /// The report in each form, the reproducers and what runs them, as paths within a folder and their contents.
    pub fn files(&self) -> Vec<(String, String)> {
        let forms = [("report.json", self.json()), ("junit.xml", self.junit()), ("index.html", self.html())];
        let others = self.findings.iter().flat_map(|finding| &finding.files).chain(&self.runner).cloned();
        forms.into_iter().map(|(name, text)| (name.into(), text)).chain(others).collect()
    }
}
