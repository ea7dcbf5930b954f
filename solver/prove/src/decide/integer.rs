//! A formula in integer arithmetic, where products are polynomials and a quotient is an equation, not a circuit.
//!
//! A step is known by an integer that is *congruent* to it, which sums and products keep, and is reduced only where
//! its exact value is needed. What arithmetic cannot say, such as an `xor` or a float, is an unknown function of its
//! operands. That allows more behaviours than there are, so an unsatisfiable query still proves the formula.

use std::sync::Arc;

use lanelaw_spec::term::{BinaryOp, Formula, Node, low_bits};
use rustc_hash::FxHashMap;

use super::query::{Logic, Query, Script};
use super::{Form, Lemma};

/// Narrower arithmetic than this is quicker as a circuit.
const SMALL_BITS: u32 = 6;
/// The steps of the longest formula that is tried in integers though they do not suit it. z3 counts little of its work
/// on a long one, so no limit ends it.
const LONGEST_UNSUITED: usize = 500;

#[derive(Clone)]
struct Value {
    width: u32,
    /// Equal to the step modulo 2 to the power of its width.
    congruent: String,
    /// What `congruent` lies within, if that is known and fits.
    range: Option<Range>,
    unsigned: String,
    signed: String,
    /// For one bit.
    truth: String,
    /// No less than `unsigned`.
    most: u128,
    constant: bool,
}

/// The least and the greatest value of an integer.
type Range = (i128, i128);

/// The range of `op` over two ranges, for an operation whose extremes lie at their ends.
fn spanned(a: Option<Range>, b: Option<Range>, op: fn(i128, i128) -> Option<i128>) -> Option<Range> {
    let ((a, b), (c, d)) = a.zip(b)?;
    let ends = [op(a, c)?, op(a, d)?, op(b, c)?, op(b, d)?];
    ends.into_iter().min().zip(ends.into_iter().max())
}

fn up_to(most: u128) -> Option<Range> {
    Some((0, most.try_into().ok()?))
}

impl Value {
    fn signed_range(&self) -> Option<Range> {
        let half = 1i128.checked_shl(self.width - 1).filter(|&half| half > 0)?;
        match self.range {
            _ if self.most < half as u128 => up_to(self.most),
            Some((least, most)) if -half <= least && most < half => self.range,
            _ => Some((-half, half - 1)),
        }
    }
}

#[derive(Default)]
struct Encoder {
    script: Script,
    names: usize,
    /// The unknown function of each kind of step, by the widths of its result and operands.
    functions: FxHashMap<(u32, Node<u32>), String>,
    divides: bool,
}

/// Whether a formula has a multiplication or division that is costly as a circuit.
pub(crate) fn has_products(formula: &Formula) -> bool {
    use BinaryOp::*;
    let is_product = |node| matches!(node, Node::Binary(Mul | UDiv | URem | SDiv | SRem, ..));
    formula.steps().iter().any(|&(width, node)| width > SMALL_BITS && is_product(node))
}

fn is_opaque(width: u32, node: Node<usize>) -> bool {
    use BinaryOp::*;
    matches!(node, Node::Float(..) | Node::Binary(Shl | LShr | AShr, ..))
        || width > 1 && matches!(node, Node::Binary(And | Or | Xor, ..))
}

/// Whether integers are likely to do better than bits: on products, and on order alone.
pub(super) fn suits(formula: &Formula) -> bool {
    use BinaryOp::*;
    let orders = |&(width, node): &(u32, Node<usize>)| match node {
        Node::Constant(_) | Node::Variable(_) | Node::Select(..) | Node::Binary(Eq | Ult | Slt, ..) => true,
        Node::Not(_) | Node::Binary(..) => width == 1,
        _ => false,
    };
    has_products(formula) || formula.steps().iter().all(orders)
}

/// The formula in integers, unless too much of it would be lost or z3 might never end.
pub(super) fn form(formula: &Formula) -> Option<Form> {
    let steps = formula.steps();
    let may_do = steps.len() <= LONGEST_UNSUITED && !steps.iter().any(|&(width, node)| is_opaque(width, node));
    (may_do || suits(formula)).then(|| encoded(formula))
}

