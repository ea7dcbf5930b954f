//! Runs an operation's one definition on lanes that may not be certain, and finds which bits of the result are.
//!
//! On constants the definition gives an allowed result. Run again with the opposite choice and the opposite NaNs, it
//! shows what those reach. Run on unknowns in place of open bits, what still folds to a constant is certain.

use super::value::{Freedom, Lane, is_nan, nan_bits};
use crate::semantics::{self, Flags, TypedOp};
use crate::term::{self, Term, low_bits};
use crate::types::Element;

pub enum Applied {
    Result(Lane),
    /// This is one result, and an open choice may decide whether it is poison or the behaviour undefined.
    Unsettled(Lane),
    Undefined,
}

/// One run of the definition.
struct Trial {
    bits: u128,
    /// The bits that did not fold to constants.
    open: u128,
    any_nan: bool,
    poison: Option<bool>,
    undefined: Option<bool>,
}

pub fn apply(op: TypedOp, flags: Flags, operands: &[Lane]) -> Applied {
    let first = trial(op, flags, operands, false, false);
    if first.undefined == Some(true) {
        return Applied::Undefined;
    }
    let has_open = operands.iter().any(|lane| matches!(lane.freedom, Freedom::Open(1..) | Freedom::Undef));
    let has_choice = op.choice_width().is_some() || operands.iter().any(|lane| lane.freedom == Freedom::AnyNan);
    let mut others = Vec::new();
    if has_open {
        others.push(term::scope(|| trial(op, flags, operands, false, true)));
    }
    if has_choice {
        others.push(term::scope(|| trial(op, flags, operands, true, has_open)));
    }
    let trials = || others.iter().chain([&first]);
    let open = trials().fold(0, |open, trial| open | trial.open | trial.bits ^ first.bits);
    let all_nans = op.to.format().is_some_and(|to| trials().all(|trial| trial.open == 0 && is_nan(to, trial.bits)));
    let freedom = if trials().any(|trial| trial.poison == Some(true)) {
        Freedom::Poison
    } else if all_nans && (first.any_nan || open != 0) {
        Freedom::AnyNan
    } else if trials().any(|trial| trial.any_nan) {
        Freedom::Open(low_bits(op.to.bits()))
    } else {
        Freedom::Open(open)
    };
    let lane = if freedom == Freedom::Poison { Lane::POISON } else { Lane::new(first.bits, freedom) };
    let settled =
        trials().all(|trial| (freedom == Freedom::Poison || trial.poison.is_some()) && trial.undefined.is_some());
    if settled { Applied::Result(lane) } else { Applied::Unsettled(lane) }
}

fn trial(op: TypedOp, flags: Flags, operands: &[Lane], opposite: bool, unknowns: bool) -> Trial {
    let lanes = operands.iter().enumerate().map(|(index, &lane)| operand(op.operand(index), lane, opposite, unknowns));
    let lanes: Vec<semantics::Lane> = lanes.collect();
    let choice = Term::constant(op.choice_width().unwrap_or(1), if opposite { u128::MAX } else { 0 });
    let result = op.apply(flags, &lanes, choice);
    let (bits, open) = result.bits.value().map(|bits| (bits, 0)).unwrap_or_else(|| {
        (0..result.bits.width()).fold((0, 0), |(bits, open), index| match result.bits.bit(index).value() {
            Some(bit) => (bits | bit << index, open),
            None => (bits, open | 1 << index),
        })
    });
    let holds = |condition: Term| condition.value().map(|value| value == 1);
    let (poison, undefined) = (holds(result.poison), holds(op.is_undefined(&lanes)));
    Trial { bits, open, any_nan: result.any_nan != Term::FALSE, poison, undefined }
}

fn operand(element: Element, lane: Lane, opposite: bool, unknowns: bool) -> semantics::Lane {
    let (width, bits) = (element.bits(), Term::constant(element.bits(), lane.bits));
    match (lane.freedom, element.format()) {
        (Freedom::Poison, _) => semantics::Lane::poison(width),
        (Freedom::AnyNan, Some(format)) => {
            let other = Some(lane.bits ^ nan_bits(format)).filter(|&other| is_nan(format, other));
            let bits = if opposite { other.map_or(bits.fneg() ^ 1, |other| bits.like(other)) } else { bits };
            semantics::Lane { any_nan: Term::TRUE, ..semantics::Lane::exactly(bits) }
        }
        (Freedom::Undef, _) if unknowns => semantics::Lane::exactly(Term::variable(width)),
        (Freedom::Open(open @ 1..), _) if unknowns => {
            let bit = |index: u32| if open >> index & 1 == 1 { Term::variable(1) } else { bits.bit(index) };
            semantics::Lane::exactly((1..width).fold(bit(0), |below, index| bit(index).concat(below)))
        }
        _ => semantics::Lane::exactly(bits),
    }
}
