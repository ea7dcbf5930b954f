//! `lanelaw prove` on the built-in rules and on users' files.

use serde_json::Value;

use crate::harness::{lanelaw, succeeds};

/// Answers are kept beside the build, so that only the first run takes minutes.
#[test]
fn every_built_in_rule_is_proved() {
    let answer = lanelaw(&["prove", "--format=json", "--cache-dir", env!("CARGO_TARGET_TMPDIR")], "");
    let report: Value = serde_json::from_str(&answer.stdout).unwrap();
    let obligations = report["obligations"].as_array().unwrap();
    let failed: Vec<&Value> = obligations.iter().filter(|obligation| !obligation["cause"].is_null()).collect();
    assert_eq!((answer.code, failed), (0, Vec::new()));
    for generic in obligations.iter().filter(|obligation| obligation["kind"] == "generic") {
        assert_eq!(generic["verdict"], "proved", "{}", generic["name"]);
    }
    let divide = obligations.iter().find(|obligation| obligation["name"] == "divide-signed").unwrap();
    assert_eq!(divide["trusted"][0], "hexagon-v66 divide.i32");
    for name in ["widen.lanewise", "split.lanewise", "scalarize.lanewise", "promote.lanewise", "ugt-by-bias"] {
        assert!(obligations.iter().any(|obligation| obligation["name"] == name), "{name} is not listed");
    }
    crate::book::reference::rules(obligations);
}

#[test]
fn a_guard_that_never_holds_is_a_finding() {
    let rules = "lanelaw rules 1 if x86-sse2\nrule never: add (a: xmm i8) (const c) : xmm i8 if {c > 300} = a";
    let answer = lanelaw(&["prove", "--no-cache", "-"], rules);
    assert_eq!(answer.code, 1);
    assert!(answer.stdout.contains("<stdin>:2: `never` is vacuous: its guard can never hold"), "{}", answer.stdout);
}

#[test]
fn queries_are_written_and_cached_and_a_damaged_cache_changes_nothing() {
    let (smt, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [smt_path, cache_path] = [&smt, &cache].map(|folder| folder.path().to_str().unwrap());
    let prove =
        || succeeds(&["prove", "examples/rules/triple.rules", "--emit-smt", smt_path, "--cache-dir", cache_path], "");
    let first = prove();
    let only_file = |folder: &tempfile::TempDir| folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(only_file(&smt)).unwrap().ends_with("(check-sat)\n"));

    let keys = std::fs::read_to_string(only_file(&cache)).unwrap();
    assert_eq!((prove(), std::fs::read_to_string(only_file(&cache)).unwrap()), (first.clone(), keys.clone()));
    std::fs::write(only_file(&cache), [&keys.as_bytes()[..20], b"\xff\n"].concat()).unwrap();
    assert_eq!(prove(), first);
}
