//! `lanelaw verify`, on lanelaw's own assembly and on llc's.

use lanelaw_testing::tools::llc_assembly;
use rayon::prelude::*;
use serde_json::Value;

use crate::harness::{Answer, MODES, lanelaw, lower, read, sources, succeeds};

pub fn verify(source: &str, assembly: &str, flags: &[&str]) -> Answer {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, assembly).unwrap();
    lanelaw(&[&["verify", "-", "--no-cache", "--asm", file.path().to_str().unwrap()], flags].concat(), source)
}

fn verify_llc(path: &str, target: &str) -> Answer {
    let source = read(path);
    verify(&source, &llc_assembly(target, &source).unwrap(), &["--target", target])
}

#[test]
fn kernels_and_problems_verify() {
    let paths = [sources("examples/kernels"), sources("examples/problems")].concat();
    paths.par_iter().for_each(|path| {
        let (is_scalable, path) = (read(path).contains("vscale"), path.to_str().unwrap());
        let targets = lanelaw_model::target_names().filter(|&target| !is_scalable || target == "rvv");
        for (target, mode) in targets.flat_map(|target| MODES.map(|mode| (target, mode))) {
            let said = succeeds(
                &["verify", path, "-t", target, "--mode", mode, "--cache-dir", env!("CARGO_TARGET_TMPDIR")],
                "",
            );
            assert!(said.contains(": proved"), "{said}");
        }
    });
}

#[test]
fn the_c_library_is_called_for_each_lane() {
    let source = "define <2 x float> @f(<2 x float> %y, <2 x float> %x) {
          %angle = call <2 x float> @llvm.atan2.v2f32(<2 x float> %y, <2 x float> %x)
          %r = call <2 x float> @llvm.tanh.v2f32(<2 x float> %angle)
          ret <2 x float> %r
        }";
    let code = lower(source, "x86-sse2");
    assert_eq!(["callq atan2f@", "callq tanhf@"].map(|call| code.matches(call).count()), [2, 2], "{code}");
    assert_eq!(verify(source, &code, &["--target", "x86-sse2"]).code, 0);
    let swapped = source.replace("(<2 x float> %y, <2 x float> %x)\n", "(<2 x float> %x, <2 x float> %y)\n");
    assert_ne!(verify(&swapped, &code, &["--target", "x86-sse2"]).code, 0);
}

#[test]
fn llc_is_refuted_where_it_is_wrong() {
    let faults = [
        ("examples/problems/wide-call.ll", "x86-avx512", "lane 8 of argument 1 of @_ZGVeN16v_scale, in zmm0,"),
        ("tests/cases/mask-to-bits.ll", "hexagon-v66", "of the store on line"),
        ("examples/kernels/plain-murmur-mix.ll", "hexagon-v66", "of the store on line"),
    ];
    for (path, target, words) in faults {
        let Answer { code, stdout, .. } = verify_llc(path, target);
        assert!(code == 1 && stdout.contains(": refuted") && stdout.contains(words), "{path}: {stdout}");
        assert!(stdout.contains("memory at 0x"), "the inputs are shown: {stdout}");
    }
}

#[test]
fn llc_is_proved_where_it_is_right() {
    let kernels = [
        "half-bf16-quantize",
        "mask-chroma-key",
        "mask-null-coalesce",
        "mask-relu-grad",
        "odd-mat3-mul",
        "width-unsharp256",
    ];
    for (kernel, target) in kernels.into_iter().flat_map(|kernel| [(kernel, "x86-avx2"), (kernel, "rvv")]) {
        let Answer { code, stdout, .. } = verify_llc(&format!("examples/kernels/{kernel}.ll"), target);
        assert_eq!(code, 0, "{kernel} on {target}: {stdout}");
        assert_eq!(stdout.contains("trusts the contract of `__truncsfbf2`"), kernel.contains("bf16"), "{stdout}");
        assert_eq!(stdout.contains("at VLEN 128 and 256"), target == "rvv", "{stdout}");
    }
}

#[test]
fn a_loop_without_an_invariant_is_only_bounded() {
    let source = read("examples/kernels/plain-saxpy.ll");
    let assembly = lower(&source, "x86-avx2");
    let bare = Vec::from_iter(assembly.lines().filter(|line| !line.starts_with('#'))).join("\n");
    let Answer { code, stdout, .. } = verify(&source, &bare, &["-t", "x86-avx2", "--bound", "3"]);
    assert!(code == 3 && stdout.contains(": bounded") && stdout.contains("at most 3 times"), "{stdout}");
}

const ADD: &str =
    "define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b) {\n  %c = add <4 x i32> %a, %b\n  ret <4 x i32> %c\n}";

