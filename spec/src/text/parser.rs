//! The parser's state, and its steps over tokens. The grammar is in the files beside this one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Result;
use super::attributes::FunctionAttributes;
use super::data_layout::DataLayout;
use super::lexer::{Class, Token, closer};
use super::locals::Locals;
use super::types::NamedTypes;
use crate::diagnostic::{Diagnostic, Fault};
use crate::ir::{Instruction, Signature};
use crate::limits;

pub struct Parser<'a> {
    pub tokens: Vec<Token<'a>>,
    /// The index of the next token.
    pub at: usize,
    pub layout: DataLayout,
    pub types: NamedTypes,
    pub groups: FxHashMap<&'a str, FunctionAttributes>,
    /// Every global, function and alias of the module.
    pub symbols: FxHashSet<String>,
    /// The signature of each function, or why it cannot be called.
    pub callees: FxHashMap<String, Result<Signature>>,
    pub locals: Locals<'a>,
    /// Those of the block being read, which gets a vector of just their size when it ends.
    pub instructions: Vec<Instruction>,
}

/// Sets a refusal apart from a fault of the input, which ends the reading.
pub fn contain<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(invalid @ Diagnostic { fault: Fault::Invalid, .. }) => Err(invalid),
        other => Ok(other),
    }
}

/// Whether `word` is one of the words in `list`.
pub fn among(word: &str, list: &str) -> bool {
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}

impl<'a> Parser<'a> {
    pub fn new(tokens: Vec<Token<'a>>) -> Parser<'a> {
        let (layout, types, groups, symbols, callees, locals, instructions) = Default::default();
        Parser { tokens, at: 0, layout, types, groups, symbols, callees, locals, instructions }
    }

    #[inline]
    pub fn token(&self, index: usize) -> Token<'a> {
        *self.tokens.get(index).unwrap_or_else(|| self.end())
    }

    #[cold]
    fn end(&self) -> &Token<'a> {
        &self.tokens[self.tokens.len() - 1]
    }

    #[inline]
    pub fn peek(&self) -> Token<'a> {
        self.token(self.at)
    }

    #[inline]
    pub fn peek_second(&self) -> Token<'a> {
        self.token(self.at + 1)
    }

    #[inline]
    pub fn take(&mut self) -> Token<'a> {
        self.at += 1;
        self.token(self.at - 1)
    }

    #[inline]
    pub fn sees(&self, text: &str) -> bool {
        self.tokens.get(self.at).is_some_and(|token| token.text == text)
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        self.at += usize::from(seen);
        seen
    }

    /// Takes the next token if it is one of the words in `list`.
    pub fn eat_any(&mut self, list: &str) -> Option<Token<'a>> {
        (self.peek().class == Class::Word && among(self.peek().text, list)).then(|| self.take())
    }

    /// Takes a comma, unless metadata follows it.
    #[inline]
    pub fn eat_comma(&mut self) -> bool {
        self.sees(",") && self.peek_second().class != Class::Metadata && self.eat(",")
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.missing(text)) }
    }

    #[cold]
    fn missing(&self, text: &str) -> Diagnostic {
        self.peek().expected(format_args!("`{text}`"))
    }

    #[inline]
    pub fn expect_class(&mut self, class: Class, what: &str) -> Result<Token<'a>> {
        let token = self.take();
        if token.class == class { Ok(token) } else { Err(token.expected(what)) }
    }

    /// Steps over the group that `open` opens, if one comes next.
    #[inline]
    pub fn skip_group(&mut self, open: &str) -> bool {
        let seen = self.sees(open);
        if seen {
            self.at = self.peek().after;
        }
        seen
    }

    /// Items with commas between them, in the brackets that `open` opens.
    #[inline]
    pub fn list<T>(&mut self, open: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(closer(open)) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.peek().expected(format_args!("`,` or `{}`", closer(open))));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }

    pub fn number(&mut self) -> Result<u64> {
        let token = self.take();
        token.text.parse().map_err(|_| token.expected("a whole number below 2^64"))
    }

    /// The number after `align`.
    pub fn alignment(&mut self) -> Result<u64> {
        let token = self.peek();
        let bytes = if self.sees("(") { self.parenthesized(Self::number)? } else { self.number()? };
        if !bytes.is_power_of_two() || bytes > limits::ALIGNMENT {
            return Err(token.invalid(format!("an alignment is a power of two up to {}", limits::ALIGNMENT)));
        }
        Ok(bytes)
    }

    /// Takes `addrspace(0)` if it comes next, and refuses any other address space.
    pub fn address_space(&mut self) -> Result<()> {
        let token = self.peek();
        if self.eat("addrspace") && self.parenthesized(|parser| Ok(parser.take().text != "0"))? {
            return Err(token.unsupported("an address space other than 0"));
        }
        Ok(())
    }

    /// Steps over `!7`, `!"text"`, `!{...}` or `!DILocation(...)`.
    pub fn skip_metadata(&mut self) -> Result<()> {
        let token = self.expect_class(Class::Metadata, "metadata")?;
        if token.text != "!" {
            self.skip_group("(");
        } else if !self.skip_group("{") {
            self.expect_class(Class::String, "`{` or a string")?;
        }
        Ok(())
    }

    /// Steps over any `, !kind !node`.
    #[inline]
    pub fn skip_attachments(&mut self) -> Result<()> {
        while self.sees(",") && self.peek_second().class == Class::Metadata {
            self.at += 2;
            self.skip_metadata()?;
        }
        Ok(())
    }
}
