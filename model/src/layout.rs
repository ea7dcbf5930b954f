//! Layouts: how the lanes of a value sit in registers.
//!
//! A layout describes one register. A value takes as many as its lanes need, in order, so one layout serves every
//! lane count: a long value is *split*, a short one is *widened* by padding lanes, one lane a register is
//! *scalarized*, and lanes wider than the element *promote* it. Layouts hold bits; `float` and `i32` share them.
//!
//! Padding lanes, poison lanes and the bits past the last lane may hold anything, whatever the fill. No rule lets
//! one lane spoil another.

use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use crate::register::ClassId;
use crate::reshape;

/// What the spare bits of a promoted lane hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Fill {
    /// Anything, above the element. A lane with no spare bits always has this fill.
    Any,
    Zero,
    /// Copies of the element's top bit: for a mask, all-ones lanes.
    Sign,
    /// Anything, *below* the element: for a mask, the sign bit only.
    Top,
}

/// Which lane sits where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Order {
    InOrder,
    /// Registers come in twos: the even lanes in one, and the odd lanes in the next.
    Apart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Layout {
    pub class: ClassId,
    /// The lanes of one register, a power of two, from bit 0 up.
    pub lanes: Count,
    pub lane_bits: u32,
    pub fill: Fill,
    pub order: Order,
}

/// A way to put lanes in a class, which rules name: `xmm i16 in 32 zero` is a layout of the shape `xmm`.
#[derive(Clone, Debug)]
pub struct Shape {
    pub name: &'static str,
    pub class: ClassId,
    /// `None` for as many as fill the register.
    pub lanes: Option<Count>,
    pub lane_bits: Vec<u32>,
    pub order: Order,
}

impl Fill {
    pub const ALL: [Fill; 4] = [Fill::Any, Fill::Zero, Fill::Sign, Fill::Top];

    pub const fn name(self) -> &'static str {
        match self {
            Fill::Any => "any",
            Fill::Zero => "zero",
            Fill::Sign => "sign",
            Fill::Top => "top",
        }
    }

    /// A lane of `lane_bits` that holds `element`. `spare` gives the bits that may be anything.
    pub fn encode(self, element: Term, lane_bits: u32, spare: impl FnOnce(u32) -> Term) -> Term {
        match (self, lane_bits - element.width()) {
            (_, 0) => element,
            (Fill::Any, width) => spare(width).concat(element),
            (Fill::Zero, _) => element.zext(lane_bits),
            (Fill::Sign, _) => element.sext(lane_bits),
            (Fill::Top, width) => element.concat(spare(width)),
        }
    }

    /// The element of `bits` bits in `lane`, and whether the spare bits are as this fill says.
    pub fn decode(self, lane: Term, bits: u32) -> (Term, Term) {
        let element = if self == Fill::Top { lane.high(bits) } else { lane.trunc(bits) };
        match self {
            Fill::Any | Fill::Top => (element, Term::TRUE),
            Fill::Zero | Fill::Sign => (element, lane.equals(self.encode(element, lane.width(), |_| element))),
        }
    }
}

impl Layout {
    /// How many registers hold a run of consecutive lanes between them.
    fn group(self) -> u32 {
        if self.order == Order::Apart { 2 } else { 1 }
    }

    /// The lanes of the fewest registers that the layout can take.
    pub fn span(self) -> Count {
        Count { min: self.lanes.min * self.group(), ..self.lanes }
    }

    /// The registers that a value of `lanes` lanes takes.
    #[inline]
    pub fn parts(self, lanes: Count) -> usize {
        (reshape::run(reshape::parts, [lanes.min, self.span().min]) * self.group()) as usize
    }

    /// The register that has a lane, and where in it, when a register has `per_part` lanes.
    #[inline]
    pub fn place(self, lane: u32, per_part: u32) -> (usize, usize) {
        let group = self.group();
        let run = reshape::run(reshape::part_of, [lane, per_part * group]);
        let within = reshape::run(reshape::index_in_part, [lane, per_part * group]);
        ((run * group + within % group) as usize, (within / group) as usize)
    }

    /// The same lanes with another fill, for an element of `bits` bits.
    pub fn filled(self, fill: Fill, bits: u32) -> Layout {
        Layout { fill: if bits == self.lane_bits { Fill::Any } else { fill }, ..self }
    }

    /// If the registers hold a value's bits just as memory does, how many each holds.
    ///
    /// Two such layouts of one class, with the same answer, differ only in type: a `bitcast` between them is free.
    pub fn packed_bits(self, lanes: Count, bits: u32) -> Option<u32> {
        let packed =
            (self.fill, self.order) == (Fill::Any, Order::InOrder) && (bits == self.lane_bits || lanes == Count::ONE);
        packed.then(|| bits * lanes.min.min(self.lanes.min))
    }
}
