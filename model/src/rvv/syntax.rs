//! How RISC-V's assembly spells operands. Registers and immediates have no sigil.

/// `base + offset`. A vector instruction takes no offset.
pub(crate) fn address(base: &str, offset: i64) -> String {
    if offset == 0 { format!("({base})") } else { format!("{offset}({base})") }
}
