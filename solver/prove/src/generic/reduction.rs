//! Reductions, which the search pads, splits and halves, and reductions of masks, which it turns into scalars.
//!
//! A reduction of `n` lanes is a left fold. Each way of regrouping it is an induction on the number of lanes folded so
//! far, and what is proved is its step, for a symbolic count and an uninterpreted operation that obeys the laws. The
//! laws are proved of each real operation at each width.

use lanelaw_model::layout::Fill;
use lanelaw_model::reshape::WIDTH;
use lanelaw_model::rule::Pattern;
use lanelaw_spec::semantics::{Flags, IntPredicate, Lane, Op, TypedOp};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::{Element, Format};

use super::function::Function;
use super::lanes::{ELEMENT_BITS, Scheme, below, for_each_rewrite};
use super::{Arithmetic, WIDTHS, number};
use crate::obligation::{Obligation, refinement};
use crate::sheet::{Sheet, hex};

pub(super) fn obligations(arithmetic: Arithmetic) -> Vec<Obligation<'static>> {
    let mut all = Vec::from(for_each_rewrite(arithmetic, "reduction", padded));
    for (name, pose) in [("reduce.concatenate", concatenated as fn(&mut Sheet)), ("reduce.halve", halved)] {
        let mut obligation = Obligation::generic(name);
        obligation.add_case(String::new(), pose);
        all.push(obligation);
    }
    for op in Op::all().filter(|&op| TypedOp::on(op, Element::BOOL).identity().is_some()) {
        let mut obligation = Obligation::generic(format!("reduce.laws.{op}"));
        for typed in WIDTHS.map(|bits| TypedOp::on(op, Element::Int(bits))) {
            obligation.add_case(typed.from.to_string(), move |sheet| laws(sheet, arithmetic, typed));
        }
        all.push(obligation);
    }
    for op in [Op::MinNum, Op::MaxNum, Op::Minimum, Op::Maximum] {
        let mut obligation = Obligation::generic(format!("reduce.laws.{op}"));
        for typed in Format::ALL.map(|format| TypedOp::on(op, Element::Float(format))) {
            obligation.add_case(typed.from.to_string(), move |sheet| float_laws(sheet, typed));
        }
        all.push(obligation);
    }
    for op in [Op::Or, Op::And, Op::Xor] {
        let mut obligation = Obligation::generic(format!("reduce.mask.{op}"));
        for lanes in WIDTHS {
            obligation.add_case(format!("lanes={lanes}"), move |sheet| mask(sheet, op, lanes));
        }
        all.push(obligation);
    }
    all
}

fn apply(op: TypedOp, operands: &[Lane]) -> Lane {
    op.apply(Flags::NONE, operands, Term::FALSE)
}

fn same(a: Lane, b: Lane) -> Term {
    a.poison.equals(b.poison) & (a.poison | a.bits.equals(b.bits))
}

/// What a padding lane holds.
fn padding(sheet: &mut Sheet, arithmetic: Arithmetic, op: TypedOp) -> Term {
    let junk = sheet.unknown(op.to.bits());
    let padding = (arithmetic.padding)(op).unwrap_or(junk);
    sheet.show("padding", || hex(padding));
    padding
}

/// Padding changes nothing, and neither do order and grouping, poison included.
fn laws(sheet: &mut Sheet, arithmetic: Arithmetic, op: TypedOp) {
    let [a, b, c] =
        ["a", "b", "c"].map(|name| Lane::exactly(sheet.named(name, op.to.bits())).poisoned_if(sheet.unknown(1)));
    let (padding, of) = (Lane::exactly(padding(sheet, arithmetic, op)), |x, y| apply(op, &[x, y]));
    sheet.claim(&[], same(of(a, padding), a), "a padding lane changes the result");
    sheet.claim(&[], same(of(a, b), of(b, a)), "the operation does not commute");
    sheet.claim(&[], same(of(of(a, b), c), of(a, of(b, c))), "the operation is not associative");
}

/// Order and grouping do not change which results are allowed, and meeting a lane twice adds none.
pub(super) fn float_laws(sheet: &mut Sheet, op: TypedOp) {
    let bits = op.to.bits();
    let operands = ["a", "b", "c"].map(|name| sheet.operand(name, bits, (bits, Fill::Any)));
    let ([a, b, c], of) =
        ([0, 1, 2].map(Pattern::Operand), |x: &Pattern, y: &Pattern| Pattern::Apply(op, vec![x.clone(), y.clone()]));
    // With the first law, the second gives its converse.
    for (source, other) in [
        (of(&a, &b), ("swapping", of(&b, &a))),
        (of(&of(&a, &b), &c), ("regrouping", of(&a, &of(&b, &c)))),
        (of(&a, &b), ("repeating", of(&of(&a, &a), &b))),
    ] {
        refinement(sheet, &operands, &[], ("the reduction", &source), (other.0, &other.1));
    }
}

