//! The layouts that one type can have.

use lanelaw_model::layout::{Fill, Layout, Order};
use lanelaw_model::reshape::Reshape;
use lanelaw_model::target::Target;
use lanelaw_spec::types::Count;
use serde::{Deserialize, Serialize};

use super::Ty;

/// The widest lane that an element is promoted to.
pub const WIDEST_LANE: u32 = 64;

/// A vector is packed into general registers only while it takes this many or fewer.
const MOST_WORDS: usize = 6;

/// A type cut into parts of `lanes` lanes of `lane_bits` each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Form {
    pub lanes: Count,
    pub lane_bits: u32,
}

/// How layouts are chosen. Both policies use the same rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// The cheapest layouts for the function as a whole.
    #[default]
    Global,
    /// LLVM's kind of choice: between operations, every vector is in the one layout that its type has.
    NodeByNode,
}

pub struct Forms {
    pub ty: Ty,
    /// All that a conversion may pass through. A layout is known by its position here.
    pub layouts: Vec<Layout>,
    /// Whether widening, splitting, scalarizing and promoting lead to each, and whether it is also worth making a value in.
    standing: Vec<(bool, bool)>,
    /// The positions, in the order of their layouts' keys.
    sorted: Vec<(u64, u16)>,
}

fn key(Layout { class, lanes, lane_bits, fill, order }: Layout) -> u64 {
    let small = (class.index() as u64) << 16 | u64::from(lane_bits) << 8 | (fill as u64) << 2 | (order as u64) << 1;
    u64::from(lanes.min) << 32 | small | u64::from(lanes.scalable)
}

impl Forms {
    /// `reached` are the forms that the four rewrites give the type.
    pub fn new(target: &Target, ty: Ty, reached: &[Form]) -> Forms {
        let mut layouts = target.layouts(ty.bits);
        layouts.retain(|&layout| {
            layout.lanes.scalable == ty.lanes.scalable && (ty.is_scalar() || !target.is_address(layout))
        });
        let widest = target.layouts(WIDEST_LANE);
        let standing = |&layout: &Layout| {
            let Layout { class, lanes, lane_bits, order, .. } = layout;
            let is_reached =
                reached.contains(&Form { lanes, lane_bits }) && (!target.is_address(layout) || ty.bits == lane_bits);
            let is_in_words = target[class].bank == target[target.frame.word].bank;
            let is_crowded = is_in_words && lanes.min > 1 && lane_bits > 1 && layout.parts(ty.lanes) > MOST_WORDS;
            let is_idle = order == Order::Apart && ty.lanes.min <= lanes.min;
            // Registers that come in groups are split only where the widest lanes would not fit the next group.
            let has_longer = |other: &Layout| other.lanes == Count { min: 2 * lanes.min, ..lanes };
            let is_splintered =
                target[class].bits.scalable && layout.parts(ty.lanes) > 1 && widest.iter().any(has_longer);
            // A scalar would need a vector length of its own, and a whole register's room in the frame at each call.
            // Rules extract an odd one only from the first lane, and only vectors may have instructions for `half`.
            let is_alone = ty.is_scalar() && target[class].bits.scalable && matches!(ty.bits, 8 | 32 | 64);
            (is_reached, is_reached && !is_crowded && !is_idle && !is_splintered && !is_alone)
        };
        let mut sorted = Vec::from_iter(layouts.iter().copied().map(key).zip(0..));
        sorted.sort_unstable();
        sorted.dedup_by_key(|entry| entry.0);
        Forms { ty, standing: layouts.iter().map(standing).collect(), layouts, sorted }
    }

    pub fn index(&self, layout: Layout) -> Option<usize> {
        let found = self.sorted.binary_search_by_key(&key(layout), |entry| entry.0);
        found.ok().map(|at| self.sorted[at].1.into())
    }

    /// Where the layout is that a vector's type alone gives it: its own lanes in the smallest register that holds them, or
    /// split over the widest. A mask takes the smallest register that it fills, with all-ones lanes or as a mask register.
    pub fn home(&self, target: &Target) -> Option<usize> {
        let (ty, is_mask) = (self.ty, self.ty.bits == 1);
        let fill = if is_mask { Fill::Sign } else { Fill::Any };
        let rank = |&(_, layout): &(usize, &Layout)| {
            let promoted = if is_mask { 0 } else { layout.lane_bits };
            (promoted, layout.parts(ty.lanes), layout.lanes, target[layout.class].bits)
        };
        let in_mask_register = |layout: &Layout| layout.lane_bits == 1 && layout.class != target.frame.word;
        let suits = |layout: &Layout| layout.lanes != Count::ONE && (layout.fill == fill || in_mask_register(layout));
        let vectors = self.layouts.iter().enumerate().filter(|(_, layout)| !ty.is_scalar() && suits(layout));
        vectors.min_by_key(rank).map(|(index, _)| index)
    }

    pub fn reaches(&self, layout: Layout) -> bool {
        self.index(layout).is_some_and(|index| self.standing[index].0)
    }

    /// Whether a value may be made in the layout.
    pub fn admits(&self, layout: Layout) -> bool {
        self.index(layout).is_some_and(|index| self.is_admitted(index))
    }

    /// The same, by its position.
    pub fn is_admitted(&self, index: usize) -> bool {
        self.standing[index].1
    }

    pub fn admitted(&self) -> impl Iterator<Item = Layout> {
        self.layouts.iter().zip(&self.standing).filter_map(|(&layout, standing)| standing.1.then_some(layout))
    }
}

/// The rewrites that lead from `ty` to `layout`.
pub fn derivation(ty: Ty, layout: Layout) -> Vec<Reshape> {
    let scalarized = layout.lanes == Count::ONE && !ty.is_scalar();
    let steps = [
        (Reshape::Promote, layout.lane_bits > ty.bits),
        (Reshape::Widen, !ty.lanes.min.is_multiple_of(layout.lanes.min)),
        (Reshape::Split, layout.parts(ty.lanes) > 1 && !scalarized),
        (Reshape::Scalarize, scalarized),
    ];
    steps.into_iter().filter_map(|(reshape, taken)| taken.then_some(reshape)).collect()
}
