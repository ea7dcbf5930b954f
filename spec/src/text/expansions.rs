//! Reads an intrinsic that comes to a few casts and operations as those, so that it needs no meaning of its own.

use super::Result;
use super::fixed_point::FixedPoint;
use super::math::Math;
use super::parser::Parser;
use super::print::mangled;
use super::steps::Steps;
use super::token::Token;
use crate::diagnostic::Position;
use crate::ir::{Constant, Instruction, Intrinsic, Kind, Operand, Parameter, Signature};
use crate::semantics::{Flags, Op};
use crate::term::Rounding;
use crate::types::{Count, Element, Type};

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
    FixedPoint(FixedPoint),
    /// Subnormals are kept, so it only quiets a NaN.
    Canonicalize,
    /// `vector.partial.reduce.add` or `fadd`.
    PartialSum(Op),
    /// A promise, whose result serves only to end it.
    InvariantStart,
    /// `ubsantrap`, whose number is for a debugger.
    NumberedTrap,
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
            "canonicalize" => Some(Expansion::Canonicalize),
            "vector.partial.reduce.add" => Some(Expansion::PartialSum(Op::Add)),
            "vector.partial.reduce.fadd" => Some(Expansion::PartialSum(Op::FAdd)),
            "invariant.start" => Some(Expansion::InvariantStart),
            "ubsantrap" => Some(Expansion::NumberedTrap),
            _ => Math::named(stem).map(Expansion::Math).or_else(|| FixedPoint::named(stem).map(Expansion::FixedPoint)),
        }
    }
}

pub fn lanewise(op: Op, operands: &[&Operand]) -> Kind {
    Kind::Lanewise { op, flags: Flags::NONE, operands: operands.iter().copied().cloned().collect() }
}

/// A call, whose name ends in these types.
pub fn intrinsic(intrinsic: Intrinsic, stem: &str, types: &[&Type], operands: Vec<Operand>) -> Kind {
    let name = types.iter().fold(format!("llvm.{stem}"), |name, ty| name + "." + &mangled(ty));
    Kind::Intrinsic { intrinsic, name, flags: Flags::NONE, operands }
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
                Steps::on_floats(self, own(0)).and_then(|steps| steps.call(math, &typed, result)).ok_or_else(misfit)
            }
            (Expansion::FixedPoint(operation), [a, b, scale]) if [own(0), own(1)] == [result; 2] => {
                let Some(element @ Element::Int(bits)) = result.element() else { return Err(misfit()) };
                let most = if result.is_scalable() { u32::BITS } else { u64::BITS };
                if bits > most {
                    return Err(token.unsupported(format_args!("`{}` on over {most} bits", token.text)));
                }
                let mut steps = Steps::new(self, result);
                let operands = [a, b].map(|operand| steps.keep(operand.clone(), element));
                let value = scale.number().and_then(|scale| operation.apply(&mut steps, operands, scale));
                Ok(steps.last(value.ok_or_else(misfit)?, element))
            }
            (Expansion::Canonicalize, [float]) if result == own(0) => {
                Steps::on_floats(self, result).map(|steps| steps.canonical(float)).ok_or_else(misfit)
            }
            (Expansion::PartialSum(op), [start, terms]) if result == own(0) => {
                self.partial_sum(op, (start, result), (terms, own(1))).ok_or_else(misfit)
            }
            (Expansion::InvariantStart, [_, _]) if *result == self.pointer() => {
                Ok(Kind::Bitcast(Operand::Constant(result.clone(), Constant::Zero)))
            }
            (Expansion::NumberedTrap, [_]) => Ok(intrinsic(Intrinsic::Trap, "trap", &[], Vec::new())),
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

    /// LLVM leaves open which lane a term goes to. Here, as under llc, it is the term's number modulo the lanes.
    fn partial_sum(&mut self, op: Op, start: (&Operand, &Type), terms: (&Operand, &Type)) -> Option<Kind> {
        let (&Type::Vector(few, element), &Type::Vector(many, own)) = (start.1, terms.1) else { return None };
        (own == element && few.scalable == many.scalable && many.min.is_multiple_of(few.min)).then_some(())?;
        let ty = |runs: u32| Type::Vector(Count { min: runs * few.min, ..few }, element);
        let (mut sum, mut terms, mut runs) = (start.0.clone(), terms.0.clone(), many.min / few.min);
        while runs > 1 {
            let part = |parser: &mut Self, first: u32, count: u32| {
                let first = Operand::Constant(Type::Scalar(Element::Int(64)), Constant::Bits((first * few.min).into()));
                let types = [&ty(count), &ty(runs)];
                parser
                    .step(intrinsic(Intrinsic::Extract, "vector.extract", &types, vec![terms.clone(), first]), types[0])
            };
            if runs % 2 == 1 {
                let odd = part(self, runs - 1, 1);
                sum = self.step(lanewise(op, &[&sum, &odd]), start.1);
            }
            let [low, high] = [0, runs / 2].map(|first| part(self, first, runs / 2));
            runs /= 2;
            terms = self.step(lanewise(op, &[&low, &high]), &ty(runs));
        }
        Some(lanewise(op, &[&sum, &terms]))
    }

    pub fn step(&mut self, kind: Kind, ty: &Type) -> Operand {
        let value = self.locals.nameless("step", ty.clone());
        self.instructions.push(Instruction { position: Position::default(), result: Some(value), kind });
        Operand::Value(value)
    }
}
