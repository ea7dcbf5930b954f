//! How AT&T syntax spells operands.

use crate::frame::decimal;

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
pub(crate) fn register(text: &mut String, name: &str, unit: u8, letter: Option<char>) {
    text.push('%');
    match letter {
        None => text.push_str(name),
        Some('x') => {
            text.push_str("xmm");
            decimal(text, unit);
        }
        Some(letter) => {
            let size = "dwb".find(letter).expect("templates use only the letters d, w, b and x");
            text.extend(
                NARROW_NAMES.get(usize::from(unit)).map_or([name, &"dwb"[size..=size]], |names| [names[size], ""]),
            );
        }
    }
}

/// `base + index * scale + offset`, given the registers' names.
pub(crate) fn address(text: &mut String, base: &str, index: Option<(&str, u8)>, offset: i64, _: Option<char>) {
    if offset != 0 {
        decimal(text, offset);
    }
    text.extend(["(%", base]);
    if let Some((index, scale)) = index {
        text.extend([",%", index]);
        if scale != 1 {
            text.push(',');
            decimal(text, scale);
        }
    }
    text.push(')');
}
