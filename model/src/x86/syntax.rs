//! How AT&T syntax spells operands.

/// The 32-, 16- and 8-bit names of the first eight general registers.
const NARROW_NAMES: [[&str; 3]; 8] = [
    ["eax", "ax", "al"],
    ["ecx", "cx", "cl"],
    ["edx", "dx", "dl"],
    ["ebx", "bx", "bl"],
    ["esp", "sp", "spl"],
    ["ebp", "bp", "bpl"],
    ["esi", "si", "sil"],
    ["edi", "di", "dil"],
];

/// The register that its class calls `name`, in the spelling that a template's letter asks for.
///
/// `d`, `w` and `b` give the low 32, 16 and 8 bits of a general register, and `x` the low 128 of a vector one.
pub(crate) fn register(name: &str, unit: u8, letter: Option<char>) -> String {
    match letter {
        None => format!("%{name}"),
        Some('x') => format!("%xmm{unit}"),
        Some(letter) => {
            let size = "dwb".find(letter).expect("templates use only the letters d, w, b and x");
            NARROW_NAMES.get(usize::from(unit)).map_or(format!("%{name}{letter}"), |names| format!("%{}", names[size]))
        }
    }
}

pub(crate) fn immediate(value: i128) -> String {
    format!("${value}")
}

/// `base + index * scale + offset`, given the registers' names.
pub(crate) fn address(base: &str, index: Option<(&str, u8)>, offset: i64) -> String {
    let offset = if offset == 0 { String::new() } else { offset.to_string() };
    match index {
        None => format!("{offset}(%{base})"),
        Some((index, 1)) => format!("{offset}(%{base},%{index})"),
        Some((index, scale)) => format!("{offset}(%{base},%{index},{scale})"),
    }
}
