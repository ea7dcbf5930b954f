//! What works across lanes: reductions, shuffles, tuples, and the bit-packed layout of memory.

use lanelaw_spec::types::{Count, Element, Type};

use super::text::{column, indices, load, loads, short, store};
use super::{INTEGERS, Shapes, floats, vector};
use crate::test::Test;

pub(super) fn all(shapes: &mut Shapes) -> Vec<Test> {
    let mut tests = Vec::new();
    let mut row = |row: String, elements: &[Element], body: &dyn Fn(&Type, &Type, Count) -> Option<String>| {
        for (element, ty) in Vec::from_iter(
            elements.iter().flat_map(|&element| shapes.each(element).into_iter().map(move |ty| (element, ty))),
        ) {
            let body = body(&ty, &Type::Scalar(element), ty.lanes().expect("it is a vector"));
            tests.extend(body.map(|body| Test::new(&row, column(element), short(&ty), &body)));
        }
    };
    let (floats, some) = (
        Vec::from_iter(floats()),
        [&INTEGERS[..], &[Element::BOOL, Element::Float(lanelaw_spec::types::Format::Half)]].concat(),
    );
    let reduction = |name: &'static str, start: &'static str| {
        move |ty: &Type, scalar: &Type, lanes: Count| {
            let start = if start.is_empty() { String::new() } else { format!("{scalar} {start}, ") };
            let body = format!(
                "{}%r = call {scalar} @llvm.vector.reduce.{name}({start}{ty} %x)\n{}",
                load(0, ty),
                store(scalar)
            );
            // No target multiplies across a scalable vector, or keeps a NaN in its extreme.
            (!lanes.scalable || !name.ends_with("mul") && !name.ends_with("imum") && scalar.store_size() > 2)
                .then_some(body)
        }
    };
    for name in ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"] {
        row(format!("reduce/{name}"), &INTEGERS, &reduction(name, ""));
    }
    for (name, start) in
        [("fadd", "-0.0"), ("fmul", "1.0"), ("fmin", ""), ("fmax", ""), ("fminimum", ""), ("fmaximum", "")]
    {
        row(format!("reduce/{name}"), &floats, &reduction(name, start));
    }

    type Lane = fn(u32, u32) -> u32;
    let shuffles: [(&str, Lane); 5] = [
        ("reverse", |i, n| n - 1 - i),
        ("even", |i, _| 2 * i),
        ("zip", |i, n| i / 2 + i % 2 * n),
        ("slide", |i, _| i + 1),
        ("scatter", |i, n| (7 * i * i + 3) % (2 * n)),
    ];
    for (name, lane) in shuffles {
        row(format!("shuffle/{name}"), &some, &|ty, _, Count { min, scalable }| {
            let mask = indices((0..min).map(|i| lane(i, min)));
            (!scalable).then(|| format!("{}%r = shufflevector {ty} %x, {ty} %y, {mask}\n{}", loads(2, ty), store(ty)))
        });
    }
    row("shuffle/extract".into(), &some, &|ty, scalar, lanes| {
        Some(format!(
            "{}%i = urem i32 %n, {}\n%r = extractelement {ty} %x, i32 %i\n{}",
            load(0, ty),
            lanes.min,
            store(scalar)
        ))
    });
    row("shuffle/insert".into(), &some, &|ty, scalar, lanes| {
        let insert = format!("%i = urem i32 %n, {}\n%r = insertelement {ty} %x, {scalar} %y, i32 %i\n", lanes.min);
        Some([load(0, ty), load(1, scalar), insert, store(ty)].concat())
    });

    for fields in [2, 3, 4] {
        let whole = |ty: &Type, lanes: Count| {
            let whole = Type::Vector(Count { min: fields * lanes.min, ..lanes }, ty.element()?);
            (whole.store_size() <= if lanes.scalable { 128 } else { 512 }).then_some(whole)
        };
        row(format!("tuple/deinterleave{fields}"), &INTEGERS, &|ty, _, lanes| {
            let (whole, tuple) =
                (whole(ty, lanes)?, Type::Struct { fields: vec![ty.clone(); fields as usize], packed: false });
            let apart = format!(
                "%t = call {tuple} @llvm.vector.deinterleave{fields}({whole} %x)\n%r = extractvalue {tuple} %t, {}\n",
                fields - 1
            );
            Some([load(0, &whole), apart, store(ty)].concat())
        });
        row(format!("tuple/interleave{fields}"), &INTEGERS, &|ty, _, lanes| {
            let (whole, parts) = (
                whole(ty, lanes)?,
                Vec::from_iter(["%x", "%y"].iter().cycle().take(fields as usize).map(|name| format!("{ty} {name}"))),
            );
            Some(format!(
                "{}%r = call {whole} @llvm.vector.interleave{fields}({})\n{}",
                loads(2, ty),
                parts.join(", "),
                store(&whole)
            ))
        });
    }
    row("tuple/phi".into(), &some, &|ty, _, _| {
        let pair = Type::Struct { fields: vec![ty.clone(); 2], packed: false };
        let flow = format!(
            "%p = insertvalue {pair} zeroinitializer, {ty} %x, 1\n%c = icmp ult i32 %n, 5\nbr i1 %c, label %more, label %join\nmore:\n\
             %q = insertvalue {pair} %p, {ty} %y, 1\nbr label %join\njoin:\n%t = phi {pair} [ %p, %entry ], [ %q, %more ]\n%r = extractvalue {pair} %t, 1\n"
        );
        Some([loads(2, ty), flow, store(ty)].concat())
    });

    let has_bytes = |scalar: &Type, lanes: Count| {
        !lanes.scalable
            || scalar.element().is_some_and(|it| it.bits() % 8 == 0 || it.bits() == 1 && lanes.min.is_multiple_of(8))
    };
    let odd = [1, 4, 12, 24, 48].map(Element::Int);
    row("memory/packed-store".into(), &odd, &|ty, scalar, lanes| {
        has_bytes(scalar, lanes).then(|| format!("{}store {ty} %x, ptr %out, align 1\n", load(0, ty)))
    });
    row("memory/packed-load".into(), &odd, &|ty, scalar, lanes| {
        let is_whole = (lanes.min * scalar.element()?.bits()).is_multiple_of(8);
        (is_whole && has_bytes(scalar, lanes)).then(|| format!("%r = load {ty}, ptr %a, align 1\n{}", store(ty)))
    });
    row("memory/bitcast".into(), &[&INTEGERS[1..], &odd[2..]].concat(), &|ty, scalar, lanes| {
        let (bits, to) = (lanes.min * scalar.element()?.bits(), |bits| vector(bits / 8, Element::Int(8)));
        let cast = format!("{}%t = add {ty} %x, %y\n%c = bitcast {ty} %t to {}\n", loads(2, ty), to(bits));
        (!lanes.scalable && bits.is_multiple_of(8))
            .then(|| format!("{cast}%r = add {} %c, %c\n{}", to(bits), store(&to(bits))))
    });
    tests
}
