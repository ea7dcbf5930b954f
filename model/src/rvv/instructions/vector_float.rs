//! Floats in vector registers. A NaN that arithmetic makes is always the canonical one.

use lanelaw_spec::term::{FloatOp, Rounding, Term};

use super::family::Operand::{self, Float, Mask, Selector};
use super::family::{Family, SAME, WIDE, format};
use super::scalar_float::to_int;
use super::vector_moves::reduction;
use crate::define::{Binary, Table};
use crate::instruction::{Constraint, SIMPLE};
use crate::rvv::extensions::Half;

const SEWS: &[u32] = &[32, 64];
const HALF: &[u32] = &[16];

pub(super) fn define(table: &mut Table) {
    arithmetic(table, SEWS);
    comparisons(table, SEWS);
    conversions(table);
    Family::new("vfmerge.vfm", &[SAME, Float, Selector], SAME).at(SEWS).lanewise(table, |x| x[2].select(x[1], x[0]));
    reduction(table, "vfredosum.vs", SEWS, add);
    reduction(table, "vfredmin.vs", SEWS, |a, b| extreme(a, b, is_below(a, b)));
    reduction(table, "vfredmax.vs", SEWS, |a, b| extreme(a, b, is_below(b, a)));
}

pub(super) fn define_half(table: &mut Table, half: Half) {
    if half >= Half::Converts {
        for (name, from, to) in [("vfwcvt.f.f.v", SAME, WIDE), ("vfncvt.f.f.w", WIDE, SAME)] {
            let convert = FloatOp::Convert { from: format(from.bits(16)), to: format(to.bits(16)) };
            Family::new(name, &[from], to).on_floats(HALF).lanewise(table, move |x| Term::float(convert, x));
        }
    }
    if half == Half::Computes {
        arithmetic(table, HALF);
        comparisons(table, HALF);
    }
}

/// No `f` register is modelled with a `half` in it.
fn sources(letters: &str, sews: &[u32]) -> impl Iterator<Item = (char, Operand)> {
    let letters = letters.chars().filter(move |&letter| letter == 'v' || sews != HALF);
    letters.map(|letter| (letter, if letter == 'v' { SAME } else { Float }))
}

fn add(a: Term, b: Term) -> Term {
    Term::float(FloatOp::Add(format(a.width())), &[a, b])
}

fn divide(a: Term, b: Term) -> Term {
    Term::float(FloatOp::Div(format(a.width())), &[a, b])
}

fn less(a: Term, b: Term) -> Term {
    a.less(format(a.width()), b)
}

fn equal(a: Term, b: Term) -> Term {
    a.float_equals(format(a.width()), b)
}

/// A number wins over a NaN. Of two numbers, `a` wins where `first` holds.
fn extreme(a: Term, b: Term, first: Term) -> Term {
    let format = format(a.width());
    let (no_a, no_b) = (a.is_nan(format), b.is_nan(format));
    (no_a & no_b).select(a.like(format.quiet_nan()), (no_b | !no_a & first).select(a, b))
}

/// -0 is below +0.
fn is_below(a: Term, b: Term) -> Term {
    less(a, b) | equal(a, b) & a.sign()
}

fn signed(sign: Term, a: Term) -> Term {
    sign.concat(a.trunc(a.width() - 1))
}

