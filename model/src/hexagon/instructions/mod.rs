//! The instructions of Hexagon, by topic. Inputs are in the order in which they are written.
//!
//! A name says what is done and to which lanes, so `add.i16` is `vaddh` on general registers and `vadd` on vectors, and
//! one rule serves both. Meanings take the float environment to be as a process starts with it.

mod arithmetic;
mod float;
pub(super) mod foreign;
mod issue;
mod masks;
mod memory;
mod moves;
mod multiply;
mod permute;
mod routines;
mod shift;
mod widen;

use lanelaw_spec::term::{Bits, Term};

pub(super) use issue::packets;

use super::registers::{P, Q, R, R8, RR, V, VV};
use crate::define::{Draft, Table, zip};
use crate::instruction::{Constraint, Input, Instruction};
use crate::register::ClassId;
use issue::Unit;

const REGISTER: Input = Input::register(R);
const LOW_REGISTER: Input = Input::register(R8);
const PAIR: Input = Input::register(RR);
const PREDICATE: Input = Input::register(P);
const VECTOR: Input = Input::register(V);
const VECTORS: Input = Input::register(VV);
const MASK: Input = Input::register(Q);
/// A constant extender gives an immediate all 32 bits, and the assembler adds one where it must.
const IMMEDIATE: Input = Input::Immediate { bits: 32, signed: true };

/// Each lane width, with the letter of a register that holds it.
const LANES: [(u32, char); 3] = [(8, 'b'), (16, 'h'), (32, 'w')];

const fn unsigned(bits: u32) -> Input {
    Input::Immediate { bits, signed: false }
}

pub(super) fn all() -> Vec<Instruction> {
    let mut table = Table::with_room(1000);
    let topics = [
        moves::define,
        memory::define,
        arithmetic::define,
        multiply::define,
        shift::define,
        masks::define,
        permute::define,
        widen::define,
        float::define,
        routines::define,
    ];
    topics.iter().for_each(|define| define(&mut table));
    table.0
}

impl Table {
    /// An instruction that gives a register of `class`.
    fn op(&mut self, name: impl Into<String>, syntax: impl Into<String>, unit: Unit, class: ClassId) -> Draft<'_> {
        self.define(name, syntax).gives(class).on(unit).issue(|issue| issue.forwards = unit.forwards(class))
    }

    /// An instruction that adds to its first input, or changes part of it.
    fn update(&mut self, name: impl Into<String>, syntax: impl Into<String>, unit: Unit, class: ClassId) -> Draft<'_> {
        self.op(name, syntax, unit, class).gives_at(class, Constraint::Tied(0)).takes([Input::register(class)])
    }

    /// `{out} = MNEMONIC({0},{1})`, on general registers or predicates of one class.
    fn binary(&mut self, name: impl Into<String>, mnemonic: &str, unit: Unit, class: ClassId) -> Draft<'_> {
        let (mnemonic, suffix) = mnemonic.split_at(mnemonic.find(':').unwrap_or(mnemonic.len()));
        self.op(name, format!("{{out}} = {mnemonic}({{0}},{{1}}){suffix}"), unit, class)
            .takes([Input::register(class); 2])
    }

    /// `{out} = MNEMONIC({0})`.
    fn unary(&mut self, name: impl Into<String>, mnemonic: &str, unit: Unit, from: Input, to: ClassId) -> Draft<'_> {
        self.op(name, format!("{{out}} = {mnemonic}({{0}})"), unit, to).takes([from])
    }

    /// The same on vectors whose lanes go by the letters `to` and `from`.
    fn vector(&mut self, name: impl Into<String>, mnemonic: &str, unit: Unit, [to, from]: [&str; 2]) -> Draft<'_> {
        let (mnemonic, suffix) = mnemonic.split_at(mnemonic.find(':').unwrap_or(mnemonic.len()));
        let syntax = format!("{{out}}.{to} = {mnemonic}({{0}}.{from},{{1}}.{from}){suffix}");
        self.op(name, syntax, unit, V).takes([VECTOR; 2])
    }
}

impl Draft<'_> {
    fn lanewise(self, bits: u32, op: impl Fn(Term, Term) -> Term + Send + Sync + 'static) {
        self.means(move |_, x| zip(bits, &x[0], &x[1], &op));
    }

    fn each_lane(self, bits: u32, op: impl Fn(Term) -> Term + Send + Sync + 'static) {
        self.means(move |_, x| x[0].lanes(bits).into_iter().map(&op).collect());
    }

    fn whole(self, meaning: impl Fn(&[Bits]) -> Bits + Send + Sync + 'static) {
        self.means(move |_, x| meaning(x));
    }

    fn word(self, meaning: impl Fn(&[Bits]) -> Term + Send + Sync + 'static) {
        self.means(move |_, x| meaning(x).into());
    }

    /// Says which immediates need no extender.
    fn short(self, range: std::ops::RangeInclusive<i64>) -> Self {
        self.issue(|issue| issue.short = Some(range))
    }
}
