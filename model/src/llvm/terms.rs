//! Spells an instruction on scalars by running its meaning on unknowns, and writing the term that it gives.

use lanelaw_spec::term::{BinaryOp, Bits, Node, Term, low_bits};
use lanelaw_spec::types::Type;

use super::value::Origin;
use super::{Step, Value, Writer, int, size};
use crate::instruction::Machine;

/// A register of at most so many bits holds conditions.
const CONDITION_BITS: u32 = 8;

struct Run<'w, 't> {
    writer: &'w mut Writer<'t>,
    taken: Option<Term>,
}

impl Machine for Run<'_, '_> {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        let loaded = self.writer.load(&int(8 * bytes), &Value::term(address));
        self.writer.unknown(&loaded, 8 * bytes).into()
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        self.writer.store(&int(bits.width()), &Value::term(bits.term()), &Value::term(address));
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::constant(width, 0)
    }

    /// Only what is undefined in the source traps.
    fn trap_if(&mut self, _: Term) {}

    fn branch_if(&mut self, condition: Term) {
        self.taken = Some(condition);
    }

    fn vscale(&self) -> u32 {
        unreachable!("a dialect spells whatever scales")
    }
}

impl Writer<'_> {
    /// The term of a value's lowest bits.
    pub fn unknown(&mut self, value: &Value, width: u32) -> Term {
        match value.origin() {
            Origin::Bytes(bytes) => Bits::from_bytes(bytes).resize(width).term(),
            Origin::Term(term) => term.resize(width),
            _ => *self.unknowns.entry((value.text().into(), width)).or_insert_with(|| {
                let unknown = Term::variable(width);
                self.bound.insert(unknown, value.clone());
                unknown
            }),
        }
    }

    pub(super) fn computed(&mut self, step: Step) -> Value {
        let (target, inputs) = (self.target, step.instruction.inputs.iter().zip(step.inputs));
        let inputs =
            Vec::from_iter(inputs.map(|(&input, value)| self.unknown(value, target.input_bits(input).min).into()));
        let mut run = Run { writer: self, taken: None };
        let (output, taken) = ((step.instruction.meaning)(&mut run, &inputs), run.taken);
        match step.class().map(|class| (super::whole(target, class), output.term())) {
            None => taken.map_or_else(Value::nothing, Value::term),
            Some((_, term)) if term.width() <= CONDITION_BITS => Value::term(term),
            Some((ty, term)) => match term.node() {
                Node::Select(condition, a, b) if size(&ty).min == term.width() => self.chosen(&ty, [condition, a, b]),
                _ => self.write(term),
            },
        }
    }

    fn chosen(&mut self, ty: &Type, terms: [Term; 3]) -> Value {
        let [condition, a, b] = terms.map(Value::term);
        self.select(ty, &condition, &a, &b)
    }

    /// A value that has the term's bits and no others, as an integer or as a pointer.
    pub(super) fn write(&mut self, term: Term) -> Value {
        self.written.get(&term).cloned().unwrap_or_else(|| {
            let value = self.node(term);
            self.written.insert(term, value.clone());
            value
        })
    }

    fn integer(&mut self, term: Term) -> Value {
        let value = self.write(term);
        self.view(&value, &int(term.width()))
    }

    fn on_terms(&mut self, op: &str, a: Term, b: Term) -> Value {
        let (first, second) = (self.integer(a), self.integer(b));
        self.binary(op, &int(a.width()), &first, &second)
    }

    fn node(&mut self, term: Term) -> Value {
        let (width, ty) = (term.width(), &int(term.width()));
        match term.node() {
            Node::Constant(value) => Value::literal(ty, &value.to_le_bytes()),
            Node::Variable(_) => {
                let value = self.bound[&term].clone();
                if *value.ty() == self.pointer() && width == self.target.pointer_bits {
                    value
                } else {
                    self.view(&value, ty)
                }
            }
            Node::Not(a) => match a.node() {
                Node::Binary(BinaryOp::Eq, a, b) => self.on_terms("icmp ne", a, b),
                Node::Binary(BinaryOp::Ult, a, b) => self.on_terms("icmp uge", a, b),
                Node::Binary(BinaryOp::Slt, a, b) => self.on_terms("icmp sge", a, b),
                _ => self.on_terms("xor", a, a.like(u128::MAX)),
            },
            Node::Binary(op, a, b) => self.operation(op, a, b),
            Node::Select(condition, a, b) => self.chosen(ty, [condition, a, b]),
            Node::Extract(whole, low) if width == 1 && low == whole.width() - 1 => {
                self.on_terms("icmp slt", whole, whole.like(0))
            }
            Node::Extract(whole, low) => {
                let shifted = self.shifted(whole, (low + width).next_power_of_two().min(whole.width()), -(low as i32));
                self.view(&shifted, ty)
            }
            Node::SignExtend(short) => match short.node() {
                Node::Extract(whole, low)
                    if low > 0 && low + short.width() <= width && !short.width().is_power_of_two() =>
                {
                    let raised = self.shifted(whole, width, (width - low - short.width()) as i32);
                    self.binary("ashr", ty, &raised, &Value::number(width, (width - short.width()).into()))
                }
                _ => self.extended("sext", short, ty),
            },
            Node::Concat(high, low) if high.value() == Some(0) && low.width().is_power_of_two() => {
                self.extended("zext", low, ty)
            }
            Node::Concat(..) => self.joined(term),
            Node::Float(..) => self.refuse("an operation on floats has no spelling"),
        }
    }

    fn extended(&mut self, op: &str, short: Term, to: &Type) -> Value {
        let value = self.integer(short);
        self.cast(op, value.ty(), &value, to).with(Origin::Widened(value))
    }

    fn operation(&mut self, op: BinaryOp, a: Term, b: Term) -> Value {
        use BinaryOp::*;
        // The overflow flag is defined by way of the sign flag, which a signed condition takes out again.
        let cancelled = |a: Term, b: Term| match b.node() {
            Node::Binary(Xor, x, y) if op == Xor => [(x, y), (y, x)].into_iter().find(|it| it.0 == a).map(|it| it.1),
            _ => None,
        };
        if let Some(rest) = cancelled(a, b).or(cancelled(b, a)) {
            return self.write(rest);
        }
        let (values, pointer, width) = ([a, b].map(|term| self.write(term)), self.pointer(), a.width());
        let name = format!("{op:?}").to_lowercase();
        let is_short = |count: Term| count.high(width - width.ilog2()).value() == Some(0);
        match (op, values.each_ref().map(|value| *value.ty() == pointer)) {
            (Add, [true, false]) => self.offset(&values[0], b),
            (Add, [false, true]) => self.offset(&values[1], a),
            (Eq | Ult | Slt, [true, true]) => self.binary(&format!("icmp {name}"), &pointer, &values[0], &values[1]),
            (Eq | Ult | Slt, _) => self.on_terms(&format!("icmp {name}"), a, b),
            (AShr, _) if !is_short(b) => self.on_terms(&name, a, b.umin(b.like((width - 1).into()))),
            (Shl | LShr, _) if !is_short(b) => {
                let shifted = self.on_terms(&name, a, b);
                self.select(&int(width), &Value::term(b.ult(b.like(width.into()))), &shifted, &Value::number(width, 0))
            }
            _ => self.on_terms(&name, a, b),
        }
    }

    fn offset(&mut self, pointer: &Value, bytes: Term) -> Value {
        let bytes = self.integer(bytes);
        self.pure(pointer.ty(), format!("getelementptr i8, {pointer}, {bytes}"))
    }

    /// A term at another width, shifted left, or right if `by` is negative.
    fn shifted(&mut self, term: Term, width: u32, by: i32) -> Value {
        let (value, ty) = (
            self.bound.get(&term).cloned().filter(|_| width <= term.width()).unwrap_or_else(|| self.write(term)),
            &int(width),
        );
        match by {
            0 => self.view(&value, ty),
            _ => self.binary(
                if by < 0 { "lshr" } else { "shl" },
                ty,
                &value,
                &Value::number(width, by.unsigned_abs().into()),
            ),
        }
    }

    /// Each piece is shifted and masked at the width of the whole.
    fn joined(&mut self, term: Term) -> Value {
        let (width, ty, mut rest, mut values) = (term.width(), &int(term.width()), Some(term), Vec::new());
        while let Some(below) = rest {
            let (piece, next) =
                if let Node::Concat(high, low) = below.node() { (high, Some(low)) } else { (below, None) };
            let (at, bits) = (below.width() - piece.width(), piece.width());
            rest = next;
            values.push(match piece.node() {
                Node::Constant(0) => continue,
                Node::Constant(value) => Value::literal(ty, &(value << at).to_le_bytes()),
                Node::Extract(whole, low) if low + bits <= width => {
                    let shifted = self.shifted(whole, width, at as i32 - low as i32);
                    let is_clean =
                        (at == 0 || low == 0) && (at + bits == width || low + bits == whole.width().min(width));
                    let kept = Value::bytes(&(low_bits(bits) << at).to_le_bytes());
                    if is_clean { shifted } else { self.binary("and", ty, &shifted, &kept) }
                }
                _ => self.shifted(piece, width, at as i32),
            });
        }
        values.into_iter().reduce(|a, b| self.binary("or", ty, &a, &b)).expect("some piece is unknown")
    }
}
