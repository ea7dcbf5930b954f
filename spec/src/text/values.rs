//! Types and values as a person writes them on a command line: IR syntax, in which whatever is plain may be left out.

use super::Result;
use super::data_layout::DataLayout;
use super::floats::{self, Inexact};
use super::parser::Parser;
use super::source::Source;
use super::survey;
use super::token::{Class, Token, closer};
use crate::ir::Constant;
use crate::limits;
use crate::term::low_bits;
use crate::types::{Element, Type};

pub(super) fn read_all<T>(text: &str, pointer_bits: u32, read: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    let source = Source::new(text)?;
    let outermost = survey::outermost(&source)?;
    let mut parser = Parser::new(&source, &outermost);
    parser.layout = DataLayout::natural(pointer_bits);
    let value = read(&mut parser)?;
    parser.expect_class(Class::End, "nothing more").map(|_| value)
}

/// Reads a type that a value can have.
pub fn read_type(text: &str, pointer_bits: u32) -> Result<Type> {
    read_all(text, pointer_bits, |parser| {
        let (token, ty) = (parser.peek(), parser.ty()?);
        crate::validate::value_type(&ty).map_err(|cause| token.invalid(cause)).map(|()| ty)
    })
}

/// Reads a value of type `ty`. A scalable vector lists the lanes that it has at `vscale`.
///
/// Types and the outermost brackets may be left out, and one scalar stands for all the lanes or items. A decimal is
/// rounded to the nearest float; an integer must fit, as signed or as unsigned.
pub fn read_value(text: &str, ty: &Type, vscale: u32) -> Result<Constant> {
    let pointers = ty.leaves().into_iter().filter_map(|(_, leaf)| leaf.element());
    let pointer_bits = pointers.filter(|element| matches!(element, Element::Pointer(_))).map(Element::bits).next();
    read_all(text, pointer_bits.unwrap_or(64), |parser| {
        let follower = parser.follower();
        let is_bare_list = follower.text == "," || parser.nth(parser.at, 2).text == ",";
        if is_bare_list && follower.class != Class::End && !matches!(ty, Type::Scalar(_)) {
            parser.loose_parts(ty, vscale)
        } else {
            parser.loose_value(ty, vscale)
        }
    })
}

impl<'a> Parser<'a> {
    /// What comes after the next token or group.
    fn follower(&mut self) -> Token<'a> {
        let at = self.after(self.at);
        self.token(at)
    }

    fn loose_value(&mut self, ty: &Type, vscale: u32) -> Result<Constant> {
        let (start, follower) = (self.at, self.follower());
        if !matches!(follower.class, Class::End | Class::Close | Class::Punctuation) && !self.sees("splat") {
            self.expect_type(ty)?;
        }
        let token = self.peek();
        match (token.text, ty) {
            ("poison" | "undef" | "zeroinitializer" | "true" | "false" | "null", Type::Scalar(_))
            | ("poison" | "undef" | "zeroinitializer", _) => self.constant(ty),
            (text, Type::Scalar(element)) => {
                self.pass(token);
                scalar(text, *element).map(Constant::Bits).map_err(|cause| self.token(start).invalid(cause))
            }
            ("splat", Type::Vector(_, element)) => {
                self.pass(token);
                let lane = self.parenthesized(|parser| parser.loose_value(&Type::Scalar(*element), vscale))?;
                Ok(Constant::Splat(Box::new(lane)))
            }
            (open, _) if token.class == Class::Open => {
                self.pass(token);
                let parts = self.loose_parts(ty, vscale)?;
                self.expect(closer(open)).map(|()| parts)
            }
            (_, Type::Vector(_, element)) => {
                Ok(Constant::Splat(Box::new(self.loose_value(&Type::Scalar(*element), vscale)?)))
            }
            (_, Type::Array(length, item)) if *length <= limits::SCALARS_IN_VALUE => {
                Ok(Constant::List(vec![self.loose_value(item, vscale)?; *length as usize]))
            }
            _ => Err(token.expected(format_args!("the members of `{ty}` in brackets"))),
        }
    }

    fn loose_parts(&mut self, ty: &Type, vscale: u32) -> Result<Constant> {
        let count = ty.lanes().map_or(ty.member_count(), |lanes| lanes.at(vscale).into());
        let (token, lane, mut parts) = (self.peek(), ty.element().map_or(Type::Void, Type::Scalar), Vec::new());
        while (parts.len() as u64) < count && (parts.is_empty() || self.eat(",")) {
            parts.push(self.loose_value(ty.member(parts.len() as u64).unwrap_or(&lane), vscale)?);
        }
        if (parts.len() as u64) < count || self.sees(",") {
            let found = if self.sees(",") { "more".into() } else { parts.len().to_string() };
            return Err(token.invalid(format!("`{ty}` takes {count} values, not {found}")));
        }
        Ok(Constant::List(parts))
    }
}

fn scalar(text: &str, element: Element) -> std::result::Result<u128, String> {
    if let Some(format) = element.format() {
        return floats::parse(text, format, Inexact::Round);
    }
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u128::from_str_radix(digits, 16));
    let (magnitude, all) = (magnitude.map_err(|_| format!("`{text}` is not an integer"))?, low_bits(element.bits()));
    if magnitude > if negative { all / 2 + 1 } else { all } {
        return Err(format!("{text} does not fit in `{element}`"));
    }
    Ok(if negative { magnitude.wrapping_neg() & all } else { magnitude })
}

/// A scalar as [`read_value`] reads it back, in decimal unless it is a pointer or a NaN.
pub fn spell_scalar(element: Element, bits: u128) -> String {
    match element {
        Element::Float(format) => match floats::value(bits, format) {
            value if value.is_nan() => floats::literal(bits, format),
            value if format.bits() < 64 => format!("{:?}", value as f32),
            value => format!("{value:?}"),
        },
        Element::Pointer(_) => format!("{bits:#x}"),
        Element::BOOL => bits.to_string(),
        Element::Int(_) => super::print::constant(&Type::Scalar(element), &Constant::Bits(bits)),
    }
}