pub(super) fn encoded(formula: &Formula) -> Form {
    let (mut encoder, mut values) = (Encoder::default(), Vec::<Value>::new());
    for &(width, node) in formula.steps() {
        let value = encoder.encode(width, node.map(|operand| &values[operand]));
        values.push(value);
    }
    let lemmas = encoder.divides.then_some(Lemma::Division).into_iter().collect();
    let query =
        encoder.script.against(&values[values.len() - 1].truth, Logic::Integers, formula.parameters().collect());
    Form { query: Arc::new(query), lemmas }
}

fn power(exponent: u32) -> String {
    1u128.checked_shl(exponent).map_or_else(|| format!("(+ {} 1)", u128::MAX), |power| power.to_string())
}

/// What defines the quotient `q` and remainder `r` of `x` by `y`, for `x` not negative and `y` positive.
fn division(x: &str, y: &str, q: &str, r: &str) -> String {
    format!("(and (= {x} (+ (* {q} {y}) {r})) (<= 0 {r}) (< {r} {y}))")
}

/// What follows from [`division`] and is linear, so that z3 need not find it.
fn division_bounds(x: &str, y: &str, q: &str, r: &str) -> String {
    format!(
        "(and (<= 0 {q}) (<= (+ {q} {r}) {x}) (=> (< 1 {y}) (<= (* 2 {q}) {x})) (=> (= 1 {y}) (= {q} {x})) (= (< {x} {y}) (= {q} 0)) (=> (< {x} {y}) (= {r} {x})))"
    )
}

/// The query behind [`Lemma::Division`].
pub(super) fn division_lemma() -> Query {
    let mut script = Script::default();
    ["x", "y", "q", "r"].iter().for_each(|name| script.declare(name, "", "Int"));
    script.assert("(<= 0 x)");
    script.assert(&division("x", "y", "q", "r"));
    script.against(&division_bounds("x", "y", "q", "r"), Logic::Integers, Vec::new())
}

impl Encoder {
    fn bind(&mut self, value: String) -> String {
        self.names += 1;
        self.script.bind(format!("t{}", self.names), &value)
    }

    /// The step whose value, which is at most `most`, is `unsigned`.
    fn exactly(&mut self, width: u32, unsigned: String, most: u128) -> Value {
        let unsigned = self.bind(unsigned);
        let signed = match most >> (width - 1) {
            0 => unsigned.clone(),
            _ => self.bind(format!(
                "(ite (< {unsigned} {}) {unsigned} (- {unsigned} {}))",
                power(width - 1),
                power(width)
            )),
        };
        Value {
            width,
            congruent: unsigned.clone(),
            range: up_to(most),
            truth: format!("(= {unsigned} 1)"),
            unsigned,
            signed,
            most,
            constant: false,
        }
    }

    /// The step that is congruent to an integer. The narrower its range, the less it takes to reduce it.
    fn modulo(&mut self, width: u32, congruent: String, range: Option<Range>) -> Value {
        let (congruent, all) = (self.bind(congruent), low_bits(width));
        let reduced = match range.zip(i128::try_from(all).ok()) {
            Some(((0.., most), all)) if most <= all => self.exactly(width, congruent.clone(), most as u128),
            Some(((least, most), all)) if !(all / 2) <= least && most <= all / 2 => {
                Value { signed: congruent.clone(), ..self.wrapped(width, &congruent) }
            }
            Some(((least, most), all)) if !all <= least && most / 2 <= all => self.wrapped(width, &congruent),
            _ => self.exactly(width, format!("(mod {congruent} {})", power(width)), all),
        };
        Value { congruent, range, ..reduced }
    }

    /// The step that is congruent to `sum`, which lies within one modulus of the step's range.
    fn wrapped(&mut self, width: u32, sum: &str) -> Value {
        let modulus = power(width);
        let reduced =
            format!("(ite (< {sum} 0) (+ {sum} {modulus}) (ite (< {sum} {modulus}) {sum} (- {sum} {modulus})))");
        self.exactly(width, reduced, low_bits(width))
    }

    /// A sum or a difference, which is `exact` on the operands' own values and `congruent` on what stands for them.
    fn sum(&mut self, width: u32, exact: String, congruent: String, range: Option<Range>) -> Value {
        if range.is_some_and(|(least, most)| least.unsigned_abs().max(most.unsigned_abs()) <= low_bits(width)) {
            return self.modulo(width, congruent, range);
        }
        let exact = self.bind(exact);
        Value { congruent: self.bind(congruent), range, ..self.wrapped(width, &exact) }
    }