#[test]
fn each_answer_has_its_exit_code_and_its_line() {
    let answers = [
        ("f:\n\tpaddd %xmm1, %xmm0\n\tretq\n", 0, "proved", 0, ""),
        ("\u{feff}f: # first\r\n  paddd %xmm1,%xmm0 /* sum */; ret", 0, "proved", 0, ""),
        ("f:\n\tpaddw %xmm1, %xmm0\n\tretq\n", 1, "refuted", 3, "of the result, in xmm0, is 0x"),
        ("f:\n\tpaddd %xmm1, %xmm0\n\tmovq %rdi, %rbx\n\tretq\n", 1, "refuted", 4, "it does not give back rbx"),
        ("f:\n\tpaddd %xmm1, %xmm0\n\tmovq %rdi, 8(%rsp)\n\tretq\n", 1, "refuted", 3, "memory that is not its own"),
        ("f:\n\taesenc %xmm1, %xmm0\n\tretq\n", 3, "unknown", 2, "`aesenc %xmm1, %xmm0` is outside the model"),
    ];
    for (assembly, code, conclusion, line, words) in answers {
        let answer = verify(ADD, assembly, &["-t", "x86-sse2", "--format", "json"]);
        let function = &serde_json::from_str::<Value>(&answer.stdout).unwrap()["functions"][0];
        let found =
            (answer.code, function["conclusion"].as_str().unwrap(), function["reason"]["line"].as_u64().unwrap_or(0));
        assert_eq!(found, (code, conclusion, line), "{assembly}");
        assert!(function["reason"]["text"].as_str().unwrap_or("").contains(words), "{function}");
    }
    assert_eq!(verify(ADD, "g:\n\tretq\n", &["-t", "x86-sse2"]).code, 3);
    assert_eq!(verify(ADD, "f:\nf:\n", &["-t", "x86-sse2"]).code, 2);
    assert_eq!(verify(ADD, "f: paddd %xmm1, %xmm0 # hides\r ud2\nretq", &["-t", "x86-sse2"]).code, 2);
}

#[test]
fn a_load_that_may_fault_is_not_proved() {
    let source = "define i32 @f(ptr %p) {\n  %x = load i32, ptr %p, align 1\n  ret i32 %x\n}";
    assert_eq!(verify(source, "f: movl (%rdi), %eax; ret", &["-t", "x86-sse2"]).code, 0);
    let Answer { code, stdout, .. } = verify(source, "f: movq (%rdi), %rax; ret", &["-t", "x86-sse2"]);
    assert!(code == 3 && stdout.contains("cannot fault"), "{stdout}");
}

/// The step stands three times: before the loop, in the invariant, and at the loop's end.
#[test]
fn a_step_that_is_said_to_have_run_ahead_must_have() {
    let source = read("examples/kernels/plain-mat4-transform.ll");
    let (right, flags) = (lower(&source, "hexagon-v66"), ["-t", "hexagon-v66"]);
    let step = right.lines().find_map(|line| line.split_once("has run ")).expect("a step runs ahead").1;
    let wrong = step.replace("(r1,", "(r0,");
    assert_eq!((verify(&source, &right, &flags).code, right.matches(step).count()), (0, 3), "{right}");
    for (at, _) in right.match_indices(step) {
        let mutant = [&right[..at], &wrong, &right[at + step.len()..]].concat();
        assert_ne!(verify(&source, &mutant, &flags).code, 0, "{mutant}");
    }
}

#[test]
fn a_lane_that_is_loaded_by_its_index_must_be_the_right_one() {
    let source = "define float @f(ptr %p, i32 %i, i32 %j) {
        %x = load <16 x float>, ptr %p
        %y = fadd <16 x float> %x, %x
        %a = extractelement <16 x float> %y, i32 %i
        %b = extractelement <16 x float> %y, i32 %j
        %r = fsub float %a, %b
        ret float %r
    }";
    for target in lanelaw_model::target_names() {
        succeeds(&["verify", "-", "--target", target, "--no-cache"], source);
    }
    let code = lower(source, "x86-avx2");
    for mask in ["$7,", "$14,", "$4095,"] {
        assert_ne!(verify(source, &code.replacen("$15,", mask, 1), &["--target", "x86-avx2"]).code, 0, "{mask} {code}");
    }
}

/// The RVV code for a source that states an alignment of 4 is proved, and is not proved of one that states 1.
fn counts_on_aligned_words(source: impl Fn(u32) -> String) {
    let code = lower(&source(4), "rvv");
    assert_eq!([4, 1].map(|align| verify(&source(align), &code, &["--target", "rvv"]).code == 0), [true, false]);
}

#[test]
fn an_access_of_no_lanes_needs_no_alignment() {
    let source = |align| {
        let ends = "<vscale x 2 x i1> splat (i1 true), i32 %n";
        format!(
            "define void @f(ptr %p, i32 %n) {{
               %x = call <vscale x 2 x float> @llvm.vp.load(ptr align {align} %p, {ends})
               %y = fmul <vscale x 2 x float> %x, %x
               call void @llvm.vp.store(<vscale x 2 x float> %y, ptr align {align} %p, {ends})
               ret void
             }}"
        )
    };
    counts_on_aligned_words(source);
}

