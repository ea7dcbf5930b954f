//! Makes a machine rule, and checks that its operands, results and effects are those of its goal.

use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::semantics::{Access, Op};
use lanelaw_spec::types::{Count, Element};

use super::code::{describe, source};
use super::eval::{Evaluator, Outcome, Stop, error};
use super::statement::Place;
use super::syntax::{Expr, Form, Template};
use super::value::Value;
use super::{Across, Goal, Held, MachineRule, Packing, Pattern};
use crate::instruction::{Effect, Input};
use crate::sequence::{Sequence, Source};

const MAX_LANES: u64 = 1024;

impl<'a> Evaluator<'a> {
    pub(super) fn machine_rule(&mut self, rule: &'a Template, result: Option<Place>) -> Outcome<MachineRule> {
        let at = rule.left.position;
        let goal = self.goal(rule, result)?;
        let fixed_address = if let Goal::Across(across) = goal { self.fixed_address(across) } else { None };
        let mut operands = Vec::new();
        for (index, (name, place)) in self.draft.operands.iter().enumerate() {
            let is_scalar = match goal {
                Goal::Insert(_) | Goal::Load { .. } | Goal::Store { .. } => index + 1 == self.draft.operands.len(),
                Goal::Splat => true,
                Goal::Compute(_) => self.draft.broadcasts.contains(&index),
                Goal::Across(_) => fixed_address == Some(index),
                Goal::Extract(_) | Goal::Reduce(_) | Goal::Gather | Goal::Branch(_) => false,
            };
            operands.push((held(name, *place)?, is_scalar));
        }
        let result = result.map(|place| held("result", place)).transpose()?;
        let mut result = result.map(|result| (result, matches!(goal, Goal::Extract(_) | Goal::Reduce(_))));
        let is_across = matches!(goal, Goal::Across(_)) && fixed_address.is_none();
        let mut lanes = self.lanes(rule, &goal, operands.iter_mut().chain(&mut result).filter(|_| !is_across))?;
        let mut operands: Vec<Held> = operands.into_iter().map(|(operand, _)| operand).collect();
        let mut result = result.map(|(result, _)| result);
        if let (Goal::Across(across), true) = (&goal, is_across) {
            lanes = self.across_lanes(at, *across, &mut operands, result.as_mut())?;
        }
        let Some(first) = result.iter().chain(&operands).next() else { return error(at, "a branch needs an operand") };

        self.draft.ambient = Some(first.layout.class);
        let mut inputs = 0..;
        self.rebind(|index, _| {
            // Operands of one name are the fields of a store, and the last of them is bound to all.
            let Held { layout, lanes, ref name, .. } = operands[index];
            let is_last = operands.get(index + 1).is_none_or(|next| next.name != *name);
            let alike = operands.iter().filter(|other| is_last && other.name == *name).count();
            let parts = inputs.by_ref().take(alike * layout.parts(lanes));
            let mut parts: Vec<Value> =
                parts.map(|input| Value::Register(Source::Input(input), layout.class)).collect();
            if parts.len() == 1 { parts.remove(0) } else { Value::List(parts) }
        });
        let mut machine =
            MachineRule { goal, lanes, operands, result, sequence: Sequence::default(), takes_length: false };
        fixed_address.map_or(Ok(()), |address| self.check_fixed_access(at, &machine, address))?;
        self.check_goal(at, &machine)?;
        self.body(rule)?;
        machine.sequence = self.right_side(&rule.right, machine.result.as_ref())?;
        machine.takes_length = self.draft.takes_length;
        self.check_length(at, &machine)?;
        self.check_effects(rule.right[0].position, &machine)?;
        Ok(machine)
    }

