//! What the allocator knows of a function before it starts: where each value is read, which register it would like,
//! which registers are spoken for where, and how many are in use. All of it is advice; none bears on correctness.

use std::ops::Range;

use crate::context::Context;
use crate::facts::Form;
use crate::liveness::{Liveness, Point, Pressure, peak};
use crate::ssa::{Callee, Exit, Function, Operand, Statement, Value};
use crate::units::{UNITS, Unit, Units, members};

pub(super) struct Survey {
    values: Vec<Outlook>,
    uses: Vec<Use>,
    /// By unit, and then in order.
    claims: Vec<Claim>,
    claims_on: [(u32, u32); UNITS],
    pub ever_claimed: Units,
    /// The values that statements write and that have a goal, with where they are written, in order.
    aimed: Vec<(Point, Value)>,
    /// Of each point, if the function has a loop.
    growth: Vec<Pressure>,
}

/// What lies ahead of one value.
pub(super) struct Outlook {
    /// In [`Survey::uses`], in order.
    uses: Range<u32>,
    /// The point after the last use that memory would not serve, or zero.
    pub needed_until: Point,
    pub goal: Option<Goal>,
    /// The last value that takes over its register, by tied outputs and forward jumps.
    pub heir: Value,
    /// Of the block that settled those two.
    weight: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub at: Point,
    /// The first use from this one on that memory would not serve.
    pub next_need: Option<Point>,
    pub block: u32,
    pub kind: UseKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UseKind {
    Register,
    /// A memory operand would do as well.
    Foldable,
    /// The register is overwritten, so a value that lives on is copied, and a load would do as well as the copy.
    Overwritten,
    Argument(Value),
}

#[derive(Clone, Copy)]
pub(super) enum Goal {
    Register(Unit),
    /// Whichever register this block parameter has.
    Parameter(Value),
}

/// A point at which a unit is clobbered, or must hold some value. Implicit state has no choice, and so no claims.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    unit: Unit,
    pub at: Point,
    pub by: Option<Value>,
}

impl Survey {
    pub fn new(context: &Context, function: &Function, liveness: &Liveness) -> Survey {
        // The walk fills each value's part of `uses` from its end.
        let (loops, mut count) = (&context.loops, 0);
        let outlook = |(value, reads)| {
            count += reads;
            Outlook { uses: count..count, needed_until: 0, goal: None, heir: Value::new(value), weight: 0 }
        };
        let values = liveness.reads().enumerate().map(outlook).collect();
        let survey = Survey {
            values,
            uses: vec![Use { at: 0, next_need: None, block: 0, kind: UseKind::Register }; count as usize],
            claims: Vec::new(),
            claims_on: [(0, 0); UNITS],
            ever_claimed: 0,
            aimed: Vec::with_capacity(16),
            growth: if loops.exist() { liveness.growth(function, context.target) } else { Vec::new() },
        };
        let mut walk = Walk { context, function, liveness, survey, block: 0, weight: 0, at: 0, loop_start: 0 };
        for (index, block) in function.blocks.iter().enumerate().rev() {
            (walk.block, walk.weight, walk.at) = (index as u32, block.weight, liveness.start(index + 1) - 2);
            walk.loop_start = loops.around(index).map_or(1, |blocks| liveness.start(blocks.start));
            walk.exit(&block.exit, index);
            for statement in block.statements.iter().rev() {
                walk.at -= 2;
                walk.statement(statement);
            }
            loops.predecessors(index).iter().filter(|&&from| from >= index).for_each(|&from| walk.come_round(from));
        }
        let mut survey = walk.survey;
        survey.aimed.reverse();
        survey.claims.sort_by_key(|claim| (claim.unit, claim.at));
        let mut start = 0;
        for claims in survey.claims.chunk_by(|a, b| a.unit == b.unit) {
            survey.claims_on[claims[0].unit.index()] = (start, start + claims.len() as u32);
            start += claims.len() as u32;
        }
        survey
    }

    #[inline]
    pub fn of(&self, value: Value) -> &Outlook {
        &self.values[value.index()]
    }

