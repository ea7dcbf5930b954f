//! Reads an intrinsic that comes to a few casts and operations as those, so that it needs no meaning of its own.

use super::Result;
use super::math::{Math, Steps};
use super::parser::Parser;
use super::token::Token;
use crate::diagnostic::Position;
use crate::ir::{Constant, Instruction, Kind, Operand, Parameter, Signature};
use crate::semantics::{Flags, Op};
use crate::term::Rounding;
use crate::types::{Element, Type};

#[derive(Clone, Copy)]
pub enum Expansion {
    PointerMask,
    /// `lrint` and its like. What the result cannot hold gives any one value.
    ToInteger(Rounding),
    /// Nothing is inlined or folded first, so it holds only of a number that is written there.
    IsConstant,
    StackSave,
    StackRestore,
    Math(Math),
}

impl Expansion {
    pub fn named(stem: &str) -> Option<Expansion> {
        match stem {
            "ptrmask" => Some(Expansion::PointerMask),
            "is.constant" => Some(Expansion::IsConstant),
            "stacksave" => Some(Expansion::StackSave),
            "stackrestore" => Some(Expansion::StackRestore),
            "lrint" | "llrint" => Some(Expansion::ToInteger(Rounding::NearestEven)),
            "lround" | "llround" => Some(Expansion::ToInteger(Rounding::NearestAway)),
            _ => Math::named(stem).map(Expansion::Math),
        }
    }
}

pub fn lanewise(op: Op, operands: &[&Operand]) -> Kind {
    Kind::Lanewise { op, flags: Flags::NONE, operands: operands.iter().copied().cloned().collect() }
}

/// The first step of a splat, which puts a scalar in the first lane.
pub fn in_first_lane(lane: Operand, ty: &Type) -> Kind {
    let index = Operand::Constant(Type::Scalar(Element::Int(32)), Constant::Bits(0));
    Kind::InsertElement { vector: Operand::Constant(ty.clone(), Constant::Poison), lane, index }
}

/// The second, which repeats that lane.
pub fn repeated(first: Operand, ty: &Type) -> Kind {
    let entries = ty.lanes().filter(|lanes| !lanes.scalable).map_or(1, |lanes| lanes.min as usize);
    Kind::Shuffle { first, second: Operand::Constant(ty.clone(), Constant::Poison), mask: vec![Some(0); entries] }
}

impl Parser<'_> {
    /// Adds all of a call's instructions but the last, and gives that. Their types are left to the validator.
    pub fn expand(
        &mut self,
        call: Expansion,
        token: Token,
        signature: &Signature,
        arguments: &[Operand],
    ) -> Result<Kind> {
        let (result, own) = (&signature.result.ty, |index: usize| &signature.parameters[index].ty);
        let misfit = || token.invalid(format!("`{}` takes other arguments, or has another result", token.text));
        match (call, arguments) {
            (Expansion::Math(math), [_, rest @ ..]) => {
                let calls_library = rest.iter().all(|power| power.number().is_none());
                if calls_library && self.served == Some(math) {
                    return Err(token.unsupported(format_args!("`{}` in the function that it would call", token.text)));
                }
                let is_long = |power: &Parameter| matches!(power.ty, Type::Scalar(Element::Int(33..)));
                if calls_library && math == Math::Powi && signature.parameters.iter().any(is_long) {
                    return Err(
                        token.unsupported(format_args!("`{}` with a variable power of over 32 bits", token.text))
                    );
                }
                let typed = Vec::from_iter(arguments.iter().zip((0..).map(own)));
                Steps::new(self, own(0)).and_then(|steps| steps.call(math, &typed, result)).ok_or_else(misfit)
            }
            (Expansion::PointerMask, [pointer, mask]) if result == own(0) => {
                let number = self.step(lanewise(Op::PtrToInt, &[pointer]), own(1));
                let masked = self.step(lanewise(Op::And, &[&number, mask]), own(1));
                Ok(lanewise(Op::IntToPtr, &[&masked]))
            }
            (Expansion::ToInteger(rounding), [float]) if *result != Type::Void => {
                let rounded = self.step(lanewise(Op::Round(rounding), &[float]), own(0));
                let integer = self.step(lanewise(Op::FPToSI, &[&rounded]), result);
                Ok(lanewise(Op::Freeze, &[&integer]))
            }
            (Expansion::IsConstant, [operand]) if *result == Type::Scalar(Element::BOOL) => {
                let is_known = matches!(operand, Operand::Constant(_, constant) if constant.symbols().is_empty());
                Ok(Kind::Bitcast(Operand::Constant(Type::Scalar(Element::BOOL), Constant::Bits(is_known.into()))))
            }
            (Expansion::StackSave, []) if *result == self.pointer() => {
                Ok(self.stack_call(Operand::Constant(result.clone(), Constant::Zero)))
            }
            (Expansion::StackRestore, [saved]) if *result == Type::Void && *own(0) == self.pointer() => {
                Ok(self.stack_call(saved.clone()))
            }
            _ => Err(misfit()),
        }
    }

    pub fn step(&mut self, kind: Kind, ty: &Type) -> Operand {
        let value = self.locals.nameless("step", ty.clone());
        self.instructions.push(Instruction { position: Position::default(), result: Some(value), kind });
        Operand::Value(value)
    }
}
