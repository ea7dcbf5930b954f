//! Builds typed IR patterns. A number takes its type from the operands beside it.

use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::semantics::{Op, TypedOp};
use lanelaw_spec::term::low_bits;
use lanelaw_spec::types::Element;

use super::Pattern;
use super::eval::{Evaluator, Outcome, error};
use super::syntax::{Expr, Form};
use super::value::Value;
use crate::sequence::Number;

impl<'a> Evaluator<'a> {
    /// A whole side of a rule. Where the type of its `result` is known, an outermost cast need not repeat it.
    pub(super) fn side(&mut self, expr: &'a Expr, result: Option<Element>) -> Outcome<(Pattern, Element)> {
        let at = expr.position;
        let value = match &expr.form {
            Form::Call(name, arguments) => match self.spell(at, name)? {
                name if self.context.operations.contains_key(&*name) => self.operation(at, &name, arguments, result)?,
                _ => self.eval(expr)?,
            },
            _ => self.eval(expr)?,
        };
        match (value, result) {
            (value, Some(element)) => Ok((self.typed(at, value, element)?, element)),
            (Value::Pattern(pattern, element), None) => Ok((pattern, element)),
            (other, None) => error(at, format!("expected an operation, found {other}")),
        }
    }

    pub(super) fn operation(
        &mut self,
        at: Position,
        name: &str,
        mut arguments: &'a [Expr],
        mut to: Option<Element>,
    ) -> Outcome<Value<'a>> {
        let Some(&op) = self.context.operations.get(name) else {
            return error(at, format!("`{name}` is not an operation or a definition"));
        };
        if let (true, [element, _]) = (op.is_cast(), arguments) {
            (to, arguments) = (Some(self.element(element)?), &arguments[1..]);
        }
        if arguments.len() != op.arity() {
            return error(at, format!("`{op}` takes {} operands, and is given {}", op.arity(), arguments.len()));
        }
        let values = self.eval_all(arguments)?;
        let types = values.iter().skip(usize::from(op == Op::Select)).filter_map(|value| match value {
            Value::Pattern(_, element) => Some(*element),
            _ => None,
        });
        let Some(given) = types.max_by_key(|element| element.format()) else {
            return error(at, format!("nothing gives the type of this `{op}`; write a number as `(splat TYPE N)`"));
        };
        // Any other operation reads a float's bits.
        let from = if op.reads_floats() { given } else { Element::Int(given.bits()) };
        let typed = match to {
            _ if !op.is_cast() => TypedOp::on(op, from),
            Some(to) => TypedOp { op, from, to },
            None => return error(at, format!("say what `{op}` converts to, as in `({op} TYPE a)`")),
        };
        if !typed.is_valid() {
            return error(at, format!("there is no `{op}` from {from} to {}", typed.to));
        }
        let operands = values.into_iter().zip(arguments).enumerate();
        let operands = operands.map(|(index, (value, expr))| self.typed(expr.position, value, typed.operand(index)));
        let pattern = Pattern::Apply(typed, operands.collect::<Outcome<_>>()?);
        Ok(Value::Pattern(pattern, if matches!(op, Op::Select | Op::Freeze) { given } else { typed.to }))
    }

    /// `value` read at a type of its own width.
    fn typed(&mut self, at: Position, value: Value<'a>, element: Element) -> Outcome<Pattern> {
        let number = match value {
            Value::Pattern(pattern, found) if found.bits() == element.bits() => return Ok(pattern),
            Value::Number(number) => number,
            Value::Type(width) => Number::Literal(width.bits().into()),
            other => return error(at, format!("expected a value of type {element}, found {other}")),
        };
        match number {
            Number::Literal(value) => {
                return Ok(Pattern::Number(Number::Literal(value & low_bits(element.bits()) as u64), element));
            }
            Number::Constant(index) if self.draft.matching => {
                let (name, known) = &mut self.draft.constants[index];
                if known.get_or_insert(element).bits() != element.bits() {
                    return error(at, format!("`{name}` is matched at two widths"));
                }
            }
            _ if self.draft.matching => return error(at, "a pattern cannot compute with a constant; use a guard"),
            _ => {}
        }
        Ok(Pattern::Number(number, element))
    }

    pub(super) fn typed_as(&mut self, element: &'a Expr, expr: &'a Expr) -> Outcome<Value<'a>> {
        let (element, value) = (self.element(element)?, self.eval(expr)?);
        Ok(Value::Pattern(self.typed(expr.position, value, element)?, element))
    }

    pub(super) fn matched_constant(&mut self, name: &'a Expr, element: Option<&'a Expr>) -> Outcome<Value<'a>> {
        let Form::Name(spelled) = &name.form else { return error(name.position, "expected the constant's name") };
        let number = Value::Number(Number::Constant(self.draft.constants.len()));
        self.declare(name.position, spelled, number.clone())?;
        self.draft.constants.push((spelled.clone(), None));
        element.map_or(Ok(number), |element| self.typed_as(element, name))
    }

    /// Names something that the left side matches.
    pub(super) fn declare(&mut self, at: Position, name: &'a str, value: Value<'a>) -> Outcome<()> {
        if !self.draft.matching {
            return error(at, format!("`{name}` can only be declared on a rule's left side"));
        }
        if self.variable(name).is_some() {
            return error(
                at,
                format!("`{name}` is declared twice; to match the same value again, write just `{name}`"),
            );
        }
        self.bind(name, value);
        Ok(())
    }
}

impl Pattern {
    /// Whether `leaf` holds of some operand or number of the pattern.
    pub(super) fn has_leaf(&self, leaf: &impl Fn(&Pattern) -> bool) -> bool {
        match self {
            Pattern::Apply(_, operands) => operands.iter().any(|operand| operand.has_leaf(leaf)),
            _ => leaf(self),
        }
    }
}
