//! Measures lanelaw's code beside llc's, on the example kernels. `./dev bench code` runs it: it prints the tables of the
//! book's figures, and draws their chart anew.

mod chart;
mod measure;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use lanelaw_testing::tools::{Error, Processor, llc_flags, llvm_tool};
use measure::Meter;
use rayon::prelude::*;

const SETS: [&str; 3] = ["kernels", "more-kernels", "held-out-kernels"];
const GROUPS: [&str; 6] = ["flow", "half", "mask", "odd", "plain", "width"];

#[derive(Clone, Copy)]
enum Compiler {
    Lanelaw(&'static [&'static str]),
    Llc(&'static [&'static str]),
}

const OPTIMAL: Compiler = Compiler::Lanelaw(&[]);
const LLC: Compiler = Compiler::Llc(&[]);

impl Compiler {
    fn compile(self, kernel: &Path, target: &str) -> Option<String> {
        let output = match self {
            Compiler::Lanelaw(flags) => Command::new(env!("CARGO_BIN_EXE_lanelaw"))
                .arg("lower")
                .arg(kernel)
                .args(["--target", target])
                .args(flags)
                .output(),
            Compiler::Llc(flags) => Command::new(llvm_tool("llc").unwrap())
                .arg(kernel)
                .args(llc_flags(target))
                .args(flags)
                .args(["-O2", "-o", "-"])
                .output(),
        };
        output.ok().filter(|output| output.status.success()).and_then(|output| String::from_utf8(output.stdout).ok())
    }
}

fn told(figure: Result<u64, Error>) -> Option<u64> {
    figure.inspect_err(|error| eprintln!("{error}")).ok()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn kernels(set: &str) -> Vec<PathBuf> {
    let entries = root().join("examples").join(set).read_dir().unwrap();
    Vec::from_iter(BTreeSet::from_iter(entries.map(|entry| entry.unwrap().path())))
}

/// Each kernel's name, with one figure over another.
struct Ratios(Vec<(String, f64)>);

impl Ratios {
    /// A kernel that lacks a figure is left out, and named.
    fn new(kernels: &[PathBuf], own: &[Option<u64>], other: &[Option<u64>]) -> Ratios {
        let ratio = |(kernel, figures): (&PathBuf, (&Option<u64>, &Option<u64>))| match figures {
            (Some(own), Some(other)) => Some((kernel.file_stem()?.to_str()?.into(), *own as f64 / *other as f64)),
            _ => {
                eprintln!("left out: {}, with the figures {figures:?}", kernel.display());
                None
            }
        };
        Ratios(kernels.iter().zip(own.iter().zip(other)).filter_map(ratio).collect())
    }

    /// The geometric mean of those whose names start so.
    fn mean(&self, group: &str) -> String {
        let logs = Vec::from_iter(self.0.iter().filter(|(name, _)| name.starts_with(group)).map(|(_, it)| it.ln()));
        format!("{:.2}", (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }

    fn row(&self, label: &str, others: [String; 2]) {
        let worst = self.0.iter().map(|(_, ratio)| *ratio).fold(0.0, f64::max);
        let cells =
            [self.mean(""), format!("{worst:.2}")].into_iter().chain(others).chain(GROUPS.map(|it| self.mean(it)));
        println!("| {label} | {} |", Vec::from_iter(cells).join(" | "));
    }
}

/// Prints a target's rows, and gives its ratios.
fn counts(target: &'static str, kernels: &[PathBuf]) -> Ratios {
    let meter = Meter::new(target);
    let count = |compiler: Compiler| -> Vec<Option<u64>> {
        kernels.par_iter().map(|kernel| told(meter.instructions(&compiler.compile(kernel, target)?))).collect()
    };
    let [optimal, mut llc] = [OPTIMAL, LLC].map(count);
    if target == "hexagon-v66" {
        // By default llc keeps short vectors in scalar registers, which is sometimes better and often far worse.
        let widened = count(Compiler::Llc(&["-hexagon-hvx-widen=16"]));
        llc = llc.into_iter().zip(widened).map(|(plain, widened)| plain.into_iter().chain(widened).min()).collect();
    }
    let others = [&["--mode", "fast"], &["--policy", "node-by-node"]].map(|flags| count(Compiler::Lanelaw(flags)));
    let ratios = Ratios::new(kernels, &optimal, &llc);
    ratios.row(&format!("`{target}`"), others.map(|own| Ratios::new(kernels, &own, &llc).mean("")));
    if target == "rvv" {
        let [own, llc] = [Compiler::Lanelaw(&["--features", "+zvfh"]), Compiler::Llc(&["-mattr=+zvfh"])].map(count);
        Ratios::new(kernels, &own, &llc).row("both with Zvfh", Default::default());
    }
    ratios
}

fn times(target: &'static str, kernels: &[PathBuf]) {
    let meter = Meter::new(target);
    let time = |kernel: &PathBuf| [OPTIMAL, LLC].map(|it| told(meter.ticks(&it.compile(kernel, target)?))).into();
    let (own, llc): (Vec<_>, Vec<_>) = kernels.iter().map::<(_, _), _>(time).unzip();
    Ratios::new(kernels, &own, &llc).row(&format!("time of `{target}`"), Default::default());
}

fn main() {
    // x86's code is counted by the host or by Bochs.
    let runs =
        |target: &&str| !target.starts_with("x86") || !matches!(Processor::of(target, 128), Processor::Qemu { .. });
    let (targets, others): (Vec<_>, Vec<_>) = lanelaw_model::target_names().partition(runs);
    others.iter().for_each(|target| eprintln!("left out: {target}, which this host cannot run"));
    let mut rows = Vec::new();
    for set in SETS {
        let kernels = kernels(set);
        println!("\n`examples/{set}`:\n\n| target | mean | worst | fast | node by node | {} |", GROUPS.join(" | "));
        println!("|{}", "---|".repeat(5 + GROUPS.len()));
        rows.extend(
            targets
                .iter()
                .map(|target| chart::Row { label: format!("{target}, {set}"), dots: counts(target, &kernels).0 }),
        );
        targets.iter().filter(|target| **target == "x86-avx2").for_each(|target| times(target, &kernels));
    }
    std::fs::write(root().join("book/src/executed.svg"), chart::svg(&rows)).unwrap();
}
