//! How RISC-V's assembly spells operands. Registers and immediates have no sigil.

/// `base + offset`. A vector instruction takes no offset. The letter `a` asks for the operands of an `addi`.
pub(crate) fn address(base: &str, offset: i64, letter: Option<char>) -> String {
    match (letter, offset) {
        (Some('a'), _) => format!("{base}, {offset}"),
        (_, 0) => format!("({base})"),
        _ => format!("{offset}({base})"),
    }
}
