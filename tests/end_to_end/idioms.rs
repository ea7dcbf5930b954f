//! Both modes find the instruction that an idiom is for, and the code runs right.

use lanelaw_testing::random::Inputs;
use rayon::prelude::*;

use crate::harness::{MODES, assert_same, execute, link, lower_in, processor, runs_right_in};
use crate::verify::verify;

/// The type of `%x` and `%y`, which are loaded; code that makes `%r`; the type of that; and what each target's
/// assembly has, or after a `!` has not.
type Idiom = (&'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

const IDIOMS: [Idiom; 42] = [
    (
        "<16 x i8>",
        "%p = zext <16 x i8> %x to <16 x i32>
         %q = zext <16 x i8> %y to <16 x i32>
         %d = sub <16 x i32> %p, %q
         %e = call <16 x i32> @llvm.abs(<16 x i32> %d, i1 true)
         %r = call i32 @llvm.vector.reduce.add(<16 x i32> %e)",
        "i32",
        &[("x86-sse2", "psadbw"), ("x86-avx512", "psadbw"), ("hexagon-v66", "vrmpy")],
    ),
    (
        "<32 x i8>",
        "%p = sext <32 x i8> %x to <32 x i16>
         %q = sext <32 x i8> %y to <32 x i16>
         %d = sub <32 x i16> %p, %q
         %e = call <32 x i16> @llvm.abs(<32 x i16> %d, i1 true)
         %z = zext <32 x i16> %e to <32 x i32>
         %r = call i32 @llvm.vector.reduce.add(<32 x i32> %z)",
        "i32",
        &[("x86-avx2", "psadbw")],
    ),
    (
        "<16 x i8>",
        "%m = icmp slt <16 x i8> %x, %y
         %z = zext <16 x i1> %m to <16 x i32>
         %r = call i32 @llvm.vector.reduce.add(<16 x i32> %z)",
        "i32",
        &[("x86-sse2", "psadbw"), ("x86-avx2", "popcnt"), ("rvv", "vcpop")],
    ),
    (
        "<16 x i16>",
        "%r = call i16 @llvm.vector.reduce.smax(<16 x i16> %x)",
        "i16",
        &[("x86-sse4", "phminposuw"), ("x86-avx512", "phminposuw")],
    ),
    (
        "<16 x i8>",
        "%r = call i8 @llvm.vector.reduce.umin(<16 x i8> %x)",
        "i8",
        &[("x86-avx2", "phminposuw")],
    ),
    (
        "<16 x i8>",
        "%xe = shufflevector <16 x i8> %x, <16 x i8> poison,
           <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
         %xo = shufflevector <16 x i8> %x, <16 x i8> poison,
           <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
         %ye = shufflevector <16 x i8> %y, <16 x i8> poison,
           <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
         %yo = shufflevector <16 x i8> %y, <16 x i8> poison,
           <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
         %xew = zext <8 x i8> %xe to <8 x i32>
         %xow = zext <8 x i8> %xo to <8 x i32>
         %yew = sext <8 x i8> %ye to <8 x i32>
         %yow = sext <8 x i8> %yo to <8 x i32>
         %e = mul <8 x i32> %xew, %yew
         %o = mul <8 x i32> %xow, %yow
         %s = add <8 x i32> %o, %e
         %l = call <8 x i32> @llvm.smax(<8 x i32> %s, <8 x i32> splat (i32 -32768))
         %h = call <8 x i32> @llvm.smin(<8 x i32> %l, <8 x i32> splat (i32 32767))
         %r = trunc <8 x i32> %h to <8 x i16>",
        "<8 x i16>",
        &[("x86-sse4", "pmaddubsw")],
    ),
    (
        "<4 x i32>",
        "%p = sext <4 x i32> %x to <4 x i64>
         %q = sext <4 x i32> %y to <4 x i64>
         %d = shl <4 x i64> %p, splat (i64 1)
         %r = mul <4 x i64> %d, %q",
        "<4 x i64>",
        &[("x86-avx2", "vpmuldq")],
    ),
    (
        "<8 x i16>",
        "%f = sitofp <8 x i16> %x to <8 x float>
         %g = fmul <8 x float> %f, splat (float 0.375)
         %t = call <8 x float> @llvm.trunc(<8 x float> %g)
         %r = fptosi <8 x float> %t to <8 x i32>",
        "<8 x i32>",
        &[("x86-avx2", "!round")],
    ),
    (
        "<8 x i16>",
        "%z = shufflevector <8 x i16> %x, <8 x i16> %y, <8 x i32> <i32 12, i32 4, i32 13, i32 5, i32 14, i32 6, i32 15, i32 7>
         %r = add <8 x i16> %z, %x",
        "<8 x i16>",
        &[("rvv", "vwmaccu")],
    ),
    (
        "i32",
        "%v = insertelement <2 x i32> poison, i32 %y, i32 0
         %w = insertelement <2 x i32> %v, i32 %n, i32 1
         %l = extractelement <2 x i32> %w, i32 1
         %r = extractelement <2 x i32> %w, i32 0
         %p = getelementptr i32, ptr %out, i32 1
         store i32 %l, ptr %p",
        "i32",
        &[("rvv", "!vset")],
    ),
    (
        "<16 x i8>",
        "%p = zext <16 x i8> %x to <16 x i32>
         %q = zext <16 x i8> %y to <16 x i32>
         %sum = add <16 x i32> %p, %q
         %r = trunc <16 x i32> %sum to <16 x i8>",
        "<16 x i8>",
        &[("x86-sse2", "paddb")],
    ),
    (
        "<16 x i8>",
        "%more = icmp ugt <16 x i8> %x, %y
         %rest = sub <16 x i8> %x, %y
         %r = select <16 x i1> %more, <16 x i8> %rest, <16 x i8> zeroinitializer",
        "<16 x i8>",
        &[("x86-avx2", "!vpsubb"), ("rvv", "vssubu")],
    ),
    (
        "<16 x i8>",
        "%sum = add <16 x i8> %x, %y
         %wraps = icmp ult <16 x i8> %sum, %x
         %r = select <16 x i1> %wraps, <16 x i8> splat (i8 -1), <16 x i8> %sum",
        "<16 x i8>",
        &[("x86-sse2", "paddusb")],
    ),
    (
        "<4 x i32>",
        "%less = icmp slt <4 x i32> %x, zeroinitializer
         %negated = sub <4 x i32> zeroinitializer, %x
         %r = select <4 x i1> %less, <4 x i32> %negated, <4 x i32> %x",
        "<4 x i32>",
        &[("x86-sse4", "pabsd")],
    ),
    ("<4 x i64>", "%r = uitofp <4 x i64> %x to <4 x double>", "<4 x double>", &[("x86-sse2", "!cvtsi2sd")]),
    (
        "<4 x i64>",
        "%sum = add <4 x i64> %x, %y
         %r = sitofp <4 x i64> %sum to <4 x double>",
        "<4 x double>",
        &[("x86-avx2", "!cvtsi2sd")],
    ),
    ("<4 x i64>", "%r = call <4 x i64> @llvm.ctlz(<4 x i64> %x, i1 false)", "<4 x i64>", &[("rvv", "vfcvt")]),
    ("<4 x i64>", "%r = call <4 x i64> @llvm.cttz(<4 x i64> %x, i1 false)", "<4 x i64>", &[("rvv", "vfcvt")]),
    (
        "i64",
        "%p = sext i64 %x to i128
         %q = sext i64 %y to i128
         %r = mul i128 %p, %q",
        "i128",
        &[("x86-sse2", "!sar"), ("rvv", "mulh ")],
    ),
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
    (
        "<8 x i16>",
        "%sum = add <8 x i16> %x, %y
         %p = sext <8 x i16> %sum to <8 x i32>
         %q = sext <8 x i16> %y to <8 x i32>
         %products = mul <8 x i32> %p, %q
         %even = shufflevector <8 x i32> %products, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
         %odd = shufflevector <8 x i32> %products, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
         %r = add <4 x i32> %even, %odd",
        "<4 x i32>",
        &[("x86-sse2", "!shuf"), ("x86-avx2", "!shuf")],
    ),
    // The rest are in the forms that clang, rustc and LLVM's optimizer write.
    (
        "<64 x i16>",
        "%low = call <64 x i16> @llvm.smax(<64 x i16> %x, <64 x i16> zeroinitializer)
         %both = call <64 x i16> @llvm.umin(<64 x i16> %low, <64 x i16> splat (i16 255))
         %r = trunc nuw <64 x i16> %both to <64 x i8>",
        "<64 x i8>",
        &[("x86-sse2", "!pmax"), ("x86-avx2", "!pmax"), ("hexagon-v66", "!vmax")],
    ),
    (
        "<4 x i64>",
        "%raised = shl <4 x i64> %x, splat (i64 32)
         %p = ashr exact <4 x i64> %raised, splat (i64 32)
         %other = shl <4 x i64> %y, splat (i64 32)
         %q = ashr exact <4 x i64> %other, splat (i64 32)
         %r = mul <4 x i64> %p, %q",
        "<4 x i64>",
        &[("x86-sse4", "!psll"), ("x86-avx512", "!psll")],
    ),
    (
        "<4 x i8>",
        "%p = sitofp <4 x i8> %x to <4 x float>
         %q = uitofp <4 x i8> %y to <4 x float>
         %minus = fneg <4 x float> %p
         %less = call <4 x float> @llvm.fma(<4 x float> %q, <4 x float> %q, <4 x float> %minus)
         %r = call <4 x float> @llvm.fma(<4 x float> %minus, <4 x float> %q, <4 x float> %less)",
        "<4 x float>",
        &[("x86-avx2", "vfmsub"), ("rvv", "vfmsac"), ("rvv", "vfnmsac")],
    ),
    (
        "<4 x i32>",
        "%byte = trunc i32 %n to i8
         %eight = bitcast i8 %byte to <8 x i1>
         %four = shufflevector <8 x i1> %eight, <8 x i1> poison, <4 x i32> <i32 2, i32 3, i32 4, i32 5>
         %sum = add <4 x i32> %x, %y
         %r = select <4 x i1> %four, <4 x i32> %sum, <4 x i32> %x",
        "<4 x i32>",
        &[("x86-avx512", "!ymm"), ("rvv", "!vslide")],
    ),
    (
        "<4 x i32>",
        "%four = icmp slt <4 x i32> %x, %y
         %eight = shufflevector <4 x i1> %four, <4 x i1> zeroinitializer, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
         %r = bitcast <8 x i1> %eight to i8",
        "i8",
        &[("x86-sse2", "!pack"), ("x86-avx2", "!ymm"), ("rvv", "!vmerge")],
    ),
    (
        "<7 x i16>",
        "%next = add i32 %n, 1
         %p = extractelement <7 x i16> %x, i32 %n
         %q = extractelement <7 x i16> %y, i32 %n
         %s = extractelement <7 x i16> %x, i32 %next
         %t = extractelement <7 x i16> %x, i32 %n
         %far = shl i32 %n, 28
         %none = extractelement <7 x i16> %y, i32 %far
         %some = freeze i16 %none
         %zero = and i16 %some, 0
         %u = sub i16 %p, %q
         %v = mul i16 %u, %s
         %w = xor i16 %v, %t
         %r = or i16 %w, %zero",
        "i16",
        &[("x86-sse2", "!pcmpeq"), ("x86-avx512", "!cmp"), ("rvv", "!vmseq"), ("hexagon-v66", "!cmp")],
    ),
    (
        "<8 x i32>",
        "%k = and <8 x i32> %y, splat (i32 63)
         %fits = icmp ult <8 x i32> %k, splat (i32 32)
         %shifted = shl <8 x i32> %x, %k
         %r = select <8 x i1> %fits, <8 x i32> %shifted, <8 x i32> zeroinitializer",
        "<8 x i32>",
        &[("x86-avx2", "!cmp")],
    ),
    (
        "<8 x i32>",
        "%half = lshr <8 x i32> %x, splat (i32 1)
         %r = uitofp nneg <8 x i32> %half to <8 x float>",
        "<8 x float>",
        &[("x86-avx2", "!addps")],
    ),
    (
        "<8 x i16>",
        "%p = lshr <8 x i16> %x, splat (i16 1)
         %q = lshr <8 x i16> %y, splat (i16 1)
         %more = icmp samesign ugt <8 x i16> %p, %q
         %r = sext <8 x i1> %more to <8 x i16>",
        "<8 x i16>",
        &[("x86-sse4", "!pxor"), ("x86-sse4", "pcmpgtw")],
    ),
    (
        "<8 x i16>",
        "%more = icmp sgt <8 x i16> %x, %y
         %one = zext <8 x i1> %more to <8 x i16>
         %r = ashr <8 x i16> %x, %one",
        "<8 x i16>",
        &[("x86-sse2", "psraw $1")],
    ),
    (
        "<8 x i16>",
        "%p = sext <8 x i16> %x to <8 x i32>
         %q = sext <8 x i16> %y to <8 x i32>
         %first = mul <8 x i32> %p, splat (i32 77)
         %second = mul <8 x i32> %q, splat (i32 150)
         %rounded = add <8 x i32> %first, splat (i32 128)
         %r = add <8 x i32> %rounded, %second",
        "<8 x i32>",
        &[("x86-sse2", "punpcklwd")],
    ),
    (
        "<8 x i16>",
        "%p = zext <8 x i16> %x to <8 x i32>
         %q = zext <8 x i16> %y to <8 x i32>
         %apart = sub nsw <8 x i32> %p, %q
         %size = call <8 x i32> @llvm.abs(<8 x i32> %apart, i1 true)
         %r = trunc <8 x i32> %size to <8 x i16>",
        "<8 x i16>",
        &[("x86-sse2", "!pack")],
    ),
    (
        "<32 x i32>",
        "%p = zext <32 x i32> %x to <32 x i64>
         %q = zext <32 x i32> %y to <32 x i64>
         %up = add <32 x i64> %p, splat (i64 1)
         %sum = add <32 x i64> %up, %q
         %half = lshr <32 x i64> %sum, splat (i64 1)
         %r = trunc <32 x i64> %half to <32 x i32>",
        "<32 x i32>",
        &[("x86-sse2", "!paddq"), ("hexagon-v66", "!memw")],
    ),
    (
        "<32 x i32>",
        "%p = sext <32 x i32> %x to <32 x i64>
         %q = sext <32 x i32> %y to <32 x i64>
         %product = mul <32 x i64> %p, %q
         %scaled = lshr <32 x i64> %product, splat (i64 31)
         %short = trunc <32 x i64> %scaled to <32 x i32>
         %r = sdiv <32 x i32> %short, splat (i32 7)",
        "<32 x i32>",
        &[("hexagon-v66", "!= mpy(")],
    ),
    (
        "<4 x float>",
        "%far = getelementptr float, ptr %b, i32 %n
         %lane = load float, ptr %far
         %sum = fneg <4 x float> %x
         %both = insertelement <4 x float> %sum, float %lane, i32 2
         %r = call <4 x float> @llvm.fabs(<4 x float> %both)",
        "<4 x float>",
        &[("x86-sse4", "!movd"), ("x86-avx512", "!movd")],
    ),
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
fn sums_of_narrow_lanes_are_right_at_every_width() {
    let mut body = String::new();
    let widths = [(8, 8), (8, 9), (8, 16), (8, 64), (1, 3), (1, 32), (5, 7), (5, 32)];
    for (index, (lanes, (from, to))) in
        [4, 8, 24, 64, 512].into_iter().flat_map(|n| widths.map(|it| (n, it))).enumerate()
    {
        let [narrow, wide] = [from, to].map(|bits| format!("<{lanes} x i{bits}>"));
        let cast = |op, from: &str, to: &str| if from == to { "bitcast" } else { op };
        let bytes = format!("<{lanes} x i8>");
        let lines = format!(
            "%x# = load {bytes}, ptr %a\n%y# = {} {bytes} %x# to {narrow}\n%z# = {} {narrow} %y# to {wide}
             %s# = call i{to} @llvm.vector.reduce.add({wide} %z#)\n%t# = zext i{to} %s# to i128
             %p# = getelementptr i128, ptr %out, i32 #\nstore i128 %t#, ptr %p#\n",
            cast("trunc", &bytes, &narrow),
            cast("zext", &narrow, &wide)
        );
        body += &lines.replace('#', &index.to_string());
    }
    let source = format!("define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{body}ret void\n}}");
    Vec::from_iter(lanelaw_model::target_names()).par_iter().for_each(|target| runs_right_in("fast", &source, target));
}

#[test]
fn a_sum_of_distances_is_proved_and_a_wrong_one_is_not() {
    let source = "define i32 @f(ptr %a, ptr %b) {
        %x = load <64 x i8>, ptr %a, align 128
        %y = load <64 x i8>, ptr %b, align 128
        %p = zext <64 x i8> %x to <64 x i32>
        %q = zext <64 x i8> %y to <64 x i32>
        %d = sub <64 x i32> %p, %q
        %e = call <64 x i32> @llvm.abs(<64 x i32> %d, i1 true)
        %r = call i32 @llvm.vector.reduce.add(<64 x i32> %e)
        ret i32 %r
      }";
    for target in ["x86-avx2", "hexagon-v66"] {
        let (code, flags) = (lower_in("fast", source, target), ["--target", target]);
        assert_eq!(verify(source, &code, &flags).code, 0, "{code}");
        // Its low bytes are the same.
        let more = source.replace(
            "%r = call i32 @llvm.vector.reduce.add(<64 x i32> %e)",
            "%m = or <64 x i32> %e, splat (i32 256)\n%r = call i32 @llvm.vector.reduce.add(<64 x i32> %m)",
        );
        assert_eq!(verify(&more, &code, &flags).code, 1, "{code}");
    }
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
            let has = assembly.contains(wanted.trim_start_matches('!'));
            assert!(has != wanted.starts_with('!'), "{mode}, where `{wanted}` is wanted:\n{assembly}");
            let found = execute(&processor(target), &link(target, &[("kernel.s", &assembly)]), &inputs);
            assert_same(&found[0], &expected, &assembly);
        }
    });
}
