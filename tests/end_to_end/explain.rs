//! What `lanelaw explain` says of the choices.

use rayon::prelude::*;
use serde_json::Value;

use crate::harness::{X86, lanelaw, sources, succeeds};

fn report(file: &str, target: &str, flags: &[&str]) -> Value {
    let text = succeeds(&[&["explain", file, "--target", target, "--format", "json"], flags].concat(), "");
    let mut report: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(report["version"], 1);
    report["functions"][0].take()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn every_kernel_is_optimal_and_they_beat_node_by_node() {
    for target in X86 {
        let costs = |path: &std::path::PathBuf| {
            let report = report(path.to_str().unwrap(), target, &[]);
            assert_eq!(number(&report["gap"]), 0.0, "{} on {target}", path.display());
            number(&report["cost"]) / number(&report["node_by_node_cost"])
        };
        let ratios: Vec<f64> = sources("examples/kernels").par_iter().map(costs).collect();
        assert!(ratios.iter().product::<f64>() < 0.5, "on {target}: {ratios:?}");
        // A type's one layout can lie on a dearer route that happens to share more steps.
        assert!(ratios.iter().all(|&ratio| ratio < 1.02), "on {target}: {ratios:?}");
    }
}

#[test]
fn a_mask_from_two_blocks_is_converted_on_one_edge_at_most() {
    let report = report("examples/problems/mask-across-blocks.ll", "x86-avx2", &[]);
    let masks: Vec<&Value> =
        report["values"].as_array().unwrap().iter().filter(|value| value["type"] == "<4 x i1>").collect();
    let blocks =
        masks.iter().flat_map(|mask| mask["made"]["conversions"].as_array().unwrap()).map(|step| &step["block"]);
    assert_eq!(masks.len(), 3);
    assert_eq!(blocks.collect::<Vec<_>>(), ["narrow"]);
    assert!(number(&report["cost"]) < number(&report["node_by_node_cost"]));
}

#[test]
fn without_a_budget_the_gap_is_to_a_true_bound() {
    let [best, hurried] =
        [&[][..], &["--budget", "0"]].map(|flags| report("examples/kernels/flow-gcd.ll", "x86-sse2", flags));
    assert!(number(&hurried["gap"]) > 0.0);
    assert!(number(&hurried["lower_bound"]) <= number(&best["cost"]));
    assert!(number(&best["cost"]) <= number(&hurried["cost"]));
}

#[test]
fn scalarizing_is_warned_of_at_its_line() {
    let source = "define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b) {
                    %sum = add <4 x i32> %a, %b
                    %quotient = udiv <4 x i32> %sum, %b
                    ret <4 x i32> %quotient
                  }";
    let answer = lanelaw(&["explain", "-", "--target", "x86-avx2"], source);
    assert_eq!(answer.code, 0);
    assert!(answer.stderr.starts_with("<stdin>:3:21: warning: scalarized: 4 lanes"), "{}", answer.stderr);
    assert_eq!(answer.stderr.lines().count(), 1);
    assert!(
        answer.stdout.contains("4 x gpr i32 (scalarize)") && answer.stdout.contains("runners-up"),
        "{}",
        answer.stdout
    );
}

#[test]
fn the_page_links_each_line_to_its_instructions_and_names_stay_text() {
    let source = "define <3 x i16> @\"<script>\"(<3 x i16> %a) {\n  %\"<b>\" = mul <3 x i16> %a, %a\n  %c = sub <3 x i16> %\"<b>\", %a\n  ret <3 x i16> %c\n}";
    let page = succeeds(&["explain", "-", "--target", "x86-sse2", "--format", "html"], source);
    assert!(page.contains("<i>2</i>\tpmullw") && page.contains("<i>3</i>\tpsubw"), "{page}");
    assert!(page.contains(&format!("<u>0</u><u>1</u><u>2</u>{}</div>", "<s></s>".repeat(5))), "{page}");
    assert!(page.matches("<script>").count() == 1 && page.contains("%&lt;b&gt;"), "{page}");

    let wide = source.replace("i16", "i128");
    assert!(!succeeds(&["explain", "-", "--target", "x86-sse2", "--format", "html"], &wide).contains("<u>"));

    let graph = succeeds(&["explain", "-", "--target", "x86-sse2", "--format", "dot"], source);
    let chosen = Vec::from_iter(graph.lines().filter(|line| line.contains("filled")));
    assert!(chosen.len() == 4 && chosen[..3].iter().all(|line| line.contains("xmm i16\\n")), "{graph}");
}
