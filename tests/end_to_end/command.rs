//! `lower` on the command line: targets, refusals, files and users' rules.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;

use crate::harness::{MODES, execute, lanelaw, link, lower, read, runs_right_in, succeeds};

const ADD: &str = "define void @kernel(ptr %out, ptr %a) {
  %x = load <8 x i32>, ptr %a
  %y = mul <8 x i32> %x, splat (i32 3)
  store <8 x i32> %y, ptr %out
  ret void
}";

#[test]
fn a_file_as_people_save_it_gives_the_same_code() {
    let clean = read("examples/kernels/flow-gcd.ll");
    let saved = clean.replace("  ", "\t").replace('\n', " ; note\r\n");
    assert_eq!(lower(saved.trim_end(), "x86-sse4"), lower(&clean, "x86-sse4"));
}

#[test]
fn each_function_gets_the_target_that_its_attributes_name() {
    let function = |name, cpu| ADD.replace("@kernel", name).replacen(" {", &format!(" \"target-cpu\"=\"{cpu}\" {{"), 1);
    let source =
        format!("target triple = \"x86_64-linux-gnu\"\n{}\n{}", function("@old", "k8"), function("@new", "znver3"));
    let code = succeeds(&["lower", "-"], &source);
    let (old, new) = code.split_once("new:").unwrap();
    assert!(!old.contains("ymm") && new.contains("ymm"), "{code}");

    let caller = "void old(), new(); void kernel(char *out, char *a) { old(out, a); new(out + 32, a); }";
    let program = link("x86-avx2", &[("lowered.s", &code), ("caller.c", &caller.replace("()", "(char *, char *)"))]);
    let [out, a, _] = &execute(&Processor::x86(), &program, &[Inputs::new(1)])[0];
    let tripled = |word: &[u8]| u32::from_le_bytes(word.try_into().unwrap()).wrapping_mul(3).to_le_bytes();
    assert_eq!(out[..64], a[..32].chunks(4).flat_map(tripled).collect::<Vec<u8>>().repeat(2));
}

#[test]
fn what_cannot_be_lowered_is_refused_at_its_line_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.s");
    let refusals = [
        ("define i32 @f() {\n  ret i32 %x\n}", 2, "<stdin>:2:"),
        ("define void @f(ptr %p) {\n  %x = load i256, ptr %p\n  ret void\n}", 3, "<stdin>:2:"),
        (
            "define void @f(ptr %p) {\n  %x = load <vscale x 2 x i32>, ptr %p\n  store <vscale x 2 x i32> %x, ptr %p\n  ret void\n}",
            3,
            "<stdin>:",
        ),
        ("\ndefine ghccc void @f() {\n  ret void\n}", 3, "<stdin>:2:"),
    ];
    for (source, code, place) in refusals {
        let answer = lanelaw(&["lower", "-", "--target", "x86-avx2", "-o", output.to_str().unwrap()], source);
        assert_eq!(answer.code, code, "{}", answer.stderr);
        assert!(answer.stderr.starts_with(place), "{}", answer.stderr);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}

#[test]
fn one_function_is_lowered_whatever_the_others_use() {
    let source = format!("{ADD}\ndefine void @other() {{\n  call void asm \"nop\", \"\"()\n  ret void\n}}");
    assert_eq!(lanelaw(&["lower", "-", "--target", "x86-sse2"], &source).code, 3);
    assert_eq!(
        succeeds(&["lower", "-", "--target", "x86-sse2", "--function", "kernel"], &source),
        lower(ADD, "x86-sse2")
    );
    let kept = lanelaw(&["lower", "-", "--target", "x86-sse2", "--keep-going"], &source);
    assert_eq!((kept.code, kept.stdout), (3, lower(ADD, "x86-sse2")));
    assert!(kept.stderr.contains("left out @other: inline assembly"), "{}", kept.stderr);
}

#[test]
fn each_message_shows_its_own_line() {
    let lines = ["define void @a() { fence acquire ret void }", "", "define void @b() { fence release ret void }"];
    let source = format!("\u{feff}{}", lines.join("\r\n"));
    let said = lanelaw(&["lower", "-", "--target", "x86-sse2", "--keep-going"], &source).stderr;
    assert_eq!(Vec::from_iter(said.split('\n').filter(|line| line.contains("define"))), [lines[0], lines[2]]);
}

#[test]
fn bitcode_is_answered_with_how_to_make_text() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"BC\xc0\xde\x35\x14").unwrap();
    let answer = lanelaw(&["lower", file.path().to_str().unwrap()], "");
    assert!(answer.code == 2 && answer.stderr.contains("llvm-dis"), "{}", answer.stderr);
}

