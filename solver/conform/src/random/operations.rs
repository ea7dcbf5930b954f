//! The steps that compute, each with the guards that keep it defined.

use std::mem::discriminant;

use lanelaw_spec::ir::Constant;
use lanelaw_spec::semantics::{FloatPredicate, IntPredicate, Op, TypedOp};
use lanelaw_spec::term::Rounding;
use lanelaw_spec::types::{Element, Format, Type};

use super::builder::{Builder, INDEX, Value, vector};

/// The name of each `llvm.vector.reduce.*`, and the operation that it folds with.
fn reduction(op: Op) -> Option<String> {
    use Op::*;
    match op {
        Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul => Some(op.to_string()),
        MinNum | MaxNum => Some(format!("f{}", &op.to_string()[..3])),
        Minimum | Maximum => Some(format!("f{op}")),
        _ => None,
    }
}

/// The bits of two to the power `exponent`, or of the largest such power that the format holds.
fn power_of_two(format: Format, exponent: u32) -> u128 {
    (format.bias() + format.bias().min(exponent.into())) << format.fraction_bits()
}

pub fn is_vector(ty: &Type) -> bool {
    matches!(ty, Type::Vector(..))
}

impl Builder<'_> {
    /// One of the operations, with the comparisons and roundings counted as one each, and `select` as several.
    fn any_op(&mut self) -> Op {
        let ops = &self.options.ops;
        if ops.contains(&Op::Select) && self.one_in(8) {
            return Op::Select;
        }
        let mut families: Vec<_> = ops.iter().map(discriminant).collect();
        families.dedup();
        let family = self.pick(&families);
        self.pick(&Vec::from_iter(ops.iter().copied().filter(|op| discriminant(op) == family)))
    }

    /// A mask of type `ty`, made from lanes of any width.
    pub fn compare(&mut self, ty: &Type) -> Value {
        let bool_ty = ty.clone();
        let fits = move |wide: &Type| *wide != bool_ty && wide.with_element(Element::BOOL) == bool_ty;
        let element = Some(self.pick(&self.options.elements)).filter(|element| element.bits() > 1);
        let reused = self.rng.bool().then(|| self.existing(fits)).flatten();
        let a = reused.unwrap_or_else(|| self.value(&ty.with_element(element.unwrap_or(Element::Int(8)))));
        let b = self.value_or_constant(&a.ty);
        let keyword = match a.element() {
            Element::Float(_) => format!("fcmp {}", self.pick(FloatPredicate::ALL).name()),
            _ => format!("icmp {}", self.pick(IntPredicate::ALL).name()),
        };
        self.binary(&keyword, &a, &b)
    }

    pub fn lanewise(&mut self) {
        let (op, elements) = (self.any_op(), &self.options.elements);
        if matches!(op, Op::PtrToInt | Op::IntToPtr) {
            return self.through_pointers();
        }
        let targets = |from: Element| {
            let all = elements
                .iter()
                .map(move |&to| if op.is_cast() { TypedOp { op, from, to } } else { TypedOp::on(op, from) });
            // The only divisor of one bit is -1, which overflows.
            all.filter(move |typed| typed.is_valid() && !(op.can_trap() && from == Element::BOOL))
        };
        let Some(a) = self.any_value(|ty| ty.element().is_some_and(|from| targets(from).next().is_some())) else {
            return;
        };
        let typed = self.pick(&Vec::from_iter(targets(a.element())));
        let (ty, operands) = (a.ty.with_element(typed.to), self.operands(typed, a));
        let result = self.emit(&ty, spell(op, &operands, &ty));
        self.offer(result, op.is_open() && op != Op::Freeze || operands.iter().any(|operand| operand.loose));
    }

    /// Operands, the first of them made from `a`, on which the operation has exactly one result or any NaN.
    fn operands(&mut self, typed: TypedOp, a: Value) -> Vec<Value> {
        let (ty, bits) = (a.ty.clone(), typed.from.bits());
        let second = match (typed.op, typed.from.format()) {
            (Op::Select, _) => {
                let mask = if self.one_in(6) { Type::Scalar(Element::BOOL) } else { ty.with_element(Element::BOOL) };
                return vec![self.value(&mask), a, self.value_or_constant(&ty)];
            }
            (Op::Shl | Op::LShr | Op::AShr, _) if self.rng.bool() => {
                self.constant(&ty, |rng, _| rng.u32(..bits).into())
            }
            (Op::Shl | Op::LShr | Op::AShr, _) => {
                let distance = self.value(&ty);
                self.with_constant("and", &distance, (1 << bits.ilog2()) - 1)
            }
            (op, _) if op.can_trap() && self.rng.bool() => {
                self.constant(&ty, |rng, from| super::interesting(rng, from).clamp(1, (u128::MAX >> (128 - bits)) - 1))
            }
            (op, _) if op.can_trap() => {
                let divisor = self.value(&ty);
                let next = self.with_constant("add", &divisor, 1);
                let safe = self.with_constant("icmp ugt", &next, 1);
                self.keep_if(&safe, &divisor, 1)
            }
            (Op::FPToSI | Op::FPToUI, Some(format)) => {
                let signed = typed.op == Op::FPToSI;
                let limit = power_of_two(format, typed.to.bits() - u32::from(signed));
                let least = if signed { limit } else { power_of_two(format, 0) } | 1 << (bits - 1);
                let (above, below) =
                    (self.with_constant("fcmp ogt", &a, least), self.with_constant("fcmp olt", &a, limit));
                let fits = self.binary("and", &above, &below);
                return vec![self.keep_if(&fits, &a, 0)];
            }
            (Op::MinNum | Op::MaxNum, _) => {
                let b = self.value_or_constant(&ty);
                return vec![self.without_negative_zero(&a), self.without_negative_zero(&b)];
            }
            // An exact product makes it all one whether it is fused.
            (Op::FMulAdd, Some(format)) => {
                self.constant(&ty, |rng, _| power_of_two(format, 0) | u128::from(rng.bool()) << (bits - 1))
            }
            (Op::CopySign, _) => {
                let sign = self.value_or_constant(&ty);
                self.scrubbed(sign)
            }
            (op, _) if op.arity() == 1 => return vec![a],
            _ => self.value_or_constant(&ty),
        };
        let third = (typed.op.arity() == 3).then(|| self.value_or_constant(&ty));
        [a, second].into_iter().chain(third).collect()
    }

    /// `minnum` and `maxnum` may give either of two zeros. Adding zero also quiets a NaN.
    fn without_negative_zero(&mut self, value: &Value) -> Value {
        self.with_constant("fadd", value, 0)
    }

    /// Addresses differ from run to run, so the only pointers that are looked at are made from integers.
    fn through_pointers(&mut self) {
        let Some(value) = self.any_value(|ty| matches!(ty.element(), Some(Element::Int(_)))) else { return };
        let pointers = self.cast("inttoptr", &value, &value.ty.with_element(Element::Pointer(64)));
        let integers = self.cast("ptrtoint", &pointers, &value.ty);
        self.offer(integers, false);
    }

    pub fn reduce(&mut self) {
        let choices: Vec<_> = self.options.ops.iter().filter_map(|&op| Some((op, reduction(op)?))).collect();
        let Some((op, name)) = self.rng.choice(choices) else { return };
        // No instruction multiplies the lanes of a scalable vector, keeps their NaNs or takes short floats.
        let folds = |element: Element| {
            !matches!(op, Op::Mul | Op::FMul | Op::Minimum | Op::Maximum)
                && element.format().is_none_or(|format| format.bits() > 16)
        };
        let takes = |ty: &Type, element| TypedOp::on(op, element).is_valid() && (!ty.is_scalable() || folds(element));
        let fits = |ty: &Type| is_vector(ty) && ty.element().is_some_and(|element| takes(ty, element));
        let Some(lanes) = self.any_value(fits) else { return };
        let ty = Type::Scalar(lanes.element());
        let arguments = match op {
            Op::FAdd | Op::FMul => format!("{}, {lanes}", self.value_or_constant(&ty)),
            Op::MinNum | Op::MaxNum => self.without_negative_zero(&lanes).to_string(),
            _ => lanes.to_string(),
        };
        let result = self.emit(&ty, format!("call {ty} @llvm.vector.reduce.{name}({arguments})"));
        self.offer(result, true);
    }

    pub fn shuffle(&mut self) {
        let Some(first) = self.any_value(is_vector) else { return };
        let (lanes, count) = (first.lanes(), self.any_lanes());
        let (second, reach) = match self.rng.bool() {
            true => (self.value_or_constant(&first.ty), 2 * lanes),
            false => (Value::constant(&first.ty, &Constant::Poison), lanes),
        };
        let (pattern, start) = (self.rng.u8(..8), self.rng.u32(..reach));
        let mask = (0..count).map(|index| match pattern {
            0 => start,
            1 => start + index,
            2 => count - 1 - index,
            3 => start % 2 + 2 * index,
            4 => index / 2 + index % 2 * lanes,
            5 => index + self.rng.u32(..2) * lanes,
            _ => self.rng.u32(..reach),
        });
        let mask = Constant::List(mask.map(|lane| Constant::Bits((lane % reach).into())).collect());
        let mask = Value::constant(&vector(count, Element::Int(32)), &mask);
        let result = self.emit(&vector(count, first.element()), format!("shufflevector {first}, {second}, {mask}"));
        self.offer(result, first.loose || second.loose);
    }

    fn lane_index(&mut self, lanes: u32) -> Value {
        if self.options.variable_indices && self.one_in(4) {
            return self.index_below(lanes);
        }
        Value::uniform(&INDEX, self.rng.u32(..lanes).into())
    }

    pub fn extract(&mut self) {
        let Some(lanes) = self.any_value(is_vector) else { return };
        let index = self.lane_index(lanes.lanes());
        let result = self.emit(&Type::Scalar(lanes.element()), format!("extractelement {lanes}, {index}"));
        self.offer(result, lanes.loose);
    }

    /// Puts a scalar in one lane, or in all of them.
    pub fn insert(&mut self) {
        let Some(lanes) = self.any_value(is_vector) else { return };
        let (ty, lane) = (&lanes.ty, self.value(&Type::Scalar(lanes.element())));
        let text = if self.one_in(3) {
            let first = self.emit(ty, format!("insertelement {ty} poison, {lane}, i32 0"));
            format!("shufflevector {first}, {ty} poison, {} zeroinitializer", ty.with_element(Element::Int(32)))
        } else {
            format!("insertelement {lanes}, {lane}, {}", self.lane_index(lanes.lanes()))
        };
        let result = self.emit(ty, text);
        self.offer(result, lanes.loose || lane.loose);
    }

    pub fn bitcast(&mut self) {
        let Some(value) = self.any_value(|_| true) else { return };
        if self.options.scalable {
            return self.bitcast_scalable(value);
        }
        let (bits, elements) = (value.lanes() * value.element().bits(), &self.options.elements);
        let dividing = elements.iter().filter(|element| bits % element.bits() == 0 && bits / element.bits() <= 64);
        let mut types: Vec<Type> = dividing.map(|&element| vector(bits / element.bits(), element)).collect();
        types.extend(elements.iter().filter(|element| element.bits() == bits).map(|&element| Type::Scalar(element)));
        if value.element() == Element::BOOL {
            types.push(Type::Scalar(Element::Int(bits)));
        }
        let (value, ty) = (self.scrubbed(value), self.pick(&types));
        let result = self.cast("bitcast", &value, &ty);
        self.offer(result, false);
    }
}

/// The instruction or the call. LLVM works out the types in the name of an intrinsic for itself.
fn spell(op: Op, operands: &[Value], ty: &Type) -> String {
    use Op::*;
    let all = operands.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
    match op {
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr | FAdd | FSub | FMul
        | FDiv | ICmp(_) | FCmp(_) => {
            format!("{} {}, {}", op.to_string().replace('.', " "), operands[0], operands[1].name)
        }
        Select | FNeg | Freeze => format!("{op} {all}"),
        Abs | Ctlz | Cttz => format!("call {ty} @llvm.{op}({all}, i1 false)"),
        Round(Rounding::TowardZero) => format!("call {ty} @llvm.trunc({all})"),
        _ if op.is_cast() && !matches!(op, FPToSISat | FPToUISat) => format!("{op} {all} to {ty}"),
        _ => format!("call {ty} @llvm.{op}({all})"),
    }
}
