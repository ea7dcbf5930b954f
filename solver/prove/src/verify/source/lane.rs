//! A lane of the source's, or a byte of its memory, and how values lie in bytes.

use lanelaw_spec::interpret::Scale;
use lanelaw_spec::semantics;
use lanelaw_spec::term::{Bits, Node, Term};
use lanelaw_spec::types::Type;

/// Every open choice has been made, but for the bits of the two masks, which may be anything.
#[derive(Clone, Copy, PartialEq)]
pub struct Lane {
    pub bits: Term,
    pub poison: Term,
    /// An operation takes `bits` for these, which is one of the values that it may.
    pub undef: Term,
}

/// Whether any bit is set.
fn any(mask: Term) -> Term {
    match mask.node() {
        Node::Concat(high, low) => any(high) | any(low),
        Node::SignExtend(short) => any(short),
        Node::Select(condition, a, b) => condition.select(any(a), any(b)),
        _ => !mask.is(0),
    }
}

impl Lane {
    pub fn exactly(bits: Term) -> Lane {
        Lane { bits, poison: bits.like(0), undef: bits.like(0) }
    }

    pub fn poison(width: u32) -> Lane {
        Lane::exactly(Term::constant(width, 0)).poisoned_if(Term::TRUE)
    }

    pub fn undef(bits: Term) -> Lane {
        Lane { undef: bits.like(u128::MAX), ..Lane::exactly(bits) }
    }

    pub fn is_poison(self) -> Term {
        any(self.poison)
    }

    pub fn poisoned_if(self, condition: Term) -> Lane {
        Lane { poison: self.poison | condition.sext(self.bits.width()), ..self }
    }

    pub fn map(self, map: impl Fn(Term) -> Term) -> Lane {
        Lane { bits: map(self.bits), poison: map(self.poison), undef: map(self.undef) }
    }

    /// This lane where the condition holds, and the other elsewhere.
    pub fn if_else(self, condition: Term, other: Lane) -> Lane {
        let pick = |field: fn(Lane) -> Term| condition.select(field(self), field(other));
        Lane { bits: pick(|it| it.bits), poison: pick(|it| it.poison), undef: pick(|it| it.undef) }
    }

    /// As the semantics takes it.
    pub fn operand(self) -> semantics::Lane {
        semantics::Lane::exactly(self.bits).poisoned_if(self.is_poison())
    }
}

const FIELDS: [fn(&Lane) -> Term; 3] = [|lane| lane.bits, |lane| lane.poison, |lane| lane.undef];

/// The bytes that a store of the value writes. Padding is undefined.
pub fn pack(scale: Scale, ty: &Type, value: &[Lane]) -> Vec<Lane> {
    let (mut pieces, mut end) = (Vec::new(), 0);
    let gap =
        |bits: u64| (0..bits).step_by(64).map(move |low| Lane::undef(Term::constant((bits - low).min(64) as u32, 0)));
    for ((start, element), &lane) in scale.positions(ty).into_iter().zip(value) {
        pieces.extend(gap(start - end).chain([lane]));
        end = start + u64::from(element.bits());
    }
    pieces.extend(gap(8 * scale.store_size(ty) - end));
    let [bits, poison, undef] = FIELDS.map(|field| pieces.iter().map(field).collect::<Bits>().lanes(8));
    (0..bits.len()).map(|index| Lane { bits: bits[index], poison: poison[index], undef: undef[index] }).collect()
}

/// The value that a load from the bytes gives. One poison bit poisons its lane.
pub fn unpack(scale: Scale, ty: &Type, bytes: &[Lane]) -> Vec<Lane> {
    let spread = |lane: Lane| Lane { poison: lane.bits.like(0), ..lane }.poisoned_if(lane.is_poison());
    regroup(scale, ty, bytes).into_iter().map(spread).collect()
}

/// The same bits as lanes of a type, of which each is poison only where it was.
pub fn regroup(scale: Scale, ty: &Type, bytes: &[Lane]) -> Vec<Lane> {
    let lane = |(start, element): (u64, lanelaw_spec::types::Element)| {
        let own = &bytes[start as usize / 8..(start + u64::from(element.bits())).div_ceil(8) as usize];
        let [bits, poison, undef] =
            FIELDS.map(|field| own.iter().map(field).collect::<Bits>().slice(start as u32 % 8, element.bits()).term());
        Lane { bits, poison, undef }
    };
    scale.positions(ty).into_iter().map(lane).collect()
}
