//! Loads and stores of any lane count, from the rules for the sizes that the target has.
//!
//! A store touches the value's bytes and no others. A load reads past them only within an aligned block that it
//! reads anyway, where it cannot fault.

use crate::build::{Arguments, Builder};
use crate::ssa::{Address, Memory, Operand};
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape;
use lanelaw_model::rule::Goal;
use lanelaw_model::vectorwise::index;

use smallvec::{SmallVec, smallvec};

use super::{Held, Parts, Planner};
use crate::select::catalog::Machine;
use crate::select::{Pick, Ty};

/// One access, to the lanes from `first` on.
struct Piece<'c> {
    rule: &'c Machine,
    first: u32,
    /// Where the part's live lanes end. A rule that takes a length stops there.
    end: u32,
}

/// The value that a load or store rule moves.
pub fn moved(rule: &Machine) -> &lanelaw_model::rule::Held {
    rule.statement.result.as_ref().unwrap_or(&rule.statement.operands[0])
}

impl Piece<'_> {
    fn lanes(&self) -> std::ops::Range<u32> {
        let end = self.first + moved(self.rule).lanes.min;
        self.first..if self.rule.statement.takes_length { end.min(self.end) } else { end }
    }

    fn offset(&self) -> u32 {
        self.first * moved(self.rule).element.bits() / 8
    }

    fn alignment(&self, memory: Memory) -> u32 {
        reshape::run(reshape::alignment_at, [memory.align, self.offset()])
    }

    fn apply(&self, builder: &mut Builder, memory: Memory, value: Option<Operand>, at: Operand) -> Parts {
        let at = crate::build::address(at);
        let at = Operand::Address(Address { offset: at.offset.wrapping_add(self.offset().into()), ..at });
        let inputs = &[value.unwrap_or(at), at][usize::from(value.is_none())..];
        let memory = Some(Memory { align: self.alignment(memory), ..memory });
        builder.apply(
            &self.rule.statement.sequence,
            Arguments { inputs, constants: &[index(self.lanes().len() as u32)], memory },
        )
    }
}

impl<'c> Planner<'c> {
    pub(super) fn load(&self, builder: &mut Builder, ty: Ty, to: Layout, memory: Memory, at: Operand) -> Option<Parts> {
        let bytes = (ty.size() / 8) as u32;
        let readable =
            if memory.volatile { bytes } else { reshape::run(reshape::readable_bytes, [bytes, memory.align]) };
        let rules = self.catalog.moves(ty.bits).loads.get(&to)?;
        let mut part = |part: u32| {
            let (live, pieces) = self.pieces(rules, ty, to, part, memory, readable)?;
            if let [only] = &pieces[..] {
                return Some(only.apply(builder, memory, None, at)[0]);
            }
            let loaded = Vec::from_iter(pieces.iter().map(|piece| piece.apply(builder, memory, None, at)));
            let pick = |lane| {
                let operand = pieces.iter().position(|piece| piece.lanes().contains(&lane))?;
                Some(Pick::Lane { operand: operand as u32, lane: lane - pieces[operand].first })
            };
            let picks: Vec<Pick> = live.map(pick).collect::<Option<_>>()?;
            let from = pieces.iter().map(|piece| moved(piece.rule).layout).max_by_key(|layout| layout.lanes)?;
            self.gather(builder, ty.bits, to, &picks, from, &Vec::from_iter(loaded.iter().map(|parts| &parts[..])))
        };
        let mut parts = Parts::new();
        for number in 0..to.parts(ty.lanes) as u32 {
            parts.push(part(number)?);
        }
        Some(parts)
    }

    pub(super) fn store(
        &self,
        builder: &mut Builder,
        from: &Held,
        memory: Memory,
        parts: &[Operand],
        at: Operand,
    ) -> Option<()> {
        let Held { ty, layout, .. } = *from;
        let rules = self.catalog.moves(ty.bits).stores.get(&layout)?;
        for (part, &register) in (0..).zip(parts) {
            let (live, pieces) = self.pieces(rules, ty, layout, part, memory, (ty.size() / 8) as u32)?;
            for piece in pieces {
                let mut value = register;
                if piece.first > live.start {
                    let picks: Vec<Pick> =
                        piece.lanes().map(|lane| Pick::Lane { operand: 0, lane: lane - live.start }).collect();
                    value = self.gather(builder, ty.bits, moved(piece.rule).layout, &picks, layout, &[&[register]])?;
                }
                piece.apply(builder, memory, Some(value), at);
            }
        }
        Some(())
    }

    /// The live lanes of one part, and accesses that cover them without going past `limit` bytes.
    fn pieces(
        &self,
        rules: &'c [Machine],
        ty: Ty,
        layout: Layout,
        part: u32,
        memory: Memory,
        limit: u32,
    ) -> Option<(std::ops::Range<u32>, SmallVec<[Piece<'c>; 2]>)> {
        let start = part * layout.lanes.min;
        let end = start + reshape::run(reshape::live_lanes, [ty.lanes.min, layout.lanes.min, part]);
        let is_aligned = |piece: &Piece| piece.alignment(memory) >= needed_alignment(piece.rule);
        if ty.lanes.scalable {
            let whole =
                rules.iter().filter(|rule| moved(rule).lanes == ty.lanes).map(|rule| Piece { rule, first: 0, end });
            return whole.into_iter().find(is_aligned).map(|piece| (start..end, smallvec![piece]));
        }

        let (mut next, mut pieces) = (start, SmallVec::new());
        while next < end {
            let from_here = || rules.iter().map(|rule| Piece { rule, first: next, end }).filter(is_aligned);
            let reaches_end = |piece: &Piece| piece.lanes().end >= end && piece.lanes().end * ty.bits / 8 <= limit;
            let stays_in_part = |piece: &Piece| piece.lanes().end <= start + layout.lanes.min;
            // The last piece may go back over lanes that are done: seven bytes are four and four.
            let overlapping = rules.iter().filter_map(|rule| {
                let first = end.checked_sub(moved(rule).lanes.min)?;
                ((start..next).contains(&first) && !memory.volatile).then_some(Piece { rule, first, end })
            });
            let last = from_here()
                .filter(stays_in_part)
                .find(reaches_end)
                .or_else(|| overlapping.into_iter().find(is_aligned));
            let longest =
                || from_here().filter(|piece| piece.lanes().end < end).min_by_key(|piece| end - piece.lanes().end);
            let piece = last.or_else(longest)?;
            next = piece.lanes().end;
            pieces.push(piece);
        }
        Some((start..end, pieces))
    }
}

pub fn needed_alignment(rule: &Machine) -> u32 {
    match rule.statement.goal {
        Goal::Load { align } | Goal::Store { align } => align,
        _ => 1,
    }
}
