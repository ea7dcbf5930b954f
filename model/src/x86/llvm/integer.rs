//! Integer lanes. What llc would take apart, or has no generic form of, is an intrinsic.

use lanelaw_spec::types::{Element, Type};

use super::Form;
use crate::llvm::{self, Value, Writer, int, packed, parts, size};

/// A name, the bits of its operands' lanes and of its result's, and its intrinsics. `#` is the letter of the lanes.
const INTRINSICS: [(&str, u32, u32, &str); 19] = [
    ("pavg", 0, 0, "sse2.pavg.# avx2.pavg.# avx512.pavg.#.512"),
    ("psign", 0, 0, "ssse3.psign.#.128 avx2.psign.#"),
    ("phadd", 0, 0, "ssse3.phadd.#.128 avx2.phadd.#"),
    ("phsub", 0, 0, "ssse3.phsub.#.128 avx2.phsub.#"),
    ("psadbw", 8, 64, "sse2.psad.bw avx2.psad.bw avx512.psad.bw.512"),
    ("phminposuw", 16, 16, "sse41.phminposuw"),
    ("pmulh", 16, 16, "sse2.pmulh.w avx2.pmulh.w avx512.pmulh.w.512"),
    ("pmulhu", 16, 16, "sse2.pmulhu.w avx2.pmulhu.w avx512.pmulhu.w.512"),
    ("pmulhrs", 16, 16, "ssse3.pmul.hr.sw.128 avx2.pmul.hr.sw avx512.pmul.hr.sw.512"),
    ("pmaddwd", 16, 32, "sse2.pmadd.wd avx2.pmadd.wd avx512.pmaddw.d.512"),
    ("pmaddubsw", 8, 16, "ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw avx512.pmaddubs.w.512"),
    ("packss", 16, 8, "sse2.packsswb.128 avx2.packsswb avx512.packsswb.512"),
    ("packss", 32, 16, "sse2.packssdw.128 avx2.packssdw avx512.packssdw.512"),
    ("packus", 16, 8, "sse2.packuswb.128 avx2.packuswb avx512.packuswb.512"),
    ("packus", 32, 16, "sse41.packusdw avx2.packusdw avx512.packusdw.512"),
    ("pshufb", 8, 8, "ssse3.pshuf.b.128 avx2.pshuf.b avx512.pshuf.b.512"),
    ("pblendv", 8, 8, "sse41.pblendvb avx2.pblendvb"),
    ("permt2", 16, 16, "avx512.vpermi2var.hi.128 avx512.vpermi2var.hi.256 avx512.vpermi2var.hi.512"),
    ("permt2", 32, 32, "avx512.vpermi2var.d.128 avx512.vpermi2var.d.256 avx512.vpermi2var.d.512"),
];

pub(super) fn letter(bits: u32) -> &'static str {
    ["b", "w", "d", "q"][bits.ilog2() as usize - 3]
}

pub(super) fn spell(w: &mut Writer, form @ &Form { stem, x, .. }: &Form) -> Option<Value> {
    let named = form.elements.first().map(|element| element.bits());
    let listed = INTRINSICS.into_iter().find(|it| it.0 == stem && named.is_none_or(|bits| [0, bits].contains(&it.1)));
    if let Some((_, from, to, names)) = listed {
        let [from, to] = [from, to].map(|bits| if bits == 0 { named } else { Some(bits) });
        let operands = Vec::from_iter(x.iter().map(|x| w.view(x, &form.ints(from.unwrap_or(8)))));
        return Some(w.call(&form.named(names).replace('#', letter(from?)), &form.ints(to?), &operands));
    }
    // Logic takes the lanes that its operands have, which spares casts.
    let is_whole = |ty: &&Type| matches!(ty, Type::Vector(_, Element::Int(8..))) && size(ty).min == form.width;
    let ty =
        &named.map(|bits| form.ints(bits)).or(x.iter().map(Value::ty).find(is_whole).cloned()).unwrap_or(form.ints(32));
    let (bits, never) = (parts(ty).1.bits(), &[Value::number(1, 0)]);
    Some(match stem {
        "padd" | "psub" | "pand" | "por" | "pxor" => w.binary(&stem[1..], ty, &x[0], &x[1]),
        "pmull" => w.binary("mul", ty, &x[0], &x[1]),
        "pandn" => {
            let inverse = w.binary("xor", ty, &x[0], &Value::splat(ty, u64::MAX));
            w.binary("and", ty, &inverse, &x[1])
        }
        "padds" | "psubs" | "paddus" | "psubus" => {
            w.lanewise(&format!("{}{}.sat", &stem[4..5], &stem[1..4]), ty, x, &[])
        }
        "pmins" | "pmaxs" | "pminu" | "pmaxu" => w.lanewise(&format!("{}{}", &stem[4..], &stem[1..4]), ty, x, &[]),
        "pabs" => w.lanewise("abs", ty, x, never),
        "plzcnt" => w.lanewise("ctlz", ty, x, never),
        "pcmpeq" | "pcmpgt" => {
            let holds = w.binary(if stem == "pcmpeq" { "icmp eq" } else { "icmp sgt" }, ty, &x[0], &x[1]);
            w.cast("sext", holds.ty(), &holds, ty)
        }
        "pmuludq" | "pmuldq" => {
            let (ty, extension) = (&form.ints(64), if stem == "pmuldq" { "ashr" } else { "lshr" });
            let [a, b] = [0, 1].map(|input| low_bits(w, ty, &x[input], 32, extension));
            w.binary("mul", ty, &a, &b)
        }
        "prol" | "pror" | "prolv" | "prorv" => {
            let count = if form.has_immediate { Value::splat(ty, x[1].known()) } else { x[1].clone() };
            w.lanewise(&format!("fsh{}", &stem[3..4]), ty, &[x[0].clone(), x[0].clone(), count], &[])
        }
        "psll" | "psrl" | "psra" | "psllv" | "psrlv" | "psrav" => shift(w, form, ty),
        "pternlog" | "pselect" => {
            let table = Value::number(32, x.get(3).map_or(0xd8, Value::known));
            w.lanewise(&format!("x86.avx512.pternlog.d.{}", form.width), &form.ints(32), &x[..3], &[table])
        }
        "pblendv" => {
            let names =
                if bits == 32 { "sse41.blendvps avx.blendv.ps.256" } else { "sse41.blendvpd avx.blendv.pd.256" };
            w.lanewise(&form.named(names), &form.vector(parts(&llvm::float(bits)).1), x, &[])
        }
        "permilps" => {
            let (name, indices) = (
                form.named("avx.vpermilvar.ps avx.vpermilvar.ps.256 avx512.vpermilvar.ps.512"),
                w.view(&x[1], &form.ints(32)),
            );
            w.lanewise(&name, &form.vector(parts(&llvm::float(32)).1), &x[..1], &[indices])
        }
        "permd" => w.lanewise(
            &form.named("- avx2.permd avx512.permvar.si.512"),
            &form.ints(32),
            &[x[1].clone(), x[0].clone()],
            &[],
        ),
        "permw" => w.lanewise(
            &format!("x86.avx512.permvar.hi.{}", form.width),
            &form.ints(16),
            &[x[1].clone(), x[0].clone()],
            &[],
        ),
        "pmovsx" => extended(w, form, "sext", &x[0]),
        "pmov" | "pmovs" | "pmovus" => narrowed(w, form),
        _ => return None,
    })
}

