//! Division by a reciprocal, for every divisor at once.

use lanelaw_model::divide::{self, Method, Reciprocal};
use lanelaw_spec::semantics::{Algebra, Lane, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Element;

use super::DIVISION_WIDTHS;
use super::formula::Symbolic;
use crate::decide::Lemma;
use crate::obligation::Obligation;
use crate::sheet::Sheet;

/// At this width z3 confirms by brute force that the lemma, as it is put in bits, is true.
const FEW_BITS: u32 = 5;

pub(super) fn obligations() -> [Obligation<'static>; 2] {
    let (mut quotients, mut remainders) =
        (Obligation::generic("divide.quotient"), Obligation::generic("divide.remainder"));
    quotients.lemma = Some(Lemma::Reciprocal);
    for (bits, signed) in [FEW_BITS].into_iter().chain(DIVISION_WIDTHS).flat_map(|bits| [(bits, false), (bits, true)]) {
        for method in [false, true].map(|is_long| Method { bits, signed, is_long }) {
            for shift in method.shifts() {
                quotients.add_case(format!("{method:?}, shift {shift}"), move |sheet| quotient(sheet, method, shift));
            }
        }
        for top in [[false, false], [false, true], [true, false], [true, true]] {
            let label = format!("i{bits}, signed {signed}, top bits {top:?}");
            remainders.add_case(label, move |sheet| remainder(sheet, bits, signed, top));
        }
    }
    [quotients, remainders]
}

fn quotient(sheet: &mut Sheet, method: Method, shift: u32) {
    let [a, divisor, factor] = ["a", "divisor", "factor"].map(|name| sheet.named(name, method.bits));
    let reciprocal = Reciprocal { factor, shift };
    let scaled = method.whole(factor, a, method.signed)[1];
    if method.is_long {
        // With this known of the product, the rest holds whatever a product is, and z3 need not look inside one.
        let is_bounded = match method.signed {
            true => factor.sign().implies(scaled.equals(scaled.trunc(method.bits).sext(scaled.width()))),
            false => Method { is_long: false, ..method }.whole(factor, a, false)[1].trunc(method.bits).ule(a),
        };
        sheet.claim(&[], is_bounded, "the sum with the dividend overflows");
        sheet.assume(is_bounded);
    }
    sheet.assume(method.is_exact(reciprocal, divisor));

    let size = method.size(a).udiv(method.size(divisor)).zext(scaled.width());
    let floor = (Term::from(method.signed) & a.sign()).select(!size, size);
    let lemma = !divisor.is(0) & scaled.ashr(scaled.like(shift.into())).equals(floor);
    if method.bits == FEW_BITS {
        sheet.claim(&[], lemma, "the reciprocal is not exact");
    }
    sheet.assume(lemma);

    let op = TypedOp::on(if method.signed { Op::SDiv } else { Op::UDiv }, Element::Int(method.bits));
    let (operands, numbers) = ([a, divisor].map(Lane::exactly), method.numbers(reciprocal).map(Lane::exactly));
    for is_mixed in [true, false] {
        sheet.assume(Term::from(is_mixed || !method.signed) | !divisor.sign());
        let mut x = Symbolic::new(sheet);
        let negative = is_mixed.then(|| Lane::exactly(divisor.sign().sext(method.bits)));
        let got = method.quotient(&mut x, operands[0], numbers, negative);
        x.refines(op, &operands, got);
    }
}

fn remainder(sheet: &mut Sheet, bits: u32, signed: bool, top: [bool; 2]) {
    let [a, divisor] =
        [0, 1].map(|i| Lane::exactly(Term::from(top[i]).concat(sheet.named(["a", "divisor"][i], bits - 1))));
    let (mut x, [divide, op]) =
        (Symbolic::new(sheet), if signed { [Op::SDiv, Op::SRem] } else { [Op::UDiv, Op::URem] });
    let quotient = x.int(divide, [a, divisor]);
    let got = divide::remainder(&mut x, [a, divisor, quotient]);
    x.refines(TypedOp::on(op, Element::Int(bits)), &[a, divisor], got);
}
