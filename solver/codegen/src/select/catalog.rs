//! The rules that move lanes about, indexed by what they do, and what has been worked out from them so far.

use std::sync::OnceLock;

use lanelaw_model::layout::Layout;
use lanelaw_model::register::{BankId, ClassId, Register};
use lanelaw_model::reshape;
use lanelaw_model::rule::{Across, Held, MachineRule, Packing};
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::{Access, Addressing};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::method::{Mover, Prepared};
use super::{Shelf, Stored, Ty};
use crate::Memo;
use crate::shuffle::{Effort, Synthesizer};
use lanelaw_model::instruction::Cost;

/// The name of a rule, or of a rule with its promotion.
pub type Name = Stored<String>;

/// One instance of a proved machine rule.
#[derive(Debug, Serialize, Deserialize)]
pub struct Named {
    pub name: Name,
    /// How many constants its pattern takes.
    pub constants: usize,
    pub statement: MachineRule,
}

pub type Machine = Stored<Named>;

/// The shortest rule for each lane of a register. Where the other lanes do not matter, `fresh` may have a shorter.
#[derive(Default, Serialize, Deserialize)]
pub struct LaneRules {
    pub keeping: Vec<Option<Machine>>,
    pub fresh: Vec<Option<Machine>>,
}

impl LaneRules {
    /// The rule that extracts or inserts this lane of a value.
    pub fn get(&self, vector: Layout, lane: u32, fresh: bool) -> Option<&Machine> {
        let index = reshape::run(reshape::index_in_part, [lane, vector.lanes.min]);
        if fresh { &self.fresh } else { &self.keeping }.get(index as usize)?.as_ref()
    }
}

/// The rules for elements of one width.
#[derive(Default, Serialize, Deserialize)]
pub struct Moves {
    /// Those that fill a layout or the low part of one, the cheapest first.
    pub loads: Shelf<Layout, Vec<Machine>>,
    pub stores: Shelf<Layout, Vec<Machine>>,
    pub splats: Vec<Machine>,
    /// By the lanes that they reduce.
    pub reductions: Shelf<u32, Vec<Machine>>,
    pub across: Shelf<Across, Vec<Machine>>,
    /// By the layout of the vector, then that of the scalar.
    pub extracts: Shelf<(Layout, Layout), LaneRules>,
    pub inserts: Shelf<(Layout, Layout), LaneRules>,
    /// The cheapest rule for one register of each layout.
    pub gathers: Shelf<Layout, Machine>,
    pub packers: Shelf<(Packing, Layout), Machine>,
    /// Likewise, but only for scalable ones.
    pub selects: Shelf<Layout, Machine>,
    /// The cheapest rule from one register to another, of which one is scalable.
    pub reshapes: Shelf<(Layout, Layout), Machine>,
}

pub struct Catalog {
    pub target: &'static Target,
    /// The classes that are wider than the function prefers. Nothing is computed in them, but the ABI may demand them.
    pub too_wide: Vec<ClassId>,
    pub shuffles: Synthesizer<'static>,
    /// By a rule's address, its live lanes, and a bit for each operand that is constant.
    pub(super) prices: Memo<(usize, u32, u64), Option<Cost>>,
    /// By a rule's address.
    pub(super) prepared: Memo<usize, Prepared>,
    /// By whether they store, and the width of the elements and the layout that they move.
    pub(super) movers: Memo<(bool, u32, Layout), Vec<OnceLock<Mover>>>,
    /// By a type, and the bank, the count and the bytes of the registers that it crosses a call in.
    pub(super) passed: Memo<(Ty, BankId, usize, u64), Option<Layout>>,
    /// What [`Target::register_named`] gives.
    pub(super) registers: FxHashMap<&'static str, (Register, ClassId)>,
    /// By the address and the length of a convention's list of names.
    preserved: Memo<(usize, usize), Vec<(Register, ClassId)>>,
    /// For each width up to 64.
    moves: Vec<Stored<Moves>>,
}

