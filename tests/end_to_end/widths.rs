//! Three things that AVX-512 keeps apart: what the processor has, what a function prefers, and what a call demands.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;

use crate::harness::{execute, lanelaw, link, read, sources, succeeds};

const WIDE_CALL: &str = "examples/problems/wide-call.ll";

/// A function that doubles a 512-bit argument, with these attributes.
fn double(attributes: &str) -> String {
    format!(
        "target triple = \"x86_64-linux-gnu\"
         define <16 x i32> @double(<16 x i32> %a) {attributes} {{
           %b = add <16 x i32> %a, %a
           ret <16 x i32> %b
         }}"
    )
}

/// The mnemonics of the instructions that name a `zmm`.
fn in_zmm(code: &str) -> Vec<&str> {
    code.lines().filter(|line| line.contains("%zmm")).filter_map(|line| line.split_whitespace().next()).collect()
}

#[test]
fn a_function_that_prefers_256_bits_calls_in_zmm0() {
    let peer = "typedef unsigned V __attribute__((vector_size(64)));
                V _ZGVeN16v_scale(V v) { return v * 3; }
                void scale_block(void *);
                void kernel(void *out) { scale_block(out); }";
    for abi in ["auto", "llvm"] {
        let code = succeeds(&["lower", WIDE_CALL, "--abi", abi], "");
        assert_eq!(in_zmm(&code), ["vinserti64x4", "vextracti64x4"], "{code}");
        let (program, inputs) = (link("x86-avx512", &[("lowered.s", &code), ("peer.c", peer)]), [Inputs::new(1)]);
        let ([out, ..], before) = (&execute(&Processor::avx512(), &program, &inputs)[0], &inputs[0].buffers[0]);
        let tripled = |word: &[u8]| u32::from_le_bytes(word.try_into().unwrap()).wrapping_mul(3).to_le_bytes();
        assert_eq!(out[..64], before[..64].chunks(4).flat_map(tripled).collect::<Vec<u8>>());
        assert_eq!(out[64..], before[64..]);
    }
}

#[test]
fn the_flag_wins_over_the_attribute_and_neither_moves_an_argument() {
    let lower = |attribute: &str, flags: &[&str]| {
        succeeds(&[&["lower", "-", "--target", "x86-avx512"], flags].concat(), &double(attribute))
    };
    let (wide, narrow) = (lower("", &[]), lower("\"prefer-vector-width\"=\"256\"", &[]));
    assert_eq!(in_zmm(&wide), ["vpaddd"]);
    assert_eq!(in_zmm(&narrow), ["vextracti64x4", "vinserti64x4"]);
    assert_eq!(lower("\"prefer-vector-width\"=\"256\"", &["--prefer-width", "512"]), wide);
    assert_eq!(lower("\"prefer-vector-width\"=\"512\"", &["--prefer-width", "256"]), narrow);
    assert_eq!(lanelaw(&["lower", WIDE_CALL, "--prefer-width", "100"], "").code, 2);
}

#[test]
fn no_kernel_goes_past_the_width_that_it_prefers() {
    for path in sources("examples/kernels").iter().step_by(3) {
        let code = succeeds(&["lower", "-", "--target", "x86-avx512", "--prefer-width", "128"], &read(path));
        assert!(!code.contains("%ymm") && !code.contains("%zmm"), "{}:\n{code}", path.display());
    }
}

#[test]
fn llcs_placement_follows_the_width_attributes_or_is_refused() {
    let lower = |needed: u32, preferred: &str| {
        let attributes = format!("\"target-cpu\"=\"x86-64-v4\" \"min-legal-vector-width\"=\"{needed}\" {preferred}");
        lanelaw(&["lower", "-", "--abi", "llvm"], &double(&attributes))
    };
    let narrow = lower(0, "\"prefer-vector-width\"=\"256\"").stdout;
    assert!(in_zmm(&narrow).is_empty() && narrow.contains("vpaddd %ymm1, %ymm1, %ymm1"), "{narrow}");
    assert_eq!(in_zmm(&lower(512, "").stdout), ["vpaddd"]);
    assert_eq!(in_zmm(&lower(0, "\"prefer-vector-width\"=\"512\"").stdout), ["vpaddd"]);
    assert_eq!(lower(0, "").stdout, narrow);
    let open = lanelaw(
        &["lower", "-", "--abi", "llvm", "--target", "x86-avx512"],
        &double("\"min-legal-vector-width\"=\"0\""),
    );
    assert!(open.code == 3 && open.stderr.contains("prefer-vector-width"), "{}", open.stderr);
}

#[test]
fn the_target_is_avx512_only_with_all_five_extensions() {
    let all = "+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl";
    let processors = [
        ("znver4", "", "x86-avx512"),
        ("haswell", all, "x86-avx512"),
        ("haswell", "+avx512f,+avx512vl", "x86-avx2"),
        ("skylake-avx512", "-avx512dq", "x86-avx2"),
        ("skylake-avx512", "-avx512f,+avx512vl", "x86-avx2"),
        ("skylake-avx512", "-evex512", "x86-avx2"),
    ];
    for (cpu, features, target) in processors {
        let source = format!(
            "target triple = \"x86_64-linux-gnu\"
             define void @f() \"target-cpu\"=\"{cpu}\" \"target-features\"=\"{features}\" {{ ret void }}"
        );
        assert!(succeeds(&["lower", "-"], &source).contains(&format!("--target {target} ")), "{cpu} {features}");
    }
}

#[test]
fn a_float_sum_is_masked_only_if_nothing_else_uses_it() {
    let lower = |more: &str| {
        let source = format!(
            "define <16 x float> @f(<16 x float> %a, <16 x float> %b, i16 %bits, ptr %p) {{
               %m = bitcast i16 %bits to <16 x i1>
               %sum = fadd <16 x float> %a, %b
               %r = select <16 x i1> %m, <16 x float> %sum, <16 x float> %a
               {more}
               ret <16 x float> %r
             }}"
        );
        succeeds(&["lower", "-", "--target", "x86-avx512"], &source)
    };
    assert_eq!(in_zmm(&lower("")), ["vaddps"]);
    let shared = lower("store <16 x float> %sum, ptr %p");
    assert!(shared.matches("vaddps").count() == 1 && shared.contains("vpblendmd"), "{shared}");
}

#[test]
fn a_constant_that_repeats_a_lane_is_broadcast() {
    let source = double("").replace("%a, %a", "%a, splat (i32 7)");
    let code = succeeds(&["lower", "-", "--target", "x86-avx512"], &source);
    assert!(code.contains("(%rip){1to16}, %zmm0, %zmm0") && code.contains(".byte 7,0,0,0\n"), "{code}");
}
