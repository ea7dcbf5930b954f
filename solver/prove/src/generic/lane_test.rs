//! A comparison of two lanes' reduction is that of each lane, combined. By induction that holds for any number of lanes.

use lanelaw_model::shortcuts::LANE_TESTS;
use lanelaw_spec::semantics::{Algebra, IntPredicate, Op, TypedOp};
use lanelaw_spec::term::low_bits;
use lanelaw_spec::types::Element;

use super::WIDTHS;
use super::formula::Symbolic;
use crate::obligation::Obligation;

pub(super) fn obligation() -> Obligation<'static> {
    of(LANE_TESTS)
}

pub(super) fn of(tests: &[(Op, IntPredicate, Option<u64>, Op)]) -> Obligation<'static> {
    let mut obligation = Obligation::generic("lane-test");
    for (&(reduction, predicate, number, combine), bits) in
        tests.iter().flat_map(|it| WIDTHS.map(move |bits| (it, bits)))
    {
        let [reduce, compare] = [reduction, Op::ICmp(predicate)].map(|op| TypedOp::on(op, Element::Int(bits)));
        obligation.add_case(format!("{} of {reduction} on i{bits}", compare.op), move |sheet| {
            let mut x = Symbolic::new(sheet);
            let lanes = [x.operand(bits), x.operand(bits)];
            let constant = match number {
                Some(number) => x.number(bits, u128::from(number) & low_bits(bits)),
                None => x.operand(bits),
            };
            let (reduced, answers) = (x.apply(reduce, &lanes), lanes.map(|lane| x.apply(compare, &[lane, constant])));
            let [whole, combined] =
                [x.apply(compare, &[reduced, constant]), x.apply(TypedOp::on(combine, Element::BOOL), &answers)];
            x.sheet.claim(&[], whole.poison.equals(combined.poison), "only one side is poison");
            x.refines(compare, &[reduced, constant], combined);
        });
    }
    obligation
}
