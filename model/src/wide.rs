//! Integers of 65 to 128 bits, as a low word and the rest. The compiler and the prover run these same formulas.

use lanelaw_spec::semantics::IntPredicate::{self, *};
use lanelaw_spec::semantics::Op::{self, *};
use lanelaw_spec::semantics::{Algebra, FloatPredicate, TypedOp};
use lanelaw_spec::term::low_bits;
use lanelaw_spec::types::{Element, Format};

pub use crate::shortcuts::SHORTCUTS;

/// The widest element that a register holds.
pub const WORD: u32 = 64;
const BOTH: u32 = 2 * WORD;

pub trait Halves: Algebra {
    /// The low word of a wide value, and the bits above it.
    fn split(&mut self, value: Self::Value) -> [Self::Value; 2];

    fn join(&mut self, halves: [Self::Value; 2]) -> Self::Value;
}

pub fn is_wide(op: TypedOp) -> bool {
    op.from.bits().max(op.to.bits()) > WORD
}

/// A wide operation by narrow ones, and by wide ones that come to those in a few steps.
pub fn narrowed<A: Halves>(x: &mut A, typed: TypedOp, operands: &[A::Value]) -> A::Value {
    let (TypedOp { op, from, to }, a, b) = (typed, operands[0], operands[1.min(operands.len() - 1)]);
    let bits = from.bits().max(to.bits());
    match op {
        Trunc | ZExt | SExt => resized(x, a, to.bits(), op),
        Freeze => {
            let halves = x.split(a).map(|half| x.int(op, [half]));
            x.join(halves)
        }
        And | Or | Xor | Select => {
            let [p, q] = [2, 1].map(|back| x.split(operands[operands.len() - back]));
            let halves =
                [0, 1].map(|i| if op == Select { x.int(op, [a, p[i], q[i]]) } else { x.int(op, [p[i], q[i]]) });
            x.join(halves)
        }
        SMin => extreme(x, Slt, a, b),
        SMax => extreme(x, Sgt, a, b),
        UMin => extreme(x, Ult, a, b),
        UMax => extreme(x, Ugt, a, b),
        Abs => negated_by(x, a, a),
        SAddSat | UAddSat | SSubSat | USubSat => saturated(x, op, a, b),
        SDiv | SRem => {
            let sizes = [a, b].map(|operand| x.int(Abs, [operand]));
            let (size, sign) =
                if op == SDiv { (x.int(UDiv, sizes), x.int(Xor, [a, b])) } else { (x.int(URem, sizes), a) };
            negated_by(x, sign, size)
        }
        FShl | FShr => funnel(x, op, [a, b, operands[2]]),
        FPToSI => x.apply(TypedOp { op: FPToSISat, ..typed }, operands),
        FPToUI => x.apply(TypedOp { op: FPToUISat, ..typed }, operands),
        _ if bits < BOTH => promoted(x, typed, operands),
        UDiv | URem => {
            let start = [x.number(BOTH, 0), a];
            (0..BOTH).fold(start, |state, _| division_step(x, state, b))[usize::from(op == UDiv)]
        }
        SIToFP | UIToFP => to_float(x, op == SIToFP, to.format().expect("the result is a float"), a),
        FPToSISat | FPToUISat => to_int(x, op == FPToSISat, from.format().expect("the operand is a float"), a),
        _ => {
            let (a, b) = (x.split(a), x.split(b));
            if let ICmp(predicate) = op {
                return compared(x, predicate, a, b);
            }
            let words = by_words(x, op, a, b);
            x.join(words)
        }
    }
}

/// Moves the top bit of `digits` into the remainder, which is below the divisor, and the next digit in below.
pub fn division_step<A: Halves>(x: &mut A, [rest, digits]: [A::Value; 2], divisor: A::Value) -> [A::Value; 2] {
    let ([r0, r1], [d0, d1], one) = (x.split(rest), x.split(digits), x.number(WORD, 1));
    let [top, r0, r1] = [[d1, d0], [r0, d1], [r1, r0]].map(|[above, below]| x.int(FShl, [above, below, one]));
    let doubled = x.join([r0, r1]);
    let (fits, less) = (x.int(ICmp(Uge), [doubled, divisor]), x.int(Sub, [doubled, divisor]));
    let words = [x.int(Shl, [d0, one]), x.resized(fits, WORD, ZExt)];
    let bottom = x.int(Or, words);
    [x.int(Select, [fits, less, doubled]), x.join([bottom, top])]
}

fn resized<A: Halves>(x: &mut A, a: A::Value, bits: u32, op: Op) -> A::Value {
    let [low, high] = if x.bits(a) > WORD {
        x.split(a)
    } else {
        let low = x.resized(a, WORD, op);
        [low, if op == SExt { x.with(AShr, low, 63) } else { x.number(WORD, 0) }]
    };
    if bits <= WORD {
        return x.resized(low, bits, op);
    }
    let high = x.resized(high, bits - WORD, op);
    x.join([low, high])
}

