//! Floats, and their conversions. A conversion to integers is an intrinsic, since rules count on what it gives out of range.

use lanelaw_spec::types::{Count, Element, Format, Type};

use super::{Form, flags};
use crate::llvm::{Value, Writer, int, packed};

/// At the immediate that selects each.
const PREDICATES: [&str; 15] =
    ["eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord", "eq_uq", "nge", "ngt", "", "neq_oq", "ge", "gt"];
/// The rounding operand that leaves it to MXCSR.
const AS_USUAL: u64 = 4;

pub(super) fn spell(w: &mut Writer, form @ &Form { stem, x, .. }: &Form) -> Option<Value> {
    let (operation, is_scalar) =
        stem.strip_suffix('s').map(|it| (it, true)).or(stem.strip_suffix('p').map(|it| (it, false)))?;
    if operation.starts_with("cvt") {
        return Some(if is_scalar { scalar_conversion(w, form) } else { conversion(w, form) });
    }
    let element = Element::Float(form.elements.first()?.format()?);
    let (ty, is_single) = (&if is_scalar { Type::Scalar(element) } else { form.vector(element) }, element.bits() == 32);
    Some(match operation {
        "add" | "sub" | "mul" | "div" => w.binary(&format!("f{operation}"), ty, &x[0], &x[1]),
        "sqrt" => w.lanewise("sqrt", ty, x, &[]),
        "min" | "max" => {
            let wins = w.binary(if operation == "min" { "fcmp olt" } else { "fcmp ogt" }, ty, &x[0], &x[1]);
            w.select(ty, &wins, &x[0], &x[1])
        }
        "round" => {
            let mode = if x[1].known() & AS_USUAL == 0 { x[1].known() % 4 } else { 0 };
            w.lanewise(["roundeven", "floor", "ceil", "trunc"][mode as usize], ty, &x[..1], &[])
        }
        "cmp" => {
            let names = if is_single { "sse.cmp.#s avx.cmp.ps.256" } else { "sse2.cmp.#d avx.cmp.pd.256" };
            let predicate = Value::number(8, PREDICATES.iter().position(|it| *it == form.words[0])? as u64);
            w.lanewise(&form.named(names).replace('#', &stem[3..]), &form.vector(element), x, &[predicate])
        }
        "ucomi" => {
            let bits = ["ult", "uno", "ueq"].map(|predicate| w.binary(&format!("fcmp {predicate}"), ty, &x[0], &x[1]));
            flags(w, bits)
        }
        _ if operation.starts_with('f') => {
            let mut operands = x.to_vec();
            operands.rotate_left(usize::from(operation.ends_with("231")));
            for (index, is_negated) in [(0, operation.starts_with("fn")), (2, operation.contains("sub"))] {
                operands[index] =
                    if is_negated { w.unary("fneg", ty, &operands[index]) } else { operands[index].clone() };
            }
            w.lanewise("fma", ty, &operands, &[])
        }
        _ => return None,
    })
}

/// The generic cast to a float.
fn cast(Form { stem, elements, .. }: &Form) -> &'static str {
    match elements[0] {
        Element::Float(format) if format.bits() < elements[1].bits() => "fpext",
        Element::Float(_) => "fptrunc",
        _ if stem.contains('u') => "uitofp",
        _ => "sitofp",
    }
}

fn scalar_conversion(w: &mut Writer, form @ &Form { stem, x, .. }: &Form) -> Value {
    let (from, to) = (form.elements[0], form.elements[1]);
    if to.format().is_some() {
        return w.cast(cast(form), &Type::Scalar(from), &x[0], &Type::Scalar(to));
    }
    let (set, letter) = if from.bits() == 32 { ("sse", 's') } else { ("sse2", 'd') };
    let source = w.view(&x[0], &packed(128, from));
    match stem {
        "cvttus" => {
            w.call(&format!("x86.avx512.cvtts{letter}2usi64"), &int(64), &[source, Value::number(32, AS_USUAL)])
        }
        _ => w.call(
            &format!("x86.{set}.{stem}{letter}2si{}", if to.bits() == 64 { "64" } else { "" }),
            &Type::Scalar(to),
            &[source],
        ),
    }
}

fn conversion(w: &mut Writer, form @ &Form { stem, width, x, .. }: &Form) -> Value {
    let (from, to) = (form.elements[0], form.elements[1]);
    let (lanes, is_half) = (width / from.bits().max(to.bits()), to == Element::Float(Format::Half));
    if to.format().is_some() && lanes * to.bits() >= 128 && !is_half {
        let [from, to] = [from, to].map(|element| Type::Vector(Count::fixed(lanes), element));
        return w.cast(cast(form), &from, &x[0], &to);
    }
    let source = w.view(&x[0], &packed((lanes * from.bits()).max(128), from));
    let result = packed((lanes * to.bits()).max(128), if is_half { Element::Int(16) } else { to });
    let (old, all) = (Value::literal(&result, &[]), Value::number(lanes.max(8), u64::MAX));
    if is_half {
        let operands = [source, Value::number(32, 0), old, all];
        return w.call(
            &form.named("vcvtps2ph.128 vcvtps2ph.256 avx512.mask.vcvtps2ph.512"),
            &result,
            &operands[..if width == 512 { 4 } else { 2 }],
        );
    }
    let sign = if stem.contains('u') { "u" } else { "" };
    let [before, after] = [from, to].map(|element| match element {
        Element::Float(format) => format!("p{}", if format == Format::Float { 's' } else { 'd' }),
        _ => format!("{sign}{}q", if element.bits() == 32 { 'd' } else { 'q' }),
    });
    let (verb, pair) = (if stem.starts_with("cvtt") { "cvtt" } else { "cvt" }, format!("{before}2{after}"));
    match width {
        128 if !pair.contains('u') && !pair.contains("qq") => {
            w.call(&format!("x86.sse2.{verb}{pair}"), &result, &[source])
        }
        256 if !pair.contains('u') && !pair.contains("qq") => {
            w.call(&format!("x86.avx.{verb}.{pair}.256"), &result, &[source])
        }
        _ => {
            let operands = [source, old, all, Value::number(32, AS_USUAL)];
            w.call(
                &format!("x86.avx512.mask.{verb}{pair}.{width}"),
                &result,
                &operands[..if width == 512 { 4 } else { 3 }],
            )
        }
    }
}
