//! Every kernel's code leaves in memory what the semantics does.

use lanelaw_testing::random::Inputs;
use rayon::prelude::*;

use crate::harness::{X86, assert_same, execute, link, processor, read, sources, succeeds};

fn check(targets: &[&str], flags: &[&str]) {
    check_code(targets, &flags.join(" "), |source, target| {
        succeeds(&[&["lower", "-", "--target", target], flags].concat(), source)
    });
}

fn check_code(targets: &[&str], how: &str, compile: impl Fn(&str, &str) -> String + Sync) {
    let inputs: Vec<Inputs> = (0..4).map(|seed| Inputs { n: 8, ..Inputs::new(seed) }).collect();
    sources("examples/kernels").par_iter().for_each(|path| {
        let source = read(path);
        let module = lanelaw_spec::text::read(&source, None).unwrap();
        let expected: Vec<_> = inputs.iter().map(|inputs| inputs.expected(&module)).collect();
        for target in targets {
            let program = link(target, &[("kernel.s", &compile(&source, target))]);
            for (found, expected) in execute(&processor(target), &program, &inputs).iter().zip(&expected) {
                assert_same(found, expected, &format!("{} --target {target} {how}", path.display()));
            }
        }
    });
}

#[test]
fn kernels_run_right() {
    check(&[&X86[..], &["hexagon-v66", "rvv"]].concat(), &[]);
}

#[test]
fn kernels_run_right_in_fast_mode() {
    check(&[&X86[..], &["hexagon-v66", "rvv"]].concat(), &["--mode", "fast"]);
    check(&["x86-avx512"], &["--mode", "fast", "--prefer-width", "128"]);
}

#[test]
fn kernels_run_right_node_by_node() {
    check(&["x86-sse4"], &["--policy", "node-by-node"]);
}

#[test]
fn kernels_run_right_at_a_preferred_width() {
    check(&["x86-avx512"], &["--prefer-width", "256"]);
}

#[test]
fn kernels_run_right_with_no_budget() {
    check(&["x86-avx2"], &["--budget", "0"]);
}

#[test]
fn kernels_run_right_through_llc() {
    check_code(&["x86-sse2", "x86-avx512", "hexagon-v66", "rvv"], "legalized", |source, target| {
        crate::legalize::through_llc("fast", source, target)
    });
}