#[test]
fn each_lane_of_a_gather_must_be_aligned() {
    let source = |align| {
        format!(
            "define void @f(ptr %p) {{
               %all = load <2 x ptr>, ptr %p
               %x = call <2 x i32> @llvm.masked.gather(<2 x ptr> align {align} %all, <2 x i1> splat (i1 true), <2 x i32> poison)
               store <2 x i32> %x, ptr %p
               ret void
             }}"
        )
    };
    counts_on_aligned_words(source);
}

#[test]
fn a_store_under_no_configuration_is_not_proved() {
    let code = ".globl f\nf:\naddi sp, sp, -16\nvse32.v v8, (sp)\naddi sp, sp, 16\nret\n";
    assert_ne!(verify("define void @f(ptr %p) {\nret void\n}", code, &["--target", "rvv"]).code, 0);
}

#[test]
fn a_masked_load_clears_the_lanes_that_are_off() {
    let source = "define <4 x i32> @f(ptr %p, i32 %m) {\n  %x = load <4 x i32>, ptr %p\n  ret <4 x i32> %x\n}";
    let assembly = "f: kmovw %esi, %k1; vmovdqu32 (%rdi), %xmm0 {%k1} {z}; ret";
    assert_eq!(verify(source, assembly, &["-t", "x86-avx512"]).code, 1);
}

#[test]
fn lower_writes_only_what_is_proved() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.s");
    let flags = ["lower", "-", "-t", "rvv", "--verify", "--no-cache", "-o", output.to_str().unwrap()];
    let beyond = "define i8 @f(i32 %i) {\n  %p = alloca [100000 x i8]\n  store i8 1, ptr %p\n  %x = load volatile i8, ptr %p\n  ret i8 %x\n}";
    assert_eq!((lanelaw(&flags, beyond).code, output.exists()), (3, false));
    assert!(lanelaw(&flags, ADD).stderr.contains("@f: proved"));
    assert_eq!(std::fs::read_to_string(&output).unwrap(), lower(ADD, "rvv"));
}

/// Each case is a target and a title, IR, and assembly. `[[RIGHT|WRONG]]` marks where its two forms differ.
#[test]
fn assembly_that_is_subtly_wrong_is_not_proved() {
    let cases = Vec::from_iter(include_str!("wrong-assembly.txt").split("=== ").skip(1));
    cases.par_iter().for_each(|case| {
        for (side, is_right) in [true, false].into_iter().enumerate() {
            let chosen = |part: &str| match part.split_once("]]") {
                Some((forms, rest)) => [forms.split('|').nth(side).unwrap(), rest].concat(),
                None => part.to_owned(),
            };
            let case = String::from_iter(case.split("[[").map(chosen));
            let (title, rest) = case.split_once('\n').unwrap();
            let ((target, _), (source, assembly)) = (title.split_once(':').unwrap(), rest.split_once("---\n").unwrap());
            let Answer { code, stdout, stderr } = verify(source, assembly, &["-t", target]);
            assert!(if is_right { code == 0 } else { code == 1 || code == 3 }, "{case}{stdout}{stderr}");
        }
    });
}

#[test]
fn right_code_is_not_refuted_for_what_the_verifier_does_not_know() {
    let aligned = "declare <128 x i32> @g()\ndefine <128 x i32> @f() { %v = call <128 x i32> @g() ret <128 x i32> %v }";
    succeeds(&["verify", "-", "-t", "hexagon-v66", "--no-cache"], aligned);

    let assembly = "f: movzbl .Ltext+1(%rip), %eax; retq\n.section .rodata\n.Ltext: .byte 1; .ascii \"A\"";
    assert_eq!(verify("define i8 @f() { ret i8 65 }", assembly, &["-t", "x86-sse2"]).code, 3);

    let table = "@t = constant [2 x i8] c\"AB\"\ndeclare void @g(ptr)
        define i8 @f() { call void @g(ptr @t) %v = load i8, ptr @t ret i8 %v }";
    let folded = |byte| format!("f: pushq %rax; leaq t(%rip), %rdi; callq g; movl ${byte}, %eax; popq %rcx; retq");
    assert_eq!([65, 66].map(|byte| verify(table, &folded(byte), &["-t", "x86-sse2"]).code), [3, 1]);

    let private = "define private void @g() noinline { ret void }\ndefine void @f() { call void @g() ret void }";
    let assembly = llc_assembly("x86-sse2", private).unwrap() + ".type other, @gnu_unique_object";
    assert_eq!(verify(private, &assembly, &["-t", "x86-sse2", "--function", "f"]).code, 0);

    let copying = "declare void @g(ptr byval([8 x i8]))
        define void @f(ptr %p) { call void @g(ptr byval([8 x i8]) %p) ret void }";
    let assembly =
        "f: pushq %rax; movq %rdi, %rsi; movq %rsp, %rdi; movl $8, %edx; callq memcpy; callq g; popq %rax; retq";
    assert_eq!(verify(copying, assembly, &["-t", "x86-sse2"]).code, 3);
}
