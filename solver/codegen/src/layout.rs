//! Puts blocks in the order that runs the fewest jumps.
//!
//! Empty blocks vanish, equal ones merge, a jump to a short return becomes that return, and blocks are chained
//! along the edges where falling through saves most. A loop's latch that has code of its own thus comes before its header.

use std::cmp::Reverse;

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::invariant::Invariant;
use lanelaw_model::program::{Block, Label, Op, Operand};
use lanelaw_model::target::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::facts::Facts;
use crate::packet;

/// A block whose way out has no instructions yet.
#[derive(Clone)]
pub(crate) struct Piece {
    pub name: String,
    pub invariant: Option<Invariant>,
    pub weight: u64,
    pub code: Vec<Op>,
    pub leave: Leave,
}

#[derive(Clone)]
pub(crate) enum Leave {
    /// The code ends in a return or a trap.
    Function,
    Jump(usize),
    /// To the first target if the branch is taken.
    Branch {
        instruction: InstructionId,
        inputs: Vec<Operand>,
        targets: [usize; 2],
    },
}

impl Leave {
    pub fn targets(&self) -> &[usize] {
        match self {
            Leave::Function => &[],
            Leave::Jump(to) => std::slice::from_ref(to),
            Leave::Branch { targets, .. } => targets,
        }
    }
}

/// The longest way out of a function that is repeated rather than jumped to.
const SHORT_RETURN: usize = 4;

/// How many of the blocks that jump to one place each further one is compared with.
const COMPARED: usize = 4;

/// In a function of more [`length`] than this a jump has a packet to itself, so that the assembler has room to extend
/// its reach.
const NEAR: usize = 4000;

/// The blocks, and the number of their instructions or packets by weight. The first piece is the entry.
pub(crate) fn arrange(facts: &Facts, mut pieces: Vec<Piece>) -> (Vec<Block>, u128) {
    if let [Piece { name, weight, code, leave: Leave::Function, .. }] = &mut pieces[..] {
        let cost = u128::from(*weight) * packet::count(facts.target, code) as u128;
        return (vec![Block { name: std::mem::take(name), invariant: None, code: std::mem::take(code) }], cost);
    }
    // A branch's target has no other predecessor, so its weight is that of the edge.
    let weights = |piece: &Piece| [0, 1].map(|edge| piece.leave.targets().get(edge).map_or(0, |&to| pieces[to].weight));
    let edge_weights: Vec<[u64; 2]> = pieces.iter().map(weights).collect();
    shorten(&mut pieces);
    let order = chain(&pieces, &edge_weights);
    let mut labels = vec![Label::new(0); pieces.len()];
    order.iter().enumerate().for_each(|(label, &block)| labels[block] = Label::new(label));

    let lengths = pieces.iter().flat_map(|piece| &piece.code).map(|op| length(facts.target, op));
    let jumps = pieces.iter().map(|piece| piece.leave.targets().len());
    let is_near = facts.packets.is_none() || lengths.chain(jumps).sum::<usize>() <= NEAR;
    let append =
        |code: &mut Vec<Op>, op| if is_near { packet::append(facts.packets.as_ref(), code, op) } else { code.push(op) };
    let (mut blocks, mut cost) = (Vec::with_capacity(order.len()), 0);
    for (position, &block) in order.iter().enumerate() {
        let Piece { name, invariant, weight, code, leave } = &mut pieces[block];
        let (next, mut code) = (order.get(position + 1).copied(), std::mem::take(code));
        let (mut onward, mut onward_weight) = (leave.targets().last().copied(), *weight);
        if let Leave::Branch { instruction, inputs, targets } = leave {
            let weights = &edge_weights[block];
            let is_better_inverted = Some(targets[0]) == next || (Some(targets[1]) != next && weights[1] > weights[0]);
            let inverted = is_better_inverted.then(|| facts.inverse(*instruction)).flatten();
            let (instruction, taken) = inverted.map_or((*instruction, 0), |inverse| (inverse, 1));
            let branch = Op::Branch { instruction, inputs: std::mem::take(inputs), to: labels[targets[taken]] };
            append(&mut code, branch);
            (onward, onward_weight) = (Some(targets[1 - taken]), weights[1 - taken]);
        }
        cost += u128::from(*weight) * packet::count(facts.target, &code) as u128;
        if let Some(to) = onward.filter(|&to| Some(to) != next) {
            append(&mut code, Op::Jump(labels[to]));
            cost += u128::from(onward_weight);
        }
        blocks.push(Block { name: std::mem::take(name), invariant: invariant.take(), code });
    }
    (blocks, cost)
}

