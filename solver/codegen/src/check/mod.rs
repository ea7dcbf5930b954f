//! Checks an allocation against the scheduled function that it was made from, trusting nothing of the allocator.
//!
//! It runs the allocated code over symbols. A *cell* is a register unit or a spill, and the state says which values
//! each cell surely holds. Where paths meet, only what holds on all of them is kept, until nothing changes. Then:
//!
//! - every statement is there once, in order, and each operand holds the value that the statement names, at least as
//!   many bits of it as are read, whether it is in a register, in implicit state or folded from memory;
//! - fixed, tied and early-clobber operands, clobbers and the registers of each class are respected;
//! - arguments and results are in their registers, and no value outlasts a call in a register that it may change.

mod state;

use std::collections::BTreeSet;
use std::ops::Range;

use lanelaw_model::instruction::{Constraint, Input, Instruction, InstructionId};
use lanelaw_model::register::{ClassId, ClassKind, Register};
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use crate::Error;
use crate::allocated::{Allocated, Anchor, Place, SpillId, Step};
use crate::ssa::{Base, Call, Callee, Constant, Exit, Function, Operand, Statement, Value};
use crate::units::{Numbering, Units, members};
use state::{Cells, Fact, List, Lists, State};

type Fault = &'static str;
type Verdict = Result<(), Fault>;

pub(crate) fn check(function: &Function, allocated: &Allocated, target: &Target) -> Result<(), Error> {
    let (units, state, lists) = (Numbering::new(target), State::new(), Lists::default());
    let mut checker = Checker { function, allocated, target, units, state, lists };
    function.parameters.iter().for_each(|&(value, register)| checker.define(value, register, function.class_of(value)));
    let mut entries: Vec<Option<State>> = vec![None; function.blocks.len()];
    entries[0] = Some(checker.state.clone());
    let mut work = BTreeSet::from([0]);
    while let Some(index) = work.pop_first() {
        let block = &function.blocks[index];
        entries[index].iter().for_each(|entry| checker.state.clone_from(entry));
        // States only shrink, so a fault found on the way is a fault at the end.
        checker
            .block(index)
            .map_err(|fault| Error::Internal(format!("bad allocation in `{}`: {fault}", block.name)))?;
        for to in block.exit.targets().map(|to| to.index()) {
            let changed = match &mut entries[to] {
                Some(known) => known.meet(&checker.state, &mut checker.lists),
                unvisited => unvisited.replace(checker.state.clone()).is_none(),
            };
            work.extend(changed.then_some(to));
        }
    }
    Ok(())
}

fn ensure(holds: bool, fault: Fault) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

struct Checker<'a> {
    function: &'a Function,
    allocated: &'a Allocated,
    target: &'a Target,
    units: Numbering<'a>,
    state: State,
    lists: Lists,
}

