//! Lanewise operations that are defined by a formula over the others. The compiler lowers that very formula.
//!
//! A result is poison if any operand is, which the formulas need not show.

use smallvec::{SmallVec, smallvec};

use super::IntPredicate::*;
use super::Op::{self, *};
use super::{Algebra, FloatPredicate, TypedOp};
use crate::term::low_bits;
use crate::types::{Element, Format};

const WORD: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    /// `add`, `sub` or `mul`, and whether it overflows.
    Overflow {
        op: Op,
        signed: bool,
    },
    /// -1, 0 or 1, for less, equal or greater.
    Order {
        signed: bool,
    },
    SaturatingShift {
        signed: bool,
    },
    /// `minimum` or `maximum`, but passing over a NaN.
    NumberExtreme(Op),
    /// Whether a float is in one of the classes that these bits of `llvm.is.fpclass` name.
    Class(u16),
    /// `frem`, which is exact.
    Remainder,
}

impl Compound {
    /// By the stem of an intrinsic's name. The classes are an argument, and are left empty.
    pub fn named(stem: &str) -> Option<Compound> {
        let signed = stem.starts_with('s');
        Some(match (stem, stem.strip_prefix(['s', 'u'])) {
            ("minimumnum", _) => Compound::NumberExtreme(Minimum),
            ("maximumnum", _) => Compound::NumberExtreme(Maximum),
            ("is.fpclass", _) => Compound::Class(0),
            (_, Some("add.with.overflow")) => Compound::Overflow { op: Add, signed },
            (_, Some("sub.with.overflow")) => Compound::Overflow { op: Sub, signed },
            (_, Some("mul.with.overflow")) => Compound::Overflow { op: Mul, signed },
            (_, Some("cmp")) => Compound::Order { signed },
            (_, Some("shl.sat")) => Compound::SaturatingShift { signed },
            _ => return None,
        })
    }

    pub fn arity(self) -> usize {
        if matches!(self, Compound::Class(_)) { 1 } else { 2 }
    }

    pub fn reads_floats(self) -> bool {
        matches!(self, Compound::NumberExtreme(_) | Compound::Class(_) | Compound::Remainder)
    }

    /// The results on operands of type `from`, of which the first has `bits` bits.
    pub fn apply<A: Algebra>(
        self,
        x: &mut A,
        from: Element,
        bits: u32,
        operands: &[A::Value],
    ) -> SmallVec<[A::Value; 2]> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let format = || from.format().expect("the validator saw a float");
        smallvec![match self {
            Compound::Overflow { op, signed } => {
                let result = x.int(op, [a, b]);
                return smallvec![result, overflows(x, op, signed, [a, b, result])];
            }
            Compound::Order { signed } => {
                let predicates = if signed { [Sgt, Slt] } else { [Ugt, Ult] };
                let sides = predicates.map(|predicate| {
                    let holds = x.int(ICmp(predicate), [a, b]);
                    x.resized(holds, bits, ZExt)
                });
                x.int(Sub, sides)
            }
            Compound::SaturatingShift { signed } => {
                let shifted = x.int(Shl, [a, b]);
                let back = x.int(if signed { AShr } else { LShr }, [shifted, b]);
                let is_kept = x.int(ICmp(Eq), [back, a]);
                let sign = if signed { x.with(AShr, a, (bits - 1).into()) } else { x.number(bits, 0) };
                let limit = x.with(Xor, sign, low_bits(bits - u32::from(signed)));
                x.int(Select, [is_kept, shifted, limit])
            }
            Compound::NumberExtreme(op) => {
                let numbers = [[a, b], [b, a]].map(|[own, other]| {
                    let is_nan = x.apply(TypedOp::on(FCmp(FloatPredicate::Uno), from), &[own, own]);
                    x.apply(TypedOp::on(Select, from), &[is_nan, other, own])
                });
                x.apply(TypedOp::on(op, from), &numbers)
            }
            Compound::Class(classes) => is_in(x, format(), classes, a),
            Compound::Remainder => remainder(x, format(), a, b),
        }]
    }
}

