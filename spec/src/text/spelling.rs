//! How far each kind of token reaches. Where two kinds fit, the longer wins.
//!
//! A function without an offset is given the text from the first byte of a token on, and gives a length in bytes.

use super::token::Class;

/// Why no token starts here.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    UnclosedString,
    UnclosedComment,
    Character,
}

const IN_WORD: u8 = 1;
const IN_NAME: u8 = 2;
const IN_LABEL: u8 = 4;
const OPENS_FILLER: u8 = 8;

/// What each byte can be part of. A word is of `[a-zA-Z0-9_]`, and a name may also have `[-$.]`.
static ROLES: [u8; 256] = {
    let (mut roles, mut index) = ([0; 256], 0);
    while index < roles.len() {
        roles[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => IN_WORD | IN_NAME | IN_LABEL,
            b'-' | b'$' | b'.' => IN_NAME | IN_LABEL,
            b':' => IN_LABEL,
            b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' | b';' | b'/' | 0xef => OPENS_FILLER,
            _ => 0,
        };
        index += 1;
    }
    roles
};

#[inline]
fn is_in_word(byte: u8) -> bool {
    ROLES[usize::from(byte)] & IN_WORD != 0
}

#[inline]
pub fn is_in_name(byte: u8) -> bool {
    ROLES[usize::from(byte)] & IN_NAME != 0
}

#[inline]
fn opens_filler(byte: u8) -> bool {
    ROLES[usize::from(byte)] & OPENS_FILLER != 0
}

#[inline]
fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

/// Where the bytes that are wanted end, from `start` on.
#[inline]
fn run(text: &[u8], start: usize, is_wanted: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while end < text.len() && is_wanted(text[end]) {
        end += 1;
    }
    end
}

/// Whether a word or a whole number that goes up to `end` surely is a token, and no part of a longer one.
#[inline]
pub fn plainly_ends(text: &[u8], end: usize) -> bool {
    text.get(end).is_none_or(|&next| ROLES[usize::from(next)] & IN_LABEL == 0)
}

/// A word that starts in lower case and plainly ends.
#[inline]
pub fn plain_word(text: &[u8]) -> Option<usize> {
    let end = text.first()?.is_ascii_lowercase().then(|| run(text, 1, is_in_word))?;
    plainly_ends(text, end).then_some(end)
}

/// The value of the digits from `start` on, if there are 1 to 18 of them, and where they end.
#[inline]
pub fn digits(text: &[u8], start: usize) -> Option<(u64, usize)> {
    let digit = |at: usize| text.get(at).map(|byte| u64::from(byte.wrapping_sub(b'0'))).filter(|&digit| digit < 10);
    let (mut value, mut end) = (digit(start)?, start + 1);
    while let Some(next) = digit(end) {
        (value, end) = (value.wrapping_mul(10).wrapping_add(next), end + 1);
    }
    (end - start <= 18).then_some((value, end))
}

/// A sigil and a name without quotes.
#[inline]
fn plain_name(text: &[u8]) -> Option<usize> {
    Some(run(text, 1, is_in_name)).filter(|&end| end > 1)
}

#[inline]
pub fn token(text: &[u8]) -> Result<(Class, usize), Flaw> {
    let common = match text.first() {
        Some(b'(' | b'[' | b'{' | b'<') => Some((Class::Open, 1)),
        Some(b')' | b']' | b'}' | b'>') => Some((Class::Close, 1)),
        Some(b'=' | b',' | b'*' | b'|' | b':') => Some((Class::Punctuation, 1)),
        Some(b'%') => plain_name(text).map(|length| (Class::Local, length)),
        _ => plain_word(text).map(|length| (Class::Word, length)),
    };
    common.map_or_else(|| other_token(text), Ok)
}

