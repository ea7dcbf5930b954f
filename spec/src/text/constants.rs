//! Reads constants. Of the constant expressions, those that come to an address plus an offset are folded.

use super::Result;
use super::floats::{self, Inexact};
use super::lexer::{Class, Token};
use super::parser::{Parser, among};
use crate::ir::Constant;
use crate::term::{Term, low_bits};
use crate::types::{Element, Type};

const EXPRESSIONS: &str = "add sub mul udiv sdiv urem srem and or xor shl lshr ashr fadd fsub fmul fdiv frem fneg \
    icmp fcmp select trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp ptrtoint ptrtoaddr addrspacecast \
    extractelement insertelement shufflevector extractvalue insertvalue blockaddress dso_local_equivalent no_cfi ptrauth";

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
        b's' if value != 0 => value | u128::MAX << value.ilog2(),
        _ => value,
    })
}

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Result<(Type, Constant)> {
        let ty = self.ty()?;
        self.constant(&ty).map(|constant| (ty, constant))
    }

    pub fn constant(&mut self, ty: &Type) -> Result<Constant> {
        let token = self.peek();
        if token.class == Class::Open {
            return self.constant_list(ty);
        }
        self.at += 1;
        let mismatch = || token.expected(format_args!("a value of type `{ty}`"));
        match (token.text, ty) {
            ("poison", _) => Ok(Constant::Poison),
            ("undef", _) => Ok(Constant::Undef),
            ("zeroinitializer", _) => Ok(Constant::Zero),
            ("null", Type::Scalar(Element::Pointer(_))) | ("false", Type::Scalar(Element::BOOL)) => {
                Ok(Constant::Bits(0))
            }
            ("true", Type::Scalar(Element::BOOL)) => Ok(Constant::Bits(1)),
            ("splat", Type::Vector(_, element)) => {
                let lane = self.parenthesized(|parser| parser.constant_of(&Type::Scalar(*element)))?;
                Ok(Constant::Splat(Box::new(lane)))
            }
            ("c", Type::Array(length, item)) if **item == Type::Scalar(Element::Int(8)) => {
                let bytes = self.expect_class(Class::String, "a string")?.bytes();
                if bytes.len() as u64 != *length {
                    return Err(token.invalid(format!("a string of {} bytes is not a `{ty}`", bytes.len())));
                }
                Ok(Constant::List(bytes.into_iter().map(|byte| Constant::Bits(byte.into())).collect()))
            }
            ("getelementptr", Type::Scalar(Element::Pointer(bits))) => self.constant_address(token, *bits),
            ("bitcast" | "inttoptr", _) => self.constant_cast(token, ty),
            (word, _) if word == "getelementptr" || token.class == Class::Word && among(word, EXPRESSIONS) => {
                Err(token.unsupported(format_args!("the constant expression `{word}`")))
            }
            (_, Type::Scalar(Element::Pointer(_))) if token.class == Class::Global => {
                let name = token.name()?;
                if !self.symbols.contains(&name) {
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
    pub fn constant_of(&mut self, expected: &Type) -> Result<Constant> {
        self.expect_type(expected)?;
        self.constant(expected)
    }

    pub fn expect_type(&mut self, expected: &Type) -> Result<()> {
        let token = self.peek();
        let ty = self.ty()?;
        if ty == *expected { Ok(()) } else { Err(token.invalid(format!("expected type `{expected}`, found `{ty}`"))) }
    }

    fn constant_list(&mut self, ty: &Type) -> Result<Constant> {
        let token = self.peek();
        let (open, count) = match ty {
            Type::Vector(lanes, _) if !lanes.scalable => ("<", lanes.min.into()),
            Type::Array(length, _) => ("[", *length),
            Type::Struct { fields, .. } => ("{", fields.len() as u64),
            _ => return Err(token.expected(format_args!("a value of type `{ty}`"))),
        };
        let packed = matches!(ty, Type::Struct { packed: true, .. });
        if packed {
            self.expect("<")?;
        }
        let miscounted = || token.invalid(format!("a constant of type `{ty}` must list {count} values"));
        let (lane, mut indices) = (ty.element().map(Type::Scalar), 0..count);
        let parts = self.list(open, |parser| {
            let part = indices.next().and_then(|index| lane.as_ref().or(ty.member(index)));
            parser.constant_of(part.ok_or_else(miscounted)?)
        })?;
        if packed {
            self.expect(">")?;
        }
        if indices.is_empty() { Ok(Constant::List(parts)) } else { Err(miscounted()) }
    }

    fn constant_cast(&mut self, token: Token, to: &Type) -> Result<Constant> {
        let (from, constant) = self.parenthesized(|parser| {
            let source = parser.typed_constant()?;
            parser.expect("to")?;
            parser.expect_type(to).map(|()| source)
        })?;
        match (token.text, &from, to, constant) {
            ("bitcast", _, _, constant) if from == *to => Ok(constant),
            ("bitcast", Type::Scalar(a), Type::Scalar(b), constant @ Constant::Bits(_)) if a.bits() == b.bits() => {
                Ok(constant)
            }
            (
                "inttoptr",
                Type::Scalar(Element::Int(_)),
                Type::Scalar(Element::Pointer(bits)),
                Constant::Bits(value),
            ) => Ok(Constant::Bits(value & low_bits(*bits))),
            _ => Err(token.unsupported(format_args!("a constant `{}` from `{from}` to `{to}`", token.text))),
        }
    }

    fn constant_address(&mut self, token: Token, pointer_bits: u32) -> Result<Constant> {
        while self.eat_any("inbounds nuw nusw inrange").is_some() {
            if self.token(self.at - 1).text == "inrange" {
                self.skip_group("(");
            }
        }
        self.expect("(")?;
        let pointee = Type::Array(u64::MAX, Box::new(self.memory_type()?));
        self.expect(",")?;
        let base = self.constant_of(&self.pointer())?;
        let unsupported = || token.unsupported("a constant `getelementptr` that is not an address plus a fixed offset");
        let (mut ty, mut offset) = (&pointee, 0_u64);
        while self.eat(",") {
            self.eat("inrange");
            let at = self.peek();
            let index = match self.typed_constant()? {
                (Type::Scalar(Element::Int(_)), Constant::Zero) => 0,
                (Type::Scalar(Element::Int(bits)), Constant::Bits(value)) if !ty.is_scalable() => {
                    Term::constant(bits, value).signed_value().unwrap_or_default() as u64
                }
                _ => return Err(unsupported()),
            };
            let step;
            (step, ty) = match (ty, ty.member(index)) {
                (Type::Array(_, item), _) => (index.wrapping_mul(item.alloc_size()), &**item),
                (Type::Struct { .. }, Some(field)) => (ty.offset_of(index), field),
                (Type::Vector(..), _) => return Err(unsupported()),
                _ => return Err(at.invalid(format!("`{ty}` has no member {index}"))),
            };
            offset = offset.wrapping_add(step);
        }
        self.expect(")")?;
        let moved = |start: u64| Term::constant(pointer_bits, start.wrapping_add(offset).into());
        match base {
            Constant::Symbol(name, start) => {
                Ok(Constant::Symbol(name, moved(start as u64).signed_value().unwrap_or_default() as i64))
            }
            Constant::Bits(start) => Ok(Constant::Bits(moved(start as u64).value().unwrap_or_default())),
            _ => Err(unsupported()),
        }
    }
}
