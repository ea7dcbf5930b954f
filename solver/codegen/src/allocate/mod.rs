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
mod claims;
mod entry;
mod in_place;
mod parallel;
mod resolve;
mod spills;
mod statement;
mod stores;
mod survey;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use lanelaw_model::register::ClassId;
use smallvec::SmallVec;

use crate::Error;
use crate::allocated::{Allocated, Outcome, Place, Resident};
use crate::code::{Action, Code, Info, Point, Run, Span, Statement};
use crate::context::Context;
use crate::facts::Form;
use crate::liveness::{Life, Liveness};
use crate::ssa::{Exit, Function, Value};
use crate::units::{BANK_UNITS, UNITS, Unit, Units};
use arrange::Arrangement;
use survey::{Outlook, Survey, UseId};

/// How many units of each bank a loop leaves for the operands that it loads as it goes. The best number depends on
/// where those fall, so each is tried.
const SLACKS: [i32; 3] = [1, 0, 2];

/// So many statements, run once, mostly lose more packets by saving registers than they gain by having them.
const SHORT: usize = 72;

/// The allocations that are worth comparing. There is one at least, and no more than `most`.
pub(crate) fn allocations(context: &Context, code: &Code, most: usize) -> Vec<Result<Allocated, Error>> {
    let liveness = &Liveness::new(code, &context.reach);
    let survey = &Survey::new(context, code, liveness);
    let (function, blocks, mut results) = (code.function, code.function.blocks.len(), Vec::with_capacity(1));
    // With packets, more registers to rotate through can pay for saving them.
    let may_pay = most > 1 || context.loops.exist() || code.statements.len() > SHORT;
    let lavish = context.target.frame.packets.iter().filter(|_| may_pay).map(|_| (SLACKS[0], true));
    for (slack, is_lavish) in lavish.chain(SLACKS.map(|slack| (slack, false))).take(most) {
        let holding = |((info, outlook), life): ((&Info, &Outlook), &Life)| Holding {
            span: info.span,
            is_constant: info.is_constant(),
            is_read: outlook.first_use != UseId::default(),
            until: if info.is_constant() { outlook.needed_until } else { life.hull.end },
            has_gaps: life.has_gaps(),
            next_use: Cell::new(outlook.first_use),
            ..Holding::default()
        };
        let mut allocator = Allocator {
            context,
            code,
            function,
            liveness,
            survey,
            slack,
            slack_mattered: false,
            values: code.values.iter().zip(survey.outlooks()).zip(liveness.lives()).map(holding).collect(),
            holders: [Value::new(0); UNITS],
            occupied: 0,
            used: if is_lavish { context.preserved } else { 0 },
            freed: [0; UNITS + BANK_UNITS],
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
            drafts: Vec::with_capacity(8 + code.statements.len() / 2),
            written: Vec::with_capacity(code.values.len()),
            moves: Vec::with_capacity(32),
            places: vec![None; code.reads.len()],
            outcomes: Vec::with_capacity(code.statements.len()),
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
    code: &'a Code<'a>,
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
    /// When each unit that is free was given up. There is room for a whole bank after any.
    freed: [Point; UNITS + BANK_UNITS],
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
    /// The code between the statements, by the points that it comes before.
    drafts: Vec<(Point, Draft)>,
    /// Each value that is read, and the register that it was written to, in order.
    written: Vec<(Value, Unit)>,
    moves: Vec<Move>,
    places: Vec<Place>,
    outcomes: Vec<Outcome>,
    has_spills: bool,
}

/// How one value is held.
#[derive(Default)]
struct Holding {
    span: u8,
    is_constant: bool,
    is_read: bool,
    /// It is worth no register from this point on, unless it is a pinned constant, and may have gaps before.
    until: Point,
    has_gaps: bool,
    is_pinned: bool,
    /// No use before this one is still to come.
    next_use: Cell<UseId>,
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

/// What the registers hold at either end of one block, in [`Allocator::residents`].
struct Visit {
    entry: Range<usize>,
    exit: Range<usize>,
}

/// Those of an instruction, as they have been arranged.
#[derive(Clone, Copy)]
struct Operands<'a> {
    inputs: &'a [Value],
    /// Where their places start in [`Allocator::places`].
    first: usize,
    folded: Option<usize>,
    output: Option<Value>,
}

/// Units that ask for no alignment, which would double the size of a draft.
#[derive(Clone, Copy)]
#[repr(Rust, packed)]
struct Packed(Units);

/// Code as it stands before spills have their places.
enum Draft {
    Copy(ClassId, Unit, Unit),
    /// A value has lost its register. It is stored here, unless it is cheaper to do that once, where it is written.
    Evicted(Value, Unit),
    /// These of [`Allocator::moves`] all at once, leaving the other `live` units alone.
    Moves {
        moves: Span,
        live: Packed,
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
        self.enter(block);
        let (entry, statements) = (self.note_residents(), self.code.block(block));
        // The statement that follows the parts of a whole is placed by itself.
        let (mut rest, mut follows_parts) = (statements, false);
        while let [statement, others @ ..] = rest {
            let outcome = match statement.action {
                Action::Run(Run { form, output, .. }) => {
                    if let Some(parts) = form.projects.filter(|_| !follows_parts).and_then(|_| self.take_apart(rest)) {
                        (rest, follows_parts) = (&rest[parts..], true);
                        continue;
                    }
                    self.run(statement, form, output)?
                }
                Action::Call(call) => self.call(statement, call).map(|()| Outcome::default())?,
                Action::Leave => {
                    self.leave(block);
                    Outcome::default()
                }
            };
            self.outcomes.push(outcome);
            (rest, follows_parts) = (others, false);
        }
        let is_unchanged = statements.len() == 1 && matches!(self.function.blocks[block].exit, Exit::Jump(..));
        let exit = if is_unchanged { entry.clone() } else { self.note_residents() };
        self.visits.push(Visit { entry, exit });
        Ok(())
    }

    #[inline(never)]
    fn leave(&mut self, block: usize) {
        self.now += 2;
        match &self.function.blocks[block].exit {
            Exit::Return(results) => self.hand_over(results),
            Exit::Jump(to, arguments) => self.propose(&self.function.blocks[to.index()].parameters, arguments),
            Exit::Branch { .. } | Exit::Unreachable => {}
        }
    }

    #[inline(never)]
    fn run(&mut self, statement: &Statement, form: &Form, output: Option<Value>) -> Result<Outcome, Error> {
        if output.is_some() != form.output.is_some() {
            let name = &self.context.target[form.id()].name;
            return Err(Error::Internal(format!("`{name}` and its statement differ in output")));
        }
        self.now += 2;
        let (mut inputs, mut swapped): (_, SmallVec<[Value; 4]>);
        inputs = self.code.reads(statement);
        let Arrangement { is_swapped, folded } = self.arrange(form, inputs, output);
        if let Some((a, b)) = form.commutes().filter(|_| is_swapped) {
            swapped = SmallVec::from_slice(inputs);
            swapped.swap(a, b);
            inputs = &swapped;
        }
        let operands = Operands { inputs, first: statement.reads.range().start, folded, output };
        let register = match self.run_in_place(form, operands) {
            Some(register) => register,
            None => self.run_with_moves(form, operands)?,
        };
        if let Some((value, register)) = output.zip(register) {
            self.define(value, register);
        }
        Ok(Outcome { output: register, is_swapped })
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

    /// The first use of a value that is not before the current instruction.
    #[inline]
    fn next_use(&self, value: Value) -> UseId {
        let next = &self.of(value).next_use;
        next.set(self.survey.skip_to(next.get(), self.now));
        next.get()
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
        let (span, units) = (holding.span, register.span(holding.span));
        register.each(span, |unit| self.holders[unit.index()] = value);
        (self.occupied, self.used) = (self.occupied | units, self.used | units);
    }

    /// Puts a value that has just been written into its register.
    #[inline(always)]
    fn define(&mut self, value: Value, register: Unit) {
        let holding = self.of_mut(value);
        holding.stored = false;
        if holding.is_read {
            self.settle(value, register);
            self.written.push((value, register));
        } else {
            self.used |= self.units(value, register);
        }
    }

    #[inline(always)]
    fn draft(&mut self, draft: Draft) {
        self.drafts.push((self.now, draft));
    }

    /// Has the moves from this one on made at once.
    #[inline(always)]
    fn draft_moves(&mut self, first: usize, live: Units) {
        self.draft(Draft::Moves { moves: Span::new(first..self.moves.len()), live: Packed(live) });
    }

    fn evict(&mut self, value: Value, from: Unit) {
        self.draft(Draft::Evicted(value, from));
        self.has_spills = true;
    }
}
