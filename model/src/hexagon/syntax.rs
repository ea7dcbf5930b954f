//! How Hexagon's assembly spells operands.

use super::registers::VECTOR_BYTES;
use crate::frame::decimal;

/// The register that its class calls `name`. The letters `l` and `h` give the low and the high half of a pair.
pub(crate) fn register(text: &mut String, name: &str, unit: u8, letter: Option<char>) {
    let Some(half) = letter else { return text.push_str(name) };
    text.push_str(&name[..1]);
    decimal(text, unit + u8::from(half == 'h'));
}

/// `base + offset`. Under the letter `v` the offset is in whole vectors, as `vmem` takes it, and under `w` it is one
/// vector further. Under `a` the two are the operands of an `add`.
pub(crate) fn address(text: &mut String, base: &str, _: Option<(&str, u8)>, offset: i64, letter: Option<char>) {
    text.extend([base, if letter == Some('a') { ",#" } else { "+#" }]);
    match letter {
        None | Some('a') => decimal(text, offset),
        Some(letter) => decimal(text, offset / i64::from(VECTOR_BYTES) + i64::from(letter == 'w')),
    }
}
