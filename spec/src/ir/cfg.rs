//! The shape of a control-flow graph: order, dominators and loops.
//!
//! Blocks are plain numbers and block 0 is the entry, so that IR and machine code can share this. Nothing here
//! recurses, however long the function.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::dominators::dominators;

/// A list that is only needed for a while, and is short in most functions.
type Scratch<T> = SmallVec<[T; 16]>;

#[derive(Clone, Debug)]
pub struct Cfg {
    nodes: Vec<Node>,
    /// All the lists of successors, then all the lists of predecessors.
    edges: Vec<usize>,
    order: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    /// In [`Cfg::edges`].
    successors: Range<usize>,
    predecessors: Range<usize>,
    /// A reachable block's place in [`Cfg::order`].
    rank: Option<usize>,
    /// How many blocks the walk that finds that order enters before it.
    entered: usize,
    /// The entry and the unreachable blocks stand for themselves.
    dominator: usize,
    /// The preorder numbers of the block's subtree of the dominator tree.
    subtree: Range<usize>,
    loop_depth: u32,
    enclosing_header: Option<usize>,
}

struct Entered {
    block: usize,
    /// The [`Node::entered`] of the block that the walk came from.
    parent: usize,
}

impl Cfg {
    pub fn new(successors: Vec<Vec<usize>>) -> Cfg {
        Cfg::from_successors(successors.iter().map(|next| next.iter().copied()))
    }

    /// As [`Cfg::new`], for a caller that has no lists at hand.
    pub fn from_successors(blocks: impl ExactSizeIterator<Item = impl IntoIterator<Item = usize>>) -> Cfg {
        let count = blocks.len();
        let mut cfg = Cfg {
            nodes: Vec::with_capacity(count),
            edges: Vec::with_capacity(4 * count),
            order: Vec::with_capacity(count),
        };
        for (block, successors) in blocks.enumerate() {
            let start = cfg.edges.len();
            successors.into_iter().for_each(|next| cfg.edges.push(next));
            cfg.nodes.push(Node { successors: start..cfg.edges.len(), dominator: block, ..Node::default() });
        }
        let entered = cfg.find_order();
        cfg.find_predecessors();
        cfg.find_dominators(&entered);
        cfg.number_dominator_tree();
        if cfg.order.iter().any(|&block| cfg.is_returned_to(block)) {
            cfg.find_loops();
        }
        cfg
    }

    /// As they were given, repeats included.
    #[inline]
    pub fn successors(&self, block: usize) -> &[usize] {
        &self.edges[self.nodes[block].successors.clone()]
    }

