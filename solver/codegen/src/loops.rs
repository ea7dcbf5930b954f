//! Renumbers a function's blocks so that each loop is one run of them, header first, and records the loops.

use std::ops::Range;

use lanelaw_spec::ir::Cfg;
use smallvec::SmallVec;

use crate::Error;
use crate::ssa::{BlockId, Exit, Function};

/// See [`Loops::is_shallow`].
const MOST_LEVELS: u8 = 16;

pub(crate) struct Loops {
    /// In order.
    predecessors: Vec<SmallVec<[usize; 2]>>,
    /// The header of the innermost loop that holds each block.
    headers: Vec<Option<usize>>,
    /// For a header, the block after its loop.
    ends: Vec<usize>,
    /// For a header, how many levels of loops its own holds.
    levels: Vec<u8>,
}

impl Loops {
    /// Drops the blocks that cannot be reached. Every other block stays after its dominators and some predecessor.
    pub fn arrange(function: &mut Function) -> Result<Loops, Error> {
        let count = function.blocks.len();
        if count == 1 && function.blocks[0].exit.targets().is_empty() {
            return Ok(Loops {
                predecessors: vec![SmallVec::new()],
                headers: vec![None],
                ends: vec![1],
                levels: vec![0],
            });
        }
        let cfg = Cfg::from_successors(
            function.blocks.iter().map(|block| block.exit.targets().into_iter().map(BlockId::index)),
        );
        // Each block is listed under the innermost loop that holds it, and a header under the loop around its own.
        let (mut last_members, mut earlier_members) = (vec![None; count], vec![None; count]);
        for &block in cfg.reverse_postorder().iter().skip(1) {
            earlier_members[block] = last_members[cfg.enclosing_header(block).unwrap_or(0)].replace(block);
        }
        let is_header = |block: usize| cfg.predecessors(block).iter().any(|&from| cfg.dominates(block, from));
        if count == 0 || is_header(0) {
            return Err(Error::Internal("the function has no proper entry".into()));
        }

        let (mut order, mut numbers) = (Vec::with_capacity(count), vec![0; count]);
        let predecessors = (0..count).map(|_| SmallVec::new()).collect();
        let mut loops =
            Loops { predecessors, headers: Vec::with_capacity(count), ends: vec![0; count], levels: vec![0; count] };
        let mut stack = Vec::with_capacity(count);
        stack.push((0, None));
        while let Some((block, around)) = stack.pop() {
            numbers[block] = order.len();
            let around = if is_header(block) { Some(order.len()) } else { around };
            order.push(block);
            loops.headers.push(around);
            let members = std::iter::successors(last_members[block], |&member| earlier_members[member]);
            members.for_each(|member| stack.push((member, around)));
        }
        for (number, &block) in order.iter().enumerate().rev() {
            loops.ends[number] = loops.ends[number].max(number + 1);
            if let Some(header) = cfg.enclosing_header(block) {
                let (outer, levels) = (numbers[header], loops.levels[number]);
                let levels = levels.saturating_add(u8::from(loops.headers[number] == Some(number)));
                loops.ends[outer] = loops.ends[outer].max(loops.ends[number]);
                loops.levels[outer] = loops.levels[outer].max(levels);
            }
        }

        if !order.iter().copied().eq(0..count) {
            let mut blocks: Vec<_> = function.blocks.drain(..).map(Some).collect();
            function.blocks.extend(order.iter().filter_map(|&block| blocks[block].take()));
        }
        for (number, block) in function.blocks.iter_mut().enumerate() {
            let mut renumber = |to: &mut BlockId| {
                *to = BlockId::new(numbers[to.index()]);
                loops.predecessors[to.index()].push(number);
            };
            match &mut block.exit {
                Exit::Jump(to, _) => renumber(to),
                Exit::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(renumber),
                Exit::Return(_) | Exit::Unreachable => {}
            }
        }
        for block in &function.blocks {
            let arguments = if let Exit::Jump(_, arguments) = &block.exit { Some(arguments.len()) } else { None };
            let fits = |to: BlockId| {
                function.blocks[to.index()].parameters.len() == arguments.unwrap_or(0)
                    && (arguments.is_some() || loops.predecessors[to.index()].len() == 1)
            };
            if !block.exit.targets().into_iter().all(fits) {
                return Err(Error::Internal(format!("an edge from `{}` is critical or lacks arguments", block.name)));
            }
        }
        Ok(loops)
    }

    pub fn exist(&self) -> bool {
        self.headers.iter().any(Option::is_some)
    }

    #[inline]
    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[block]
    }

    /// Whether a header's loop may be gone over whole. Doing that for every loop of a deep nest would take quadratic time.
    pub fn is_shallow(&self, header: usize) -> bool {
        self.levels[header] < MOST_LEVELS
    }

    /// For each block, the first from it on that no edge goes back across. No later block leads to it.
    pub fn returns(&self) -> Vec<usize> {
        let (count, mut furthest) = (self.predecessors.len(), 0);
        let mut lasts = Vec::with_capacity(count);
        for (block, predecessors) in self.predecessors.iter().enumerate() {
            furthest = predecessors.iter().copied().fold(furthest.max(block), usize::max);
            if furthest == block {
                lasts.resize(block + 1, block);
            }
        }
        lasts
    }

    /// The blocks of the innermost loop that holds `block`.
    #[inline]
    pub fn around(&self, block: usize) -> Option<Range<usize>> {
        self.headers[block].map(|header| header..self.ends[header])
    }
}