impl Checker<'_> {
    fn block(&mut self, index: usize) -> Result<(), String> {
        let block = &self.function.blocks[index];
        let mut statements = block.statements.iter();
        let mut has_branched = false;
        for step in &self.allocated.blocks[index] {
            ensure(!has_branched, "code follows the branch")?;
            let verdict = match step {
                Step::Run { instruction, inputs: places, output: register } => match (statements.next(), &block.exit) {
                    (Some(Statement::Run { instruction: id, inputs, output, .. }), _) if id == instruction => {
                        self.run(*id, inputs, *output, places, *register)
                    }
                    (None, Exit::Branch { instruction: id, inputs, .. }) if id == instruction => {
                        has_branched = true;
                        self.run(*id, inputs, None, places, *register)
                    }
                    _ => Err("it is not the next statement"),
                },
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
        match &block.exit {
            Exit::Jump(to, arguments) => self.bind(&self.function.blocks[to.index()].parameters, arguments),
            Exit::Return(results) => self.all_in_place(results)?,
            Exit::Branch { .. } | Exit::Unreachable => {}
        }
        Ok(())
    }

    fn cells(&self, register: Register, class: ClassId) -> Cells {
        Cells { spill: None, first: self.units.number(register) as u8, span: self.target[class].span }
    }

    /// The cells of a register that the allocator was free to choose.
    fn chosen_cells(&self, register: Register, class: ClassId) -> Result<Cells, Fault> {
        let class_has_it =
            register.bank == self.target[class].bank && self.target[class].allocatable.contains(&register.unit);
        ensure(class_has_it, "a register is not of its class")?;
        Ok(self.cells(register, class))
    }

    fn spill_cells(&self, spill: SpillId, bits: u32, class: ClassId) -> Result<Cells, Fault> {
        let size = self.allocated.spills.get(spill.index()).map(|&class| &self.target[class]);
        let fits = size.is_some_and(|size| bits <= size.bits.min && size.span == self.target[class].span);
        ensure(fits, "a spill is too small")?;
        Ok(Cells { spill: Some(spill), first: 0, span: self.target[class].span })
    }

    fn bits(&self, class: ClassId) -> u32 {
        self.target[class].bits.min
    }

    /// The cells hold all of `value` that a read of `bits` bits sees.
    fn holds(&self, cells: Cells, value: Value, bits: u32) -> Verdict {
        self.holds_within(cells, 0..cells.span, value, bits)
    }

    /// Some of them do.
    fn holds_within(&self, cells: Cells, mut units: Range<u8>, value: Value, bits: u32) -> Verdict {
        let bits = bits.min(self.bits(self.function.class_of(value)));
        let has = |unit: u8| {
            let mut facts = self.lists.facts(self.state.get(cells, unit));
            facts.any(|fact| (fact.value, fact.unit) == (value, unit) && fact.bits >= bits)
        };
        ensure(units.all(has), "a place does not hold the value that is read from it")
    }

    fn all_in_place(&self, values: &[(Value, Register)]) -> Verdict {
        let in_place = |&(value, register): &(Value, Register)| {
            self.holds(self.cells(register, self.function.class_of(value)), value, u32::MAX)
        };
        values.iter().try_for_each(in_place)
    }

    fn define(&mut self, value: Value, register: Register, class: ClassId) {
        // An instruction writes no more than its class, and the rest of the value is unspecified anyway.
        let bits = self.bits(self.function.class_of(value));
        let cells = self.cells(register, class);
        for unit in 0..cells.span {
            self.state.set(cells, unit, self.lists.with(List::default(), Fact { value, unit, bits }));
        }
    }

    fn clobber(&mut self, instruction: Option<InstructionId>) {
        for &register in instruction.iter().flat_map(|&id| &self.target[id].clobbers) {
            self.state.units[self.units.number(register)] = List::default();
        }
    }

    /// A step that the allocator put in.
    fn inserted(&mut self, step: &Step) -> Verdict {
        let moves = |class| self.target.frame.moves(class);
        let (class, from, to, instruction) = match *step {
            Step::Copy { class, from, to } => {
                (class, self.cells(from, class), self.cells(to, class), moves(class).copy)
            }
            Step::Spill { class, from, to } => {
                (class, self.cells(from, class), self.spill_cells(to, self.bits(class), class)?, moves(class).store)
            }
            Step::Reload { class, from, to } => {
                (class, self.spill_cells(from, self.bits(class), class)?, self.cells(to, class), moves(class).load)
            }
            Step::Make { constant, maker, to } => {
                ensure(self.function.constant_of(constant).is_some(), "it is no constant")?;
                self.clobber(maker.instruction());
                self.define(constant, to, self.function.class_of(constant));
                return self.is_usable(to, self.function.class_of(constant));
            }
            Step::Run { .. } | Step::Call { .. } => return Err("it stands for a statement"),
        };
        if let Step::Copy { to, .. } | Step::Reload { to, .. } = *step {
            self.is_usable(to, class)?;
        }
        ensure(self.target[class].kind == ClassKind::Data, "implicit state cannot be moved")?;
        let (bits, mut contents) = (self.bits(class), SmallVec::<[List; 8]>::new());
        for unit in 0..from.span {
            contents.push(self.lists.map(self.state.get(from, unit), |_, it| [Fact { bits: it.bits.min(bits), ..it }]));
        }
        self.clobber(instruction);
        contents.iter().zip(0..).for_each(|(&list, unit)| self.state.set(to, unit, list));
        Ok(())
    }

    /// A move may write any register that some class of the same shape allocates.
    fn is_usable(&self, register: Register, class: ClassId) -> Verdict {
        let span = self.target[class].span;
        let mut alike =
            self.target.classes.iter().filter(|other| (other.bank, other.span) == (self.target[class].bank, span));
        let is_allocatable =
            alike.any(|other| other.bank == register.bank && other.allocatable.contains(&register.unit));
        ensure(is_allocatable, "the register is reserved")
    }

    fn run(
        &mut self,
        id: InstructionId,
        operands: &[Operand],
        value: Option<Value>,
        places: &[Place],
        register: Option<Register>,
    ) -> Verdict {
        let instruction = &self.target[id];
        let count = instruction.inputs.len();
        ensure(operands.len() == count && places.len() == count, "the inputs are miscounted")?;
        let in_memory = places.iter().filter(|place| matches!(place, Place::Address { .. } | Place::Memory(_)));
        ensure(in_memory.count() <= 1, "two operands are in memory")?;
        let read = self.inputs(instruction, operands, places).or_else(|fault| {
            let (a, b) = instruction.commutes.ok_or(fault)?;
            let mut swapped = SmallVec::<[Operand; 4]>::from_slice(operands);
            swapped.swap(a, b);
            self.inputs(instruction, &swapped, places).map_err(|_| fault)
        })?;

        self.clobber(Some(id));
        let (value, register, output) = match (value, register, instruction.output) {
            (Some(value), Some(register), Some(output)) => (value, register, output),
            (None, None, None) => return Ok(()),
            _ => return Err("the output is missing"),
        };
        match output.constraint {
            Constraint::Fixed(fixed) => ensure(register == fixed, "the output is not in its fixed register")?,
            Constraint::Tied(input) => {
                ensure(places[input] == Place::Register(register), "the output is not in its tied register")?;
                let shares = |(other, (kind, place)): (usize, (&Input, &Place))| match (kind.class(), *place) {
                    (Some(class), Place::Register(own)) if other != input => {
                        self.cells(own, class).units() & self.cells(register, output.class).units() != 0
                    }
                    _ => false,
                };
                let is_apart = !instruction.apart || !instruction.inputs.iter().zip(places).enumerate().any(shares);
                ensure(is_apart, "the tied output overlaps another input")?;
            }
            Constraint::Free | Constraint::EarlyClobber => {
                let written = self.chosen_cells(register, output.class)?;
                self.avoids_clobbers(instruction, output.class, written.units())?;
                let is_apart = output.constraint == Constraint::Free || written.units() & read == 0;
                ensure(is_apart, "the early output overlaps an input")?;
            }
        }
        self.define(value, register, output.class);
        Ok(())
    }

    /// Checks every input, and gives the register units that are read.
    fn inputs(&self, instruction: &Instruction, operands: &[Operand], places: &[Place]) -> Result<Units, Fault> {
        let mut read = 0;
        let mut in_register = |value: Value, register: Register, class: ClassId, fixed: Option<Register>| {
            ensure(fixed.is_none_or(|fixed| fixed == register), "an input is not in its fixed register")?;
            let cells = if fixed.is_some() { self.cells(register, class) } else { self.chosen_cells(register, class)? };
            self.avoids_clobbers(instruction, class, if fixed.is_some() { 0 } else { cells.units() })?;
            read |= cells.units();
            // What takes a part out of a larger register reads only that part.
            let part =
                instruction.projects.zip(instruction.output).map(|(unit, it)| unit..unit + self.target[it.class].span);
            self.holds_within(
                cells,
                part.filter(|part| part.end <= cells.span).unwrap_or(0..cells.span),
                value,
                self.bits(class),
            )
        };
        for ((&input, &operand), &place) in instruction.inputs.iter().zip(operands).zip(places) {
            match (input, operand, place) {
                (Input::Immediate { .. }, Operand::Immediate(a), Place::Immediate(b)) if a == b => {}
                (Input::Register { class, fixed, .. }, Operand::Register(value), Place::Register(register)) => {
                    in_register(value, register, class, fixed)?;
                }
                (Input::Register { memory: Some(access), .. }, Operand::Register(value), Place::Memory(named)) => {
                    match self.function.constant_of(named) {
                        Some(Constant::Bytes(bytes)) if named == value && access.bytes as usize <= bytes.len() => {}
                        _ => {
                            let spill = self.allocated.spill_of[named.index()].ok_or("the operand has no spill")?;
                            let cells = self.spill_cells(spill, access.bytes * 8, self.function.class_of(value))?;
                            self.holds(cells, value, access.bytes * 8)?;
                        }
                    }
                }
                (
                    Input::Address | Input::Register { memory: Some(_), .. },
                    Operand::Address(address),
                    Place::Address { base, index, offset },
                ) if offset == address.offset && index.map(|index| index.1) == address.index.map(|index| index.1) => {
                    let word = self.target.frame.word;
                    match (address.base, base) {
                        (Base::Register(value), Anchor::Register(register)) => {
                            in_register(value, register, word, None)?
                        }
                        (Base::Slot(a), Anchor::Slot(b)) if a == b => {}
                        (Base::Incoming, Anchor::Incoming) | (Base::Outgoing, Anchor::Outgoing) => {}
                        _ => return Err("the address has another base"),
                    }
                    if let Some(((value, _), (register, _))) = address.index.zip(index) {
                        in_register(value, register, word, None)?;
                    }
                }
                _ => return Err("a place cannot stand for its operand"),
            }
        }
        Ok(read)
    }

    fn avoids_clobbers(&self, instruction: &Instruction, class: ClassId, units: Units) -> Verdict {
        let is_clear = self.units.set(&instruction.clobbers) & units == 0;
        ensure(is_clear || self.target[class].kind == ClassKind::State, "an operand is in a clobbered register")
    }

    fn call(&mut self, call: &Call, pointer: Option<Register>) -> Verdict {
        self.all_in_place(&call.arguments)?;
        match (&call.callee, pointer) {
            (Callee::Direct(_), None) => {}
            (Callee::Indirect(value), Some(register)) => self.all_in_place(&[(*value, register)])?,
            _ => return Err("it calls something else"),
        }
        let changed = self.units.all() & !self.units.set(&call.preserved);
        members(changed).for_each(|unit| self.state.units[unit] = List::default());
        call.results.iter().for_each(|&(value, register)| self.define(value, register, self.function.class_of(value)));
        Ok(())
    }

    /// What held an argument now holds its parameter, and what held the parameter's last value no longer does.
    fn bind(&mut self, parameters: &[Value], arguments: &[Value]) {
        let mut becomes: SmallVec<[(Value, Value); 16]> =
            arguments.iter().copied().zip(parameters.iter().copied()).collect();
        let mut rebound = SmallVec::<[Value; 16]>::from_slice(parameters);
        becomes.sort_unstable();
        rebound.sort_unstable();
        let bits = |value: Value| self.target[self.function.class_of(value)].bits.min;
        let bound = |fact: Fact| {
            let own = &becomes[becomes.partition_point(|it| it.0 < fact.value)..];
            let kept = move |parameter: Value| if fact.bits >= bits(fact.value) { bits(parameter) } else { fact.bits };
            let own = own.iter().take_while(move |it| it.0 == fact.value);
            let stays = rebound.binary_search(&fact.value).is_err().then_some(fact);
            stays.into_iter().chain(own.map(move |&(_, value)| Fact { value, bits: kept(value), ..fact }))
        };
        if !parameters.is_empty() {
            self.state.lists().for_each(|list| *list = self.lists.map(*list, |_, fact| bound(fact)));
        }
    }
}
