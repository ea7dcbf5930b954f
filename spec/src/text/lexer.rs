//! Cuts text into tokens and pairs the brackets, so that the parser can step over a group without reading it and
//! never nests deeper than the limit.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Result;
use super::spelling::{self, Flaw};
use crate::diagnostic::{Diagnostic, Position};
use crate::limits;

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
    /// A function's body, braces and all, which is cut into tokens only when it is read.
    Body,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub position: Position,
    /// The index of the next token, or for an opening bracket of the one after its partner.
    pub after: usize,
}

/// The tokens of `text`, closed by one of class [`Class::End`].
pub fn lex(text: &str) -> Result<Vec<Token<'_>>> {
    if text.len() > limits::FILE_BYTES {
        let message = format!("the input is past the limit of {} bytes", limits::FILE_BYTES);
        return Err(Diagnostic::invalid(Position::default(), message));
    }
    let mut tokens = Vec::new();
    append(&mut tokens, text.trim_start_matches('\u{feff}'), Position { line: 1, column: 1 })?;
    Ok(tokens)
}

/// The text that is left, and where it starts.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
    line: u32,
    /// The column plus the length of `rest`, which stays the same along a line of ASCII.
    reach: u32,
}

impl<'a> Cursor<'a> {
    fn new(rest: &'a str, Position { line, column }: Position) -> Cursor<'a> {
        Cursor { rest, line, reach: column + rest.len() as u32 }
    }

    fn position(self) -> Position {
        Position { line: self.line, column: self.reach - self.rest.len() as u32 }
    }

    /// Past so many bytes, whatever they are.
    fn past(self, length: usize) -> Cursor<'a> {
        let ((passed, rest), Position { line, column }) = (self.rest.split_at(length), self.position());
        let (line, column, last_line) = match memchr::memrchr(b'\n', passed.as_bytes()) {
            Some(end) => (line + memchr::memchr_iter(b'\n', passed.as_bytes()).count() as u32, 1, &passed[end + 1..]),
            None => (line, column, passed),
        };
        Cursor::new(rest, Position { line, column: column + last_line.chars().count() as u32 })
    }

    #[cold]
    fn flawed(self, flaw: Flaw) -> Diagnostic {
        let message = match flaw {
            Flaw::UnclosedComment => "this comment is never closed".into(),
            Flaw::UnclosedString => "this string is never closed".into(),
            Flaw::Character => format!("unexpected character {:?}", self.rest.chars().next().unwrap_or_default()),
        };
        Diagnostic::invalid(self.position(), message)
    }
}

/// Follows the tokens outside all brackets, which tell that braces are a body: `define`, and then a global's name.
#[derive(Default)]
struct Heading {
    /// The first token that has not been looked at.
    next: usize,
    is_defining: bool,
    is_named: bool,
}

impl Heading {
    /// Whether a body comes after `tokens`, whose brackets are all closed.
    fn awaits_body(&mut self, tokens: &[Token]) -> bool {
        while let Some(token) = tokens.get(self.next) {
            match token.text {
                "define" | "declare" | "attributes" => {
                    (self.is_defining, self.is_named) = (token.text == "define", false)
                }
                "=" if tokens[..self.next].last().is_some_and(|last| last.class != Class::String) => {
                    self.is_defining = false
                }
                _ => self.is_named |= token.class == Class::Global,
            }
            self.next = token.after;
        }
        self.is_defining && self.is_named && tokens.last().is_some_and(|last| last.text != "!")
    }
}

struct Lexer<'a, 't> {
    cursor: Cursor<'a>,
    tokens: &'t mut Vec<Token<'a>>,
}

impl Lexer<'_, '_> {
    /// Takes a token of ASCII within a line, and the space that mostly follows.
    #[inline(always)]
    fn take(&mut self, class: Class, length: usize) {
        let (position, (text, rest)) = (self.cursor.position(), self.cursor.rest.split_at(length));
        self.cursor.rest = rest.strip_prefix(' ').unwrap_or(rest);
        self.tokens.push(Token { class, text, position, after: self.tokens.len() + 1 });
    }

    /// Takes a token that may hold any character.
    #[inline(always)]
    fn take_any(&mut self, class: Class, length: usize) {
        let past = self.cursor.past(length);
        self.take(class, length);
        self.cursor = past;
    }
}

