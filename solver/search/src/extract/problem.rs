//! The extraction problem and its answers, as plain numbers.

use smallvec::SmallVec;

use super::Routes;

/// A function reduced to its choices. The indices in it point into these three lists.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub sites: Vec<Site>,
    pub routes: Vec<Routes>,
    /// In topological order, except that a phi may need itself or later values.
    pub values: Vec<Value>,
}

/// A block, or a split edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The immediate dominator, which comes earlier.
    pub parent: Option<usize>,
    /// How often the site runs.
    pub weight: u64,
}

/// Something to be made by exactly one of its ways, or not at all if nothing asks for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub site: usize,
    pub routes: usize,
    /// Whether it is made even if no chosen way needs it.
    pub required: bool,
    pub ways: Vec<Way>,
}

/// One way to make a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Way {
    /// Already weighted.
    pub cost: u64,
    /// The layout of the result; a store or a branch has none.
    pub makes: Option<usize>,
    pub needs: SmallVec<[Need; 3]>,
}

/// A value that must be available in a layout at a site, which the value's own site dominates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Need {
    pub value: usize,
    pub layout: usize,
    pub site: usize,
}

/// One step of a route, placed at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Conversion {
    pub value: usize,
    pub from: usize,
    pub to: usize,
    pub site: usize,
}

/// A way for each value that is needed, and the conversions between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solution {
    pub ways: Vec<Option<usize>>,
    /// By value; each comes after the one that makes its `from`, at the same site or a dominating one.
    pub conversions: Vec<Conversion>,
    pub cost: u64,
    /// No solution costs less. It equals `cost` when this one is known to be the cheapest.
    pub lower_bound: u64,
}

/// No solution was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("value {value} cannot be made in a layout that converts to what its users need")]
pub struct Infeasible {
    pub value: usize,
}
