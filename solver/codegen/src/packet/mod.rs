//! Forms packets, after registers are allocated, by list scheduling within each block.
//!
//! A packet's members are kept in an order in which they could run one at a time, so a program means the same with its
//! [`Op::Join`]s and without them.

mod member;

use std::cmp::Reverse;

use lanelaw_model::packet::Packets;
use lanelaw_model::program::Op;
use lanelaw_model::target::Target;

use crate::operands::Touch;
use crate::units::Numbering;
use member::{Member, forms};

/// Nothing moves further than this, which keeps the work linear.
const WINDOW: usize = 256;

/// A step, with what it touches in memory if that can change.
pub(crate) type Step = (Op, Option<Touch>);

/// One block's code, in packets if the target has them.
pub(crate) fn form(target: &Target, steps: Vec<Step>) -> Vec<Op> {
    let Some(packets) = &target.frame.packets else { return steps.into_iter().map(|(op, _)| op).collect() };
    let leaves = |(op, _): &Step| matches!(op, Op::Call(_) | Op::Return | Op::Trap);
    let mut code = Vec::new();
    for region in steps.split_inclusive(leaves) {
        let (straight, last) = region.split_at(region.len() - usize::from(region.last().is_some_and(leaves)));
        for window in straight.chunks(WINDOW) {
            for packet in schedule(target, packets, window) {
                code.extend(packet.into_iter().flat_map(|index| [Op::Join, window[index].0.clone()]).skip(1));
            }
        }
        last.iter().for_each(|(op, _)| append(target, &mut code, op.clone()));
    }
    code
}

/// Adds a branch, a jump, a call or a return, in the last packet if it fits there.
pub(crate) fn append(target: &Target, code: &mut Vec<Op>, op: Op) {
    if let (Some(packets), Some(last)) = (&target.frame.packets, split(code).last()) {
        let ops = last.iter().filter(|op| **op != Op::Join);
        let members: Vec<Member> = ops.chain([&op]).map(|op| Member::new(target, packets, op)).collect();
        let is_open = matches!(last[last.len() - 1], Op::Run { .. } | Op::Locate(..));
        if is_open && forms(packets, &Vec::from_iter(&members)).is_some() {
            code.push(Op::Join);
        }
    }
    code.push(op);
}

/// The packets of some code, each with its joins.
pub(crate) fn split(code: &[Op]) -> impl DoubleEndedIterator<Item = &[Op]> {
    code.chunk_by(|a, b| *a == Op::Join || *b == Op::Join)
}

/// The members of a packet, each with its syntax there if that is not the usual one.
pub(crate) fn spelled<'a>(target: &'a Target, packet: &'a [Op]) -> Vec<(&'a Op, Option<&'a str>)> {
    let ops: Vec<&Op> = packet.iter().filter(|op| **op != Op::Join).collect();
    let Some(packets) = &target.frame.packets else { return ops.into_iter().map(|op| (op, None)).collect() };
    let members: Vec<Member> = ops.iter().map(|op| Member::new(target, packets, op)).collect();
    ops.into_iter().zip(forms(packets, &Vec::from_iter(&members)).expect("only legal packets are formed")).collect()
}

/// The steps of each packet, by index. The step with the longest chain after it goes first.
fn schedule(target: &Target, packets: &Packets, steps: &[Step]) -> Vec<Vec<usize>> {
    let members: Vec<Member> = steps.iter().map(|(op, _)| Member::new(target, packets, op)).collect();
    let stack_pointer = Numbering::new(target).set(&[target.frame.stack.pointer]);
    // How many packets at least must part a step from a later one, if they have an order.
    let delay = |first: usize, second: usize| {
        let (a, b) = (&members[first], &members[second]);
        let conflict = steps[first].1.zip(steps[second].1).is_some_and(|(x, y)| {
            x.memory.volatile && y.memory.volatile || (x.stores || y.stores) && x.may_overlap(&y, target.pointer_bits)
        });
        // Memory below the stack pointer may change at any time.
        let frames = |a: &Member, b: &Member| a.writes & stack_pointer != 0 && b.stores().is_some();
        if conflict || a.writes & b.writes != 0 || frames(a, b) {
            Some(1)
        } else if a.writes & b.reads != 0 {
            Some(usize::from(b.way_to_read(a).is_none()))
        } else {
            (a.reads & b.writes != 0 || frames(b, a)).then_some(0)
        }
    };
    let mut followers = vec![Vec::new(); steps.len()];
    let (mut heights, mut waiting) = (vec![0; steps.len()], vec![0; steps.len()]);
    for first in (0..steps.len()).rev() {
        for (second, delay) in (first + 1..steps.len()).filter_map(|second| Some((second, delay(first, second)?))) {
            heights[first] = heights[first].max(heights[second] + delay);
            waiting[second] += 1;
            followers[first].push((second, delay));
        }
    }

    let mut ready: Vec<usize> = (0..steps.len()).filter(|&step| waiting[step] == 0).collect();
    let (mut earliest, mut done) = (vec![0; steps.len()], Vec::new());
    while !ready.is_empty() {
        let mut packet: Vec<usize> = Vec::new();
        loop {
            ready.sort_unstable_by_key(|&step| (Reverse(heights[step]), step));
            let fits = |&step: &usize| {
                let together = || packet.iter().chain([&step]).map(|&step| &members[step]).collect::<Vec<_>>();
                earliest[step] <= done.len() && forms(packets, &together()).is_some()
            };
            let Some(position) = ready.iter().position(fits) else { break };
            let step = ready.remove(position);
            packet.push(step);
            for &(follower, delay) in &followers[step] {
                earliest[follower] = earliest[follower].max(done.len() + delay);
                waiting[follower] -= 1;
                ready.extend((waiting[follower] == 0).then_some(follower));
            }
        }
        done.push(packet);
    }
    done
}
