//! Reads `modf`, `frexp`, `ldexp`, `powi`, `sincos` and `canonicalize`, and the C library's functions on short floats, as other operations.
//!
//! The first three are exact, so their steps give the library's results, and work on whole vectors.

use super::expansions::{in_first_lane, intrinsic, lanewise, repeated};
use super::parser::Parser;
use super::steps::{Steps, Value};
use crate::ir::{Constant, Intrinsic, Kind, Operand};
use crate::semantics::FloatPredicate::Uno;
use crate::semantics::IntPredicate::{Eq, Ult};
use crate::semantics::Op::*;
use crate::semantics::{Algebra, Op, TypedOp};
use crate::term::{Rounding, low_bits};
use crate::types::{Element, Format, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Math {
    Modf,
    Frexp,
    Ldexp,
    Powi,
    Sincos,
}

/// Any finite number that is scaled by this power of two overflows, and by its inverse vanishes.
const FAR: u128 = 1 << 12;

impl Math {
    pub fn named(stem: &str) -> Option<Math> {
        use Math::*;
        let all = [("modf", Modf), ("frexp", Frexp), ("ldexp", Ldexp), ("powi", Powi), ("sincos", Sincos)];
        all.into_iter().find(|it| it.0 == stem).map(|it| it.1)
    }

    /// The one that is read as a call of a function of this name.
    pub fn served_by(name: &str) -> Option<Math> {
        match name {
            "pow" => Some(Math::Powi),
            "sin" | "cos" | "sinf" | "cosf" => Some(Math::Sincos),
            _ => None,
        }
    }
}

impl<'p, 'a> Steps<'p, 'a> {
    /// `None` unless the type has floats, as all that follows needs.
    pub fn on_floats(parser: &'p mut Parser<'a>, ty: &'p Type) -> Option<Steps<'p, 'a>> {
        ty.element()?.format().map(|_| Steps::new(parser, ty))
    }

    fn format(&self) -> Format {
        self.ty.element().and_then(Element::format).expect("the steps are on floats")
    }

    /// The last instruction of a call whose first argument has the steps' type. `None` if its other types do not suit.
    pub fn call(mut self, math: Math, arguments: &[(&Operand, &Type)], result: &Type) -> Option<Kind> {
        let (float, ty, (first, rest)) = (Element::Float(self.format()), self.ty, arguments.split_first()?);
        let is_alike = |other: &Type| other.element().is_some_and(|element| *other == ty.with_element(element));
        let integer = |other: &Type| other.element().filter(|element| matches!(element, Element::Int(_)));
        // It is read several times, and an `undef` could differ at each.
        let x = self.add(lanewise(Freeze, &[first.0]), float);
        let second = match result {
            Type::Struct { fields, packed: false } if fields.len() == 2 && fields[0] == *ty => Some(&fields[1]),
            _ => None,
        };
        let (pair, second) = match (math, rest, second) {
            (Math::Ldexp, &[(power, own)], _) if result == ty && is_alike(own) => {
                let power = self.keep(power.clone(), integer(own)?);
                let scaled = self.scaled(x, power);
                return Some(self.last(scaled, float));
            }
            (Math::Powi, &[(power, Type::Scalar(Element::Int(bits)))], _) if result == ty => {
                let raised = match power.number() {
                    Some(power) => self.raised(x, power, *bits),
                    None => self.raised_by_library(x, power),
                };
                return Some(self.last(raised, float));
            }
            (Math::Modf, [], Some(second)) if second == ty => (self.parted(x), float),
            (Math::Sincos, [], Some(second)) if second == ty => {
                (["sin", "cos"].map(|it| self.library(it, &[x])), float)
            }
            (Math::Frexp, [], Some(second)) if is_alike(second) => {
                let ([fraction, power], element) = (self.normalized(x), integer(second)?);
                ([fraction, self.resized(power, element.bits(), SExt)], element)
            }
            _ => return None,
        };
        let insert = |aggregate, member, index| Kind::InsertValue { aggregate, member, path: vec![index] };
        let members = [self.read(pair[0], float), self.read(pair[1], second)];
        let begun = insert(Operand::Constant(result.clone(), Constant::Poison), members[0].clone(), 0);
        Some(insert(self.parser.step(begun, result), members[1].clone(), 1))
    }

    /// The last instruction of `canonicalize`. The product may be any NaN, and llc may leave it out, so that is made quiet.
    pub fn canonical(mut self, x: &Operand) -> Kind {
        let float = Element::Float(self.format());
        let factors = [self.keep(x.clone(), float), self.two_to(0)];
        let product = self.float(FMul, factors);
        let product = self.float(Freeze, [product]);
        let is_nan = self.float(FCmp(Uno), [product; 2]);
        let quiet = self.with(Or, product, self.format().quiet_nan());
        let result = self.int(Select, [is_nan, quiet, product]);
        self.last(result, float)
    }

    /// The last instruction of a call of the C library, whose arguments have the steps' type.
    pub fn call_library(mut self, name: &'static str, arguments: Vec<Operand>) -> Kind {
        let float = Element::Float(self.format());
        let arguments = Vec::from_iter(arguments.into_iter().map(|argument| self.keep(argument, float)));
        let result = self.library(name, &arguments);
        self.last(result, float)
    }

    fn float<const N: usize>(&mut self, op: Op, values: [Value; N]) -> Value {
        self.apply(TypedOp::on(op, Element::Float(self.format())), &values)
    }

    fn converted(&mut self, value: Value, from: Format, to: Format) -> Value {
        let op = if from.bits() < to.bits() { FPExt } else { FPTrunc };
        if from == to {
            value
        } else {
            self.apply(TypedOp { op, from: Element::Float(from), to: Element::Float(to) }, &[value])
        }
    }

    /// Two to a power that leaves it normal.
    fn two_to(&mut self, power: u128) -> Value {
        self.number(self.format().bits(), (self.format().bias() + power) << self.format().fraction_bits())
    }

    fn clamped(&mut self, value: Value, below: u128, above: u128) -> Value {
        let raised = self.with(SMax, value, below.wrapping_neg());
        self.with(SMin, raised, above)
    }

    /// The library has no functions of short floats, so those go through `float`, as under llc.
    fn library(&mut self, name: &'static str, values: &[Value]) -> Value {
        let (own, wide) = (self.format(), if self.format().bits() < 32 { Format::Float } else { self.format() });
        let values = Vec::from_iter(values.iter().map(|&value| self.converted(value, own, wide)));
        let result = self.library_in(wide, name, &values);
        self.converted(result, wide, own)
    }

    fn library_in(&mut self, format: Format, stem: &'static str, values: &[Value]) -> Value {
        let element = Element::Float(format);
        let operands = values.iter().map(|&value| self.read(value, element)).collect();
        self.add(intrinsic(Intrinsic::Math(stem), stem, &[&self.ty.with_element(element)], operands), element)
    }

    /// The fraction and the whole part, each with the number's sign.
    fn parted(&mut self, x: Value) -> [Value; 2] {
        let (whole, size) = (self.float(Round(Rounding::TowardZero), [x]), self.float(FAbs, [x]));
        let (is_infinite, rest) = (self.test(Eq, size, self.format().infinity()), self.float(FSub, [x, whole]));
        let fraction = self.number_if(is_infinite, 0, rest);
        [self.float(CopySign, [fraction, x]), whole]
    }

    /// A size from a half up to one, and the power of two that takes it to the number. What has none stays, with the power 0.
    fn normalized(&mut self, x: Value) -> [Value; 2] {
        let (infinity, places, half) =
            (self.format().infinity(), u128::from(self.format().fraction_bits()), self.format().bias() - 1);
        let (size, lift) = (self.float(FAbs, [x]), self.two_to(places));
        let (is_small, lifted) = (self.test(Ult, size, 1 << places), self.float(FMul, [x, lift]));
        let (normal, usual) = (self.int(Select, [is_small, lifted, x]), self.number(self.format().bits(), half));
        let (field, rest) = (self.with(And, normal, infinity), self.with(And, normal, !infinity));
        let terms = [self.with(LShr, field, places), self.number_if(is_small, half + places, usual)];
        let (fraction, power) = (self.with(Or, rest, half << places), self.int(Sub, terms));
        let (less, zero) = (self.with(Sub, size, 1), self.number(self.format().bits(), 0));
        let has_power = self.test(Ult, less, infinity - 1);
        [self.int(Select, [has_power, fraction, x]), self.int(Select, [has_power, power, zero])]
    }

    /// The power is applied in two halves. Each is a normal float, and so is the first product, so only the second rounds.
    fn scaled(&mut self, x: Value, power: Value) -> Value {
        let (bias, places) = (self.format().bias(), u128::from(self.format().fraction_bits()));
        let (power, [fraction, own]) = (self.int(Freeze, [power]), self.normalized(x));
        let power = self.resized(power, self.bits(power).max(16), SExt);
        let power = self.clamped(power, FAR, FAR);
        let power = self.resized(power, self.format().bits(), SExt);
        let total = self.int(Add, [own, power]);
        let total = self.clamped(total, bias + places, bias + 2);
        let last = self.with(AShr, total, 1);
        [self.int(Sub, [total, last]), last].into_iter().fold(fraction, |product, half| {
            let biased = self.with(Add, half, bias);
            let factor = self.with(Shl, biased, places);
            self.float(FMul, [product, factor])
        })
    }

    /// LLVM leaves the order of the products open. This is llc's: the squares that the power's bits name, from the lowest.
    fn raised(&mut self, x: Value, power: u128, bits: u32) -> Value {
        let (is_negative, one) = (power >> (bits - 1) == 1, self.two_to(0));
        let (mut rest, mut square, mut product) =
            (if is_negative { power.wrapping_neg() & low_bits(bits) } else { power }, x, None);
        while rest > 0 {
            if rest % 2 == 1 {
                product = Some(product.map_or(square, |product| self.float(FMul, [product, square])));
            }
            rest /= 2;
            square = if rest > 0 { self.float(FMul, [square, square]) } else { square };
        }
        if is_negative { self.float(FDiv, [one, product.unwrap_or(one)]) } else { product.unwrap_or(one) }
    }

    /// In doubles, which hold every power, so that an odd one stays odd.
    fn raised_by_library(&mut self, x: Value, power: &Operand) -> Value {
        let double = Element::Float(Format::Double);
        let power = self.parser.step(lanewise(SIToFP, &[power]), &Type::Scalar(double));
        let power = self.splat(power, double);
        let base = self.converted(x, self.format(), Format::Double);
        let raised = self.library_in(Format::Double, "pow", &[base, power]);
        self.converted(raised, Format::Double, self.format())
    }

    fn splat(&mut self, lane: Operand, element: Element) -> Value {
        let ty @ Type::Vector(..) = self.ty.with_element(element) else { return self.keep(lane, element) };
        let first = self.parser.step(in_first_lane(lane, &ty), &ty);
        self.add(repeated(first, &ty), element)
    }
}
