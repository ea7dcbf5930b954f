//! Register allocation for every target, in one walk over the blocks.
//!
//! At each point a value is in one register or in none, and if in none, it is in its spill or is a constant. An
//! instruction's operands are placed as its constraints demand, and the difference between the places before and after
//! is one parallel move. When registers run out, the value that is needed furthest ahead gives way. A loop's header
//! settles what stays in registers all the way round, so that the rest is stored before the loop and not in it.
//!
//! Nothing here is trusted: [`crate::check`] goes over the result.

mod apart;
mod arrange;
mod choose;
mod entry;
mod in_place;
mod parallel;
mod resolve;
mod spills;
mod statement;
mod survey;

use std::collections::BTreeMap;
use std::ops::Range;

use lanelaw_model::register::Register;
use smallvec::SmallVec;

use crate::Error;
use crate::allocated::{Allocated, Place, Places, Step};
use crate::context::Context;
use crate::facts::Form;
use crate::liveness::{Liveness, Point};
use crate::ssa::{Exit, Function, Operand, Statement, Value, ValueInfo};
use crate::units::{UNITS, Unit, Units};
use survey::Survey;

/// How many units of each bank a loop leaves for the operands that it loads as it goes. The best number depends on
/// where those fall, so each is tried.
const SLACKS: [i32; 3] = [1, 0, 2];

/// The allocations that are worth comparing. There is one at least, and no more than `most`.
pub(crate) fn allocations(context: &Context, function: &Function, most: usize) -> Vec<Result<Allocated, Error>> {
    let liveness = &Liveness::new(function, &context.reach);
    let survey = &Survey::new(context, function, liveness);
    let (blocks, mut results) = (function.blocks.len(), Vec::with_capacity(1));
    let points = liveness.start(blocks) as usize;
    // With packets, more registers to rotate through can pay for saving them.
    let lavish = context.target.frame.packets.iter().map(|_| (SLACKS[0], true));
    for (slack, is_lavish) in lavish.chain(SLACKS.map(|slack| (slack, false))).take(most) {
        let holding = |(value, info): (usize, &ValueInfo)| {
            let (value, is_constant) = (Value::new(value), info.constant.is_some());
            Holding {
                span: context.target[info.class].span,
                is_constant,
                is_read: survey.is_read(value),
                until: if is_constant { survey.of(value).needed_until } else { liveness.hull(value).end },
                has_gaps: liveness.has_gaps(value),
                ..Holding::default()
            }
        };
        let mut allocator = Allocator {
            context,
            function,
            liveness,
            survey,
            slack,
            slack_mattered: false,
            values: function.values.iter().enumerate().map(holding).collect(),
            holders: [Value::new(0); UNITS],
            occupied: 0,
            used: if is_lavish { context.preserved } else { 0 },
            freed: [0; UNITS],
            projection: None,
            moved: Vec::with_capacity(8),
            placed: Vec::with_capacity(8),
            wanted: BTreeMap::new(),
            wanted_until: [0; UNITS],
            ever_wanted: 0,
            now: 0,
            inputs_are_placed: false,
            innermost: None,
            pinned: Vec::new(),
            visits: Vec::with_capacity(blocks),
            residents: Vec::with_capacity(24 * blocks),
            steps: Vec::with_capacity(points / 2),
            drafts: Vec::with_capacity(points),
            moves: Vec::with_capacity(32),
            places: Vec::with_capacity(2 * points),
            has_spills: false,
        };
        results.push((0..blocks).try_for_each(|block| allocator.block(block)).and_then(|()| allocator.resolve()));
        if !allocator.slack_mattered && !is_lavish {
            break;
        }
    }
    results
}

