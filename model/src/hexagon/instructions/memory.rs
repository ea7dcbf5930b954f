//! Loads and stores. A scalar access must be aligned to its size; `vmem` ignores the low bits of its address.

use lanelaw_spec::term::Term;

use super::Unit::*;
use super::{MASK, VECTOR};
use crate::define::Table;
use crate::hexagon::registers::{P, Q, R, RR, SCRATCH, SCRATCH_VECTOR, V, VECTOR_BITS, VECTOR_BYTES, VV};
use crate::instruction::{Access, Effect, Input};

const ALIGNED: Access = Access { bytes: VECTOR_BYTES, align: VECTOR_BYTES };
const UNALIGNED: Access = Access { bytes: VECTOR_BYTES, align: 1 };

pub(super) fn define(table: &mut Table) {
    scalars(table);
    vectors(table);
    spills(table);
}

fn scalars(table: &mut Table) {
    for (bytes, letter) in [(1, 'b'), (2, 'h'), (4, 'w'), (8, 'd')] {
        let (class, width) = if bytes == 8 { (RR, 64) } else { (R, 32) };
        let (access, short) = (Access { bytes, align: bytes }, -1024 * i64::from(bytes)..=1023 * i64::from(bytes));
        let sign = if bytes < 4 { "u" } else { "" };
        let load = table.op(format!("load.{bytes}"), format!("{{out}} = mem{sign}{letter}({{0}})"), Load, class);
        load.short(short.clone()).loads(class, width, access);
        if bytes < 4 {
            let load = table.op(format!("load.signed.{bytes}"), format!("{{out}} = mem{letter}({{0}})"), Load, R);
            let load = load.short(short.clone()).takes([Input::Address]).effect(Effect::Loads(access));
            load.means(move |machine, x| machine.load(x[0].term(), bytes).term().sext(32).into());
        }
        let syntax = format!("mem{letter}({{0}}) = {{1}}");
        let store = table.define(format!("store.{bytes}"), &syntax).on(Store).short(short);
        if class == R { store.stores_new(syntax + ".new") } else { store }.stores(class, access);
    }
}

fn vectors(table: &mut Table) {
    let early = || Some("{out}.cur = vmem({0:v})".to_owned());
    let load = table.op("load.aligned", "{out} = vmem({0:v})", VectorLoad, V);
    load.issue(|issue| issue.early = early()).loads(V, VECTOR_BITS, ALIGNED);
    let store = table.define("store.aligned", "vmem({0:v}) = {1}").on(VectorStore);
    store.stores_new("vmem({0:v}) = {1}.new".into()).stores(V, ALIGNED);
    table.op("load.unaligned", "{out} = vmemu({0:v})", UnalignedLoad, V).loads(V, VECTOR_BITS, UNALIGNED);
    table.define("store.unaligned", "vmemu({0:v}) = {1}").on(UnalignedStore).stores(V, UNALIGNED);

    let load = table.op("load.block", "{out} = vmem({0:v})", VectorLoad, V).issue(|issue| issue.early = early());
    load.takes([Input::Address])
        .effect(Effect::Loads(UNALIGNED))
        .rounds_down()
        .means(|machine, x| machine.load_block(x[0].term(), VECTOR_BYTES));
    let store = table.define("store.block", "if ({0}) vmem({1:v}) = {2}").on(VectorStore);
    store.takes([MASK, Input::Address, VECTOR]).effect(Effect::Stores(UNALIGNED)).rounds_down().does(|machine, x| {
        let block = machine.block_of(x[1].term(), VECTOR_BYTES);
        for ((offset, enabled), byte) in (0..).zip(x[0].lanes(1)).zip(x[2].lanes(8)) {
            machine.store_if(enabled, block + offset, &byte.into());
        }
    });
}

/// Predicates reach memory only through the scratch registers, and a pair of vectors a half at a time.
fn spills(table: &mut Table) {
    let byte = Access { bytes: 1, align: 1 };
    let load = table.op("load.spill", "r28 = memub({0})\n{out} = r28", Solo, P);
    load.clobbers([SCRATCH]).cost(20).loads(P, 8, byte);
    table.define("store.spill", "r28 = {1}\nmemb({0}) = r28").clobbers([SCRATCH]).cost(20).stores(P, byte);

    let load = table.op("load.spill", "\\{ v31 = vmem({0:v}); r28 = #-1 }\n{out} = vand(v31,r28)", Solo, Q);
    let load = load.clobbers([SCRATCH, SCRATCH_VECTOR]).cost(20).takes([Input::Address]).effect(Effect::Loads(ALIGNED));
    load.means(|machine, x| {
        machine.load(x[0].term(), VECTOR_BYTES).lanes(8).into_iter().map(|byte| !byte.is(0)).collect()
    });
    let syntax = "v31 = vxor(v31,v31)\nv31 = vnot(v31)\n\\{ v31 = vand({1},v31); vmem({0:v}) = v31.new }";
    let store = table.define("store.spill", syntax).clobbers([SCRATCH_VECTOR]).cost(30).takes([Input::Address, MASK]);
    store.effect(Effect::Stores(ALIGNED)).does(|machine, x| {
        machine.store(x[0].term(), &x[1].lanes(1).into_iter().map(|bit: Term| bit.sext(8)).collect());
    });

    let pair = Access { bytes: 2 * VECTOR_BYTES, ..ALIGNED };
    table.op("load.spill", "{out:l} = vmem({0:v})\n{out:h} = vmem({0:w})", Solo, VV).loads(VV, 2 * VECTOR_BITS, pair);
    table.define("store.spill", "vmem({0:v}) = {1:l}\nvmem({0:w}) = {1:h}").stores(VV, pair);
}
