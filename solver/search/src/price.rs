//! What a way costs.
//!
//! A shuffle that merges many registers takes a long search to price, and is seldom chosen. Where a bound shows that it
//! can be no cheaper than another way to the same layout, the bound stands in until the true price is asked for.

use lanelaw_codegen::select::{Held, Job, Method, Pick, Planner, Purpose, Skeleton, Ty};
use lanelaw_model::instruction::SIMPLE;
use lanelaw_model::layout::Layout;
use smallvec::SmallVec;

use crate::choices::Way;
use crate::graph::{Class, Graph};

/// A shuffle that may take fewer instructions than this is quick to price.
const FEWEST_MERGES: usize = 2;

/// Weighted by how often it is paid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Price {
    Exactly(u64),
    AtLeast(u64),
    /// The target cannot do it.
    Never,
}

impl Price {
    pub fn least(self) -> Option<u64> {
        match self {
            Price::Exactly(cost) | Price::AtLeast(cost) => Some(cost),
            Price::Never => None,
        }
    }
}

/// Prices the ways of one value.
pub struct Pricer<'a> {
    graph: &'a Graph,
    skeleton: &'a Skeleton,
    ty: Ty,
    weight: u64,
}

impl<'a> Pricer<'a> {
    pub fn new(graph: &'a Graph, skeleton: &'a Skeleton, value: &Class) -> Pricer<'a> {
        Pricer { graph, skeleton, ty: value.ty, weight: skeleton.blocks[value.place.block].weight }
    }

    /// Gives a price or a bound to each way of one family. Until then, each has [`Price::Never`].
    pub fn family(&self, ways: &[Way]) {
        let mut bounded = Vec::new();
        for way in ways {
            match self.bound(way) {
                Some(bound) => bounded.push((bound, way)),
                None => self.exactly(way),
            }
        }
        bounded.sort_by_key(|&(bound, _)| bound);
        for (bound, way) in bounded {
            let is_as_cheap = |other: &Way| matches!(other.price.get(), Price::Exactly(cost) if cost <= bound);
            if ways.iter().any(|other| other.result == way.result && is_as_cheap(other)) {
                way.price.set(Price::AtLeast(bound));
            } else {
                self.exactly(way);
            }
        }
    }

    /// Gives a way its true price.
    pub fn exactly(&self, way @ &Way { method, constants, result, .. }: &Way) {
        let operands: SmallVec<[Held; 4]> = way.operands.iter().map(|operand| operand.held(self.graph)).collect();
        let planner = Planner::new(&self.graph.analysis.rules.catalog, Purpose::Price);
        let total = planner.cost(Job { method, constants, ty: self.ty, result, operands: &operands }).map(|own| {
            let weights = way.operands.iter().map(|operand| self.skeleton.blocks[operand.block].weight);
            let handed = operands.iter().map(|held| Planner::handing_on(method, held)).zip(weights);
            handed.chain([(own, self.weight)]).map(|(cost, weight)| u64::from(cost) * weight).sum()
        });
        debug_assert!(total.is_none_or(|total| self.bound(way) <= Some(total)), "a shuffle costs less than its bound");
        way.price.set(total.map_or(Price::Never, Price::Exactly));
    }

    /// The least that a shuffle can cost, if it merges many registers.
    ///
    /// Each step that the synthesizer searches among reads two registers at most and costs at least a simple
    /// instruction. So it takes a step for each register that is read beyond the number that are made.
    fn bound(&self, way: &Way) -> Option<u64> {
        let (Method::Shuffle(picks), Some(to)) = (way.method, way.result) else { return None };
        let (target, from) = (self.graph.analysis.rules.catalog.target, way.operands.first()?.layout);
        let is_searched = |layout: Layout| target.networks.is_none() && !target[layout.class].bits.scalable;
        if !is_searched(from) || !is_searched(to) || way.operands.iter().any(|operand| operand.is_constant) {
            return None;
        }
        let register = |pick: &Pick| match *pick {
            Pick::Lane { operand, lane } => Some((operand, lane / from.lanes.min)),
            _ => None,
        };
        let mut read: SmallVec<[_; 64]> = picks.iter().filter_map(register).collect();
        read.sort_unstable();
        read.dedup();
        let merges = read.len().saturating_sub(to.parts(self.ty.lanes));
        (merges >= FEWEST_MERGES).then(|| merges as u64 * u64::from(SIMPLE) * self.weight)
    }
}