#[test]
fn a_vector_is_never_put_where_its_processor_would_not_look() {
    // This processor has `zmm0`, but not all that `x86-avx512` uses.
    let source = read("examples/problems/wide-call.ll")
        .replace("\"target-cpu\"", "\"target-features\"=\"-avx512bw\" \"target-cpu\"");
    let answer = lanelaw(&["lower", "-"], &source);
    assert_eq!(answer.code, 3);
    assert!(answer.stderr.contains("<stdin>:11:"), "{}", answer.stderr);
}

#[test]
fn names_stay_text_and_keep_their_visibility() {
    let source = "@\"a b\\22;#\" = internal constant i32 7
                  @maybe = extern_weak global i32
                  define hidden void @kernel(ptr %out) {
                  \"x\\0Aud2\":
                    %x = call i32 @\"%rax\\0Aud2\"()
                    store i32 %x, ptr %out
                    %p = getelementptr i8, ptr %out, i32 4
                    store ptr @maybe, ptr %p, align 4
                    ret void
                  }
                  define internal i32 @\"%rax\\0Aud2\"() {
                    %x = load i32, ptr @\"a b\\22;#\"
                    ret i32 %x
                  }";
    let code = lower(source, "x86-sse2");
    assert!(code.contains(".hidden kernel"), "{code}");
    let [out, ..] = &execute(&Processor::x86(), &link("x86-sse2", &[("lowered.s", &code)]), &[Inputs::new(0)])[0];
    assert_eq!(out[..12], [7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn the_linker_is_told_of_hidden_declarations_and_comdats() {
    let source = "$shared = comdat any
                  @shared = global i32 7, comdat
                  @near = external hidden global i32
                  @maybe = extern_weak hidden global i32
                  @unused = external hidden global i32
                  define void @kernel(ptr %out) comdat($shared) {
                    %x = load i32, ptr @near
                    store i32 %x, ptr %out
                    store ptr @maybe, ptr %out
                    ret void
                  }";
    let code = lower(source, "x86-sse2");
    assert!([".hidden near", ".hidden maybe", ".weak maybe"].iter().all(|it| code.contains(it)), "{code}");
    assert!(!code.contains("unused"), "{code}");
    link("x86-sse2", &[("one.s", &code), ("other.s", &code), ("near.c", "int near;")]);
}

#[test]
fn what_would_link_or_run_otherwise_is_refused() {
    let sine = "define float @f(float %x) { %y = call float @llvm.sin.f32(float %x) ret float %y }";
    for (source, cause) in [
        (format!("@sinf = private constant float 1.0\n{sine}"), "@sinf hides"),
        (sine.replace("float @f", "private float @sinf"), "@sinf hides"),
        (format!("define private void @sinf() {{ ret void }}\n{sine}"), "@sinf hides"),
        ("define void @abort() { call void @llvm.trap() unreachable }".into(), "@abort hides"),
        ("@x = global i32 1 #0\nattributes #0 = { \"data-section\"=\"mine\" }".into(), "data-section"),
        ("define void @f() !kcfi_type !0 { ret void }\n!0 = !{i32 7}".into(), "kcfi_type"),
        ("define void @f() { call void @llvm.trap() \"trap-func-name\"=\"own\" ret void }".into(), "trap-func-name"),
        ("define void @f() #00 { ret void }\nattributes #0 = { naked }".into(), "naked"),
    ] {
        let answer = lanelaw(&["lower", "-", "--target", "x86-sse2"], &source);
        assert!(answer.code == 3 && answer.stderr.contains(cause), "{}", answer.stderr);
    }
}

/// Names of registers, Rust's mangled names, and those that no assembler takes without quotes.
#[test]
fn any_name_can_be_called_on_every_architecture() {
    let names = ["zero", "a0", "r0", "rax", "_ZN3$LT$T$GT$E", "1", "$x", "a b", "\\C3\\A9", "\\01sp"];
    let (mut callees, mut calls) = (String::new(), String::new());
    for (index, name) in names.iter().enumerate() {
        let linkage = if index % 2 == 0 { "internal" } else { "hidden" };
        callees += &format!("define {linkage} i32 @\"{name}\"(i32 %x) {{ %y = add i32 %x, {index} ret i32 %y }}\n");
        calls += &format!("%v{} = call i32 @\"{name}\"(i32 %v{index})\n", index + 1);
    }
    let source = format!(
        "{callees}define void @kernel(ptr %out, ptr %a, ptr %b, i32 %v0) {{\n{calls}store i32 %v{}, ptr %out\nret void\n}}",
        names.len()
    );
    ["x86-sse2", "hexagon-v66", "rvv"].into_iter().for_each(|target| runs_right_in("fast", &source, target));
}

#[test]
fn a_reserved_register_is_refused_and_not_used() {
    for (target, feature) in [("rvv", "reserve-x18"), ("hexagon-v66", "reserved-r19")] {
        let with = |signs: &str| {
            let features = Vec::from_iter(signs.chars().map(|sign| format!("{sign}{feature}"))).join(",");
            ADD.replacen(" {", &format!(" \"target-features\"=\"{features}\" {{"), 1)
        };
        for mode in MODES {
            for command in [&["lower"][..], &["explain", "--format", "html"]] {
                let answer = lanelaw(&[command, &["-", "--target", target, "--mode", mode]].concat(), &with("+"));
                assert!(answer.code == 3 && answer.stderr.contains(feature), "{}", answer.stderr);
            }
        }
        lower(&with("+-"), target);
    }
}

#[test]
fn a_users_rule_is_used_only_once_it_is_proved() {
    let arguments = |rules| ["lower", "-", "--target", "x86-sse2", "--no-cache", "--rules", rules];
    assert!(lower(ADD, "x86-sse2").contains("pmuludq"));
    assert!(!succeeds(&arguments("examples/rules/triple.rules"), ADD).contains("pmuludq"));

    let wrong = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&wrong, read("examples/rules/triple.rules").replace("padd.i32 a a", "padd.i16 a a")).unwrap();
    let answer = lanelaw(&arguments(wrong.path().to_str().unwrap()), ADD);
    assert_eq!((answer.code, &*answer.stdout), (1, ""));
    assert!(answer.stderr.contains("refuted"), "{}", answer.stderr);
}

#[test]
fn a_users_rule_is_used_no_further_than_it_was_proved() {
    let cases = [
        (
            "rule r lanes 4: broadcast (x: gpr i16 in 32 any) : xmm i16 = pshuflw (movd.i32 x) 0",
            "define <8 x i16> @f(i16 %x) { %a = insertelement <1 x i16> poison, i16 %x, i32 0
              %r = shufflevector <1 x i16> %a, <1 x i16> poison, <8 x i32> zeroinitializer ret <8 x i16> %r }",
        ),
        (
            "rule r lanes 2: insert 1 (v: xmm i32) (x: low i32) : xmm i32 = punpckl.i32 v (as xmm x)",
            "define <4 x float> @f(<4 x float> %v, float %x) {
              %r = insertelement <4 x float> %v, float %x, i32 1 ret <4 x float> %r }",
        ),
        (
            "rule r lanes 2: insert 0 (v: xmm i32) (x: low i32) : xmm i32 in 64 any = shufps x v 0x50",
            "define <2 x i64> @f(<2 x i64> %a, float %y) { %m = trunc <2 x i64> %a to <2 x i32> %x = bitcast float %y to i32
              %i = insertelement <2 x i32> %m, i32 %x, i32 0 %r = zext <2 x i32> %i to <2 x i64> ret <2 x i64> %r }",
        ),
        (
            "rule r for I in 0..2: extract I (v: xmm i8 in 64 any) : xmm i8 = when I (pshufd v 2) v",
            "define void @f(<2 x i64> %a, ptr %p) { %r = trunc <2 x i64> %a to <2 x i8> store <2 x i8> %r, ptr %p ret void }",
        ),
        (
            "rule r let widths = (ints 1 8) let two = widths.1
              mul (a: xmm i32) 13 : xmm i32 = padd.i32 a (psll.i32 (padd.i32 a (padd.i32 a a)) two)",
            "define <4 x i32> @f(<4 x i32> %v) { %r = mul <4 x i32> %v, splat (i32 13) ret <4 x i32> %r }",
        ),
    ];
    for (rule, source) in cases {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("lanelaw rules 1\n{rule}")).unwrap();
        succeeds(&["verify", "-", "-t", "x86-sse2", "--no-cache", "--rules", file.path().to_str().unwrap()], source);
    }
}

