//! Rules as both modes apply them.

use lanelaw_model::layout::Layout;
use lanelaw_model::rule::Pattern;
use lanelaw_spec::types::Count;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Matcher, Method};

/// One way to do something at given layouts, for whatever lane counts it can be padded or repeated to.
#[derive(Clone, Debug)]
pub struct Row {
    pub method: Method,
    /// In the method's order: which of the pattern's operands it takes, and in what layout.
    pub operands: SmallVec<[(u8, Layout); 3]>,
    pub result: Option<Layout>,
    pub reach: Reach,
}

/// The lane counts that a row serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reach {
    /// Of one run.
    pub lanes: Count,
    /// Whether its lanes fill all its registers, so that it can be run again for more.
    pub repeats: bool,
    /// Whether padding lanes cannot make it trap.
    pub pads: bool,
}

impl Reach {
    pub fn covers(self, lanes: Count) -> bool {
        self.lanes.scalable == lanes.scalable
            && (self.repeats || lanes.min <= self.lanes.min)
            && (self.pads || lanes.min.is_multiple_of(self.lanes.min))
    }
}

/// An instance of an equality between patterns.
#[derive(Clone, Debug)]
pub struct Equation {
    pub name: String,
    pub matcher: Matcher,
    pub right: Pattern,
    /// Whether it is wanted for scalars, and for vectors.
    pub wanted: [bool; 2],
}
