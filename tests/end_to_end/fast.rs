//! `--mode fast` and its tables.

use std::process::Command;

use lanelaw_testing::long::{self, Shape};
use lanelaw_testing::random;
use rayon::prelude::*;

use crate::harness::{instruction_lines, lanelaw, read, runs_right_in, sources, succeeds};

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

/// For each function, its cost and that of node-by-node choice.
fn explained(source: &str, target: &str, flags: &[&str]) -> Vec<(f64, Option<f64>)> {
    let report = succeeds(&[&["explain", "-", "-t", target, "--format", "json"], flags].concat(), source);
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let functions = report["functions"].as_array().unwrap().iter();
    functions.map(|function| (function["cost"].as_f64().unwrap(), function["node_by_node_cost"].as_f64())).collect()
}

#[test]
fn kernels_cost_little_more_than_the_optimum_and_no_more_than_the_search_node_by_node() {
    let source = kernels(1);
    Vec::from_iter(lanelaw_model::target_names()).par_iter().for_each(|target| {
        let [fast, optimal] = ["fast", "optimal"].map(|mode| explained(&source, target, &["--mode", mode]));
        let mut logarithm = 0.0;
        for (number, (&(fast, _), &(optimal, node_by_node))) in fast.iter().zip(&optimal).enumerate() {
            assert!(fast <= node_by_node.unwrap(), "@f{number} on {target}: {fast} and {node_by_node:?}");
            logarithm += (fast / optimal).ln();
        }
        let mean = (logarithm / fast.len() as f64).exp();
        assert!(mean <= 1.05, "{target}: {mean}");
    });
}

#[test]
fn no_function_costs_more_than_node_by_node_from_the_same_tables() {
    let long = Shape::ALL.map(|shape| long::function(shape, 1000));
    let source = random::joined((0..100).map(random::function).chain(long));
    Vec::from_iter(lanelaw_model::target_names()).par_iter().for_each(|target| {
        let [global, by_policy] = ["global", "node-by-node"]
            .map(|policy| explained(&source, target, &["--mode", "fast", "--policy", policy]));
        for (number, (&(cost, reported), &(other, _))) in global.iter().zip(&by_policy).enumerate() {
            assert!(cost <= other && reported == Some(other), "@f{number} on {target}: {cost}, {reported:?}, {other}");
        }
        assert!(global.iter().zip(&by_policy).any(|(global, other)| global.0 < other.0), "{target}");
    });
}

#[test]
fn node_by_node_converts_for_each_user_in_both_modes() {
    let source = "define void @f(ptr %p, ptr %q, ptr %r) {
        %a = load <4 x i8>, ptr %p
        %b = lshr <4 x i8> %a, <i8 1, i8 2, i8 3, i8 4>
        %c = mul <4 x i8> %a, %b
        store <4 x i8> %b, ptr %q
        store <4 x i8> %c, ptr %r
        ret void
    }";
    let [fast, optimal] = ["fast", "optimal"].map(|mode| explained(source, "x86-avx2", &["--mode", mode])[0]);
    assert!(fast.1 == optimal.1 && fast.1 > Some(fast.0), "{fast:?} and {optimal:?}");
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
    ["fast", "optimal"].map(|mode| explained(source, target, &["--mode", mode])[0].0)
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

/// The difference is stored, so its extensions are no saving to a distance that does without it.
#[test]
fn nothing_is_spared_below_a_value_that_stays() {
    let source = "define void @f(ptr noalias %p, ptr noalias %q) {
        %a = load <32 x i8>, ptr %p
        %b = load <32 x i8>, ptr %q
        %x = zext <32 x i8> %a to <32 x i16>
        %y = zext <32 x i8> %b to <32 x i16>
        %difference = sub <32 x i16> %x, %y
        %distance = call <32 x i16> @llvm.abs.v32i16(<32 x i16> %difference, i1 false)
        store <32 x i16> %difference, ptr %p
        store <32 x i16> %distance, ptr %q
        ret void
    }
    declare <32 x i16> @llvm.abs.v32i16(<32 x i16>, i1)";
    assert_optimal(source, "rvv");
}

