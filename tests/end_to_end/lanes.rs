//! Vectors that are put together from scalars, constants and parts of others.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;
use rayon::prelude::*;

use crate::harness::{MODES, assert_same, execute, lanelaw, link, lower_in, runs_right_as, succeeds};
use crate::legalize::through_llc;

fn list(lanes: u32, each: impl Fn(u32) -> String) -> String {
    format!("<{}>", Vec::from_iter((0..lanes).map(each)).join(", "))
}

/// Stores a vector of scalars alone, one of a scalar among constants, and its blend with one of a scalar among `undef`.
fn collected(lanes: u32, element: &str) -> String {
    let (ty, point) = (format!("<{lanes} x {element}>"), if element.starts_with('i') { "" } else { ".0" });
    let insert = |lane: u32| {
        let before = lane.checked_sub(1).map_or("poison".into(), |before| format!("%v{before}"));
        let lines = format!(
            "%p# = getelementptr [3 x i64], ptr %a, i32 #\n%x# = load {element}, ptr %p#
             %v# = insertelement {ty} {before}, {element} %x#, i32 #\n"
        );
        lines.replace('#', &lane.to_string())
    };
    let numbers = list(lanes, |lane| format!("{element} {}{point}", lane % 5));
    let picks = list(lanes, |lane| format!("i32 {}", if lane == 1 { lanes + 1 } else { lane }));
    format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{}store {ty} %v{}, ptr %out
         %c = insertelement {ty} {numbers}, {element} %x1, i32 {}\nstore {ty} %c, ptr %b
         %u = insertelement {ty} undef, {element} %x0, i32 1
         %w = shufflevector {ty} %c, {ty} %u, <{lanes} x i32> {picks}\nstore {ty} %w, ptr %a\nret void\n}}",
        String::from_iter((0..lanes).map(insert)),
        lanes - 1,
        lanes % 5 % lanes,
    )
}

#[test]
fn scalars_go_to_their_lanes() {
    let types =
        [(2, "double"), (3, "float"), (4, "i32"), (8, "i64"), (8, "float"), (13, "i16"), (16, "i8"), (37, "i8")];
    types.par_iter().enumerate().for_each(|(index, &(lanes, element))| {
        let (source, mode) = (collected(lanes, element), MODES[index % 2]);
        let (module, inputs) = (lanelaw_spec::text::read(&source, None).unwrap(), [Inputs::new(2)]);
        let program = link("rvv", &[("kernel.s", &lower_in(mode, &source, "rvv"))]);
        for bits in [128, 1024] {
            assert_same(&execute(&Processor::rvv(bits), &program, &inputs)[0], &inputs[0].expected(&module), &source);
        }
        runs_right_as(&through_llc(mode, &source, "rvv"), &source, "rvv");
        let other = ["x86-sse2", "x86-avx2", "hexagon-v66"][index % 3];
        runs_right_as(&lower_in(mode, &source, other), &source, other);
    });
}

#[test]
fn rvv_sets_its_configuration_once_for_constants_and_single_lanes() {
    let functions = [
        ("<4 x i32>", "i32 %x", "%r = insertelement <4 x i32> <i32 poison, i32 0, i32 0, i32 0>, i32 %x, i32 0", 4),
        ("<16 x i8>", "i8 %x", "%r = insertelement <16 x i8> undef, i8 %x, i32 0", 5),
        (
            "<2 x i64>",
            "i64 %x, i64 %y",
            "%v = insertelement <2 x i64> poison, i64 %x, i32 0\n%r = insertelement <2 x i64> %v, i64 %y, i32 1",
            3,
        ),
        ("<4 x i32>", "<4 x i32> %v", "%r = add <4 x i32> %v, <i32 0, i32 1, i32 2, i32 3>", 3),
        (
            "<2 x i64>",
            "<2 x i64> %v, <2 x i64> %w",
            "%r = shufflevector <2 x i64> %v, <2 x i64> %w, <2 x i32> <i32 0, i32 3>",
            3,
        ),
        ("<2 x i64>", "<4 x i64> %v", "%r = shufflevector <4 x i64> %v, <4 x i64> poison, <2 x i32> <i32 0, i32 1>", 0),
        ("i32", "<4 x i32> %v", "%w = mul <4 x i32> %v, %v\n%r = extractelement <4 x i32> %w, i32 1", 4),
    ];
    for ((result, parameters, body, most), mode) in functions.into_iter().flat_map(|it| MODES.map(|mode| (it, mode))) {
        let source = format!("define riscv_vector_cc {result} @f({parameters}) {{\n{body}\nret {result} %r\n}}");
        let code = succeeds(&["lower", "-", "--target", "rvv", "--abi", "llvm", "--mode", mode], &source);
        let count = |start: &str| code.lines().filter(|line| line.trim_start().starts_with(start)).count();
        assert!(count("vset") <= 1 && count("v") <= most && count("lla") == 0, "{mode}:\n{code}");
    }
}

#[test]
fn a_lane_past_the_lowest_registers_is_not_taken_as_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lost.rules");
    std::fs::write(&path, "lanelaw rules 1 if rvv\nrule lost: resize (a: nx8 i32) : nx4 i32 = tuple.m2 (field.0.m1 a)")
        .unwrap();
    let answer = lanelaw(&["prove", "--no-cache", path.to_str().unwrap()], "");
    assert!(answer.code != 0 && answer.stdout.contains("0 proved"), "{}", answer.stdout);
}

#[test]
fn constant_offsets_keep_their_width_through_llc() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %old = load <2 x i16>, ptr %b\n%on = icmp ne <2 x i16> %old, <i16 3, i16 5>
        %each = getelementptr i16, ptr %a, <2 x i64> <i64 59, i64 3>
        %new = call <2 x i16> @llvm.masked.gather(<2 x ptr> align 2 %each, <2 x i1> %on, <2 x i16> %old)
        store <2 x i16> %new, ptr %out\nret void\n}";
    runs_right_as(&through_llc("fast", source, "rvv"), source, "rvv");
}

#[test]
fn a_loop_asks_for_its_length_and_sets_it_in_one_step() {
    // The last works on lanes at another ratio of SEW to LMUL, which need a setter of their own.
    for (lanes, element, setters) in [(4, "i32", 1), (8, "i8", 1), (8, "i16", 2)] {
        let (ty, asked) = (format!("<vscale x {lanes} x {element}>"), lanes / setters);
        let all = format!("<vscale x {lanes} x i1> splat (i1 true), i32 %length");
        let source = format!(
            "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\nentry:\nbr label %loop\nloop:
             %done = phi i64 [0, %entry], [%next, %loop]\n%left = sub i64 96, %done
             %length = call i32 @llvm.experimental.get.vector.length(i64 %left, i32 {asked}, i1 true)
             %from = getelementptr {element}, ptr %a, i64 %done\n%to = getelementptr {element}, ptr %out, i64 %done
             %x = call {ty} @llvm.vp.load(ptr %from, {all})\n%y = mul {ty} %x, %x
             call void @llvm.vp.store({ty} %y, ptr %to, {all})
             %step = zext i32 %length to i64\n%next = add i64 %done, %step\n%is_over = icmp eq i64 %next, 96
             br i1 %is_over, label %end, label %loop\nend:\nret void\n}}"
        );
        for mode in MODES {
            let code = lower_in(mode, &source, "rvv");
            assert_eq!(code.matches("vsetvli").count(), setters, "{code}");
            runs_right_as(&code, &source, "rvv");
        }
        if element == "i32" {
            succeeds(&["verify", "-", "--target", "rvv", "--mode", "fast"], &source);
        }
    }
}
