//! The intrinsics of vector arithmetic. Most take lanes for the tail first, and a rounding mode, a length and a policy last.

use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Element, Format, Type};

use super::scalar::word;
use super::{Setting, scalable};
use crate::llvm::{Value, Writer, int};
use crate::rvv::registers::BITS_PER_VSCALE;

/// The rounding mode that `frm` has.
const DYNAMIC: u64 = 7;
/// The policy under which the tail and the masked lanes may be anything.
const AGNOSTIC: u64 = 3;

const ROUNDED: [&str; 13] = [
    "vfadd",
    "vfsub",
    "vfrsub",
    "vfmul",
    "vfdiv",
    "vfrdiv",
    "vfmacc",
    "vfmadd",
    "vfmsac",
    "vfnmsac",
    "vfnmacc",
    "vfsqrt",
    "vfredosum",
];

fn lane(bits: u32, is_float: bool) -> Element {
    let format =
        [Format::Half, Format::Float, Format::Double].into_iter().find(|format| is_float && format.bits() == bits);
    format.map_or(Element::Int(bits), Element::Float)
}

pub(super) fn spell(
    w: &mut Writer,
    setting @ &Setting { sew, .. }: &Setting,
    words: &[&str],
    x: &[Value],
) -> Option<Value> {
    if let [plain @ .., "where"] = words {
        let everywhere = spell(w, setting, plain, &x[1..3])?;
        return spell(w, setting, &["vmerge", "vvm"], &[x[0].clone(), everywhere, x[3].clone()]);
    }
    let (stem, letters) = (words[0], words.get(1).copied().unwrap_or_default());
    let element = lane(sew, stem.starts_with("vf") || stem.starts_with("vmf"));
    let (same, wide, mask, scalar) =
        (&setting.of(element), &setting.ints(2 * sew), &setting.of(Element::BOOL), &Type::Scalar(element));
    let (single, index) = (&scalable(BITS_PER_VSCALE / sew, element), &int(64));
    // The source that this letter of the mnemonic stands for. An immediate has five bits.
    let source = |w: &mut Writer, letter: usize, value: &Value| match letters.as_bytes()[letter] {
        b'v' => w.view(value, same),
        b'w' => w.view(value, wide),
        _ if ["vsll", "vsrl", "vsra", "vnsr", "vsli"].iter().any(|it| stem.starts_with(it)) => w.view(value, index),
        b'i' => w.view(&Value::term(Term::constant(5, value.known().into()).sext(64)), scalar),
        _ => w.view(value, scalar),
    };
    let both = |w: &mut Writer| vec![source(w, 0, &x[0]), source(w, 1, &x[1])];
    let after_any = |ty: &Type, operands: Vec<Value>| (ty.clone(), [vec![Value::any(ty)], operands].concat());
    let (mut name, accumulates) =
        (stem.to_owned(), stem.contains("macc") || stem.contains("msac") || stem.ends_with("madd"));
    let (result, mut operands) = match (stem, letters) {
        ("vmv", "x") | ("vfmv", "f") => {
            let vector = w.view(&x[0], if words.contains(&"first") { single } else { same });
            let first = w.call(&format!("riscv.{stem}.{letters}.s"), scalar, &[vector]);
            return Some(if stem == "vmv" { word(w, &first) } else { first });
        }
        // Between groups of two sizes it is only another view.
        ("vmv", "v") if words[2] == "v" && x.len() == 1 => return Some(w.view(&x[0], same)),
        ("vmv", "v") if words[2] == "v" => {
            name += ".v.v";
            (same.clone(), Vec::from_iter(x.iter().map(|x| w.view(x, same))))
        }
        ("vmv", "s") if x.is_empty() => {
            name += ".s.x";
            after_any(single, vec![Value::number(sew, 0)])
        }
        ("vmv" | "vfmv", _) => {
            let value = if words[2] == "i" {
                Value::term(Term::constant(5, x[0].known().into()).sext(64))
            } else {
                x[0].clone()
            };
            name = format!("{stem}.{letters}.{}", words[2].replace('i', "x"));
            after_any(if letters == "s" { single } else { same }, vec![w.view(&value, scalar)])
        }
        ("vid" | "vfsqrt", _) => after_any(same, Vec::from_iter(x.iter().map(|x| w.view(x, same)))),
        ("vfirst" | "vcpop", _) => (int(64), vec![w.view(&x[0], mask)]),
        ("vcompress", _) => after_any(same, vec![w.view(&x[0], same), w.view(&x[1], mask)]),
        (_, "mm") => (mask.clone(), vec![w.view(&x[0], mask), w.view(&x[1], mask)]),
        (_, "vs") => after_any(single, vec![w.view(&x[0], same), w.view(&x[1], single)]),
        ("vzext" | "vsext", _) => {
            after_any(same, vec![w.view(&x[0], &setting.ints(sew / letters[2..].parse::<u32>().ok()?))])
        }
        ("vnclip" | "vnclipu", _) => {
            after_any(same, vec![w.view(&x[0], wide), Value::number(64, 0), Value::number(64, 0)])
        }
        ("vmerge" | "vfmerge", _) => {
            name = if letters == "vvm" { "vmerge" } else { stem }.into();
            after_any(same, [both(w), vec![w.view(&x[2], mask)]].concat())
        }
        ("vslide1down", _) => after_any(same, vec![w.view(&x[0], same), w.view(&x[1], scalar)]),
        ("vslideup", _) if x.len() == 3 => {
            (same.clone(), vec![w.view(&x[0], same), w.view(&x[1], same), w.view(&x[2], index)])
        }
        _ if accumulates => {
            let sum = if stem.starts_with("vw") { wide } else { same };
            (sum.clone(), vec![w.view(&x[0], sum), source(w, 1, &x[1]), w.view(&x[2], same)])
        }
        ("vrgather" | "vrgatherei16", _) => {
            name += ".vv";
            after_any(
                same,
                vec![w.view(&x[0], same), w.view(&x[1], &setting.ints(if stem == "vrgather" { sew } else { 16 }))],
            )
        }
        ("vfcvt" | "vfwcvt" | "vfncvt", _) => return Some(conversion(w, setting, words, &x[0])),
        _ if stem.starts_with("vms") || stem.starts_with("vmf") => (mask.clone(), both(w)),
        _ => {
            name += if letters == "wv" { ".w" } else { "" };
            after_any(if stem.starts_with("vw") { wide } else { same }, both(w))
        }
    };
    operands.extend(ROUNDED.contains(&stem).then(|| Value::number(64, DYNAMIC)));
    operands.push(setting.length.clone());
    operands.extend((accumulates || ["vslideup", "vslidedown"].contains(&stem)).then(|| Value::number(64, AGNOSTIC)));
    Some(w.call(&format!("riscv.{name}"), &result, &operands))
}

fn conversion(w: &mut Writer, setting @ &Setting { sew, .. }: &Setting, words: &[&str], value: &Value) -> Value {
    let words =
        &words[..=words.iter().position(|word| ["v", "w"].contains(word)).expect("a mnemonic ends in its source")];
    let (stem, [to, from]) = (words[0], [3, 2].map(|back| words[words.len() - back] == "f"));
    let [from, to] = [(from, "vfncvt"), (to, "vfwcvt")]
        .map(|(is_float, wide)| setting.of(lane(if stem == wide { 2 * sew } else { sew }, is_float)));
    let rounding = (words[1] != "rtz" && stem != "vfwcvt").then(|| Value::number(64, DYNAMIC));
    let operands = [Value::any(&to), w.view(value, &from)].into_iter().chain(rounding).chain([setting.length.clone()]);
    w.call(&format!("riscv.{}", words.join(".")), &to, &Vec::from_iter(operands))
}
