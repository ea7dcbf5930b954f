//! The instructions of Hexagon in LLVM IR. Whatever works on lanes is an intrinsic, whose operands are in the same order.

use lanelaw_spec::ir::{Body, Instruction, Kind, Operand, ValueId};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Element, Format, Type};
use rustc_hash::FxHashMap;

use super::registers::{P, Q, R, RR, V, VECTOR_BITS, VECTOR_BYTES, VV};
use crate::instruction::{Effect, Input};
use crate::llvm::{Dialect, Step, Use, Value, Writer, element, float, int, is_half, mask, packed, parts, size, whole};
use crate::register::ClassId;
use crate::target::Target;

/// Each name with its intrinsic on HVX. A `#` is the letter of the lanes that end the name.
const ON_VECTORS: &str = "add:vadd# sub:vsub# smin:vmin# smax:vmax# umin:vminu# umax:vmaxu# sadd.sat:vadd#sat ssub.sat:vsub#sat \
    uadd.sat:vaddu#sat usub.sat:vsubu#sat avg.up:vavgu#rnd avg.down:vavgu# absdiff:vabsdiffu# abs:vabs# and:vand or:vor xor:vxor \
    not:vnot popcount:vpopcounth cl0:vcl0# mux:vmux keep:vandvqv clear:vandvnqv spread:vandqrt prefixsum:vprefixqw combine:vcombine \
    low:lo high:hi vsplat:lvsplat# vextract:extractw mul:vmpyih mul.add:vmpyih.acc mul.narrow.i16:vmpyihb mul.narrow.i32:vmpyiwh \
    vmpyieo:vmpyieoh vmpyie:vmpyiewuh vmpyie.add:vmpyiewuh.acc vrmpy:vrmpyub valign:valignb vlalign:vlalignb vror:vror \
    shuffe.i8:vshuffeb shuffo.i8:vshuffob shuffe.i16:vshufeh shuffo.i16:vshufoh packe:vpacke# packo:vpacko# \
    pack.sign.i16:vpackhb.sat pack.zero.i16:vpackhub.sat pack.sign.i32:vpackwh.sat pack.zero.i32:vpackwuh.sat \
    unpack.sign:vunpack# unpack.zero:vunpacku# vshuff.i8:vshuffb vshuff.i16:vshuffh vdeal.i8:vdealb vdeal.i16:vdealh vdeale:vdealb4w \
    vrdelta:vrdelta vdelta:vdelta vshuff:vshuffvdd vdeal:vdealvdd asl:vasl# lsr:vlsr# asr:vasr# vrotr:vrotr \
    vmpy.zext.zext:vmpyu#v vmpy.zext.sext:vmpybusv vmpy.sext.sext:vmpy#v vadd.zext.zext.i8:vaddubh vadd.sext.sext:vaddhw \
    vadd.zext.zext.i16:vadduhw vsub.zext.zext.i8:vsububh vsub.sext.sext:vsubhw vsub.zext.zext.i16:vsubuhw mul.fraction:vmpyhvsrs vasr.sat.i8:vasrhubsat vasr.sat.i16:vasrwhsat \
    vsat.i8:vsathub vsat.i16:vsatwh";

/// Of those that give a vector predicate.
const TO_MASKS: &str = "and:pred.and or:pred.or xor:pred.xor not:pred.not and.not:pred.and.n or.not:pred.or.n cmp.eq:veq# cmp.gt:vgt# \
    cmp.gtu:vgtu# and.cmp.eq:veq#.and and.cmp.gt:vgt#.and and.cmp.gtu:vgtu#.and or.cmp.eq:veq#.or or.cmp.gt:vgt#.or \
    or.cmp.gtu:vgtu#.or test:vandvrt vsetq2:pred.scalar2v2 shuffe.i8:shuffeqh shuffe.i16:shuffeqw";

/// Of those on the lanes of a pair.
const ON_PAIRS: &str = "add.i8:A2.vaddub add:A2.vadd# sub.i8:A2.vsubub sub:A2.vsub# smin:A2.vmin# smax:A2.vmax# umin:A2.vminu# \
    umax:A2.vmaxu# sadd.sat:A2.vadd#s ssub.sat:A2.vsub#s uadd.sat:A2.vaddu#s usub.sat:A2.vsubu#s avg.up:A2.vavgu#r avg.down:A2.vavgu# \
    abs:A2.vabs# cmp.eq:A2.vcmp#eq cmp.gt.i8:A4.vcmpbgt cmp.gt:A2.vcmp#gt cmp.gtu:A2.vcmp#gtu mux:C2.vmux mask:C2.mask \
    vsplat.i8:S6.vsplatrbp vsplat.i16:S2.vsplatrh vmpybu:M5.vmpybuu shuffe:S2.shuffe# shuffo:S2.shuffo# packe.i8:S6.vtrunehb.ppp \
    packo.i8:S6.vtrunohb.ppp packe.i16:S2.vtrunewh packo.i16:S2.vtrunowh valign:S2.valignib vsplice:S2.vspliceib \
    asl:S2.asl.i.v# lsr:S2.lsr.i.v# asr:S2.asr.i.v# unpack.sign.i8:S2.vsxtbh unpack.zero.i8:S2.vzxtbh unpack.sign.i16:S2.vsxthw \
    unpack.zero.i16:S2.vzxthw insert.field:S2.insertp";

