//! Moves between general and vector registers: of a lane, and of every lane's sign.

use lanelaw_spec::term::{Bits, Term};

use super::forms::Destination;
use super::forms::Operand::{Immediate, Low, Whole};
use super::{IMM8, LANES, Set};
use crate::define::pick;
use crate::instruction::{Access, Effect, Input};
use crate::x86::Level::{Avx512, Sse2, Sse4};
use crate::x86::registers::{GPR, VEX_XMM, XMM};

pub(super) fn define(set: &mut Set) {
    // Each clears all of its destination but the lowest lane.
    for (bits, mnemonic) in [(32, "movd"), (64, "movq")] {
        let name = format!("movd.i{bits}");
        let to_vector = set.unary(&name, mnemonic).only(XMM).takes([Low(GPR, bits / 8)]);
        to_vector.whole(move |_, x, _| x[0].slice(0, bits).resize(128));
        let to_general = set.unary(&name, mnemonic).only(XMM).takes([Whole]).writes(Destination::General(bits));
        to_general.whole(move |_, x, _| x[0].slice(0, bits).resize(64));
    }
    set.unary("movq", "movq").only(XMM).takes([Low(XMM, 8)]).whole(|_, x, _| x[0].slice(0, 64).resize(128));

    for (bits, letter) in LANES {
        let since = if bits == 16 { Sse2 } else { Sse4 };
        // Bochs misplaces the memory operands of EVEX's `vpinsrb` and `vpextrw`, so no test could vouch for those forms.
        let stored = if bits == 16 && set.level >= Avx512 { VEX_XMM } else { XMM };
        let insert = set.binary(format!("pinsr.i{bits}"), format!("pinsr{letter}")).since(since).only(XMM).cost(14);
        insert.vex_only_if(bits == 8).takes([Whole, Low(GPR, bits / 8), Immediate]).also_loads().whole(
            move |_, x, _| {
                let (new, place) = (x[1].lane(bits, 0), x[2].lane((128 / bits).ilog2(), 0));
                x[0].lanes(bits).into_iter().zip(0..).map(|(old, i)| place.is(i).select(new, old)).collect()
            },
        );

        let name = format!("pextr.i{bits}");
        let extract = set.unary(&name, format!("pextr{letter}")).since(since).only(XMM).cost(14);
        extract
            .takes([Whole, Immediate])
            .writes(Destination::General(bits))
            .whole(move |_, x, _| pick(&x[0].lanes(bits), x[1].term()).zext(64).into());
        if set.level >= Sse4 {
            set.either(&name, &format!("pextr{letter} {{2}}, {{1}}, {{0}}"))
                .takes([Input::Address, Input::register(stored), IMM8])
                .effect(Effect::Stores(Access { bytes: bits / 8, align: 1 }))
                .cost(14)
                .does(move |machine, x| machine.store(x[0].term(), &pick(&x[1].lanes(bits), x[2].term()).into()));
        }
    }

    for (bits, mnemonic) in [(8, "pmovmskb"), (32, "movmskps"), (64, "movmskpd")] {
        let signs = set.unary(format!("movmsk.i{bits}"), mnemonic).takes([Whole]).writes(Destination::General(32));
        signs
            .vex_only()
            .whole(move |_, x, _| x[0].lanes(bits).into_iter().map(Term::sign).collect::<Bits>().resize(64));
    }
}
