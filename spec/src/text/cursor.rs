//! The parser's steps over the text. Between steps it stands at the first byte of a token, or at the end.
//!
//! The text outside the bodies has been through [`survey`] before it is parsed. A body mostly need not be, since the
//! grammar takes only sound tokens and pairs the brackets that it reads. It is surveyed if it fails to parse to its
//! last brace, if a group that the parser skips is deep or unsound, or if a constant nests. Until then a flaw looks like
//! the end of the text.

use std::ops::Range;

use smallvec::SmallVec;

use super::Result;
use super::parser::Parser;
use super::spelling;
use super::survey::survey;
use super::token::{Class, Token, closer};

/// Brackets that nest no deeper than this are far from the limit.
const SHALLOW: usize = 8;

impl<'a> Parser<'a> {
    /// Reads the body `braces` with `read`. A flaw of its tokens or brackets comes before any other fault.
    pub fn within<T>(&mut self, braces: Range<usize>, read: impl FnOnce(&mut Self) -> T) -> Result<T> {
        (self.text, self.unsurveyed) = (&self.source.text[..braces.end], Some(braces.clone()));
        self.at = spelling::past_filler(self.text.as_bytes(), braces.start + 1);
        let value = read(self);
        self.survey_body();
        self.text = self.source.text;
        self.flaw.take().map_or(Ok(value), Err)
    }

    /// Notes that the grammar has taken every token so far, which leaves nothing to survey if only `}` is left.
    pub fn end_body(&mut self) {
        self.unsurveyed.take_if(|braces| self.at + 1 == braces.end);
    }

    /// Surveys the body being read, if that has not been done. A flaw ends the text, and so the parsing.
    #[inline]
    pub fn survey_body(&mut self) {
        if let Some(Err(flaw)) = self.unsurveyed.take().map(|braces| survey(self.source, braces)) {
            (self.text, self.flaw) = (&self.text[..0], Some(flaw));
        }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Whether the next token starts with this byte.
    #[inline]
    pub fn sees_byte(&self, byte: u8) -> bool {
        self.text.as_bytes().get(self.at) == Some(&byte)
    }

    /// Steps over so many bytes, which are whole tokens.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at = spelling::past_filler(self.text.as_bytes(), self.at + length);
    }

    pub fn token(&self, at: usize) -> Token<'a> {
        let Ok((class, length)) = spelling::token(self.text.as_bytes().get(at..).unwrap_or_default()) else {
            return self.end();
        };
        if self.text.as_bytes()[at] == b'{'
            && let [braces, ..] = self.outermost_from(at)
        {
            return *braces;
        }
        Token { class, text: &self.text[at..at + length], source: self.source }
    }

    /// The tokens outside all brackets from `at` on, if one of them starts there.
    fn outermost_from(&self, at: usize) -> &'a [Token<'a>] {
        let found = self.outermost.binary_search_by_key(&at, Token::start);
        found.map_or(&[], |index| &self.outermost[index..])
    }

    /// It lies before any white space, so that it is on a line that the user can see.
    #[cold]
    fn end(&self) -> Token<'a> {
        let text = self.text.trim_end();
        Token { class: Class::End, text: &text[text.len()..], source: self.source }
    }

    /// Where the token after this one starts. A step past the end leads beyond it.
    #[inline]
    pub fn next(&self, token: Token) -> usize {
        match token.class {
            Class::End => self.source.text.len() + 1,
            _ => spelling::past_filler(self.text.as_bytes(), token.end()),
        }
    }

    /// [`Parser::next`] of the token at `at`, or for an opening bracket of its partner.
    pub fn after(&mut self, mut at: usize) -> usize {
        if let [_, next, ..] = self.outermost_from(at) {
            return next.start();
        }
        let mut closers = SmallVec::<[&str; SHALLOW]>::new();
        loop {
            let token = self.token(at);
            closers.extend((token.class == Class::Open).then(|| closer(token.text)));
            let is_stray = token.class == Class::Close && closers.pop() != Some(token.text);
            at = self.next(token);
            if is_stray || token.class == Class::End || closers.len() > SHALLOW {
                self.survey_body();
            }
            if closers.is_empty() || token.class == Class::End {
                return at;
            }
        }
    }

    /// The tokens from `at` on, without the end.
    pub fn tokens(&self, at: usize) -> impl Iterator<Item = Token<'a>> {
        let all = std::iter::successors(Some(self.token(at)), |&token| Some(self.token(self.next(token))));
        all.take_while(|token| token.class != Class::End)
    }

    /// The token that comes so many after the one at `at`.
    pub fn nth(&self, at: usize, count: usize) -> Token<'a> {
        self.tokens(at).nth(count).unwrap_or_else(|| self.end())
    }

    #[inline]
    pub fn peek(&self) -> Token<'a> {
        self.token(self.at)
    }

    /// Steps over the token that [`Parser::peek`] gave.
    #[inline]
    pub fn pass(&mut self, token: Token) {
        self.at = self.next(token);
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.pass(token);
        token
    }

    /// [`Parser::take`], where a word is likely.
    #[inline(always)]
    pub fn take_word(&mut self) -> Token<'a> {
        let Some(length) = spelling::plain_word(self.rest()) else { return self.take() };
        let token = Token { class: Class::Word, text: &self.text[self.at..self.at + length], source: self.source };
        self.advance(length);
        token
    }

    /// Whether the next token is `text`, which is a word, a bracket or punctuation.
    #[inline(always)]
    pub fn sees(&self, text: &str) -> bool {
        match *text.as_bytes() {
            [only] if only != b'{' && !only.is_ascii_alphabetic() => self.sees_byte(only),
            [first, ..] if self.sees_byte(first) && self.rest().starts_with(text.as_bytes()) => {
                first != b'{' && spelling::plainly_ends(self.rest(), text.len()) || self.peek().text == text
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            self.advance(text.len());
        }
        seen
    }
}
