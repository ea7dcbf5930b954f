//! What the allocator knows of a function before it starts: where each value is read, which register it would like,
//! which registers are spoken for where, and how many are in use. All of it is advice; none bears on correctness.

use std::ops::Range;

use super::claims::{Claim, Claims};
use crate::code::{Action, Code, Point, Run, Statement};
use crate::context::Context;
use crate::facts::{Demand, Form, Port};
use crate::liveness::{Liveness, Pressure, peak};
use crate::ssa::{Callee, Exit, Value};
use crate::units::{Unit, Units};

pub(super) struct Survey {
    values: Vec<Outlook>,
    /// The first ends the list of each value.
    uses: Vec<Use>,
    pub claims: Claims,
    /// The values that statements write and that have a goal, with where they are written, in order.
    aimed: Vec<(Point, Value)>,
    /// Of each point, if the function has a loop.
    growth: Vec<Pressure>,
}

/// What lies ahead of one value.
pub(super) struct Outlook {
    pub first_use: UseId,
    /// The point after the last use that memory would not serve, or zero.
    pub needed_until: Point,
    pub goal: Option<Goal>,
    /// The last value that takes over its register, by tied outputs and forward jumps.
    pub heir: Value,
    /// Of the block that settled those two.
    weight: u64,
}

/// In the list of all uses. The default stands for none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct UseId(u32);

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub at: Point,
    /// Of the same value.
    next: UseId,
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

impl Survey {
    pub fn new(context: &Context, code: &Code, liveness: &Liveness) -> Survey {
        let (loops, function, end) = (&context.loops, code.function, UseId::default());
        let outlook =
            |value| Outlook { first_use: end, needed_until: 0, goal: None, heir: Value::new(value), weight: 0 };
        let mut uses = Vec::with_capacity(code.reads.len() + 1);
        uses.push(Use { at: Point::MAX, next: end, next_need: None, block: 0, kind: UseKind::Register });
        let survey = Survey {
            values: (0..code.values.len()).map(outlook).collect(),
            uses,
            claims: Claims::new(),
            aimed: Vec::with_capacity(16),
            growth: if loops.exist() { liveness.growth(code) } else { Vec::new() },
        };
        let mut walk = Walk { context, code, liveness, survey, block: 0, weight: 0, at: 0, loop_start: 0 };
        for (index, block) in function.blocks.iter().enumerate().rev() {
            (walk.block, walk.weight, walk.at) = (index as u32, block.weight, code.start(index + 1));
            walk.loop_start = loops.around(index).map_or(1, |blocks| code.start(blocks.start));
            for statement in code.block(index).iter().rev() {
                walk.at -= 2;
                walk.statement(statement);
            }
            loops.predecessors(index).iter().filter(|&&from| from >= index).for_each(|&from| walk.come_round(from));
        }
        let mut survey = walk.survey;
        survey.aimed.reverse();
        survey.claims.index();
        survey
    }

    #[inline]
    pub fn of(&self, value: Value) -> &Outlook {
        &self.values[value.index()]
    }

    /// By value.
    pub fn outlooks(&self) -> &[Outlook] {
        &self.values
    }

    /// The first use from this one on that is not before a point.
    #[inline]
    pub fn skip_to(&self, mut id: UseId, from: Point) -> UseId {
        while self.uses[id.0 as usize].at < from {
            id = self.uses[id.0 as usize].next;
        }
        id
    }

    /// A use, and the later ones of its value.
    #[inline]
    pub fn uses(&self, mut id: UseId) -> impl Iterator<Item = &Use> {
        std::iter::from_fn(move || {
            let found = (id != UseId::default()).then(|| &self.uses[id.0 as usize])?;
            id = found.next;
            Some(found)
        })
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
    code: &'a Code<'a>,
    liveness: &'a Liveness,
    survey: Survey,
    block: u32,
    weight: u64,
    at: Point,
    /// Outside any loop, the first point at which anything is written.
    loop_start: Point,
}

impl Walk<'_> {
    fn leave(&mut self) {
        let block = self.block as usize;
        match &self.code.function.blocks[block].exit {
            Exit::Jump(to, arguments) => {
                for (&argument, &parameter) in arguments.iter().zip(&self.code.function.blocks[to.index()].parameters) {
                    self.read(argument, UseKind::Argument(parameter));
                    if to.index() > block {
                        self.pass_on(argument, Some(Goal::Parameter(parameter)), self.survey.of(parameter).heir);
                    } else if argument != parameter {
                        // What is wanted of the value after the loop is wanted of the parameter that it shares with.
                        self.suggest(parameter, self.survey.of(argument).goal);
                        self.aim(argument, Some(Goal::Parameter(parameter)), argument);
                    }
                }
            }
            Exit::Return(results) => {
                results.iter().for_each(|&(value, register)| self.read_at(value, self.context.units.unit(register)));
            }
            Exit::Branch { .. } | Exit::Unreachable => {}
        }
    }

