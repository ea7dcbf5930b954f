//! Makes the instances of a rule: one for each value of its parameters that the target can hold.

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::types::Element;
use rustc_hash::FxHashSet;

use super::eval::{Evaluator, Outcome, Stop, error};
use super::syntax::{Binder, Clause, Expr, Holding, Kind, Template};
use super::value::{Value, is_zero};
use super::{Equality, Instance, Pattern, Promotion, Statement};
use crate::layout::{Fill, Layout};
use crate::register::ClassId;
use crate::sequence::{Number, Step};

const MAX_INSTANCES: usize = 20_000;

/// What is known so far of one instance.
#[derive(Default)]
pub(super) struct Draft {
    /// Whether the left side is being read, where operands and constants are declared.
    pub(super) matching: bool,
    /// Among instructions, the class that one makes when its operands leave a choice. Elsewhere, `None`.
    pub(super) ambient: Option<ClassId>,
    pub(super) operands: Vec<(String, Place)>,
    /// The operands that are scalars, and stand for every lane.
    pub(super) broadcasts: Vec<usize>,
    pub(super) constants: Vec<(String, Option<Element>)>,
    pub(super) guards: Vec<Number>,
    pub(super) steps: Vec<Step>,
    pub(super) takes_length: bool,
}

/// A [`Holding`] with its parameters filled in.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) position: Position,
    pub(super) element: Element,
    pub(super) lane_bits: u32,
    pub(super) fill: Fill,
    pub(super) layout: Option<Layout>,
}

impl Place {
    /// The type of the whole lane.
    fn lane(self) -> Element {
        if self.lane_bits == self.element.bits() { self.element } else { Element::Int(self.lane_bits) }
    }
}

impl<'a> Evaluator<'a> {
    /// Each distinct instance of a rule.
    pub(super) fn instances(&mut self, rule: &'a Template) -> Outcome<Vec<Instance>> {
        let mut instances = Vec::new();
        self.each(&rule.head, &mut |this| {
            let binding = this.binding(&rule.head);
            let outcome = this.scoped(|this| this.instance(rule, &binding));
            this.draft = Draft::default();
            match outcome {
                Ok(_) if instances.len() >= MAX_INSTANCES => {
                    return error(rule.position, format!("`{}` has over {MAX_INSTANCES} instances", rule.name));
                }
                Ok(instance) => {
                    let twin = match &instance.statement {
                        Statement::Machine(rule) => rule.apart(this.context.target).map(Statement::Machine),
                        _ => None,
                    };
                    let twin = twin.map(|statement| Instance { statement, ..instance.clone() });
                    instances.extend([instance].into_iter().chain(twin));
                }
                Err(Stop::Error(inner)) if !binding.is_empty() => {
                    return error(inner.position, format!("{} (with {binding})", inner.message));
                }
                Err(stop) => return Err(stop),
            }
            Ok(())
        })?;
        let mut seen = FxHashSet::default();
        let first: Vec<bool> = instances.iter().map(|found| seen.insert((&found.statement, &found.guards))).collect();
        Ok(instances.into_iter().zip(first).filter_map(|(instance, first)| first.then_some(instance)).collect())
    }

    fn binding(&mut self, head: &[Clause]) -> String {
        let names = head.iter().flat_map(|clause| match clause {
            Clause::For(Binder::One(name), _) => std::slice::from_ref(name),
            Clause::For(Binder::Tuple(names), _) => names,
            _ => &[],
        });
        names.filter_map(|name| Some(format!("{name}={}", self.variable(name)?))).collect::<Vec<_>>().join(" ")
    }