/// Each lane's lowest bits, extended by this shift.
fn low_bits(w: &mut Writer, ty: &Type, value: &Value, bits: u32, shift: &str) -> Value {
    let spare = Value::splat(ty, (parts(ty).1.bits() - bits).into());
    let raised = w.binary("shl", ty, value, &spare);
    w.binary(shift, ty, &raised, &spare)
}

/// Lanes that fill no register are spread out first, so that no short vector stands between.
pub(super) fn extended(w: &mut Writer, form: &Form, op: &str, value: &Value) -> Value {
    let (from, to) = (form.elements[0], form.elements[1]);
    let (ratio, result) = (to.bits() / from.bits(), form.vector(to));
    if form.width / ratio >= 128 {
        return w.cast(op, &packed(form.width / ratio, from), value, &result);
    }
    let (source, lanes) = (w.view(value, &form.vector(from)), form.width / from.bits());
    let spread = w.shuffle(
        &source,
        &Value::any(source.ty()),
        (0..lanes).map(|lane| if lane % ratio == 0 { lane / ratio } else { lanes }),
    );
    low_bits(w, &result, &spread, from.bits(), if op == "sext" { "ashr" } else { "lshr" })
}

fn narrowed(w: &mut Writer, form @ &Form { stem, width, x, .. }: &Form) -> Value {
    let (from, to) = (form.elements[0], form.elements[1]);
    let (lanes, source) = (width / from.bits(), w.view(&x[0], &form.vector(from)));
    let result = packed((lanes * to.bits()).max(128), to);
    if stem == "pmov" && lanes * to.bits() >= 128 {
        return w.cast("trunc", source.ty(), &source, &result);
    }
    let name = format!("x86.avx512.mask.{stem}.{}{}.{width}", letter(from.bits()), letter(to.bits()));
    w.call(&name, &result, &[source, Value::literal(&result, &[]), Value::number(lanes.max(8), u64::MAX)])
}

fn shift(w: &mut Writer, form @ &Form { stem, width, x, .. }: &Form, ty: &Type) -> Value {
    let (bits, is_by_lanes) = (parts(ty).1.bits(), stem.ends_with('v'));
    let count = match form.has_immediate {
        true => w.view(&Value::number(8, x[1].known()), &int(32)),
        false => w.view(&x[1], &packed(if is_by_lanes { width } else { 128 }, Element::Int(bits))),
    };
    let name = format!("{stem}{}.{}", if form.has_immediate { "i" } else { "" }, letter(bits));
    let names = match bits {
        _ if stem.starts_with("psra") && bits == 64 || is_by_lanes && bits == 16 => {
            "avx512.#.128 avx512.#.256 avx512.#.512"
        }
        _ if is_by_lanes => "avx2.# avx2.#.256 avx512.#.512",
        _ => "sse2.# avx2.# avx512.#.512",
    };
    w.lanewise(&form.named(names).replace('#', &name), ty, &x[..1], &[count])
}
