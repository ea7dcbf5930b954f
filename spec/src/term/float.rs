//! The float primitives: IEEE 754 operations on bit patterns, rounding to nearest even unless they say otherwise.
//!
//! They are functions: a NaN result is always [`Format::quiet_nan`]. Definitions that allow other NaNs say so on top.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::arena::intern;
use super::{MAX_WIDTH, Node, Term, low_bits};
use crate::types::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Down,
    Up,
    TowardZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add(Format),
    Mul(Format),
    Div(Format),
    Sqrt(Format),
    /// `a * b + c`, rounded once.
    Fma(Format),
    /// To a whole number in the same format.
    Round(Format, Rounding),
    Less(Format),
    Equal(Format),
    Convert {
        from: Format,
        to: Format,
    },
    FromInt {
        signed: bool,
        to: Format,
    },
    /// Towards zero, clamped to the integer's range; a NaN gives 0.
    ToInt {
        from: Format,
        signed: bool,
        width: u32,
    },
}

/// Integers of up to 64 bits are converted by way of a signed one of this many, which holds them all with room to
/// tell what is out of range. Rules about different widths then speak of one conversion.
pub const WHOLE_BITS: u32 = 66;

/// Evaluates `$body` with `$float` naming the arithmetic of `$format`.
macro_rules! in_format {
    ($format:expr, $float:ident => $body:expr) => {
        in_format!($format, $float, $body, Half Half, BFloat BFloat, Float Single, Double Double)
    };
    ($format:expr, $float:ident, $body:expr, $($name:ident $arithmetic:ident),*) => {
        match $format {$(
            Format::$name => {
                type $float = $arithmetic;
                $body
            }
        )*}
    };
}

impl FloatOp {
    pub fn arity(self) -> usize {
        match self {
            FloatOp::Fma(_) => 3,
            FloatOp::Add(_) | FloatOp::Mul(_) | FloatOp::Div(_) | FloatOp::Less(_) | FloatOp::Equal(_) => 2,
            _ => 1,
        }
    }

    /// Whether the first two operands may change places.
    pub fn commutes(self) -> bool {
        matches!(self, FloatOp::Add(_) | FloatOp::Mul(_) | FloatOp::Fma(_) | FloatOp::Equal(_))
    }

    /// The format of the operands, unless they are integers.
    pub fn operand_format(self) -> Option<Format> {
        use FloatOp::*;
        match self {
            Add(from) | Mul(from) | Div(from) | Sqrt(from) | Fma(from) | Round(from, _) => Some(from),
            Less(from) | Equal(from) | Convert { from, .. } | ToInt { from, .. } => Some(from),
            FromInt { .. } => None,
        }
    }

    /// The format of the result, unless it is an integer or a condition.
    pub fn result_format(self) -> Option<Format> {
        match self {
            FloatOp::Convert { to, .. } | FloatOp::FromInt { to, .. } => Some(to),
            FloatOp::Less(_) | FloatOp::Equal(_) | FloatOp::ToInt { .. } => None,
            _ => self.operand_format(),
        }
    }

    pub fn result_width(self) -> u32 {
        match self {
            FloatOp::ToInt { width, .. } => width,
            _ => self.result_format().map_or(1, Format::bits),
        }
    }

    fn fold(self, operands: [Term; 3]) -> Option<u128> {
        let (a, b, c) = (operands[0].value()?, operands[1].value()?, operands[2].value()?);
        Some(match self {
            FloatOp::Add(format) => in_format!(format, F => settled((F::from_bits(a) + F::from_bits(b)).value)),
            FloatOp::Mul(format) => in_format!(format, F => settled((F::from_bits(a) * F::from_bits(b)).value)),
            FloatOp::Div(format) => in_format!(format, F => settled((F::from_bits(a) / F::from_bits(b)).value)),
            FloatOp::Fma(format) => {
                in_format!(format, F => settled(F::from_bits(a).mul_add(F::from_bits(b), F::from_bits(c)).value))
            }
            // A double has over twice the digits of the other formats, so rounding its root again is exact.
            FloatOp::Sqrt(format) => {
                let root = f64::from_bits(convert(a, format, Format::Double) as u64).sqrt();
                convert(root.to_bits().into(), Format::Double, format)
            }
            FloatOp::Round(format, rounding) => {
                in_format!(format, F => settled(F::from_bits(a).round_to_integral(rounding.into()).value))
            }
            FloatOp::Less(format) => in_format!(format, F => (F::from_bits(a) < F::from_bits(b)).into()),
            FloatOp::Equal(format) => in_format!(format, F => (F::from_bits(a) == F::from_bits(b)).into()),
            FloatOp::Convert { from, to } => convert(a, from, to),
            FloatOp::FromInt { signed: true, to } => {
                in_format!(to, F => settled(F::from_i128(operands[0].signed_value()?).value))
            }
            FloatOp::FromInt { signed: false, to } => in_format!(to, F => settled(F::from_u128(a).value)),
            FloatOp::ToInt { from, signed: true, width } => {
                let (wide, least) = (in_format!(from, F => F::from_bits(a).to_i128(128).value), -1 << (width - 1));
                wide.clamp(least, !least) as u128
            }
            FloatOp::ToInt { from, signed: false, width } => {
                in_format!(from, F => F::from_bits(a).to_u128(width as usize).value)
            }
        })
    }
}

