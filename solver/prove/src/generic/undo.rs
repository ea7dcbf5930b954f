//! An operation that undoes another leaves the first operand.

use lanelaw_model::shortcuts::undoes;
use lanelaw_spec::semantics::{Algebra, Op, TypedOp};
use lanelaw_spec::types::{Element, Format};

use super::WIDTHS;
use super::formula::Symbolic;
use crate::obligation::Obligation;

pub(super) fn obligation() -> Obligation<'static> {
    let (mut obligation, ops) = (Obligation::generic("undo"), Vec::from_iter(Op::all().filter(|op| op.arity() == 1)));
    let elements = || WIDTHS.map(Element::Int).chain(Format::ALL.map(Element::Float));
    for (own, between) in elements().flat_map(|own| elements().map(move |between| (own, between))) {
        let valid = |from, to| ops.iter().map(move |&op| TypedOp { op, from, to }).filter(|op| op.is_valid());
        let pairs = valid(own, between).flat_map(|inner| valid(between, own).map(move |outer| (outer, inner)));
        for (outer, inner) in pairs.filter(|&(outer, inner)| undoes(outer, inner)) {
            obligation.add_case(format!("{} of {} from {own} to {between}", outer.op, inner.op), move |sheet| {
                let mut x = Symbolic::new(sheet);
                let operand = x.operand(own.bits());
                let made = x.apply(inner, &[operand]);
                x.refines(outer, &[made], operand);
            });
        }
    }
    obligation
}