#[test]
fn a_square_does_without_both_uses_of_its_operand() {
    let source = "define i32 @f(ptr %p, ptr %q) {
        %a = load <64 x i8>, ptr %p
        %b = load <64 x i8>, ptr %q
        %x = zext <64 x i8> %a to <64 x i32>
        %y = zext <64 x i8> %b to <64 x i32>
        %difference = sub <64 x i32> %x, %y
        %square = mul <64 x i32> %difference, %difference
        %sum = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %square)
        ret i32 %sum
    }
    declare i32 @llvm.vector.reduce.add.v64i32(<64 x i32>)";
    assert_optimal(source, "rvv");
}

/// One equality reorders the sum and another narrows it. Both match the extensions.
#[test]
fn two_equalities_are_credited_with_a_value_once() {
    let source = "define void @f(ptr %p, ptr %q) {
        %a = load <16 x i8>, ptr %p
        %b = load <16 x i8>, ptr %q
        %x = zext <16 x i8> %a to <16 x i16>
        %y = zext <16 x i8> %b to <16 x i16>
        %up = add <16 x i16> %x, splat (i16 1)
        %sum = add <16 x i16> %up, %y
        %half = lshr <16 x i16> %sum, splat (i16 1)
        %mean = trunc <16 x i16> %half to <16 x i8>
        store <16 x i8> %mean, ptr %p
        ret void
    }";
    assert_optimal(source, "rvv");
}

/// Swapping the arms takes the opposite of a test of the mask's bits, and it is those bits that are dear.
#[test]
fn an_equality_is_charged_for_all_that_leads_to_its_operand() {
    let source = "define i32 @f(ptr %p, i32 %found, i32 %missing) {
        %x = load <32 x i16>, ptr %p, align 128
        %hits = icmp eq <32 x i16> %x, splat (i16 10)
        %any = call i1 @llvm.vector.reduce.or.v32i1(<32 x i1> %hits)
        %r = select i1 %any, i32 %found, i32 %missing
        ret i32 %r
    }
    declare i1 @llvm.vector.reduce.or.v32i1(<32 x i1>)";
    assert_optimal(source, "hexagon-v66");
}

/// The last step of the reduction takes two lanes of one sum, and the odd lane.
#[test]
fn operands_pay_once_for_what_leads_to_them_all() {
    let source = "define i32 @f(<5 x i32> %flags) {
        %any = call i32 @llvm.vector.reduce.or.v5i32(<5 x i32> %flags)
        ret i32 %any
    }
    declare i32 @llvm.vector.reduce.or.v5i32(<5 x i32>)";
    assert_optimal(source, "x86-avx512");
}

/// Until its back edge is seen, the counter seems as cheap in a vector register as anywhere.
#[test]
fn what_comes_of_a_loop_phi_is_priced_again() {
    let source = "define <16 x i16> @f(i32 %n) {
    entry:
        br label %loop
    loop:
        %i = phi i32 [ 0, %entry ], [ %next, %loop ]
        %all = phi <16 x i16> [ zeroinitializer, %entry ], [ %more, %loop ]
        %short = trunc i32 %i to i16
        %one = insertelement <16 x i16> poison, i16 %short, i32 0
        %each = shufflevector <16 x i16> %one, <16 x i16> poison, <16 x i32> zeroinitializer
        %more = xor <16 x i16> %all, %each
        %next = add i32 %i, 1
        %again = icmp slt i32 %next, %n
        br i1 %again, label %loop, label %exit
    exit:
        ret <16 x i16> %more
    }";
    assert_optimal(source, "x86-avx512");
}

