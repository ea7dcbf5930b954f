//! Integer arithmetic, comparisons and masks in vector registers.

use lanelaw_spec::term::Term;

use super::family::Operand::{self, Integer, Mask, Scaled, Selector, Signed, Unsigned, Word};
use super::family::{Family, SAME, WIDE};
use crate::define::{Binary, Table};
use crate::instruction::{Constraint, SIMPLE};

pub(super) fn define(table: &mut Table) {
    arithmetic(table);
    widening(table);
    narrowing(table);
    comparisons(table);
    masks(table);
}

/// The letter of each of these sources in a mnemonic: a vector, an `x` register, or a signed or unsigned immediate.
fn sources(letters: &str) -> impl Iterator<Item = (char, Operand)> {
    letters.chars().map(|letter| match letter {
        'v' => ('v', SAME),
        'x' => ('x', Integer),
        'i' => ('i', Signed),
        _ => ('i', Unsigned),
    })
}

fn extend(signed: bool, a: Term) -> Term {
    if signed { a.sext(2 * a.width()) } else { a.zext(2 * a.width()) }
}

/// A shift reads only the bits of its count that can name a place.
fn places(a: Term, count: Term) -> Term {
    count.trunc(a.width().ilog2()).zext(a.width())
}

fn arithmetic(table: &mut Table) {
    // With whether it commutes, and the sources that its second operand may have.
    let operations: [(&str, bool, &str, Binary); 24] = [
        ("vadd", true, "vxi", |a, b| a + b),
        ("vsub", false, "vx", |a, b| a - b),
        ("vrsub", false, "xi", |a, b| b - a),
        ("vand", true, "vxi", |a, b| a & b),
        ("vor", true, "vxi", |a, b| a | b),
        ("vxor", true, "vxi", |a, b| a ^ b),
        ("vsll", false, "vxu", |a, n| a << places(a, n)),
        ("vsrl", false, "vxu", |a, n| a >> places(a, n)),
        ("vsra", false, "vxu", |a, n| a.ashr(places(a, n))),
        ("vmin", true, "vx", Term::smin),
        ("vmax", true, "vx", Term::smax),
        ("vminu", true, "vx", Term::umin),
        ("vmaxu", true, "vx", Term::umax),
        ("vsadd", true, "vxi", |a, b| (extend(true, a) + extend(true, b)).clamp_signed(a.width())),
        ("vssub", false, "vx", |a, b| (extend(true, a) - extend(true, b)).clamp_signed(a.width())),
        ("vsaddu", true, "vxi", |a, b| (a + b).ult(a).select(!a.like(0), a + b)),
        ("vssubu", false, "vx", |a, b| a.ult(b).select(a.like(0), a - b)),
        ("vmul", true, "vx", |a, b| a * b),
        ("vmulh", true, "vx", |a, b| (extend(true, a) * extend(true, b)).high(a.width())),
        ("vmulhu", true, "vx", |a, b| (extend(false, a) * extend(false, b)).high(a.width())),
        ("vdivu", false, "vx", |a, b| b.is(0).select(!a.like(0), a.udiv(b))),
        ("vdiv", false, "vx", |a, b| b.is(0).select(!a.like(0), a.sdiv(b))),
        ("vremu", false, "vx", |a, b| b.is(0).select(a, a.urem(b))),
        ("vrem", false, "vx", |a, b| b.is(0).select(a, a.srem(b))),
    ];
    for (name, commutes, letters, op) in operations {
        let cost =
            if name.starts_with("vdiv") || name.starts_with("vrem") { super::scalar_integer::DIVIDE } else { SIMPLE };
        for (letter, source) in sources(letters) {
            let family = Family::new(format!("{name}.v{letter}"), &[SAME, source], SAME).commutes_if(commutes);
            family.cost(cost).lanewise(table, move |x| op(x[0], x[1]));
            if ["vadd", "vsub", "vrsub", "vor", "vxor"].contains(&name) && (letter != 'i' || name == "vadd") {
                masked(table, &format!("{name}.v{letter}"), source, op);
            }
        }
    }
    accumulating(table, "vmacc", SAME, |x| x[0] + x[2] * x[1]);
    accumulating(table, "vnmsac", SAME, |x| x[0] - x[2] * x[1]);
    accumulating(table, "vmadd", SAME, |x| x[0] * x[1] + x[2]);
    accumulating(table, "vwmaccu", WIDE, |x| x[0] + extend(false, x[2]) * extend(false, x[1]));
    accumulating(table, "vwmacc", WIDE, |x| x[0] + extend(true, x[2]) * extend(true, x[1]));
    for (letter, source) in sources("vxi") {
        let merge = Family::new(format!("vmerge.v{letter}m"), &[SAME, source, Selector], SAME);
        merge.lanewise(table, |x| x[2].select(x[1], x[0]));
    }
}

/// An operation on the lanes that `v0` names. The others keep those of its first input, whose register it writes.
fn masked(table: &mut Table, mnemonic: &str, source: Operand, op: Binary) {
    let family = Family::new(format!("{mnemonic}.where"), &[SAME, SAME, source, Selector], SAME);
    let family = family.spelled(format!("{mnemonic} {{out}}, {{1}}, {{2}}, {{3}}.t")).constrained(Constraint::Tied(0));
    family.keeping_masked().lanewise(table, move |x| x[3].select(op(x[1], x[2]), x[0]));
}