fn settled<F: Float>(value: F) -> u128 {
    if value.is_nan() { F::NAN } else { value }.to_bits()
}

fn convert(bits: u128, from: Format, to: Format) -> u128 {
    let exact: Quad = in_format!(from, F => F::from_bits(bits).convert(&mut false).value);
    in_format!(to, F => settled::<F>(exact.convert(&mut false).value))
}

impl From<Rounding> for Round {
    fn from(rounding: Rounding) -> Round {
        match rounding {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::NearestAway => Round::NearestTiesToAway,
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
            Rounding::TowardZero => Round::TowardZero,
        }
    }
}

impl Term {
    pub fn float(op: FloatOp, operands: &[Term]) -> Term {
        assert_eq!(operands.len(), op.arity(), "the operand count of {op:?}");
        match (op, operands[0].node()) {
            (FloatOp::FromInt { signed: true, .. }, Node::SignExtend(short)) => return Term::float(op, &[short]),
            (FloatOp::FromInt { to, .. }, Node::Concat(high, low)) if high.value() == Some(0) => {
                return Term::float(FloatOp::FromInt { signed: false, to }, &[low]);
            }
            _ => {}
        }
        let mut operands = [0, 1, 2].map(|i| *operands.get(i).unwrap_or(&operands[0]));
        if op.commutes() {
            operands[..2].sort_by_key(|term| (!term.symbolic, term.payload));
            operands[2] = operands[if op.arity() == 3 { 2 } else { 0 }];
        }
        match op.fold(operands) {
            Some(value) => Term::constant(op.result_width(), value),
            None => intern(op.result_width(), Node::Float(op, operands)),
        }
    }

    /// Flips a float's sign bit.
    pub fn fneg(self) -> Term {
        self ^ Term::sign_bit(self.width)
    }

    /// Clears a float's sign bit.
    pub fn fabs(self) -> Term {
        self & !Term::sign_bit(self.width)
    }

    pub fn is_nan(self, format: Format) -> Term {
        self.like(format.infinity()).ult(self.fabs())
    }

    pub fn is_infinite(self, format: Format) -> Term {
        self.fabs().is(format.infinity())
    }

    pub fn less(self, format: Format, other: Term) -> Term {
        Term::float(FloatOp::Less(format), &[self, other])
    }

    pub fn float_equals(self, format: Format, other: Term) -> Term {
        Term::float(FloatOp::Equal(format), &[self, other])
    }

    /// This integer as the nearest float.
    pub fn to_float(self, signed: bool, to: Format) -> Term {
        if self.width() > 64 {
            return Term::float(FloatOp::FromInt { signed, to }, &[self]);
        }
        let whole = if signed { self.sext(WHOLE_BITS) } else { self.zext(WHOLE_BITS) };
        Term::float(FloatOp::FromInt { signed: true, to }, &[whole])
    }

    /// This float cut towards zero and clamped to an integer of `width` bits, and whether it was in range.
    pub fn to_int(self, from: Format, signed: bool, width: u32) -> (Term, Term) {
        if width > 64 {
            let whole = Term::float(FloatOp::ToInt { from, signed, width: MAX_WIDTH }, &[self]);
            let clamped = match signed {
                _ if width == MAX_WIDTH => whole,
                true => whole.clamp_signed(width),
                false => whole.umin(whole.like(low_bits(width))).trunc(width),
            };
            return (clamped, self.fits_int(from, signed, width));
        }
        let whole = Term::float(FloatOp::ToInt { from, signed: true, width: WHOLE_BITS }, &[self]);
        let clamped = if signed { whole.clamp_signed(width) } else { whole.clamp_unsigned(width) };
        let back = if signed { clamped.sext(WHOLE_BITS) } else { clamped.zext(WHOLE_BITS) };
        (clamped, back.equals(whole) & !self.is_nan(from))
    }

    fn fits_int(self, format: Format, signed: bool, width: u32) -> Term {
        let whole = Term::float(FloatOp::Round(format, Rounding::TowardZero), &[self]);
        let power = |exponent: u32| {
            let double = u128::from(1023 + exponent) << Format::Double.fraction_bits();
            self.like(convert(double, Format::Double, format))
        };
        let limit = power(width - u32::from(signed));
        let least = if signed { limit.fneg() } else { self.like(0) };
        whole.less(format, limit) & !whole.less(format, least) & !self.is_infinite(format)
    }
}
