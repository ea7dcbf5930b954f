//! Cuts text into tokens and pairs the brackets, so that the parser can step over a group without reading it and
//! never nests deeper than the limit.

use std::borrow::Cow;

use logos::Logos;

use super::Result;
use crate::diagnostic::{Diagnostic, Position};
use crate::limits;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0c\u{feff}]+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
#[logos(subpattern name = r#"[-a-zA-Z$._0-9]+|"[^"]*""#)]
pub enum Class {
    #[regex("%(?&name)")]
    Local,
    #[regex("@(?&name)")]
    Global,
    #[regex(r"\$(?&name)")]
    Comdat,
    #[regex("(?&name):")]
    Label,
    #[regex(r"![-a-zA-Z$._0-9\\]*")]
    Metadata,
    #[regex("#[0-9]+")]
    AttributeGroup,
    #[regex("#dbg_[a-z_]+")]
    DebugRecord,
    #[regex(r"\^[0-9]+")]
    Summary,
    #[regex("[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")]
    #[regex(r"[-+]?0x[HRKLM]?[0-9a-fA-F.]+([pP][-+]?[0-9]+)?")]
    #[regex("[-+](inf|nan|qnan)")]
    Number,
    #[regex(r#""[^"]*""#)]
    String,
    #[regex(r"[(\[{<]")]
    Open,
    #[regex(r"[)\]}>]")]
    Close,
    #[regex(r"[=,*|:]|\.\.\.")]
    Punctuation,
    #[token("/*", skip_block_comment)]
    UnclosedComment,
    /// A function's body, braces and all, which is cut into tokens only when it is read.
    Body,
    End,
}

fn skip_block_comment(lexer: &mut logos::Lexer<Class>) -> logos::Filter<()> {
    let Some(length) = lexer.remainder().find("*/") else { return logos::Filter::Emit(()) };
    lexer.bump(length + 2);
    logos::Filter::Skip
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

/// Gives the positions of rising offsets in a text.
struct Ruler<'a> {
    text: &'a [u8],
    is_ascii: bool,
    /// The last offset that was asked for, its position, and where its line ends.
    offset: usize,
    position: Position,
    line_end: usize,
}

impl<'a> Ruler<'a> {
    fn new(text: &'a [u8], position: Position) -> Ruler<'a> {
        let line_end = memchr::memchr(b'\n', text).unwrap_or(text.len());
        Ruler { text, is_ascii: text.is_ascii(), offset: 0, position, line_end }
    }

    #[inline]
    fn position(&mut self, offset: usize) -> Position {
        while self.line_end < offset {
            (self.offset, self.position) = (self.line_end + 1, Position { line: self.position.line + 1, column: 1 });
            let rest = &self.text[self.offset..];
            self.line_end = self.offset + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        }
        let passed = self.text.get(self.offset..offset).unwrap_or_default();
        let characters =
            if self.is_ascii { passed.len() } else { passed.iter().filter(|&&it| it as i8 >= -64).count() };
        (self.offset, self.position.column) = (offset, self.position.column + characters as u32);
        self.position
    }
}

/// How far it is to the end of the braces that have just been opened.
fn body_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth, mut brace) = (0, 1, memchr::memchr2(b'{', b'}', text)?);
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

