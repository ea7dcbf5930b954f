//! What the checker needs of each register class. It comes from the model, and not from the allocator's tables.

use lanelaw_model::register::{BankId, Class, ClassKind, Register};
use lanelaw_model::target::Target;

pub(super) struct Shape {
    bank: BankId,
    pub kind: ClassKind,
    pub span: u8,
    pub bits: u32,
    /// A bit for the first unit of each register that the class allocates.
    own: u64,
    /// Likewise for all the classes of its bank and span.
    alike: u64,
}

impl Shape {
    pub fn new(target: &Target, class: &Class) -> Shape {
        let firsts = |class: &Class| class.allocatable.iter().fold(0, |all, unit| all | 1 << unit);
        let alike = target.classes.iter().filter(|other| (other.bank, other.span) == (class.bank, class.span));
        let (own, alike) = (firsts(class), alike.fold(0, |all, other| all | firsts(other)));
        Shape { bank: class.bank, kind: class.kind, span: class.span, bits: class.bits.min, own, alike }
    }

    #[inline]
    pub fn allocates(&self, register: Register) -> bool {
        self.is_among(register, self.own)
    }

    /// A move may write any register that some class of the same shape allocates.
    pub fn may_move_to(&self, register: Register) -> bool {
        self.is_among(register, self.alike)
    }

    #[inline]
    fn is_among(&self, register: Register, firsts: u64) -> bool {
        register.bank == self.bank && firsts.checked_shr(register.unit.into()).is_some_and(|rest| rest & 1 == 1)
    }
}
