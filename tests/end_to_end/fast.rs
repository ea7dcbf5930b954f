//! `--mode fast` and its tables.

use std::process::Command;

use lanelaw_testing::long::{self, Shape};
use lanelaw_testing::random::{self, Inputs};
use rayon::prelude::*;

use crate::harness::{assert_same, execute, lanelaw, link, processor, read, sources, succeeds};

fn kernels(copies: usize) -> String {
    random::joined(std::iter::repeat_n(&sources("examples/kernels"), copies).flatten().map(read))
}

fn fast(source: &str, target: &str, flags: &[&str]) -> String {
    succeeds(&[&["lower", "-", "--target", target, "--mode", "fast"], flags].concat(), source)
}

#[test]
fn the_tables_are_current() {
    succeeds(&["derive", "--check"], "");
}

#[test]
fn the_cost_is_close_to_the_optimum() {
    let source = kernels(1);
    Vec::from_iter(lanelaw_model::target_names()).par_iter().for_each(|target| {
        let [fast, optimal, node_by_node] = [["--mode", "fast"], ["--mode", "optimal"], ["--policy", "node-by-node"]]
            .map(|flags| {
                let report =
                    succeeds(&[&["explain", "-", "-t", target, "--format", "json"][..], &flags].concat(), &source);
                let report: serde_json::Value = serde_json::from_str(&report).unwrap();
                let functions = report["functions"].as_array().unwrap();
                (functions.iter().map(|function| function["cost"].as_f64().unwrap().ln()).sum::<f64>()
                    / functions.len() as f64)
                    .exp()
            });
        assert!(fast <= 1.05 * optimal && fast <= node_by_node, "{target}: {fast}, {optimal} and {node_by_node}");
    });
}

/// The shuffle is free in scalar registers, and chooses before the product says that it wants a vector.
#[test]
fn a_shared_value_is_not_left_where_its_last_user_likes_it() {
    let source = "define void @f(ptr %out, ptr %a) {
        %x = load <12 x i64>, ptr %a, align 8
        %square = mul <12 x i64> %x, %x
        store <12 x i64> %square, ptr %out, align 8
        %y = shufflevector <12 x i64> %x, <12 x i64> poison, <3 x i32> <i32 11, i32 2, i32 7>
        store <3 x i64> %y, ptr %a, align 8
        ret void
    }";
    assert_optimal(source, "rvv");
}

fn costs(source: &str, target: &str) -> [f64; 2] {
    ["fast", "optimal"].map(|mode| {
        let report = succeeds(&["explain", "-", "-t", target, "--mode", mode, "--format", "json"], source);
        serde_json::from_str::<serde_json::Value>(&report).unwrap()["functions"][0]["cost"].as_f64().unwrap()
    })
}

fn assert_optimal(source: &str, target: &str) {
    let [fast, optimal] = costs(source, target);
    assert_eq!(fast, optimal, "{target}");
}

/// Swapping the arms spares the comparison, whose opposite can be had by negating that same comparison.
#[test]
fn an_equality_does_not_count_on_what_it_spares() {
    let source = "define <16 x i16> @f(<16 x i16> %a, <16 x i16> %b, <16 x i16> %c, <16 x i16> %d) {
        %within = icmp ule <16 x i16> %a, %b
        %r = select <16 x i1> %within, <16 x i16> %c, <16 x i16> %d
        ret <16 x i16> %r
    }";
    assert_optimal(source, "rvv");
}

/// Each comparison has an opposite, which several spellings of the conjunction take. Only one spelling is made.
#[test]
fn alternatives_do_not_share_a_cost() {
    let source = "define void @f(ptr %out, ptr %a, ptr %b, i8 %n) {
        %x = load <32 x i8>, ptr %a, align 32
        %y = load <32 x i8>, ptr %b, align 32
        %one = insertelement <32 x i8> poison, i8 %n, i32 0
        %limit = shufflevector <32 x i8> %one, <32 x i8> poison, <32 x i32> zeroinitializer
        %p = icmp ult <32 x i8> %x, %limit
        %q = icmp ult <32 x i8> %y, %limit
        %both = and <32 x i1> %p, %q
        %r = select <32 x i1> %both, <32 x i8> %x, <32 x i8> %y
        store <32 x i8> %r, ptr %out, align 32
        ret void
    }";
    ["x86-avx512", "rvv"].into_iter().for_each(|target| assert_optimal(source, target));
}