/// Adds the tokens of `text`, which starts at `position`, and one of class [`Class::End`].
pub fn append<'a>(tokens: &mut Vec<Token<'a>>, text: &'a str, position: Position) -> Result<()> {
    let (mut open, mut ruler, end) =
        (Vec::<usize>::new(), Ruler::new(text.as_bytes(), position), text.trim_end().len());
    // The words and names outside all brackets tell that braces are a body: `define`, and then a global's name.
    let (mut lexer, mut is_defining, mut is_named, mut has_ended) = (Class::lexer(text), false, false, false);
    while !has_ended {
        let (mut class, mut span) = lexer.next().map_or((Ok(Class::End), end..end), |class| (class, lexer.span()));
        has_ended = class == Ok(Class::End);
        if open.is_empty() {
            match (class, text.get(span.clone())) {
                (Ok(Class::Word), Some(word @ ("define" | "declare" | "attributes"))) => {
                    (is_defining, is_named) = (word == "define", false)
                }
                (Ok(Class::Punctuation), Some("="))
                    if tokens.last().is_some_and(|last| last.class != Class::String) =>
                {
                    is_defining = false
                }
                (Ok(Class::Global), _) => is_named = true,
                (_, Some("{")) if is_defining && is_named && tokens.last().is_some_and(|last| last.text != "!") => {
                    if let Some(length) = body_length(lexer.remainder().as_bytes()) {
                        lexer.bump(length);
                        (class, span) = (Ok(Class::Body), lexer.span());
                    }
                }
                _ => {}
            }
        }
        let position = ruler.position(span.start);
        let invalid = |message: String| Err(Diagnostic::invalid(position, message));
        let class = match class {
            Ok(Class::UnclosedComment) => return invalid("this comment is never closed".into()),
            Ok(class) => class,
            Err(()) if text[span.clone()].contains('"') => return invalid("this string is never closed".into()),
            Err(()) => {
                let character = text[span.start..].chars().next().unwrap_or_default();
                return invalid(format!("unexpected character {character:?}"));
            }
        };
        let token = Token { class, text: &text[span], position, after: tokens.len() + 1 };
        if class == Class::Open {
            open.push(tokens.len());
            if open.len() > limits::NESTING {
                return invalid(format!("brackets nest past the limit of {}", limits::NESTING));
            }
        } else if class == Class::Close {
            let Some(partner) = open.pop().map(|index| &mut tokens[index]) else {
                return invalid(format!("`{}` closes nothing", token.text));
            };
            if closer(partner.text).as_bytes()[0] != token.text.as_bytes()[0] {
                return Err(never_closed(partner));
            }
            partner.after = token.after;
        }
        tokens.push(token);
    }
    open.pop().map_or(Ok(()), |index| Err(never_closed(&tokens[index])))
}

fn never_closed(bracket: &Token) -> Diagnostic {
    Diagnostic::invalid(bracket.position, format!("this `{}` has no matching `{}`", bracket.text, closer(bracket.text)))
}

pub fn closer(bracket: &str) -> &'static str {
    match bracket {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        _ => ">",
    }
}

impl<'a> Token<'a> {
    /// What a name, a label or a string spells, without its sigil, quotes and escapes.
    pub fn bytes(&self) -> Vec<u8> {
        let text = match self.class {
            Class::Label => &self.text[..self.text.len() - 1],
            Class::Local | Class::Global => &self.text[1..],
            _ => self.text,
        };
        let (mut bytes, mut rest) = (Vec::new(), text.trim_matches('"').as_bytes());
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
        let bytes = self.bytes();
        let bytes = bytes.strip_prefix(&[1]).filter(|_| self.class == Class::Global).unwrap_or(&bytes);
        if self.class != Class::String && (bytes.is_empty() || bytes.contains(&0)) {
            return Err(Diagnostic::invalid(self.position, "a name may not be empty or hold a zero byte"));
        }
        String::from_utf8(bytes.to_vec()).map_err(|_| self.unsupported("a name that is not UTF-8"))
    }

    /// [`Token::name`] of a local or a label, which is seldom quoted.
    pub fn local_name(&self) -> Result<Cow<'a, str>> {
        let plain = if self.class == Class::Label { &self.text[..self.text.len() - 1] } else { &self.text[1..] };
        if plain.starts_with('"') { self.name().map(Cow::Owned) } else { Ok(Cow::Borrowed(plain)) }
    }

    pub fn invalid(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::invalid(self.position, message)
    }

    pub fn unsupported(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::unsupported(self.position, format!("{what} is not supported"))
    }

    pub fn expected(&self, what: impl std::fmt::Display) -> Diagnostic {
        let found: String = self.text.chars().take_while(|character| !character.is_control()).take(40).collect();
        match self.class {
            Class::End => self.invalid(format!("expected {what}, found the end of the input")),
            _ => self.invalid(format!("expected {what}, found `{found}`")),
        }
    }
}
