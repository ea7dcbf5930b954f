//! Forms packets, after registers are allocated, by list scheduling within each block.
//!
//! A packet's members are kept in an order in which they could run one at a time, so a program means the same with its
//! [`Op::Join`]s and without them.

mod member;
mod round;

use std::cmp::Reverse;

use lanelaw_model::packet::Packets;
use lanelaw_model::program::Op;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use crate::operands::Touch;
use crate::units::{Numbering, members as units_in};
use member::{Few, Member, Packet};
pub(crate) use round::overlap;

/// Nothing moves further than this, which keeps the work linear.
const WINDOW: usize = 256;

/// One block's code, in packets if the target has them. `touches` says what its first steps touch in memory.
pub(crate) fn form(target: &Target, mut steps: Vec<Op>, touches: &[Option<Touch>]) -> Vec<Op> {
    let Some(packets) = &target.frame.packets else { return steps };
    let leaves = |op: &Op| matches!(op, Op::Call(_) | Op::Return | Op::Trap);
    let (mut code, mut start) = (Vec::with_capacity(2 * steps.len() + 4), 0);
    while start < steps.len() {
        let length = steps[start..].iter().take(WINDOW).take_while(|op| !leaves(op)).count();
        if length == 0 {
            append(target, &mut code, std::mem::replace(&mut steps[start], Op::Join));
        } else {
            let order = schedule(target, packets, &steps[start..][..length], &touches[start.min(touches.len())..]);
            for (index, joins) in order {
                code.extend(joins.then_some(Op::Join));
                code.push(std::mem::replace(&mut steps[start + index], Op::Join));
            }
        }
        start += length.max(1);
    }
    code
}

/// Adds a branch, a jump, a call or a return, in the last packet if it fits there.
pub(crate) fn append(target: &Target, code: &mut Vec<Op>, op: Op) {
    let joins = target.frame.packets.as_ref().zip(split(code).next_back()).is_some_and(|(packets, last)| {
        let ops = last.iter().filter(|op| **op != Op::Join);
        let (units, mut packet) = (Numbering::new(target), Packet::default());
        let members: Few<Member> = ops.chain([&op]).map(|op| Member::new(target, packets, &units, op)).collect();
        let is_open = matches!(last[last.len() - 1], Op::Run { .. } | Op::Locate(..));
        is_open && members.iter().all(|member| packet.admit(packets, member))
    });
    code.extend(joins.then_some(Op::Join));
    code.push(op);
}

/// The packets of some code, each with its joins.
pub(crate) fn split(code: &[Op]) -> impl DoubleEndedIterator<Item = &[Op]> {
    code.chunk_by(|a, b| *a == Op::Join || *b == Op::Join)
}

/// The members of a packet, each with its syntax there if that is not the usual one.
pub(crate) fn spelled<'a>(target: &'a Target, packet: &'a [Op]) -> impl Iterator<Item = (&'a Op, Option<&'a str>)> {
    let ops = packet.iter().filter(|op| **op != Op::Join);
    let has_forms = |op: &Op| match op {
        Op::Run { instruction, .. } | Op::Branch { instruction, .. } => {
            target[*instruction].issue.forwarded.is_some() || target[*instruction].issue.early.is_some()
        }
        _ => false,
    };
    let syntaxes = target.frame.packets.as_ref().filter(|_| packet.iter().any(has_forms)).map(|packets| {
        let (units, mut packet) = (Numbering::new(target), Packet::default());
        let members = Vec::from_iter(ops.clone().map(|op| Member::new(target, packets, &units, op)));
        assert!(members.iter().all(|member| packet.admit(packets, member)), "only legal packets are formed");
        packet.syntaxes
    });
    ops.zip(syntaxes.unwrap_or_default())
}

/// The steps in their new order, each with whether it joins the one before. The one with the longest chain after it
/// goes first.
fn schedule(target: &Target, packets: &Packets, steps: &[Op], touches: &[Option<Touch>]) -> Vec<(usize, bool)> {
    let units = Numbering::new(target);
    let members: Vec<Member> = steps.iter().map(|op| Member::new(target, packets, &units, op)).collect();
    let (stack_pointer, touch) = (units.set(&[target.frame.stack.pointer]), |step: usize| touches.get(step)?.as_ref());
    // How many packets at least must part a step from a later one, if they have an order.
    let delay = |first: usize, second: usize| {
        let (a, b) = (&members[first], &members[second]);
        let conflict = touch(first).zip(touch(second)).is_some_and(|(x, y)| {
            x.memory.volatile && y.memory.volatile || (x.stores || y.stores) && x.may_overlap(y, target.pointer_bits)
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

    // Of the later steps that use a unit, only those up to the next write of it matter: the rest follow that one.
    let mut next_users = [const { (None, SmallVec::<[u16; 4]>::new_const()) }; u128::BITS as usize];
    let (mut accesses, mut later, mut edges) = (Vec::<u16>::new(), Vec::new(), Vec::with_capacity(4 * steps.len()));
    let (mut heights, mut waiting, mut followers) =
        (vec![0; steps.len()], vec![0; steps.len()], vec![0..0; steps.len()]);
    for (first, member) in members.iter().enumerate().rev() {
        later.clear();
        if member.stores().is_some() || touch(first).is_some() || member.writes & stack_pointer != 0 {
            later.extend(&accesses);
            accesses.push(first as u16);
        }
        for unit in units_in(member.reads | member.writes) {
            let (writer, readers) = &mut next_users[unit];
            later.extend(*writer);
            if member.writes >> unit & 1 == 1 {
                later.extend(readers.drain(..));
                *writer = Some(first as u16);
            } else {
                readers.push(first as u16);
            }
        }
        let start = edges.len();
        for (second, delay) in
            later.iter().filter_map(|&second| Some((usize::from(second), delay(first, second.into())?)))
        {
            heights[first] = heights[first].max(heights[second] + delay);
            waiting[second] += 1;
            edges.push((second, delay));
        }
        followers[first] = start..edges.len();
    }

    let rank = |step: usize| (Reverse(heights[step]), step);
    let mut ready: Vec<usize> = (0..steps.len()).filter(|&step| waiting[step] == 0).collect();
    ready.sort_unstable_by_key(|&step| rank(step));
    let (mut earliest, mut order, mut done) = (vec![0; steps.len()], Vec::with_capacity(steps.len()), 0);
    while !ready.is_empty() {
        let mut packet = Packet::default();
        // A step that does not fit a packet does not fit a fuller one.
        let mut tried = 0;
        while let Some(&step) = ready.get(tried).filter(|_| packet.count < packets.words) {
            if earliest[step] > done || !packet.admit(packets, &members[step]) {
                (earliest[step], tried) = (earliest[step].max(done + 1), tried + 1);
                continue;
            }
            order.push((ready.remove(tried), packet.count > 1));
            for &(follower, delay) in &edges[followers[step].clone()] {
                earliest[follower] = earliest[follower].max(done + delay);
                waiting[follower] -= 1;
                if waiting[follower] == 0 {
                    let place = ready.partition_point(|&other| rank(other) < rank(follower));
                    ready.insert(place, follower);
                    tried = tried.min(place);
                }
            }
        }
        done += 1;
    }
    order
}
