//! The scalar code round the vectors: where it is computed, and what it takes from attributes and constants.

use crate::harness::{MODES, lower_in, runs_right_as, runs_right_in, succeeds};
use crate::legalize::through_llc;

#[test]
fn scalars_stay_out_of_scalable_registers() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %x = load i32, ptr %a
        %odd = or i32 %x, 1
        %q = udiv i32 %n, %odd
        %big = icmp ugt i32 %q, 255
        %high = lshr i32 %q, 8
        %k = select i1 %big, i32 %high, i32 %q
        %f = uitofp i32 %k to double
        %root = call double @llvm.sqrt(double %f)
        %r = fdiv double %root, 3.0
        store double %r, ptr %out
        ret void
      }";
    for mode in MODES {
        let code = lower_in(mode, source, "rvv");
        assert!(!code.contains("vset") && code.contains("fsqrt.d") && code.contains("divuw"), "{code}");
        runs_right_as(&code, source, "rvv");
    }
}

#[test]
fn a_scalar_half_uses_the_vector_instructions_that_there_are() {
    let source = "define float @f(half %a, half %b) {
        %sum = fadd half %a, %b
        %wide = fpext half %sum to float
        ret float %wide
      }";
    for (mode, (feature, wanted)) in MODES.into_iter().zip([("+zvfh", "vfadd"), ("+zvfhmin", "vfncvt")]) {
        let code = succeeds(&["lower", "-", "--target", "rvv", "--mode", mode, "--features", feature], source);
        assert!(code.contains(wanted) && code.contains("vfwcvt") && !code.contains("fmul"), "{code}");
    }
}

/// The document has a word sign-extended whatever its attribute says, and llc follows the attribute.
#[test]
fn legalize_has_both_sides_extend_a_word_alike() {
    let source = "define i64 @widened(i32 zeroext %x) noinline {
        %wide = zext i32 %x to i64
        ret i64 %wide
      }
      define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        store <3 x i24> zeroinitializer, ptr %a
        %x = sub i32 0, %n
        %wide = call i64 @widened(i32 zeroext %x)
        store i64 %wide, ptr %out
        ret void
      }";
    runs_right_as(&through_llc("fast", source, "rvv"), source, "rvv");
}

#[test]
fn a_vector_of_one_lane_is_still_masked_and_gathered() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %i = load <1 x i8>, ptr %b
        %m = icmp sgt <1 x i8> %i, splat (i8 -100)
        %wide = zext <1 x i8> %i to <1 x i64>
        %p = getelementptr i32, ptr %a, <1 x i64> %wide
        %x = call <1 x i32> @llvm.masked.gather(<1 x ptr> align 4 %p, <1 x i1> %m, <1 x i32> splat (i32 7))
        %y = call <1 x i32> @llvm.masked.load(ptr align 4 %a, <1 x i1> %m, <1 x i32> %x)
        %z = add <1 x i32> %x, %y
        call void @llvm.masked.store(<1 x i32> %z, ptr align 4 %out, <1 x i1> %m)
        ret void
      }";
    MODES.iter().for_each(|mode| runs_right_in(mode, source, "rvv"));
}

/// The odd vector has `legalize` rewrite both functions.
#[test]
fn an_extension_that_an_attribute_promises_is_not_made_again() {
    let source = |attribute: &str| {
        format!(
            "define {attribute} i8 @f(ptr %out, i8 {attribute} %x) {{
               %wide = sext i8 %x to i32
               %lanes = insertelement <3 x i24> zeroinitializer, i24 1, i32 0
               %at = getelementptr i8, ptr %out, i32 %wide
               store <3 x i24> %lanes, ptr %at, align 1
               ret i8 %x
             }}
             define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
               %byte = load i8, ptr %a
               %x = or i8 %byte, -128
               %middle = getelementptr i8, ptr %out, i32 200
               %y = call {attribute} i8 @f(ptr %middle, i8 {attribute} %x)
               %wide = sext i8 %y to i32
               %at = getelementptr i8, ptr %middle, i32 %wide
               store <3 x i8> splat (i8 9), ptr %at, align 1
               ret void
             }}"
        )
    };
    for (target, extension) in [("rvv", "srai"), ("hexagon-v66", "sxtb")] {
        for mode in MODES {
            let extensions = ["signext", ""].map(|attribute| {
                let (source, code) = (source(attribute), lower_in(mode, &source(attribute), target));
                runs_right_as(&code, &source, target);
                runs_right_as(&through_llc(mode, &source, target), &source, target);
                succeeds(&["verify", "-", "--target", target, "--mode", mode], &source);
                code.split_once("kernel:").unwrap().0.contains(extension)
            });
            assert_eq!(extensions, [false, true], "{target}");
        }
    }
}

#[test]
fn unrolled_indices_share_an_address() {
    let source = |flag: &str| {
        format!(
            "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
               %low = and i32 %n, {}
               %i = zext i32 %low to i64
               %j = or {flag} i64 %i, 1
               %k = add i64 %i, 3
               %p = getelementptr i32, ptr %a, i64 %j
               %x = load i32, ptr %p
               %q = getelementptr i32, ptr %out, i64 %k
               store i32 %x, ptr %q
               %r = getelementptr i32, ptr %b, i64 %j
               store i32 %x, ptr %r
               ret void
             }}",
            if flag.is_empty() { 7 } else { 6 }
        )
    };
    for (flag, mode) in ["disjoint", ""].into_iter().flat_map(|flag| MODES.map(|mode| (flag, mode))) {
        let code = lower_in(mode, &source(flag), "x86-sse2");
        assert_eq!([code.contains("4(%rsi,"), code.contains("12(%rdi,")], [!flag.is_empty(), true], "{code}");
        runs_right_as(&code, &source(flag), "x86-sse2");
        succeeds(&["verify", "-", "--target", "x86-sse2", "--mode", mode], &source(flag));
    }
}

#[test]
fn edges_that_give_one_constant_share_their_code() {
    let test = |i| format!("b{i}:\n%c{i} = icmp eq i32 %n, {i}\nbr i1 %c{i}, label %done, label %b{}\n", i + 1);
    let source = format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
           {}
           b3:
           %x = load i32, ptr %a
           br label %done
           done:
           %r = phi i32 [ 77, %b0 ], [ 77, %b1 ], [ 77, %b2 ], [ %x, %b3 ]
           store i32 %r, ptr %out
           store i16 99, ptr %b
           ret void
         }}",
        String::from_iter((0..3).map(test))
    );
    for mode in MODES {
        let code = lower_in(mode, &source, "x86-sse2");
        assert_eq!((code.matches("$77").count(), code.contains("movw $99, (%rdx)")), (1, true), "{code}");
        runs_right_as(&code, &source, "x86-sse2");
        succeeds(&["verify", "-", "--target", "x86-sse2", "--mode", mode], &source);
    }
}
