//! `lanelaw run`, as a user calls it.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

/// The exit code, standard output and standard error of `lanelaw run FILE --function ARGUMENTS...`.
fn run(file: &str, arguments: &[&str], input: &[u8]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanelaw"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(["run", file, "--function"]).args(arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn printed(file: &str, arguments: &[&str], input: &str) -> String {
    let (code, stdout, stderr) = run(file, arguments, input.as_bytes());
    assert_eq!((code, stderr.as_str()), (0, ""), "{arguments:?}");
    stdout
}

fn identity(ty: &str) -> String {
    format!("define {ty} @f({ty} %x) {{\n  ret {ty} %x\n}}")
}

const DIVIDE: &str = "define <2 x i8> @f(<2 x i8> %d, ptr %p) {
  %q = sdiv exact <2 x i8> splat (i8 6), %d
  store <2 x i8> %q, ptr %p
  ret <2 x i8> %q
}";

#[test]
fn a_half_survives_the_stack() {
    let file = "examples/problems/half-on-the-stack.ll";
    assert_eq!(printed(file, &["four", "half:0"], ""), "%out = [1 x half] [4.0]\n");
    assert_eq!(printed(file, &["four", "zeros:3"], ""), "%out = hex:004400\n");
}

#[test]
fn a_tuple_of_scalable_vectors_goes_through_memory() {
    let pixels = format!("i32:{}", (0..24).map(|lane| lane.to_string()).collect::<Vec<_>>().join(","));
    let arguments = ["red_plus_blue", &pixels, "[3 x <vscale x 4 x i32>]:0", "--vscale", "2"];
    let text = printed("examples/problems/scalable-tuple.ll", &arguments, "");
    assert!(text.starts_with("result = <vscale x 4 x i32> <2, 8, 14, 20, 26, 32, 38, 44>\n"), "{text}");
    assert!(text.contains("[<0, 3, 6, 9, 12, 15, 18, 21>, <1, 4, 7, 10, 13, 16, 19, 22>, <2, 5,"), "{text}");
}

#[test]
fn a_value_has_many_spellings() {
    for (ty, spellings, shown) in [
        ("i8", &["-1", "255", "0xff", "i8 -1"][..], "-1"),
        ("i1", &["true", "1"], "1"),
        ("float", &["0.1", "1e-1", "0x3dcccccd", "0x3FB99999A0000000"], "0.1"),
        ("half", &["2", "0xH4000", "half 2.0"], "2.0"),
        ("<2 x i16>", &["7,7", "7", "<7, 7>", "<i16 7, i16 7>", "<2 x i16> splat (i16 7)"], "<7, 7>"),
        ("<2 x double>", &["inf,poison", "double inf, double poison"], "<inf, poison>"),
        ("{ i8, <2 x i1> }", &["{1, <true, false>}", "1,<1,0>"], "{ 1, <1, 0> }"),
    ] {
        for spelling in spellings {
            assert_eq!(printed("-", &["f", spelling], &identity(ty)), format!("result = {ty} {shown}\n"), "{spelling}");
        }
    }
}

#[test]
fn the_json_report_marks_what_is_not_certain() {
    let text = printed("-", &["f", "3,4", "hex:aabbcc", "--format", "json"], DIVIDE);
    let expected = json!({
        "version": 1, "function": "f", "vscale": 2, "outcome": "returned", "stop": null, "unsettled_line": null,
        "result": { "type": "<2 x i8>", "lanes": ["2", "poison"] },
        "buffers": [{ "parameter": "p", "bytes": "0200cc", "unconstrained": "00ff00", "value": null }],
    });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap(), expected);
}

#[test]
fn a_failure_has_its_exit_code_and_its_cause() {
    let forever = b"define void @f() {\n br label %l\nl:\n br label %l\n}";
    for (arguments, input, code, message) in [
        (
            &["f", "1,0", "zeros:2"][..],
            DIVIDE.as_bytes(),
            1,
            "<stdin>:2:3: error: undefined behaviour: `sdiv` by zero\n  %q = ",
        ),
        (&["f", "1"], DIVIDE.as_bytes(), 2, "one argument for each parameter"),
        (&["f", "1,2,3", "null"], DIVIDE.as_bytes(), 2, "`%d`: `<2 x i8>` takes 2 values"),
        (&["f", "256", "null"], DIVIDE.as_bytes(), 2, "256 does not fit in `i8`"),
        (&["f", "1", "64"], DIVIDE.as_bytes(), 2, "a pointer takes a buffer"),
        (&["f", "1", "[99999999999 x i8]:0"], DIVIDE.as_bytes(), 2, "past the limit"),
        (&["g"], DIVIDE.as_bytes(), 2, "the module defines f"),
        (&["f"], b"\n\xff", 2, "<stdin>:2:1: error: the input is not UTF-8"),
        (&["f"], b"define void @f() {\n  ret i8 0\n}", 2, "<stdin>:2:3: error: the function returns"),
        (&["f", "1"], identity("fp128").as_bytes(), 3, "<stdin>:1:8: error: the type `fp128` is not supported"),
        (&["f", "--steps", "99"], forever, 3, "used up its steps"),
    ] {
        let (found, stdout, stderr) = run("-", arguments, input);
        assert!(found == code && stdout.is_empty() && stderr.contains(message), "{arguments:?}: {found} {stderr}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/problems/half-on-the-stack.ll");
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanelaw"));
    let output = command.args(["run", file, "--function", "four", "zeros:2"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