/// The classes that a function does without when it prefers registers of `bits` bits.
pub fn too_wide(target: &Target, bits: u32) -> Vec<ClassId> {
    (0..target.classes.len()).map(ClassId::new).filter(|&class| target.is_wider_than(class, bits)).collect()
}

/// The goal of a masked load or store of one field.
pub fn masked_access(stores: bool, addressing: Addressing) -> Across {
    Across::Access(Access { stores, addressing, fields: 1, masked: true })
}

impl Catalog {
    pub fn new(target: &'static Target, too_wide: Vec<ClassId>, moves: Vec<Stored<Moves>>, effort: Effort) -> Catalog {
        let registers = target.named_registers().rev().collect();
        let shuffles = Synthesizer::with_effort(target, effort);
        let (prices, prepared, movers, passed, preserved) = Default::default();
        Catalog { target, too_wide, shuffles, prices, prepared, movers, passed, registers, preserved, moves }
    }

    /// The registers that the target has of those that a convention preserves.
    pub(super) fn preserved(&self, names: &'static [&str]) -> &[(Register, ClassId)] {
        let find = || Vec::from_iter(names.iter().filter_map(|name| self.registers.get(name).copied()));
        self.preserved.get(&(names.as_ptr().addr(), names.len()), find)
    }

    pub fn all_moves(&self) -> &[Stored<Moves>] {
        &self.moves
    }

    pub fn moves(&self, bits: u32) -> &Moves {
        &self.moves[bits as usize]
    }

    /// The rules that load or store a fixed vector under a mask, at once or a whole register at a time, each with the
    /// type to which the vector must be padded for that.
    pub fn masked(&self, stores: bool, ty: Ty) -> impl Iterator<Item = (&Machine, Ty)> {
        self.across(masked_access(stores, Addressing::Unit), ty.bits).iter().filter_map(move |rule| {
            let MachineRule { lanes, operands, result, .. } = &rule.statement;
            let whole = Ty::vector(ty.lanes.min.next_multiple_of(lanes.min), ty.bits);
            let fits = |held: &Held| {
                (whole.lanes == *lanes || held.layout.lanes == *lanes) && !self.too_wide.contains(&held.layout.class)
            };
            let mut vectors = operands.iter().chain(result).filter(|held| !self.target.is_address(held.layout));
            (rule.statement.is_fixed_access() && vectors.all(fits)).then_some((rule, whole))
        })
    }

    /// The rules that gather or scatter elements of `bits` bits in fixed registers, at offsets of `offset_bits`.
    pub fn scattered(&self, stores: bool, bits: u32, offset_bits: u32) -> impl Iterator<Item = &Machine> {
        self.across(masked_access(stores, Addressing::Indexed), bits).iter().filter(move |rule| {
            let MachineRule { operands, result, .. } = &rule.statement;
            rule.statement.is_scattered()
                && operands[operands.len() - 2].element.bits() == offset_bits
                && operands.iter().chain(result).all(|held| !self.too_wide.contains(&held.layout.class))
        })
    }

    /// The layouts in which a rule looks up whole lanes of `bits` bits.
    pub fn lookups(&self, bits: u32) -> impl Iterator<Item = Layout> {
        self.moves(bits).gathers.keys().copied().filter(move |&layout| self.holds_whole(layout, bits))
    }

    /// And those in which one moves them by a mask.
    pub fn packers(&self, way: Packing, bits: u32) -> impl Iterator<Item = Layout> {
        let keys = self.moves(bits).packers.keys();
        keys.filter(move |key| key.0 == way && self.holds_whole(key.1, bits)).map(|key| key.1)
    }

    fn holds_whole(&self, layout: Layout, bits: u32) -> bool {
        layout.lane_bits == bits && !self.too_wide.contains(&layout.class)
    }

    /// The rules for a goal whose result, or else whose first operand, has elements of `bits` bits.
    pub fn across(&self, goal: Across, bits: u32) -> &[Machine] {
        self.moves(bits).across.get(&goal).map_or(&[], Vec::as_slice)
    }
}
