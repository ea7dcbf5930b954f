//! Each file in `wrong-rules/` has a plausible rule called `wrong`, which must be refuted for the fault that the file
//! names, and its corrected twin `right`, which must be proved.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

fn check(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?;
    let fault = text.lines().find_map(|line| line.strip_prefix("; fault: ")).ok_or("no line starts `; fault: `")?;
    let output = Command::new(env!("CARGO_BIN_EXE_lanelaw"))
        .args(["prove", "--no-cache", "--format=json"])
        .arg(path)
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let [wrong, right] = [0, 1].map(|index| &report["obligations"][index]);
    let is_refuted =
        wrong["verdict"] == "refuted" && wrong["cause"].as_str().is_some_and(|cause| cause.contains(fault));
    let has_inputs = wrong["counterexample"].as_array().is_some_and(|rows| !rows.is_empty());
    if output.status.code() == Some(1) && is_refuted && has_inputs && right["verdict"] == "proved" {
        return Ok(());
    }
    let (path, errors) = (path.display(), String::from_utf8_lossy(&output.stderr));
    Err(format!(
        "expected `wrong` refuted ({fault}) and `right` proved by: lanelaw prove {path}\n{errors}{wrong}\n{right}"
    )
    .into())
}

fn main() -> ExitCode {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/wrong-rules");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let trial = |path: std::path::PathBuf| {
        Trial::test(path.file_stem().unwrap().to_string_lossy().into_owned(), move || check(&path))
    };
    libtest_mimic::run(&Arguments::from_args(), paths.into_iter().map(trial).collect()).exit_code()
}
