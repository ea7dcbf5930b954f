//! The layouts of one type, and the cheapest routes between them, each found when it is first wanted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use lanelaw_model::instruction::{Cost, SIMPLE};
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use super::tables::Variant;
use crate::select::{Forms, Method, Ty};

/// A cost, or one weighted by how often it is paid. What cannot be done costs infinity.
pub type Amount = f32;

pub const NEVER: Amount = Amount::INFINITY;

/// No type has more layouts, so a byte tells them apart.
pub const MOST_LAYOUTS: usize = 1 << u8::BITS;

/// No cost is a NaN, which spares `min` its care for them.
pub fn least(a: Amount, b: Amount) -> Amount {
    if b < a { b } else { a }
}

/// A layout that a value can be made in, and at what cost.
#[derive(Clone, Copy)]
pub struct Making {
    pub layout: u8,
    pub cost: Amount,
    /// The way that was cheapest when the value was surveyed, and what that cost then.
    pub first: (Choice, Amount),
}

/// A layout that a value is wanted in, and how often converting to it would run.
#[derive(Clone, Copy)]
pub struct Claim {
    pub layout: usize,
    pub weight: Amount,
}

/// One way of one of a value's candidates. Of two as cheap, the lesser wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    pub candidate: u16,
    pub way: u16,
}

pub struct Space {
    pub forms: Forms,
    /// What it costs to make a constant in each layout.
    pub fillings: Vec<Amount>,
    steps: Vec<Step>,
    /// For each layout, the steps that leave it, and those that reach it.
    around: [Vec<SmallVec<[u16; 8]>>; 2],
    trees: [Vec<OnceLock<Tree>>; 2],
}

pub struct Step {
    /// From, and to.
    pub ends: [usize; 2],
    cost: Cost,
    pub method: &'static Method,
}

struct Tree {
    costs: Vec<Amount>,
    /// For each layout, the step between it and the next one towards the root.
    steps: Vec<u16>,
}

const FROM: usize = 0;
const TO: usize = 1;

impl Space {
    pub fn new(target: &Target, tables: &'static Variant, ty: Ty) -> Space {
        let forms = Forms::new(target, ty, tables.forms(ty));
        assert!(forms.layouts.len() <= MOST_LAYOUTS, "a byte tells a type's layouts apart");
        let rows = tables.widths[ty.bits as usize].steps.iter().filter(|(row, _)| row.reach.covers(ty.lanes));
        let steps = Vec::from_iter(rows.filter_map(|(row, price)| {
            let ends = [forms.index(row.operands[0].1)?, forms.index(row.result?)?];
            Some(Step { ends, cost: price.at(row.reach.lanes.min, ty.lanes.min)?, method: &row.method })
        }));
        let around = [FROM, TO].map(|end| {
            let mut lists = vec![SmallVec::new(); forms.layouts.len()];
            steps.iter().zip(0..).for_each(|(step, index)| lists[step.ends[end]].push(index));
            lists
        });
        let trees = [FROM, TO].map(|_| forms.layouts.iter().map(|_| OnceLock::new()).collect());
        let fillings =
            forms.layouts.iter().map(|layout| (SIMPLE as usize * layout.parts(ty.lanes)) as Amount).collect();
        Space { forms, fillings, steps, around, trees }
    }

    pub fn size(&self) -> usize {
        self.forms.layouts.len()
    }

    /// The length of a list of costs by layout, which is padded so that loops over it need no tail.
    pub fn padded(&self) -> usize {
        self.size().next_multiple_of(8)
    }

    /// What it costs to go from a layout to each.
    pub fn from(&self, layout: usize) -> &[Amount] {
        &self.tree(FROM, layout).costs
    }

    /// What it costs to go from each layout to this one.
    pub fn to(&self, layout: usize) -> &[Amount] {
        &self.tree(TO, layout).costs
    }

    /// Lowers the costs of having a value to those of converting it, so often, from one layout.
    #[inline]
    pub fn relax(&self, had: &mut [Amount], layout: usize, cost: Amount, weight: Amount) {
        had.iter_mut().zip(self.from(layout)).for_each(|(had, route)| *had = least(*had, cost + weight * route));
    }

    /// Makes the costs of making a value relative to the least, which it gives, and finds those of having it.
    pub fn spread(&self, makings: &mut [Making], had: &mut [Amount], weight: Amount) -> Amount {
        let own = rebase(makings);
        let Some(best) = makings.iter().find(|making| making.cost == 0.0) else {
            had.fill(NEVER);
            return own;
        };
        scale(had, self.from(best.layout.into()), weight);
        for &Making { layout, cost, .. } in &*makings {
            if cost < had[usize::from(layout)] {
                self.relax(had, layout.into(), cost, weight);
            }
        }
        own
    }

    /// The first step of the cheapest route between two different layouts, which there must be.
    pub fn next(&self, from: usize, to: usize) -> &Step {
        &self.steps[usize::from(self.tree(TO, to).steps[from])]
    }

    #[inline]
    fn tree(&self, end: usize, root: usize) -> &Tree {
        self.trees[end][root].get_or_init(|| self.grow(end, root))
    }

    /// Dijkstra's algorithm, with the root at this end of every route. Of two as cheap, the shorter wins.
    fn grow(&self, end: usize, root: usize) -> Tree {
        // A route is one number: its cost, then its length, and in the lowest byte the layout that it ends at.
        const LENGTH: u32 = 8;
        const COST: u32 = 24;
        let (mut best, mut steps) = ([u64::MAX; MOST_LAYOUTS], vec![0; self.size()]);
        let (mut frontier, mut costs) = (BinaryHeap::with_capacity(self.size()), vec![NEVER; self.padded()]);
        best[root] = root as u64;
        frontier.push(Reverse(root as u64));
        while let Some(Reverse(route)) = frontier.pop() {
            let at = usize::from(route as u8);
            if route > best[at] {
                continue;
            }
            costs[at] = (route >> COST) as Amount;
            for &index in &self.around[end][at] {
                let Step { ends, cost, .. } = self.steps[usize::from(index)];
                let next = ends[1 - end];
                let further = route - at as u64 + (u64::from(cost) << COST | 1 << LENGTH | next as u64);
                if further < best[next] {
                    (best[next], steps[next]) = (further, index);
                    frontier.push(Reverse(further));
                }
            }
        }
        Tree { costs, steps }
    }
}

/// Takes the least of the costs from each, and gives it. If all are infinite, it is 0.
pub fn rebase(makings: &mut [Making]) -> Amount {
    let own = Some(makings.iter().fold(NEVER, |own, making| least(own, making.cost))).filter(|&own| own < NEVER);
    makings.iter_mut().for_each(|making| making.cost -= own.unwrap_or(0.0));
    own.unwrap_or(0.0)
}

#[inline]
pub fn scale(scaled: &mut [Amount], costs: &[Amount], weight: Amount) {
    scaled.iter_mut().zip(costs).for_each(|(scaled, cost)| *scaled = weight * cost);
}
