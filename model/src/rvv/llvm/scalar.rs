//! Scalar floats, and division. The other scalars follow from their meanings.

use lanelaw_spec::term::Term;
use lanelaw_spec::types::Type;

use crate::llvm::{Origin, Value, Writer, element, int};

pub(super) fn spell(w: &mut Writer, words: &[&str], x: &[Value]) -> Option<Value> {
    if let [name] = words
        && (name.starts_with("div") || name.starts_with("rem"))
    {
        let (op, ty) = (
            format!("{}{}", if name.contains('u') { 'u' } else { 's' }, &name[..3]),
            int(if name.ends_with('w') { 32 } else { 64 }),
        );
        let result = w.binary(&op, &ty, &x[0], &x[1]);
        return Some(word(w, &result));
    }
    let (stem, from) = (words[0], element(words.get(1)?)?);
    let ty = &Type::Scalar(from);
    Some(match stem {
        "fadd" | "fsub" | "fmul" | "fdiv" => w.binary(stem, ty, &x[0], &x[1]),
        "fneg" => w.unary(stem, ty, &x[0]),
        "fabs" => w.lanewise("fabs", ty, x, &[]),
        "fsqrt" => w.lanewise("sqrt", ty, x, &[]),
        "fsgnj" => w.lanewise("copysign", ty, x, &[]),
        "fmin" | "fmax" => w.lanewise(&format!("{}imumnum", &stem[1..]), ty, x, &[]),
        "feq" | "flt" | "fle" => w.binary(&format!("fcmp o{}", &stem[1..]), ty, &x[0], &x[1]),
        "fmadd" | "fmsub" | "fnmsub" | "fnmadd" => {
            let mut signed =
                |index: usize, is_negated| if is_negated { w.unary("fneg", ty, &x[index]) } else { x[index].clone() };
            let operands =
                [signed(0, stem.starts_with("fn")), x[1].clone(), signed(2, matches!(stem, "fmsub" | "fnmadd"))];
            w.lanewise("fma", ty, &operands, &[])
        }
        "fcvt" | "fcvtu" => {
            let (to, sign) = (element(words[2])?, if stem == "fcvt" { 's' } else { 'u' });
            let op = match (from.format(), to.format()) {
                (Some(_), Some(_)) => if from.bits() < to.bits() { "fpext" } else { "fptrunc" }.into(),
                (None, _) => format!("{sign}itofp"),
                (_, None) => return Some(to_integer(w, ty, &x[0], (sign, to.bits()), words[3])),
            };
            w.cast(&op, ty, &x[0], &Type::Scalar(to))
        }
        _ => return None,
    })
}

/// What an instruction on words leaves in its register.
pub(super) fn word(w: &mut Writer, value: &Value) -> Value {
    w.cast("sext", value.ty(), value, &int(64)).with(Origin::Widened(value.clone()))
}

/// It is clamped, and a NaN gives the greatest integer.
fn to_integer(w: &mut Writer, ty: &Type, value: &Value, (sign, bits): (char, u32), mode: &str) -> Value {
    let roundings = [("rdn", "floor"), ("rup", "ceil"), ("rne", "roundeven"), ("rmm", "round")];
    let value = w.view(value, ty);
    let whole = roundings
        .iter()
        .find(|it| it.0 == mode)
        .map_or(value.clone(), |it| w.call(it.1, ty, std::slice::from_ref(&value)));
    let (clamped, is_nan) =
        (w.call(&format!("fpto{sign}i.sat"), &int(bits), &[whole]), w.binary("fcmp uno", ty, &value, &value));
    let greatest = !Term::constant(bits, 0) >> u128::from(sign == 's');
    let result = w.select(&int(bits), &is_nan, &Value::term(greatest), &clamped);
    word(w, &result)
}