/// Equalities lead from the comparison to its opposite and back, where it must not count as spared.
#[test]
fn a_circle_of_equalities_earns_no_credit() {
    let source = "define void @f(ptr %p, ptr %q) {
        %a = load <4 x i32>, ptr %p
        %b = load <4 x i32>, ptr %q
        %above = icmp ugt <4 x i32> %a, splat (i32 1)
        %r = select <4 x i1> %above, <4 x i32> %b, <4 x i32> splat (i32 1)
        store <4 x i32> %r, ptr %p
        ret void
    }";
    assert_optimal(source, "rvv");
}

/// No one lane is worth taking the vector apart for, once the store has asked for it whole.
#[test]
fn many_users_share_the_cost_of_a_layout() {
    let source = "define bfloat @f(ptr %p, ptr %q) {
        %a = load <32 x bfloat>, ptr %p
        %most = call bfloat @llvm.vector.reduce.fmaximum(<32 x bfloat> %a)
        store <32 x bfloat> %a, ptr %q
        ret bfloat %most
    }";
    let [fast, optimal] = costs(source, "rvv");
    assert!(fast < 1.15 * optimal, "{fast} and {optimal}");
}

#[test]
fn a_splat_over_many_registers_is_made_once() {
    let source = "define void @f(ptr %p, i64 %x) {
        %one = insertelement <24 x i64> poison, i64 %x, i32 0
        %all = shufflevector <24 x i64> %one, <24 x i64> poison, <24 x i32> zeroinitializer
        store <24 x i64> %all, ptr %p, align 1
        ret void
    }";
    assert_optimal(source, "x86-avx2");
}

#[test]
fn a_shuffle_pays_once_for_registers_that_repeat() {
    let mask = ["i32 0, i32 5, i32 3, i32 6, i32 7, i32 2, i32 4, i32 1"; 3].join(", ");
    let source = format!(
        "define void @f(ptr %p, ptr %q) {{
            %a = load <4 x i32>, ptr %p
            %b = load <4 x i32>, ptr %q
            %c = shufflevector <4 x i32> %a, <4 x i32> %b, <24 x i32> <{mask}>
            store <24 x i32> %c, ptr %q
            ret void
        }}"
    );
    assert_optimal(&source, "x86-avx512");
}

#[test]
fn a_function_does_not_depend_on_those_before_it() {
    // Enough for several batches.
    let source = kernels(10);
    let mnemonics = |text: &str, name: &str| -> Vec<String> {
        let body =
            text.lines().skip_while(|line| *line != format!("{name}:")).take_while(|line| !line.contains(".size"));
        body.filter(|line| line.starts_with('\t')).map(|line| line.split(".L").next().unwrap().into()).collect()
    };
    let whole = fast(&source, "x86-avx2", &[]);
    assert_eq!(whole, fast(&source, "x86-avx2", &[]));
    for name in ["f9", "f168", "f299"] {
        assert!(mnemonics(&whole, name).len() > 5);
        assert_eq!(mnemonics(&whole, name), mnemonics(&fast(&source, "x86-avx2", &["--function", name]), name));
    }
}

fn runs_right(source: &str, target: &str) {
    let (module, inputs) = (lanelaw_spec::text::read(source, None).unwrap(), [Inputs { n: 7, ..Inputs::new(1) }]);
    let program = link(target, &[("kernel.s", &fast(source, target, &[]))]);
    assert_same(&execute(&processor(target), &program, &inputs)[0], &inputs[0].expected(&module), target);
}

