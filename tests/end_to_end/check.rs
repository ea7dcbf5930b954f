//! `lanelaw check` on modules that disagree, and on ones that do not.

use lanelaw_testing::tools::optimized_ir;
use serde_json::Value;

use crate::harness::{Answer, lanelaw, read};

const TRIPLE: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n";
/// Marks a module as a front end's.
const IDENT: &str = "!llvm.ident = !{}\n";

fn check(modules: &[&str], flags: &[&str]) -> Answer {
    let folder = tempfile::tempdir().unwrap();
    let paths = Vec::from_iter((0..modules.len()).map(|number| folder.path().join(format!("m {number}.ll"))));
    paths.iter().zip(modules).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    lanelaw(&[&["check"], flags, &Vec::from_iter(paths.iter().map(|path| path.to_str().unwrap()))].concat(), "")
}

/// The one finding in some modules, which are each put between a triple and a front end's mark.
fn finding(modules: &[&str]) -> Value {
    let modules = Vec::from_iter(modules.iter().map(|text| format!("{TRIPLE}{text}\n{IDENT}")));
    let answer = check(&Vec::from_iter(modules.iter().map(String::as_str)), &["--format=json"]);
    let report: Value = serde_json::from_str(&answer.stdout).unwrap();
    assert_eq!((answer.code, report["findings"].as_array().unwrap().len()), (1, 1), "{report:#}");
    report["findings"][0].clone()
}

fn assert_says(finding: &Value, kind: &str, message: &str, fix: &str) {
    let has = |field: &str, words| finding[field].as_str().unwrap().contains(words);
    assert!(finding["kind"] == kind && has("message", message) && has("fix", fix), "{finding:#}");
}

#[test]
fn a_narrowed_call_of_a_variant_is_found() {
    let source = read("examples/problems/wide-call.ll");
    let answer = check(&[&source], &[]);
    assert!(answer.code == 1 && answer.stdout.contains("in ymm0+ymm1, and it belongs in zmm0"), "{}", answer.stdout);
    assert!(answer.stdout.contains("note: the callee is here") && answer.stdout.contains("fix: "), "{}", answer.stdout);
    let sarif: Value = serde_json::from_str(&check(&[&source], &["--format=sarif"]).stdout).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    let uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert!(result["ruleId"] == "variant-mismatch" && uri.ends_with("m%200.ll"), "{sarif:#}");
    assert_eq!(check(&[&source.replace("\"min-legal-vector-width\"=\"0\"", "")], &[]).code, 0);
}

#[test]
fn what_clang_writes_has_no_finding() {
    let callee = "typedef float V __attribute__((vector_size(32))); struct S { double x, y; }; struct L { long x[9]; };
        struct S take(V v, struct S s, struct L l, char c, long double d);
        int printf(const char *, ...); int old();";
    let caller = "double give(V *v, struct L *l) { printf(\"%f\", 1.0); old(3); return take(*v, (struct S){1, 2}, *l, 3, 4).y; }";
    let definition =
        "struct S take(V v, struct S s, struct L l, char c, long double d) { s.x += v[c] + l.x[1]; return s; }
        int old(int x) { return x; }";
    for target in ["x86-sse2", "x86-avx512", "rvv", "hexagon-v66"] {
        let modules = [caller, definition].map(|text| optimized_ir(target, &format!("{callee}{text}")).unwrap());
        let answer = check(&[&modules[0], &modules[1]], &[]);
        assert_eq!((answer.code, &*answer.stdout), (0, ""), "on {target}");
    }
    assert_eq!(check(&[&optimized_ir("rvv", &read("tests/loops/tuples.c")).unwrap()], &[]).code, 0);
}

