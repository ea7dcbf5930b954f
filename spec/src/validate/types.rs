//! The typing rule of each instruction, and the limits on the sizes of values and objects.

use crate::ir::{Body, Constant, Global, Instruction, Kind, Operand, Signature, Terminator};
use crate::limits;
use crate::semantics::{Op, TypedOp};
use crate::text::REDUCTIONS;
use crate::types::{Count, Element, Type};

pub type Checked = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($cause:tt)*) => {
        if !$condition {
            return Err(format!($($cause)*));
        }
    };
}
pub(super) use require;

/// As `==`, which recurses and so costs a call even for a scalar or a vector.
#[inline(always)]
pub fn is_same(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Vector(lanes, element), Type::Vector(other_lanes, other)) => lanes == other_lanes && element == other,
        (Type::Scalar(element), Type::Scalar(other)) => element == other,
        _ => a == b,
    }
}

#[inline(always)]
pub(super) fn same(found: &Type, expected: &Type) -> Checked {
    if is_same(found, expected) { Ok(()) } else { Err(differs(found, expected)) }
}

#[cold]
fn differs(found: &Type, expected: &Type) -> String {
    format!("expected type `{expected}`, found `{found}`")
}

pub(super) fn integer(ty: &Type) -> Checked {
    require!(matches!(ty, Type::Scalar(Element::Int(_))), "expected an integer, found `{ty}`");
    Ok(())
}

#[inline]
pub(super) fn pointer(ty: &Type) -> Checked {
    require!(matches!(ty, Type::Scalar(Element::Pointer(_))), "expected a pointer, found `{ty}`");
    Ok(())
}

pub(super) fn vector(ty: &Type) -> Result<(Count, Element), String> {
    match *ty {
        Type::Vector(lanes, element) => Ok((lanes, element)),
        _ => Err(format!("expected a vector, found `{ty}`")),
    }
}

/// An empty struct or array counts as one, since walking it is work too.
fn scalars(ty: &Type) -> u64 {
    match ty {
        Type::Array(length, item) => length.saturating_mul(scalars(item)).max(1),
        Type::Struct { fields, .. } => fields.iter().map(scalars).fold(0, u64::saturating_add).max(1),
        _ => ty.lanes().map_or(0, |lanes| lanes.min.into()),
    }
}

/// Whether [`value`] takes the type without counting.
fn is_small(ty: &Type) -> bool {
    match ty {
        Type::Vector(lanes, _) => u64::from(lanes.min) <= limits::SCALARS_IN_VALUE,
        other => matches!(other, Type::Void | Type::Scalar(_)),
    }
}

pub fn value(ty: &Type) -> Checked {
    let limit = limits::SCALARS_IN_VALUE;
    require!(is_small(ty) || scalars(ty) <= limit, "a value of type `{ty}` is past the limit of {limit} scalars");
    Ok(())
}

fn object(ty: &Type, count: u64) -> Checked {
    let limit = limits::OBJECT_BYTES;
    require!(ty.alloc_size().saturating_mul(count) <= limit, "this object is past the limit of {limit} bytes");
    Ok(())
}

pub fn global(global: &Global) -> Checked {
    require!(!global.ty.is_scalable(), "a global cannot have a scalable type");
    object(&global.ty, global.initializer.is_some().into())
}

pub fn signature(signature: &Signature) -> Checked {
    for parameter in signature.parameters.iter().chain([&signature.result]) {
        value(&parameter.ty)?;
        let extends = matches!(parameter.ty.element(), Some(Element::Int(_)));
        require!(extends || parameter.extension.is_none(), "`{}` cannot be `signext` or `zeroext`", parameter.ty);
        for pointee in parameter.byval.iter().chain(&parameter.sret) {
            pointer(&parameter.ty)?;
            object(pointee, 1)?;
        }
    }
    Ok(())
}

