//! What a register holds, as far as the IR is concerned.

use std::fmt;
use std::rc::Rc;

use lanelaw_spec::ir::Constant;
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::text::spell_constant;
use lanelaw_spec::types::Type;

use super::{int, parts, size};

/// The lowest bits of a register. Above an integer or a fixed mask there are zeros, and above a vector anything.
///
/// It is displayed with its type, and is an operand once it has been [viewed](super::Writer::view) at one.
#[derive(Clone)]
pub struct Value(Rc<(Type, String, Origin)>);

/// What lets a view skip the casts that a value has been through.
#[derive(Clone)]
pub(crate) enum Origin {
    Unknown,
    /// A constant, which takes any type.
    Bytes(Vec<u8>),
    /// Flags and the like, which are written only as far as they are read.
    Term(Term),
    /// It starts with all the bits of another.
    Widened(Value),
    /// A bitwise operation, which can be done again on fewer bits.
    Logic(&'static str, [Value; 2]),
    /// Another with a part put in, from this lane on.
    Put(Value, Value, u32),
}

impl Value {
    pub fn new(ty: Type, text: impl Into<String>) -> Value {
        Value(Rc::new((ty, text.into(), Origin::Unknown)))
    }

    pub(crate) fn with(&self, origin: Origin) -> Value {
        Value(Rc::new((self.ty().clone(), self.text().into(), origin)))
    }

    /// What an instruction with no output gives.
    pub(super) fn nothing() -> Value {
        Value::new(Type::Void, "")
    }

    pub fn bytes(bytes: &[u8]) -> Value {
        Value::nothing().with(Origin::Bytes(bytes.into()))
    }

    pub fn number(bits: u32, number: u64) -> Value {
        Value::literal(&int(bits), &number.to_le_bytes())
    }

    pub fn term(term: Term) -> Value {
        Value::nothing()
            .with(term.value().map_or(Origin::Term(term), |value| Origin::Bytes(value.to_le_bytes().into())))
    }

    /// `undef` and not poison, which a cast to wider lanes would spread to the bits that matter.
    pub fn any(ty: &Type) -> Value {
        Value::new(ty.clone(), "undef")
    }

    pub(crate) fn splat(ty: &Type, lane: u64) -> Value {
        let (lanes, element) = parts(ty);
        let bits = Bits::from_iter((0..lanes.min).map(|_| Term::constant(element.bits(), lane.into())));
        Value::literal(ty, &bits.to_bytes().expect("the lanes are constant"))
    }

    /// The constant of a fixed size that has these bytes, and zeros after them.
    pub(crate) fn literal(ty: &Type, bytes: &[u8]) -> Value {
        let bits = Bits::from_bytes(bytes).resize(size(ty).min);
        let lanes = bits.lanes(parts(ty).1.bits()).into_iter().filter_map(Term::value);
        let constant = match &Vec::from_iter(lanes.map(Constant::Bits))[..] {
            [only] if matches!(ty, Type::Scalar(_)) => only.clone(),
            lanes if lanes.iter().all(|lane| *lane == Constant::Bits(0)) => Constant::Zero,
            lanes if lanes.iter().all(|lane| *lane == lanes[0]) => Constant::Splat(lanes[0].clone().into()),
            lanes => Constant::List(lanes.into()),
        };
        Value::new(ty.clone(), spell_constant(ty, &constant)).with(Origin::Bytes(bits.to_bytes().unwrap_or_default()))
    }

    pub fn ty(&self) -> &Type {
        &self.0.0
    }

    /// Without its type.
    pub fn text(&self) -> &str {
        &self.0.1
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.0.2
    }

    /// Of an immediate.
    pub(crate) fn known(&self) -> u64 {
        let Origin::Bytes(bytes) = self.origin() else { unreachable!("an immediate is a constant") };
        bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty(), self.text())
    }
}