fn arithmetic(table: &mut Table, sews: &'static [u32]) {
    let operations: [(&str, bool, &str, Binary); 11] = [
        ("vfadd", true, "vf", add),
        ("vfsub", false, "vf", |a, b| add(a, b.fneg())),
        ("vfrsub", false, "f", |a, b| add(b, a.fneg())),
        ("vfmul", true, "vf", |a, b| Term::float(FloatOp::Mul(format(a.width())), &[a, b])),
        ("vfdiv", false, "vf", divide),
        ("vfrdiv", false, "f", |a, b| divide(b, a)),
        ("vfmin", true, "vf", |a, b| extreme(a, b, is_below(a, b))),
        ("vfmax", true, "vf", |a, b| extreme(a, b, is_below(b, a))),
        ("vfsgnj", false, "vf", |a, b| signed(b.sign(), a)),
        ("vfsgnjn", false, "v", |a, b| signed(!b.sign(), a)),
        ("vfsgnjx", false, "v", |a, b| signed(a.sign() ^ b.sign(), a)),
    ];
    for (name, commutes, letters, op) in operations {
        let cost = if name.ends_with("div") { 6 * SIMPLE } else { SIMPLE };
        for (letter, source) in sources(letters, sews) {
            let family =
                Family::new(format!("{name}.v{letter}"), &[SAME, source], SAME).on_floats(sews).commutes_if(commutes);
            family.cost(cost).lanewise(table, move |x| op(x[0], x[1]));
        }
    }
    // Each with whether it negates the product, and the addend.
    let fused = [
        ("vfmacc", "vf", [false; 2]),
        ("vfmsac", "v", [false, true]),
        ("vfnmsac", "v", [true, false]),
        ("vfnmacc", "v", [true; 2]),
    ];
    for (name, letters, [product, addend]) in fused {
        for (letter, source) in sources(letters, sews) {
            let family = Family::new(format!("{name}.v{letter}"), &[SAME, source, SAME], SAME).on_floats(sews);
            let family = if product { family } else { family.commuting(1, 2) };
            let family =
                family.spelled(format!("{name}.v{letter} {{out}}, {{1}}, {{2}}")).constrained(Constraint::Tied(0));
            let signed = |negated, term: Term| if negated { term.fneg() } else { term };
            family.lanewise(table, move |x| {
                Term::float(FloatOp::Fma(format(x[0].width())), &[signed(product, x[1]), x[2], signed(addend, x[0])])
            });
        }
    }
    let over_factor = Family::new("vfmadd.vv", &[SAME; 3], SAME).on_floats(sews).commutes_if(true);
    let over_factor = over_factor.spelled("vfmadd.vv {out}, {1}, {2}").constrained(Constraint::Tied(0));
    over_factor.lanewise(table, |x| Term::float(FloatOp::Fma(format(x[0].width())), x));
    let root = Family::new("vfsqrt.v", &[SAME], SAME).on_floats(sews).cost(6 * SIMPLE);
    root.lanewise(table, |x| Term::float(FloatOp::Sqrt(format(x[0].width())), x));
}

fn comparisons(table: &mut Table, sews: &'static [u32]) {
    let comparisons: [(&str, &str, Binary); 6] = [
        ("vmfeq", "vf", equal),
        ("vmfne", "vf", |a, b| !equal(a, b)),
        ("vmflt", "vf", less),
        ("vmfle", "vf", |a, b| less(a, b) | equal(a, b)),
        ("vmfgt", "f", |a, b| less(b, a)),
        ("vmfge", "f", |a, b| less(b, a) | equal(a, b)),
    ];
    for (name, letters, holds) in comparisons {
        for (letter, source) in sources(letters, sews) {
            let family = Family::new(format!("{name}.v{letter}"), &[SAME, source], Mask).on_floats(sews);
            family.lanewise(table, move |x| holds(x[0], x[1]));
        }
    }
}

fn conversions(table: &mut Table) {
    // The letter of each kind, the suffix of its mnemonics, its operands, and the values of SEW that make either a float.
    type Kind = (&'static str, &'static str, Operand, Operand, &'static [u32], &'static [u32]);
    let kinds: [Kind; 3] = [
        ("", "v", SAME, SAME, SEWS, SEWS),
        ("w", "v", SAME, WIDE, &[32], &[16, 32]),
        ("n", "w", WIDE, SAME, &[16, 32], &[32]),
    ];
    for (kind, suffix, from, to, float_from, float_to) in kinds {
        let width = move |a: Term| to.bits(a.width() * 8 / from.bits(8));
        for (signed, letters) in [(true, "x"), (false, "xu")] {
            let nearest = (from == to).then_some(("", Rounding::NearestEven));
            for (mode, rounding) in [(".rtz", Rounding::TowardZero)].into_iter().chain(nearest) {
                let family = Family::new(format!("vf{kind}cvt{mode}.{letters}.f.{suffix}"), &[from], to).at(float_from);
                family.lanewise(table, move |x| to_int(x[0], format(x[0].width()), rounding, signed, width(x[0])));
            }
            let family = Family::new(format!("vf{kind}cvt.f.{letters}.{suffix}"), &[from], to).at(float_to);
            family.lanewise(table, move |x| x[0].to_float(signed, format(width(x[0]))));
        }
        if from != to {
            let family = Family::new(format!("vf{kind}cvt.f.f.{suffix}"), &[from], to).at(&[32]);
            family.lanewise(table, move |x| {
                Term::float(FloatOp::Convert { from: format(x[0].width()), to: format(width(x[0])) }, x)
            });
        }
    }
}
