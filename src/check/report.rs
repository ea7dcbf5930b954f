//! The findings of `check`, as text, as JSON and as SARIF 2.1.0.

use serde_json::{Value, json};

use super::findings::{Finding, Kind, Site};

/// The version of the JSON form.
const VERSION: u32 = 1;

fn level(kind: Kind) -> &'static str {
    if kind == Kind::Undecided { "warning" } else { "error" }
}

pub fn text(findings: &[Finding]) -> String {
    let shown =
        |Site { input, position }: Site, level: &str, message: &str| input.remark(position, level, message) + "\n";
    let paragraph = |Finding { kind, message, site, callee, fix }: &Finding| {
        let callee = callee.map_or(String::new(), |site| shown(site, "note", "the callee is here"));
        format!("{}{callee}fix: {fix}\n", shown(*site, level(*kind), &format!("{message} [{}]", kind.name())))
    };
    Vec::from_iter(findings.iter().map(paragraph)).join("\n")
}

pub fn json(findings: &[Finding]) -> Value {
    let place = |Site { input, position }: Site| json!({ "file": input.name, "line": position.line, "column": position.column });
    let finding = |Finding { kind, message, site, callee, fix }: &Finding| json!({ "kind": kind.name(), "message": message, "place": place(*site), "callee": callee.map(place), "fix": fix });
    json!({ "version": VERSION, "findings": findings.iter().map(finding).collect::<Value>() })
}

pub fn sarif(findings: &[Finding]) -> Value {
    let place = |Site { input, position }: Site| {
        let uri = percent_encoding::utf8_percent_encode(&input.name, NOT_IN_PATHS).to_string();
        json!({ "physicalLocation": {
            "artifactLocation": { "uri": uri },
            "region": { "startLine": position.line, "startColumn": position.column },
        } })
    };
    let result = |Finding { kind, message, site, callee, fix }: &Finding| {
        json!({
            "ruleId": kind.name(),
            "level": level(*kind),
            "message": { "text": format!("{message}. Fix: {fix}.") },
            "locations": [place(*site)],
            "relatedLocations": Value::from_iter(callee.map(place)),
        })
    };
    let rules = Kind::ALL.map(|kind| json!({ "id": kind.name(), "shortDescription": { "text": kind.meaning() } }));
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "lanelaw", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Value>(),
        }],
    })
}

const NOT_IN_PATHS: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
