//! The types of random signatures, in IR and in C.

use fastrand::Rng;
use lanelaw_spec::types::{Count, Element, Format, Type};

#[derive(Clone)]
pub struct Both {
    pub ir: Type,
    /// What a `typedef` takes.
    pub c: String,
    /// The attribute that clang gives an argument of the type.
    pub extension: &'static str,
}

const SCALARS: [(Element, &str, &str); 10] = [
    (Element::Int(8), "signed char", "signext"),
    (Element::Int(8), "unsigned char", "zeroext"),
    (Element::Int(16), "short", "signext"),
    (Element::Int(32), "int", ""),
    (Element::Int(32), "int", ""),
    (Element::Int(64), "long long", ""),
    (Element::Float(Format::Float), "float", ""),
    (Element::Float(Format::Double), "double", ""),
    (Element::Float(Format::Half), "_Float16", ""),
    (Element::Float(Format::BFloat), "__bf16", ""),
];

fn plain(ir: Type, c: String) -> Both {
    Both { ir, c, extension: "" }
}

fn scalar(rng: &mut Rng) -> Both {
    let (element, c, extension) = SCALARS[rng.usize(..SCALARS.len())];
    Both { ir: Type::Scalar(element), c: c.into(), extension }
}

fn vector(rng: &mut Rng, sizes: &[u64]) -> Both {
    let Both { ir: lane, c, .. } = scalar(rng);
    let lanes = (sizes[rng.usize(..sizes.len())] / lane.store_size()).max(1) as u32;
    let of = |lanes, element| Type::Vector(Count::fixed(lanes), element);
    match rng.u8(..10) {
        0 => {
            let lanes = 8 << rng.u32(..4);
            plain(of(lanes, Element::BOOL), format!("_Bool __attribute__((ext_vector_type({lanes})))"))
        }
        1 if lanes > 2 => plain(
            of(lanes / 4 * 3, lane.element().unwrap()),
            format!("{c} __attribute__((ext_vector_type({})))", lanes / 4 * 3),
        ),
        _ => plain(
            of(lanes, lane.element().unwrap()),
            format!("{c} __attribute__((vector_size({})))", u64::from(lanes) * lane.store_size()),
        ),
    }
}

/// Half of them have fields that are all alike, as an array or one by one.
fn record(rng: &mut Rng, sizes: &[u64]) -> Both {
    let field = |rng: &mut Rng| if rng.u8(..3) == 0 { vector(rng, sizes) } else { scalar(rng) };
    let (count, first) = (rng.usize(1..=4), field(rng));
    let fields = match rng.u8(..4) {
        0 => vec![plain(Type::Array(count as u64, Box::new(first.ir)), format!("__typeof__({})[{count}]", first.c))],
        1 => vec![first; count],
        _ => (0..count).map(|_| field(rng)).collect(),
    };
    let members: String =
        fields.iter().enumerate().map(|(index, field)| format!("__typeof__({}) m{index}; ", field.c)).collect();
    plain(
        Type::Struct { fields: fields.into_iter().map(|field| field.ir).collect(), packed: false },
        format!("struct {{ {members}}}"),
    )
}

fn scalable(rng: &mut Rng) -> Both {
    let (bits, eighths) = (8 << rng.u32(..4), 1 << rng.u32(..7));
    let eighths: u32 = u32::max(eighths, bits / 8);
    let lmul = if eighths < 8 { format!("mf{}", 8 / eighths) } else { format!("m{}", eighths / 8) };
    let (fields, lanes) = (rng.u64(2..=8), 8 * eighths / bits);
    match Type::tuple(fields, eighths).filter(|_| eighths >= 8 && rng.bool()) {
        Some(tuple) => plain(tuple, format!("__rvv_int{bits}{lmul}x{fields}_t")),
        None if lanes >= 8 && rng.bool() => {
            plain(Type::Vector(Count::scalable(lanes), Element::BOOL), format!("__rvv_bool{}_t", 64 / lanes))
        }
        None => plain(Type::Vector(Count::scalable(lanes), Element::Int(bits)), format!("__rvv_int{bits}{lmul}_t")),
    }
}

/// `sizes` are those of vectors, in bytes.
pub fn any(rng: &mut Rng, sizes: &[u64], has_scalable: bool) -> Both {
    match rng.u8(..10) {
        0..4 if has_scalable => scalable(rng),
        0..3 | 4 => scalar(rng),
        5 | 6 => record(rng, sizes),
        _ => vector(rng, sizes),
    }
}