/// Each rule is true, and would let a frozen value be one thing here and another there.
#[test]
fn a_users_rule_does_not_make_a_frozen_value_twice() {
    let frozen = "define i1 @f(double %x, i1 %b) { %a = fptoui double %x to i1 %f = freeze i1 %a";
    let cases = [
        (
            "rvv",
            "rule own: branch (freeze (c: x i1 in 64 zero)) = bnez c",
            format!("{frozen} br i1 %f, label %yes, label %no yes: ret i1 %f no: ret i1 %b }}"),
        ),
        (
            "rvv",
            "rule own: select (freeze (c: x i1 in 64 zero)) (a: x i1 in 64 any) (b: x i1 in 64 any) : x i1 in 64 any
              = pick.eqz b a c",
            format!("{frozen} %r = select i1 %f, i1 %f, i1 %b ret i1 %r }}"),
        ),
        (
            "x86-avx2",
            "rule own: freeze (a: ymm i32) : ymm i32 = a",
            "define <8 x i32> @f(<8 x i32> %a) { %f = freeze <8 x i32> %a ret <8 x i32> %f }".into(),
        ),
    ];
    for (target, rule, source) in cases {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("lanelaw rules 1\n{rule}")).unwrap();
        let with_rule = ["lower", "-", "-t", target, "--no-cache", "--rules", file.path().to_str().unwrap()];
        assert_eq!(succeeds(&with_rule, &source), lower(&source, target), "{rule}");
    }
}