fn overflows<A: Algebra>(x: &mut A, op: Op, signed: bool, [a, b, result]: [A::Value; 3]) -> A::Value {
    match (op, signed) {
        (Add, false) => x.int(ICmp(Ult), [result, a]),
        (Sub, false) => x.int(ICmp(Ult), [a, b]),
        (Mul, _) if x.bits(a) > WORD => long_product_overflows(x, signed, a, b),
        (Mul, _) => product_overflows(x, signed, a, b),
        _ => {
            let differences = [x.int(Xor, [result, a]), x.int(Xor, [if op == Add { result } else { a }, b])];
            let both = x.int(And, differences);
            x.test(Slt, both, 0)
        }
    }
}

fn product_overflows<A: Algebra>(x: &mut A, signed: bool, a: A::Value, b: A::Value) -> A::Value {
    let (bits, (extend, high)) = (x.bits(a), if signed { (SExt, SMulH) } else { (ZExt, UMulH) });
    let lane = bits.next_power_of_two().max(8);
    let factors = [a, b].map(|factor| x.resized(factor, lane, extend));
    let (low, high) = (x.int(Mul, factors), x.int(high, factors));
    let expected = if signed { x.with(AShr, low, (lane - 1).into()) } else { x.number(lane, 0) };
    let leaves_lane = x.int(ICmp(Ne), [high, expected]);
    if lane == bits {
        return leaves_lane;
    }
    let cut = x.resized(low, bits, extend);
    let back = x.resized(cut, lane, extend);
    let leaves_element = x.int(ICmp(Ne), [back, low]);
    x.int(Or, [leaves_lane, leaves_element])
}

/// Multiplies the magnitudes as numbers of two words.
fn long_product_overflows<A: Algebra>(x: &mut A, signed: bool, a: A::Value, b: A::Value) -> A::Value {
    let bits = x.bits(a);
    let sizes = [a, b].map(|factor| {
        let size = if signed { x.int(Abs, [factor]) } else { factor };
        x.resized(size, 2 * WORD, ZExt)
    });
    let [[a0, a1], [b0, b1]] =
        sizes.map(|size| [size, x.with(LShr, size, WORD.into())].map(|word| x.resized(word, WORD, ZExt)));
    let product = x.int(Mul, sizes);
    let (upper, carried) = (x.with(LShr, product, WORD.into()), x.int(UMulH, [a0, b0]));
    let upper = x.resized(upper, WORD, ZExt);
    let mut most = x.number(2 * WORD, low_bits(bits - u32::from(signed)));
    if signed {
        let signs = x.int(Xor, [a, b]);
        let is_negative = x.test(Slt, signs, 0);
        most = x.number_if(is_negative, 1 << (bits - 1), most);
    }
    let beyond = [x.int(UMin, [a1, b1]), x.int(UMulH, [a1, b0]), x.int(UMulH, [a0, b1])];
    let beyond = beyond[1..].iter().fold(beyond[0], |all, &word| x.int(Or, [all, word]));
    let causes = [x.test(Ne, beyond, 0), x.int(ICmp(Ult), [upper, carried]), x.int(ICmp(Ugt), [product, most])];
    causes[1..].iter().fold(causes[0], |any, &cause| x.int(Or, [any, cause]))
}

