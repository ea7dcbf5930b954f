//! Copies, loads and stores of whole register groups, which move the same bytes whatever `vl` and `vtype` are.

use std::rc::Rc;

use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use super::family::grouped;
use crate::define::Table;
use crate::instruction::{Access, Constraint, Effect, Input, SIMPLE};
use crate::rvv::registers::{BITS_PER_VSCALE, GROUPS};
use crate::vectorwise::{Action, Active, Field, Lanes, Stretch};

pub(super) fn define(table: &mut Table) {
    fields(table);
    for (class, span) in GROUPS {
        let (cost, access) = (grouped(SIMPLE, span), Access { bytes: span * BITS_PER_VSCALE / 8, align: 1 });
        // This is illegal while `vtype` is invalid, and so the frame lists it in `Configuration::needed_by`.
        table.define("copy", format!("vmv{span}r.v {{out}}, {{0}}")).cost(cost).copies(class);

        let load = table.define("load.whole", format!("vl{span}re8.v {{out}}, {{0}}")).cost(cost);
        let load = load.takes([Input::Address]).gives(class).effect(Effect::Loads(access));
        let all = move |lanes: &dyn Lanes| Active::below(lanes.vscale() * u128::from(access.bytes));
        load.vectorwise(Count::scalable(8 * access.bytes), move |lanes| {
            let lane = |lanes: &mut dyn Lanes, i: Term| {
                let address = lanes.word(0) + i.zext(64);
                lanes.load(address, 1)
            };
            Action::Vector(Stretch { bits: 8, active: all(lanes), lane: Rc::new(lane) })
        });

        let store = table.define("store.whole", format!("vs{span}r.v {{1}}, {{0}}")).cost(cost);
        let store = store.takes([Input::Address, Input::register(class)]).effect(Effect::Stores(access));
        store.vectorwise(Count::fixed(0), move |lanes| {
            Action::Store(all(lanes), Rc::new(|lanes, i| vec![(lanes.word(0) + i.zext(64), lanes.lane(1, 8, i))]))
        });
    }
}

/// A tuple lives in the smallest group that holds all its fields. `tuple.m8` starts one from its first field, `put.1`
/// replaces a field, and `field.1.m2` takes one out.
fn fields(table: &mut Table) {
    let pairs = GROUPS.into_iter().flat_map(|whole| GROUPS.map(|part| (whole, part)));
    for ((whole, all), (part, span)) in pairs.filter(|(whole, part)| part.1 < whole.1) {
        let (each, width, cost) = (span * BITS_PER_VSCALE, Count::scalable(all * BITS_PER_VSCALE), SIMPLE * span);
        let [whole_input, part_input] = [whole, part].map(Input::register);
        let start = table.define(format!("tuple.m{all}"), format!("vmv{span}r.v {{out}}, {{0}}")).cost(cost);
        start
            .takes([part_input])
            .gives(whole)
            .projects(0)
            .vectorwise(width, move |_| Action::Fields(each, vec![Field::Whole(0)]));

        for number in 0..all / span {
            let unit = number * span;
            let take = table.define(format!("field.{number}.m{span}"), format!("vmv{span}r.v {{out}}, {{0:{unit}}}"));
            let take = take.takes([whole_input]).gives(part).projects(unit as u8).cost(cost);
            take.vectorwise(Count::scalable(each), move |_| Action::Fields(each, vec![Field::Of(0, number)]));

            let put = table.define(format!("put.{number}"), format!("vmv{span}r.v {{out:{unit}}}, {{1}}")).cost(cost);
            let field = move |other| if other == number { Field::Whole(1) } else { Field::Of(0, other) };
            let put = put.takes([whole_input, part_input]).gives_at(whole, Constraint::Tied(0));
            put.vectorwise(width, move |_| Action::Fields(each, (0..all / span).map(field).collect()));
        }
    }
}
