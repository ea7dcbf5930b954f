//! HVX. A vector predicate has one bit for each byte, so a comparison of words sets four bits a lane.

use lanelaw_spec::term::{Bits, Term};

use crate::define::{Binary, Draft, Table, splat, zip};
use crate::hexagon::registers::{Q, R, V, VECTOR_BITS, VECTOR_BYTES, VV};
use crate::instruction::{Access, Input};

const VECTOR: Input = Input::register(V);
const MASK: Input = Input::register(Q);
const SCALAR: Input = Input::register(R);

/// Each lane width, with the suffix of a register that holds it.
const LANES: [(u32, char); 3] = [(8, 'b'), (16, 'h'), (32, 'w')];

pub(super) fn define(table: &mut Table) {
    moves(table);
    arithmetic(table);
    masks(table);
}

fn lanewise(draft: Draft, commutes: bool, bits: u32, op: impl Fn(Term, Term) -> Term + Send + Sync + 'static) {
    draft.commutes(commutes.then_some((0, 1))).means(move |_, x| zip(bits, &x[0], &x[1], &op));
}

fn inverted(bits: &Bits) -> Bits {
    bits.lanes(32).into_iter().map(|word| !word).collect()
}

fn moves(table: &mut Table) {
    table.define("copy", "{out} = {0}").copies(V);
    table.define("copy", "{out} = vcombine({0:h},{0:l})").copies(VV);
    let combine = table.define("vcombine", "{out} = vcombine({0},{1})").takes([VECTOR; 2]).gives(VV);
    combine.means(|_, x| x[1].clone().then(x[0].clone()));
    for (name, half, low) in [("low", 'l', 0), ("high", 'h', VECTOR_BITS)] {
        let draft = table.define(name, format!("{{out}} = {{0:{half}}}")).takes([Input::register(VV)]).gives(V);
        draft.means(move |_, x| x[0].slice(low, VECTOR_BITS));
    }

    table.define("vxor.zero", "{out} = vxor({out},{out})").gives(V).means(|_, _| Bits::zeros(VECTOR_BITS));
    for (bits, suffix) in [(8, ".b"), (16, ".h"), (32, "")] {
        let draft = table.define(format!("vsplat.i{bits}"), format!("{{out}}{suffix} = vsplat({{0}})"));
        draft.takes([SCALAR]).gives(V).means(move |_, x| splat(x[0].lane(bits, 0), VECTOR_BITS));
    }

    // `vmem` ignores an address's low bits, so that an unaligned one is as bad as a fault.
    for (kind, mnemonic, align, cost) in [(".aligned", "vmem", VECTOR_BYTES, 10), ("", "vmemu", 1, 20)] {
        let access = Access { bytes: VECTOR_BYTES, align };
        let load = table.define(format!("load{kind}.{VECTOR_BYTES}"), format!("{{out}} = {mnemonic}({{0:v}})"));
        load.cost(cost).loads(V, VECTOR_BITS, access);
        let store = table.define(format!("store{kind}.{VECTOR_BYTES}"), format!("{mnemonic}({{0:v}}) = {{1}}"));
        store.cost(cost).stores(V, access);
    }
}

fn arithmetic(table: &mut Table) {
    let sums: [(&str, bool, Binary); 2] = [("vadd", true, |a, b| a + b), ("vsub", false, |a, b| a - b)];
    for (name, commutes, op) in sums {
        for (bits, lane) in LANES {
            let syntax = format!("{{out}}.{lane} = {name}({{0}}.{lane},{{1}}.{lane})");
            lanewise(table.define(format!("{name}.i{bits}"), syntax).takes([VECTOR; 2]).gives(V), commutes, bits, op);
        }
    }
    let logic: [(&str, Binary); 3] = [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)];
    for (prefix, class) in [("v", V), ("", Q)] {
        let input = Input::register(class);
        for (name, op) in logic {
            let draft = table.define(format!("{prefix}{name}"), format!("{{out}} = {prefix}{name}({{0}},{{1}})"));
            lanewise(draft.takes([input; 2]).gives(class), true, 32, op);
        }
        let not = table.define(format!("{prefix}not"), format!("{{out}} = {prefix}not({{0}})"));
        not.takes([input]).gives(class).means(|_, x| inverted(&x[0]));
    }
}

fn masks(table: &mut Table) {
    table.define("copy", "{out} = or({0},{0})").copies(Q);
    let comparisons: [(&str, &str, &str, Binary); 3] =
        [("eq", "eq", "", Term::equals), ("gt", "gt", "", |a, b| b.slt(a)), ("gtu", "gt", "u", |a, b| b.ult(a))];
    for (name, mnemonic, sign, holds) in comparisons {
        for (bits, lane) in LANES {
            let syntax = format!("{{out}} = vcmp.{mnemonic}({{0}}.{sign}{lane},{{1}}.{sign}{lane})");
            let draft = table.define(format!("vcmp.{name}.i{bits}"), syntax).takes([VECTOR; 2]).gives(Q);
            lanewise(draft, name == "eq", bits, move |a, b| holds(a, b).sext(bits / 8));
        }
    }
    table.define("vmux", "{out} = vmux({0},{1},{2})").takes([MASK, VECTOR, VECTOR]).gives(V).means(|_, x| {
        let (mask, a, b) = (x[0].lanes(1), x[1].lanes(8), x[2].lanes(8));
        (0..mask.len()).map(|i| mask[i].select(a[i], b[i])).collect()
    });

    // A mask reaches memory only through a vector. The scalar gives each word's four bytes.
    table.define("vand.q.v", "{out} = vand({0},{1})").takes([MASK, SCALAR]).gives(V).means(|_, x| {
        let bytes = splat(x[1].term(), VECTOR_BITS).lanes(8);
        x[0].lanes(1).into_iter().zip(bytes).map(|(bit, byte)| bit.select(byte, byte.like(0))).collect()
    });
    let test = table.define("vand.v.q", "{out} = vand({0},{1})").takes([VECTOR, SCALAR]).gives(Q);
    test.means(|_, x| zip(8, &x[0], &splat(x[1].term(), VECTOR_BITS), |a, b| !(a & b).is(0)));
}
