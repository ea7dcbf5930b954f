//! The goals that work across the lanes of scalable vectors, whose lane counts are known only at run time.
//!
//! A number among their operands is a 64-bit scalar. A masked access is also a goal for fixed registers.

use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::semantics::{Access, Addressing, Move, Op, TypedOp};
use lanelaw_spec::types::{Count, Element};

use super::eval::{Evaluator, Outcome, error};
use super::syntax::Expr;
use super::{Held, MachineRule, Pattern};
use crate::layout::Order;

const NUMBER_BITS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Across {
    /// The number that is so many times `vscale`.
    Count(u32),
    /// `wanted`: how many lanes a loop is given, when so many times `vscale` fit.
    Length(u32),
    /// Each lane is its own number, cut to the lane's width.
    Step,
    /// Its vectors, then its numbers.
    Move(Move),
    /// `start, a, n`: the scalar `start`, combined in order with the first `n` lanes of `a`, which are one at least.
    Fold(TypedOp),
    /// `fields..., address, stride or offsets, mask, n`, as far as it has them. Each lane's address is aligned to its
    /// element, and those of a strided store differ. A load gives one field after another, with poison in the lanes
    /// that it does not read.
    ///
    /// In fixed registers it is masked, of one field side by side or indexed, and has no `n`. Its addresses have any
    /// alignment, its mask has no poison, and a load gives zeros in the lanes that it does not read. Offsets that are
    /// narrower than a pointer are signed, and count elements.
    Access(Access),
}

/// What an operand or a result is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Data,
    /// A vector of the same elements, with any lane count.
    Other,
    Scalar,
    Number,
    Address,
    Offsets,
    Mask,
}

impl Across {
    /// The operands, and the result.
    fn roles(self) -> (Vec<Role>, Option<Role>) {
        use Role::*;
        match self {
            Across::Count(_) => (vec![], Some(Number)),
            Across::Length(_) => (vec![Number], Some(Number)),
            Across::Step => (vec![], Some(Data)),
            Across::Move(Move::Resize) => (vec![Other], Some(Other)),
            Across::Move(Move::Lane) => (vec![Data, Number], Some(Scalar)),
            Across::Move(way) => ([vec![Data; way.arity().0], vec![Number; way.arity().1]].concat(), Some(Data)),
            Across::Fold(_) => (vec![Scalar, Data, Number], Some(Scalar)),
            Across::Access(Access { stores, addressing, fields, masked }) => {
                let by = match addressing {
                    Addressing::Unit => None,
                    Addressing::Strided => Some(Number),
                    Addressing::Indexed => Some(Offsets),
                };
                let stored = vec![Data; if stores { fields as usize } else { 0 }];
                let rest = [Some(Address), by, masked.then_some(Mask), Some(Number)].into_iter().flatten();
                (stored.into_iter().chain(rest).collect(), (!stores).then_some(Data))
            }
        }
    }
}

impl<'a> Evaluator<'a> {
    /// If a goal is an access in fixed registers, which of the operands that have been declared is its address.
    pub(super) fn fixed_address(&self, goal: Across) -> Option<usize> {
        let Across::Access(Access { stores, addressing, fields: 1, masked: true }) = goal else { return None };
        let is_fixed = addressing != Addressing::Strided && self.draft.operands.len() + 1 == goal.roles().0.len();
        is_fixed.then_some(stores.into())
    }

    /// Checks the values of such an access.
    pub(super) fn check_fixed_access(&self, at: Position, rule: &MachineRule, address: usize) -> Outcome<()> {
        let (target, (stored, [place, offsets @ .., mask])) = (self.context.target, rule.operands.split_at(address))
        else {
            unreachable!("it has an address and a mask")
        };
        let [data] = Vec::from_iter(stored.iter().chain(&rule.result))[..] else {
            return error(at, "this goal takes other operands, or has no such result");
        };
        let is_vector = |held: &Held| {
            !target[held.layout.class].bits.scalable
                && !target.is_address(held.layout)
                && held.layout.parts(held.lanes) == 1
        };
        let is_whole =
            |held: &Held| is_vector(held) && held.layout.lane_bits == held.element.bits() && held.layout.lane_bits >= 8;
        let is_placed = place.layout.lanes == Count::ONE && target.is_address(place.layout) == offsets.is_empty();
        let fits = [
            (data, is_whole(data) && (offsets.is_empty() || data.layout.order == Order::InOrder)),
            (place, is_placed && place.element.bits() == target.pointer_bits),
            (mask, is_vector(mask) && mask.element == Element::BOOL),
        ];
        let indices = offsets.iter().map(|held| (held, is_whole(held) && held.element.bits() <= target.pointer_bits));
        match fits.into_iter().chain(indices).find(|(_, fits)| !fits) {
            Some((held, _)) => error(at, format!("`{}` cannot be held like this for this goal", held.name)),
            None => Ok(()),
        }
    }