    fn instance(&mut self, rule: &'a Template, binding: &str) -> Outcome<Instance> {
        let result = rule.result.as_ref().map(|holding| self.place(holding)).transpose()?;
        let statement = match rule.kind {
            Kind::Rule => Statement::Machine(self.machine_rule(rule, result)?),
            Kind::Equal | Kind::Expand => Statement::Equality(self.equality(rule, result)?),
            Kind::Promote => Statement::Promotion(self.promotion(rule, result)?),
        };
        if rule.kind != Kind::Rule && !self.draft.broadcasts.is_empty() {
            return error(rule.left.position, "only a `rule` matches a `broadcast`");
        }
        let shaped =
            self.draft.operands.iter().map(|(_, place)| place).chain(&result).find(|place| place.layout.is_some());
        if let Some(place) = shaped.filter(|_| rule.kind != Kind::Rule) {
            return error(place.position, "only a `rule` names shapes; this holds in any register");
        }
        let constants = std::mem::take(&mut self.draft.constants).into_iter().map(|(name, element)| match element {
            Some(element) => Ok((name, element)),
            None => error(rule.left.position, format!("the left side does not match `{name}`")),
        });
        let (constants, guards) = (constants.collect::<Outcome<_>>()?, std::mem::take(&mut self.draft.guards));
        Ok(Instance { binding: binding.into(), constants, guards, statement })
    }

    /// Reads a pattern that declares the rule's operands and constants.
    pub(super) fn left_side(&mut self, expr: &'a Expr, result: Option<Element>) -> Outcome<(Pattern, Element)> {
        let (declared, first_constant) = (self.draft.operands.len(), self.draft.constants.len());
        self.draft.matching = true;
        let (pattern, element) = self.side(expr, result)?;
        self.draft.matching = false;
        for (index, (_, element)) in self.draft.constants.iter_mut().enumerate().skip(first_constant) {
            let takes_it = |leaf: &Pattern| matches!(*leaf, Pattern::Number(Number::Constant(own), _) if own == index);
            element.take_if(|_| !pattern.has_leaf(&takes_it));
        }
        let unused = |index: &usize| !pattern.has_leaf(&|leaf| *leaf == Pattern::Operand(*index));
        match (declared..self.draft.operands.len()).find(unused).map(|index| &self.draft.operands[index]) {
            Some((name, place)) => error(place.position, format!("the left side does not match `{name}`")),
            None => Ok((pattern, element)),
        }
    }

    /// Runs the clauses after the left side. A condition on a matched constant becomes a guard.
    pub(super) fn body(&mut self, rule: &'a Template) -> Outcome<()> {
        for clause in &rule.body {
            match clause {
                Clause::Let(binder, expr) => {
                    let value = self.eval(expr)?;
                    self.destructure(expr.position, binder, value)?;
                }
                Clause::Condition(wanted, expr) => {
                    let number = self.number(expr)?;
                    match if *wanted { number } else { is_zero(number) } {
                        Number::Literal(0) => return Err(Stop::Dropped),
                        Number::Literal(_) => {}
                        guard if guard.reads_length() => {
                            return error(expr.position, "a condition cannot read `live-lanes`");
                        }
                        guard => self.draft.guards.push(guard),
                    }
                }
                Clause::For(..) => unreachable!("the parser takes `for` only in a rule's head"),
            }
        }
        Ok(())
    }

    fn equality(&mut self, rule: &'a Template, result: Option<Place>) -> Outcome<Equality> {
        let (left, element) = self.left_side(&rule.left, result.map(|place| place.element))?;
        self.body(rule)?;
        let (right, _) = self.side(&rule.right[0], Some(element))?;
        if !matches!(left, Pattern::Apply(..)) || matches!(right, Pattern::Operand(_)) {
            return error(rule.left.position, "neither side of an equality may be a bare operand");
        }
        let mut places = self.draft.operands.iter().map(|(_, place)| place).chain(&result);
        if let Some(place) = places.find(|place| place.lane() != place.element) {
            return error(place.position, "an equality speaks of elements, not of the lanes that hold them");
        }
        let operands = self.draft.operands.iter().map(|(name, place)| (name.clone(), place.element)).collect();
        Ok(Equality { operands, left, right, fallback: rule.kind == Kind::Expand })
    }

