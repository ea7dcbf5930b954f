//! How Hexagon's assembly spells operands.

use super::registers::VECTOR_BYTES;
use crate::assembly::{Address, number};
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
    text.push_str(base);
    text.push_str(if letter == Some('a') { ",#" } else { "+#" });
    match letter {
        None | Some('a') => decimal(text, offset),
        Some(letter) => decimal(text, offset / i64::from(VECTOR_BYTES) + i64::from(letter == 'w')),
    }
}

/// What [`address`] writes.
pub(crate) fn read_address(text: &str, letter: Option<char>) -> Option<(Address<&str>, &str)> {
    let (base, text) = text.split_once(if letter == Some('a') { ',' } else { '+' })?;
    let (offset, rest) = number(text.trim_start().strip_prefix('#')?.trim_start_matches('#'))?;
    let offset = match letter {
        None | Some('a') => offset,
        Some(letter) => (offset - i128::from(letter == 'w')) * i128::from(VECTOR_BYTES),
    };
    Some((Address { base: Some(base.trim()), offset: offset.try_into().ok()?, ..Address::default() }, rest))
}

pub(crate) const ALIASES: &[(&str, &str)] = &[
    ("if ({p}) jump:nt {label}", "if ({p}) jump:t {label}"),
    ("if ({p}) jump:t {label}", ""),
    ("if ({p}) jump {label}", "if ({p}) jump:t {label}"),
    ("if ({p}.new) {..}", ""),
    ("if (!p{n}) r{d} = {a}", "r{d} = mux(p{n},r{d},{a})"),
    ("if (p{n}) r{d} = {a}", "r{d} = mux(p{n},{a},r{d})"),
    ("{d} = ##.{label}", "{d} = add(pc,##.{label}@PCREL)"),
    ("{d} = vmem({a}++#{n})", "{d} = vmem({a}+#0)\n{a} = add({a},#{n}*128)"),
    ("vmem({a}++#{n}) = {v}", "vmem({a}+#0) = {v}\n{a} = add({a},#{n}*128)"),
    // A process starts with a frame key of zero.
    ("allocframe(r29,#{n}):raw", "allocframe(#{n})"),
    ("allocframe(#{n})", "memd(r29+#-8) = r31:30\nr30 = add(r29,#-8)\nr29 = add(r29,#-8-{n})"),
    ("r31:30 = deallocframe(r30):raw", "r31:30 = memd(r30+#0)\nr29 = add(r30,#8)"),
    ("r31:30 = dealloc_return(r30):raw", "r31:30 = memd(r30+#0)\nr29 = add(r30,#8)\nreturn after packet"),
];
