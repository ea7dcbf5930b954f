//! The tokens of a rule file, each with its place.

use lanelaw_spec::diagnostic::{Diagnostic, Position};
use logos::Logos;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(skip(r";[^\n]*", allow_greedy = true))]
pub(super) enum Class {
    #[regex(r"[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*")]
    Name,
    #[regex(r"rule|equal|expand|promote|define|for|in|if|unless|let|lanes|align", priority = 10)]
    Keyword,
    #[regex(r"-?[0-9][A-Za-z0-9_]*")]
    Number,
    #[regex(r"[()\[\]{}:,=+*/%&|^<>-]|\.\.|==|!=|<=|>=|<<|>>|&&|\|\|")]
    Mark,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) class: Class,
    pub(super) text: &'a str,
    pub(super) position: Position,
}

/// The tokens of `text`. The last is [`Class::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Diagnostic> {
    let (mut position, mut passed) = (Position { line: 1, column: 1 }, 0);
    let mut tokens = Vec::new();
    for (class, span) in Class::lexer(text).spanned().chain([(Ok(Class::End), text.len()..text.len())]) {
        for character in text[passed..span.start].chars() {
            position = match character {
                '\n' => Position { line: position.line + 1, column: 1 },
                _ => Position { column: position.column + 1, ..position },
            };
        }
        passed = span.start;
        let Ok(class) = class else {
            let stray = text[passed..].chars().next().unwrap_or_default();
            return Err(Diagnostic::invalid(position, format!("{stray:?} has no meaning in a rule file")));
        };
        tokens.push(Token { class, text: &text[span], position });
    }
    Ok(tokens)
}
