//! The rule language: what it makes of good files, and what it says of bad ones.

use std::collections::HashSet;

use lanelaw_model::layout::{Fill, Layout};
use lanelaw_model::rule::{Goal, Held, Instance, Library, MachineRule, Pattern, Rule, RuleFile, Statement, builtin};
use lanelaw_model::sequence::Source;
use lanelaw_model::target::Target;
use lanelaw_spec::diagnostic::{Diagnostic, Fault};
use lanelaw_spec::term::Term;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const USUAL: [u32; 5] = [1, 8, 16, 32, 64];

fn target(name: &str) -> &'static Target {
    lanelaw_model::target(name).expect("a known target")
}

fn targets() -> impl Iterator<Item = &'static Target> {
    lanelaw_model::target_names().map(target)
}

fn read(name: &str, text: &str) -> Result<Vec<Rule>, Diagnostic> {
    RuleFile::parse("test.rules", text)?.instantiate(target(name), &USUAL)
}

/// The instances of the first rule in `body`, which starts on line 2.
fn instances(name: &str, body: &str) -> Vec<Instance> {
    read(name, &format!("lanelaw rules 1\n{body}")).unwrap_or_else(|error| panic!("{error}")).remove(0).instances
}

fn machine(instance: &Instance) -> &MachineRule {
    let Statement::Machine(rule) = &instance.statement else { panic!("not a machine rule: {instance:?}") };
    rule
}

fn mnemonics(name: &str, instance: &Instance) -> Vec<&'static str> {
    machine(instance).sequence.steps.iter().map(|step| target(name)[step.instruction].name.as_str()).collect()
}

fn bindings(name: &str, body: &str) -> Vec<String> {
    instances(name, body).into_iter().map(|instance| instance.binding).collect()
}

/// Read as a user's file is, so that a misspelled feature or shape is an error too.
#[test]
fn built_in_files_are_valid_and_each_rule_serves_some_target() {
    let generic = Library::GENERIC;
    let (mut all, mut used) = (HashSet::new(), HashSet::new());
    for target in lanelaw_model::target_names().flat_map(lanelaw_model::variants) {
        for file in generic.rules.iter().chain(target.rules.rules) {
            let rules = RuleFile::parse(file.name, file.text)
                .and_then(|file| file.instantiate(target, &[1, 3, 8, 16, 32, 48, 60, 64]));
            for rule in rules.unwrap_or_else(|error| panic!("{}:{error}", file.name)) {
                all.insert((file.name, rule.name.clone()));
                used.extend((!rule.instances.is_empty()).then_some((file.name, rule.name)));
            }
        }
    }
    assert_eq!(Vec::from_iter(all.difference(&used)), Vec::<&(&str, String)>::new());
}

/// Reports and `--rule` go by the name alone.
#[test]
fn no_two_built_in_rules_of_a_target_share_a_name() {
    for target in targets() {
        let mut seen = HashSet::new();
        for rule in builtin(target).iter().flat_map(|file| file.instantiate(target, &[]).expect("valid")) {
            assert!(seen.insert(rule.name.clone()), "{} repeats `{}`", rule.file, rule.name);
        }
    }
}

/// The search takes few widths, and must see nothing that the prover, which takes all, has not.
#[test]
fn fewer_widths_give_a_subset_of_the_instances() {
    let statements = |target: &Target, widths: &[u32]| -> HashSet<_> {
        let rules = builtin(target).into_iter().flat_map(|file| file.instantiate(target, widths).expect("valid"));
        rules.flat_map(|rule| rule.instances).map(|instance| (instance.statement, instance.guards)).collect()
    };
    for target in targets() {
        let (few, all) = (statements(target, &[1, 5, 8, 16, 24, 32, 64]), statements(target, &Vec::from_iter(1..=64)));
        assert!(few.len() < all.len() && few.is_subset(&all), "on {}", target.name);
    }
}

