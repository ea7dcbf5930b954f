//! `lanelaw abi`, and the conventions as `lower` follows them.

use lanelaw_testing::random::Inputs;
use serde_json::Value;

use crate::harness::{execute, instruction_lines, lanelaw, link, lower, processor, read, succeeds};

fn answer(arguments: &[&str], input: &str) -> Value {
    serde_json::from_str(&succeeds(&[&["abi", "--format=json"], arguments].concat(), input)).unwrap()
}

#[test]
fn a_value_has_its_place_its_bits_its_clause_and_what_others_do() {
    let report = answer(&["half (<4 x i1>, i8 signext)", "--target", "x86-sse2"], "");
    let [mask, byte] = [0, 1].map(|index| &report["arguments"][index]);
    assert_eq!((&report["version"], &report["result"]["location"]), (&1.into(), &"xmm0".into()));
    assert_eq!((&mask["location"], &mask["document_is_silent"]), (&"rdi".into(), &true.into()));
    assert_eq!(mask["others"]["llvm"], "xmm0 as 32-bit lanes");
    assert_eq!((&byte["bits"], &byte["document_is_silent"]), (&"sign-extended to 32".into(), &false.into()));
    let table = succeeds(&["abi", "half (<2 x half>)", "--target", "x86-sse2"], "");
    assert!(table.contains("3.2.3") && table.contains("silent") && table.contains("gcc: xmm0"), "{table}");
}

#[test]
fn names_of_variants_and_files_are_taken_too() {
    assert_eq!(answer(&["_ZGVeM16v_sinf"], "")["arguments"][1]["location"], "rdi");
    assert_eq!(answer(&["_ZGVr2Nxv_foo", "--scalar", "i16 (i8)"], "")["result"]["location"], "v8+v9");
    assert_eq!(answer(&["_ZGVdN4vl8l8_sincos"], "")["arguments"][2]["location"], "rsi");
    assert_eq!(answer(&["_ZGVbN8v_f", "--abi", "llvm"], "")["result"]["location"], "sret:rdi");
    let private = answer(&["-", "-t", "rvv"], "define internal fastcc void @f(i32 %a) { ret void }");
    assert_eq!(private["arguments"][0]["location"], "a0");
    let file = answer(&["examples/problems/wide-call.ll"], "");
    assert_eq!(file["functions"][0]["result"]["location"], "zmm0");
    let windows = answer(&["examples/problems/half-on-the-stack.ll", "--function", "double_it"], "");
    assert_eq!((&windows["convention"], &windows["arguments"][4]["location"]), (&"win64".into(), &"stack+32".into()));
}

#[test]
fn each_kind_of_refusal_has_its_exit_code() {
    let strict = "define void @f(<9 x i1> %m) { ret void }";
    for (arguments, input, code, words) in [
        (&["abi", "void (<9 x i1>)", "--abi", "strict"][..], "", 1, "defines no such argument"),
        (&["lower", "-", "--abi", "strict"], strict, 1, "defines no such argument"),
        (&["abi", "void (i32"], "", 2, "<signature>:1:"),
        (&["abi", "void (i32)", "--target", "rvv", "--conv", "win64"], "", 2, "no convention `win64`"),
        (&["abi", "_ZGVbN4v_f", "--target", "rvv"], "", 2, "another architecture"),
        (&["abi", "_ZGVqN4v_f"], "", 2, "not the name of a vector variant"),
        (&["abi", "void (<3 x i8>)", "--target", "x86-sse2", "--abi", "gcc"], "", 3, "gcc has no such type"),
    ] {
        let answer = lanelaw(arguments, input);
        assert!(
            answer.code == code && answer.stderr.contains(words) && answer.stdout.is_empty(),
            "{arguments:?}: {}",
            answer.stderr
        );
    }
}

#[test]
fn a_half_on_the_windows_stack_is_doubled() {
    let code = lower(&read("examples/problems/half-on-the-stack.ll"), "x86-sse2");
    let caller = "__attribute__((ms_abi)) void four(void *); void kernel(void *out) { four(out); }";
    let program = link("x86-sse2", &[("lowered.s", &code), ("caller.c", caller)]);
    assert_eq!(execute(&processor("x86-sse2"), &program, &[Inputs::new(0)])[0][0][..2], 0x4400u16.to_le_bytes());
}

/// Where each convention has a variadic caller put its floats, its vectors and what overflows.
#[test]
fn a_vector_goes_into_general_registers_a_word_at_a_time() {
    let cases = [("x86-sse2", "<4 x i8>", 5), ("rvv", "<16 x i8>", 16), ("rvv", "<3 x i16>", 14)];
    for (target, ty, most) in cases {
        let source = format!("define {ty} @f({ty} %a, {ty} %b) {{ %sum = add {ty} %a, %b ret {ty} %sum }}");
        let code = succeeds(&["lower", "-", "--target", target, "--verify", "--no-cache"], &source);
        let instructions = instruction_lines(&code);
        assert!(instructions.count() <= most, "{code}");
    }
}