/// Folding the first `k` places of the registers, with padding set, gives the fold of the first `min(k, n)` lanes; and
/// the registers have at least `n` places. `k` may run past them, to a power of two.
fn padded(sheet: &mut Sheet, scheme: Scheme) {
    let (lanes, size) = (scheme.count(sheet, "lanes"), scheme.size());
    sheet.claim(&[], lanes.ule((scheme.arithmetic.parts)([lanes, size]) * size), "some lanes are never folded");

    let vector = scheme.vector(sheet, lanes);
    let [operation, fold] = [(); 2].map(|()| Function::new(sheet, ELEMENT_BITS));
    let any_reduction = TypedOp::on(Op::Add, Element::Int(ELEMENT_BITS));
    let identity = any_reduction.identity().expect("a sum has an identity");
    let (padding, k) = (padding(sheet, scheme.arithmetic, any_reduction), below(sheet, "place", Term::sign_bit(WIDTH)));
    let (so_far, next) = (fold.at([k.umin(lanes)]), fold.at([(k + 1).umin(lanes)]));
    sheet.assume(k.ult(lanes).implies(next.equals(operation.at([so_far, vector.value.at([k])]))));
    sheet.assume(operation.at([so_far, identity]).equals(so_far));

    let place = scheme.locate(k, size);
    let element = scheme.is_live(lanes, size, place).select(vector.element(place.0, place.1), padding);
    sheet.claim(&[], operation.at([so_far, element]).equals(next), "the place spoils the fold");
}

/// An operation that obeys the laws, a value, and the folds of its lanes from lane 0 and from lane `cut`.
struct Folds {
    operation: Function,
    value: Function,
    /// By first lane and number of lanes.
    fold: Function,
    cut: Term,
    /// How many lanes the induction has covered.
    k: Term,
}

impl Folds {
    fn new(sheet: &mut Sheet) -> Folds {
        let [operation, value, fold] = [(); 3].map(|()| Function::new(sheet, ELEMENT_BITS));
        Folds { operation, value, fold, cut: sheet.named("cut", WIDTH), k: sheet.named("k", WIDTH) }
    }

    fn of(&self, a: Term, b: Term) -> Term {
        self.operation.at([a, b])
    }

    /// The fold of `count` lanes from `first`, the lane after them, and the fold with that lane too.
    fn step(&self, sheet: &mut Sheet, first: Term, count: Term) -> [Term; 3] {
        let step = [self.fold.at([first, count]), self.value.at([first + count]), self.fold.at([first, count + 1])];
        sheet.assume(step[2].equals(self.of(step[0], step[1])));
        step
    }

    fn associate(&self, sheet: &mut Sheet, [a, b, c]: [Term; 3]) {
        sheet.assume(self.of(self.of(a, b), c).equals(self.of(a, self.of(b, c))));
    }
}

/// The fold of `cut + k` lanes is the operation on the folds of the first `cut` and of the next `k`.
fn concatenated(sheet: &mut Sheet) {
    let folds = Folds::new(sheet);
    let low = folds.fold.at([number(0), folds.cut]);
    let [whole, _, whole_next] = folds.step(sheet, number(0), folds.cut + folds.k);
    let [high, lane, high_next] = folds.step(sheet, folds.cut, folds.k);
    sheet.assume(whole.equals(folds.of(low, high)));
    folds.associate(sheet, [low, high, lane]);
    sheet.claim(&[], whole_next.equals(folds.of(low, high_next)), "the step fails");
}

/// The fold of `k` lanes of `op(low half, high half)` is the operation on the folds of `k` lanes of each half.
fn halved(sheet: &mut Sheet) {
    let folds = Folds::new(sheet);
    let [low, x, low_next] = folds.step(sheet, number(0), folds.k);
    let [high, y, high_next] = folds.step(sheet, folds.cut, folds.k);
    for operands in [[low, high, folds.of(x, y)], [high, x, y], [x, high, y], [low, x, high_next]] {
        folds.associate(sheet, operands);
    }
    sheet.assume(folds.of(high, x).equals(folds.of(x, high)));
    let next = folds.of(folds.of(low, high), folds.of(x, y));
    sheet.claim(&[], next.equals(folds.of(low_next, high_next)), "the step fails");
}

/// A reduction of a mask is a test of the integer that has its lanes for bits.
fn mask(sheet: &mut Sheet, op: Op, lanes: u32) {
    let (integer, bits) = (Element::Int(lanes), Bits::from(sheet.named("mask", lanes)));
    let fold =
        bits.lanes(1).into_iter().map(Lane::exactly).reduce(|a, b| apply(TypedOp::on(op, Element::BOOL), &[a, b]));
    let cast = Lane::exactly(bits.term());
    let compare = |predicate, value| {
        apply(TypedOp::on(Op::ICmp(predicate), integer), &[cast, Lane::exactly(cast.bits.like(value))])
    };
    let test = match op {
        Op::Or => compare(IntPredicate::Ne, 0),
        Op::And => compare(IntPredicate::Eq, u128::MAX),
        _ => apply(
            TypedOp { op: Op::Trunc, from: integer, to: Element::BOOL },
            &[apply(TypedOp::on(Op::Ctpop, integer), &[cast])],
        ),
    };
    sheet.claim(&[], same(fold.expect("a mask has a lane"), test), "the test differs from the reduction");
}
