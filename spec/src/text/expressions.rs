//! Folds the constant expressions that come to numbers, or to an address plus an offset.

use super::instructions::flags_of;
use super::parser::Parser;
use super::token::Token;
use super::{Result, intrinsics};
use crate::ir::Constant;
use crate::semantics::{Flags, Lane, Op, TypedOp};
use crate::term::{Bits, Term};
use crate::types::{Element, Type};
use crate::validate;

pub const EXPRESSIONS: &str = "getelementptr bitcast inttoptr add sub mul udiv sdiv urem srem and or xor shl lshr ashr \
    fadd fsub fmul fdiv frem fneg icmp fcmp select trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp ptrtoint \
    ptrtoaddr addrspacecast extractelement insertelement shufflevector extractvalue insertvalue blockaddress \
    dso_local_equivalent no_cfi ptrauth";

/// A scalar that is a number or poison. `undef` may be any number.
fn lane(element: Element, constant: &Constant) -> Option<Lane> {
    match constant {
        Constant::Poison => Some(Lane::poison(element.bits())),
        Constant::Bits(bits) => Some(Lane::exactly(Term::constant(element.bits(), *bits))),
        Constant::Zero | Constant::Undef => Some(Lane::exactly(Term::constant(element.bits(), 0))),
        _ => None,
    }
}

fn folded(op: TypedOp, flags: Flags, operands: &[&Constant]) -> Option<Constant> {
    match (op.op, operands) {
        (Op::PtrToInt | Op::IntToPtr, &[address @ Constant::Symbol(..)]) if op.from.bits() == op.to.bits() => {
            Some(address.clone())
        }
        (Op::Add | Op::Sub, [Constant::Symbol(name, start), Constant::Bits(step)]) => {
            let [start, step] = [*start as u128, *step].map(|bits| Term::constant(op.to.bits(), bits));
            let offset = if op.op == Op::Add { start + step } else { start - step };
            Some(Constant::Symbol(name.clone(), offset.signed_value()? as i64))
        }
        _ => {
            let lanes = operands.iter().enumerate().map(|(index, operand)| lane(op.operand(index), operand));
            let lanes = lanes.collect::<Option<Vec<Lane>>>().filter(|lanes| op.is_undefined(lanes) == Term::FALSE)?;
            let result = op.apply(flags, &lanes, Term::constant(op.choice_width().unwrap_or(1), 0));
            if result.poison == Term::TRUE { Some(Constant::Poison) } else { result.bits.value().map(Constant::Bits) }
        }
    }
}

/// A constant of type `ty` from its lanes.
fn assembled(ty: &Type, lane: impl Fn(usize) -> Option<Constant>) -> Option<Constant> {
    match ty {
        Type::Vector(lanes, _) if lanes.scalable => Some(Constant::Splat(Box::new(lane(0)?))),
        Type::Vector(lanes, _) => (0..lanes.min as usize).map(lane).collect::<Option<_>>().map(Constant::List),
        _ => lane(0),
    }
}

fn reread((from, constant): &(Type, Constant), to: &Type) -> Option<Constant> {
    if from == to {
        return Some(constant.clone());
    }
    let (lanes, element) = (from.lanes().filter(|lanes| !lanes.scalable)?, from.element()?);
    let bits = (0..lanes.min as usize).map(|index| Some(lane(element, constant.part(index))?.bits));
    let lanes = bits.collect::<Option<Bits>>()?.lanes(to.element()?.bits());
    assembled(to, |index| lanes[index].value().map(Constant::Bits))
}

impl Parser<'_> {
    /// The expression of type `ty` whose keyword has been read.
    pub fn constant_expression(&mut self, token: Token, ty: &Type) -> Result<Constant> {
        self.survey_body();
        let unsupported = || token.unsupported(format_args!("this constant expression, `{}`,", token.text));
        let op = match (token.text, ty) {
            ("getelementptr", Type::Scalar(Element::Pointer(bits))) => return self.constant_address(token, *bits),
            ("bitcast", _) => None,
            (keyword, _) => Some(intrinsics::instruction(keyword).ok_or_else(unsupported)?),
        };
        let flags = self.flags(op.map_or(&[], flags_of));
        let operands = match op.filter(|op| !op.is_cast()) {
            Some(_) => self.list("(", Self::typed_constant)?,
            None => self.parenthesized(|parser| {
                let source = parser.typed_constant()?;
                parser.expect("to")?;
                parser.expect_type(ty).map(|()| vec![source])
            })?,
        };
        let types = Vec::from_iter(operands.iter().map(|operand| &operand.0));
        let Some(op) = op else {
            validate::bitcast(types[0], ty).map_err(|cause| token.invalid(cause))?;
            return reread(&operands[0], ty).ok_or_else(unsupported);
        };
        validate::lanewise(op, &types, ty).map_err(|cause| token.invalid(cause))?;
        let (from, to) = types[types.len() - 1].element().zip(ty.element()).ok_or_else(unsupported)?;
        let at = |index| Vec::from_iter(operands.iter().map(|operand| operand.1.part(index)));
        assembled(ty, |index| folded(TypedOp { op, from, to }, flags, &at(index))).ok_or_else(unsupported)
    }

    /// Those of a constant `getelementptr`.
    pub fn skip_address_flags(&mut self) {
        while let Some(flag) = self.eat_any("inbounds nuw nusw inrange") {
            if flag.text == "inrange" {
                self.skip_group("(");
            }
        }
    }

    fn constant_address(&mut self, token: Token, pointer_bits: u32) -> Result<Constant> {
        self.skip_address_flags();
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
