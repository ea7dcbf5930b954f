//! Renumbers a function's blocks so that each loop is one run of them, header first, and records the loops.

use std::ops::Range;

use lanelaw_spec::ir::Cfg;

use crate::Error;
use crate::ssa::{BlockId, Exit, Function};

pub(crate) struct Loops {
    predecessors: Vec<Vec<usize>>,
    /// The header of the innermost loop that holds each block.
    headers: Vec<Option<usize>>,
    /// For a header, the block after its loop.
    ends: Vec<usize>,
}

impl Loops {
    /// Drops the blocks that cannot be reached. Every other block stays after its dominators and some predecessor.
    pub fn arrange(function: &mut Function) -> Result<Loops, Error> {
        let count = function.blocks.len();
        let cfg =
            Cfg::new(function.blocks.iter().map(|block| block.exit.targets().map(BlockId::index).collect()).collect());
        // Each block is listed under the innermost loop that holds it, and a header under the loop around its own.
        let mut members = vec![Vec::new(); count];
        for &block in cfg.reverse_postorder().iter().skip(1) {
            members[cfg.enclosing_header(block).unwrap_or(0)].push(block);
        }
        let is_header = |block: usize| cfg.predecessors(block).iter().any(|&from| cfg.dominates(block, from));
        if count == 0 || is_header(0) {
            return Err(Error::Internal("the function has no proper entry".into()));
        }

        let (mut order, mut numbers) = (Vec::new(), vec![0; count]);
        let mut loops = Loops { predecessors: vec![Vec::new(); count], headers: Vec::new(), ends: vec![0; count] };
        let mut stack = vec![(0, None)];
        while let Some((block, around)) = stack.pop() {
            numbers[block] = order.len();
            let around = if is_header(block) { Some(order.len()) } else { around };
            order.push(block);
            loops.headers.push(around);
            stack.extend(members[block].iter().rev().map(|&member| (member, around)));
        }
        for (number, &block) in order.iter().enumerate().rev() {
            loops.ends[number] = loops.ends[number].max(number + 1);
            if let Some(header) = cfg.enclosing_header(block) {
                loops.ends[numbers[header]] = loops.ends[numbers[header]].max(loops.ends[number]);
            }
        }

        let mut blocks: Vec<_> = std::mem::take(&mut function.blocks).into_iter().map(Some).collect();
        function.blocks = order.iter().filter_map(|&block| blocks[block].take()).collect();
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
            if !block.exit.targets().all(fits) {
                return Err(Error::Internal(format!("an edge from `{}` is critical or lacks arguments", block.name)));
            }
        }
        Ok(loops)
    }

    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[block]
    }

    /// The blocks of the innermost loop that holds `block`.
    pub fn around(&self, block: usize) -> Option<Range<usize>> {
        self.headers[block].map(|header| header..self.ends[header])
    }
}
