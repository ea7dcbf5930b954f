//! Loads and stores of any lane count, from the rules for the sizes that the target has.
//!
//! A store touches the value's bytes and no others. A load reads past them only within an aligned block that it
//! reads anyway, where it cannot fault.

use std::ops::Range;
use std::sync::OnceLock;

use crate::build::{Arguments, Builder, Operands, Parts, Stencil};
use crate::ssa::{Address, Memory, Operand};
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape;
use lanelaw_model::rule::{self, Goal};
use lanelaw_model::vectorwise::index;
use lanelaw_spec::types::Count;

use super::{Held, Planner};
use crate::select::catalog::Machine;
use crate::select::{Catalog, Pick, Ty};

/// A load or store rule, with what choosing it looks at.
pub struct Mover {
    /// Of the value that it moves.
    lanes: Count,
    layout: Layout,
    takes_length: bool,
    align: u32,
    stencil: Stencil,
    rule: Machine,
}

/// A load or a store of a whole value.
struct Access<'c> {
    catalog: &'c Catalog,
    /// For each of the catalog's rules, the cheapest first. The dear ones are long, and seldom need decoding.
    movers: &'c [OnceLock<Mover>],
    stores: bool,
    ty: Ty,
    layout: Layout,
    memory: Memory,
    at: Address,
    /// No piece goes past so many bytes.
    limit: u32,
}

/// What one rule does of an access: the lanes from `first` up to `end`.
#[derive(Clone, Copy)]
struct Piece<'c> {
    rule: &'c Mover,
    first: u32,
    end: u32,
}

/// The value that a load or store rule moves.
pub fn moved(rule: &Machine) -> &rule::Held {
    rule.statement.result.as_ref().unwrap_or(&rule.statement.operands[0])
}

fn rules(catalog: &Catalog, stores: bool, bits: u32, layout: Layout) -> &[Machine] {
    let moves = catalog.moves(bits);
    if stores { &moves.stores } else { &moves.loads }.get(&layout).map_or(&[], Vec::as_slice)
}

impl<'c> Access<'c> {
    #[inline(always)]
    fn new(catalog: &'c Catalog, stores: bool, ty: Ty, layout: Layout, memory: Memory, at: Operand) -> Access<'c> {
        let unread = || Vec::from_iter(rules(catalog, stores, ty.bits, layout).iter().map(|_| OnceLock::new()));
        let (movers, bytes) = (catalog.movers.get(&(stores, ty.bits, layout), unread), (ty.size() / 8) as u32);
        let is_exact = stores || memory.volatile;
        let limit = if is_exact { bytes } else { reshape::run(reshape::readable_bytes, [bytes, memory.align]) };
        Access { catalog, movers, stores, ty, layout, memory, at: crate::build::address(at), limit }
    }

    #[cold]
    fn mover(&self, index: usize) -> Mover {
        let rule = &rules(self.catalog, self.stores, self.ty.bits, self.layout)[index];
        Mover {
            lanes: moved(rule).lanes,
            layout: moved(rule).layout,
            takes_length: rule.statement.takes_length,
            align: needed_alignment(rule),
            stencil: Stencil::new(self.catalog.target, &rule.statement.sequence, &[]),
            rule: rule.clone(),
        }
    }

    /// The lanes of a part that belong to the value.
    fn live(&self, part: u32) -> Range<u32> {
        let start = part * self.layout.lanes.min;
        start..start + reshape::run(reshape::live_lanes, [self.ty.lanes.min, self.layout.lanes.min, part])
    }

    fn offset(&self, lane: u32) -> u32 {
        lane * self.ty.bits / 8
    }

    fn alignment(&self, lane: u32) -> u32 {
        reshape::run(reshape::alignment_at, [self.memory.align, self.offset(lane)])
    }

    /// What a rule does from `first` on, if that is aligned as it needs. One that takes a length stops at `end`.
    #[inline(always)]
    fn by(&self, rule: &'c Mover, first: u32, end: u32) -> Option<Piece<'c>> {
        let whole = first + rule.lanes.min;
        let piece = Piece { rule, first, end: if rule.takes_length { whole.min(end) } else { whole } };
        (self.alignment(first) >= rule.align).then_some(piece)
    }

    /// The piece that goes on with the live lanes of a part, of which those before `next` are done.
    #[inline(always)]
    fn piece(&self, &Range { start, end }: &Range<u32>, next: u32) -> Option<Piece<'c>> {
        let rules = || self.movers.iter().enumerate().map(|(index, mover)| mover.get_or_init(|| self.mover(index)));
        if self.ty.lanes.scalable {
            return rules().filter(|rule| rule.lanes == self.ty.lanes).find_map(|rule| self.by(rule, 0, end));
        }
        let from_here = || rules().filter_map(|rule| self.by(rule, next, end));
        let is_last = |piece: &Piece| {
            (end..=start + self.layout.lanes.min).contains(&piece.end) && self.offset(piece.end) <= self.limit
        };
        // The last piece may go back over lanes that are done: seven bytes are four and four.
        let overlapping = |rule: &'c Mover| {
            let first = end.checked_sub(rule.lanes.min)?;
            self.by(rule, first, end).filter(|_| (start..next).contains(&first) && !self.memory.volatile)
        };
        let longest = || from_here().filter(|piece| piece.end < end).min_by_key(|piece| end - piece.end);
        from_here().find(is_last).or_else(|| rules().find_map(overlapping)).or_else(longest)
    }