/// In pairs of instructions. A sequence that is printed for one step may have dozens.
fn length(target: &Target, op: &Op) -> usize {
    match op {
        Op::Run { instruction, .. } if target[*instruction].issue.ways.is_empty() => {
            1 + target[*instruction].syntax.matches(['\n', ';']).count() / 2
        }
        Op::Locate(..) => 2,
        _ => 1,
    }
}

/// For each block, the one to go to in its place: past it if it is empty, or an equal one. Edges that give a phi the
/// same constant have equal blocks.
fn landings(pieces: &mut [Piece]) -> Vec<usize> {
    let mut landing: Vec<usize> = (0..pieces.len()).collect();
    let mut before = FxHashMap::<usize, SmallVec<[usize; COMPARED]>>::default();
    for block in (1..pieces.len()).rev() {
        let Piece { leave: Leave::Jump(to), code, invariant: None, weight, .. } = &pieces[block] else { continue };
        let (to, weight) = (landing[*to], *weight);
        if code.is_empty() {
            landing[block] = to;
        } else if to > block {
            let others = before.entry(to).or_default();
            if let Some(&twin) = others.iter().find(|&&other| pieces[other].code == *code) {
                landing[block] = twin;
                pieces[twin].weight = pieces[twin].weight.saturating_add(weight);
            } else if others.len() < COMPARED {
                others.push(block);
            }
        }
    }
    landing
}

/// Sends every edge to its landing, and ends a block that jumps to a short return with that return.
fn shorten(pieces: &mut [Piece]) {
    let landing = landings(pieces);
    for block in 0..pieces.len() {
        match &mut pieces[block].leave {
            Leave::Function => {}
            Leave::Jump(to) => *to = landing[*to],
            Leave::Branch { targets, .. } => *targets = targets.map(|to| landing[to]),
        }
        if let Leave::Jump(to) = pieces[block].leave
            && matches!(pieces[to].leave, Leave::Function)
            && pieces[to].code.len() <= SHORT_RETURN
        {
            let (code, weight) = (pieces[to].code.clone(), pieces[block].weight);
            pieces[to].weight = pieces[to].weight.saturating_sub(weight);
            pieces[block].code.extend(code);
            pieces[block].leave = Leave::Function;
        }
    }
}

/// The reachable blocks in their final order, after Pettis and Hansen.
fn chain(pieces: &[Piece], edge_weights: &[[u64; 2]]) -> Vec<usize> {
    let (mut reachable, mut work, mut edges) =
        (vec![false; pieces.len()], Vec::with_capacity(pieces.len()), Vec::with_capacity(2 * pieces.len()));
    work.push(0);
    while let Some(from) = work.pop() {
        if std::mem::replace(&mut reachable[from], true) {
            continue;
        }
        let targets = pieces[from].leave.targets();
        work.extend(targets);
        // A branch needs one of its edges to fall through, or else a jump on the colder.
        let saving = if let ([_, _], [a, b]) = (targets, edge_weights[from]) { a.min(b) } else { pieces[from].weight };
        for (&to, &weight) in targets.iter().zip(&edge_weights[from]) {
            edges.push((Reverse(saving), to <= from, targets.len(), Reverse(weight), from, to));
        }
    }
    edges.sort_unstable();

    // For the block at either end of a chain, the one at the other.
    let mut far_end: Vec<usize> = (0..pieces.len()).collect();
    let (mut next, mut is_first) = (vec![None; pieces.len()], reachable);
    for (.., from, to) in edges {
        if next[from].is_none() && is_first[to] && far_end[from] != to {
            let (first, last) = (far_end[from], far_end[to]);
            (far_end[first], far_end[last]) = (last, first);
            (next[from], is_first[to]) = (Some(to), false);
        }
    }
    let mut order = Vec::with_capacity(pieces.len());
    for first in (0..pieces.len()).filter(|&block| is_first[block]) {
        order.extend(std::iter::successors(Some(first), |&block| next[block]));
    }
    order
}
