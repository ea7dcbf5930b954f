//! AVX-512's masks, which are vectors of `i1` with as many lanes as they are read at.

use lanelaw_spec::types::{Element, Type};

use super::Form;
use super::integer::{extended, letter};
use crate::llvm::{Origin, Value, Writer, element, int, mask, packed, parts};

fn logic(w: &mut Writer, op: &'static str, a: &Value, b: &Value) -> Value {
    w.binary(op, &mask(64), a, b).with(Origin::Logic(op, [a.clone(), b.clone()]))
}

/// From masks to a mask.
pub(super) fn of_masks(w: &mut Writer, words: &[&str], x: &[Value]) -> Option<Value> {
    let (ones, bits) =
        (&Value::number(64, u64::MAX), words.get(1).and_then(|word| element(word)).map_or(64, Element::bits));
    Some(match (words[0], x) {
        ("kand", [a, b]) => logic(w, "and", a, b),
        ("kor", [a, b]) => logic(w, "or", a, b),
        ("kxor", [a, b]) => logic(w, "xor", a, b),
        ("knot", [a]) => logic(w, "xor", a, ones),
        ("kxnor", [a, b]) => {
            let differ = logic(w, "xor", a, b);
            logic(w, "xor", &differ, ones)
        }
        ("kandn", [a, b]) => {
            let inverse = logic(w, "xor", a, ones);
            logic(w, "and", &inverse, b)
        }
        ("kunpck", [high, low]) => {
            let [low, high] = [low, high].map(|half| w.view(half, &mask(bits)));
            w.shuffle(&low, &high, 0..2 * bits)
        }
        (stem @ ("kshiftl" | "kshiftr"), [a, count]) => {
            let (lanes, count) = (w.view(a, &mask(bits)), count.known() as u32);
            let source = |lane: u32| if stem == "kshiftl" { lane.wrapping_sub(count) } else { lane + count };
            w.shuffle(&lanes, &Value::literal(lanes.ty(), &[]), (0..bits).map(|lane| source(lane).min(bits)))
        }
        _ => return None,
    })
}

/// Between masks and vectors.
pub(super) fn spell(w: &mut Writer, form @ &Form { stem, x, .. }: &Form) -> Option<Value> {
    let (ty, zeros) = (&form.vector(*form.elements.first()?), &Value::bytes(&[]));
    Some(match stem {
        "pcompress" | "pexpand" => {
            let operands = [w.view(&x[0], ty), w.view(zeros, ty), w.view(&x[1], &mask(parts(ty).0.min))];
            w.call(&format!("x86.avx512.mask.{}", &stem[1..]), ty, &operands)
        }
        "kcmp" => w.binary(
            &format!("{}cmp {}", if form.elements[0].format().is_some() { 'f' } else { 'i' }, form.words[0]),
            ty,
            &x[0],
            &x[1],
        ),
        "ptestm" | "ptestnm" => {
            let both = if x[0].text() == x[1].text() && *x[0].ty() != Type::Void {
                x[0].clone()
            } else {
                w.binary("and", ty, &x[0], &x[1])
            };
            w.binary(if stem == "ptestm" { "icmp ne" } else { "icmp eq" }, ty, &both, zeros)
        }
        "pmov2m" => w.binary("icmp slt", ty, &x[0], zeros),
        "pmovm2" => w.cast("sext", &ty.with_element(Element::BOOL), &x[0], ty),
        "pblendm" => w.select(ty, &x[0], &x[2], &x[1]),
        "movdqu" => w.view(&x[0], ty),
        _ => return None,
    })
}

/// The lanes that a mask enables, extended if the instruction names two elements.
pub(super) fn load(w: &mut Writer, form @ &Form { stem, x, .. }: &Form) -> Value {
    let (stored, lanes) = (form.elements[0], form.width / form.elements[form.elements.len() - 1].bits());
    let ty = packed((lanes * stored.bits()).max(128), stored);
    let own = w.view(&x[0], &mask(lanes)).with(Origin::Unknown);
    let (enabled, address) = (w.view(&own, &mask(parts(&ty).0.min)), aligned(w, &x[1]));
    let loaded = w.transfer("masked.load", &ty, &[address, enabled, Value::literal(&ty, &[])]);
    if stem == "load" { loaded } else { extended(w, form, if stem == "pmovsx" { "sext" } else { "zext" }, &loaded) }
}

