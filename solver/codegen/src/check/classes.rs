//! What the checker needs of each register class. It comes from the model, and not from the allocator's tables.

use lanelaw_model::register::{Class, ClassKind, Register};
use lanelaw_model::target::Target;

use crate::units::{Numbering, Unit, Units};

pub(super) struct Shape {
    pub kind: ClassKind,
    pub span: u8,
    pub bits: u32,
    /// The first unit of each register that the class allocates.
    pub own: Units,
    /// Likewise for all the classes of its bank and span.
    alike: Units,
}

impl Shape {
    pub fn new(target: &Target, units: Numbering, class: &Class) -> Shape {
        let firsts = |class: &Class| {
            class.allocatable.iter().fold(0, |all, &unit| all | units.set(&[Register { bank: class.bank, unit }]))
        };
        let alike = target.classes.iter().filter(|other| (other.bank, other.span) == (class.bank, class.span));
        let (own, alike) = (firsts(class), alike.fold(0, |all, other| all | firsts(other)));
        Shape { kind: class.kind, span: class.span, bits: class.bits.min, own, alike }
    }

    /// A move may write any register that some class of the same shape allocates.
    pub fn may_move_to(&self, register: Unit) -> bool {
        register.is_in(self.alike)
    }
}
