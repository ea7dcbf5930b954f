//! Every kernel's code leaves in memory what the semantics does.

use lanelaw_testing::random::Inputs;
use rayon::prelude::*;

use crate::harness::{X86, assert_same, execute, link, lower_in, processor, read, sources, succeeds};

fn check(targets: &[&str], flags: &[&str]) {
    check_code("examples/kernels", targets, &flags.join(" "), |source, target| {
        succeeds(&[&["lower", "-", "--target", target], flags].concat(), source)
    });
}

fn check_code(folder: &str, targets: &[&str], how: &str, compile: impl Fn(&str, &str) -> String + Sync) {
    let inputs: Vec<Inputs> = (0..4).map(|seed| Inputs { n: 8, ..Inputs::new(seed) }).collect();
    sources(folder).par_iter().for_each(|path| {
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
    check_code("examples/kernels", &["x86-sse2", "x86-avx512", "hexagon-v66", "rvv"], "legalized", |source, target| {
        crate::legalize::through_llc("fast", source, target)
    });
}

#[test]
fn more_kernels_run_right() {
    let fast = |source: &str, target: &str| lower_in("fast", source, target);
    check_code("examples/more-kernels", &["x86-sse2", "x86-avx512", "hexagon-v66", "rvv"], "fast", fast);
    // One of these rounds ties to `half`, which Bochs gets wrong, so AVX2 stands in for AVX-512.
    check_code("examples/held-out-kernels", &["x86-sse2", "x86-avx2", "hexagon-v66", "rvv"], "fast", fast);
}

/// The search prices a gather of each byte from a register of its own.
#[test]
fn a_gather_of_many_sources_ends_on_hexagon() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %wide = load <64 x i16>, ptr %a
        %odd = trunc <64 x i16> %wide to <64 x i12>
        %bytes = bitcast <64 x i12> %odd to <96 x i8>
        store <96 x i8> %bytes, ptr %out
        ret void
    }";
    let (target, inputs) = ("hexagon-v66", [Inputs::new(0)]);
    let program = link(target, &[("kernel.s", &lower_in("optimal", source, target))]);
    let expected = inputs[0].expected(&lanelaw_spec::text::read(source, None).unwrap());
    assert_same(&execute(&processor(target), &program, &inputs)[0], &expected, source);
}
