//! The names of vector variants, such as `_ZGVdN8v_sinf`, on x86 and RISC-V, and the signatures that they stand for.

use crate::ir::{Parameter, Signature};
use crate::types::{Count, Element, Type};

const PREFIX: &str = "_ZGV";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    /// `b`, `c`, `d` and `e`: the bytes of a register of floats, and of one of integers.
    X86 { float_bytes: u32, integer_bytes: u32 },
    /// `r`, with the largest LMUL in eighths.
    RiscV { eighths: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub isa: Isa,
    pub is_masked: bool,
    /// `None` for scalable vectors.
    pub lanes: Option<u32>,
    /// Whether each parameter becomes a vector. Uniform and linear ones stay as they are, but for a reference to a linear
    /// value, of which each lane has its own.
    pub parameters: Vec<bool>,
    pub scalar: String,
}

/// Whether a name is of a vector variant. C++'s guard variables start the same way, and go on with no small letter.
pub fn is_named(name: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|rest| rest.starts_with(|letter: char| letter.is_ascii_lowercase()))
}

/// Takes the digits at the start of `text`.
fn number(text: &mut &str) -> Option<u32> {
    let (digits, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    *text = rest;
    digits.parse().ok()
}

fn letter(text: &mut &str) -> Option<char> {
    let first = text.chars().next()?;
    *text = &text[first.len_utf8()..];
    Some(first)
}

impl Variant {
    pub fn decode(name: &str) -> Result<Variant, String> {
        Variant::with_kinds(name).map(|decoded| decoded.0)
    }

    /// With each parameter's letter.
    fn with_kinds(name: &str) -> Result<(Variant, Vec<char>), String> {
        let bad = |what: &str| format!("`{name}` is not the name of a vector variant: expected {what}");
        let text = &mut name.strip_prefix(PREFIX).ok_or_else(|| bad(PREFIX))?;
        let x86 = |float_bytes, integer_bytes| Isa::X86 { float_bytes, integer_bytes };
        let isa = match letter(text) {
            Some('b') => x86(16, 16),
            Some('c') => x86(32, 16),
            Some('d') => x86(32, 32),
            Some('e') => x86(64, 64),
            Some('r') => {
                let place = letter(text).and_then(|lmul| "eqh1248".find(lmul));
                Isa::RiscV { eighths: 1 << place.ok_or_else(|| bad("an LMUL after `r`"))? }
            }
            _ => return Err(bad("`b`, `c`, `d` or `e` for x86, or `r` for RISC-V")),
        };
        let is_masked = letter(text).filter(|mask| "MN".contains(*mask)).ok_or_else(|| bad("`N` or `M`"))? == 'M';
        let lanes = number(text);
        let is_counted = lanes.is_some_and(|lanes| (1..=crate::limits::LANES).contains(&lanes));
        if !(is_counted || lanes.is_none() && matches!(isa, Isa::RiscV { .. }) && letter(text) == Some('x')) {
            return Err(bad("a lane count"));
        }
        let mut kinds = Vec::new();
        loop {
            match letter(text) {
                Some('_') if !text.is_empty() => {
                    let parameters = kinds.iter().map(|kind| matches!(kind, 'v' | 'L')).collect();
                    return Ok((Variant { isa, is_masked, lanes, parameters, scalar: text.to_string() }, kinds));
                }
                Some(kind @ ('v' | 'u')) => kinds.push(kind),
                Some(kind @ ('l' | 'R' | 'L' | 'U')) => {
                    *text = text.strip_prefix(['n', 's']).unwrap_or(text);
                    number(text);
                    kinds.push(kind);
                }
                Some('a') if !kinds.is_empty() && number(text).is_some() => {}
                _ => return Err(bad("`v`, `u` or `l` for each parameter, and then `_` and a name")),
            }
        }
    }

    /// The scalar signature that is likeliest: floats or doubles, whichever fill a register.
    pub fn likely_scalar(&self) -> Signature {
        use crate::types::Format::{Double, Float};
        let is_double =
            matches!((self.isa, self.lanes), (Isa::X86 { float_bytes, .. }, Some(lanes)) if float_bytes == 8 * lanes);
        let float = Type::Scalar(Element::Float(if is_double { Double } else { Float }));
        Signature::new(float.clone(), vec![float; self.parameters.len()])
    }

    /// The same for a name, which also tells the linear parameters. None is a float, and most are pointers.
    pub fn likely_scalar_of(name: &str) -> Result<Signature, String> {
        let (variant, kinds) = Variant::with_kinds(name)?;
        let mut scalar = variant.likely_scalar();
        let linear = scalar.parameters.iter_mut().zip(kinds).filter(|(_, kind)| !matches!(kind, 'v' | 'u'));
        linear.for_each(|(parameter, _)| parameter.ty = Type::Scalar(Element::Pointer(64)));
        Ok(scalar)
    }

    /// The signature of this variant of a scalar function.
    pub fn signature(&self, scalar: &Signature) -> Result<Signature, String> {
        let types = Vec::from_iter(scalar.parameters.iter().map(|parameter| &parameter.ty));
        if types.len() != self.parameters.len() {
            return Err(format!(
                "the name has {} parameters, and the scalar function {}",
                self.parameters.len(),
                types.len()
            ));
        }
        let vectors = types.iter().zip(&self.parameters).filter(|(_, is_vector)| **is_vector).map(|(ty, _)| *ty);
        let widened = [&scalar.result.ty].into_iter().filter(|ty| **ty != Type::Void).chain(vectors);
        let element = |ty: &Type| {
            if let Type::Scalar(element) = *ty { Ok(element) } else { Err(format!("`{ty}` cannot be a lane")) }
        };
        let elements = widened.map(element).collect::<Result<Vec<Element>, String>>()?;
        let widest = elements.iter().map(|element| element.bits()).max().unwrap_or(32);
        let lanes = match (self.lanes, self.isa) {
            (Some(lanes), _) => Count::fixed(lanes),
            (None, Isa::RiscV { eighths }) if 8 * eighths >= widest => Count::scalable(8 * eighths / widest),
            _ => return Err(format!("its LMUL holds no lane of {widest} bits")),
        };
        // On x86 a vector that overflows a register is several arguments, and a bool takes a byte.
        let parts = |element: Element| {
            let is_byte = element == Element::BOOL && matches!(self.isa, Isa::X86 { .. });
            let element = if is_byte { Element::Int(8) } else { element };
            let most = match self.isa {
                Isa::X86 { float_bytes, .. } if element.format().is_some() => 8 * float_bytes / element.bits(),
                Isa::X86 { integer_bytes, .. } => 8 * integer_bytes / element.bits().max(8),
                Isa::RiscV { .. } => lanes.min,
            };
            vec![Type::Vector(Count { min: lanes.min.min(most), ..lanes }, element); lanes.min.div_ceil(most) as usize]
        };
        let plain = |element| parts(element).into_iter().map(Parameter::from);
        let each = |(given, &is_vector): (&Parameter, &bool)| {
            given.ty.element().filter(|_| is_vector).map_or(vec![given.clone()], |element| plain(element).collect())
        };
        let mut parameters = Vec::from_iter(scalar.parameters.iter().zip(&self.parameters).flat_map(each));
        let characteristic = elements.first().copied().unwrap_or(Element::Int(32));
        match self.isa {
            _ if !self.is_masked => {}
            Isa::RiscV { .. } => parameters.insert(0, Parameter::from(Type::Vector(lanes, Element::BOOL))),
            Isa::X86 { float_bytes: 64, .. } => {
                let bits = Type::Scalar(Element::Int(if characteristic.bits() <= 8 { 64 } else { 32 }));
                parameters.extend(parts(characteristic).iter().map(|_| Parameter::from(bits.clone())));
            }
            Isa::X86 { .. } => parameters.extend(plain(characteristic)),
        }
        let result = match scalar.result.ty.element().map(parts).as_deref() {
            None => Type::Void,
            Some([whole]) => whole.clone(),
            Some(several) => Type::Array(several.len() as u64, Box::new(several[0].clone())),
        };
        let convention = matches!(self.isa, Isa::RiscV { .. })
            .then(|| if lanes.scalable { "riscv_vector_cc" } else { "riscv_vls_cc" }.into());
        Ok(Signature { convention, parameters, ..Signature::new(result, []) })
    }

    /// The scalar signature that `vector` would be this variant of, as far as its types tell.
    pub fn scalar_of(&self, vector: &Signature) -> Option<Signature> {
        let lane = |ty: &Type| ty.leaves().first().and_then(|leaf| leaf.1.element()).map_or(Type::Void, Type::Scalar);
        let skipped = usize::from(self.is_masked && matches!(self.isa, Isa::RiscV { .. }));
        let mut types = vector.parameters.iter().skip(skipped).map(|parameter| &parameter.ty);
        let scalar = |&is_vector: &bool| {
            let ty = types.next()?;
            let parts = self
                .lanes
                .zip(ty.lanes())
                .filter(|_| is_vector && matches!(ty, Type::Vector(..)))
                .map_or(1, |(all, own)| all.div_ceil(own.min));
            types.by_ref().take(parts as usize - 1).for_each(drop);
            Some(lane(ty))
        };
        Some(Signature::new(
            lane(&vector.result.ty),
            self.parameters.iter().map(scalar).collect::<Option<Vec<Type>>>()?,
        ))
    }
}
