//! Turns one definition into an instruction for each choice of register groups.
//!
//! An instruction takes `vl` and `vtype` as its last input: `vadd.vv` adds lanes of whatever width the `vsetvli` before
//! it chose. It traps in the model unless that `vtype` fits its groups. The processor would often go on, with registers
//! that the instruction does not declare, and no proof may allow that.
//!
//! No register may be read at two element widths by one instruction, where a mask's width is 1. So the other sources of
//! a masked instruction keep clear of `v0`, and a first source keeps apart from others whose elements differ.

use std::rc::Rc;
use std::sync::Arc;

use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Format};

use super::configuration::{Configuration, ELEMENTS, MULTIPLIERS};
use crate::define::{Table, digit};
use crate::instruction::{Access, Constraint, Cost, Effect, Input, SIMPLE};
use crate::register::ClassId;
use crate::rvv::registers::{BITS_PER_VSCALE, CLEAR_OF_MASK, F, GROUPS, S, V0, VCONFIG, X};
use crate::vectorwise::{Action, Active, Lanes, Stretch};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// A group whose elements are SEW shifted left by this much.
    Scaled(i32),
    /// A group whose elements have this width, whatever SEW is.
    Sized(u32),
    /// The lowest registers of a group of this many, which is more than LMUL.
    Larger(u32),
    /// So many groups in a row, in the smallest group that holds them all.
    Tuple(u32),
    /// The first lane of one register, whatever LMUL is.
    First,
    Mask,
    /// The mask in `v0`.
    Selector,
    /// These three are cut or extended to SEW.
    Integer,
    Signed,
    Unsigned,
    /// An `x` register as it is.
    Word,
    /// The `f` register of a float of SEW bits.
    Float,
    Address,
    /// As a result: a store.
    Memory,
}

use Operand::*;

pub(super) const SAME: Operand = Scaled(0);
pub(super) const WIDE: Operand = Scaled(1);

impl Operand {
    /// The bits of a lane, or of a scalar as a lane.
    pub fn bits(self, sew: u32) -> u32 {
        match self {
            Scaled(shift) => sew << (shift + 3) >> 3,
            Sized(bits) => bits,
            Mask | Selector => 1,
            Word | Address => 64,
            _ => sew,
        }
    }

    /// The registers in its group, which is 0 for a scalar, or `None` if it cannot be had in this state.
    fn span(self, sew: u32, lmul: i32) -> Option<u32> {
        match self {
            Scaled(_) | Sized(_) => {
                let bits = self.bits(sew);
                let emul = lmul + bits.ilog2() as i32 - sew.ilog2() as i32;
                (ELEMENTS.contains(&bits) && (-3..=3).contains(&emul)).then(|| 1 << emul.max(0))
            }
            Larger(span) => SAME.span(sew, lmul).filter(|&used| used < span).map(|_| span),
            Tuple(fields) => {
                SAME.span(sew, lmul).map(|each| (fields * each).next_power_of_two()).filter(|&all| all <= 8)
            }
            First | Mask | Selector => Some(1),
            _ => Some(0),
        }
    }

    /// As an input, at lane `i`.
    pub fn read(self, lanes: &mut dyn Lanes, input: usize, sew: u32, i: Term) -> Term {
        match self {
            Signed => lanes.word(input).sext(sew),
            Integer | Unsigned | Word | Float | Address => lanes.word(input).resize(self.bits(sew)),
            _ => lanes.lane(input, self.bits(sew), i),
        }
    }
}

pub(super) fn format(bits: u32) -> Format {
    match bits {
        16 => Format::Half,
        32 => Format::Float,
        _ => Format::Double,
    }
}

fn group(span: u32) -> ClassId {
    GROUPS[span.ilog2() as usize].0
}

const MOST_OPERANDS: usize = 6;

/// What tells the instructions of a family apart: the span of each input and of the result, and a float's width.
#[derive(Clone, Copy, PartialEq)]
struct Member {
    spans: [u32; MOST_OPERANDS],
    float: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Family {
    name: String,
    syntax: String,
    inputs: Vec<Operand>,
    result: Operand,
    sews: &'static [u32],
    commutes: Option<(usize, usize)>,
    scatters: bool,
    apart: bool,
    keeps_masked: bool,
    /// The bits of an element in memory, if they are not SEW.
    element: Option<u32>,
    constraint: Option<Constraint>,
    /// For each register of its largest group.
    cost: Cost,
}

impl Family {
    /// The operands are written in order after the result.
    pub fn new(name: impl Into<String>, inputs: &[Operand], result: Operand) -> Family {
        let name = name.into();
        let operands = (0..inputs.len()).flat_map(|input| [", {", digit(input), "}"]);
        let syntax = [&*name, " {out}"].into_iter().chain(operands).collect();
        let inputs = inputs.into();
        Family {
            name,
            syntax,
            inputs,
            result,
            sews: &ELEMENTS,
            commutes: None,
            scatters: false,
            apart: false,
            keeps_masked: false,
            element: None,
            constraint: None,
            cost: SIMPLE,
        }
    }