#[test]
fn unnamed_and_byval_arguments_reach_c() {
    for (target, keyword, attribute, list) in [
        ("x86-sse2", "", "", "va"),
        ("x86-avx2", "win64cc", "__attribute__((ms_abi))", "ms_va"),
        ("hexagon-v66", "", "", "va"),
        ("rvv", "", "", "va"),
    ] {
        let triple = if target == "hexagon-v66" { "target triple = \"hexagon-unknown-linux-musl\"" } else { "" };
        let source = format!(
            "{triple}\ndeclare {keyword} void @take(ptr, ptr byval([5 x i64]), ...)
            define void @kernel(ptr %out, ptr %a) {{
              call {keyword} void (ptr, ptr, ...) @take(ptr %out, ptr byval([5 x i64]) align 8 %a, double 2.0, i32 3, i64 4, double 5.0, i64 6)
              ret void
            }}"
        );
        let callee = format!(
            "struct five {{ long long x[5]; }};
            {attribute} void take(long long *out, struct five five, ...) {{
              __builtin_{list}_list rest;
              __builtin_{list}_start(rest, five);
              out[0] = five.x[4];
              out[1] = __builtin_va_arg(rest, double), out[2] = __builtin_va_arg(rest, int), out[3] = __builtin_va_arg(rest, long long);
              out[4] = __builtin_va_arg(rest, double), out[5] = __builtin_va_arg(rest, long long);
            }}"
        );
        let code = succeeds(&["lower", "-", "--target", target, "--abi", "clang"], &source);
        let [out, a, _] = &execute(
            &processor(target),
            &link(target, &[("lowered.s", &code), ("callee.c", &callee)]),
            &[Inputs::new(0)],
        )[0];
        assert_eq!(out[..48], [&a[32..40], &[2, 3, 4, 5, 6].map(u64::to_le_bytes).concat()].concat(), "on {target}");
    }
}

#[test]
fn lower_refuses_a_call_whose_sides_disagree_and_notes_where_llc_differs() {
    let source = r#"target triple = "x86_64-unknown-linux-gnu"
        define <8 x float> @wide(<8 x float> %x) "target-features"="+avx2" { ret <8 x float> %x }
        define void @narrow(<8 x float> %x) "target-cpu"="x86-64" {
          call <8 x float> @wide(<8 x float> %x)
          ret void
        }"#;
    let answer = lanelaw(&["lower", "-"], source);
    assert!(answer.code == 1 && answer.stdout.is_empty(), "{}", answer.stderr);
    assert!(answer.stderr.contains("<stdin>:4:11: error:") && answer.stderr.contains("ymm0"), "{}", answer.stderr);
    assert!(answer.stderr.contains("is in stack+0; --abi llvm would put it in xmm0+xmm1"), "{}", answer.stderr);
}

#[test]
fn each_callee_is_noted_once_however_often_it_is_called() {
    let calls = "call void @one(<4 x i32> %x)\ncall void @other(<4 x i32> %x)\n".repeat(3);
    let callees = "declare void @one(<4 x i32>)\ndeclare void @other(<4 x i32>)";
    let source = format!("define void @f(ptr %p) {{\n%x = load <4 x i32>, ptr %p\n{calls}ret void\n}}\n{callees}");
    let answer = lanelaw(&["lower", "-", "--target", "rvv", "--mode", "fast"], &source);
    let notes = Vec::from_iter(answer.stderr.lines().filter_map(|line| Some(line.split_once(" is in ")?.0)));
    assert_eq!(notes, ["<stdin>:3:1: note: argument 1 of @one", "<stdin>:4:1: note: argument 1 of @other"]);
}

#[test]
fn no_attribute_but_the_processors_moves_an_argument_under_platform() {
    let mut rng = fastrand::Rng::with_seed(1);
    let types = ["<16 x i32>", "<64 x i1>", "<8 x double>", "{<16 x float>}", "<32 x float>", "<8 x i32>", "half"];
    let hints = [
        r#""prefer-vector-width"="128""#,
        r#""prefer-vector-width"="256""#,
        r#""min-legal-vector-width"="0""#,
        r#""min-legal-vector-width"="256""#,
        r#""tune-cpu"="skylake-avx512""#,
        "optsize",
        "noinline optnone",
    ];
    let (mut plain, mut hinted) = (String::new(), String::new());
    for number in 0..200 {
        let mut any = || types[rng.usize(..types.len())];
        let head = format!(r#"declare {} @f{number}({}, {}) "target-cpu"="x86-64-v4""#, any(), any(), any());
        plain += &format!("{head}\n");
        hinted += &format!("{head} {}\n", rng.choose_multiple(hints, 3).join(" "));
    }
    let under = |whose| {
        [&plain, &hinted].map(|text| {
            let report = answer(&["-", "--abi", whose], &format!("target triple = \"x86_64\"\n{text}"));
            let places = |function: &Value| {
                [&function["result"], &function["arguments"][0], &function["arguments"][1]]
                    .map(|value| value["location"].clone())
            };
            Vec::from_iter(report["functions"].as_array().unwrap().iter().map(places))
        })
    };
    let ([plain, hinted], [raw, narrowed]) = (under("platform"), under("llvm"));
    assert!(plain == hinted && raw != narrowed);
}
