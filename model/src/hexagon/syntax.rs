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

/// `base + offset`. Under the letter `v` the offset is written in whole vectors, as `vmem` takes it.
pub(crate) fn address(base: &str, offset: i64, letter: Option<char>) -> String {
    let unit = if letter == Some('v') { VECTOR_BYTES.into() } else { 1 };
    format!("{base}+#{}", offset / unit)
}