    pub fn spelled(self, syntax: impl Into<String>) -> Family {
        Family { syntax: syntax.into(), ..self }
    }

    pub fn at(self, sews: &'static [u32]) -> Family {
        Family { sews, ..self }
    }

    /// At the widths of some floats. What works on `half` has that in its name, since it may be missing.
    pub fn on_floats(self, sews: &'static [u32]) -> Family {
        let name = if sews == [16] { format!("{}.half", self.name) } else { self.name };
        Family { name, sews, ..self }
    }

    /// Its first two inputs may change places, if they are of one kind.
    pub fn commutes_if(self, commutes: bool) -> Family {
        if commutes { self.commuting(0, 1) } else { self }
    }

    /// Likewise these two.
    pub fn commuting(self, one: usize, other: usize) -> Family {
        Family { commutes: (self.inputs[one] == self.inputs[other]).then_some((one, other)), ..self }
    }

    pub fn scatters_if(self, scatters: bool) -> Family {
        Family { scatters, ..self }
    }

    pub fn moving(self, bits: u32) -> Family {
        Family { element: Some(bits), ..self }
    }

    pub fn constrained(self, constraint: Constraint) -> Family {
        Family { constraint: Some(constraint), ..self }
    }

    /// The result takes the place of the first input, which no other source may share.
    pub fn tied_apart(self) -> Family {
        Family { apart: true, ..self.constrained(Constraint::Tied(0)) }
    }

    /// It traps in the model unless `vtype` leaves masked lanes undisturbed.
    pub fn keeping_masked(self) -> Family {
        Family { keeps_masked: true, ..self }
    }

    pub fn cost(self, cost: Cost) -> Family {
        Family { cost, ..self }
    }

    fn member(&self, sew: u32, lmul: i32) -> Option<Member> {
        let operands = || self.inputs.iter().chain([&self.result]);
        let is_legal =
            self.sews.contains(&sew) && SAME.span(sew, lmul).is_some() && BITS_PER_VSCALE << (lmul + 3) >> 3 >= sew;
        let mut spans = is_legal.then_some([0; MOST_OPERANDS])?;
        for (place, operand) in operands().enumerate() {
            spans[place] = operand.span(sew, lmul)?;
        }
        Some(Member { spans, float: operands().any(|&operand| operand == Float).then_some(sew) })
    }

    /// `op` is given a lane of each input.
    pub fn lanewise(self, table: &mut Table, op: impl Fn(&[Term]) -> Term + Send + Sync + 'static) {
        let inputs = self.inputs.clone();
        self.each_lane(table, move |lanes, state, i| {
            let read = |(input, operand): (usize, &Operand)| operand.read(lanes, input, state.sew, i);
            op(&Vec::from_iter(inputs.iter().enumerate().map(read)))
        });
    }

    /// `lane` gives the result's lane of a number below `vl`.
    pub fn each_lane(
        self,
        table: &mut Table,
        lane: impl Fn(&mut dyn Lanes, Configuration, Term) -> Term + Send + Sync + 'static,
    ) {
        let (result, lane) = (self.result, Arc::new(lane));
        self.define(table, move |_, state| {
            let lane = lane.clone();
            let lane = Rc::new(move |lanes: &mut dyn Lanes, i| lane(lanes, state, i));
            Action::Vector(Stretch { bits: result.bits(state.sew), active: Active::below(state.vl), lane })
        });
    }

