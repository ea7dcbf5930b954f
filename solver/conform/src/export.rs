//! Tests as plain files with their expected values in comments, and the script that runs them without lanelaw.

use std::fmt::Write;

use lanelaw_spec::interpret::Byte;

use crate::bench::Bench;
use crate::machine::{CLANG_FLAGS, Processor, START, quoted, target_flags};
use crate::suite::Suite;
use crate::test::{Test, sides};
use crate::trials::{BUFFERS, Trial};

/// The first line of each test. Its number is that of the format.
const HEADER: &str = "lanelaw conform test 1";
/// A test that fills whole buffers keeps fewer trials, so as to have about so many bytes of input at most.
const INPUT_BYTES: usize = 16 << 10;

/// The script cannot use Bochs.
const NEEDS_AVX512: &str = "[ -n \"$RUNNER\" ] || grep -qw avx512vl /proc/cpuinfo || { echo 'this host lacks AVX-512; set RUNNER' >&2; exit 2; }\n";

/// A name and its contents.
pub type File = (String, String);

/// The files of a test. `only` keeps one trial alone, and `remarks` go before the code.
pub fn files(bench: &Bench, stem: &str, test: &Test, only: Option<usize>, remarks: &str) -> Vec<File> {
    let (language, trials) = (bench.language(), bench.trials(test).map(|trials| trials.all).unwrap_or_default());
    let ((theirs, ours), comment) = (sides([test], language), language.comment());
    let Ok(ours) = ours.map(|ours| bench.platform.lowered(&ours)).transpose() else { return Vec::new() };
    let Some(bytes) = trials.first().map(|trial| trial.before.concat().len()) else { return Vec::new() };
    let commented = |text: &str| String::from_iter(text.lines().map(|line| format!("{comment} {line}\n")));
    let kept: String = trials
        .iter()
        .skip(only.unwrap_or(0))
        .take(only.map_or(INPUT_BYTES.div_ceil(bytes), |_| 1))
        .map(spelled)
        .collect();
    let text = [
        commented(&format!("{HEADER}\n{remarks}")),
        theirs,
        "\n".into(),
        commented(&format!("entry: {}\n{kept}", test.symbol(0))),
    ];
    [(format!("{stem}.{}", language.extension()), text.concat())]
        .into_iter()
        .chain(ours.map(|ours| (format!("{stem}.peer.s"), ours)))
        .collect()
}

fn spelled(Trial { n, before, after }: &Trial) -> String {
    let mut text = format!("trial: {n}\n");
    for ((name, before), after) in BUFFERS.iter().zip(before).zip(after) {
        let field = |field: fn(&Byte) -> u8| hex::encode(Vec::from_iter(after.iter().map(field)));
        let is_same = before.iter().copied().map(Byte::exactly).eq(after.iter().copied());
        let change = if is_same {
            String::new()
        } else {
            format!(" {} {}", field(|byte| byte.bits), field(|byte| !byte.unconstrained()))
        };
        writeln!(text, "buffer {name}: {}{change}", hex::encode(before)).expect("strings grow");
    }
    text
}

/// What runs the files of tests.
pub fn runner(bench: &Bench) -> Vec<File> {
    let platform = bench.platform;
    let settings = [
        ("COMPILER", bench.command.clone()),
        ("RUNNER", bench.processor.prefix()),
        ("CLANG_FLAGS", [target_flags(platform.target), &CLANG_FLAGS].concat().join(" ")),
        ("TIMEOUT", bench.limits.time.as_secs_f64().to_string()),
    ];
    let settings: String =
        settings.map(|(name, value)| format!("[ -n \"${{{name}+set}}\" ] || {name}={}\n", quoted(value))).concat();
    let guard = if bench.processor == Processor::Bochs { NEEDS_AVX512 } else { "" };
    let script = include_str!("run.sh").replace("# settings\n", &(settings + guard));
    vec![
        ("run.sh".into(), script),
        ("runtime/check.c".into(), [START, include_str!("kept.c"), include_str!("check.c")].concat()),
        ("runtime/helpers.s".into(), bench.helpers.clone()),
    ]
}

/// The whole suite, as paths within a folder and their contents.
pub fn export(bench: &Bench, suite: &Suite) -> Vec<(String, String)> {
    use rayon::prelude::*;
    let safe = |test: &Test| test.name().replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let each = suite.tests.par_iter().enumerate().flat_map_iter(|(number, test)| {
        let stem = format!("{number:04}-{:.100}", safe(test));
        files(bench, &stem, test, None, &format!("{} on {}", test.name(), bench.platform.target))
    });
    each.chain(runner(bench)).collect()
}
