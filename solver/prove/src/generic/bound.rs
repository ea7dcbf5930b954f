//! An extreme with a constant as a comparison, for every constant at once.

use lanelaw_model::bound::Bound;
use lanelaw_spec::semantics::{Algebra, Compound, Lane, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Format};

use super::formula::Symbolic;
use crate::obligation::Obligation;
use crate::sheet::Sheet;

pub(super) fn obligation() -> Obligation<'static> {
    let mut obligation = Obligation::generic("extreme-with-constant");
    for (format, choices) in Format::ALL.into_iter().flat_map(|format| (0..8).map(move |choices| (format, choices))) {
        let [is_greatest, keeps_nan, is_strict] = [1, 2, 4].map(|bit| choices & bit != 0);
        let bound = Bound { format, is_greatest, keeps_nan, is_strict };
        obligation.add_case(format!("{bound:?}"), move |sheet| holds(sheet, bound, Bound::admits));
    }
    obligation
}

/// With the constant on either side.
pub(super) fn holds(sheet: &mut Sheet, bound: Bound, admits: fn(Bound, Term) -> Term) {
    let (element, op) = (Element::Float(bound.format), if bound.is_greatest { Op::Maximum } else { Op::Minimum });
    let constant = sheet.named("constant", element.bits());
    sheet.assume(admits(bound, constant));
    let mut x = Symbolic::new(sheet);
    let (a, constant) = (x.operand(element.bits()), Lane::exactly(constant));
    let got = bound.apply(&mut x, a, constant);
    for operands in [[a, constant], [constant, a]] {
        let own = match bound.keeps_nan {
            true => x.apply(TypedOp::on(op, element), &operands),
            false => Compound::NumberExtreme(op).apply(&mut x, element, element.bits(), &operands)[0],
        };
        let is_allowed = own.poison | !got.poison & own.allows(element, got.bits);
        x.sheet.claim(&[], is_allowed, "the comparison gives another result");
    }
}