    fn goal(&mut self, rule: &'a Template, result: Option<Place>) -> Outcome<Goal> {
        let at = rule.left.position;
        let (name, arguments) = match &rule.left.form {
            Form::Call(name, arguments) => (name.as_str(), arguments.as_slice()),
            Form::Name(name) => (name.as_str(), &[][..]),
            _ => ("", &[][..]),
        };
        let element = result.map(|place| place.element);
        let spelled = if name.contains('.') { name.into() } else { self.spell(at, name)? };
        if let Some(across) = self.across(&spelled, arguments, element)? {
            let lanes = rule.lanes.as_ref().filter(|_| self.fixed_address(across).is_none());
            if let Some(setting) = lanes.or(rule.align.as_ref()) {
                return error(setting.position, "this goal has no `lanes` and no `align`");
            }
            return Ok(Goal::Across(across));
        }
        match (matches!(name, "store" | "branch"), result) {
            (true, Some(place)) => return error(place.position, format!("a {name} has no result")),
            (false, None) => return error(at, "say how the result is held, as in `: SHAPE TYPE`"),
            _ => {}
        }
        let align = match &rule.align {
            Some(align) if !matches!(name, "load" | "store") => {
                return error(align.position, "only a load or a store has an alignment");
            }
            Some(align) => self.power_of_two(align, "an alignment", crate::reshape::PAGE_BYTES.into())?,
            None => 1,
        };
        let pointer = Some(Element::Int(self.context.target.pointer_bits));
        let (goal, declared) = match (name, arguments) {
            ("branch", [condition]) => return Ok(Goal::Branch(self.left_side(condition, Some(Element::BOOL))?.0)),
            ("gather", [vector, indices]) => (Goal::Gather, vec![(vector, None), (indices, None)]),
            ("convert", [value]) => (Goal::Compute(Pattern::Operand(0)), vec![(value, element)]),
            ("extract", [lane, vector]) => (Goal::Extract(self.lane_index(lane)?), vec![(vector, element)]),
            ("insert", [lane, values @ ..]) if matches!(values.len(), 1 | 2) => {
                (Goal::Insert(self.lane_index(lane)?), values.iter().map(|value| (value, element)).collect())
            }
            ("broadcast", [value]) => (Goal::Splat, vec![(value, element)]),
            ("reduce", [op, vector]) => (Goal::Reduce(self.reduction(op)?), vec![(vector, element)]),
            ("load", [address]) => (Goal::Load { align }, vec![(address, pointer)]),
            ("store", [value, address]) => (Goal::Store { align }, vec![(value, None), (address, pointer)]),
            ("branch" | "convert" | "extract" | "insert" | "load" | "store", _) => {
                return error(at, format!("`{name}` cannot take {} arguments", arguments.len()));
            }
            _ => return Ok(Goal::Compute(self.left_side(&rule.left, element)?.0)),
        };
        for (index, (expr, element)) in declared.into_iter().enumerate() {
            if self.left_side(expr, element)?.0 != Pattern::Operand(index) {
                return error(expr.position, "expected an operand, as in `(a: SHAPE TYPE)`");
            }
        }
        Ok(goal)
    }

    fn reduction(&mut self, expr: &'a Expr) -> Outcome<Op> {
        use Op::*;
        let name = self.word(expr, "an operation")?;
        match [Add, Mul, And, Or, Xor, SMin, SMax, UMin, UMax].into_iter().find(|op| op.to_string() == *name) {
            Some(op) => Ok(op),
            None => error(expr.position, format!("`{name}` is not the operation of an integer reduction")),
        }
    }

    fn lane_index(&mut self, expr: &'a Expr) -> Outcome<u32> {
        Ok(self.known(expr)?.try_into().unwrap_or(u32::MAX))
    }

    pub(super) fn power_of_two(&mut self, expr: &'a Expr, what: &str, most: u64) -> Outcome<u32> {
        match self.known(expr)? {
            value if value.is_power_of_two() && value <= most => Ok(value as u32),
            value => error(expr.position, format!("{what} is a power of two up to {most}, and {value} is not")),
        }
    }

