//! Which bytes the code touches, and in how many accesses, where its results do not show that.

use crate::harness::{MODES, lower_in, succeeds};

/// The instructions that reach memory through the first argument.
fn accesses(source: &str, target: &str, mode: &str) -> Vec<String> {
    let base = if target == "rvv" { "(a0)" } else { "(%rdi)" };
    lower_in(mode, source, target).lines().filter(|line| line.contains(base)).map(String::from).collect()
}

#[test]
fn a_volatile_vector_that_fits_a_register_is_not_split() {
    let stored = "define void @f(ptr %p, i64 %a, i64 %b) {
          %x = insertelement <2 x i64> poison, i64 %a, i32 0
          %y = insertelement <2 x i64> %x, i64 %b, i32 1
          store volatile <2 x i64> %y, ptr %p, align 16
          ret void
        }";
    let widened = "define void @f(ptr %p, ptr %q) {
          %x = load volatile <8 x i32>, ptr %p, align 32
          %y = zext <8 x i32> %x to <8 x i64>
          store <8 x i64> %y, ptr %q
          ret void
        }";
    for (source, target) in [(stored, "x86-sse2"), (stored, "rvv"), (widened, "x86-avx2")] {
        MODES.into_iter().for_each(|mode| assert_eq!(accesses(source, target, mode).len(), 1, "{target} {mode}"));
    }
}

#[test]
fn a_short_volatile_vector_is_not_read_with_its_neighbours() {
    let source = "define void @f(ptr %p, ptr %q) {
          %x = load volatile <4 x i32>, ptr %p, align 16
          store volatile <4 x i32> %x, ptr %q, align 16
          ret void
        }";
    MODES
        .map(|mode| lower_in(mode, source, "hexagon-v66"))
        .iter()
        .for_each(|code| assert!(!code.contains("vmem"), "{code}"));
}

/// A wider load of the last lane could reach the next page.
#[test]
fn only_the_first_lane_of_a_strided_load_has_the_pointers_alignment() {
    let source = "define <4 x i8> @f(ptr %p) {
          %v = call <4 x i8> @llvm.experimental.vp.strided.load(ptr align 4 %p, i32 1, <4 x i1> splat (i1 true), i32 4)
          ret <4 x i8> %v
        }";
    for loads in MODES.map(|mode| accesses(source, "x86-sse2", mode)) {
        assert!(loads.len() == 4 && loads.iter().all(|load| load.contains("movzb")), "{loads:?}");
    }
}

#[test]
fn a_stride_wraps_round_with_the_address() {
    let source = "define ptr @f(ptr %p, i32 %i) {
          %q = getelementptr [4294967296 x i8], ptr %p, i32 %i
          ret ptr %q
        }";
    for mode in MODES {
        succeeds(&["verify", "-", "--target", "hexagon-v66", "--mode", mode], source);
    }
}

/// At this budget the search takes the `and` of the mask and the length by De Morgan's law, which would keep poison's bits.
#[test]
fn a_poison_mask_lane_past_the_length_stores_nothing() {
    let source = "define void @f(ptr %out, ptr %p) {
          %x = load <1 x i32>, ptr %p
          %high = lshr <1 x i32> %x, splat (i32 16)
          %float = sitofp <1 x i32> %high to <1 x float>
          %mask = fptoui <1 x float> %float to <1 x i1>
          %other = xor <1 x i1> %mask, splat (i1 true)
          %length = load i32, ptr %out
          call void @llvm.vp.store(<1 x i32> splat (i32 7), ptr align 1 %out, <1 x i1> %other, i32 %length)
          ret void
        }";
    succeeds(&["verify", "-", "--target", "rvv", "--budget", "300000"], source);
}

#[test]
fn the_lanes_of_a_vector_lie_closer_than_the_items_of_an_array() {
    for (ty, place) in [("<4 x i24>", "3(%rdi)"), ("[4 x i24]", "4(%rdi)")] {
        let source = format!(
            "define void @f(ptr %p) {{ %q = getelementptr {ty}, ptr %p, i64 0, i64 1 store i8 0, ptr %q ret void }}"
        );
        MODES.into_iter().for_each(|mode| assert!(accesses(&source, "x86-sse2", mode)[0].ends_with(place), "{ty}"));
    }
}
