//! Evaluates expressions and clauses, within limits on depth, size and work, so that every file ends.

use std::borrow::Cow;

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::term::BinaryOp;
use lanelaw_spec::types::Element;
use rustc_hash::FxHashMap;

use super::context::Context;
use super::function::is_pure;
use super::statement::Draft;
use super::syntax::{Binder, Clause, Definition, Expr, Form, Operator};
use super::value::{MAX_BITS, Value, binary, is_zero, type_named};
use crate::sequence::Number;

const MAX_DEPTH: u32 = 128;
const MAX_SIZE: usize = 2048;
/// In nodes made, for a whole file.
const MAX_WORK: usize = 8_000_000;

/// Why there is no instance.
pub(super) enum Stop {
    Error(Diagnostic),
    /// The target lacks a shape, a guard is false or a conversion changes nothing.
    Dropped,
}

pub(super) type Outcome<T> = Result<T, Stop>;

pub(super) fn error<T>(position: Position, message: impl Into<String>) -> Outcome<T> {
    Err(Stop::Error(Diagnostic::invalid(position, message)))
}

pub(super) struct Evaluator<'a> {
    pub(super) context: &'a Context<'a>,
    /// The instance that is being made.
    pub(super) draft: Draft,
    variables: Vec<(&'a str, Value<'a>)>,
    /// Where the variables of the innermost definition start.
    frame: usize,
    depth: u32,
    work: usize,
    /// How often an expression has read or changed the draft.
    draft_uses: usize,
    /// The calls that did neither, by the definition's address and then by their arguments.
    expansions: FxHashMap<usize, FxHashMap<Vec<Value<'a>>, Expansion<'a>>>,
}

