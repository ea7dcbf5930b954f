//! Each step by which an operation on 65 to 128 bits comes down to words.

use std::collections::BTreeMap;

use lanelaw_model::shortcuts::SHORTCUTS;
use lanelaw_model::wide::{self, WORD};
use lanelaw_spec::semantics::{Algebra, Lane, Op, TypedOp};
use lanelaw_spec::term::{MAX_WIDTH, Term};
use lanelaw_spec::types::{Element, Format};

use super::WIDTHS;
use super::formula::Symbolic;
use crate::obligation::Obligation;
use crate::sheet::Sheet;

pub(super) fn obligations() -> Vec<Obligation<'static>> {
    let elements = || (1..=MAX_WIDTH).rev().map(Element::Int).chain(Format::ALL.map(Element::Float));
    let mut steps = BTreeMap::new();
    for (op, from) in Op::all().flat_map(|op| elements().map(move |from| (op, from))) {
        let is_loop = matches!(op, Op::UDiv | Op::URem) && from.bits() == MAX_WIDTH;
        let typed =
            elements().map(|to| TypedOp { op, from, to }).filter(|&it| it.is_valid() && wide::is_wide(it) && !is_loop);
        for typed in typed {
            let obligation = steps.entry(op).or_insert_with(|| Obligation::generic(format!("wide.{op}")));
            obligation.add_case(format!("{from} to {}", typed.to), move |sheet| {
                let mut x = Symbolic::new(sheet);
                let operands = x.operands(typed);
                let got = wide::narrowed(&mut x, typed, &operands);
                x.refines(typed, &operands, got);
            });
        }
    }

    let (mut division, mut shortcuts) =
        (Obligation::generic("wide.division-step"), Obligation::generic("wide.shortcuts"));
    division.add_case(String::new(), division_step);
    for (bits, &(op, place, number, result)) in WIDTHS.flat_map(|bits| SHORTCUTS.iter().map(move |it| (bits, it))) {
        shortcuts.add_case(format!("{op} i{bits} with {number} as operand {place}"), move |sheet| {
            let (mut x, op) = (Symbolic::new(sheet), TypedOp::on(op, Element::Int(bits)));
            let mut operands = x.operands(op);
            operands[place] = x.number(op.operand(place).bits(), number.into());
            x.refines(op, &operands, operands[result]);
        });
    }
    steps.into_values().chain([division, shortcuts]).collect()
}

/// Twice the remainder and the next bit make the digit times the divisor and a new remainder, again below the divisor.
/// A remainder never has more bits than have been moved in, so its top one is clear before each of the 128 steps.
fn division_step(sheet: &mut Sheet) {
    let (rest, digits) = (sheet.named("remainder", MAX_WIDTH - 1), sheet.named("digits", MAX_WIDTH));
    let (divisor, doubled) = (sheet.named("divisor", 2 * WORD), rest.concat(digits.sign()));
    let state = [rest.zext(MAX_WIDTH), digits].map(Lane::exactly);
    sheet.assume(state[0].bits.ult(divisor));
    let [rest, next] = wide::division_step(&mut Symbolic::new(sheet), state, Lane::exactly(divisor));
    let taken = next.bits.bit(0).select(divisor, divisor.like(0));
    let claims = [
        !rest.poison & !next.poison,
        next.bits.high(MAX_WIDTH - 1).equals(digits.trunc(MAX_WIDTH - 1)),
        taken.ule(doubled) & rest.bits.equals(doubled - taken),
        rest.bits.ult(divisor),
    ];
    claims.into_iter().for_each(|claim: Term| sheet.claim(&[], claim, "the step breaks the invariant"));
}
