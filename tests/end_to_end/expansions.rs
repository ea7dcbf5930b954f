//! Intrinsics that are read as other instructions leave what llc's code does.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::llc_assembly;
use rayon::prelude::*;

use crate::harness::{assert_same, execute, lanelaw, link, lower_in, processor, runs_right_as};
use crate::legalize::through_llc;

/// Each piece is the type of `%x` and `%y`, lines that make `%r` of those, and its type. Its values get a number, but
/// for `@A` and `@B`, which are the arguments.
fn kernel(pieces: &[(String, String, String)]) -> String {
    let piece = |(index, (from, lines, to)): (usize, &(String, String, String))| {
        let text = format!(
            "%x = load {from}, ptr @A, align 1\n%y = load {from}, ptr @B, align 1\n{lines}
             %p = getelementptr i8, ptr @OUT, i32 {}\nstore {to} %r, ptr %p, align 1\n",
            32 * index
        );
        text.replace('%', &format!("%v{index}")).replace("@A", "%a").replace("@B", "%b").replace("@OUT", "%out")
    };
    let body = String::from_iter(pieces.iter().enumerate().map(piece));
    format!("define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{body}ret void\n}}")
}

/// llc for `peer` gives the expected results, which the semantics and our code must give too.
fn agrees(source: &str, peer: &str) {
    let inputs = Vec::from_iter((0..8).map(Inputs::new));
    let results = |target, code: &str| execute(&processor(target), &link(target, &[("kernel.s", code)]), &inputs);
    let theirs = llc_assembly(peer, source).unwrap();
    runs_right_as(&theirs, source, peer);
    let expected = results(peer, &theirs);
    ["x86-sse2", "x86-avx2", "hexagon-v66", "rvv"].par_iter().for_each(|target| {
        let found = results(target, &lower_in("fast", source, target));
        found.iter().zip(&expected).for_each(|(found, expected)| assert_same(found, expected, target));
    });
    runs_right_as(&through_llc("fast", source, peer), source, peer);
}

#[test]
fn fixed_point_rounds_down_and_saturates() {
    let mut pieces = Vec::new();
    for (ty, bits) in [("<8 x i8>", 8), ("<4 x i16>", 16), ("i32", 32), ("<2 x i64>", 64)] {
        for (name, scale) in ["smul", "umul", "sdiv", "udiv"].into_iter().flat_map(|it| [(it, 3), (it, bits - 1)]) {
            let one = if ty.starts_with('<') { format!("splat (i{bits} 1)") } else { "1".into() };
            let call =
                format!("%z = or {ty} %y, {one}\n%r = call {ty} @llvm.{name}.fix.sat({ty} %x, {ty} %z, i32 {scale})");
            // For longer quotients llc calls a helper.
            pieces.extend((bits < 32 || name.ends_with("mul")).then(|| (ty.into(), call, ty.into())));
        }
        let call = format!("%r = call {ty} @llvm.umul.fix({ty} %x, {ty} %y, i32 {bits})");
        pieces.push((ty.into(), call, ty.into()));
    }
    agrees(&kernel(&pieces), "x86-sse2");
}

#[test]
fn a_partial_sum_keeps_each_term_in_its_lane() {
    let piece = |(few, many): (u32, u32)| {
        let (from, to) = (format!("<{many} x i16>"), format!("<{few} x i16>"));
        let call =
            format!("%s = load {to}, ptr @B\n%r = call {to} @llvm.vector.partial.reduce.add({to} %s, {from} %x)");
        (from, call, to)
    };
    agrees(&kernel(&[(8, 8), (8, 16), (8, 64)].map(piece)), "x86-sse2");

    // llc crashes on odd types.
    let call = "call <2 x i8> @llvm.vector.partial.reduce.add(<2 x i8> <i8 100, i8 0>, <14 x i8>
        <i8 1, i8 64, i8 2, i8 32, i8 4, i8 16, i8 8, i8 8, i8 16, i8 4, i8 32, i8 2, i8 64, i8 0>)";
    let source = kernel(&[("i8".into(), format!("%r = {call}"), "<2 x i8>".into())]);
    let program = link("rvv", &[("kernel.s", &lower_in("fast", &source, "rvv"))]);
    assert_eq!(execute(&processor("rvv"), &program, &[Inputs::new(0)])[0][0][..2], [227, 126]);
}