    /// Appends a piece that stores a value, or that adds what it loads to `results`.
    #[inline(always)]
    fn apply(&self, builder: &mut Builder, piece: Piece, value: Option<Operand>, results: &mut Vec<Operand>) {
        let offset = self.at.offset.wrapping_add(self.offset(piece.first).into());
        let at = Operand::Address(Address { offset, ..self.at });
        let inputs = &[value.unwrap_or(at), at][usize::from(value.is_none())..];
        let memory = Some(Memory { align: self.alignment(piece.first), ..self.memory });
        let arguments = Arguments { inputs, constants: &[index(piece.end - piece.first)], memory };
        let Mover { rule, stencil, .. } = piece.rule;
        arguments.to(&rule.statement.sequence, stencil, |application| builder.append(application, results));
    }
}

impl<'c> Planner<'c> {
    pub(super) fn load(
        &self,
        builder: &mut Builder,
        ty: Ty,
        to: Layout,
        memory: Memory,
        at: Operand,
        results: &mut Vec<Operand>,
    ) -> Option<()> {
        let access = Access::new(self.catalog, false, ty, to, memory, at);
        for part in 0..to.parts(ty.lanes) as u32 {
            let live = access.live(part);
            match access.piece(&live, live.start)? {
                only if only.end >= live.end => access.apply(builder, only, None, results),
                first => results.push(self.load_pieces(builder, &access, live, first)?),
            }
        }
        Some(())
    }

    /// A part that takes more pieces than its first.
    fn load_pieces(
        &self,
        builder: &mut Builder,
        access: &Access<'c>,
        live: Range<u32>,
        first: Piece<'c>,
    ) -> Option<Operand> {
        let (mut pieces, mut loaded) = (vec![first], Vec::new());
        while let Some(next) = pieces.last().map(|piece| piece.end).filter(|&next| next < live.end) {
            pieces.push(access.piece(&live, next)?);
        }
        pieces.iter().for_each(|&piece| access.apply(builder, piece, None, &mut loaded));
        let pick = |lane| {
            let operand = pieces.iter().position(|piece| (piece.first..piece.end).contains(&lane))?;
            Some(Pick::Lane { operand: operand as u32, lane: lane - pieces[operand].first })
        };
        let picks: Vec<Pick> = live.map(pick).collect::<Option<_>>()?;
        let from = pieces.iter().map(|piece| piece.rule.layout).max_by_key(|layout| layout.lanes)?;
        self.gather(builder, access.ty.bits, access.layout, &picks, from, &Vec::from_iter(loaded.chunks(1)))
    }

    pub(super) fn store(
        &self,
        builder: &mut Builder,
        &Held { ty, layout, .. }: &Held,
        memory: Memory,
        parts: &[Operand],
        at: Operand,
    ) -> Option<()> {
        let access = Access::new(self.catalog, true, ty, layout, memory, at);
        for (part, &register) in (0..).zip(parts) {
            let live = access.live(part);
            let mut next = live.start;
            while next < live.end {
                let (piece, mut value) = (access.piece(&live, next)?, register);
                if piece.first > live.start {
                    let pick = |lane| Pick::Lane { operand: 0, lane: lane - live.start };
                    let picks = Vec::from_iter((piece.first..piece.end).map(pick));
                    value = self.gather(builder, ty.bits, piece.rule.layout, &picks, layout, &[&[register]])?;
                }
                access.apply(builder, piece, Some(value), &mut Vec::new());
                next = piece.end;
            }
        }
        Some(())
    }
}

pub fn needed_alignment(rule: &Machine) -> u32 {
    match rule.statement.goal {
        Goal::Load { align } | Goal::Store { align } => align,
        _ => 1,
    }
}

/// Applies a rule for a masked access to each part of a fixed vector, and gives the parts that it loads.
pub(super) fn masked(
    builder: &mut Builder,
    rule: &Machine,
    ty: Ty,
    memory: Option<Memory>,
    operands: Operands,
) -> Parts {
    let (each, place) = (rule.statement.lanes.min, rule.statement.address().expect("it accesses memory"));
    let (at, mut loaded) = (crate::build::address(operands.of(place)[0]), Parts::new());
    for part in 0..ty.lanes.min / each {
        let at = Operand::Address(Address { offset: at.offset + i64::from(part * each * ty.bits / 8), ..at });
        let input = |(index, parts): (usize, &[Operand])| if index == place { at } else { parts[part as usize] };
        let inputs = &Parts::from_iter(operands.each().enumerate().map(input));
        loaded.extend(builder.apply(&rule.statement.sequence, Arguments { inputs, constants: &[], memory }));
    }
    loaded
}
