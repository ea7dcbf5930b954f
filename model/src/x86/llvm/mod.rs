//! The instructions of x86-64 in LLVM IR. Shuffles with an immediate, plain loads and most scalars follow from their meanings.

mod float;
mod integer;
mod mask;

use lanelaw_spec::ir::{Body, Constant, Intrinsic, Kind, Operand};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::term::Bits;
use lanelaw_spec::types::{Count, Element, Type};

use super::Level;
use super::registers::{GENERAL, K, VECTOR};
use crate::instruction::Effect;
use crate::llvm::{self, Dialect, Step, Value, Writer, element, int, of_bytes, packed, parts, size};
use crate::register::ClassId;
use crate::target::Target;

pub(super) fn dialect(level: Level) -> Dialect {
    let cpu = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"][level as usize];
    Dialect {
        triple: "x86_64-unknown-linux-gnu",
        cpu,
        features: String::new(),
        held,
        is_legal,
        is_slow,
        is_miscompiled,
        frees_frame_early: false,
        spell,
    }
}

fn held(target: &Target, class: ClassId, bits: u32, lanes: Count) -> Type {
    match target[class].bank {
        VECTOR if lanes == Count::ONE => llvm::float(bits),
        VECTOR => packed(target[class].bits.min, Element::Int(bits)),
        _ if class == K => llvm::mask(lanes.min * bits),
        _ => int(lanes.min * bits),
    }
}

fn is_legal(target: &Target, ty: &Type) -> bool {
    let ((lanes, element), features) = (parts(ty), target.abi.features);
    let fits = if element == Element::BOOL {
        features.has_masks && lanes.min <= 64
    } else {
        (128..=8 * features.vector_bytes).contains(&size(ty).min)
    };
    fits && lanes.min.is_power_of_two() && (element == Element::BOOL || llvm::is_ordinary(element))
}

/// Within a block it widens and splits well enough, except that it misses AVX-512's masks for odd lengths.
fn is_slow(target: &Target, ty: &Type, how: llvm::Use) -> bool {
    let is_illegal = matches!(ty, Type::Vector(..)) && !is_legal(target, ty);
    let is_odd = || !parts(ty).0.min.is_power_of_two();
    let is_cut = || how == llvm::Use::Carried && (parts(ty).1 == Element::BOOL || is_odd());
    let is_called = llvm::is_half(ty) && !target.features.contains(&"avx2");
    is_called || llvm::has_odd_lanes(ty) || is_illegal && (is_cut() || target.abi.features.has_masks && is_odd())
}

/// It picks the wrong last active lane. And a funnel shift by zeros gives all ones if some counts are open, as those that
/// it pads an odd vector with are.
fn is_miscompiled(body: &Body) -> bool {
    body.instructions().any(|instruction| match &instruction.kind {
        Kind::Lanewise { op: Op::FShl | Op::FShr, operands, .. } => {
            let Operand::Constant(_, Constant::List(counts)) = &operands[2] else { return false };
            !counts.len().is_power_of_two() || counts.iter().any(|it| matches!(it, Constant::Poison | Constant::Undef))
        }
        kind => matches!(kind, Kind::Intrinsic { intrinsic: Intrinsic::LastActive, .. }),
    })
}

/// A vector instruction with no mask and no memory.
struct Form<'a> {
    stem: &'a str,
    /// The words of its name after the first, and those of them that are elements.
    words: &'a [&'a str],
    elements: Vec<Element>,
    width: u32,
    x: &'a [Value],
    has_immediate: bool,
}

impl Form<'_> {
    fn vector(&self, element: Element) -> Type {
        packed(self.width, element)
    }

    fn ints(&self, bits: u32) -> Type {
        self.vector(Element::Int(bits))
    }

    /// The intrinsic of its width, from the names at 128, 256 and 512 bits.
    fn named(&self, names: &str) -> String {
        format!("x86.{}", names.split(' ').nth(self.width.ilog2() as usize - 7).expect("each width has a name"))
    }
}

fn spell(w: &mut Writer, step: &Step) -> Option<Value> {
    let words = Vec::from_iter(step.instruction.name.split('.'));
    let is_scalar = step.width(w.target) <= 64;
    if is_scalar || step.inputs.is_empty() {
        return scalar(w, &words, step.inputs).or_else(|| mask::of_masks(w, &words, step.inputs));
    }
    let (variant, words) = match words.split_last()? {
        (&last @ ("zero" | "merge" | "broadcast"), rest) => (last, rest),
        _ => ("", &words[..]),
    };
    let (elements, width) = (Vec::from_iter(words.iter().filter_map(|word| element(word))), step.width(w.target));
    let has_immediate = matches!(step.instruction.inputs.last(), Some(crate::instruction::Input::Immediate { .. }));
    let form = Form { stem: words[0], words: &words[1..], elements, width, x: step.inputs, has_immediate };
    let mut inputs = step.inputs.to_vec();
    match (&step.instruction.effect, variant) {
        _ if step.instruction.scatters => return Some(mask::scattered(w, &form)),
        (Effect::Stores(access), _) => return Some(store(w, &form, access.bytes, variant == "merge")),
        (Effect::Loads(_), _) if form.stem == "pmaskmov" => {
            return Some(mask::by_sign(w, &form, &inputs[1], &inputs[0], None));
        }
        (Effect::Loads(_), "zero") => return Some(mask::load(w, &form)),
        (Effect::Loads(access), _)
            if variant == "broadcast" && form.stem != "load"
                || matches!(form.stem, "cvtp" | "cvttp" | "cvtup" | "cvttup" | "pmovsx") =>
        {
            let (address, lane) = (step.address()?, Element::Int(8 * access.bytes));
            inputs[address] = w.load(&of_bytes(access.bytes), &inputs[address]);
            if variant == "broadcast" {
                let first = w.view(&inputs[address], &form.vector(lane));
                inputs[address] = w.shuffle(&first, &first, (0..width / lane.bits()).map(|_| 0));
            }
        }
        (Effect::Loads(_), _) => return None,
        _ => {}
    }
    let (masking, x) =
        inputs.split_at(["zero", "merge"].iter().position(|it| *it == variant).map_or(0, |index| index + 1));
    let form = Form { x, ..form };
    let result = integer::spell(w, &form)
        .or_else(|| float::spell(w, &form))
        .or_else(|| mask::spell(w, &form))
        .or_else(|| transfer(w, &form, step))?;
    Some(match masking {
        [] => result,
        [mask] if parts(result.ty()).1 == Element::BOOL => w.binary("and", result.ty(), mask, &result),
        [mask] => w.select(result.ty(), mask, &result, &Value::bytes(&[])),
        [old, mask, ..] => w.select(result.ty(), mask, &result, old),
    })
}

