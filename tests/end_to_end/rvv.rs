//! Scalable code runs right under QEMU at four vector lengths, with agnostic lanes set to ones.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::{Processor, optimized_ir};

use crate::harness::{assert_same, execute, lanelaw, link, lower, read, succeeds};
use crate::verify::verify;

const VLENS: [u32; 4] = [128, 256, 512, 1024];

/// Compares the lowered code with the semantics, and gives it.
fn runs_right(source: &str) -> String {
    let (module, code) = (lanelaw_spec::text::read(source, None).unwrap(), lower(source, "rvv"));
    let (program, inputs) = (link("rvv", &[("lowered.s", &code)]), [Inputs::new(0)]);
    for vlen in VLENS {
        let found = execute(&Processor::rvv(vlen), &program, &inputs);
        assert_same(&found[0], &inputs[0].expected_at(&module, vlen / 64), &format!("at VLEN {vlen}"));
    }
    code
}

/// Compares the lowered IR of a C file with clang's own code for it, on each of its functions. Gives the IR and the code.
fn agrees_with_clang(path: &str, functions: u32) -> (String, String) {
    let source = optimized_ir("rvv", &read(path)).unwrap();
    let code = lower(&source, "rvv");
    let [ours, theirs] =
        [("lowered.s", &code), ("loops.c", &read(path))].map(|(name, text)| link("rvv", &[(name, text)]));
    let calls = (0..functions).flat_map(|function| [0, 1, 7, 64, 199].map(|count| count << 8 | function));
    let inputs = Vec::from_iter(calls.map(|n| Inputs { n, ..Inputs::new(n.into()) }));
    for vlen in VLENS {
        let [found, expected] = [&ours, &theirs].map(|program| execute(&Processor::rvv(vlen), program, &inputs));
        for ((found, expected), Inputs { n, .. }) in found.iter().zip(&expected).zip(&inputs) {
            assert_same(found, expected, &format!("function {} of {path} on {} items at VLEN {vlen}", n & 255, n >> 8));
        }
    }
    (source, code)
}

#[test]
fn loops_that_clang_vectorizes_run_right() {
    let (source, code) = agrees_with_clang("tests/loops/loops.c", 25);
    assert!(source.contains("insertelement (<vscale x"), "no sum starts from a constant expression");
    let vectorized = source.split("\ndefine ").filter(|body| body.contains("<vscale x")).count();
    assert!(vectorized >= 10, "clang vectorized only {vectorized} loops");
    assert!(code.contains("vlseg3e8.v") && code.contains("vsseg2e16.v"), "{code}");
}

/// The ISA reserves that. In each case two operands have the same bytes, and so one of them needs a copy.
#[test]
fn no_register_is_read_at_two_element_widths() {
    let blend = "%x = load <8 x i8>, ptr %a
        %r = select <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 1, i1 0, i1 1, i1 0>, <8 x i8> %x, <8 x i8> splat (i8 85)
        store <8 x i8> %r, ptr %out";
    let scatter = "%x = load <2 x ptr>, ptr %a
        %words = ptrtoint <2 x ptr> %x to <2 x i64>
        %halves = bitcast <2 x i64> %words to <4 x i32>
        %low = shufflevector <4 x i32> %halves, <4 x i32> poison, <2 x i32> <i32 0, i32 1>
        call void @llvm.masked.scatter(<2 x i32> %low, <2 x ptr> %x, i32 4, <2 x i1> splat (i1 true))";
    for (body, mnemonic, first) in [(blend, "vmerge.vvm", 1), (scatter, "vsoxei64.v", 0)] {
        let source = format!("define void @kernel(ptr %out, ptr %a) {{\n{body}\nret void\n}}");
        let code = lower(&source, "rvv");
        let line = code.lines().find_map(|line| line.trim().strip_prefix(mnemonic)).expect(&code);
        let mut operands = Vec::from_iter(line.split(',').map(str::trim));
        let last = operands[operands.len() - 1];
        assert_ne!(operands[first], last, "{code}");
        assert_eq!(verify(&source, &code, &["--target", "rvv"]).code, 0, "{code}");
        operands[first] = last;
        let reserved = code.replace(line, &format!(" {}", operands.join(", ")));
        assert_ne!(verify(&source, &reserved, &["--target", "rvv"]).code, 0, "{reserved}");
    }
}