fn extreme<A: Halves>(x: &mut A, predicate: IntPredicate, a: A::Value, b: A::Value) -> A::Value {
    let wins = x.int(ICmp(predicate), [a, b]);
    x.int(Select, [wins, a, b])
}

/// `a`, negated if `sign` is negative.
fn negated_by<A: Halves>(x: &mut A, sign: A::Value, a: A::Value) -> A::Value {
    let (is_negative, zero) = (x.test(Slt, sign, 0), x.number(x.bits(a), 0));
    let negated = x.int(Sub, [zero, a]);
    x.int(Select, [is_negative, negated, a])
}

fn saturated<A: Halves>(x: &mut A, op: Op, a: A::Value, b: A::Value) -> A::Value {
    let (adds, bits) = (matches!(op, SAddSat | UAddSat), x.bits(a));
    let wrapped = x.int(if adds { Add } else { Sub }, [a, b]);
    if matches!(op, UAddSat | USubSat) {
        let wraps = x.int(ICmp(Ult), if adds { [wrapped, a] } else { [a, b] });
        return x.number_if(wraps, if adds { u128::MAX } else { 0 }, wrapped);
    }
    let differences = [x.int(Xor, [wrapped, a]), x.int(Xor, [if adds { wrapped } else { a }, b])];
    let both = x.int(And, differences);
    let (wraps, sign) = (x.test(Slt, both, 0), x.with(AShr, a, (bits - 1).into()));
    let limit = x.with(Xor, sign, low_bits(bits - 1));
    x.int(Select, [wraps, limit, wrapped])
}

fn funnel<A: Halves>(x: &mut A, op: Op, [a, b, count]: [A::Value; 3]) -> A::Value {
    let bits = x.bits(a);
    let near = if bits == BOTH { x.with(And, count, 127) } else { x.with(URem, count, bits.into()) };
    let all = x.number(bits, bits.into());
    let far = x.int(Sub, [all, near]);
    let ([up, down], kept) = if op == FShl { ([near, far], a) } else { ([far, near], b) };
    let parts = [x.int(Shl, [a, up]), x.int(LShr, [b, down])];
    let (stays, both) = (x.test(Eq, near, 0), x.int(Or, parts));
    x.int(Select, [stays, kept, both])
}

/// The operation on 128 bits in place of fewer.
fn promoted<A: Halves>(x: &mut A, TypedOp { op, from, to }: TypedOp, operands: &[A::Value]) -> A::Value {
    let bits = from.bits().max(to.bits());
    let (spare, wide) =
        (u128::from(BOTH - bits), |element: Element| if element.bits() == bits { Element::Int(BOTH) } else { element });
    let extend = if matches!(op, AShr | SIToFP | ICmp(Sgt | Sge | Slt | Sle)) { SExt } else { ZExt };
    let mut operands = Vec::from_iter(operands.iter().map(|&operand| x.resized(operand, wide(from).bits(), extend)));
    if op == Cttz {
        operands[0] = x.with(Or, operands[0], 1 << bits);
    }
    let result = x.apply(TypedOp { op, from: wide(from), to: wide(to) }, &operands);
    let result = match op {
        Ctlz => x.with(Sub, result, spare),
        BSwap | BitReverse => x.with(LShr, result, spare),
        FPToUISat => x.with(UMin, result, low_bits(bits)),
        FPToSISat => {
            let raised = x.with(SMax, result, !low_bits(bits - 1));
            x.with(SMin, raised, low_bits(bits - 1))
        }
        _ => result,
    };
    x.resized(result, to.bits(), ZExt)
}

fn compared<A: Halves>(x: &mut A, predicate: IntPredicate, a: [A::Value; 2], b: [A::Value; 2]) -> A::Value {
    let unsigned = match predicate {
        Eq | Ne => {
            let differences = [0, 1].map(|half| x.int(Xor, [a[half], b[half]]));
            let any = x.int(Or, differences);
            return x.test(predicate, any, 0);
        }
        Sgt => Ugt,
        Sge => Uge,
        Slt => Ult,
        Sle => Ule,
        unsigned => unsigned,
    };
    let tests = [(Eq, 1), (unsigned, 0), (predicate, 1)].map(|(test, half)| x.int(ICmp(test), [a[half], b[half]]));
    x.int(Select, tests)
}

