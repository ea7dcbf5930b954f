//! `lanelaw legalize`: its IR goes through llc, and is run.

use lanelaw_testing::tools::{llc_assembly, optimized_ir};
use rayon::prelude::*;

use crate::conform::{conform, llc};
use crate::harness::{lanelaw, read, runs_right_as, succeeds};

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

/// Runs what llc makes of a module's `kernel` once it is legalized, against the semantics.
fn runs_right_through_llc(source: &str, target: &str) {
    runs_right_as(&llc_assembly(target, &legalize(source, target)).unwrap(), source, target);
}

#[test]
fn what_llc_compiles_rightly_stays_right_when_it_is_rewritten() {
    let cases = [
        (
            "rvv",
            "%y = load <vscale x 4 x i16>, ptr %b
            %m = icmp slt <vscale x 4 x i16> %y, zeroinitializer
            %v = call <vscale x 4 x i16> @llvm.masked.load(ptr align 2 %a, <vscale x 4 x i1> %m, <vscale x 4 x i16> %y)
            %first = call <4 x i16> @llvm.vector.extract(<vscale x 4 x i16> %v, i64 0)
            store <4 x i16> %first, ptr %out",
        ),
        (
            "hexagon-v66",
            "%from = getelementptr i8, ptr %a, i32 %n
            %v = load <128 x i16>, ptr %from, align 1
            %inside = getelementptr i8, ptr %from, i32 200
            store <66 x i16> splat (i16 5), ptr %inside, align 1
            store <128 x i16> %v, ptr %out, align 1",
        ),
        (
            "hexagon-v66",
            "%any = load <32 x i32>, ptr %b, align 128
            %low = and <32 x i32> %any, splat (i32 63)
            %each = getelementptr i8, ptr %a, <32 x i32> %low
            %v = call <32 x i32> @llvm.masked.gather(<32 x ptr> align 1 %each, <32 x i1> splat (i1 true), <32 x i32> poison)
            store <32 x i32> %v, ptr %out, align 128",
        ),
        (
            "hexagon-v66",
            "%slot = alloca <8 x i32>, align 32
            %v = load <8 x i32>, ptr %a, align 4
            store <8 x i32> %v, ptr %slot, align 32
            store i32 3, ptr %slot, align 4
            br i1 false, label %end, label %between
            between: br label %end
            end: call void @llvm.memcpy(ptr align 4 %out, ptr align 32 %slot, i32 32, i1 false)",
        ),
    ];
    for (target, body) in cases {
        let source = format!("define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{body}\nret void\n}}");
        runs_right_as(&through_llc("fast", &source, target), &source, target);
    }
}

#[test]
fn a_frame_lasts_as_long_as_its_slots_are_used() {
    let source = "define i8 @f(ptr %a, i32 %n, i1 %c) {
      %slot = alloca <8 x i32>, align 32
      %v = load <8 x i32>, ptr %a, align 4
      store <8 x i32> %v, ptr %slot, align 32
      br i1 %c, label %again, label %end
    again:
      %w = add <8 x i32> %v, %v
      store <8 x i32> %w, ptr %slot, align 32
      br label %end
    end:
      %place = getelementptr i8, ptr %slot, i32 %n
      %r = load i8, ptr %place
      ret i8 %r
    }";
    let code = through_llc("fast", source, "hexagon-v66");
    assert!(code.contains("dealloc_return") && !code.contains("= deallocframe"), "{code}");
}

#[test]
fn loads_that_only_a_phi_reads_are_not_lost() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
      entry:
        %beside = getelementptr i8, ptr %b, i32 128
        br label %loop
      loop:
        %turn = phi i32 [ 0, %entry ], [ %next, %loop ]
        %low = phi <32 x i32> [ zeroinitializer, %entry ], [ %first, %loop ]
        %high = phi <32 x i32> [ zeroinitializer, %entry ], [ %second, %loop ]
        %first = load <32 x i32>, ptr %b, align 128
        %second = load <32 x i32>, ptr %beside, align 128
        %next = add i32 %turn, 1
        %again = icmp ult i32 %next, %n
        br i1 %again, label %loop, label %end
      end:
        store <32 x i32> %low, ptr %out, align 128
        store <32 x i32> %high, ptr %a, align 128
        ret void
    }";
    runs_right_through_llc(source, "hexagon-v66");
}

#[test]
fn a_modules_own_function_of_a_librarys_name_is_still_called() {
    let source = "define float @fabsf(float %x) memory(none) { ret float 42.0 }
    define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %x = load <3 x i5>, ptr %a, align 1
        %lane = extractelement <3 x i5> %x, i32 1
        %float = sitofp i5 %lane to float
        %r = call float @fabsf(float %float) nobuiltin
        store float %r, ptr %out
        ret void
    }";
    assert_ne!(legalize(source, "x86-sse2"), source);
    runs_right_through_llc(source, "x86-sse2");
}

