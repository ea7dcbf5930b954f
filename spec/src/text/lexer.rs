//! Cuts text into tokens and pairs the brackets, so that the parser can step over a group without reading it and
//! never nests deeper than the limit.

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
    let (mut tokens, mut open) = (Vec::<Token>::new(), Vec::<usize>::new());
    let (mut position, mut counted) = (Position { line: 1, column: 1 }, 0);
    let text = text.trim_start_matches('\u{feff}');
    let end = text.trim_end().len();
    for (class, span) in Class::lexer(text).spanned().chain([(Ok(Class::End), end..end)]) {
        for character in text.get(counted..span.start).unwrap_or_default().chars() {
            position = match character {
                '\n' => Position { line: position.line + 1, column: 1 },
                _ => Position { column: position.column + 1, ..position },
            };
        }
        counted = span.start;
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
            if closer(partner.text) != token.text {
                return Err(never_closed(partner));
            }
            partner.after = token.after;
        }
        tokens.push(token);
    }
    open.pop().map_or(Ok(()), |index| Err(never_closed(&tokens[index])))?;
    Ok(tokens)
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

impl Token<'_> {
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
