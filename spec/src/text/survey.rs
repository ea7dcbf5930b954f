//! Checks that text is made of tokens, and that its brackets pair and stay within the limit.
//!
//! The parser may then recurse into a group without fear for its stack.

use std::ops::Range;

use smallvec::SmallVec;

use super::Result;
use super::source::Source;
use super::spelling::{self, Flaw};
use super::token::{Class, Token, closer};
use crate::diagnostic::Diagnostic;
use crate::limits;

/// [`survey`] of the whole source.
pub fn outermost<'a>(source: &'a Source<'a>) -> Result<Vec<Token<'a>>> {
    survey(source, 0..source.text.len())
}

/// The tokens outside all brackets, where a group's is its opening bracket. A function's body is not looked into.
pub fn survey<'a>(source: &'a Source<'a>, range: Range<usize>) -> Result<Vec<Token<'a>>> {
    let text = &source.text.as_bytes()[..range.end];
    let token = |class, span: Range<usize>| Token { class, text: &source.text[span], source };
    let (mut outermost, mut open) = (Vec::<Token>::new(), SmallVec::<[usize; 8]>::new());
    let (mut at, mut heading) = (spelling::past_filler(text, range.start), Heading::default());
    while let rest @ [first, ..] = &text[at..] {
        let (mut class, mut length) = spelling::token(rest).map_err(|flaw| flawed(source, at, flaw))?;
        if open.is_empty() {
            let body = (*first == b'{' && heading.awaits_body(outermost.last())).then(|| spelling::body(rest));
            if let Some(Some(whole)) = body {
                (class, length) = (Class::Body, whole);
            }
            let next = token(class, at..at + length);
            heading.follow(outermost.last(), &next);
            outermost.push(next);
        }
        if class == Class::Open {
            open.push(at);
            if open.len() > limits::NESTING {
                return Err(
                    token(class, at..at).invalid(format!("brackets nest past the limit of {}", limits::NESTING))
                );
            }
        } else if class == Class::Close {
            let Some(partner) = open.pop().map(|start| token(Class::Open, start..start + 1)) else {
                return Err(token(class, at..at).invalid(format!("`{}` closes nothing", char::from(*first))));
            };
            if closer(partner.text).as_bytes() != [*first] {
                return Err(never_closed(partner));
            }
        }
        at = spelling::past_filler(text, at + length);
    }
    open.pop().map_or(Ok(outermost), |start| Err(never_closed(token(Class::Open, start..start + 1))))
}

/// What tells that braces outside all brackets are a body: `define`, and then a global's name.
#[derive(Default)]
struct Heading {
    is_defining: bool,
    is_named: bool,
}

impl Heading {
    fn follow(&mut self, last: Option<&Token>, next: &Token) {
        match next.text {
            "define" | "declare" | "attributes" => (self.is_defining, self.is_named) = (next.text == "define", false),
            "=" if last.is_some_and(|last| last.class != Class::String) => self.is_defining = false,
            _ => self.is_named |= next.class == Class::Global,
        }
    }

    fn awaits_body(&self, last: Option<&Token>) -> bool {
        self.is_defining && self.is_named && last.is_some_and(|last| last.text != "!")
    }
}

#[cold]
fn flawed(source: &Source, at: usize, flaw: Flaw) -> Diagnostic {
    let message = match flaw {
        Flaw::UnclosedComment => "this comment is never closed".into(),
        Flaw::UnclosedString => "this string is never closed".into(),
        Flaw::Character => format!("unexpected character {:?}", source.text[at..].chars().next().unwrap_or_default()),
    };
    Diagnostic::invalid(source.position(at), message)
}

fn never_closed(bracket: Token) -> Diagnostic {
    bracket.invalid(format!("this `{}` has no matching `{}`", bracket.text, closer(bracket.text)))
}
