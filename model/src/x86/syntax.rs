//! How AT&T syntax spells operands.

use crate::assembly::{Address, Linked, number, symbol};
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
    text.push_str("(%");
    text.push_str(base);
    if let Some((index, scale)) = index {
        text.push_str(",%");
        text.push_str(index);
        if scale != 1 {
            text.push(',');
            decimal(text, scale);
        }
    }
    text.push(')');
}

/// `symbol+offset(%base,%index,scale)`, in which any part may be missing.
pub(crate) fn read_address(text: &str, _: Option<char>) -> Option<(Address<&str>, &str)> {
    let (linked, text) = symbol(text).map_or((None, text), |(name, rest)| (Some(Linked::Whole(name)), rest));
    let (offset, text) = number(text.strip_prefix('+').unwrap_or(text)).unwrap_or((0, text));
    let (inside, rest) = text.strip_prefix('(')?.split_once(')')?;
    let mut parts = inside.split(',').map(str::trim);
    let base = match parts.next()? {
        "" => None,
        "%rip" => linked.as_ref().map(|_| None)?,
        base => Some(base.strip_prefix('%')?),
    };
    let index = match parts.next() {
        Some(index) => Some((index.strip_prefix('%')?, parts.next().unwrap_or("1").parse().ok()?)),
        None => None,
    };
    Some((Address { base, index, linked, offset: offset.try_into().ok()? }, rest))
}

/// Most of these differ only in which of the processor's units runs them.
pub(crate) const ALIASES: &[(&str, &str)] = &[
    ("ret", "retq"),
    ("call {..}", "callq {..}"),
    ("andps|andpd {..}", "pand {..}"),
    ("vandps|vandpd {..}", "vpand {..}"),
    ("andnps|andnpd {..}", "pandn {..}"),
    ("vandnps|vandnpd {..}", "vpandn {..}"),
    ("orps|orpd {..}", "por {..}"),
    ("vorps|vorpd {..}", "vpor {..}"),
    ("xorps|xorpd {..}", "pxor {..}"),
    ("vxorps|vxorpd {..}", "vpxor {..}"),
    ("movdqa|movapd {..}", "movaps {..}"),
    ("movdqu|movupd {..}", "movups {..}"),
    ("vmovdqa|vmovapd {..}", "vmovaps {..}"),
    ("vmovdqu|vmovupd {..}", "vmovups {..}"),
    ("movss %xmm{a}, %xmm{..}", ""),
    ("vmovss %xmm{a}, %xmm{..}", ""),
    ("movsd %xmm{a}, %xmm{..}", ""),
    ("vmovsd %xmm{a}, %xmm{..}", ""),
    ("movss {a}, {b}", "movd {a}, {b}"),
    ("vmovss {a}, {b}", "vmovd {a}, {b}"),
    ("movsd {a}, {b}", "movq {a}, {b}"),
    ("vmovsd {a}, {b}", "vmovq {a}, {b}"),
    ("vbroadcastss {..}", "vpbroadcastd {..}"),
    ("vbroadcastsd {..}", "vpbroadcastq {..}"),
    ("vbroadcastf128 {..}", "vbroadcasti128 {..}"),
    ("vextractf128 {..}", "vextracti128 {..}"),
    ("vinsertf128 {..}", "vinserti128 {..}"),
    ("vperm2f128 {..}", "vperm2i128 {..}"),
    ("vpblendd {..}", "vblendps {..}"),
    ("vpermpd ${..}", "vpermq ${..}"),
    ("vpermps {..}", "vpermd {..}"),
    ("vpermilps ${..}", "vpshufd ${..}"),
    ("vcvtps2ph $4, {..}", "vcvtps2ph $0, {..}"),
    ("unpcklps {..}", "punpckldq {..}"),
    ("unpcklpd {..}", "punpcklqdq {..}"),
    ("unpckhps {..}", "punpckhdq {..}"),
    ("unpckhpd {..}", "punpckhqdq {..}"),
    ("vunpcklps {..}", "vpunpckldq {..}"),
    ("vunpcklpd {..}", "vpunpcklqdq {..}"),
    ("vunpckhps {..}", "vpunpckhdq {..}"),
    ("vunpckhpd {..}", "vpunpckhqdq {..}"),
    ("shll|shlq|shrl|shrq|sarl|sarq {a}", "{mnemonic} $1, {a}"),
    ("incl {a}", "addl $1, {a}"),
    ("incq {a}", "addq $1, {a}"),
    ("decl {a}", "subl $1, {a}"),
    ("decq {a}", "subq $1, {a}"),
    ("vmovdqa64|vmovdqa32 {a}, %zmm{n}", "vmovaps {a}, %zmm{n}"),
];
