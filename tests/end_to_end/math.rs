//! The intrinsics that are read as several steps give what the C library does.

use std::process::Command;

use rayon::prelude::*;

use crate::harness::{lanelaw, lower_in, runs_right_in};
use crate::legalize::through_llc;

/// The functions that `math.c` calls.
fn module(element: &str) -> String {
    let ty = format!("<4 x {element}>");
    let function = |name: &str, operands: &str, second: Option<&str>| {
        let stem = name.split('_').next().unwrap();
        let work = match second {
            None => format!("%r = call {ty} @llvm.{stem}({ty} %x{operands})"),
            Some(second) => format!(
                "%both = call {{{ty}, {second}}} @llvm.{stem}({ty} %x)
                 %r = extractvalue {{{ty}, {second}}} %both, 0
                 %s = extractvalue {{{ty}, {second}}} %both, 1
                 store {second} %s, ptr %second, align 1"
            ),
        };
        format!(
            "define void @by_{name}(ptr %p, ptr %q, ptr %first, ptr %second) {{
               %x = load {ty}, ptr %p, align 1
               %n = load <4 x i32>, ptr %q, align 1
               %k = load i32, ptr %q
               {work}
               store {ty} %r, ptr %first, align 1
               ret void
             }}\n"
        )
    };
    let pairs = [("modf", &*ty), ("frexp", "<4 x i32>"), ("sincos", &ty)].map(|it| function(it.0, "", Some(it.1)));
    let singles = [
        ("ldexp", ", <4 x i32> %n"),
        ("exp10", ""),
        ("powi", ", i32 %k"),
        ("powi_13", ", i32 13"),
        ("powi_less_6", ", i32 -6"),
        ("powi_0", ", i32 0"),
    ];
    pairs.concat() + &singles.map(|it| function(it.0, it.1, None)).concat()
}

#[test]
fn they_agree_with_the_c_library() {
    let types = [("half", "_Float16", "name##f"), ("float", "float", "name##f"), ("double", "double", "name")];
    types.par_iter().for_each(|(element, c, suited)| {
        let (source, folder) = (module(element), tempfile::tempdir().unwrap());
        for code in [lower_in("fast", &source, "x86-sse2"), through_llc("fast", &source, "x86-sse2")] {
            std::fs::write(folder.path().join("code.s"), code).unwrap();
            std::fs::write(folder.path().join("math.c"), include_str!("math.c")).unwrap();
            let defines = [format!("-DTYPE={c}"), format!("-DFLOAT(name)={suited}")];
            let mut compiler = Command::new("gcc");
            compiler.args(defines).args(["code.s", "math.c", "-lm", "-o", "math"]).current_dir(&folder);
            assert!(compiler.status().unwrap().success());
            let output = Command::new(folder.path().join("math")).output().unwrap();
            assert!(output.status.success(), "{element}: {}", String::from_utf8_lossy(&output.stdout));
        }
    });
}

#[test]
fn the_exact_ones_run_on_every_target() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %bits = load <8 x i32>, ptr %a
        %finite = and <8 x i32> %bits, splat (i32 -8388609)
        %x = bitcast <8 x i32> %finite to <8 x float>
        %power = load <8 x i8>, ptr %b
        %split = call {<8 x float>, <8 x i32>} @llvm.frexp(<8 x float> %x)
        %fraction = extractvalue {<8 x float>, <8 x i32>} %split, 0
        %scaled = call <8 x float> @llvm.ldexp(<8 x float> %fraction, <8 x i8> %power)
        %parts = call {<8 x float>, <8 x float>} @llvm.modf(<8 x float> %scaled)
        store {<8 x float>, <8 x i32>} %split, ptr %out, align 1
        store {<8 x float>, <8 x float>} %parts, ptr %b, align 1
        ret void
      }";
    Vec::from_iter(lanelaw_model::target_names()).par_iter().for_each(|target| runs_right_in("fast", source, target));
}

#[test]
fn a_call_of_the_wrong_types_is_invalid() {
    for call in [
        "{float, double} @llvm.modf(float 1.0)",
        "{float, float} @llvm.frexp(float 1.0)",
        "{i32, i32} @llvm.sincos(i32 1)",
        "float @llvm.ldexp(float 1.0, <2 x i32> zeroinitializer)",
        "float @llvm.powi(float 1.0, float 2.0)",
        "[2 x float] @llvm.modf(float 1.0)",
        "float @llvm.powi()",
        "half @llvm.sin(float 1.0)",
    ] {
        let answer = lanelaw(&["lower", "-", "-t", "rvv"], &format!("define void @f() {{\ncall {call}\nret void }}"));
        assert!(answer.code == 2 && answer.stderr.contains(":2:"), "{call}: {}", answer.stderr);
    }
}

#[test]
fn what_no_call_of_the_library_serves_is_unsupported() {
    for (name, call, code) in [
        ("pow", "double @llvm.powi(double %x, i32 %n)", 3),
        ("pow", "double @llvm.powi(double %x, i128 -3)", 0),
        ("cos", "{double, double} @llvm.sincos(double %x)", 3),
        ("f", "double @llvm.powi(double %x, i64 %long)", 3),
        ("f", "<vscale x 2 x float> @llvm.powi(<vscale x 2 x float> undef, i32 %n)", 3),
    ] {
        let source = format!("define void @{name}(double %x, i32 %n, i64 %long) {{\ncall {call}\nret void }}");
        let answer = lanelaw(&["lower", "-", "-t", "rvv", "--mode", "fast"], &source);
        assert_eq!(answer.code, code, "{call}: {}", answer.stderr);
    }
}