    #[inline]
    pub fn is_read(&self, value: Value) -> bool {
        !self.of(value).uses.is_empty()
    }

    /// The uses of a value from a point on.
    #[inline]
    pub fn uses_from(&self, value: Value, from: Point) -> &[Use] {
        let uses = &self.uses[self.of(value).uses.start as usize..self.of(value).uses.end as usize];
        &uses[uses.partition_point(|it| it.at < from)..]
    }

    /// The claims on a unit from a point on.
    #[inline]
    pub fn claims_from(&self, unit: Unit, from: Point) -> &[Claim] {
        let (start, end) = self.claims_on[unit.index()];
        let claims = &self.claims[start as usize..end as usize];
        &claims[claims.partition_point(|claim| claim.at < from)..]
    }

    /// The values that are written within these points and have a goal.
    pub fn aimed_within(&self, points: Range<Point>) -> impl Iterator<Item = &(Point, Value)> {
        let aimed = &self.aimed[self.aimed.partition_point(|it| it.0 < points.start)..];
        aimed.iter().take_while(move |it| it.0 < points.end)
    }

    /// The most units that a loop's own values take at once, leaving out those that are live on entry.
    pub fn own_pressure(&self, points: Range<Point>) -> Pressure {
        peak(&mut Pressure::default(), &self.growth[points.start as usize + 1..points.end as usize])
    }
}

/// Goes through the function backward, so that a value's goal is known before those of its operands.
struct Walk<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    liveness: &'a Liveness,
    survey: Survey,
    block: u32,
    weight: u64,
    at: Point,
    /// Outside any loop, the first point at which anything is written.
    loop_start: Point,
}

