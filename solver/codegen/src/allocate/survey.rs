//! What the allocator knows of a function before it starts: where each value is read, which register it would like,
//! which registers are spoken for where, and how many are in use. All of it is advice; none bears on correctness.

use std::ops::Range;

use lanelaw_model::instruction::{Constraint, InstructionId};
use lanelaw_model::register::{BankId, Register};
use smallvec::SmallVec;

use crate::context::Context;
use crate::liveness::{Liveness, Point};
use crate::loops::Loops;
use crate::operands::{overwritten, partner, tied_input};
use crate::ssa::{Callee, Exit, Function, Operand, Statement, Value};
use crate::units::{Units, members};

pub(super) struct Survey {
    /// Of each value, in order.
    pub uses: Vec<SmallVec<[Use; 2]>>,
    /// The points of those uses that memory would not serve.
    pub needs: Vec<SmallVec<[Point; 4]>>,
    pub goals: Vec<Option<Goal>>,
    /// The last value that takes over each value's register, by tied outputs and forward jumps.
    pub heirs: Vec<Value>,
    /// For each unit, in order, the points at which it is clobbered or must hold some value.
    pub claims: Vec<Vec<(Point, Option<Value>)>>,
    pub ever_claimed: Units,
    /// For each bank, the units in use at each point, if the function has a loop.
    pressure: Vec<Vec<i32>>,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub at: Point,
    pub weight: u64,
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
    Register(Register),
    /// Whichever register this block parameter has.
    Parameter(Value),
}

impl Survey {
    pub fn new(context: &Context, function: &Function, loops: &Loops, liveness: &Liveness) -> Survey {
        let (count, has_loops) =
            (function.values.len(), (0..function.blocks.len()).any(|block| loops.around(block).is_some()));
        let survey = Survey {
            uses: (0..count).map(|_| SmallVec::new()).collect(),
            ever_claimed: 0,
            needs: Vec::new(),
            goals: vec![None; count],
            heirs: (0..count).map(Value::new).collect(),
            claims: vec![Vec::new(); context.units.count()],
            pressure: if has_loops { liveness.pressure(function, context.target) } else { Vec::new() },
        };
        let goal_weights = vec![0; count];
        let mut walk = Walk { context, function, liveness, survey, goal_weights, weight: 0, at: 0, loop_start: None };
        for (index, block) in function.blocks.iter().enumerate().rev() {
            (walk.weight, walk.at) = (block.weight, liveness.statement(index, block.statements.len()));
            walk.loop_start = loops.around(index).map(|blocks| liveness.start(blocks.start));
            walk.exit(&block.exit, index);
            for statement in block.statements.iter().rev() {
                walk.at -= 2;
                walk.statement(statement);
            }
            loops.predecessors(index).iter().filter(|&&from| from >= index).for_each(|&from| walk.come_round(from));
        }
        let mut survey = walk.survey;
        survey.uses.iter_mut().for_each(|uses| uses.reverse());
        survey.claims.iter_mut().for_each(|claims| claims.sort_by_key(|&(at, _)| at));
        let needs = |uses: &SmallVec<[Use; 2]>| {
            let mut needs = SmallVec::new();
            uses.iter().filter(|it| it.kind != UseKind::Foldable).for_each(|it| needs.push(it.at));
            needs
        };
        survey.needs = survey.uses.iter().map(needs).collect();
        survey
    }

    pub fn uses_within(&self, value: Value, points: Range<Point>) -> &[Use] {
        let uses = &self.uses[value.index()];
        &uses[uses.partition_point(|u| u.at < points.start)..uses.partition_point(|u| u.at < points.end)]
    }

    pub fn next_need(&self, value: Value, from: Point) -> Option<Point> {
        let needs = &self.needs[value.index()];
        needs.get(needs.partition_point(|&at| at < from)).copied()
    }

    /// The claims on a unit from a point on.
    pub fn claims_from(&self, unit: usize, from: Point) -> &[(Point, Option<Value>)] {
        &self.claims[unit][self.claims[unit].partition_point(|&(at, _)| at < from)..]
    }

    /// The most units that a loop's own values take at once, leaving out those that are live on entry.
    pub fn own_pressure(&self, bank: BankId, points: Range<Point>) -> i32 {
        let pressure = &self.pressure[bank.index()][points.start as usize..points.end as usize];
        pressure.iter().max().map_or(0, |most| most - pressure[0])
    }
}

