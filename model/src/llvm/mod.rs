//! Machine instructions as LLVM IR, on types that llc has registers for.
//!
//! Most instructions are spelled by running their meaning on unknowns: scalar arithmetic becomes the same arithmetic in
//! IR, and lane movement a shuffle. A target's [`Dialect`] spells the others, mostly as intrinsics.

mod faults;
mod moves;
mod terms;
mod value;
mod view;
mod writer;

use lanelaw_spec::ir::Body;
use lanelaw_spec::types::{Count, Element, Format, Type};

pub(crate) use faults::Use;
pub use faults::{has_vectors, is_miscompiled, is_slow};
pub(crate) use moves::of_bytes;
pub(crate) use value::Origin;
pub use value::Value;
pub use writer::{Access, Writer};

use crate::instruction::{Input, Instruction};
use crate::register::ClassId;
use crate::target::Target;

/// How llc is told of a target, and what it makes of IR there.
#[derive(Clone, Debug)]
pub struct Dialect {
    pub triple: &'static str,
    /// The values of `target-cpu` and `target-features`.
    pub cpu: &'static str,
    pub features: String,
    /// The type of a register of a class that holds lanes of so many bits, and how many of them.
    pub held: fn(&Target, ClassId, u32, Count) -> Type,
    /// Whether llc has a register for a vector type just as it is.
    pub is_legal: fn(&Target, &Type) -> bool,
    /// Whether llc 22 takes values of a type apart, or calls helpers for them, when they are used so.
    pub(crate) is_slow: fn(&Target, &Type, Use) -> bool,
    /// Whether llc 22 is known to get some instruction of a body wrong here, or to fail on it.
    pub(crate) is_miscompiled: fn(&Body) -> bool,
    /// Whether llc 22 gives a frame up after the last block that names a slot, though a later one has the slot's address.
    pub frees_frame_early: bool,
    /// `None` leaves the instruction to its meaning.
    pub(crate) spell: fn(&mut Writer, &Step) -> Option<Value>,
}

/// An instruction, and a value for each of its inputs.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub instruction: &'a Instruction,
    pub inputs: &'a [Value],
}

impl Step<'_> {
    fn classes(&self) -> impl Iterator<Item = ClassId> {
        self.instruction.inputs.iter().filter_map(|input| input.class()).chain(self.class())
    }

    /// Of the output.
    pub(crate) fn class(&self) -> Option<ClassId> {
        self.instruction.output.map(|output| output.class)
    }

    /// The bits of its widest register.
    pub(crate) fn width(&self, target: &Target) -> u32 {
        self.classes().map(|class| target[class].bits.min).max().unwrap_or_default()
    }

    pub(crate) fn address(&self) -> Option<usize> {
        self.instruction.inputs.iter().position(|input| *input == Input::Address)
    }
}

impl Writer<'_> {
    /// Writes what an instruction does, and gives its output. That of a branch is whether it is taken.
    pub fn run(&mut self, step: Step) -> Value {
        (self.target.llvm.spell)(self, &step).unwrap_or_else(|| match step.width(self.target) {
            ..=64 => self.computed(step),
            _ => self.moved(step),
        })
    }
}

/// The type of a whole register, whatever it holds.
pub fn whole(target: &Target, class: ClassId) -> Type {
    let bits = target[class].bits;
    (target.llvm.held)(target, class, bits.min.min(64), Count { min: bits.min.div_ceil(64), ..bits })
}

pub fn int(bits: u32) -> Type {
    Type::Scalar(Element::Int(bits))
}

/// `float` for up to 32 bits, and otherwise `double`.
pub(crate) fn float(bits: u32) -> Type {
    Type::Scalar(Element::Float(if bits <= 32 { Format::Float } else { Format::Double }))
}

/// The vector of `width` bits.
pub(crate) fn packed(width: u32, element: Element) -> Type {
    Type::Vector(Count::fixed(width / element.bits()), element)
}

pub(crate) fn mask(lanes: u32) -> Type {
    packed(lanes, Element::BOOL)
}

/// The element that a word of an instruction's name stands for, such as `i16` or `float`.
pub(crate) fn element(word: &str) -> Option<Element> {
    let format = Format::ALL.into_iter().find(|format| format.name() == word).map(Element::Float);
    format.or_else(|| Some(Element::Int(word.strip_prefix('i')?.parse().ok()?)))
}

/// Of a scalar or a vector.
pub(crate) fn parts(ty: &Type) -> (Count, Element) {
    ty.lanes().zip(ty.element()).expect("a register holds a scalar or a vector")
}

pub(crate) fn size(ty: &Type) -> Count {
    let (lanes, element) = parts(ty);
    Count { min: lanes.min * element.bits(), ..lanes }
}

/// Whether lanes of this element are in the registers of every target.
pub(crate) fn is_ordinary(element: Element) -> bool {
    matches!(
        element,
        Element::Int(8 | 16 | 32 | 64) | Element::Pointer(_) | Element::Float(Format::Float | Format::Double)
    )
}

pub(crate) fn is_half(ty: &Type) -> bool {
    ty.element() == Some(Element::Float(Format::Half))
}

/// Whether a vector's lanes are integers that no register has, and more than a mask's.
pub(crate) fn has_odd_lanes(ty: &Type) -> bool {
    matches!(*ty, Type::Vector(_, element @ Element::Int(2..)) if !is_ordinary(element))
}
