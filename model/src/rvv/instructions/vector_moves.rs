//! What moves lanes: to and from scalars, across a group, and into a reduction.

use std::rc::Rc;

use lanelaw_spec::term::{Bits, Term};

use super::configuration::Configuration;
use super::family::Operand::{self, First, Float, Integer, Larger, Mask, Signed, Sized, Unsigned, Word};
use super::family::{Family, SAME};
use crate::define::{Binary, Table, enabled_lane};
use crate::instruction::{Constraint, SIMPLE};
use crate::vectorwise::{Action, Active, INDEX_BITS, Lanes, Stretch, index};

pub(super) fn define(table: &mut Table) {
    scalars(table);
    permutes(table);
    reductions(table);
}

/// A register with `lane` at its bottom, unless `vl` is 0.
fn first(state: Configuration, lane: Term) -> Action {
    Action::Vector(Stretch {
        bits: lane.width(),
        active: Active::below(state.vl.umin(index(1))),
        lane: Rc::new(move |_, _| lane),
    })
}

fn scalars(table: &mut Table) {
    Family::new("vmv.v.x", &[Integer], SAME).lanewise(table, |x| x[0]);
    Family::new("vmv.v.i", &[Signed], SAME).lanewise(table, |x| x[0]);
    Family::new("vfmv.v.f", &[Float], SAME).at(&[32, 64]).lanewise(table, |x| x[0]);
    Family::new("vid.v", &[], SAME).each_lane(table, |_, state, i| i.resize(state.sew));
    Family::new("vmv.s.x", &[Integer], First)
        .define(table, |lanes, state| first(state, lanes.word(0).trunc(state.sew)));

    Family::new("vmv.s.zero", &[], First)
        .spelled("vmv.s.x {out}, zero")
        .define(table, |_, state| first(state, Term::constant(state.sew, 0)));

    // What leaves a vector register mostly needs a setting of its own.
    let bottom = |lanes: &mut dyn Lanes, state: Configuration| lanes.lane(0, state.sew, index(0));
    Family::new("vmv.x.s", &[SAME], Word)
        .cost(2 * SIMPLE)
        .define(table, move |lanes, state| Action::Word(bottom(lanes, state).sext(64)));
    // It reads one register, whatever LMUL is.
    let after_reduction = Family::new("vmv.x.s.first", &[First], Word).spelled("vmv.x.s {out}, {0}");
    after_reduction.define(table, move |lanes, state| Action::Word(bottom(lanes, state).sext(64)));
    let to_float = Family::new("vfmv.f.s", &[SAME], Float).at(&[32, 64]);
    to_float.define(table, move |lanes, state| Action::Word(bottom(lanes, state)));
}

/// The lane of the first input that `from` names, or 0 past VLMAX.
fn picked(lanes: &mut dyn Lanes, state: Configuration, from: Term) -> Term {
    let from = from.zext(from.width().max(INDEX_BITS));
    let exists = from.ult(state.most(lanes).zext(from.width()));
    let lane = lanes.lane_if(exists, 0, state.sew, from.trunc(INDEX_BITS));
    exists.select(lane, lane.like(0))
}

fn permutes(table: &mut Table) {
    for span in [2, 4, 8] {
        Family::new("vmv.v.v", &[Larger(span)], SAME).lanewise(table, |x| x[0]);
        Family::new("vmv.v.v", &[SAME], Larger(span)).lanewise(table, |x| x[0]);
    }
    for (name, new, sews) in [("vslide1down.vx", Integer, &[8, 16, 32, 64][..]), ("vfslide1down.vf", Float, &[32, 64])]
    {
        Family::new(name, &[SAME, new], SAME).at(sews).each_lane(table, move |lanes, state, i| {
            let is_last = (i + 1).equals(state.vl);
            is_last.select(new.read(lanes, 1, state.sew, i), lanes.lane_if(!is_last, 0, state.sew, i + 1))
        });
    }
    for (letter, count) in [('x', Word), ('i', Unsigned)] {
        Family::new(format!("vslidedown.v{letter}"), &[SAME, count], SAME).each_lane(table, |lanes, state, i| {
            let from = i.zext(65) + lanes.word(1).zext(65);
            picked(lanes, state, from)
        });
        slide_up(table, &format!("vslideup.v{letter}"), count);
    }
    let onto =
        Family::new("vmv.v.v.tu", &[SAME, SAME], SAME).spelled("vmv.v.v {out}, {1}").constrained(Constraint::Tied(0));
    onto.define(table, |lanes, state| {
        let lane = move |lanes: &mut dyn Lanes, i: Term| {
            let is_body = i.ult(state.vl);
            is_body.select(lanes.lane_if(is_body, 1, state.sew, i), lanes.lane_if(!is_body, 0, state.sew, i))
        };
        let whole = Stretch { bits: state.sew, active: Active::below(state.most(lanes)), lane: Rc::new(lane) };
        if state.keeps_tail { Action::Vector(whole) } else { Action::Trap }
    });
    gather(table, "vrgather.vv", SAME, &[8, 16, 32, 64]);
    gather(table, "vrgatherei16.vv", Sized(16), &[8]);
    compress(table);
}