fn other_token(text: &[u8]) -> Result<(Class, usize), Flaw> {
    let bare = run(text, 0, is_in_name);
    let nonempty = |class, start, end| if end > start { Ok((class, end)) } else { Err(Flaw::Character) };
    let named = |class| match text.get(1) {
        Some(b'"') => quoted(text, 1).map(|end| (class, end)),
        _ => nonempty(class, 1, run(text, 1, is_in_name)),
    };
    match text {
        _ if bare > 0 && text.get(bare) == Some(&b':') => Ok((Class::Label, bare + 1)),
        [b'%', ..] => named(Class::Local),
        [b'@', ..] => named(Class::Global),
        [b'$', ..] => named(Class::Comdat),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Ok((Class::Word, run(text, 1, is_in_word))),
        [b'0'..=b'9' | b'-' | b'+', ..] => number(text).map(|end| (Class::Number, end)).ok_or(Flaw::Character),
        [b'"', ..] => {
            let end = quoted(text, 0)?;
            Ok(if text.get(end) == Some(&b':') { (Class::Label, end + 1) } else { (Class::String, end) })
        }
        [b'!', ..] => Ok((Class::Metadata, run(text, 1, |byte| is_in_name(byte) || byte == b'\\'))),
        [b'#', b'd', b'b', b'g', b'_', ..] => {
            nonempty(Class::DebugRecord, 5, run(text, 5, |byte| byte.is_ascii_lowercase() || byte == b'_'))
        }
        [b'#', ..] => nonempty(Class::AttributeGroup, 1, run(text, 1, is_digit)),
        [b'^', ..] => nonempty(Class::Summary, 1, run(text, 1, is_digit)),
        [b'.', b'.', b'.', ..] => Ok((Class::Punctuation, 3)),
        [b'/', b'*', ..] => Err(Flaw::UnclosedComment),
        _ => Err(Flaw::Character),
    }
}

/// The end of the string that opens at `start`.
fn quoted(text: &[u8], start: usize) -> Result<usize, Flaw> {
    memchr::memchr(b'"', &text[start + 1..]).map(|length| start + length + 2).ok_or(Flaw::UnclosedString)
}

/// In decimal or in hexadecimal, with or without a fraction and an exponent; or `inf`, `nan` or `qnan` after a sign.
fn number(text: &[u8]) -> Option<usize> {
    let past_any = |at: usize, bytes: &[u8]| at + usize::from(text.get(at).is_some_and(|byte| bytes.contains(byte)));
    let past_exponent = |at: usize, letters: &[u8]| {
        let digits = past_any(at + 1, b"-+");
        let end = run(text, digits, is_digit);
        if past_any(at, letters) > at && end > digits { end } else { at }
    };
    let start = past_any(0, b"-+");
    if text[start..].starts_with(b"0x") {
        let digits = past_any(start + 2, b"HRKLM");
        let end = run(text, digits, |byte| byte.is_ascii_hexdigit() || byte == b'.');
        if end > digits {
            return Some(past_exponent(end, b"pP"));
        }
    }
    match run(text, start, is_digit) {
        end if end == start => {
            let word = ["inf", "nan", "qnan"].into_iter().find(|word| text[start..].starts_with(word.as_bytes()));
            word.map(|word| start + word.len())
        }
        end if text.get(end) == Some(&b'.') => Some(past_exponent(run(text, end + 1, is_digit), b"eE")),
        end => Some(past_exponent(end, b"eE")),
    }
}

/// The first offset from `at` on that is not in white space, a closed comment or a byte order mark.
#[inline(always)]
pub fn past_filler(text: &[u8], at: usize) -> usize {
    match text.get(at) {
        Some(b' ') if text.get(at + 1).is_some_and(|&next| !opens_filler(next)) => at + 1,
        Some(&next) if !opens_filler(next) => at,
        _ => past_any_filler(text, at),
    }
}

#[inline(never)]
fn past_any_filler(text: &[u8], at: usize) -> usize {
    let end = run(text, at, |byte| byte == b' ' || byte == b'\n');
    if text.get(end).is_none_or(|&next| !opens_filler(next)) { end } else { past_comments(text, end) }
}

#[inline(never)]
fn past_comments(text: &[u8], mut at: usize) -> usize {
    loop {
        at += match &text[at..] {
            [b' ' | b'\t' | b'\n' | b'\r' | b'\x0c', ..] => 1,
            [b';', rest @ ..] => 1 + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
            [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                Some(length) => length + 4,
                None => return at,
            },
            [0xef, 0xbb, 0xbf, ..] => 3,
            _ => return at,
        };
    }
}

/// Braces and all that is in them, if they are closed.
pub fn body(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth, mut brace) = (1, 1, 0);
    while depth > 0 {
        if brace < at {
            brace = at + memchr::memchr2(b'{', b'}', &text[at..])?;
        }
        at += memchr::memchr3(b'"', b';', b'/', &text[at..brace]).unwrap_or(brace - at) + 1;
        match text[at - 1] {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            b'"' => at += memchr::memchr(b'"', &text[at..])? + 1,
            b';' => at += memchr::memchr2(b'\n', b'\r', &text[at..])?,
            _ if text.get(at) == Some(&b'*') => at += memchr::memmem::find(&text[at + 1..], b"*/")? + 3,
            _ => {}
        }
    }
    Some(at)
}