const ON_WORDS: &str = "add.i16:A2.svaddh sub.i16:A2.svsubh vsplat.i8:S2.vsplatrb any8:C2.any8 all8:C2.all8 insert.field:S2.insert \
    combine.ll:A2.combine.ll combine.lh:A2.combine.lh combine.hl:A2.combine.hl combine.hh:A2.combine.hh";

pub(super) fn dialect() -> Dialect {
    let features = "+hvxv66,+hvx-length128b".into();
    Dialect {
        triple: "hexagon-unknown-unknown-elf",
        cpu: "hexagonv66",
        features,
        held,
        is_legal,
        is_slow,
        is_miscompiled,
        frees_frame_early: true,
        spell,
    }
}

/// The intrinsics have one type for each class.
fn held(target: &Target, class: ClassId, _: u32, _: Count) -> Type {
    match (class, target[class].bits.min) {
        (Q, bits) => mask(bits),
        (V | VV, bits) => packed(bits, Element::Int(32)),
        (_, bits) => int(bits),
    }
}

fn is_legal(_: &Target, ty: &Type) -> bool {
    match parts(ty) {
        (lanes, Element::BOOL) => matches!(lanes.min, 2 | 4 | 8 | 32 | 64 | 128),
        (lanes, Element::Int(8 | 16 | 32)) => lanes.min > 1 && matches!(size(ty).min, 32 | 64 | 1024 | 2048),
        _ => false,
    }
}

/// It widens integers of half a register well while they keep to their lanes and their block. Floats have no vector
/// instructions to lose, unless they are only selected.
fn is_slow(target: &Target, ty: &Type, how: Use) -> bool {
    let Type::Vector(lanes, element) = *ty else { return is_half(ty) };
    let is_long = size(ty).min >= VECTOR_BITS / 2;
    let is_cut = match element {
        _ if !lanes.min.is_power_of_two() => true,
        Element::Float(_) => size(ty).min >= VECTOR_BITS && how == Use::Selected,
        Element::Int(8 | 16 | 32) if is_long => matches!(how, Use::Carried | Use::Rearranged),
        _ => true,
    };
    is_half(ty) || is_cut && !is_legal(target, ty)
}

/// It gives a mask a bit for each byte wherever the mask's bits count, shifts a product that has not wrapped, makes a
/// choice between two floats a minimum, lets a conversion out of range spoil the next lane, and loses loads that only
/// the next turn of a loop reads.
fn is_miscompiled(body: &Body) -> bool {
    let makers = FxHashMap::from_iter(body.instructions().filter_map(|it| Some((it.result?, it))));
    body.instructions().any(|instruction| is_wrong(body, &makers, instruction))
}

fn is_wrong(body: &Body, makers: &FxHashMap<ValueId, &Instruction>, instruction: &Instruction) -> bool {
    let operands = instruction.kind.operands();
    let result = instruction.result.map(|it| &body.values[it.index()].ty);
    let mut types = operands.iter().map(|operand| body.type_of(operand)).chain(result);
    let maker = |operand: &Operand| if let Operand::Value(value) = operand { makers.get(value) } else { None };
    let made = |operand: &Operand| match &maker(operand)?.kind {
        Kind::Lanewise { op, operands, .. } => Some((*op, operands)),
        _ => None,
    };
    let is_later_load = |it: &&Instruction| matches!(it.kind, Kind::Load { .. }) && it.result > instruction.result;
    let is_vector = matches!(result, Some(Type::Vector(..)));
    match instruction.kind {
        Kind::Lanewise { op: Op::Select, .. } => {
            matches!(made(operands[0]), Some((Op::FCmp(_), compared)) if operands[1..].iter().all(|arm| compared.contains(arm)) && !matches!(operands[1], Operand::Constant(..)))
        }
        Kind::Lanewise { op: Op::LShr | Op::AShr, .. } => is_vector && matches!(made(operands[0]), Some((Op::Mul, _))),
        Kind::Lanewise { op: Op::FShl | Op::FShr, .. } => true,
        Kind::Lanewise { op: Op::FPToUI, .. } => is_vector,
        Kind::Lanewise { op, .. } if op != Op::Trunc => false,
        Kind::Phi(_) if is_vector && operands.iter().filter_map(|it| maker(it)).any(is_later_load) => true,
        _ => types.any(|ty| matches!(ty, Type::Vector(_, Element::BOOL))),
    }
}