/// SSE2 cannot permute bytes, but these stay where they are.
#[test]
fn a_blend_of_bytes_is_not_guessed_to_move_them() {
    let source = "define <3 x i8> @f(<3 x i8> %pixel) {
        %tinted = shufflevector <3 x i8> %pixel, <3 x i8> splat (i8 9), <3 x i32> <i32 0, i32 4, i32 2>
        ret <3 x i8> %tinted
    }";
    assert_optimal(source, "x86-sse2");
}

#[test]
fn fields_that_share_a_register_are_interleaved_from_the_tables() {
    for (fields, length) in [(2, 8), (3, 8), (4, 8), (3, 4), (4, 4)] {
        let (lanes, place) = (fields * length, |at| format!("i32 {}", at % fields * length + at / fields));
        let mask = Vec::from_iter((0..lanes).map(place)).join(", ");
        let source = format!(
            "define void @f(ptr %p) {{
                %planes = load <{lanes} x i8>, ptr %p
                %records = shufflevector <{lanes} x i8> %planes, <{lanes} x i8> poison, <{lanes} x i32> <{mask}>
                store <{lanes} x i8> %records, ptr %p
                ret void
            }}"
        );
        assert_optimal(&source, "x86-sse2");
    }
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

/// The longer extension gives the shorter one for nothing, and costs the same.
#[test]
fn conversions_share_their_steps() {
    let source = "define void @f(ptr %p, ptr %q, i8 %a) {
        %low = icmp ule i8 %a, 10
        %byte = zext i1 %low to i8
        store i8 %byte, ptr %p
        %word = zext i1 %low to i64
        store i64 %word, ptr %q
        ret void
    }";
    assert_optimal(source, "x86-sse2");
}

/// Shifting and truncating lanes of twice the width needs the load as much as the shuffle does.
#[test]
fn an_alternative_to_a_shuffle_is_charged_for_the_same_operand() {
    let source = "define void @f(ptr %p, ptr %q) {
        %all = load <12 x i32>, ptr %p, align 32
        %odd = shufflevector <12 x i32> %all, <12 x i32> poison, <6 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11>
        store <6 x i32> %odd, ptr %q, align 32
        ret void
    }";
    assert_optimal(source, "x86-sse2");
}

#[test]
fn a_shuffle_that_was_guessed_too_cheap_is_chosen_again() {
    let mask = [7, 2, 9, 4, 1, 8, 3, 12, 10, 6, 5, 13, 0, 11, 8, 2].map(|lane| format!("i32 {lane}")).join(", ");
    let source = format!(
        "define void @f(ptr %p, ptr %q) {{
            %a = load <7 x i64>, ptr %p, align 2
            %b = shufflevector <7 x i64> %a, <7 x i64> splat (i64 81985529216486895), <16 x i32> <{mask}>
            store <16 x i64> %b, ptr %q, align 16
            ret void
        }}"
    );
    assert_optimal(&source, "x86-sse2");
}

/// Each user of `%least` has a pattern that does without it, but the difference's is not worth taking.
#[test]
fn no_credit_stays_for_sparing_a_value_that_is_made_after_all() {
    let source = "define <32 x i16> @f(ptr %p, <32 x i16> %a, <32 x i16> %b, <32 x i16> %c) {
        %least = call <32 x i16> @llvm.umin(<32 x i16> %a, <32 x i16> %b)
        %most = call <32 x i16> @llvm.umax(<32 x i16> %a, <32 x i16> %b)
        %gap = sub <32 x i16> %most, %least
        %below = icmp slt <32 x i16> %c, %a
        %first = select <32 x i1> %below, <32 x i16> %c, <32 x i16> %gap
        store <32 x i16> %first, ptr %p
        %second = select <32 x i1> %below, <32 x i16> %least, <32 x i16> %c
        ret <32 x i16> %second
    }";
    assert_optimal(source, "x86-avx512");
}

