//! How RISC-V's assembly spells operands. Registers and immediates have no sigil.

/// `base + offset`. A vector instruction takes no offset. The letter `a` asks for the operands of an `addi`.
pub(crate) fn address(base: &str, offset: i64, letter: Option<char>) -> String {
    match (letter, offset) {
        (Some('a'), _) => format!("{base}, {offset}"),
        (_, 0) => format!("({base})"),
        _ => format!("{offset}({base})"),
    }
}

/// A digit asks for the vector register that lies so many further on in a group.
pub(crate) fn register(name: &str, unit: u8, letter: Option<char>) -> String {
    match letter.and_then(|letter| letter.to_digit(10)) {
        Some(further) => format!("v{}", u32::from(unit) + further),
        None => name.into(),
    }
}