/// By the whole name, or else by the name without its lanes.
fn listed(table: &str, name: &str) -> Option<String> {
    let find = |name: &str| table.split(' ').find_map(|entry| entry.strip_prefix(name)?.strip_prefix(':'));
    find(name).filter(|it| !it.contains('#')).map(String::from).or_else(|| {
        let (stem, lanes) = name.rsplit_once('.')?;
        Some(find(stem)?.replace('#', ["b", "h", "w"].get(element(lanes)?.bits().ilog2() as usize - 3)?))
    })
}

fn spell(w: &mut Writer, step: &Step) -> Option<Value> {
    let (name, kinds, x) = (&*step.instruction.name, &step.instruction.inputs, step.inputs);
    let (is_shift, has_immediate) = (
        ["asl.", "lsr.", "asr."].iter().any(|it| name.starts_with(it)),
        matches!(kinds.last(), Some(Input::Immediate { .. })),
    );
    // llc may put a scalar's store in the packet of an earlier vector's, which then wins.
    if let Effect::Stores(access) = step.instruction.effect {
        w.order_store(access.bytes >= VECTOR_BYTES);
    }
    let intrinsic = match step.width(w.target) {
        VECTOR_BYTES.. if step.address().is_some() => return Some(transfer(w, name, x)),
        VECTOR_BYTES.. => {
            let suffix = if has_immediate {
                "i"
            } else if is_shift && kinds[1].class() == Some(V) {
                "v"
            } else {
                ""
            };
            format!("V6.{}{suffix}.128B", listed(if step.class() == Some(Q) { TO_MASKS } else { ON_VECTORS }, name)?)
        }
        _ if is_shift && !has_immediate => {
            format!("S2.{}.r.{}", &name[..3], if step.class() == Some(R) { 'r' } else { 'p' })
        }
        64 if name == "mux" && is_scalar_condition(w, &x[0]) => return Some(w.select(&int(64), &x[0], &x[1], &x[2])),
        width => match listed(if width == 64 { ON_PAIRS } else { ON_WORDS }, name) {
            Some(intrinsic) => intrinsic,
            None => return scalar(w, step).or_else(|| floats(w, step)),
        },
    };
    // A predicate is a word to an intrinsic.
    let ty = |w: &Writer, class: Option<ClassId>| {
        class.filter(|&class| class != P).map_or(int(32), |class| whole(w.target, class))
    };
    let operands = Vec::from_iter(kinds.iter().zip(x).map(|(kind, x)| w.view(x, &ty(w, kind.class()))));
    let result = w.call(&format!("hexagon.{intrinsic}"), &ty(w, step.class()), &operands);
    // llc makes loads of many extractions, and forgets that a reader such as `valign` takes only the first eight registers.
    let is_extraction = intrinsic.contains("extractw");
    Some(if is_extraction { w.call("hexagon.A2.addi", &int(32), &[result, Value::number(32, 0)]) } else { result })
}

fn is_scalar_condition(w: &mut Writer, predicate: &Value) -> bool {
    let bits = w.unknown(predicate, 8);
    bits == bits.bit(0).sext(8)
}

/// A block may start before its object, so no generic access can stand for it.
fn transfer(w: &mut Writer, name: &str, x: &[Value]) -> Value {
    let vector = &whole(w.target, V);
    match name {
        "load.block" => {
            let operands = [Value::number(1, 1), w.view(&x[0], &w.pointer()), Value::number(32, 0)];
            w.transfer("hexagon.V6.vL32b.pred.ai.128B", vector, &operands)
        }
        "store.block" => {
            let operands = [w.view(&x[0], &mask(VECTOR_BITS / 8)), w.view(&x[1], &w.pointer()), w.view(&x[2], vector)];
            w.transfer("hexagon.V6.vS32b.qpred.ai.128B", &Type::Void, &operands)
        }
        _ if name.starts_with("load") => {
            // llc would realign neighbours together, and read their last block after a store to it.
            w.access.volatile |= w.access.align < VECTOR_BYTES;
            w.load(vector, &x[0])
        }
        _ => w.store(vector, &x[1], &x[0]),
    }
}

