//! How RISC-V's assembly spells operands. Registers and immediates have no sigil.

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
    text.extend(["(", base, ")"]);
}

/// A digit asks for the vector register that lies so many further on in a group.
pub(crate) fn register(text: &mut String, name: &str, unit: u8, letter: Option<char>) {
    let Some(further) = letter.and_then(|letter| letter.to_digit(10)) else { return text.push_str(name) };
    text.push('v');
    decimal(text, u32::from(unit) + further);
}
