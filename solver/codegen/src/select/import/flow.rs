//! The control flow that the search works on, and how often each block of it is expected to run.

use lanelaw_spec::ir::{BlockId, Body, Cfg, Operand, Terminator};
use smallvec::{SmallVec, smallvec};

/// The weight of the entry block.
pub const ENTRY_WEIGHT: u64 = 64;
/// How often a loop is expected to go round.
const TRIPS: u64 = 8;
/// Keeps sums of weighted costs far from overflow.
const HEAVIEST: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The instructions of the source's block, and its terminator or the first test of its `switch`.
    Source,
    /// Tests this case of the block's `switch`.
    Case(usize),
    /// Tests the second half of the condition of the block's branch.
    Second,
    /// Lies on an edge from the block, so that conversions and copies for that edge alone have a place.
    Edge,
}

/// How a condition is made of two.
#[derive(Clone, Copy)]
pub enum Junction {
    Both,
    Either,
}

type Blocks = SmallVec<[usize; 2]>;

pub struct Node {
    pub name: String,
    pub source: BlockId,
    pub role: Role,
    /// Whether it tests one half of a condition.
    pub is_halved: bool,
    pub successors: Blocks,
    pub predecessors: Blocks,
    pub dominator: Option<usize>,
    pub weight: u64,
}

/// The reachable blocks in reverse postorder, with no critical edge. A `switch` is a chain of tests, and so is a branch
/// on a condition that has a `junction`.
pub fn flow(body: &Body, junction: impl Fn(&Operand) -> Option<Junction>) -> Vec<Node> {
    let mut nodes = split(body, junction);
    let cfg = Cfg::from_successors(nodes.iter().map(|node| node.successors.iter().copied()));
    let order = cfg.reverse_postorder();
    let mut position = vec![None; nodes.len()];
    for (index, &block) in order.iter().enumerate() {
        position[block] = Some(index);
    }

    nodes[0].weight = ENTRY_WEIGHT;
    for &block in order {
        let loops = cfg.predecessors(block).iter().any(|&other| position[other] >= position[block]);
        let weight = (nodes[block].weight * if loops { TRIPS } else { 1 }).clamp(1, HEAVIEST);
        let successors = cfg.successors(block);
        let odds = |to: usize| if cfg.loop_depth(to) < cfg.loop_depth(block) { 1 } else { TRIPS - 1 };
        let total: u64 = successors.iter().map(|&to| odds(to)).sum();
        for &to in successors.iter().filter(|&&to| position[to] > position[block]) {
            nodes[to].weight += weight * odds(to) / total;
        }
        let renumbered = |blocks: &[usize]| {
            let mut renumbered = Blocks::new();
            blocks.iter().filter_map(|&block| position[block]).for_each(|block| renumbered.push(block));
            renumbered
        };
        let node = &mut nodes[block];
        node.weight = weight;
        (node.successors, node.predecessors) = (renumbered(successors), renumbered(cfg.predecessors(block)));
        node.dominator = cfg.immediate_dominator(block).and_then(|block| position[block]);
    }
    let mut nodes = Vec::from_iter(nodes.into_iter().map(Some));
    order.iter().map(|&block| nodes[block].take().expect("a block has one place in the order")).collect()
}

fn split(body: &Body, junction: impl Fn(&Operand) -> Option<Junction>) -> Vec<Node> {
    let node = |name, source, role, successors| Node {
        name,
        source,
        role,
        is_halved: role == Role::Second,
        successors,
        predecessors: Blocks::new(),
        dominator: None,
        weight: 0,
    };
    let own = |(index, block): (usize, &lanelaw_spec::ir::Block)| {
        node(block.name.clone(), BlockId::new(index), Role::Source, Blocks::new())
    };
    let mut nodes = Vec::with_capacity(2 * body.blocks.len());
    nodes.extend(body.blocks.iter().enumerate().map(own));
    for (index, block) in body.blocks.iter().enumerate() {
        let mut add = |name, role, successors| {
            nodes.push(node(name, BlockId::new(index), role, successors));
            nodes.len() - 1
        };
        let edge_name = |to: usize| [&block.name, " -> ", &body.blocks[to].name].concat();
        let mut targets: Blocks = block.terminator.successors().into_iter().map(BlockId::index).collect();
        // The side that either half can lead to gets two edges, which a loop's way back is better without.
        let settled =
            if let Terminator::Branch { condition, .. } = &block.terminator { junction(condition) } else { None };
        let settled = settled.map(|junction| usize::from(matches!(junction, Junction::Both)));
        let settled = settled.map(|side| (side, targets[side])).filter(|&(_, to)| to > index);
        if targets.len() > 1 {
            targets.iter_mut().for_each(|to| *to = add(edge_name(*to), Role::Edge, smallvec![*to]));
        }
        if let Some((side, to)) = settled {
            targets = smallvec![add(format!("{} second test", block.name), Role::Second, targets); 2];
            targets[side] = add(edge_name(to), Role::Edge, smallvec![to]);
        }
        while matches!(block.terminator, Terminator::Switch { .. }) && targets.len() > 2 {
            let case = targets.len() - 2;
            let last_two = targets.drain(case..).collect();
            targets.push(add(format!("{} case {case}", block.name), Role::Case(case), last_two));
        }
        (nodes[index].successors, nodes[index].is_halved) = (targets, settled.is_some());
    }
    nodes
}