impl Walk<'_> {
    fn exit(&mut self, exit: &Exit, block: usize) {
        match exit {
            Exit::Jump(to, arguments) => {
                for (&argument, &parameter) in arguments.iter().zip(&self.function.blocks[to.index()].parameters) {
                    self.read(argument, UseKind::Argument(parameter));
                    if to.index() > block {
                        self.pass_on(argument, Some(Goal::Parameter(parameter)), parameter);
                    } else if argument != parameter {
                        // What is wanted of the value after the loop is wanted of the parameter that it shares with.
                        self.suggest(parameter, self.survey.of(argument).goal);
                        self.aim(argument, Some(Goal::Parameter(parameter)), argument);
                    }
                }
            }
            Exit::Branch { instruction, inputs, .. } => self.run(self.context.facts.form(*instruction), inputs, None),
            Exit::Return(results) => {
                results.iter().for_each(|&(value, register)| self.read_at(value, self.context.units.unit(register)));
            }
            Exit::Unreachable => {}
        }
    }

    /// A value that must be in some register, and then goes round a loop, wants its parameter there too.
    fn come_round(&mut self, latch: usize) {
        let Exit::Jump(header, arguments) = &self.function.blocks[latch].exit else { return };
        for (&argument, &parameter) in arguments.iter().zip(&self.function.blocks[header.index()].parameters) {
            if let goal @ Some(Goal::Register(_)) = self.survey.of(argument).goal {
                self.suggest(parameter, goal);
            }
        }
    }

    #[inline]
    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Run { instruction, inputs, output, .. } => {
                output.iter().for_each(|&output| self.write(output));
                self.run(self.context.facts.form(*instruction), inputs, *output);
            }
            Statement::Call(call) => {
                let units = &self.context.units;
                call.results.iter().rev().for_each(|&(value, _)| self.write(value));
                call.arguments.iter().for_each(|&(value, register)| self.read_at(value, units.unit(register)));
                if let Callee::Indirect(pointer) = call.callee {
                    self.read(pointer, UseKind::Register);
                }
                self.claim(units.all() & !units.set(&call.preserved), self.at + 1, None);
            }
        }
    }

    #[inline(always)]
    fn run(&mut self, form: &Form, inputs: &[Operand], output: Option<Value>) {
        let may_fold = form.folds && !inputs.iter().any(|input| matches!(input, Operand::Address(_)));
        for (index, port) in form.inputs.iter().enumerate() {
            let operand = &inputs[index];
            match (operand, port.fixed) {
                (&Operand::Register(value), None) if may_fold || form.tied.is_some() => {
                    self.read(value, self.kind(form, inputs, index, value, may_fold));
                }
                (&Operand::Register(value), Some(register)) if !register.is_in(self.context.facts.states) => {
                    self.read_at(value, register);
                }
                (&Operand::Register(value), _) => self.read(value, UseKind::Register),
                _ => operand.each_value(|value| self.read(value, UseKind::Register)),
            }
        }
        if form.spoils & !self.context.facts.states != 0 {
            self.claim(form.clobbers, self.at + 1, None);
            if let Some(outlet) = form.output.filter(|_| form.tied.is_none())
                && let Some(register) = outlet.fixed
            {
                self.claim(register.span(self.context.target[outlet.class].span), self.at + 1, output);
            }
        }
        if let Some(output) = output.filter(|_| form.tied.is_some_and(|tied| form.inputs[tied].fixed.is_none())) {
            form.each_overwritten(inputs, |value| self.pass_on(value, self.survey.of(output).goal, output));
        }
    }

    #[inline]
    fn kind(&self, form: &Form, inputs: &[Operand], index: usize, value: Value, may_fold: bool) -> UseKind {
        let info = &self.function.values[value.index()];
        let folds = |place: usize| may_fold && form.inputs[place].reads_from_memory(info);
        // A partner from outside the loop has more need of the other place.
        let may_swap = |&(_, other): &(usize, Value)| self.liveness.hull(other).start >= self.loop_start;
        if folds(index) {
            return UseKind::Foldable;
        }
        match form.partner(inputs, index).filter(may_swap) {
            Some((other, _)) if folds(other) => UseKind::Foldable,
            None if form.tied == Some(index) => UseKind::Overwritten,
            _ => UseKind::Register,
        }
    }

    #[inline]
    fn write(&mut self, value: Value) {
        if self.survey.of(value).goal.is_some() {
            self.survey.aimed.push((self.at + 1, value));
        }
    }

    #[inline(always)]
    fn read(&mut self, value: Value, kind: UseKind) {
        let (outlook, uses) = (&mut self.survey.values[value.index()], &mut self.survey.uses);
        let next_need = if kind == UseKind::Foldable {
            (outlook.needed_until != 0).then(|| uses[outlook.uses.start as usize].next_need).flatten()
        } else {
            outlook.needed_until = outlook.needed_until.max(self.at + 1);
            Some(self.at)
        };
        outlook.uses.start -= 1;
        uses[outlook.uses.start as usize] = Use { at: self.at, next_need, block: self.block, kind };
    }

    fn read_at(&mut self, value: Value, register: Unit) {
        self.read(value, UseKind::Register);
        self.claim(register.span(self.context.target[self.function.class_of(value)].span), self.at, Some(value));
        self.aim(value, Some(Goal::Register(register)), self.survey.of(value).heir);
    }

    fn claim(&mut self, units: Units, at: Point, by: Option<Value>) {
        let units = units & !self.context.facts.states;
        self.survey.ever_claimed |= units;
        members(units).for_each(|unit| self.survey.claims.push(Claim { unit: Unit::new(unit), at, by }));
    }

    /// If `value` ends here, `successor` would best have its register.
    fn pass_on(&mut self, value: Value, goal: Option<Goal>, successor: Value) {
        if !self.liveness.is_live(value, self.at + 1) && self.function.constant_of(value).is_none() {
            self.aim(value, goal, self.survey.of(successor).heir);
        }
    }

    fn aim(&mut self, value: Value, goal: Option<Goal>, heir: Value) {
        let outlook = &mut self.survey.values[value.index()];
        if self.weight >= outlook.weight {
            (outlook.weight, outlook.goal, outlook.heir) = (self.weight, goal.or(outlook.goal), heir);
        }
    }

    /// Gives a parameter a goal, unless it has one.
    fn suggest(&mut self, parameter: Value, goal: Option<Goal>) {
        let outlook = &mut self.survey.values[parameter.index()];
        outlook.goal = outlook.goal.or(goal);
    }
}
