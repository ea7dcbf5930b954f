//! Tokens, the names that they spell, and the diagnostics that point at them.

use std::borrow::Cow;

use super::Result;
use super::source::Source;
use crate::diagnostic::{Diagnostic, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `name:`
    Label,
    /// `!name`, or `!` alone.
    Metadata,
    /// `#0`
    AttributeGroup,
    /// `#dbg_value`
    DebugRecord,
    /// `^0`
    Summary,
    Word,
    Number,
    String,
    Open,
    Close,
    Punctuation,
    /// A function's body, braces and all, seen from outside.
    Body,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub source: &'a Source<'a>,
}

#[inline]
pub fn closer(bracket: &str) -> &'static str {
    match bracket {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        _ => ">",
    }
}

impl<'a> Token<'a> {
    /// Its offset in the source.
    #[inline]
    pub fn start(&self) -> usize {
        self.text.as_ptr().addr() - self.source.text.as_ptr().addr()
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.start() + self.text.len()
    }

    pub fn position(&self) -> Position {
        self.source.position(self.start())
    }

    /// The token without the sigil of a name or the colon of a label.
    #[inline]
    fn written(&self) -> &'a str {
        match self.class {
            Class::Label => &self.text[..self.text.len() - 1],
            Class::Local | Class::Global => &self.text[1..],
            _ => self.text,
        }
    }

    /// What a name, a label or a string spells, without its sigil, quotes and escapes.
    pub fn bytes(&self) -> Vec<u8> {
        let mut rest = self.written().trim_matches('"').as_bytes();
        let mut bytes = Vec::with_capacity(rest.len());
        let digit = |byte: &u8| char::from(*byte).to_digit(16).unwrap_or(0) as u8;
        loop {
            let (byte, length) = match rest {
                [] => return bytes,
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => (digit(a) << 4 | digit(b), 3),
                [byte, ..] => (*byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    /// [`Token::bytes`] as text. A leading `\01`, which turns off a mangling that ELF does not have, is dropped.
    pub fn name(&self) -> Result<String> {
        self.borrowed_name().map(Cow::into_owned)
    }

    /// [`Token::name`], without a copy unless it is quoted.
    #[inline]
    pub fn borrowed_name(&self) -> Result<Cow<'a, str>> {
        let written = self.written();
        if written.starts_with('"') { self.quoted_name().map(Cow::Owned) } else { Ok(Cow::Borrowed(written)) }
    }

    fn quoted_name(&self) -> Result<String> {
        let bytes = self.bytes();
        let bytes = bytes.strip_prefix(&[1]).filter(|_| self.class == Class::Global).unwrap_or(&bytes);
        if self.class != Class::String && (bytes.is_empty() || bytes.contains(&0)) {
            return Err(Diagnostic::invalid(self.position(), "a name may not be empty or hold a zero byte"));
        }
        String::from_utf8(bytes.to_vec()).map_err(|_| self.unsupported("a name that is not UTF-8"))
    }

    #[cold]
    pub fn invalid(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::invalid(self.position(), message)
    }

    #[cold]
    pub fn unsupported(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::unsupported(self.position(), format!("{what} is not supported"))
    }

    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Diagnostic {
        let found: String = self.text.chars().take_while(|character| !character.is_control()).take(40).collect();
        match self.class {
            Class::End => self.invalid(format!("expected {what}, found the end of the input")),
            _ => self.invalid(format!("expected {what}, found `{found}`")),
        }
    }
}
