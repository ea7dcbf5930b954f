//! What clang and rustc really write is lowered, linked with their own code, and does what their own code does.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::{optimized_ir, rustc};
use rayon::prelude::*;

use crate::harness::{MODES, X86, assert_same, execute, link, lower_in, processor, read};

/// `ir` and the file `theirs` are the same functions, which `kernel` picks from by the low byte of `n`.
fn agrees(target: &str, ir: &str, theirs: (&str, &str), others: &[(&str, &str)], functions: u32) {
    assert!(ir.contains(" x i") && ir.contains("!dbg"), "{ir}");
    let calls = (0..functions).flat_map(|function| [0, 7, 64, 199].map(|count| count << 8 | function));
    let inputs = Vec::from_iter(calls.map(|n| Inputs { n, ..Inputs::new(n.into()) }));
    let run = |file| execute(&processor(target), &link(target, &[&[file], others].concat()), &inputs);
    let expected = run(theirs);
    for (mode, code) in &MODES.map(|mode| (mode, lower_in(mode, ir, target))) {
        for ((found, expected), inputs) in run(("lowered.s", code)).iter().zip(&expected).zip(&inputs) {
            assert_same(found, expected, &format!("{} on {target}, {mode}, with n = {:#x}", theirs.0, inputs.n));
        }
    }
}

#[test]
fn clangs_loops_run_right() {
    let source = read("tests/loops/loops.c");
    X86.par_iter()
        .for_each(|target| agrees(target, &optimized_ir(target, &source).unwrap(), ("loops.c", &source), &[], 25));
}

#[test]
fn clangs_structs_and_vectors_cross_calls_both_ways() {
    let source = read("tests/loops/signatures.c");
    let caller = format!("#define CALLER\n{source}");
    Vec::from_iter(lanelaw_model::target_names()).par_iter().for_each(|target| {
        agrees(target, &optimized_ir(target, &source).unwrap(), ("signatures.c", &source), &[("caller.c", &caller)], 1);
    });
}

#[test]
fn rustcs_loops_structs_and_vectors_run_right() {
    let source = read("tests/loops/loops.rs");
    ["x86-sse2", "x86-avx2"].par_iter().for_each(|target| {
        let [ir, theirs] = ["llvm-ir", "asm"].map(|form| rustc(target, &["--emit", form, "-g"], &source).unwrap());
        let caller = rustc(target, &["--emit", "asm", "--cfg", "caller"], &source).unwrap();
        agrees(
            target,
            &ir,
            ("rustc.s", &theirs),
            &[("caller.s", &caller), ("unused.c", "void rust_eh_personality(void) {}")],
            9,
        );
    });
}
