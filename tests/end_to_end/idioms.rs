//! Both modes find the instruction that an idiom is for, and the code runs right.

use lanelaw_testing::random::Inputs;
use rayon::prelude::*;

use crate::harness::{MODES, assert_same, execute, link, lower_in, processor, runs_right_in};

/// The type of `%x` and `%y`, which are loaded; code that makes `%r`; the type of that; and what each target's assembly has.
type Idiom = (&'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

const IDIOMS: [Idiom; 7] = [
    (
        "<8 x i16>",
        "%k = trunc i32 %n to i16
         %one = insertelement <8 x i16> poison, i16 %k, i32 0
         %all = shufflevector <8 x i16> %one, <8 x i16> poison, <8 x i32> zeroinitializer
         %r = ashr <8 x i16> %x, %all",
        "<8 x i16>",
        &[("x86-sse2", "psraw %xmm"), ("x86-avx2", "vpsraw %xmm")],
    ),
    (
        "<16 x i16>",
        "%p = sext <16 x i16> %x to <16 x i32>
         %q = sext <16 x i16> %y to <16 x i32>
         %products = mul <16 x i32> %p, %q
         %r = call i32 @llvm.vector.reduce.add(<16 x i32> %products)",
        "i32",
        &[("x86-sse2", "pmaddwd"), ("rvv", "vredsum"), ("hexagon-v66", "mpy")],
    ),
    (
        "<8 x i64>",
        "%p = and <8 x i64> %x, splat (i64 4294967295)
         %q = lshr <8 x i64> %y, splat (i64 32)
         %r = mul <8 x i64> %p, %q",
        "<8 x i64>",
        &[("x86-avx512", "vpmuludq"), ("hexagon-v66", "mpyu")],
    ),
    (
        "<8 x i8>",
        "%p = sitofp <8 x i8> %x to <8 x float>
         %q = sitofp <8 x i8> %y to <8 x float>
         %r = call <8 x float> @llvm.fmuladd(<8 x float> %p, <8 x float> %q, <8 x float> %p)",
        "<8 x float>",
        &[("x86-sse4", "mulps"), ("x86-avx2", "vfmadd"), ("rvv", "vfmacc"), ("hexagon-v66", "+= sfmpy")],
    ),
    (
        "<8 x i32>",
        "%less = icmp ult <8 x i32> %x, %y
         %sum = add <8 x i32> %x, %y
         %r = select <8 x i1> %less, <8 x i32> %sum, <8 x i32> %x",
        "<8 x i32>",
        &[("rvv", "v0.t")],
    ),
    (
        "<16 x i8>",
        "%less = icmp ult <16 x i8> %x, %y
         %bits = bitcast <16 x i1> %less to i16
         %r = call i16 @llvm.ctpop(i16 %bits)",
        "i16",
        &[("rvv", "vcpop.m")],
    ),
    ("<8 x i16>", "%r = call <8 x i16> @llvm.ctlz(<8 x i16> %x, i1 false)", "<8 x i16>", &[("rvv", "vfwcvt")]),
];

/// A vectorizer's test for overlap is such a tree. Unchecked, De Morgan's law would square its spellings at each level.
#[test]
fn a_tree_of_negated_comparisons_saturates() {
    let leaf = |n: usize| format!("%s{n} = add i32 %n, {n}\n%c{n} = icmp ugt i32 %s{n}, %x\n");
    let inner = |n: usize| format!("%c{n} = or i1 %c{}, %c{}\n", 2 * n, 2 * n + 1);
    let tree = String::from_iter((32..64).map(leaf).chain((1..32).rev().map(inner)));
    let source = format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
           %byte = load i8, ptr %a
           %x = zext i8 %byte to i32
           {tree}
           %any = zext i1 %c1 to i32
           store i32 %any, ptr %out
           ret void
         }}"
    );
    runs_right_in("optimal", &source, "x86-sse2");
}

#[test]
fn idioms_are_found_and_run_right() {
    IDIOMS.par_iter().for_each(|(from, code, to, targets)| {
        let source = format!(
            "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
               %x = load {from}, ptr %a
               %y = load {from}, ptr %b
               {code}
               store {to} %r, ptr %out
               ret void
             }}"
        );
        let inputs = [Inputs { n: 5, ..Inputs::new(0) }];
        let expected = inputs[0].expected(&lanelaw_spec::text::read(&source, None).unwrap());
        for (&(target, wanted), mode) in targets.iter().flat_map(|target| MODES.map(|mode| (target, mode))) {
            let assembly = lower_in(mode, &source, target);
            assert!(assembly.contains(wanted), "{mode}, with no `{wanted}`:\n{assembly}");
            let found = execute(&processor(target), &link(target, &[("kernel.s", &assembly)]), &inputs);
            assert_same(&found[0], &expected, &assembly);
        }
    });
}