    /// The reachable blocks with an edge to `block`, each once, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.edges[self.nodes[block].predecessors.clone()]
    }

    /// The reachable blocks. Each comes after its dominators, and a first successor tends to come next.
    pub fn reverse_postorder(&self) -> &[usize] {
        &self.order
    }

    #[inline]
    pub fn is_reachable(&self, block: usize) -> bool {
        self.nodes[block].rank.is_some()
    }

    /// `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn immediate_dominator(&self, block: usize) -> Option<usize> {
        Some(self.nodes[block].dominator).filter(|&dominator| dominator != block)
    }

    /// Whether `block` is reachable, and only through `dominator`. A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: usize, block: usize) -> bool {
        self.is_reachable(block) && self.nodes[dominator].subtree.contains(&self.nodes[block].subtree.start)
    }

    /// The nearest block that dominates both of these reachable blocks.
    pub fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        assert!(self.is_reachable(a) && self.is_reachable(b), "an unreachable block has no dominator");
        while a != b {
            let (first, second) = (&self.nodes[a], &self.nodes[b]);
            if first.rank > second.rank { a = first.dominator } else { b = second.dominator }
        }
        a
    }

    /// How many natural loops hold `block`. A cycle with several entries is not one.
    #[inline]
    pub fn loop_depth(&self, block: usize) -> u32 {
        self.nodes[block].loop_depth
    }

    /// The header of the innermost natural loop that holds `block`, leaving aside any that `block` itself heads.
    #[inline]
    pub fn enclosing_header(&self, block: usize) -> Option<usize> {
        self.nodes[block].enclosing_header
    }

    /// Gives the blocks as they are entered.
    fn find_order(&mut self) -> Scratch<Entered> {
        let Some(entry) = self.nodes.first_mut() else { return Scratch::new() };
        let mut entered: Scratch<Entered> = smallvec![Entered { block: 0, parent: 0 }];
        // Any rank marks a block as seen, until the true ones are known.
        entry.rank = Some(0);
        let mut path: Scratch<(usize, Range<usize>)> = smallvec![(0, entry.successors.clone())];
        while let Some((block, rest)) = path.last_mut() {
            match rest.next_back().map(|edge| self.edges[edge]) {
                Some(next) if self.nodes[next].rank.replace(0).is_none() => {
                    self.nodes[next].entered = entered.len();
                    entered.push(Entered { block: next, parent: self.nodes[*block].entered });
                    path.push((next, self.nodes[next].successors.clone()));
                }
                Some(_) => {}
                None => {
                    self.order.push(*block);
                    path.pop();
                }
            }
        }
        self.order.reverse();
        for (place, &block) in self.order.iter().enumerate() {
            self.nodes[block].rank = Some(place);
        }
        entered
    }

    /// Makes room for every edge into each block, and then fills it.
    fn find_predecessors(&mut self) {
        for &next in &self.edges {
            self.nodes[next].predecessors.end += 1;
        }
        let mut free = self.edges.len();
        for node in &mut self.nodes {
            free += std::mem::replace(&mut node.predecessors, free..free).end;
        }
        self.edges.resize(free, 0);
        for &block in &self.order {
            for edge in self.nodes[block].successors.clone() {
                let known = &mut self.nodes[self.edges[edge]].predecessors;
                if known.start == known.end || self.edges[known.end - 1] != block {
                    self.edges[known.end] = block;
                    known.end += 1;
                }
            }
        }
    }

    /// Whether an edge comes to a reachable block from itself or from a later one.
    fn is_returned_to(&self, block: usize) -> bool {
        self.predecessors(block).last().is_some_and(|&last| self.nodes[last].rank >= self.nodes[block].rank)
    }

    fn find_dominators(&mut self, entered: &[Entered]) {
        let predecessors =
            |at: usize| self.predecessors(entered[at].block).iter().map(|&from| self.nodes[from].entered);
        let found = Scratch::from_iter(dominators(entered.iter().map(|it| it.parent), predecessors));
        entered.iter().zip(found).for_each(|(it, at)| self.nodes[it.block].dominator = entered[at].block);
    }

    /// Places each subtree within its parent's, and then moves it to where the parent's lies.
    fn number_dominator_tree(&mut self) {
        for &block in &self.order {
            self.nodes[block].subtree = 0..1;
        }
        for &block in self.order.iter().skip(1).rev() {
            let (size, dominator) = (self.nodes[block].subtree.end, self.nodes[block].dominator);
            let start = self.nodes[dominator].subtree.end;
            self.nodes[dominator].subtree.end += size;
            self.nodes[block].subtree = start..start + size;
        }
        for &block in self.order.iter().skip(1) {
            let origin = self.nodes[self.nodes[block].dominator].subtree.start;
            let subtree = &mut self.nodes[block].subtree;
            *subtree = origin + subtree.start..origin + subtree.end;
        }
    }

    /// Collapses each loop into its header, innermost first.
    fn find_loops(&mut self) {
        let (mut collapsed, mut pending) = (Vec::from_iter(0..self.nodes.len()), Scratch::new());
        for &header in self.order.iter().rev() {
            if !self.is_returned_to(header) {
                continue;
            }
            for &latch in self.predecessors(header).iter().filter(|&&block| self.dominates(header, block)) {
                pending.push(latch);
            }
            self.nodes[header].loop_depth = u32::from(!pending.is_empty());
            while let Some(mut block) = pending.pop() {
                while collapsed[block] != block {
                    collapsed[block] = collapsed[collapsed[block]];
                    block = collapsed[block];
                }
                if block != header {
                    (collapsed[block], self.nodes[block].enclosing_header) = (header, Some(header));
                    pending.extend_from_slice(self.predecessors(block));
                }
            }
        }
        for &block in &self.order {
            self.nodes[block].loop_depth += self.enclosing_header(block).map_or(0, |header| self.loop_depth(header));
        }
    }
}