/// The model covers a `vl` that is a constant.
fn compress(table: &mut Table) {
    let family = Family::new("vcompress.vm", &[SAME, Mask], SAME).constrained(Constraint::EarlyClobber);
    family.cost(2 * SIMPLE).define(table, |lanes, state| {
        let Some(count) = state.vl.value() else { return Action::Trap };
        let mask = Vec::from_iter((0..count as u32).map(|i| lanes.lane(1, 1, index(i))));
        let bits = u128::BITS - (count | 1).leading_zeros();
        let length = mask.iter().fold(Term::constant(bits, 0), |sum, is_on| sum + is_on.zext(bits)).zext(INDEX_BITS);
        let lane = move |lanes: &mut dyn Lanes, i: Term| {
            lanes.lane(0, state.sew, enabled_lane(&mask, i.trunc(bits)).zext(INDEX_BITS))
        };
        Action::Vector(Stretch { bits: state.sew, active: Active::below(length), lane: Rc::new(lane) })
    });
}

fn gather(table: &mut Table, name: &str, indices: Operand, sews: &'static [u32]) {
    let gather = Family::new(name, &[SAME, indices], SAME).at(sews).constrained(Constraint::EarlyClobber);
    gather.cost(2 * SIMPLE).each_lane(table, move |lanes, state, i| {
        let from = indices.read(lanes, 1, state.sew, i);
        picked(lanes, state, from)
    });
}

/// The lanes below the offset are left as they were. Only `NAME.keep` says what they were, by one more input.
fn slide_up(table: &mut Table, name: &str, offset: Operand) {
    Family::new(name, &[SAME, offset], SAME).constrained(Constraint::EarlyClobber).define(table, |lanes, state| {
        let offset = lanes.word(1).zext(64);
        let active = Active { length: state.vl, enabled: Rc::new(move |_, i| offset.ule(i.zext(64))) };
        let lane = move |lanes: &mut dyn Lanes, i: Term| lanes.lane(0, state.sew, i - offset.trunc(INDEX_BITS));
        Action::Vector(Stretch { bits: state.sew, active, lane: Rc::new(lane) })
    });
    let keep = Family::new(format!("{name}.keep"), &[SAME, SAME, offset], SAME).tied_apart();
    keep.spelled(format!("{name} {{out}}, {{1}}, {{2}}")).each_lane(table, |lanes, state, i| {
        let offset = lanes.word(2).zext(64);
        let (slides, from) = (offset.ule(i.zext(64)), i - offset.trunc(INDEX_BITS));
        slides.select(lanes.lane_if(slides, 1, state.sew, from), lanes.lane_if(!slides, 0, state.sew, i))
    });
}

pub(super) fn define_foreign(table: &mut Table) {
    gather(table, "vrgatherei16.vv", Sized(16), &[16, 32, 64]);
    for (letter, from) in [('x', Word), ('i', Unsigned)] {
        let gather =
            Family::new(format!("vrgather.v{letter}"), &[SAME, from], SAME).constrained(Constraint::EarlyClobber);
        gather.each_lane(table, |lanes, state, _| {
            let from = lanes.word(1);
            picked(lanes, state, from)
        });
    }
}

/// Combines the first lane of its second input with the lanes of its first.
pub(super) fn reduction(table: &mut Table, name: &str, sews: &'static [u32], op: Binary) {
    Family::new(name, &[SAME, First], First).at(sews).define(table, move |lanes, state| {
        let start = lanes.lane(1, state.sew, index(0));
        first(state, lanes.fold(0, state.vl, start, op))
    });
}

fn reductions(table: &mut Table) {
    let operations: [(&str, Binary); 8] = [
        ("sum", |a, b| a + b),
        ("and", |a, b| a & b),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
        ("min", Term::smin),
        ("max", Term::smax),
        ("minu", Term::umin),
        ("maxu", Term::umax),
    ];
    for (name, op) in operations {
        reduction(table, &format!("vred{name}.vs"), &[8, 16, 32, 64], op);
    }
    // The model of these two covers a `vl` that is a constant.
    Family::new("vcpop.m", &[Mask], Word).define(table, |lanes, state| {
        let Some(count) = state.vl.value() else { return Action::Trap };
        let bits: Bits = (0..count as u32).map(|i| lanes.lane(0, 1, index(i))).collect();
        let word = |low: u32| bits.slice(low, (bits.width() - low).min(64)).term();
        let counts = (0..bits.width()).step_by(64).map(|low| word(low).count_ones().zext(64));
        Action::Word(counts.fold(Term::constant(64, 0), |sum, count| sum + count))
    });
    Family::new("vfirst.m", &[Mask], Word).define(table, |lanes, state| {
        let Some(count) = state.vl.value() else { return Action::Trap };
        let earlier = |later: Term, i: u32| lanes.lane(0, 1, index(i)).select(later.like(i.into()), later);
        Action::Word((0..count as u32).rev().fold(!Term::constant(64, 0), earlier))
    });
}
