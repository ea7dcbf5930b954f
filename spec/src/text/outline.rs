//! Where things are in a module's text, for a tool that changes some of it and keeps every other byte.

use std::ops::Range;

use super::Result;
use super::attributes::FunctionAttributes;
use super::module::items;
use super::parser::Parser;
use super::source::Source;
use super::survey;
use super::token::{Class, Token};

/// In bytes.
#[derive(Debug, Default)]
pub struct Outline {
    /// The whole of each `target` line.
    pub triple: Option<Range<usize>>,
    pub data_layout: Option<Range<usize>>,
    /// The directives that order the uses of a global, which any change to a body makes invalid.
    pub use_orders: Vec<Range<usize>>,
    pub functions: Vec<FunctionOutline>,
    /// The name of each global and function, and how it is written.
    pub symbols: Vec<(String, Range<usize>)>,
    /// No attribute group has this number, or a greater one.
    pub free_group: u64,
}

#[derive(Debug)]
pub struct FunctionOutline {
    pub name: String,
    /// How the name is written.
    pub symbol: Range<usize>,
    /// From the calling convention to the end of the parameters.
    pub signature: Range<usize>,
    /// Where one more attribute would go.
    pub attributes_end: usize,
    /// With its braces.
    pub body: Option<Range<usize>>,
    /// The node after `!dbg`.
    pub subprogram: Option<Range<usize>>,
}

/// Of text that [`super::read`] takes.
pub fn outline(text: &str) -> Result<Outline> {
    let source = Source::new(text)?;
    let outermost = survey::outermost(&source)?;
    let (mut parser, mut outline) = (Parser::new(&source, &outermost), Outline::default());
    let start = |token: Token| token.text.as_ptr().addr() - text.as_ptr().addr();
    let span = |first: Token, last: Token| start(first)..start(last) + last.text.len();
    let groups = parser.tokens(parser.at).filter(|token| token.class == Class::AttributeGroup);
    outline.free_group =
        groups.filter_map(|token| token.text[1..].parse::<u64>().ok()?.checked_add(1)).max().unwrap_or(0);
    for item in items(&outermost)? {
        let tokens = Vec::from_iter(parser.tokens(item.start()).take_while(|token| token.start() < item.end));
        let last_before = |end: usize| tokens[tokens.partition_point(|token| token.start() < end) - 1];
        let (first, last) = (tokens[0], last_before(item.end));
        match (first.text, parser.nth(item.start(), 1).text) {
            ("target", "triple") => outline.triple = Some(span(first, last)),
            ("target", _) => outline.data_layout = Some(span(first, last)),
            ("uselistorder" | "uselistorder_bb", _) => outline.use_orders.push(span(first, last)),
            _ if first.class == Class::Global => outline.symbols.push((first.name()?, span(first, first))),
            ("define" | "declare", _) => {
                let token = item.function_name()?;
                let after = parser.after(parser.next(token));
                parser.pass(first);
                parser.prefix()?;
                let signature = span(parser.peek(), last_before(after));
                parser.at = after;
                while parser.eat_any("unnamed_addr local_unnamed_addr").is_some()
                    || parser.function_attribute(&mut FunctionAttributes::default())?
                    || parser.eat_any("align addrspace").is_some()
                        && (parser.skip_group("(") || parser.number().is_ok())
                {}
                let debug = tokens
                    .windows(2)
                    .find(|pair| pair[0].start() >= after && pair[0].text == "!dbg")
                    .map(|pair| pair[1]);
                outline.symbols.push((token.name()?, span(token, token)));
                outline.functions.push(FunctionOutline {
                    name: token.name()?,
                    symbol: span(token, token),
                    signature,
                    attributes_end: span(first, last_before(parser.at)).end,
                    body: (last.class == Class::Body).then(|| span(last, last)),
                    subprogram: debug.map(|node| span(node, node)),
                });
            }
            _ => {}
        }
    }
    Ok(outline)
}
