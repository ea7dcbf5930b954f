//! Register allocation for every target, in one walk over the blocks.
//!
//! At each point a value is in one register or in none, and if in none, it is in its spill or is a constant. An
//! instruction's operands are placed as its constraints demand, and the difference between the places before and after
//! is one parallel move. When registers run out, the value that is needed furthest ahead gives way. A loop's header
//! settles what stays in registers all the way round, so that the rest is stored before the loop and not in it.
//!
//! Nothing here is trusted: [`crate::check`] goes over the result.

mod apart;
mod choose;
mod entry;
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
use crate::allocated::{Allocated, Step};
use crate::context::Context;
use crate::liveness::{Liveness, Point};
use crate::loops::Loops;
use crate::ssa::{Exit, Function, Statement, Value};
use crate::units::{Units, members};
use survey::Survey;

/// How many units of each bank a loop leaves for the operands that it loads as it goes. The best number depends on
/// where those fall, so each is tried.
const SLACKS: [i32; 3] = [1, 0, 2];

/// The allocations that are worth comparing. There is one at least, and no more than `most`.
pub(crate) fn allocations(
    context: &Context,
    function: &Function,
    loops: &Loops,
    most: usize,
) -> Vec<Result<Allocated, Error>> {
    let liveness = &Liveness::new(function, loops);
    let survey = &Survey::new(context, function, loops, liveness);
    let mut results = Vec::new();
    // With packets, more registers to rotate through can pay for saving them.
    let lavish = context.target.frame.packets.iter().map(|_| (SLACKS[0], true));
    for (slack, is_lavish) in lavish.chain(SLACKS.map(|slack| (slack, false))).take(most) {
        let (values, blocks) = (function.values.len(), function.blocks.len());
        let mut allocator = Allocator {
            context,
            function,
            loops,
            liveness,
            survey,
            slack,
            slack_mattered: false,
            holders: vec![None; context.units.count()],
            occupied: 0,
            used: if is_lavish { context.preserved } else { 0 },
            freed: vec![0; context.units.count()],
            projection: None,
            homes: vec![None; values],
            stored: vec![false; values],
            origins: Vec::new(),
            assigned: vec![Assignment::Open; values],
            wanted: BTreeMap::new(),
            ever_wanted: 0,
            now: 0,
            inputs_are_placed: false,
            innermost: None,
            pinned: Vec::new(),
            entries: vec![Vec::new(); blocks],
            exits: vec![Vec::new(); blocks],
            drafts: Vec::with_capacity(blocks),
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
    loops: &'a Loops,
    liveness: &'a Liveness,
    survey: &'a Survey,
    slack: i32,
    slack_mattered: bool,

    /// By unit.
    holders: Vec<Option<Value>>,
    occupied: Units,
    /// Every unit that has held anything so far, or that costs nothing more to use.
    used: Units,
    /// When each unit was last given up.
    freed: Vec<Point>,
    /// The output of the current instruction, if that takes part of a pair, with the pair and the unit that it takes.
    projection: Option<(Value, Value, u8)>,
    homes: Vec<Option<Register>>,
    /// Whether a value that is in a register is in its spill as well.
    stored: Vec<bool>,
    /// Where the values that have moved were before the current instruction.
    origins: Vec<(Value, Option<Register>)>,
    /// For block parameters.
    assigned: Vec<Assignment>,
    /// The points at which a unit is the goal of a value that is written there.
    wanted: BTreeMap<(usize, Point), Value>,
    ever_wanted: Units,

    /// Where the current instruction reads, and whether only its output is left to place.
    now: Point,
    inputs_are_placed: bool,
    /// The points of the innermost loop, and the values from outside that it keeps in registers.
    innermost: Option<Range<Point>>,
    pinned: Vec<Value>,

    entries: Vec<Vec<Resident>>,
    exits: Vec<Vec<Resident>>,
    drafts: Vec<Vec<Draft>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Assignment {
    Open,
    Register(Register),
    Memory,
}

#[derive(Clone, Copy)]
struct Resident {
    value: Value,
    register: Register,
    stored: bool,
}

/// Code as it stands before spills have their places.
enum Draft {
    /// A value has just been written. It is stored here if that is cheaper than at all its [`Draft::Evicted`]s.
    Written(Value, Register),
    Evicted(Value, Register),
    /// All at once, leaving the other `live` units alone.
    Moves {
        moves: Vec<Move>,
        live: Units,
    },
    Step(Step),
}

#[derive(Clone, Copy)]
struct Move {
    value: Value,
    /// `None` for a constant that is made anew, or a value that is in its spill only.
    from: Option<Register>,
    /// The value itself, or the block parameter that it becomes.
    becomes: Value,
    /// `None` for the spill of `becomes`.
    to: Option<Register>,
    /// Whether the value is in its own spill.
    stored: bool,
}

impl Allocator<'_> {
    fn block(&mut self, block: usize) -> Result<(), Error> {
        let code = &self.function.blocks[block];
        self.drafts.push(Vec::with_capacity(3 * code.statements.len() + 8));
        self.enter(block);
        let mut rest = &code.statements[..];
        loop {
            rest = &rest[self.take_apart(rest)..];
            let Some(statement) = rest.split_off_first() else { break };
            self.now += 2;
            match statement {
                Statement::Run { instruction, inputs, output, .. } => {
                    let unit = self.context.target[*instruction].projects;
                    self.projection = unit.and_then(|unit| Some(((*output)?, inputs[0].value()?, unit)));
                    self.run(*instruction, inputs, *output)?;
                }
                Statement::Call(call) => self.call(call)?,
            }
        }
        self.now += 2;
        match &code.exit {
            Exit::Branch { instruction, inputs, .. } => self.run(*instruction, inputs, None)?,
            Exit::Return(results) => self.hand_over(results),
            Exit::Jump(to, arguments) => self.propose(&self.function.blocks[to.index()].parameters, arguments),
            Exit::Unreachable => {}
        }
        self.exits[block] = self.residents();
        Ok(())
    }

    fn draft(&mut self, draft: Draft) {
        self.drafts.last_mut().expect("a block has been entered").push(draft);
    }

    fn units(&self, value: Value, register: Register) -> Units {
        self.context.units.of(register, self.function.class_of(value))
    }

    fn is_constant(&self, value: Value) -> bool {
        self.function.constant_of(value).is_some()
    }

    /// Whether a value is worth a register at a point. A constant is, as long as anything may want it in one.
    fn lives(&self, value: Value, at: Point) -> bool {
        if self.is_constant(value) {
            self.pinned.contains(&value) || self.survey.next_need(value, at).is_some()
        } else {
            self.liveness.is_live(value, at)
        }
    }

    /// The values that hold any of these units.
    fn holders_of(&self, units: Units) -> SmallVec<[Value; 16]> {
        let mut values: SmallVec<_> = members(units & self.occupied).filter_map(|unit| self.holders[unit]).collect();
        values.dedup();
        values
    }

    fn residents(&self) -> Vec<Resident> {
        let resident = |value: Value| {
            Some(Resident { value, register: self.homes[value.index()]?, stored: self.stored[value.index()] })
        };
        let mut residents = Vec::with_capacity(self.occupied.count_ones() as usize);
        residents.extend(self.holders_of(self.occupied).into_iter().filter_map(resident));
        residents
    }

    /// Gives a value a register that is free, or none, and makes no code for it.
    fn set_home(&mut self, value: Value, home: Option<Register>) {
        if let Some(old) = std::mem::replace(&mut self.homes[value.index()], home) {
            let units = self.units(value, old);
            members(units).for_each(|unit| (self.holders[unit], self.freed[unit]) = (None, self.now));
            self.occupied &= !units;
        }
        if let Some(new) = home {
            let units = self.units(value, new);
            members(units).for_each(|unit| self.holders[unit] = Some(value));
            self.occupied |= units;
            self.used |= units;
        }
    }

    /// Puts a value that has just been written into its register.
    fn define(&mut self, value: Value, register: Register) {
        self.stored[value.index()] = false;
        self.used |= self.units(value, register);
        self.draft(Draft::Written(value, register));
        if !self.survey.uses[value.index()].is_empty() {
            self.set_home(value, Some(register));
        }
    }
}
