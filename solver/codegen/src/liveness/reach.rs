//! Finds the blocks in which each value is live. No order within a block changes that, so it is found once.
//!
//! That takes a step for each value and each edge that it is live on. Once a function has had [`STEPS`], a value that
//! reaches far is taken to be live in every block from its own to the last that could lead to a reader. Some of those
//! may be reached without writing it.

use std::ops::Range;

use crate::code::Code;
use crate::loops::Loops;
use crate::ssa::Value;

/// How many edges are followed for a function, and how many more for each value. This crate's tests have small
/// functions, which are to run out too.
const STEPS: usize = if cfg!(test) { 1 << 7 } else { 1 << 21 };
const STEPS_EACH: usize = if cfg!(test) { 2 } else { 32 };

pub(crate) struct Reach {
    /// The values that are read outside the block that writes them, each with its part of `runs`.
    pub(super) far: Vec<(Value, Range<usize>)>,
    pub(super) runs: Vec<Run>,
    values: Vec<Whereabouts>,
}

/// Blocks in a row, through which a value is live without a gap.
pub(super) struct Run {
    pub first: usize,
    pub last: usize,
    /// Whether it is live to the end of the last.
    pub leaves: bool,
}

#[derive(Clone, Copy)]
struct Whereabouts {
    /// The latest block that writes or reads the value, if one writes it.
    latest: Option<u32>,
    /// In [`Reach::far`].
    far: Option<u32>,
}

/// A block that writes or reads a far value, and the one that did before it.
type Link = (usize, Option<usize>);

/// For each far value, the last of the links that lead back to the block that writes it.
struct Chains {
    ends: Vec<(Value, usize)>,
    links: Vec<Link>,
}

impl Chains {
    #[inline(always)]
    fn read(&mut self, known: &mut Whereabouts, value: Value, block: u32) {
        if let Some(before) = known.latest.filter(|&latest| latest != block) {
            self.extend(known, value, before, block);
        }
    }

    #[inline(never)]
    fn extend(&mut self, known: &mut Whereabouts, value: Value, before: u32, block: u32) {
        let chain = *known.far.get_or_insert_with(|| {
            self.ends.push((value, self.links.len()));
            self.links.push((before as usize, None));
            self.ends.len() as u32 - 1
        });
        let previous = std::mem::replace(&mut self.ends[chain as usize].1, self.links.len());
        self.links.push((block as usize, Some(previous)));
        known.latest = Some(block);
    }
}

impl Reach {
    /// The code has not been scheduled, so the reads of each block are side by side.
    pub fn new(code: &Code, loops: &Loops) -> Reach {
        let mut table = Vec::from_iter(code.values.iter().map(|info| Whereabouts { latest: info.home, far: None }));
        let (values, count, mut first) = (&mut table[..], code.function.blocks.len(), 0);
        let mut chains = Chains { ends: Vec::with_capacity(16), links: Vec::with_capacity(48) };
        for (&end, block) in code.starts[1..].iter().zip(0..) {
            let end = code.statements[end - 1].reads.range().end;
            for &value in &code.reads[std::mem::replace(&mut first, end)..end] {
                chains.read(&mut values[value.index()], value, block);
            }
        }
        let (far, runs) = (Vec::with_capacity(chains.ends.len()), Vec::with_capacity(2 * chains.ends.len()));
        let mut reach = Reach { far, runs, values: table };
        if !chains.ends.is_empty() {
            reach.spread(count, loops, &chains.ends, &chains.links);
        }
        reach
    }

    /// Goes back from the blocks that read each value to the one that writes it.
    fn spread(&mut self, count: usize, loops: &Loops, chains: &[(Value, usize)], links: &[Link]) {
        // The latest value that is live anywhere in each block, and the latest that is live at its end.
        let (mut live, mut blocks) = (vec![[None; 2]; count], Vec::with_capacity(count));
        let (mut steps, mut returns) = (STEPS, None);
        'values: for &(value, mut link) in chains {
            let last = links[link].0;
            blocks.clear();
            steps += STEPS_EACH;
            while let (block, Some(previous)) = links[link] {
                blocks.push(block);
                (live[block][0], link) = (Some(value), previous);
            }
            let (home, mut next) = (links[link].0, 0);
            live[home][0] = Some(value);
            while let Some(&block) = blocks.get(next) {
                let Some(left) = steps.checked_sub(loops.predecessors(block).len()) else {
                    let last = returns.get_or_insert_with(|| loops.returns())[last];
                    self.far.push((value, self.runs.len()..self.runs.len() + 1));
                    self.runs.push(Run { first: home, last, leaves: true });
                    continue 'values;
                };
                (next, steps) = (next + 1, left);
                for &from in loops.predecessors(block) {
                    if std::mem::replace(&mut live[from], [Some(value); 2])[0] != Some(value) {
                        blocks.push(from);
                    }
                }
            }
            blocks.push(home);
            // They were found from the last on, and so are nearly in this order.
            blocks.sort_unstable_by(|a, b| b.cmp(a));
            let start = self.runs.len();
            let mut run = Run { first: home, last: home, leaves: live[home][1] == Some(value) };
            for &block in blocks.iter().rev().filter(|&&block| block > home) {
                let leaves = live[block][1] == Some(value);
                if run.leaves && run.last + 1 == block {
                    (run.last, run.leaves) = (block, leaves);
                } else {
                    self.runs.push(std::mem::replace(&mut run, Run { first: block, last: block, leaves }));
                }
            }
            self.runs.push(run);
            self.far.push((value, start..self.runs.len()));
        }
    }

    /// Whether a value is live at the end of a block.
    #[inline(always)]
    pub fn leaves(&self, value: Value, block: usize) -> bool {
        self.values[value.index()].far.is_some_and(|far| self.far_leaves(far, block))
    }

    fn far_leaves(&self, far: u32, block: usize) -> bool {
        let runs = &self.runs[self.far[far as usize].1.clone()];
        let run = runs.get(runs.partition_point(|run| run.last < block));
        run.is_some_and(|run| run.first <= block && (block < run.last || run.leaves))
    }
}
