//! A plausible mistake in a generic rewrite is refuted by the obligation that guards against it.

use lanelaw_model::bound::Bound;
use lanelaw_model::reshape;
use lanelaw_model::rule::Pattern;
use lanelaw_spec::semantics::{IntPredicate, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Format};

use super::{Arithmetic, SEARCH, bound, lane_test, multiple, obligations, operations, reduction};
use crate::obligation::Obligation;
use crate::{Verdict, prove};

#[track_caller]
fn assert_refuted(mistake: Arithmetic, names: &[&str], fault: &str) {
    let mut chosen = obligations(mistake);
    chosen.retain(|obligation| names.contains(&obligation.name()));
    assert_eq!(chosen.len(), names.len());
    for outcome in prove(&chosen, None, &|_| ()).outcomes {
        match &outcome.verdict {
            Verdict::Refuted(counterexample) => assert_eq!(counterexample.fault, fault, "{}", outcome.name),
            other => panic!("{} is {other:?}", outcome.name),
        }
    }
}

#[test]
fn a_reduction_padded_with_junk() {
    let junk = Arithmetic { padding: |_| None, ..SEARCH };
    assert_refuted(junk, &["widen.reduction", "split.reduction", "promote.reduction"], "the place spoils the fold");
}

#[test]
fn a_reduction_padded_with_zero() {
    let zero = Arithmetic { padding: |op| Some(Term::constant(op.to.bits(), 0)), ..SEARCH };
    let names = [Op::Mul, Op::And, Op::UMin, Op::SMax].map(|op| format!("reduce.laws.{op}"));
    assert_refuted(zero, &names.each_ref().map(String::as_str), "a padding lane changes the result");
}

#[test]
fn floats_that_are_regrouped_or_compared_wrongly() {
    let on = |op| TypedOp::on(op, Element::Float(Format::Half));
    let [mut sum, mut least] = ["sum", "least"].map(Obligation::generic);
    sum.add_case(String::new(), move |sheet| reduction::float_laws(sheet, on(Op::FAdd)));
    let greatest = Pattern::assuming(on(Op::MaxNum)).unwrap();
    least.add_case(String::new(), move |sheet| operations::use_flag(sheet, on(Op::MinNum), &greatest));
    let outcomes = prove(&[sum, least], None, &|_| ()).outcomes;
    let refuted = outcomes.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Refuted(_)));
    assert_eq!(Vec::from_iter(refuted.map(|outcome| &*outcome.name)), ["sum", "least"]);
}

#[test]
fn an_or_of_all_ones_taken_to_need_such_a_lane() {
    let wrong = lane_test::of(&[(Op::Or, IntPredicate::Eq, Some(u64::MAX), Op::Or)]);
    assert!(matches!(prove(&[wrong], None, &|_| ()).outcomes[0].verdict, Verdict::Refuted(_)));
}

#[test]
fn a_strict_comparison_with_either_zero() {
    let mut wrong = Obligation::generic("wrong");
    let greatest = Bound { format: Format::Float, is_greatest: true, keeps_nan: true, is_strict: true };
    wrong.add_case(String::new(), move |sheet| {
        bound::holds(sheet, greatest, |it, constant| !constant.is_nan(it.format))
    });
    assert!(matches!(prove(&[wrong], None, &|_| ()).outcomes[0].verdict, Verdict::Refuted(_)));
}

#[test]
fn an_inverse_of_a_divisor_that_ends_in_other_bits() {
    let mut wrong = Obligation::generic("wrong");
    wrong.add_case(String::new(), |sheet| multiple::holds(sheet, 8, false, 2, |it, divisor| it.suits(divisor & 0xfc)));
    assert!(matches!(prove(&[wrong], None, &|_| ()).outcomes[0].verdict, Verdict::Refuted(_)));
}

#[test]
fn a_read_past_the_alignment() {
    let fault = "it reads a page that the value does not touch";
    let twice = Arithmetic { readable_bytes: |[bytes, align]| reshape::readable_bytes([bytes, align * 2]), ..SEARCH };
    assert_refuted(twice, &["widen.overread"], fault);
    let pageless = Arithmetic { readable_bytes: |[bytes, align]| (bytes + align - 1) & -align, ..SEARCH };
    assert_refuted(pageless, &["widen.overread"], fault);
}

#[test]
fn a_part_that_keeps_the_whole_alignment() {
    let kept = Arithmetic { alignment_at: |[align, _]| align, ..SEARCH };
    assert_refuted(kept, &["split.alignment"], "the address is not so aligned");
}

#[test]
fn a_last_part_that_is_dropped() {
    let floor = Arithmetic { parts: |[lanes, size]| lanes.udiv(size), ..SEARCH };
    assert_refuted(floor, &["split.lanes", "widen.lanes"], "the lane is in no part");
    assert_refuted(floor, &["split.lanewise", "split.move", "split.load"], "the lane is taken for padding");
    assert_refuted(floor, &["split.store"], "the lane is never stored");
}

#[test]
fn a_last_part_that_is_taken_for_full() {
    let full = Arithmetic { live_lanes: |[_, size, _]| size, ..SEARCH };
    assert_refuted(full, &["split.store", "widen.store", "promote.store"], "it stores a padding lane");
    assert_refuted(full, &["split.load", "widen.load"], "it reads past the value");
    assert_refuted(full, &["split.bytes"], "the part ends at the wrong byte");
}

#[test]
fn lanes_in_the_wrong_order() {
    let reversed = Arithmetic { index_in_part: |[lane, size]| size - 1 - lane.urem(size), ..SEARCH };
    assert_refuted(reversed, &["bitcast.packed"], "the lane is not where memory would have it");
}
