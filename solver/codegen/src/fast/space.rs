//! The layouts of one type, and the cheapest routes between them, each found when it is first wanted.

use std::hint::select_unpredictable;
use std::sync::OnceLock;

use lanelaw_model::instruction::{Cost, SIMPLE};
use lanelaw_model::target::Target;

use super::costs::{
    Amount, CHUNK, MOST_LAYOUTS, NEVER, dense, least, lower, lowest, padded, passing, relax, scale, update,
};
use super::tables::{Listed, Variant};
use crate::select::{Forms, Ty};
use crate::units::members;

/// A layout that a value is wanted in, and how often converting to it would run.
#[derive(Clone, Copy)]
pub struct Claim {
    pub layout: usize,
    pub weight: Amount,
}

pub struct Space {
    pub forms: Forms,
    /// See [`Forms::home`].
    pub home: Option<usize>,
    /// How long a list of costs by layout is.
    pub padded: usize,
    /// For each of [`Target::layouts`], its position here.
    positions: Vec<Option<u8>>,
    /// What it costs to make a constant in each layout.
    pub fillings: Box<[Amount]>,
    rows: &'static [Listed],
    /// The steps that leave each layout, and those that reach it.
    around: [Steps; 2],
    trees: [Box<[OnceLock<Tree>]>; 2],
    ranks: OnceLock<Box<[u16]>>,
}

/// In the order of the layouts at one of their ends.
struct Steps {
    all: Vec<Step>,
    starts: Vec<u16>,
}

#[derive(Clone, Copy, Default)]
struct Step {
    cost: Cost,
    /// From, and to.
    ends: [u8; 2],
    row: u16,
}

struct Tree {
    costs: Box<[Amount]>,
    /// For each layout, the row of the step between it and the next one towards the root.
    rows: Box<[u16]>,
}

const FROM: usize = 0;
const TO: usize = 1;

impl Steps {
    fn new(steps: &[Step], end: usize, layouts: usize) -> Steps {
        let (mut all, mut starts) = (vec![Step::default(); steps.len()], vec![0u16; layouts + 2]);
        steps.iter().for_each(|step| starts[usize::from(step.ends[end]) + 2] += 1);
        (2..starts.len()).for_each(|layout| starts[layout] += starts[layout - 1]);
        for &step in steps {
            let next = &mut starts[usize::from(step.ends[end]) + 1];
            all[usize::from(*next)] = step;
            *next += 1;
        }
        Steps { all, starts }
    }

    fn at(&self, layout: usize) -> &[Step] {
        &self.all[self.starts[layout].into()..self.starts[layout + 1].into()]
    }
}

impl Space {
    pub fn new(target: &Target, tables: &'static Variant, ty: Ty) -> Space {
        let (forms, all) = (Forms::new(target, ty, tables.forms(ty)), target.layouts(ty.bits));
        assert!(all.len() <= MOST_LAYOUTS, "a byte tells an element's layouts apart");
        let mut own = forms.layouts.iter().zip(0..=u8::MAX).peekable();
        let positions = Vec::from_iter(all.iter().map(|layout| Some(own.next_if(|own| own.0 == layout)?.1)));

        let (size, rows) = (forms.layouts.len(), tables.widths[ty.bits as usize].steps.like(ty.lanes));
        let step = |(listed, row): (&Listed, u16)| {
            let [to, from] = [0, 1].map(|index| positions[usize::from(listed.layouts[index])]);
            Some(Step { ends: [from?, to?], cost: listed.cost(ty.lanes.min)?, row })
        };
        let steps = Vec::from_iter(rows.iter().zip(0..).filter(|it| it.0.reach.covers(ty.lanes)).filter_map(step));
        let fillings = forms.layouts.iter().map(|layout| (SIMPLE as usize * layout.parts(ty.lanes)) as Amount);
        Space {
            home: forms.home(target),
            padded: padded(size),
            fillings: dense(size, fillings),
            around: [FROM, TO].map(|end| Steps::new(&steps, end, size)),
            trees: [FROM, TO].map(|_| (0..size).map(|_| OnceLock::new()).collect()),
            ranks: OnceLock::new(),
            forms,
            positions,
            rows,
        }
    }

    /// Of the layout that a table gives by this number.
    pub fn position(&self, number: u8) -> Option<u8> {
        self.positions[usize::from(number)]
    }

    /// What it costs to go from a layout to each.
    #[inline]
    pub fn from(&self, layout: usize) -> &[Amount] {
        &self.tree(FROM, layout).costs
    }

