//! The functions that are built into the rule language.

use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::term::{FloatOp, Term};
use lanelaw_spec::types::Element;

use super::eval::{Evaluator, Outcome, error};
use super::syntax::{Expr, Form};
use super::value::Value;
use crate::register::ClassId;
use crate::sequence::Number;

/// Each function, and the arguments that it takes.
const FUNCTIONS: [(&str, &str); 11] = [
    ("int", "a width"),
    ("ints", "the least width and the greatest"),
    ("real", "a float type and a whole number"),
    ("when", "a condition and two values"),
    ("const", "a name, and perhaps a type"),
    ("broadcast", "a scalar operand"),
    ("bitcast", "a type and a value"),
    ("splat", "a type, and a number or a list of numbers"),
    ("as", "a shape and a register"),
    ("at", "a shape and an expression"),
    ("address", "a base, perhaps an index and a scale, and an offset"),
];

/// Whether this is a function whose value depends on its arguments alone, and that adds nothing to an instance.
pub(super) fn is_pure(name: &str) -> bool {
    matches!(name, "int" | "ints" | "real" | "when")
}

impl<'a> Evaluator<'a> {
    /// The function's value, or `None` if there is no function of this name.
    pub(super) fn function(&mut self, at: Position, name: &str, arguments: &'a [Expr]) -> Outcome<Option<Value<'a>>> {
        let Some((_, takes)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else { return Ok(None) };
        let in_code = self.draft.ambient.is_some();
        Ok(Some(match (name, arguments) {
            ("int", [width]) => Value::Type(Element::Int(self.element(width)?.bits())),
            ("ints", [least, greatest]) => {
                let range = self.known(least)?..=self.known(greatest)?.min(Number::WIDTH.into());
                let widths = self.context.widths.iter().filter(|&&width| range.contains(&width.into()));
                Value::List(widths.map(|&width| Value::Type(Element::Int(width))).collect())
            }
            ("real", [element, whole]) => self.real(element, whole)?,
            ("when", [condition, then, otherwise]) => {
                let chosen = if self.known(condition)? != 0 { then } else { otherwise };
                self.eval(chosen)?
            }
            ("broadcast", [scalar]) if matches!(scalar.form, Form::Operand(..)) => {
                self.draft.broadcasts.push(self.draft.operands.len());
                self.eval(scalar)?
            }
            ("const", [name]) => self.matched_constant(name, None)?,
            ("const", [name, element]) => self.matched_constant(name, Some(element))?,
            ("bitcast", [element, value]) => self.typed_as(element, value)?,
            ("splat", [element, number]) if !in_code => self.typed_as(element, number)?,
            ("splat", [element, numbers]) => self.constant(element, numbers)?,
            ("as", [shape, register]) => self.view(shape, register)?,
            ("at", [shape, expr]) if in_code => {
                let class = self.class(shape)?;
                let outer = self.draft.ambient.replace(class);
                let value = self.eval(expr);
                self.draft.ambient = outer;
                value?
            }
            ("address", [base, offset]) => self.address(base, None, offset)?,
            ("address", [base, index, scale, offset]) => self.address(base, Some((index, scale)), offset)?,
            _ => return error(at, format!("`{name}` takes {takes}")),
        }))
    }

    /// The bits of the float nearest to a whole number.
    fn real(&mut self, element: &'a Expr, whole: &'a Expr) -> Outcome<Value<'a>> {
        let Some(to) = self.element(element)?.format() else { return error(element.position, "expected a float type") };
        let whole = Term::constant(Number::WIDTH, self.known(whole)?.into());
        let bits = Term::float(FloatOp::FromInt { signed: true, to }, &[whole]).value().expect("constants fold");
        Ok(Value::literal(bits as u64))
    }

    /// The class of a shape's registers.
    pub(super) fn class(&mut self, shape: &'a Expr) -> Outcome<ClassId> {
        let name = self.word(shape, "a shape")?;
        let target = self.context.target;
        let class = target.shapes.iter().find(|known| known.name == name).map(|known| known.class);
        class.or_else(|| target.class_named(&name)).ok_or_else(|| self.missing_shape(shape.position, &name))
    }
}
