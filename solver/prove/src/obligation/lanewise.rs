//! The obligations between IR and IR: equalities and promotions. One lane stands for all, as no lane reads another.

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::{Equality, Pattern, Promotion};
use lanelaw_spec::semantics::Lane;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Element;

use super::outcomes::{Allowed, Applied, Chosen, alone, any};
use crate::sheet::{HeldLane, Sheet};

/// Each side allows every result of the other.
pub(super) fn equality(sheet: &mut Sheet, equality: &Equality, constants: &[Term]) {
    let operand = |(name, ty): &(String, Element)| sheet.operand(name, ty.bits(), (ty.bits(), Fill::Any));
    let operands: Vec<HeldLane> = equality.operands.iter().map(operand).collect();
    let (left, right) = (("the left side", &equality.left), ("the right side", &equality.right));
    refinement(sheet, &operands, constants, left, right);
    refinement(sheet, &operands, constants, right, left);
}

/// The named pattern `source` allows every result of the named pattern `target`.
pub(crate) fn refinement(
    sheet: &mut Sheet,
    operands: &[HeldLane],
    constants: &[Term],
    source: (&str, &Pattern),
    target: (&str, &Pattern),
) {
    let values: Vec<Lane> = operands.iter().map(|lane| lane.value()).collect();
    let got = any(sheet, Applied { pattern: target.1, operands: &values, constants });
    let applied = Applied { pattern: source.1, operands: &values, constants };
    let fault = format!("{} does not allow what {} gives", source.0, target.0);
    conclude(sheet, operands, applied, &got, (got.bits.width(), Fill::Any), &fault);
}

/// The wide operation, on the lanes as they are held, gives a lane that holds the narrow result.
pub(super) fn promotion(sheet: &mut Sheet, promotion: &Promotion) {
    let operand = |(index, (&held, name))| sheet.operand(name, promotion.narrow.operand(index).bits(), held);
    let operands: Vec<HeldLane> = promotion.operands.iter().zip(["a", "b", "c"]).enumerate().map(operand).collect();
    // An operand that is not promoted is in the layout of the wide operation's rule, whose fill its poison may break.
    let raw = |lane: &HeldLane| {
        Some(lane.value()).filter(|it| promotion.wide.is_some() && it.bits.width() == lane.raw.width())
    };
    let raw: Vec<Lane> = operands.iter().map(|lane| raw(lane).unwrap_or(Lane::exactly(lane.raw))).collect();
    let wide = promotion.wide.map_or(Pattern::Operand(0), alone);
    let got = any(sheet, Applied { pattern: &wide, operands: &raw, constants: &[] });

    let values: Vec<Lane> = operands.iter().map(|lane| lane.value()).collect();
    let narrow = Applied { pattern: &alone(promotion.narrow), operands: &values, constants: &[] };
    let held = (promotion.narrow.to.bits(), promotion.result.1);
    conclude(sheet, &operands, narrow, &got, held, "the wide result does not hold the narrow one");
}

/// Claims that `got` holds, as an element of these bits and this fill, a result that `source` allows.
fn conclude(sheet: &mut Sheet, operands: &[HeldLane], source: Applied, got: &Chosen, held: (u32, Fill), fault: &str) {
    let (bits, fill) = held;
    let (element, filled) = fill.decode(got.bits, bits);
    let allowed = Allowed::new(source, element, &got.choices);
    let holds = allowed.undefined | !got.undefined & (allowed.poison | !got.poison & allowed.allows & filled);
    let sound_so_far = !sheet.has_fault();
    sheet.claim_unless(operands, holds, allowed.doubt, fault);
    if sound_so_far && sheet.has_fault() {
        sheet.show("expected", || allowed.describe(fill, got.bits));
        sheet.show("got", || got.describe());
    }
}