/// Otherwise the search could make a value that it cannot use.
#[test]
fn on_x86_every_layout_that_is_made_converts_to_every_layout_that_is_needed() {
    const WIDTHS: [u32; 8] = [1, 5, 8, 16, 24, 32, 48, 64];
    for target in targets().filter(|target| target.features.contains(&"sse2")) {
        let rules = builtin(target).into_iter().flat_map(|file| file.instantiate(target, &WIDTHS).expect("valid"));
        let (mut made, mut needed, mut steps) = (HashSet::new(), HashSet::new(), Vec::new());
        for instance in rules.flat_map(|rule| rule.instances) {
            let Statement::Machine(rule) = instance.statement else { continue };
            let place = |held: &Held| (held.element.bits(), held.layout);
            made.extend(rule.result.as_ref().map(place));
            needed.extend(rule.operands.iter().map(place));
            let serves_any_length =
                rule.operands.iter().chain(&rule.result).all(|held| held.lanes >= held.layout.lanes);
            if serves_any_length
                && matches!(rule.goal, Goal::Compute(Pattern::Operand(_)) | Goal::Extract(_) | Goal::Insert(_))
            {
                steps.extend(rule.operands.last().map(place).zip(rule.result.as_ref().map(place)));
            }
        }
        for start in made {
            let (mut reached, mut pending) = (HashSet::from([start]), vec![start]);
            while let Some(from) = pending.pop() {
                pending.extend(steps.iter().filter(|step| step.0 == from && reached.insert(step.1)).map(|step| step.1));
            }
            let missed = needed.iter().find(|place| place.0 == start.0 && !reached.contains(place));
            let describe = |&(bits, layout): &(u32, Layout)| target.describe(layout, bits);
            assert_eq!(missed.map(describe), None, "from {} on {}", describe(&start), target.name);
        }
    }
}

#[test]
fn shapes_and_features_that_a_target_lacks_drop_out() {
    let rule =
        "rule r for R in xmm ymm, E in i16 i32 if {sse4 || E == i16}\n mul (a: R E) (b: R E) : R E = pmull.E a b";
    assert_eq!(bindings("x86-sse2", rule), ["R=xmm E=i16"]);
    assert_eq!(bindings("x86-sse4", rule), ["R=xmm E=i16", "R=xmm E=i32"]);
    assert_eq!(bindings("x86-avx2", rule).len(), 4);
    assert!(bindings("rvv", rule).is_empty());
}

#[test]
fn the_first_line_can_name_a_target() {
    let text = "lanelaw rules 1 if x86-sse4\nrule r: abs (a: xmm i8) : xmm i8 = pabs.i8 a";
    let count = |name| read(name, text).expect("valid")[0].instances.len();
    assert_eq!(["x86-sse2", "x86-sse4", "x86-avx2"].map(count), [0, 1, 0]);
}

#[test]
fn a_definition_takes_its_first_alternative_that_applies() {
    let rule = "rule r: select (m: xmm i1 in 8 sign) (a: xmm i8) (b: xmm i8) : xmm i8 = blend m a b";
    assert_eq!(mnemonics("x86-sse2", &instances("x86-sse2", rule)[0]), ["pxor", "pand", "pxor"]);
    assert_eq!(mnemonics("x86-sse4", &instances("x86-sse4", rule)[0]), ["pblendv.i8"]);
}

#[test]
fn lanes_fill_every_register_and_unused_steps_vanish() {
    let body = "convert (a: xmm i8) : xmm i8 in 16 zero\n let idle = por a a\n = punpckl.i8 a 0";
    let full = instances("x86-sse2", &format!("rule r\n {body}, punpckh.i8 a 0"));
    assert_eq!(machine(&full[0]).lanes.min, 16);
    assert_eq!(machine(&full[0]).sequence.results, [Source::Step(0), Source::Step(1)]);
    let short = instances("x86-sse2", &format!("rule r lanes 8\n {body}"));
    assert_eq!(mnemonics("x86-sse2", &short[0]), ["punpckl.i8"]);
}

#[test]
fn the_result_class_picks_among_forms() {
    let rule = "rule r for R in xmm ymm align 4: load (p: address i64) : R i8 in 32 zero = pmovzx.i8.i32 p";
    let avx2 = target("x86-avx2");
    let made = instances("x86-avx2", rule).into_iter().map(|instance| {
        let rule = machine(&instance);
        assert_eq!(rule.goal, Goal::Load { align: 4 });
        avx2[avx2[rule.sequence.steps[0].instruction].output.expect("a register").class].name
    });
    assert_eq!(Vec::from_iter(made), ["xmm", "ymm"]);
}

#[test]
fn a_condition_on_a_constant_becomes_a_guard() {
    let found = instances("x86-sse2", "equal r: mul (a: i16) (const c) if (is-power-of-two c) = shl a (log2 c)");
    let holds = |c| found[0].guards.iter().all(|guard| guard.holds(&[Term::constant(16, c)]) == Term::TRUE);
    assert_eq!([0, 1, 6, 8, 0x8000].map(holds), [false, true, false, true, true]);
}

#[test]
fn a_promotion_has_a_wide_operation_or_none() {
    let promotion = |body| match instances("rvv", body).remove(0).statement {
        Statement::Promotion(promotion) => promotion,
        other => panic!("not a promotion: {other:?}"),
    };
    let shift = promotion("promote r: ashr (a: i5 in 8 sign) (n: i5 in 8 zero) : i5 in 8 sign = ashr a n");
    assert_eq!((shift.wide.map(|op| op.to.bits()), shift.operands), (Some(8), vec![(8, Fill::Sign), (8, Fill::Zero)]));
    assert_eq!(promotion("promote r: trunc (a: i8) : i5 in 8 any = a").wide, None);
}