/// `types` are those of the operands.
#[inline]
pub fn instruction(body: &Body, instruction: &Instruction, types: &[&Type]) -> Checked {
    let result = instruction.result.map_or(&Type::Void, |value| &body.values[value.index()].ty);
    if !is_small(result) || !types.iter().all(|ty| is_small(ty)) {
        types.iter().copied().chain([result]).try_for_each(value)?;
    }
    match &instruction.kind {
        Kind::Lanewise { op, .. } => lanewise(*op, types, result),
        Kind::Bitcast(_) => bitcast(types[0], result),
        Kind::ExtractElement { .. } => same(result, &Type::Scalar(vector(types[0])?.1)).and(integer(types[1])),
        Kind::InsertElement { .. } => {
            same(types[1], &Type::Scalar(vector(types[0])?.1)).and(integer(types[2])).and(same(result, types[0]))
        }
        Kind::Shuffle { mask, .. } => same(types[1], types[0]).and(shuffle(vector(types[0])?, mask, result)),
        Kind::Reduce { op, start, vector: operand, .. } => {
            let (ty, element) = (body.type_of(operand), vector(body.type_of(operand))?.1);
            require!(reduces(*op, element), "`{op}` cannot reduce `{ty}`");
            let scalars = start.iter().map(|start| body.type_of(start));
            scalars.chain([result]).try_for_each(|scalar| same(scalar, &Type::Scalar(element)))
        }
        Kind::Deinterleave(_) => {
            let ((lanes, element), factor) = (vector(types[0])?, result.member_count() as u32);
            require!(factor >= 2 && lanes.min % factor == 0, "`{}` cannot be dealt into `{result}`", types[0]);
            let field = Type::Vector(Count { min: lanes.min / factor, ..lanes }, element);
            same(result, &Type::Struct { fields: vec![field; factor as usize], packed: false })
        }
        Kind::Intrinsic { intrinsic, operands, .. } => super::across::intrinsic(*intrinsic, operands, types, result),
        Kind::ExtractValue { path, .. } => same(result, member(types[0], path)?),
        Kind::InsertValue { path, .. } => same(types[1], member(types[0], path)?).and(same(result, types[0])),
        Kind::Alloca { ty, count, .. } => object(ty, *count).and(pointer(result)),
        Kind::Load { address, .. } | Kind::Store { address, .. } => pointer(body.type_of(address)),
        Kind::GetElementPtr { ty, indices, .. } => address(ty, types, indices, result),
        Kind::Call { signature: called, arguments, .. } => {
            require!(arguments.len() == called.parameters.len(), "the call's arguments do not match its signature");
            called.parameters.iter().zip(&types[1..]).try_for_each(|(parameter, ty)| same(ty, &parameter.ty))?;
            pointer(types[0]).and(same(result, &called.result.ty)).and(signature(called))
        }
        Kind::Phi(_) => types.iter().try_for_each(|ty| same(ty, result)),
    }
}

pub(super) fn reduces(op: Op, element: Element) -> bool {
    REDUCTIONS.iter().any(|reduction| reduction.1 == op) && TypedOp::on(op, element).is_valid()
}

fn member<'a>(aggregate: &'a Type, path: &[u32]) -> Result<&'a Type, String> {
    aggregate.member_at(path).filter(|_| !path.is_empty()).ok_or_else(|| format!("`{aggregate}` has no such member"))
}

pub fn lanewise(op: Op, types: &[&Type], result: &Type) -> Checked {
    require!(types.len() == op.arity(), "`{op}` takes {} operands", op.arity());
    let (condition, values) = if op == Op::Select { (Some(types[0]), &types[1..]) } else { (None, types) };
    let source = values[0];
    for ty in &values[1..] {
        same(ty, source)?;
    }
    if let Some(condition) = condition.filter(|ty| !matches!(ty, Type::Scalar(Element::BOOL))) {
        same(condition, &source.with_element(Element::BOOL))?;
    }
    if source.is_aggregate() && matches!(op, Op::Select | Op::Freeze) {
        return condition.iter().try_for_each(|ty| same(ty, &Type::Scalar(Element::BOOL))).and(same(result, source));
    }
    let elements = match (source, result) {
        (&Type::Vector(lanes, from), &Type::Vector(other, to)) if lanes == other => Some((from, to)),
        (&Type::Scalar(from), &Type::Scalar(to)) => Some((from, to)),
        _ => None,
    };
    let exists = elements.is_some_and(|(from, to)| TypedOp { op, from, to }.is_valid());
    require!(exists || op.is_cast() || source != result, "there is no `{op}` of `{source}`");
    require!(exists, "there is no `{op}` from `{source}` to `{result}`");
    Ok(())
}

