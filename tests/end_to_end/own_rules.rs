//! `lower --rules`: a user's rule is used once it is proved, and no further than that.

use crate::command::ADD;
use crate::harness::{Answer, lanelaw, lower, read, succeeds};

/// Runs a command on a module, with a file that has these rules.
fn with_rules(command: &str, target: &str, rules: &str, source: &str) -> Answer {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("lanelaw rules 1\n{rules}")).unwrap();
    lanelaw(&[command, "-", "-t", target, "--no-cache", "--rules", file.path().to_str().unwrap()], source)
}

#[test]
fn a_users_rule_is_used_only_once_it_is_proved() {
    let arguments = |rules| ["lower", "-", "--target", "x86-sse2", "--no-cache", "--rules", rules];
    let source = "define <16 x i8> @f(<16 x i8> %a) { %b = mul <16 x i8> %a, splat (i8 3) ret <16 x i8> %b }";
    assert!(lower(source, "x86-sse2").contains("pmullw"));
    assert!(!succeeds(&arguments("examples/rules/triple.rules"), source).contains("pmullw"));

    let wrong = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&wrong, read("examples/rules/triple.rules").replace("padd.i8 a a", "padd.i16 a a")).unwrap();
    let answer = lanelaw(&arguments(wrong.path().to_str().unwrap()), source);
    assert_eq!((answer.code, &*answer.stdout), (1, ""));
    assert!(answer.stderr.contains("refuted"), "{}", answer.stderr);
}

#[test]
fn a_users_rule_is_used_no_further_than_it_was_proved() {
    let cases = [
        (
            "rule r lanes 4: broadcast (x: gpr i16 in 32 any) : xmm i16 = pshuflw (movd.i32 x) 0",
            "define <8 x i16> @f(i16 %x) { %a = insertelement <1 x i16> poison, i16 %x, i32 0
              %r = shufflevector <1 x i16> %a, <1 x i16> poison, <8 x i32> zeroinitializer ret <8 x i16> %r }",
        ),
        (
            "rule r lanes 2: insert 1 (v: xmm i32) (x: low i32) : xmm i32 = punpckl.i32 v (as xmm x)",
            "define <4 x float> @f(<4 x float> %v, float %x) {
              %r = insertelement <4 x float> %v, float %x, i32 1 ret <4 x float> %r }",
        ),
        (
            "rule r lanes 2: insert 0 (v: xmm i32) (x: low i32) : xmm i32 in 64 any = shufps x v 0x50",
            "define <2 x i64> @f(<2 x i64> %a, float %y) { %m = trunc <2 x i64> %a to <2 x i32> %x = bitcast float %y to i32
              %i = insertelement <2 x i32> %m, i32 %x, i32 0 %r = zext <2 x i32> %i to <2 x i64> ret <2 x i64> %r }",
        ),
        (
            "rule r for I in 0..2: extract I (v: xmm i8 in 64 any) : xmm i8 = when I (pshufd v 2) v",
            "define void @f(<2 x i64> %a, ptr %p) { %r = trunc <2 x i64> %a to <2 x i8> store <2 x i8> %r, ptr %p ret void }",
        ),
        (
            "rule r let widths = (ints 1 8) let two = widths.1
              mul (a: xmm i32) 13 : xmm i32 = padd.i32 a (psll.i32 (padd.i32 a (padd.i32 a a)) two)",
            "define <4 x i32> @f(<4 x i32> %v) { %r = mul <4 x i32> %v, splat (i32 13) ret <4 x i32> %r }",
        ),
        (
            "equal r: shl (a: i32) (const c) if {c >= 32} = mul a (add (shl (splat i32 1) c) 12345)",
            "define <4 x i32> @f(<4 x i32> %a, ptr %p) { %x = shl <4 x i32> %a, splat (i32 40) store <4 x i32> %x, ptr %p
              %y = mul <4 x i32> %a, splat (i32 12345) ret <4 x i32> %y }",
        ),
    ];
    for (rule, source) in cases {
        let answer = with_rules("verify", "x86-sse2", rule, source);
        assert_eq!(answer.code, 0, "{rule}: {}{}", answer.stdout, answer.stderr);
    }
}

/// Each rule is true, and would let a frozen value or a NaN be one thing here and another there.
#[test]
fn a_users_rule_does_not_make_an_open_value_twice() {
    let frozen = "define i1 @f(double %x, i1 %b) { %a = fptoui double %x to i1 %f = freeze i1 %a";
    let cases = [
        (
            "rvv",
            "rule own: branch (freeze (c: x i1 in 64 zero)) = bnez c",
            format!("{frozen} br i1 %f, label %yes, label %no yes: ret i1 %f no: ret i1 %b }}"),
        ),
        (
            "rvv",
            "rule own: select (freeze (c: x i1 in 64 zero)) (a: x i1 in 64 any) (b: x i1 in 64 any) : x i1 in 64 any
              = pick.eqz b a c",
            format!("{frozen} %r = select i1 %f, i1 %f, i1 %b ret i1 %r }}"),
        ),
        (
            "x86-avx2",
            "rule own: freeze (a: ymm i32) : ymm i32 = a",
            "define <8 x i32> @f(<8 x i32> %a) { %f = freeze <8 x i32> %a ret <8 x i32> %f }".into(),
        ),
        (
            "x86-sse2",
            "equal own: fmul (a: float) (b: float) = fneg (fmul (fneg a) b)",
            "define {float, float} @f(float %a, float %b, ptr %p) { %x = fmul float %a, %b store float %x, ptr %p
              %n = fneg float %a %y = fmul float %n, %b %z = fneg float %y
              %r = insertvalue {float, float} poison, float %y, 0 %s = insertvalue {float, float} %r, float %z, 1
              ret {float, float} %s }"
                .into(),
        ),
    ];
    for (target, rule, source) in cases {
        assert_eq!(with_rules("lower", target, rule, &source).stdout, lower(&source, target), "{rule}");
    }
}

#[test]
fn a_constant_that_the_left_side_drops_is_an_error() {
    let rules = "define first x y = x
        equal r: first (add (a: i32) (b: i32)) (const c i32) if {c == 0} = add (add a b) c";
    let answer = with_rules("lower", "x86-sse2", rules, ADD);
    assert!(answer.code == 2 && answer.stderr.contains("does not match `c`"), "{}", answer.stderr);
}

#[test]
fn a_rule_for_longer_vectors_takes_none_from_shorter_ones() {
    let rule = "rule r: read unit 3 (p: address i64) (n: x i64) : nx16 i32
        let s = set-first 16 i32 n
        = vlse.i32.m8 p (word 12) s, vlse.i32.m8 (address p 4) (word 12) s, vlse.i32.m8 (address p 8) (word 12) s";
    let source = "define R @f(ptr %p) { %v = load <vscale x 24 x i32>, ptr %p
        %d = call R @llvm.vector.deinterleave3(<vscale x 24 x i32> %v) ret R %d }"
        .replace('R', "{V, V, V}")
        .replace('V', "<vscale x 8 x i32>");
    assert_eq!(with_rules("lower", "rvv", rule, &source).stdout, lower(&source, "rvv"));
}