/// A sum with a product. The register that is written is its first input.
fn accumulating(table: &mut Table, name: &str, result: Operand, op: fn(&[Term]) -> Term) {
    for (letter, source) in sources("vx") {
        let family = Family::new(format!("{name}.v{letter}"), &[result, source, SAME], result);
        let family = if result == WIDE { family.tied_apart() } else { family.constrained(Constraint::Tied(0)) };
        family.spelled(format!("{name}.v{letter} {{out}}, {{1}}, {{2}}")).lanewise(table, op);
    }
}

pub(super) fn define_foreign(table: &mut Table) {
    accumulating(table, "vnmsub", SAME, |x| x[2] - x[0] * x[1]);
}

fn widening(table: &mut Table) {
    let operations: [(&str, bool, Binary); 3] =
        [("vwadd", true, |a, b| a + b), ("vwsub", false, |a, b| a - b), ("vwmul", true, |a, b| a * b)];
    for (signed, suffix) in [(true, ""), (false, "u")] {
        for (name, commutes, op) in operations {
            for (letter, source) in sources("vx") {
                let family = Family::new(format!("{name}{suffix}.v{letter}"), &[SAME, source], WIDE);
                family.commutes_if(commutes).lanewise(table, move |x| op(extend(signed, x[0]), extend(signed, x[1])));
            }
            if name != "vwmul" {
                let family = Family::new(format!("{name}{suffix}.wv"), &[WIDE, SAME], WIDE);
                family.lanewise(table, move |x| op(x[0], extend(signed, x[1])));
                // The result may also be where the wide source is, which suits a running sum.
                let family = Family::new(format!("{name}{suffix}.wv.keep"), &[WIDE, SAME], WIDE).tied_apart();
                let family = family.spelled(format!("{name}{suffix}.wv {{out}}, {{out}}, {{1}}"));
                family.lanewise(table, move |x| op(x[0], extend(signed, x[1])));
            }
        }
    }
    Family::new("vwmulsu.vv", &[SAME, SAME], WIDE).lanewise(table, |x| extend(true, x[0]) * extend(false, x[1]));
    for shift in 1..=3 {
        let extension = |name| Family::new(format!("{name}.vf{}", 1 << shift), &[Scaled(-shift)], SAME);
        extension("vzext").lanewise(table, move |x| x[0].zext(x[0].width() << shift));
        extension("vsext").lanewise(table, move |x| x[0].sext(x[0].width() << shift));
    }
}

fn narrowing(table: &mut Table) {
    let shifts: [(&str, Binary); 2] = [("vnsrl", |a, n| a >> n), ("vnsra", Term::ashr)];
    for (name, shift) in shifts {
        let family = Family::new(format!("{name}.wi"), &[WIDE, Unsigned], SAME);
        family.lanewise(table, move |x| shift(x[0], places(x[0], x[1])).trunc(x[1].width()));
    }
    Family::new("vnsrl.wx", &[WIDE, Word], SAME)
        .lanewise(table, |x| (x[0] >> places(x[0], x[1])).trunc(x[0].width() / 2));
    // With no shift there is nothing to round, so `vxrm` plays no part.
    let clip = |name: &str| Family::new(name, &[WIDE], SAME).spelled(format!("{name}.wi {{out}}, {{0}}, 0"));
    clip("vnclip").lanewise(table, |x| x[0].clamp_signed(x[0].width() / 2));
    clip("vnclipu").lanewise(table, |x| {
        let half = x[0].width() / 2;
        x[0].high(half).is(0).select(x[0].trunc(half), !Term::constant(half, 0))
    });
}

fn comparisons(table: &mut Table) {
    let comparisons: [(&str, &str, Binary); 8] = [
        ("vmseq", "vxi", Term::equals),
        ("vmsne", "vxi", |a, b| !a.equals(b)),
        ("vmslt", "vx", Term::slt),
        ("vmsltu", "vx", Term::ult),
        ("vmsle", "vxi", Term::sle),
        ("vmsleu", "vxi", Term::ule),
        ("vmsgt", "xi", |a, b| b.slt(a)),
        ("vmsgtu", "xi", |a, b| b.ult(a)),
    ];
    for (name, letters, holds) in comparisons {
        for (letter, source) in sources(letters) {
            Family::new(format!("{name}.v{letter}"), &[SAME, source], Mask).lanewise(table, move |x| holds(x[0], x[1]));
        }
    }
}

fn masks(table: &mut Table) {
    let operations: [(&str, bool, Binary); 8] = [
        ("vmand", true, |a, b| a & b),
        ("vmor", true, |a, b| a | b),
        ("vmxor", true, |a, b| a ^ b),
        ("vmnand", true, |a, b| !(a & b)),
        ("vmnor", true, |a, b| !(a | b)),
        ("vmxnor", true, |a, b| !(a ^ b)),
        ("vmandn", false, |a, b| a & !b),
        ("vmorn", false, |a, b| a | !b),
    ];
    for (name, commutes, op) in operations {
        let family = Family::new(format!("{name}.mm"), &[Mask, Mask], Mask).commutes_if(commutes);
        family.lanewise(table, move |x| op(x[0], x[1]));
    }
}