#[test]
fn constant_expressions_on_scalable_vectors_run_right_and_verify() {
    let source = "%v = type <vscale x 4 x i32>
        @table = constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]
        define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        entry:
          %constant.0 = load %v, ptr %a
          switch i32 %n, label %other [ i32 0, label %end i32 1, label %end ]
        other:
          br label %end
        end:
          %start = phi %v [ insertelement (%v splat (i32 2), i32 5, i32 1), %entry ],
            [ insertelement (<vscale x 4 x i32> splat (i32 2), i32 u0x5, i32 1), %entry ], [ zeroinitializer, %other ]
          %is_low = icmp slt %v %constant.0, zeroinitializer
          %where = select <vscale x 4 x i1> %is_low, <vscale x 4 x ptr> splat (ptr @table),
            <vscale x 4 x ptr> shufflevector (<vscale x 4 x ptr> insertelement (<vscale x 4 x ptr> poison,
              ptr getelementptr (i8, ptr @table, i64 8), i64 0), <vscale x 4 x ptr> poison, %v zeroinitializer)
          %entries = call %v @llvm.masked.gather.nxv4i32(<vscale x 4 x ptr> %where, i32 4,
            <vscale x 4 x i1> splat (i1 true), %v poison)
          %sum = add %v %start, %entries
          store %v %sum, ptr %out
          store <vscale x 8 x i16> bitcast (%v splat (i32 65535) to <vscale x 8 x i16>), ptr %b
          ret void
        }";
    runs_right(source);
    succeeds(&["verify", "-", "--target", "rvv", "--mode", "fast", "--no-cache"], source);
}

#[test]
fn the_tuples_of_the_c_header_run_right() {
    let (_, code) = agrees_with_clang("tests/loops/tuples.c", 3);
    assert!(code.contains("vlseg5e32.v") && code.contains("vsseg3e8.v"), "{code}");
}

#[test]
fn a_struct_of_vectors_is_loaded_as_segments_and_kept_in_memory_and_passed() {
    let code = runs_right(
        "%v = type <vscale x 4 x i32>
        %three = type { %v, %v, %v }
        define %v @ends(%three %all) {
          %first = extractvalue %three %all, 0
          %last = extractvalue %three %all, 2
          %gap = sub %v %last, %first
          ret %v %gap
        }
        define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
          %slot = alloca %three
          %mixed = load <vscale x 12 x i32>, ptr %a, align 4
          %apart = call %three @llvm.vector.deinterleave3(<vscale x 12 x i32> %mixed)
          store %three %apart, ptr %slot
          %again = load %three, ptr %slot
          store %three %again, ptr %b, align 4
          %gap = call %v @ends(%three %again)
          %second = getelementptr %v, ptr %out, i64 1
          store %v %gap, ptr %second, align 4
          ret void
        }",
    );
    assert_eq!(code.matches("vlseg3e32.v").count(), 1, "{code}");
}

#[test]
fn fields_that_overflow_eight_registers_are_split() {
    let code = runs_right(
        "%v = type <vscale x 8 x i32>
        define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
          %mixed = load <vscale x 24 x i32>, ptr %a, align 4
          %apart = call { %v, %v, %v } @llvm.vector.deinterleave3(<vscale x 24 x i32> %mixed)
          %x = extractvalue { %v, %v, %v } %apart, 0
          %z = extractvalue { %v, %v, %v } %apart, 2
          %swapped = call <vscale x 24 x i32> @llvm.vector.interleave3(%v %z, %v %x, %v %x)
          store <vscale x 24 x i32> %swapped, ptr %out, align 4
          ret void
        }",
    );
    assert_eq!(["vlseg3e32.v", "vsseg3e32.v"].map(|name| code.matches(name).count()), [2, 2], "{code}");
}

