//! Without `--target`, a function's attributes give it the ABI that llc gives it, or it is refused.

use crate::harness::{lanelaw, succeeds};

const X86: &str = "x86_64-unknown-linux-gnu";
const HEXAGON: &str = "hexagon-unknown-linux-musl";
const RISCV: &str = "riscv64-unknown-linux-gnu";

/// `@f` gives its second argument.
fn module(triple: &str, ty: &str, cpu: &str, features: &str) -> String {
    let attributes = [("cpu", cpu), ("features", features)].into_iter().filter(|(_, value)| !value.is_empty());
    let attributes = String::from_iter(attributes.map(|(key, value)| format!("\"target-{key}\"=\"{value}\" ")));
    format!("target triple = \"{triple}\"\ndefine {ty} @f({ty} %a, {ty} %b) {attributes}{{ ret {ty} %b }}")
}

#[test]
fn implied_features_move_arguments() {
    for (triple, ty, cpu, features, second) in [
        (HEXAGON, "<32 x float>", "hexagonv68", "+hvx-length128b,+hvxv68", "v1"),
        (HEXAGON, "<64 x half>", "hexagonv73", "+hvx-length128b,+hvxv73,-hvx-qfloat,+hvx-ieee-fp", "v1"),
        (HEXAGON, "<32 x float>", "hexagonv68", "+hvx-length128b,+hvxv68,-hvx-qfloat", "r29"),
        (X86, "<8 x float>", "x86-64-v3", "-avx2,-avx,+vaes", "%ymm1"),
        (X86, "<16 x float>", "x86-64-v3", "+avx10.1", "%zmm1"),
        (RISCV, "<8 x i32>", "spacemit-x60", "", "v9"),
        (RISCV, "<8 x i32>", "sifive-x280", "-zvl512b", "v9"),
        (RISCV, "<8 x i32>", "sifive-p670", "", "v10"),
        (RISCV, "<8 x i32>", "", "+m,-f,-d,+v", "v10"),
        (HEXAGON, "<32 x i32>", "", "-hvx,+hvxv66,+hvx-length128b", "v1"),
        (HEXAGON, "<3 x float>", "hexagonv68", "+hvx-length128b,+hvxv68", "r29"),
    ] {
        let code = succeeds(&["lower", "-", "--abi", "llvm", "--mode", "fast"], &module(triple, ty, cpu, features));
        assert!(code.contains(second), "{cpu} {features}\n{code}");
    }
}

#[test]
fn a_processor_that_lacks_the_targets_instructions_is_refused() {
    for (triple, cpu, features) in [
        (RISCV, "sifive-u74", ""),
        (RISCV, "", "+m,+v,-d"),
        (RISCV, "spacemit-x60", "-v"),
        (HEXAGON, "hexagonv67t", ""),
        (HEXAGON, "hexagonv66", "+hvx-length128b,+hvxv66,-hvx"),
        (HEXAGON, "hexagonv66", "+hvx-length128b,+hvxv66,-hvx-length128b,+hvx-length64b"),
        (X86, "", "+soft-float,+sse,+sse2"),
    ] {
        let answer = lanelaw(&["lower", "-"], &module(triple, "i32", cpu, features));
        assert_eq!(answer.code, 3, "{cpu} {features}");
    }
}
