//! How far each kind of token reaches. Where two kinds fit, the longer wins.
//!
//! Each function is given the rest of the text, from the first byte of a token on, and gives a length in bytes.

use super::lexer::Class;

/// Why no token starts here.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    UnclosedString,
    UnclosedComment,
    Character,
}

const IN_WORD: u8 = 1;
const IN_NAME: u8 = 2;

/// What each byte can be part of. A word is of `[a-zA-Z0-9_]`, and a name may also have `[-$.]`.
static ROLES: [u8; 256] = {
    let (mut roles, mut index) = ([0; 256], 0);
    while index < roles.len() {
        roles[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => IN_WORD | IN_NAME,
            b'-' | b'$' | b'.' => IN_NAME,
            _ => 0,
        };
        index += 1;
    }
    roles
};

fn is_in_word(byte: u8) -> bool {
    ROLES[usize::from(byte)] & IN_WORD != 0
}

fn is_in_name(byte: u8) -> bool {
    ROLES[usize::from(byte)] & IN_NAME != 0
}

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

/// What starts with a letter, if it is a word and cannot be the start of a label.
#[inline]
pub fn plain_word(text: &[u8]) -> Option<usize> {
    plainly_ended(text, run(text, 1, is_in_word))
}

/// What starts with a digit, if it has only digits and cannot be the start of a label.
#[inline]
pub fn plain_number(text: &[u8]) -> Option<usize> {
    plainly_ended(text, run(text, 1, is_digit))
}

#[inline]
fn plainly_ended(text: &[u8], end: usize) -> Option<usize> {
    text.get(end).is_some_and(|&next| next == b' ' || next != b':' && !is_in_name(next)).then_some(end)
}

/// A sigil and a name without quotes.
#[inline]
pub fn plain_name(text: &[u8]) -> Option<usize> {
    Some(run(text, 1, is_in_name)).filter(|&end| end > 1)
}

/// Any token but a bracket or one of `=,*|:`.
pub fn any(text: &[u8]) -> Result<(Class, usize), Flaw> {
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

/// A comment or a byte order mark, if one comes next.
pub fn filler(text: &[u8]) -> Result<Option<usize>, Flaw> {
    Ok(match text {
        [b';', ..] => Some(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())),
        [b'/', b'*', rest @ ..] => Some(memchr::memmem::find(rest, b"*/").ok_or(Flaw::UnclosedComment)? + 4),
        [0xef, 0xbb, 0xbf, ..] => Some(3),
        _ => None,
    })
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