#[test]
fn masks_and_long_vectors_cross_calls() {
    runs_right(
        "%v = type <vscale x 16 x i64>
        %m = type <vscale x 16 x i1>
        define %v @pick(%m %first, %v %x, %m %second) {
          %both = xor %m %first, %second
          %y = select %m %both, %v %x, %v splat (i64 5)
          ret %v %y
        }
        define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
          %x = load %v, ptr %a, align 8
          %first = icmp slt %v %x, zeroinitializer
          %second = load %m, ptr %b, align 1
          %y = call %v @pick(%m %first, %v %x, %m %second)
          store %v %y, ptr %out, align 8
          ret void
        }",
    );
}

#[test]
fn fixed_vectors_take_masks_and_lengths() {
    runs_right(
        "%v = type <7 x i16>
        define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
          %x = load %v, ptr %b, align 2
          %m = icmp sgt %v %x, zeroinitializer
          %y = call %v @llvm.masked.load(ptr align 2 %a, <7 x i1> %m, %v %x)
          %z = call %v @llvm.vector.reverse(%v %y)
          call void @llvm.vp.store(%v %z, ptr align 2 %out, <7 x i1> %m, i32 5)
          ret void
        }",
    );
}

#[test]
fn a_predicated_comparison_masks_a_fixed_store_as_it_stands() {
    let source = r#"define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
          %x = load <16 x i32>, ptr %b, align 4
          %y = load <16 x i32>, ptr %a, align 4
          %m = call <16 x i1> @llvm.vp.icmp(<16 x i32> %x, <16 x i32> %y, metadata !"ult", <16 x i1> splat (i1 1), i32 16)
          call void @llvm.masked.store(<16 x i32> %x, ptr align 4 %out, <16 x i1> %m)
          ret void
        }"#;
    let printed = lanelaw_spec::text::read(source, None).unwrap().to_string();
    assert!(printed.contains(r#"%y, metadata !"ult", <16 x i1>"#), "{printed}");
    assert!(!lower(source, "rvv").contains("vmerge"));
    runs_right(source);
}

const HALVES: &str = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) ATTRIBUTES {
      %x = load <16 x i16>, ptr %a, align 2
      %small = and <16 x i16> %x, splat (i16 -16385)
      %h = bitcast <16 x i16> %small to <16 x half>
      %square = fmul <16 x half> %h, %h
      store <16 x half> %square, ptr %out, align 2
      ret void
    }";

#[test]
fn extensions_come_from_the_flag_or_from_attributes() {
    let plain = HALVES.replace("ATTRIBUTES", "");
    let with_flag = |features| succeeds(&["lower", "-", "--target", "rvv", "--features", features], &plain);
    let with = |attributes| {
        succeeds(&["lower", "-"], &format!("target triple = \"riscv64\"\n{}", HALVES.replace("ATTRIBUTES", attributes)))
    };
    let (module, inputs) = (lanelaw_spec::text::read(&plain, None).unwrap(), [Inputs::new(0)]);
    for (code, has, lacks) in [
        (lower(&plain, "rvv"), "e16, m2", "vfwcvt"),
        (with_flag("+zvfhmin"), "vfwcvt.f.f.v", "e16, m1"),
        (with_flag("+zvfh,+zvl256b"), "e16, m1", "e32"),
        (with(r#""target-features"="+m,+v,+zvfh""#), "e16, m2", "e32"),
        (with(r#""target-features"="-v,+m,+zvfhmin,+v,-zvfhmin""#), "e16, m2", "vfwcvt"),
        (with("vscale_range(8,1024)"), "e16, m1", "e16, m2"),
    ] {
        assert!(code.contains(has) && !code.contains(lacks), "{code}");
        let found = execute(&Processor::rvv_with_half(512), &link("rvv", &[("lowered.s", &code)]), &inputs);
        assert_same(&found[0], &inputs[0].expected(&module), &code);
    }
    for (target, features) in [("rvv", "+zvl100b"), ("rvv", "zvfh"), ("x86-avx2", "+zvfh")] {
        let answer = lanelaw(&["lower", "-", "--target", target, "--features", features], &plain);
        assert!(answer.code == 3 && answer.stderr.contains("has no extension"), "{}", answer.stderr);
    }
}
