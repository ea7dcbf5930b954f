//! Scalar moves: copies, constants, transfers between the register files, loads and stores.

use lanelaw_spec::term::Bits;
use lanelaw_spec::types::Count;

use crate::define::Table;
use crate::instruction::{Access, Effect, Input};
use crate::rvv::registers::{BITS_PER_VSCALE, F, S, X};
use crate::vectorwise::Action;

pub(super) fn define(table: &mut Table) {
    table.define("copy", "mv {out}, {0}").copies(X);
    table.define("copy", "fmv.d {out}, {0}").copies(F);
    table.define("copy", "fmv.s {out}, {0}").copies(S);
    constants(table);
    transfers(table);
    memory(table);
}

fn constants(table: &mut Table) {
    // The assembler makes a wide constant from several instructions.
    let constant = table.define("li", "li {out}, {0}").takes([Input::Immediate { bits: 64, signed: true }]);
    constant.gives(X).means(|_, x| x[0].clone());
    table.define("fzero", "fmv.w.x {out}, zero").gives(S).means(|_, _| Bits::zeros(32));
    table.define("fzero", "fmv.d.x {out}, zero").gives(F).means(|_, _| Bits::zeros(64));
    let vector_bytes = table.define("csrr.vlenb", "csrr {out}, vlenb").gives(X);
    vector_bytes
        .vectorwise(Count::fixed(64), |lanes| Action::Word(lanes.vscale().zext(64) * u128::from(BITS_PER_VSCALE / 8)));
}

fn transfers(table: &mut Table) {
    type Move = fn(Bits) -> Bits;
    let transfers: [(&str, _, _, Move); 4] = [
        ("fmv.d.x", X, F, |bits| bits),
        ("fmv.x.d", F, X, |bits| bits),
        ("fmv.w.x", X, S, |bits| bits.slice(0, 32)),
        ("fmv.x.w", S, X, |bits| bits.term().sext(64).into()),
    ];
    for (name, from, to, moved) in transfers {
        let draft = table.define(name, format!("{name} {{out}}, {{0}}")).takes([Input::register(from)]).gives(to);
        draft.cost(15).means(move |_, x| moved(x[0].clone()));
    }
}

fn memory(table: &mut Table) {
    table.define("lea", "addi {out}, {0:a}").takes([Input::Address]).gives(X).means(|_, x| x[0].clone());

    // Linux completes a misaligned scalar access if the processor does not.
    let unaligned = |bytes| Access { bytes, align: 1 };
    for (class, width, bytes, load, store) in [
        (X, 64, 1, "lbu", "sb"),
        (X, 64, 2, "lhu", "sh"),
        (X, 64, 4, "lwu", "sw"),
        (X, 64, 8, "ld", "sd"),
        (S, 32, 4, "flw", "fsw"),
        (F, 64, 8, "fld", "fsd"),
    ] {
        table.define(format!("load.{bytes}"), format!("{load} {{out}}, {{0}}")).loads(class, width, unaligned(bytes));
        table.define(format!("store.{bytes}"), format!("{store} {{1}}, {{0}}")).stores(class, unaligned(bytes));
    }
    for (bytes, load) in [(1, "lb"), (2, "lh"), (4, "lw")] {
        let draft = table.define(format!("load.signed.{bytes}"), format!("{load} {{out}}, {{0}}"));
        let draft = draft.takes([Input::Address]).gives(X).effect(Effect::Loads(unaligned(bytes)));
        draft.means(move |machine, x| machine.load(x[0].term(), bytes).term().sext(64).into());
    }
}