    /// A value that must be in some register, and then goes round a loop, wants its parameter there too.
    fn come_round(&mut self, latch: usize) {
        let Exit::Jump(header, arguments) = &self.code.function.blocks[latch].exit else { return };
        for (&argument, &parameter) in arguments.iter().zip(&self.code.function.blocks[header.index()].parameters) {
            if let goal @ Some(Goal::Register(_)) = self.survey.of(argument).goal {
                self.suggest(parameter, goal);
            }
        }
    }

    #[inline(always)]
    fn statement(&mut self, statement: &Statement) {
        match statement.action {
            Action::Run(Run { form, output, .. }) => {
                output.into_iter().for_each(|output| self.write(output));
                self.run(form, self.code.reads(statement), output);
            }
            Action::Leave => self.leave(),
            Action::Call(call) => {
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
    fn run(&mut self, form: &Form, inputs: &[Value], output: Option<Value>) {
        for (index, (port, &value)) in form.ports.iter().zip(inputs).enumerate() {
            match port.demand {
                Demand::Register => self.read(value, UseKind::Register),
                Demand::Depends => self.read(value, self.kind(form, inputs, index, port)),
                Demand::Fixed(register) => self.read_at(value, register),
            }
        }
        if form.spoils_data {
            self.claim(form.clobbers, self.at + 1, None);
            if let Some(outlet) = form.output.filter(|_| form.tied().is_none())
                && let Some(register) = outlet.fixed
            {
                self.claim(register.span(outlet.span), self.at + 1, output);
            }
        }
        if let Some(output) = output.filter(|_| form.ties_freely) {
            let &Outlook { goal, heir, .. } = self.survey.of(output);
            form.each_overwritten(
                inputs,
                #[inline(always)]
                |value| self.pass_on(value, goal, heir),
            );
        }
    }

    #[inline(always)]
    fn kind(&self, form: &Form, inputs: &[Value], index: usize, port: &Port) -> UseKind {
        let info = self.code.of(inputs[index]);
        if port.reads_from_memory(info) {
            return UseKind::Foldable;
        }
        // A partner from outside the loop has more need of the other place.
        match port.partner().filter(|&other| self.liveness.hull(inputs[other]).start >= self.loop_start) {
            Some(other) if form.ports[other].reads_from_memory(info) => UseKind::Foldable,
            None if form.tied() == Some(index) => UseKind::Overwritten,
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
            uses[outlook.first_use.0 as usize].next_need
        } else {
            outlook.needed_until = outlook.needed_until.max(self.at + 1);
            Some(self.at)
        };
        let next = std::mem::replace(&mut outlook.first_use, UseId(uses.len() as u32));
        uses.push(Use { at: self.at, next, next_need, block: self.block, kind });
    }

    fn read_at(&mut self, value: Value, register: Unit) {
        self.read(value, UseKind::Register);
        self.claim(register.span(self.code.of(value).span), self.at, Some(value));
        self.aim(value, Some(Goal::Register(register)), self.survey.of(value).heir);
    }

    /// Implicit state has no choice, and so no claims.
    fn claim(&mut self, units: Units, at: Point, by: Option<Value>) {
        self.survey.claims.add(Claim { units: units & !self.context.facts.states, at, by });
    }

    /// If `value` ends here, what takes its place would best have its register.
    #[inline(always)]
    fn pass_on(&mut self, value: Value, goal: Option<Goal>, heir: Value) {
        if !self.liveness.is_live(value, self.at + 1) && !self.code.of(value).is_constant() {
            self.aim(value, goal, heir);
        }
    }

    #[inline(always)]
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
