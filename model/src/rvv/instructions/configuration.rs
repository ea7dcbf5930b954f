//! `vl` and `vtype`: the instructions that set them, and how the others read them.
//!
//! `vsetvli.i32.m2` asks for every lane, or for as many as a register says, and `vsetivli.i32.m2` for as many as its
//! immediate says. They make the tail agnostic, which `vsetvli.i32.m2.tu` leaves undisturbed. They leave masked lanes
//! undisturbed, so that an operation under a mask can share its neighbours' setting.

use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use crate::define::Table;
use crate::instruction::{Cost, Input};
use crate::register::Register;
use crate::rvv::registers::{BITS_PER_VSCALE, CONFIGURATION, SCRATCH, VCONFIG, VCONFIG_BITS, X};
use crate::vectorwise::{Action, INDEX_BITS, Lanes, index};

/// Each element width, at the value of `vsew` that selects it.
pub(super) const ELEMENTS: [u32; 4] = [8, 16, 32, 64];

/// Each LMUL, with its logarithm.
pub(super) const MULTIPLIERS: [(&str, i32); 7] =
    [("mf8", -3), ("mf4", -2), ("mf2", -1), ("m1", 0), ("m2", 1), ("m4", 2), ("m8", 3)];

const MASK_AGNOSTIC: u8 = 0b1000_0000;
const TAIL_AGNOSTIC: u8 = 0b0100_0000;

/// Neighbours mostly share one setting, so each pays a part of it.
const SETTING: Cost = 3;

/// The fields of a value of the class `vconfig`.
#[derive(Clone, Copy)]
pub(super) struct Configuration {
    pub vl: Term,
    pub sew: u32,
    /// The logarithm of LMUL.
    pub lmul: i32,
    pub keeps_tail: bool,
    pub keeps_masked: bool,
}

impl Configuration {
    /// The model covers only a `vtype` that is a constant, as it is after any instruction that sets it.
    pub fn read(state: Term) -> Option<Configuration> {
        let vtype = state.high(8).value()? as u8;
        let sew = *ELEMENTS.get(usize::from(vtype >> 3 & 7))?;
        Some(Configuration {
            vl: state.trunc(INDEX_BITS),
            sew,
            lmul: ((vtype << 5) as i8 >> 5).into(),
            keeps_tail: vtype & TAIL_AGNOSTIC == 0,
            keeps_masked: vtype & MASK_AGNOSTIC == 0,
        })
    }

    /// VLMAX for each `vscale`. It is 0 where an element is too wide for a fractional LMUL.
    fn lanes_per_vscale(self) -> u32 {
        (BITS_PER_VSCALE << (self.lmul + 3) >> 3) / self.sew
    }

    /// The bits of a group of elements of SEW, for each `vscale`.
    pub fn group_bits(self) -> u32 {
        BITS_PER_VSCALE << self.lmul.max(0)
    }

    pub fn most(self, lanes: &dyn Lanes) -> Term {
        lanes.vscale() << u128::from(self.lanes_per_vscale().ilog2())
    }

    fn with_length(self, vl: Term) -> Action {
        let policy =
            if self.keeps_tail { 0 } else { TAIL_AGNOSTIC } | if self.keeps_masked { 0 } else { MASK_AGNOSTIC };
        let vtype = u128::from(policy) | u128::from(self.sew.ilog2() - 3) << 3 | (self.lmul & 7) as u128;
        Action::Word(Term::constant(8, vtype).concat(vl))
    }

    /// The `vl` for the length that the first input asks for.
    fn granted(self, lanes: &mut dyn Lanes, least_vscale: u32) -> Term {
        let (wanted, any) = (lanes.word(0).zext(64), lanes.unspecified(INDEX_BITS).zext(64));
        let (most, surely) = (self.most(lanes).zext(64), self.lanes_per_vscale() * least_vscale);
        // A processor may share out the last two rounds of a loop as it likes.
        let open = most.ult(wanted) & wanted.ult(most + most);
        let long = open.select(any.umax((wanted + 1) >> 1), wanted).umin(most);
        wanted.ule(wanted.like(surely.into())).select(wanted, long).trunc(INDEX_BITS)
    }

    fn asked_for(self, lanes: &mut dyn Lanes, least_vscale: u32) -> Action {
        self.with_length(self.granted(lanes, least_vscale))
    }
}

/// For each ratio of SEW to LMUL, and so for each VLMAX, the suffixes of its setters' names.
pub(in crate::rvv) fn same_ratio() -> impl Iterator<Item = Vec<String>> {
    (0..7).map(|lowest| {
        let multipliers = MULTIPLIERS[lowest..].iter();
        ELEMENTS.iter().zip(multipliers).map(|(sew, (multiplier, _))| format!("i{sew}.{multiplier}")).collect()
    })
}

