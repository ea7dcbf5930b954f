//! Copies, constants, pairs, and the ways between general registers and vectors.

use lanelaw_spec::term::Bits;

use super::Unit::*;
use super::{IMMEDIATE, LANES, PAIR, PREDICATE, REGISTER, VECTOR, VECTORS, unsigned};
use crate::define::{Table, pick, splat};
use crate::hexagon::registers::{P, Q, R, R8, RR, V, VECTOR_BITS, VV};
use crate::instruction::Input;

pub(super) fn define(table: &mut Table) {
    for class in [R, R8] {
        table.op("copy", "{out} = {0}", Alu, class).copies(class);
        table.op("mov", "{out} = {0}", Alu, class).takes([IMMEDIATE]).short(-32768..=32767).whole(|x| x[0].clone());
    }
    table.op("copy", "{out} = combine({0:h},{0:l})", Alu, RR).copies(RR);
    table.op("copy", "{out} = or({0},{0})", Xtype, P).copies(P);
    table.op("copy", "{out} = {0}", VectorAlu, V).copies(V);
    table.op("copy", "{out} = vcombine({0:h},{0:l})", VectorAluDouble, VV).copies(VV);
    table.op("copy", "{out} = or({0},{0})", VectorAluDouble, Q).copies(Q);

    let small = table.op("mov.signed", "{out} = {0}", Alu, RR).takes([Input::Immediate { bits: 8, signed: true }]);
    small.word(|x| x[0].term().sext(64));
    let word = table.op("mov.unsigned", "{out} = combine(#0,{0})", Alu, RR).takes([unsigned(32)]);
    word.short(0..=63).whole(|x| x[0].resize(64));
    table.op("zero", "{out} = vxor({out},{out})", VectorAlu, V).whole(|_| Bits::zeros(VECTOR_BITS));
    table.op("lea", "{out} = add({0:a})", Alu, R).takes([Input::Address]).short(-32768..=32767).whole(|x| x[0].clone());

    let joined = |x: &[Bits]| x[1].clone().then(x[0].clone());
    table.op("combine", "{out} = combine({0},{1})", Alu, RR).takes([REGISTER; 2]).whole(joined);
    table.op("combine", "{out} = vcombine({0},{1})", VectorAluDouble, VV).takes([VECTOR; 2]).whole(joined);
    table.op("zxtw", "{out} = combine(#0,{0})", Alu, RR).takes([REGISTER]).whole(|x| x[0].resize(64));
    for (unit, name) in [(0, "low"), (1, "high")] {
        let syntax = format!("{{out}} = {{0:{}}}", &name[..1]);
        // It is often no instruction at all.
        for (pair, class, on, bits) in [(PAIR, R, Alu, 32), (VECTORS, V, VectorAlu, VECTOR_BITS)] {
            let half = table.op(name, &syntax, on, class).takes([pair]).projects(unit).cost(3);
            half.whole(move |x| x[0].slice(u32::from(unit) * bits, bits));
        }
    }

    table.op("transfer", "{out} = {0}", Xtype, R).takes([PREDICATE]).whole(|x| x[0].resize(32));
    table.op("transfer", "{out} = {0}", Xtype, P).takes([REGISTER]).whole(|x| x[0].slice(0, 8));

    table.unary("vsplat.i8", "vsplatb", Xtype, REGISTER, R).whole(|x| splat(x[0].lane(8, 0), 32));
    table.unary("vsplat.i8", "vsplatb", Xtype, REGISTER, RR).whole(|x| splat(x[0].lane(8, 0), 64));
    table.unary("vsplat.i16", "vsplath", Xtype, REGISTER, RR).whole(|x| splat(x[0].lane(16, 0), 64));
    for (bits, lane) in LANES {
        let suffix = if bits == 32 { String::new() } else { format!(".{lane}") };
        let draft = table.op(format!("vsplat.i{bits}"), format!("{{out}}{suffix} = vsplat({{0}})"), Multiply, V);
        draft.takes([REGISTER]).whole(move |x| splat(x[0].lane(bits, 0), VECTOR_BITS));
    }
    // The index counts bytes. The scalar core waits for the vector unit, so this is far slower than its one packet.
    let extract = table.op("vextract", "{out} = vextract({0},{1})", Solo, R).takes([VECTOR, REGISTER]);
    extract.word(|x| pick(&x[0].lanes(32), x[1].term().extract(2, 5)));
}