fn scalar(w: &mut Writer, step: &Step) -> Option<Value> {
    let (name, x, ty) = (&*step.instruction.name, step.inputs, &int(step.width(w.target)));
    Some(match name {
        "cl0.i32" | "cl0.i64" => w.lanewise("ctlz", ty, x, &[Value::number(1, 0)]),
        "ct0.i32" | "ct0.i64" => w.lanewise("cttz", ty, x, &[Value::number(1, 0)]),
        "brev" => w.lanewise("bitreverse", ty, x, &[]),
        "swiz" => w.lanewise("bswap", ty, x, &[]),
        "popcount" => w.lanewise("ctpop", ty, x, &[]),
        "udiv.i64" | "urem.i64" => w.binary(&name[..4], ty, &x[0], &x[1]),
        "divide.i32" => {
            let [quotient, remainder] = ["udiv", "urem"].map(|op| {
                let half = w.binary(op, &int(32), &x[0], &x[1]);
                w.unknown(&half, 32)
            });
            Value::term(remainder.concat(quotient))
        }
        "vmpyh.l" | "vmpyh.h" => {
            let halves = [0, 1]
                .map(|input| Value::term(w.unknown(&x[input], 64).extract(if name == "vmpyh.l" { 0 } else { 32 }, 32)));
            let operands = halves.map(|half| w.view(&half, &int(32)));
            w.call("hexagon.M2.vmpy2s.s0", &whole(w.target, RR), &operands)
        }
        _ => return None,
    })
}

/// Rules count on the one NaN that the processor makes, so arithmetic is an intrinsic where there is one.
fn floats(w: &mut Writer, step: &Step) -> Option<Value> {
    let (words, x) = (Vec::from_iter(step.instruction.name.split('.')), step.inputs);
    let elements = Vec::from_iter(words.iter().filter_map(|word| element(word)));
    let format = elements.iter().find_map(|element| element.format())?;
    let (ty, prefix) = (&float(format.bits()), |format| if format == Format::Float { "sf" } else { "df" });
    Some(match (words[0], format) {
        ("fmul", _) if elements.len() == 2 => exact_product(w, x),
        ("fadd" | "fsub", _) => w.lanewise(&format!("hexagon.F2.{}{}", prefix(format), &words[0][1..]), ty, x, &[]),
        ("fmul", Format::Float) => w.lanewise("hexagon.F2.sfmpy", ty, x, &[]),
        ("fma", Format::Float) => w.lanewise("hexagon.F2.sffma", ty, x, &[]),
        ("fmul" | "fdiv", _) => w.binary(words[0], ty, &x[0], &x[1]),
        ("sqrt" | "fma", _) => w.lanewise(words[0], ty, x, &[]),
        ("fcmp", _) => {
            let holds = w.binary(
                &if words[1] == "uo" { "fcmp uno".into() } else { format!("fcmp o{}", words[1]) },
                ty,
                &x[0],
                &x[1],
            );
            Value::term(w.unknown(&holds, 1).sext(8))
        }
        _ => {
            let sign = if words[0] == "unsigned" { "u" } else { "" };
            let [from, to] = [0, 1].map(|index| match elements[index] {
                Element::Float(format) => prefix(format).into(),
                integer => format!("{sign}{}", if integer.bits() == 32 { 'w' } else { 'd' }),
            });
            let (chop, source) =
                (if elements[1].format().is_none() { ".chop" } else { "" }, w.view(&x[0], &Type::Scalar(elements[0])));
            w.call(&format!("hexagon.F2.conv.{from}2{to}{chop}"), &Type::Scalar(elements[1]), &[source])
        }
    })
}

/// Of two floats, as a double. It goes as the routine does, since llc would call a helper for a product of doubles.
fn exact_product(w: &mut Writer, x: &[Value]) -> Value {
    let rounded = w.lanewise("hexagon.F2.sfmpy", &float(32), x, &[]);
    let [a, b, rounded] = [&x[0], &x[1], &rounded].map(|single| {
        let double = w.cast("fpext", &float(32), single, &float(64));
        w.unknown(&double, 64)
    });
    let (exponent, significand) = (|it: Term| it.extract(52, 11), |it: Term| it.extract(29, 23).zext(64) + (1 << 23));
    let product = w.cast("uitofp", &int(64), &Value::term(significand(a) * significand(b)), &float(64));
    let scale = (exponent(a).zext(12) + exponent(b).zext(12) - 2092).concat(Term::constant(52, 0));
    let exact = rounded.sign().concat((w.unknown(&product, 64) + scale).trunc(63));
    let is_plain = |it: Term| !exponent(it).is(0) & !exponent(it).is(0x7ff);
    w.select(&int(64), &Value::term(is_plain(a) & is_plain(b)), &Value::term(exact), &Value::term(rounded))
}