impl Configuration {
    /// Each legal one with this policy, with the suffix of its setters' names and their last operands.
    fn all(policy: &str) -> impl Iterator<Item = (impl Fn() -> Configuration + Copy + use<>, String, String)> {
        let (keeps_tail, keeps_masked) = (policy.starts_with("tu"), policy.ends_with("mu"));
        let shapes = ELEMENTS.into_iter().flat_map(|sew| MULTIPLIERS.map(|(multiplier, lmul)| (sew, multiplier, lmul)));
        shapes.filter_map(move |(sew, multiplier, lmul)| {
            let state = move || Configuration { vl: index(0), sew, lmul, keeps_tail, keeps_masked };
            let is_legal = state().lanes_per_vscale() > 0;
            is_legal.then(|| (state, format!("i{sew}.{multiplier}"), format!("e{sew}, {multiplier}, {policy}")))
        })
    }
}

const WIDTH: Count = Count::fixed(VCONFIG_BITS);
const SHORT_LENGTH: Input = Input::Immediate { bits: 5, signed: false };

pub(super) fn define(table: &mut Table, least_vscale: u32) {
    setters(table, least_vscale, "ta, mu");
    for (state, suffix, operands) in Configuration::all("tu, ma") {
        let keeping = table.define(format!("vsetvli.{suffix}.tu"), format!("vsetvli zero, {{0}}, {operands}"));
        let keeping = keeping.takes([Input::register(X)]).gives(VCONFIG).cost(SETTING);
        keeping.vectorwise(WIDTH, move |lanes| state().asked_for(lanes, least_vscale));
    }
}

fn setters(table: &mut Table, least_vscale: u32, policy: &str) {
    for (state, suffix, operands) in Configuration::all(policy) {
        // With `zero` as its destination it would keep the old length.
        let all = table.define(format!("vsetvli.{suffix}"), format!("vsetvli t6, zero, {operands}"));
        let all = all.gives(VCONFIG).clobbers([SCRATCH]).cost(SETTING);
        all.vectorwise(WIDTH, move |lanes| state().with_length(state().most(lanes)));

        for (name, length) in [("vsetvli", Input::register(X)), ("vsetivli", SHORT_LENGTH)] {
            let some = table.define(format!("{name}.{suffix}"), format!("{name} zero, {{0}}, {operands}"));
            let some = some.takes([length]).gives(VCONFIG).cost(SETTING);
            some.vectorwise(WIDTH, move |lanes| state().asked_for(lanes, least_vscale));
        }

        // This is only for the number that it gives, which depends on VLMAX alone.
        if let Some(multiplier) = suffix.strip_prefix("i8.") {
            let asking =
                table.define(format!("vsetvli.length.{multiplier}"), format!("vsetvli {{out}}, {{0}}, {operands}"));
            let asking =
                asking.takes([Input::register(X)]).gives(X).clobbers([Register { bank: CONFIGURATION, unit: 0 }]);
            asking
                .vectorwise(Count::fixed(64), move |lanes| Action::Word(state().granted(lanes, least_vscale).zext(64)));
        }
    }
}

/// The other policies, and `vsetvli zero, zero`, which keeps `vl` and is reserved unless VLMAX stays as it is.
pub(super) fn define_foreign(table: &mut Table, least_vscale: u32) {
    setters(table, least_vscale, "ta, ma");
    let others = [
        ("vsetvli", Input::register(X), "tu, mu"),
        ("vsetivli", SHORT_LENGTH, "tu, mu"),
        ("vsetivli", SHORT_LENGTH, "tu, ma"),
    ];
    for (name, length, policy) in others {
        for (state, _, operands) in Configuration::all(policy) {
            let some = table.define(name, format!("{name} zero, {{0}}, {operands}")).takes([length]).gives(VCONFIG);
            some.vectorwise(WIDTH, move |lanes| state().asked_for(lanes, least_vscale));
        }
    }
    for (state, _, operands) in ["ta, ma", "ta, mu", "tu, ma", "tu, mu"].into_iter().flat_map(Configuration::all) {
        let same = table.define("vsetvli.same", format!("vsetvli zero, zero, {operands}"));
        same.takes([Input::register(VCONFIG)]).gives(VCONFIG).vectorwise(WIDTH, move |lanes| {
            let old =
                Configuration::read(lanes.word(0)).filter(|old| old.lanes_per_vscale() == state().lanes_per_vscale());
            old.map_or(Action::Trap, |old| state().with_length(old.vl))
        });
    }
    let length = table.define("csrr.vl", "csrr {out}, vl").takes([Input::register(VCONFIG)]).gives(X);
    length.vectorwise(Count::fixed(64), |lanes| Action::Word(lanes.word(0).trunc(INDEX_BITS).zext(64)));
}
