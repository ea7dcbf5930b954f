//! Float code that the source's flags allow to be shorter.

use lanelaw_testing::random::Inputs;
use rayon::prelude::*;

use crate::harness::{MODES, assert_same, execute, link, lower_in, processor};
use crate::verify::verify;

/// `code` makes `%r` from `%x` and `%y`. Their lanes are 1 or 2 with a sign, so sums and products are exact in any order.
fn kernel(lanes: u32, element: &str, code: &str, result: &str) -> String {
    let (bytes, ty) = (format!("<{lanes} x i8>"), format!("<{lanes} x {element}>"));
    let operand = |(name, from)| {
        format!(
            "%{name}0 = load {bytes}, ptr %{from}
             %{name}1 = ashr {bytes} %{name}0, splat (i8 6)
             %{name}2 = icmp eq {bytes} %{name}1, zeroinitializer
             %{name}3 = select <{lanes} x i1> %{name}2, {bytes} splat (i8 2), {bytes} %{name}1
             %{name} = sitofp {bytes} %{name}3 to {ty}\n"
        )
    };
    let (operands, code) = ([("x", "a"), ("y", "b")].map(operand).concat(), code.replace("$V", &ty));
    format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{operands}{code}\nstore {result} %r, ptr %out\nret void\n}}"
    )
}

/// Compares with what the source gives in lane order.
fn agrees(source: &str, assembly: &str, target: &str) {
    let (strict, inputs) =
        (lanelaw_spec::text::read(&source.replace("reassoc", ""), None).unwrap(), [0, 1].map(Inputs::new));
    let found = execute(&processor(target), &link(target, &[("kernel.s", assembly)]), &inputs);
    found.iter().zip(&inputs).for_each(|(found, inputs)| assert_same(found, &inputs.expected(&strict), assembly));
}

fn reduction(flags: &str, name: &str, element: &str) -> String {
    let start = if matches!(name, "fadd" | "fmul") { format!("{element} 3.0, ") } else { String::new() };
    format!("%r = call {flags} {element} @llvm.vector.reduce.{name}({start}$V %x)")
}

#[test]
fn reductions_run_right_in_another_order() {
    let cases = [
        (16, "float", "reassoc", "fadd"),
        (7, "float", "reassoc", "fmul"),
        (12, "half", "reassoc", "fadd"),
        (5, "float", "nnan", "fmax"),
        (8, "double", "", "fmin"),
        (6, "float", "", "fmaximum"),
    ];
    cases.par_iter().for_each(|&(lanes, element, flags, name)| {
        let source = kernel(lanes, element, &reduction(flags, name, element), element);
        for (target, mode) in lanelaw_model::target_names().zip(MODES.iter().cycle().skip(lanes as usize)) {
            agrees(&source, &lower_in(mode, &source, target), target);
        }
    });
}

#[test]
fn only_a_sum_that_may_be_reordered_is_halved() {
    let source = |flags| {
        let sum = reduction(flags, "fadd", "float").replace("$V", "<16 x float>");
        format!("define float @f(<16 x float> %x) {{\n{sum}\nret float %r\n}}")
    };
    let [loose, strict] = ["reassoc", "nnan ninf nsz"].map(source);
    let [halved, in_order] = [&loose, &strict].map(|source| lower_in("fast", source, "x86-avx512"));
    assert_eq!([&halved, &in_order].map(|code| code.matches("vadd").count()), [5, 16]);
    let answer = |source, code| verify(source, code, &["--target", "x86-avx512"]).code;
    assert_eq!([answer(&loose, &halved), answer(&loose, &in_order), answer(&strict, &in_order)], [0; 3]);
    assert_ne!(answer(&strict, &halved), 0);

    let folded = lower_in("fast", &strict, "rvv");
    assert_eq!((folded.matches("vfredosum").count(), verify(&strict, &folded, &["--target", "rvv"]).code), (1, 0));
}

