//! The report of `prove`, as text and as JSON.

use std::collections::BTreeSet;

use lanelaw_prove::{Counterexample, Outcome, Report, Row, Verdict};
use serde_json::{Value, json};

/// The version of the JSON form.
const VERSION: u32 = 1;

/// The lanes of a row that the text shows. The JSON has them all.
const SHOWN_LANES: usize = 128;

/// A line for each obligation, then what is wrong, then the counts.
pub fn text(report: &Report) -> String {
    let width = report.outcomes.iter().map(|outcome| outcome.name.len()).max().unwrap_or(0).min(40);
    let line = |outcome: &Outcome| {
        let (verdict, name, cases) = (outcome.verdict.name(), &outcome.name, outcome.cases);
        let checked = match outcome.inputs_checked {
            0 => String::new(),
            inputs if outcome.verdict == Verdict::Assumed => format!(", tested now on {inputs} inputs"),
            inputs => format!(", checked now on all {inputs} inputs"),
        };
        let listed = match &outcome.listed_vscales[..] {
            [] => String::new(),
            vscales => format!(", only for each vscale in {vscales:?}"),
        };
        format!(
            "{verdict:10} {name:width$} {:>12}  {}{checked}{listed}\n",
            counted(cases, "case", "cases"),
            origin(outcome)
        )
    };
    let lines: String = report.outcomes.iter().map(line).collect();
    let trusted: BTreeSet<&String> = report.outcomes.iter().flat_map(|outcome| &outcome.trusted).collect();
    let lines =
        trusted.into_iter().fold(lines, |lines, name| lines + &format!("{:10} the contract of {name}\n", "trusted"));
    let counts = report.counts().map(|(name, count)| format!("{count} {name}")).join(", ");
    let cases = counted(report.outcomes.iter().map(|outcome| outcome.cases).sum(), "case", "cases");
    format!("{lines}\n{}{counts} ({cases}, {})\n", failures(report), counted(report.proofs(), "query", "queries"))
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn origin(outcome: &Outcome) -> String {
    outcome.source.as_ref().map_or(outcome.kind.name().into(), |source| format!("{}:{}", source.file, source.line))
}

/// A paragraph for each obligation that does not hold.
pub fn failures(report: &Report) -> String {
    let paragraph = |outcome: &Outcome| {
        let (case, cause, rows) = match &outcome.verdict {
            Verdict::Proved | Verdict::Exhaustive | Verdict::Assumed => return None,
            Verdict::Refuted(Counterexample { case, fault, rows }) => (case.as_str(), fault.as_str(), &rows[..]),
            Verdict::Unknown { case, reason } => (case.as_str(), *reason, &[][..]),
            Verdict::Vacuous(reason) => ("", *reason, &[][..]),
        };
        let case = if case.is_empty() { String::new() } else { format!(" at {case}") };
        let (name, verdict) = (&outcome.name, outcome.verdict.name());
        Some(format!("{}: `{name}` is {verdict}{case}: {cause}\n{}\n", origin(outcome), table(rows)))
    };
    report.outcomes.iter().filter_map(paragraph).collect()
}

/// Rows with as many lanes as each other have their columns aligned.
fn table(rows: &[Row]) -> String {
    let labels = rows.iter().map(|row| row.label.len()).max().unwrap_or(0);
    let line = |row: &Row| {
        let alike = || rows.iter().filter(|other| other.lanes.len() == row.lanes.len());
        let cell = |(index, lane): (usize, &String)| {
            format!(" {lane:>0$}", alike().map(|other| other.lanes[index].len()).max().unwrap_or(0))
        };
        let cells: String = row.lanes.iter().enumerate().take(SHOWN_LANES).map(cell).collect();
        format!("  {:labels$} {cells}{}\n", row.label, if row.lanes.len() > SHOWN_LANES { " ..." } else { "" })
    };
    rows.iter().map(line).collect()
}

pub fn json(report: &Report) -> Value {
    let counts: serde_json::Map<String, Value> =
        report.counts().into_iter().map(|(name, count)| (name.into(), count.into())).collect();
    let obligations: Vec<Value> = report.outcomes.iter().map(obligation).collect();
    json!({ "version": VERSION, "counts": counts, "queries": report.proofs(), "obligations": obligations })
}

fn obligation(outcome: &Outcome) -> Value {
    let (case, cause, rows) = match &outcome.verdict {
        Verdict::Proved | Verdict::Exhaustive | Verdict::Assumed => (None, None, None),
        Verdict::Refuted(Counterexample { case, fault, rows }) => (Some(case), Some(fault.as_str()), Some(rows)),
        Verdict::Unknown { case, reason } => (Some(case), Some(*reason), None),
        Verdict::Vacuous(reason) => (None, Some(*reason), None),
    };
    let row = |row: &Row| json!({ "label": row.label, "lanes": row.lanes });
    json!({
        "name": outcome.name,
        "kind": outcome.kind.name(),
        "file": outcome.source.as_ref().map(|source| &source.file),
        "line": outcome.source.as_ref().map(|source| source.line),
        "targets": outcome.targets,
        "cases": outcome.cases,
        "queries": outcome.proofs.len(),
        "inputs_checked": outcome.inputs_checked,
        "listed_vscales": outcome.listed_vscales,
        "lemmas": outcome.lemmas,
        "trusted": outcome.trusted,
        "verdict": outcome.verdict.name(),
        "case": case,
        "cause": cause,
        "counterexample": rows.map(|rows| rows.iter().map(row).collect::<Value>()),
    })
}
