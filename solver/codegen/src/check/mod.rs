//! Checks an allocation against the scheduled function that it was made from, trusting nothing of the allocator.
//!
//! It runs the allocated code over symbols. A *cell* is a register unit or a spill, and the state says which values
//! each cell surely holds. Where paths meet, only what holds on all of them is kept, until nothing changes. Then:
//!
//! - every statement is there once, in order, and each operand holds the value that the statement names, at least as
//!   many bits of it as are read, whether it is in a register, in implicit state or folded from memory;
//! - fixed, tied and early-clobber operands, clobbers and the registers of each class are respected;
//! - arguments and results are in their registers, and no value outlasts a call in a register that it may change.
//!
//! The allocator says what it expects in registers when each block starts. That is never believed. It only picks which
//! facts are carried along an edge, and to forget a fact is always safe. So most loops settle in one round.

mod classes;
mod edge;
mod state;
mod step;

use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;

use crate::Error;
use crate::allocated::{Allocated, SpillId, Step};
use crate::ssa::{Exit, Function, Statement, Value};
use crate::units::Numbering;
use classes::Shape;
use edge::Entries;
use state::{Cells, Fact, List, Lists, State};

type Fault = &'static str;
type Verdict = Result<(), Fault>;

pub(crate) struct Checker<'t> {
    target: &'t Target,
    /// By class.
    shapes: Vec<Shape>,
}

impl<'t> Checker<'t> {
    pub fn new(target: &'t Target) -> Checker<'t> {
        Checker { target, shapes: target.classes.iter().map(|class| Shape::new(target, class)).collect() }
    }

    pub fn check(&self, function: &Function, allocated: &Allocated) -> Result<(), Error> {
        let Checker { target, ref shapes } = *self;
        let units = Numbering::new(target);
        let (state, lists) = (State::new(units.count()), Lists::default());
        let mut run = Run { function, allocated, target, shapes, units, state, lists };
        function.parameters.iter().for_each(|&(value, register)| run.define(value, register, run.shape_of(value).span));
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
    function: &'a Function,
    allocated: &'a Allocated,
    target: &'a Target,
    shapes: &'a [Shape],
    units: Numbering<'a>,
    state: State,
    lists: Lists,
}

impl<'a> Run<'a> {
    fn block(&mut self, index: usize) -> Result<(), String> {
        let (block, allocated) = (&self.function.blocks[index], self.allocated);
        let mut statements = block.statements.iter();
        let mut has_branched = false;
        for step in &allocated.blocks[index] {
            ensure(!has_branched, "code follows the branch")?;
            let verdict = match step {
                Step::Run { instruction, inputs: places, output: register } => {
                    let given = match (statements.next(), &block.exit) {
                        (Some(Statement::Run { instruction, inputs, output, .. }), _) => {
                            Some((instruction, inputs, *output))
                        }
                        (None, Exit::Branch { instruction, inputs, .. }) => {
                            has_branched = true;
                            Some((instruction, inputs, None))
                        }
                        _ => None,
                    };
                    match given.filter(|given| given.0 == instruction) {
                        Some((&id, inputs, output)) => {
                            self.run(id, inputs, output, &allocated.places[places.range()], *register)
                        }
                        None => Err("it is not the next statement"),
                    }
                }
                Step::Call { pointer } => match statements.next() {
                    Some(Statement::Call(call)) => self.call(call, *pointer),
                    _ => Err("it is not the next statement"),
                },
                _ => self.inserted(step),
            };
            verdict.map_err(|fault| format!("{step:?}: {fault}"))?;
        }
        let is_whole = statements.next().is_none() && has_branched == matches!(block.exit, Exit::Branch { .. });
        ensure(is_whole, "a statement is missing")?;
        if let Exit::Return(results) = &block.exit {
            self.all_in_place(results)?;
        }
        Ok(())
    }

    #[inline]
    fn shape(&self, class: ClassId) -> &'a Shape {
        &self.shapes[class.index()]
    }

    #[inline]
    fn shape_of(&self, value: Value) -> &'a Shape {
        self.shape(self.function.class_of(value))
    }

    #[inline]
    fn cells(&self, register: Register, shape: &Shape) -> Cells {
        Cells { spill: None, first: self.units.number(register) as u8, span: shape.span }
    }

    fn spill_cells(&self, spill: SpillId, bits: u32, shape: &Shape) -> Result<Cells, Fault> {
        let size = self.allocated.spills.get(spill.index()).map(|&class| self.shape(class));
        ensure(size.is_some_and(|size| bits <= size.bits && size.span == shape.span), "a spill is too small")?;
        Ok(Cells { spill: Some(spill), first: 0, span: shape.span })
    }

    /// The cells hold all of `value` that a read of `bits` bits sees.
    fn holds(&self, cells: Cells, value: Value, bits: u32) -> Verdict {
        (0..cells.span).try_for_each(|unit| self.has(&self.state.get(cells, unit), value, unit, bits))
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
        values.iter().try_for_each(|&(value, at)| self.holds(self.cells(at, self.shape_of(value)), value, u32::MAX))
    }

    /// An instruction writes no more than its class, and the rest of the value is unspecified anyway.
    #[inline(always)]
    fn define(&mut self, value: Value, register: Register, span: u8) {
        self.fill(value, register, span, self.shape_of(value).bits);
    }

    #[inline(always)]
    fn fill(&mut self, value: Value, register: Register, span: u8, bits: u32) {
        let first = self.units.number(register);
        for unit in 0..span {
            self.state.units[first + usize::from(unit)] = List::of(Fact { value, unit, bits });
        }
    }
}
