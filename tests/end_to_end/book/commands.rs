//! Runs each `console` block. A line of `...` stands for any lines, and one that ends in `...` for any rest.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use lanelaw_testing::tools::llvm_tool;
use rayon::prelude::*;
use tempfile::TempDir;

use super::{pages, root};
use crate::harness::succeeds;

/// A folder like a checkout, in which `./dev run` and `lanelaw` are the binary under test.
fn checkout() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let link = |name: &str, to: &Path| symlink(to, folder.path().join(name)).unwrap();
    ["examples", "tests"].into_iter().for_each(|name| link(name, &root().join(name)));
    ["clang", "llc", "opt"].into_iter().for_each(|name| link(name, &llvm_tool(name).unwrap()));
    link("lanelaw", Path::new(env!("CARGO_BIN_EXE_lanelaw")));
    link("kernel.ll", &root().join("examples/kernels/mask-depth-test.ll"));
    std::fs::write(folder.path().join("dev"), "#!/bin/sh\ntest \"$1\" = run && shift && exec lanelaw \"$@\"\n")
        .unwrap();
    std::fs::set_permissions(folder.path().join("dev"), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

/// Whether it succeeds, and all that it writes.
fn shell(folder: &TempDir, command: &str) -> (bool, String) {
    let (mut shell, path) =
        (Command::new("bash"), format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap()));
    shell.args(["-o", "pipefail", "-c", &format!("exec 2>&1; {command}")]).current_dir(folder).env("PATH", path);
    let output = shell.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

fn matches(shown: &[&str], written: &[&str]) -> bool {
    match (shown, written) {
        ([first, rest @ ..], _) if first.trim() == "..." => {
            (0..=written.len()).any(|skipped| matches(rest, &written[skipped..]))
        }
        ([first, rest @ ..], [line, lines @ ..]) => {
            first.strip_suffix("...").map_or(*first == line.trim_end(), |start| line.starts_with(start))
                && matches(rest, lines)
        }
        _ => shown.is_empty() && written.is_empty(),
    }
}

#[test]
fn every_command_gives_the_output_that_is_shown() {
    let faults = |(path, text): &(std::path::PathBuf, String)| {
        assert!(!text.contains("```sh"), "{}: write commands in a `console` block", path.display());
        let (folder, blocks) =
            (checkout(), text.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0));
        let fault = |session: &str| {
            let lines = Vec::from_iter(session.lines());
            let (succeeded, written) = shell(&folder, lines[0]);
            let is_as_shown =
                matches(&lines[1..], &Vec::from_iter(written.lines())) && succeeded != session.contains("error:");
            (!is_as_shown).then(|| format!("{}: $ {}\n{written}", path.display(), lines[0]))
        };
        Vec::from_iter(blocks.flat_map(|block| block.split("\n$ ").skip(1)).filter_map(fault))
    };
    let faults: Vec<String> = pages().par_iter().flat_map(faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The commands that `--help` lists.
pub fn names() -> Vec<String> {
    let help = succeeds(&["--help"], "");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").map(String::from).collect()
}

#[test]
fn the_example_in_each_help_works() {
    // Another test runs `derive --check`, which takes a minute.
    names().par_iter().filter(|name| *name != "derive").for_each(|name| {
        let help = succeeds(&[name, "--help"], "");
        let example = help.split_once("Example:\n").unwrap_or_else(|| panic!("{name} has no example")).1;
        let (succeeded, written) = shell(&checkout(), example);
        assert!(succeeded && example.trim().starts_with(&format!("lanelaw {name}")), "{example}{written}");
    });
}

#[test]
fn a_closed_pipe_is_quiet_and_a_mistyped_target_gets_a_suggestion() {
    let folder = checkout();
    assert_eq!(
        shell(&folder, "(sleep 0.2; lanelaw completions bash; lanelaw man; lanelaw targets) | true"),
        (true, String::new())
    );
    let (_, written) = shell(&folder, "lanelaw lower kernel.ll -t x86-avx52; lanelaw lower missing.ll");
    assert!(written.contains("similar value exists: 'x86-avx512'") && !written.contains('\x1b'), "{written}");
}