/// Adds the tokens of `text`, which starts at `position`, and one of class [`Class::End`].
pub fn append<'a>(tokens: &mut Vec<Token<'a>>, text: &'a str, position: Position) -> Result<()> {
    let (first, mut open) = (tokens.len(), SmallVec::<[usize; limits::NESTING]>::new());
    let mut heading = Heading { next: first, ..Heading::default() };
    let mut lexer = Lexer { cursor: Cursor::new(text, position), tokens };
    while let rest @ &[byte, ..] = lexer.cursor.rest.as_bytes() {
        match byte {
            b'a'..=b'z' => {
                if let Some(length) = spelling::plain_word(rest) {
                    lexer.take(Class::Word, length);
                    continue;
                }
            }
            b'0'..=b'9' => {
                if let Some(length) = spelling::plain_number(rest) {
                    lexer.take(Class::Number, length);
                    continue;
                }
            }
            b'%' => {
                if let Some(length) = spelling::plain_name(rest) {
                    lexer.take(Class::Local, length);
                    continue;
                }
            }
            b'=' | b',' | b'*' | b'|' | b':' => {
                lexer.take(Class::Punctuation, 1);
                continue;
            }
            b' ' | b'\t' | b'\r' | b'\x0c' => {
                lexer.cursor.rest = &lexer.cursor.rest[1..];
                continue;
            }
            b'\n' => {
                let line = lexer.cursor.line + 1;
                lexer.cursor = Cursor::new(&lexer.cursor.rest[1..], Position { line, column: 1 });
                lexer.cursor.rest = lexer.cursor.rest.strip_prefix("  ").unwrap_or(lexer.cursor.rest);
                continue;
            }
            b'(' | b'[' | b'{' | b'<' => {
                let may_be_body = byte == b'{' && open.is_empty() && heading.awaits_body(lexer.tokens);
                if let Some(length) = may_be_body.then(|| spelling::body(rest)).flatten() {
                    lexer.take_any(Class::Body, length);
                } else if open.len() < limits::NESTING {
                    open.push(lexer.tokens.len());
                    lexer.take(Class::Open, 1);
                } else {
                    let message = format!("brackets nest past the limit of {}", limits::NESTING);
                    return Err(Diagnostic::invalid(lexer.cursor.position(), message));
                }
                continue;
            }
            b')' | b']' | b'}' | b'>' => {
                let after = lexer.tokens.len() + 1;
                let Some(partner) = open.pop().map(|index| &mut lexer.tokens[index]) else {
                    let message = format!("`{}` closes nothing", char::from(byte));
                    return Err(Diagnostic::invalid(lexer.cursor.position(), message));
                };
                if closer(partner.text).as_bytes() != [byte] {
                    return Err(never_closed(partner));
                }
                partner.after = after;
                lexer.take(Class::Close, 1);
                continue;
            }
            _ => {}
        }
        let cursor = lexer.cursor;
        if let Some(length) = spelling::filler(rest).map_err(|flaw| cursor.flawed(flaw))? {
            lexer.cursor = cursor.past(length);
        } else {
            let (class, length) = spelling::any(rest).map_err(|flaw| cursor.flawed(flaw))?;
            let is_quoted = rest[..length.min(2)].contains(&b'"');
            if is_quoted { lexer.take_any(class, length) } else { lexer.take(class, length) }
        }
    }
    if let Some(&index) = open.last() {
        return Err(never_closed(&tokens[index]));
    }
    // The end lies before any white space, so that it is on a line that the user can see.
    let (from, position) = tokens[first..]
        .last()
        .map_or((0, position), |last| (last.text.as_ptr().addr() - text.as_ptr().addr(), last.position));
    let end = text.trim_end().len();
    let position = Cursor::new(&text[from..], position).past(end - from).position();
    tokens.push(Token { class: Class::End, text: &text[end..end], position, after: tokens.len() + 1 });
    Ok(())
}

fn never_closed(bracket: &Token) -> Diagnostic {
    Diagnostic::invalid(bracket.position, format!("this `{}` has no matching `{}`", bracket.text, closer(bracket.text)))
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
            return Err(Diagnostic::invalid(self.position, "a name may not be empty or hold a zero byte"));
        }
        String::from_utf8(bytes.to_vec()).map_err(|_| self.unsupported("a name that is not UTF-8"))
    }

    #[cold]
    pub fn invalid(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::invalid(self.position, message)
    }

    #[cold]
    pub fn unsupported(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::unsupported(self.position, format!("{what} is not supported"))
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
