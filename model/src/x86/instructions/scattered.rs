//! AVX-512's gathers and scatters. `gather.W.I` moves lanes of W, at signed indices of I from a base in a register.
//!
//! Indices of 32 bits count elements, and those of 64 count bytes. A lane that the mask leaves out cannot fault, and
//! lanes are written in order. The processor clears the mask as it goes, so it is given a copy.

use lanelaw_spec::term::{Bits, Term};

use super::{LANES, Set};
use crate::instruction::{Access, Constraint, Effect, Input, SIMPLE};
use crate::register::{ClassId, Register};
use crate::x86::registers::{GPR, K, MASK, VEX_XMM, VEX_YMM, VEX_ZMM, XMM, YMM, ZMM};

const COPY: Register = Register { bank: MASK, unit: 7 };

pub(super) fn define(set: &mut Set) {
    for (data, index) in LANES[2..].iter().flat_map(|&data| LANES[2..].iter().map(move |&index| (data, index))) {
        let (least, most) = (128 / data.0.min(index.0), 512 / data.0.max(index.0));
        for count in [2, 4, 8, 16].into_iter().filter(|count| (least..=most).contains(count)) {
            pair(set, data, index, count);
        }
    }
}

/// Bochs 2.7 takes an index past the first sixteen registers for an illegal instruction.
const INDICES: [ClassId; 3] = [VEX_XMM, VEX_YMM, VEX_ZMM];

fn holder(classes: [ClassId; 3], bits: u32) -> ClassId {
    classes[(bits / 128).ilog2() as usize]
}

fn pair(set: &mut Set, (bits, letter): (u32, char), (index_bits, index_letter): (u32, char), count: u32) {
    let (bytes, class) = (bits / 8, holder([XMM, YMM, ZMM], count * bits));
    let scale = if index_bits == 32 { bytes } else { 1 };
    let address =
        move |x: &[Bits], i: u32| -> Term { x[0].term() + x[1].lane(index_bits, i).sext(64) * u128::from(scale) };
    let (inputs, access) =
        ([GPR, holder(INDICES, count * index_bits), K].map(Input::register), Access { bytes, align: 1 });
    let (place, cost) = (format!("({{0}},{{1}},{scale})"), (3 + count / 2) * SIMPLE);

    let gather = format!(r"vpgather{index_letter}{letter} {place}, {{out}} \{{%k7}}");
    let syntax = format!("kmovw {{2}}, %k7\nvpxord {{out:x}}, {{out:x}}, {{out:x}}\n{gather}");
    let draft = set.table.define(format!("gather.i{bits}.i{index_bits}"), syntax).takes(inputs).clobbers([COPY]);
    let draft = draft.gives_at(class, Constraint::EarlyClobber).effect(Effect::Loads(access)).scatters(true);
    draft.cost(cost).means(move |machine, x| {
        (0..count).map(|i| machine.load_if(x[2].lane(1, i), address(x, i), bytes).term()).collect()
    });

    let scatter = format!(r"vpscatter{index_letter}{letter} {{3}}, {place} \{{%k7}}");
    let draft = set.table.define(format!("scatter.i{bits}.i{index_bits}"), format!("kmovw {{2}}, %k7\n{scatter}"));
    let draft = draft.takes(inputs).takes([Input::register(class)]).clobbers([COPY]);
    draft.effect(Effect::Stores(access)).scatters(true).cost(cost).does(move |machine, x| {
        (0..count).for_each(|i| machine.store_if(x[2].lane(1, i), address(x, i), &x[3].lane(bits, i).into()));
    });
}
