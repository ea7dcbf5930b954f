//! Scalars and vectors spelled as LLVM prints them. Nearly every type is one, and is read here without tokens.
//!
//! Any other spelling, and any fault, is left to the full grammar of types.

use crate::limits;
use crate::types::{Count, Element, Format, Type};

#[derive(Clone, Copy)]
pub struct Simple {
    lanes: Option<Count>,
    element: Element,
}

impl Simple {
    /// The type that `text` starts with, and its length. Whether a longer word starts so is for the caller to see.
    #[inline(always)]
    pub fn read(text: &[u8], pointer_bits: u32) -> Option<(Simple, usize)> {
        let (simple, rest) = if let [b'<', rest @ ..] = text {
            let (scalable, rest) = rest.strip_prefix(b"vscale x ").map_or((false, rest), |rest| (true, rest));
            let (min, rest) = count(rest).filter(|&(min, _)| min <= limits::LANES)?;
            let (element, rest) = element(rest.strip_prefix(b" x ")?, pointer_bits)?;
            (Simple { lanes: Some(Count { min, scalable }), element }, rest.strip_prefix(b">")?)
        } else {
            let (element, rest) = element(text, pointer_bits)?;
            (Simple { lanes: None, element }, rest)
        };
        Some((simple, text.len() - rest.len()))
    }

    #[inline]
    pub fn is(self, ty: &Type) -> bool {
        match (self.lanes, ty) {
            (None, Type::Scalar(element)) => self.element == *element,
            (Some(own), Type::Vector(lanes, element)) => own == *lanes && self.element == *element,
            _ => false,
        }
    }
}

impl From<Simple> for Type {
    #[inline]
    fn from(Simple { lanes, element }: Simple) -> Type {
        match lanes {
            Some(lanes) => Type::Vector(lanes, element),
            None => Type::Scalar(element),
        }
    }
}

/// A number of up to four digits that does not start with 0, and the text after those.
#[inline(always)]
fn count(text: &[u8]) -> Option<(u32, &[u8])> {
    let [first @ b'1'..=b'9', rest @ ..] = text else { return None };
    let (mut value, mut rest) = (u32::from(first - b'0'), rest);
    for _ in 1..4 {
        let [digit @ b'0'..=b'9', after @ ..] = rest else { break };
        (value, rest) = (10 * value + u32::from(digit - b'0'), after);
    }
    Some((value, rest))
}

#[inline(always)]
fn element(text: &[u8], pointer_bits: u32) -> Option<(Element, &[u8])> {
    if let [b'i', rest @ ..] = text {
        return count(rest).filter(|&(bits, _)| bits <= 128).map(|(bits, rest)| (Element::Int(bits), rest));
    }
    let float = |format: Format| Some((Element::Float(format), text.strip_prefix(format.name().as_bytes())?));
    match text.first()? {
        b'p' => Some((Element::Pointer(pointer_bits), text.strip_prefix(b"ptr")?)),
        b'f' => float(Format::Float),
        b'd' => float(Format::Double),
        b'h' => float(Format::Half),
        _ => float(Format::BFloat),
    }
}