#[test]
fn a_predicated_extreme_verifies() {
    let source = "define float @f(<8 x float> %x, float %start) {
        %r = call float @llvm.vp.reduce.fmin(float %start, <8 x float> %x, <8 x i1> splat (i1 true), i32 8)
        ret float %r
    }";
    assert_eq!(verify(source, &lower_in("fast", source, "x86-avx2"), &["--target", "x86-avx2"]).code, 0);
}

#[test]
fn an_extreme_without_nans_does_not_look_for_them() {
    let code =
        "%m = call nnan $V @llvm.minnum($V %x, $V %y)\n%r = call nnan $V @llvm.maxnum($V %m, $V splat (float -1.0))";
    let source = kernel(8, "float", code, "<8 x float>");
    for (target, mode) in lanelaw_model::target_names().flat_map(|target| MODES.map(|mode| (target, mode))) {
        let assembly = lower_in(mode, &source, target);
        assert!(!assembly.contains("ord") && !assembly.contains("vmflt"), "{assembly}");
        agrees(&source, &assembly, target);
    }
    let flagged = "define <4 x float> @f(<4 x float> %x, <4 x float> %y) {
        %r = call nnan <4 x float> @llvm.minnum(<4 x float> %x, <4 x float> %y)
        ret <4 x float> %r
    }";
    let (assembly, flags) = (lower_in("fast", flagged, "x86-sse2"), ["--target", "x86-sse2"]);
    assert_eq!([flagged, &flagged.replace("nnan", "")].map(|source| verify(source, &assembly, &flags).code), [0, 1]);
}

#[test]
fn a_negated_term_is_subtracted_where_nothing_fuses() {
    for sum in ["call $V @llvm.fmuladd($V %x, $V %y, $V %m)", "fadd $V %m, %y"] {
        let code = format!("%m = fneg $V %x\n%r = {sum}");
        let source = kernel(4, "float", &code, "<4 x float>");
        for mode in MODES {
            let assembly = lower_in(mode, &source, "x86-sse2");
            assert!(assembly.contains("subps") && !assembly.contains("addps"), "{assembly}");
            agrees(&source, &assembly, "x86-sse2");
            assert_eq!(verify(&source, &assembly, &["--target", "x86-sse2"]).code, 0, "{assembly}");
        }
    }
}

#[test]
fn a_negated_factor_verifies() {
    let source = "define float @f(ptr %p, float %b, float %c) {\n%a = load float, ptr %p\n%m = fneg float %a
                  %r = call float @llvm.fmuladd(float %m, float %b, float %c)\nret float %r\n}";
    for target in ["x86-sse2", "x86-avx2"] {
        assert_eq!(verify(source, &lower_in("fast", source, target), &["--target", target]).code, 0, "{target}");
    }
}

#[test]
fn a_multiply_add_in_a_loop_needs_no_copy_and_no_load_of_its_own() {
    // What is carried is a factor, and then the addend.
    for operands in ["$V %s, $V %y, $V %l", "$V %y, $V %s, $V %l", "$V %l, $V %y, $V %s", "$V %y, $V %l, $V %s"] {
        let code = format!(
            "store $V %x, ptr %out\nbr label %first\nfirst:\nbr label %loop
             loop:\n%s = phi $V [%x, %first], [%r, %loop]\n%i = phi i32 [0, %first], [%j, %loop]
             %l = load $V, ptr %out\n%r = call $V @llvm.fma({operands})
             %j = add i32 %i, 1\n%c = icmp eq i32 %j, 5\nbr i1 %c, label %end, label %loop\nend:"
        );
        let source = kernel(8, "float", &code, "<8 x float>");
        for (target, mode, most) in [("x86-avx2", "fast", 1), ("x86-avx512", "optimal", 1), ("rvv", "fast", 2)] {
            let assembly = lower_in(mode, &source, target);
            let round = assembly.split("invariant of loop").nth(1).unwrap().lines().map(str::trim);
            let round = round.take_while(|line| !line.starts_with(['j', 'b']));
            assert!(round.filter(|line| line.starts_with('v')).count() <= most, "{assembly}");
            agrees(&source, &assembly, target);
            assert_eq!(verify(&source, &assembly, &["--target", target]).code, 0, "{assembly}");
        }
    }
}