fn by_words<A: Halves>(x: &mut A, op: Op, [a0, a1]: [A::Value; 2], [b0, b1]: [A::Value; 2]) -> [A::Value; 2] {
    let zero = x.number(WORD, 0);
    match op {
        Add | Sub => {
            let (low, high) = (x.int(op, [a0, b0]), x.int(op, [a1, b1]));
            let carries = x.int(ICmp(Ult), if op == Add { [low, a0] } else { [a0, b0] });
            let carry = x.resized(carries, WORD, ZExt);
            [low, x.int(op, [high, carry])]
        }
        Mul => {
            let (carried, crossed) = (x.int(UMulH, [a0, b0]), [x.int(Mul, [a0, b1]), x.int(Mul, [a1, b0])]);
            [x.int(Mul, [a0, b0]), crossed.into_iter().fold(carried, |sum, product| x.int(Add, [sum, product]))]
        }
        Shl | LShr | AShr => {
            let (places, words) = (x.with(And, b0, 63), x.with(And, b0, 64));
            let moved = x.int(op, [if op == Shl { a0 } else { a1 }, places]);
            let mixed = x.int(if op == Shl { FShl } else { FShr }, [a1, a0, places]);
            let (is_far, fill) = (x.test(Ne, words, 0), if op == AShr { x.with(AShr, a1, 63) } else { zero });
            let (near, far) = (x.int(Select, [is_far, fill, moved]), x.int(Select, [is_far, moved, mixed]));
            if op == Shl { [near, far] } else { [far, near] }
        }
        Ctpop => {
            let counts = [a0, a1].map(|word| x.int(op, [word]));
            [x.int(Add, counts), zero]
        }
        Ctlz | Cttz => {
            let [first, second] = if op == Ctlz { [a1, a0] } else { [a0, a1] };
            let (is_empty, early, late) = (x.test(Eq, first, 0), x.int(op, [first]), x.int(op, [second]));
            let late = x.with(Add, late, WORD.into());
            [x.int(Select, [is_empty, late, early]), zero]
        }
        BSwap | BitReverse => [a1, a0].map(|word| x.int(op, [word])),
        _ => unreachable!("`{op}` does not take wide integers"),
    }
}

/// Converts the top word of the magnitude, whose last bit says whether any below it is set, and raises the exponent.
fn to_float<A: Halves>(x: &mut A, signed: bool, format: Format, a: A::Value) -> A::Value {
    let (bits, float) = (format.bits(), Element::Float(format));
    if signed {
        let (size, top) = (x.int(Abs, [a]), x.with(LShr, a, (BOTH - bits).into()));
        let parts =
            [x.apply(TypedOp { op: UIToFP, from: Element::Int(BOTH), to: float }, &[size]), x.resized(top, bits, ZExt)];
        return x.apply(TypedOp::on(CopySign, float), &parts);
    }
    let ([low, high], convert) = (x.split(a), TypedOp { op: UIToFP, from: Element::Int(WORD), to: float });
    let is_short = x.test(Eq, high, 0);
    if format == Format::Half {
        let (converted, infinity) = (x.apply(convert, &[low]), x.number(bits, format.infinity()));
        return x.int(Select, [is_short, converted, infinity]);
    }
    let zeros = x.int(Ctlz, [high]);
    let (top, rest) = (x.int(FShl, [high, low, zeros]), x.int(Shl, [low, zeros]));
    let sticky = x.with(UMin, rest, 1);
    let (top, all) = (x.int(Or, [top, sticky]), x.number(WORD, WORD.into()));
    let (word, places) = (x.int(Select, [is_short, low, top]), x.int(Sub, [all, zeros]));
    let places = x.resized(places, bits, ZExt);
    let parts = [x.apply(convert, &[word]), x.with(Shl, places, format.fraction_bits().into())];
    x.int(Add, parts)
}

/// Shifts the significand down from the top, by as much as the exponent falls short of it.
fn to_int<A: Halves>(x: &mut A, signed: bool, format: Format, a: A::Value) -> A::Value {
    let (bits, fraction, float) = (format.bits(), format.fraction_bits(), Element::Float(format));
    if signed {
        let size = x.apply(TypedOp::on(FAbs, float), &[a]);
        let size = x.apply(TypedOp { op: FPToUISat, from: float, to: Element::Int(BOTH) }, &[size]);
        let sign = x.with(AShr, a, (bits - 1).into());
        let sign = x.resized(sign, BOTH, SExt);
        let (is_great, limit) = (x.test(Slt, size, 0), x.with(Xor, sign, low_bits(BOTH - 1)));
        let value = negated_by(x, sign, size);
        return x.int(Select, [is_great, limit, value]);
    }
    let (word, bias) = (x.resized(a, WORD, ZExt), format.bias());
    let (raised, field) = (x.with(Shl, word, (63 - fraction).into()), x.with(LShr, word, fraction.into()));
    let (top, highest, zero) = (x.with(Or, raised, 1 << 63), x.number(WORD, bias + 127), x.number(WORD, 0));
    let places = x.int(Sub, [highest, field]);
    let places = x.with(And, places, 127);
    let operands = [x.join([zero, top]), x.join([places, zero])];
    let value = x.int(LShr, operands);
    let is_great = x.test(Uge, a, ((bias + 128) << fraction).min(format.infinity()));
    let (value, one) = (x.number_if(is_great, u128::MAX, value), x.number(bits, bias << fraction));
    let is_small = x.apply(TypedOp::on(FCmp(FloatPredicate::Ult), float), &[a, one]);
    x.number_if(is_small, 0, value)
}