fn aligned(w: &mut Writer, address: &Value) -> Value {
    let address = w.view(address, &w.pointer());
    Value::new(w.pointer(), format!("align {} {}", w.access.align, address.text()))
}

pub(super) fn store(w: &mut Writer, form @ &Form { x, .. }: &Form) -> Value {
    let ty = form.vector(form.elements[0]);
    let operands = [w.view(&x[2], &ty), aligned(w, &x[0]), w.view(&x[1], &ty.with_element(Element::BOOL))];
    w.transfer("masked.store", &Type::Void, &operands)
}

/// A gather or a scatter. The generic intrinsics would need a vector of more pointers than a register holds.
pub(super) fn scattered(w: &mut Writer, &Form { stem, ref elements, width, x, .. }: &Form) -> Value {
    let [bits, index_bits] = [0, 1].map(|place| elements[place].bits());
    let (lanes, is_narrow) = (width / bits.max(index_bits), index_bits == 32);
    let vector = |bits: u32| packed(lanes * bits, Element::Int(bits));
    let (base, indices) = (w.view(&x[0], &w.pointer()), w.view(&x[1], &vector(index_bits)));
    let (enabled, scale) =
        (w.view(&x[2], &mask(lanes)), Value::number(32, if is_narrow { bits / 8 } else { 1 }.into()));
    let scale = w.view(&scale, &int(32));
    let form = match width {
        512 => format!(".{}p{}.512", letter(index_bits), if bits == 32 { 'i' } else { 'q' }),
        _ => {
            let [index, data] = [index_bits, bits].map(|bits| if bits == 32 { 's' } else { 'd' });
            format!("{}{index}iv{}.{data}i", if stem == "gather" { "3" } else { "" }, width / bits)
        }
    };
    let name = format!("x86.avx512.mask.{stem}{form}");
    match x.get(3) {
        Some(stored) => {
            let stored = w.view(stored, &vector(bits));
            w.transfer(&name, &Type::Void, &[base, enabled, indices, stored, scale])
        }
        None => w.transfer(&name, &vector(bits), &[Value::literal(&vector(bits), &[]), base, indices, enabled, scale]),
    }
}

/// A store if there is something to store, and else a load.
pub(super) fn by_sign(w: &mut Writer, form: &Form, address: &Value, mask: &Value, stored: Option<&Value>) -> Value {
    let ty = form.vector(form.elements[0]);
    let (letter, width) = (letter(form.elements[0].bits()), if form.width == 256 { ".256" } else { "" });
    let mut operands = vec![w.view(address, &w.pointer()), w.view(mask, &ty)];
    operands.extend(stored.map(|stored| w.view(stored, &ty)));
    let (verb, result) = if stored.is_some() { ("store", &Type::Void) } else { ("load", &ty) };
    w.transfer(&format!("x86.avx2.mask{verb}.{letter}{width}"), result, &operands)
}

pub(super) fn narrowing_store(w: &mut Writer, form @ &Form { x, width, .. }: &Form, is_masked: bool) -> Value {
    let ([from, to], value) = ([0, 1].map(|index| form.elements[index].bits()), &x[x.len() - 1]);
    if !is_masked && width / from * to >= 128 {
        let narrow = w.cast("trunc", &form.ints(from), value, &packed(width / from * to, Element::Int(to)));
        return w.store(narrow.ty(), &narrow, &x[0]);
    }
    let enabled = if is_masked { x[1].clone() } else { Value::number(64, u64::MAX) };
    let operands =
        [w.view(&x[0], &w.pointer()), w.view(value, &form.ints(from)), w.view(&enabled, &int((width / from).max(8)))];
    w.transfer(&format!("x86.avx512.mask.pmov.{}{}.mem.{width}", letter(from), letter(to)), &Type::Void, &operands)
}