#[test]
fn a_type_that_no_table_lists_is_widened_and_split() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %x = load <37 x i16>, ptr %a, align 2
        %y = load <37 x i16>, ptr %b, align 2
        %less = icmp ult <37 x i16> %x, %y
        %product = mul <37 x i16> %x, %y
        %z = select <37 x i1> %less, <37 x i16> %product, <37 x i16> %x
        store <37 x i16> %z, ptr %out, align 2
        ret void
    }";
    lanelaw_model::target_names().for_each(|target| runs_right(source, target));
    assert_eq!(fast(source, "x86-avx2", &[]).matches("vpmullw").count(), 3);
}

/// The first attempt leaves `%first` in general registers, from where no rule takes five-bit lanes to a vector. The
/// second must not put `%last` in float registers, which 16-bit lanes can leave but not enter.
#[test]
fn no_value_is_stranded_in_a_layout() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
      entry:
        %bytes = load <9 x i8>, ptr %a, align 1
        %first = trunc <9 x i8> %bytes to <9 x i5>
        br label %loop
      loop:
        %small = phi <9 x i5> [ %first, %entry ], [ %next, %loop ]
        %last = phi <9 x i16> [ splat (i16 -17), %entry ], [ %shorts, %loop ]
        %i = phi i32 [ 0, %entry ], [ %j, %loop ]
        %low = icmp ule <9 x i5> %small, splat (i5 4)
        %mask = sext <9 x i1> %low to <9 x i8>
        store <9 x i8> %mask, ptr %out, align 1
        %more = load <9 x i8>, ptr %b, align 1
        %next = trunc <9 x i8> %more to <9 x i5>
        %shorts = load <9 x i16>, ptr %a, align 1
        %j = add i32 %i, 1
        %again = icmp ult i32 %j, %n
        br i1 %again, label %loop, label %tail
      tail:
        %k = phi i32 [ 0, %loop ], [ %l, %tail ]
        %lane = extractelement <9 x i5> %first, i32 7
        %byte = zext i5 %lane to i8
        store i8 %byte, ptr %b, align 1
        %l = add i32 %k, 1
        %further = icmp ult i32 %l, %n
        br i1 %further, label %tail, label %exit
      exit:
        store <9 x i16> %last, ptr %a, align 1
        ret void
    }";
    runs_right(source, "rvv");
}

#[test]
fn a_node_may_have_more_operands_than_any_pattern() {
    let source = "define void @kernel(ptr %out, ptr %a) {
        %x = load <vscale x 16 x double>, ptr %a, align 8
        store <vscale x 16 x double> %x, ptr %out, align 4
        ret void
    }";
    assert_eq!(fast(source, "rvv", &[]).matches("vsseg8e8.v").count(), 2);
}

#[test]
fn long_functions_run_right() {
    for shape in Shape::ALL {
        ["x86-avx2", "hexagon-v66", "rvv"]
            .par_iter()
            .for_each(|target| runs_right(&long::function(shape, 3000), target));
    }
}

#[test]
fn flags_of_the_search_are_refused() {
    for flags in [["--policy", "node-by-node"], ["--rules", "examples/rules/triple.rules"]] {
        let answer = lanelaw(&[&["lower", "-", "--mode", "fast"][..], &flags].concat(), "");
        assert!(answer.code == 2 && answer.stderr.contains("--mode optimal"), "{}", answer.stderr);
    }
}

#[test]
fn the_library_needs_neither_egg_nor_z3() {
    let mut command = Command::new(env!("CARGO"));
    command.args(["tree", "--locked", "-p", "lanelaw-codegen", "-e", "normal", "--prefix", "none"]);
    let tree = String::from_utf8(command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap().stdout).unwrap();
    let crates = Vec::from_iter(tree.lines().filter_map(|line| line.split(' ').next()));
    assert!(
        crates.contains(&"lanelaw-model") && !crates.iter().any(|name| ["egg", "z3", "z3-sys"].contains(name)),
        "{tree}"
    );
}