fn scalar(w: &mut Writer, words: &[&str], x: &[Value]) -> Option<Value> {
    let ty = &Type::Scalar(element(words.get(1)?)?);
    Some(match words[0] {
        "popcnt" => w.lanewise("ctpop", ty, x, &[]),
        "bswap" => w.lanewise("bswap", ty, x, &[]),
        "tzcnt" | "bsf" => w.lanewise("cttz", ty, x, &[Value::number(1, 0)]),
        "lzcnt" => w.lanewise("ctlz", ty, x, &[Value::number(1, 0)]),
        "pext" => w.lanewise(&format!("x86.bmi.pext.{}", size(ty).min), ty, x, &[]),
        "bsr" => {
            let zeros = w.lanewise("ctlz", ty, x, &[Value::number(1, 0)]);
            w.binary("xor", ty, &zeros, &Value::number(64, (size(ty).min - 1).into()))
        }
        "rol" | "ror" => {
            w.lanewise(&words[0].replace("ro", "fsh"), ty, &[x[0].clone(), x[0].clone(), x[1].clone()], &[])
        }
        _ => return None,
    })
}

/// The flags with these carry, parity and zero bits, and no others.
fn flags(w: &mut Writer, bits: [Value; 3]) -> Value {
    Value::term(Bits::from_iter(bits.map(|bit| w.unknown(&bit, 1))).term())
}

/// Out of a vector register, into a general one or the flags.
fn transfer(w: &mut Writer, form @ &Form { stem, x, .. }: &Form, step: &Step) -> Option<Value> {
    let (lane, is_general) = (form.elements.first().copied(), w.target[step.class()?].bank == GENERAL);
    let names = match (stem, lane.map(Element::bits)) {
        ("movd", _) if is_general => return Some(w.view(&x[0], &Type::Scalar(lane?))),
        ("psplat", Some(bits)) => {
            let first = w.unknown(&x[0], bits);
            let first = w.view(&Value::term(first), &form.ints(bits));
            return Some(w.shuffle(&first, &first, (0..form.width / bits).map(|_| 0)));
        }
        ("pextr", _) => return Some(extracted(w, lane?, &x[0], x[1].known())),
        ("movmsk", Some(8)) => "sse2.pmovmskb.128 avx2.pmovmskb",
        ("movmsk", Some(32)) => "sse.movmsk.ps avx.movmsk.ps.256",
        ("movmsk", _) => "sse2.movmsk.pd avx.movmsk.pd.256",
        ("ptest", None) => "sse41.ptest# avx.ptest#.256",
        ("ptest", Some(32)) => "avx.vtest#.ps avx.vtest#.ps.256",
        ("ptest", _) => "avx.vtest#.pd avx.vtest#.pd.256",
        _ => return None,
    };
    let lane =
        lane.map_or(Element::Int(64), |lane| if lane.bits() == 8 { lane } else { parts(&llvm::float(lane.bits())).1 });
    let (name, operands) = (form.named(names), Vec::from_iter(x.iter().map(|x| w.view(x, &form.vector(lane)))));
    if stem == "movmsk" {
        return Some(w.call(&name, &int(32), &operands));
    }
    let [carry, zero] = ["c", "z"].map(|flag| {
        let number = w.call(&name.replace('#', flag), &int(32), &operands);
        w.binary("icmp ne", &int(32), &number, &Value::number(32, 0))
    });
    Some(flags(w, [carry, Value::number(1, 0), zero]))
}

fn extracted(w: &mut Writer, lane: Element, vector: &Value, index: u64) -> Value {
    let vector = w.view(vector, &packed(128, lane));
    w.pure(&Type::Scalar(lane), format!("extractelement {vector}, i32 {}", index % u64::from(128 / lane.bits())))
}

fn store(w: &mut Writer, form @ &Form { stem, x, .. }: &Form, bytes: u32, is_masked: bool) -> Value {
    let value = match stem {
        "pmov" => return mask::narrowing_store(w, form, is_masked),
        "pmaskmov" => return mask::by_sign(w, form, &x[0], &x[1], Some(&x[2])),
        _ if is_masked => return mask::store(w, form),
        "movhps" => extracted(w, Element::Int(64), &x[1], 1),
        "pextr" => extracted(w, form.elements[0], &x[1], x[2].known()),
        "extracti128" => {
            let (whole, first) = (w.view(&x[1], &form.ints(32)), 4 * (x[2].known() as u32 % 2));
            w.shuffle(&whole, &whole, first..first + 4)
        }
        _ => x[1].clone(),
    };
    let is_whole = *value.ty() != Type::Void && size(value.ty()).min == 8 * bytes;
    w.store(&if is_whole { value.ty().clone() } else { of_bytes(bytes) }, &value, &x[0])
}
