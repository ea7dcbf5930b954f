//! The intrinsics of loads and stores.

use lanelaw_spec::types::{Element, Type};

use super::{Setting, field, put, scalable};
use crate::llvm::{Value, Writer, element, int, size};

/// The policy of a masked load. llc folds a later `vmerge` into the load and keeps this, so the lanes that are off must stay.
const TAIL_AGNOSTIC: u64 = 1;

/// The inputs are the address, then what scatters it, then what is stored, then the mask.
pub(super) fn spell(w: &mut Writer, setting: &Setting, words: &[&str], x: &[Value]) -> Value {
    if let "vlm" | "vsm" = words[0] {
        let (mask, address) = (setting.of(Element::BOOL), w.view(&x[0], &w.pointer()));
        let operands =
            Vec::from_iter(x.get(1).map(|it| w.view(it, &mask)).into_iter().chain([address, setting.length.clone()]));
        return w.transfer(&format!("riscv.{}", words[0]), if x.len() == 1 { &mask } else { &Type::Void }, &operands);
    }
    // The name gives the width of the elements in memory, which need not be SEW.
    let bits = element(words[1]).expect("an access names its element").bits();
    let (stem, lanes, is_masked) = (words[0], setting.ints(bits), words.contains(&"masked"));
    let fields: Option<u32> = stem[2..].strip_prefix("seg").and_then(|rest| rest[..1].parse().ok());
    let ty = fields.and_then(|fields| Type::tuple(fields.into(), size(&lanes).min / 8)).unwrap_or(lanes.clone());
    let scatter = match &stem[2..] {
        "se" => Some(w.view(&x[1], &int(64))),
        "uxei" | "oxei" => Some(w.view(&x[1], &setting.ints(64))),
        _ => None,
    };
    let each = scalable((size(&lanes).min / 8).max(8), Element::Int(8));
    let group = |fields: u32| scalable((fields * size(&each).min / 8).next_power_of_two(), Element::Int(8));
    let (stores, data) = (stem.starts_with("vs"), 1 + usize::from(scatter.is_some()));
    let first = match fields {
        _ if !stores => Value::new(ty.clone(), "poison"),
        None => w.view(&x[data], &ty),
        Some(fields) => (0..fields).fold(Value::new(ty.clone(), "poison"), |tuple, number| {
            let whole = w.view(&x[data], &group(fields));
            let part = field(w, &whole, &each, number);
            let operands = [tuple, w.view(&part, &lanes), Value::number(32, number.into())];
            w.call("riscv.tuple.insert", &ty, &operands)
        }),
    };
    let mut operands =
        vec![if stores || fields.is_some() { first } else { Value::any(&ty) }, w.view(&x[0], &w.pointer())];
    operands.extend(scatter.into_iter().chain(is_masked.then(|| w.view(&x[x.len() - 1], &setting.of(Element::BOOL)))));
    operands.push(setting.length.clone());
    operands.extend((is_masked && !stores).then(|| Value::number(64, TAIL_AGNOSTIC)));
    operands.extend(fields.map(|_| Value::number(64, bits.ilog2().into())));
    let name = format!(
        "riscv.{}{}",
        if fields.is_some() { &stem[..stem.len() - 1] } else { stem },
        if is_masked { ".mask" } else { "" }
    );
    let result = w.transfer(&name, if stores { &Type::Void } else { &ty }, &operands);
    let Some(fields) = fields.filter(|_| !stores) else { return result };
    (0..fields).fold(Value::any(&group(fields)), |whole, number| {
        let part = w.call("riscv.tuple.extract", &lanes, &[result.clone(), Value::number(32, number.into())]);
        put(w, &whole, &each, &part, number)
    })
}