/// Goes through the function backward, so that a value's goal is known before those of its operands.
struct Walk<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    liveness: &'a Liveness,
    survey: Survey,
    goal_weights: Vec<u64>,
    weight: u64,
    at: Point,
    loop_start: Option<Point>,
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
                        let goals = &mut self.survey.goals;
                        goals[parameter.index()] = goals[parameter.index()].or(goals[argument.index()]);
                        self.aim(argument, Some(Goal::Parameter(parameter)), argument);
                    }
                }
            }
            Exit::Branch { instruction, inputs, .. } => self.run(*instruction, inputs, None),
            Exit::Return(results) => results.iter().for_each(|&(value, register)| self.read_at(value, register)),
            Exit::Unreachable => {}
        }
    }

    /// A value that must be in some register, and then goes round a loop, wants its parameter there too.
    fn come_round(&mut self, latch: usize) {
        let Exit::Jump(header, arguments) = &self.function.blocks[latch].exit else { return };
        for (argument, parameter) in arguments.iter().zip(&self.function.blocks[header.index()].parameters) {
            if let goal @ Some(Goal::Register(_)) = self.survey.goals[argument.index()] {
                self.survey.goals[parameter.index()] = self.survey.goals[parameter.index()].or(goal);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Run { instruction, inputs, output, .. } => self.run(*instruction, inputs, *output),
            Statement::Call(call) => {
                call.arguments.iter().for_each(|&(value, register)| self.read_at(value, register));
                if let Callee::Indirect(pointer) = call.callee {
                    self.read(pointer, UseKind::Register);
                }
                let units = &self.context.units;
                self.claim(units.all() & !units.set(&call.preserved), self.at + 1, None);
            }
        }
    }

    fn run(&mut self, id: InstructionId, inputs: &[Operand], output: Option<Value>) {
        let (context, instruction) = (self.context, &self.context.target[id]);
        let has_memory = inputs.iter().any(|input| matches!(input, Operand::Address(_)));
        for (index, operand) in inputs.iter().enumerate() {
            let Operand::Register(value) = *operand else {
                operand.values().for_each(|value| self.read(value, UseKind::Register));
                continue;
            };
            if let Some(register) = context.fixed(instruction.inputs[index]) {
                self.read_at(value, register);
                continue;
            }
            let folds = |place| !has_memory && context.reads_from_memory(self.function, instruction, place, value);
            let rival = partner(instruction, inputs, index).filter(|&other| self.is_invariant(inputs[other]));
            let kind = if folds(index) || (rival.is_none() && partner(instruction, inputs, index).is_some_and(folds)) {
                UseKind::Foldable
            } else if tied_input(instruction) == Some(index) && partner(instruction, inputs, index) == rival {
                UseKind::Overwritten
            } else {
                UseKind::Register
            };
            self.read(value, kind);
        }
        self.claim(context.units.set(&instruction.clobbers), self.at + 1, None);
        let (Some(output), Some(declared)) = (output, instruction.output) else { return };
        if let Constraint::Fixed(register) = declared.constraint {
            self.claim(context.units.of(register, declared.class), self.at + 1, Some(output));
        }
        let is_fixed = tied_input(instruction).is_some_and(|tied| context.fixed(instruction.inputs[tied]).is_some());
        for value in overwritten(instruction, inputs).filter(|_| !is_fixed) {
            self.pass_on(value, self.survey.goals[output.index()], output);
        }
    }

    fn is_invariant(&self, operand: Operand) -> bool {
        operand.values().all(|value| self.loop_start.unwrap_or(1) > self.liveness.hull(value).start)
    }

    fn read(&mut self, value: Value, kind: UseKind) {
        self.survey.uses[value.index()].push(Use { at: self.at, weight: self.weight, kind });
    }

    fn read_at(&mut self, value: Value, register: Register) {
        self.read(value, UseKind::Register);
        self.claim(self.context.units.of(register, self.function.class_of(value)), self.at, Some(value));
        self.aim(value, Some(Goal::Register(register)), self.survey.heirs[value.index()]);
    }

    fn claim(&mut self, units: Units, at: Point, value: Option<Value>) {
        self.survey.ever_claimed |= units;
        members(units).for_each(|unit| self.survey.claims[unit].push((at, value)));
    }

    /// If `value` ends here, `successor` would best have its register.
    fn pass_on(&mut self, value: Value, goal: Option<Goal>, successor: Value) {
        if !self.liveness.is_live(value, self.at + 1) && self.function.constant_of(value).is_none() {
            self.aim(value, goal, self.survey.heirs[successor.index()]);
        }
    }

    fn aim(&mut self, value: Value, goal: Option<Goal>, heir: Value) {
        if self.weight >= self.goal_weights[value.index()] {
            self.goal_weights[value.index()] = self.weight;
            self.survey.goals[value.index()] = goal.or(self.survey.goals[value.index()]);
            self.survey.heirs[value.index()] = heir;
        }
    }
}