    fn condition(&mut self, truth: String) -> Value {
        let truth = self.bind(truth);
        let value = self.exactly(1, format!("(ite {truth} 1 0)"), 1);
        Value { truth, ..value }
    }

    fn bounded(&mut self, width: u32, unsigned: String, most: u128) -> Value {
        let value = self.exactly(width, unsigned, most);
        self.script.assert(&format!("(<= 0 {} {most})", value.unsigned));
        value
    }

    fn encode(&mut self, width: u32, node: Node<&Value>) -> Value {
        let all = low_bits(width);
        match node {
            // A small negative number keeps the products that it is in small.
            Node::Constant(value) if (2..128).contains(&width) && value >> (width - 2) == 3 => {
                let size = (all - value + 1) as i128;
                let (congruent, range) = (format!("(- {size})"), Some((-size, -size)));
                Value { constant: true, congruent, range, ..self.exactly(width, value.to_string(), value) }
            }
            Node::Constant(value) => Value {
                range: i128::try_from(value).ok().map(|value| (value, value)),
                constant: true,
                ..self.exactly(width, value.to_string(), value)
            },
            Node::Variable(number) => {
                self.script.declare(&format!("v{number}"), "", "Int");
                self.bounded(width, format!("v{number}"), all)
            }
            Node::Not(a) if width == 1 => self.condition(format!("(not {})", a.truth)),
            Node::Not(a) => {
                let congruent = self.bind(format!("(- {all} {})", a.congruent));
                let range = spanned(up_to(all).map(|(_, all)| (all, all)), a.range, i128::checked_sub);
                Value { congruent, range, ..self.exactly(width, format!("(- {all} {})", a.unsigned), all) }
            }
            Node::Binary(op, a, b) => self.binary(op, a, b).unwrap_or_else(|| self.unknown_function(width, node)),
            Node::Select(condition, a, b) => {
                let mut pick = |a: &str, b: &str| self.bind(format!("(ite {} {a} {b})", condition.truth));
                let (unsigned, signed) = (pick(&a.unsigned, &b.unsigned), pick(&a.signed, &b.signed));
                let exact = a.congruent == a.unsigned && b.congruent == b.unsigned;
                let congruent = if exact { unsigned.clone() } else { pick(&a.congruent, &b.congruent) };
                let truth = format!("(= {unsigned} 1)");
                let range = a.range.zip(b.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
                Value { width, congruent, range, unsigned, signed, truth, most: a.most.max(b.most), constant: false }
            }
            Node::Extract(a, low) if low + 1 == a.width => self.condition(format!("(< {} 0)", a.signed)),
            Node::Extract(a, low) if a.most >> low <= all && a.range.is_none_or(|(least, _)| least >= 0) => {
                self.exactly(width, format!("(div {} {})", a.unsigned, power(low)), a.most >> low)
            }
            Node::Extract(a, low) => {
                let range = a.range.map(|(least, most)| (least >> low, most >> low));
                self.modulo(width, format!("(div {} {})", a.congruent, power(low)), range)
            }
            Node::Concat(high, low) => {
                let join = |above: &str| format!("(+ (* {} {above}) {})", power(low.width), low.unsigned);
                let value = self.exactly(width, join(&high.unsigned), high.most << low.width | low.most);
                if high.congruent == high.unsigned {
                    value
                } else {
                    let place = up_to(1 << low.width).map(|(_, place)| (place, place));
                    let above = spanned(high.range, place, i128::checked_mul);
                    let range = spanned(above, up_to(low.most), i128::checked_add);
                    Value { congruent: self.bind(join(&high.congruent)), range, ..value }
                }
            }
            Node::SignExtend(a) => self.modulo(width, a.signed.clone(), a.signed_range()),
            Node::Float(..) => self.unknown_function(width, node),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
        use BinaryOp::*;
        let (width, all) = (a.width, low_bits(a.width));
        let both = |symbol: &str, of: fn(&Value) -> &String| format!("({symbol} {} {})", of(a), of(b));
        let (exact, congruent) = (|symbol| both(symbol, |v| &v.unsigned), |symbol| both(symbol, |v| &v.congruent));
        let fits = |most: Option<u128>| most.filter(|&most| most <= all);
        Some(match op {
            And if width == 1 => self.condition(both("and", |v| &v.truth)),
            Or if width == 1 => self.condition(both("or", |v| &v.truth)),
            Xor if width == 1 => self.condition(both("xor", |v| &v.truth)),
            Eq if a.congruent == a.unsigned && b.congruent == b.unsigned => self.condition(exact("=")),
            Eq if spanned(a.range, b.range, i128::checked_sub)
                .is_some_and(|(least, most)| least.unsigned_abs().max(most.unsigned_abs()) <= all) =>
            {
                self.condition(congruent("="))
            }
            Eq => self.condition(format!("(= (mod {} {}) 0)", congruent("-"), power(width))),
            Ult => self.condition(exact("<")),
            Slt => self.condition(both("<", |v| &v.signed)),
            Add => match fits(a.most.checked_add(b.most)) {
                Some(most) => self.exactly(width, exact("+"), most),
                None => self.sum(width, exact("+"), congruent("+"), spanned(a.range, b.range, i128::checked_add)),
            },
            Sub => self.sum(width, exact("-"), congruent("-"), spanned(a.range, b.range, i128::checked_sub)),
            Mul => match fits(a.most.checked_mul(b.most)) {
                Some(most) => self.bounded(width, exact("*"), most),
                None => self.modulo(width, congruent("*"), spanned(a.range, b.range, i128::checked_mul)),
            },
            UDiv | URem => {
                let (quotient, remainder) = self.divide(&a.unsigned, &b.unsigned, b.constant);
                let (by_zero, result) =
                    if op == UDiv { (all.to_string(), quotient) } else { (a.unsigned.clone(), remainder) };
                self.exactly(width, format!("(ite (= {} 0) {by_zero} {result})", b.unsigned), all)
            }
            SDiv | SRem => {
                let (x, y) = (&a.signed, &b.signed);
                let [size, divisor] = [x, y].map(|n| self.bind(format!("(ite (< {n} 0) (- {n}) {n})")));
                let (quotient, remainder) = self.divide(&size, &divisor, b.constant);
                let result = self.bind(match op {
                    SDiv => format!("(ite (= {y} 0) (ite (< {x} 0) 1 (- 1)) (ite (= (< {x} 0) (< {y} 0)) {quotient} (- {quotient})))"),
                    _ => format!("(ite (= {y} 0) {x} (ite (< {x} 0) (- {remainder}) {remainder}))"),
                });
                // No result is further from zero than the dividend, or than the one that dividing by zero gives.
                let size = a.signed_range().map(|(least, most)| (-least).max(most).max(1));
                let size = if op == SDiv && b.constant && b.most > 1 && b.most < all {
                    size.map(|size| size / 2)
                } else {
                    size
                };
                self.modulo(width, result, size.map(|size| (-size, size)))
            }
            And | Or | Xor | Shl | LShr | AShr => return None,
        })
    }

    /// The quotient and remainder of numbers that are not negative. They mean nothing where `y` is zero.
    fn divide(&mut self, x: &str, y: &str, by_constant: bool) -> (String, String) {
        if by_constant {
            return (format!("(div {x} {y})"), format!("(mod {x} {y})"));
        }
        if !std::mem::replace(&mut self.divides, true) {
            ["quotient", "remainder"].iter().for_each(|name| self.script.declare(name, "Int Int", "Int"));
        }
        let (q, r) = (self.bind(format!("(quotient {x} {y})")), self.bind(format!("(remainder {x} {y})")));
        self.script.assert(&format!(
            "(=> (< 0 {y}) (and {} {}))",
            division(x, y, &q, &r),
            division_bounds(x, y, &q, &r)
        ));
        (q, r)
    }

    fn unknown_function(&mut self, width: u32, node: Node<&Value>) -> Value {
        let mut operands = Vec::new();
        let kind = node.map(|operand| {
            operands.push(operand.unsigned.as_str());
            operand.width
        });
        let next = format!("f{}", self.functions.len());
        let name = self.functions.entry((width, kind)).or_insert_with(|| {
            self.script.declare(&next, &vec!["Int"; operands.len()].join(" "), "Int");
            next
        });
        let call = format!("({name} {})", operands.join(" "));
        self.bounded(width, call, low_bits(width))
    }
}