    /// A name gets as suffixes the format of an `f` register, as in `vfadd.vf.float`, and its result's group, as in
    /// `vzext.vf2.m4`, if it loads or if the inputs do not always settle that.
    pub fn define(
        self,
        table: &mut Table,
        action: impl Fn(&mut dyn Lanes, Configuration) -> Action + Send + Sync + 'static,
    ) {
        let mut members: Vec<Member> = Vec::new();
        for member in ELEMENTS.iter().flat_map(|&sew| MULTIPLIERS.map(|(_, lmul)| self.member(sew, lmul))).flatten() {
            if !members.contains(&member) {
                members.push(member);
            }
        }
        let arity = self.inputs.len();
        let clash = |a: &Member, b: &Member| a.spans[..arity] == b.spans[..arity] && a.spans[arity] != b.spans[arity];
        let is_loaded = self.result != Memory && self.inputs.contains(&Address);
        let is_suffixed = is_loaded
            || self.inputs.iter().chain([&self.result]).any(|operand| matches!(operand, Larger(_)))
            || members.iter().any(|a| members.iter().any(|b| clash(a, b)));

        let (is_masked, is_apart) = (self.inputs.contains(&Selector), self.apart || self.mixes_widths());
        let (family, action) = (Arc::new(self), Arc::new(action));
        for member in members {
            let (span, widest) = (member.spans[arity], member.spans.iter().copied().fold(1, u32::max));
            let float = if member.float == Some(32) { S } else { F };
            let vectors = |span: u32| if is_masked { CLEAR_OF_MASK[span.ilog2() as usize] } else { group(span) };
            let input = |(operand, &span): (&Operand, &u32)| match operand {
                Selector => Input::Register { class: group(1), fixed: Some(V0), memory: None },
                Integer | Word => Input::register(X),
                Signed | Unsigned => Input::Immediate { bits: 5, signed: *operand == Signed },
                Float => Input::register(float),
                Address => Input::Address,
                _ => Input::register(vectors(span)),
            };
            let [dot, format] = member.float.map_or([""; 2], |bits| [".", format(bits).name()]);
            let [m, registers] = if is_suffixed { [".m", digit(span as usize)] } else { [""; 2] };
            let name = [&family.name, dot, format, m, registers].concat();
            let draft = table.define(name, family.syntax.clone()).cost(grouped(family.cost, widest));
            let draft = draft
                .takes(family.inputs.iter().zip(&member.spans).map(input))
                .takes([Input::register(VCONFIG)])
                .commutes(family.commutes)
                .effect(family.effect(widest))
                .scatters(family.scatters)
                .apart(is_apart);
            let (draft, width) = match family.result {
                Memory => (draft, Count::fixed(0)),
                Word => (draft.gives(X), Count::fixed(64)),
                Float => (draft.gives(float), Count::fixed(member.float.unwrap_or(64))),
                _ => (draft.gives_at(vectors(span), family.overlap(&member)), Count::scalable(BITS_PER_VSCALE * span)),
            };
            let (family, action) = (family.clone(), action.clone());
            draft.vectorwise(width, move |lanes| match Configuration::read(lanes.word(arity)) {
                Some(state)
                    if family.member(state.sew, state.lmul) == Some(member)
                        && (state.keeps_masked || !family.keeps_masked) =>
                {
                    action(lanes, state)
                }
                _ => Action::Trap,
            });
        }
    }

    /// Whether its first group of sources may have other elements than a later one.
    fn mixes_widths(&self) -> bool {
        let mut groups = self.inputs.iter().filter(|operand| matches!(operand, Scaled(_) | Sized(_) | Mask));
        let Some(first) = groups.next() else { return false };
        groups.any(|other| self.sews.iter().any(|&sew| other.bits(sew) != first.bits(sew)))
    }

    /// A load or a store has elements of one width.
    fn effect(&self, span: u32) -> Effect {
        let access = Access { bytes: span * BITS_PER_VSCALE / 8, align: self.element.unwrap_or(self.sews[0]) / 8 };
        match self.result {
            Memory => Effect::Stores(access),
            _ if self.inputs.contains(&Address) => Effect::Loads(access),
            _ => Effect::None,
        }
    }

    /// A result may share registers with a source of other elements only at the bottom of a source with wider ones.
    fn overlap(&self, member: &Member) -> Constraint {
        let width = |operand: Operand| operand.bits(64);
        let forbids = |(&operand, &span): (&Operand, &u32)| match operand {
            Scaled(_) | Sized(_) if operand != self.result && !matches!(self.result, First | Larger(_)) => {
                span > 1 || width(operand) < width(self.result)
            }
            _ => false,
        };
        let is_apart = self.inputs.iter().zip(&member.spans).any(forbids);
        self.constraint.unwrap_or(if is_apart { Constraint::EarlyClobber } else { Constraint::Free })
    }
}

/// The cost of an instruction on a group. Each register takes its turn in the unit, but it is fetched and issued once.
pub(super) fn grouped(cost: Cost, registers: Cost) -> Cost {
    const ISSUE: Cost = SIMPLE * 3 / 10;
    (cost - ISSUE) * registers + ISSUE
}
