//! Measures both modes beside llc, as whole processes: CPU time, peak memory, growth with size, and the cost of what
//! each mode chooses. `./dev bench speed` runs it. Given `.ll` files that name their targets, it measures just those.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lanelaw_testing::long::{self, Shape};
use lanelaw_testing::{random, tools};
use wait4::Wait4;

const TARGETS: [(&str, &str); 6] = [
    ("x86-sse2", "-mtriple=x86_64-linux-gnu -mcpu=x86-64"),
    ("x86-sse4", "-mtriple=x86_64-linux-gnu -mcpu=x86-64-v2"),
    ("x86-avx2", "-mtriple=x86_64-linux-gnu -mcpu=x86-64-v3"),
    ("x86-avx512", "-mtriple=x86_64-linux-gnu -mcpu=x86-64-v4"),
    ("hexagon-v66", "-mtriple=hexagon-unknown-linux-musl -mcpu=hexagonv66 -mattr=+hvxv66,+hvx-length128b"),
    ("rvv", "-mtriple=riscv64-linux-gnu -mattr=+m,+a,+f,+d,+c,+v"),
];

/// The least of so many runs counts.
const RUNS: usize = 5;
const RANDOM_FUNCTIONS: u64 = 60;

#[derive(Clone, Copy)]
struct Usage {
    milliseconds: f64,
    megabytes: f64,
}

/// The commands take turns, so that a slow spell of the machine falls on all alike.
fn measure<const N: usize>(mut commands: [Command; N]) -> [Usage; N] {
    let run = |command: &mut Command| {
        let used = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
        assert!(used.status.success(), "{command:?} failed");
        let milliseconds = 1e3 * (used.rusage.utime + used.rusage.stime).as_secs_f64();
        Usage { milliseconds, megabytes: used.rusage.maxrss as f64 / 1e6 }
    };
    let rounds = [(); RUNS].map(|()| commands.each_mut().map(run));
    let least =
        |index: usize| rounds.iter().map(|it| it[index]).min_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
    std::array::from_fn(|index| least(index).unwrap())
}

fn as_it_says(verb: &str, file: &Path, mode: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanelaw"));
    command.arg(verb).arg(file).args(["--mode", mode]);
    command
}

fn lanelaw(verb: &str, file: &Path, target: &str, mode: &str) -> Command {
    let mut command = as_it_says(verb, file, mode);
    command.args(["--target", target]);
    command
}

fn llc(file: &Path, flags: &str, level: &str) -> Command {
    let mut command = Command::new(tools::llvm_tool("llc").unwrap());
    command.arg(file).args(flags.split_whitespace()).args([level, "-o", "-"]);
    command
}

/// One module with so many copies of each example kernel.
fn kernels(copies: usize) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/kernels");
    let paths = BTreeSet::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    let sources = Vec::from_iter(paths.iter().map(|path| std::fs::read_to_string(path).unwrap()));
    random::joined(sources.iter().cycle().take(copies * sources.len()).cloned())
}

/// For each function, its cost and that of node-by-node choice.
fn costs(file: &Path, target: &str, mode: &str) -> Vec<[Option<f64>; 2]> {
    let output = lanelaw("explain", file, target, mode).args(["--format", "json"]).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let functions = report["functions"].as_array().unwrap().iter();
    functions.map(|function| ["cost", "node_by_node_cost"].map(|key| function[key].as_f64())).collect()
}

fn quality(file: &Path, target: &str) -> String {
    let pairs = Vec::from_iter(costs(file, target, "fast").into_iter().zip(costs(file, target, "optimal")));
    let mean = |other: usize| {
        let logs = Vec::from_iter(pairs.iter().filter_map(|(fast, optimal)| Some((fast[0]? / optimal[other]?).ln())));
        (logs.iter().sum::<f64>() / logs.len() as f64).exp()
    };
    let own = pairs.iter().filter(|(fast, _)| fast[1].is_some() && fast[0] > fast[1]).count();
    let searched = pairs.iter().filter(|(fast, optimal)| optimal[1].is_some() && fast[0] > optimal[1]).count();
    format!("{:.3} | {:.2} | {own} of {count} | {searched} of {count}", mean(0), mean(1), count = pairs.len())
}

fn heading(title: &str, columns: &str) {
    println!("\n{title}\n\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

const COMPARED: &str = "ms | llc's ms | times as fast | MB | llc's MB";

fn compare(name: impl std::fmt::Display, commands: [Command; 2]) {
    let [own, other] = measure(commands);
    let ([a, b], speedup) = ([own, other].map(|it| it.milliseconds), other.milliseconds / own.milliseconds);
    println!("| `{name}` | {a:.0} | {b:.0} | {speedup:.2} | {:.0} | {:.0} |", own.megabytes, other.megabytes);
}

fn main() {
    let given = Vec::from_iter(std::env::args_os().skip(1).filter(|it| it != "--bench").map(PathBuf::from));
    if given.is_empty() {
        return own_modules();
    }
    for (mode, level) in [("fast", "-O0"), ("optimal", "-O2")] {
        heading(&format!("--mode {mode} and llc {level}"), &format!("file | {COMPARED}"));
        for file in &given {
            compare(file.file_name().unwrap().display(), [as_it_says("lower", file, mode), llc(file, "", level)]);
        }
    }
}

fn own_modules() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: String| -> PathBuf {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let modules = [1, 4, 20].map(|copies| (copies, file(&format!("{copies}.ll"), kernels(copies))));
    let line =
        file("line.ll", "define <4 x i32> @f(<4 x i32> %a) { %b = add <4 x i32> %a, %a ret <4 x i32> %b }".into());

    for (mode, level, module) in [("fast", "-O0", 2), ("fast", "-O0", 0), ("optimal", "-O2", 1)] {
        let (copies, module) = &modules[module];
        heading(&format!("--mode {mode} and llc {level}, on {copies} of each kernel"), &format!("target | {COMPARED}"));
        for (target, flags) in TARGETS {
            compare(target, [lanelaw("lower", module, target, mode), llc(module, flags, level)]);
        }
    }

    heading(
        "--mode fast on one line, and on 100,000 instructions against 10,000",
        "target | one line, ms | shape | ms | MB | growth in time | in memory",
    );
    for (target, _) in TARGETS {
        let least = measure([lanelaw("lower", &line, target, "fast")])[0].milliseconds;
        for shape in Shape::ALL {
            let files = [10_000, 100_000].map(|size| file(&format!("long-{size}.ll"), long::function(shape, size)));
            let [small, large] = measure(files.each_ref().map(|file| lanelaw("lower", file, target, "fast")));
            let (time, memory) = (large.milliseconds / small.milliseconds, large.megabytes / small.megabytes);
            println!(
                "| `{target}` | {least:.1} | {shape:?} | {:.0} | {:.0} | {time:.1} | {memory:.1} |",
                large.milliseconds, large.megabytes
            );
        }
    }

    let functions = file("random.ll", random::joined((0..RANDOM_FUNCTIONS).map(random::function)));
    let columns = "over optimal | over the search's node by node | above its own | above the search's";
    heading(
        "The cost of --mode fast, on the kernels and on random functions",
        &format!("target | {columns} | {columns}"),
    );
    for (target, _) in TARGETS {
        println!("| `{target}` | {} | {} |", quality(&modules[0].1, target), quality(&functions, target));
    }
}
