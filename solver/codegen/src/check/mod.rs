//! Checks an allocation against the scheduled function that it was made from, trusting nothing of the allocator.
//!
//! It runs the allocated code over symbols. A *cell* is a register unit or a spill, and the state says which values
//! each cell surely holds. Where paths meet, only what holds on all of them is kept, until nothing changes. Then:
//!
//! - each operand holds the value that its statement names, at least as many bits of it as are read, whether it is in a
//!   register, in implicit state or folded from memory;
//! - fixed, tied and early-clobber operands, clobbers and the registers of each class are respected;
//! - arguments and results are in their registers, and no value outlasts a call in a register that it may change.
//!
//! The allocator says what it expects in registers when each block starts, which spill is whose, and where each value ends.
//! That is never believed. It only picks which facts are carried along an edge, and to forget a fact is always safe. So
//! most loops settle in one round.

mod classes;
mod edge;
mod rule;
mod spills;
mod state;
mod step;

use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;

use crate::Error;
use crate::allocated::{Allocated, SpillId};
use crate::code::{Action, Code};
use crate::ssa::{Exit, Value};
use crate::units::{Numbering, Unit};
use crate::usage::ByUsage;
use classes::Shape;
use edge::Entries;
use rule::Rule;
use state::{Cells, Fact, List, Lists, State};

type Fault = &'static str;
type Verdict = Result<(), Fault>;

pub(crate) struct Checker<'t> {
    target: &'t Target,
    units: Numbering<'t>,
    /// By class.
    shapes: Vec<Shape>,
    rules: ByUsage<Result<Rule, Fault>>,
}

impl<'t> Checker<'t> {
    pub fn new(target: &'t Target) -> Checker<'t> {
        let units = Numbering::new(target);
        let shapes = target.classes.iter().map(|class| Shape::new(target, units, class)).collect();
        Checker { target, units, shapes, rules: ByUsage::new(target) }
    }

    pub fn check(&self, code: &Code, allocated: &Allocated) -> Result<(), Error> {
        let spans = allocated.spills.iter().map(|class| self.shapes[class.index()].span);
        let (function, state, lists) = (code.function, State::new(spans), Lists::default());
        let mut run = Run { checker: self, shapes: &self.shapes, code, allocated, state, lists };
        for &(value, register) in &function.parameters {
            run.define(value, self.units.unit(register), run.shape_of(value).span);
        }
        let mut entries = Entries::new(allocated);
        entries.arrive(&mut run, 0, &[]);
        while let Some(index) = entries.resume(&mut run) {
            let block = &function.blocks[index];
            // States only shrink, so a fault found on the way is a fault at the end.
            run.block(index)
                .map_err(|fault| Error::Internal(format!("bad allocation in `{}`: {fault}", block.name)))?;
            match &block.exit {
                Exit::Jump(to, arguments) => entries.arrive(&mut run, to.index(), arguments),
                Exit::Branch { then, otherwise, .. } => {
                    [then, otherwise].iter().for_each(|to| entries.arrive(&mut run, to.index(), &[]));
                }
                Exit::Return(_) | Exit::Unreachable => {}
            }
        }
        Ok(())
    }
}

#[inline]
fn ensure(holds: bool, fault: Fault) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

/// One function's code as it runs over symbols.
struct Run<'a> {
    checker: &'a Checker<'a>,
    shapes: &'a [Shape],
    code: &'a Code<'a>,
    allocated: &'a Allocated,
    state: State,
    lists: Lists,
}

impl<'a> Run<'a> {
    #[inline(never)]
    fn block(&mut self, index: usize) -> Result<(), String> {
        let (checker, code, allocated) = (self.checker, self.code, self.allocated);
        let (points, outcomes) =
            (code.points(&(index..index + 1)), &allocated.outcomes[code.starts[index]..code.starts[index + 1]]);
        let (mut at, mut steps) = (points.start, allocated.steps_within(points));
        for (statement, &outcome) in code.block(index).iter().zip(outcomes) {
            at += 2;
            while let Some(step) = steps.next_before(at) {
                self.step(step).map_err(|fault| format!("{step:?}: {fault}"))?;
            }
            let places = &allocated.places[statement.reads.range()];
            match &statement.action {
                Action::Run(run) => {
                    let usage = run.form.usage;
                    let verdict = match checker.rules.get(usage, move |usage| checker.rule(usage)) {
                        Ok(rule) => self.run(rule, code.reads(statement), run.output, places, outcome),
                        Err(fault) => Err(*fault),
                    };
                    verdict.map_err(|fault| format!("{:?}: {fault}", checker.target[usage.instruction]))?;
                }
                Action::Call(call) => self.call(call, places).map_err(|fault| format!("a call: {fault}"))?,
                Action::Leave => {}
            }
        }
        if let Exit::Return(results) = &code.function.blocks[index].exit {
            self.all_in_place(results)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn shape(&self, class: ClassId) -> &'a Shape {
        &self.shapes[class.index()]
    }

    #[inline(always)]
    fn shape_of(&self, value: Value) -> &'a Shape {
        self.shape(self.code.class_of(value))
    }

    fn spill_cells(&self, spill: SpillId, bits: u32, shape: &Shape) -> Result<Cells, Fault> {
        let size = self.allocated.spills.get(spill.index()).map(|&class| self.shape(class));
        ensure(size.is_some_and(|size| bits <= size.bits && size.span == shape.span), "a spill is too small")?;
        Ok(self.state.spill(spill, shape.span))
    }

    /// The cells hold all of `value` that a read of `bits` bits sees.
    fn holds(&self, cells: Cells, value: Value, bits: u32) -> Verdict {
        (0..cells.span).try_for_each(|unit| self.has(self.state.get(cells, unit), value, unit, bits))
    }

    /// The cell with these facts holds one unit of it.
    #[inline(always)]
    fn has(&self, list: &List, value: Value, unit: u8, bits: u32) -> Verdict {
        let is_first = list.first().is_some_and(|it| it.value == value && it.unit == unit && it.bits >= bits);
        ensure(
            is_first || self.has_anywhere(list, value, unit, bits),
            "a place does not hold the value that is read from it",
        )
    }

    #[inline(never)]
    fn has_anywhere(&self, list: &List, value: Value, unit: u8, bits: u32) -> bool {
        let bits = bits.min(self.shape_of(value).bits);
        self.lists.facts(*list).any(|fact| (fact.value, fact.unit) == (value, unit) && fact.bits >= bits)
    }

    fn all_in_place(&self, values: &[(Value, Register)]) -> Verdict {
        let cells = |value, at| Cells::register(self.checker.units.unit(at), self.shape_of(value).span);
        values.iter().try_for_each(|&(value, at)| self.holds(cells(value, at), value, u32::MAX))
    }

    /// An instruction writes no more than its class, and the rest of the value is unspecified anyway.
    #[inline(always)]
    fn define(&mut self, value: Value, register: Unit, span: u8) {
        self.fill(value, register, span, self.shape_of(value).bits);
    }

    #[inline(always)]
    fn fill(&mut self, value: Value, register: Unit, span: u8, bits: u32) {
        *self.state.unit_mut(register) = List::of(Fact { value, unit: 0, bits });
        for unit in 1..span {
            *self.state.unit_mut(register.plus(unit)) = List::of(Fact { value, unit, bits });
        }
    }
}
