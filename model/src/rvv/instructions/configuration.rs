//! `vl` and `vtype`: the instructions that set them, and how the others read them.
//!
//! `vsetvli.i32.m2` asks for every lane, and `vsetivli.i32.m2` for as many as its immediate says. Both make the tail
//! agnostic.

use lanelaw_spec::term::{Bits, Term};

use crate::define::Table;
use crate::instruction::{Input, Machine};
use crate::rvv::registers::{BITS_PER_VSCALE, SCRATCH, VCONFIG};

/// Each element width, at the value of `vsew` that selects it.
pub(super) const ELEMENTS: [u32; 4] = [8, 16, 32, 64];

/// Each LMUL, with its logarithm.
const MULTIPLIERS: [(&str, i32); 7] =
    [("mf8", -3), ("mf4", -2), ("mf2", -1), ("m1", 0), ("m2", 1), ("m4", 2), ("m8", 3)];

const VL_BITS: u32 = 32;
const AGNOSTIC: u128 = 0b1100_0000;

/// The fields of a value of the class `vconfig`.
#[derive(Clone, Copy)]
pub(super) struct Configuration {
    pub vl: Term,
    /// The position of the element width in [`ELEMENTS`].
    pub vsew: Term,
    /// The logarithm of LMUL.
    vlmul: Term,
}

impl Configuration {
    pub fn read(state: &Bits) -> Configuration {
        let vtype = state.slice(VL_BITS, 8).term();
        Configuration { vl: state.lane(VL_BITS, 0), vsew: vtype.extract(3, 3).zext(8), vlmul: vtype.trunc(3).sext(8) }
    }

    /// Traps unless an operand whose element width is `ELEMENTS[eew]` takes a group of `span` registers.
    ///
    /// The processor would often go on, with registers that the instruction does not declare. No proof may allow that.
    pub fn require(self, machine: &mut dyn Machine, eew: Term, span: u32) {
        let emul = self.vlmul + eew - self.vsew;
        let fits = emul.smax(emul.like(0)).is(span.ilog2().into()) & (-emul.like(3)).sle(emul);
        machine.trap_if(!fits);
    }

    /// A group of `width` bits with `lane(i)` in its first `vl` lanes, and an unspecified tail.
    pub fn body(self, machine: &mut dyn Machine, bits: u32, width: u32, lane: impl Fn(usize) -> Term) -> Bits {
        let lanes = (0..width / bits).map(|i| match self.vl.like(i.into()).ult(self.vl) {
            Term::TRUE => lane(i as usize),
            Term::FALSE => machine.unspecified(bits),
            active => active.select(lane(i as usize), machine.unspecified(bits)),
        });
        lanes.collect()
    }
}

pub(super) fn define(table: &mut Table) {
    for (vsew, bits) in (0..).zip(ELEMENTS) {
        for (multiplier, log) in MULTIPLIERS {
            // An element must fit in the share of the shortest register that a fractional LMUL leaves.
            let lanes_per_vscale = (BITS_PER_VSCALE << (log + 3) >> 3) / bits;
            if lanes_per_vscale == 0 {
                continue;
            }
            let vtype = move || Term::constant(8, AGNOSTIC | vsew << 3 | (log & 7) as u128);
            let most = move |vscale: u32| Term::constant(VL_BITS, (lanes_per_vscale * vscale).into());
            let (suffix, operands) = (format!("i{bits}.{multiplier}"), format!("e{bits}, {multiplier}, ta, ma"));

            // With `zero` as its destination it would keep the old length.
            table
                .define(format!("vsetvli.{suffix}"), format!("vsetvli t6, zero, {operands}"))
                .gives(VCONFIG)
                .clobbers([SCRATCH])
                .means(move |machine, _| Bits::from(most(machine.vscale())).then(vtype()));

            table
                .define(format!("vsetivli.{suffix}"), format!("vsetivli zero, {{0}}, {operands}"))
                .takes([Input::Immediate { bits: 5, signed: false }])
                .gives(VCONFIG)
                .means(move |machine, x| {
                    let (wanted, most) = (x[0].term().zext(VL_BITS), most(machine.vscale()));
                    // A processor may share out the last two rounds of a loop as it likes.
                    let open = most.ult(wanted) & wanted.ult(most + most);
                    Bits::from(open.select(machine.unspecified(VL_BITS), wanted.umin(most))).then(vtype())
                });
        }
    }
}
