//! Reads constants.

use super::Result;
use super::expressions::EXPRESSIONS;
use super::floats::{self, Inexact};
use super::parser::{Parser, among};
use super::token::{Class, Token};
use crate::ir::Constant;
use crate::term::low_bits;
use crate::types::{Element, Type};

/// The low 128 bits of an integer literal. LLVM too keeps only the bits that fit.
fn integer(text: &str) -> Option<u128> {
    let (digits, radix) = match text.strip_prefix("u0x").or(text.strip_prefix("s0x")) {
        Some(digits) => (digits, 16),
        None => (text.strip_prefix('-').unwrap_or(text), 10),
    };
    let add = |sum: u128, digit: char| Some(sum.wrapping_mul(radix.into()).wrapping_add(digit.to_digit(radix)?.into()));
    let value = digits.chars().try_fold(0, add).filter(|_| !digits.is_empty())?;
    Some(match text.as_bytes()[0] {
        b'-' => value.wrapping_neg(),
        // LLVM takes the highest set bit for the sign.
        b's' if (1..=32).contains(&digits.trim_start_matches('0').len()) => value | u128::MAX << value.ilog2(),
        _ => value,
    })
}

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Result<(Type, Constant)> {
        let ty = self.ty()?;
        self.constant(&ty).map(|constant| (ty, constant))
    }

    #[inline]
    pub fn constant(&mut self, ty: &Type) -> Result<Constant> {
        if let Type::Scalar(Element::Int(bits)) = *ty
            && let Some(value) = self.plain_integer(bits)
        {
            return Ok(Constant::Bits(value));
        }
        self.any_constant(ty)
    }

    /// Takes the next token if it is a short decimal, as most constants are, and gives its low bits.
    #[inline(always)]
    fn plain_integer(&mut self, bits: u32) -> Option<u128> {
        let is_negative = self.sees_byte(b'-');
        let magnitude = u128::from(self.plain_number(is_negative.into())?);
        Some(if is_negative { magnitude.wrapping_neg() } else { magnitude } & low_bits(bits))
    }

    fn any_constant(&mut self, ty: &Type) -> Result<Constant> {
        if let Type::Vector(_, element) = *ty
            && self.eat("splat")
        {
            let lane = self.parenthesized(|parser| parser.constant_of(&Type::Scalar(element)))?;
            return Ok(Constant::Splat(Box::new(lane)));
        }
        let token = self.peek();
        if token.class == Class::Open {
            return self.constant_list(token, ty);
        }
        self.pass(token);
        let mismatch = || token.expected(format_args!("a value of type `{ty}`"));
        match (token.text, ty) {
            ("poison", _) => Ok(Constant::Poison),
            ("undef", _) => Ok(Constant::Undef),
            ("zeroinitializer", _) => Ok(Constant::Zero),
            ("null", Type::Scalar(Element::Pointer(_))) | ("false", Type::Scalar(Element::BOOL)) => {
                Ok(Constant::Bits(0))
            }
            ("true", Type::Scalar(Element::BOOL)) => Ok(Constant::Bits(1)),
            ("c", Type::Array(length, item)) if **item == Type::Scalar(Element::Int(8)) => {
                let bytes = self.expect_class(Class::String, "a string")?.bytes();
                if bytes.len() as u64 != *length {
                    return Err(token.invalid(format!("a string of {} bytes is not a `{ty}`", bytes.len())));
                }
                Ok(Constant::List(bytes.into_iter().map(|byte| Constant::Bits(byte.into())).collect()))
            }
            (word, _) if token.class == Class::Word && among(word, EXPRESSIONS) => self.constant_expression(token, ty),
            (_, Type::Scalar(Element::Pointer(_))) if token.class == Class::Global => {
                let name = token.name()?;
                if !self.symbols.contains(&*name) {
                    return Err(token.invalid(format!("`{}` is neither defined nor declared", token.text)));
                }
                Ok(Constant::Symbol(name, 0))
            }
            (text, Type::Scalar(Element::Int(bits))) => {
                integer(text).map(|value| Constant::Bits(value & low_bits(*bits))).ok_or_else(mismatch)
            }
            (text, Type::Scalar(Element::Float(format))) if token.class == Class::Number || text.starts_with("f0x") => {
                floats::parse(text, *format, Inexact::Refuse).map(Constant::Bits).map_err(|cause| token.invalid(cause))
            }
            _ => Err(mismatch()),
        }
    }

    /// A constant with its type before it, which must be `expected`.
    #[inline]
    pub fn constant_of(&mut self, expected: &Type) -> Result<Constant> {
        self.expect_type(expected)?;
        self.constant(expected)
    }

    #[inline(always)]
    pub fn expect_type(&mut self, expected: &Type) -> Result<()> {
        let start = self.at;
        if self.simple_type().is_some_and(|simple| simple.is(expected)) {
            Ok(())
        } else {
            self.expect_any_type(start, expected)
        }
    }

    #[inline(never)]
    fn expect_any_type(&mut self, start: usize, expected: &Type) -> Result<()> {
        self.at = start;
        let (token, ty) = (self.peek(), self.ty()?);
        if ty == *expected { Ok(()) } else { Err(token.invalid(format!("expected type `{expected}`, found `{ty}`"))) }
    }

    /// A vector of short decimals, as a shuffle's mask is. The type of its lanes is read once, and then only compared.
    fn plain_lanes(&mut self, count: usize, bits: u32) -> Option<Vec<Constant>> {
        let start = self.eat("<").then_some(self.at)?;
        self.simple_type().filter(|simple| simple.is(&Type::Scalar(Element::Int(bits))))?;
        let spelled = Some(&self.text.as_bytes()[start..self.at]).filter(|spelled| spelled.ends_with(b" "))?;
        let mut lanes = Vec::with_capacity(count);
        loop {
            lanes.push(Constant::Bits(self.plain_integer(bits)?));
            if lanes.len() == count {
                return self.eat(">").then_some(lanes);
            }
            self.rest().strip_prefix(b", ").filter(|rest| rest.starts_with(spelled))?;
            self.at += ", ".len() + spelled.len();
        }
    }

    fn constant_list(&mut self, token: Token, ty: &Type) -> Result<Constant> {
        let (open, count) = match ty {
            Type::Vector(lanes, _) if !lanes.scalable => ("<", lanes.min.into()),
            Type::Array(length, _) => ("[", *length),
            Type::Struct { fields, .. } => ("{", fields.len() as u64),
            _ => return Err(token.expected(format_args!("a value of type `{ty}`"))),
        };
        if let Type::Vector(_, Element::Int(bits)) = *ty {
            match self.plain_lanes(count as usize, bits) {
                Some(lanes) => return Ok(Constant::List(lanes)),
                None => self.at = token.start(),
            }
        }
        if ty.lanes().is_none() {
            self.survey_body();
        }
        let packed = matches!(ty, Type::Struct { packed: true, .. });
        if packed {
            self.expect("<")?;
        }
        let miscounted = || token.invalid(format!("a constant of type `{ty}` must list {count} values"));
        let (lane, mut indices) = (ty.element().map(Type::Scalar), 0..count);
        let parts = self.list(open, |parser| {
            let part = indices.next().and_then(|index| lane.as_ref().or_else(|| ty.member(index)));
            parser.constant_of(part.ok_or_else(miscounted)?)
        })?;
        if packed {
            self.expect(">")?;
        }
        if indices.is_empty() { Ok(Constant::List(parts)) } else { Err(miscounted()) }
    }
}