#[test]
fn a_predicated_operation_may_have_a_flag_or_another_name() {
    let piece = |(from, call, to): (&str, &str, &str)| {
        let (own, to) = (format!("<4 x {from}>"), format!("<4 x {to}>"));
        let made = if from == "float" {
            "sitofp <4 x i32> %h to <4 x float>\n%z = fmul <4 x float> %w, splat (float 0.25)"
        } else {
            "add <4 x i32> %x, %y\n%z = or <4 x i32> %w, %y"
        };
        let lines = format!(
            "%h = ashr <4 x i32> %x, splat (i32 24)\n%w = {made}\n%m = icmp sgt <4 x i32> %x, %y
             %o = call {to} @llvm.vp.{}, <4 x i1> %m, i32 3)
             %r = call {to} @llvm.vp.merge(<4 x i1> %m, {to} %o, {to} zeroinitializer, i32 3)",
            call.replace('_', &format!("{own} %z"))
        );
        ("<4 x i32>".into(), lines, to)
    };
    let integers = ["abs(_, i1 false", "ctlz(_, i1 false", "cttz(_, i1 false"].map(|call| ("i32", call, "i32"));
    let floats = ["rint(_", "nearbyint(_", "roundtozero(_"].map(|call| ("float", call, "float"));
    let all = integers.into_iter().chain(floats).chain([("float", "llrint(_", "i64")]);
    agrees(&kernel(&Vec::from_iter(all.map(piece))), "rvv");
}

#[test]
fn hints_give_their_operand() {
    let lines = "%token = call ptr @llvm.invariant.start.p0(i64 4, ptr @A)
        %q = call ptr @llvm.launder.invariant.group.p0(ptr @A)
        %l = load i8, ptr %q
        call void @llvm.invariant.end.p0(ptr %token, i64 4, ptr @A)
        %f = uitofp i8 %l to float
        %g = call float @llvm.arithmetic.fence(float %f)
        %r = call float @llvm.canonicalize(float %g)";
    agrees(&kernel(&[("i8".into(), lines.into(), "float".into())]), "x86-sse2");
    let address = |keyword| format!("define i64 @f(ptr %p) {{\n%r = {keyword} ptr %p to i64\nret i64 %r }}");
    assert_eq!(lower_in("fast", &address("ptrtoaddr"), "rvv"), lower_in("fast", &address("ptrtoint"), "rvv"));
    let trap = |call| format!("define void @f() {{\ncall void @llvm.{call}\nunreachable }}");
    assert_eq!(lower_in("fast", &trap("ubsantrap(i8 3)"), "rvv"), lower_in("fast", &trap("trap()"), "rvv"));
}

#[test]
fn canonicalize_quiets_a_nan_even_through_llc() {
    let lines = "%s = or <3 x i32> %x, splat (i32 2139095041)
        %t = and <3 x i32> %s, splat (i32 -4194305)
        %f = bitcast <3 x i32> %t to <3 x float>
        %r = call <3 x float> @llvm.canonicalize(<3 x float> %f)";
    let source = kernel(&[("<3 x i32>".into(), lines.into(), "<3 x float>".into())]);
    for code in [lower_in("fast", &source, "x86-avx2"), through_llc("fast", &source, "x86-avx2")] {
        let found = execute(&processor("x86-avx2"), &link("x86-avx2", &[("kernel.s", &code)]), &[Inputs::new(0)]);
        assert!(found[0][0][..12].chunks(4).all(|lane| lane[2] & 0xc0 == 0xc0), "{code}");
    }
}

#[test]
fn a_call_that_does_not_fit_its_name_is_refused() {
    for (call, code) in [
        ("i8 @llvm.smul.fix(i8 1, i8 1, i32 8)", 2),
        ("i8 @llvm.umul.fix(i8 1, i8 1, i32 8)", 0),
        ("i8 @llvm.umul.fix(i8 1, i8 1, i32 %n)", 2),
        ("i8 @llvm.udiv.fix(i8 1, i16 1, i32 1)", 2),
        ("i65 @llvm.umul.fix(i65 1, i65 1, i32 1)", 3),
        ("<vscale x 1 x i64> @llvm.umul.fix(<vscale x 1 x i64> undef, <vscale x 1 x i64> undef, i32 1)", 3),
        ("i8 @llvm.canonicalize(i8 1)", 2),
        ("<2 x i8> @llvm.vector.partial.reduce.add(<2 x i8> undef, <3 x i8> undef)", 2),
        ("<2 x i8> @llvm.vector.partial.reduce.fadd(<2 x i8> undef, <4 x i8> undef)", 2),
        ("<2 x i8> @llvm.vp.abs(<2 x i8> undef, i1 false, <3 x i1> undef, i32 1)", 2),
        ("<2 x i8> @llvm.vp.abs(i32 1)", 2),
        ("void @llvm.vp.rint(float 1.0, <2 x i1> undef, i32 1)", 2),
        ("void @llvm.ubsantrap(i8 1) \"trap-func-name\"=\"g\"", 3),
    ] {
        let source = format!("define void @f(i32 %n) {{\ncall {call}\nret void }}");
        let answer = lanelaw(&["lower", "-", "-t", "rvv", "--mode", "fast"], &source);
        assert!(answer.code == code && (code == 0 || answer.stderr.contains(":2:")), "{call}: {}", answer.stderr);
    }
}
