//! The shape of a control-flow graph: order, dominators and loops.
//!
//! Blocks are plain numbers and block 0 is the entry, so that IR and machine code can share this. Nothing here
//! recurses, however long the function.

#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    order: Vec<usize>,
    /// Each reachable block's place in `order`.
    rank: Vec<Option<usize>>,
    /// The entry and the unreachable blocks stand for themselves.
    dominator: Vec<usize>,
    /// The preorder numbers of each block's subtree of the dominator tree.
    subtree: Vec<std::ops::Range<usize>>,
    loop_depth: Vec<u32>,
    enclosing_header: Vec<Option<usize>>,
}

impl Cfg {
    pub fn new(successors: Vec<Vec<usize>>) -> Cfg {
        let count = successors.len();
        let order = reverse_postorder(&successors);
        let (mut rank, mut predecessors) = (vec![None; count], vec![Vec::new(); count]);
        for (place, &block) in order.iter().enumerate() {
            rank[block] = Some(place);
            for &next in &successors[block] {
                if predecessors[next].last() != Some(&block) {
                    predecessors[next].push(block);
                }
            }
        }
        let (dominator, subtree, loop_depth) = ((0..count).collect(), vec![0..0; count], vec![0; count]);
        let enclosing_header = Vec::new();
        let mut cfg = Cfg { successors, predecessors, order, rank, dominator, subtree, loop_depth, enclosing_header };
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg.find_loops();
        cfg
    }

    /// As they were given, repeats included.
    pub fn successors(&self, block: usize) -> &[usize] {
        &self.successors[block]
    }

    /// The reachable blocks with an edge to `block`, each once, in reverse postorder.
    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[block]
    }

    /// The reachable blocks. Each comes after its dominators, and a first successor tends to come next.
    pub fn reverse_postorder(&self) -> &[usize] {
        &self.order
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        self.rank[block].is_some()
    }

    /// `None` for the entry and for unreachable blocks.
    pub fn immediate_dominator(&self, block: usize) -> Option<usize> {
        Some(self.dominator[block]).filter(|&dominator| dominator != block)
    }

    /// Whether `block` is reachable, and only through `dominator`. A reachable block dominates itself.
    pub fn dominates(&self, dominator: usize, block: usize) -> bool {
        self.is_reachable(block) && self.subtree[dominator].contains(&self.subtree[block].start)
    }

    /// The nearest block that dominates both of these reachable blocks.
    pub fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        assert!(self.is_reachable(a) && self.is_reachable(b), "an unreachable block has no dominator");
        while a != b {
            if self.rank[a] > self.rank[b] { a = self.dominator[a] } else { b = self.dominator[b] }
        }
        a
    }

    /// How many natural loops hold `block`. A cycle with several entries is not one.
    pub fn loop_depth(&self, block: usize) -> u32 {
        self.loop_depth[block]
    }

    /// The header of the innermost natural loop that holds `block`, leaving aside any that `block` itself heads.
    pub fn enclosing_header(&self, block: usize) -> Option<usize> {
        self.enclosing_header[block]
    }

    /// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
    fn find_dominators(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in self.order.iter().skip(1) {
                // Latest first, so that a long chain of early exits is climbed once.
                let placed = self.predecessors[block].iter().rev().filter(|&&b| b == 0 || self.dominator[b] != b);
                let dominator = placed.copied().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(block);
                changed |= std::mem::replace(&mut self.dominator[block], dominator) != dominator;
            }
        }
    }

    fn number_dominator_tree(&mut self) {
        let mut size = vec![1; self.successors.len()];
        for &block in self.order.iter().skip(1).rev() {
            size[self.dominator[block]] += size[block];
        }
        let mut next_free = vec![0; size.len()];
        for &block in &self.order {
            let start = next_free[self.dominator[block]];
            next_free[self.dominator[block]] += size[block];
            next_free[block] = start + 1;
            self.subtree[block] = start..start + size[block];
        }
    }

    /// Collapses each loop into its header, innermost first.
    fn find_loops(&mut self) {
        let count = self.successors.len();
        let (mut collapsed, mut header_of): (Vec<_>, _) = ((0..count).collect(), vec![None; count]);
        for &header in self.order.iter().rev() {
            let latches = self.predecessors[header].iter().filter(|&&block| self.dominates(header, block));
            let mut pending: Vec<usize> = latches.copied().collect();
            self.loop_depth[header] = u32::from(!pending.is_empty());
            while let Some(mut block) = pending.pop() {
                while collapsed[block] != block {
                    collapsed[block] = collapsed[collapsed[block]];
                    block = collapsed[block];
                }
                if block != header {
                    (collapsed[block], header_of[block]) = (header, Some(header));
                    pending.extend(&self.predecessors[block]);
                }
            }
        }
        for &block in &self.order {
            self.loop_depth[block] += header_of[block].map_or(0, |header| self.loop_depth[header]);
        }
        self.enclosing_header = header_of;
    }
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let Some(first) = successors.first() else { return Vec::new() };
    let (mut order, mut seen, mut path) = (Vec::new(), vec![false; successors.len()], vec![(0, first.iter())]);
    seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.next_back() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => path.push((next, successors[next].iter())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
