//! Copies, loads and stores of whole register groups, which move the same bytes whatever `vl` and `vtype` are.

use crate::define::Table;
use crate::instruction::{Access, Effect, Input, Machine, SIMPLE};
use crate::rvv::registers::{BITS_PER_VSCALE, GROUPS};

pub(super) fn define(table: &mut Table) {
    for (class, span) in GROUPS {
        let (cost, access) = (SIMPLE * span, Access { bytes: span * BITS_PER_VSCALE / 8, align: 1 });
        // This is illegal while `vtype` is invalid, and so the frame lists it in `Configuration::needed_by`.
        table.define("copy", format!("vmv{span}r.v {{out}}, {{0}}")).cost(cost).copies(class);

        let load = table.define("load.whole", format!("vl{span}re8.v {{out}}, {{0}}")).cost(cost);
        let load = load.takes([Input::Address]).gives(class).effect(Effect::Loads(access));
        load.means(move |machine: &mut dyn Machine, x| machine.load(x[0].term(), access.bytes * machine.vscale()));

        let store = table.define("store.whole", format!("vs{span}r.v {{1}}, {{0}}")).cost(cost);
        let store = store.takes([Input::Address, Input::register(class)]).effect(Effect::Stores(access));
        store.does(|machine, x| machine.store(x[0].term(), &x[1]));
    }
}