    /// What it costs to go from each layout to this one.
    #[inline]
    pub fn to(&self, layout: usize) -> &[Amount] {
        &self.tree(TO, layout).costs
    }

    /// Makes the costs of making a value relative to the least, which it gives, and finds those of having it, when a
    /// conversion runs so often. If it cannot be made, the least is 0.
    pub fn spread(&self, had: &mut [Amount], made: &mut [Amount], weight: Amount) -> Amount {
        let own = lowest(made);
        if own == NEVER {
            had.fill(NEVER);
            return 0.0;
        }
        scale(had, 0.0, weight, self.from(lower(made, own)));
        for (index, chunk) in made.as_chunks::<CHUNK>().0.iter().enumerate() {
            let others = had.as_chunks::<CHUNK>().0[index];
            for layout in members(passing(|at| chunk[at] < others[at]).into()).map(|at| index * CHUNK + at) {
                if made[layout] < had[layout] {
                    relax(had, made[layout], weight, self.from(layout));
                }
            }
        }
        own
    }

    /// The layout to convert a value to where it is made, for its routes to those wanted to part from. For two that are
    /// wanted there, no tree is cheaper.
    pub fn fork(&self, made: Claim, wanted: impl Iterator<Item = Claim>) -> usize {
        let totals = &mut [0.0; MOST_LAYOUTS][..self.padded];
        scale(totals, 0.0, made.weight, self.from(made.layout));
        for Claim { layout, weight } in wanted {
            let direct = self.to(layout)[made.layout];
            update(totals, self.to(layout), |total, route| total + weight * least(route, direct));
        }
        let cheapest = Some(lowest(totals)).filter(|&cheapest| cheapest < totals[made.layout]);
        totals.iter().position(|&total| Some(total) == cheapest).unwrap_or(made.layout)
    }

    /// How well a layout is connected. That depends on the largest ring, of layouts that all lead to each other, that it
    /// leads to, and then on whether it is part of that ring.
    pub fn rank(&self, layout: usize) -> u16 {
        let ranks = || {
            let all = || 0..self.forms.layouts.len();
            let reached = |from: usize| all().filter(move |&to| self.from(from)[to] < NEVER);
            let rings = Vec::from_iter(all().map(|own| reached(own).filter(|&to| self.from(to)[own] < NEVER).count()));
            let largest = |own: usize| reached(own).map(|to| rings[to]).max().unwrap_or(0);
            all().map(|own| 2 * largest(own) as u16 + u16::from(rings[own] == largest(own))).collect()
        };
        self.ranks.get_or_init(ranks)[layout]
    }

    /// The first step of the cheapest route between two different layouts, which there must be, and where it leads.
    pub fn next(&self, from: usize, to: usize) -> (&'static Listed, usize) {
        let row = &self.rows[usize::from(self.tree(TO, to).rows[from])];
        (row, self.position(row.layouts[0]).expect("a step joins two layouts of its type").into())
    }

    #[inline]
    fn tree(&self, end: usize, root: usize) -> &Tree {
        self.trees[end][root].get_or_init(|| self.grow(end, root))
    }

    /// Shortens routes, with the root at this end of each, until none can be. Of two as cheap, that of fewer steps wins.
    fn grow(&self, end: usize, root: usize) -> Tree {
        // A route is one number: its cost, and below that its steps.
        const COST: u32 = 8;
        let size = self.forms.layouts.len();
        let (mut best, mut rows) = (vec![u64::MAX; size], vec![0; size].into_boxed_slice());
        // A layout waits at most once, so a ring with a place for each byte has room.
        let (mut queue, mut waits) = ([root as u8; MOST_LAYOUTS], [false; MOST_LAYOUTS]);
        let (mut next, mut last) = (0u8, 1u8);
        best[root] = 0;
        while next != last {
            let at = usize::from(queue[usize::from(next)]);
            let route = best[at];
            (next, waits[at]) = (next.wrapping_add(1), false);
            for step in self.around[end].at(at) {
                let (other, further) = (usize::from(step.ends[1 - end]), route + (u64::from(step.cost) << COST | 1));
                // No processor could guess this, so nothing branches on it.
                let is_shorter = further < best[other];
                rows[other] = select_unpredictable(is_shorter, step.row, rows[other]);
                best[other] = best[other].min(further);
                queue[usize::from(last)] = other as u8;
                last = last.wrapping_add((is_shorter & !waits[other]).into());
                waits[other] |= is_shorter;
            }
        }
        let cost = |&route: &u64| if route == u64::MAX { NEVER } else { (route >> COST) as u32 as Amount };
        Tree { costs: dense(size, best.iter().map(cost)), rows }
    }
}
