//! How RISC-V's assembly spells operands. Registers and immediates have no sigil.

use crate::assembly::{Address, Linked, number, symbol};
use crate::frame::decimal;

/// `base + offset`. A vector instruction takes no offset. The letter `a` asks for the operands of an `addi`.
pub(crate) fn address(text: &mut String, base: &str, _: Option<(&str, u8)>, offset: i64, letter: Option<char>) {
    if letter == Some('a') {
        text.extend([base, ", "]);
        return decimal(text, offset);
    }
    if offset != 0 {
        decimal(text, offset);
    }
    text.push('(');
    text.push_str(base);
    text.push(')');
}

/// A digit asks for the vector register that lies so many further on in a group.
pub(crate) fn register(text: &mut String, name: &str, unit: u8, letter: Option<char>) {
    let Some(further) = letter.and_then(|letter| letter.to_digit(10)) else { return text.push_str(name) };
    text.push('v');
    decimal(text, u32::from(unit) + further);
}

/// What [`address`] writes, where the offset may also be `%lo(symbol)`.
pub(crate) fn read_address(text: &str, letter: Option<char>) -> Option<(Address<&str>, &str)> {
    let (first, text) =
        if letter == Some('a') { text.split_once(',').map(|(base, rest)| (Some(base), rest))? } else { (None, text) };
    let (linked, offset, text) = match text.trim_start().strip_prefix("%lo(").and_then(symbol) {
        Some((name, rest)) => (Some(Linked::Low(name)), 0, rest.strip_prefix(')')?),
        None => number(text.trim_start()).map_or((None, 0, text), |(offset, rest)| (None, offset, rest)),
    };
    let (base, rest) = first.map(|base| (base, text)).or_else(|| text.strip_prefix('(')?.split_once(')'))?;
    Some((Address { base: Some(base.trim()), index: None, linked, offset: offset.try_into().ok()? }, rest))
}

pub(crate) const ALIASES: &[(&str, &str)] = &[
    ("vsetvli|vsetivli zero, {..}", ""),
    ("vsetvli {d}, zero, {..}", "li {d}, -1\nvsetvli {d}, {d}, {..}"),
    ("vsetvli|vsetivli {d}, {a}, {..}", "{mnemonic} zero, {a}, {..}\ncsrr {d}, vl"),
    ("not {d}, {a}", "xori {d}, {a}, -1"),
    ("seqz {d}, {a}", "sltiu {d}, {a}, 1"),
    ("sext.w {d}, {a}", "addiw {d}, {a}, 0"),
    ("zext.b {d}, {a}", "andi {d}, {a}, 255"),
    ("vl1r.v {..}", "vl1re8.v {..}"),
    ("vl2r.v {..}", "vl2re8.v {..}"),
    ("vl4r.v {..}", "vl4re8.v {..}"),
    ("vl8r.v {..}", "vl8re8.v {..}"),
    ("vfabs.v {d}, {a}", "vfsgnjx.vv {d}, {a}, {a}"),
    ("vfneg.v {d}, {a}", "vfsgnjn.vv {d}, {a}, {a}"),
    ("vnot.v {d}, {a}", "vxor.vi {d}, {a}, -1"),
    ("vmnot.m {d}, {a}", "vmnand.mm {d}, {a}, {a}"),
    ("vmmv.m {d}, {a}", "vmand.mm {d}, {a}, {a}"),
    ("vmclr.m {d}", "vmxor.mm {d}, {d}, {d}"),
    ("vmset.m {d}", "vmxnor.mm {d}, {d}, {d}"),
];