#[test]
fn a_funnel_shift_that_llc_gets_wrong_is_rewritten() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %x = load <5 x i32>, ptr %a, align 1
        %y = load <5 x i32>, ptr %b, align 1
        %r = call <5 x i32> @llvm.fshr(<5 x i32> %x, <5 x i32> %y, <5 x i32> <i32 3, i32 3, i32 3, i32 3, i32 0>)
        store <5 x i32> %r, ptr %out, align 1
        ret void
    }";
    runs_right_through_llc(source, "x86-sse2");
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

#[test]
fn a_caller_that_is_left_holds_back_what_it_may_reach_through_a_pointer_or_an_alias() {
    for callee in ["%p", "@alias"] {
        let source = format!(
            "{ODD}@alias = alias i8, ptr @odd\ndefine void @caller(ptr %p) {{\n  fence seq_cst
              call <3 x float> {callee}(<3 x float> zeroinitializer)\n  ret void\n}}\n"
        );
        assert_eq!(legalize(&source, "rvv"), source);
        assert_ne!(legalize(&source.replace("call <3 x float>", "call i8"), "rvv").find(ODD), Some(0));
    }
}

#[test]
fn a_function_that_is_left_gets_the_processor_of_those_that_call_it() {
    let source = "define internal <8 x i32> @same(<8 x i32> %a) { ret <8 x i32> %a }
        define void @caller(ptr %p, bfloat %b) {
          store bfloat %b, ptr %p
          %r = call <8 x i32> @same(<8 x i32> zeroinitializer)
          ret void
        }";
    let legal = legalize(source, "x86-avx2");
    assert!(legal.contains("@same(<8 x i32> %a) #0 { ret <8 x i32> %a }"), "{legal}");
    succeeds(&["check", "-"], &legal);
}

#[test]
fn what_counts_a_functions_parameters_or_blocks_stays_true() {
    let source = "declare ptr @make(i128, ptr, i64) allocsize(2)
        define ptr @sized(i128 %key, ptr %p, i64 %n, bfloat %b) allocsize(2) { ret ptr %p }
        define void @caller(bfloat %b, ptr %p) { store bfloat %b, ptr %p call ptr @make(i128 1, ptr null, i64 8) ret void }
        define x86_vectorcallcc void @named(<2 x float> %a, <8 x float> %b) { ret void }
        @block = global ptr blockaddress ( @jumps , %next)
        define bfloat @jumps(bfloat %b) { br label %next next: ret bfloat %b }";
    let code = through_llc("fast", source, "x86-sse2");
    assert!(code.contains("named@@40"), "{code}");
}

/// SSE2 selects by `((a ^ b) & m) ^ b`, which gives `a` only if `b` is the same both times.
#[test]
fn lanes_that_hold_anything_do_not_spoil_a_select() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
          %x = sitofp i32 %n to float
          %few = insertelement <4 x float> poison, float %x, i32 0
          %all = load <4 x float>, ptr %b
          %count = insertelement <4 x i32> splat (i32 1), i32 %n, i32 0
          %mask = icmp sgt <4 x i32> %count, zeroinitializer
          %chosen = select <4 x i1> %mask, <4 x float> %all, <4 x float> %few
          %lane = extractelement <4 x float> %chosen, i32 1
          store float %lane, ptr %out
          ret void
        }";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    let compiler = format!(
        "'{}' legalize --all -t x86-sse2 {{in}} | {} -o {{out}}",
        env!("CARGO_BIN_EXE_lanelaw"),
        llc("x86-sse2")
    );
    conform("x86-sse2", &compiler, &[file.path().to_str().unwrap(), "--only", "user/"]).assert_clean(1);
}

#[test]
fn llc_is_told_nothing_false_of_an_object() {
    let allocated = "declare noalias ptr @make(i32) allocsize(0)
        define void @f(ptr %out, i32 %i) {
          %p = call noalias ptr @make(i32 16)
          call void @f(ptr %p, i32 0)
          %before = load <4 x i32>, ptr %p, align 128
          %lane = getelementptr i32, ptr %p, i32 %i
          store i32 1, ptr %lane
          %after = load <4 x i32>, ptr %p, align 128
          %change = sub <4 x i32> %after, %before
          store <4 x i32> %change, ptr %out, align 128
          ret void
        }";
    let code = through_llc("fast", allocated, "hexagon-v66");
    assert_eq!(code.matches("= vmem(").count(), 2, "{code}");

    let offset = "@offset = external global i8
        define void @f(ptr %p, <4 x i32> %v) {
          %q = getelementptr i8, ptr %p, i64 ptrtoint (ptr @offset to i64)
          store <4 x i32> %v, ptr %q
          ret void
        }";
    let legal = succeeds(&["legalize", "-", "--all", "--target", "rvv"], offset);
    assert!(legal.contains("inttoptr"), "{legal}");

    let copied = "declare void @g(ptr)
        define void @f(ptr byval([64 x i8]) align 64 %copy, bfloat %b) { store bfloat %b, ptr %copy call void @g(ptr %copy) ret void }";
    assert!(through_llc("fast", copied, "x86-sse2").contains("andq\t$-64, %rsp"));
}