#[test]
fn line_ends_tabs_and_comments_change_nothing() {
    let plain =
        "lanelaw rules 1\n\n; Why.\nrule r for E in i8 i16\n  add (a: xmm E) (b: xmm E) : xmm E\n  = padd.E a b\n";
    let rule = |text: &str| read("x86-sse2", text).expect("valid").remove(0);
    let statements = |text: &str| Vec::from_iter(rule(text).instances.into_iter().map(|found| found.statement));
    let crlf = plain.replace('\n', "\r\n");
    for other in [&crlf, &plain.replace(' ', "\t"), &plain.replace('\n', " ; (é\n"), plain.trim_end()] {
        assert_eq!(statements(other), statements(plain), "{other:?}");
    }
    assert_eq!(rule(&crlf).text, plain[plain.find(';').expect("a comment")..].trim_end());
}

#[test]
fn the_books_example_file_is_valid() {
    let page = include_str!("../../book/src/rules.md");
    let example = page.split("```").find(|block| block.starts_with("text\nlanelaw rules")).expect("an example");
    let rules = read("x86-sse4", &example["text".len()..]).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(Vec::from_iter(rules.iter().map(|rule| rule.instances.len())), [3, 2]);
}

#[test]
fn another_version_is_unsupported() {
    assert_eq!(read("rvv", "lanelaw rules 2").expect_err("refused").fault, Fault::Unsupported);
    assert_eq!(read("rvv", "").expect_err("refused").position.line, 1);
}

/// Each case in the file is a paragraph whose last line has a caret under the place, and the message.
#[test]
fn errors_say_where_and_why() {
    for case in include_str!("rule-errors.txt").split("\n\n") {
        let (body, expected) = case.trim_end().rsplit_once('\n').expect("a case and its error");
        let (before, message) = expected.split_once("^ ").expect("a caret");
        let error = read("x86-avx2", &format!("lanelaw rules 1\n{body}")).err();
        let expected = format!("{}:{}: {message}", body.lines().count() + 1, before.len() + 1);
        assert_eq!(error.map(|error| error.to_string()), Some(expected), "in\n{body}");
    }
}

#[test]
fn files_past_a_limit_are_refused() {
    let sum = "add (a: xmm i8) (b: xmm i8) : xmm i8";
    let cases = [
        (format!("define x = {}", "[".repeat(100_000)), "nested over"),
        (format!("define x = {{{}1}}", "1 + ".repeat(100_000)), "nested over"),
        (";".repeat(2 << 20), "at most"),
        (format!("rule r: {sum} let x = [a a] {} = a", "let x = [x x] ".repeat(99)), "items"),
        (format!("rule r: {sum} {} = a", "let a = por a b ".repeat(999)), "instructions"),
        (format!("rule r {}: {sum} = a", "for I in 0 ".repeat(9999)), "deep"),
        (format!("rule r for I in 0..999, J in 0..999: {sum} = a"), "instances"),
        (format!("rule r for I in 0..999, J in 0..999, K in 0..999 if 0: {sum} = a"), "steps"),
    ];
    for (body, cause) in cases {
        let error = read("x86-sse2", &format!("lanelaw rules 1\n{body}")).expect_err(cause);
        assert!(error.message.contains(cause), "{error} should speak of {cause}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Copies words of a real file over others, which reaches past the parser more often than noise does.
    #[test]
    fn a_mangled_file_is_read_or_refused_at_a_place(file: prop::sample::Index, edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..4)) {
        let files = Vec::from_iter(Library::GENERIC.rules.iter().chain(target("x86-avx2").rules.rules));
        let mut words: Vec<&str> = file.get(&files).text.split_inclusive([' ', '\n']).collect();
        for [from, to] in edits {
            *to.get_mut(&mut words) = *from.get(&words);
        }
        let text = words.concat();
        if let Err(error) = read("x86-avx2", &text) {
            prop_assert!((1..=text.lines().count() + 1).contains(&(error.position.line as usize)), "{error}");
        }
    }
}

#[test]
fn a_condition_on_the_length_is_refused_and_an_index_that_a_target_lacks_drops_out() {
    let on_rvv = |rule| read("rvv", &format!("lanelaw rules 1\nrule r: {rule}"));
    let guarded = on_rvv("add (a: fx2 i32) (b: fx2 i32) : fx2 i32 if {live-lanes < 4} = vadd.vv a b (set 2 0 i32)");
    assert!(guarded.is_err_and(|error| error.message.contains("`live-lanes`")));
    let indexed = on_rvv("add (p: x i64) (i: x i64) : address i64 = address p i 1 0");
    assert!(indexed.is_ok_and(|rules| rules[0].instances.is_empty()));
}
