//! The reader, the validator and the printer. LLVM's own assembler confirms which of the inputs are valid.

use std::io::Write;
use std::process::{Command, Stdio};

use lanelaw_spec::diagnostic::{Diagnostic, Fault, Position};
use lanelaw_spec::ir::{Constant, Kind, Module};
use lanelaw_spec::text::read;
use lanelaw_testing::{random, tools};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const EVERYTHING: &str = include_str!("reader/everything.ll");

fn llvm_accepts(text: &str) -> Result<(), String> {
    let mut assembler = Command::new(tools::llvm_tool("llvm-as").unwrap());
    let mut child = assembler.arg("--disable-output").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

/// Reads a module in which every function is supported, and forgets where things stood.
fn read_fully(text: &str) -> Module {
    let mut module = read(text, None).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(module.left_out, []);
    module.globals.iter_mut().for_each(|global| global.position = Position::default());
    for function in &mut module.functions {
        function.position = Position::default();
        for block in function.body.iter_mut().flat_map(|body| &mut body.as_mut().unwrap().blocks) {
            block.terminator_position = Position::default();
            block.instructions.iter_mut().for_each(|instruction| instruction.position = Position::default());
        }
    }
    module
}

fn assert_marked(case: &str, found: &Diagnostic, fault: Fault) {
    let mut lines = (1..).zip(case.lines()).filter(|(_, line)| !line.starts_with(';'));
    let (line, cause) = lines.find_map(|(number, line)| Some((number, line.split_once("; here: ")?.1))).unwrap();
    assert!(found.fault == fault && found.position.line == line && found.message.contains(cause), "{found:?}\n{case}");
}

#[test]
fn invalid_input_is_refused_at_its_line() {
    for case in include_str!("reader/invalid.ll").split("; ---\n") {
        assert!(llvm_accepts(case).is_err(), "{case}");
        assert_marked(case, &read(case, None).expect_err(case), Fault::Invalid);
    }
}

#[test]
fn what_is_unsupported_spoils_only_its_function() {
    for case in include_str!("reader/unsupported.ll").split("; ---\n") {
        let text = format!("{case}define void @other() {{\n  ret void\n}}\n");
        assert_eq!(llvm_accepts(&text), Ok(()));
        let module = read(&text, None).unwrap_or_else(|error| panic!("{error}\n{case}"));
        let body = |name| module.function(name).unwrap().body.clone().unwrap();
        assert_marked(case, &body("f").expect_err(case), Fault::Unsupported);
        assert!(body("other").is_ok(), "{case}");
    }
}

#[test]
fn brackets_in_a_body_must_pair_and_stay_within_the_limit() {
    let skipped = |group: &str| read(&format!("define void @f() {{\n  ret void, !note !{{{group}}}\n}}"), None);
    let nested = |depth: usize| "!{".repeat(depth) + &"}".repeat(depth);
    assert!(skipped(&nested(20)).is_ok());
    for (group, cause) in [(&*nested(70), "past the limit"), ("(]", "no matching `)`"), ("\u{e9}", "unexpected")] {
        let found = skipped(group).unwrap_err();
        assert!(found.position.line == 2 && found.message.contains(cause), "{found:?}");
    }
}

#[test]
fn a_definition_that_is_left_out_is_listed() {
    let text =
        "@a = thread_local global i8 0\n@b = alias i8, ptr @c\n@c = global i8 0\n@d = external thread_local global i8";
    let module = read(text, None).unwrap();
    assert_eq!(Vec::from_iter(module.left_out.iter().map(|refusal| refusal.position.line)), [1, 2]);
    assert_eq!(Vec::from_iter(module.globals.iter().map(|global| &global.name)), ["c"]);
}

#[test]
fn a_module_for_hexagon_keeps_its_offsets_or_is_refused() {
    let is_taken = |triple: &str, field: &str, pointer_bits| {
        let body = format!("%q = getelementptr {{ i32, {field} }}, ptr %p, i32 0, i32 1\n ret ptr %q");
        let text = format!("target triple = \"{triple}\"\ndefine ptr @f(ptr %p) {{\n{body}\n}}");
        read(&text, pointer_bits).unwrap().functions.remove(0).body.unwrap().is_ok()
    };
    assert!(!is_taken("hexagon", "i128", Some(32)) && !is_taken("hexagon", "i128", None));
    assert!(is_taken("hexagon", "i64", Some(32)) && is_taken("hexagon", "<4 x i32>", Some(32)));
    assert!(is_taken("hexagon", "i128", Some(64)) && is_taken("x86_64", "i128", Some(32)));
}

#[test]
fn a_named_target_wins_over_the_data_layout_in_all_but_byte_order() {
    let load = |header: &str, pointer_bits| {
        let text = format!("{header}\ndefine ptr @f(ptr %p) {{\n %v = load i64, ptr %p\n ret ptr %p\n}}");
        let function = read(&text, pointer_bits).unwrap().functions.remove(0);
        let Kind::Load { align, .. } = function.body?.ok()?.blocks[0].instructions[0].kind else { panic!("no load") };
        Some((function.signature.result.ty.store_size(), align))
    };
    assert_eq!(load("", None), Some((8, 8)));
    assert_eq!(load("target triple = \"hexagon\"", None), Some((4, 8)));
    assert_eq!(load("target datalayout = \"e-p:32:32\"", None), Some((4, 4)));
    assert_eq!(load("target datalayout = \"e-p:32:32\"", Some(64)), Some((8, 8)));
    assert_eq!(load("target datalayout = \"E\"", Some(64)), None);
    assert_eq!(load("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"target-abi\", !\"lp64\"}", None), None);
}

#[test]
fn a_variable_that_states_no_alignment_has_the_one_that_llvm_counts_on() {
    for (ty, align) in [("[3 x i8]", 1), ("<{ i8, i16 }>", 8), ("[2 x { i8 }]", 8), ("[17 x i8]", 16)] {
        assert_eq!(read_fully(&format!("@g = global {ty} zeroinitializer")).globals[0].align, align, "{ty}");
    }
    assert_eq!(read_fully("@g = external global { i8 }").globals[0].align, 1);
    let module = read_fully("define void @f() { %p = alloca <{ i8 }> ret void }");
    assert!(module.to_string().contains("align 8"), "{module}");
}

#[test]
fn constants_have_llvms_bits() {
    for (constant, bits) in [
        ("half 1.0", 0x3c00),
        ("half 0x3FF0000000000000", 0x3c00),
        ("bfloat 0xR7F81", 0x7f81),
        ("float -0.0", 0x8000_0000),
        ("float 1.000000e+10", 0x5015_02f9),
        ("float 0x36A0000000000000", 1),
        ("float 0xFFF4000000000000", 0xffa0_0000),
        ("float f0x3F800000", 0x3f80_0000),
        ("float -inf", 0xff80_0000),
        ("double 0.1", 0x3fb9_9999_9999_999a),
        ("double 0x1.8p+1", 0x4008 << 48),
        ("i5 -1", 31),
        ("i8 s0x05", 0xfd),
        ("i8 s0x100000000000000000000000000000005", 5),
        ("i128 -170141183460469231731687303715884105728", 1 << 127),
    ] {
        let module = read_fully(&format!("@g = global {constant}"));
        assert_eq!(module.globals[0].initializer, Some(Constant::Bits(bits)), "{constant}");
    }
    let inside = read_fully(EVERYTHING).globals.into_iter().find(|global| global.name == "inside").unwrap();
    assert_eq!(inside.initializer, Some(Constant::Symbol("text".into(), 2)));
}

#[test]
fn everything_is_printed_so_that_llvm_and_the_reader_take_it_back() {
    assert_eq!(llvm_accepts(EVERYTHING), Ok(()));
    for text in [EVERYTHING.to_owned()].into_iter().chain((0..20).map(random::function)) {
        let module = read_fully(&text);
        assert_eq!(llvm_accepts(&module.to_string()), Ok(()));
        assert_eq!(read_fully(&module.to_string()), module);
    }
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let saved = format!("\u{feff}{}", EVERYTHING.replace("  ", "\t").replace('\n', " ; note\r\n").trim_end());
    assert_eq!(read_fully(&saved), read_fully(EVERYTHING));
}

#[test]
fn clangs_output_is_read_in_full() {
    for level in ["-O0", "-O2"] {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reader/ordinary.c");
        let mut clang = Command::new(tools::llvm_tool("clang").unwrap());
        let output =
            clang.args(["--target=x86_64-linux-gnu", level, "-g", "-S", "-emit-llvm", "-o-", source]).output().unwrap();
        let module = read_fully(&String::from_utf8(output.stdout).unwrap());
        assert!(module.has_ident && module.function("sum").unwrap().attribute("target-cpu") == Some("x86-64"));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let chain = |step: fn(usize) -> String| (0..100).map(step).collect::<String>() + "%t100 = type i8";
    for text in [
        "@g = external global <4294967297 x i8>".to_owned(),
        format!("@g = external global {}i8{}", "{".repeat(100_000), "}".repeat(100_000)),
        chain(|i| format!("%t{i} = type {{ %t{} }}\n", i + 1)),
        chain(|i| if i < 70 { String::new() } else { format!("%t{i} = type {{ %t{0}, %t{0} }}\n", i + 1) }),
        "declare void @f([1000000000000 x {}])".into(),
        "@g = global [1000000000000 x i8] zeroinitializer".into(),
    ] {
        let error = read(&text, None).expect_err(&text);
        assert!(error.fault == Fault::Invalid && error.message.contains("past the limit"), "{error}");
    }
}

#[test]
fn a_flaw_of_a_bodys_tokens_comes_before_any_other_fault() {
    let deep = format!("%a = add i8 {}0{}, 0", "add (i8 ".repeat(100_000), ", i8 0)".repeat(100_000));
    for (lines, cause) in [
        ("%a = add i8 %missing, true\n ?", "unexpected character"),
        ("fence acquire\n ?", "unexpected character"),
        ("#dbg_value(?)", "unexpected character"),
        ("ret void\n uselistorder ?", "unexpected character"),
        ("%a = nonsense (]", "has no matching"),
        (&deep, "past the limit"),
    ] {
        let error = read(&format!("define void @f() {{\n {lines}\n ret void\n}}"), None).expect_err(cause);
        assert!(error.fault == Fault::Invalid && error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_column_counts_characters() {
    let error = read("; \u{e9}\ndefine void @f() {\n/* \u{e9}\u{20ac} */ nonsense\n}", None).unwrap_err();
    assert_eq!((error.position.line, error.position.column), (3, 10));
}

#[test]
fn a_name_is_the_same_with_quotes_and_without_at_any_length() {
    for name in (1..20).map(|length| "n".repeat(length)) {
        let body = format!("%\"{name}\" = add i8 %{name}x, 1\n %{name}y = add i8 %{name}, 1\n ret i8 %\"{name}y\"");
        read_fully(&format!("define i8 @f(i8 %{name}x) {{\n {body}\n}}"));
    }
}

#[test]
fn long_input_needs_no_deep_stack() {
    let blocks: String = (0..20_000).map(|i| format!("b{i}:\n br i1 %c, label %b{}, label %b20000\n", i + 1)).collect();
    let name = "x".repeat(1 << 20);
    let module =
        read_fully(&format!("; {name}\ndefine void @\"{name}\"(i1 %c, i1 %{name}) {{\n{blocks}b20000:\n ret void\n}}"));
    assert_eq!(module.functions[0].body.clone().unwrap().unwrap().cfg().immediate_dominator(20_000), Some(0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn print_then_read_is_the_identity(seed: u64) {
        let module = read_fully(&random::function(seed));
        prop_assert_eq!(read_fully(&module.to_string()), module);
    }

    #[test]
    fn damaged_text_is_read_or_refused_at_one_of_its_lines(edits: [(prop::sample::Index, prop::sample::Index); 16]) {
        let words: Vec<&str> = EVERYTHING.split_inclusive([' ', '\n', '(', ')', ',']).collect();
        for (target, source) in edits {
            let mut damaged = words.clone();
            damaged[target.index(words.len())] = words[source.index(words.len())];
            let text = damaged.concat();
            if let Err(error) = read(&text, None) {
                prop_assert!((1..=text.lines().count()).contains(&(error.position.line as usize)), "{}\n{}", error, text);
            }
        }
    }
}

#[test]
fn a_decimal_in_the_form_that_llvm_prints_is_the_nearest_float() {
    let [printed, exact] =
        ["4.471500e-02", "0x3FA6E4E260000000"].map(|it| read_fully(&format!("@g = global float {it}")));
    assert_eq!(printed, exact);
}