    fn promotion(&mut self, rule: &'a Template, result: Option<Place>) -> Outcome<Promotion> {
        let Some(result) = result else {
            return error(rule.left.position, "say how the result is held, as in `: i8 in 16 any`");
        };
        let only_operation = |pattern: Pattern, at: Position| match pattern {
            Pattern::Apply(op, operands) if operands.iter().enumerate().all(|(i, x)| *x == Pattern::Operand(i)) => {
                Ok(op)
            }
            _ => error(at, "each side of a promotion is one operation on the operands, in order"),
        };
        let narrow = only_operation(self.left_side(&rule.left, Some(result.element))?.0, rule.left.position)?;
        self.rebind(|index, place| Value::Pattern(Pattern::Operand(index), place.lane()));
        self.body(rule)?;
        let operands: Vec<_> = self.draft.operands.iter().map(|(_, place)| (place.lane_bits, place.fill)).collect();
        let wide = match self.side(&rule.right[0], Some(result.lane()))?.0 {
            Pattern::Operand(0) if operands.len() == 1 => None,
            pattern => Some(only_operation(pattern, rule.right[0].position)?),
        };
        if wide.is_some_and(|wide| wide.op.arity() != operands.len()) {
            return error(rule.right[0].position, "the wide operation takes all the operands of the narrow one");
        }
        if wide == Some(narrow) {
            return Err(Stop::Dropped);
        }
        Ok(Promotion { narrow, wide, operands, result: (result.lane_bits, result.fill) })
    }

    pub(super) fn operand(&mut self, at: Position, name: &'a str, holding: &'a Holding) -> Outcome<Value<'a>> {
        let place = self.place(holding)?;
        let value = Value::Pattern(Pattern::Operand(self.draft.operands.len()), place.element);
        self.declare(at, name, value.clone())?;
        self.draft.operands.push((name.into(), place));
        Ok(value)
    }

    /// Gives each operand's name the meaning that it has on the right side.
    pub(super) fn rebind(&mut self, mut meaning: impl FnMut(usize, Place) -> Value<'a>) {
        for index in 0..self.draft.operands.len() {
            let (name, place) = self.draft.operands[index].clone();
            self.assign(&name, meaning(index, place));
        }
    }

    fn place(&mut self, holding: &'a Holding) -> Outcome<Place> {
        let position = holding.shape.as_ref().unwrap_or(&holding.element).position;
        let element = self.element(&holding.element)?;
        let (mut lane_bits, mut fill) = (element.bits(), Fill::Any);
        if let Some((lane, spare)) = &holding.promoted {
            lane_bits = self.element(lane)?.bits();
            if lane_bits < element.bits() {
                return error(lane.position, format!("{element} does not fit in {lane_bits} bits"));
            }
            let name = self.word(spare, "a fill")?;
            match Fill::ALL.into_iter().find(|fill| fill.name() == name) {
                Some(named) if lane_bits > element.bits() => fill = named,
                Some(_) => {}
                None => return error(spare.position, format!("`{name}` is not a fill: any, zero, sign or top")),
            }
        }
        let layout = holding.shape.as_ref().map(|shape| self.layout(shape, lane_bits, fill)).transpose()?;
        Ok(Place { position, element, lane_bits, fill, layout })
    }

    fn layout(&mut self, shape: &'a Expr, lane_bits: u32, fill: Fill) -> Outcome<Layout> {
        let (target, name) = (self.context.target, self.word(shape, "a shape")?);
        let mut named = target.shapes.iter().filter(|known| known.name == name).peekable();
        if named.peek().is_none() {
            return Err(self.missing_shape(shape.position, &name));
        }
        match named.find_map(|known| target.layout(known, lane_bits, fill)) {
            Some(layout) => Ok(layout),
            None => error(shape.position, format!("`{name}` has no lanes of {lane_bits} bits")),
        }
    }

    pub(super) fn missing_shape(&self, at: Position, name: &str) -> Stop {
        if self.context.exists_elsewhere(|target| target.shapes.iter().any(|shape| shape.name == name)) {
            Stop::Dropped
        } else {
            Stop::Error(Diagnostic::invalid(at, format!("no target has a shape `{name}`")))
        }
    }
}
