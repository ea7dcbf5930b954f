//! The steps by which the search makes operations plainer before any rule sees them. Each only refines.

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::Pattern;
use lanelaw_spec::semantics::{Flag, Flags, Lane, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Format};

use super::WIDTHS;
use crate::obligation::outcomes::{Applied, alone, any};
use crate::obligation::{Obligation, refinement};
use crate::sheet::{HeldLane, Sheet};

pub(super) fn obligations() -> [Obligation<'static>; 4] {
    let elements =
        || WIDTHS.map(Element::Int).chain(Format::ALL.map(Element::Float)).chain([32, 64].map(Element::Pointer));
    let [mut flags, mut used] = ["drop-flags", "use-flags"].map(Obligation::generic);
    for (op, from) in Op::all().flat_map(|op| elements().map(move |from| (op, from))) {
        for typed in elements().map(|to| TypedOp { op, from, to }).filter(|typed| typed.is_valid()) {
            flags.add_case(format!("{op} {from} to {}", typed.to), move |sheet| drop_flags(sheet, typed));
            if let Some(other) = Pattern::assuming(typed) {
                used.add_case(format!("{op} {from} to {}", typed.to), move |sheet| use_flag(sheet, typed, &other));
            }
        }
    }
    let [mut split, mut fused] = ["split-fmuladd", "fuse-fmuladd"].map(Obligation::generic);
    for format in Format::ALL {
        let on = move |op| TypedOp::on(op, Element::Float(format));
        let apart = move || Pattern::Apply(on(Op::FAdd), vec![alone(on(Op::FMul)), Pattern::Operand(2)]);
        split.add_case(format.name().into(), move |sheet| {
            fmuladd(sheet, on(Op::FMulAdd), ("fmul, then fadd", &apart()))
        });
        fused
            .add_case(format.name().into(), move |sheet| fmuladd(sheet, on(Op::FMulAdd), ("fma", &alone(on(Op::Fma)))));
    }
    [flags, used, split, fused]
}

fn operands(sheet: &mut Sheet, op: TypedOp) -> Vec<HeldLane> {
    let operand = |(index, name)| sheet.operand(name, op.operand(index).bits(), (op.operand(index).bits(), Fill::Any));
    ["a", "b", "c"].into_iter().take(op.op.arity()).enumerate().map(operand).collect()
}

/// With each flag, and with all at once, the operation is poison or else just what it is with none.
fn drop_flags(sheet: &mut Sheet, op: TypedOp) {
    let values: Vec<Lane> = operands(sheet, op).into_iter().map(HeldLane::value).collect();
    let choice = op.choice_width().map_or(Term::FALSE, |width| sheet.unknown(width));
    let plain = op.apply(Flags::NONE, &values, choice);
    let every = Flag::ALL.iter().fold(Flags::NONE, |flags, &flag| flags.with(flag));
    for (name, flags) in
        Flag::ALL.iter().map(|&flag| (flag.name(), Flags::NONE.with(flag))).chain([("every flag", every)])
    {
        let flagged = op.apply(flags, &values, choice);
        let same = !plain.poison & flagged.bits.equals(plain.bits) & plain.any_nan.implies(flagged.any_nan);
        sheet.claim(&[], flagged.poison | same, format_args!("dropping {name} changes the result"));
    }
}

/// With the flag, the operation allows whatever the pattern gives.
pub(super) fn use_flag(sheet: &mut Sheet, op: TypedOp, (flag, pattern): &(Flag, Pattern)) {
    let values: Vec<Lane> = operands(sheet, op).into_iter().map(HeldLane::value).collect();
    let got = any(sheet, Applied { pattern, operands: &values, constants: &[] });
    let allows = |own: Lane| own.poison | !got.poison & own.allows(op.to, got.bits);
    let results = [Term::FALSE, Term::TRUE].map(|choice| op.apply(Flags::NONE.with(*flag), &values, choice));
    sheet.claim(&[], !got.undefined & Term::any(results.map(allows)), "the flag does not allow the other result");
}

fn fmuladd(sheet: &mut Sheet, op: TypedOp, replacement: (&str, &Pattern)) {
    let operands = operands(sheet, op);
    refinement(sheet, &operands, &[], ("fmuladd", &alone(op)), replacement);
}