struct Expansion<'a> {
    value: Value<'a>,
    /// Charged again at each call, so that the limit does not depend on what is remembered.
    work: usize,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Evaluator<'a> {
        let (draft, variables, expansions) = Default::default();
        Evaluator { context, draft, variables, frame: 0, depth: 0, work: 0, draft_uses: 0, expansions }
    }

    pub(super) fn eval(&mut self, expr: &'a Expr) -> Outcome<Value<'a>> {
        let at = expr.position;
        let value = self.deeper(at, |this| match &expr.form {
            Form::Number(value) => Ok(Value::literal(*value)),
            Form::Name(name) => this.name(at, name),
            Form::Call(name, arguments) => this.call(at, name, arguments),
            Form::List(items, clauses) => this.list(at, items, clauses),
            Form::Infix(operator, pair) => this.infix(*operator, pair),
            Form::Range(pair) => this.range(at, pair),
            Form::Operand(name, holding) => {
                this.draft_uses += 1;
                this.operand(at, name, holding)
            }
        })?;
        let size = value.size();
        check_size(at, size)?;
        self.work += size;
        if self.work > MAX_WORK {
            return error(at, format!("the file takes over {MAX_WORK} steps to expand; split it"));
        }
        Ok(value)
    }

    pub(super) fn eval_all(&mut self, exprs: &'a [Expr]) -> Outcome<Vec<Value<'a>>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn deeper<T>(&mut self, at: Position, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.depth == MAX_DEPTH {
            return error(at, format!("expands over {MAX_DEPTH} deep; does a definition call itself without end?"));
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    /// Runs `work`, then forgets the variables that it bound.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let bound = self.variables.len();
        let outcome = work(self);
        self.variables.truncate(bound);
        outcome
    }

    pub(super) fn bind(&mut self, name: &'a str, value: Value<'a>) {
        self.variables.push((name, value));
    }

    pub(super) fn assign(&mut self, name: &str, value: Value<'a>) {
        if let Some((_, old)) = self.variables.iter_mut().rev().find(|(bound, _)| *bound == name) {
            *old = value;
        }
    }

    pub(super) fn variable(&mut self, name: &str) -> Option<&Value<'a>> {
        self.work += (self.variables.len() - self.frame) / 32;
        self.variables[self.frame..].iter().rev().find(|(bound, _)| *bound == name).map(|(_, value)| value)
    }

    pub(super) fn destructure(&mut self, at: Position, binder: &'a Binder, value: Value<'a>) -> Outcome<()> {
        match (binder, value) {
            (Binder::One(name), value) => self.bind(name, value),
            (Binder::Tuple(names), Value::List(items)) if names.len() == items.len() => {
                self.variables.extend(names.iter().map(String::as_str).zip(items));
            }
            (Binder::Tuple(names), value) => {
                return error(at, format!("expected a list of {}, found {value}", names.len()));
            }
        }
        Ok(())
    }

    /// Calls `visit` once for each way to satisfy `clauses`, with their variables bound. A way that is dropped is
    /// passed over.
    pub(super) fn each(
        &mut self,
        clauses: &'a [Clause],
        visit: &mut dyn FnMut(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        let outcome = self.scoped(|this| {
            for (index, clause) in clauses.iter().enumerate() {
                match clause {
                    Clause::Let(binder, expr) => {
                        let value = this.eval(expr)?;
                        this.destructure(expr.position, binder, value)?;
                    }
                    Clause::Condition(wanted, expr) => {
                        if (this.known(expr)? != 0) != *wanted {
                            return Ok(());
                        }
                    }
                    Clause::For(binder, exprs) => return this.repeat(binder, exprs, &clauses[index + 1..], visit),
                }
            }
            visit(this)
        });
        if let Err(Stop::Dropped) = outcome { Ok(()) } else { outcome }
    }

    fn repeat(
        &mut self,
        binder: &'a Binder,
        exprs: &'a [Expr],
        rest: &'a [Clause],
        visit: &mut dyn FnMut(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        let is_one =
            |items: &[Value]| matches!(binder, Binder::Tuple(_)) && !matches!(items, [] | [Value::List(_), ..]);
        for expr in exprs {
            let values = match self.eval(expr)? {
                Value::List(items) if !is_one(&items) => items,
                value => vec![value],
            };
            for value in values {
                self.scoped(|this| {
                    this.destructure(expr.position, binder, value)?;
                    this.deeper(expr.position, |this| this.each(rest, visit))
                })?;
            }
        }
        Ok(())
    }

    fn name(&mut self, at: Position, name: &'a str) -> Outcome<Value<'a>> {
        if let Some(value) = self.variable(name) {
            return Ok(value.clone());
        }
        if name == "live-lanes" {
            self.draft_uses += 1;
            if self.draft.ambient.is_some() {
                self.draft.takes_length = true;
                return Ok(Value::Number(Number::Length));
            }
        }
        let word = self.spell(at, name)?;
        if let Some((whole, index)) = word.split_once('.')
            && let (Ok(index), Some(value)) = (index.parse::<usize>(), self.variable(whole))
        {
            let parts = if let Value::List(parts) = value { parts } else { std::slice::from_ref(value) };
            return match parts.get(index) {
                Some(part) => Ok(part.clone()),
                None => error(at, format!("`{whole}` has no part {index}: it has {}, counted from 0", parts.len())),
            };
        }
        match self.context.definitions(&word) {
            Some((alternatives, shared)) if alternatives[0].parameters.is_empty() => {
                self.expand(at, alternatives, shared, &[])
            }
            _ => Ok(type_named(&word).map_or(Value::Word(word), Value::Type)),
        }
    }

    /// `name` with each capitalized piece between its dots replaced by that parameter's value.
    pub(super) fn spell(&mut self, at: Position, name: &'a str) -> Outcome<Cow<'a, str>> {
        if !name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return Ok(name.into());
        }
        let mut pieces = Vec::new();
        for piece in name.split('.') {
            pieces.push(match self.variable(piece) {
                _ if !piece.starts_with(|first: char| first.is_ascii_uppercase()) => piece.into(),
                Some(value @ (Value::Word(_) | Value::Type(_) | Value::Number(Number::Literal(_)))) => {
                    value.to_string()
                }
                Some(value) => return error(at, format!("`{piece}` is {value}, which cannot be part of a name")),
                None => return error(at, format!("there is no parameter `{piece}`")),
            });
        }
        let spelled = pieces.join(".");
        check_size(at, spelled.len())?;
        Ok(spelled.into())
    }

    fn call(&mut self, at: Position, name: &'a str, arguments: &'a [Expr]) -> Outcome<Value<'a>> {
        let name = self.spell(at, name)?;
        if let Some((alternatives, shared)) = self.context.definitions(&name) {
            let arguments = self.eval_all(arguments)?;
            return self.expand(at, alternatives, shared, &arguments);
        }
        self.draft_uses += usize::from(!is_pure(&name));
        match self.function(at, &name, arguments)? {
            Some(value) => Ok(value),
            None if self.draft.ambient.is_some() => self.instruction(at, &name, arguments),
            None => self.operation(at, &name, arguments, None),
        }
    }

    /// A definition's value. Most only work out shapes and lists, from the same few arguments for every instance.
    fn expand(
        &mut self,
        at: Position,
        alternatives: &[&'a Definition],
        shared: bool,
        arguments: &[Value<'a>],
    ) -> Outcome<Value<'a>> {
        let definition = std::ptr::from_ref(alternatives[0]).addr();
        if let Some(known) = self.expansions.get(&definition).and_then(|calls| calls.get(arguments)) {
            self.work += known.work;
            return Ok(known.value.clone());
        }
        let (uses, work) = (self.draft_uses, self.work);
        let value = self.first_alternative(at, alternatives, shared, arguments)?;
        if self.draft_uses == uses {
            let expansion = Expansion { value: value.clone(), work: self.work - work };
            self.expansions.entry(definition).or_default().insert(arguments.into(), expansion);
        }
        Ok(value)
    }

    /// The value of the first alternative that applies. An error in a `shared` one is reported at the call.
    fn first_alternative(
        &mut self,
        at: Position,
        alternatives: &[&'a Definition],
        shared: bool,
        arguments: &[Value<'a>],
    ) -> Outcome<Value<'a>> {
        let name = &alternatives[0].name;
        for definition in alternatives {
            if definition.parameters.len() != arguments.len() {
                let wanted = definition.parameters.len();
                return error(at, format!("`{name}` takes {wanted} arguments, and is given {}", arguments.len()));
            }
            let (caller, mut value) = (std::mem::replace(&mut self.frame, self.variables.len()), None);
            self.variables.extend(definition.parameters.iter().map(String::as_str).zip(arguments.iter().cloned()));
            self.work += arguments.iter().map(Value::size).sum::<usize>();
            let outcome = self.each(&definition.clauses, &mut |this| {
                value = Some(this.eval(&definition.body)?);
                Ok(())
            });
            self.variables.truncate(std::mem::replace(&mut self.frame, caller));
            match (outcome, value) {
                (Err(Stop::Error(inner)), _) if shared => return error(at, format!("in `{name}`: {}", inner.message)),
                (Err(stop), _) => return Err(stop),
                (Ok(()), Some(value)) => return Ok(value),
                (Ok(()), None) => {}
            }
        }
        error(at, format!("no alternative of `{name}` applies on {}", self.context.target.name))
    }

    fn list(&mut self, at: Position, items: &'a [Expr], clauses: &'a [Clause]) -> Outcome<Value<'a>> {
        let mut values = Vec::new();
        self.each(clauses, &mut |this| {
            values.extend(this.eval_all(items)?);
            check_size(at, values.len())
        })?;
        Ok(Value::List(values))
    }

    fn range(&mut self, at: Position, [from, to]: &'a [Expr; 2]) -> Outcome<Value<'a>> {
        let (from, to) = (self.known(from)?, self.known(to)?);
        check_size(at, to.saturating_sub(from).try_into().unwrap_or(usize::MAX))?;
        Ok(Value::List((from..to).map(Value::literal).collect()))
    }

    fn infix(&mut self, operator: Operator, [left, right]: &'a [Expr; 2]) -> Outcome<Value<'a>> {
        let (a, b) = (self.eval(left)?, self.eval(right)?);
        if let (Value::Word(_), Value::Word(_)) | (Value::Type(_), Value::Type(_)) = (&a, &b)
            && matches!(operator, Operator::Equal | Operator::Unequal)
        {
            return Ok(Value::literal((a == b) == (operator == Operator::Equal)));
        }
        let (a, b) = (self.as_number(left.position, a)?, self.as_number(right.position, b)?);
        Ok(Value::Number(match operator {
            Operator::Either => is_zero(is_zero(binary(BinaryOp::Or, a, b))),
            Operator::Both => is_zero(binary(BinaryOp::Or, is_zero(a), is_zero(b))),
            Operator::Equal => binary(BinaryOp::Eq, a, b),
            Operator::Unequal => is_zero(binary(BinaryOp::Eq, a, b)),
            Operator::Less => binary(BinaryOp::Ult, a, b),
            Operator::AtMost => is_zero(binary(BinaryOp::Ult, b, a)),
            Operator::Greater => binary(BinaryOp::Ult, b, a),
            Operator::AtLeast => is_zero(binary(BinaryOp::Ult, a, b)),
            Operator::Or => binary(BinaryOp::Or, a, b),
            Operator::Xor => binary(BinaryOp::Xor, a, b),
            Operator::And => binary(BinaryOp::And, a, b),
            Operator::ShiftLeft => binary(BinaryOp::Shl, a, b),
            Operator::ShiftRight => binary(BinaryOp::LShr, a, b),
            Operator::Add => binary(BinaryOp::Add, a, b),
            Operator::Subtract => binary(BinaryOp::Sub, a, b),
            Operator::Multiply => binary(BinaryOp::Mul, a, b),
            Operator::Divide => binary(BinaryOp::UDiv, a, b),
            Operator::Remainder => binary(BinaryOp::URem, a, b),
        }))
    }

    /// A type counts as its width, and a feature as whether the target has it.
    pub(super) fn as_number(&self, at: Position, value: Value) -> Outcome<Number> {
        match value {
            Value::Number(number) => Ok(number),
            Value::Type(element) => Ok(Number::Literal(element.bits().into())),
            Value::Word(word) => match self.context.has_feature(&word) {
                Some(has) => Ok(Number::Literal(has.into())),
                None => error(at, format!("`{word}` is not a number, a variable, or a feature of any target")),
            },
            other => error(at, format!("expected a number, found {other}")),
        }
    }

    pub(super) fn number(&mut self, expr: &'a Expr) -> Outcome<Number> {
        let value = self.eval(expr)?;
        self.as_number(expr.position, value)
    }

    /// A number that depends on no matched constant.
    pub(super) fn known(&mut self, expr: &'a Expr) -> Outcome<u64> {
        match self.number(expr)? {
            Number::Literal(value) => Ok(value),
            _ => error(expr.position, "this number cannot depend on a matched constant"),
        }
    }

    /// A type. A number counts as the integer type of that width.
    pub(super) fn element(&mut self, expr: &'a Expr) -> Outcome<Element> {
        match self.eval(expr)? {
            Value::Type(element) => Ok(element),
            Value::Number(Number::Literal(bits)) if (1..=MAX_BITS.into()).contains(&bits) => {
                Ok(Element::Int(bits as u32))
            }
            other => error(expr.position, format!("expected a type of 1 to {MAX_BITS} bits, found {other}")),
        }
    }

    pub(super) fn word(&mut self, expr: &'a Expr, what: &str) -> Outcome<Cow<'a, str>> {
        match self.eval(expr)? {
            Value::Word(word) => Ok(word),
            other => error(expr.position, format!("expected {what}, found {other}")),
        }
    }
}

fn check_size(at: Position, size: usize) -> Outcome<()> {
    if size > MAX_SIZE { error(at, format!("this expands to over {MAX_SIZE} items")) } else { Ok(()) }
}