/// Each class is a range of bit patterns, or with either sign, of magnitudes. Neighbouring ones are tested as one.
fn is_in<A: Algebra>(x: &mut A, format: Format, classes: u16, a: A::Value) -> A::Value {
    let (sign, infinity, normal) = (1 << (format.bits() - 1), format.infinity(), 1 << format.fraction_bits());
    let ranges = [
        ([6, 5], 0..1),
        ([7, 4], 1..normal),
        ([8, 3], normal..infinity),
        ([9, 2], infinity..infinity + 1),
        ([0, 0], infinity + 1..format.quiet_nan()),
        ([1, 1], format.quiet_nan()..sign),
    ];
    let ranges = ranges.map(|(places, range)| (places.map(|place| classes >> place & 1 == 1), range));
    let (size, mut found) = (x.with(And, a, sign - 1), None);
    for alike in ranges.chunk_by(|a, b| a.0 == b.0) {
        let (start, end) = (alike[0].1.start, alike[alike.len() - 1].1.end);
        let (value, first) = match alike[0].0 {
            [true, true] => (size, start),
            [true, false] => (a, start),
            [false, true] => (a, start | sign),
            [false, false] => continue,
        };
        let is_within = match alike[0].0 {
            _ if end - start == 1 => x.test(Eq, value, first),
            [true, true] if (start, end) == (infinity + 1, sign) => {
                x.apply(TypedOp::on(FCmp(FloatPredicate::Uno), Element::Float(format)), &[a, a])
            }
            [true, true] if end == sign => x.test(Sge, size, start),
            [_, true] if start == 0 => x.test(Slt, value, first + end),
            _ => {
                let past = x.with(Sub, value, first);
                x.test(Ult, past, end - start)
            }
        };
        found = Some(found.map_or(is_within, |other| x.int(Or, [other, is_within])));
    }
    found.unwrap_or_else(|| x.number(1, 0))
}

/// Long division of the significands, by as many places at a time as a word has room for.
fn remainder<A: Algebra>(x: &mut A, format: Format, a: A::Value, b: A::Value) -> A::Value {
    let (fraction, bits, element) = (format.fraction_bits(), format.bits(), Element::Float(format));
    let sizes = [a, b].map(|operand| x.with(And, operand, low_bits(bits - 1)));
    let [(mut rest, own_exponent), (divisor, exponent)] = sizes.map(|size| {
        let size = x.resized(size, WORD, ZExt);
        let field = x.with(LShr, size, fraction.into());
        let steps = x.with(USubSat, field, 1);
        let above = x.with(Shl, steps, fraction.into());
        (x.int(Sub, [size, above]), steps)
    });
    let divisor = x.int(Freeze, [divisor]);
    let (divisor, mut places) = (x.with(UMax, divisor, 1), x.int(USubSat, [own_exponent, exponent]));
    let room = WORD - 1 - fraction;
    for _ in 0..((1u32 << format.exponent_bits()) - 3).div_ceil(room) {
        let now = x.with(UMin, places, room.into());
        let raised = x.int(Shl, [rest, now]);
        (rest, places) = (x.int(URem, [raised, divisor]), x.int(Sub, [places, now]));
    }

    let (rest, exponent) = (x.resized(rest, bits, ZExt), x.resized(exponent, bits, ZExt));
    let whole = x.apply(TypedOp { op: UIToFP, from: Element::Int(bits), to: element }, &[rest]);
    let one = format.one();
    let last_place = x.number(bits, one - (u128::from(fraction) << fraction));
    let significand = x.apply(TypedOp::on(FMul, element), &[whole, last_place]);
    let field = x.with(Add, exponent, 1);
    let power = x.with(Shl, field, fraction.into());
    let size = x.apply(TypedOp::on(FMul, element), &[significand, power]);
    let (signed, is_smaller) = (x.apply(TypedOp::on(CopySign, element), &[size, a]), x.int(ICmp(Ult), sizes));
    let result = x.apply(TypedOp::on(Select, element), &[is_smaller, a, signed]);

    let lowered = x.with(Sub, sizes[1], 1);
    let faults = [x.test(Uge, sizes[0], format.infinity()), x.test(Uge, lowered, format.infinity())];
    let (is_invalid, one) = (x.int(Or, faults), x.number(bits, one));
    let factor = x.number_if(is_invalid, format.quiet_nan(), one);
    x.apply(TypedOp::on(FMul, element), &[result, factor])
}
