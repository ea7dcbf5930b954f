//! How Hexagon's assembly spells operands.

use super::registers::VECTOR_BYTES;

/// The register that its class calls `name`. The letters `l` and `h` give the low and the high half of a pair.
pub(crate) fn register(name: &str, unit: u8, letter: Option<char>) -> String {
    match letter {
        None => name.into(),
        Some(half) => format!("{}{}", &name[..1], unit + u8::from(half == 'h')),
    }
}

pub(crate) fn immediate(value: i128) -> String {
    format!("#{value}")
}

/// `base + offset`. Under the letter `v` the offset is in whole vectors, as `vmem` takes it, and under `w` it is one
/// vector further. Under `a` the two are the operands of an `add`.
pub(crate) fn address(base: &str, offset: i64, letter: Option<char>) -> String {
    match letter {
        None => format!("{base}+#{offset}"),
        Some('a') => format!("{base},#{offset}"),
        Some(letter) => format!("{base}+#{}", offset / i64::from(VECTOR_BYTES) + i64::from(letter == 'w')),
    }
}
