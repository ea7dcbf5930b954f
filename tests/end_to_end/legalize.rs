//! `lanelaw legalize`: its IR goes through llc, and is run.

use lanelaw_testing::tools::{llc_assembly, optimized_ir};
use rayon::prelude::*;

use crate::conform::{conform, llc};
use crate::harness::{lanelaw, read, succeeds};

const ODD: &str =
    "define <3 x float> @odd(<3 x float> %a) {\n  %b = fadd <3 x float> %a, %a\n  ret <3 x float> %b\n}\n";
const PLAIN: &str = "define <4 x i32> @plain(<4 x i32> %a) #0 {\n  %b = add nsw <4 x i32> %a, %a, !note !0 ; kept\n  ret <4 x i32> %b\n}\n";
const REST: &str =
    "@t = thread_local global i32 1, section \"mine\"\nattributes #0 = { nounwind }\n!0 = !{!\"text\"}\n";

fn legalize(source: &str, target: &str) -> String {
    succeeds(&["legalize", "-", "--target", target], source)
}

/// What llc makes of a module in which every function with a vector is rewritten.
pub fn through_llc(mode: &str, source: &str, target: &str) -> String {
    llc_assembly(target, &succeeds(&["legalize", "-", "--all", "--mode", mode, "--target", target], source)).unwrap()
}

#[test]
fn random_functions_and_calls_give_the_same_results_through_llc() {
    for target in lanelaw_model::target_names() {
        // llc miscounts some hardware loops, with or without lanelaw.
        let flag = if target == "hexagon-v66" { "-disable-hexagon-hwloops" } else { "" };
        let compiler = format!(
            "'{}' legalize --all --mode fast -t {target} {{in}} | {} {flag} -o {{out}}",
            env!("CARGO_BIN_EXE_lanelaw"),
            llc(target)
        );
        conform(target, &compiler, &["--language", "ir", "--random", "30", "--only", "random/", "--only", "several"])
            .assert_clean(60);
    }
}

#[test]
fn a_wide_call_is_in_zmm0_and_check_finds_nothing() {
    let legal = succeeds(&["legalize", "examples/problems/wide-call.ll"], "");
    let code = llc_assembly("x86-avx512", &legal).unwrap();
    assert!(code.contains("%zmm0") && !code.contains("%ymm1"), "{code}");
    assert_eq!(lanelaw(&["check", "examples/problems/wide-call.ll"], "").code, 1);
    succeeds(&["check", "-"], &legal);
}

#[test]
fn a_mask_crosses_its_phi_in_whole_lanes() {
    let legal = legalize(&read("examples/problems/mask-across-blocks.ll"), "x86-avx2");
    let phis =
        Vec::from_iter(legal.lines().filter_map(|line| line.split_once("= phi ")?.1.split_once(" [")).map(|it| it.0));
    assert_eq!(phis, ["<4 x i64>"], "{legal}");
    assert!(legal.lines().all(|line| line.starts_with(';') || !line.contains("x i1>")), "{legal}");
}

#[test]
fn what_gains_nothing_or_is_not_handled_keeps_every_byte() {
    let foreign = "define void @foreign(<8 x half> %h) {\n\tcall void asm \"nop\", \"\"()\r\n  ret void\n}\n";
    assert_eq!(legalize(&[PLAIN, REST].concat(), "x86-sse2"), [PLAIN, REST].concat());
    let answer = lanelaw(&["legalize", "-", "--target", "rvv", "--function", "odd"], &[PLAIN, ODD, REST].concat());
    assert!(answer.stdout.contains(PLAIN) && !answer.stdout.contains("<3 x float>"), "{}", answer.stdout);

    let answer = lanelaw(&["legalize", "-", "--target", "x86-avx512"], &[foreign, PLAIN, ODD, REST].concat());
    assert!(
        [foreign, PLAIN, REST].iter().all(|part| answer.stdout.contains(part)) && !answer.stdout.contains(ODD),
        "{}",
        answer.stdout
    );
    assert!(
        answer.code == 0 && answer.stderr.contains("<stdin>:2:12: note: @foreign is left as it was"),
        "{}",
        answer.stderr
    );
    llc_assembly("x86-avx512", &answer.stdout).unwrap();
}

#[test]
fn both_sides_of_a_call_are_rewritten_or_neither_is() {
    let caller = "define void @caller(ptr %p) {\n  call void asm \"nop\", \"\"()\n  %r = call <3 x float> @odd(<3 x float> zeroinitializer)\n  ret void\n}\n";
    let answer = lanelaw(&["legalize", "-", "--target", "rvv"], &[ODD, caller].concat());
    assert_eq!(answer.stdout, [ODD, caller].concat());
    assert!(
        answer.stderr.contains("it must agree with @caller")
            && answer.stderr.contains("warning: llc has the result of @odd"),
        "{}",
        answer.stderr
    );
    assert_eq!(lanelaw(&["legalize", "-", "--target", "rvv", "--abi", "strict"], ODD).code, 1);
}

#[test]
fn clangs_module_keeps_valid_debug_information() {
    ["x86-sse2", "x86-avx512"].par_iter().for_each(|target| {
        let ir = optimized_ir(target, &read("tests/loops/loops.c")).unwrap();
        assert!(through_llc("fast", &ir, target).contains(".debug_info"));
    });
}
