//! Exact division and the test for a multiple, for every divisor at once.
//!
//! z3 cannot see through all the products and quotients at once. So a few laws are proved of any numbers, and the
//! formulas follow from their instances by logic alone.

use lanelaw_model::multiple::{self, Inverse, SHIFTS, is_positive};
use lanelaw_spec::semantics::{Flag, Flags, IntPredicate, Lane, Op, TypedOp};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Element;

use super::DIVISION_WIDTHS;
use super::formula::Symbolic;
use crate::obligation::Obligation;
use crate::sheet::Sheet;

const PREDICATES: [IntPredicate; 2] = [IntPredicate::Eq, IntPredicate::Ne];

pub(super) fn obligation() -> Obligation<'static> {
    let mut obligation = Obligation::generic("divide.multiple");
    for (bits, signed) in DIVISION_WIDTHS.into_iter().flat_map(|bits| [(bits, false), (bits, true)]) {
        for shift in SHIFTS.take_while(|&shift| shift < bits) {
            let label = format!("i{bits}, signed {signed}, shift {shift}");
            obligation.add_case(label, move |sheet| holds(sheet, bits, signed, shift, Inverse::suits));
        }
    }
    obligation
}

pub(super) fn holds(sheet: &mut Sheet, bits: u32, signed: bool, shift: u32, suits: fn(Inverse, Term) -> Term) {
    let [a, divisor, factor] = ["a", "divisor", "factor"].map(|name| sheet.named(name, bits));
    let quotients @ [least, greatest] = Inverse::quotients(divisor, signed);
    let (inverse, (quotient, remainder)) = (Inverse { signed, factor, shift, quotients }, divided(signed, a, divisor));
    let (got, answers) = formulas(sheet, a, inverse);
    let (power, odd) = (a.like(1 << shift), divisor >> u128::from(shift));
    let laws = [
        division(sheet, signed, [a, divisor]),
        no_remainder(sheet, signed, [a, got.bits, divisor]),
        cancels(sheet, [a, quotient, divisor, odd, power, factor]),
        cancels(sheet, [a, got.bits, divisor, odd, power, factor]),
        ranks(sheet, signed, shift, [a * factor, quotient, least, greatest]),
    ];
    sheet.assume(Term::all(laws) & suits(inverse, divisor));

    let op = TypedOp::on(if signed { Op::SDiv } else { Op::UDiv }, Element::Int(bits));
    let own = op.apply(Flags::NONE.with(Flag::Exact), &[a, divisor].map(Lane::exactly), Term::FALSE);
    sheet.claim(&[], own.poison | !got.poison & own.bits.equals(got.bits), "the quotient is another");
    for (predicate, answer) in PREDICATES.into_iter().zip(answers) {
        let differs = predicate.holds(remainder, a.like(0)) ^ answer.bits;
        sheet.claim(&[], !answer.poison & !differs, "the test gives another answer");
    }
}

/// The quotient, and the test by each predicate.
fn formulas(sheet: &mut Sheet, a: Term, inverse: Inverse) -> (Lane, [Lane; 2]) {
    let (mut x, a, numbers) = (Symbolic::new(sheet), Lane::exactly(a), inverse.numbers().map(Lane::exactly));
    (
        multiple::quotient(&mut x, inverse.signed, a, numbers),
        PREDICATES.map(|it| multiple::test(&mut x, it, a, numbers)),
    )
}

/// Claims a law of any numbers, given the `reasons`, and returns what it says of these.
fn law<const N: usize>(
    sheet: &mut Sheet,
    numbers: [Term; N],
    reasons: impl Fn(&mut Sheet, [Term; N]) -> Term,
    says: impl Fn(&mut Sheet, [Term; N]) -> Term,
) -> Term {
    let any = numbers.map(|number| sheet.unknown(number.width()));
    let claim = reasons(sheet, any).implies(says(sheet, any));
    sheet.claim(&[], claim, "a law of arithmetic is false");
    says(sheet, numbers)
}

fn plain<const N: usize>(sheet: &mut Sheet, numbers: [Term; N], says: impl Fn([Term; N]) -> Term) -> Term {
    law(sheet, numbers, |_, _| Term::TRUE, |_, numbers| says(numbers))
}

fn divided(signed: bool, a: Term, divisor: Term) -> (Term, Term) {
    if signed { (a.sdiv(divisor), a.srem(divisor)) } else { (a.udiv(divisor), a.urem(divisor)) }
}

fn is_within(signed: bool, number: Term, [least, greatest]: [Term; 2]) -> Term {
    if signed { least.sle(number) & number.sle(greatest) } else { least.ule(number) & number.ule(greatest) }
}