/// Between four lanes and eight, the tables only interpolate.
#[test]
fn rounds_are_compared_by_true_prices_for_odd_lane_counts() {
    let source = "define void @f(ptr %p, ptr %q) {
        %a = load <5 x i16>, ptr %p, align 1
        %unused = load <5 x i32>, ptr %q
        %seven = icmp eq <5 x i16> %a, splat (i16 7)
        %mask = sext <5 x i1> %seven to <5 x i16>
        %reversed = shufflevector <5 x i16> %mask, <5 x i16> %mask, <5 x i32> <i32 4, i32 3, i32 2, i32 1, i32 0>
        store <5 x i16> %reversed, ptr %q, align 128
        ret void
    }";
    let (cost, node_by_node) = explained(source, "x86-sse2", &["--mode", "fast"])[0];
    assert!(Some(cost) <= node_by_node, "{cost} and {node_by_node:?}");
}

/// Each link equals ever more of those before it. Unchecked, the work would double with each, and this would not end.
#[test]
fn chains_of_equal_values_run_right() {
    for link in ["udiv <8 x i16> %, splat (i16 1)", "mul <8 x i16> %, splat (i16 2)", "xor <8 x i16> %, splat (i16 -1)"]
    {
        let step = |n: usize| {
            let (link, next, offset) = (link.replace('%', &format!("%v{n}")), n + 1, n % 16 * 16);
            format!(
                "%v{next} = {link}\n%p{n} = getelementptr i8, ptr %out, i32 {offset}\nstore <8 x i16> %v{next}, ptr %p{n}\n"
            )
        };
        let steps = String::from_iter((0..200).map(step));
        let source = format!(
            "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n%v0 = load <8 x i16>, ptr %a\n{steps}ret void\n}}"
        );
        runs_right(&source, "x86-sse4");
    }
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
    runs_right_in("fast", source, target);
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

/// These are past the steps that liveness takes, and past the allowance of equalities.
#[test]
fn functions_that_outrun_a_budget_run_right() {
    let all = [(Shape::Exits, 10_000), (Shape::Masks, 30_000)];
    all.par_iter().for_each(|&(shape, size)| runs_right(&long::function(shape, size), "x86-sse2"));
}

/// Past the allowance, the expansion of a count loses to its rule, and that of a funnel shift to those for constants.
#[test]
fn a_long_function_gives_up_an_equation_only_where_it_has_lost() {
    let source = long::function(Shape::Counts, 15_000);
    let last = "%y = call <8 x i32> @llvm.fshl.v8i32(<8 x i32> %x5000, <8 x i32> %x5000, <8 x i32> %c5000)
        store <8 x i32> %y, ptr %a
        ret void";
    let [plain, turned] = [source.clone(), source.replace("ret void", last)].map(|it| fast(&it, "x86-avx2", &[]));
    assert!(turned.contains("vpsllvd") && instruction_lines(&turned).count() < instruction_lines(&plain).count() + 12);
    runs_right(&source, "x86-avx2");
}

/// Each of these constants takes eight instructions, so the loop has over the 1 MiB that RISC-V's `j` reaches.
#[test]
fn a_loop_may_be_longer_than_a_jump_reaches() {
    let mut rng = fastrand::Rng::with_seed(1);
    let stores = String::from_iter((0..45_000).map(|_| format!("store volatile i64 {}, ptr %out\n", rng.i64(..))));
    let source = format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
         entry:
           %none = icmp eq i32 %n, 0
           br i1 %none, label %end, label %loop
         loop:
           %i = phi i32 [ 0, %entry ], [ %j, %loop ]
           store i32 %i, ptr %b
           {stores}
           %j = add i32 %i, 3
           %again = icmp ult i32 %j, %n
           br i1 %again, label %loop, label %end
         end:
           ret void
         }}"
    );
    assert!(fast(&source, "rvv", &[]).contains("\tjump .L"));
    runs_right(&source, "rvv");
}

#[test]
fn more_rules_are_refused() {
    let answer = lanelaw(&["lower", "-", "--mode", "fast", "--rules", "examples/rules/triple.rules"], "");
    assert!(answer.code == 2 && answer.stderr.contains("--mode optimal"), "{}", answer.stderr);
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
