//! A comparison of a reduction with a constant is made of each lane.

use lanelaw_model::shortcuts::LANE_TESTS;
use lanelaw_spec::semantics::Op;
use rayon::prelude::*;

use crate::harness::{MODES, lower_in, runs_right_as, succeeds};

/// Tests vectors of one number, but for a lane that has another.
fn kernel(lanes: u32, bits: u32) -> String {
    let (ty, mut body) = (format!("<{lanes} x i{bits}>"), String::new());
    let pairs = [(0, 0), (0, 4), (-1, -1), (-1, 0), (3, -2), (-1, 4), (5, 7), (4, 5)];
    for (index, (most, other)) in pairs.into_iter().enumerate() {
        let at = index as u32 * 3 % lanes;
        let numbers = (0..lanes).map(|lane| format!("i{bits} {}", if lane == at { other } else { most }));
        let numbers = Vec::from_iter(numbers).join(", ");
        body += &format!("store volatile {ty} <{numbers}>, ptr %a\n%v{index} = load volatile {ty}, ptr %a\n");
        for (test, &(reduction, predicate, number, _)) in LANE_TESTS.iter().enumerate() {
            let lines = format!(
                "%r# = call i{bits} @llvm.vector.reduce.{reduction}({ty} %v{index})\n%c# = {} i{bits} %r#, {}
                 %z# = zext i1 %c# to i8\n%p# = getelementptr i8, ptr %out, i32 #\nstore i8 %z#, ptr %p#\n",
                Op::ICmp(predicate).to_string().replace('.', " "),
                number.unwrap_or(4) as i64
            );
            body += &lines.replace('#', &(index * LANE_TESTS.len() + test).to_string());
        }
    }
    format!("define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{body}ret void\n}}")
}

#[test]
fn every_test_of_a_reduction_gives_its_answer() {
    let cases =
        [("x86-sse2", 16, 8), ("x86-avx2", 7, 16), ("x86-avx512", 8, 64), ("hexagon-v66", 64, 8), ("rvv", 40, 16)];
    cases.par_iter().for_each(|&(target, lanes, bits)| {
        let source = kernel(lanes, bits);
        runs_right_as(&lower_in("fast", &source, target), &source, target);
    });
}

#[test]
fn a_test_of_signs_needs_no_reduction() {
    let source = "define i1 @f(<4 x i32> %v) {\n%r = call i32 @llvm.vector.reduce.or(<4 x i32> %v)
                  %c = icmp slt i32 %r, 0\nret i1 %c\n}";
    for mode in MODES {
        let code = lower_in(mode, source, "x86-sse4");
        assert!(!code.contains("por"), "{mode}:\n{code}");
        succeeds(&["verify", "-", "--target", "x86-sse4", "--mode", mode], source);
    }
}
