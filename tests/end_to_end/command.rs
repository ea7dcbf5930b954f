//! `lower` on the command line: targets, refusals and files.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;

use crate::harness::{MODES, execute, lanelaw, link, lower, read, runs_right_in, succeeds};

pub const ADD: &str = "define void @kernel(ptr %out, ptr %a) {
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
fn a_function_stays_in_its_section_of_code() {
    let source = |section: &str| {
        format!("define i32 @cold() section \"{section}\" {{ ret i32 1 }}\ndefine i32 @warm() {{ ret i32 2 }}")
    };
    let code = succeeds(&["lower", "-", "-t", "rvv", "--verify"], &source(".text.my code"));
    let order = [".section \".text.my code\",\"ax\"", "cold:", "\t.text\n\n\t.globl warm"].map(|part| code.find(part));
    assert!(order[0].is_some() && order.is_sorted(), "{code}");
    assert_eq!(lanelaw(&["lower", "-", "-t", "rvv"], &source(".data")).code, 3);
    let module = lanelaw_spec::text::read(&source(".text.cold"), None).unwrap();
    assert!(lanelaw_codegen::Compiler::new(lanelaw_model::target("rvv").unwrap()).program(&module).is_err());
}

#[test]
fn constructors_and_destructors_run_in_the_order_of_their_priorities() {
    let mut source = "declare i32 @putchar(i32)\n".to_owned();
    for name in ["a", "b", "c", "main", "x", "y"] {
        let letter = name.as_bytes()[0];
        source += &format!("define i32 @{name}() {{\ncall i32 @putchar(i32 {letter})\nret i32 0 }}\n");
    }
    for (list, entries) in
        [("ctors", &[(65535, "c"), (1000, "b"), (200, "a")][..]), ("dtors", &[(200, "y"), (65535, "x")])]
    {
        let entry =
            |(priority, name): &(u32, &str)| format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @{name}, ptr null }}");
        let (count, entries) = (entries.len(), Vec::from_iter(entries.iter().map(entry)).join(", "));
        source += &format!("@llvm.global_{list} = appending global [{count} x {{ i32, ptr, ptr }}] [{entries}]\n");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), succeeds(&["lower", "-", "-t", "x86-sse2", "--verify"], &source))
        .unwrap();
    let output = std::process::Command::new("sh").args(["-c", "gcc a.s && ./a.out"]).current_dir(&folder).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), "abcmxy");

    let list = |ty: &str| format!("@llvm.global_ctors = appending global {ty} zeroinitializer");
    assert!(!succeeds(&["lower", "-", "-t", "rvv"], &list("[0 x { i32, ptr, ptr }]")).contains("ctors"));
    assert_eq!(lanelaw(&["lower", "-", "-t", "rvv"], &list("[1 x { i32, ptr }]")).code, 3);
    assert_eq!(lanelaw(&["lower", "-", "-t", "rvv"], &source.replace("ptr null", "ptr @a")).code, 3);
    let module = lanelaw_spec::text::read(&source, None).unwrap();
    assert_eq!(lanelaw_spec::text::read(&module.to_string(), None).unwrap().to_string(), module.to_string());
}
