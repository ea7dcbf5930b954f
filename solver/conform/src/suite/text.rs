//! The lines that systematic tests are put together from.

use lanelaw_spec::ir::{Body, Instruction, Kind, Operand, Value, ValueId};
use lanelaw_spec::semantics::{Flags, Op};
use lanelaw_spec::types::{Element, Type};

use crate::test::in_memory;

/// Where a test's third operand is, in `%b`.
const THIRD: u32 = 1024;

/// As in a name of a test, such as `v3i8`.
pub fn short(ty: &Type) -> String {
    match ty {
        Type::Vector(lanes, element) => {
            format!("{}v{}{}", if lanes.scalable { "nx" } else { "" }, lanes.min, Type::Scalar(*element))
        }
        _ => ty.to_string().replace(['<', '>', ' ', '{', '}', '"'], "").replace(',', "-"),
    }
}

pub fn column(element: Element) -> String {
    Type::Scalar(element).to_string()
}

/// A whole number of registers is aligned to them, and anything else only to its element.
fn align(ty: &Type) -> u64 {
    let each = ty.element().map_or(1, |element| u64::from(element.bits() / 8).max(1));
    if ty.store_size().is_power_of_two() && !ty.is_scalable() {
        ty.store_size().min(128)
    } else {
        1 << each.trailing_zeros()
    }
}

/// Loads the first, second or third operand as `%x`, `%y` or `%z`.
pub fn load(number: usize, ty: &Type) -> String {
    let (name, stored, pointer) = (["%x", "%y", "%z"][number], in_memory(ty), ["%a", "%b", "%third"][number]);
    let address = if number == 2 { format!("%third = getelementptr i8, ptr %b, i32 {THIRD}\n") } else { String::new() };
    let access = format!("load {stored}, ptr {pointer}, align {}", align(&stored));
    if stored == *ty {
        format!("{address}{name} = {access}\n")
    } else {
        format!("{address}{name}.wide = {access}\n{name} = trunc {stored} {name}.wide to {ty}\n")
    }
}

pub fn loads(count: usize, ty: &Type) -> String {
    (0..count).map(|number| load(number, ty)).collect()
}

/// Stores `%r`.
pub fn store(ty: &Type) -> String {
    let (stored, access) =
        (in_memory(ty), |ty: &Type, name| format!("store {ty} {name}, ptr %out, align {}\n", align(ty)));
    if stored == *ty {
        access(ty, "%r")
    } else {
        format!("%r.wide = zext {ty} %r to {stored}\n{}", access(&stored, "%r.wide"))
    }
}

/// An operation on values of type `from` that have these names.
pub fn apply(result: &str, op: Op, [from, to]: [&Type; 2], operands: &[&str]) -> String {
    let named = operands.iter().map(|name| (name, from)).chain([(&result, to)]);
    let body = Body {
        values: named.map(|(name, ty)| Value { name: name[1..].into(), ty: ty.clone() }).collect(),
        blocks: Vec::new(),
    };
    let kind = Kind::Lanewise {
        op,
        flags: Flags::NONE,
        operands: (0..operands.len()).map(|it| Operand::Value(ValueId::new(it))).collect(),
    };
    body.spell(&Instruction { position: Default::default(), result: Some(ValueId::new(operands.len())), kind }) + "\n"
}

/// The constant with this integer in every lane, without its type.
pub fn splat(ty: &Type, number: impl std::fmt::Display) -> String {
    format!("splat ({} {number})", column(ty.element().expect("a vector has elements")))
}

/// A mask of `shufflevector`, with its type.
pub fn indices(lanes: impl IntoIterator<Item = u32>) -> String {
    let entries = Vec::from_iter(lanes.into_iter().map(|lane| format!("i32 {lane}")));
    format!("<{} x i32> <{}>", entries.len(), entries.join(", "))
}
