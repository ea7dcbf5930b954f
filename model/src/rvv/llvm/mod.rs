//! The instructions of RISC-V in LLVM IR. A `vsetvli` is no line of its own: each intrinsic names the length that it asks for.

mod scalar;
mod transfer;
mod vector;

use lanelaw_spec::ir::{Body, Intrinsic, Kind, Transfer};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Element, Type};

use super::extensions::{Extensions, Half};
use super::registers::{BITS_PER_VSCALE, F, S, VCONFIG, VECTOR};
use crate::llvm::{
    Dialect, Origin, Step, Use, Value, Writer, element, float, has_odd_lanes, int, is_half, is_ordinary, parts, size,
};
use crate::register::ClassId;
use crate::target::Target;

/// Each LMUL, at the logarithm of eight times it.
const MULTIPLIERS: [&str; 7] = ["mf8", "mf4", "mf2", "m1", "m2", "m4", "m8"];

pub(super) fn dialect(extensions: Extensions) -> Dialect {
    let half = (extensions.half == Half::Computes).then_some("zfhmin");
    let features = ["64bit", "m", "a", "f", "d", "c"].into_iter().chain(extensions.features()).chain(half);
    let features = Vec::from_iter(features.map(|feature| format!("+{feature}"))).join(",");
    Dialect {
        triple: "riscv64-unknown-linux-gnu",
        cpu: "generic-rv64",
        features,
        held,
        is_legal,
        is_slow,
        is_miscompiled,
        frees_frame_early: false,
        spell,
    }
}

fn held(target: &Target, class: ClassId, bits: u32, lanes: Count) -> Type {
    match class {
        _ if target[class].bank == VECTOR => {
            scalable(if lanes.scalable { lanes.min } else { lanes.min / target.vscales[0] }, Element::Int(bits))
        }
        F | S => float(target[class].bits.min),
        _ => int(64),
    }
}

fn scalable(lanes: u32, element: Element) -> Type {
    Type::Vector(Count::scalable(lanes), element)
}

fn is_legal(target: &Target, ty: &Type) -> bool {
    let (lanes, element) = parts(ty);
    let most = 8 * BITS_PER_VSCALE * if lanes.scalable { 1 } else { target.vscales[0] };
    let is_half = is_half(ty) && target.features.contains(&"zvfh");
    lanes.min.is_power_of_two()
        && size(ty).min.max(8 * lanes.min) <= most
        && (is_ordinary(element) || element == Element::BOOL || is_half)
}

/// With `vl` it handles any count of lanes that does not scale.
fn is_slow(target: &Target, ty: &Type, _: Use) -> bool {
    is_half(ty) && !target.features.contains(&"zvfh") || has_odd_lanes(ty) || ty.is_scalable() && !is_legal(target, ty)
}

fn is_miscompiled(body: &Body) -> bool {
    body.instructions().any(|instruction| match instruction.kind {
        Kind::Lanewise { op: Op::FPToSISat | Op::FPToUISat, .. } => {
            instruction.result.is_some_and(|it| parts(&body.values[it.index()].ty).1 == Element::BOOL)
        }
        Kind::Intrinsic { intrinsic: Intrinsic::Transfer(Transfer { is_packed, .. }), .. } => is_packed,
        _ => false,
    })
}

/// What a `vsetvli` asked for.
struct Setting {
    sew: u32,
    /// VLMAX for each `vscale`.
    lanes: u32,
    length: Value,
}

impl Setting {
    fn of(&self, element: Element) -> Type {
        scalable(self.lanes, element)
    }

    fn ints(&self, bits: u32) -> Type {
        self.of(Element::Int(bits))
    }
}

fn spell(w: &mut Writer, step: &Step) -> Option<Value> {
    let (words, x) = (&Vec::from_iter(step.instruction.name.split('.'))[..], step.inputs);
    let eighths = words.iter().find_map(|word| MULTIPLIERS.iter().position(|it| it == word)).map(|log| log as u32);
    if step.class() == Some(VCONFIG) {
        let (sew, length) = (
            element(words[1])?.bits(),
            x.first().map_or(Term::constant(64, u128::MAX), |length| w.unknown(length, 64)),
        );
        return Some(Value::term(Term::constant(16, u128::from((sew << 8) | ((8 << eighths?) / sew))).concat(length)));
    }
    if step.instruction.inputs.last().and_then(|input| input.class()) == Some(VCONFIG) {
        let (state, x) = x.split_last()?;
        let state = w.unknown(state, 80);
        let [lanes, sew] = [64, 72].map(|low| state.extract(low, 8).value().expect("`vtype` is a constant") as u32);
        let setting = &Setting { sew, lanes, length: w.view(&Value::term(state.trunc(64)), &int(64)) };
        return if step.address().is_some() {
            Some(transfer::spell(w, setting, words, x))
        } else {
            vector::spell(w, setting, words, x)
        };
    }
    let bytes = |w: &Writer, class: ClassId| scalable(w.target[class].bits.min / 8, Element::Int(8));
    let input = |index: usize| step.instruction.inputs[index].class();
    Some(match words {
        ["vsetvli", ..] => {
            let operands =
                [w.view(&x[0], &int(64)), Value::number(64, 0), Value::number(64, u64::from(eighths? + 5) % 8)];
            w.call("riscv.vsetvli", &int(64), &operands)
        }
        ["csrr", _] => {
            let vscale = w.call("vscale", &int(64), &[]);
            w.binary("shl", &int(64), &vscale, &Value::number(64, 3))
        }
        ["load", "whole"] => w.load(&bytes(w, step.class()?), &x[0]),
        ["store", "whole"] => w.store(&bytes(w, input(1)?), &x[1], &x[0]),
        ["copy"] => x[0].clone(),
        ["tuple", _] => put(w, &Value::any(&bytes(w, step.class()?)), &bytes(w, input(0)?), &x[0], 0),
        ["put", number] => {
            let whole = w.view(&x[0], &bytes(w, step.class()?));
            put(w, &whole, &bytes(w, input(1)?), &x[1], number.parse().ok()?)
        }
        ["field", number, _] => {
            let whole = w.view(&x[0], &bytes(w, input(0)?));
            field(w, &whole, &bytes(w, step.class()?), number.parse().ok()?)
        }
        _ => return scalar::spell(w, words, x),
    })
}

/// A group of bytes with one field replaced.
fn put(w: &mut Writer, whole: &Value, each: &Type, part: &Value, number: u32) -> Value {
    let (part, at) = (w.view(part, each), number * parts(each).0.min);
    w.call("vector.insert", whole.ty(), &[whole.clone(), part.clone(), Value::number(64, at.into())]).with(Origin::Put(
        whole.clone(),
        part,
        at,
    ))
}

fn field(w: &mut Writer, whole: &Value, each: &Type, number: u32) -> Value {
    let at = number * parts(each).0.min;
    match whole.origin() {
        Origin::Put(_, part, place) if part.ty() == each && *place == at => part.clone(),
        Origin::Put(rest, part, _) if part.ty() == each => field(w, rest, each, number),
        _ => w.call("vector.extract", each, &[whole.clone(), Value::number(64, at.into())]),
    }
}