struct Allocator<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    liveness: &'a Liveness,
    survey: &'a Survey,
    slack: i32,
    slack_mattered: bool,

    values: Vec<Holding>,
    /// Of the units that are occupied.
    holders: [Value; UNITS],
    occupied: Units,
    /// Every unit that has held anything so far, or that costs nothing more to use.
    used: Units,
    /// When each unit that is free was given up.
    freed: [Point; UNITS],
    /// The output of the current instruction, if that takes part of a pair, with the pair and the unit that it takes.
    projection: Option<(Value, Value, u8)>,
    /// The values that have changed their home for the current instruction.
    moved: Vec<Value>,
    /// What the current instruction finds where. A register here need not be the value's home.
    placed: Vec<(Value, Unit)>,
    /// The points at which a unit is the goal of a value that is written there, and the one after the last.
    wanted: BTreeMap<(Unit, Point), Value>,
    wanted_until: [Point; UNITS],
    ever_wanted: Units,

    /// Where the current instruction reads, and whether only its output is left to place.
    now: Point,
    inputs_are_placed: bool,
    /// The points of the innermost loop, and the values from outside that it keeps in registers.
    innermost: Option<Range<Point>>,
    pinned: Vec<Value>,

    visits: Vec<Visit>,
    residents: Vec<Resident>,
    /// Those of the statements, and the code between them, each after so many of them.
    steps: Vec<Step>,
    drafts: Vec<(usize, Draft)>,
    moves: Vec<Move>,
    places: Vec<Place>,
    has_spills: bool,
}

/// How one value is held.
#[derive(Clone, Copy, Default)]
struct Holding {
    span: u8,
    is_constant: bool,
    is_read: bool,
    /// It is worth no register from this point on, unless it is a pinned constant, and may have gaps before.
    until: Point,
    has_gaps: bool,
    is_pinned: bool,
    home: Option<Unit>,
    /// Whether, while it is in a register, it is in its spill as well.
    stored: bool,
    /// If it has moved for the current instruction, its home before that.
    origin: Option<Option<Unit>>,
    /// For a block parameter.
    assigned: Assignment,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Assignment {
    #[default]
    Open,
    Register(Unit),
    Memory,
}

/// What the walk has left of one block.
#[derive(Default)]
struct Visit {
    /// In [`Allocator::residents`].
    entry: Range<usize>,
    exit: Range<usize>,
    /// In [`Allocator::steps`].
    steps: Range<usize>,
    /// In [`Allocator::drafts`]: its own, and those of its jump.
    drafts: [Range<usize>; 2],
}

#[derive(Clone, Copy)]
struct Resident {
    value: Value,
    register: Unit,
    span: u8,
    stored: bool,
}

/// Code as it stands before spills have their places.
enum Draft {
    /// A value has just been written. It is stored here if that is cheaper than at all its [`Draft::Evicted`]s.
    Written(Value, Unit),
    Evicted(Value, Unit),
    /// These of [`Allocator::moves`] all at once, leaving the other `live` units alone.
    Moves {
        moves: Range<usize>,
        live: Units,
    },
}

#[derive(Clone, Copy)]
struct Move {
    value: Value,
    /// `None` for a constant that is made anew, or a value that is in its spill only.
    from: Option<Unit>,
    /// The value itself, or the block parameter that it becomes.
    becomes: Value,
    /// `None` for the spill of `becomes`.
    to: Option<Unit>,
    /// Whether the value is in its own spill.
    stored: bool,
}

impl Allocator<'_> {
    fn block(&mut self, block: usize) -> Result<(), Error> {
        let (facts, code, first) = (self.context.facts, &self.function.blocks[block], self.drafts.len());
        let first_step = self.steps.len();
        self.enter(block);
        let entry = self.note_residents();
        // The statement that follows the parts of a whole is placed by itself.
        let (mut rest, mut follows_parts) = (&code.statements[..], false);
        while let [statement, others @ ..] = rest {
            match statement {
                Statement::Run { instruction, inputs, output, .. } => {
                    let form = facts.form(*instruction);
                    if let Some(parts) = form.projects.filter(|_| !follows_parts).and_then(|_| self.take_apart(rest)) {
                        (rest, follows_parts) = (&rest[parts..], true);
                        continue;
                    }
                    self.projection = form.projects.and_then(|unit| Some(((*output)?, inputs[0].value()?, unit)));
                    self.run(form, inputs, *output)?;
                }
                Statement::Call(call) => self.call(call)?,
            }
            (rest, follows_parts) = (others, false);
        }
        match &code.exit {
            Exit::Branch { instruction, inputs, .. } => self.run(facts.form(*instruction), inputs, None)?,
            Exit::Return(results) => self.hand_over(results),
            Exit::Jump(to, arguments) => self.propose(&self.function.blocks[to.index()].parameters, arguments),
            Exit::Unreachable => {}
        }
        self.now = self.liveness.start(block + 1) - 2;
        let is_unchanged = code.statements.is_empty() && matches!(code.exit, Exit::Jump(..));
        let exit = if is_unchanged { entry.clone() } else { self.note_residents() };
        self.visits.push(Visit {
            entry,
            exit,
            steps: first_step..self.steps.len(),
            drafts: [first..self.drafts.len(), 0..0],
        });
        Ok(())
    }

