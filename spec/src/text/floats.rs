//! The spellings of a float, and the bits that each stands for.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};

use crate::term::{FloatOp, Term, low_bits};
use crate::types::Format;

/// What to do with a number that its format cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inexact {
    /// As LLVM does in a module.
    Refuse,
    Round,
}

/// The bits of the literal `text`, or why it is not one of this format.
pub fn parse(text: &str, format: Format, inexact: Inexact) -> Result<u128, String> {
    let malformed = || format!("`{text}` is not a `{}`", format.name());
    let hex = |digits: &str, bits: u32| {
        u128::from_str_radix(digits, 16).ok().filter(|value| *value <= low_bits(bits)).ok_or_else(malformed)
    };
    let own_prefix = match format {
        Format::Half => "0xH",
        Format::BFloat => "0xR",
        Format::Float | Format::Double => "f0x",
    };
    if let Some(digits) = text.strip_prefix(own_prefix).or(text.strip_prefix("f0x")) {
        return hex(digits, format.bits());
    }
    let sign = u128::from(text.starts_with('-')) << (format.bits() - 1);
    let double = match text.trim_start_matches(['-', '+']) {
        "inf" => return Ok(sign | format.infinity()),
        "nan" | "qnan" => return Ok(sign | format.quiet_nan()),
        digits if text.starts_with("0x") && !text.contains(['p', 'P']) => {
            // LLVM reads these digits as a double's, which a person who writes fewer than 16 does not mean.
            if inexact == Inexact::Round && digits.len() != 18 {
                return hex(&digits[2..], format.bits());
            }
            hex(&digits[2..], 64)?
        }
        _ if inexact == Inexact::Round => return round(text, format).ok_or_else(malformed),
        _ if text.contains(['.', 'p', 'P']) => round(text, Format::Double).ok_or_else(malformed)?,
        _ => return Err(format!("{}: a float needs a decimal point", malformed())),
    };
    let bits = convert(double, Format::Double, format);
    if convert(bits, format, Format::Double) != double && inexact == Inexact::Refuse {
        if let Some(nearest) = printed(text, format) {
            return Ok(nearest);
        }
        let nearest = literal(bits, format);
        return Err(format!("a `{}` cannot hold {text} exactly; the nearest is {nearest}", format.name()));
    }
    Ok(bits)
}

/// The float whose first six digits these are, written as in `4.471500e-02`. LLVM prints that from version 23.
fn printed(text: &str, format: Format) -> Option<u128> {
    let digits = text.trim_start_matches('-').as_bytes();
    let bits =
        round(text, format).filter(|_| matches!(digits, [_, b'.', _, _, _, _, _, _, b'e', b'+' | b'-', _, _]))?;
    (format!("{:.5e}", value(bits, format)) == format!("{:.5e}", text.parse::<f64>().ok()?)).then_some(bits)
}

fn round(text: &str, format: Format) -> Option<u128> {
    fn to<F: Float>(text: &str) -> Option<u128> {
        text.parse::<F>().ok().map(F::to_bits)
    }
    match format {
        Format::Half => to::<Half>(text),
        Format::BFloat => to::<BFloat>(text),
        Format::Float => to::<Single>(text),
        // The standard library is far faster, and rounds as exactly, but reads no hexadecimal.
        Format::Double if text.ends_with(|last: char| last.is_ascii_digit()) && !text.contains(['x', 'X']) => {
            text.parse::<f64>().map(|value| value.to_bits().into()).ok().or_else(|| to::<Double>(text))
        }
        Format::Double => to::<Double>(text),
    }
}

/// Converts as literals do: a NaN keeps its sign, the top of its payload, and whether it is quiet.
fn convert(bits: u128, from: Format, to: Format) -> u128 {
    let (double, single) = (f64::from_bits(bits as u64), f32::from_bits(bits as u32));
    match (from, to) {
        (Format::Double, Format::Double) => return bits,
        (Format::Double, Format::Float) if !double.is_nan() => return (double as f32).to_bits().into(),
        (Format::Float, Format::Double) if !single.is_nan() => return f64::from(single).to_bits().into(),
        _ => {}
    }
    let value = Term::constant(from.bits(), bits);
    if value.is_nan(from) == Term::FALSE {
        return Term::float(FloatOp::Convert { from, to }, &[value]).value().unwrap_or_default();
    }
    let payload = (bits & low_bits(from.fraction_bits())) << to.fraction_bits() >> from.fraction_bits();
    bits >> (from.bits() - 1) << (to.bits() - 1) | to.infinity() | payload.max(1)
}

/// The value as a double, which holds that of every format.
pub fn value(bits: u128, format: Format) -> f64 {
    f64::from_bits(convert(bits, format, Format::Double) as u64)
}

/// A spelling that LLVM reads back as exactly these bits: decimal where that is short.
pub fn literal(bits: u128, format: Format) -> String {
    let value = value(bits, format);
    let decimal = format!("{value:?}");
    match format {
        _ if decimal.len() <= 10 && decimal.contains('.') && !decimal.contains('e') => decimal,
        Format::Half => format!("0xH{bits:04X}"),
        Format::BFloat => format!("0xR{bits:04X}"),
        Format::Float | Format::Double => format!("0x{:016X}", convert(bits, format, Format::Double)),
    }
}