    /// The goal that a left side spells, with its operands declared, if it is one of these.
    pub(super) fn across(
        &mut self,
        name: &str,
        arguments: &'a [Expr],
        result: Option<Element>,
    ) -> Outcome<Option<Across>> {
        let (goal, operands) = match (name, arguments) {
            ("count", [times]) => (Across::Count(self.power_of_two(times, "a count", 1 << 10)?), &[][..]),
            ("length", [times, wanted @ ..]) => (Across::Length(self.power_of_two(times, "a count", 1 << 10)?), wanted),
            ("step", _) => (Across::Step, arguments),
            ("fold", [op, operands @ ..]) => {
                let spelled = self.word(op, "an operation")?;
                let typed =
                    self.context.operations.get(&*spelled).zip(result).map(|(&op, element)| TypedOp::on(op, element));
                match typed.filter(|typed| typed.is_valid() && typed.op.arity() == 2 && !is_comparison(typed.op)) {
                    Some(typed) => (Across::Fold(typed), operands),
                    None => return error(op.position, format!("`{spelled}` cannot combine these lanes")),
                }
            }
            ("read" | "write" | "read-masked" | "write-masked", [addressing, fields, operands @ ..]) => {
                let kind = match &*self.word(addressing, "unit, strided or indexed")? {
                    "unit" => Addressing::Unit,
                    "strided" => Addressing::Strided,
                    "indexed" => Addressing::Indexed,
                    other => return error(addressing.position, format!("`{other}` is not unit, strided or indexed")),
                };
                let count @ 1..=8 = self.known(fields)? else {
                    return error(fields.position, "there are 1 to 8 fields");
                };
                let (stores, masked) = (name.starts_with("write"), name.ends_with("masked"));
                (Across::Access(Access { stores, addressing: kind, fields: count as u32, masked }), operands)
            }
            _ => match Move::ALL.into_iter().find(|way| way.name() == name) {
                Some(way) => (Across::Move(way), arguments),
                None => return Ok(None),
            },
        };
        for (index, expr) in operands.iter().enumerate() {
            if self.left_side(expr, None)?.0 != Pattern::Operand(index) {
                return error(expr.position, "expected an operand, as in `(a: SHAPE TYPE)`");
            }
        }
        // The fields of a store are written as one operand, whose parts they are.
        if let (Across::Access(Access { stores: true, fields, .. }), Some(first)) = (goal, self.draft.operands.first())
        {
            self.draft.operands.splice(..0, vec![first.clone(); fields as usize - 1]);
        }
        Ok(Some(goal))
    }

    /// Gives each value its lanes, and checks that it can play its part. Gives the lanes of the data.
    pub(super) fn across_lanes(
        &self,
        at: Position,
        goal: Across,
        operands: &mut [Held],
        result: Option<&mut Held>,
    ) -> Outcome<Count> {
        let (wanted, gives) = goal.roles();
        if (wanted.len(), gives.is_some()) != (operands.len(), result.is_some()) {
            return error(at, "this goal takes other operands, or has no such result");
        }
        let is_scalable = |held: &Held| self.context.target[held.layout.class].bits.scalable;
        let mut values: Vec<(&mut Held, Role)> = operands.iter_mut().zip(wanted).chain(result.zip(gives)).collect();
        values.iter_mut().for_each(|(held, _)| held.lanes = held.layout.lanes);
        let data = values.iter().find(|(_, role)| matches!(role, Role::Data | Role::Other));
        let (lanes, bits) = data.map_or((Count::ONE, 0), |(held, _)| (held.lanes, held.element.bits()));
        for (held, role) in &values {
            let (expected_lanes, expected_bits) = match role {
                Role::Data
                    if matches!(goal, Across::Move(Move::Down | Move::Up | Move::Take | Move::Put | Move::Append)) =>
                {
                    (lanes, bits.max(8))
                }
                Role::Data => (Count::scalable(lanes.min), bits.max(8)),
                Role::Other => (held.lanes, bits),
                Role::Scalar => (Count::ONE, bits),
                Role::Number | Role::Address => (Count::ONE, NUMBER_BITS),
                Role::Offsets => (lanes, NUMBER_BITS),
                Role::Mask => (lanes, 1),
            };
            let is_whole = *role == Role::Scalar || held.layout.lane_bits == expected_bits;
            let is_placed = self.context.target.is_address(held.layout) == (*role == Role::Address)
                && is_scalable(held) != matches!(role, Role::Scalar | Role::Number | Role::Address);
            if (held.lanes, held.element.bits()) != (expected_lanes, expected_bits) || !is_whole || !is_placed {
                return error(at, format!("`{}` cannot be held like this for this goal", held.name));
            }
        }
        if let (Across::Access(Access { stores: false, fields, .. }), Some((loaded, _))) = (goal, values.last_mut()) {
            loaded.lanes.min *= fields;
        }
        Ok(lanes)
    }
}

fn is_comparison(op: Op) -> bool {
    matches!(op, Op::ICmp(_) | Op::FCmp(_))
}