#[test]
fn modules_disagree_by_features_widths_conventions_and_declarations() {
    let caller = |ty: &str, attributes: &str| {
        format!(
            "declare void @f({ty})\ndefine void @g() {attributes} {{\n  fence seq_cst\n  call void @f({ty} zeroinitializer)\n  ret void\n}}"
        )
    };
    let callee = |head: &str| format!("define {head} {{ ret void }}");
    let features = finding(&[&caller("<8 x float>", ""), &callee(r#"void @f(<8 x float>) "target-cpu"="haswell""#)]);
    assert_says(&features, "call-mismatch", "in xmm0+xmm1, and the callee in ymm0", "same target features");
    assert_eq!((&features["place"]["line"], &features["callee"]["line"]), (&5.into(), &2.into()));

    let narrowed = r#""target-cpu"="skx" "min-legal-vector-width"="0""#;
    let widths = finding(&[&caller("<16 x i32>", narrowed), &callee(r#"void @f(<16 x i32>) "target-cpu"="skx""#)]);
    assert_says(&widths, "call-mismatch", "zmm0", "min-legal-vector-width");
    assert_says(&finding(&[&caller("<16 x i32>", narrowed)]), "against-abi", "zmm0", "min-legal-vector-width");
    for (ty, head, words) in [
        ("i32", "win64cc void @f(i32)", "rcx"),
        ("i32", "void @f(float)", "xmm0"),
        ("i32", "void @f(i64)", "read as `i64`"),
        ("i8", "void @f(i8 signext)", "extended"),
        ("i32", "void @f(i32, i32)", "takes 2 arguments"),
    ] {
        assert_says(&finding(&[&caller(ty, ""), &callee(head)]), "call-mismatch", words, "those of the callee");
    }
}

#[test]
fn a_variant_must_fit_its_name() {
    let call = |name: &str, ty: &str| {
        format!(
            "declare {ty} @{name}({ty})\ndefine void @g() \"target-cpu\"=\"haswell\" {{ call {ty} @{name}({ty} zeroinitializer) ret void }}"
        )
    };
    assert_says(&finding(&[&call("_ZGVeN16v_f", "<16 x float>")]), "variant-mismatch", "zmm0", "features");
    assert_says(
        &finding(&[&call("_ZGVdN4v_f", "<8 x float>")]),
        "variant-mismatch",
        "`<4 x float> (<4 x float>)`",
        "types",
    );
    assert_says(&finding(&[&call("_ZGVdN8vv_f", "<8 x float>")]), "variant-mismatch", "do not fit", "types");
    assert_eq!(check(&[&format!("{TRIPLE}{}", call("_ZGVdN8v_f", "<8 x float>"))], &[]).code, 0);
}

#[test]
fn a_raw_type_that_llc_passes_against_the_abi_is_found_unless_it_is_internal() {
    let source = |linkage| format!("{TRIPLE}define {linkage} void @f({{float, float}} %x) {{ ret void }}");
    let answer = check(&[&source("")], &[]);
    assert!(answer.code == 1 && answer.stdout.contains("in xmm0+xmm1, and it belongs in xmm0"), "{}", answer.stdout);
    assert_eq!(check(&[&source("internal")], &[]).code, 0);
    assert_eq!(check(&[&format!("{TRIPLE}define void @f(<4 x i5> %x) {{ ret void }}")], &[]).code, 3);
}

#[test]
fn a_variadic_callee_needs_its_count_and_a_float_is_not_a_double() {
    let caller = |ty| {
        format!("declare void @f(i32, {ty})\ndefine void @g() {{ call void @f(i32 0, {ty} zeroinitializer) ret void }}")
    };
    let variadic = "define void @f(i32, ...) { ret void }";
    assert_says(&finding(&[&caller("double"), variadic]), "call-mismatch", "in rax", "variadic");
    assert_eq!(check(&[&format!("{TRIPLE}{}", caller("i64")), &format!("{TRIPLE}{variadic}")], &[]).code, 0);
    let unprototyped = caller("double").replace("declare void @f(i32, double)", "declare void @f(...)");
    assert_eq!(check(&[&format!("{TRIPLE}{unprototyped}")], &[]).code, 0);
    let narrow = "define void @f(i32, float) { ret void }";
    assert_says(&finding(&[&caller("double"), narrow]), "call-mismatch", "read as `float`", "those of the callee");
}

/// As C++ calls a constructor.
#[test]
fn a_call_is_followed_through_an_alias() {
    let callee = |cpu| {
        format!(
            "@whole = dso_local unnamed_addr alias void (<8 x float>), ptr @base
            define void @base(<8 x float>) \"target-cpu\"=\"{cpu}\" {{ ret void }}\n"
        )
    };
    let caller = "define void @g() \"target-cpu\"=\"x86-64\" { call void @whole(<8 x float> poison) ret void }\n";
    let apart = format!("declare void @whole(<8 x float>)\n{caller}");
    for found in [finding(&[&callee("haswell"), &apart]), finding(&[&(callee("haswell") + caller)])] {
        assert_says(&found, "call-mismatch", "in ymm0", "the same target features");
    }
    assert_eq!(check(&[&format!("{TRIPLE}{}{caller}{IDENT}", callee("x86-64"))], &[]).code, 0);
}

#[test]
fn a_vector_call_that_cannot_be_judged_is_undecided() {
    let cases = [
        ("@f", "haswell", ", x86_fp80 poison", ", x86_fp80"),
        ("@inside", "haswell", "", ""),
        ("@chosen", "haswell", "", ""),
        ("@f", "unheard-of", "", ""),
    ];
    for (callee, cpu, argument, parameter) in cases {
        let source = format!(
            "{TRIPLE}@inside = alias i8, getelementptr (i8, ptr @f, i64 4)
            @chosen = ifunc void (<8 x float>), ptr @choose
            define internal ptr @choose() {{ ret ptr @f }}
            define internal void @f(<8 x float>{parameter}) \"target-cpu\"=\"{cpu}\" {{ ret void }}
            define void @g() {{ call void {callee}(<8 x float> poison{argument}) ret void }}"
        );
        let answer = check(&[&source], &["--function", "g"]);
        assert!(answer.code == 3 && answer.stdout.contains("[undecided]"), "{source}\n{}", answer.stdout);
    }
}
