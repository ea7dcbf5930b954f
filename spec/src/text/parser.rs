//! The parser's state, and the pieces that much of the grammar shares. The rest is in the files beside this one.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Result;
use super::attributes::FunctionAttributes;
use super::data_layout::DataLayout;
use super::hoisted::Hoisted;
use super::intrinsics::Intrinsic;
use super::locals::Locals;
use super::math::Math;
use super::source::Source;
use super::spelling;
use super::token::{Class, Token, closer};
use super::types::NamedTypes;
use crate::diagnostic::{Diagnostic, Fault};
use crate::ir::{Block, Instruction, Signature};
use crate::validate;

pub struct Parser<'a> {
    pub source: &'a Source<'a>,
    /// The source, up to the end of the body being read if there is one.
    pub text: &'a str,
    /// The offset of the next token.
    pub at: usize,
    /// What the survey of the whole source found.
    pub outermost: &'a [Token<'a>],
    /// The body being read, until it is known to be free of flaws or to have one.
    pub unsurveyed: Option<Range<usize>>,
    pub flaw: Option<Diagnostic>,
    pub layout: DataLayout,
    pub types: NamedTypes,
    pub groups: FxHashMap<&'a str, FunctionAttributes>,
    /// Every global, function and alias of the module.
    pub symbols: FxHashSet<Cow<'a, str>>,
    /// The signature of each function that has attributes for its calls to inherit, or why it cannot be called.
    pub callees: FxHashMap<Cow<'a, str>, Result<Signature>>,
    /// What each intrinsic that has been called stands for, by how its name is written.
    pub intrinsics: FxHashMap<&'a str, Intrinsic>,
    pub locals: Locals<'a>,
    pub hoisted: Hoisted,
    /// The intrinsic that is read as a call of the function being read, if there is one.
    pub served: Option<Math>,
    /// Where the body being read saves and restores the stack pointer: a block, and a place there.
    pub stack_calls: Vec<(usize, usize)>,
    /// Of the body and of the block being read, which get vectors of just the right size when they end.
    pub blocks: Vec<Block>,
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
    pub fn new(source: &'a Source<'a>, outermost: &'a [Token<'a>]) -> Parser<'a> {
        let text = source.text;
        let at = outermost.first().map_or(text.len(), Token::start);
        let (unsurveyed, flaw, layout, types, groups, symbols, callees, intrinsics) = Default::default();
        let (locals, hoisted, stack_calls, blocks, instructions) = Default::default();
        Parser {
            source,
            text,
            at,
            outermost,
            unsurveyed,
            flaw,
            layout,
            types,
            groups,
            symbols,
            callees,
            intrinsics,
            locals,
            hoisted,
            served: None,
            stack_calls,
            blocks,
            instructions,
        }
    }

    /// Takes the next token if it is one of the words in `list`.
    pub fn eat_any(&mut self, list: &str) -> Option<Token<'a>> {
        let token = self.peek();
        (token.class == Class::Word && among(token.text, list)).then(|| self.take())
    }

    /// Takes a comma, unless metadata follows it.
    #[inline]
    pub fn eat_comma(&mut self) -> bool {
        let comma = self.at;
        if self.eat(",") && self.sees_byte(b'!') {
            self.at = comma;
        }
        self.at != comma
    }

    #[inline(always)]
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
            self.at = self.after(self.at);
        }
        seen
    }

    /// Items with commas between them, in the brackets that `open` opens.
    #[inline(always)]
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

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        self.plain_number(0).map_or_else(|| self.any_number(), Ok)
    }

    #[cold]
    fn any_number(&mut self) -> Result<u64> {
        let token = self.take();
        token.text.parse().map_err(|_| token.expected("a whole number below 2^64"))
    }

    /// Takes the next token if all of it but a sign of so many bytes is a few digits, and gives their value.
    #[inline]
    pub fn plain_number(&mut self, sign: usize) -> Option<u64> {
        let rest = self.rest();
        let (value, length) = spelling::digits(rest, sign).filter(|&(_, end)| spelling::plainly_ends(rest, end))?;
        self.advance(length);
        Some(value)
    }

    /// The number after `align`.
    pub fn alignment(&mut self) -> Result<u64> {
        let start = self.at;
        let bytes = if self.sees("(") { self.parenthesized(Self::number)? } else { self.number()? };
        validate::alignment(bytes).map(|()| bytes).map_err(|cause| self.token(start).invalid(cause))
    }

    /// Takes `addrspace(0)` if it comes next, and refuses any other address space.
    pub fn address_space(&mut self) -> Result<()> {
        let start = self.at;
        if self.eat("addrspace") && self.parenthesized(|parser| Ok(parser.take().text != "0"))? {
            return Err(self.token(start).unsupported("an address space other than 0"));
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
    #[inline(always)]
    pub fn skip_attachments(&mut self) -> Result<()> {
        if self.sees(",") { self.skip_any_attachments() } else { Ok(()) }
    }

    fn skip_any_attachments(&mut self) -> Result<()> {
        while self.sees(",") && self.nth(self.at, 1).class == Class::Metadata {
            self.advance(1);
            self.take();
            self.skip_metadata()?;
        }
        Ok(())
    }
}

/// A list that is kept, without its spare room. An allocator need not give that back when it is asked to shrink one.
pub fn fitted<T>(mut list: Vec<T>) -> Vec<T> {
    if list.len() < list.capacity() { list.split_off(0) } else { list }
}
