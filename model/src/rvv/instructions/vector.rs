//! Vector instructions, one for each size of register group.
//!
//! Those that depend on `vl` and `vtype` take them as their last input: `vadd.vv` adds lanes of whatever width the
//! `vsetvli` before it chose.

use lanelaw_spec::term::{Bits, Term};

use super::configuration::{Configuration, ELEMENTS};
use crate::define::{Binary, Draft, Table, zip};
use crate::instruction::{Access, Effect, Input, Machine, SIMPLE};
use crate::register::ClassId;
use crate::rvv::registers::{BITS_PER_VSCALE, GROUPS, VCONFIG, X};

const CONFIGURATION: Input = Input::register(VCONFIG);

#[derive(Clone, Copy)]
struct Group {
    class: ClassId,
    span: u32,
}

impl Group {
    fn bits(self, machine: &dyn Machine) -> u32 {
        self.span * BITS_PER_VSCALE * machine.vscale()
    }

    fn access(self, align: u32) -> Access {
        Access { bytes: self.span * BITS_PER_VSCALE / 8, align }
    }

    /// An instruction takes a step for each register of its group.
    fn define(self, table: &mut Table, name: impl Into<String>, syntax: String) -> Draft<'_> {
        table.define(name, syntax).cost(SIMPLE * self.span)
    }

    /// `op` is given a lane of each vector input. A scalar or an immediate is cut or sign-extended to a lane.
    fn lanewise(self, draft: Draft, sources: Vec<Input>, op: impl Fn(&[Term]) -> Term + Send + Sync + 'static) {
        draft.takes(sources.clone()).takes([CONFIGURATION]).gives(self.class).means(move |machine, inputs| {
            let (operands, state) = inputs.split_at(inputs.len() - 1);
            let (state, width) = (Configuration::read(&state[0]), self.bits(machine));
            state.require(machine, state.vsew, self.span);
            let at = |machine: &mut dyn Machine, bits: u32| {
                let lanes = |(operand, source): (&Bits, &Input)| match source.class() {
                    Some(class) if class == self.class => operand.lanes(bits),
                    _ => vec![operand.term().sext(64).trunc(bits); (width / bits) as usize],
                };
                let operands = Vec::from_iter(operands.iter().zip(&sources).map(lanes));
                state.body(machine, bits, width, |i| op(&Vec::from_iter(operands.iter().map(|lanes| lanes[i]))))
            };
            let choices = (0..).zip(ELEMENTS).map(|(vsew, bits)| (state.vsew.is(vsew), bits));
            let results =
                choices.filter(|&(chosen, _)| chosen != Term::FALSE).map(|(is, bits)| (is, at(machine, bits)));
            let merged = results.reduce(|(_, other), (chosen, result)| {
                (chosen, zip(64, &result, &other, |result, other| chosen.select(result, other)))
            });
            machine.trap_if(state.vsew.like(3).ult(state.vsew));
            merged.map_or_else(|| Bits::zeros(width), |(_, result)| result)
        });
    }

    /// The bytes that a unit-stride access moves. The model covers a length that is known, or that fills the group.
    fn moved(self, machine: &mut dyn Machine, state: &Bits, eew: u32) -> u32 {
        let (state, bytes) = (Configuration::read(state), 1 << eew);
        state.require(machine, state.vsew.like(eew.into()), self.span);
        let most = self.bits(machine) / 8 / bytes;
        let lanes = state.vl.value().map_or(most, |vl| most.min(vl as u32));
        machine.trap_if(!state.vl.is(lanes.into()));
        lanes * bytes
    }
}

pub(super) fn define(table: &mut Table) {
    for (class, span) in GROUPS {
        let group = Group { class, span };
        unit_stride(table, group);
        arithmetic(table, group);
    }
}

fn unit_stride(table: &mut Table, group: Group) {
    for (eew, bits) in (0..).zip(ELEMENTS) {
        let access = group.access(bits / 8);
        let load = group.define(table, format!("vle.i{bits}"), format!("vle{bits}.v {{out}}, {{0}}"));
        let load = load.takes([Input::Address, CONFIGURATION]).gives(group.class).effect(Effect::Loads(access));
        load.means(move |machine, x| {
            let bytes = group.moved(machine, &x[1], eew);
            let tail = Bits::filled(group.bits(machine) - 8 * bytes, |piece| machine.unspecified(piece));
            machine.load(x[0].term(), bytes).then(tail)
        });

        let store = group.define(table, format!("vse.i{bits}"), format!("vse{bits}.v {{1}}, {{0}}"));
        let store = store.takes([Input::Address, Input::register(group.class), CONFIGURATION]);
        store.effect(Effect::Stores(access)).does(move |machine, x| {
            let bytes = group.moved(machine, &x[2], eew);
            machine.store(x[0].term(), &x[1].slice(0, 8 * bytes));
        });
    }
}

fn arithmetic(table: &mut Table, group: Group) {
    let vector = Input::register(group.class);
    let sources = [('v', vector), ('x', Input::register(X)), ('i', Input::Immediate { bits: 5, signed: true })];
    // With whether it commutes, and the sources that its second operand may have.
    let operations: [(&str, bool, &str, Binary); 6] = [
        ("vadd", true, "vxi", |a, b| a + b),
        ("vsub", false, "vx", |a, b| a - b),
        ("vrsub", false, "xi", |a, b| b - a),
        ("vand", true, "vxi", |a, b| a & b),
        ("vor", true, "vxi", |a, b| a | b),
        ("vxor", true, "vxi", |a, b| a ^ b),
    ];
    for (letter, source) in sources {
        for (name, commutes, _, op) in operations.into_iter().filter(|(_, _, forms, _)| forms.contains(letter)) {
            let name = format!("{name}.v{letter}");
            let draft = group.define(table, &name, format!("{name} {{out}}, {{0}}, {{1}}"));
            let draft = draft.commutes((commutes && source == vector).then_some((0, 1)));
            group.lanewise(draft, vec![vector, source], move |x| op(x[0], x[1]));
        }
        let name = format!("vmv.v.{letter}");
        group.lanewise(group.define(table, &name, format!("{name} {{out}}, {{0}}")), vec![source], |x| x[0]);
    }
}