    #[inline]
    fn run(&mut self, form: &Form, operands: &[Operand], output: Option<Value>) -> Result<(), Error> {
        if output.is_some() != form.output.is_some() {
            let name = &self.context.target[form.id].name;
            return Err(Error::Internal(format!("`{name}` and its statement differ in output")));
        }
        self.now += 2;
        let (arrangement, first) = (self.arrange(form, operands, output), self.places.len());
        let mut swapped: SmallVec<[Operand; 4]>;
        let inputs = if let Some((a, b)) = form.commutes.filter(|_| arrangement.is_swapped) {
            swapped = SmallVec::from_slice(operands);
            swapped.swap(a, b);
            &swapped
        } else {
            operands
        };
        let register = match self.run_in_place(form, inputs, arrangement.folded, output) {
            Some(register) => register,
            None => self.run_with_moves(form, inputs, arrangement.folded, output)?,
        };
        let (inputs, written) =
            (Places::new(first..self.places.len()), register.map(|register| self.register(register)));
        self.steps.push(Step::Run { instruction: form.id, inputs, output: written });
        if let Some((value, register)) = output.zip(register) {
            self.define(value, register);
        }
        Ok(())
    }

    #[inline]
    fn of(&self, value: Value) -> &Holding {
        &self.values[value.index()]
    }

    #[inline]
    fn of_mut(&mut self, value: Value) -> &mut Holding {
        &mut self.values[value.index()]
    }

    #[inline]
    fn register(&self, register: Unit) -> Register {
        self.context.facts.register(register)
    }

    #[inline]
    fn units(&self, value: Value, register: Unit) -> Units {
        register.span(self.of(value).span)
    }

    /// Whether a value that has been written is worth a register at a point. A constant is, as long as anything may
    /// want it in one.
    #[inline(always)]
    fn lives(&self, value: Value, at: Point) -> bool {
        let holding = self.of(value);
        if at < holding.until {
            !holding.has_gaps || self.liveness.is_live(value, at)
        } else {
            holding.is_pinned & holding.is_constant
        }
    }

    /// Takes from `units` all those of the value that holds the lowest, and gives that value. All are occupied.
    #[inline(always)]
    fn next_holder(&self, units: &mut Units) -> Option<Resident> {
        let lowest = (*units != 0).then(|| Unit::new(units.trailing_zeros() as usize))?;
        let value = self.holders[lowest.index()];
        let &Holding { span, home, stored, .. } = self.of(value);
        let register = home.unwrap_or(lowest);
        *units &= if span == 1 { *units - 1 } else { !register.span(span) };
        Some(Resident { value, register, span, stored })
    }

    fn note_residents(&mut self) -> Range<usize> {
        let (first, mut units) = (self.residents.len(), self.occupied);
        while let Some(resident) = self.next_holder(&mut units) {
            self.residents.push(resident);
        }
        first..self.residents.len()
    }

    /// Takes a value's register from it, if it has one, and makes no code for that.
    #[inline]
    fn release(&mut self, value: Value) {
        let holding = &mut self.values[value.index()];
        if let Some(old) = holding.home.take() {
            old.each(holding.span, |unit| self.freed[unit.index()] = self.now);
            self.occupied &= !old.span(holding.span);
        }
    }

    /// Gives a value that has no register one that is free, and makes no code for that.
    #[inline(always)]
    fn settle(&mut self, value: Value, register: Unit) {
        let holding = &mut self.values[value.index()];
        holding.home = Some(register);
        register.each(holding.span, |unit| self.holders[unit.index()] = value);
        let units = register.span(holding.span);
        (self.occupied, self.used) = (self.occupied | units, self.used | units);
    }

    /// Puts a value that has just been written into its register.
    #[inline(always)]
    fn define(&mut self, value: Value, register: Unit) {
        self.of_mut(value).stored = false;
        if self.of(value).is_read {
            self.draft(Draft::Written(value, register));
            self.settle(value, register);
        } else {
            self.used |= self.units(value, register);
        }
    }

    #[inline(always)]
    fn draft(&mut self, draft: Draft) {
        self.drafts.push((self.steps.len(), draft));
    }

    fn evict(&mut self, value: Value, from: Unit) {
        self.draft(Draft::Evicted(value, from));
        self.has_spills = true;
    }
}
