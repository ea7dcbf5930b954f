//! The layouts of one type, and the cheapest routes between them, each found when it is first wanted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use lanelaw_model::instruction::{Cost, SIMPLE};
use lanelaw_model::target::Target;

use super::tables::Variant;
use crate::select::{Forms, Method, Ty};

/// A cost, or one weighted by how often it is paid. What cannot be done costs infinity.
pub type Amount = f32;

pub const NEVER: Amount = Amount::INFINITY;

pub struct Space {
    pub forms: Forms,
    /// What it costs to make a constant in each layout.
    pub fillings: Vec<Amount>,
    steps: Vec<Step>,
    /// For each layout, the steps that leave it, and those that reach it.
    around: [Vec<Vec<u16>>; 2],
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
        let rows = tables.widths[ty.bits as usize].steps.iter().filter(|(row, _)| row.reach.covers(ty.lanes));
        let steps = Vec::from_iter(rows.filter_map(|(row, price)| {
            let ends = [forms.index(row.operands[0].1)?, forms.index(row.result?)?];
            Some(Step { ends, cost: price.at(row.reach.lanes.min, ty.lanes.min)?, method: &row.method })
        }));
        let around = [FROM, TO].map(|end| {
            let mut lists = vec![Vec::new(); forms.layouts.len()];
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

    /// What it costs to go from a layout to each.
    pub fn from(&self, layout: usize) -> &[Amount] {
        &self.tree(FROM, layout).costs
    }

    /// What it costs to go from each layout to this one.
    pub fn to(&self, layout: usize) -> &[Amount] {
        &self.tree(TO, layout).costs
    }

    /// The first step of the cheapest route between two different layouts, which there must be.
    pub fn next(&self, from: usize, to: usize) -> &Step {
        &self.steps[usize::from(self.tree(TO, to).steps[from])]
    }

    /// Dijkstra's algorithm, with the root at this end of every route. Of two as cheap, the shorter wins.
    fn tree(&self, end: usize, root: usize) -> &Tree {
        self.trees[end][root].get_or_init(|| {
            let (mut best, mut steps) = (vec![(Cost::MAX, 0u16); self.size()], vec![0; self.size()]);
            let mut frontier = BinaryHeap::from([Reverse(((0, 0), root as u16))]);
            best[root] = (0, 0);
            while let Some(Reverse((so_far, at))) = frontier.pop() {
                if so_far > best[usize::from(at)] {
                    continue;
                }
                for &index in &self.around[end][usize::from(at)] {
                    let step = &self.steps[usize::from(index)];
                    let (next, further) = (step.ends[1 - end], (so_far.0.saturating_add(step.cost), so_far.1 + 1));
                    if further < best[next] {
                        (best[next], steps[next]) = (further, index);
                        frontier.push(Reverse((further, next as u16)));
                    }
                }
            }
            Tree {
                costs: best.iter().map(|it| if it.0 == Cost::MAX { NEVER } else { it.0 as Amount }).collect(),
                steps,
            }
        })
    }
}