pub fn bitcast(from: &Type, to: &Type) -> Checked {
    let shape = |ty: &Type| {
        let (lanes, element) = (ty.lanes()?, ty.element()?);
        Some((lanes.min * element.bits(), lanes.scalable, matches!(element, Element::Pointer(_))))
    };
    require!(shape(from).is_some() && shape(from) == shape(to), "there is no `bitcast` from `{from}` to `{to}`");
    Ok(())
}

fn shuffle((lanes, element): (Count, Element), mask: &[Option<u32>], result: &Type) -> Checked {
    if lanes.scalable {
        require!(matches!(mask, [None | Some(0)]), "a scalable shuffle can only repeat lane 0");
        return same(result, &Type::Vector(Count::scalable(vector(result)?.0.min), element));
    }
    let count = 2 * lanes.min;
    if let Some(lane) = mask.iter().flatten().find(|&&lane| lane >= count) {
        return Err(format!("the mask asks for lane {lane}, and the operands have {count} lanes"));
    }
    same(result, &Type::Vector(Count::fixed(mask.len() as u32), element))
}

/// `types` are those of the base and the indices.
fn address(pointee: &Type, types: &[&Type], indices: &[Operand], result: &Type) -> Checked {
    match *types[0] {
        Type::Vector(_, element) => pointer(&Type::Scalar(element))?,
        ref base => pointer(base)?,
    }
    let widest = types.iter().find(|ty| matches!(ty, Type::Vector(..))).unwrap_or(&types[0]);
    types[0].element().map_or(Ok(()), |element| same(result, &widest.with_element(element)))?;
    for ty in types.iter().filter(|ty| matches!(ty, Type::Vector(..))) {
        require!(ty.lanes() == result.lanes(), "the operands of `getelementptr` differ in their lanes");
    }
    for ty in &types[1..] {
        require!(matches!(ty.element(), Some(Element::Int(_))), "an index must be an integer, not `{ty}`");
    }
    if indices.len() < 2 {
        return Ok(());
    }
    let mut ty = pointee.clone();
    for index in indices.iter().skip(1) {
        ty = match ty {
            Type::Array(_, item) => *item,
            Type::Vector(_, element) => Type::Scalar(element),
            Type::Struct { .. } => {
                let field = field_index(index).and_then(|field| ty.member(field));
                field
                    .ok_or_else(|| format!("an index into `{ty}` must be an `i32` constant that names a field"))?
                    .clone()
            }
            _ => return Err(format!("`{ty}` has no members to index")),
        };
    }
    Ok(())
}

fn field_index(index: &Operand) -> Option<u64> {
    let Operand::Constant(ty, constant) = index else { return None };
    let first = constant.part(0);
    let uniform = (0..ty.lanes()?.min as usize).all(|lane| constant.part(lane) == first);
    match first {
        _ if !uniform || ty.element() != Some(Element::Int(32)) => None,
        Constant::Bits(field) => Some(*field as u64),
        Constant::Zero => Some(0),
        _ => None,
    }
}

pub fn terminator(body: &Body, terminator: &Terminator, signature: &Signature) -> Checked {
    let ty = terminator.operand().map_or(&Type::Void, |operand| body.type_of(operand));
    match terminator {
        Terminator::Return(_) => {
            require!(*ty == signature.result.ty, "the function returns `{}`, not `{ty}`", signature.result.ty);
            Ok(())
        }
        Terminator::Branch { .. } => same(ty, &Type::Scalar(Element::BOOL)),
        Terminator::Switch { cases, .. } => {
            let mut seen = rustc_hash::FxHashSet::default();
            cases
                .iter()
                .try_for_each(|(case, _)| seen.insert(case).then_some(()).ok_or(format!("case {case} comes twice")))?;
            integer(ty)
        }
        Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
    }
}