fn division(sheet: &mut Sheet, signed: bool, numbers: [Term; 2]) -> Term {
    let is_bounded = plain(sheet, numbers, |[a, divisor]| {
        is_positive(signed, divisor).implies(is_within(
            signed,
            divided(signed, a, divisor).0,
            Inverse::quotients(divisor, signed),
        ))
    });
    is_bounded
        & plain(sheet, numbers, |[a, divisor]| {
            let (quotient, remainder) = divided(signed, a, divisor);
            (is_positive(signed, divisor) & remainder.is(0)).implies((quotient * divisor).equals(a))
        })
}

/// The product of the divisor and any quotient is a multiple.
fn no_remainder(sheet: &mut Sheet, signed: bool, numbers: [Term; 3]) -> Term {
    let reasons = |sheet: &mut Sheet, [a, quotient, divisor]: [Term; 3]| {
        let least = Term::sign_bit(a.width());
        if !signed {
            return no_overflow(sheet, [a, quotient, divisor, a.like(u128::MAX)]);
        }
        no_overflow(sheet, [a, quotient, divisor, !least])
            & no_overflow(sheet, [-a, -quotient, divisor, least])
            & plain(sheet, [quotient, divisor], |[a, b]| (-a * b).equals(-(a * b)))
    };
    law(sheet, numbers, reasons, |_, [a, quotient, divisor]| {
        let is_short = is_positive(signed, divisor) & is_within(signed, quotient, Inverse::quotients(divisor, signed));
        (is_short & (quotient * divisor).equals(a)).implies(divided(signed, a, divisor).1.is(0))
    })
}

/// The same without signs, for the quotients up to that of a limit.
fn no_overflow(sheet: &mut Sheet, numbers: [Term; 4]) -> Term {
    let is_product = |[a, quotient, divisor, limit]: [Term; 4]| {
        !divisor.is(0) & quotient.ule(limit.udiv(divisor)) & (quotient * divisor).equals(a)
    };
    let long = |number: Term| number.zext(2 * number.width());
    let grows = |[a, b, c]: [Term; 3]| a.ult(b).implies((long(a) * long(c) + long(c)).ule(long(b) * long(c)));
    let reasons = |sheet: &mut Sheet, any @ [a, quotient, divisor, _]: [Term; 4]| {
        let is_whole = plain(sheet, any, |any @ [a, quotient, divisor, limit]| {
            is_product(any).implies((long(quotient) * long(divisor)).equals(long(a)) & a.ule(limit))
        });
        let own = a.udiv(divisor);
        is_whole & plain(sheet, [own, quotient, divisor], grows) & plain(sheet, [quotient, own, divisor], grows)
    };
    law(sheet, numbers, reasons, |_, any @ [a, _, divisor, limit]| {
        is_product(any).implies(a.urem(divisor).is(0) & a.ule(limit))
    })
}

/// The inverse takes a multiple, and nothing else, to its quotient times the power of two.
fn cancels(sheet: &mut Sheet, numbers: [Term; 6]) -> Term {
    let reasons = |sheet: &mut Sheet, [a, quotient, _, odd, power, factor]: [Term; 6]| {
        let regrouped = [[quotient, power, odd], [quotient * power, odd, factor], [a, factor, odd]];
        let regrouped = regrouped.map(|it| plain(sheet, it, |[a, b, c]| (a * b * c).equals(a * (b * c))));
        let kept = [quotient * power, a]
            .map(|it| plain(sheet, [it, odd * factor], |[a, b]| b.is(1).implies((a * b).equals(a))));
        Term::all(regrouped) & Term::all(kept)
    };
    law(sheet, numbers, reasons, |_, [a, quotient, divisor, odd, power, factor]| {
        let differ = (quotient * divisor).equals(a) ^ (a * factor).equals(quotient * power);
        ((odd * power).equals(divisor) & (odd * factor).is(1)).implies(!differ)
    })
}

/// What the formulas make of the product with the inverse.
fn ranks(sheet: &mut Sheet, signed: bool, shift: u32, numbers: [Term; 4]) -> Term {
    law(
        sheet,
        numbers,
        |_, _| Term::TRUE,
        |sheet, [scaled, quotient, least, greatest]| {
            let inverse = Inverse { signed, factor: scaled.like(1), shift, quotients: [least, greatest] };
            let (got, [passes, fails]) = formulas(sheet, scaled, inverse);
            let is_of = |quotient| {
                is_within(signed, quotient, inverse.quotients) & scaled.equals(quotient << u128::from(shift))
            };
            let claims = [
                is_of(quotient).implies(passes.bits & quotient.equals(got.bits)),
                passes.bits.implies(is_of(got.bits)),
                passes.bits ^ fails.bits,
            ];
            (inverse.has_room() & is_within(signed, quotient, inverse.quotients)).implies(Term::all(claims))
        },
    )
}