    /// Settles the rule's lane count, and gives it to each value that is not marked as a scalar.
    fn lanes<'h>(
        &mut self,
        rule: &'a Template,
        goal: &Goal,
        values: impl Iterator<Item = &'h mut (Held, bool)>,
    ) -> Outcome<Count> {
        let vectors: Vec<&mut Held> = values.filter_map(|(value, is_scalar)| (!*is_scalar).then_some(value)).collect();
        let mut lanes = vectors.iter().map(|vector| vector.layout.span()).max().unwrap_or(Count::ONE);
        if vectors.iter().any(|vector| vector.layout.lanes.scalable != lanes.scalable) {
            return error(rule.left.position, "a rule cannot mix scalable and fixed layouts");
        }
        if let Some(expr) = &rule.lanes {
            let moves_bits = matches!(goal, Goal::Load { .. } | Goal::Store { .. })
                && vectors.iter().any(|vector| !vector.element.bits().is_multiple_of(8));
            lanes.min = match self.known(expr)? {
                count @ 1..=MAX_LANES if !moves_bits && !lanes.scalable => count as u32,
                _ => self.power_of_two(expr, "a lane count", MAX_LANES)?,
            };
        }
        vectors.into_iter().for_each(|vector| vector.lanes = lanes);
        Ok(lanes)
    }

    fn check_goal(&self, at: Position, rule: &MachineRule) -> Outcome<()> {
        let values = || rule.operands.iter().chain(&rule.result);
        let data = || rule.operands.iter().filter(|held| rule.packing().is_none() || held.element != Element::BOOL);
        let layout = |held: Option<&Held>| held.map(|held| held.layout);
        let unchanged = layout(rule.operands.first()) == layout(rule.result.as_ref());
        let takes_address = layout(rule.operands.last()).is_some_and(|last| self.context.target.is_address(last));
        match rule.goal {
            Goal::Compute(Pattern::Operand(_)) if unchanged => Err(Stop::Dropped),
            Goal::Extract(lane) | Goal::Insert(lane) if lane >= rule.lanes.min => {
                error(at, format!("there is no lane {lane} among {}", rule.lanes))
            }
            Goal::Extract(_) | Goal::Insert(_) | Goal::Splat
                if values().any(|held| held.layout.parts(held.lanes) > 1) =>
            {
                error(at, "the vector must fit one register")
            }
            Goal::Gather
                if !data()
                    .all(|held| Some(held.element.bits()) == rule.result.as_ref().map(|it| it.element.bits())) =>
            {
                error(at, "lanes are named by a mask, or by indices of their own width")
            }
            Goal::Load { .. } | Goal::Store { .. } if !takes_address => {
                error(at, "the last operand must be held as an address")
            }
            Goal::Branch(_) if rule.lanes != Count::ONE => error(at, "a branch tests one lane; say `lanes 1`"),
            _ => Ok(()),
        }
    }

    /// Only the prover of unknown lengths covers `live-lanes`, and a `gather` of promoted lanes.
    fn check_length(&self, at: Position, rule: &MachineRule) -> Outcome<()> {
        let is_covered = !rule.lanes.scalable && rule.is_vectorwise(self.context.target);
        let is_scalar = |&operand: &usize| rule.operands[operand].layout.lanes == Count::ONE;
        let is_whole = |Held { layout, lanes, element, .. }: &Held| {
            let is_filled = layout.lane_bits == element.bits() || rule.packing().is_some() && *element == Element::BOOL;
            !self.context.target[layout.class].bits.scalable && layout.lanes == *lanes && is_filled
        };
        let may_broadcast = matches!(rule.goal, Goal::Compute(Pattern::Apply(..)));
        match rule.goal {
            _ if !self.draft.broadcasts.iter().all(|operand| may_broadcast && is_scalar(operand)) => {
                error(at, "a `broadcast` is of a scalar, to a lanewise operation")
            }
            Goal::Extract(_) | Goal::Insert(_) | Goal::Reduce(_) | Goal::Across(_) if rule.takes_length => {
                error(at, "this goal has no `live-lanes`")
            }
            Goal::Across(_) if !rule.is_fixed_access() && !rule.is_vectorwise(self.context.target) => {
                error(at, "this goal takes only instructions that are defined for every vector length")
            }
            Goal::Gather if rule.packing().is_some() && rule.takes_length => {
                error(at, "a `gather` by a mask has no `live-lanes`")
            }
            Goal::Gather if is_covered && rule.packing() == Some(Packing::Expand) => {
                error(at, "a `gather` with its mask first is of fixed registers")
            }
            Goal::Gather if !is_covered && !rule.operands.iter().chain(&rule.result).all(is_whole) => {
                error(at, "a `gather` is of fixed lanes in one scalable register, or of whole lanes that fill another")
            }
            _ if rule.takes_length && !is_covered => {
                error(at, "`live-lanes` counts fixed lanes in one scalable register")
            }
            _ => Ok(()),
        }
    }

    fn right_side(&mut self, exprs: &'a [Expr], result: Option<&Held>) -> Outcome<Sequence> {
        let (target, mut results) = (self.context.target, Vec::new());
        for expr in exprs {
            let mut values = Vec::new();
            self.eval(expr)?.flatten_into(&mut values);
            for value in values.into_iter().filter(|value| *value != Value::Effect) {
                let class = result.map(|result| result.layout.class);
                let Some(part) = class.and_then(|class| source(target, &value, Input::register(class))) else {
                    let wanted = class.map_or("a step with no result", |class| target[class].name);
                    return error(expr.position, format!("expected {wanted}, found {}", describe(target, &value)));
                };
                results.push(part);
            }
        }
        let parts = result.map_or(0, |result| result.layout.parts(result.lanes));
        if results.len() != parts {
            let registers = if parts == 1 { "register" } else { "registers" };
            return error(exprs[0].position, format!("the result takes {parts} {registers}, not {}", results.len()));
        }
        Ok(self.sequence(results))
    }

    fn check_effects(&self, at: Position, rule: &MachineRule) -> Outcome<()> {
        let steps = &rule.sequence.steps;
        for (index, step) in steps.iter().enumerate() {
            let instruction = &self.context.target[step.instruction];
            let allowed = match instruction.effect {
                Effect::None | Effect::Traps => true,
                Effect::Loads(_) => {
                    matches!(rule.goal, Goal::Load { .. } | Goal::Across(Across::Access(Access { stores: false, .. })))
                }
                Effect::Stores(_) => {
                    matches!(rule.goal, Goal::Store { .. } | Goal::Across(Across::Access(Access { stores: true, .. })))
                }
                Effect::Branches { .. } => matches!(rule.goal, Goal::Branch(_)) && index + 1 == steps.len(),
            };
            if !allowed {
                return error(at, format!("`{}` has an effect that the goal does not ask for", instruction.name));
            }
        }
        let last = steps.last().map(|step| &self.context.target[step.instruction].effect);
        if matches!(rule.goal, Goal::Branch(_)) && !matches!(last, Some(Effect::Branches { .. })) {
            return error(at, "a branch rule must end with a branch");
        }
        Ok(())
    }
}

/// A value of one lane; [`Evaluator::lanes`] then gives the vectors theirs.
fn held(name: &str, place: Place) -> Outcome<Held> {
    let Some(layout) = place.layout else {
        return error(place.position, "name the shape that holds this, as in `SHAPE TYPE`");
    };
    Ok(Held { name: name.into(), element: place.element, lanes: Count::ONE, layout })
}
